/* SPDX-License-Identifier: MIT */
/*
 * A program for sanitizers.sh, which builds it with a sanitizer and links it to
 * the ordinary library. Its argument names a mistake to make, or is "none".
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <sdxi/client.h>

#define BYTES 10000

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
    sdxi_client_close(client);
    free(src);
    free(dst);
    free(job);
    puts("no mistake was found");
    return 0;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
