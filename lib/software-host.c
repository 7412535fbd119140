/* SPDX-License-Identifier: MIT */
/* What the engine asks of its host, answered from the calling process. */
#include <stdio.h>

#include "memory.h"
#include "software.h"

static enum sdxi_status answer(struct sdxi_access *access, const char *why)
{
    access->why = why;
    access->untranslatable = why;
    return why ? SDXI_FAILED : SDXI_DONE;
}

/* A pointer to the access, if it is all in the size bytes at address start. */
static uint8_t *within(const struct sdxi_access *access, void *base,
                       uint64_t start, size_t size)
{
    uint64_t offset = access->addr - start;

    if (offset > size || access->len > size - offset)
        return NULL;
    return (uint8_t *)base + offset;
}

static bool is_atomic(const struct sdxi_access *access)
{
    return access->write && (access->ahead == 4 || access->ahead == 8) &&
           access->len == access->ahead && access->addr % access->len == 0;
}

/*
 * The engine gets a pointer to the library's own memory, and to the program's
 * only for an atomic, which no system call can perform.
 */
static enum sdxi_status map(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    struct software *s = host;

    *mapping = (struct sdxi_mapping){.len = access->len};
    if (access->pasid == SDXI_NO_PASID) {
        mapping->ptr = within(access, &s->tables, 0, sizeof(s->tables));
        return answer(access, mapping->ptr ? NULL : "no table is there");
    }

    mapping->ptr = within(access, s->ring, sdxi_addr(s->ring), s->ring_bytes);
    if (mapping->ptr || !is_atomic(access))
        return SDXI_DONE;
    mapping->ptr = (uint8_t *)(uintptr_t)access->addr;
    return answer(access, memory_probe(s->tid, access->addr));
}

static enum sdxi_status transfer(void *host, struct sdxi_access *access,
                                 void *buf)
{
    struct software *s = host;

    /* As the engine orders the stores that it makes by itself. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return answer(access, memory_transfer(s->tid, access->addr, buf,
                                          access->len, access->write));
}

static enum sdxi_status interrupt(void *host, unsigned int vector)
{
    struct software *s = host;

    if (vector == SOFTWARE_VECTOR && s->event_fd >= 0)
        eventfd_write(s->event_fd, 1);
    return SDXI_DONE;
}

static uint64_t now(void *host)
{
    return now_ns();
}

/* Standard error stands in for the kernel log. */
static void report(void *host, const char *message)
{
    struct software *s = host;

    if (!s->reason && strncmp(message, "strict:", strlen("strict:")) != 0) {
        snprintf(s->first_error, sizeof(s->first_error), "%s", message);
        __atomic_store_n(&s->reason, s->first_error, __ATOMIC_RELEASE);
    }
    log_line("%s", message);
}

const struct sdxi_host_ops software_host_ops = {
    .map = map,
    .transfer = transfer,
    .interrupt = interrupt,
    .now = now,
    .report = report,
};
