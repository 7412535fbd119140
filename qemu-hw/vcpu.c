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

#if defined(TARGET_X86_64) || defined(TARGET_AARCH64)

#include "cpu.h"
#include "exec/translation-block.h"
#include "system/address-spaces.h"
#include "system/memory.h"
#include "system/tcg.h"
#ifdef CONFIG_TCG
#include "accel/tcg/cpu-loop.h"
#include "tcg/insn-start-words.h"
#endif

#define SDXI_PAGE_OFFSET(addr)  ((addr) % SDXI_VCPU_PAGE_SIZE)
/* A function that makes no frame is taken to be no longer than this. */
#define SDXI_LEAF_MAX_BYTES     1024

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

/* Returns an entry of a page table, or 0 if that is not in RAM. */
static uint64_t sdxi_vcpu_table_entry(hwaddr table, uint64_t index)
{
    hwaddr addr = table + index * sizeof(uint64_t);
    const uint8_t *page = sdxi_vcpu_ram_page(addr - SDXI_PAGE_OFFSET(addr));

    return page ? ldq_le_p(page + SDXI_PAGE_OFFSET(addr)) : 0;
}

/* Returns a word of virtual memory, or 0 if it cannot be read. */
static uint64_t sdxi_vcpu_word(SdxiVcpu *vcpu, uint64_t addr)
{
    uint64_t word;

    return sdxi_vcpu_read(vcpu, addr, &word, sizeof(word)) ? le64_to_cpu(word)
                                                           : 0;
}

/* Each architecture defines these. */
static bool sdxi_arch_inspect(CPUState *cpu, SdxiVcpu *vcpu);
/* Returns the bytes of a virtual page, or NULL if it is not mapped to RAM. */
static const uint8_t *sdxi_arch_virtual_page(SdxiVcpu *vcpu, uint64_t page);
/* Returns what is the return address, if the function has made no frame. */
static uint64_t sdxi_arch_leaf_return(SdxiVcpu *vcpu);
/* Returns the target of the direct call before a return address, or 0. */
static uint64_t sdxi_arch_callee(SdxiVcpu *vcpu, uint64_t ret);

#ifdef TARGET_X86_64
#include "vcpu-x86.c.inc"
#else
#include "vcpu-arm.c.inc"
#endif

bool sdxi_vcpu_inspect(SdxiVcpu *vcpu)
{
    *vcpu = (SdxiVcpu) { };
    return current_cpu && sdxi_arch_inspect(current_cpu, vcpu);
}

bool sdxi_vcpu_read(SdxiVcpu *vcpu, uint64_t addr, void *buf, size_t len)
{
    uint64_t offset = SDXI_PAGE_OFFSET(addr);

    if (offset + len > SDXI_VCPU_PAGE_SIZE) {
        return false;
    }
    if (!vcpu->last_bytes || vcpu->last_page != addr - offset) {
        vcpu->last_page = addr - offset;
        vcpu->last_bytes = sdxi_arch_virtual_page(vcpu, vcpu->last_page);
    }
    if (!vcpu->last_bytes) {
        return false;
    }
    memcpy(buf, vcpu->last_bytes + offset, len);
    return true;
}

/*
 * The address must follow a call to just before the access, and to nearer than
 * the call that made the innermost frame. Otherwise it is stale, as it is if
 * it lies between the two.
 */
uint64_t sdxi_vcpu_leaf_return(SdxiVcpu *vcpu)
{
    uint64_t ret = sdxi_arch_leaf_return(vcpu);
    uint64_t leaf = sdxi_arch_callee(vcpu, ret);
    uint64_t framed;

    if (vcpu->pc - leaf >= SDXI_LEAF_MAX_BYTES ||
        ret - leaf <= vcpu->pc - leaf) {
        return 0;
    }
    framed = sdxi_arch_callee(
        vcpu, sdxi_vcpu_word(vcpu, vcpu->frame_pointer + sizeof(ret)));
    return vcpu->pc - leaf < vcpu->pc - framed ? ret : 0;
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
