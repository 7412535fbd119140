// SPDX-License-Identifier: GPL-2.0-only
/* See fixture.h. */
#include <linux/dma-mapping.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/umh.h>

#include "fixture.h"

#define MAX_THREADS	4

/*
 * This asks the host what "sdxi-inject RULES" would ask it. That command starts
 * several processes, which takes seconds under KASAN. A helper starts with no
 * files open.
 */
#define ASK_HOST	"exec 3<>/dev/virtio-ports/monitor && echo kunit %s >&3 && " \
			"read -r said <&3 && [ \"$said\" = 'kunit ok' ] || " \
			"{ echo \"$said\" >/dev/kmsg; exit 1; }"
#define MAX_REQUEST	128

static bool public;
module_param(public, bool, 0444);
MODULE_PARM_DESC(public, "Take a public channel: the driver must offer them");

static int run_shell(const char *command)
{
	static const char * const envp[] = { "PATH=/usr/bin:/bin", NULL };
	const char * const argv[] = { "/bin/sh", "-c", command, NULL };

	return call_usermodehelper(argv[0], (char **)argv, (char **)envp, UMH_WAIT_PROC);
}

void shell(struct kunit *test, const char *format, ...)
{
	char command[200];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	KUNIT_ASSERT_EQ_MSG(test, run_shell(command), 0, "%s", command);
}

/* Linux's own encoder has other arguments in each of the series that we support. */
static void encode_base64(char *text, const u8 *bytes, size_t len)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < len; at += 3) {
		u32 group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < len ? bytes[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*text++ = at + i <= len ? digits[group >> (18 - 6 * i) & 63] : '=';
	}
	*text = '\0';
}

static int set_rules(const char *rules)
{
	char words[MAX_REQUEST], text[2 * MAX_REQUEST], command[sizeof(ASK_HOST) + sizeof(text)];
	int len = snprintf(words, sizeof(words), "0%c%cset%cinject%c%s", 0, 0, 0, 0, rules);

	if (len >= sizeof(words))
		return -E2BIG;
	encode_base64(text, words, len + 1);
	snprintf(command, sizeof(command), ASK_HOST, text);
	return run_shell(command);
}

static void clear_rules(void *data)
{
	struct kunit *test = data;

	KUNIT_EXPECT_EQ(test, set_rules(""), 0);
}

/* The rules last until the end of the test. */
void inject(struct kunit *test, const char *rules)
{
	kunit_remove_action(test, clear_rules, test);
	KUNIT_ASSERT_EQ_MSG(test, set_rules(rules), 0, "%s", rules);
	if (*rules)
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, clear_rules, test), 0);
}

void set_timeout(struct kunit *test, unsigned int ms)
{
	shell(test, "echo %u >/sys/module/sdxi/parameters/timeout_ms", ms);
}

KUNIT_DEFINE_ACTION_WRAPPER(put_function, pci_dev_put, struct pci_dev *);

struct pci_dev *get_function(struct kunit *test)
{
	struct pci_dev *pdev = pci_get_class(SDXI_PCI_CLASS, NULL);

	KUNIT_ASSERT_NOT_NULL(test, pdev);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_function, pdev), 0);
	return pdev;
}

static bool belongs_to(struct dma_chan *chan, void *dev)
{
	return chan->device->dev == dev;
}

struct dma_chan *request_channel(struct device *dev)
{
	dma_cap_mask_t mask;

	dma_cap_zero(mask);
	dma_cap_set(DMA_MEMCPY, mask);
	return dma_request_channel(mask, belongs_to, dev);
}

struct fixture *fixture_create(struct kunit *test, bool shared)
{
	struct pci_dev *pdev = get_function(test);
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, f);
	f->test = test;
	f->sdxi = pci_get_drvdata(pdev);
	KUNIT_ASSERT_NOT_NULL(test, f->sdxi);
	test->priv = f;

	f->shared = shared;
	if (shared)
		dmaengine_get();
	f->chan = shared ? dma_find_channel(DMA_MEMCPY) : request_channel(&pdev->dev);
	KUNIT_ASSERT_NOT_NULL(test, f->chan);
	f->queue = &container_of(f->chan, struct sdxi_chan, vc.chan)->queue;

	f->src = dma_alloc_coherent(&pdev->dev, BUFFER_BYTES, &f->src_dma, GFP_KERNEL);
	f->dst = dma_alloc_coherent(&pdev->dev, BUFFER_BYTES, &f->dst_dma, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, f->src && f->dst);

	/* The period is odd, so that a copy from the wrong place shows. */
	for (size_t i = 0; i < 4099; i++)
		f->src[i] = hash_32(i, 7);
	for (size_t done = 4099; done < BUFFER_BYTES; done *= 2)
		memcpy(f->src + done, f->src, min(done, BUFFER_BYTES - done));
	memset(f->dst, UNTOUCHED, BUFFER_BYTES);
	return f;
}

int fixture_init(struct kunit *test)
{
	fixture_create(test, public);
	return 0;
}

void fixture_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f)
		return;
	kunit_release_action(test, clear_rules, test);
	if (f->chan)
		dmaengine_terminate_sync(f->chan);
	if (f->shared)
		dmaengine_put();
	else if (f->chan)
		dma_release_channel(f->chan);
	if (f->src)
		dma_free_coherent(f->sdxi->dev, BUFFER_BYTES, f->src, f->src_dma);
	if (f->dst)
		dma_free_coherent(f->sdxi->dev, BUFFER_BYTES, f->dst, f->dst_dma);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->errors), 0);
}

struct thread {
	struct fixture *f;
	unsigned int n;
	void (*fn)(struct fixture *f, unsigned int n);
	struct completion done;
};

static int thread_main(void *data)
{
	struct thread *thread = data;

	thread->fn(thread->f, thread->n);
	kthread_complete_and_exit(&thread->done, 0);
}

void run_threads(struct fixture *f, unsigned int count,
		 void (*fn)(struct fixture *f, unsigned int n))
{
	struct thread threads[MAX_THREADS];
	unsigned int n;

	KUNIT_ASSERT_LE(f->test, count, MAX_THREADS);
	for (n = 0; n < count; n++) {
		threads[n] = (struct thread){ .f = f, .n = n, .fn = fn };
		init_completion(&threads[n].done);
		if (IS_ERR(kthread_run_on_cpu(thread_main, &threads[n], n % num_online_cpus(),
					      "sdxi-test/%u")))
			break;
	}
	KUNIT_EXPECT_EQ(f->test, n, count);
	while (n--)
		wait_for_completion(&threads[n].done);
}

static void callback(void *data, const struct dmaengine_result *result)
{
	struct transfer *t = data;
	struct fixture *f = t->f;

	t->result = *result;
	if (result->result == DMA_TRANS_NOERROR && !is_copied(f, t->offset, t->len))
		atomic_inc(&f->errors);
	if (atomic_inc_return(&t->calls) > 1)
		atomic_inc(&f->errors);
	atomic_inc(&f->calls);
}

struct dma_async_tx_descriptor *prep_copy(struct fixture *f, unsigned int n, size_t offset,
					  size_t len, unsigned long flags)
{
	f->t[n].offset = offset;
	f->t[n].len = len;
	return dmaengine_prep_dma_memcpy(f->chan, f->dst_dma + offset, f->src_dma + offset, len,
					 flags | DMA_CTRL_ACK);
}

struct transfer *submit(struct fixture *f, unsigned int n, struct dma_async_tx_descriptor *tx)
{
	struct transfer *t = &f->t[n];

	t->f = f;
	atomic_set(&t->calls, 0);
	if (tx && tx->flags & DMA_PREP_INTERRUPT) {
		tx->callback_result = callback;
		tx->callback_param = t;
	}
	t->cookie = tx ? dmaengine_submit(tx) : -ENOMEM;
	if (dma_submit_error(t->cookie))
		atomic_inc(&f->errors);
	return t;
}

struct transfer *submit_copy(struct fixture *f, unsigned int n, size_t offset, size_t len,
			     unsigned long flags)
{
	return submit(f, n, prep_copy(f, n, offset, len, flags));
}

void issue_copies(struct fixture *f, unsigned int count, size_t len, unsigned long flags)
{
	for (unsigned int n = 0; n < count; n++)
		submit_copy(f, n, n * len, len, flags);
	dma_async_issue_pending(f->chan);
}

/* It does not poll the channel, which would make up for a missing interrupt. */
enum dmaengine_tx_result await_callback(struct transfer *t)
{
	EVENTUALLY(t->f->test, atomic_read_acquire(&t->calls));
	return t->result.result;
}

enum dma_status await_status(struct transfer *t)
{
	EVENTUALLY(t->f->test, status_of(t) != DMA_IN_PROGRESS);
	return status_of(t);
}

/* Uses the last transfer and the last page. */
void expect_channel_works(struct fixture *f)
{
	size_t offset = BUFFER_BYTES - SZ_4K;
	struct transfer *t;

	memset(f->dst + offset, UNTOUCHED, SZ_4K);
	t = submit_copy(f, MAX_TRANSFERS - 1, offset, SZ_4K, DMA_PREP_INTERRUPT);
	dma_async_issue_pending(f->chan);
	KUNIT_EXPECT_EQ(f->test, await_callback(t), DMA_TRANS_NOERROR);
	KUNIT_EXPECT_EQ(f->test, status_of(t), DMA_COMPLETE);
}

MODULE_DESCRIPTION("Tests of the SDXI driver on a function");
MODULE_IMPORT_NS("SDXI");
MODULE_LICENSE("GPL");
