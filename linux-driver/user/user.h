/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This folder is the driver's interface to user space, which <sdxi/ioctl.h> defines.
 *
 * Locking: the function's lock covers user contexts and all keys, unless a member
 * says otherwise. Nothing here holds two functions' locks. The order is:
 *
 *	sdxi_user.unbind_lock, sdxi_user.sva_lock, the list of grants,
 *	sdxi_grant.lock, sdxi_dev.lock
 */
#ifndef SDXI_USER_H
#define SDXI_USER_H

#include <linux/cdev.h>
#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/mmu_notifier.h>
#include <linux/sched/signal.h>
#include <linux/wait.h>

#include <sdxi/ioctl.h>

#include "core/sdxi.h"

static_assert(SDXI_USER_AKEYS == SDXI_KEYS && SDXI_USER_RKEYS == SDXI_KEYS);

/**
 * struct sdxi_user - what user/ keeps for each function
 * @sdxi: the function, which this structure lasts as long as
 * @cdev: /dev/sdxiN
 * @unbind_lock: keeps the bindings from being unbound
 * @sva_lock: protects @bindings
 * @bindings: the address spaces that are bound to the function
 * @resets: the number of resets under way, which changes under both of those locks
 * @op_groups: the optional operation groups that processes may use
 * @grant_rkeys: has a bit for each RKey that a grant holds
 * @last_rkey: the RKey that was last considered for a grant
 * @raw_rkeys: the raw keys of the RKey table, or NULL
 * @raw_key_tables: every sdxi_raw_keys of the function and of its contexts
 *
 * The function's lock protects the last five.
 */
struct sdxi_user {
	struct sdxi_dev *sdxi;
	struct cdev cdev;

	struct mutex unbind_lock;	/* This is taken before @sva_lock. */
	struct mutex sva_lock;		/* This is taken before the function's lock. */
	struct list_head bindings;
	unsigned int resets;

	u32 op_groups;
	DECLARE_BITMAP(grant_rkeys, SDXI_KEYS);
	unsigned int last_rkey;
	struct sdxi_raw_keys *raw_rkeys;
	struct list_head raw_key_tables;
};

/* A reason tells a person why something failed. The text is empty if nothing did. */
struct sdxi_reason {
	char text[SDXI_REASON_SIZE];
};

/* Each open of /dev/sdxiN makes one of these. Its context shares it, and may outlive the fd. */
struct sdxi_file {
	struct kref ref;
	struct sdxi_dev *sdxi;
	struct pid *tgid;
	struct mm_struct *mm;
	atomic_t has_cxt;
	spinlock_t reason_lock;		/* This protects @reason. */
	struct sdxi_reason reason;	/* This is what SDXI_GET_REASON gives. */
};

static inline bool sdxi_file_is_mine(const struct sdxi_file *file)
{
	return file->tgid == task_tgid(current) && file->mm == current->mm;
}

/**
 * struct sdxi_sva - an address space, bound to a function
 * @sdxi: the function
 * @end: called, perhaps more than once, when the address space or the function
 *	goes away. It must end all use of @pasid.
 * @pasid: names no other address space until sdxi_sva_unbind()
 * @mm: the address space
 * @tgid: the process that bound it
 * @notifier: tells of exit and exec
 * @released: completes when @notifier has told of either
 * @handle: the binding in the IOMMU layer, or NULL once the function has been removed
 * @node: in sdxi_user.bindings
 * @held_for_reset: a reset holds a reference to the address space
 * @all_node: in sdxi_all_bindings, whose lock also covers the next two
 * @oom_deadline: when the OOM killer stops waiting for this memory, or 0
 * @oom_ended: @oom_work has called @end
 * @oom_work: ends the binding of a dead process when memory has run out
 *
 * sdxi_user.sva_lock protects @handle, @node and @held_for_reset.
 */
struct sdxi_sva {
	struct sdxi_dev *sdxi;
	void (*end)(struct sdxi_sva *sva);
	u32 pasid;
	struct mm_struct *mm;
	struct pid *tgid;
	struct mmu_notifier notifier;
	struct completion released;
	struct iommu_sva *handle;
	struct list_head node;
	bool held_for_reset;

	struct list_head all_node;
	unsigned long oom_deadline;
	bool oom_ended;
	struct work_struct oom_work;
};

struct sdxi_doorbell {
	struct mutex lock;	/* This protects the rest, and nests inside the function's lock. */
	struct inode *inode;	/* This is the inode of the context's fd. */
	unsigned long pfn;	/* This is 0 once the doorbell is revoked. */
	bool paused;		/* The function may not be decoding its BARs. */
	struct page *dummy;	/* This page stands in for a revoked or paused doorbell. */
};

enum sdxi_status_use {
	SDXI_STATUS_IN_USE,
	SDXI_STATUS_TO_REPORT,	/* The context has died, and CXT_STS may not say so yet. */
	SDXI_STATUS_RELEASED,	/* The process may have put the memory to another use. */
};

/* This tracks the CXT_STS of a user context, which is in the memory of its process. */
struct sdxi_status {
	struct sdxi_cxt_sts __user *sts;
	struct mm_struct *mm;
	spinlock_t lock;	/* This protects @use, and is held while the driver writes @sts. */
	enum sdxi_status_use use;
	struct work_struct report_work;
};

struct sdxi_attachment;

struct sdxi_ucxt {
	struct sdxi_cxt cxt;
	struct sdxi_file *file;
	struct sdxi_sva sva;
	struct sdxi_status status;
	struct sdxi_doorbell doorbell;
	u64 mmap_offset;

	/* The next three only ever become true, and are read without the lock. */
	bool dead;
	bool gone;		/* The dead context has lost its number and tables too. */
	bool may_be_dead;		/* A report of the context's death may have been lost. */
	wait_queue_head_t wait;

	spinlock_t event_lock;	/* This lets the interrupt handler read @eventfd. */
	struct eventfd_ctx *eventfd;
	u16 intr_akey;
	struct sdxi_attachment *attachments[SDXI_KEYS];
	struct sdxi_raw_keys *raw_akeys;

	struct work_struct failure_work, free_work;
};

/**
 * struct sdxi_grant - an address space that others may name in their keys
 * @sva: the address space, on the function through which it is reached
 * @tgid: the grantor
 * @lock: protects the next four
 * @routes: the functions that have been let in
 * @vector: the vector that holders may raise, or SDXI_NO_VECTOR
 * @eventfd: the eventfd that @vector signals
 * @ended: the grant has ended for good; this may be read without the lock
 * @wait: is woken when the grant ends
 * @node: in the list of all grants
 * @free_work: unbinds and frees the grant
 */
struct sdxi_grant {
	struct sdxi_sva sva;
	struct pid *tgid;

	struct mutex lock;
	struct list_head routes;
	int vector;
	struct eventfd_ctx *eventfd;
	bool ended;

	wait_queue_head_t wait;
	struct list_head node;
	struct work_struct free_work;
};

/* A call is one request in progress. Each kind of fd fills in the objects that it has. */
struct sdxi_call {
	struct sdxi_dev *sdxi;
	struct sdxi_file *file;
	struct sdxi_ucxt *ucxt;
	struct sdxi_grant *grant;

	union {
		struct {
			u32 argsz, flags;
		};
		struct sdxi_uapi_info_args uapi_info;
		struct sdxi_dev_info_args dev_info;
		struct sdxi_dev_attr_args dev_attr;
		struct sdxi_create_cxt_args create_cxt;
		struct sdxi_cxt_eventfd_args cxt_eventfd;
		struct sdxi_admin_disc_args admin_disc;
		struct sdxi_admin_vendor_args admin_vendor;
		struct sdxi_quiesce_cxt_args quiesce_cxt;
		struct sdxi_create_grant_args create_grant;
		struct sdxi_attach_grant_args attach_grant;
		struct sdxi_detach_grant_args detach_grant;
		struct sdxi_export_grant_args export_grant;
		struct sdxi_attach_rkey_args attach_rkey;
		struct sdxi_reason_args reason;
		u64 raw[12];	/* This makes room for the headers of the key requests. */
	} args;
	void __user *array;	/* This array follows the header of a key request. */
	struct sdxi_reason reason;	/* The handler may say here why the request failed. */
	bool bad_arguments;		/* The reason is not worth a line in the log. */

	/* A request that makes an fd finds @new_fd reserved, and supplies @new_file. */
	int new_fd;
	struct file *new_file;
};

/* cdev.c */
void sdxi_file_put(struct sdxi_file *file);

/* ioctl.c */
long sdxi_ioctl(struct sdxi_call *call, unsigned int cmd, unsigned long arg);

/* attrs.c */
int sdxi_get_uapi_info(struct sdxi_call *call);
int sdxi_get_dev_info(struct sdxi_call *call);
int sdxi_get_dev_attr(struct sdxi_call *call);
int sdxi_set_dev_attr(struct sdxi_call *call);
int sdxi_admin_disc(struct sdxi_call *call);
int sdxi_admin_vendor(struct sdxi_call *call);

/* op-groups.c */
void sdxi_op_groups_init(struct sdxi_dev *sdxi);
int sdxi_check_op_groups(struct sdxi_dev *sdxi, u32 op_groups, struct sdxi_reason *reason);

/* qos.c */
int sdxi_qos_request(struct sdxi_call *request);

/* reason.c */
__printf(3, 4) int sdxi_explain(struct sdxi_reason *reason, int err, const char *format, ...);
int sdxi_check_sva(struct sdxi_dev *sdxi, struct sdxi_reason *reason);
int sdxi_explain_bind_error(struct sdxi_dev *sdxi, int err, struct sdxi_reason *reason);
int sdxi_explain_no_vector(struct sdxi_dev *sdxi, struct sdxi_reason *reason);
void sdxi_keep_reason(struct sdxi_call *call);
void sdxi_log_reason(struct sdxi_call *call, int err, const char *wanted);
int sdxi_get_reason(struct sdxi_call *call);

/* sva.c. Neither binding nor unbinding may be done with the function's lock held. */
extern spinlock_t sdxi_all_bindings_lock;
extern struct list_head sdxi_all_bindings;
int sdxi_sva_bind(struct sdxi_sva *sva, struct sdxi_dev *sdxi, void (*end)(struct sdxi_sva *),
		  struct sdxi_reason *reason);
void sdxi_sva_unbind(struct sdxi_sva *sva);
void sdxi_sva_unbind_all(struct sdxi_dev *sdxi);
void sdxi_sva_reset_prepare(struct sdxi_dev *sdxi);
void sdxi_sva_reset_done(struct sdxi_dev *sdxi);
struct mm_struct *sdxi_sva_grab_mm(u32 pasid);

/* oom.c */
int sdxi_oom_module_init(void);
void sdxi_oom_module_exit(void);
void sdxi_oom_prepare(struct sdxi_sva *sva);

/* status.c */
void sdxi_status_init(struct sdxi_status *status, struct sdxi_cxt_sts __user *sts);
int sdxi_status_read(struct sdxi_status *status);
void sdxi_status_report_death(struct sdxi_status *status);
void sdxi_status_flush(struct sdxi_status *status);
void sdxi_status_release(struct sdxi_status *status);

/* context.c */
int sdxi_ucxt_take_vector(struct sdxi_ucxt *ucxt, struct sdxi_reason *reason);
int sdxi_create_cxt(struct sdxi_call *call);
int sdxi_quiesce_cxt(struct sdxi_call *call);

/* doorbell.c */
void sdxi_doorbell_open(struct sdxi_ucxt *ucxt);
void sdxi_doorbell_pause(struct sdxi_doorbell *doorbell, bool paused);
void sdxi_doorbell_revoke(struct sdxi_doorbell *doorbell);
int sdxi_doorbell_mmap(struct file *file, struct vm_area_struct *vma);

/* raw-keys.c. All need the function's lock. @ucxt is NULL for the function's RKeys. */
int sdxi_raw_key_prepare(struct sdxi_dev *sdxi, struct sdxi_ucxt *ucxt,
			 const struct sdxi_key_ent *key);
void sdxi_raw_key_store(struct sdxi_dev *sdxi, struct sdxi_ucxt *ucxt, unsigned int index,
			struct sdxi_key_ent key);
bool sdxi_raw_key_holds_slot(const struct sdxi_raw_keys *raw, unsigned int index);
bool sdxi_raw_key_is_disarmed(const struct sdxi_raw_keys *raw, unsigned int index);
void sdxi_raw_keys_withdraw_dead(struct sdxi_dev *sdxi);
void sdxi_raw_keys_free(struct sdxi_raw_keys **raw);

/* keys.c. The first three need the function's lock. */
int sdxi_keys_commit(struct sdxi_dev *sdxi, struct sdxi_ucxt *ucxt);
int sdxi_akey_find_free(struct sdxi_ucxt *ucxt);
int sdxi_akey_set(struct sdxi_ucxt *ucxt, unsigned int index, const struct sdxi_key_ent *key);
int sdxi_get_key_list(struct sdxi_call *call);
int sdxi_get_keys(struct sdxi_call *call);
int sdxi_set_keys(struct sdxi_call *call);
int sdxi_cxt_eventfd(struct sdxi_call *call);

static inline bool sdxi_key_is_valid(const struct sdxi_key_ent *key)
{
	return le16_to_cpu(key->flags) & SDXI_KEY_VL;
}

static inline struct sdxi_key_ent sdxi_key_for_pasid(u32 pasid)
{
	return (struct sdxi_key_ent){
		.flags = cpu_to_le16(SDXI_KEY_VL | SDXI_KEY_PV),
		.pasid = cpu_to_le32(pasid),
	};
}

static inline void sdxi_key_add_vector(struct sdxi_key_ent *key, int vector)
{
	key->flags |= cpu_to_le16(SDXI_KEY_IV | FIELD_PREP(SDXI_KEY_INTR_NUM, vector));
}

static inline bool sdxi_has_rkeys(const struct sdxi_dev *sdxi)
{
	return sdxi->cap1 & SDXI_CAP1_RKEY_CAP;
}

/* grant.c */
void sdxi_close_routes_from(struct sdxi_dev *requester);
int sdxi_create_grant(struct sdxi_call *call);
int sdxi_attach_grant(struct sdxi_call *call);
int sdxi_export_grant(struct sdxi_call *call);
int sdxi_revoke_grant(struct sdxi_call *call);

/* route.c. These need the grant's lock. */
int sdxi_route_attach(struct sdxi_grant *grant, struct sdxi_ucxt *ucxt);
int sdxi_route_export(struct sdxi_grant *grant, u16 sfunc);
void sdxi_route_withdraw(struct sdxi_grant *grant, struct pid *tgid);
void sdxi_route_close(struct sdxi_grant *grant, struct sdxi_dev *requester);
/* The next one needs the function's lock, and a stopped context. */
void sdxi_drop_attachments(struct sdxi_ucxt *ucxt);
/* These take the function's lock themselves. */
int sdxi_attach_rkey(struct sdxi_call *call);
int sdxi_detach_grant(struct sdxi_call *call);

#endif
