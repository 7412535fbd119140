/*
 * SDXI function: looking at the vCPU that is making an access
 *
 * This is the only file that is built for each target. QEMU's general calls do
 * not serve here. cpu_synchronize_state() fetches every register from KVM and
 * writes them all back, and cpu_memory_rw_debug() follows a guest's pointer
 * into any device's registers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "vcpu.h"

#ifdef TARGET_X86_64

#include "cpu.h"
#include "exec/translation-block.h"
#include "system/address-spaces.h"
#include "system/kvm.h"
#include "system/memory.h"
#include "system/tcg.h"
#ifdef CONFIG_TCG
#include "accel/tcg/cpu-loop.h"
#include "tcg/insn-start-words.h"
#endif

#define SDXI_PAGE_OFFSET(addr)  ((addr) % SDXI_VCPU_PAGE_SIZE)
#define SDXI_X86_CALL_OPCODE    0xe8
#define SDXI_X86_CALL_BYTES     5
/* A function that makes no frame is taken to be no longer than this. */
#define SDXI_LEAF_MAX_BYTES     1024

static void sdxi_vcpu_set_paging(SdxiVcpu *vcpu, uint64_t cr3, uint64_t cr4)
{
    vcpu->page_table = cr3 & PG_ADDRESS_MASK;
    vcpu->levels = cr4 & CR4_LA57_MASK ? 5 : 4;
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

bool sdxi_vcpu_inspect(SdxiVcpu *vcpu)
{
    *vcpu = (SdxiVcpu) { };
    return current_cpu && (sdxi_vcpu_inspect_tcg(current_cpu, vcpu) ||
                           sdxi_vcpu_inspect_kvm(current_cpu, vcpu));
}

/* Returns the bytes of a physical page, or NULL if it is not wholly RAM. */
static const uint8_t *sdxi_vcpu_ram_page(hwaddr page)
{
    hwaddr offset, len = SDXI_VCPU_PAGE_SIZE;
    MemoryRegion *mr = address_space_translate(&address_space_memory, page,
                                               &offset, &len, false,
                                               MEMTXATTRS_UNSPECIFIED);

    if (!memory_region_is_ram(mr) || memory_region_is_ram_device(mr) ||
        len < SDXI_VCPU_PAGE_SIZE) {
        return NULL;
    }
    return qemu_map_ram_ptr(mr->ram_block, offset);
}

static const uint8_t *sdxi_vcpu_virtual_page(SdxiVcpu *vcpu, uint64_t page)
{
    hwaddr next = vcpu->page_table;

    for (unsigned level = vcpu->levels; level; level--) {
        const uint8_t *table = sdxi_vcpu_ram_page(next);
        unsigned shift = 12 + 9 * (level - 1);
        uint64_t entry;

        if (!table) {
            return NULL;
        }
        entry = ldq_le_p(table + extract64(page, shift, 9) * sizeof(entry));
        if (!(entry & PG_PRESENT_MASK)) {
            return NULL;
        }
        next = entry & PG_ADDRESS_MASK;
        if (level > 1 && entry & PG_PSE_MASK) {
            return sdxi_vcpu_ram_page(deposit64(next, 0, shift, page));
        }
    }
    return sdxi_vcpu_ram_page(next);
}

bool sdxi_vcpu_read(SdxiVcpu *vcpu, uint64_t addr, void *buf, size_t len)
{
    uint64_t offset = SDXI_PAGE_OFFSET(addr);

    if (offset + len > SDXI_VCPU_PAGE_SIZE) {
        return false;
    }
    if (!vcpu->last_bytes || vcpu->last_page != addr - offset) {
        vcpu->last_page = addr - offset;
        vcpu->last_bytes = sdxi_vcpu_virtual_page(vcpu, vcpu->last_page);
    }
    if (!vcpu->last_bytes) {
        return false;
    }
    memcpy(buf, vcpu->last_bytes + offset, len);
    return true;
}

/*
 * Takes a word of the stack for a return address. Returns the function that was
 * called from there, or 0 if the address does not follow a direct call.
 */
static uint64_t sdxi_vcpu_callee(SdxiVcpu *vcpu, uint64_t word, uint64_t *addr)
{
    uint8_t call[SDXI_X86_CALL_BYTES];

    if (!sdxi_vcpu_read(vcpu, word, addr, sizeof(*addr))) {
        return 0;
    }
    le64_to_cpus(addr);
    if (!sdxi_vcpu_read(vcpu, *addr - sizeof(call), call, sizeof(call)) ||
        call[0] != SDXI_X86_CALL_OPCODE) {
        return 0;
    }
    return *addr + (int32_t)ldl_le_p(call + 1);
}

/*
 * The top of the stack must follow a call to just before the access, and to
 * nearer than the call that made the innermost frame. Otherwise it is stale.
 */
uint64_t sdxi_vcpu_leaf_return(SdxiVcpu *vcpu)
{
    uint64_t addr = 0, other;
    uint64_t leaf = sdxi_vcpu_callee(vcpu, vcpu->stack_pointer, &addr);
    uint64_t framed;

    if (vcpu->pc - leaf >= SDXI_LEAF_MAX_BYTES) {
        return 0;
    }
    framed = sdxi_vcpu_callee(vcpu, vcpu->frame_pointer + sizeof(addr), &other);
    return vcpu->pc - leaf < vcpu->pc - framed ? addr : 0;
}

#else

bool sdxi_vcpu_inspect(SdxiVcpu *vcpu)
{
    return false;
}

bool sdxi_vcpu_read(SdxiVcpu *vcpu, uint64_t addr, void *buf, size_t len)
{
    return false;
}

uint64_t sdxi_vcpu_leaf_return(SdxiVcpu *vcpu)
{
    return 0;
}

#endif
