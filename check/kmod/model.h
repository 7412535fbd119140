/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The model of dmaengine's provider contract. client.c calls the driver, and tells the
 * model what it asked and what it heard. model.c judges that against the bytes in
 * memory, which data.c looks after.
 *
 * Locking: a client's lock covers the client, its batches and their transfers. It is never
 * held across a call to the driver. memory_lock, in data.c, is taken before it.
 */
#ifndef CHECK_MODEL_H
#define CHECK_MODEL_H

#include <linux/dmaengine.h>
#include <linux/sizes.h>

#include "verdict.h"

#define MAX_LEN		SZ_8M
#define MAX_COUNT	5000
#define MAX_OFFSET	(SZ_4K - 1)

enum notify { NOTIFY_EACH, NOTIFY_LAST, NOTIFY_POLL, NOTIFY_PLAIN };

/* The words of a step. docs/scenarios.md explains them. */
struct request {
	enum dma_transaction_type type;
	unsigned int chan, vf, len, count, src, dst, notify, then, threads;
	bool fence, chain, grow, shift, unsubmitted, atomic, linger, abort;
	bool async, busy, terminate;
};

struct transfer {
	/* This is in the client's @pending or @vouched until the transfer has ended. */
	struct list_head node;
	struct batch *batch;
	unsigned int from, to, len;
	u8 fill;
	dma_cookie_t cookie;
	/* These are the client's clock just before the submission and just after it. */
	u64 submit_began, submit_ended;
	bool has_callback, called;
	/* The client has asked to terminate it, and then has synchronized. */
	bool abandoned, terminated;
	/* The client has its memory back. The bytes were right up to @right_bytes. */
	bool released;
	unsigned int right_bytes;
	bool wrong_byte_untouched;
};

struct buffer {
	u8 *bytes;
	dma_addr_t dma;
	size_t size;
};

/* The transfers of one step. A batch outlasts its buffers, since a callback may come late. */
struct batch {
	struct list_head all_node, memory_node, awaited_node;
	struct client *client;
	struct request request;
	struct buffer source, destination;
	unsigned int salt;
	/* These were the faults and the client's @failures_heard when the batch was made. */
	unsigned int fault_count, failures_heard;
	bool made_under_faults;
	/* The driver failed to terminate it, so its memory stays the function's. */
	bool forsaken;
	bool abandoned;
	size_t unwritten_at_pause;
	unsigned int taken, unended, callbacks_due, callbacks_running, count;
	struct transfer transfers[] __counted_by(count);
};

enum client_state {
	CLIENT_OPEN,
	/* Other threads may submit during this terminate, but not issue. */
	CLIENT_RACING,
	CLIENT_TERMINATING,
	/* The terminate has returned, and nobody has begun to synchronize. */
	CLIENT_TERMINATED,
	CLIENT_CLOSED,
};

/* One use of a channel, from its request to its release. */
struct client {
	struct list_head node;
	struct dma_chan *chan;
	struct device *dev;
	bool unordered, has_residue;
	spinlock_t lock;	/* See the top of this file. */
	enum client_state state;
	/* The driver has been unbound. */
	bool gone;
	/* The channel is being released with no terminate. */
	bool dropped;
	bool unissued, has_unsubmitted, refused;
	unsigned int submitting, issuing, polling, callbacks_running;
	unsigned int failures_heard, ended;
	u64 clock;
	dma_cookie_t last_cookie;
	u64 last_cookie_time;
	/* A transfer is vouched for once a later one's callback has reported success. */
	struct list_head pending, vouched;
	/* Only steps use these. */
	struct list_head awaited, remembered;
	struct stress *stress;
};

/* What has been done to the function, and so what the driver may be excused. */
struct faults {
	/* This counts the faults, each of which may fail any transfer that has not ended. */
	unsigned int count;
	/* New transfers may fail too, until the function has been seen to work. */
	bool failing;
	/* They may fail at any time from now on. */
	bool lasting;
	bool interrupts_lost;
};

extern struct faults faults;

/* model.c */
void model_fault(void);
bool model_may_fail(const struct batch *batch);
void model_submitting(struct transfer *t);
void model_submitted(struct transfer *t, dma_cookie_t cookie);
void model_called(struct transfer *t, const struct dmaengine_result *result);
void model_polled(struct transfer *t, bool had_ended, enum dma_status status, const u32 *residue);
void model_abandon(struct client *client);
void model_synchronized(struct client *client, const char *call);
void model_forsake(struct client *client);

/* data.c */
void data_init(void);
struct batch *batch_create(struct client *client, const struct request *request);
void batch_retire(struct batch *batch);
void retire_ended_batches(void);
void retire_batches_of(struct client *client);
void free_batches(void);
void transfer_inspect(struct transfer *t);
void transfer_release(struct transfer *t);
unsigned int transfer_unwritten(const struct transfer *t);
dma_addr_t transfer_source(const struct transfer *t);

#endif
