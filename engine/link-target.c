/* SPDX-License-Identifier: MIT */
/*
 * The servers, which run the peer's requests. Each goes through the target's
 * RKey, again after every wait, as an access by a member of the group does.
 */
#include "link.h"

/* A request's worth in bytes copied. It bounds a turn of small ones. */
#define REQUEST_COST 256

/* An atomic's result, a NAK and the ACKs around it. */
#define ANSWER_BYTES (4 * sizeof(struct sdxi_wire_frame) + sizeof(uint64_t))

/* A checked copy of a request. */
struct request {
    struct sdxi_wire_request wire;
    struct sdxi_ref ref;
    uint16_t requester;
    uint32_t len;
    uint32_t bytes; /* in the stream */
};

static struct sdxi_link *link_of(const struct sdxi_server *server)
{
    return server->cxt.fn->link;
}

static void end_request(struct sdxi_server *server)
{
    struct sdxi_cxt *cxt = &server->cxt;
    struct sdxi_fn *fn = cxt->fn;

    cxt->job.offset = 0;
    cxt->error = cxt->give_up_at = 0;
    if (fn->ops.abandon)
        fn->ops.abandon(fn->host, cxt->id);
}

void sdxi_server_reset(struct sdxi_server *server)
{
    end_request(server);
    server->unacked = 0;
    server->discarding = false;
    server->requests.head = server->requests.tail = 0;
    server->requests.limit = SDXI_WIRE_WINDOW;
}

static void answer(struct sdxi_server *server, struct sdxi_wire_frame frame)
{
    frame.channel = server - link_of(server)->servers;
    sdxi_link_send(link_of(server), frame);
}

static void answer_data(struct sdxi_server *server, size_t len)
{
    answer(server, (struct sdxi_wire_frame){.type = SDXI_WIRE_DATA,
                                            .len = sdxi_to_le(32, len)});
}

static void acknowledge(struct sdxi_server *server)
{
    if (!server->unacked || !sdxi_link_room(link_of(server), 0, false))
        return;
    answer(server,
           (struct sdxi_wire_frame){.type = SDXI_WIRE_ACK,
                                    .len = sdxi_to_le(32, server->unacked)});
    server->unacked = 0;
}

static enum sdxi_status await_peer(struct sdxi_server *server)
{
    return sdxi_cxt_wait(&server->cxt, SDXI_WAIT_PEER);
}

/* Maps the next part of a read or write, of at most len bytes. */
static enum sdxi_status map_next(struct sdxi_cxt *cxt,
                                 const struct request *request, size_t len,
                                 struct sdxi_ref *ref,
                                 struct sdxi_mapping *mapping)
{
    uint64_t ahead = sdxi_from_le(64, request->wire.op1);
    enum sdxi_status status;

    *ref = request->ref;
    ref->addr += cxt->job.offset;
    status = sdxi_mem_map(cxt, ref, len, ahead - cxt->job.offset,
                          request->wire.op == SDXI_WIRE_WRITE, mapping);
    if (!status && !mapping->ptr)
        mapping->len = sdxi_min(mapping->len, sdxi_page_left(ref->addr));
    return status;
}

static void advance(struct sdxi_cxt *cxt, const struct sdxi_mapping *mapping)
{
    cxt->job.offset += mapping->len;
    cxt->give_up_at = 0;
    cxt->fn->budget -=
        (int64_t)mapping->len * (mapping->ptr ? 1 : SDXI_TRANSFER_COST);
}

static enum sdxi_status write_part(struct sdxi_server *server,
                                   const struct request *request)
{
    struct sdxi_cxt *cxt = &server->cxt;
    struct sdxi_stream *stream = &server->requests;
    uint64_t position = stream->head + sizeof(request->wire) + cxt->job.offset;
    uint8_t *bytes;
    size_t len = sdxi_min(sdxi_stream_span(stream, position, &bytes),
                          request->len - cxt->job.offset);
    struct sdxi_mapping mapping;
    struct sdxi_ref ref;
    enum sdxi_status status = map_next(cxt, request, len, &ref, &mapping);

    if (!status && !mapping.ptr)
        status = sdxi_mem_transfer(cxt, &ref, bytes, mapping.len, true);
    if (status)
        return status;
    if (mapping.ptr) {
        memcpy(mapping.ptr, bytes, mapping.len);
        sdxi_mem_dirty(cxt, &ref, &mapping, 0, mapping.len);
    }
    advance(cxt, &mapping);
    return SDXI_DONE;
}

static enum sdxi_status read_part(struct sdxi_server *server,
                                  const struct request *request)
{
    struct sdxi_cxt *cxt = &server->cxt;
    uint8_t bounce[SDXI_PAGE_SIZE], *room;
    struct sdxi_mapping mapping;
    struct sdxi_ref ref;
    enum sdxi_status status =
        map_next(cxt, request, request->len - cxt->job.offset, &ref, &mapping);

    if (!status && !mapping.ptr)
        status = sdxi_mem_transfer(cxt, &ref, bounce, mapping.len, false);
    if (status)
        return status;
    /* Not before: other functions can send while the host has no lock. */
    room = sdxi_link_room(link_of(server), mapping.len, true);
    if (!room)
        return await_peer(server);
    memcpy(room, mapping.ptr ?: bounce, mapping.len);
    answer_data(server, mapping.len);
    advance(cxt, &mapping);
    return SDXI_DONE;
}

static enum sdxi_status move(struct sdxi_server *server,
                             const struct request *request)
{
    struct sdxi_cxt *cxt = &server->cxt;
    enum sdxi_status status = SDXI_DONE;

    while (!status && cxt->job.offset < request->len) {
        if (cxt->fn->budget <= 0)
            return SDXI_AGAIN;
        status = request->wire.op == SDXI_WIRE_WRITE
                     ? write_part(server, request)
                     : read_part(server, request);
    }
    return status;
}

static enum sdxi_op atomic_op(const struct sdxi_wire_request *wire)
{
    return SDXI_GRP_ATOMIC << 8 | wire->subtype;
}

static enum sdxi_status apply_atomic(struct sdxi_server *server,
                                     const struct request *request)
{
    uint64_t mask = SDXI_BITS(request->len * 8 - 1, 0), old;
    struct sdxi_rmw rmw = {atomic_op(&request->wire), request->len,
                           sdxi_from_le(64, request->wire.op1) & mask,
                           sdxi_from_le(64, request->wire.op2) & mask};
    enum sdxi_status status =
        sdxi_atomic_apply(&server->cxt, &request->ref, rmw, &old);
    sdxi_le64 result;

    if (status)
        return status;
    result = sdxi_to_le(64, old);
    memcpy(sdxi_link_room(link_of(server), sizeof(result), false), &result,
           sizeof(result));
    answer_data(server, sizeof(result));
    return SDXI_DONE;
}

static enum sdxi_status execute(struct sdxi_server *server,
                                struct request *request)
{
    struct sdxi_cxt *cxt = &server->cxt;
    enum sdxi_status status;

    if (request->wire.op == SDXI_WIRE_INTERRUPT)
        return sdxi_rkey_interrupt(cxt, request->requester, &request->ref);
    status = sdxi_rkey_buffer(cxt, request->requester, &request->ref);
    if (status)
        return status;
    return request->wire.op == SDXI_WIRE_ATOMIC ? apply_atomic(server, request)
                                                : move(server, request);
}

/* Returns what no honest peer would have asked, or NULL. */
static const char *decode(const struct sdxi_link *link, struct request *request)
{
    const struct sdxi_wire_request *wire = &request->wire;
    uint64_t ahead = sdxi_from_le(64, wire->op1);
    uint32_t len = sdxi_from_le(32, wire->len);

    request->requester = sdxi_from_le(16, wire->req_sfunc);
    request->len = len;
    request->bytes = sizeof(*wire) + (wire->op == SDXI_WIRE_WRITE ? len : 0);
    request->ref = (struct sdxi_ref){
        .addr = sdxi_from_le(64, wire->addr),
        .step = SDXI_ERRV_DSC_BUF,
        .buffer = SDXI_NO_BUFFER,
        .sfunc = sdxi_from_le(16, wire->tgt_sfunc),
        .rkey = sdxi_from_le(32, wire->rkey),
    };

    if (sdxi_node_of(request->requester) != link->peer_node)
        return "a req_sfunc outside its own node";
    if (sdxi_from_le(32, wire->rkey) > UINT16_MAX)
        return "an impossible RKey";
    switch (wire->op) {
    case SDXI_WIRE_WRITE:
    case SDXI_WIRE_READ:
        return len && len <= SDXI_WIRE_CHUNK && len <= ahead &&
                       ahead <= SDXI_BUFFER_BYTES(SDXI_MAX_BUFFER_LIMIT)
                   ? NULL
                   : "an impossible length";
    case SDXI_WIRE_ATOMIC:
        return sdxi_op_name(atomic_op(wire)) && (len == 4 || len == 8) &&
                       request->ref.addr % len == 0
                   ? NULL
                   : "an impossible atomic operation";
    case SDXI_WIRE_INTERRUPT:
        return NULL;
    default:
        return "an unknown operation";
    }
}

static void refuse(struct sdxi_server *server, const struct request *request)
{
    acknowledge(server);
    answer(server,
           (struct sdxi_wire_frame){
               .type = SDXI_WIRE_NAK,
               .sub_step = SDXI_GET(SDXI_ERRLOG_SUB_STEP, server->cxt.error),
               .tag = request->wire.tag,
           });
    server->discarding = true;
}

static enum sdxi_status step(struct sdxi_server *server)
{
    struct sdxi_stream *stream = &server->requests;
    struct sdxi_link *link = link_of(server);
    struct request request;
    const char *fault;

    if (stream->tail - stream->head < sizeof(request.wire))
        return await_peer(server);
    sdxi_stream_peek(stream, stream->head, &request.wire, sizeof(request.wire));
    fault = decode(link, &request);
    if (fault) {
        sdxi_link_hang_up(link, "a request has %s", fault);
        return SDXI_WAIT;
    }
    if (stream->tail - stream->head < request.bytes ||
        !sdxi_link_room(link, ANSWER_BYTES, false))
        return await_peer(server);

    server->discarding &= !request.wire.fresh;
    if (!server->discarding) {
        enum sdxi_status status = execute(server, &request);

        if (sdxi_not_yet(status))
            return status;
        if (status)
            refuse(server, &request);
        end_request(server);
    }
    stream->head += request.bytes;
    stream->limit += request.bytes;
    server->unacked += request.bytes;
    return SDXI_DONE;
}

enum sdxi_status sdxi_link_serve(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_server *server =
        &fn->link->servers[cxt->id - fn->config.contexts - 1];
    enum sdxi_status status = fn->link->open ? SDXI_DONE : SDXI_WAIT;

    for (; !status && fn->budget > 0 && !fn->disturbed;
         fn->budget -= REQUEST_COST)
        status = step(server);
    if (fn->link->open)
        acknowledge(server);
    return status ?: SDXI_AGAIN;
}
