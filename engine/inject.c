/* SPDX-License-Identifier: MIT */
/* Faults on demand: what the rules do. Without rules, none of this runs. */
#include <stdio.h>

#include "internal.h"

/* A throttled transfer advances this many times a second. */
#define THROTTLE_HZ 100

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_RULE(rule, fn)                     \
    for (struct sdxi_rule *rule = (fn)->rules.list; \
         (rule) < (fn)->rules.list + (fn)->rules.count; (rule)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether a rule strikes once by itself, rather than at a descriptor. */
static bool is_immediate(const struct sdxi_rule *rule)
{
    return (rule->action == SDXI_ACT_FATAL ||
            rule->action == SDXI_ACT_PCIE_ERROR) &&
           !(rule->fields & ~SDXI_FIELD_SEVERITY);
}

bool sdxi_fn_inject(struct sdxi_fn *fn, const char *text, char *why,
                    size_t size)
{
    struct sdxi_rules rules;

    if (!sdxi_rules_parse(&rules, text, &fn->config, why, size))
        return false;
    for (unsigned int i = 0; i < rules.count; i++) {
        if (rules.list[i].action == SDXI_ACT_PCIE_ERROR &&
            !fn->ops.pcie_error) {
            snprintf(why, size,
                     "pcie-error needs a PCIe device below a root port, which "
                     "this function is not: fatal gives a function error");
            return false;
        }
    }
    fn->rules = rules;
    fn->must_release = true;
    FOR_EACH_RULE (rule, fn)
        if (rule->action == SDXI_ACT_PCIE_ERROR && is_immediate(rule))
            sdxi_fn_pcie_error(fn, rule->severity);
    sdxi_fn_settle(fn);
    return true;
}

/* Lets go of all that the old rules held back. */
void sdxi_inject_release(struct sdxi_fn *fn)
{
    for (uint32_t id = 0; id < fn->config.contexts; id++) {
        struct sdxi_cxt *cxt = &fn->cxts[id];

        if (cxt->phase == SDXI_PHASE_OFF)
            continue;
        cxt->job.not_before = 0;
        cxt->job.doomed = false;
        for (unsigned int i = 0; i < cxt->window_len; i++) {
            cxt->window[i].not_before = 0;
            cxt->window[i].doomed = false;
        }
        if (cxt->wait == SDXI_WAIT_HOLD || cxt->wait == SDXI_WAIT_DELAY)
            sdxi_sched_ready(cxt);
    }
    fn->must_release = false;
}

static bool within(struct sdxi_span span, uint32_t value)
{
    return value >= span.first && value <= span.last;
}

static bool selects(const struct sdxi_rule *rule, const struct sdxi_cxt *cxt)
{
    if (rule->action == SDXI_ACT_DROP_IRQ || rule->fields & SDXI_FIELD_STATE)
        return false;
    if (is_immediate(rule))
        return false;
    return within(rule->cxts, cxt->id) &&
           within(rule->ops, sdxi_desc_op(&cxt->job.desc));
}

static bool selects_vector(const struct sdxi_rule *rule, unsigned int vector)
{
    return rule->action == SDXI_ACT_DROP_IRQ && within(rule->vectors, vector);
}

/* At its next match. */
static bool would_strike(const struct sdxi_rule *rule)
{
    if (rule->nth)
        return rule->seen + 1 == rule->nth;
    return sdxi_hash(rule->seed, rule->seen) % SDXI_ALWAYS < rule->rate;
}

/* Counts a match, and says whether the rule strikes at it. */
static bool strikes(struct sdxi_rule *rule)
{
    bool result = would_strike(rule);

    rule->seen++;
    return result;
}

bool sdxi_inject_holds_state(struct sdxi_fn *fn)
{
    FOR_EACH_RULE (rule, fn)
        if (rule->fields & SDXI_FIELD_STATE && rule->state == fn->state)
            return true;
    return false;
}

/* A bare "fatal" strikes once, as soon as it finds the function at work. */
bool sdxi_inject_is_fatal(struct sdxi_fn *fn)
{
    FOR_EACH_RULE (rule, fn)
        if (rule->action == SDXI_ACT_FATAL && !rule->fields && !rule->seen)
            return strikes(rule);
    return false;
}

/* A host that answers "not yet" must not make one interrupt count as two. */
enum sdxi_status sdxi_inject_interrupt(struct sdxi_fn *fn, unsigned int vector)
{
    enum sdxi_status status = SDXI_DONE;
    bool drop = false;

    FOR_EACH_RULE (rule, fn)
        drop |= selects_vector(rule, vector) && would_strike(rule);
    if (!drop)
        status = fn->ops.interrupt(fn->host, vector);
    FOR_EACH_RULE (rule, fn)
        rule->seen += !status && selects_vector(rule, vector);
    return status;
}

/* Whether the descriptor just read must stay in the ring. */
bool sdxi_inject_holds(struct sdxi_cxt *cxt)
{
    FOR_EACH_RULE (rule, cxt->fn)
        if (rule->action == SDXI_ACT_HOLD && selects(rule, cxt) &&
            rule->seen + 1 >= rule->nth)
            return true;
    return false;
}

/* Decides a descriptor's fate, once and in order, as it leaves the ring. */
void sdxi_inject_judge(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_job *job = &cxt->job;
    uint64_t delay = 0;

    FOR_EACH_RULE (rule, fn) {
        if (!selects(rule, cxt) || !strikes(rule))
            continue;
        if (rule->action == SDXI_ACT_FAIL)
            job->doomed = true;
        else if (rule->action == SDXI_ACT_DELAY)
            delay += rule->ns;
        else if (rule->action == SDXI_ACT_FATAL)
            sdxi_fn_fail(fn);
        else if (rule->action == SDXI_ACT_PCIE_ERROR)
            sdxi_fn_pcie_error(fn, rule->severity);
    }
    if (delay)
        job->not_before = fn->ops.now(fn->host) + delay;
}

/* As if its destination could not be written, or else as a fault of its own. */
static enum sdxi_status fail(struct sdxi_cxt *cxt)
{
    enum sdxi_op op = sdxi_desc_op(&cxt->job.desc);
    bool copies = op == SDXI_OP_COPY || op == SDXI_OP_REPCOPY;

    if (copies || op == SDXI_OP_WRT_IMM || op >> 8 == SDXI_GRP_ATOMIC)
        return sdxi_fail(cxt, SDXI_ERRV_DSC_BUF, SDXI_ERR_SUB_ACCESS, copies,
                         "failed by an inject rule");
    return sdxi_fail(cxt, SDXI_ERRV_DSC_GEN, SDXI_ERR_SUB_OTHER, SDXI_NO_BUFFER,
                     "failed by an inject rule");
}

/* Runs a slice of the job, within the delays and rates that it is under. */
enum sdxi_status sdxi_inject_execute(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;
    struct sdxi_job *job = &cxt->job;
    uint64_t now = fn->ops.now(fn->host), start = job->offset;
    enum sdxi_status status;

    if (now < job->not_before) {
        sdxi_sched_wake_at(cxt, job->not_before);
        return sdxi_cxt_wait(cxt, SDXI_WAIT_DELAY);
    }
    if (job->doomed)
        return fail(cxt);
    if (sdxi_desc_op(&job->desc) >> 8 != SDXI_GRP_DMA)
        return sdxi_op_execute(cxt);

    FOR_EACH_RULE (rule, fn)
        if (rule->action == SDXI_ACT_THROTTLE && selects(rule, cxt))
            fn->budget =
                (int64_t)sdxi_min(fn->budget, rule->bps / THROTTLE_HZ + 1);
    status = sdxi_op_execute(cxt);

    /* The bytes are paid for before the job moves on, or completes. */
    FOR_EACH_RULE (rule, fn) {
        if (rule->action != SDXI_ACT_THROTTLE || !selects(rule, cxt) ||
            job->offset == start)
            continue;
        rule->busy_until = sdxi_max(rule->busy_until, now) +
                           (job->offset - start) * SDXI_NS_PER_S / rule->bps;
        job->not_before = sdxi_max(job->not_before, rule->busy_until);
        if (status == SDXI_DONE || status == SDXI_AGAIN) {
            /* Ending the turn lets a context that reorders pick another. */
            fn->budget = 0;
            status = SDXI_AGAIN;
        }
    }
    return status;
}
