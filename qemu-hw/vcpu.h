/*
 * SDXI function: looking at the vCPU that is making an access
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_SDXI_VCPU_H
#define HW_SDXI_VCPU_H

#define SDXI_VCPU_PAGE_SIZE 4096

typedef struct SdxiVcpu {
    uint64_t pc;            /* an address within the accessing instruction */
    uint64_t stack_pointer;
    uint64_t frame_pointer;

    /* The rest is for the calls below. */
    uint64_t link_register;
    uint64_t page_table;
    unsigned address_bits;
    unsigned page_bits;
    uint64_t last_page;
    const uint8_t *last_bytes;
} SdxiVcpu;

/*
 * Returns false unless this thread is a vCPU that runs 64-bit x86 code under
 * TCG or KVM, or AArch64 code under TCG. The vCPU's state is not changed, and
 * no lock is needed.
 */
bool sdxi_vcpu_inspect(SdxiVcpu *vcpu);

/*
 * Reads virtual memory within one page. Returns false unless that page and its
 * page tables are RAM, so it has no side effect whatever the address. The
 * caller holds the RCU read lock from sdxi_vcpu_inspect() on.
 */
bool sdxi_vcpu_read(SdxiVcpu *vcpu, uint64_t addr, void *buf, size_t len);

/*
 * Returns the address to which the vCPU's current function will return, if it
 * seems to be a leaf function that has made no frame. Otherwise returns 0.
 */
uint64_t sdxi_vcpu_leaf_return(SdxiVcpu *vcpu);

#endif
