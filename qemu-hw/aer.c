/*
 * SDXI function: the PCI Express errors that "inject" asks for
 *
 * The engine asks under the group's lock, and QEMU signals an error under the
 * BQL, so each error waits for a bottom half. A VF has no AER capability, and
 * its PF reports for it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "sdxi.h"

/* An error that has each severity, unless the guest has changed that. */
static const PCIEAERErr sdxi_aer_errors[] = {
    [SDXI_PCIE_CORRECTABLE] = { .status = PCI_ERR_COR_BAD_TLP,
                                .flags = PCIE_AER_ERR_IS_CORRECTABLE },
    [SDXI_PCIE_NONFATAL] = { .status = PCI_ERR_UNC_COMP_TIME },
    [SDXI_PCIE_FATAL] = { .status = PCI_ERR_UNC_MALF_TLP },
};

void sdxi_aer_raise(void *host, enum sdxi_pcie_severity severity)
{
    SdxiState *s = host;

    qatomic_or(&s->aer.pending, BIT(severity));
    qemu_bh_schedule(s->aer.bh);
}

/*
 * Signals the errors, under the BQL. A pause calls this too, so that no error
 * is left pending in a saved VM.
 */
void sdxi_aer_signal_pending(void *opaque)
{
    SdxiState *s = opaque;
    PCIDevice *pf = PCI_DEVICE(sdxi_pf(s));
    unsigned pending = qatomic_xchg(&s->aer.pending, 0);

    for (size_t i = 0; i < ARRAY_SIZE(sdxi_aer_errors); i++) {
        PCIEAERErr error = sdxi_aer_errors[i];

        if (pending & BIT(i)) {
            error.source_id = pci_requester_id(pf);
            pcie_aer_inject_error(pf, &error);
        }
    }
}

void sdxi_aer_init(SdxiState *s)
{
    s->aer.bh = qemu_bh_new(sdxi_aer_signal_pending, s);
}

/* The worker must have been stopped. */
void sdxi_aer_exit(SdxiState *s)
{
    g_clear_pointer(&s->aer.bh, qemu_bh_delete);
    pcie_aer_exit(PCI_DEVICE(s));
}
