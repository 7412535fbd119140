/* SPDX-License-Identifier: MIT */
/*
 * A context's hold on a channel. While it has one, its jobs run in the linked
 * order. A job that has sent its last request is posted: the context goes on to
 * the next, and completes the posted jobs, oldest first, as the peer
 * acknowledges them.
 */
#include "../../core/error.h"
#include "../../core/operation.h"
#include "../../core/ring.h"
#include "../../core/unfinished.h"
#include "link.h"

static const struct sdxi_order linked_order;

struct sdxi_channel *sdxi_channel_of(const struct sdxi_cxt *cxt)
{
    return cxt->order == &linked_order ? cxt->order_data : NULL;
}

static uint64_t now_of(const struct sdxi_cxt *cxt)
{
    return sdxi_fn_now(cxt->task.fn);
}

/* Returns the oldest job that is done on this side of the link, or NULL. */
static struct sdxi_cxt_job *first_posted(const struct sdxi_cxt *cxt)
{
    FOR_EACH_JOB (job, cxt)
        if (job != cxt->current && !(job->todo & SDXI_STAGE_EXECUTE))
            return job;
    return NULL;
}

static bool is_free(const struct sdxi_channel *channel)
{
    return !channel->holder && channel->acked == channel->sent;
}

static void lend(struct sdxi_channel *channel, struct sdxi_cxt *cxt)
{
    channel->link->refs++;
    channel->holder = cxt;
    channel->at_start = cxt->counters;
    channel->in_use = channel->fresh = true;
    channel->stalled_at = SDXI_NEVER;
    channel->good = channel->sent;
    channel->failure = NULL;
    channel->expecting = false;
    channel->data.head = channel->data.limit = channel->data.tail;
    cxt->order = &linked_order;
    cxt->order_data = channel;
    cxt->current->todo |= SDXI_STAGE_CONFIRM;
    cxt->current->awaits_channel = false;
}

static void lend_to_next_waiter(struct sdxi_channel *channel)
{
    struct sdxi_link *link = channel->link;
    struct sdxi_task *task;

    while (is_free(channel) && (task = link->waiting.head)) {
        struct sdxi_cxt *cxt = sdxi_task_as_cxt(task);

        sdxi_task_queue_leave(task);
        sdxi_task_wake(task);
        /* The job that wanted a channel may have ended since. */
        if (task->wait == SDXI_WAIT_CHANNEL && cxt->current &&
            sdxi_job_next_stage(cxt->current) == SDXI_STAGE_EXECUTE &&
            !sdxi_channel_of(cxt)) {
            lend(channel, cxt);
            link->stalled_at = now_of(cxt);
        }
    }
}

/* Takes the channel back. What is under way at the peer runs its course. */
static void release_channel(struct sdxi_cxt *cxt)
{
    struct sdxi_channel *channel = cxt->order_data;

    cxt->order = cxt->usual_order;
    channel->holder = NULL;
    lend_to_next_waiter(channel);
    sdxi_link_unref(channel->link);
}

/* Gives back a channel on which no job of the context awaits an answer. */
static void return_channel(struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_job *job = cxt->current;

    if (job) {
        job->todo &= ~SDXI_STAGE_CONFIRM;
        if (!job->todo)
            sdxi_job_finish(job);
    }
    release_channel(cxt);
}

static bool is_at_rest(const struct sdxi_channel *channel)
{
    return !first_posted(channel->holder) && channel->acked == channel->sent;
}

/* Whether the holder could go on later with another channel. */
static bool can_yield(const struct sdxi_channel *channel)
{
    const struct sdxi_cxt_job *job = channel->holder->current;
    /* What a copy has read ahead it can read again, but not so an atomic. */
    bool owes_result = channel->expecting && job->op->modify && !job->applied;

    return is_at_rest(channel) && !channel->failure && !owes_result;
}

/* Others may have the channel of a context that waits for a page of its own. */
static void yield_channel(struct sdxi_cxt *cxt)
{
    if (can_yield(cxt->order_data))
        return_channel(cxt);
}

void sdxi_channel_ack(struct sdxi_channel *channel, uint32_t len)
{
    channel->acked += len;
    channel->stalled_at = SDXI_NEVER;
    if (!channel->failure)
        channel->good = channel->acked;
    if (channel->holder)
        sdxi_task_wake(&channel->holder->task);
    else
        lend_to_next_waiter(channel);
}

void sdxi_channel_fail(struct sdxi_channel *channel, const char *why,
                       enum sdxi_err_sub_step sub_step, int buffer)
{
    if (channel->failure)
        return;
    channel->failure = why;
    channel->sub_step = sub_step;
    channel->buffer = buffer;
    if (channel->holder)
        sdxi_task_wake(&channel->holder->task);
}

static enum sdxi_status fail_job(struct sdxi_cxt_job *job,
                                 enum sdxi_err_sub_step sub_step, int buffer,
                                 const char *why)
{
    int buffers = job->op ? (int)job->op->buffers : 0;

    /* The peer may have named a buffer that the job does not have. */
    if (buffer >= buffers)
        buffer = buffers ? buffers - 1 : SDXI_NO_BUFFER;
    return sdxi_job_fail(job, SDXI_ERRV_DSC_BUF, sub_step, buffer,
                         "akey%d leads over the link: %s", buffer == 1, why);
}

/* Sets the context's timer, or returns false if its time has run out. */
static bool may_keep_waiting(struct sdxi_cxt *cxt, uint64_t stalled_at)
{
    uint64_t deadline =
        stalled_at + (cxt->stop ? SDXI_STOP_TIMEOUT_NS : SDXI_LINK_TIMEOUT_NS);

    if (now_of(cxt) < deadline) {
        sdxi_task_wake_at(&cxt->task, deadline);
        return true;
    }
    sdxi_cxt_give_up(cxt);
    return false;
}

enum sdxi_status sdxi_channel_wait(struct sdxi_channel *channel)
{
    struct sdxi_cxt *cxt = channel->holder;

    channel->stalled_at = sdxi_min(channel->stalled_at, now_of(cxt));
    /* A channel that is owed nothing waits for room, which all share. */
    if (channel->acked == channel->sent &&
        channel->data.tail == channel->data.limit)
        channel->stalled_at =
            sdxi_max(channel->stalled_at, channel->link->flowed_at);
    if (may_keep_waiting(cxt, channel->stalled_at))
        return sdxi_task_wait(&cxt->task, SDXI_WAIT_PEER);
    if (!cxt->stop)
        sdxi_channel_fail(channel, "the peer does not answer",
                          SDXI_ERR_SUB_ACCESS, channel->buffer);
    return SDXI_AGAIN;
}

/* Gives the context a channel whose holder waits for bandwidth, if one does. */
static bool take_over_channel(struct sdxi_link *link, struct sdxi_cxt *cxt)
{
    for (unsigned int i = 0; i < SDXI_WIRE_CHANNELS; i++) {
        struct sdxi_channel *channel = &link->channels[i];
        struct sdxi_cxt *holder = channel->holder;

        if (holder && holder->task.wait == SDXI_WAIT_BANDWIDTH &&
            can_yield(channel)) {
            holder->current->todo &= ~SDXI_STAGE_CONFIRM;
            holder->order = holder->usual_order;
            sdxi_task_queue_leave(&cxt->task);
            lend(channel, cxt);
            sdxi_link_unref(link);
            return true;
        }
    }
    return false;
}

static enum sdxi_status acquire_channel(const struct sdxi_ref *ref)
{
    struct sdxi_cxt *cxt = ref->job->cxt;
    struct sdxi_link *link = sdxi_member_of(cxt->task.fn)->fn_group->link;

    if (!link->greeted)
        return fail_job(ref->job, SDXI_ERR_SUB_ACCESS, ref->buffer,
                        "the link is down");
    for (unsigned int i = 0; i < SDXI_WIRE_CHANNELS; i++) {
        if (is_free(&link->channels[i])) {
            sdxi_task_queue_leave(&cxt->task);
            lend(&link->channels[i], cxt);
            return SDXI_DONE;
        }
    }
    /* A first try only waits, so that holders can use what they read ahead. */
    if (ref->job->awaits_channel && take_over_channel(link, cxt))
        return SDXI_DONE;
    /* A wait for bandwidth takes a context out of the queue meanwhile. */
    if (!link->waiting.head && !ref->job->awaits_channel)
        link->stalled_at = now_of(cxt);
    ref->job->awaits_channel = true;
    if (may_keep_waiting(cxt, sdxi_max(link->stalled_at, link->flowed_at))) {
        sdxi_task_wake_at(
            &cxt->task,
            sdxi_min(cxt->task.wake_at, now_of(cxt) + SDXI_LINK_RETRY_NS));
        sdxi_task_queue_join(&link->waiting, &cxt->task);
        return sdxi_task_wait(&cxt->task, SDXI_WAIT_CHANNEL);
    }
    sdxi_task_queue_leave(&cxt->task);
    return cxt->stop ? SDXI_AGAIN
                     : fail_job(ref->job, SDXI_ERR_SUB_ACCESS, ref->buffer,
                                "the peer keeps every channel waiting");
}

/* Whether the holder has used its share, while others wait for a channel. */
static bool has_had_its_share(const struct sdxi_channel *channel)
{
    const struct sdxi_counters *now = &channel->holder->counters;

    return channel->link->waiting.head &&
           (now->bytes - channel->at_start.bytes >= SDXI_WIRE_WINDOW ||
            now->descriptors - channel->at_start.descriptors >=
                SDXI_LINK_POSTS);
}

enum sdxi_status sdxi_channel_claim(const struct sdxi_ref *ref)
{
    struct sdxi_cxt_job *job = ref->job;
    struct sdxi_cxt *cxt = job->cxt;
    struct sdxi_channel *channel;

    /* The link itself may be gone if the turn has been cancelled. */
    if (cxt->task.fn->turn.cancelled)
        return SDXI_AGAIN;
    if (sdxi_job_follows_fault(job))
        return SDXI_FAILED;
    channel = sdxi_channel_of(cxt);
    if (!channel)
        return acquire_channel(ref);

    channel->in_use = true;
    if (channel->failure) {
        /* The failure may be a posted job's, so those complete first. */
        if (first_posted(cxt))
            return SDXI_AGAIN;
        return fail_job(job, channel->sub_step, channel->buffer,
                        channel->failure);
    }
    if (!has_had_its_share(channel))
        return SDXI_DONE;
    if (!is_at_rest(channel))
        return sdxi_channel_wait(channel);
    return_channel(cxt);
    return SDXI_AGAIN;
}

/* Only a transfer with no ordering flag may start beside the posted jobs. */
static enum sdxi_status admit_beside_posted(struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    const struct sdxi_channel *channel = sdxi_channel_of(cxt);

    /* While the slot was being read, the function may have left the link. */
    if (!channel)
        return SDXI_AGAIN;
    if (!sdxi_job_moves_data(job) ||
        sdxi_job_has_flag(job, SDXI_DSC_FE | SDXI_DSC_SE) || channel->failure ||
        cxt->job_count >= SDXI_LINK_POSTS || has_had_its_share(channel))
        return sdxi_task_wait(&cxt->task, SDXI_WAIT_PEER);
    /* Contexts may still hold jobs from an earlier link, which has gone. */
    if (cxt->task.fn->jobs.in_flight >= SDXI_REMOTE_JOBS)
        return sdxi_task_wait(&cxt->task, SDXI_WAIT_PEER);
    job->todo |= SDXI_STAGE_CONFIRM;
    return SDXI_DONE;
}

/* Whether the outcome of a posted job is known, or will not be waited for. */
static bool is_decided(const struct sdxi_channel *channel,
                       const struct sdxi_cxt_job *job)
{
    return !(job->todo & SDXI_STAGE_CONFIRM) || job->ticket <= channel->good ||
           channel->failure || job->cxt->stop == SDXI_STOP_HARD;
}

static enum sdxi_status confirm_posted(struct sdxi_cxt_job *job)
{
    const struct sdxi_channel *channel = job->cxt->order_data;

    if (job->ticket <= channel->good)
        return SDXI_DONE;
    if (job->failed || !channel->failure)
        return SDXI_FAILED;
    return fail_job(job, channel->sub_step, channel->buffer, channel->failure);
}

/* The job is confirmed once all that the channel has sent so far is good. */
static void post_job(struct sdxi_channel *channel, struct sdxi_cxt_job *job)
{
    job->ticket = channel->sent;
    job->cxt->current = NULL;
    channel->in_use = channel->expecting = false;
}

/* A context that reorders has taken its descriptors already, and only waits. */
static enum sdxi_status take_or_wait(struct sdxi_cxt *cxt)
{
    if (!cxt->error && !cxt->stop && cxt->usual_order == &sdxi_in_order) {
        enum sdxi_status status = sdxi_ring_take(cxt);

        if (status != SDXI_WAIT || cxt->task.wait == SDXI_WAIT_MEMORY)
            return status;
        if (cxt->task.fn->turn.cancelled)
            return SDXI_AGAIN;
    }
    return sdxi_channel_wait(cxt->order_data);
}

static enum sdxi_status step_linked(struct sdxi_cxt *cxt)
{
    struct sdxi_channel *channel = cxt->order_data;
    struct sdxi_cxt_job *posted = first_posted(cxt), *job = cxt->current;

    if (posted && is_decided(channel, posted))
        return sdxi_job_continue(posted);
    if (!posted && !channel->in_use)
        return_channel(cxt);
    else if (!job)
        return take_or_wait(cxt);
    else if (sdxi_job_next_stage(job) != SDXI_STAGE_CONFIRM)
        return sdxi_job_continue(job);
    else
        post_job(channel, job);
    return SDXI_DONE;
}

static const struct sdxi_order linked_order = {
    .step = step_linked,
    .admit = admit_beside_posted,
    .confirm = confirm_posted,
    .waits_for_page = yield_channel,
    .release = release_channel,
};
