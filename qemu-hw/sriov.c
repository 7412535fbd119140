/*
 * SDXI function: SR-IOV
 *
 * A VF is the same device as its PF, with the same limits, group and thread.
 * QEMU makes all of them with the PF; the engine sees one only while the guest
 * has it enabled. Everything here runs under the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/pci_bus.h"
#include "qapi/error.h"
#include "qemu/range.h"
#include "sdxi.h"

/*
 * ARI and SR-IOV follow PRI. QEMU's reset of SR-IOV writes a little past the
 * end of that capability, so nothing may follow it closely.
 */
#define SDXI_CAP_ARI_SRIOV  0x140

static SdxiState *sdxi_vf(SdxiState *pf, unsigned number)
{
    return SDXI(PCI_DEVICE(pf)->exp.sriov_pf.vf[number - 1]);
}

static char *sdxi_vf_label(unsigned number)
{
    return g_strdup_printf("vf%u", number);
}

/* Gives a VF its PF's properties, since a user cannot give it any. */
void sdxi_vf_inherit(SdxiState *s)
{
    SdxiState *pf = sdxi_pf(s);
    g_autofree char *label = NULL;

    s->vf_num = pcie_sriov_vf_number(PCI_DEVICE(s)) + 1;
    label = sdxi_vf_label(s->vf_num);
    s->name = g_strjoin("/", pf->name, label, NULL);
    s->params = pf->params;
    s->params.sfunc += s->vf_num;
    s->params.max_vfs = 0;
    s->op_groups = pf->op_groups;
    s->strict = pf->strict;
    s->reorder = pf->reorder;
    s->worst_case = pf->worst_case;
    /*
     * The option -global would give each VF the rules that are meant for the
     * PF.
     */
    g_clear_pointer(&s->inject, g_free);
}

bool sdxi_sriov_check(SdxiState *s, Error **errp)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    unsigned room = PCI_FUNC_MAX - 1 - PCI_FUNC(pdev->devfn);

    if (s->params.max_vfs && !pci_bus_is_express(pci_get_bus(pdev))) {
        error_setg(errp, "max-vfs needs a PCI Express bus");
        return false;
    }
    if (s->params.max_vfs > room && !sdxi_is_below_port(s)) {
        error_setg(errp, "max-vfs above %u needs a root port: add -device "
                   "pcie-root-port,id=NAME, and bus=NAME to this device", room);
        return false;
    }
    return true;
}

/* Adds ARI and SR-IOV, and creates the VFs. A failure leaves no VF behind. */
bool sdxi_sriov_init(SdxiState *s, Error **errp)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    unsigned count = s->params.max_vfs;
    /* The first extended capability has its fixed place. */
    uint16_t offset = s->params.pasid_bits ? SDXI_CAP_ARI_SRIOV
                                           : PCI_CONFIG_SPACE_SIZE;

    if (!s->vf_num && !count) {
        return true;
    }
    if (sdxi_is_below_port(s)) {
        pcie_ari_init(pdev, offset);
        s->ari_cap = offset;
        offset += PCI_ARI_SIZEOF;
    }
    if (s->vf_num) {
        /* The PF's VF MSE takes the place of this bit. */
        pci_word_test_and_clear_mask(pdev->wmask + PCI_COMMAND,
                                     PCI_COMMAND_IO | PCI_COMMAND_MEMORY);
        return true;
    }

    if (!pcie_sriov_pf_init(pdev, offset, TYPE_SDXI_VF, s->params.device_id,
                            count, count, 1, 1, errp)) {
        return false;
    }
    for (int bar = 0; bar < PCI_ROM_SLOT; bar++) {
        PCIIORegion *region = &pdev->io_regions[bar];

        if (region->size) {
            pcie_sriov_pf_init_vf_bar(pdev, bar, region->type, region->size);
        }
    }
    for (unsigned number = 1; number <= count; number++) {
        g_autofree char *label = sdxi_vf_label(number);

        object_property_add_const_link(OBJECT(s), label,
                                       OBJECT(sdxi_vf(s, number)));
    }
    return true;
}

void sdxi_sriov_exit(SdxiState *s)
{
    if (!PCI_DEVICE(s)->exp.sriov_pf.vf) {
        return;
    }
    for (unsigned number = 1; number <= s->params.max_vfs; number++) {
        g_autofree char *label = sdxi_vf_label(number);

        object_property_del(OBJECT(s), label);
    }
    pcie_sriov_pf_exit(PCI_DEVICE(s));
}

/*
 * QEMU maps a VF's BARs when its own Memory Space Enable is written, whereas
 * PCIe has the PF's VF MSE decide. So the VF's bit follows the PF's, and
 * sdxi_vf_config_read() hides it from the guest.
 */
void sdxi_vf_update(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s), *pf = pcie_sriov_get_pf(pdev);
    uint16_t control = pci_get_word(pf->config + pf->exp.sriov_cap +
                                    PCI_SRIOV_CTRL);

    pci_set_word_by_mask(pdev->config + PCI_COMMAND, PCI_COMMAND_MEMORY,
                         !!(control & PCI_SRIOV_CTRL_MSE));
    pdev->config_write(pdev, PCI_COMMAND,
                       pci_get_word(pdev->config + PCI_COMMAND), 2);
    sdxi_group_set_present(s, pdev->enabled);
}

static uint32_t sdxi_vf_config_read(PCIDevice *pdev, uint32_t addr, int len)
{
    uint32_t value = pci_default_read_config(pdev, addr, len);

    if (range_covers_byte(addr, len, PCI_COMMAND)) {
        value &= ~(PCI_COMMAND_MEMORY << (PCI_COMMAND - addr) * 8);
    }
    return value;
}

/* Brings the VFs into line with the PF's SR-IOV capability. */
void sdxi_sriov_update(SdxiState *s)
{
    for (unsigned number = 1; number <= s->params.max_vfs; number++) {
        sdxi_vf_update(sdxi_vf(s, number));
    }
}

/* QEMU ignores VF Enable while NumVFs is too high, and does not say why. */
static void sdxi_sriov_check_vf_enable(SdxiState *s, uint32_t addr,
                                       uint32_t value)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    uint16_t count = pci_get_word(pdev->config + pdev->exp.sriov_cap +
                                  PCI_SRIOV_NUM_VF);

    if (addr == pdev->exp.sriov_cap + PCI_SRIOV_CTRL &&
        value & PCI_SRIOV_CTRL_VFE && count > s->params.max_vfs) {
        sdxi_log_guest_error(s, "VF Enable ignored: NumVFs is %u, above "
                             "TotalVFs (%" PRIu64 ")", count,
                             s->params.max_vfs);
    }
}

/* Does what pci_default_write_config() does, and updates the VFs. */
void sdxi_sriov_write_config(SdxiState *s, uint32_t addr, uint32_t value,
                             int len)
{
    PCIDevice *pdev = PCI_DEVICE(s);

    if (!pdev->exp.sriov_cap || !ranges_overlap(addr, len, pdev->exp.sriov_cap,
                                                PCI_EXT_CAP_SRIOV_SIZEOF)) {
        pci_default_write_config(pdev, addr, value, len);
        return;
    }
    sdxi_sriov_check_vf_enable(s, addr, value);
    /* The transaction makes one new memory map, and not several for each VF. */
    memory_region_transaction_begin();
    pci_default_write_config(pdev, addr, value, len);
    sdxi_sriov_update(s);
    memory_region_transaction_commit();
}

/* Disables the VFs. The PCI core would do so later, without telling them. */
void sdxi_sriov_reset(SdxiState *s)
{
    memory_region_transaction_begin();
    pcie_sriov_pf_reset(PCI_DEVICE(s));
    sdxi_sriov_update(s);
    memory_region_transaction_commit();
}

static void sdxi_vf_class_init(ObjectClass *oc, const void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);

    PCI_DEVICE_CLASS(oc)->config_read = sdxi_vf_config_read;
    dc->desc = "SDXI virtual function";
    dc->vmsd = &sdxi_vf_vmstate;
    /* Reason: a VF is created only by its PF. */
    dc->user_creatable = false;
}

static const TypeInfo sdxi_vf_types[] = {
    {
        .name = TYPE_SDXI_VF,
        .parent = TYPE_SDXI,
        .class_init = sdxi_vf_class_init,
    },
};

DEFINE_TYPES(sdxi_vf_types)
