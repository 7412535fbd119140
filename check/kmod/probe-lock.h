/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A lock that a kprobe's handler can take. A breakpoint counts as an NMI, in which lockdep
 * allows no lock that is also used elsewhere. This one is safe as long as its holders call
 * no function that is probed.
 */
#ifndef CHECK_PROBE_LOCK_H
#define CHECK_PROBE_LOCK_H

#include <linux/cleanup.h>
#include <linux/spinlock.h>

#define DEFINE_PROBE_LOCK(name) arch_spinlock_t name = __ARCH_SPIN_LOCK_UNLOCKED

DEFINE_LOCK_GUARD_1(probe_lock, arch_spinlock_t,
		    raw_local_irq_save(_T->flags); arch_spin_lock(_T->lock),
		    arch_spin_unlock(_T->lock); raw_local_irq_restore(_T->flags),
		    unsigned long flags)

#endif
