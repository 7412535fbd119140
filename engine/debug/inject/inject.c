/* SPDX-License-Identifier: MIT */
/* Faults on demand: what the rules do. Without rules, it has set no hook. */
#include "inject.h"

#include <stdio.h>
#include <stdlib.h>

#include "../../core/error.h"
#include "../../core/hooks.h"
#include "../../core/operation.h"

/* A throttled transfer advances this many times a second. */
#define THROTTLE_HZ 100

struct injector {
    struct sdxi_feature feature;
    struct sdxi_inject_state state;
    struct sdxi_task pcie_reporter;

    /* The slice in progress, if it began under the present rules. */
    bool in_slice;
    uint64_t slice_offset, slice_time;
};

static struct injector *injector_of(struct sdxi_feature *feature)
{
    return SDXI_CONTAINER_OF(feature, struct injector, feature);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_RULE(rule, feature)                                          \
    for (struct sdxi_rule *rule = injector_of(feature)->state.rules.list,     \
                          *end_ =                                             \
                              rule + injector_of(feature)->state.rules.count; \
         rule < end_; rule++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether a rule strikes once by itself, rather than at a descriptor. */
static bool is_immediate(const struct sdxi_rule *rule)
{
    return (rule->action == SDXI_ACT_FATAL ||
            rule->action == SDXI_ACT_PCIE_ERROR) &&
           !(rule->fields & ~SDXI_FIELD_SEVERITY);
}

static bool selects_op(const struct sdxi_rule *rule,
                       const struct sdxi_cxt_job *job)
{
    unsigned int type = sdxi_desc_type(&job->desc);

    return !rule->op_group ||
           (type < SDXI_OP_TYPES &&
            sdxi_job_fn(job)->op_groups[type] == rule->op_group &&
            sdxi_span_has(rule->subtypes, sdxi_desc_subtype(&job->desc)));
}

static bool selects_job(const struct sdxi_rule *rule,
                        const struct sdxi_cxt_job *job)
{
    if (rule->action == SDXI_ACT_DROP_IRQ || rule->fields & SDXI_FIELD_STATE ||
        is_immediate(rule))
        return false;
    return sdxi_span_has(rule->cxts, job->cxt->id) && selects_op(rule, job);
}

static bool selects_vector(const struct sdxi_rule *rule, unsigned int vector)
{
    return rule->action == SDXI_ACT_DROP_IRQ &&
           sdxi_span_has(rule->vectors, vector);
}

static bool strikes_next_match(const struct sdxi_rule *rule)
{
    if (rule->nth)
        return rule->seen + 1 == rule->nth;
    return sdxi_hash(rule->seed, rule->seen) % SDXI_ALWAYS < rule->rate;
}

/* Counts a match, and says whether the rule strikes at it. */
static bool count_match(struct sdxi_rule *rule)
{
    bool strikes = strikes_next_match(rule);

    rule->seen++;
    return strikes;
}

/* Hands the host one PCIe error in each turn, the least severe first. */
static enum sdxi_status report_pcie_error(struct sdxi_task *task)
{
    struct sdxi_inject_state *state =
        &SDXI_CONTAINER_OF(task, struct injector, pcie_reporter)->state;
    struct sdxi_fn *fn = task->fn;

    for (unsigned int i = 0; i < SDXI_COUNT(state->pcie_errors); i++) {
        if (state->pcie_errors[i] && fn->ops.pcie_error) {
            state->pcie_errors[i]--;
            fn->ops.pcie_error(fn->host, i);
            return SDXI_AGAIN;
        }
    }
    return SDXI_WAIT;
}

static void raise_pcie_error(struct sdxi_feature *self,
                             enum sdxi_pcie_severity severity)
{
    struct injector *injector = injector_of(self);

    injector->state.pcie_errors[severity]++;
    sdxi_task_ready(&injector->pcie_reporter);
    /* The turn ends here, so that errors are reported as fast as they come. */
    self->fn->turn.cancelled = true;
    if (severity == SDXI_PCIE_FATAL) {
        self->fn->needs_pci_reset = true;
        sdxi_fn_fail(self->fn);
    }
}

static void on_pci_reset(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct sdxi_inject_state *state = &injector_of(self)->state;

    memset(state->pcie_errors, 0, sizeof(state->pcie_errors));
}

/* The reporter needs a turn if it has an error, as the run queue is empty. */
static void on_contexts_dropped(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct injector *injector = injector_of(self);

    for (size_t i = 0; i < SDXI_COUNT(injector->state.pcie_errors); i++)
        if (injector->state.pcie_errors[i])
            sdxi_task_ready(&injector->pcie_reporter);
}

/* A bare "fatal" strikes once, as soon as it finds the function at work. */
static void on_state_changed(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    FOR_EACH_RULE (rule, self)
        if (fn->state != SDXI_GSV_STOP && fn->state != SDXI_GSV_ERROR &&
            rule->action == SDXI_ACT_FATAL && is_immediate(rule) &&
            !rule->seen && count_match(rule))
            sdxi_fn_fail(fn);
}

static enum sdxi_status may_leave_state(struct sdxi_feature *self,
                                        struct sdxi_fn *fn)
{
    FOR_EACH_RULE (rule, self)
        if (rule->fields & SDXI_FIELD_STATE && rule->state == fn->state)
            return SDXI_WAIT;
    return SDXI_DONE;
}

static enum sdxi_status may_interrupt(struct sdxi_feature *self,
                                      unsigned int vector)
{
    FOR_EACH_RULE (rule, self)
        if (selects_vector(rule, vector) && strikes_next_match(rule))
            return SDXI_FAILED;
    return SDXI_DONE;
}

static void on_interrupt_done(struct sdxi_feature *self, unsigned int vector)
{
    FOR_EACH_RULE (rule, self)
        rule->seen += selects_vector(rule, vector);
}

static enum sdxi_status may_take(struct sdxi_feature *self,
                                 struct sdxi_cxt_job *job)
{
    FOR_EACH_RULE (rule, self)
        if (rule->action == SDXI_ACT_HOLD && selects_job(rule, job) &&
            rule->seen + 1 >= rule->nth)
            return sdxi_task_wait(&job->cxt->task, SDXI_WAIT_HOLD);
    return SDXI_DONE;
}

/* Rules choose their jobs in ring order, whatever order the jobs run in. */
static void on_taken(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    uint64_t delay = 0;

    FOR_EACH_RULE (rule, self) {
        if (!selects_job(rule, job) || !count_match(rule))
            continue;
        if (rule->action == SDXI_ACT_FAIL)
            job->marked_to_fail = true;
        else if (rule->action == SDXI_ACT_DELAY)
            delay += rule->ns;
        else if (rule->action == SDXI_ACT_FATAL)
            sdxi_fn_fail(self->fn);
        else if (rule->action == SDXI_ACT_PCIE_ERROR)
            raise_pcie_error(self, rule->severity);
    }
    if (delay)
        job->not_before = sdxi_fn_now(self->fn) + delay;
}

/* A job with buffers fails as if the last of them could not be reached. */
static enum sdxi_status fail_job(struct sdxi_cxt_job *job)
{
    int buffers = job->op ? (int)job->op->buffers : 0;

    if (buffers)
        return sdxi_job_fail(job, SDXI_ERRV_DSC_BUF, SDXI_ERR_SUB_ACCESS,
                             buffers - 1, "failed by an inject rule");
    return sdxi_job_fail(job, SDXI_ERRV_DSC_GEN, SDXI_ERR_SUB_OTHER,
                         SDXI_NO_BUFFER, "failed by an inject rule");
}

static bool throttles(const struct sdxi_rule *rule,
                      const struct sdxi_cxt_job *job)
{
    return rule->action == SDXI_ACT_THROTTLE && selects_job(rule, job) &&
           sdxi_job_moves_data(job);
}

static enum sdxi_status may_execute(struct sdxi_feature *self,
                                    struct sdxi_cxt_job *job)
{
    struct injector *injector = injector_of(self);
    struct sdxi_turn *turn = &self->fn->turn;
    uint64_t now = sdxi_fn_now(self->fn);

    if (now < job->not_before) {
        sdxi_task_wake_at(&job->cxt->task, job->not_before);
        return sdxi_task_wait(&job->cxt->task, SDXI_WAIT_DELAY);
    }
    if (job->marked_to_fail)
        return fail_job(job);

    FOR_EACH_RULE (rule, self)
        if (throttles(rule, job))
            turn->budget =
                (int64_t)sdxi_min(turn->budget, rule->bps / THROTTLE_HZ + 1);
    injector->in_slice = true;
    injector->slice_offset = job->offset;
    injector->slice_time = now;
    return SDXI_DONE;
}

/* A throttled job pays for its bytes before it moves on, or completes. */
static void on_executed(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                        enum sdxi_status *status)
{
    struct injector *injector = injector_of(self);
    uint64_t bytes = job->offset - injector->slice_offset;

    FOR_EACH_RULE (rule, self) {
        if (!injector->in_slice || !bytes || !throttles(rule, job))
            continue;
        rule->busy_until = sdxi_max(rule->busy_until, injector->slice_time) +
                           bytes * SDXI_NS_PER_S / rule->bps;
        job->not_before = sdxi_max(job->not_before, rule->busy_until);
        if (*status == SDXI_DONE || *status == SDXI_AGAIN) {
            /* Ending the turn lets a context that reorders pick another job. */
            self->fn->turn.budget = 0;
            *status = SDXI_AGAIN;
        }
    }
    injector->in_slice = false;
}

static const struct sdxi_hooks hooks_without_rules = {
    .pci_reset = on_pci_reset,
    .contexts_dropped = on_contexts_dropped,
};

static const struct sdxi_hooks hooks_with_rules = {
    .pci_reset = on_pci_reset,
    .contexts_dropped = on_contexts_dropped,
    .state_changed = on_state_changed,
    .may_leave_state = may_leave_state,
    .may_interrupt = may_interrupt,
    .interrupt_done = on_interrupt_done,
    .may_take = may_take,
    .taken = on_taken,
    .may_execute = may_execute,
    .executed = on_executed,
};

static void free_injector(struct sdxi_feature *self)
{
    free(injector_of(self));
}

static const struct sdxi_feature_kind injector_kind = {"fault injection",
                                                       free_injector};

bool sdxi_inject_attach(struct sdxi_fn *fn)
{
    static const struct sdxi_task_ops reporter_ops = {.run = report_pcie_error};
    struct injector *injector = calloc(1, sizeof(*injector));

    if (!injector)
        return false;
    injector->pcie_reporter =
        (struct sdxi_task){.ops = &reporter_ops, .fn = fn};
    sdxi_feature_attach(fn, &injector->feature, &injector_kind,
                        &hooks_without_rules);
    return true;
}

struct sdxi_inject_state *sdxi_inject_state(const struct sdxi_fn *fn)
{
    return &injector_of(sdxi_feature_find(fn, &injector_kind))->state;
}

void sdxi_inject_resume(struct sdxi_fn *fn)
{
    on_contexts_dropped(sdxi_feature_find(fn, &injector_kind), fn);
}

void sdxi_inject_release(struct sdxi_fn *fn)
{
    for (uint32_t id = 0; id < fn->config.contexts; id++) {
        struct sdxi_cxt *cxt = &fn->cxts[id];

        FOR_EACH_JOB (job, cxt) {
            job->not_before = 0;
            job->marked_to_fail = false;
        }
        if (cxt->task.wait == SDXI_WAIT_HOLD ||
            cxt->task.wait == SDXI_WAIT_DELAY)
            sdxi_task_ready(&cxt->task);
    }
}

static bool host_supports(const struct sdxi_fn *fn,
                          const struct sdxi_rules *rules, char *why,
                          size_t size)
{
    for (unsigned int i = 0; i < rules->count; i++) {
        if (rules->list[i].action == SDXI_ACT_PCIE_ERROR &&
            !fn->ops.pcie_error) {
            snprintf(why, size,
                     "pcie-error needs a PCIe device below a root port, which "
                     "this function is not: fatal gives a function error");
            return false;
        }
    }
    return true;
}

bool sdxi_fn_inject(struct sdxi_fn *fn, const char *text, char *why,
                    size_t size)
{
    struct sdxi_feature *self = sdxi_feature_find(fn, &injector_kind);
    struct sdxi_rules rules;

    if (!sdxi_rules_parse(&rules, text, fn, why, size) ||
        !host_supports(fn, &rules, why, size))
        return false;
    injector_of(self)->state.rules = rules;
    injector_of(self)->in_slice = false;
    sdxi_feature_set_hooks(self, rules.count ? &hooks_with_rules
                                             : &hooks_without_rules);
    sdxi_inject_release(fn);

    FOR_EACH_RULE (rule, self)
        if (rule->action == SDXI_ACT_PCIE_ERROR && is_immediate(rule))
            raise_pcie_error(self, rule->severity);
    on_state_changed(self, fn);
    sdxi_fn_finish_init(fn);
    return true;
}
