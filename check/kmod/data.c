// SPDX-License-Identifier: GPL-2.0-only
/*
 * The memory of transfers. A destination starts as UNTOUCHED bytes, which no source holds,
 * and each transfer's part is made so again when the client gets it back. Any other byte
 * that is there in the end was written out of bounds, or too late.
 */
#include <linux/dma-mapping.h>
#include <linux/hash.h>
#include <linux/slab.h>

#include "model.h"

#define UNTOUCHED	0x5a
/* The period is prime, so that a copy from the wrong place shows. */
#define PERIOD		4099
#define GUARD_BYTES	64
#define SHIFTS		16
#define SOURCE_PLACES	61
#define MAX_MEMORY	SZ_128M

static u8 pattern[2 * PERIOD];

/* This covers the two lists, the buffers' lifetimes and the counts. */
static DEFINE_MUTEX(memory_lock);
static LIST_HEAD(all_batches);
static LIST_HEAD(batches_with_memory);
static size_t memory_used;
static unsigned int batches_made;

void data_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(pattern); i++) {
		pattern[i] = hash_32(hash_32(i % PERIOD, 32) >> 7, 8);
		if (pattern[i] == UNTOUCHED)
			pattern[i]++;
	}
}

/* Returns how many bytes at the start of @bytes are the pattern, from @phase on. */
static size_t match_pattern(const u8 *bytes, size_t len, unsigned int phase)
{
	const u8 *want = pattern + phase % PERIOD;

	for (size_t at = 0; at < len; at += PERIOD) {
		if (!memcmp(bytes + at, want, min_t(size_t, len - at, PERIOD)))
			continue;
		for (size_t i = 0; i < PERIOD && at + i < len; i++)
			if (bytes[at + i] != want[i])
				return at + i;
		/* The function is still writing. */
		return at;
	}
	return len;
}

static size_t match_value(const u8 *bytes, size_t len, u8 value)
{
	const u8 *other = memchr_inv(bytes, value, len);

	return other ? other - bytes : len;
}

/* Notes how much of a transfer's destination is right by now. */
void transfer_inspect(struct transfer *t)
{
	const struct batch *batch = t->batch;
	const u8 *bytes;

	if (t->released || !batch->destination.bytes)
		return;
	/* The bytes must be read after whatever announced them. */
	dma_rmb();
	bytes = batch->destination.bytes + t->to;
	if (batch->request.type == DMA_MEMSET)
		t->right_bytes = match_value(bytes, t->len, t->fill);
	else
		t->right_bytes = match_pattern(bytes, t->len, batch->salt + t->from);
	t->wrong_byte_untouched = bytes[t->right_bytes] == UNTOUCHED;
}

/* Takes a transfer's memory back. In a chain it is the next one's source, and must stay. */
void transfer_release(struct transfer *t)
{
	const struct batch *batch = t->batch;

	if (t->released)
		return;
	transfer_inspect(t);
	t->released = true;
	if (batch->destination.bytes && !batch->request.chain)
		memset(batch->destination.bytes + t->to, UNTOUCHED, t->len);
}

/* At least this many bytes of a transfer have not been written. */
unsigned int transfer_unwritten(const struct transfer *t)
{
	const struct batch *batch = t->batch;
	unsigned int unwritten = 0;

	if (t->released || !batch->destination.bytes || batch->request.chain)
		return 0;
	for (unsigned int at = 0; at < t->len; at += SZ_4K) {
		unsigned int len = min_t(unsigned int, t->len - at, SZ_4K);

		if (!memchr_inv(batch->destination.bytes + t->to + at, UNTOUCHED, len))
			unwritten += len;
	}
	return unwritten;
}

dma_addr_t transfer_source(const struct transfer *t)
{
	const struct batch *batch = t->batch;

	if (batch->request.chain && t != batch->transfers)
		return batch->destination.dma + t[-1].to;
	return batch->source.dma + t->from;
}

/* A request's offsets count from here in a page, so that 4096 is the end of any page. */
#define LAST_4K (PAGE_SIZE - SZ_4K)

/* Places the transfers, as the driver's alignment allows, and sizes the buffers. */
static void lay_out(struct batch *batch, unsigned int align)
{
	const struct request *request = &batch->request;
	size_t place = max(LAST_4K, SZ_4K) + request->dst;

	for (unsigned int i = 0; i < batch->count; i++) {
		struct transfer *t = &batch->transfers[i];
		unsigned int n = request->chain ? 0 : i;
		unsigned int shift = request->shift ? n : 0;

		INIT_LIST_HEAD(&t->node);
		t->batch = batch;
		t->len = ALIGN(request->len + (request->grow ? n : 0), align);
		t->from = ALIGN(LAST_4K + request->src + n % SOURCE_PLACES * 64 + shift % SHIFTS,
				align);
		t->to = ALIGN(place + shift / SHIFTS % SHIFTS, align);
		t->fill = batch->salt + i;
		if (t->fill == UNTOUCHED)
			t->fill++;
		place += ALIGN(t->len + SHIFTS + align + GUARD_BYTES, 64);
		if (request->type == DMA_MEMCPY)
			batch->source.size = max_t(size_t, batch->source.size, t->from + t->len);
	}
	batch->source.size = PAGE_ALIGN(batch->source.size + GUARD_BYTES);
	batch->destination.size = PAGE_ALIGN(place);
}

static bool allocate_buffer(struct device *dev, struct buffer *buffer)
{
	if (memory_used + buffer->size > MAX_MEMORY)
		return false;
	buffer->bytes = dma_alloc_coherent(dev, buffer->size, &buffer->dma,
					   GFP_KERNEL | __GFP_NOWARN);
	if (buffer->bytes)
		memory_used += buffer->size;
	return buffer->bytes;
}

static void free_buffer(struct client *client, struct buffer *buffer)
{
	u8 *bytes = buffer->bytes;

	if (!bytes)
		return;
	scoped_guard(spinlock_irqsave, &client->lock)
		buffer->bytes = NULL;
	dma_free_coherent(client->dev, buffer->size, bytes, buffer->dma);
	memory_used -= buffer->size;
}

static bool give_memory(struct batch *batch)
{
	struct buffer *source = &batch->source;

	if (!allocate_buffer(batch->client->dev, source))
		return false;
	if (!allocate_buffer(batch->client->dev, &batch->destination)) {
		free_buffer(batch->client, source);
		return false;
	}
	for (size_t at = 0; at < source->size; at += PERIOD)
		memcpy(source->bytes + at, pattern + batch->salt % PERIOD,
		       min_t(size_t, source->size - at, PERIOD));
	memset(batch->destination.bytes, UNTOUCHED, batch->destination.size);
	list_add_tail(&batch->memory_node, &batches_with_memory);
	return true;
}

/*
 * Returns NULL if there is too little memory. The batch of a client whose driver has gone
 * gets no buffers, so none of its transfers can be right.
 */
struct batch *batch_create(struct client *client, const struct request *request)
{
	const struct dma_device *device = client->chan->device;
	unsigned int count = request->count + request->then;
	struct batch *batch;

	batch = kvzalloc(struct_size(batch, transfers, count), GFP_KERNEL);
	if (!batch)
		return NULL;
	batch->count = count;
	batch->client = client;
	batch->request = *request;
	INIT_LIST_HEAD(&batch->memory_node);

	guard(mutex)(&memory_lock);
	batch->salt = 37 * batches_made++;
	lay_out(batch, 1 << (request->type == DMA_MEMSET ? device->fill_align :
							   device->copy_align));
	if (!client->gone && !give_memory(batch)) {
		kvfree(batch);
		return NULL;
	}
	batch->fault_count = READ_ONCE(faults.count);
	/* model_fault() sets the flag before it counts the fault. */
	smp_rmb();
	batch->made_under_faults = READ_ONCE(faults.failing) || client->gone;
	batch->failures_heard = READ_ONCE(client->failures_heard);
	list_add_tail(&batch->all_node, &all_batches);
	return batch;
}

static void blame_write(const struct batch *batch, size_t at)
{
	const struct transfer *t = batch->transfers;

	while (t + 1 < batch->transfers + batch->count && at + GUARD_BYTES / 2 >= t[1].to)
		t++;
	if (at < t->to || at >= t->to + t->len)
		broken("bounds", "A transfer of %u bytes wrote at offset %ld from its destination.",
		       t->len, (long)at - t->to);
	else if (!t->submit_began)
		broken("unsubmitted", "A transfer that was never submitted has run.");
	else if (t->terminated)
		broken("no-late-dma",
		       "The function wrote to the destination of cookie %d after it was terminated.",
		       t->cookie);
	else
		broken("memory-returns",
		       "The function wrote to the destination of cookie %d after it had ended.",
		       t->cookie);
}

static void look_for_stray_writes(struct batch *batch)
{
	const struct buffer *source = &batch->source, *destination = &batch->destination;
	size_t at;

	scoped_guard(spinlock_irqsave, &batch->client->lock) {
		for (unsigned int i = 0; i < batch->count; i++) {
			struct transfer *t = &batch->transfers[i];

			/* The driver has gone, and may yet say how these transfers ended. */
			if (t->submit_began)
				transfer_release(t);
			if (batch->request.chain)
				memset(destination->bytes + t->to, UNTOUCHED, t->len);
		}
	}
	at = match_value(destination->bytes, destination->size, UNTOUCHED);
	if (at < destination->size && !batch->forsaken)
		blame_write(batch, at);
	if (match_pattern(source->bytes, source->size, batch->salt) < source->size)
		broken("bounds", "A transfer wrote to its source.");
}

static void retire(struct batch *batch)
{
	if (list_empty(&batch->memory_node))
		return;
	look_for_stray_writes(batch);
	list_del_init(&batch->memory_node);
	free_buffer(batch->client, &batch->source);
	free_buffer(batch->client, &batch->destination);
}

/* Looks at the buffers of a batch that has ended for the last time, and frees them. */
void batch_retire(struct batch *batch)
{
	guard(mutex)(&memory_lock);
	if (!batch->forsaken)
		retire(batch);
}

/* Every step's batch must have ended. Those of background threads are left to them. */
void retire_ended_batches(void)
{
	struct batch *batch, *next;

	guard(mutex)(&memory_lock);
	list_for_each_entry_safe(batch, next, &batches_with_memory, memory_node)
		if (!batch->forsaken && !batch->request.threads)
			retire(batch);
}

/* The client's driver has been unbound, so the function must have let go of all memory. */
void retire_batches_of(struct client *client)
{
	struct batch *batch, *next;

	guard(mutex)(&memory_lock);
	WRITE_ONCE(client->gone, true);
	list_for_each_entry_safe(batch, next, &batches_with_memory, memory_node)
		if (batch->client == client)
			retire(batch);
}

/* No callback can come any more. */
void free_batches(void)
{
	struct batch *batch, *next;

	guard(mutex)(&memory_lock);
	list_for_each_entry_safe(batch, next, &all_batches, all_node) {
		retire(batch);
		kvfree(batch);
	}
	INIT_LIST_HEAD(&all_batches);
	batches_made = 0;
}
