/*
 * SDXI function: the capabilities in its configuration space
 *
 * A migration carries configuration space as it is, so no capability may move.
 * New ones go last, and sdxi_caps_to_version_1() takes them out again for the
 * time that it takes to load an older stream. All of this runs under the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "sdxi.h"

#define SDXI_CAP_PM         0x40
#define SDXI_CAP_EXP        0x80
#define SDXI_CAP_ATS        0x100
#define SDXI_CAP_PASID      0x110
#define SDXI_CAP_PRI        0x120
#define SDXI_CAP_AER        0x200

/* The size of AER and ACS together, which are last and follow each other. */
#define SDXI_LAST_CAPS_SIZE (PCI_ERR_SIZEOF + PCI_ACS_SIZEOF)

/* A capability with this ID only leads to the next one. */
#define PCI_EXT_CAP_ID_NULL 0

/* Adds the capabilities that come before ARI and SR-IOV, except for MSI-X. */
void sdxi_caps_init(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    uint8_t *pm = pdev->config + SDXI_CAP_PM;

    pci_pm_init(pdev, SDXI_CAP_PM, &error_abort);
    pci_set_word(pm + PCI_PM_PMC, PCI_PM_CAP_VER_1_2);
    pci_set_word(pm + PCI_PM_CTRL, PCI_PM_CTRL_NO_SOFT_RESET);
    pci_set_word(pdev->wmask + SDXI_CAP_PM + PCI_PM_CTRL,
                 PCI_PM_CTRL_STATE_MASK);

    pcie_endpoint_cap_init(pdev, SDXI_CAP_EXP);
    pcie_cap_flr_init(pdev);
    if (s->params.pasid_bits) {
        pcie_ats_init(pdev, SDXI_CAP_ATS, true);
    }

    /* A VF has none of the rest, and goes by the settings of its PF. */
    if (s->vf_num) {
        return;
    }
    pcie_cap_deverr_init(pdev);
    pci_word_test_and_set_mask(pdev->wmask + SDXI_CAP_EXP + PCI_EXP_DEVCTL2,
                               PCI_EXP_DEVCTL2_ATOMIC_REQ);
    if (s->params.pasid_bits) {
        pcie_pasid_init(pdev, SDXI_CAP_PASID, s->params.pasid_bits, false,
                        false);
        pcie_pri_init(pdev, SDXI_CAP_PRI, SDXI_PRI_CAPACITY, true);
        /* The Stopped bit is read-only, but a migration must not compare it. */
        pci_word_test_and_clear_mask(
            pdev->cmask + SDXI_CAP_PRI + PCI_PRI_STATUS,
            PCI_PRI_STATUS_STOPPED);
    }
}

/* Changes the width of a PASID, on a function that has PASIDs. */
void sdxi_caps_set_pasid_bits(SdxiState *s, unsigned bits)
{
    SdxiState *member;

    /* A VF that is not enabled has no saved state of its own. */
    SDXI_FOREACH_WITH_VFS(member, s) {
        member->params.pasid_bits = bits;
    }
    if (!s->vf_num) {
        pci_set_word_by_mask(
            PCI_DEVICE(s)->config + SDXI_CAP_PASID + PCI_PASID_CAP,
            PCI_PASID_CAP_WIDTH, bits);
    }
}

static bool sdxi_shares_slot(PCIDevice *pdev)
{
    return pdev->config[PCI_HEADER_TYPE] & PCI_HEADER_TYPE_MULTI_FUNCTION ||
           PCI_FUNC(pdev->devfn);
}

/*
 * A guest that finds ARI in function 0 looks no further in that slot. So a PF
 * that leaves room for other functions shows a null capability instead.
 */
static void sdxi_caps_show_ari(SdxiState *s, bool show)
{
    PCIDevice *pdev = PCI_DEVICE(s);

    if (s->ari_cap && !pdev->devfn && sdxi_shares_slot(pdev) &&
        s->params.max_vfs < PCI_FUNC_MAX - 1) {
        pci_set_word(pdev->config + s->ari_cap,
                     show ? PCI_EXT_CAP_ID_ARI : PCI_EXT_CAP_ID_NULL);
    }
}

/*
 * A PF that depends on no other names itself in its Function Dependency Link.
 * QEMU leaves 0 there, and Linux then enables no VFs unless function 0 is a PF.
 * Except on the root bus, Linux counts the slot as part of the number.
 */
static void sdxi_caps_set_dependency(SdxiState *s, uint8_t devfn)
{
    PCIDevice *pdev = PCI_DEVICE(s);

    if (pdev->exp.sriov_cap) {
        pdev->config[pdev->exp.sriov_cap + PCI_SRIOV_FUNC_LINK] =
            pcie_cap_get_type(pdev) == PCI_EXP_TYPE_RC_END ? PCI_FUNC(devfn)
                                                           : devfn;
    }
}

/* Adds what version 1 of the migration stream lacks. */
void sdxi_caps_complete(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    /* The first extended capability has its fixed place. */
    uint16_t offset = pdev->exp.ats_cap || pdev->exp.sriov_cap
                          ? SDXI_CAP_AER : PCI_CONFIG_SPACE_SIZE;

    if (s->vf_num) {
        return;
    }
    sdxi_caps_show_ari(s, false);
    sdxi_caps_set_dependency(s, pdev->devfn);
    memset(pdev->config + offset, 0, SDXI_LAST_CAPS_SIZE);
    pcie_aer_init(pdev, PCI_ERR_VER, offset, PCI_ERR_SIZEOF, &error_abort);

    /* Without ACS, Linux gives a function in a shared slot no PASIDs. */
    if (sdxi_shares_slot(pdev)) {
        pcie_acs_init(pdev, offset + PCI_ERR_SIZEOF);
    }
}

/* Undoes sdxi_caps_complete(). */
void sdxi_caps_to_version_1(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    uint16_t previous = pdev->exp.sriov_cap ?: pdev->exp.pri_cap;

    if (s->vf_num) {
        return;
    }
    sdxi_caps_show_ari(s, true);
    sdxi_caps_set_dependency(s, 0);
    memset(pdev->config + pdev->exp.aer_cap, 0, SDXI_LAST_CAPS_SIZE);
    if (previous) {
        pci_long_test_and_clear_mask(pdev->config + previous,
                                     PCI_EXT_CAP_NEXT_MASK);
    }
}

/* The PCI core leaves these registers to the device. AER's survive a reset. */
void sdxi_caps_reset(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);

    pcie_cap_deverr_reset(pdev);
    pci_set_word(pdev->config + SDXI_CAP_EXP + PCI_EXP_DEVCTL2, 0);
    if (pdev->exp.ats_cap) {
        sdxi_ats_reset(s);
        pci_set_word(pdev->config + SDXI_CAP_ATS + PCI_ATS_CTRL, 0);
    }
    if (pdev->exp.pasid_cap) {
        pci_set_word(pdev->config + SDXI_CAP_PASID + PCI_PASID_CTRL, 0);
        pci_set_word(pdev->config + SDXI_CAP_PRI + PCI_PRI_CTRL, 0);
        pci_set_long(pdev->config + SDXI_CAP_PRI + PCI_PRI_ALLOC_REQ, 0);
        pci_word_test_and_clear_mask(
            pdev->config + SDXI_CAP_PRI + PCI_PRI_STATUS, PCI_PRI_STATUS_UPRGI);
        sdxi_pri_control_written(s);
    }
}
