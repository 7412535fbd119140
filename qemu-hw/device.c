/*
 * SDXI function: the PCIe device
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/core/boards.h"
#include "hw/core/qdev-properties.h"
#include "hw/pci/msix.h"
#include "hw/pci/pci_bridge.h"
#include "qapi/error.h"
#include "qemu/range.h"
#include "qemu/units.h"
#include "system/address-spaces.h"
#include "system/tcg.h"
#include "sdxi.h"
#include "trace.h"

#define SDXI_BAR_SIZE       (512 * KiB)
#define SDXI_MSIX_TABLE     0x40000
#define SDXI_MSIX_PBA       0x48000

#define SDXI_CAP_PM         0x40
#define SDXI_CAP_MSIX       0x50
#define SDXI_CAP_EXP        0x80
#define SDXI_CAP_ATS        0x100
#define SDXI_CAP_PASID      0x110
#define SDXI_CAP_PRI        0x120

#define SDXI_PORT_ATOMICS \
    (PCI_EXP_DEVCAP2_ATOMIC_COMP32 | PCI_EXP_DEVCAP2_ATOMIC_COMP64)

static uint64_t sdxi_now(void *host)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static const struct sdxi_host_ops sdxi_host_ops = {
    .map = sdxi_dma_map,
    .transfer = sdxi_dma_transfer,
    .interrupt = sdxi_dma_interrupt,
    .now = sdxi_now,
    .dirty = sdxi_ram_dirty,
    .move = sdxi_worker_move,
    .abandon = sdxi_pri_abandon,
    .kick = sdxi_worker_kick,
    .report = sdxi_log_report,
    .trace_fn_state = sdxi_log_fn_state,
    .trace_cxt_state = sdxi_log_cxt_state,
    .trace_desc = sdxi_log_desc,
    .trace_error = sdxi_log_error,
};

static uint64_t sdxi_reg_read(void *opaque, hwaddr addr, unsigned size)
{
    SdxiState *s = opaque;
    uint64_t value;

    sdxi_lock(s);
    value = sdxi_fn_read(s->fn, addr, size);
    sdxi_unlock(s);
    trace_sdxi_reg_read(s->name, sdxi_register_name(addr) ?: "reserved", addr,
                        size, value);
    return value;
}

static void sdxi_reg_write(void *opaque, hwaddr addr, uint64_t value,
                           unsigned size)
{
    SdxiState *s = opaque;

    trace_sdxi_reg_write(s->name, sdxi_register_name(addr) ?: "reserved", addr,
                         size, value);
    sdxi_lock(s);
    sdxi_fn_write(s->fn, addr, value, size);
    sdxi_unlock(s);
    sdxi_worker_kick(s);
}

/* Malformed accesses are let through, so that they can be explained. */
static const MemoryRegionOps sdxi_reg_ops = {
    .read = sdxi_reg_read,
    .write = sdxi_reg_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

static uint64_t sdxi_doorbell_read(void *opaque, hwaddr addr, unsigned size)
{
    return 0;
}

/* Runs without the BQL, and may do so after sdxi_exit(). */
static void sdxi_doorbell_write(void *opaque, hwaddr addr, uint64_t value,
                                unsigned size)
{
    SdxiState *s = opaque;
    uint64_t cxt = addr >> ctz64(s->params.doorbell_stride);
    uint64_t offset = addr & (s->params.doorbell_stride - 1);

    if (cxt >= s->params.contexts || offset >= sizeof(uint64_t)) {
        sdxi_log_guest_error(
            s, "write to offset 0x%" HWADDR_PRIx " of BAR2 ignored: there are "
            "%" PRIu64 " doorbells, 0x%" PRIx64 " bytes apart",
            addr, s->params.contexts, s->params.doorbell_stride);
        return;
    }
    trace_sdxi_doorbell(s->name, cxt, value);
    sdxi_fn_doorbell(s->fn, cxt);
    sdxi_worker_kick(s);
}

static const MemoryRegionOps sdxi_doorbell_ops = {
    .read = sdxi_doorbell_read,
    .write = sdxi_doorbell_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8 },
    .impl = { .min_access_size = 1, .max_access_size = 8 },
};

static const char *sdxi_why_no_dma(PCIDevice *pdev)
{
    if (!(pci_get_word(pdev->config + PCI_COMMAND) & PCI_COMMAND_MASTER)) {
        return "bus mastering is off";
    }
    if (pci_get_word(pdev->config + SDXI_CAP_PM + PCI_PM_CTRL) &
        PCI_PM_CTRL_STATE_MASK) {
        return "the function is in D3hot";
    }
    return NULL;
}

/* After any change to configuration space. */
void sdxi_update_dma(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);

    sdxi_lock(s);
    if (s->no_dma != sdxi_why_no_dma(pdev)) {
        s->no_dma = sdxi_why_no_dma(pdev);
        sdxi_mappings_changed(s);
    }
    sdxi_unlock(s);

    /* In D3hot too, or unmasking would send the messages that are pending. */
    memory_region_set_enabled(&pdev->bus_master_enable_region, !s->no_dma);
}

static void sdxi_config_write(PCIDevice *pdev, uint32_t addr, uint32_t value,
                              int len)
{
    SdxiState *s = SDXI(pdev), *member;

    /* First: QEMU lets go of a PASID's notifiers only while PASIDs are on. */
    if (ranges_overlap(addr, len, SDXI_CAP_ATS + PCI_ATS_CTRL, 2)) {
        sdxi_ats_reset(s);
    }
    if (pdev->exp.pasid_cap &&
        ranges_overlap(addr, len, SDXI_CAP_PASID + PCI_PASID_CTRL, 2)) {
        SDXI_FOREACH_WITH_VFS(member, s) {
            sdxi_ats_reset(member);
        }
    }

    sdxi_sriov_write_config(s, addr, value, len);
    pcie_cap_flr_write_config(pdev, addr, value, len);
    if (pdev->exp.pri_cap &&
        ranges_overlap(addr, len, SDXI_CAP_PRI + PCI_PRI_CTRL, 2)) {
        sdxi_pri_control_written(s);
    }
    sdxi_update_dma(s);
}

static void sdxi_reset_hold(Object *obj, ResetType type)
{
    SdxiState *s = SDXI(obj);
    PCIDevice *pdev = PCI_DEVICE(obj);

    trace_sdxi_reset(s->name);
    sdxi_lock(s);
    sdxi_fn_reset(s->fn);
    s->no_dma = "bus mastering is off";
    sdxi_unlock(s);
    sdxi_worker_kick(s);
    sdxi_sriov_reset(s);

    /* The PCI core leaves these capabilities to us. */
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
        sdxi_pri_control_written(s);
    }
}

/* DEVCAP2 of the root port that we are plugged into, if any. */
static uint8_t *sdxi_port_devcap2(SdxiState *s)
{
    PCIDevice *port = pci_bridge_get_device(pci_get_bus(PCI_DEVICE(s)));

    if (!port || !port->exp.exp_cap ||
        pcie_cap_get_type(port) != PCI_EXP_TYPE_ROOT_PORT ||
        pcie_cap_get_version(port) != PCI_EXP_FLAGS_VER2) {
        return NULL;
    }
    return port->config + port->exp.exp_cap + PCI_EXP_DEVCAP2;
}

/* Guests enable AtomicOps only below a port that says it completes them. */
static void sdxi_init_atomics(SdxiState *s)
{
    uint8_t *devcap2 = sdxi_port_devcap2(s);

    pci_word_test_and_set_mask(
        PCI_DEVICE(s)->wmask + SDXI_CAP_EXP + PCI_EXP_DEVCTL2,
        PCI_EXP_DEVCTL2_ATOMIC_REQ);
    if (devcap2 && !(pci_get_long(devcap2) & SDXI_PORT_ATOMICS)) {
        pci_long_test_and_set_mask(devcap2, SDXI_PORT_ATOMICS);
        s->port_atomics = true;
    }
}

/* With one vCPU thread, TCG emits plain code for the guest's own atomics. */
static bool sdxi_vcpus_are_atomic(void)
{
    return !tcg_enabled() ||
           (qemu_tcg_mttcg_enabled() && current_machine->smp.max_cpus > 1);
}

static void sdxi_init_config_space(SdxiState *s)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    uint8_t *pm = pdev->config + SDXI_CAP_PM;

    pci_config_set_vendor_id(pdev->config, s->params.vendor_id);
    pci_config_set_device_id(pdev->config, s->params.device_id);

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

    /* For the rest, a VF goes by the settings of its PF. */
    if (s->vf_num) {
        return;
    }
    pcie_cap_deverr_init(pdev);
    sdxi_init_atomics(s);
    if (s->params.pasid_bits) {
        pcie_pasid_init(pdev, SDXI_CAP_PASID, s->params.pasid_bits, false,
                        false);
        pcie_pri_init(pdev, SDXI_CAP_PRI, SDXI_PRI_CAPACITY, true);
        /* Read-only, but no constant that a migration should compare. */
        pci_word_test_and_clear_mask(
            pdev->cmask + SDXI_CAP_PRI + PCI_PRI_STATUS,
            PCI_PRI_STATUS_STOPPED);
    }
}

static bool sdxi_init_bars(SdxiState *s, Error **errp)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    uint8_t type = PCI_BASE_ADDRESS_SPACE_MEMORY |
                   PCI_BASE_ADDRESS_MEM_TYPE_64 |
                   PCI_BASE_ADDRESS_MEM_PREFETCH;
    uint64_t doorbells = s->params.contexts * s->params.doorbell_stride;

    memory_region_init_io(&s->registers, OBJECT(s), &sdxi_reg_ops, s,
                          "sdxi-registers", SDXI_BAR_SIZE);
    if (msix_init(pdev, s->params.vectors,
                  &s->registers, SDXI_BAR_MMIO, SDXI_MSIX_TABLE,
                  &s->registers, SDXI_BAR_MMIO, SDXI_MSIX_PBA,
                  SDXI_CAP_MSIX, errp) < 0) {
        return false;
    }
    for (unsigned vector = 0; vector < s->params.vectors; vector++) {
        msix_vector_use(pdev, vector);
    }
    pci_register_bar(pdev, SDXI_BAR_MMIO, type, &s->registers);

    memory_region_init_io(&s->doorbells, OBJECT(s), &sdxi_doorbell_ops, s,
                          "sdxi-doorbells",
                          MAX(pow2ceil(doorbells), SDXI_BAR_SIZE));
    memory_region_enable_lockless_io(&s->doorbells);
    pci_register_bar(pdev, SDXI_BAR_DOORBELL, type, &s->doorbells);
    return true;
}

static void sdxi_exit(PCIDevice *pdev)
{
    SdxiState *s = SDXI(pdev);

    sdxi_sriov_exit(s);
    sdxi_socket_exit(s);
    sdxi_worker_exit(s);
    sdxi_group_leave(s);
    sdxi_ats_reset(s);
    sdxi_pri_exit(s);
    sdxi_ram_exit(&s->bus);
    sdxi_ram_exit(&s->memory);
    if (s->port_atomics) {
        pci_long_test_and_clear_mask(sdxi_port_devcap2(s), SDXI_PORT_ATOMICS);
    }
    pcie_cap_exit(pdev);
    msix_uninit(pdev, &s->registers, &s->registers);
}

static void sdxi_realize(PCIDevice *pdev, Error **errp)
{
    SdxiState *s = SDXI(pdev);
    struct sdxi_config config;

    /* QEMU leaves what is outside the capabilities writable, like RAM. */
    memset(pdev->wmask + PCI_CONFIG_HEADER_SIZE, 0,
           pci_config_size(pdev) - PCI_CONFIG_HEADER_SIZE);

    if (pci_is_vf(pdev)) {
        sdxi_vf_inherit(s);
    } else {
        s->name = g_strdup(DEVICE(s)->id ?: TYPE_SDXI);
    }
    if (!sdxi_sriov_check(s, errp) || !sdxi_group_init(s, errp)) {
        return;
    }

    config = sdxi_properties_config(s);
    s->fn = sdxi_fn_new(&config, &sdxi_host_ops, s);
    if (!s->fn) {
        error_setg(errp, "no memory for %" PRIu32 " contexts", config.contexts);
        return;
    }
    if (!sdxi_debug_realize(s, errp) || !sdxi_init_bars(s, errp)) {
        return;
    }
    if (!sdxi_socket_check(s, errp) || !sdxi_worker_init(s, errp)) {
        sdxi_socket_exit(s);
        msix_uninit(pdev, &s->registers, &s->registers);
        return;
    }

    sdxi_init_config_space(s);
    sdxi_ats_init(s);
    sdxi_pri_init(s);
    sdxi_ram_init(&s->bus, s, pci_get_address_space(pdev));
    sdxi_ram_init(&s->memory, s, &address_space_memory);
    s->no_dma = sdxi_why_no_dma(pdev);
    s->warn_of_atomics = !sdxi_vcpus_are_atomic();
    sdxi_group_join(s);
    sdxi_socket_init(s);
    if (!sdxi_sriov_init(s, errp)) {
        sdxi_exit(pdev);
    }
}

static void sdxi_instance_init(Object *obj)
{
    qemu_mutex_init(&SDXI(obj)->copying);
}

/* What a doorbell or the worker may still reach after sdxi_exit(). */
static void sdxi_instance_finalize(Object *obj)
{
    SdxiState *s = SDXI(obj);

    sdxi_worker_finalize(s);
    sdxi_ats_finalize(s);
    sdxi_pri_finalize(s);
    sdxi_group_finalize(s);
    g_free(s->name);
    g_free(s->inject);
    qemu_mutex_destroy(&s->copying);
}

static void sdxi_class_init(ObjectClass *oc, const void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(oc);
    ResettableClass *rc = RESETTABLE_CLASS(oc);

    pc->realize = sdxi_realize;
    pc->exit = sdxi_exit;
    pc->config_write = sdxi_config_write;
    pc->class_id = SDXI_PCI_CLASS >> 8;
    rc->phases.hold = sdxi_reset_hold;
    dc->desc = "SDXI memory-to-memory data mover";
    dc->vmsd = &sdxi_vmstate;
    set_bit(DEVICE_CATEGORY_MISC, dc->categories);
    sdxi_properties_init(oc);
    sdxi_debug_class_init(oc);
}

static const TypeInfo sdxi_types[] = {
    {
        .name = TYPE_SDXI,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(SdxiState),
        .instance_init = sdxi_instance_init,
        .instance_finalize = sdxi_instance_finalize,
        .class_init = sdxi_class_init,
        .interfaces = (const InterfaceInfo[]) {
            { INTERFACE_PCIE_DEVICE },
            { }
        },
    },
};

DEFINE_TYPES(sdxi_types)
