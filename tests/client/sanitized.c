/* SPDX-License-Identifier: MIT */
/*
 * A program for sanitizers.sh, which builds it with a sanitizer and links it to
 * the ordinary library. Its argument names a mistake to make, or is "none".
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sdxi/client.h>

#include "../common/test-plugin.h"
#include "mock-driver.h"

#define BYTES  10000
#define BLOCKS 4

static struct sdxi_client *client;
static struct sdxi_job *job;

static void check(int result)
{
    if (result < 0)
        errx(3, "%s", sdxi_client_reason(client) ?: strerror(-result));
}

static void submit(const struct sdxi_desc *d)
{
    check(sdxi_client_submit(client, d, 1, job, SDXI_FOREVER));
}

static void finish(void)
{
    check(sdxi_client_wait(client, job, SDXI_FOREVER));
}

/* Every byte decides a branch, so that one which is uninitialised shows. */
static void expect(const char *bytes, size_t len, char value)
{
    for (size_t i = 0; i < len; i++) {
        if (bytes[i] != value)
            errx(3, "byte %zu is wrong", i);
    }
}

static void use_every_operation(const char *src)
{
    char *copied = malloc(BYTES), *filled = malloc(BYTES), *written = malloc(1);
    uint64_t *words = malloc(2 * sizeof(*words));
    struct sdxi_desc d;

    sdxi_prep_copy(&d, sdxi_client_attach(client, sdxi_client_grant(client)),
                   sdxi_addr(written), SDXI_AKEY_SELF, sdxi_addr(src), 1);
    submit(&d);
    finish();
    expect(written, 1, 'x');

    sdxi_prep_memcpy(&d, copied, src, BYTES);
    submit(&d);
    finish();
    expect(copied, BYTES, 'x');

    check(sdxi_client_fill(client, SDXI_AKEY_SELF, sdxi_addr(filled), 'f',
                           BYTES, 0, job, SDXI_FOREVER));
    finish();
    expect(filled, BYTES, 'f');

    words[0] = 0;
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SDXI_AKEY_SELF, sdxi_addr(&words[0]),
                     1, 0, sdxi_addr(&words[1]));
    submit(&d);
    finish();
    expect((char *)&words[1], sizeof(*words), 0);

    free(copied);
    free(filled);
    free(written);
    free(words);
}

static void prep_crcs(struct sdxi_desc *d, void *results, void *dst,
                      const void *src)
{
    int type = sdxi_client_find_group(client, &(struct sdxi_guid)SDXI_GUID_CRC);

    sdxi_prep_crc_copy(d, type, sdxi_crc_t10dif(), sdxi_addr(results),
                       SDXI_AKEY_SELF, sdxi_addr(dst), SDXI_AKEY_SELF,
                       sdxi_addr(src), BLOCKS * 512UL);
    sdxi_desc_set_crc_blocks(d, 512);
}

/* This kind of CRC is zero for zeros. */
static void use_crc(void)
{
    char *zeros = calloc(1, BYTES), *copied = malloc(BYTES);
    char *results = malloc(BLOCKS * sizeof(uint16_t));
    struct sdxi_desc d;

    prep_crcs(&d, results, copied, zeros);
    submit(&d);
    finish();
    expect(results, BLOCKS * sizeof(uint16_t), 0);
    expect(copied, BLOCKS * 512UL, 0);
    free(zeros);
    free(copied);
    free(results);
}

static void submit_scramble(void *result, void *dst, const void *src)
{
    int type =
        sdxi_client_find_group(client, &(struct sdxi_guid)TEST_PLUGIN_GUID);
    struct sdxi_desc d;

    sdxi_prep_buffers(&d, type, TEST_SCRAMBLE, sdxi_addr(result),
                      SDXI_AKEY_SELF, sdxi_addr(src), SDXI_AKEY_SELF,
                      sdxi_addr(dst), BYTES);
    submit(&d);
}

static void use_plugin(const char *src)
{
    char *dst = malloc(BYTES), *result = malloc(sizeof(uint64_t));

    submit_scramble(result, dst, src);
    finish();
    expect(&dst[BYTES - 1], 1, result[sizeof(uint64_t) - 1]);
    free(dst);
    free(result);
}

/*
 * The mock device writes nothing. Bytes that come from a system call, of which
 * MemorySanitizer knows as little, stand in for its output.
 */
static void use_plugin_of_device(const char *src)
{
    char *dst = malloc(BYTES), *result = malloc(sizeof(uint64_t));
    int zeros = open("/dev/zero", O_RDONLY);

    mock_function.minor_version = 1;
    mock_function.granted = SDXI_BIT(SDXI_LAST_GATED_TYPE);
    mock_function.guids[SDXI_LAST_GATED_TYPE] =
        (struct sdxi_guid)TEST_PLUGIN_GUID;
    check(sdxi_client_open(&client, MOCK_DEVICE, 0, 0));
    submit_scramble(result, dst, src);
    syscall(SYS_read, zeros, dst, BYTES);
    syscall(SYS_read, zeros, result, sizeof(uint64_t));
    expect(dst, BYTES, 0);
    expect(result, sizeof(uint64_t), 0);
    sdxi_client_close(client);
    close(zeros);
    free(dst);
    free(result);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the mistakes are deliberate. */
int main(int argc, char **argv)
{
    const char *mistake = argv[1];
    char *src = memset(malloc(BYTES), 'x', BYTES), *dst = malloc(BYTES);
    struct sdxi_client *opened;
    struct sdxi_desc d;

    check(sdxi_client_open(&opened, NULL, 0,
                           SDXI_CLIENT_SOFTWARE | SDXI_CLIENT_EVENTFD));
    if (!opened)
        errx(3, "there is no client");
    client = opened;
    job = malloc(sizeof(*job));

    sdxi_prep_memcpy(&d, dst + !strcmp(mistake, "write-overflow"),
                     src + !strcmp(mistake, "read-overflow"),
                     BYTES - !strcmp(mistake, "short-copy"));
    if (!strcmp(mistake, "atomic-overflow"))
        sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SDXI_AKEY_SELF,
                         sdxi_addr(dst + BYTES), 1, 0, 0);
    if (!strcmp(mistake, "results-overflow"))
        prep_crcs(&d, dst + BYTES - sizeof(uint16_t), dst, src);
    if (!strcmp(mistake, "batch-overflow"))
        check(sdxi_client_submit(client, &d, 2, job, SDXI_FOREVER));
    if (!strcmp(mistake, "freed-job"))
        free(job);
    submit(&d);

    /* SDXI_INJECT holds the copy until the switch, so a free comes first. */
    if (!strcmp(mistake, "free-buffer"))
        free(dst);
    if (!strcmp(mistake, "free-job"))
        free(job);
    check(sdxi_client_switch(client));
    finish();
    expect(dst, BYTES, 'x');

    use_every_operation(src);
    use_crc();
    use_plugin(src);
    sdxi_client_close(client);
    use_plugin_of_device(src);
    free(src);
    free(dst);
    free(job);
    puts("no mistake was found");
    return 0;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
