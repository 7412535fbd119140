// SPDX-License-Identifier: GPL-2.0-only
/* What sdxi-kasan does in another way on each architecture. */
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/stacktrace.h>

#include "module.h"

#ifdef CONFIG_X86
#include <asm/unwind.h>

phys_addr_t translate(void *vaddr)
{
	unsigned int level;
	pte_t *pte = lookup_address((unsigned long)vaddr, &level);

	return pte && pte_present(*pte) ? slow_virt_to_phys(vaddr) : 0;
}

depot_stack_handle_t save_probed_stack(struct pt_regs *regs)
{
	unsigned long frames[STACK_DEPTH] = { regs_get_kernel_stack_nth(regs, 0) };
	struct unwind_state state;
	unsigned int depth = 1;

	for (unwind_start(&state, current, regs, NULL);
	     !unwind_done(&state) && depth < STACK_DEPTH; unwind_next_frame(&state))
		frames[depth++] = unwind_get_return_address(&state);
	return save_stack(frames, depth);
}

#else /* arm64 */

phys_addr_t translate(void *vaddr)
{
	unsigned long flags;
	u64 par;

	local_irq_save(flags);
	asm volatile("at s1e1r, %0" : : "r" (vaddr));
	isb();
	par = read_sysreg_par();
	local_irq_restore(flags);
	return par & SYS_PAR_EL1_F ? 0 : (par & SYS_PAR_EL1_PA) | (unsigned long)vaddr % SZ_4K;
}

/* The trace starts with the kprobe's own frames, and lacks the probed function's caller. */
depot_stack_handle_t save_probed_stack(struct pt_regs *regs)
{
	unsigned long frames[2 * STACK_DEPTH];
	unsigned int depth = stack_trace_save(frames, ARRAY_SIZE(frames), 0);

	for (unsigned int i = 0; i < depth; i++) {
		if (frames[i] == instruction_pointer(regs)) {
			frames[i] = procedure_link_pointer(regs);
			return save_stack(frames + i, min(depth - i, STACK_DEPTH));
		}
	}
	return 0;
}

#endif
