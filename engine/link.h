/* SPDX-License-Identifier: MIT */
/*
 * The link to another group. Each direction has a fixed number of channels. A
 * context borrows one while it has work at the peer, where a server, a context
 * that software does not see, runs that channel's requests in order. No side
 * sends what the other has no room for, so input never waits for memory.
 */
#ifndef SDXI_LINK_H
#define SDXI_LINK_H

#include "internal.h"
#include "wire.h"

/* How long an operation waits for a peer that makes no progress on it. */
#define SDXI_LINK_PATIENCE_NS (5ULL * SDXI_NS_PER_S)

/* The jobs of one context that can await the peer together. */
#define SDXI_LINK_POSTS 256

/* Output that only short answers may use, so that bulk cannot block them. */
#define SDXI_LINK_RESERVE 0x1000

#define SDXI_LINK_OUTPUT (SDXI_SLICE_BYTES + 2 * SDXI_LINK_RESERVE)
#define SDXI_LINK_INPUT  0x2000

/* The receiving end of a stream. Positions count bytes, and never wrap. */
struct sdxi_stream {
    uint64_t head, tail;
    uint64_t limit; /* how far the peer may take the tail */
    uint8_t bytes[SDXI_WIRE_WINDOW];
};

/* A job that is done here, and completes once its ticket is acknowledged. */
struct sdxi_post {
    struct sdxi_job job;
    uint64_t ticket;
};

struct sdxi_channel {
    struct sdxi_link *link;
    struct sdxi_cxt *holder;
    struct sdxi_counters at_start; /* the holder's, when it got the channel */
    bool in_use;                   /* by the holder's current job */
    bool fresh;                    /* the holder has sent nothing yet */
    uint64_t stalled_at;           /* SDXI_NEVER: not since the last progress */

    /* Positions among the requests. All before good have succeeded. */
    uint64_t sent, acked, good;
    const char *failure; /* of all after good */
    enum sdxi_err_sub_step sub_step;
    int buffer;

    struct sdxi_wire_request draft; /* of a write that is mapped */
    bool expecting;                 /* the current job has asked for data */
    struct sdxi_ref next_read;      /* what would follow it */
    uint64_t first_read;            /* where it starts in the stream */

    unsigned int first_post, post_count;
    struct sdxi_post posts[SDXI_LINK_POSTS];
    struct sdxi_stream data;
};

struct sdxi_server {
    struct sdxi_cxt cxt; /* its job's offset is that within the request */
    uint32_t unacked;
    bool discarding; /* one has failed, and no fresh one has come since */
    struct sdxi_stream requests;
};

struct sdxi_link {
    struct sdxi_fn *fn;
    unsigned int refs; /* that function, and each holder of a channel */
    bool open, greeted;
    uint32_t peer_node;

    struct sdxi_queue waiting; /* for a channel */
    uint64_t stalled_at;       /* since when that queue has not moved */
    bool cramped;              /* someone found no room in the output */
    unsigned int rotation;     /* who hears first that there is some */

    /* The frame whose payload is arriving, if payload_left is not 0. */
    struct sdxi_wire_frame frame;
    uint32_t payload_left;
    size_t in_len, out_start, out_end;
    uint8_t in[SDXI_LINK_INPUT], out[SDXI_LINK_OUTPUT];

    struct sdxi_channel channels[SDXI_WIRE_CHANNELS];
    struct sdxi_server servers[SDXI_WIRE_CHANNELS];
};

static inline uint32_t sdxi_node_of(uint16_t sfunc)
{
    return SDXI_GET(SDXI_NODE_BITS, sfunc);
}

/* link.c */
bool sdxi_link_route(struct sdxi_fn *fn, uint16_t sfunc);
void sdxi_link_detach(struct sdxi_link *link);
void sdxi_link_unref(struct sdxi_link *link);
void sdxi_link_wake_servers(struct sdxi_link *link);
void sdxi_link_hang_up(struct sdxi_link *link, const char *fmt, ...)
    SDXI_PRINTF(2);
uint8_t *sdxi_link_room(struct sdxi_link *link, size_t len, bool bulk);
void sdxi_link_send(struct sdxi_link *link, struct sdxi_wire_frame frame);
size_t sdxi_stream_span(struct sdxi_stream *stream, uint64_t position,
                        uint8_t **bytes);
void sdxi_stream_peek(struct sdxi_stream *stream, uint64_t position, void *buf,
                      size_t len);

/* link-requester.c: channels, and the completion of what they carry. */
enum sdxi_status sdxi_link_claim(struct sdxi_cxt *cxt,
                                 const struct sdxi_ref *ref);
enum sdxi_status sdxi_link_wait(struct sdxi_cxt *cxt);
bool sdxi_link_admits(const struct sdxi_cxt *cxt);
void sdxi_link_post(struct sdxi_cxt *cxt);
bool sdxi_link_has_answer(const struct sdxi_cxt *cxt);
enum sdxi_status sdxi_link_retire(struct sdxi_cxt *cxt);
void sdxi_link_forget(struct sdxi_cxt *cxt);
void sdxi_link_yield(struct sdxi_cxt *cxt);
void sdxi_channel_ack(struct sdxi_channel *channel, uint32_t len);
void sdxi_channel_fail(struct sdxi_channel *channel, const char *why,
                       enum sdxi_err_sub_step sub_step, int buffer);

/* link-access.c: a job's accesses as requests. */
enum sdxi_status sdxi_link_map(struct sdxi_cxt *cxt, const struct sdxi_ref *ref,
                               const struct sdxi_access *access,
                               struct sdxi_mapping *mapping);
void sdxi_link_written(struct sdxi_cxt *cxt, size_t len);
enum sdxi_status sdxi_link_atomic(struct sdxi_cxt *cxt,
                                  const struct sdxi_ref *ref,
                                  struct sdxi_rmw rmw, uint64_t *old);
enum sdxi_status sdxi_link_interrupt(struct sdxi_cxt *cxt,
                                     const struct sdxi_ref *ref);

/* link-target.c */
void sdxi_server_reset(struct sdxi_server *server);
enum sdxi_status sdxi_link_serve(struct sdxi_cxt *cxt);

#endif
