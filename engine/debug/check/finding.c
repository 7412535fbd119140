/* SPDX-License-Identifier: MIT */
/* The list of checks, and the counting and reporting of their findings. */
#include <stdarg.h>
#include <stdio.h>

#include "../../core/error.h"
#include "../../core/operation.h"
#include "checker.h"

static const struct sdxi_check checks[] = {
#define CHECK(name, id, severity, field, rule, fix) \
    {id, SDXI_##severity, KIND, field, rule, fix},
#include "table.h"
#undef CHECK
};

const struct sdxi_check *sdxi_check_at(size_t index)
{
    return index < SDXI_CHECKS ? &checks[index] : NULL;
}

const struct sdxi_check *sdxi_check_find(const char *id)
{
    for (size_t i = 0; i < SDXI_CHECKS; i++)
        if (strcmp(checks[i].id, id) == 0)
            return &checks[i];
    return NULL;
}

void sdxi_tally_clear(struct sdxi_tally *tally)
{
    tally->used = 0;
    memset(tally->elsewhere, 0, sizeof(tally->elsewhere));
}

static uint64_t *find_count(struct sdxi_tally *tally, enum sdxi_check_id check,
                            uint64_t site)
{
    for (unsigned int i = 0; i < tally->used; i++)
        if (tally->sites[i].check == check && tally->sites[i].site == site)
            return &tally->sites[i].count;
    if (tally->used == SDXI_TALLIED_SITES)
        return &tally->elsewhere[check];
    tally->sites[tally->used] = (struct sdxi_tallied_site){check, site, 0};
    return &tally->sites[tally->used++].count;
}

struct sdxi_subject sdxi_about_job(const struct sdxi_cxt_job *job)
{
    return (struct sdxi_subject){job->cxt->id, job->index,
                                 job->op ? job->op->name : NULL,
                                 sdxi_site_of_descriptor(job->cxt, job->index)};
}

static void report(struct sdxi_checker *checker, enum sdxi_check_id check,
                   struct sdxi_subject subject, const char *detail)
{
    const struct sdxi_report finding = {
        .kind = SDXI_REPORT_FINDING,
        .cxt = subject.cxt,
        .index = subject.index,
        .op = subject.op,
        .check = &checks[check],
        .site = subject.site,
        .repeats = (*find_count(&checker->tally, check, subject.site))++,
    };

    sdxi_report_send(checker->feature.fn, finding, detail);
}

void sdxi_finding(struct sdxi_fn *fn, enum sdxi_check_id check,
                  struct sdxi_subject subject, const char *fmt, ...)
{
    struct sdxi_checker *checker = sdxi_checker_find(fn);
    char detail[SDXI_REPORT_BYTES];
    va_list args;

    /* A strict VF's finding may concern a job of a PF that is not strict. */
    if (!checker)
        return;
    /* The memory of an abandoned function's contexts may hold anything. */
    if (checker->life->abandoned && subject.cxt != SDXI_NO_CXT)
        return;
    va_start(args, fmt);
    vsnprintf(detail, sizeof(detail), fmt, args);
    va_end(args);
    report(checker, check, subject, detail);
}

struct sdxi_subject sdxi_about_turn(struct sdxi_fn *fn)
{
    struct sdxi_task *task = fn->sched.current;
    struct sdxi_cxt *cxt = task ? sdxi_task_as_cxt(task) : NULL;
    struct sdxi_cxt_job *job = cxt ? cxt->current ?: cxt->first_job : NULL;

    return job ? sdxi_about_job(job)
               : sdxi_about_cxt(cxt ? cxt->id : SDXI_NO_CXT, SDXI_NO_SITE);
}

void sdxi_fn_raise(struct sdxi_fn *fn, const char *id, uint32_t cxt,
                   uint64_t index, uint64_t site, const char *detail)
{
    const struct sdxi_check *check = sdxi_check_find(id);
    struct sdxi_checker *checker = sdxi_checker_find(fn);
    struct sdxi_subject subject = sdxi_about_cxt(cxt, SDXI_NO_SITE);

    if (!check || !checker)
        return;
    if (cxt == SDXI_CURRENT_CXT) {
        subject = sdxi_about_turn(fn);
    } else if (cxt < fn->config.contexts && index != SDXI_NO_INDEX) {
        subject.index = index;
        subject.site = sdxi_site_of_descriptor(&fn->cxts[cxt], index);
    }
    subject.site = site ?: subject.site;
    report(checker, check - checks, subject, detail);
}
