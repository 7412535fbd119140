/* SPDX-License-Identifier: MIT */
/* A first copy: between two ordinary arrays, neither registered nor pinned. */
#include <stdio.h>
#include <string.h>

#include <sdxi/client.h>

int main(void)
{
    char src[] = "Hello from the data mover", dst[sizeof(src)] = "";
    struct sdxi_client *client;
    struct sdxi_desc desc;
    struct sdxi_job job;
    int err = sdxi_client_open(&client, NULL, 0, 0);

    sdxi_prep_memcpy(&desc, dst, src, sizeof(src));
    if (!err)
        err = sdxi_client_submit(client, &desc, 1, &job, SDXI_FOREVER);
    if (!err)
        err = sdxi_client_wait(client, &job, 10000);

    /* A failed open leaves the client null, and has a reason too. */
    if (err)
        fprintf(stderr, "cannot copy: %s\n",
                sdxi_client_reason(client) ?: strerror(-err));
    else
        puts(dst);
    sdxi_client_close(client);
    return err != 0;
}
