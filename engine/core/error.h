/* SPDX-License-Identifier: MIT */
/* Faults: an entry in the error log for the driver, a line for its author. */
#ifndef SDXI_CORE_ERROR_H
#define SDXI_CORE_ERROR_H

#include "job.h"
#include "memory.h"

/* The longest detail of a report, with its terminator. */
#define SDXI_REPORT_BYTES 256

/* What went wrong, in the error log's terms and in words. */
struct sdxi_fault {
    const struct sdxi_cxt_job *job; /* the descriptor at fault, or NULL */
    enum sdxi_err_step step;
    enum sdxi_err_sub_step sub_step;
    int buffer;
    const char *text;
};

/* Tells the host of something that concerns no one context. */
void sdxi_fn_report(struct sdxi_fn *fn, enum sdxi_report_kind kind,
                    const char *fmt, ...) SDXI_PRINTF(3);

/* Begins a report about a context and a job, each of which may be NULL. */
struct sdxi_report sdxi_report_about(enum sdxi_report_kind kind,
                                     const struct sdxi_cxt *cxt,
                                     const struct sdxi_cxt_job *job);

/* Words the report's message, and hands it to the host. */
void sdxi_report_send(struct sdxi_fn *fn, struct sdxi_report report,
                      const char *detail);

/* Gives the fault its text, hands it to the task, and returns SDXI_FAILED. */
enum sdxi_status sdxi_task_fail(struct sdxi_task *task, struct sdxi_fault fault,
                                const char *fmt, ...) SDXI_PRINTF(3)
    __attribute__((cold));

/* Fails a job, and with it its context. */
#define sdxi_job_fail(job, step, sub_step, buffer, ...)                    \
    sdxi_task_fail(&(job)->cxt->task,                                      \
                   (struct sdxi_fault){job, step, sub_step, buffer, NULL}, \
                   __VA_ARGS__)

/* Fails a job whose descriptor breaks a rule. */
#define sdxi_job_reject(job, ...)                                  \
    sdxi_job_fail(job, SDXI_ERRV_DSC_GEN, SDXI_ERR_SUB_VALIDATION, \
                  SDXI_NO_BUFFER, __VA_ARGS__)

/* Fails a context because one of its structures breaks a rule. */
#define sdxi_cxt_reject(cxt, step, ...)                                     \
    sdxi_task_fail(&(cxt)->task,                                            \
                   (struct sdxi_fault){NULL, step, SDXI_ERR_SUB_VALIDATION, \
                                       SDXI_NO_BUFFER, NULL},               \
                   __VA_ARGS__)

/* The bits that the first word of every log entry has. */
static inline uint64_t sdxi_error_head(enum sdxi_err_step step,
                                       enum sdxi_err_sub_step sub_step)
{
    return SDXI_ERRLOG_VL |
           SDXI_PUT(SDXI_ERRLOG_TYPE, SDXI_ERRLOG_TYPE_HEADER) |
           SDXI_PUT(SDXI_ERRLOG_STEP, step) |
           SDXI_PUT(SDXI_ERRLOG_SUB_STEP, sub_step);
}

/* Appends an entry to the log of the task's function, if the log is on. */
enum sdxi_status sdxi_error_log(struct sdxi_task *task, uint64_t head,
                                uint64_t dsc_index);

/* Raises the interrupt that follows an entry, if it is enabled. */
enum sdxi_status sdxi_error_interrupt(struct sdxi_fn *fn);

#endif
