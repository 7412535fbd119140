/* SPDX-License-Identifier: MIT */
/*
 * Checks of how software starts, changes and frees a context. A function may
 * cache its table entries from its start until a CXT_UPD and a SYNC.
 */
#include <stdio.h>

#include "../../core/names.h"
#include "checker.h"

/*
 * The tables are read at a context's first doorbells, and then at one in this
 * many, since a change stays to be seen and reading them costs time.
 */
#define DOORBELLS_PER_LOOK 64

static bool same_memory(const struct sdxi_layout *a,
                        const struct sdxi_layout *b)
{
    return a->ring == b->ring && a->sts == b->sts &&
           a->write_index == b->write_index;
}

static bool same_level_1(const struct sdxi_layout *a,
                         const struct sdxi_layout *b)
{
    return a->akeys == b->akeys && a->akey_sz == b->akey_sz &&
           a->pasid == b->pasid && a->op_groups == b->op_groups &&
           a->max_buffer == b->max_buffer;
}

static bool same_layout(const struct sdxi_layout *a,
                        const struct sdxi_layout *b)
{
    return same_memory(a, b) && a->ring_entries == b->ring_entries &&
           same_level_1(a, b);
}

static const char *invalid_entry(enum sdxi_walk reached)
{
    return sdxi_step_object(SDXI_ERRV_CXT_L2 + reached);
}

struct sdxi_subject sdxi_about_request(struct sdxi_feature *self,
                                       const struct sdxi_cxt *cxt)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);
    uint64_t site =
        sdxi_site_now(self->fn) ?: life->cxts[cxt->id].doorbell_site;

    if (cxt->requests & SDXI_REQ_STOP_FN)
        site = life->request_site;
    else if (cxt->requests || life->cxts[cxt->id].started_alone)
        site = life->admin_site;
    return sdxi_about_cxt(cxt->id, site);
}

#define report(self, cxt, check, ...)            \
    sdxi_finding((self)->fn, SDXI_CHECK_##check, \
                 sdxi_about_request(self, cxt), __VA_ARGS__)

bool sdxi_cxt_has_run(struct sdxi_feature *self, const struct sdxi_cxt *cxt)
{
    return sdxi_cxt_life_of(self, cxt)->activation >
           sdxi_life_of(self)->reset_at;
}

static bool has_run_since_activation(struct sdxi_feature *self,
                                     const struct sdxi_cxt *cxt)
{
    return sdxi_cxt_life_of(self, cxt)->activation ==
           sdxi_life_of(self)->activation;
}

/* Reports memory that was taken back from a stopped context too early. */
static void check_released(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                           const char *evidence)
{
    static const char *const omissions[] = {
        [SDXI_AWAITS_UPDATE] = "no CXT_UPD followed its stop",
        [SDXI_AWAITS_SYNC] = "no SYNC followed its CXT_UPD",
        [SDXI_UPDATED_TOO_SOON] = "it was still valid at its last CXT_UPD",
    };
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    if (has_run_since_activation(self, cxt) && life->release != SDXI_RELEASED)
        sdxi_finding(self->fn, SDXI_CHECK_CONTEXT_NOT_UPDATED,
                     sdxi_about_cxt(cxt->id, life->stop_site),
                     "%s, but %s: the function may still use its old memory",
                     evidence, omissions[life->release]);
    life->release = SDXI_RELEASED;
}

static void report_invalid_while_running(struct sdxi_feature *self,
                                         struct sdxi_cxt *cxt,
                                         enum sdxi_walk reached)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    if (!life->change_reported)
        report(self, cxt, CONTEXT_NOT_STOPPED,
               "%s became invalid while the context was %s",
               invalid_entry(reached),
               cxt->stop ? "still stopping" : "running");
    life->change_reported = true;
    life->release = SDXI_RELEASED;
}

static void check_ignored(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                          enum sdxi_walk reached, enum sdxi_cxt_state state)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);
    bool found = reached == SDXI_WALK_FOUND;
    char why[64];

    if (found)
        snprintf(why, sizeof(why), "CXT_STS.state is %s",
                 sdxi_cxt_state_name(state));
    else
        snprintf(why, sizeof(why), "%s is not valid (vl = 0)",
                 invalid_entry(reached));

    /* The flag outlasts a start that ended in a fault. */
    if (life->started_alone && cxt->requests & SDXI_REQ_START) {
        if (!found || !life->has_pasid)
            report(self, cxt, START_IGNORED, "CXT_START_NM does nothing: %s",
                   why);
    } else if (!life->rung_while_off || cxt->requests) {
        return;
    } else if (cxt->id == SDXI_ADMIN_CXT) {
        if (!has_run_since_activation(self, cxt))
            report(self, cxt, ADMIN_NOT_RUNNING,
                   "its doorbell does nothing: %s", why);
    } else if (!sdxi_cxt_has_run(self, cxt)) {
        /* Once it has run, a doorbell may lose a race with a stop. */
        report(self, cxt, DOORBELL_IGNORED, "its doorbell does nothing: %s",
               why);
    }
}

void sdxi_check_load_skipped(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                             enum sdxi_walk reached, enum sdxi_cxt_state state)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    if (cxt->phase != SDXI_PHASE_OFF) {
        report_invalid_while_running(self, cxt, reached);
        return;
    }
    /* An update may have been on its way when a stuck function was stopped. */
    if (cxt->requests & SDXI_REQ_STOP_FN &&
        has_run_since_activation(self, cxt) &&
        sdxi_life_of(self)->admin_was_idle) {
        sdxi_check_stale_use(self, cxt);
        if (reached != SDXI_WALK_FOUND)
            check_released(self, cxt, "it has been made invalid");
    }
    /* Reading first keeps the host from allocating the unused records. */
    if (life->started_alone || life->rung_while_off) {
        check_ignored(self, cxt, reached, state);
        life->started_alone = life->rung_while_off = false;
    }
}

static void check_ring_size(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                            uint32_t entries)
{
    /* A size of 0 is a fault, which the context reports itself. */
    if (!entries || entries >= SDXI_MIN_RING_ENTRIES)
        return;
    if (entries >= 10 && entries < 32 && entries != 16)
        report(self, cxt, RING_SIZE_LOGARITHM,
               "ds_ring_sz is %" PRIu32 ", so the ring has %" PRIu32
               " entries, and not %" PRIu32,
               entries, entries, (uint32_t)1 << entries);
    else
        report(self, cxt, SMALL_RING, "ds_ring_sz is only %" PRIu32, entries);
}

static void check_start(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                        const struct sdxi_layout *layout)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    /* Valid entries may have been changed, if an update and a SYNC followed. */
    if (life->release != SDXI_UPDATED_TOO_SOON &&
        (!same_memory(layout, &cxt->layout) ||
         layout->akeys != cxt->layout.akeys))
        check_released(self, cxt, "it starts again in other memory");
    /* A function stop loads a context that nobody has used, only to stop it. */
    if (!(cxt->requests & SDXI_REQ_STOP_FN) &&
        (layout->ring != cxt->layout.ring ||
         layout->ring_entries != cxt->layout.ring_entries))
        check_ring_size(self, cxt, layout->ring_entries);

    life->activation = sdxi_life_of(self)->activation;
    life->release = SDXI_AWAITS_UPDATE;
    life->stop_site = SDXI_NO_SITE;
    life->doorbells = 0;
    life->update_open = life->unsynced = life->stale_use.pending = false;
    sdxi_key_cache_clear(&life->akeys);
}

/* A running context takes other entries, at an update or at another start. */
static void check_reload(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                         const struct sdxi_layout *layout)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    if (cxt->requests & SDXI_REQ_UPDATE) {
        life->unsynced = life->update_open;
        if (life->update_level == SDXI_UPD_CTL &&
            !same_level_1(layout, &cxt->layout))
            report(self, cxt, UPDATE_LEVEL,
                   "its level-1 entry has changed, but CXT_UPD has level 4, "
                   "which covers only CXT_CTL");
    } else if (!same_memory(layout, &cxt->layout) && !life->change_reported) {
        report(self, cxt, CONTEXT_NOT_STOPPED,
               "it is started in other memory, but was never stopped");
    }
    if (layout->akeys != cxt->layout.akeys)
        sdxi_key_cache_clear(&life->akeys);
}

void sdxi_check_loading(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                        const struct sdxi_layout *layout)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    if (cxt->phase == SDXI_PHASE_OFF)
        check_start(self, cxt, layout);
    else if (!same_layout(layout, &cxt->layout))
        check_reload(self, cxt, layout);
    life->started_alone = life->rung_while_off = false;
    life->change_reported = false;
}

/* Returns false if the tables cannot be read now. */
static bool peek_tables(struct sdxi_cxt *cxt, struct sdxi_layout *layout,
                        enum sdxi_walk *reached)
{
    struct sdxi_turn *turn = &cxt->task.fn->turn;
    bool was_peeking = turn->peeking;
    enum sdxi_status status;

    turn->peeking = true;
    status = sdxi_tables_walk(cxt, layout, reached);
    turn->peeking = was_peeking;
    return !status;
}

/* Returns whether the context is known to have its tables unchanged. */
static bool check_tables(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);
    struct sdxi_layout layout;
    enum sdxi_walk reached;

    if (life->change_reported || cxt->requests & SDXI_REQ_UPDATE ||
        sdxi_life_of(self)->abandoned || !peek_tables(cxt, &layout, &reached))
        return false;
    if (reached != SDXI_WALK_FOUND) {
        report_invalid_while_running(self, cxt, reached);
    } else if (life->update_open) {
        life->unsynced |= !same_layout(&layout, &cxt->layout);
    } else if (!same_layout(&layout, &cxt->layout)) {
        life->change_reported = true;
        report(self, cxt, TABLES_CHANGED,
               "%s changed while it runs, with no CXT_UPD: the function still "
               "uses the old one",
               same_level_1(&layout, &cxt->layout) ? "its CXT_CTL"
                                                   : "its level-1 entry");
    }
    return !life->change_reported;
}

void sdxi_check_tables_at_doorbell(struct sdxi_feature *self,
                                   struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    if (self->fn->state != SDXI_GSV_ACTIVE || self->fn->must_drop_contexts ||
        cxt->phase != SDXI_PHASE_RUNNING || cxt->requests || cxt->stop ||
        cxt->error || sdxi_cxt_is_a_process(cxt))
        return;
    if (++life->doorbells < DOORBELLS_PER_LOOK ||
        life->doorbells % DOORBELLS_PER_LOOK == 0 || life->update_open)
        check_tables(self, cxt);
    if (life->unsynced)
        report(self, cxt, UPDATE_NOT_SYNCED,
               "it was rung after a CXT_UPD with no SYNC: the function may "
               "still use its old table entries");
    life->unsynced = false;
}

static void check_state_unchanged(struct sdxi_feature *self,
                                  struct sdxi_cxt *cxt)
{
    enum sdxi_cxt_state state;
    sdxi_le64 word;

    if (sdxi_cxt_is_a_process(cxt) ||
        !sdxi_mem_peek(&cxt->task,
                       SDXI_REF(NULL, cxt->layout.sts, cxt->layout.pasid,
                                SDXI_ERRV_CXT_STS),
                       &word, sizeof(word)))
        return;
    state = SDXI_GET(SDXI_CXT_STS_STATE, sdxi_from_le(64, word));
    if (state != cxt->state)
        report(self, cxt, STATE_OVERWRITTEN,
               "CXT_STS.state was set to %s while the context was running",
               sdxi_cxt_state_name(state));
}

void sdxi_check_stopping(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    /* An update may have been on its way when a stuck function was stopped. */
    if (cxt->error ||
        (cxt->requests & SDXI_REQ_STOP_FN &&
         !sdxi_life_of(self)->admin_was_idle) ||
        !check_tables(self, cxt))
        return;
    check_state_unchanged(self, cxt);
    sdxi_watch_akeys_at_stop(self, cxt, sdxi_about_request(self, cxt).site);
    sdxi_check_stale_use(self, cxt);
}

void sdxi_watch_cxt_update(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                           struct sdxi_cxt_job *job)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);
    struct sdxi_fn *fn = sdxi_job_fn(job);
    struct sdxi_layout layout;
    enum sdxi_walk reached;

    life->update_open = true;
    life->update_level =
        SDXI_GET(SDXI_ADMIN_LEVEL, sdxi_from_le(32, job->desc.param));
    if (life->release == SDXI_RELEASED ||
        (cxt->phase == SDXI_PHASE_RUNNING && !cxt->stop && !cxt->error))
        return;
    life->release = SDXI_AWAITS_SYNC;
    life->stop_site = sdxi_life_of(self)->admin_site;
    /* A VF's tables cannot be read in a turn of its PF. */
    life->valid_at_update = fn == self->fn && fn->turn.budget > 0 &&
                            peek_tables(cxt, &layout, &reached) &&
                            reached == SDXI_WALK_FOUND;
}

void sdxi_watch_cxt_sync(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    life->update_open = life->unsynced = false;
    if (life->release == SDXI_AWAITS_SYNC)
        life->release =
            life->valid_at_update ? SDXI_UPDATED_TOO_SOON : SDXI_RELEASED;
}
