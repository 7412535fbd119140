/* SPDX-License-Identifier: MIT */
/* Which context has which watch, and which check runs at which hook. */
#include "rings.h"

#include <stdlib.h>

#include "watch.h"

/*
 * The function cannot see software read a signal. If a copy ends before the
 * next doorbell, software may have waited for it or not. So a few copies are
 * delayed, for far longer than software that does not wait needs to ring again.
 */
#define DELAY_NS              10000000
#define DELAYS_PER_START      8
#define DELAYS_PER_ACTIVATION 128

struct rings {
    struct sdxi_feature feature;
    uint16_t *watch_of; /* by context: the number of its watch plus 1, or 0 */
    struct sdxi_record *records;
    unsigned int used, capacity;
    unsigned int delays;

    /* These describe the start that is in progress. */
    bool start_rings;
    uint64_t start_site;

    struct sdxi_ring_watch watches[];
};

static const struct sdxi_feature_kind rings_kind;

static struct rings *rings_of(struct sdxi_feature *feature)
{
    return SDXI_CONTAINER_OF(feature, struct rings, feature);
}

static struct sdxi_ring_watch *find_watch(struct sdxi_feature *self,
                                          const struct sdxi_cxt *cxt)
{
    struct rings *rings = rings_of(self);
    unsigned int number = rings->watch_of[cxt->id];

    return number ? &rings->watches[number - 1] : NULL;
}

static struct sdxi_ring_watch *spare_watch(struct rings *rings)
{
    if (rings->used < rings->capacity)
        return &rings->watches[rings->used++];
    for (unsigned int i = 0; i < rings->used; i++) {
        struct sdxi_ring_watch *watch = &rings->watches[i];

        if (watch->cxt->phase == SDXI_PHASE_OFF && !watch->cxt->requests) {
            rings->watch_of[watch->cxt->id] = 0;
            return watch;
        }
    }
    return NULL;
}

/* Returns NULL if every watch belongs to another running context. */
static struct sdxi_ring_watch *claim_watch(struct sdxi_feature *self,
                                           struct sdxi_cxt *cxt)
{
    struct rings *rings = rings_of(self);
    struct sdxi_ring_watch *watch = find_watch(self, cxt);
    size_t number;

    if (watch || !(watch = spare_watch(rings)))
        return watch;
    number = watch - rings->watches;
    rings->watch_of[cxt->id] = number + 1;
    *watch = (struct sdxi_ring_watch){
        .cxt = cxt,
        .records = &rings->records[number * SDXI_RECORDS],
        .last.at = SDXI_NEVER,
        .layout = cxt->layout,
    };
    sdxi_watch_from(watch, 0);
    return watch;
}

/* Returns the context's watch if its records are those of the running ring. */
static struct sdxi_ring_watch *active_watch(struct sdxi_feature *self,
                                            const struct sdxi_cxt *cxt)
{
    struct sdxi_ring_watch *watch = find_watch(self, cxt);

    return watch && watch->phase == SDXI_WATCH_ON ? watch : NULL;
}

/* Returns false unless this is the first look at a ring that was loaded. */
static bool begin_watching(struct sdxi_ring_watch *watch)
{
    const struct sdxi_cxt *cxt = watch->cxt;
    bool rung = watch->doorbells.any;

    if (watch->phase != SDXI_WATCH_LOADED)
        return false;
    watch->phase = SDXI_WATCH_ON;
    sdxi_watch_from(watch,
                    sdxi_max(cxt->read_index,
                             cxt->last_job ? cxt->last_job->index + 1 : 0));
    if (rung)
        sdxi_presume_rung(watch);
    return true;
}

static bool same_ring(const struct sdxi_layout *a, const struct sdxi_layout *b)
{
    return a->ring == b->ring && a->ring_entries == b->ring_entries &&
           a->sts == b->sts && a->write_index == b->write_index &&
           a->pasid == b->pasid;
}

static void on_loading(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                       const struct sdxi_layout *layout)
{
    struct sdxi_ring_watch *watch = claim_watch(self, cxt);
    bool running = cxt->phase != SDXI_PHASE_OFF;
    bool started =
        !running && cxt->requests & (SDXI_REQ_START | SDXI_REQ_RESTORE);

    if (!watch)
        return;
    if (same_ring(layout, &watch->layout) && !started) {
        if (!running && watch->phase == SDXI_WATCH_RUNG) {
            watch->phase = SDXI_WATCH_ON;
            return;
        }
        if (running && watch->phase != SDXI_WATCH_OFF)
            return;
    }

    watch->phase = SDXI_WATCH_LOADED;
    watch->layout = *layout;
    watch->started_unrung = started && !rings_of(self)->start_rings;
    watch->start_site = rings_of(self)->start_site;
    sdxi_watch_from(watch, 0);
    if (started)
        watch->last = (struct sdxi_rung){.site = watch->start_site,
                                         .at = sdxi_fn_now(self->fn)};
    else if (running || cxt->rung)
        sdxi_presume_rung(watch);
}

static void on_load_skipped(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                            enum sdxi_walk reached, enum sdxi_cxt_state state)
{
    struct sdxi_ring_watch *watch = find_watch(self, cxt);

    if (watch)
        watch->phase = SDXI_WATCH_OFF;
}

/* Software may set a context running in memory, and then only ring. */
static bool watch_unloaded(struct sdxi_ring_watch *watch)
{
    struct sdxi_cxt *cxt = watch->cxt;
    struct sdxi_layout layout;
    struct sdxi_cxt_sts sts;
    enum sdxi_walk reached;

    if (watch->phase == SDXI_WATCH_RUNG &&
        (cxt->rung ||
         sdxi_doorbell_is_pending(&cxt->task.fn->doorbells, cxt->id)))
        return true;
    watch->phase = SDXI_WATCH_OFF;
    if (cxt->id > sdxi_fn_max_cxt(cxt->task.fn) ||
        sdxi_tables_walk(cxt, &layout, &reached) ||
        reached != SDXI_WALK_FOUND ||
        !sdxi_mem_peek(
            &cxt->task,
            SDXI_REF(NULL, layout.sts, layout.pasid, SDXI_ERRV_CXT_STS), &sts,
            sizeof(sts)) ||
        SDXI_GET(SDXI_CXT_STS_STATE, sts.state) != SDXI_CXTV_RUN)
        return false;

    watch->phase = SDXI_WATCH_RUNG;
    watch->layout = layout;
    watch->started_unrung = false;
    sdxi_watch_from(watch, sdxi_from_le(64, sts.read_index));
    watch->doorbells.next_known = true;
    return true;
}

/* Whether the context runs, with a ring that nothing is about to replace. */
static bool may_judge(struct sdxi_ring_watch *watch)
{
    const struct sdxi_cxt *cxt = watch->cxt;
    const struct sdxi_fn *fn = cxt->task.fn;

    if (fn->state != SDXI_GSV_ACTIVE || fn->must_drop_contexts ||
        cxt->requests || cxt->stop || cxt->error)
        return false;
    if (cxt->phase == SDXI_PHASE_OFF)
        return watch_unloaded(watch);
    begin_watching(watch);
    return watch->phase == SDXI_WATCH_ON;
}

/* The checks make do without the doorbells that the host does not show. */
static void catch_up(struct sdxi_ring_watch *watch)
{
    if (atomic_load(&sdxi_watch_fn(watch)->doorbells.missed))
        sdxi_presume_rung(watch);
}

/* A host that cannot name the code is a test bench, whose clock may stand. */
static void plan_delay(struct rings *rings, struct sdxi_ring_watch *watch)
{
    if (watch->last.site == SDXI_NO_SITE || watch->delays == DELAYS_PER_START ||
        rings->delays == DELAYS_PER_ACTIVATION ||
        !sdxi_is_polled_copy(watch, watch->published - 1))
        return;
    watch->delays++;
    rings->delays++;
    watch->delay_until = watch->last.at + DELAY_NS;
}

static enum sdxi_status on_doorbell_write(struct sdxi_feature *self,
                                          struct sdxi_cxt *cxt, uint64_t value,
                                          unsigned int size)
{
    struct sdxi_ring_watch *watch = claim_watch(self, cxt);
    struct sdxi_fn *fn = self->fn;
    uint64_t site = sdxi_site_now(fn);
    bool whole = size == sizeof(value);

    if (!whole && !fn->config.no_mmio64)
        sdxi_finding(fn, SDXI_CHECK_DOORBELL_WIDTH,
                     sdxi_about_cxt(cxt->id, site),
                     "the doorbell got a write of %u bits", size * 8);
    if (!watch)
        return SDXI_DONE;

    watch->last =
        (struct sdxi_rung){whole ? value : UINT64_MAX, site, sdxi_fn_now(fn)};
    if (may_judge(watch)) {
        catch_up(watch);
        sdxi_check_doorbell(watch);
        plan_delay(rings_of(self), watch);
    } else {
        sdxi_presume_rung(watch);
    }
    return SDXI_DONE;
}

static void on_rung(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_ring_watch *watch = active_watch(self, cxt);

    if (!watch)
        return;
    catch_up(watch);
    if (watch->doorbells.unclear && !cxt->requests && !cxt->stop)
        sdxi_watch_queued(watch);
}

static void on_idle(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_ring_watch *watch = find_watch(self, cxt);

    if (watch && begin_watching(watch))
        sdxi_watch_queued(watch);
}

static void on_slot_read(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    struct sdxi_ring_watch *watch = find_watch(self, job->cxt);
    bool fresh;

    if (!watch)
        return;
    /* An update reads Read_Index again, and software may have moved it. */
    if (job->index > watch->published || job->index < watch->executing) {
        watch->doorbells.any |= watch->phase == SDXI_WATCH_ON;
        watch->phase = SDXI_WATCH_LOADED;
    }
    fresh = begin_watching(watch);

    sdxi_check_slot_read(watch, job);
    catch_up(watch);
    if (job->index == watch->published && sdxi_desc_is_valid(&job->desc))
        sdxi_publish(watch, &job->desc);
    sdxi_announce(watch);
    if (fresh)
        sdxi_watch_queued(watch);
}

static enum sdxi_status on_may_execute(struct sdxi_feature *self,
                                       struct sdxi_cxt_job *job)
{
    struct sdxi_cxt *cxt = job->cxt;
    struct sdxi_ring_watch *watch = active_watch(self, cxt);
    struct sdxi_record *record =
        watch ? sdxi_record_find(watch, job->index) : NULL;

    if (!record)
        return SDXI_DONE;
    if (record->role != SDXI_ROLE_COPY && record->role != SDXI_ROLE_OTHER)
        sdxi_order_end(watch, job->index);

    if (!watch->delay_until || cxt->stop ||
        !sdxi_is_polled_copy(watch, job->index))
        return SDXI_DONE;
    if (sdxi_fn_now(self->fn) >= watch->delay_until) {
        watch->delay_until = 0;
        return SDXI_DONE;
    }
    sdxi_task_wake_at(&cxt->task, watch->delay_until);
    return sdxi_task_wait(&cxt->task, SDXI_WAIT_DELAY);
}

static void on_operands_found(struct sdxi_feature *self,
                              struct sdxi_cxt_job *job,
                              const struct sdxi_operand *operands)
{
    struct sdxi_ring_watch *watch = active_watch(self, job->cxt);

    if (watch)
        sdxi_check_extents(watch, job, operands);
}

static void on_advancing(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    struct sdxi_ring_watch *watch = active_watch(self, job->cxt);

    if (watch && sdxi_record_find(watch, job->index))
        sdxi_check_slot_at_advance(watch, job);
}

static void on_signalling(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    struct sdxi_ring_watch *watch = active_watch(self, job->cxt);
    struct sdxi_record *record =
        watch ? sdxi_record_find(watch, job->index) : NULL;

    if (record) {
        record->signalling = true;
        sdxi_order_end(watch, job->index);
    }
}

static void on_signalled(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                         uint64_t old)
{
    struct sdxi_ring_watch *watch = active_watch(self, job->cxt);

    if (watch && !job->failed)
        sdxi_check_signal(watch, job->index, old);
}

static void on_stopping(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_ring_watch *watch = find_watch(self, cxt);

    if (!watch || cxt->error)
        return;
    /* A start with dv = 1 has rung for whatever a first look would find. */
    if (begin_watching(watch) && !watch->started_unrung)
        return;
    if (watch->phase == SDXI_WATCH_ON)
        sdxi_check_rung_at_stop(watch);
}

static void release_stopped(struct rings *rings, struct sdxi_span cxts)
{
    for (unsigned int i = 0; i < rings->used; i++) {
        struct sdxi_ring_watch *watch = &rings->watches[i];

        if (watch->cxt->phase == SDXI_PHASE_OFF &&
            sdxi_span_has(cxts, watch->cxt->id))
            sdxi_check_rung_at_release(watch);
    }
}

static void on_admin_begins(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    struct rings *rings = rings_of(self);
    const struct sdxi_desc *desc = &job->desc;
    enum sdxi_op op = sdxi_desc_op(desc);

    if (op == SDXI_OP_CXT_UPD)
        release_stopped(rings,
                        (struct sdxi_span){sdxi_from_le(16, desc->cxt_start),
                                           sdxi_from_le(16, desc->cxt_end)});
    if (op == SDXI_OP_CXT_START_NM || op == SDXI_OP_CXT_START_RS) {
        rings->start_rings = sdxi_from_le(32, desc->param) & SDXI_ADMIN_DV;
        rings->start_site = sdxi_site_of_descriptor(job->cxt, job->index);
    }
}

static void on_contexts_dropped(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct rings *rings = rings_of(self);

    for (unsigned int i = 0; i < rings->used; i++) {
        rings->watches[i].phase = SDXI_WATCH_OFF;
        sdxi_watch_from(&rings->watches[i], 0);
    }
}

static void on_state_changed(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct rings *rings = rings_of(self);

    if (fn->state != SDXI_GSV_INIT)
        return;
    rings->delays = 0;
    /* The next driver is not to blame for what the last one left unrung. */
    for (unsigned int i = 0; i < rings->used; i++)
        rings->watches[i].doorbells.unrung = SDXI_NO_INDEX;
}

static const struct sdxi_hooks hooks = {
    .state_changed = on_state_changed,
    .contexts_dropped = on_contexts_dropped,
    .load_skipped = on_load_skipped,
    .loading = on_loading,
    .doorbell_write = on_doorbell_write,
    .rung = on_rung,
    .idle = on_idle,
    .stopping = on_stopping,
    .slot_read = on_slot_read,
    .may_execute = on_may_execute,
    .advancing = on_advancing,
    .signalling = on_signalling,
    .signalled = on_signalled,
    .operands_found = on_operands_found,
    .admin_begins = on_admin_begins,
};

static void free_rings(struct sdxi_feature *self)
{
    struct rings *rings = rings_of(self);

    free(rings->watch_of);
    free(rings->records);
    free(rings);
}

static const struct sdxi_feature_kind rings_kind = {"the checks of rings",
                                                    free_rings};

bool sdxi_rings_attach(struct sdxi_fn *fn)
{
    size_t capacity = sdxi_min(fn->config.contexts, SDXI_WATCHED_RINGS);
    struct rings *rings =
        calloc(1, sizeof(*rings) + capacity * sizeof(rings->watches[0]));

    if (!rings)
        return false;
    rings->capacity = capacity;
    rings->watch_of = calloc(fn->config.contexts, sizeof(*rings->watch_of));
    /* A record is written before it is read, so idle ones cost no memory. */
    rings->records = malloc(capacity * SDXI_RECORDS * sizeof(*rings->records));
    sdxi_feature_attach(fn, &rings->feature, &rings_kind, &hooks);
    return rings->watch_of && rings->records;
}

void sdxi_rings_restart(struct sdxi_fn *fn)
{
    struct sdxi_feature *self = sdxi_feature_find(fn, &rings_kind);

    on_contexts_dropped(self, fn);
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        if (fn->cxts[id].phase != SDXI_PHASE_OFF)
            on_loading(self, &fn->cxts[id], &fn->cxts[id].layout);
}

void sdxi_rings_release(struct sdxi_fn *fn)
{
    release_stopped(rings_of(sdxi_feature_find(fn, &rings_kind)),
                    (struct sdxi_span){0, UINT32_MAX});
}

static const struct sdxi_record *find_record(const struct sdxi_cxt *cxt,
                                             uint64_t index)
{
    struct sdxi_feature *self = sdxi_feature_find(cxt->task.fn, &rings_kind);
    struct sdxi_ring_watch *watch = self ? find_watch(self, cxt) : NULL;

    return watch ? sdxi_record_find(watch, index) : NULL;
}

uint64_t sdxi_site_of_descriptor(const struct sdxi_cxt *cxt, uint64_t index)
{
    const struct sdxi_record *record = find_record(cxt, index);

    return record ? record->site : SDXI_NO_SITE;
}

uint64_t sdxi_time_of_descriptor(const struct sdxi_cxt *cxt, uint64_t index)
{
    const struct sdxi_record *record = find_record(cxt, index);

    return record ? record->rung_at : SDXI_NEVER;
}
