/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The core of the driver manages a function and its contexts.
 *
 * One rule makes teardown safe: a stop cannot fail. If the function does not
 * carry out an admin operation, it is halted before the caller goes on, and
 * brought back up in the background.
 *
 * Locking: sdxi_dev.lock covers the function's state, the admin ring and all
 * tables. No data path takes it. It nests inside mmap_lock and is taken when
 * an address space dies, so its holder must not touch user memory, nor wait
 * for the IOMMU layer, which waits for page faults. The holder of a VF's lock
 * may take that of its PF. Otherwise nobody holds two functions' locks.
 */
#ifndef SDXI_DRIVER_H
#define SDXI_DRIVER_H

#include <linux/bitfield.h>
#include <linux/cleanup.h>
#include <linux/device.h>
#include <linux/idr.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include <sdxi/desc.h>
#include <sdxi/discovery.h>
#include <sdxi/regs.h>
#include <sdxi/tables.h>

#include "compat.h"
#include "interface.h"
#include "ring.h"

/* Every AKey and RKey table has this many entries, the fewest that SDXI allows. */
#define SDXI_KEYS	256
#define SDXI_NO_VECTOR	(-1)

#define SDXI_CXT_REASON_SIZE 128

struct seq_file;
struct sdxi_cxt;
struct sdxi_dev;
struct sdxi_qos;

/**
 * struct sdxi_cxt_ops - how the core reaches a context's owner
 * @kind: names the owner in sysfs
 * @failed: an error stopped the context or, if it no longer counts as running,
 *	the whole function. The owner must not stop it from here.
 * @pause: the function is about to stop: give it no more work until @check
 * @check: the function is back in service, or has lost error reports
 * @revoke: the function is being removed; the owner must destroy the context
 * @show: adds to the context's line in debugfs
 *
 * All are called with the function's lock held.
 */
struct sdxi_cxt_ops {
	const char *kind;
	void (*failed)(struct sdxi_cxt *cxt);
	void (*pause)(struct sdxi_cxt *cxt);
	void (*check)(struct sdxi_cxt *cxt);
	void (*revoke)(struct sdxi_cxt *cxt);
	void (*show)(struct sdxi_cxt *cxt, struct seq_file *s);
};

/* A layout says where a context's ring is, in the address space of @pasid unless that is 0. */
struct sdxi_cxt_layout {
	u64 ring, sts, write_index;
	u32 entries;
	u32 pasid;
};

struct sdxi_cxt_tables {
	struct sdxi_key_ent akeys[SDXI_KEYS];
	struct sdxi_cxt_ctl ctl;
};

/**
 * struct sdxi_cxt - a context, embedded in its owner, which may outlive it
 * @sdxi: its function
 * @ops: its owner
 * @pid: the owning thread group, if a process owns it
 * @op_groups: the optional operation groups that it may use
 * @id: its number
 * @max_buffer: its limit on one descriptor, encoded
 * @vector: its interrupt, or SDXI_NO_VECTOR
 * @running: started and not yet stopped by the driver, so the function may be using it
 * @error: the first word of the log entry that stopped it, or 0
 * @reason: the first failure since it was started, in words, or an empty string
 * @doorbell: its doorbell register
 * @tables: NULL unless the context exists
 * @tables_dma: their address for the function
 *
 * The owner fills in the first four.
 */
struct sdxi_cxt {
	struct sdxi_dev *sdxi;
	const struct sdxi_cxt_ops *ops;
	struct pid *pid;
	u32 op_groups;

	u32 id;
	u8 max_buffer;
	int vector;
	bool running;
	u64 error;
	char reason[SDXI_CXT_REASON_SIZE];
	void __iomem *doorbell;
	struct sdxi_cxt_tables *tables;
	dma_addr_t tables_dma;
};

/* A function touches memory only in the state SDXI_ACTIVE. */
enum sdxi_state {
	SDXI_GONE,	/* The function is not yet started, removed or beyond recovery. */
	SDXI_ACTIVE,
	SDXI_RECOVERING,
	SDXI_SUSPENDED,	/* The function is stopped for system sleep or for a reset. */
};

/* A function's structure lives as long as its class device, which can be well past removal. */
struct sdxi_dev {
	struct device node;
	struct pci_dev *pdev;
	struct device *dev;

	/* The members of this paragraph do not change after the probe. */
	void __iomem *regs;
	void __iomem *doorbells;
	u64 cap0, cap1, version;
	u32 op_groups;		/* These optional operation groups work for clients here. */
	struct sdxi_guid *disc;	/* These are the discovery records, up to the highest type. */
	unsigned int disc_count;
	struct sdxi_qos *qos;	/* This is NULL unless the function controls QoS. */
	struct sdxi_dev *pf;	/* A VF holds a reference to its PF, if this driver has that. */
	u32 max_cxt;		/* This is the last context that has a doorbell. */
	unsigned int vectors;
	u64 fn_group;		/* See sdxi_same_fn_group(). */
	struct list_head fn_group_node;
	struct pci_saved_state *pci_state;	/* This is restored after a reset. */

	/* Whether a fatal PCIe error has frozen the link. The PCI device's lock protects this. */
	bool link_frozen;

	struct mutex lock;	/* The top of this file says what the lock covers. */
	enum sdxi_state state;
	wait_queue_head_t state_wait;
	bool waiting_refused;	/* See sdxi_function_refuse_waiting(). */
	const char *gone_reason;	/* This says why the state is SDXI_GONE. */
	unsigned int suspends;	/* This counts the suspends that await their resume. */
	unsigned int starts;	/* This counts the times that it has become active. */
	bool stuck;		/* The function would not stop, and needs a PCI reset. */
	u64 ctl0, ctl2;		/* These hold what was last written to the registers. */
	unsigned int recoveries;
	struct work_struct recover_work;

	struct sdxi_cxt_l2_ent *l2;
	dma_addr_t l2_dma;
	struct sdxi_cxt_l1_ent *l1[SDXI_L2_ENTRIES];
	struct xarray cxts;
	unsigned int user_cxts;		/* Processes own this many of the contexts. */
	unsigned int reserved_cxts;	/* An interface wants this many kept from processes. */
	struct ida vector_ida;

	/* The RKey table is NULL after removal, and if the function has no RKeys. */
	struct sdxi_key_ent *rkeys;
	dma_addr_t rkeys_dma;

	struct sdxi_cxt admin;
	struct sdxi_ring admin_ring;

	struct sdxi_errlog_ent *errlog;
	dma_addr_t errlog_dma;
	u64 errlog_read;
	struct work_struct error_work;
	struct delayed_work error_poll_work;

	struct dentry *debugfs;

	/* Each interface keeps its own state behind one of these, which the core never follows. */
	struct sdxi_dma *dma;
	struct sdxi_user *user;
};

#define to_sdxi(d) container_of(d, struct sdxi_dev, node)

static inline struct sdxi_dev *sdxi_get(struct sdxi_dev *sdxi)
{
	get_device(&sdxi->node);
	return sdxi;
}

static inline void sdxi_put(struct sdxi_dev *sdxi)
{
	put_device(&sdxi->node);
}

static inline u64 sdxi_read(struct sdxi_dev *sdxi, unsigned int reg)
{
	return readq(sdxi->regs + reg);
}

static inline void sdxi_write(struct sdxi_dev *sdxi, unsigned int reg, u64 val)
{
	writeq(val, sdxi->regs + reg);
}

static inline enum sdxi_fn_gsv sdxi_read_gsv(struct sdxi_dev *sdxi)
{
	return FIELD_GET(SDXI_STS0_FN_GSV, sdxi_read(sdxi, SDXI_MMIO_STS0));
}

static inline size_t sdxi_doorbell_stride(struct sdxi_dev *sdxi)
{
	return SDXI_DOORBELL_BYTES(FIELD_GET(SDXI_CAP0_DB_STRIDE, sdxi->cap0));
}

static inline u16 sdxi_sfunc(const struct sdxi_dev *sdxi)
{
	return FIELD_GET(SDXI_CAP0_SFUNC, sdxi->cap0);
}

static inline bool sdxi_has_discovery(const struct sdxi_dev *sdxi)
{
	return FIELD_GET(SDXI_VERSION_MINOR, sdxi->version) >= 1;
}

/* Returns the function's capability bits for the groups that only discovery can name. */
static inline u32 sdxi_discoverable_op_groups(const struct sdxi_dev *sdxi)
{
	if (!sdxi_has_discovery(sdxi))
		return 0;
	return FIELD_GET(SDXI_CAP1_OPB_000_CAP, sdxi->cap1) &
	       GENMASK(SDXI_LAST_GATED_TYPE, SDXI_FIRST_DISCOVERED_TYPE);
}

static inline bool sdxi_has_mailbox(struct sdxi_dev *sdxi)
{
	return sdxi->pdev->is_physfn || sdxi->cap0 & SDXI_CAP0_VF;
}

static inline u32 sdxi_fn_group_label(const struct sdxi_dev *sdxi)
{
	return FIELD_GET(SDXI_CTL0_FN_GRP_ID, READ_ONCE(sdxi->ctl0));
}

/*
 * Returns whether two functions are in one function group, whatever their labels say.
 * This needs no lock, and still works after removal.
 */
static inline bool sdxi_same_fn_group(const struct sdxi_dev *a, const struct sdxi_dev *b)
{
	return a->fn_group == b->fn_group;
}

/* pci.c */
extern unsigned int sdxi_timeout_ms;
extern struct workqueue_struct *sdxi_wq;
/* This queue is for work that may wait long, such as for another process's page fault. */
extern struct workqueue_struct *sdxi_release_wq;

/* function.c. Only sdxi_function_halt() is called with the lock held. */
u64 sdxi_widest_ctl2(struct sdxi_dev *sdxi);
int sdxi_function_init(struct sdxi_dev *sdxi);
void sdxi_function_exit(struct sdxi_dev *sdxi);
void sdxi_function_suspend(struct sdxi_dev *sdxi);
void sdxi_function_cut_off(struct sdxi_dev *sdxi, const char *why);
void sdxi_function_resume(struct sdxi_dev *sdxi);
void sdxi_function_shutdown(struct sdxi_dev *sdxi, const char *why);
int sdxi_function_await(struct sdxi_dev *sdxi);
void sdxi_function_refuse_waiting(struct sdxi_dev *sdxi, bool refuse);
void sdxi_function_halt(struct sdxi_dev *sdxi, const char *why);

/* Returns 0 if the function is active, -EAGAIN if it will be again, or -ENODEV. */
static inline int sdxi_function_status(struct sdxi_dev *sdxi)
{
	enum sdxi_state state = READ_ONCE(sdxi->state);

	if (state == SDXI_ACTIVE)
		return 0;
	return state == SDXI_GONE || READ_ONCE(sdxi->waiting_refused) ? -ENODEV : -EAGAIN;
}

/* reset.c. None is called with the lock held. */
extern const struct pci_error_handlers sdxi_error_handlers;
int sdxi_save_config(struct sdxi_dev *sdxi);
int sdxi_reset_function(struct sdxi_dev *sdxi);

/* admin.c. Each of these needs the function's lock. */
int sdxi_admin_init(struct sdxi_dev *sdxi);
void sdxi_admin_exit(struct sdxi_dev *sdxi);
void sdxi_admin_arm(struct sdxi_dev *sdxi);
int sdxi_admin_run(struct sdxi_dev *sdxi, struct sdxi_desc *descs, unsigned int count);
int sdxi_admin_start(struct sdxi_dev *sdxi, u16 id);
int sdxi_admin_restore(struct sdxi_dev *sdxi);
int sdxi_admin_begin_stop(struct sdxi_dev *sdxi, u16 id);
int sdxi_admin_stop(struct sdxi_dev *sdxi, u16 id);
int sdxi_admin_update_cxts(struct sdxi_dev *sdxi, u16 first, u16 last);
int sdxi_admin_update_akeys(struct sdxi_dev *sdxi, u16 first_cxt, u16 last_cxt);
int sdxi_admin_update_rkeys(struct sdxi_dev *sdxi);

/* context.c. Each of these needs the function's lock. */
unsigned int sdxi_max_user_cxts(struct sdxi_dev *sdxi);
int sdxi_cxt_create(struct sdxi_cxt *cxt, const struct sdxi_cxt_layout *layout);
void sdxi_cxt_destroy(struct sdxi_cxt *cxt);
int sdxi_cxt_request_irq(struct sdxi_cxt *cxt, irq_handler_t handler, bool may_share);
void sdxi_cxt_publish(struct sdxi_cxt *cxt, bool valid);
int sdxi_cxt_start(struct sdxi_cxt *cxt);
void sdxi_cxt_stop(struct sdxi_cxt *cxt);
void sdxi_cxt_withdraw_op_groups(struct sdxi_dev *sdxi, u32 op_groups);
void sdxi_cxt_pause_all(struct sdxi_dev *sdxi);
void sdxi_cxt_set_reason(struct sdxi_cxt *cxt, const char *why);
void sdxi_cxt_fail_all(struct sdxi_dev *sdxi, const char *why);
void sdxi_cxt_check_all(struct sdxi_dev *sdxi);
const char *sdxi_cxt_state_text(const struct sdxi_cxt *cxt);
void sdxi_key_store(struct sdxi_key_ent *slot, const struct sdxi_key_ent *key);

/* discovery.c */
extern const struct sdxi_guid sdxi_qos_guid;
int sdxi_discover(struct sdxi_dev *sdxi);
int sdxi_find_op_group(const struct sdxi_dev *sdxi, const struct sdxi_guid *guid);
const struct sdxi_guid *sdxi_op_group_guid(const struct sdxi_dev *sdxi, unsigned int type);

/* qos.c, which also has qos.h. Any function will do. The last two need its lock. */
int sdxi_qos_init(struct sdxi_dev *sdxi);
void sdxi_qos_free(struct sdxi_qos *qos);
void sdxi_qos_vfs_changing(struct sdxi_dev *sdxi);
void sdxi_qos_vfs_changed(struct sdxi_dev *sdxi);
int sdxi_qos_restore(struct sdxi_dev *sdxi);
void sdxi_qos_forget_cxt(struct sdxi_cxt *cxt);

/* error.c. The last four need the lock. */
int sdxi_error_init(struct sdxi_dev *sdxi);
void sdxi_error_exit(struct sdxi_dev *sdxi);
void sdxi_error_schedule_check(struct sdxi_dev *sdxi);
void sdxi_error_poll(struct sdxi_dev *sdxi);
void sdxi_error_arm(struct sdxi_dev *sdxi);
bool sdxi_error_drain(struct sdxi_dev *sdxi);
void sdxi_error_check(struct sdxi_dev *sdxi);

/* fn-group.c */
void sdxi_fn_group_join(struct sdxi_dev *sdxi);
void sdxi_fn_group_leave(struct sdxi_dev *sdxi);
void sdxi_visit_vfs(struct sdxi_dev *pf, void (*visit)(struct sdxi_dev *vf));
void sdxi_fn_group_show(struct sdxi_dev *sdxi, struct seq_file *s);

/* device.c */
extern const struct class sdxi_class;
struct sdxi_dev *sdxi_alloc(struct pci_dev *pdev);

/* interface.c */
int sdxi_interfaces_load(const struct sdxi_interface * const *interfaces);
void sdxi_interfaces_unload(void);
int sdxi_interfaces_alloc(struct sdxi_dev *sdxi);
void sdxi_interfaces_free(struct sdxi_dev *sdxi);
int sdxi_interfaces_add(struct sdxi_dev *sdxi);
void sdxi_interfaces_remove(struct sdxi_dev *sdxi);
void sdxi_interfaces_stopped(struct sdxi_dev *sdxi);
void sdxi_interfaces_reset_prepare(struct sdxi_dev *sdxi);
void sdxi_interfaces_reset_done(struct sdxi_dev *sdxi);

/* sysfs.c */
extern const struct attribute_group *sdxi_attribute_groups[];

/* debugfs.c */
void sdxi_debugfs_module_init(void);
void sdxi_debugfs_module_exit(void);
void sdxi_debugfs_add(struct sdxi_dev *sdxi);
void sdxi_debugfs_remove(struct sdxi_dev *sdxi);

#endif
