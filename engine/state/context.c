/* SPDX-License-Identifier: MIT */
/* A context and its jobs in the saved state. */
#include "../core/operation.h"
#include "../debug/reorder.h"
#include "../ops/plugin.h"
#include "format.h"

_Static_assert(SDXI_REORDER_WINDOW == SDXI_STATE_MAX_JOBS,
               "a window fits the format, and a saved one fits the job pool");

static void walk_layout(struct sdxi_state_stream *s, struct sdxi_layout *layout)
{
    WALK_BITS(layout->ring, SDXI_CXT_CTL_RING_PTR);
    WALK_BITS(layout->sts, SDXI_CXT_CTL_STS_PTR);
    WALK_BITS(layout->write_index, SDXI_CXT_CTL_WRITE_INDEX_PTR);
    WALK_BITS(layout->akeys, SDXI_L1_AKEY_PTR);
    WALK_UP_TO(layout->ring_entries, UINT32_MAX);
    WALK_UP_TO(layout->op_groups, UINT32_MAX);
    WALK_UP_TO(layout->akey_sz, SDXI_GET(SDXI_L1_AKEY_SZ, UINT64_MAX));
    WALK_UP_TO(layout->max_buffer, SDXI_GET(SDXI_L1_MAX_BUFFER, UINT64_MAX));
    WALK_UP_TO(layout->pasid, SDXI_NO_PASID);
    sdxi_walk_require(s,
                      layout->pasid == SDXI_NO_PASID ||
                          layout->pasid <=
                              SDXI_GET(SDXI_L1_CXT_PASID, UINT64_MAX),
                      "PASID");
}

void sdxi_walk_cxt_fields(struct sdxi_state_stream *s, struct sdxi_cxt *cxt)
{
    WALK_SET(cxt->requests, sdxi_saved_requests);
    WALK_CHOICE(cxt->stop, sdxi_saved_stops);
    WALK_BITS(cxt->state, SDXI_CXT_STS_STATE);
    WALK_BITS(cxt->stop_state, SDXI_CXTV_STOP_SW | SDXI_CXTV_STOP_FN);
    WALK_CHOICE(cxt->task.wait, sdxi_saved_waits);
    WALK_FLAG(cxt->rung);
    WALK_FLAG(cxt->freshly_rung);
    WALK_TIME(cxt->task.give_up_at);
    WALK(cxt->read_index);
    WALK(cxt->write_index);
    WALK(cxt->error);
    WALK(cxt->error_index);
    WALK(cxt->counters.descriptors);
    WALK(cxt->counters.bytes);
    WALK(cxt->counters.errors);
    walk_layout(s, &cxt->layout);
}

void sdxi_walk_job_progress(struct sdxi_state_stream *s,
                            struct sdxi_cxt_job *job)
{
    sdxi_walk_bytes(s, &job->desc, sizeof(job->desc));
    WALK(job->index);
    WALK_UP_TO(job->offset, SDXI_BUFFER_BYTES(SDXI_MAX_BUFFER_LIMIT));
    WALK(job->result);
    WALK_TIME(job->not_before);
    WALK_UP_TO(job->vector, UINT16_MAX);
    WALK_FLAG(job->applied);
}

static void walk_saved(struct sdxi_state_stream *s,
                       struct sdxi_saved_cxt *saved)
{
    WALK_CHOICE(saved->cxt.phase, sdxi_saved_phases);
    sdxi_walk_cxt_fields(s, &saved->cxt);
    WALK_FLAG(saved->cxt.update_deferred);
    WALK_UP_TO(saved->job_count, SDXI_STATE_MAX_JOBS);
    WALK_UP_TO(saved->current, saved->job_count);
    for (unsigned int i = 0; i < saved->job_count; i++) {
        struct sdxi_cxt_job *job = &saved->jobs[i];

        sdxi_walk_job_progress(s, job);
        WALK_SET(job->todo, sdxi_saved_stages);
        WALK_FLAG(job->failed);
        WALK_FLAG(job->withdrawn);
        WALK_FLAG(job->marked_to_fail);
        WALK_FLAG(job->buffers_shown);
        if (s->version >= 3) {
            WALK_UP_TO(job->parts, UINT32_MAX);
            WALK_UP_TO(saved->state_sizes[i], SDXI_PLUGIN_STATE_BYTES);
            sdxi_walk_bytes(s, saved->states[i], saved->state_sizes[i]);
        }
    }
}

/* Before version 3, the first VF had a vf_num of 1, and none had 0. */
static void count_vfs_from_0(struct sdxi_desc *desc)
{
    uint32_t param = sdxi_from_le(32, desc->param);

    if (sdxi_desc_type(desc) == SDXI_GRP_ADMIN && param & SDXI_ADMIN_VF)
        desc->param = sdxi_to_le(32, param - SDXI_PUT(SDXI_ADMIN_VF_NUM, 1));
}

static void check_jobs(struct sdxi_state_stream *s,
                       const struct sdxi_saved_cxt *saved)
{
    sdxi_walk_require(
        s, !saved->job_count || saved->cxt.phase == SDXI_PHASE_RUNNING,
        "descriptor in flight");
    for (unsigned int i = 0; i < saved->job_count; i++) {
        const struct sdxi_cxt_job *job = &saved->jobs[i];

        sdxi_walk_require(s, job->todo, "descriptor in flight");
        sdxi_walk_require(s,
                          !(job->todo & SDXI_STAGE_NOTIFY) ||
                              job->vector < s->fn->config.vectors,
                          "vector");
    }
}

static void check_saved(struct sdxi_state_stream *s,
                        const struct sdxi_saved_cxt *saved)
{
    const struct sdxi_cxt *cxt = &saved->cxt;

    sdxi_walk_require(s, !cxt->stop || cxt->phase != SDXI_PHASE_OFF, "stop");
    sdxi_walk_require(s, cxt->task.give_up_at <= s->now + SDXI_STOP_TIMEOUT_NS,
                      "time-out");
    check_jobs(s, saved);
}

static void copy_jobs_out(struct sdxi_saved_cxt *saved,
                          const struct sdxi_cxt *cxt)
{
    FOR_EACH_JOB (job, cxt) {
        unsigned int place = saved->job_count++;
        uint8_t *state;

        saved->jobs[place] = *job;
        saved->state_sizes[place] = sdxi_plugin_state(job, &state);
        if (saved->state_sizes[place])
            memcpy(saved->states[place], state, saved->state_sizes[place]);
        if (job == cxt->current)
            saved->current = saved->job_count;
    }
}

/* The context has been dropped, so it has no job and is in no queue. */
static void install(struct sdxi_cxt *cxt, const struct sdxi_saved_cxt *saved)
{
    struct sdxi_fn *fn = cxt->task.fn;

    *cxt = saved->cxt;
    fn->loaded += cxt->phase != SDXI_PHASE_OFF;
    fn->requested += cxt->requests != 0;
    for (unsigned int i = 0; i < saved->job_count; i++) {
        struct sdxi_cxt_job *job = sdxi_job_prepare(cxt), *next = job->next;
        uint8_t *state;
        size_t state_size;

        *job = saved->jobs[i];
        job->cxt = cxt;
        job->next = next;
        job->op = sdxi_op_find(fn->op_groups, sdxi_desc_op(&job->desc));
        state_size = sdxi_plugin_state(job, &state);
        if (state_size)
            memcpy(state, saved->states[i], state_size);
        sdxi_job_add(job);
        if (i + 1 == saved->current)
            cxt->current = job;
    }
    sdxi_order_fit(cxt);
}

void sdxi_walk_context(struct sdxi_state_stream *s, struct sdxi_cxt *cxt)
{
    struct sdxi_saved_cxt saved = {.cxt = *cxt};

    if (s->pass == SDXI_PASS_SAVE) {
        /* Any other order is the link's, whose far end cannot be saved. */
        s->failed |= cxt->order != cxt->usual_order;
        if (s->failed)
            return;
        copy_jobs_out(&saved, cxt);
    }
    if (s->version == 1)
        sdxi_read_version_1_context(s, &saved);
    else
        walk_saved(s, &saved);
    for (unsigned int i = 0; s->version < 3 && i < saved.job_count; i++)
        count_vfs_from_0(&saved.jobs[i].desc);
    check_saved(s, &saved);
    if (s->pass == SDXI_PASS_LOAD)
        install(cxt, &saved);
}
