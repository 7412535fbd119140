// SPDX-License-Identifier: GPL-2.0-only
/*
 * A raw key is an AKey or RKey that an administrator has written, and it can name
 * any PASID. It must reach only the address space that had the PASID at that time.
 *
 * Linux frees a PASID with its mm_struct, so each such key holds a reference to
 * that. The key is withdrawn when the address space has died, and only then is the
 * reference dropped. A key whose PASID no process has is disarmed: it reads back as
 * it was written, but the function sees it without its valid bit.
 *
 * Either way the slot stays in use until it is written again, so that an index
 * which someone has kept does not come to name another address space.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "user.h"

/* This is what the driver knows of one table's raw keys. It exists once a key needs it. */
struct sdxi_raw_keys {
	struct list_head node;		/* This is in sdxi_user.raw_key_tables. */
	struct sdxi_ucxt *ucxt;		/* This is NULL for the function's RKeys. */
	struct mm_struct *mm[SDXI_KEYS];
	DECLARE_BITMAP(disarmed, SDXI_KEYS);
	DECLARE_BITMAP(withdrawn, SDXI_KEYS);
};

static u32 sdxi_key_pasid(const struct sdxi_key_ent *key)
{
	return FIELD_GET(SDXI_KEY_PASID, le32_to_cpu(key->pasid));
}

/* An AKey for another function uses no PASID, and a context ends with its own. */
static bool sdxi_key_can_outlive_pasid(struct sdxi_ucxt *ucxt, const struct sdxi_key_ent *key)
{
	if (!sdxi_key_is_valid(key) || !(le16_to_cpu(key->flags) & SDXI_KEY_PV))
		return false;
	return !ucxt || (!key->sfunc && sdxi_key_pasid(key) != ucxt->sva.pasid);
}

static struct sdxi_key_ent *sdxi_key_slot(struct sdxi_dev *sdxi, struct sdxi_ucxt *ucxt,
					  unsigned int index)
{
	return ucxt ? &ucxt->cxt.tables->akeys[index] : &sdxi->rkeys[index];
}

/* Allocates what sdxi_raw_key_store() needs for @key, so that storing cannot fail. */
int sdxi_raw_key_prepare(struct sdxi_dev *sdxi, struct sdxi_ucxt *ucxt,
			 const struct sdxi_key_ent *key)
{
	struct sdxi_raw_keys **raw = ucxt ? &ucxt->raw_akeys : &sdxi->user->raw_rkeys;

	if (*raw || !sdxi_key_can_outlive_pasid(ucxt, key))
		return 0;
	*raw = kzalloc_obj(**raw, GFP_KERNEL_ACCOUNT);
	if (!*raw)
		return -ENOMEM;
	(*raw)->ucxt = ucxt;
	list_add(&(*raw)->node, &sdxi->user->raw_key_tables);
	return 0;
}

/* Stores a raw key. The caller commits the table afterwards. */
void sdxi_raw_key_store(struct sdxi_dev *sdxi, struct sdxi_ucxt *ucxt, unsigned int index,
			struct sdxi_key_ent key)
{
	struct sdxi_raw_keys *raw = ucxt ? ucxt->raw_akeys : sdxi->user->raw_rkeys;
	struct mm_struct *mm = NULL;
	bool disarmed = false;

	if (sdxi_key_can_outlive_pasid(ucxt, &key)) {
		mm = sdxi_sva_grab_mm(sdxi_key_pasid(&key));
		disarmed = !mm;
	}
	if (disarmed) {
		dev_info_ratelimited(sdxi->dev, "%s %u leads nowhere: no process has PASID %u\n",
				     ucxt ? "AKey" : "RKey", index, sdxi_key_pasid(&key));
		key.flags &= ~cpu_to_le16(SDXI_KEY_VL);
	}
	sdxi_key_store(sdxi_key_slot(sdxi, ucxt, index), &key);
	if (!raw)
		return;

	__assign_bit(index, raw->disarmed, disarmed);
	__clear_bit(index, raw->withdrawn);
	swap(raw->mm[index], mm);
	if (mm) {
		/* The function must forget the old key before its PASID can be freed. */
		sdxi_keys_commit(sdxi, ucxt);
		mmdrop(mm);
	}
}

bool sdxi_raw_key_is_disarmed(const struct sdxi_raw_keys *raw, unsigned int index)
{
	return raw && test_bit(index, raw->disarmed);
}

/* Returns whether a raw key has the slot, although the table has no valid entry there. */
bool sdxi_raw_key_holds_slot(const struct sdxi_raw_keys *raw, unsigned int index)
{
	return raw && (test_bit(index, raw->disarmed) || test_bit(index, raw->withdrawn));
}

/*
 * Withdraws the function's raw keys whose address space has died. That happens at
 * once if it was bound to this function. If it was not, its keys reached nothing
 * here, and they go at the next key request or the next death.
 */
void sdxi_raw_keys_withdraw_dead(struct sdxi_dev *sdxi)
{
	struct sdxi_raw_keys *raw;

	lockdep_assert_held(&sdxi->lock);
	list_for_each_entry(raw, &sdxi->user->raw_key_tables, node) {
		/* The RKey table goes early in the removal of the function. */
		if (!raw->ucxt && !sdxi->rkeys)
			continue;
		for (unsigned int i = 0; i < SDXI_KEYS; i++) {
			if (!raw->mm[i] || atomic_read(&raw->mm[i]->mm_users))
				continue;
			sdxi_raw_key_store(sdxi, raw->ucxt, i, (struct sdxi_key_ent){});
			__set_bit(i, raw->withdrawn);
		}
	}
}

/* Frees the record of a table's raw keys. The function must no longer use the table. */
void sdxi_raw_keys_free(struct sdxi_raw_keys **raw)
{
	if (!*raw)
		return;
	for (unsigned int i = 0; i < SDXI_KEYS; i++)
		if ((*raw)->mm[i])
			mmdrop((*raw)->mm[i]);
	list_del(&(*raw)->node);
	kfree(*raw);
	*raw = NULL;
}
