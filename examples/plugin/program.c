/* SPDX-License-Identifier: MIT */
/* Discovers the operation group of compare.c, and compares two arrays. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <sdxi/client.h>

#include "compare.h"

static char a[100000], b[sizeof(a)];

static int compare(struct sdxi_client *client, struct compare_result *result)
{
    static const struct sdxi_guid guid = COMPARE_GUID;
    int type = sdxi_client_find_group(client, &guid), err;
    struct sdxi_desc desc;
    struct sdxi_job job;

    if (type < 0)
        return type;
    sdxi_prep_buffers(&desc, type, COMPARE_SUBTYPE, sdxi_addr(result),
                      SDXI_AKEY_SELF, sdxi_addr(a), SDXI_AKEY_SELF,
                      sdxi_addr(b), sizeof(a));
    err = sdxi_client_submit(client, &desc, 1, &job, SDXI_FOREVER);
    return err ? err : sdxi_client_wait(client, &job, SDXI_FOREVER);
}

int main(void)
{
    struct compare_result result = {0};
    struct sdxi_client *client;
    int err = sdxi_client_open(&client, NULL, 0, 0);

    b[54321] = b[99999] = 1;
    if (!err)
        err = compare(client, &result);
    if (err)
        fprintf(stderr, "cannot compare: %s\n",
                sdxi_client_reason(client) ?: strerror(-err));
    else
        printf("%" PRIu64 " bytes differ, the first at offset %" PRIu64 "\n",
               sdxi_from_le(64, result.count), sdxi_from_le(64, result.first));
    sdxi_client_close(client);
    return err != 0;
}
