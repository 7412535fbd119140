/* SPDX-License-Identifier: MIT */
/*
 * Grants between software functions. With no IOMMU to lend an address space, a
 * thread of the grantor (grantor.c) makes each access that a receiver
 * (attachment.c) asks for. That needs no right to ptrace.
 *
 * The grant fd is a socket to that thread. To attach, a receiver sends over it
 * one end of a channel of its own, and reads the reply from the other.
 */
#ifndef SDXI_CLIENT_GRANT_H
#define SDXI_CLIENT_GRANT_H

#include <stddef.h>
#include <sys/socket.h>

#include "internal.h"

/* The answer to a receiver that asks to attach. */
struct grant_reply {
    int32_t error;       /* An errno, or 0. */
    uint32_t interrupts; /* The grant has an eventfd. */
};

enum grant_request {
    GRANT_READ,
    GRANT_WRITE,
    GRANT_SWAP, /* Write 4 or 8 bytes, if they still hold what is expected. */
    GRANT_INTERRUPT,
};

enum grant_outcome {
    GRANT_DONE,
    GRANT_CHANGED, /* A swap found another value. */
    GRANT_FAILED,  /* The data is a string that says why. */
};

/* A message holds a request, and then its answer. Unused data is not sent. */
struct grant_message {
    uint32_t code; /* An enum grant_request, or an enum grant_outcome. */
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

/* The library is not told when the program closes an fd, so it has to look. */
struct watched_fd {
    int fd;
    uint64_t cookie;
};

/* Returns a number that no other socket has had since boot, or 0. */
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
/* Returns 0 for a process that is outside the caller's PID namespace. */
pid_t grantor_pid(int fd);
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
