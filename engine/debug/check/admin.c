/* SPDX-License-Identifier: MIT */
/* Checks of admin operations, and of the SYNC that belongs to each. */
#include "../../core/operation.h"
#include "checker.h"

#define EVERYTHING ((struct sdxi_span){0, UINT16_MAX})
#define NO_FILTER  (-1)

static const char *const filter_names[] = {
    [SDXI_SYNC_CXT] = "CXT",   [SDXI_SYNC_STOP] = "STOP",
    [SDXI_SYNC_AKEY] = "AKEY", [SDXI_SYNC_RKEY] = "RKEY",
    [SDXI_SYNC_FN] = "FN",
};

/* An admin operation's fields. A range that it does not have is EVERYTHING. */
struct admin_op {
    enum sdxi_op op;
    unsigned int level; /* of a CXT_UPD, or the filter of a SYNC */
    struct sdxi_span cxts, keys;
};

/* Returns the filter of the SYNC that waits for an operation, or NO_FILTER. */
static int filter_for(enum sdxi_op op)
{
    switch (op) {
    case SDXI_OP_CXT_UPD:
    case SDXI_OP_CXT_START_NM:
    case SDXI_OP_CXT_START_RS:
        return SDXI_SYNC_CXT;
    case SDXI_OP_CXT_STOP:
        return SDXI_SYNC_STOP;
    case SDXI_OP_AKEY_UPD:
        return SDXI_SYNC_AKEY;
    case SDXI_OP_RKEY_UPD:
        return SDXI_SYNC_RKEY;
    case SDXI_OP_FN_UPD:
        return SDXI_SYNC_FN;
    default:
        return NO_FILTER;
    }
}

static struct admin_op decode(const struct sdxi_desc *desc)
{
    struct admin_op admin = {
        .op = sdxi_desc_op(desc),
        .level = SDXI_GET(SDXI_ADMIN_LEVEL, sdxi_from_le(32, desc->param)),
        .cxts = EVERYTHING,
        .keys = EVERYTHING,
    };
    int filter =
        admin.op == SDXI_OP_SYNC ? (int)admin.level : filter_for(admin.op);

    if (filter != NO_FILTER && filter < SDXI_SYNC_RKEY)
        admin.cxts = (struct sdxi_span){sdxi_from_le(16, desc->cxt_start),
                                        sdxi_from_le(16, desc->cxt_end)};
    if (admin.op == SDXI_OP_AKEY_UPD || admin.op == SDXI_OP_RKEY_UPD)
        admin.keys = (struct sdxi_span){sdxi_from_le(16, desc->key_start),
                                        sdxi_from_le(16, desc->key_end)};
    return admin;
}

/* The finding is the subject's, whose PF may not be strict. */
#define report(self, job, check, ...)                                 \
    sdxi_finding((self)->fn, SDXI_CHECK_##check, sdxi_about_job(job), \
                 __VA_ARGS__)

static bool check_range(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                        const char *name, struct sdxi_span range)
{
    if (range.first > range.last)
        report(self, job, EMPTY_RANGE,
               "%s_start is %" PRIu32 " and %s_end is %" PRIu32
               ", so it does nothing",
               name, range.first, name, range.last);
    return range.first <= range.last;
}

static void check_single_start(struct sdxi_feature *self,
                               struct sdxi_cxt_job *job, uint32_t id)
{
    if (id <= sdxi_fn_max_cxt(self->fn))
        sdxi_life_of(self)->cxts[id].started_alone =
            self->fn->state == SDXI_GSV_ACTIVE;
    else
        report(self, job, START_IGNORED,
               "it does nothing: context %" PRIu32 " is past MMIO_CTL2.max_cxt",
               id);
}

static void await_sync(struct sdxi_fn_life *life, const struct admin_op *admin)
{
    struct sdxi_unsynced *unsynced = &life->unsynced[filter_for(admin->op)];
    struct sdxi_span cxts = admin->cxts;

    if (unsynced->any)
        cxts = (struct sdxi_span){sdxi_min(cxts.first, unsynced->cxts.first),
                                  sdxi_max(cxts.last, unsynced->cxts.last)};
    *unsynced = (struct sdxi_unsynced){true, cxts};
}

/* Returns whether the SYNC waits for any operation. */
static bool match_sync(struct sdxi_fn_life *life, const struct admin_op *sync)
{
    bool matched = false;

    for (unsigned int filter = 0; filter <= SDXI_SYNC_FN; filter++) {
        struct sdxi_unsynced *unsynced = &life->unsynced[filter];

        if (!unsynced->any ||
            (sync->level != filter && sync->level != SDXI_SYNC_FN) ||
            sync->cxts.last < unsynced->cxts.first ||
            sync->cxts.first > unsynced->cxts.last)
            continue;
        matched = true;
        unsynced->any = sync->cxts.first > unsynced->cxts.first ||
                        sync->cxts.last < unsynced->cxts.last;
    }
    return matched;
}

/*
 * Reports a SYNC that follows an update or a stop, and waits for nothing. It is
 * then taken for the SYNC that was meant, so that one mistake is one finding.
 */
static void check_sync(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                       struct admin_op *sync)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);
    int filter = filter_for(life->last_op);
    const char *last = sdxi_op_name(life->last_op);
    struct sdxi_unsynced *meant;

    if (match_sync(life, sync) || filter == NO_FILTER)
        return;
    meant = &life->unsynced[filter];
    if (sync->level != (unsigned int)filter)
        report(self, job, SYNC_MISMATCH,
               "flt is %u (%s), but the %s before it needs %d (%s)",
               sync->level, filter_names[sync->level], last, filter,
               filter_names[filter]);
    else
        report(self, job, SYNC_MISMATCH,
               "it names contexts %" PRIu32 " to %" PRIu32
               ", which leaves out the %s before it",
               sync->cxts.first, sync->cxts.last, last);
    sync->level = filter;
    sync->cxts = meant->cxts;
    meant->any = false;
}

static void apply_to_context(struct sdxi_feature *self,
                             struct sdxi_cxt_job *job,
                             const struct admin_op *admin, struct sdxi_cxt *cxt)
{
    struct sdxi_cxt_life *life = sdxi_cxt_life_of(self, cxt);

    switch (admin->op) {
    case SDXI_OP_CXT_STOP:
        life->stop_site = sdxi_life_of(self)->admin_site;
        sdxi_check_stale_use(self, cxt);
        break;
    case SDXI_OP_CXT_UPD:
        sdxi_watch_cxt_update(self, cxt, job);
        if (admin->level != SDXI_UPD_CTL)
            sdxi_akeys_update(life, admin->keys);
        break;
    case SDXI_OP_AKEY_UPD:
    case SDXI_OP_FN_UPD:
        sdxi_akeys_update(life, admin->keys);
        break;
    case SDXI_OP_SYNC:
        if (admin->level == SDXI_SYNC_STOP || admin->level == SDXI_SYNC_RKEY)
            break;
        sdxi_key_cache_sync(&life->akeys);
        if (admin->level != SDXI_SYNC_AKEY)
            sdxi_watch_cxt_sync(self, cxt);
        break;
    default:
        break;
    }
}

static void apply(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                  const struct admin_op *admin)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);

    if (admin->op == SDXI_OP_RKEY_UPD || admin->op == SDXI_OP_FN_UPD)
        sdxi_key_cache_update(&life->rkeys, admin->keys);
    if (admin->op == SDXI_OP_SYNC && admin->level >= SDXI_SYNC_RKEY)
        sdxi_key_cache_sync(&life->rkeys);

    for (uint32_t id = admin->cxts.first;
         id <= admin->cxts.last && id < self->fn->config.contexts; id++) {
        sdxi_job_fn(job)->turn.budget -= SDXI_VISIT_COST;
        if (life->cxts[id].activation == life->activation)
            apply_to_context(self, job, admin, &self->fn->cxts[id]);
    }
}

void sdxi_check_admin(struct sdxi_feature *self, struct sdxi_cxt_job *job)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);
    struct admin_op admin = decode(&job->desc);
    bool is_start =
        admin.op == SDXI_OP_CXT_START_NM || admin.op == SDXI_OP_CXT_START_RS;
    bool is_sync = admin.op == SDXI_OP_SYNC;

    life->admin_site = sdxi_about_job(job).site;
    /* A SYNC with an unknown filter fails, and ADM_INTR changes nothing. */
    if (is_sync ? admin.level > SDXI_SYNC_FN : admin.op == SDXI_OP_ADM_INTR)
        return;
    if (!check_range(self, job, "cxt", admin.cxts) ||
        !check_range(self, job, "key", admin.keys)) {
        life->last_op = 0;
        return;
    }
    if (admin.op == SDXI_OP_CXT_UPD && admin.level != SDXI_UPD_CTL &&
        admin.level < SDXI_UPD_L1)
        report(self, job, UPDATE_LEVEL, "level is %u: it must be 4, 6 or 7",
               admin.level);
    if (admin.op == SDXI_OP_CXT_START_NM && admin.cxts.first == admin.cxts.last)
        check_single_start(self, job, admin.cxts.first);

    /* A start with a completion block of its own needs no SYNC. */
    if (is_sync)
        check_sync(self, job, &admin);
    else if (!is_start || !sdxi_job_has_block(job))
        await_sync(life, &admin);
    life->last_op = is_sync || is_start ? 0 : admin.op;
    if (!is_start)
        apply(self, job, &admin);
}
