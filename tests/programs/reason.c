/* SPDX-License-Identifier: MIT */
/* Asks a function for a context that it must refuse, and prints the reason. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include <sdxi/desc.h>
#include <sdxi/ioctl.h>
#include <sdxi/tables.h>

static _Alignas(64) struct sdxi_desc ring[SDXI_MIN_RING_ENTRIES];
static _Alignas(16) struct sdxi_cxt_sts sts;
static _Alignas(8) uint64_t write_index;

int main(int argc, char **argv)
{
    struct sdxi_reason_args reason = {.argsz = sizeof(reason)};
    struct sdxi_create_cxt_args create = {
        .argsz = sizeof(create),
        .ds_ring_base = (uintptr_t)ring,
        .cxt_sts_base = (uintptr_t)&sts,
        .write_index_base = (uintptr_t)&write_index,
    };
    int fd;

    if (argc != 2)
        errx(2, "usage: sdxi-test-reason DEVICE");
    fd = open(argv[1], O_RDWR);
    if (fd < 0)
        err(1, "%s", argv[1]);
    if (!ioctl(fd, SDXI_CREATE_CXT, &create))
        errx(1, "%s gave a context", argv[1]);
    if (ioctl(fd, SDXI_GET_REASON, &reason))
        err(1, "SDXI_GET_REASON");
    puts(reason.text);
    return 0;
}
