/*
 * SDXI function: the stream of events, for the program that runs QEMU
 *
 * Each event is a JSON object on a line of its own, as docs/events.md
 * describes. It is written before the function goes on, and waits for a slow
 * reader, so neither a flood nor a crash of QEMU loses one.
 *
 * Any thread may call these functions, with or without the group's lock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "chardev/char.h"
#include "qapi/error.h"
#include "qobject/json-writer.h"
#include "sdxi.h"

/* The time is the host's, since that runs on through a migration or loadvm. */
JSONWriter *sdxi_event_begin(SdxiState *s, const char *name)
{
    JSONWriter *event = json_writer_new(false);

    json_writer_start_object(event, NULL);
    json_writer_str(event, "event", name);
    json_writer_str(event, "function", s->name);
    json_writer_int64(event, "time", get_clock());
    return event;
}

/* Writes an event out, and frees it. Its function need not exist any more. */
void sdxi_event_write(Chardev *chr, JSONWriter *event)
{
    g_autoptr(GString) line = NULL;

    json_writer_end_object(event);
    line = g_string_append_c(json_writer_get_and_free(event), '\n');
    qemu_chr_write_all(chr, (uint8_t *)line->str, line->len);
}

void sdxi_event_send(SdxiState *s, JSONWriter *event)
{
    sdxi_event_write(s->events.chr, event);
}

static void sdxi_event_add_check(JSONWriter *event,
                                 const struct sdxi_report *report)
{
    const struct sdxi_check *check = report->check;

    json_writer_str(event, "id", check->id);
    json_writer_str(event, "severity", sdxi_severity_name(check->severity));
    json_writer_str(event, "detail", report->detail);
    json_writer_str(event, "field", check->field);
    json_writer_str(event, "rule", check->rule);
    json_writer_str(event, "fix", check->fix);
    if (report->site != SDXI_NO_SITE) {
        json_writer_uint64(event, "site", report->site);
    }
}

/* Begins an event that has all the members of a report. */
JSONWriter *sdxi_event_begin_report(SdxiState *s, const char *name,
                                    const struct sdxi_report *report)
{
    JSONWriter *event = sdxi_event_begin(s, name);

    json_writer_str(event, "message", report->message);
    if (report->cxt != SDXI_NO_CXT) {
        json_writer_uint64(event, "context", report->cxt);
    }
    if (report->index != SDXI_NO_INDEX) {
        json_writer_uint64(event, "index", report->index);
    }
    if (report->check) {
        sdxi_event_add_check(event, report);
    }
    return event;
}

void sdxi_event_report(SdxiState *s, const struct sdxi_report *report)
{
    const char *name = report->check ? "finding" :
                       report->kind == SDXI_REPORT_FAULT ? "fault" :
                       "guest-error";

    if (s->events.chr) {
        sdxi_event_send(s, sdxi_event_begin_report(s, name, report));
    }
}

/*
 * Any number of functions may write to one chardev, so none of them becomes its
 * front end. A VF writes where its PF does.
 */
bool sdxi_events_init(SdxiState *s, Error **errp)
{
    const SdxiEvents *wanted = &sdxi_pf(s)->events;

    if (!wanted->chardev_id) {
        if (wanted->timeline) {
            error_setg(errp, "timeline needs a chardev in 'events'");
            return false;
        }
        return true;
    }
    s->events.chr = wanted->chr ?: qemu_chr_find(wanted->chardev_id);
    if (!s->events.chr) {
        error_setg(errp, "events: there is no chardev '%s'",
                   wanted->chardev_id);
        return false;
    }
    object_ref(s->events.chr);
    s->events.timeline = wanted->timeline;
    s->events.sites = g_new0(uint64_t, SDXI_KNOWN_SITES);
    s->history = sdxi_history_new(s);
    return true;
}

void sdxi_events_finalize(SdxiState *s)
{
    object_unref(s->events.chr);
    g_free(s->events.sites);
    g_free(s->history);
}
