/*
 * SDXI function: the PCIe device
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/core/qdev-properties.h"
#include "hw/pci/msix.h"
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "qemu/range.h"
#include "qemu/units.h"
#include "system/address-spaces.h"
#include "sdxi.h"
#include "trace.h"

#define SDXI_BAR_SIZE       (512 * KiB)
#define SDXI_MSIX_TABLE     0x40000
#define SDXI_MSIX_PBA       0x48000
#define SDXI_CAP_MSIX       0x50

static uint64_t sdxi_now(void *host)
{
    return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static const struct sdxi_host_ops sdxi_host_ops = {
    .map = sdxi_dma_map,
    .transfer = sdxi_dma_transfer,
    .modify = sdxi_dma_modify,
    .interrupt = sdxi_dma_interrupt,
    .now = sdxi_now,
    .dirty = sdxi_ram_dirty,
    .move = sdxi_worker_move,
    .abandon = sdxi_pri_abandon,
    .kick = sdxi_worker_kick,
    .report = sdxi_log_report,
    .site = sdxi_site_capture,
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
    sdxi_timeline_write(s, addr, value);
    if (addr / 8 == SDXI_MMIO_CTL0 / 8) {
        sdxi_ioeventfd_take_back(s);
    }
    sdxi_lock(s);
    sdxi_history_add_write(s, addr, value, size);
    sdxi_fn_write(s->fn, addr, value, size);
    sdxi_unlock(s);
    sdxi_worker_kick(s);
}

/* QEMU passes on malformed accesses too, so that the engine can report them. */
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

/*
 * Shows the engine a doorbell write in the writer's thread. Its peeks need the
 * BQL, for the IOMMU. They change nothing, so a copy may go on beside them.
 */
static void sdxi_doorbell_show(SdxiState *s, uint64_t cxt, uint64_t value,
                               unsigned size)
{
    BQL_LOCK_GUARD();
    sdxi_group_lock(s->group);
    sdxi_fn_write_doorbell(s->fn, cxt, value, size);
    sdxi_group_unlock(s->group);
}

/* A doorbell write runs without the BQL, and may do so after sdxi_exit(). */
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
    if (!offset) {
        sdxi_history_add_doorbell(s, cxt, value);
        sdxi_timeline_doorbell(s, cxt, value);
    }
    /* An IOMMU that refuses a peek may have its event log in this BAR. */
    if (sdxi_fn_watches_doorbells(s->fn) &&
        !sdxi_group_lock_is_lent(s->group)) {
        sdxi_doorbell_show(s, cxt, value, size);
    } else {
        sdxi_fn_doorbell(s->fn, cxt);
        sdxi_ioeventfd_count(s, cxt);
    }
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
    if (pci_get_word(pdev->config + pdev->pm_cap + PCI_PM_CTRL) &
        PCI_PM_CTRL_STATE_MASK) {
        return "the function is in D3hot";
    }
    return NULL;
}

/* Works out whether the function may do DMA, after a configuration change. */
void sdxi_update_dma(SdxiState *s, enum sdxi_pci_cause cause)
{
    PCIDevice *pdev = PCI_DEVICE(s);

    sdxi_irqfd_take_back(s);
    sdxi_lock(s);
    /* This comes first, since strict mode takes a last look at the rings. */
    sdxi_fn_note_pci(s->fn, !sdxi_why_no_dma(pdev), msix_enabled(pdev), cause);
    if (s->no_dma != sdxi_why_no_dma(pdev)) {
        s->no_dma = sdxi_why_no_dma(pdev);
        sdxi_mappings_changed(s);
    }
    sdxi_unlock(s);
    if (!msix_enabled(pdev)) {
        sdxi_strict_forget_vectors(s);
    }

    /*
     * Bus mastering goes off in D3hot too. Otherwise, unmasking a vector would
     * send its pending message.
     */
    memory_region_set_enabled(&pdev->bus_master_enable_region, !s->no_dma);
}

/* Whether a write reaches a 16-bit register of a capability that may be 0. */
static bool sdxi_write_hits(uint32_t addr, int len, uint16_t cap, unsigned reg)
{
    return cap && ranges_overlap(addr, len, cap + reg, 2);
}

static void sdxi_config_write(PCIDevice *pdev, uint32_t addr, uint32_t value,
                              int len)
{
    SdxiState *s = SDXI(pdev), *member;

    /* QEMU lets go of a PASID's notifiers only while PASIDs are still on. */
    if (sdxi_write_hits(addr, len, pdev->exp.ats_cap, PCI_ATS_CTRL)) {
        sdxi_ats_reset(s);
    }
    if (sdxi_write_hits(addr, len, pdev->exp.pasid_cap, PCI_PASID_CTRL)) {
        SDXI_FOREACH_WITH_VFS(member, s) {
            sdxi_ats_reset(member);
        }
    }

    sdxi_strict_check_vfs(s, addr, value, len);
    sdxi_sriov_write_config(s, addr, value, len);
    pcie_cap_flr_write_config(pdev, addr, value, len);
    if (pdev->exp.aer_cap) {
        pcie_aer_write_config(pdev, addr, value, len);
    }
    if (sdxi_write_hits(addr, len, pdev->exp.pri_cap, PCI_PRI_CTRL)) {
        sdxi_pri_control_written(s);
    }
    sdxi_update_dma(s, sdxi_strict_cause(s, addr, len));
}

static void sdxi_reset_hold(Object *obj, ResetType type)
{
    SdxiState *s = SDXI(obj);

    trace_sdxi_reset(s->name);
    sdxi_ioeventfd_take_back(s);
    sdxi_irqfd_take_back(s);
    sdxi_lock(s);
    sdxi_fn_reset(s->fn);
    sdxi_history_forget_doorbells(s);
    sdxi_timeline_reset(s);
    s->no_dma = "bus mastering is off";
    sdxi_fn_note_pci(s->fn, false, false, SDXI_PCI_BY_PLATFORM);
    sdxi_unlock(s);
    sdxi_worker_kick(s);
    sdxi_sriov_reset(s);
    sdxi_caps_reset(s);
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
    sdxi_ioeventfd_init(s);
    sdxi_irqfd_init(s);
    pci_register_bar(pdev, SDXI_BAR_DOORBELL, type, &s->doorbells);
    return true;
}

static void sdxi_exit(PCIDevice *pdev)
{
    SdxiState *s = SDXI(pdev);

    sdxi_sriov_exit(s);
    sdxi_plugin_exit(s);
    sdxi_socket_exit(s);
    sdxi_worker_exit(s);
    sdxi_stores_exit(s);
    sdxi_group_leave(s);
    sdxi_ats_reset(s);
    sdxi_pri_exit(s);
    sdxi_ram_exit(&s->bus);
    sdxi_ram_exit(&s->memory);
    sdxi_aer_exit(s);
    sdxi_topology_exit(s);
    pcie_cap_exit(pdev);
    msix_uninit(pdev, &s->registers, &s->registers);
}

static void sdxi_realize(PCIDevice *pdev, Error **errp)
{
    SdxiState *s = SDXI(pdev);
    struct sdxi_config config;
    char why[128];

    /* QEMU leaves what is outside the capabilities writable, like RAM. */
    memset(pdev->wmask + PCI_CONFIG_HEADER_SIZE, 0,
           pci_config_size(pdev) - PCI_CONFIG_HEADER_SIZE);

    if (pci_is_vf(pdev)) {
        sdxi_vf_inherit(s);
    } else {
        s->name = g_strdup(DEVICE(s)->id ?: TYPE_SDXI);
    }
    if (!sdxi_topology_check(s, errp) || !sdxi_sriov_check(s, errp) ||
        !sdxi_op_groups_check(s, errp) || !sdxi_events_init(s, errp) ||
        !sdxi_group_init(s, errp)) {
        return;
    }

    config = sdxi_properties_config(s);
    sdxi_op_groups_config(s, &config);
    s->host_ops = sdxi_host_ops;
    /* Only a root port can receive a PCIe error. */
    if (sdxi_is_below_root_port(s)) {
        s->host_ops.pcie_error = sdxi_aer_raise;
    }
    if (sdxi_kasan_is_present()) {
        s->host_ops.find_poison = sdxi_kasan_find_poison;
    }
    sdxi_stores_init(s);
    if (s->events.chr) {
        s->host_ops.trace_done = sdxi_log_done;
    }
    s->fn = sdxi_fn_new(&config, &s->host_ops, s, why, sizeof(why));
    if (!s->fn) {
        error_setg(errp, "%s", why);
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

    pci_config_set_vendor_id(pdev->config, s->params.vendor_id);
    pci_config_set_device_id(pdev->config, s->params.device_id);
    sdxi_caps_init(s);
    sdxi_topology_init(s);
    sdxi_aer_init(s);
    sdxi_ats_init(s);
    sdxi_pri_init(s);
    sdxi_strict_init(s);
    sdxi_ram_init(&s->bus, s, pci_get_address_space(pdev));
    sdxi_ram_init(&s->memory, s, &address_space_memory);
    s->no_dma = sdxi_why_no_dma(pdev);
    sdxi_group_join(s);
    sdxi_socket_init(s);
    if (!sdxi_plugin_block_migration(s, errp) || !sdxi_sriov_init(s, errp)) {
        sdxi_exit(pdev);
        return;
    }
    sdxi_caps_complete(s);
    sdxi_tcg_use_host_atomics();
}

static void sdxi_instance_init(Object *obj)
{
    qemu_mutex_init(&SDXI(obj)->copying);
}

/* Frees what a doorbell or the worker may still reach after sdxi_exit(). */
static void sdxi_instance_finalize(Object *obj)
{
    SdxiState *s = SDXI(obj);

    sdxi_worker_finalize(s);
    sdxi_helpers_finalize(s);
    sdxi_ioeventfd_finalize(s);
    g_free(s->routes);
    sdxi_ats_finalize(s);
    sdxi_pri_finalize(s);
    sdxi_group_finalize(s);
    sdxi_events_finalize(s);
    g_free(s->name);
    g_free(s->inject);
    g_free(s->plugin_path);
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
    sdxi_op_groups_class_init(oc);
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
