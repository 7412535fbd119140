/*
 * SDXI function: the registers, page tables and calls of an x86-64 vCPU
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "system/kvm.h"

#define SDXI_X86_CALL_OPCODE    0xe8
#define SDXI_X86_CALL_BYTES     5

static void sdxi_vcpu_set_paging(SdxiVcpu *vcpu, uint64_t cr3, uint64_t cr4)
{
    vcpu->page_table = cr3 & PG_ADDRESS_MASK;
    vcpu->address_bits = cr4 & CR4_LA57_MASK ? 57 : 48;
}

static bool sdxi_vcpu_inspect_tcg(CPUState *cpu, SdxiVcpu *vcpu)
{
#ifdef CONFIG_TCG
    CPUX86State *env = cpu_env(cpu);
    uint64_t data[INSN_START_WORDS];

    if (tcg_enabled() && env->hflags & HF_CS64_MASK &&
        cpu_unwind_state_data(cpu, cpu->mem_io_pc, data)) {
        /* Code that TCG can relocate records only its offset in the page. */
        vcpu->pc = data[0];
        if (tcg_cflags_has(cpu, CF_PCREL)) {
            vcpu->pc |= env->eip - SDXI_PAGE_OFFSET(env->eip);
        }
        vcpu->stack_pointer = env->regs[R_ESP];
        vcpu->frame_pointer = env->regs[R_EBP];
        sdxi_vcpu_set_paging(vcpu, env->cr[3], env->cr[4]);
        return true;
    }
#endif
    return false;
}

static bool sdxi_vcpu_inspect_kvm(CPUState *cpu, SdxiVcpu *vcpu)
{
#ifdef CONFIG_KVM
    struct kvm_regs regs;
    struct kvm_sregs sregs;

    if (kvm_enabled() && !kvm_vcpu_ioctl(cpu, KVM_GET_REGS, &regs) &&
        !kvm_vcpu_ioctl(cpu, KVM_GET_SREGS, &sregs) &&
        sregs.efer & MSR_EFER_LMA && sregs.cs.l) {
        /* KVM retires an instruction before it passes on its MMIO write. */
        vcpu->pc = regs.rip - 1;
        vcpu->stack_pointer = regs.rsp;
        vcpu->frame_pointer = regs.rbp;
        sdxi_vcpu_set_paging(vcpu, sregs.cr3, sregs.cr4);
        return true;
    }
#endif
    return false;
}

static bool sdxi_arch_inspect(CPUState *cpu, SdxiVcpu *vcpu)
{
    return sdxi_vcpu_inspect_tcg(cpu, vcpu) || sdxi_vcpu_inspect_kvm(cpu, vcpu);
}

static const uint8_t *sdxi_arch_virtual_page(SdxiVcpu *vcpu, uint64_t page)
{
    hwaddr next = vcpu->page_table;

    for (unsigned shift = vcpu->address_bits - 9; shift >= 12; shift -= 9) {
        uint64_t entry = sdxi_vcpu_table_entry(next, extract64(page, shift, 9));

        if (!(entry & PG_PRESENT_MASK)) {
            return NULL;
        }
        next = entry & PG_ADDRESS_MASK;
        if (shift > 12 && entry & PG_PSE_MASK) {
            return sdxi_vcpu_ram_page(deposit64(next, 0, shift, page));
        }
    }
    return sdxi_vcpu_ram_page(next);
}

static uint64_t sdxi_arch_leaf_return(SdxiVcpu *vcpu)
{
    return sdxi_vcpu_word(vcpu, vcpu->stack_pointer);
}

static uint64_t sdxi_arch_callee(SdxiVcpu *vcpu, uint64_t ret)
{
    uint8_t call[SDXI_X86_CALL_BYTES];

    if (!sdxi_vcpu_read(vcpu, ret - sizeof(call), call, sizeof(call)) ||
        call[0] != SDXI_X86_CALL_OPCODE) {
        return 0;
    }
    return ret + (int32_t)ldl_le_p(call + 1);
}
