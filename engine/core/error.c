/* SPDX-License-Identifier: MIT */
/* Reports to the host, and the error log. */
#include "error.h"

#include <stdarg.h>
#include <stdio.h>

#include "operation.h"

const char *sdxi_severity_name(enum sdxi_severity severity)
{
    return severity == SDXI_ERROR ? "error" : "warning";
}

struct sdxi_report sdxi_report_about(enum sdxi_report_kind kind,
                                     const struct sdxi_cxt *cxt,
                                     const struct sdxi_cxt_job *job)
{
    return (struct sdxi_report){
        .kind = kind,
        .cxt = job   ? job->cxt->id
               : cxt ? cxt->id
                     : SDXI_NO_CXT,
        .index = job ? job->index : SDXI_NO_INDEX,
        .op = job && job->op ? job->op->name : NULL,
    };
}

void sdxi_report_send(struct sdxi_fn *fn, struct sdxi_report report,
                      const char *detail)
{
    char label[96] = "", subject[96] = "";
    char line[sizeof(label) + sizeof(subject) + SDXI_REPORT_BYTES];

    if (!fn->ops.report)
        return;
    if (report.check)
        snprintf(label, sizeof(label),
                 "strict: %s %s: ", sdxi_severity_name(report.check->severity),
                 report.check->id);
    else if (report.kind == SDXI_REPORT_LINK)
        snprintf(label, sizeof(label), "link: ");
    if (report.op)
        snprintf(subject, sizeof(subject),
                 "context %" PRIu32 ", descriptor %" PRIu64 " (%s): ",
                 report.cxt, report.index, report.op);
    else if (report.index != SDXI_NO_INDEX)
        snprintf(subject, sizeof(subject),
                 "context %" PRIu32 ", descriptor %" PRIu64 ": ", report.cxt,
                 report.index);
    else if (report.cxt != SDXI_NO_CXT)
        snprintf(subject, sizeof(subject), "context %" PRIu32 ": ", report.cxt);
    snprintf(line, sizeof(line), "%s%s%s", label, subject, detail);
    report.message = line;
    report.detail = detail;
    fn->ops.report(fn->host, &report);
}

void sdxi_fn_report(struct sdxi_fn *fn, enum sdxi_report_kind kind,
                    const char *fmt, ...)
{
    char text[SDXI_REPORT_BYTES];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof(text), fmt, args);
    va_end(args);
    sdxi_report_send(fn, sdxi_report_about(kind, NULL, NULL), text);
}

enum sdxi_status sdxi_task_fail(struct sdxi_task *task, struct sdxi_fault fault,
                                const char *fmt, ...)
{
    char text[SDXI_REPORT_BYTES];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof(text), fmt, args);
    va_end(args);
    fault.text = text;
    if (task->ops->fail)
        task->ops->fail(task, &fault);
    return SDXI_FAILED;
}

static enum sdxi_status append(struct sdxi_task *task,
                               struct sdxi_errlog_ent *entry)
{
    struct sdxi_fn *fn = task->fn;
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

    status = sdxi_mem_write(
        task, SDXI_REF(NULL, addr, sdxi_fn_pasid(fn), SDXI_ERRV_INT), entry,
        sizeof(*entry));
    if (sdxi_not_yet(status))
        return status;
    if (status) {
        sdxi_fn_report(fn, SDXI_REPORT_FAULT,
                       "cannot write the error log at 0x%" PRIx64, addr);
        regs->err_sts |= SDXI_ERR_STS_ERR;
    } else {
        regs->err_wrt++;
    }
    regs->err_sts |= SDXI_ERR_STS_STS;
    return status;
}

enum sdxi_status sdxi_error_log(struct sdxi_task *task, uint64_t head,
                                uint64_t dsc_index)
{
    struct sdxi_fn *fn = task->fn;
    struct sdxi_errlog_ent entry = {
        .head = sdxi_to_le(64, head),
        .dsc_index = sdxi_to_le(64, dsc_index),
    };
    enum sdxi_status status = SDXI_DONE;

    if (fn->regs.err_cfg & SDXI_ERR_CFG_EN)
        status = append(task, &entry);
    if (!sdxi_not_yet(status) && fn->ops.trace_error)
        fn->ops.trace_error(fn->host, &entry);
    return status;
}

enum sdxi_status sdxi_error_interrupt(struct sdxi_fn *fn)
{
    if (fn->regs.err_cfg & SDXI_ERR_CFG_EN &&
        fn->regs.err_ctl & SDXI_ERR_CTL_INTR_EN)
        return sdxi_fn_interrupt(fn, SDXI_ERROR_VECTOR);
    return SDXI_DONE;
}
