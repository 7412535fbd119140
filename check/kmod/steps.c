// SPDX-License-Identifier: GPL-2.0-only
/*
 * This module is a dmaengine client that holds any SDXI driver to the provider contract.
 * check/lib.sh drives it through /sys/kernel/debug/sdxi-check/:
 *
 *   step     takes one step. The write fails if the step is misspelt, or once there
 *            is a verdict.
 *   verdict  gives the verdict, or an empty line.
 *   answer   gives the answer to the last step that asked something.
 *
 * docs/scenarios.md describes the steps.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/slab.h>

#include "client.h"
#include "driver-code.h"
#include "function.h"
#include "words.h"

#define MAX_STEP	256
#define LATE_WRITE_MS	30
#define RECALLED_BATCHES 2

/* This lets one step run at a time, and covers all that follows. */
static DEFINE_MUTEX(step_lock);
static struct client *channels[CHANNELS];
/* A channel is requested from the function that the last "open" named. */
static unsigned int channel_vfs[CHANNELS];
static u32 seed;
static char answer[160];
static struct dentry *folder;

static unsigned int next_open(unsigned int chan)
{
	while (chan < CHANNELS && !channels[chan])
		chan++;
	return chan;
}

#define for_each_channel(i) for (unsigned int i = next_open(0); i < CHANNELS; i = next_open(i + 1))

/* Returns the channel's client, which is NULL if the driver has none to give. */
static struct client *open_channel(unsigned int chan)
{
	if (!channels[chan]) {
		struct pci_dev *pdev __free(pci_dev_put) = function_get(channel_vfs[chan]);

		if (pdev)
			channels[chan] = client_open(&pdev->dev);
	}
	return channels[chan];
}

static bool can_terminate(const struct client *client)
{
	return client->chan->device->device_terminate_all;
}

static void close_channel(unsigned int chan, bool busy)
{
	struct client *client = channels[chan];

	stress_stop(client);
	if (!can_terminate(client))
		await_client(client);
	client_close(client, !busy && can_terminate(client));
	channels[chan] = NULL;
}

static void step_open(struct request *request)
{
	struct client *client = channels[request->chan];

	if (client && (client->gone || channel_vfs[request->chan] != request->vf))
		close_channel(request->chan, false);
	channel_vfs[request->chan] = request->vf;
	strscpy(answer, open_channel(request->chan) ? "yes" : "no");
}

static void step_close(struct request *request)
{
	if (channels[request->chan])
		close_channel(request->chan, request->busy);
}

static void submit(struct client *client, struct request *request, enum dma_transaction_type type)
{
	if (!dma_has_cap(type, client->chan->device->cap_mask))
		return;
	request->type = type;
	request->threads = 0;
	request->chain &= type == DMA_MEMCPY;
	request->abort &= can_terminate(client);
	/* A follower could be submitted before the link that it reads. */
	if (request->chain || request->unsubmitted)
		request->then = 0;
	submit_awaited(client, request);
}

static void step_copy(struct client *client, struct request *request)
{
	submit(client, request, DMA_MEMCPY);
}

static void step_fill(struct client *client, struct request *request)
{
	submit(client, request, DMA_MEMSET);
}

static void step_interrupt(struct client *client, struct request *request)
{
	submit(client, &(struct request){ .count = request->count }, DMA_INTERRUPT);
}

static void step_issue(struct client *client, struct request *request)
{
	client_synchronize(client);
	client_issue(client);
}

static void step_poll(struct client *client, struct request *request)
{
	struct batch *batch;

	list_for_each_entry_reverse(batch, &client->awaited, awaited_node)
		client_poll(batch, true);
}

/* A driver cannot remember every result for ever, so this goes back only a few batches. */
static void step_recall(struct client *client, struct request *request)
{
	unsigned int left = RECALLED_BATCHES;
	struct batch *batch;

	list_for_each_entry_reverse(batch, &client->remembered, awaited_node) {
		if (!left--)
			break;
		client_poll(batch, true);
	}
}

static void step_underway(struct client *client, struct request *request)
{
	await_first_write(client);
}

static void step_await(struct client *client, struct request *request)
{
	if (request->busy)
		poll_without_rest(client);
	await_client(client);
}

static void step_pause(struct client *client, struct request *request)
{
	client_synchronize(client);
	pause_and_watch(client);
}

static void step_terminate(struct client *client, struct request *request)
{
	if (!can_terminate(client))
		return;
	client_terminate(client, request->atomic);
	if (!request->async)
		client_synchronize(client);
}

static void step_synchronize(struct client *client, struct request *request)
{
	client_synchronize(client);
}

static void step_collide(struct client *client, struct request *request)
{
	if (can_terminate(client))
		terminate_during_callback(client);
}

static void step_stress(struct client *client, struct request *request)
{
	request->terminate &= can_terminate(client);
	client_synchronize(client);
	stress_start(client, request, seed);
}

static void step_advance(struct request *request)
{
	for_each_channel(i)
		stress_advance(channels[i]);
}

static void step_calm(struct request *request)
{
	for_each_channel(i)
		stress_stop(channels[i]);
}

static void step_settle(struct request *request)
{
	for_each_channel(i)
		await_client(channels[i]);
}

/* After a fault, a driver may refuse or fail work for a while. */
static void insist_on_channel(unsigned int chan)
{
	struct patience patience = {};

	while (!open_channel(chan) || !client_works(channels[chan])) {
		/* The client has waited already, before it took no for an answer. */
		if (channels[chan] && xchg(&channels[chan]->refused, false))
			patience.waited += REFUSAL_JIFFIES;
		if (keep_waiting(&patience, 0, PATIENCE_S * HZ))
			continue;
		if (have_verdict())
			return;
		if (faults.failing && faults.interrupts_lost)
			unsupported("The driver does not recover if interrupts are lost too.");
		else
			broken(faults.failing ? "recovers" : "accepts-work", "For %d seconds, %s.",
			       PATIENCE_S, channels[chan] ? "each copy was refused or failed" :
							    "each request for a channel failed");
		return;
	}
}

static void step_inspect(struct request *request)
{
	msleep(LATE_WRITE_MS);
	retire_ended_batches();
}

static void step_works(struct request *request)
{
	bool any = false, stressed = false;

	step_settle(request);
	for_each_channel(i)
		if (channels[i]->gone && !have_verdict())
			close_channel(i, false);
	for_each_channel(i) {
		insist_on_channel(i);
		any = true;
		stressed |= !!channels[i]->stress;
	}
	if (!any && !have_verdict()) {
		channel_vfs[0] = 0;
		insist_on_channel(0);
	}
	if (have_verdict())
		return;
	step_inspect(request);
	/* A thread's work may have met a fault that the driver has yet to notice. */
	if (!stressed && !faults.lasting) {
		WRITE_ONCE(faults.failing, false);
		faults.interrupts_lost = false;
	}
}

static void step_close_all(struct request *request)
{
	for_each_channel(i)
		close_channel(i, false);
	inspect_leftovers();
	forget_failed_allocations();
}

static void step_may_fail(struct request *request)
{
	model_fault();
}

static void step_may_always_fail(struct request *request)
{
	faults.lasting = true;
	model_fault();
}

static void step_may_lose_interrupts(struct request *request)
{
	faults.interrupts_lost = true;
}

static void step_leave_running(struct request *request)
{
	leave_function_running();
}

static void step_inspect_leftovers(struct request *request)
{
	inspect_leftovers();
}

static void step_unbind_with_vfs(struct request *request)
{
	unbind_with_vfs();
}

static void step_probe_failed(struct request *request)
{
	judge_failed_probe();
}

static void step_starve(struct request *request)
{
	model_fault();
	fail_next_allocation();
}

static void step_feed(struct request *request)
{
	unsigned long site = spare_allocations();

	answer[0] = '\0';
	if (site)
		snprintf(answer, sizeof(answer), "%pS", (void *)site);
}

static void step_count_allocations(struct request *request)
{
	snprintf(answer, sizeof(answer), "%u", count_allocations());
}

static void step_loading(struct request *request)
{
	expect_driver_modules(true);
}

static void step_loaded(struct request *request)
{
	expect_driver_modules(false);
}

static void step_unloaded(struct request *request)
{
	free_clients();
	judge_leaks();
}

static void step_conclude(struct request *request)
{
	conclude_verdict();
}

static const struct step {
	const char *verb;
	/* A step has one of these. One that needs a channel is skipped if there is none. */
	void (*take)(struct request *request);
	void (*take_on_channel)(struct client *client, struct request *request);
} steps[] = {
	{ "open", step_open },
	{ "close", step_close },
	{ "copy", NULL, step_copy },
	{ "fill", NULL, step_fill },
	{ "interrupt", NULL, step_interrupt },
	{ "issue", NULL, step_issue },
	{ "poll", NULL, step_poll },
	{ "recall", NULL, step_recall },
	{ "underway", NULL, step_underway },
	{ "await", NULL, step_await },
	{ "pause", NULL, step_pause },
	{ "terminate", NULL, step_terminate },
	{ "synchronize", NULL, step_synchronize },
	{ "collide", NULL, step_collide },
	{ "stress", NULL, step_stress },
	{ "advance", step_advance },
	{ "calm", step_calm },
	{ "works", step_works },
	/* Only the shell library takes these. */
	{ "settle", step_settle },
	{ "inspect", step_inspect },
	{ "close-all", step_close_all },
	{ "may-fail", step_may_fail },
	{ "may-always-fail", step_may_always_fail },
	{ "may-lose-interrupts", step_may_lose_interrupts },
	{ "leave-running", step_leave_running },
	{ "inspect-leftovers", step_inspect_leftovers },
	{ "unbind-with-vfs", step_unbind_with_vfs },
	{ "probe-failed", step_probe_failed },
	{ "starve", step_starve },
	{ "feed", step_feed },
	{ "count-allocations", step_count_allocations },
	{ "loading", step_loading },
	{ "loaded", step_loaded },
	{ "unloaded", step_unloaded },
	{ "conclude", step_conclude },
};

/* "begin ADDRESS SEED" starts a scenario, on the function at that PCI address. */
static int begin(char *words)
{
	const char *address = strsep(&words, " ");
	u64 long_seed;

	if (!words || kstrtou64(words, 0, &long_seed))
		return -EINVAL;
	seed = long_seed;
	step_close_all(NULL);
	function_choose(address);
	memset(channel_vfs, 0, sizeof(channel_vfs));
	faults = (struct faults){};
	clear_verdict();
	return 0;
}

/* "lacks FEATURE" answers with the reason, or with nothing. */
static int lacks(const char *feature)
{
	const char *reason = function_lacks(feature);

	if (IS_ERR(reason))
		return PTR_ERR(reason);
	strscpy(answer, reason ?: "");
	return 0;
}

static int take_step(char *words)
{
	const char *verb = strsep(&words, " ");
	struct request request;

	if (!strcmp(verb, "begin") && words)
		return begin(words);
	if (!strcmp(verb, "lacks") && words)
		return lacks(words);
	/* After a scenario that is not supported, the driver is still unloaded and judged. */
	if (!strcmp(verb, "resume")) {
		clear_verdict();
		return 0;
	}
	for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++) {
		if (strcmp(verb, step->verb))
			continue;
		if (!parse_words(words, &request))
			return -EINVAL;
		if (have_verdict())
			return 0;
		if (step->take)
			step->take(&request);
		else if (open_channel(request.chan))
			step->take_on_channel(channels[request.chan], &request);
		return 0;
	}
	return -EINVAL;
}

static ssize_t step_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	char line[MAX_STEP] = {};
	int err;

	if (size >= sizeof(line))
		return -E2BIG;
	if (copy_from_user(line, from, size))
		return -EFAULT;
	guard(mutex)(&step_lock);
	err = take_step(strim(line));
	return err ?: have_verdict() ? -ECANCELED : size;
}

static const struct file_operations step_fops = { .owner = THIS_MODULE, .write = step_write };

static int verdict_show(struct seq_file *file, void *unused)
{
	show_verdict(file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(verdict);

static int answer_show(struct seq_file *file, void *unused)
{
	guard(mutex)(&step_lock);
	seq_printf(file, "%s\n", answer);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(answer);

static int __init check_init(void)
{
	int err;

	data_init();
	err = driver_code_init();
	if (err)
		return err;
	err = function_init();
	if (err)
		goto exit_driver_code;
	err = wake_init();
	if (err)
		goto exit_function;

	folder = debugfs_create_dir("sdxi-check", NULL);
	debugfs_create_file("step", 0200, folder, NULL, &step_fops);
	debugfs_create_file("verdict", 0400, folder, NULL, &verdict_fops);
	debugfs_create_file("answer", 0400, folder, NULL, &answer_fops);
	return 0;

exit_function:
	function_exit();
exit_driver_code:
	driver_code_exit();
	return err;
}
module_init(check_init);

static void __exit check_exit(void)
{
	debugfs_remove(folder);
	step_close_all(NULL);
	wake_exit();
	function_exit();
	free_clients();
	driver_code_exit();
}
module_exit(check_exit);

MODULE_DESCRIPTION("Holds an SDXI driver to the dmaengine contract");
MODULE_LICENSE("GPL");
