/* SPDX-License-Identifier: MIT */
/*
 * Function groups. A context reaches another function's memory in its own turn,
 * through that function's host, so a remote copy costs what a local one does.
 * It keeps nothing of the target from one turn to the next.
 */
#include <stdlib.h>

#include "../core/job.h"
#include "../core/peers.h"
#include "member.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define FOR_EACH_MEMBER(member, fn_group)                                      \
    for (struct sdxi_member *member = (fn_group) ? (fn_group)->members : NULL; \
         member; member = member->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static struct sdxi_member *member_of_feature(struct sdxi_feature *feature)
{
    return SDXI_CONTAINER_OF(feature, struct sdxi_member, feature);
}

static void free_member(struct sdxi_feature *self)
{
    free(member_of_feature(self));
}

static const struct sdxi_feature_kind member_kind = {"function group",
                                                     free_member};

struct sdxi_member *sdxi_member_of(const struct sdxi_fn *fn)
{
    return member_of_feature(sdxi_feature_find(fn, &member_kind));
}

static struct sdxi_fn_group *fn_group_of(const struct sdxi_fn *fn)
{
    return sdxi_member_of(fn)->fn_group;
}

static void wake_waiters(struct sdxi_fn_group *fn_group)
{
    if (fn_group)
        sdxi_task_queue_wake(&fn_group->waiting);
}

void sdxi_fn_join(struct sdxi_fn *fn, struct sdxi_fn_group *fn_group)
{
    struct sdxi_member *member = sdxi_member_of(fn);

    member->fn_group = fn_group;
    member->next = fn_group->members;
    fn_group->members = member;
    fn->in_fn_group = true;
}

void sdxi_fn_leave(struct sdxi_fn *fn)
{
    struct sdxi_member *member = sdxi_member_of(fn);
    struct sdxi_member **place = &member->fn_group->members;

    sdxi_fn_reset(fn);
    SDXI_NOTIFY(fn, leaving_fn_group, fn);
    /* All leave their queues first, so that none gets what another lets go. */
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        sdxi_task_queue_leave(&fn->cxts[id].task);
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        sdxi_cxt_release(&fn->cxts[id]);
    while (*place != member)
        place = &(*place)->next;
    *place = member->next;
    wake_waiters(member->fn_group);
    member->fn_group = NULL;
    fn->in_fn_group = false;
}

struct sdxi_fn *sdxi_fn_group_find(const struct sdxi_fn *fn, uint32_t sfunc)
{
    struct sdxi_fn_group *fn_group = fn_group_of(fn);

    FOR_EACH_MEMBER (member, fn_group)
        if (member->feature.fn->config.sfunc == sfunc)
            return member->feature.fn;
    return NULL;
}

static struct sdxi_fn *find_vf(const struct sdxi_fn *pf, uint16_t vf_num)
{
    uint32_t number = vf_num + 1;
    struct sdxi_fn *vf = sdxi_fn_group_find(pf, pf->config.sfunc + number);

    return vf && vf->config.vf_num == number ? vf : NULL;
}

struct sdxi_fn *sdxi_pf_of(struct sdxi_fn *fn)
{
    const struct sdxi_config *config = &fn->config;

    return config->vf_num
               ? sdxi_fn_group_find(fn, config->sfunc - config->vf_num)
               : fn;
}

struct sdxi_fn *sdxi_next_vf(const struct sdxi_fn *pf, const struct sdxi_fn *fn)
{
    const struct sdxi_fn_group *fn_group = fn_group_of(pf);
    struct sdxi_member *member;

    if (!fn_group)
        return NULL;
    member = fn == pf ? fn_group->members : sdxi_member_of(fn)->next;
    for (; member; member = member->next) {
        const struct sdxi_config *config = &member->feature.fn->config;

        if (config->vf_num &&
            config->sfunc - config->vf_num == pf->config.sfunc)
            return member->feature.fn;
    }
    return NULL;
}

enum sdxi_status sdxi_fn_group_wait(struct sdxi_task *task,
                                    enum sdxi_wait reason)
{
    sdxi_task_queue_join(&fn_group_of(task->fn)->waiting, task);
    return sdxi_task_wait(task, reason);
}

/* Two targets that share a bit merely cancel some turns for each other. */
static uint64_t target_bit(const struct sdxi_fn *fn)
{
    return SDXI_BIT(fn->config.sfunc % 64);
}

void sdxi_fn_group_depend(struct sdxi_fn *fn, const struct sdxi_fn *target)
{
    sdxi_member_of(fn)->targets |= target_bit(target);
    fn->turn.remote = true;
}

void sdxi_rkeys_invalidate(struct sdxi_fn *fn)
{
    struct sdxi_fn_group *fn_group = fn_group_of(fn);

    FOR_EACH_MEMBER (member, fn_group)
        if (member->targets & target_bit(fn))
            member->feature.fn->turn.cancelled = member->uses_old_rkey = true;
    wake_waiters(fn_group);
}

static bool old_rkeys_in_use(const struct sdxi_fn *fn)
{
    struct sdxi_fn_group *fn_group = fn_group_of(fn);

    FOR_EACH_MEMBER (member, fn_group)
        if (member->uses_old_rkey && member->feature.fn != fn)
            return true;
    return false;
}

static enum sdxi_status resolve(struct sdxi_task *task, struct sdxi_ref *ref)
{
    struct sdxi_fn *fn = task->fn;
    const struct sdxi_fn_group *fn_group = fn_group_of(fn);

    if (!fn_group || !fn_group->link ||
        sdxi_node_of(ref->sfunc) == sdxi_node_of(fn->config.sfunc))
        return sdxi_rkey_resolve(task, fn->config.sfunc, ref, ref->job->offset);
    /* The link invalidates its own function's RKeys when it goes down. */
    sdxi_fn_group_depend(fn, fn_group->link_owner);
    ref->space = fn_group->linked_space;
    return SDXI_DONE;
}

/* Discovery: every function that can be reached shows the probe bit. */
static void spread_probe(struct sdxi_fn *fn, uint64_t probe)
{
    struct sdxi_fn_group *fn_group = fn_group_of(fn);

    FOR_EACH_MEMBER (member, fn_group)
        if (!fn->config.no_rkeys && !member->feature.fn->config.no_rkeys)
            member->feature.fn->regs.grp_enum = probe;
}

static void on_register_write(struct sdxi_feature *self, uint64_t offset,
                              uint64_t old, uint64_t value)
{
    if (offset == SDXI_MMIO_CTL0 || offset == SDXI_MMIO_RKEY)
        sdxi_rkeys_invalidate(self->fn);
    if (offset == SDXI_MMIO_GRP_ENUM && value & SDXI_GRP_ENUM_BUSY)
        spread_probe(self->fn, value & SDXI_GRP_ENUM_PROBE);
}

static void on_state_changed(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    sdxi_rkeys_invalidate(fn);
}

static void on_contexts_dropped(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    sdxi_refusals_drop(member_of_feature(self));
    wake_waiters(member_of_feature(self)->fn_group);
}

/* The admin context of a VF's PF may be waiting for this. */
static void on_contexts_settled(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    if (fn->config.vf_num)
        wake_waiters(member_of_feature(self)->fn_group);
}

static void on_remote_turn_ended(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct sdxi_member *member = member_of_feature(self);

    if (member->uses_old_rkey)
        wake_waiters(member->fn_group);
    member->targets = 0;
    member->uses_old_rkey = false;
}

bool sdxi_remote_attach(struct sdxi_fn *fn)
{
    static const struct sdxi_hooks hooks = {
        .register_write = on_register_write,
        .state_changed = on_state_changed,
        .contexts_dropped = on_contexts_dropped,
        .contexts_settled = on_contexts_settled,
        .remote_turn_ended = on_remote_turn_ended,
    };
    static const struct sdxi_peer_ops peers = {
        .resolve = resolve,
        .find_vf = find_vf,
        .wait = sdxi_fn_group_wait,
        .invalidate_rkeys = sdxi_rkeys_invalidate,
        .old_rkeys_in_use = old_rkeys_in_use,
    };
    struct sdxi_member *member = calloc(1, sizeof(*member));

    if (!member)
        return false;
    sdxi_feature_attach(fn, &member->feature, &member_kind, &hooks);
    sdxi_refusals_init(member);
    fn->peers = &peers;
    return true;
}
