/* SPDX-License-Identifier: MIT */
/*
 * A context's hold on a channel. A job that has sent its last request is
 * posted: the context goes on to the next, and completes the posted ones, in
 * order, as the peer acknowledges them.
 */
#include "link.h"

static uint64_t now_of(const struct sdxi_cxt *cxt)
{
    return cxt->fn->ops.now(cxt->fn->host);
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
    channel->post_count = 0;
    channel->data.head = channel->data.limit = channel->data.tail;
    cxt->channel = channel;
}

static void pass_on(struct sdxi_channel *channel)
{
    struct sdxi_link *link = channel->link;
    struct sdxi_cxt *next;

    while (is_free(channel) && (next = link->waiting.head)) {
        sdxi_queue_leave(next);
        sdxi_sched_wake(next);
        /* Its job may have ended since it joined the queue. */
        if (next->wait == SDXI_WAIT_CHANNEL &&
            next->phase == SDXI_PHASE_EXECUTE && !next->channel) {
            lend(channel, next);
            link->stalled_at = now_of(next);
        }
    }
}

/* Lets go of its channel, if any. What is under way there runs its course. */
void sdxi_link_forget(struct sdxi_cxt *cxt)
{
    struct sdxi_channel *channel = cxt->channel;

    if (!channel)
        return;
    cxt->channel = NULL;
    channel->holder = NULL;
    pass_on(channel);
    sdxi_link_unref(channel->link);
}

/* It waits for a page, and others may have the channel if that is at rest. */
void sdxi_link_yield(struct sdxi_cxt *cxt)
{
    const struct sdxi_channel *channel = cxt->channel;
    /* What a copy has read ahead it can read again, but not so an atomic. */
    bool owes_result = channel->expecting && !cxt->job.applied &&
                       sdxi_desc_op(&cxt->job.desc) >> 8 == SDXI_GRP_ATOMIC;

    if (!channel->post_count && channel->acked == channel->sent &&
        !channel->failure && !owes_result)
        sdxi_link_forget(cxt);
}

void sdxi_channel_ack(struct sdxi_channel *channel, uint32_t len)
{
    channel->acked += len;
    channel->stalled_at = SDXI_NEVER;
    if (!channel->failure)
        channel->good = channel->acked;
    if (channel->holder)
        sdxi_sched_wake(channel->holder);
    else
        pass_on(channel);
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
        sdxi_sched_wake(channel->holder);
}

static enum sdxi_status fail(struct sdxi_cxt *cxt,
                             enum sdxi_err_sub_step sub_step, int buffer,
                             const char *why)
{
    enum sdxi_op op = sdxi_desc_op(&cxt->job.desc);

    if (op == SDXI_OP_INTR)
        buffer = SDXI_NO_BUFFER;
    else if (op != SDXI_OP_COPY && op != SDXI_OP_REPCOPY)
        buffer = 0;
    return sdxi_fail(cxt, SDXI_ERRV_DSC_BUF, sub_step, buffer,
                     "akey%d leads over the link: %s", buffer == 1, why);
}

/* Returns false when it has waited in vain for long enough. */
static bool stay_patient(struct sdxi_cxt *cxt, uint64_t stalled_at)
{
    uint64_t deadline =
        stalled_at + (cxt->stop ? SDXI_PATIENCE_NS : SDXI_LINK_PATIENCE_NS);

    if (now_of(cxt) < deadline) {
        sdxi_sched_wake_at(cxt, deadline);
        return true;
    }
    if (cxt->stop)
        sdxi_cxt_give_up(cxt);
    return false;
}

/* For an answer on its channel, or for room to send. */
enum sdxi_status sdxi_link_wait(struct sdxi_cxt *cxt)
{
    struct sdxi_channel *channel = cxt->channel;

    channel->stalled_at = sdxi_min(channel->stalled_at, now_of(cxt));
    if (stay_patient(cxt, channel->stalled_at))
        return sdxi_cxt_wait(cxt, SDXI_WAIT_PEER);
    if (!cxt->stop)
        sdxi_channel_fail(channel, "the peer does not answer",
                          SDXI_ERR_SUB_ACCESS, channel->buffer);
    return SDXI_AGAIN;
}

static enum sdxi_status acquire(struct sdxi_cxt *cxt,
                                const struct sdxi_ref *ref)
{
    struct sdxi_link *link = cxt->fn->group->link;

    if (!link->greeted)
        return fail(cxt, SDXI_ERR_SUB_ACCESS, ref->buffer, "the link is down");
    for (unsigned int i = 0; i < SDXI_WIRE_CHANNELS; i++) {
        if (is_free(&link->channels[i])) {
            sdxi_queue_leave(cxt);
            lend(&link->channels[i], cxt);
            return SDXI_DONE;
        }
    }
    if (!link->waiting.head)
        link->stalled_at = now_of(cxt);
    if (stay_patient(cxt, link->stalled_at)) {
        sdxi_queue_join(&link->waiting, cxt);
        return sdxi_cxt_wait(cxt, SDXI_WAIT_CHANNEL);
    }
    sdxi_queue_leave(cxt);
    return cxt->stop ? SDXI_AGAIN
                     : fail(cxt, SDXI_ERR_SUB_ACCESS, ref->buffer,
                            "the peer keeps every channel waiting");
}

static bool has_had_its_turn(const struct sdxi_channel *channel)
{
    const struct sdxi_counters *now = &channel->holder->counters;

    return channel->link->waiting.head &&
           (now->bytes - channel->at_start.bytes >= SDXI_WIRE_WINDOW ||
            now->descriptors - channel->at_start.descriptors >=
                SDXI_LINK_POSTS);
}

/* With SDXI_DONE, the current job may send on cxt->channel. */
enum sdxi_status sdxi_link_claim(struct sdxi_cxt *cxt,
                                 const struct sdxi_ref *ref)
{
    struct sdxi_channel *channel = cxt->channel;

    if (sdxi_job_follows_fault(cxt))
        return SDXI_FAILED;
    if (!channel)
        return acquire(cxt, ref);
    channel->in_use = true;
    if (channel->failure)
        /* An earlier job may be the one to blame. */
        return channel->post_count ? SDXI_AGAIN
                                   : fail(cxt, channel->sub_step,
                                          channel->buffer, channel->failure);
    if (!has_had_its_turn(channel))
        return SDXI_DONE;
    if (channel->post_count || channel->acked != channel->sent)
        return sdxi_link_wait(cxt);
    sdxi_link_forget(cxt);
    return SDXI_AGAIN;
}

/* Whether the descriptor just read may start while earlier ones are posted. */
bool sdxi_link_admits(const struct sdxi_cxt *cxt)
{
    const struct sdxi_channel *channel = cxt->channel;
    uint32_t opcode = sdxi_from_le(32, cxt->job.desc.opcode);

    return SDXI_GET(SDXI_DSC_TYPE, opcode) == SDXI_GRP_DMA &&
           !(opcode & (SDXI_DSC_FE | SDXI_DSC_SE)) && !channel->failure &&
           channel->post_count < SDXI_LINK_POSTS && !has_had_its_turn(channel);
}

void sdxi_link_post(struct sdxi_cxt *cxt)
{
    struct sdxi_channel *channel = cxt->channel;
    unsigned int last = channel->first_post + channel->post_count++;

    channel->posts[last % SDXI_LINK_POSTS] =
        (struct sdxi_post){cxt->job, channel->sent};
    channel->in_use = channel->expecting = false;
}

bool sdxi_link_has_answer(const struct sdxi_cxt *cxt)
{
    const struct sdxi_channel *channel = cxt->channel;

    if (!channel->post_count)
        return !channel->in_use;
    return channel->posts[channel->first_post].ticket <= channel->good ||
           channel->failure || cxt->stop == SDXI_STOP_HARD;
}

static enum sdxi_status complete(struct sdxi_cxt *cxt, bool succeeded)
{
    const struct sdxi_channel *channel = cxt->channel;
    enum sdxi_status status;

    if (!succeeded && !cxt->job.incomplete && channel->failure)
        fail(cxt, channel->sub_step, channel->buffer, channel->failure);
    cxt->job.incomplete |= !succeeded;
    if (!succeeded)
        sdxi_loss_note(&cxt->loss, cxt->job.index);
    status = sdxi_ring_flag(cxt);
    return sdxi_not_yet(status) ? status : sdxi_ring_signal(cxt);
}

/* Completes the first posted job, or with none left lets go of the channel. */
enum sdxi_status sdxi_link_retire(struct sdxi_cxt *cxt)
{
    struct sdxi_channel *channel = cxt->channel;
    struct sdxi_post *post = &channel->posts[channel->first_post];
    struct sdxi_job current = cxt->job;
    enum sdxi_status status;

    if (!channel->post_count) {
        sdxi_link_forget(cxt);
        return SDXI_DONE;
    }
    cxt->job = post->job;
    status = complete(cxt, post->ticket <= channel->good);
    cxt->job = current;
    if (!sdxi_not_yet(status)) {
        channel->first_post = (channel->first_post + 1) % SDXI_LINK_POSTS;
        channel->post_count--;
    }
    return status;
}
