/* SPDX-License-Identifier: MIT */
/*
 * libsdxi-client: move data with an SDXI function, by plain pointers. See
 * sdxi-client(7). Link with -lsdxi-client.
 *
 * Calls return a negative errno on failure, and leave errno itself alone. Any
 * number of threads may use one client at once, until it is closed. A forked
 * child may only close it.
 */
#ifndef SDXI_CLIENT_H
#define SDXI_CLIENT_H

#include "crc.h"
#include "desc.h"
#include "ioctl.h"
#include "regs.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One context of a function, and its ring. */
struct sdxi_client;

/*
 * Tracks one batch. The function writes to it, so it must stay in place from
 * submission until a wait returns anything but -ETIMEDOUT, or the client is
 * closed. It needs no initialisation, and may then be used again.
 */
struct sdxi_job {
    uint64_t opaque[8];
};

/* Each job ends in an interrupt, and waiters sleep instead of polling. */
#define SDXI_CLIENT_EVENTFD (1U << 0)

/*
 * Use a function that runs on a thread of this process, whatever the device.
 * SDXI_SOFTWARE=1 in the environment sets this flag for every client.
 */
#define SDXI_CLIENT_SOFTWARE (1U << 1)

/* A time-out that never expires. One of 0 does not wait at all. */
#define SDXI_FOREVER (-1)

/* The longest ring, which takes 64 MiB. The shortest has 1024 entries. */
#define SDXI_CLIENT_MAX_RING_ENTRIES (1U << 20)

/* A null device is the first /dev/sdxiN; 0 ring entries are 1024. */
int sdxi_client_open(struct sdxi_client **client, const char *device,
                     unsigned int ring_entries, unsigned int flags);

/* Abandons unfinished work. On success, no access to memory follows. */
int sdxi_client_close(struct sdxi_client *client);

enum sdxi_client_query {
    SDXI_QUERY_MAX_BATCH = 0,  /* descriptors in one submission */
    SDXI_QUERY_MAX_BUFFER = 1, /* bytes in a buffer of one descriptor */
    SDXI_QUERY_GROUPS = 2,     /* the optional groups granted: SDXI_OPB_* */
    SDXI_QUERY_CXT_FD = 3,     /* the context fd, for ioctl.h and poll() */
    SDXI_QUERY_EVENT_FD = 4,   /* watch it edge-triggered, and never read it */
    SDXI_QUERY_SOFTWARE = 5,   /* 1 on the software function, else 0 */
    SDXI_QUERY_SFUNC = 6,      /* the function's name in its group; 0 if none */
};

int64_t sdxi_client_query(const struct sdxi_client *client,
                          enum sdxi_client_query what);

/*
 * Returns the type that stands for an operation group in this client's
 * descriptors. Gives -EOPNOTSUPP if the function lacks the group, and -EPERM if
 * it is not granted to the context.
 */
int sdxi_client_find_group(struct sdxi_client *client,
                           const struct sdxi_guid *guid);

/*
 * Copies a batch into the ring, whole or not at all, and starts it. The job
 * may be null. The time-out is for room in the ring. A batch with an argument
 * out of range gives -EINVAL, and sdxi_client_reason() then says which.
 */
int sdxi_client_submit(struct sdxi_client *client,
                       const struct sdxi_desc *descs, unsigned int count,
                       struct sdxi_job *job, int timeout_ms);

/*
 * Submits a fill of len bytes with one byte value, at any alignment. The flags
 * are 0, or SDXI_DSC_FE to wait for earlier work. The rest is as above.
 */
int sdxi_client_fill(struct sdxi_client *client, uint64_t akey, uint64_t dst,
                     int value, uint64_t len, uint64_t flags,
                     struct sdxi_job *job, int timeout_ms);

/*
 * Returns 0 once all of the job's results are in memory, -EIO if the context
 * died first, or -ETIMEDOUT while the job may still be running.
 */
int sdxi_client_wait(struct sdxi_client *client, struct sdxi_job *job,
                     int timeout_ms);

/*
 * Explains a failure in one line, or returns null if there is none to explain.
 * If the context is dead, the line says why, and lasts until the client is
 * closed. Otherwise it says why this thread's last submission, search or switch
 * was refused or, for a null client, why its last open failed. Such a line
 * lasts until the thread's next such call, or wait.
 */
const char *sdxi_client_reason(const struct sdxi_client *client);

/*
 * Stops the context between two descriptors, and carries on from there on a
 * software function. Jobs stay valid, and other threads need not pause.
 */
int sdxi_client_switch(struct sdxi_client *client);

/*
 * Returns an fd whose holders can read and write this process's WHOLE address
 * space, until it is revoked or closed here. With an eventfd, they can also
 * signal that, by sdxi_prep_intr().
 */
int sdxi_client_grant(struct sdxi_client *client);
int sdxi_client_grant_eventfd(struct sdxi_client *client, int event_fd);
int sdxi_client_revoke(int grant_fd);

/* Returns the AKey of the grantor's address space. Keep the fd open. */
int sdxi_client_attach(struct sdxi_client *client, int grant_fd);
int sdxi_client_detach(struct sdxi_client *client, uint16_t akey);

/*
 * For a function that no fd can reach, as in another VM. Both need
 * CAP_SYS_ADMIN. The grantor's call names the requester's function and returns
 * an RKey. The requester's names the grantor's function and returns an AKey.
 */
int sdxi_client_export(int grant_fd, uint16_t sfunc);
int sdxi_client_import(struct sdxi_client *client, uint16_t sfunc,
                       uint16_t rkey);

/* A pointer as the builders of desc.h take it, with SDXI_AKEY_SELF. */
static inline uint64_t sdxi_addr(const void *ptr)
{
    return (uintptr_t)ptr;
}

/* A copy within this process. */
static inline void sdxi_prep_memcpy(struct sdxi_desc *d, void *dst,
                                    const void *src, uint64_t len)
{
    sdxi_prep_copy(d, SDXI_AKEY_SELF, sdxi_addr(dst), SDXI_AKEY_SELF,
                   sdxi_addr(src), len);
}

#ifdef __cplusplus
}
#endif

#endif
