/* SPDX-License-Identifier: MIT */
/*
 * The slow file is a FUSE file of one page. Its server answers a read only when
 * the test lets it. The kselftests use this header too.
 */
#ifndef SDXI_SLOW_FILE_H
#define SDXI_SLOW_FILE_H

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SLOW_FILE       "/tmp/sdxi-slow-page"
#define SLOW_FILE_BYTES 4096

static void reply(int fuse, __u64 unique, int error, void *data, size_t len)
{
    struct fuse_out_header header = {sizeof(header) + len, error, unique};
    struct iovec parts[] = {{&header, sizeof(header)}, {data, len}};

    if (writev(fuse, parts, 2) < 0)
        _exit(1);
}

/* Tells the test of each read, and waits for it to shut the socket down. */
static void serve(int fuse, int sock, void *contents)
{
    static __u64 buffer[1 << 17];
    struct fuse_in_header *in = (void *)buffer;
    struct fuse_init_out init = {
        .major = 7, .minor = 31, .max_write = SLOW_FILE_BYTES};
    struct fuse_attr_out attr = {
        .attr.ino = 1,
        .attr.size = SLOW_FILE_BYTES,
        .attr.mode = S_IFREG | 0444,
        .attr.nlink = 1,
    };
    struct fuse_open_out opened = {};

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (read(fuse, buffer, sizeof(buffer)) > 0) {
        switch (in->opcode) {
        case FUSE_INIT:
            reply(fuse, in->unique, 0, &init, sizeof(init));
            break;
        case FUSE_GETATTR:
            reply(fuse, in->unique, 0, &attr, sizeof(attr));
            break;
        case FUSE_OPEN:
            reply(fuse, in->unique, 0, &opened, sizeof(opened));
            break;
        case FUSE_READ:
            send(sock, "r", 1, MSG_NOSIGNAL);
            poll(&(struct pollfd){.fd = sock, .events = POLLIN}, 1, -1);
            reply(fuse, in->unique, 0, contents, SLOW_FILE_BYTES);
            break;
        case FUSE_FLUSH:
        case FUSE_RELEASE:
            reply(fuse, in->unique, 0, NULL, 0);
            break;
        case FUSE_INTERRUPT:
            break;
        default:
            reply(fuse, in->unique, -EOPNOTSUPP, NULL, 0);
        }
    }
    _exit(0);
}

/* Returns the server, and the test's end of its socket, or -1. */
static pid_t mount_slow_file(void *contents, int *sock)
{
    int fuse = open("/dev/fuse", O_RDWR), socks[2];
    char options[80];
    pid_t server;

    close(creat(SLOW_FILE, 0600));
    snprintf(options, sizeof(options), "fd=%d,rootmode=%o,user_id=0,group_id=0",
             fuse, S_IFREG);
    if (mount("slow", SLOW_FILE, "fuse", 0, options) ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, socks))
        return -1;
    *sock = socks[0];
    server = fork();
    if (!server) {
        close(socks[0]);
        serve(fuse, socks[1], contents);
    }
    close(fuse);
    return server;
}

#endif
