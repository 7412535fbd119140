/* SPDX-License-Identifier: MIT */
/*
 * A job's accesses beyond the link. To the DMA operations they are mappings: of
 * the link's output for a write, and of the channel's data for a read.
 */
#include "link.h"

#define REQUEST_BYTES sizeof(struct sdxi_wire_request)

static struct sdxi_wire_request request_for(const struct sdxi_cxt *cxt,
                                            const struct sdxi_ref *ref,
                                            enum sdxi_wire_op op)
{
    return (struct sdxi_wire_request){
        .op = op,
        .tag = ref->buffer == 1,
        .req_sfunc = sdxi_to_le(16, cxt->fn->config.sfunc),
        .tgt_sfunc = sdxi_to_le(16, ref->sfunc),
        .rkey = sdxi_to_le(32, ref->rkey),
        .addr = sdxi_to_le(64, ref->addr),
    };
}

/* Where a request with this much to write goes, or NULL if it must wait. */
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
    if (channel->acked == channel->sent)
        channel->stalled_at = SDXI_NEVER;
    channel->sent += REQUEST_BYTES + payload;
    channel->buffer = request.tag;
    channel->fresh = false;
    return true;
}

static enum sdxi_status map_write(struct sdxi_cxt *cxt,
                                  const struct sdxi_ref *ref,
                                  const struct sdxi_access *access,
                                  struct sdxi_mapping *mapping)
{
    struct sdxi_channel *channel = cxt->channel;
    size_t len = sdxi_min(access->len, SDXI_WIRE_CHUNK);
    uint8_t *room = room_for(channel, len);

    if (!room)
        return sdxi_link_wait(cxt);
    channel->draft = request_for(cxt, ref, SDXI_WIRE_WRITE);
    channel->draft.op1 = sdxi_to_le(64, access->ahead);
    *mapping = (struct sdxi_mapping){.ptr = room + REQUEST_BYTES, .len = len};
    return SDXI_DONE;
}

/* This many bytes of that mapping have been filled. */
void sdxi_link_written(struct sdxi_cxt *cxt, size_t len)
{
    struct sdxi_channel *channel = cxt->channel;

    channel->draft.len = sdxi_to_le(32, len);
    send_request(channel, channel->draft, len);
}

/* Where in the channel's data this address is, or will be once asked for. */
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

static void read_ahead(struct sdxi_cxt *cxt, uint64_t end)
{
    struct sdxi_channel *channel = cxt->channel;
    struct sdxi_stream *data = &channel->data;
    struct sdxi_ref *next = &channel->next_read;

    while (next->addr != end) {
        struct sdxi_wire_request request =
            request_for(cxt, next, SDXI_WIRE_READ);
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

static enum sdxi_status map_read(struct sdxi_cxt *cxt,
                                 const struct sdxi_ref *ref,
                                 const struct sdxi_access *access,
                                 struct sdxi_mapping *mapping)
{
    uint64_t position = seek(cxt->channel, ref);
    size_t len;

    read_ahead(cxt, ref->addr + access->ahead);
    len = sdxi_stream_span(&cxt->channel->data, position, &mapping->ptr);
    mapping->len = sdxi_min(len, access->len);
    return len ? SDXI_DONE : sdxi_link_wait(cxt);
}

/* A write of up to a page is mapped whole. A read may be cut anywhere. */
enum sdxi_status sdxi_link_map(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                               const struct sdxi_access *access,
                               struct sdxi_mapping *mapping)
{
    enum sdxi_status status = sdxi_link_claim(cxt, ref);

    if (status)
        return status;
    return access->write ? map_write(cxt, ref, access, mapping)
                         : map_read(cxt, ref, access, mapping);
}

enum sdxi_status sdxi_link_atomic(struct sdxi_cxt *cxt,
                                  const struct sdxi_ref *ref,
                                  struct sdxi_rmw rmw, uint64_t *old)
{
    struct sdxi_wire_request request = request_for(cxt, ref, SDXI_WIRE_ATOMIC);
    enum sdxi_status status = sdxi_link_claim(cxt, ref);
    struct sdxi_channel *channel = cxt->channel;
    sdxi_le64 result;

    if (status)
        return status;
    request.subtype = rmw.op & UINT8_MAX;
    request.len = sdxi_to_le(32, rmw.size);
    request.op1 = sdxi_to_le(64, rmw.op1);
    request.op2 = sdxi_to_le(64, rmw.op2);
    if (!channel->expecting && send_request(channel, request, 0)) {
        channel->expecting = true;
        channel->data.limit += sizeof(result);
    }
    if (!channel->expecting || channel->data.tail != channel->data.limit)
        return sdxi_link_wait(cxt);

    sdxi_stream_peek(&channel->data, channel->data.tail - sizeof(result),
                     &result, sizeof(result));
    *old = sdxi_from_le(64, result);
    return SDXI_DONE;
}

enum sdxi_status sdxi_link_interrupt(struct sdxi_cxt *cxt,
                                     const struct sdxi_ref *ref)
{
    enum sdxi_status status = sdxi_link_claim(cxt, ref);

    if (status || send_request(cxt->channel,
                               request_for(cxt, ref, SDXI_WIRE_INTERRUPT), 0))
        return status;
    return sdxi_link_wait(cxt);
}
