/* SPDX-License-Identifier: MIT */
/*
 * The link to another function group. Each direction has a fixed number of
 * channels. A context borrows one while it has work at the peer, where a server
 * task runs that channel's requests in order. No side sends what the other has
 * no room for, so input never waits for memory.
 */
#ifndef SDXI_REMOTE_LINK_LINK_H
#define SDXI_REMOTE_LINK_LINK_H

#include "../../core/job.h"
#include "../member.h"
#include "wire.h"

/* How long an operation waits for a peer that makes no progress on it. */
#define SDXI_LINK_TIMEOUT_NS (5ULL * SDXI_NS_PER_S)

/* How often a context that has no channel looks for one to take over. */
#define SDXI_LINK_RETRY_NS (SDXI_NS_PER_S / 10)

/* The jobs of one context that can await the peer together. */
#define SDXI_LINK_POSTS (SDXI_REMOTE_JOBS / SDXI_WIRE_CHANNELS)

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

/* The requester's end of a channel. */
struct sdxi_channel {
    struct sdxi_link *link;
    struct sdxi_cxt *holder;
    struct sdxi_counters at_start; /* the holder's, when it got the channel */
    bool in_use;                   /* the holder's current job has claimed it */
    bool fresh;                    /* the holder has sent nothing yet */
    uint64_t stalled_at; /* when the wait for the peer began, or SDXI_NEVER */

    /* Positions among the requests. All before good have succeeded. */
    uint64_t sent, acked, good;
    const char *failure; /* why all after good have failed, or NULL */
    enum sdxi_err_sub_step sub_step;
    int buffer;

    struct sdxi_wire_request draft; /* the request for the mapped write */
    bool expecting;                 /* the current job has asked for data */
    struct sdxi_ref next_read;      /* the place that would follow that data */
    uint64_t first_read;            /* where that data starts in the stream */
    struct sdxi_stream data;
};

/* The target's end of a channel. */
struct sdxi_server {
    struct sdxi_task task;
    struct sdxi_link *link;
    uint32_t offset;  /* the bytes of the first request that have moved */
    uint32_t unacked; /* the bytes of requests that are done */
    enum sdxi_err_sub_step sub_step; /* how the first request has failed */
    bool discarding; /* a request has failed, and no fresh one has come since */
    struct sdxi_stream requests;
};

struct sdxi_link {
    struct sdxi_feature feature; /* on the function that owns the link */
    unsigned int refs; /* one for that function, and one for each holder */
    bool open, greeted;
    uint32_t peer_node;

    struct sdxi_task_queue waiting; /* the contexts that need a channel */
    uint64_t stalled_at;            /* when that queue last moved */
    /* When a channel last sent with all its earlier requests answered. */
    uint64_t flowed_at;
    bool output_was_full;  /* some task found no room in the output */
    unsigned int rotation; /* which task hears first that there is room */

    /* The frame whose payload is arriving, if payload_left is not 0. */
    struct sdxi_wire_frame frame;
    uint32_t payload_left;
    size_t in_len, out_start, out_end;
    uint8_t in[SDXI_LINK_INPUT], out[SDXI_LINK_OUTPUT];

    struct sdxi_channel channels[SDXI_WIRE_CHANNELS];
    struct sdxi_server servers[SDXI_WIRE_CHANNELS];
};

/* link.c: the link's life, and its frames. */

void sdxi_link_unref(struct sdxi_link *link);
void sdxi_link_hang_up(struct sdxi_link *link, const char *fmt, ...)
    SDXI_PRINTF(2);

/*
 * Returns where the next frame's payload goes. If there is no room it returns
 * NULL, and the task is woken when there is.
 */
uint8_t *sdxi_link_room(struct sdxi_link *link, size_t len, bool bulk);

/* Sends a frame, whose payload is already in that room. */
void sdxi_link_send(struct sdxi_link *link, struct sdxi_wire_frame frame);

/* Finds the contiguous bytes that have arrived, from a position on. */
size_t sdxi_stream_span(struct sdxi_stream *stream, uint64_t position,
                        uint8_t **bytes);

/* Copies out bytes that have arrived. */
void sdxi_stream_peek(struct sdxi_stream *stream, uint64_t position, void *buf,
                      size_t len);

/* channel.c: who has which channel, and the order of a holder's jobs. */

/* Returns the channel that the context holds, or NULL. */
struct sdxi_channel *sdxi_channel_of(const struct sdxi_cxt *cxt);

/* With SDXI_DONE, the ref's job may send on its context's channel. */
enum sdxi_status sdxi_channel_claim(const struct sdxi_ref *ref);

/* Has the holder wait for an answer, or for room to send. */
enum sdxi_status sdxi_channel_wait(struct sdxi_channel *channel);

void sdxi_channel_ack(struct sdxi_channel *channel, uint32_t len);
void sdxi_channel_fail(struct sdxi_channel *channel, const char *why,
                       enum sdxi_err_sub_step sub_step, int buffer);

/* access.c: a job's accesses as requests. */

extern const struct sdxi_space sdxi_linked_space;

/* server.c: the peer's requests as accesses. */

void sdxi_server_init(struct sdxi_server *server, struct sdxi_link *link);
void sdxi_server_reset(struct sdxi_server *server);

#endif
