/*
 * SDXI function: the events that it adds to its stream with timeline=on
 *
 * Any thread may call these functions, with or without the group's lock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qobject/json-writer.h"
#include "sdxi.h"

void sdxi_timeline_write(SdxiState *s, uint64_t offset, uint64_t value)
{
    if (s->events.timeline) {
        JSONWriter *event = sdxi_event_begin(s, "register-write");

        json_writer_str(event, "register",
                        sdxi_register_name(offset) ?: "reserved");
        json_writer_uint64(event, "value", value);
        sdxi_event_send(s, event);
    }
}

void sdxi_timeline_doorbell(SdxiState *s, uint32_t cxt, uint64_t value)
{
    if (s->events.timeline) {
        JSONWriter *event = sdxi_event_begin(s, "doorbell");

        json_writer_uint64(event, "context", cxt);
        json_writer_uint64(event, "value", value);
        sdxi_event_send(s, event);
    }
}

void sdxi_timeline_descriptor(SdxiState *s, uint32_t cxt, uint64_t index,
                              const struct sdxi_desc *desc)
{
    if (s->events.timeline) {
        JSONWriter *event = sdxi_event_begin(s, "descriptor");
        char text[SDXI_DESC_TEXT_BYTES];

        sdxi_desc_format(s->fn, desc, text, sizeof(text));
        json_writer_uint64(event, "context", cxt);
        json_writer_uint64(event, "index", index);
        json_writer_str(event, "text", text);
        sdxi_event_send(s, event);
    }
}

void sdxi_timeline_completion(SdxiState *s, uint32_t cxt, uint64_t index,
                              bool failed)
{
    if (s->events.timeline) {
        JSONWriter *event = sdxi_event_begin(s, "completion");

        json_writer_uint64(event, "context", cxt);
        json_writer_uint64(event, "index", index);
        json_writer_bool(event, "failed", failed);
        sdxi_event_send(s, event);
    }
}

/* With SDXI_NO_CXT, the state is that of the function. */
void sdxi_timeline_state(SdxiState *s, uint32_t cxt, const char *state)
{
    if (s->events.timeline) {
        JSONWriter *event = sdxi_event_begin(s, "state");

        if (cxt != SDXI_NO_CXT) {
            json_writer_uint64(event, "context", cxt);
        }
        json_writer_str(event, "state", state);
        sdxi_event_send(s, event);
    }
}

void sdxi_timeline_reset(SdxiState *s)
{
    if (s->events.timeline) {
        sdxi_event_send(s, sdxi_event_begin(s, "reset"));
    }
}

void sdxi_timeline_interrupt(SdxiState *s, unsigned vector)
{
    if (s->events.timeline) {
        JSONWriter *event = sdxi_event_begin(s, "interrupt");

        json_writer_uint64(event, "vector", vector);
        sdxi_event_send(s, event);
    }
}

/* The event is that of the function whose task needs the pages. */
void sdxi_timeline_page_request(const struct sdxi_access *access,
                                unsigned group, unsigned pages)
{
    SdxiState *s = access->origin;

    if (s->events.timeline) {
        JSONWriter *event = sdxi_event_begin(s, "page-request");

        if (access->task < s->params.contexts) {
            json_writer_uint64(event, "context", access->task);
        }
        json_writer_uint64(event, "group", group);
        json_writer_uint64(event, "pasid", access->pasid);
        json_writer_uint64(event, "address", access->addr);
        json_writer_uint64(event, "pages", pages);
        json_writer_bool(event, "write", access->write);
        sdxi_event_send(s, event);
    }
}

void sdxi_timeline_page_response(SdxiState *s, unsigned group, bool granted)
{
    if (s->events.timeline) {
        JSONWriter *event = sdxi_event_begin(s, "page-response");

        json_writer_uint64(event, "group", group);
        json_writer_bool(event, "granted", granted);
        sdxi_event_send(s, event);
    }
}
