// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps functions busy for as long as it is loaded, checking every byte and
 * counting every completion. Work may fail, but anything that the driver
 * promises not to do is a WARN(). /sys/kernel/debug/sdxi-load has the counts.
 *
 * A function has two threads with a dmaengine channel each, and one with a
 * client. They carry on after a rebind, and end when the function is removed.
 *
 * Locking: loads_lock covers the list and the starting and stopping of threads.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/dmaengine.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/random.h>
#include <linux/seq_file.h>

#include "core/compat.h"
#include "sdxi-client.h"

#define WORKERS		3
#define SLOTS		16
#define SLOT_BYTES	SZ_16K
#define AREA_BYTES	(SLOTS * SLOT_BYTES)
#define UNTOUCHED	0xff
#define WAIT_LIMIT	(120 * HZ)

static char *functions[64];
static unsigned int function_count;
module_param_array(functions, charp, &function_count, 0444);
MODULE_PARM_DESC(functions, "Names such as sdxi0");

static bool churn;
module_param(churn, bool, 0444);
MODULE_PARM_DESC(churn, "Also terminate work, and give up channels and clients, at random");

/* One transfer, which has a slot of the destination to itself. */
struct piece {
	struct worker *worker;
	struct sdxi_batch batch;
	struct sdxi_desc desc;
	dma_cookie_t cookie;
	size_t from, to, len;
	int fill;		/* or -1 for a copy */
	atomic_t calls;
	bool failed;
};

struct worker {
	struct load *load;
	struct task_struct *task;
	struct dma_chan *chan;
	struct sdxi_client *client;
	u8 *src, *dst;
	dma_addr_t src_dma, dst_dma;
	struct completion ended;
	struct piece pieces[SLOTS];
};

struct load {
	struct list_head node;
	const char *name;
	struct device *dev;
	atomic_long_t succeeded, failed, terminated;
	struct worker workers[WORKERS];
};

static DEFINE_MUTEX(loads_lock);
static LIST_HEAD(loads);
static struct dentry *counts_file;

static void end_piece(struct piece *piece, bool failed)
{
	piece->failed = failed;
	WARN(atomic_inc_return(&piece->calls) > 1, "a transfer ended twice");
	complete(&piece->worker->ended);
}

static void transfer_done(void *piece, const struct dmaengine_result *result)
{
	end_piece(piece, result->result != DMA_TRANS_NOERROR);
}

static void batch_done(struct sdxi_batch *batch, int status)
{
	end_piece(container_of(batch, struct piece, batch), status);
}

static bool submit_piece(struct worker *w, unsigned int slot)
{
	struct piece *p = &w->pieces[slot];
	struct dma_async_tx_descriptor *tx;

	*p = (struct piece){ .worker = w, .fill = -1 };
	p->len = get_random_u32_inclusive(1, SLOT_BYTES >> get_random_u32_below(8));
	p->from = get_random_u32_inclusive(0, AREA_BYTES - p->len);
	p->to = slot * SLOT_BYTES + get_random_u32_inclusive(0, SLOT_BYTES - p->len);

	if (w->client) {
		sdxi_prep_copy(&p->desc, SDXI_CLIENT_AKEY, w->dst_dma + p->to, SDXI_CLIENT_AKEY,
			       w->src_dma + p->from, p->len);
		p->batch = (struct sdxi_batch){ .descs = &p->desc, .count = 1, .done = batch_done };
		return !sdxi_client_submit(w->client, &p->batch);
	}

	if (get_random_u32_below(4)) {
		tx = dmaengine_prep_dma_memcpy(w->chan, w->dst_dma + p->to, w->src_dma + p->from,
					       p->len, DMA_PREP_INTERRUPT);
	} else {
		p->fill = get_random_u32_below(UNTOUCHED);
		tx = dmaengine_prep_dma_memset(w->chan, w->dst_dma + p->to, p->fill, p->len,
					       DMA_PREP_INTERRUPT);
	}
	if (!tx)
		return false;
	tx->callback_result = transfer_done;
	tx->callback_param = p;
	p->cookie = dmaengine_submit(tx);
	return true;
}

/* Each byte of a failed transfer is either as it was, or right. */
static bool piece_is_sound(struct worker *w, const struct piece *p)
{
	const u8 *from = w->src + p->from, *to = w->dst + p->to;

	if (!p->failed)
		return p->fill < 0 ? !memcmp(to, from, p->len) : !memchr_inv(to, p->fill, p->len);
	for (size_t i = 0; i < p->len; i++)
		if (to[i] != UNTOUCHED && to[i] != (p->fill < 0 ? from[i] : p->fill))
			return false;
	return true;
}

static void check_piece(struct worker *w, struct piece *p)
{
	struct load *load = w->load;
	bool called = atomic_read(&p->calls);

	if (w->chan) {
		enum dma_status status = dmaengine_tx_status(w->chan, p->cookie, NULL);

		if (!called)
			p->failed = status == DMA_ERROR;
		WARN(status != (p->failed ? DMA_ERROR : DMA_COMPLETE),
		     "a transfer that has ended has status %d", status);
	}
	WARN(!piece_is_sound(w, p), "wrong data in a transfer of %zu bytes", p->len);
	memset(w->dst + p->to, UNTOUCHED, p->len);
	atomic_long_inc(!called ? &load->terminated : p->failed ? &load->failed : &load->succeeded);
}

/* Returns false if the function has refused work. */
static bool run_round(struct worker *w)
{
	unsigned int wanted = get_random_u32_inclusive(1, SLOTS), count = 0;
	bool abandon = churn && !get_random_u32_below(20);
	struct device *dev = w->load->dev;

	dma_sync_single_for_device(dev, w->dst_dma, AREA_BYTES, DMA_BIDIRECTIONAL);
	reinit_completion(&w->ended);
	while (count < wanted && submit_piece(w, count))
		count++;
	if (w->chan)
		dma_async_issue_pending(w->chan);

	if (abandon && w->chan) {
		dmaengine_terminate_sync(w->chan);
	} else {
		if (abandon)
			sdxi_client_cancel(w->client);
		for (unsigned int i = 0; i < count; i++)
			while (!wait_for_completion_timeout(&w->ended, WAIT_LIMIT))
				WARN(true, "a transfer has not ended");
	}

	dma_sync_single_for_cpu(dev, w->dst_dma, AREA_BYTES, DMA_BIDIRECTIONAL);
	WARN(!(abandon && w->chan) && completion_done(&w->ended), "too many callbacks");
	for (unsigned int i = 0; i < count; i++)
		check_piece(w, &w->pieces[i]);
	WARN(memchr_inv(w->dst, UNTOUCHED, AREA_BYTES), "a stray or late write");
	return count == wanted;
}

static void run_rounds(struct worker *w)
{
	struct device *dev = w->load->dev;

	w->src_dma = dma_map_single(dev, w->src, AREA_BYTES, DMA_TO_DEVICE);
	if (WARN_ON(dma_mapping_error(dev, w->src_dma)))
		return;
	w->dst_dma = dma_map_single(dev, w->dst, AREA_BYTES, DMA_BIDIRECTIONAL);
	if (!WARN_ON(dma_mapping_error(dev, w->dst_dma))) {
		/* The pause leaves an emulated CPU some time for the test's script. */
		while (!kthread_should_stop() && run_round(w) &&
		       !(churn && !get_random_u32_below(50)))
			fsleep(USEC_PER_MSEC);
		dma_unmap_single(dev, w->dst_dma, AREA_BYTES, DMA_BIDIRECTIONAL);
	}
	dma_unmap_single(dev, w->src_dma, AREA_BYTES, DMA_TO_DEVICE);
}

static bool belongs_to(struct dma_chan *chan, void *dev)
{
	return chan->device->dev == dev;
}

static void use_channel(struct worker *w)
{
	dma_cap_mask_t mask;

	dma_cap_zero(mask);
	dma_cap_set(DMA_MEMSET, mask);
	w->chan = dma_request_channel(mask, belongs_to, w->load->dev);
	if (!w->chan)
		return;
	run_rounds(w);
	dma_release_channel(w->chan);
}

static void use_client(struct worker *w)
{
	w->client = sdxi_client_open(w->load->name);
	if (IS_ERR(w->client))
		return;
	if (sdxi_client_device(w->client) == w->load->dev)
		run_rounds(w);
	sdxi_client_close(w->client);
}

static int worker_main(void *data)
{
	struct worker *w = data;

	/* The test's script comes first, or the load would make it crawl. */
	set_user_nice(current, 10);
	set_user_nice(current, 10);
	for (size_t i = 0; i < AREA_BYTES; i++)
		w->src[i] = hash_32(i, 16) % UNTOUCHED;
	memset(w->dst, UNTOUCHED, AREA_BYTES);

	while (!kthread_should_stop()) {
		if (w == w->load->workers)
			use_client(w);
		else
			use_channel(w);
		msleep(20);
	}
	return 0;
}

static void stop_load(struct load *load)
{
	for (struct worker *w = load->workers; w < load->workers + WORKERS; w++) {
		if (!IS_ERR_OR_NULL(w->task))
			kthread_stop(w->task);
		w->task = NULL;
	}
}

static int start_load(const char *name)
{
	struct sdxi_client *client = sdxi_client_open(name);
	struct load *load;

	if (IS_ERR(client))
		return PTR_ERR(client);
	load = kzalloc_obj(*load);
	if (load)
		load->dev = get_device(sdxi_client_device(client));
	sdxi_client_close(client);
	if (!load)
		return -ENOMEM;

	guard(mutex)(&loads_lock);
	load->name = name;
	list_add_tail(&load->node, &loads);
	for (struct worker *w = load->workers; w < load->workers + WORKERS; w++) {
		w->load = load;
		init_completion(&w->ended);
		w->src = kmalloc(AREA_BYTES, GFP_KERNEL);
		w->dst = kmalloc(AREA_BYTES, GFP_KERNEL);
		if (!w->src || !w->dst)
			return -ENOMEM;
		w->task = kthread_run(worker_main, w, "%s-load", name);
		if (IS_ERR(w->task))
			return PTR_ERR(w->task);
	}
	return 0;
}

/* The function's IOMMU domain is about to go, and all mappings must be gone first. */
static int removal_notify(struct notifier_block *nb, unsigned long action, void *dev)
{
	struct load *load;

	if (action != BUS_NOTIFY_DEL_DEVICE)
		return NOTIFY_DONE;

	guard(mutex)(&loads_lock);
	list_for_each_entry(load, &loads, node)
		if (load->dev == dev)
			stop_load(load);
	return NOTIFY_OK;
}

static struct notifier_block removal_notifier = { .notifier_call = removal_notify };

static int counts_show(struct seq_file *s, void *unused)
{
	struct load *load;

	guard(mutex)(&loads_lock);
	list_for_each_entry(load, &loads, node)
		seq_printf(s, "%s succeeded=%ld failed=%ld terminated=%ld\n", load->name,
			   atomic_long_read(&load->succeeded), atomic_long_read(&load->failed),
			   atomic_long_read(&load->terminated));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(counts);

static void load_exit(void)
{
	struct load *load, *next;

	debugfs_remove(counts_file);
	bus_unregister_notifier(&pci_bus_type, &removal_notifier);
	list_for_each_entry_safe(load, next, &loads, node) {
		stop_load(load);
		for (int i = 0; i < WORKERS; i++) {
			kfree(load->workers[i].src);
			kfree(load->workers[i].dst);
		}
		put_device(load->dev);
		kfree(load);
	}
}
module_exit(load_exit);

static int __init load_init(void)
{
	int err = bus_register_notifier(&pci_bus_type, &removal_notifier);

	if (err)
		return err;
	for (unsigned int i = 0; i < function_count && !err; i++)
		err = start_load(functions[i]);
	if (err)
		load_exit();
	else
		counts_file = debugfs_create_file("sdxi-load", 0400, NULL, NULL, &counts_fops);
	return err;
}
module_init(load_init);

MODULE_DESCRIPTION("Verified load on SDXI functions, for tests");
MODULE_IMPORT_NS("SDXI");
MODULE_LICENSE("GPL");
