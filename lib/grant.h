/* SPDX-License-Identifier: MIT */
/*
 * Grants between software functions. With no IOMMU to lend an address space, a
 * thread of the grantor (grantor.c) makes each access that a receiver
 * (attachment.c) asks for. That needs no right to ptrace.
 *
 * The grant fd is a socket to that thread. To attach, a receiver sends over it
 * one end of a channel of its own, and reads a verdict from the other.
 */
#ifndef SDXI_CLIENT_GRANT_H
#define SDXI_CLIENT_GRANT_H

#include <stddef.h>
#include <sys/socket.h>

#include "internal.h"

#define GRANT_SOCKET (SOCK_SEQPACKET | SOCK_CLOEXEC)

struct grant_verdict {
    int32_t error;       /* an errno, or 0 */
    uint32_t interrupts; /* the grant has an eventfd */
};

enum grant_verb {
    GRANT_READ,
    GRANT_WRITE,
    GRANT_SWAP, /* writes 4 or 8 bytes, if they still hold what is expected */
    GRANT_INTERRUPT,
};

enum grant_outcome {
    GRANT_DONE,
    GRANT_CHANGED, /* a swap found another value */
    GRANT_FAILED,  /* the data is a string that says why */
};

/* A request, and then its answer. Only the data that matters is sent. */
struct grant_message {
    uint32_t code; /* a verb, and then an outcome */
    uint32_t len;
    uint64_t addr;
    uint64_t expected;
    char data[SDXI_PAGE_SIZE];
};

#define GRANT_HEADER_BYTES offsetof(struct grant_message, data)

/* A message that carries one fd. */
struct fd_message {
    struct msghdr header;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void fd_message_init(struct fd_message *m)
{
    *m = (struct fd_message){
        .header.msg_iov = &m->data,
        .header.msg_iovlen = 1,
        .header.msg_control = m->control,
        .header.msg_controllen = sizeof(m->control),
        .data = {&m->byte, 1},
    };
}

/* An fd of the program's. We are not told when it is closed, so we look. */
struct watched_fd {
    int fd;
    uint64_t cookie;
};

/* A number that no other socket has had since boot, or 0. */
static inline uint64_t socket_cookie(int fd)
{
    socklen_t len = sizeof(uint64_t);
    uint64_t cookie = 0;

    getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &len);
    return cookie;
}

static inline bool is_still_open(struct watched_fd watched)
{
    return socket_cookie(watched.fd) == watched.cookie;
}

/* grantor.c */
int grant_create(int event_fd);
bool is_software_grant(int fd);
int grant_revoke(int fd);

/* attachment.c */
struct attachment {
    bool used;
    bool interrupts;
    int channel;
    struct watched_fd grant;
};

int attachment_open(struct attachment *a, int grant_fd);
void attachment_close(struct attachment *a, bool forked);
/* Replaces the request with its answer. */
void attachment_call(const struct attachment *a, struct grant_message *m);

#endif
