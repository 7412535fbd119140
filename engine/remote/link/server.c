/* SPDX-License-Identifier: MIT */
/*
 * The servers, which run the peer's requests. Each goes through the target's
 * RKey, again after every wait, as an access by a function on this side does.
 */
#include "../../core/error.h"
#include "../../core/operation.h"
#include "../../ops/movers.h"
#include "link.h"

/* A request's worth in bytes copied. It bounds a turn of small ones. */
#define REQUEST_COST 256

/* The most that a request is answered by: a result, a NAK and two ACKs. */
#define ANSWER_BYTES (4 * sizeof(struct sdxi_wire_frame) + sizeof(uint64_t))

/* A checked copy of a request. */
struct request {
    struct sdxi_wire_request wire;
    struct sdxi_ref ref;
    uint16_t requester;
    uint32_t len;
    uint32_t bytes; /* its length in the stream */
};

static struct sdxi_server *server_of(struct sdxi_task *task)
{
    return SDXI_CONTAINER_OF(task, struct sdxi_server, task);
}

static void end_request(struct sdxi_server *server)
{
    server->offset = 0;
    sdxi_task_abandon_access(&server->task);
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
    frame.channel = server - server->link->servers;
    sdxi_link_send(server->link, frame);
}

static void answer_data(struct sdxi_server *server, size_t len)
{
    answer(server, (struct sdxi_wire_frame){.type = SDXI_WIRE_DATA,
                                            .len = sdxi_to_le(32, len)});
}

static void acknowledge(struct sdxi_server *server)
{
    if (!server->unacked || !sdxi_link_room(server->link, 0, false))
        return;
    answer(server,
           (struct sdxi_wire_frame){.type = SDXI_WIRE_ACK,
                                    .len = sdxi_to_le(32, server->unacked)});
    server->unacked = 0;
}

static enum sdxi_status await_peer(struct sdxi_server *server)
{
    return sdxi_task_wait(&server->task, SDXI_WAIT_PEER);
}

/* Maps the next part of a read or write, of at most len bytes. */
static enum sdxi_status map_next(struct sdxi_server *server,
                                 const struct request *request, size_t len,
                                 struct sdxi_ref *ref,
                                 struct sdxi_mapping *mapping)
{
    uint64_t ahead = sdxi_from_le(64, request->wire.op1);
    enum sdxi_status status;

    *ref = request->ref;
    ref->addr += server->offset;
    status = sdxi_mem_map(&server->task, ref, len, ahead - server->offset,
                          request->wire.op == SDXI_WIRE_WRITE, mapping);
    if (!status && !mapping->ptr)
        mapping->len = sdxi_min(mapping->len, sdxi_page_left(ref->addr));
    return status;
}

static void record_progress(struct sdxi_server *server,
                            const struct sdxi_mapping *mapping)
{
    server->offset += mapping->len;
    server->task.give_up_at = 0;
    server->task.fn->turn.budget -=
        (int64_t)mapping->len * (mapping->ptr ? 1 : SDXI_TRANSFER_COST);
}

static enum sdxi_status write_part(struct sdxi_server *server,
                                   const struct request *request)
{
    struct sdxi_stream *stream = &server->requests;
    uint64_t position = stream->head + sizeof(request->wire) + server->offset;
    uint8_t *bytes;
    size_t len = sdxi_min(sdxi_stream_span(stream, position, &bytes),
                          request->len - server->offset);
    struct sdxi_mapping mapping;
    struct sdxi_ref ref;
    enum sdxi_status status = map_next(server, request, len, &ref, &mapping);

    if (!status && !mapping.ptr)
        status =
            sdxi_mem_transfer(&server->task, &ref, bytes, mapping.len, true);
    if (status)
        return status;
    if (mapping.ptr) {
        sdxi_choose_mover(&server->task.fn->hints, mapping.ptr, bytes,
                          mapping.len, sdxi_from_le(64, request->wire.op1),
                          true)(mapping.ptr, bytes, mapping.len);
        sdxi_mem_written(&server->task, &ref, &mapping, 0, mapping.len);
    }
    record_progress(server, &mapping);
    return SDXI_DONE;
}

static enum sdxi_status read_part(struct sdxi_server *server,
                                  const struct request *request)
{
    uint8_t bounce[SDXI_PAGE_SIZE], *room;
    struct sdxi_mapping mapping;
    struct sdxi_ref ref;
    enum sdxi_status status = map_next(
        server, request, request->len - server->offset, &ref, &mapping);

    if (!status && !mapping.ptr)
        status =
            sdxi_mem_transfer(&server->task, &ref, bounce, mapping.len, false);
    if (status)
        return status;
    /* Room is taken last, as other tasks can send during a host call. */
    room = sdxi_link_room(server->link, mapping.len, true);
    if (!room)
        return await_peer(server);
    memcpy(room, mapping.ptr ?: bounce, mapping.len);
    answer_data(server, mapping.len);
    record_progress(server, &mapping);
    return SDXI_DONE;
}

static enum sdxi_status move_bytes(struct sdxi_server *server,
                                   const struct request *request)
{
    enum sdxi_status status = SDXI_DONE;

    while (!status && server->offset < request->len) {
        if (server->task.fn->turn.budget <= 0)
            return SDXI_AGAIN;
        status = request->wire.op == SDXI_WIRE_WRITE
                     ? write_part(server, request)
                     : read_part(server, request);
    }
    return status;
}

/* Returns the formula of an atomic request, or NULL if there is none such. */
static sdxi_modify *formula_of(const struct sdxi_link *link,
                               const struct sdxi_wire_request *wire)
{
    const struct sdxi_op_def *op = sdxi_op_find(
        link->feature.fn->op_groups, SDXI_GRP_ATOMIC << 8 | wire->subtype);

    return op ? op->modify : NULL;
}

static enum sdxi_status apply_atomic(struct sdxi_server *server,
                                     const struct request *request)
{
    const struct sdxi_wire_request *wire = &request->wire;
    struct sdxi_rmw rmw =
        sdxi_rmw_of(formula_of(server->link, wire), request->len,
                    sdxi_from_le(64, wire->op1), sdxi_from_le(64, wire->op2));
    uint64_t old;
    enum sdxi_status status =
        request->ref.space->atomic(&server->task, &request->ref, &rmw, &old);
    sdxi_le64 result;

    if (status)
        return status;
    result = sdxi_to_le(64, old);
    memcpy(sdxi_link_room(server->link, sizeof(result), false), &result,
           sizeof(result));
    answer_data(server, sizeof(result));
    return SDXI_DONE;
}

static enum sdxi_status execute_request(struct sdxi_server *server,
                                        struct request *request)
{
    struct sdxi_ref *ref = &request->ref;
    enum sdxi_status status = sdxi_rkey_resolve(
        &server->task, request->requester, ref, server->offset);

    if (status)
        return status;
    if (request->wire.op == SDXI_WIRE_INTERRUPT)
        return ref->space->interrupt(&server->task, ref);
    if (request->wire.op == SDXI_WIRE_ATOMIC)
        return apply_atomic(server, request);
    return move_bytes(server, request);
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
        return formula_of(link, wire) && (len == 4 || len == 8) &&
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
    answer(server, (struct sdxi_wire_frame){
                       .type = SDXI_WIRE_NAK,
                       .sub_step = server->sub_step,
                       .tag = request->wire.tag,
                   });
    server->discarding = true;
}

static enum sdxi_status serve_request(struct sdxi_server *server)
{
    struct sdxi_stream *stream = &server->requests;
    struct sdxi_link *link = server->link;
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
        enum sdxi_status status = execute_request(server, &request);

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

static enum sdxi_status run_server(struct sdxi_task *task)
{
    struct sdxi_server *server = server_of(task);
    struct sdxi_turn *turn = &task->fn->turn;
    enum sdxi_status status = server->link->open ? SDXI_DONE : SDXI_WAIT;

    for (; !status && turn->budget > 0 && !turn->cancelled;
         turn->budget -= REQUEST_COST)
        status = serve_request(server);
    if (server->link->open)
        acknowledge(server);
    return status ?: SDXI_AGAIN;
}

/* A server waits no longer than its requester does. */
static enum sdxi_status await_page(struct sdxi_task *task,
                                   const struct sdxi_ref *ref)
{
    return sdxi_task_wait_at_most(task, SDXI_LINK_TIMEOUT_NS);
}

static void record_fault(struct sdxi_task *task, const struct sdxi_fault *fault)
{
    server_of(task)->sub_step = fault->sub_step;
    sdxi_fn_report(task->fn, SDXI_REPORT_LINK, "request from the peer: %s",
                   fault->text);
}

void sdxi_server_init(struct sdxi_server *server, struct sdxi_link *link)
{
    static const struct sdxi_task_ops ops = {
        .run = run_server,
        .await_page = await_page,
        .page_timeout_text = "the page did not come in time",
        .fail = record_fault,
        .outlives_reset = true,
    };

    sdxi_task_add_service(link->feature.fn, &server->task, &ops);
    server->link = link;
}
