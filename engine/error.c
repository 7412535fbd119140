/* SPDX-License-Identifier: MIT */
/* Faults: an entry in the error log for the driver, a line for its author. */
#include <stdarg.h>
#include <stdio.h>

#include "internal.h"

#define LINE_BYTES 256

void sdxi_report(struct sdxi_fn *fn, const char *fmt, ...)
{
    char line[LINE_BYTES];
    va_list args;

    if (!fn->ops.report)
        return;
    va_start(args, fmt);
    vsnprintf(line, sizeof(line), fmt, args);
    va_end(args);
    fn->ops.report(fn->host, line);
}

/* Names the context, and the descriptor if the text is about the job. */
static void report_about(const struct sdxi_cxt *cxt, const char *prefix,
                         bool of_job, const char *text)
{
    const char *op = sdxi_op_name(sdxi_desc_op(&cxt->job.desc));

    if (sdxi_cxt_is_server(cxt))
        sdxi_report(cxt->fn, "%slink: request from the peer: %s", prefix, text);
    else if (!of_job)
        sdxi_report(cxt->fn, "%scontext %u: %s", prefix, cxt->id, text);
    else if (!op)
        sdxi_report(cxt->fn, "%scontext %u, descriptor %" PRIu64 ": %s", prefix,
                    cxt->id, cxt->job.index, text);
    else
        sdxi_report(cxt->fn, "%scontext %u, descriptor %" PRIu64 " (%s): %s",
                    prefix, cxt->id, cxt->job.index, op, text);
}

/* For strict mode: a mistake that has no consequence here. */
void sdxi_warn(const struct sdxi_cxt *cxt, bool of_job, const char *fmt, ...)
{
    char text[LINE_BYTES];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof(text), fmt, args);
    va_end(args);
    report_about(cxt, "strict: ", of_job, text);
}

/* Records a fault that will stop the context. Of two, the first counts. */
enum sdxi_status sdxi_fail(struct sdxi_cxt *cxt, enum sdxi_err_step step,
                           enum sdxi_err_sub_step sub_step, int buffer,
                           const char *fmt, ...)
{
    char text[LINE_BYTES];
    va_list args;

    if (cxt->error)
        return SDXI_FAILED;

    cxt->error = SDXI_ERRLOG_VL | SDXI_ERRLOG_CV |
                 SDXI_PUT(SDXI_ERRLOG_TYPE, SDXI_ERRLOG_TYPE_HEADER) |
                 SDXI_PUT(SDXI_ERRLOG_STEP, step) |
                 SDXI_PUT(SDXI_ERRLOG_SUB_STEP, sub_step) |
                 SDXI_PUT(SDXI_ERRLOG_RE, SDXI_ERR_RE_CXT_STOPPED) |
                 SDXI_PUT(SDXI_ERRLOG_CXT_NUM, cxt->id);
    cxt->error_index = 0;
    cxt->counters.errors++;
    if (step >= SDXI_ERRV_DSC_GEN) {
        cxt->error |= SDXI_ERRLOG_DIV;
        cxt->error_index = cxt->job.index;
    }
    if (buffer != SDXI_NO_BUFFER)
        cxt->error |= SDXI_ERRLOG_BV | SDXI_PUT(SDXI_ERRLOG_BUF, buffer);

    va_start(args, fmt);
    vsnprintf(text, sizeof(text), fmt, args);
    va_end(args);
    report_about(cxt, "", cxt->error & SDXI_ERRLOG_DIV, text);
    return SDXI_FAILED;
}

static enum sdxi_status append(struct sdxi_cxt *cxt,
                               struct sdxi_errlog_ent *entry)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_regs *regs = &fn->regs;
    uint64_t entries =
        SDXI_ERRLOG_ENTRIES(SDXI_GET(SDXI_ERR_CFG_SZ, regs->err_cfg));
    uint64_t addr = (regs->err_cfg & SDXI_ERR_CFG_PTR) +
                    regs->err_wrt % entries * sizeof(*entry);
    enum sdxi_status status;

    if (regs->err_wrt - regs->err_rd >= entries) {
        regs->err_sts |= SDXI_ERR_STS_STS | SDXI_ERR_STS_OVF;
        return SDXI_DONE;
    }

    status = sdxi_mem_write(cxt, SDXI_REF_TABLE(fn, addr, SDXI_ERRV_INT), entry,
                            sizeof(*entry));
    if (sdxi_not_yet(status))
        return status;
    if (status) {
        sdxi_report(fn, "cannot write the error log at 0x%" PRIx64, addr);
        regs->err_sts |= SDXI_ERR_STS_ERR;
    } else {
        regs->err_wrt++;
    }
    regs->err_sts |= SDXI_ERR_STS_STS;
    return status;
}

enum sdxi_status sdxi_error_log(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_errlog_ent entry = {
        .head = sdxi_to_le(64, cxt->error),
        .dsc_index = sdxi_to_le(64, cxt->error_index),
    };
    enum sdxi_status status = SDXI_DONE;

    if (fn->regs.err_cfg & SDXI_ERR_CFG_EN)
        status = append(cxt, &entry);
    if (!sdxi_not_yet(status) && fn->ops.trace_error)
        fn->ops.trace_error(fn->host, &entry);
    return status;
}

enum sdxi_status sdxi_error_alert(struct sdxi_fn *fn)
{
    if (fn->regs.err_cfg & SDXI_ERR_CFG_EN &&
        fn->regs.err_ctl & SDXI_ERR_CTL_INTR_EN)
        return sdxi_fn_interrupt(fn, SDXI_ERROR_VECTOR);
    return SDXI_DONE;
}
