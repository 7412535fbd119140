/* SPDX-License-Identifier: MIT */
/*
 * The context state machine. The admin context and the function only post
 * requests; each context serves its own, in its own turn, so that one whose
 * memory is slow holds up no other.
 */
#include "link.h"
#include "strict.h"

#define STARTS (SDXI_REQ_START | SDXI_REQ_RESTORE)
#define STOPS  (SDXI_REQ_STOP_SW | SDXI_REQ_STOP_FN | SDXI_REQ_HARD)

/* A step's worth in bytes copied. It bounds a turn of small descriptors. */
#define STEP_COST 128

static void abandon_access(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;

    cxt->give_up_at = 0;
    if (fn->ops.abandon)
        fn->ops.abandon(fn->host, cxt->id);
}

void sdxi_loss_note(struct sdxi_loss *loss, uint64_t index)
{
    loss->index = loss->valid ? sdxi_min(loss->index, index) : index;
    loss->valid = true;
}

/* What the context would have lost if it were dropped now. */
struct sdxi_loss sdxi_cxt_loss(const struct sdxi_cxt *cxt)
{
    const struct sdxi_channel *channel = cxt->channel;
    struct sdxi_loss loss = cxt->loss;

    if (cxt->phase == SDXI_PHASE_OFF)
        return loss;
    if (channel && channel->post_count)
        sdxi_loss_note(&loss, channel->posts[channel->first_post].job.index);
    if (cxt->window_len)
        sdxi_loss_note(&loss, cxt->window[0].index);
    if (cxt->phase == SDXI_PHASE_EXECUTE ||
        (sdxi_cxt_running(cxt) &&
         (channel || (cxt->window && cxt->phase == SDXI_PHASE_ADVANCE))))
        sdxi_loss_note(&loss, cxt->job.index);
    /* Otherwise it failed before it was loaded, and stands where it stood. */
    if (cxt->layout.ring_entries) {
        loss.sts = cxt->layout.sts;
        loss.read_index = cxt->read_index;
    }
    return loss;
}

/* The context has just been loaded. Nothing may run behind what it lost. */
static void check_loss(struct sdxi_cxt *cxt)
{
    struct sdxi_loss *loss = &cxt->loss;

    loss->valid &= loss->sts == cxt->layout.sts &&
                   loss->index < cxt->read_index &&
                   cxt->read_index <= loss->read_index;
    if (!loss->valid)
        return;
    cxt->job = (struct sdxi_job){.index = loss->index};
    sdxi_fail(cxt, SDXI_ERRV_DSC_GEN, SDXI_ERR_SUB_OTHER, SDXI_NO_BUFFER,
              "a stop or a reset left it unfinished, so the context cannot go "
              "on behind it");
}

void sdxi_cxt_reset(struct sdxi_fn *fn, uint32_t id)
{
    struct sdxi_cxt *cxt = &fn->cxts[id];

    cxt->loss = sdxi_cxt_loss(cxt);
    sdxi_link_forget(cxt);
    if (cxt->phase != SDXI_PHASE_OFF || cxt->wait == SDXI_WAIT_MEMORY)
        abandon_access(cxt);
    if (fn->strict && fn->strict[id].has_run)
        fn->strict[id].has_run = false;
    *cxt = (struct sdxi_cxt){.fn = fn, .id = id, .loss = cxt->loss};
    if (fn->windows && id != SDXI_ADMIN_CXT && id < fn->config.contexts)
        cxt->window = &fn->windows[(size_t)id * SDXI_WINDOW];
}

static void wake_admin(struct sdxi_fn *fn)
{
    struct sdxi_cxt *admin = &fn->cxts[SDXI_ADMIN_CXT];

    if (admin->wait == SDXI_WAIT_CONTEXTS)
        sdxi_sched_ready(admin);
    /* That of its PF may be waiting too. */
    if (fn->config.vf_num)
        sdxi_group_stir(fn->group);
}

void sdxi_cxt_request(struct sdxi_cxt *cxt, unsigned int request)
{
    if (cxt->phase == SDXI_PHASE_OFF && !cxt->requests &&
        (request == SDXI_REQ_UPDATE || cxt->id > sdxi_max_cxt(cxt->fn)))
        return;
    if (!cxt->requests)
        cxt->fn->requested++;
    cxt->requests |= request;
    sdxi_sched_ready(cxt);
}

static void retire_requests(struct sdxi_cxt *cxt, unsigned int requests)
{
    if (!cxt->requests)
        return;
    cxt->requests &= ~requests;
    if (!cxt->requests && !--cxt->fn->requested) {
        cxt->fn->settled++;
        wake_admin(cxt->fn);
    }
}

static void set_phase(struct sdxi_cxt *cxt, enum sdxi_phase phase)
{
    if (cxt->phase == SDXI_PHASE_OFF)
        cxt->fn->loaded++;
    cxt->phase = phase;
}

static void unload(struct sdxi_cxt *cxt)
{
    cxt->loss = sdxi_cxt_loss(cxt);
    cxt->phase = SDXI_PHASE_OFF;
    cxt->stop = SDXI_STOP_NONE;
    cxt->error = 0;
    cxt->window_len = 0;
    cxt->fn->loaded--;
    sdxi_queue_leave(cxt);
    sdxi_link_forget(cxt);
    abandon_access(cxt);
    wake_admin(cxt->fn);
}

static enum sdxi_status write_state(struct sdxi_cxt *cxt,
                                    const struct sdxi_layout *layout,
                                    enum sdxi_cxt_state state)
{
    struct sdxi_fn *fn = cxt->fn;
    enum sdxi_status status = sdxi_mem_store(
        cxt, SDXI_REF_RING(layout, layout->sts, SDXI_ERRV_CXT_STS), state, 1);

    if (status)
        return status;
    cxt->state = state;
    if (state == SDXI_CXTV_ERR_FN)
        cxt->loss.valid = false;
    if (fn->ops.trace_cxt_state)
        fn->ops.trace_cxt_state(fn->host, cxt->id, state);
    return SDXI_DONE;
}

/* Spares the contexts of a missing level-1 table from each finding that out. */
static void dismiss_neighbours(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;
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

/* Reads the context afresh, and holds on to it if it runs or is to start. */
static enum sdxi_status load(struct sdxi_cxt *cxt, unsigned int starts)
{
    struct sdxi_layout layout;
    struct sdxi_cxt_sts sts;
    enum sdxi_cxt_state state;
    enum sdxi_walk reached;
    enum sdxi_status status = sdxi_tables_walk(cxt, &layout, &reached);

    if (reached == SDXI_WALK_NO_L2 && !sdxi_not_yet(status))
        dismiss_neighbours(cxt);
    if (status)
        return status;
    if (reached != SDXI_WALK_FOUND) {
        if (cxt->phase != SDXI_PHASE_OFF)
            unload(cxt);
        else if (cxt->fn->strict)
            sdxi_strict_skipped(cxt, reached, cxt->state);
        return SDXI_DONE;
    }

    status = sdxi_mem_read(
        cxt, SDXI_REF_RING(&layout, layout.sts, SDXI_ERRV_CXT_STS), &sts,
        sizeof(sts));
    if (status)
        return status;
    state = SDXI_GET(SDXI_CXT_STS_STATE, sts.state);
    if (start_applies(starts, state)) {
        status = write_state(cxt, &layout, SDXI_CXTV_RUN);
        if (status)
            return status;
    } else if (state != SDXI_CXTV_RUN && cxt->phase == SDXI_PHASE_OFF) {
        if (cxt->fn->strict)
            sdxi_strict_skipped(cxt, reached, state);
        return SDXI_DONE;
    }

    if (cxt->fn->strict)
        sdxi_strict_load(cxt, &layout);
    if (cxt->phase == SDXI_PHASE_OFF)
        cxt->state = SDXI_CXTV_RUN;
    cxt->layout = layout;
    if (!sdxi_cxt_busy(cxt)) {
        cxt->read_index = cxt->write_index = sdxi_from_le(64, sts.read_index);
        if (cxt->phase == SDXI_PHASE_OFF)
            check_loss(cxt);
        set_phase(cxt, SDXI_PHASE_FETCH);
    }
    cxt->rung = true;
    return SDXI_DONE;
}

static enum sdxi_status serve_load(struct sdxi_cxt *cxt, unsigned int requests)
{
    enum sdxi_status status = load(cxt, requests & STARTS);

    if (sdxi_not_yet(status))
        return status;
    /* A start that was overtaken by a function stop must not outlive it. */
    if (requests & STARTS && sdxi_fn_stopping(cxt->fn))
        sdxi_cxt_request(cxt, SDXI_REQ_STOP_FN);
    retire_requests(cxt, requests);
    return status;
}

static enum sdxi_status serve_stop(struct sdxi_cxt *cxt)
{
    bool by_software = cxt->requests & SDXI_REQ_STOP_SW;
    bool hard = cxt->requests & SDXI_REQ_HARD;
    enum sdxi_status status = SDXI_DONE;

    if (cxt->phase == SDXI_PHASE_OFF)
        status = load(cxt, 0);
    else if (sdxi_cxt_busy(cxt) && !cxt->stop && !hard)
        status =
            write_state(cxt, &cxt->layout,
                        by_software ? SDXI_CXTV_STOPG_SW : SDXI_CXTV_STOPG_FN);
    if (sdxi_not_yet(status))
        return status;

    if (cxt->phase != SDXI_PHASE_OFF) {
        if (!cxt->stop) {
            if (cxt->fn->strict)
                sdxi_strict_stopping(cxt);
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
    struct sdxi_fn *fn = cxt->fn;
    enum sdxi_status status = SDXI_DONE;

    if (!cxt->rung)
        return sdxi_cxt_wait(cxt, SDXI_WAIT_DOORBELL);
    if (fn->state == SDXI_GSV_ACTIVE && cxt->id <= sdxi_max_cxt(fn))
        status = load(cxt, 0);
    if (!sdxi_not_yet(status) && cxt->phase == SDXI_PHASE_OFF)
        cxt->rung = false;
    return status;
}

/* The way out: state, log entry, interrupt. A fault here does not stop it. */
static enum sdxi_status wind_down(struct sdxi_cxt *cxt)
{
    enum sdxi_status status;

    if (cxt->phase == SDXI_PHASE_HALT)
        status = write_state(cxt, &cxt->layout,
                             cxt->error ? SDXI_CXTV_ERR_FN : cxt->stop_state);
    else if (cxt->phase == SDXI_PHASE_LOG)
        status = sdxi_error_log(cxt);
    else
        status = sdxi_error_alert(cxt->fn);
    if (sdxi_not_yet(status))
        return status;

    /* CXT_STS may still say CXTV_RUN: an old doorbell must not revive it. */
    if (cxt->phase == SDXI_PHASE_HALT)
        cxt->rung = false;
    if (cxt->error && cxt->phase != SDXI_PHASE_ALERT)
        cxt->phase++;
    else
        unload(cxt);
    return status;
}

static enum sdxi_status step(struct sdxi_cxt *cxt)
{
    /* A restart waits for the stop before it. */
    unsigned int loads =
        cxt->requests & (SDXI_REQ_UPDATE | (cxt->stop ? 0 : STARTS));

    /* A fault in the tables leaves no CXT_STS to write. */
    if (cxt->error && cxt->phase == SDXI_PHASE_OFF)
        set_phase(cxt, SDXI_PHASE_LOG);
    if ((cxt->error || cxt->stop) && cxt->phase != SDXI_PHASE_OFF &&
        cxt->phase < SDXI_PHASE_EXECUTE && !sdxi_cxt_busy(cxt))
        cxt->phase = SDXI_PHASE_HALT;

    if (cxt->phase >= SDXI_PHASE_HALT)
        return wind_down(cxt);
    if (loads && !cxt->error)
        return serve_load(cxt, loads);
    if (cxt->requests & STOPS)
        return serve_stop(cxt);
    if (cxt->phase == SDXI_PHASE_OFF)
        return answer_doorbell(cxt);
    return sdxi_ring_step(cxt);
}

/*
 * A soft stop has waited long enough for an operation. If the ring still holds
 * it and it can be repeated, it runs again at the next start. Otherwise the
 * context fails.
 */
void sdxi_cxt_give_up(struct sdxi_cxt *cxt)
{
    const struct sdxi_channel *channel = cxt->channel;
    struct sdxi_job current = cxt->job;

    if (cxt->stop != SDXI_STOP_SOFT)
        return;
    if (!channel && !cxt->window && !cxt->error && !current.applied &&
        !current.withdrawn) {
        cxt->job.withdrawn = true;
        return;
    }
    if (channel && channel->post_count)
        cxt->job = channel->posts[channel->first_post].job;
    sdxi_fail(cxt, SDXI_ERRV_DSC_BUF, SDXI_ERR_SUB_OTHER, SDXI_NO_BUFFER,
              "a soft stop gave up waiting for it, and it cannot be repeated");
    cxt->job = current;
    cxt->stop = SDXI_STOP_HARD;
}

/*
 * The host wants us to wait. That has no limit unless software is waiting for a
 * start or a stop: then a soft stop gives up on the operation, and any other
 * access fails. A server waits no longer than its requester does.
 */
enum sdxi_status sdxi_cxt_await_memory(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;
    bool server = sdxi_cxt_is_server(cxt);
    uint64_t now;

    cxt->wait = SDXI_WAIT_MEMORY;
    if (!server && !cxt->requests && !cxt->stop && !sdxi_fn_stopping(fn))
        return SDXI_WAIT;

    now = fn->ops.now(fn->host);
    if (!cxt->give_up_at)
        cxt->give_up_at =
            now + (server ? SDXI_LINK_PATIENCE_NS : SDXI_PATIENCE_NS);
    if (now < cxt->give_up_at) {
        sdxi_sched_wake_at(cxt, cxt->give_up_at);
        return SDXI_WAIT;
    }
    if (cxt->phase == SDXI_PHASE_EXECUTE && cxt->stop == SDXI_STOP_SOFT) {
        sdxi_cxt_give_up(cxt);
        abandon_access(cxt);
        return SDXI_AGAIN;
    }
    return SDXI_FAILED;
}

/* Answers SDXI_AGAIN if the context wants another turn, else SDXI_WAIT. */
enum sdxi_status sdxi_cxt_turn(struct sdxi_cxt *cxt)
{
    struct sdxi_fn *fn = cxt->fn;

    cxt->wait = SDXI_WAIT_DOORBELL;
    if (fn->strict && cxt->freshly_rung && cxt->phase != SDXI_PHASE_OFF &&
        cxt->phase < SDXI_PHASE_HALT)
        sdxi_strict_rung(cxt);
    cxt->freshly_rung = false;

    for (; fn->budget > 0 && !fn->disturbed; fn->budget -= STEP_COST) {
        /* Being asked again to stop is no progress. */
        bool reminded = cxt->stop && cxt->requests & STOPS;
        enum sdxi_status status = step(cxt);

        if (cxt->channel && status == SDXI_WAIT &&
            cxt->wait == SDXI_WAIT_MEMORY)
            sdxi_link_yield(cxt);
        if (sdxi_not_yet(status))
            return status;
        if (!cxt->error && !reminded)
            cxt->give_up_at = 0;
    }
    return SDXI_AGAIN;
}
