// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file writes the keys behind grants. A route lets one function into a grant, and
 * needs an RKey unless that is the grant's own function. An attachment is an AKey that
 * uses a route. The route lists its attachments, and so can take them back.
 *
 * An RKey admits every context of a function. So its slot is given out again only after
 * the driver has removed the last AKey that names it.
 */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "user.h"

#define SDXI_NO_RKEY (-1)

struct sdxi_route {
	struct list_head node;		/* This is in the grant's routes. */
	struct sdxi_dev *requester;	/* This is NULL for an export, which has no attachments. */
	u16 sfunc;
	int rkey;
	struct list_head attachments;	/* The requester's lock protects this. */
};

/* An attachment holds its slot until it is detached, but leaves its route when it ends. */
struct sdxi_attachment {
	struct sdxi_ucxt *ucxt;
	unsigned int akey;
	struct list_head node;
};

static const struct sdxi_key_ent sdxi_no_key;

static struct sdxi_key_ent sdxi_key_for_grant(const struct sdxi_grant *grant)
{
	struct sdxi_key_ent key = sdxi_key_for_pasid(grant->sva.pasid);

	if (grant->vector != SDXI_NO_VECTOR)
		sdxi_key_add_vector(&key, grant->vector);
	return key;
}

/* @sfunc must not be 0, or this key would open the kernel's DMA addresses. */
static struct sdxi_key_ent sdxi_key_for_rkey(u16 sfunc, u16 rkey)
{
	return (struct sdxi_key_ent){
		.flags = cpu_to_le16(SDXI_KEY_VL),
		.sfunc = cpu_to_le16(sfunc),
		.rkey = cpu_to_le16(rkey),
	};
}

/*
 * Slots are given out in turn, so that an AKey which another machine has kept goes on
 * failing for as long as possible. Slot 0 is never used, because a half-written AKey
 * names it.
 */
static int sdxi_rkey_find_free(struct sdxi_dev *sdxi)
{
	for (unsigned int i = 1; i < SDXI_KEYS; i++) {
		unsigned int rkey = sdxi->user->last_rkey % (SDXI_KEYS - 1) + 1;

		sdxi->user->last_rkey = rkey;
		if (!test_bit(rkey, sdxi->user->grant_rkeys) &&
		    !sdxi_key_is_valid(&sdxi->rkeys[rkey]) &&
		    !sdxi_raw_key_holds_slot(sdxi->user->raw_rkeys, rkey))
			return rkey;
	}
	dev_warn_ratelimited(sdxi->dev, "no RKey for pid %d: all %u are in use\n",
			     task_tgid_nr(current), SDXI_KEYS - 1);
	return -ENOSPC;
}

static int sdxi_rkey_add(struct sdxi_grant *grant, u16 sfunc)
{
	struct sdxi_key_ent key = sdxi_key_for_grant(grant);
	struct sdxi_dev *sdxi = grant->sva.sdxi;
	int rkey;

	guard(mutex)(&sdxi->lock);
	if (!sdxi->rkeys)
		return -EKEYREVOKED;
	rkey = sdxi_rkey_find_free(sdxi);
	if (rkey < 0)
		return rkey;

	key.sfunc = cpu_to_le16(sfunc);
	__set_bit(rkey, sdxi->user->grant_rkeys);
	sdxi_key_store(&sdxi->rkeys[rkey], &key);
	/* If this fails the function is stopped, and reads the table when it starts. */
	sdxi_admin_update_rkeys(sdxi);
	return rkey;
}

static void sdxi_rkey_remove(struct sdxi_dev *sdxi, unsigned int rkey)
{
	guard(mutex)(&sdxi->lock);
	__clear_bit(rkey, sdxi->user->grant_rkeys);
	if (!sdxi->rkeys)
		return;
	sdxi_key_store(&sdxi->rkeys[rkey], &sdxi_no_key);
	sdxi_admin_update_rkeys(sdxi);
}

/* Finds a route, or makes it. */
static struct sdxi_route *sdxi_route_get(struct sdxi_grant *grant, struct sdxi_dev *requester,
					 u16 sfunc)
{
	struct sdxi_route *route;
	int rkey = SDXI_NO_RKEY;

	lockdep_assert_held(&grant->lock);
	if (grant->ended)
		return ERR_PTR(-EKEYREVOKED);
	list_for_each_entry(route, &grant->routes, node)
		if (route->requester == requester && route->sfunc == sfunc)
			return route;

	route = kzalloc_obj(*route, GFP_KERNEL_ACCOUNT);
	if (!route)
		return ERR_PTR(-ENOMEM);
	if (requester != grant->sva.sdxi) {
		rkey = sdxi_rkey_add(grant, sfunc);
		if (rkey < 0) {
			kfree(route);
			return ERR_PTR(rkey);
		}
	}
	route->requester = requester;
	route->sfunc = sfunc;
	route->rkey = rkey;
	INIT_LIST_HEAD(&route->attachments);
	list_add(&route->node, &grant->routes);
	return route;
}

/* Adds an attachment and returns its AKey. Without a @route, only a detach takes it back. */
static int sdxi_attachment_add(struct sdxi_ucxt *ucxt, struct sdxi_route *route,
			       struct sdxi_key_ent key)
{
	struct sdxi_attachment *attachment;
	int akey, err;

	guard(mutex)(&ucxt->cxt.sdxi->lock);
	if (ucxt->dead)
		return -ENODEV;
	akey = sdxi_akey_find_free(ucxt);
	if (akey < 0)
		return akey;
	attachment = kzalloc_obj(*attachment, GFP_KERNEL_ACCOUNT);
	if (!attachment)
		return -ENOMEM;

	attachment->ucxt = ucxt;
	attachment->akey = akey;
	INIT_LIST_HEAD(&attachment->node);
	if (route)
		list_add(&attachment->node, &route->attachments);
	ucxt->attachments[akey] = attachment;
	err = sdxi_akey_set(ucxt, akey, &key);
	if (err)
		return err;
	return akey;
}

static void sdxi_attachment_free(struct sdxi_ucxt *ucxt, unsigned int akey)
{
	list_del(&ucxt->attachments[akey]->node);
	kfree(ucxt->attachments[akey]);
	ucxt->attachments[akey] = NULL;
}

void sdxi_drop_attachments(struct sdxi_ucxt *ucxt)
{
	for (unsigned int akey = 0; akey < SDXI_KEYS; akey++)
		if (ucxt->attachments[akey])
			sdxi_attachment_free(ucxt, akey);
}

static bool sdxi_can_reach(struct sdxi_dev *from, struct sdxi_dev *to)
{
	if (from == to)
		return true;
	return sdxi_same_fn_group(from, to) && sdxi_has_rkeys(from) && sdxi_has_rkeys(to) &&
	       sdxi_sfunc(from) && sdxi_sfunc(to) && sdxi_sfunc(from) != sdxi_sfunc(to);
}

/* Attaches a grant to a context, and returns the AKey. */
int sdxi_route_attach(struct sdxi_grant *grant, struct sdxi_ucxt *ucxt)
{
	struct sdxi_dev *requester = ucxt->cxt.sdxi, *target = grant->sva.sdxi;
	struct sdxi_route *route;

	/*
	 * Removal kills a function's contexts, and then closes its routes under
	 * the grant's lock. So no route outlasts its requester.
	 */
	if (READ_ONCE(ucxt->dead))
		return -ENODEV;
	if (!sdxi_can_reach(requester, target))
		return -EXDEV;
	route = sdxi_route_get(grant, requester, sdxi_sfunc(requester));
	if (IS_ERR(route))
		return PTR_ERR(route);
	return sdxi_attachment_add(ucxt, route, requester == target ? sdxi_key_for_grant(grant) :
				   sdxi_key_for_rkey(sdxi_sfunc(target), route->rkey));
}

/* Opens a grant to the function @sfunc, and returns the RKey. */
int sdxi_route_export(struct sdxi_grant *grant, u16 sfunc)
{
	struct sdxi_route *route = sdxi_route_get(grant, NULL, sfunc);

	return IS_ERR(route) ? PTR_ERR(route) : route->rkey;
}

/* Ends the attachments of one process, or of all if @tgid is NULL. */
static void sdxi_end_attachments(struct sdxi_route *route, struct pid *tgid)
{
	struct sdxi_attachment *attachment, *next;
	u32 first = U32_MAX, last = 0;

	if (!route->requester)
		return;

	guard(mutex)(&route->requester->lock);
	list_for_each_entry_safe(attachment, next, &route->attachments, node) {
		struct sdxi_cxt *cxt = &attachment->ucxt->cxt;

		if (tgid && cxt->pid != tgid)
			continue;
		list_del_init(&attachment->node);
		sdxi_key_store(&cxt->tables->akeys[attachment->akey], &sdxi_no_key);
		first = min(first, cxt->id);
		last = max(last, cxt->id);
	}
	/* If this fails the function is stopped, which ends the access too. */
	if (first <= last)
		sdxi_admin_update_akeys(route->requester, first, last);
}

void sdxi_route_withdraw(struct sdxi_grant *grant, struct pid *tgid)
{
	struct sdxi_route *route;

	lockdep_assert_held(&grant->lock);
	list_for_each_entry(route, &grant->routes, node)
		sdxi_end_attachments(route, tgid);
}

/* Closes the route of one function, or all routes if @requester is NULL. */
void sdxi_route_close(struct sdxi_grant *grant, struct sdxi_dev *requester)
{
	struct sdxi_route *route, *next;

	lockdep_assert_held(&grant->lock);
	list_for_each_entry_safe(route, next, &grant->routes, node) {
		if (requester && route->requester != requester)
			continue;
		sdxi_end_attachments(route, NULL);
		if (route->rkey != SDXI_NO_RKEY)
			sdxi_rkey_remove(grant->sva.sdxi, route->rkey);
		list_del(&route->node);
		kfree(route);
	}
}

int sdxi_attach_rkey(struct sdxi_call *call)
{
	struct sdxi_attach_rkey_args *args = &call->args.attach_rkey;
	int akey;

	if (!args->sfunc)
		return -EINVAL;
	if (!sdxi_has_rkeys(call->sdxi))
		return -EOPNOTSUPP;
	akey = sdxi_attachment_add(call->ucxt, NULL, sdxi_key_for_rkey(args->sfunc, args->rkey));
	if (akey < 0)
		return akey;
	args->akey = akey;
	return 0;
}

int sdxi_detach_grant(struct sdxi_call *call)
{
	unsigned int akey = call->args.detach_grant.akey;
	struct sdxi_ucxt *ucxt = call->ucxt;

	guard(mutex)(&call->sdxi->lock);
	if (ucxt->dead)
		return -ENODEV;
	if (akey >= SDXI_KEYS)
		return -EINVAL;
	akey = array_index_nospec(akey, SDXI_KEYS);
	if (!ucxt->attachments[akey])
		return -EINVAL;
	sdxi_attachment_free(ucxt, akey);
	return sdxi_akey_set(ucxt, akey, NULL);
}
