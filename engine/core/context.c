/* SPDX-License-Identifier: MIT */
/*
 * The context state machine. The admin context and the function only post
 * requests. Each context serves its own, in its own turn, so that one whose
 * memory is slow holds up no other.
 */
#include "context.h"

#include "error.h"
#include "hooks.h"
#include "job.h"
#include "memory.h"
#include "unfinished.h"

#define STARTS (SDXI_REQ_START | SDXI_REQ_RESTORE)
#define STOPS  (SDXI_REQ_STOP_SW | SDXI_REQ_STOP_FN | SDXI_REQ_HARD)

static struct sdxi_cxt *cxt_of(struct sdxi_task *task)
{
    return SDXI_CONTAINER_OF(task, struct sdxi_cxt, task);
}

/* Wakes the admin contexts that may be waiting for a start or a stop. */
static void announce_settled(struct sdxi_fn *fn)
{
    struct sdxi_task *admin = &fn->cxts[SDXI_ADMIN_CXT].task;

    if (admin->wait == SDXI_WAIT_CONTEXTS)
        sdxi_task_ready(admin);
    SDXI_NOTIFY(fn, contexts_settled, fn);
}

void sdxi_cxt_request(struct sdxi_cxt *cxt, unsigned int requests)
{
    struct sdxi_fn *fn = cxt->task.fn;

    if (cxt->phase == SDXI_PHASE_OFF && !cxt->requests &&
        (requests == SDXI_REQ_UPDATE || cxt->id > sdxi_fn_max_cxt(fn)))
        return;
    if (!cxt->requests)
        fn->requested++;
    cxt->requests |= requests;
    sdxi_task_ready(&cxt->task);
}

static void retire_requests(struct sdxi_cxt *cxt, unsigned int requests)
{
    struct sdxi_fn *fn = cxt->task.fn;

    if (!cxt->requests)
        return;
    cxt->requests &= ~requests;
    if (!cxt->requests && !--fn->requested) {
        fn->request_epoch++;
        announce_settled(fn);
    }
}

static void set_phase(struct sdxi_cxt *cxt, enum sdxi_phase phase)
{
    if (cxt->phase == SDXI_PHASE_OFF)
        cxt->task.fn->loaded++;
    cxt->phase = phase;
}

void sdxi_cxt_release(struct sdxi_cxt *cxt)
{
    sdxi_task_queue_leave(&cxt->task);
    if (cxt->order->release)
        cxt->order->release(cxt);
}

static void drop_jobs(struct sdxi_cxt *cxt)
{
    cxt->loss = sdxi_cxt_loss(cxt);
    sdxi_cxt_release(cxt);
    while (cxt->first_job)
        sdxi_job_remove(cxt->first_job);
}

static void unload(struct sdxi_cxt *cxt)
{
    drop_jobs(cxt);
    cxt->phase = SDXI_PHASE_OFF;
    cxt->stop = SDXI_STOP_NONE;
    cxt->stop_deadline = 0;
    cxt->error = 0;
    cxt->task.fn->loaded--;
    sdxi_task_abandon_access(&cxt->task);
    announce_settled(cxt->task.fn);
}

static enum sdxi_status write_state(struct sdxi_cxt *cxt,
                                    const struct sdxi_layout *layout,
                                    enum sdxi_cxt_state state)
{
    struct sdxi_fn *fn = cxt->task.fn;
    enum sdxi_status status = sdxi_mem_store(
        &cxt->task,
        SDXI_REF(NULL, layout->sts, layout->pasid, SDXI_ERRV_CXT_STS), state,
        1);

    if (status)
        return status;
    cxt->state = state;
    /* Software has to act on this state before the context can run again. */
    if (state == SDXI_CXTV_ERR_FN)
        cxt->loss.valid = false;
    if (fn->ops.trace_cxt_state)
        fn->ops.trace_cxt_state(fn->host, cxt->id, state);
    return SDXI_DONE;
}

/* Spares the contexts of a missing level-1 table from each finding that out. */
static void skip_level_1_table(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->task.fn;
    uint32_t first = cxt->id - SDXI_L1_INDEX(cxt->id);
    uint32_t end = sdxi_min(first + SDXI_L1_ENTRIES, fn->config.contexts);

    for (uint32_t id = first; id < end; id++)
        if (fn->cxts[id].phase == SDXI_PHASE_OFF)
            retire_requests(&fn->cxts[id], ~0U);
}

static bool start_applies(unsigned int starts, enum sdxi_cxt_state state)
{
    if (state == SDXI_CXTV_STOP_SW)
        return starts & SDXI_REQ_START;
    return state == SDXI_CXTV_STOP_FN && starts;
}

static void adopt_layout(struct sdxi_cxt *cxt, const struct sdxi_layout *layout,
                         uint64_t read_index)
{
    SDXI_NOTIFY(cxt->task.fn, loading, cxt, layout);
    cxt->layout = *layout;
    cxt->rung = true;
    cxt->update_deferred = false;
    if (!cxt->first_job)
        cxt->read_index = cxt->write_index = read_index;
    if (cxt->phase == SDXI_PHASE_OFF) {
        cxt->state = SDXI_CXTV_RUN;
        set_phase(cxt, SDXI_PHASE_RUNNING);
        sdxi_cxt_check_loss(cxt);
    }
}

/* Reads the context afresh, and holds on to it if it runs or is to start. */
static enum sdxi_status load(struct sdxi_cxt *cxt, unsigned int starts)
{
    struct sdxi_fn *fn = cxt->task.fn;
    struct sdxi_layout layout;
    struct sdxi_cxt_sts sts;
    enum sdxi_cxt_state state;
    enum sdxi_walk reached;
    enum sdxi_status status = sdxi_tables_walk(cxt, &layout, &reached);

    if (reached == SDXI_WALK_NO_L2 && !sdxi_not_yet(status))
        skip_level_1_table(cxt);
    if (status)
        return status;
    if (reached != SDXI_WALK_FOUND) {
        SDXI_NOTIFY(fn, load_skipped, cxt, reached, cxt->state);
        if (cxt->phase != SDXI_PHASE_OFF)
            unload(cxt);
        return SDXI_DONE;
    }

    status = sdxi_mem_read(
        &cxt->task, SDXI_REF(NULL, layout.sts, layout.pasid, SDXI_ERRV_CXT_STS),
        &sts, sizeof(sts));
    if (status)
        return status;
    state = SDXI_GET(SDXI_CXT_STS_STATE, sts.state);
    if (start_applies(starts, state)) {
        status = write_state(cxt, &layout, SDXI_CXTV_RUN);
        if (status)
            return status;
    } else if (state != SDXI_CXTV_RUN && cxt->phase == SDXI_PHASE_OFF) {
        SDXI_NOTIFY(fn, load_skipped, cxt, reached, state);
        return SDXI_DONE;
    }
    adopt_layout(cxt, &layout, sdxi_from_le(64, sts.read_index));
    return SDXI_DONE;
}

static enum sdxi_status serve_load(struct sdxi_cxt *cxt, unsigned int requests)
{
    enum sdxi_status status = load(cxt, requests & STARTS);

    if (sdxi_not_yet(status))
        return status;
    /* A start that was overtaken by a function stop must not outlive it. */
    if (requests & STARTS && sdxi_fn_stopping(cxt->task.fn))
        sdxi_cxt_request(cxt, SDXI_REQ_STOP_FN);
    retire_requests(cxt, requests);
    return status;
}

static enum sdxi_status serve_stop(struct sdxi_cxt *cxt)
{
    bool by_software = cxt->requests & SDXI_REQ_STOP_SW;
    bool hard = cxt->requests & SDXI_REQ_HARD;
    bool was_running = cxt->phase != SDXI_PHASE_OFF;
    bool takes_time = cxt->first_job || SDXI_HOOKED(cxt->task.fn, may_halt);
    enum sdxi_status status = SDXI_DONE;

    if (!was_running)
        status = load(cxt, 0);
    if (cxt->phase != SDXI_PHASE_OFF && !cxt->stop)
        SDXI_NOTIFY(cxt->task.fn, stopping, cxt);
    if (was_running && takes_time && !cxt->stop && !hard)
        status =
            write_state(cxt, &cxt->layout,
                        by_software ? SDXI_CXTV_STOPG_SW : SDXI_CXTV_STOPG_FN);
    if (sdxi_not_yet(status))
        return status;

    if (cxt->phase != SDXI_PHASE_OFF) {
        if (!cxt->stop) {
            cxt->stop = SDXI_STOP_SOFT;
            cxt->stop_state =
                by_software ? SDXI_CXTV_STOP_SW : SDXI_CXTV_STOP_FN;
        }
        if (hard)
            cxt->stop = SDXI_STOP_HARD;
    }
    retire_requests(cxt, STOPS);
    return status;
}

/* Software may set a context running in memory, and then only ring. */
static enum sdxi_status answer_doorbell(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->task.fn;
    enum sdxi_status status = SDXI_DONE;

    if (!cxt->rung)
        return sdxi_task_wait(&cxt->task, SDXI_WAIT_DOORBELL);
    if (fn->state == SDXI_GSV_ACTIVE && cxt->id <= sdxi_fn_max_cxt(fn))
        status = load(cxt, 0);
    if (!sdxi_not_yet(status) && cxt->phase == SDXI_PHASE_OFF)
        cxt->rung = false;
    return status;
}

/*
 * Takes one step of the way out: the final state, and after an error the log
 * entry and the interrupt. A fault in one step does not prevent the next.
 */
static enum sdxi_status wind_down(struct sdxi_cxt *cxt)
{
    enum sdxi_status status;

    if (cxt->phase == SDXI_PHASE_HALT)
        status = write_state(cxt, &cxt->layout,
                             cxt->error ? SDXI_CXTV_ERR_FN : cxt->stop_state);
    else if (cxt->phase == SDXI_PHASE_LOG)
        status = sdxi_error_log(&cxt->task, cxt->error, cxt->error_index);
    else
        status = sdxi_error_interrupt(cxt->task.fn);
    if (sdxi_not_yet(status))
        return status;

    if (cxt->phase == SDXI_PHASE_HALT) {
        /* CXT_STS may still say CXTV_RUN, so old doorbells must not count. */
        cxt->rung = false;
        cxt->loss = sdxi_cxt_loss(cxt);
    }
    if (cxt->error && cxt->phase != SDXI_PHASE_ALERT)
        cxt->phase++;
    else
        unload(cxt);
    return status;
}

/* Takes one step of a context that is starting, stopping or failing. */
static enum sdxi_status step_state_machine(struct sdxi_cxt *cxt)
{
    /* A restart waits for the stop before it. */
    unsigned int loads =
        cxt->requests & (SDXI_REQ_UPDATE | (cxt->stop ? 0 : STARTS));

    /* A fault in the tables leaves no CXT_STS to write. */
    if (cxt->error && cxt->phase == SDXI_PHASE_OFF)
        set_phase(cxt, SDXI_PHASE_LOG);
    if ((cxt->error || cxt->stop) && cxt->phase == SDXI_PHASE_RUNNING &&
        !cxt->first_job) {
        enum sdxi_status status;

        sdxi_cxt_release(cxt);
        status = SDXI_ASK(cxt->task.fn, may_halt, cxt);
        if (status)
            return status;
        cxt->phase = SDXI_PHASE_HALT;
    }

    if (cxt->phase >= SDXI_PHASE_HALT)
        return wind_down(cxt);
    if (loads && !cxt->error)
        return serve_load(cxt, loads);
    if (cxt->requests & STOPS)
        return serve_stop(cxt);
    if (cxt->phase == SDXI_PHASE_OFF)
        return answer_doorbell(cxt);
    return cxt->order->step(cxt);
}

static enum sdxi_status run_context(struct sdxi_task *task)
{
    struct sdxi_cxt *cxt = cxt_of(task);
    struct sdxi_turn *turn = &task->fn->turn;

    if (cxt->freshly_rung && cxt->phase == SDXI_PHASE_RUNNING)
        SDXI_NOTIFY(task->fn, rung, cxt);
    cxt->freshly_rung = false;

    for (; turn->budget > 0 && !turn->cancelled;
         turn->budget -= SDXI_STEP_COST) {
        bool repeated_stop = false;
        enum sdxi_status status;

        if (cxt->phase == SDXI_PHASE_RUNNING &&
            !(cxt->requests | cxt->stop | cxt->error)) {
            status = cxt->order->step(cxt);
        } else {
            repeated_stop = cxt->stop && cxt->requests & STOPS;
            status = step_state_machine(cxt);
        }

        if (sdxi_not_yet(status)) {
            if (status == SDXI_WAIT && task->wait == SDXI_WAIT_MEMORY &&
                cxt->order->waits_for_page)
                cxt->order->waits_for_page(cxt);
            return status;
        }
        /* Progress renews the time-out. A fault or a second stop is none. */
        if (!cxt->error && !repeated_stop)
            task->give_up_at = 0;
    }
    return SDXI_AGAIN;
}

/*
 * A context waits for a page without limit, unless software is waiting for it
 * to start or stop. When that time is up, a soft stop gives up on an operation
 * that waits for one of its own pages, and any other access fails.
 */
static enum sdxi_status await_page(struct sdxi_task *task,
                                   const struct sdxi_ref *ref)
{
    struct sdxi_cxt *cxt = cxt_of(task);
    bool by_operation = ref->step >= SDXI_ERRV_ATOMIC;

    if (!cxt->requests && !cxt->stop && !sdxi_fn_stopping(task->fn))
        return SDXI_WAIT;
    if (sdxi_task_wait_at_most(task, SDXI_STOP_TIMEOUT_NS) == SDXI_WAIT)
        return SDXI_WAIT;
    if (!by_operation || cxt->stop != SDXI_STOP_SOFT)
        return SDXI_FAILED;
    sdxi_cxt_give_up(cxt);
    sdxi_task_abandon_access(task);
    return SDXI_AGAIN;
}

/* The fault will stop the context. Of two faults, the first counts. */
static void record_fault(struct sdxi_task *task, const struct sdxi_fault *fault)
{
    struct sdxi_cxt *cxt = cxt_of(task);
    const struct sdxi_cxt_job *job =
        fault->step >= SDXI_ERRV_DSC_GEN ? fault->job : NULL;

    if (cxt->error)
        return;
    cxt->error = sdxi_error_head(fault->step, fault->sub_step) |
                 SDXI_PUT(SDXI_ERRLOG_RE, SDXI_ERR_RE_CXT_STOPPED) |
                 SDXI_ERRLOG_CV | SDXI_PUT(SDXI_ERRLOG_CXT_NUM, cxt->id);
    cxt->error_index = job ? job->index : 0;
    if (job)
        cxt->error |= SDXI_ERRLOG_DIV;
    if (fault->buffer >= 0)
        cxt->error |= SDXI_ERRLOG_BV | SDXI_PUT(SDXI_ERRLOG_BUF, fault->buffer);
    cxt->counters.errors++;
    sdxi_report_send(task->fn, sdxi_report_about(SDXI_REPORT_FAULT, cxt, job),
                     fault->text);
}

static const struct sdxi_task_ops context_ops = {
    .run = run_context,
    .await_page = await_page,
    .page_timeout_text = "a start or stop gave up waiting for the page",
    .fail = record_fault,
};

struct sdxi_cxt *sdxi_task_as_cxt(struct sdxi_task *task)
{
    return task->ops == &context_ops ? cxt_of(task) : NULL;
}

const struct sdxi_order *sdxi_cxt_wanted_order(const struct sdxi_cxt *cxt)
{
    const struct sdxi_fn *fn = cxt->task.fn;

    return cxt->id == SDXI_ADMIN_CXT ? fn->admin_order : fn->order;
}

void sdxi_cxt_init(struct sdxi_fn *fn, uint32_t id)
{
    struct sdxi_cxt *cxt = &fn->cxts[id];

    *cxt = (struct sdxi_cxt){.task = {.ops = &context_ops, .fn = fn, .id = id},
                             .id = id};
    cxt->order = cxt->usual_order = sdxi_cxt_wanted_order(cxt);
}

void sdxi_cxt_drop(struct sdxi_cxt *cxt)
{
    struct sdxi_loss loss;

    drop_jobs(cxt);
    if (cxt->phase != SDXI_PHASE_OFF || cxt->task.wait == SDXI_WAIT_MEMORY)
        sdxi_task_abandon_access(&cxt->task);
    loss = cxt->loss;
    sdxi_cxt_init(cxt->task.fn, cxt->id);
    cxt->loss = loss;
}
