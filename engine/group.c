/* SPDX-License-Identifier: MIT */
/*
 * Function groups. A context reaches another function's memory in its own turn,
 * through that function's host, so a remote copy costs what a local one does.
 * It keeps nothing of the target from one turn to the next.
 */
#include "link.h"

#define FOR_EACH_MEMBER(fn, group) \
    for ((fn) = (group)->members; fn; (fn) = (fn)->next_member)

void sdxi_fn_join(struct sdxi_fn *fn, struct sdxi_fn_group *group)
{
    fn->group = group;
    fn->next_member = group->members;
    group->members = fn;
}

void sdxi_fn_leave(struct sdxi_fn *fn)
{
    struct sdxi_fn **place = &fn->group->members;

    sdxi_fn_reset(fn);
    if (fn->link)
        sdxi_link_detach(fn->link);
    for (uint32_t id = 0; id < fn->config.contexts; id++) {
        fn->cxts[id].loss = sdxi_cxt_loss(&fn->cxts[id]);
        sdxi_queue_leave(&fn->cxts[id]);
        sdxi_link_forget(&fn->cxts[id]);
    }
    while (*place != fn)
        place = &(*place)->next_member;
    *place = fn->next_member;
    sdxi_group_stir(fn->group);
    fn->group = NULL;
}

struct sdxi_fn *sdxi_group_find(const struct sdxi_fn_group *group,
                                uint32_t sfunc)
{
    struct sdxi_fn *member;

    if (group)
        FOR_EACH_MEMBER (member, group)
            if (member->config.sfunc == sfunc)
                return member;
    return NULL;
}

struct sdxi_fn *sdxi_group_find_vf(const struct sdxi_fn *pf, uint16_t number)
{
    struct sdxi_fn *vf = sdxi_group_find(pf->group, pf->config.sfunc + number);

    return number && vf && vf->config.vf_num == number ? vf : NULL;
}

void sdxi_group_probe(struct sdxi_fn *fn)
{
    struct sdxi_fn *member;

    if (fn->group && !fn->config.no_rkeys)
        FOR_EACH_MEMBER (member, fn->group)
            if (!member->config.no_rkeys)
                member->regs.grp_enum = fn->regs.grp_enum;
}

/* Parks the context until something changes in another function. */
enum sdxi_status sdxi_group_wait(struct sdxi_cxt *cxt, enum sdxi_wait reason)
{
    sdxi_queue_join(&cxt->fn->group->waiting, cxt);
    return sdxi_cxt_wait(cxt, reason);
}

void sdxi_group_stir(struct sdxi_fn_group *group)
{
    if (group)
        sdxi_queue_wake(&group->waiting);
}

/*
 * What the function's RKeys allow may have changed. A turn that has used any,
 * and is still under way, must end, and a context that waits must ask again.
 */
void sdxi_group_evict(struct sdxi_fn *fn)
{
    struct sdxi_fn *member;

    if (!fn->group)
        return;
    FOR_EACH_MEMBER (member, fn->group)
        if (member->abroad & sdxi_member_bit(fn))
            member->disturbed = member->evicted = true;
    sdxi_group_stir(fn->group);
}

/* Whether another function may yet finish an access under an old RKey. */
bool sdxi_group_evicting(const struct sdxi_fn *fn)
{
    struct sdxi_fn *member;

    if (fn->group)
        FOR_EACH_MEMBER (member, fn->group)
            if (member->evicted && member != fn)
                return true;
    return false;
}

void sdxi_group_end_turn(struct sdxi_fn *fn)
{
    if (fn->evicted)
        sdxi_group_stir(fn->group);
    fn->abroad = 0;
    fn->evicted = false;
}

bool sdxi_fn_abroad(const struct sdxi_fn *fn)
{
    return fn->abroad;
}
