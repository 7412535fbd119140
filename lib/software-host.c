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

    s->in_atomic = access->atomic;
    if (access->pasid != SOFTWARE_PASID)
        return SDXI_DONE;

    mapping->ptr = within(access, s->ring, sdxi_addr(s->ring), s->ring_bytes);
    if (mapping->ptr || !access->atomic)
        return SDXI_DONE;
    mapping->ptr = (uint8_t *)(uintptr_t)access->addr;
    return answer(access, memory_probe(s->tid, access->addr));
}

/*
 * With no pointer, the engine makes an atomic of a read and a write. The write
 * then takes place only if the value is still that which was read.
 */
static enum sdxi_status ask_grantor(struct software *s,
                                    struct sdxi_access *access, void *buf)
{
    struct grant_message *m = &s->message;

    m->addr = access->addr;
    m->len = access->len;
    m->code = GRANT_READ;
    if (access->write) {
        m->code = s->in_atomic ? GRANT_SWAP : GRANT_WRITE;
        memcpy(&m->expected, m->data, sizeof(m->expected));
        memcpy(m->data, buf, access->len);
    }

    attachment_call(&s->attachments[access->pasid], m);
    if (m->code == GRANT_CHANGED)
        return SDXI_AGAIN;
    if (m->code == GRANT_DONE && !access->write)
        memcpy(buf, m->data, access->len);
    return answer(access, m->code == GRANT_FAILED ? m->data : NULL);
}

static enum sdxi_status transfer(void *host, struct sdxi_access *access,
                                 void *buf)
{
    struct software *s = host;

    if (access->pasid != SOFTWARE_PASID)
        return ask_grantor(s, access, buf);
    /* As the engine orders the stores that it makes by itself. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return answer(access, memory_transfer(s->tid, access->addr, buf,
                                          access->len, access->write));
}

static enum sdxi_status interrupt(void *host, unsigned int vector)
{
    struct software *s = host;

    if (s->attachments[vector].used) {
        s->message.code = GRANT_INTERRUPT;
        s->message.len = 0;
        attachment_call(&s->attachments[vector], &s->message);
        return s->message.code == GRANT_DONE ? SDXI_DONE : SDXI_FAILED;
    }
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
