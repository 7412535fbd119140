// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file reads the error log and handles its interrupt. The log is read under the
 * function's lock, so an entry is always matched with the context that caused it.
 */
#include <linux/dma-mapping.h>
#include <linux/seq_buf.h>

#include "sdxi.h"
#include "trace.h"

#define SDXI_ERRLOG_SZ		2
#define SDXI_ERRLOG_SIZE	SDXI_ERRLOG_ENTRIES(SDXI_ERRLOG_SZ)
#define SDXI_ERROR_POLL_JIFFIES	(HZ / 4)

static const char * const sdxi_steps[] = {
	[SDXI_ERRV_INT] = "the function itself",
	[SDXI_ERRV_CXT_L2] = "the level-2 entry",
	[SDXI_ERRV_CXT_L1] = "the level-1 entry",
	[SDXI_ERRV_CXT_CTL] = "CXT_CTL",
	[SDXI_ERRV_CXT_STS] = "CXT_STS",
	[SDXI_ERRV_WRT_IDX] = "Write_Index",
	[SDXI_ERRV_DSC_GEN] = "the descriptor",
	[SDXI_ERRV_DSC_CSB] = "the completion block",
	[SDXI_ERRV_ATOMIC] = "the returned value",
	[SDXI_ERRV_DSC_BUF] = "a data buffer",
	[SDXI_ERRV_DSC_AKEY] = "an AKey",
	[SDXI_ERRV_FN_RKEY] = "an RKey",
};

static const char * const sdxi_sub_steps[] = {
	[SDXI_ERR_SUB_OTHER] = "error in",
	[SDXI_ERR_SUB_TRANSLATION] = "no translation for",
	[SDXI_ERR_SUB_ACCESS] = "cannot access",
	[SDXI_ERR_SUB_VALIDATION] = "bad value in",
};

static const char * const sdxi_reactions[] = {
	[SDXI_ERR_RE_NONE] = "nothing",
	[SDXI_ERR_RE_CXT_STOPPED] = "context",
	[SDXI_ERR_RE_FN_STOPPED] = "function",
};

static void sdxi_put_code(struct seq_buf *s, const char * const *names, size_t count, u64 code)
{
	if (code < count && names[code])
		seq_buf_printf(s, "%s ", names[code]);
	else
		seq_buf_printf(s, "[code %llu] ", code);
}

#define SDXI_PUT_CODE(s, names, mask, head) \
	sdxi_put_code(s, names, ARRAY_SIZE(names), FIELD_GET(mask, head))

/* Says what went wrong, as in "cannot access a data buffer at addr1 (class 0x3000)". */
static void sdxi_put_error(struct seq_buf *s, const struct sdxi_errlog_ent *entry)
{
	u64 head = le64_to_cpu(entry->head);

	SDXI_PUT_CODE(s, sdxi_sub_steps, SDXI_ERRLOG_SUB_STEP, head);
	SDXI_PUT_CODE(s, sdxi_steps, SDXI_ERRLOG_STEP, head);
	if (head & SDXI_ERRLOG_BV)
		seq_buf_printf(s, "at addr%llu ", FIELD_GET(SDXI_ERRLOG_BUF, head));
	seq_buf_printf(s, "(class %#x)", le16_to_cpu(entry->err_class));
}

static void sdxi_error_set_reason(struct sdxi_cxt *cxt, const struct sdxi_errlog_ent *entry)
{
	DECLARE_SEQ_BUF(s, SDXI_CXT_REASON_SIZE);

	if (le64_to_cpu(entry->head) & SDXI_ERRLOG_DIV)
		seq_buf_printf(&s, "descriptor %llu: ", le64_to_cpu(entry->dsc_index));
	sdxi_put_error(&s, entry);
	sdxi_cxt_set_reason(cxt, seq_buf_str(&s));
}

static void sdxi_error_print(struct sdxi_dev *sdxi, const struct sdxi_errlog_ent *entry,
			     const struct sdxi_cxt *cxt)
{
	u64 head = le64_to_cpu(entry->head);
	DECLARE_SEQ_BUF(s, 192);

	if (head & SDXI_ERRLOG_CV)
		seq_buf_printf(&s, "context %llu", FIELD_GET(SDXI_ERRLOG_CXT_NUM, head));
	else
		seq_buf_puts(&s, "function");
	if (cxt && cxt->pid)
		seq_buf_printf(&s, " of pid %d", pid_nr(cxt->pid));
	if (head & SDXI_ERRLOG_DIV)
		seq_buf_printf(&s, ", descriptor %llu", le64_to_cpu(entry->dsc_index));
	seq_buf_puts(&s, ": ");
	sdxi_put_error(&s, entry);
	seq_buf_puts(&s, "; ");
	SDXI_PUT_CODE(&s, sdxi_reactions, SDXI_ERRLOG_RE, head);

	/* These have separate rate limits, so that a process cannot use up the kernel's. */
	if (cxt && cxt->pid)
		dev_info_ratelimited(sdxi->dev, "%sstopped\n", seq_buf_str(&s));
	else
		dev_err_ratelimited(sdxi->dev, "%sstopped\n", seq_buf_str(&s));
}

/* Returns whether the function can go on. */
static bool sdxi_error_handle(struct sdxi_dev *sdxi, const struct sdxi_errlog_ent *entry)
{
	u64 head = le64_to_cpu(entry->head);
	unsigned int reaction = FIELD_GET(SDXI_ERRLOG_RE, head);
	struct sdxi_cxt *cxt = NULL;

	if (!(head & SDXI_ERRLOG_VL) ||
	    FIELD_GET(SDXI_ERRLOG_TYPE, head) != SDXI_ERRLOG_TYPE_HEADER)
		return true;
	if (head & SDXI_ERRLOG_CV)
		cxt = xa_load(&sdxi->cxts, FIELD_GET(SDXI_ERRLOG_CXT_NUM, head));
	sdxi_error_print(sdxi, entry, cxt);

	if (reaction != SDXI_ERR_RE_CXT_STOPPED || !cxt)
		return reaction != SDXI_ERR_RE_FN_STOPPED;
	if (cxt == &sdxi->admin)
		return false;

	trace_sdxi_context(cxt, "failed");
	if (!cxt->error)
		cxt->error = head;
	sdxi_error_set_reason(cxt, entry);
	if (cxt->running)
		cxt->ops->failed(cxt);
	return true;
}

/* Empties the log. Returns whether the function can go on. */
bool sdxi_error_drain(struct sdxi_dev *sdxi)
{
	u64 status = sdxi_read(sdxi, SDXI_MMIO_ERR_STS), end;
	bool alive = true;

	lockdep_assert_held(&sdxi->lock);
	if (status == U64_MAX)
		return false;
	if (!(status & SDXI_ERR_STS_ALL))
		return true;

	/* The status is cleared first, so that an entry that arrives meanwhile sets it again. */
	sdxi_write(sdxi, SDXI_MMIO_ERR_STS, status & SDXI_ERR_STS_ALL);
	end = sdxi_read(sdxi, SDXI_MMIO_ERR_WRT);
	if (end - sdxi->errlog_read > SDXI_ERRLOG_SIZE)
		return false;
	while (sdxi->errlog_read != end)
		alive &= sdxi_error_handle(sdxi,
					   &sdxi->errlog[sdxi->errlog_read++ % SDXI_ERRLOG_SIZE]);
	sdxi_write(sdxi, SDXI_MMIO_ERR_RD, end);

	/* Any process can flood the log, so that must not stop the function. */
	if (status & SDXI_ERR_STS_OVF) {
		dev_warn_ratelimited(sdxi->dev, "the error log overflowed\n");
		sdxi_cxt_check_all(sdxi);
	}
	return alive && !(status & SDXI_ERR_STS_ERR);
}

void sdxi_error_check(struct sdxi_dev *sdxi)
{
	if (sdxi->state != SDXI_ACTIVE)
		return;
	if (!sdxi_error_drain(sdxi) || sdxi_read_gsv(sdxi) != SDXI_GSV_ACTIVE)
		sdxi_function_halt(sdxi, "function error");
}

static void sdxi_error_work(struct work_struct *work)
{
	struct sdxi_dev *sdxi = container_of(work, struct sdxi_dev, error_work);

	guard(mutex)(&sdxi->lock);
	sdxi_error_check(sdxi);
}

/*
 * The driver cannot tell when a user context has work, and so cannot notice that
 * it has stalled. To make up for a lost interrupt, it polls while any exists.
 */
void sdxi_error_poll(struct sdxi_dev *sdxi)
{
	lockdep_assert_held(&sdxi->lock);
	if (sdxi->user_cxts)
		queue_delayed_work(sdxi_wq, &sdxi->error_poll_work, SDXI_ERROR_POLL_JIFFIES);
}

static void sdxi_error_poll_work(struct work_struct *work)
{
	struct sdxi_dev *sdxi = container_of(work, struct sdxi_dev, error_poll_work.work);

	guard(mutex)(&sdxi->lock);
	sdxi_error_check(sdxi);
	sdxi_error_poll(sdxi);
}

/* Schedules a check of the function's state and log. This can be called from any context. */
void sdxi_error_schedule_check(struct sdxi_dev *sdxi)
{
	queue_work(sdxi_wq, &sdxi->error_work);
}

static irqreturn_t sdxi_error_irq(int irq, void *data)
{
	struct sdxi_dev *sdxi = data;

	/* Contexts may share this vector. */
	if (sdxi_read(sdxi, SDXI_MMIO_ERR_STS) || sdxi_read_gsv(sdxi) != SDXI_GSV_ACTIVE)
		sdxi_error_schedule_check(sdxi);
	return IRQ_HANDLED;
}

/* Gives a stopped function an empty log. */
void sdxi_error_arm(struct sdxi_dev *sdxi)
{
	sdxi->errlog_read = 0;
	sdxi_write(sdxi, SDXI_MMIO_ERR_CFG, 0);
	sdxi_write(sdxi, SDXI_MMIO_ERR_STS, SDXI_ERR_STS_ALL);
	sdxi_write(sdxi, SDXI_MMIO_ERR_WRT, 0);
	sdxi_write(sdxi, SDXI_MMIO_ERR_RD, 0);
	sdxi_write(sdxi, SDXI_MMIO_ERR_CTL, SDXI_ERR_CTL_INTR_EN);
	sdxi_write(sdxi, SDXI_MMIO_ERR_CFG, sdxi->errlog_dma | SDXI_ERR_CFG_EN |
		   FIELD_PREP(SDXI_ERR_CFG_SZ, SDXI_ERRLOG_SZ));
}

int sdxi_error_init(struct sdxi_dev *sdxi)
{
	INIT_WORK(&sdxi->error_work, sdxi_error_work);
	INIT_DELAYED_WORK(&sdxi->error_poll_work, sdxi_error_poll_work);
	sdxi->errlog = dmam_alloc_coherent(sdxi->dev, SDXI_ERRLOG_SIZE * sizeof(*sdxi->errlog),
					   &sdxi->errlog_dma, GFP_KERNEL);
	if (!sdxi->errlog)
		return -ENOMEM;
	return request_irq(pci_irq_vector(sdxi->pdev, SDXI_ERROR_VECTOR), sdxi_error_irq,
			   IRQF_SHARED, dev_name(&sdxi->node), sdxi);
}

void sdxi_error_exit(struct sdxi_dev *sdxi)
{
	sdxi_write(sdxi, SDXI_MMIO_ERR_CFG, 0);
	free_irq(pci_irq_vector(sdxi->pdev, SDXI_ERROR_VECTOR), sdxi);
	disable_work_sync(&sdxi->error_work);
	disable_delayed_work_sync(&sdxi->error_poll_work);
}
