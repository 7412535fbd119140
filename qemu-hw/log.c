/*
 * SDXI function: guest errors, trace events, and the feed of the stream
 *
 * All but sdxi_log_guest_error() is called with the group's lock held.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/log.h"
#include "sdxi.h"
#include "trace.h"

#define SDXI_LOG_LINES      100
#define SDXI_LOG_WINDOW_MS  5000

static bool sdxi_log_allowed(SdxiState *s)
{
    SdxiLogLimit *limit = &s->log;
    int64_t now = qemu_clock_get_ms(QEMU_CLOCK_REALTIME);

    if (now >= limit->window_end) {
        if (limit->dropped) {
            qemu_log("%s: %u guest errors were not shown\n", s->name,
                     limit->dropped);
        }
        *limit = (SdxiLogLimit) { .window_end = now + SDXI_LOG_WINDOW_MS };
    }
    if (limit->lines < SDXI_LOG_LINES) {
        limit->lines++;
        return true;
    }
    if (!limit->dropped++) {
        qemu_log("%s: too many guest errors: showing %d every %d seconds\n",
                 s->name, SDXI_LOG_LINES, SDXI_LOG_WINDOW_MS / 1000);
    }
    return false;
}

static void sdxi_log_line(SdxiState *s, const char *message)
{
    trace_sdxi_err_guest(s->name, message);
    if (qemu_loglevel_mask(LOG_GUEST_ERROR) && sdxi_log_allowed(s)) {
        qemu_log("%s: %s\n", s->name, message);
    }
}

/* The reader of a stream of events shows findings, with their source lines. */
void sdxi_log_report(void *host, const struct sdxi_report *report)
{
    SdxiState *s = host;

    sdxi_event_report(s, report);
    if (report->check && (s->events.chr || report->repeats)) {
        trace_sdxi_err_guest(s->name, report->message);
    } else {
        sdxi_log_line(s, report->message);
    }
    sdxi_kasan_follow_up(s, report);
}

void sdxi_log_guest_error(SdxiState *s, const char *fmt, ...)
{
    g_autofree char *message = NULL;
    va_list args;

    va_start(args, fmt);
    message = g_strdup_vprintf(fmt, args);
    va_end(args);

    sdxi_lock(s);
    sdxi_log_report(s, &(struct sdxi_report) {
        .kind = SDXI_REPORT_IGNORED, .message = message, .detail = message,
        .cxt = SDXI_NO_CXT, .index = SDXI_NO_INDEX,
    });
    sdxi_unlock(s);
}

void sdxi_log_fn_state(void *host, enum sdxi_fn_gsv state)
{
    SdxiState *s = host;

    trace_sdxi_fn_state(s->name, sdxi_fn_state_name(state));
    sdxi_timeline_state(s, SDXI_NO_CXT, sdxi_fn_state_name(state));
}

void sdxi_log_cxt_state(void *host, uint16_t cxt, enum sdxi_cxt_state state)
{
    SdxiState *s = host;

    trace_sdxi_cxt_state(s->name, cxt, sdxi_cxt_state_name(state));
    sdxi_timeline_state(s, cxt, sdxi_cxt_state_name(state));
    if (state == SDXI_CXTV_RUN) {
        sdxi_history_forget_doorbell(s, cxt);
    }
}

void sdxi_log_desc(void *host, uint16_t cxt, uint64_t index,
                   const struct sdxi_desc *desc)
{
    SdxiState *s = host;

    if (trace_event_get_state_backends(TRACE_SDXI_DESCRIPTOR)) {
        char text[SDXI_DESC_TEXT_BYTES];

        sdxi_desc_format(s->fn, desc, text, sizeof(text));
        trace_sdxi_descriptor(s->name, cxt, index, text);
    }
    if (s->events.chr) {
        sdxi_history_add_descriptor(s, cxt, index, desc);
        sdxi_timeline_descriptor(s, cxt, index, desc);
    }
}

void sdxi_log_done(void *host, uint16_t cxt, uint64_t index, bool failed)
{
    sdxi_history_complete(host, cxt, index, failed);
    sdxi_timeline_completion(host, cxt, index, failed);
}

void sdxi_log_error(void *host, const struct sdxi_errlog_ent *entry)
{
    SdxiState *s = host;
    uint64_t head = le64_to_cpu(entry->head);

    trace_sdxi_err_entry(s->name, SDXI_GET(SDXI_ERRLOG_CXT_NUM, head),
                         le64_to_cpu(entry->dsc_index),
                         SDXI_GET(SDXI_ERRLOG_STEP, head),
                         SDXI_GET(SDXI_ERRLOG_SUB_STEP, head));
}
