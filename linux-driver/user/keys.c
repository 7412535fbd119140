// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file has the key requests. An AKey decides whose memory a context reaches and which
 * vector it raises, so this is where processes are kept apart. An RKey does the same for
 * another function, and only an administrator gets to see one.
 */
#include <linux/capability.h>
#include <linux/eventfd.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "user.h"

static_assert(sizeof_field(struct sdxi_key_entry, data) == sizeof(struct sdxi_key_ent));

/* Returns the table that a request is about. This needs the function's lock. */
static struct sdxi_key_ent *sdxi_key_table(struct sdxi_call *call)
{
	if (call->ucxt)
		return call->ucxt->dead ? ERR_PTR(-ENODEV) : call->ucxt->cxt.tables->akeys;
	if (!sdxi_has_rkeys(call->sdxi))
		return ERR_PTR(-EOPNOTSUPP);
	return call->sdxi->rkeys ?: ERR_PTR(-ENODEV);
}

static int sdxi_key_table_exists(struct sdxi_call *call)
{
	guard(mutex)(&call->sdxi->lock);
	sdxi_raw_keys_withdraw_dead(call->sdxi);
	return PTR_ERR_OR_ZERO(sdxi_key_table(call));
}

static struct sdxi_raw_keys *sdxi_raw_keys_of(struct sdxi_call *call)
{
	return call->ucxt ? call->ucxt->raw_akeys : call->sdxi->user->raw_rkeys;
}

/* Returns whether the driver keeps this slot to itself. */
static bool sdxi_akey_is_managed(struct sdxi_ucxt *ucxt, unsigned int index)
{
	return index <= SDXI_AKEY_SELF || index == ucxt->intr_akey || ucxt->attachments[index];
}

int sdxi_akey_find_free(struct sdxi_ucxt *ucxt)
{
	for (unsigned int i = 0; i < SDXI_KEYS; i++)
		if (!sdxi_akey_is_managed(ucxt, i) &&
		    !sdxi_raw_key_holds_slot(ucxt->raw_akeys, i) &&
		    !sdxi_key_is_valid(&ucxt->cxt.tables->akeys[i]))
			return i;
	return -ENOSPC;
}

/*
 * Waits until the function has dropped the old AKeys of @ucxt or, if that is NULL,
 * its old RKeys. A function that is stopped, or that this halts, keeps none.
 */
int sdxi_keys_commit(struct sdxi_dev *sdxi, struct sdxi_ucxt *ucxt)
{
	if (sdxi->state != SDXI_ACTIVE)
		return 0;
	if (!ucxt)
		return sdxi_admin_update_rkeys(sdxi);
	return ucxt->cxt.running ? sdxi_admin_update_akeys(sdxi, ucxt->cxt.id, ucxt->cxt.id) : 0;
}

/* Stores and commits one AKey. A NULL key empties the slot. */
int sdxi_akey_set(struct sdxi_ucxt *ucxt, unsigned int index, const struct sdxi_key_ent *key)
{
	sdxi_key_store(&ucxt->cxt.tables->akeys[index], key ?: &(struct sdxi_key_ent){});
	return sdxi_keys_commit(ucxt->cxt.sdxi, ucxt);
}

/* Returns whether a grant has the slot, if only to keep it empty. */
static bool sdxi_slot_is_held(struct sdxi_call *call, unsigned int index)
{
	return call->ucxt ? !!call->ucxt->attachments[index] :
			    test_bit(index, call->sdxi->user->grant_rkeys);
}

int sdxi_get_key_list(struct sdxi_call *call)
{
	struct sdxi_key_list_args *args = (void *)&call->args;
	u8 used[SDXI_KEYS / BITS_PER_BYTE] = {};
	u32 room = args->buf_size;

	scoped_guard(mutex, &call->sdxi->lock) {
		struct sdxi_key_ent *table = sdxi_key_table(call);

		if (IS_ERR(table))
			return PTR_ERR(table);
		args->nvalid = 0;
		for (unsigned int i = 0; i < SDXI_KEYS; i++) {
			if (sdxi_key_is_valid(&table[i]) || sdxi_slot_is_held(call, i) ||
			    sdxi_raw_key_holds_slot(sdxi_raw_keys_of(call), i)) {
				used[i / BITS_PER_BYTE] |= BIT(i % BITS_PER_BYTE);
				args->nvalid++;
			}
		}
	}

	args->nentries = SDXI_KEYS;
	args->buf_size = sizeof(used);
	if (room < sizeof(used))
		return -ENOSPC;
	return copy_to_user(call->array, used, sizeof(used)) ? -EFAULT : 0;
}

/* Returns a copy of the request's array, whose indexes are within the table. */
static struct sdxi_key_entry *sdxi_read_entries(struct sdxi_call *call, u32 count)
{
	struct sdxi_key_entry *entries;
	int err = sdxi_key_table_exists(call);

	if (err)
		return ERR_PTR(err);
	if (count > SDXI_KEYS)
		return ERR_PTR(-EINVAL);
	entries = memdup_array_user(call->array, count, sizeof(*entries));
	if (IS_ERR(entries))
		return entries;

	for (u32 i = 0; i < count; i++) {
		if (entries[i].index >= SDXI_KEYS || entries[i].rsvd0) {
			kfree(entries);
			return ERR_PTR(-EINVAL);
		}
		entries[i].index = array_index_nospec(entries[i].index, SDXI_KEYS);
	}
	return entries;
}

int sdxi_get_keys(struct sdxi_call *call)
{
	struct sdxi_get_keys_args *args = (void *)&call->args;
	struct sdxi_key_entry *entries __free(kfree) = sdxi_read_entries(call, args->nkeys);

	if (IS_ERR(entries))
		return PTR_ERR(entries);

	scoped_guard(mutex, &call->sdxi->lock) {
		struct sdxi_key_ent *table = sdxi_key_table(call);

		if (IS_ERR(table))
			return PTR_ERR(table);
		for (u32 i = 0; i < args->nkeys; i++) {
			struct sdxi_key_ent key = table[entries[i].index];

			if (sdxi_raw_key_is_disarmed(sdxi_raw_keys_of(call), entries[i].index))
				key.flags |= cpu_to_le16(SDXI_KEY_VL);
			memcpy(entries[i].data, &key, sizeof(key));
		}
	}
	return copy_to_user(call->array, entries, args->nkeys * sizeof(*entries)) ? -EFAULT : 0;
}

static bool sdxi_key_has_reserved_bits(const struct sdxi_key_ent *key)
{
	const u64 flags = SDXI_KEY_VL | SDXI_KEY_IV | SDXI_KEY_PV | SDXI_KEY_STE |
			  SDXI_KEY_INTR_NUM;

	return le16_to_cpu(key->flags) & ~flags || key->rsvd0 || key->rsvd1 ||
	       le32_to_cpu(key->pasid) & ~(SDXI_KEY_PASID | SDXI_KEY_PR | SDXI_KEY_PH);
}

/* Without privilege, a key must be empty or name the caller, with or without an interrupt. */
static int sdxi_akey_check_unprivileged(struct sdxi_ucxt *ucxt, struct sdxi_key_ent key)
{
	const struct sdxi_key_ent own = sdxi_key_for_pasid(ucxt->sva.pasid);
	u16 flags = le16_to_cpu(key.flags);

	if (!(flags & SDXI_KEY_VL))
		return mem_is_zero(&key, sizeof(key)) ? 0 : -EINVAL;

	key.flags = cpu_to_le16(flags & ~(SDXI_KEY_IV | SDXI_KEY_INTR_NUM));
	if (memcmp(&key, &own, sizeof(key)))
		return -EPERM;
	return flags & SDXI_KEY_INTR_NUM && !(flags & SDXI_KEY_IV) ? -EINVAL : 0;
}

static int sdxi_akey_check(struct sdxi_ucxt *ucxt, unsigned int index,
			   const struct sdxi_key_ent *key)
{
	u16 flags = le16_to_cpu(key->flags);
	int err;

	if (sdxi_akey_is_managed(ucxt, index))
		return -EPERM;
	err = sdxi_akey_check_unprivileged(ucxt, *key);
	if (err && !capable(CAP_SYS_ADMIN))
		return err;

	if (!(flags & SDXI_KEY_IV))
		return 0;
	if (!ucxt->eventfd)
		return -ENOTCONN;
	return FIELD_GET(SDXI_KEY_INTR_NUM, flags) == ucxt->cxt.vector ? 0 : -EINVAL;
}

static int sdxi_key_check(struct sdxi_call *call, const struct sdxi_key_entry *entry)
{
	const struct sdxi_key_ent *key = (const void *)entry->data;

	if (sdxi_key_has_reserved_bits(key))
		return -EINVAL;
	if (call->ucxt)
		return sdxi_akey_check(call->ucxt, entry->index, key);
	if (key->rkey)
		return -EINVAL;
	return sdxi_slot_is_held(call, entry->index) ? -EPERM : 0;
}

/* timeout_ms is not used: a process must not choose when the function is halted. */
int sdxi_set_keys(struct sdxi_call *call)
{
	struct sdxi_set_keys_args *args = (void *)&call->args;
	struct sdxi_key_entry *entries __free(kfree) = sdxi_read_entries(call, args->nkeys);
	struct sdxi_key_ent *table;
	int err;

	args->cst_flags = 0;
	args->commit_state = SDXI_KEY_COMMIT_NONE;
	args->first_failed_index = 0;
	if (IS_ERR(entries))
		return PTR_ERR(entries);

	guard(mutex)(&call->sdxi->lock);
	table = sdxi_key_table(call);
	if (IS_ERR(table))
		return PTR_ERR(table);
	for (u32 i = 0; i < args->nkeys; i++) {
		err = sdxi_key_check(call, &entries[i]);
		if (err)
			return err;
		err = sdxi_raw_key_prepare(call->sdxi, call->ucxt, (void *)entries[i].data);
		if (err)
			return err;
	}

	for (u32 i = 0; i < args->nkeys; i++)
		sdxi_raw_key_store(call->sdxi, call->ucxt, entries[i].index,
				   *(struct sdxi_key_ent *)entries[i].data);
	err = sdxi_keys_commit(call->sdxi, call->ucxt);
	args->commit_state = err ? SDXI_KEY_COMMIT_PARTIAL : SDXI_KEY_COMMIT_ALL;
	return err;
}

static int sdxi_add_intr_akey(struct sdxi_call *call)
{
	struct sdxi_ucxt *ucxt = call->ucxt;
	/* With no PASID, a valid key would open the kernel's DMA addresses. */
	struct sdxi_key_ent key = sdxi_key_for_pasid(ucxt->sva.pasid);
	int index = sdxi_akey_find_free(ucxt), err;

	if (index < 0)
		return index;
	err = sdxi_ucxt_take_vector(ucxt, &call->reason);
	if (err) {
		sdxi_log_reason(call, err, "eventfd");
		sdxi_keep_reason(call);
		return err;
	}
	sdxi_key_add_vector(&key, ucxt->cxt.vector);
	ucxt->intr_akey = index;
	return sdxi_akey_set(ucxt, index, &key);
}

static int sdxi_remove_intr_akey(struct sdxi_ucxt *ucxt)
{
	unsigned int index = ucxt->intr_akey;

	ucxt->intr_akey = 0;
	return sdxi_akey_set(ucxt, index, NULL);
}

int sdxi_cxt_eventfd(struct sdxi_call *call)
{
	struct sdxi_cxt_eventfd_args *args = &call->args.cxt_eventfd;
	struct sdxi_ucxt *ucxt = call->ucxt;
	struct eventfd_ctx *eventfd = NULL;
	int err = 0;

	guard(mutex)(&call->sdxi->lock);
	if (ucxt->dead)
		return -ENODEV;
	if (!(ucxt->cxt.op_groups & SDXI_OPB_INTR))
		return -EOPNOTSUPP;

	if (args->eventfd >= 0) {
		eventfd = eventfd_ctx_fdget(args->eventfd);
		if (IS_ERR(eventfd))
			return PTR_ERR(eventfd);
		if (!ucxt->intr_akey)
			err = sdxi_add_intr_akey(call);
	} else if (ucxt->intr_akey) {
		err = sdxi_remove_intr_akey(ucxt);
	}

	if (!err) {
		scoped_guard(spinlock_irq, &ucxt->event_lock)
			swap(ucxt->eventfd, eventfd);
		args->intr_akey = ucxt->intr_akey;
		args->intr_num = ucxt->intr_akey ? ucxt->cxt.vector : 0;
	}
	if (eventfd)
		eventfd_ctx_put(eventfd);
	return err;
}
