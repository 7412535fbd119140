/*
 * SDXI function: groups, their numbering and their lock
 *
 * The lists here are guarded by the BQL. A group's members change only under
 * its lock as well.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "sdxi.h"

static QLIST_HEAD(, SdxiGroup) sdxi_groups;

/* The lock is taken in order of arrival, so a busy worker starves nobody. */
void sdxi_group_lock(SdxiGroup *group)
{
    unsigned ticket = qatomic_fetch_inc(&group->next_ticket);

    if (qatomic_load_acquire(&group->serving) != ticket) {
        QEMU_LOCK_GUARD(&group->mutex);

        while (qatomic_load_acquire(&group->serving) != ticket) {
            qemu_cond_wait(&group->served, &group->mutex);
        }
    }
}

void sdxi_group_unlock(SdxiGroup *group)
{
    unsigned ticket = qatomic_inc_fetch(&group->serving);

    if (qatomic_read(&group->next_ticket) != ticket) {
        QEMU_LOCK_GUARD(&group->mutex);

        qemu_cond_broadcast(&group->served);
    }
}

bool sdxi_group_is_wanted(SdxiGroup *group)
{
    return qatomic_read(&group->next_ticket) - qatomic_read(&group->serving) >
           1;
}

/*
 * A thread that has both the BQL and the lock lends the lock to a call into
 * QEMU that may come back to sdxi_lock(), as through a memory listener.
 */
void sdxi_group_lend_lock(SdxiGroup *group, bool lend)
{
    assert(bql_locked());
    group->lent += lend ? 1 : -1;
}

bool sdxi_group_lock_is_lent(SdxiGroup *group)
{
    return bql_locked() && group->lent;
}

/* Once this returns, nothing moves in or out of the function's memory. */
void sdxi_lock(SdxiState *s)
{
    if (!sdxi_group_lock_is_lent(s->group)) {
        sdxi_group_lock(s->group);
    }
    qemu_mutex_lock(&s->copying);
    qemu_mutex_unlock(&s->copying);
}

void sdxi_unlock(SdxiState *s)
{
    if (!sdxi_group_lock_is_lent(s->group)) {
        sdxi_group_unlock(s->group);
    }
}

/* Notes, under the lock, that the worker's host pointers may be stale. */
void sdxi_mappings_changed(SdxiState *s)
{
    s->generation++;
    s->group->generation++;
}

static SdxiGroup *sdxi_group_get(const char *name)
{
    SdxiGroup *group;

    QLIST_FOREACH(group, &sdxi_groups, next) {
        if (!strcmp(group->name, name)) {
            group->refs++;
            return group;
        }
    }
    group = g_new0(SdxiGroup, 1);
    group->name = g_strdup(name);
    group->refs = 1;
    qemu_mutex_init(&group->mutex);
    qemu_cond_init(&group->served);
    QLIST_INSERT_HEAD(&sdxi_groups, group, next);
    return group;
}

/* Returns the PF, of any group, that has reserved one of these sfuncs. */
static SdxiState *sdxi_sfunc_owner(unsigned first, unsigned count)
{
    SdxiGroup *group;
    SdxiState *s;

    QLIST_FOREACH(group, &sdxi_groups, next) {
        QLIST_FOREACH(s, &group->members, next) {
            if (!s->vf_num && s->params.sfunc < first + count &&
                first <= s->params.sfunc + s->params.max_vfs) {
                return s;
            }
        }
    }
    return NULL;
}

static unsigned sdxi_node(unsigned sfunc)
{
    return SDXI_GET(SDXI_NODE_BITS, sfunc);
}

static bool sdxi_sfunc_choose(SdxiState *s, Error **errp)
{
    SdxiState *member = QLIST_FIRST(&s->group->members), *owner;
    unsigned sfunc = s->params.sfunc, count = 1 + s->params.max_vfs;

    if (!sfunc) {
        sfunc = member ? (member->params.sfunc & SDXI_NODE_BITS) + 1 : 1;
        while (sdxi_sfunc_owner(sfunc, count)) {
            sfunc++;
        }
    }

    owner = sdxi_sfunc_owner(sfunc, count);
    if (owner) {
        error_setg(errp, "sfunc 0x%x is taken, or too close to that of %s",
                   sfunc, owner->name);
        return false;
    }
    if ((sfunc ^ (sfunc + count - 1)) & SDXI_NODE_BITS) {
        error_setg(errp, "sfunc 0x%x leaves no room for the VFs in its node",
                   sfunc);
        return false;
    }
    if (member && sdxi_node(sfunc) != sdxi_node(member->params.sfunc)) {
        error_setg(errp, "sfunc 0x%x must have the same top four bits as 0x%"
                   PRIx64 " of %s, which is in the same group",
                   sfunc, member->params.sfunc, member->name);
        return false;
    }
    s->params.sfunc = sfunc;
    return true;
}

/* Finds the function's group, and reserves sfuncs for a PF and its VFs. */
bool sdxi_group_init(SdxiState *s, Error **errp)
{
    s->group = sdxi_group_get(sdxi_pf(s)->group_name ?: "");
    return s->vf_num || sdxi_sfunc_choose(s, errp);
}

/* A VF is a member for all its life, but present only while it is enabled. */
void sdxi_group_set_present(SdxiState *s, bool present)
{
    if (present == s->present) {
        return;
    }
    sdxi_lock(s);
    s->present = present;
    if (present) {
        sdxi_fn_join(s->fn, &s->group->functions);
    } else {
        sdxi_fn_leave(s->fn);
    }
    sdxi_unlock(s);
}

void sdxi_group_join(SdxiState *s)
{
    sdxi_lock(s);
    QLIST_INSERT_HEAD(&s->group->members, s, next);
    sdxi_unlock(s);
    sdxi_group_set_present(s, !s->vf_num);
}

void sdxi_group_leave(SdxiState *s)
{
    sdxi_group_set_present(s, false);
    sdxi_lock(s);
    QLIST_REMOVE(s, next);
    sdxi_unlock(s);
}

void sdxi_group_finalize(SdxiState *s)
{
    SdxiGroup *group = s->group;

    if (!group) {
        return;
    }
    /* Freeing needs the lock: another member may use this function's link. */
    sdxi_lock(s);
    sdxi_fn_free(s->fn);
    sdxi_unlock(s);

    if (!--group->refs) {
        QLIST_REMOVE(group, next);
        qemu_mutex_destroy(&group->mutex);
        qemu_cond_destroy(&group->served);
        g_free(group->name);
        g_free(group);
    }
}
