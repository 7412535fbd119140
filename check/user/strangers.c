// SPDX-License-Identifier: MIT
/* A device or a context serves only the process that opened it. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cases.h"
#include "context.h"

#define PROMISE "user-owner"

static void use_as_a_stranger(struct context *cxt)
{
    require_errno(request(cxt->device, SDXI_GET_DEV_INFO, &ARGS(dev_info)),
                  EBADF, PROMISE, "GET_DEV_INFO from another process");
    require_errno(context_quiesce(cxt), EBADF, PROMISE,
                  "QUIESCE_CXT from another process");
    require_errno(context_map_doorbell(cxt), EBADF, PROMISE,
                  "Mapping the doorbell from another process");
}

static void inherit_fds(struct context *cxt)
{
    pid_t child;

    progress("use a context in a forked child");
    child = spawn();
    if (!child) {
        require(msync(cxt->doorbell, cxt->doorbell_bytes, MS_ASYNC), PROMISE,
                "A forked child has its parent's doorbell.");
        use_as_a_stranger(cxt);
        exit(0);
    }
    await_child(child);
    require_working(cxt, PROMISE, "after a forked child had ended");
}

/* Sends the fds of a device and its context, or receives them. */
static void pass_fds(int sock, struct context *cxt, bool receive)
{
    int fds[] = {cxt->device, cxt->fd};
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(fds))];
    } control = {.header = {CMSG_LEN(sizeof(fds)), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&(char){0}, 1},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof(control),
    };

    memcpy(CMSG_DATA(&control.header), fds, sizeof(fds));
    must(1 == (receive ? recvmsg(sock, &message, 0)
                       : sendmsg(sock, &message, 0)),
         "passing fds");
    memcpy(fds, CMSG_DATA(&control.header), sizeof(fds));
    cxt->device = fds[0];
    cxt->fd = fds[1];
}

static void receive_fds(struct context *cxt)
{
    int socks[2];
    pid_t child;

    progress("use a context whose fds came over a socket");
    must(!socketpair(AF_UNIX, SOCK_STREAM, 0, socks), "socketpair");
    child = spawn();
    if (!child) {
        close(cxt->device);
        close(cxt->fd);
        pass_fds(socks[1], cxt, true);
        use_as_a_stranger(cxt);
        exit(0);
    }
    pass_fds(socks[0], cxt, false);
    await_child(child);
    require_working(cxt, PROMISE, "after a receiver of its fd had ended");
}

void check_strangers(void)
{
    struct context cxt;

    context_open(&cxt);
    inherit_fds(&cxt);
    receive_fds(&cxt);
}
