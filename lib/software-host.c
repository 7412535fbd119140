/* SPDX-License-Identifier: MIT */
/* The engine's host operations, which the calling process serves. */
#include <stdio.h>

#include "fault-guard.h"
#include "memory.h"
#include "software.h"

static enum sdxi_status answer(struct sdxi_access *access, const char *why)
{
    access->why = why;
    access->untranslatable = why;
    return why ? SDXI_FAILED : SDXI_DONE;
}

/* Returns a pointer if all of the access lies in the size bytes from start. */
static uint8_t *within(const struct sdxi_access *access, void *base,
                       uint64_t start, size_t size)
{
    uint64_t offset = access->addr - start;

    if (offset > size || access->len > size - offset)
        return NULL;
    return (uint8_t *)base + offset;
}

/* The engine gets pointers to the library's own memory, and to nothing else. */
static enum sdxi_status map(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    struct software *s = host;

    *mapping = (struct sdxi_mapping){.len = access->len};
    if (access->pasid == SDXI_NO_PASID) {
        mapping->ptr = within(access, &s->tables, 0, sizeof(s->tables));
        return answer(access, mapping->ptr ? NULL : "no table is there");
    }

    if (access->pasid == SOFTWARE_PASID)
        mapping->ptr =
            within(access, s->ring, sdxi_addr(s->ring), s->ring_bytes);
    s->atomic = (struct pending_atomic){
        .active = access->atomic && !mapping->ptr,
        .completion = access->completion,
        .addr = access->addr,
    };
    return SDXI_DONE;
}

/* An atomic's write takes place only if the word is still as it was read. */
static enum sdxi_status ask_grantor(struct software *s,
                                    struct sdxi_access *access, void *buf,
                                    bool atomic)
{
    struct grant_message *m = &s->message;

    m->addr = access->addr;
    m->len = access->len;
    m->code = GRANT_READ;
    if (access->write) {
        m->code = atomic ? GRANT_SWAP : GRANT_WRITE;
        m->expected = s->atomic.old;
        memcpy(m->data, buf, access->len);
    }

    attachment_call(&s->attachments[access->pasid], m);
    if (m->code == GRANT_CHANGED)
        return SDXI_AGAIN;
    if (m->code == GRANT_DONE && !access->write)
        memcpy(buf, m->data, access->len);
    return answer(access, m->code == GRANT_FAILED ? m->data : NULL);
}

/*
 * The guard stays armed from the load to the swap. A system call between the
 * two would give a busy CPU time to change the word on every attempt.
 */
static enum sdxi_status load_operand(struct software *s,
                                     struct sdxi_access *access, void *buf)
{
    const char *why = memory_begin_atomic(s->tid, access->addr, access->len);

    if (!why && guarded_load(access->addr, access->len, buf) == GUARDED_FAULT) {
        fault_guard_disarm();
        why = GUARDED_FAULT_REASON;
    }
    return answer(access, why);
}

static enum sdxi_status swap_operand(struct software *s,
                                     struct sdxi_access *access, void *buf)
{
    enum guarded_result result =
        guarded_swap(access->addr, access->len, &s->atomic.old, buf);

    fault_guard_disarm();
    if (result == GUARDED_CHANGED)
        return SDXI_AGAIN;
    return answer(access,
                  result == GUARDED_FAULT ? GUARDED_FAULT_REASON : NULL);
}

/*
 * The kernel can update a completion block, so a program that submits no atomic
 * operation never needs the fault guard. The exception is a signal that does
 * not count down within its low half, which no job has.
 */
static enum sdxi_status update_block(struct software *s,
                                     struct sdxi_access *access, void *buf)
{
    const char *why;

    if (access->len == sizeof(uint32_t))
        why = memory_set_bit(s->tid, access->addr, __builtin_ctz(SDXI_CST_ER));
    else if (s->atomic.old >= 1 && s->atomic.old <= UINT32_MAX)
        why = memory_decrement(s->tid, access->addr);
    else if (!(why = memory_begin_atomic(s->tid, access->addr, access->len)))
        return swap_operand(s, access, buf);
    return answer(access, why);
}

static enum sdxi_status access_memory(struct software *s,
                                      struct sdxi_access *access, void *buf,
                                      bool atomic)
{
    if (access->pasid != SOFTWARE_PASID)
        return ask_grantor(s, access, buf, atomic);
    if (atomic && !s->atomic.completion)
        return (access->write ? swap_operand : load_operand)(s, access, buf);
    if (atomic && access->write)
        return update_block(s, access, buf);
    /* The engine's own stores have release order, so these must have it too. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return answer(access, memory_transfer(s->tid, access->addr, buf,
                                          access->len, access->write));
}

static enum sdxi_status transfer(void *host, struct sdxi_access *access,
                                 void *buf)
{
    struct software *s = host;
    bool atomic = s->atomic.active && s->atomic.addr == access->addr;
    enum sdxi_status status = access_memory(s, access, buf, atomic);

    s->atomic.active = atomic && !access->write && status == SDXI_DONE;
    if (s->atomic.active)
        memcpy(&s->atomic.old, buf, access->len);
    return status;
}

/* A grantor's memory is left to transfer(), which checks at each page. */
static size_t copy(void *host, const struct sdxi_access *to,
                   const struct sdxi_access *from)
{
    struct software *s = host;

    if (to->pasid != SOFTWARE_PASID || from->pasid != SOFTWARE_PASID)
        return 0;
    /* As in access_memory(), the stores must have release order. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return memory_copy(s->tid, to->addr, from->addr, to->len);
}

/* The vector of an attachment leads to its grantor's eventfd. */
static bool forward_interrupt(void *host, unsigned int vector, const char **why)
{
    struct software *s = host;

    if (!s->attachments[vector].used)
        return false;
    s->message.code = GRANT_INTERRUPT;
    s->message.len = 0;
    attachment_call(&s->attachments[vector], &s->message);
    if (s->message.code == GRANT_FAILED)
        *why = s->message.data;
    return true;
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
static void report(void *host, const struct sdxi_report *report)
{
    const char *message = report->message;
    struct software *s = host;

    if (!s->reason && report->kind != SDXI_REPORT_FINDING) {
        snprintf(s->first_error, sizeof(s->first_error), "%s", message);
        __atomic_store_n(&s->reason, s->first_error, __ATOMIC_RELEASE);
    }
    if (report->repeats) {
        s->repeats++;
        return;
    }
    log_line("%s", message);
    if (report->check)
        log_line("  fix: %s", report->check->fix);
}

const struct sdxi_host_ops software_host_ops = {
    .map = map,
    .transfer = transfer,
    .copy = copy,
    .interrupt = interrupt,
    .forward_interrupt = forward_interrupt,
    .now = now,
    .report = report,
};
