/*
 * SDXI function: the registers, page tables and calls of an AArch64 vCPU
 *
 * This knows TCG's vCPUs at EL0 and EL1, with addresses of up to 48 bits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "exec/target_page.h"

#define SDXI_ARM_FP             29
#define SDXI_ARM_LR             30
#define SDXI_ARM_SP             31
#define SDXI_ARM_ADDRESS_BITS   48
#define SDXI_ARM_ENTRY_VALID    BIT_ULL(0)
#define SDXI_ARM_ENTRY_TABLE    BIT_ULL(1)
#define SDXI_ARM_BL_OPCODE      0x25

/* Code and its stack lie in the same half of the address space. */
static void sdxi_vcpu_set_paging(SdxiVcpu *vcpu, CPUARMState *env)
{
    /* TCR_EL1 encodes the granule in another way for each half. */
    static const uint8_t page_bits[2][4] = { { 12, 16, 14, 12 },
                                             { 12, 14, 12, 16 } };
    bool upper = extract64(vcpu->pc, 55, 1);
    uint64_t tcr = env->cp15.tcr_el[1] >> (upper ? 16 : 0);
    uint64_t ttbr = upper ? env->cp15.ttbr1_el[1] : env->cp15.ttbr0_el[1];

    vcpu->page_table = ttbr & MAKE_64BIT_MASK(3, SDXI_ARM_ADDRESS_BITS - 3);
    vcpu->address_bits = 64 - extract64(tcr, 0, 6);
    vcpu->page_bits = page_bits[upper][extract64(tcr, 14, 2)];
}

static bool sdxi_arch_inspect(CPUState *cpu, SdxiVcpu *vcpu)
{
#ifdef CONFIG_TCG
    CPUARMState *env = cpu_env(cpu);
    uint64_t data[INSN_START_WORDS];

    if (tcg_enabled() && is_a64(env) &&
        cpu_unwind_state_data(cpu, cpu->mem_io_pc, data)) {
        /* Code that TCG can relocate records only its offset in the page. */
        vcpu->pc = data[0];
        if (tcg_cflags_has(cpu, CF_PCREL)) {
            vcpu->pc |= env->pc & TARGET_PAGE_MASK;
        }
        vcpu->stack_pointer = env->xregs[SDXI_ARM_SP];
        vcpu->frame_pointer = env->xregs[SDXI_ARM_FP];
        vcpu->link_register = env->xregs[SDXI_ARM_LR];
        sdxi_vcpu_set_paging(vcpu, env);
        return vcpu->address_bits <= SDXI_ARM_ADDRESS_BITS &&
               vcpu->address_bits > vcpu->page_bits;
    }
#endif
    return false;
}

static const uint8_t *sdxi_arch_virtual_page(SdxiVcpu *vcpu, uint64_t page)
{
    unsigned last = vcpu->page_bits, stride = last - 3;
    unsigned shift = last + QEMU_ALIGN_DOWN(vcpu->address_bits - last - 1,
                                            stride);
    uint64_t offset = extract64(page, 0, vcpu->address_bits);
    hwaddr next = vcpu->page_table;

    for (;; shift -= stride) {
        uint64_t entry = sdxi_vcpu_table_entry(
            next, extract64(offset, shift, stride));

        if (!(entry & SDXI_ARM_ENTRY_VALID)) {
            return NULL;
        }
        next = entry & MAKE_64BIT_MASK(last, SDXI_ARM_ADDRESS_BITS - last);
        if (shift == last || !(entry & SDXI_ARM_ENTRY_TABLE)) {
            return sdxi_vcpu_ram_page(deposit64(next, 0, shift, page));
        }
    }
}

static uint64_t sdxi_arch_leaf_return(SdxiVcpu *vcpu)
{
    return vcpu->link_register;
}

static uint64_t sdxi_arch_callee(SdxiVcpu *vcpu, uint64_t ret)
{
    uint8_t call[4];

    if (!sdxi_vcpu_read(vcpu, ret - sizeof(call), call, sizeof(call)) ||
        extract32(ldl_le_p(call), 26, 6) != SDXI_ARM_BL_OPCODE) {
        return 0;
    }
    return ret - sizeof(call) + sextract32(ldl_le_p(call), 0, 26) * 4;
}
