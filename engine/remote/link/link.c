/* SPDX-License-Identifier: MIT */
/* A link's life, and its frames. Every byte from the peer is untrusted. */
#include "link.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../core/error.h"

_Static_assert(SDXI_MAX_SERVICES == 1 + SDXI_WIRE_CHANNELS,
               "the refusal logger, and a server for each channel");

static struct sdxi_link *link_of(struct sdxi_feature *feature)
{
    return SDXI_CONTAINER_OF(feature, struct sdxi_link, feature);
}

/* The servers work for the whole function group, so they go on. */
static void on_contexts_dropped(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct sdxi_link *link = link_of(self);

    for (unsigned int i = 0; i < SDXI_WIRE_CHANNELS && link->open; i++)
        sdxi_task_ready(&link->servers[i].task);
}

static void on_leaving_fn_group(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct sdxi_fn_group *fn_group = sdxi_member_of(fn)->fn_group;

    sdxi_link_close(link_of(self));
    sdxi_rkeys_invalidate(fn);
    if (fn_group->link == link_of(self))
        fn_group->link = NULL;
}

void sdxi_link_unref(struct sdxi_link *link)
{
    if (!--link->refs)
        free(link);
}

static void free_link(struct sdxi_feature *self)
{
    sdxi_link_unref(link_of(self));
}

static const struct sdxi_feature_kind link_kind = {"link", free_link};

struct sdxi_link *sdxi_link_new(struct sdxi_fn *fn)
{
    static const struct sdxi_hooks hooks = {
        .contexts_dropped = on_contexts_dropped,
        .leaving_fn_group = on_leaving_fn_group,
    };
    struct sdxi_fn_group *fn_group = sdxi_member_of(fn)->fn_group;
    struct sdxi_link *link;

    if (!fn_group || fn_group->link || sdxi_feature_find(fn, &link_kind))
        return NULL;
    link = calloc(1, sizeof(*link));
    if (!link)
        return NULL;
    link->refs = 1;
    sdxi_feature_attach(fn, &link->feature, &link_kind, &hooks);
    for (unsigned int i = 0; i < SDXI_WIRE_CHANNELS; i++) {
        link->channels[i].link = link;
        sdxi_server_init(&link->servers[i], link);
    }
    fn_group->link = link;
    fn_group->link_owner = fn;
    fn_group->linked_space = &sdxi_linked_space;
    return link;
}

void sdxi_link_open(struct sdxi_link *link)
{
    struct sdxi_wire_hello hello = {
        .version = sdxi_to_le(32, SDXI_WIRE_VERSION),
        .node = sdxi_to_le(32, sdxi_node_of(link->feature.fn->config.sfunc)),
    };

    sdxi_link_close(link);
    for (unsigned int i = 0; i < SDXI_WIRE_CHANNELS; i++)
        sdxi_server_reset(&link->servers[i]);
    memcpy(hello.magic, SDXI_WIRE_MAGIC, sizeof(hello.magic));
    memcpy(link->out, &hello, sizeof(hello));
    link->out_start = link->in_len = link->payload_left = 0;
    link->out_end = sizeof(hello);
    link->open = true;
}

void sdxi_link_close(struct sdxi_link *link)
{
    if (!link->open)
        return;
    link->open = link->greeted = false;
    sdxi_task_queue_wake(&link->waiting);
    for (unsigned int i = 0; i < SDXI_WIRE_CHANNELS; i++) {
        struct sdxi_channel *channel = &link->channels[i];

        sdxi_channel_fail(channel, "the link went down", SDXI_ERR_SUB_ACCESS,
                          channel->buffer);
        sdxi_channel_ack(channel, channel->sent - channel->acked);
        channel->data.limit = channel->data.tail;
        sdxi_task_queue_leave(&link->servers[i].task);
    }
    /* A turn that is under way may have a mapping of a channel's data. */
    sdxi_rkeys_invalidate(link->feature.fn);
}

bool sdxi_link_is_open(const struct sdxi_link *link)
{
    return link->open;
}

void sdxi_link_hang_up(struct sdxi_link *link, const char *fmt, ...)
{
    char why[128];
    va_list args;

    va_start(args, fmt);
    vsnprintf(why, sizeof(why), fmt, args);
    va_end(args);
    sdxi_fn_report(link->feature.fn, SDXI_REPORT_LINK,
                   "hanging up on the peer: %s", why);
    sdxi_link_close(link);
}

size_t sdxi_stream_span(struct sdxi_stream *stream, uint64_t position,
                        uint8_t **bytes)
{
    size_t at = position % SDXI_WIRE_WINDOW;

    *bytes = stream->bytes + at;
    return position < stream->tail
               ? sdxi_min(stream->tail - position, SDXI_WIRE_WINDOW - at)
               : 0;
}

void sdxi_stream_peek(struct sdxi_stream *stream, uint64_t position, void *buf,
                      size_t len)
{
    uint8_t *bytes;
    size_t first = sdxi_min(len, sdxi_stream_span(stream, position, &bytes));

    memcpy(buf, bytes, first);
    memcpy((uint8_t *)buf + first, stream->bytes, len - first);
}

uint8_t *sdxi_link_room(struct sdxi_link *link, size_t len, bool bulk)
{
    size_t start = link->out_end + sizeof(struct sdxi_wire_frame);

    if (start + len + (bulk ? SDXI_LINK_RESERVE : 0) <= SDXI_LINK_OUTPUT)
        return link->out + start;
    link->output_was_full = true;
    return NULL;
}

static bool has_payload(struct sdxi_wire_frame frame)
{
    return frame.type == SDXI_WIRE_REQUESTS || frame.type == SDXI_WIRE_DATA;
}

void sdxi_link_send(struct sdxi_link *link, struct sdxi_wire_frame frame)
{
    if (link->out_start == link->out_end)
        sdxi_fn_kick(link->feature.fn);
    memcpy(link->out + link->out_end, &frame, sizeof(frame));
    link->out_end += sizeof(frame);
    if (has_payload(frame))
        link->out_end += sdxi_from_le(32, frame.len);
}

size_t sdxi_link_output(const struct sdxi_link *link, const void **bytes)
{
    *bytes = link->out + link->out_start;
    return link->open ? link->out_end - link->out_start : 0;
}

void sdxi_link_sent(struct sdxi_link *link, size_t len)
{
    link->out_start += len;
    if (link->out_start < link->out_end)
        return;
    link->out_start = link->out_end = 0;
    if (!link->output_was_full)
        return;

    link->output_was_full = false;
    link->rotation++;
    for (unsigned int i = 0; i < 2 * SDXI_WIRE_CHANNELS; i++) {
        unsigned int turn = (link->rotation + i) % (2 * SDXI_WIRE_CHANNELS);
        struct sdxi_cxt *holder = link->channels[turn / 2].holder;

        if (turn % 2)
            sdxi_task_wake(&link->servers[turn / 2].task);
        else if (holder)
            sdxi_task_wake(&holder->task);
    }
}

static void take_hello(struct sdxi_link *link, const uint8_t *bytes)
{
    struct sdxi_wire_hello hello;
    uint32_t version;

    memcpy(&hello, bytes, sizeof(hello));
    version = sdxi_from_le(32, hello.version);
    link->peer_node = sdxi_from_le(32, hello.node);
    if (memcmp(hello.magic, SDXI_WIRE_MAGIC, sizeof(hello.magic)) != 0)
        sdxi_link_hang_up(link, "it is not an SDXI link");
    else if (version != SDXI_WIRE_VERSION)
        sdxi_link_hang_up(link, "it speaks version %" PRIu32 ", not %d",
                          version, SDXI_WIRE_VERSION);
    else if (link->peer_node == sdxi_node_of(link->feature.fn->config.sfunc))
        sdxi_link_hang_up(link,
                          "both sides are node %" PRIu32 ": their sfuncs must "
                          "differ in the top four bits",
                          link->peer_node);
    else
        link->greeted = true;
}

static void take_frame(struct sdxi_link *link, const uint8_t *bytes)
{
    struct sdxi_wire_frame *frame = &link->frame;
    struct sdxi_channel *channel;
    uint32_t len;

    memcpy(frame, bytes, sizeof(*frame));
    len = sdxi_from_le(32, frame->len);
    if (frame->channel >= SDXI_WIRE_CHANNELS) {
        sdxi_link_hang_up(link, "there is no channel %u", frame->channel);
        return;
    }
    channel = &link->channels[frame->channel];

    if (has_payload(*frame))
        link->payload_left = len;
    else if (frame->type != SDXI_WIRE_ACK && frame->type != SDXI_WIRE_NAK)
        sdxi_link_hang_up(link, "there is no frame of type %u", frame->type);
    else if (sdxi_max(len, 1) > channel->sent - channel->acked)
        sdxi_link_hang_up(link, "it answers what was not asked");
    else if (frame->type == SDXI_WIRE_ACK)
        sdxi_channel_ack(channel, len);
    else if (frame->sub_step == SDXI_ERR_SUB_TRANSLATION)
        sdxi_channel_fail(channel, "the target cannot translate the address",
                          SDXI_ERR_SUB_TRANSLATION, frame->tag != 0);
    else
        sdxi_channel_fail(channel, "the target refuses", SDXI_ERR_SUB_ACCESS,
                          frame->tag != 0);
}

/* Returns the stream for the frame's payload, or NULL if it does not fit. */
static struct sdxi_stream *payload_stream(struct sdxi_link *link)
{
    struct sdxi_stream *stream =
        link->frame.type == SDXI_WIRE_DATA
            ? &link->channels[link->frame.channel].data
            : &link->servers[link->frame.channel].requests;

    return link->payload_left <= stream->limit - stream->tail ? stream : NULL;
}

static size_t payload_room(struct sdxi_link *link, struct sdxi_stream *stream,
                           void **room)
{
    size_t at = stream->tail % SDXI_WIRE_WINDOW;

    *room = stream->bytes + at;
    return sdxi_min(link->payload_left, SDXI_WIRE_WINDOW - at);
}

static void payload_arrived(struct sdxi_link *link, struct sdxi_stream *stream,
                            size_t len)
{
    struct sdxi_cxt *holder = link->channels[link->frame.channel].holder;

    stream->tail += len;
    link->payload_left -= len;
    if (link->frame.type == SDXI_WIRE_REQUESTS)
        sdxi_task_wake(&link->servers[link->frame.channel].task);
    else if (holder)
        sdxi_task_wake(&holder->task);
}

static size_t take_payload(struct sdxi_link *link, const uint8_t *bytes,
                           size_t len)
{
    struct sdxi_stream *stream = payload_stream(link);
    void *room;

    if (!stream) {
        sdxi_link_hang_up(link, "it sends more than it may");
        return 0;
    }
    len = sdxi_min(len, payload_room(link, stream, &room));
    memcpy(room, bytes, len);
    payload_arrived(link, stream, len);
    return len;
}

/* Returns how many of the bytes it has used. */
static size_t parse(struct sdxi_link *link, const uint8_t *bytes, size_t len)
{
    size_t header = link->greeted ? sizeof(struct sdxi_wire_frame)
                                  : sizeof(struct sdxi_wire_hello);

    if (link->payload_left)
        return take_payload(link, bytes, len);
    if (len < header)
        return 0;
    if (link->greeted)
        take_frame(link, bytes);
    else
        take_hello(link, bytes);
    return header;
}

/* A long payload goes straight to its stream. */
static struct sdxi_stream *direct_stream(struct sdxi_link *link)
{
    return link->payload_left >= SDXI_LINK_INPUT ? payload_stream(link) : NULL;
}

size_t sdxi_link_input(struct sdxi_link *link, void **room)
{
    struct sdxi_stream *stream = direct_stream(link);

    if (stream)
        return payload_room(link, stream, room);
    *room = link->in + link->in_len;
    return SDXI_LINK_INPUT - link->in_len;
}

void sdxi_link_received(struct sdxi_link *link, size_t len)
{
    struct sdxi_stream *stream = direct_stream(link);
    size_t done = 0, used = 1;

    if (stream) {
        payload_arrived(link, stream, len);
        return;
    }
    for (len += link->in_len; link->open && used; done += used)
        used = parse(link, link->in + done, len - done);
    link->in_len = len - done;
    memmove(link->in, link->in + done, link->in_len);
}
