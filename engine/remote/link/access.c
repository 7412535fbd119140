/* SPDX-License-Identifier: MIT */
/*
 * A job's accesses beyond the link. To the DMA operations they are mappings: of
 * the link's output for a write, and of the channel's data for a read.
 */
#include "../../core/operation.h"
#include "link.h"

#define REQUEST_BYTES sizeof(struct sdxi_wire_request)

static struct sdxi_wire_request request_for(const struct sdxi_ref *ref,
                                            enum sdxi_wire_op op)
{
    return (struct sdxi_wire_request){
        .op = op,
        .tag = ref->buffer == 1,
        .req_sfunc = sdxi_to_le(16, sdxi_job_fn(ref->job)->config.sfunc),
        .tgt_sfunc = sdxi_to_le(16, ref->sfunc),
        .rkey = sdxi_to_le(32, ref->rkey),
        .addr = sdxi_to_le(64, ref->addr),
    };
}

/* Returns room for a request with this much to write, or NULL if none is. */
static uint8_t *room_for(struct sdxi_channel *channel, size_t payload)
{
    size_t len = REQUEST_BYTES + payload;

    if (channel->sent - channel->acked + len > SDXI_WIRE_WINDOW)
        return NULL;
    return sdxi_link_room(channel->link, len, true);
}

static bool send_request(struct sdxi_channel *channel,
                         struct sdxi_wire_request request, size_t payload)
{
    struct sdxi_link *link = channel->link;
    uint8_t *room = room_for(channel, payload);

    if (!room)
        return false;
    request.fresh = channel->fresh;
    memcpy(room, &request, REQUEST_BYTES);
    sdxi_link_send(link, (struct sdxi_wire_frame){
                             .type = SDXI_WIRE_REQUESTS,
                             .channel = channel - link->channels,
                             .len = sdxi_to_le(32, REQUEST_BYTES + payload),
                         });
    if (channel->acked == channel->sent) {
        channel->stalled_at = SDXI_NEVER;
        link->flowed_at = sdxi_fn_now(channel->holder->task.fn);
    }
    channel->sent += REQUEST_BYTES + payload;
    channel->buffer = request.tag;
    channel->fresh = false;
    return true;
}

static enum sdxi_status map_write(struct sdxi_channel *channel,
                                  const struct sdxi_ref *ref,
                                  const struct sdxi_access *access,
                                  struct sdxi_mapping *mapping)
{
    size_t len = sdxi_min(access->len, SDXI_WIRE_CHUNK);
    uint8_t *room = room_for(channel, len);

    if (!room)
        return sdxi_channel_wait(channel);
    channel->draft = request_for(ref, SDXI_WIRE_WRITE);
    channel->draft.op1 = sdxi_to_le(64, access->ahead);
    *mapping = (struct sdxi_mapping){.ptr = room + REQUEST_BYTES, .len = len};
    return SDXI_DONE;
}

/* Sends the bytes that have been written at the start of the mapping. */
static void send_write(struct sdxi_task *task, const struct sdxi_ref *ref,
                       const struct sdxi_mapping *mapping, size_t offset,
                       size_t len)
{
    struct sdxi_channel *channel = sdxi_channel_of(ref->job->cxt);

    channel->draft.len = sdxi_to_le(32, len);
    send_request(channel, channel->draft, len);
}

/* Returns the position in the channel's data that the ref has, or will have. */
static uint64_t seek(struct sdxi_channel *channel, const struct sdxi_ref *ref)
{
    struct sdxi_stream *data = &channel->data;
    const struct sdxi_ref *next = &channel->next_read;
    uint64_t behind = next->addr - ref->addr;

    if (!channel->expecting || next->sfunc != ref->sfunc ||
        next->rkey != ref->rkey ||
        behind > data->limit - sdxi_max(data->head, channel->first_read)) {
        channel->expecting = true;
        channel->next_read = *ref;
        channel->first_read = data->limit;
        behind = 0;
    }
    data->head = sdxi_min(data->limit - behind, data->tail);
    return data->limit - behind;
}

static void read_ahead(struct sdxi_channel *channel, uint64_t end)
{
    struct sdxi_stream *data = &channel->data;
    struct sdxi_ref *next = &channel->next_read;

    /* The job's other source may have read past the end of this one. */
    while ((int64_t)(end - next->addr) > 0) {
        struct sdxi_wire_request request = request_for(next, SDXI_WIRE_READ);
        size_t len = sdxi_min(end - next->addr, SDXI_WIRE_CHUNK);

        request.len = sdxi_to_le(32, len);
        request.op1 = sdxi_to_le(64, end - next->addr);
        if (data->limit + len - data->head > SDXI_WIRE_WINDOW ||
            !send_request(channel, request, 0))
            return;
        data->limit += len;
        next->addr += len;
    }
}

static enum sdxi_status map_read(struct sdxi_channel *channel,
                                 const struct sdxi_ref *ref,
                                 const struct sdxi_access *access,
                                 struct sdxi_mapping *mapping)
{
    uint64_t position = seek(channel, ref);
    size_t len;

    read_ahead(channel, ref->addr + access->ahead);
    len = sdxi_stream_span(&channel->data, position, &mapping->ptr);
    mapping->len = sdxi_min(len, access->len);
    return len ? SDXI_DONE : sdxi_channel_wait(channel);
}

/* A write of up to a page is mapped whole. A read may be cut anywhere. */
static enum sdxi_status map_linked(struct sdxi_task *task,
                                   const struct sdxi_ref *ref,
                                   struct sdxi_access *access,
                                   struct sdxi_mapping *mapping)
{
    enum sdxi_status status = sdxi_channel_claim(ref);
    struct sdxi_channel *channel = sdxi_channel_of(ref->job->cxt);

    if (status)
        return status;
    return access->write ? map_write(channel, ref, access, mapping)
                         : map_read(channel, ref, access, mapping);
}

static enum sdxi_status send_atomic(struct sdxi_task *task,
                                    const struct sdxi_ref *ref,
                                    const struct sdxi_rmw *rmw, uint64_t *old)
{
    struct sdxi_wire_request request = request_for(ref, SDXI_WIRE_ATOMIC);
    enum sdxi_status status = sdxi_channel_claim(ref);
    struct sdxi_channel *channel = sdxi_channel_of(ref->job->cxt);
    sdxi_le64 result;

    if (status)
        return status;
    request.subtype = SDXI_OP_SUBTYPE(sdxi_desc_op(&ref->job->desc));
    request.len = sdxi_to_le(32, rmw->size);
    request.op1 = sdxi_to_le(64, rmw->op1);
    request.op2 = sdxi_to_le(64, rmw->op2);
    if (!channel->expecting && send_request(channel, request, 0)) {
        channel->expecting = true;
        channel->data.limit += sizeof(result);
    }
    if (!channel->expecting || channel->data.tail != channel->data.limit)
        return sdxi_channel_wait(channel);

    sdxi_stream_peek(&channel->data, channel->data.tail - sizeof(result),
                     &result, sizeof(result));
    *old = sdxi_from_le(64, result);
    return SDXI_DONE;
}

static enum sdxi_status send_interrupt(struct sdxi_task *task,
                                       const struct sdxi_ref *ref)
{
    enum sdxi_status status = sdxi_channel_claim(ref);
    struct sdxi_channel *channel = sdxi_channel_of(ref->job->cxt);

    if (status ||
        send_request(channel, request_for(ref, SDXI_WIRE_INTERRUPT), 0))
        return status;
    return sdxi_channel_wait(channel);
}

const struct sdxi_space sdxi_linked_space = {
    .map = map_linked,
    .written = send_write,
    .atomic = send_atomic,
    .interrupt = send_interrupt,
    .staged = true,
};
