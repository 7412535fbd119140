/*
 * SDXI function: migration and snapshots
 *
 * The VM is paused and we hold the BQL, so the function has come to rest, but
 * its worker may still be inside a turn: see sdxi_worker_await_records().
 * docs/migration.md gives the stream, which later releases must go on loading.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "migration/qemu-file-types.h"
#include "migration/vmstate.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "sdxi.h"

static void sdxi_put_blob(QEMUFile *f, const void *bytes, size_t size)
{
    qemu_put_be32(f, size);
    qemu_put_buffer(f, bytes, size);
}

/* Reads a blob, and puts a NUL after it so that it can be used as text. */
static char *sdxi_get_blob(QEMUFile *f, size_t *size, Error **errp)
{
    g_autofree char *bytes = NULL;

    *size = qemu_get_be32(f);
    if (*size <= SDXI_STATE_MAX_BYTES) {
        bytes = g_try_malloc0(*size + 1);
    }
    if (!bytes || qemu_get_buffer(f, (uint8_t *)bytes, *size) != *size) {
        error_setg(errp, "the saved state is damaged: a part of %zu bytes "
                   "cannot be read", *size);
        return NULL;
    }
    return g_steal_pointer(&bytes);
}

static bool sdxi_save_properties(QEMUFile *f, void *pv, size_t size,
                                 const VMStateField *field, JSONWriter *vmdesc,
                                 Error **errp)
{
    g_auto(GStrv) settings = sdxi_properties_list(pv);

    qemu_put_byte(f, g_strv_length(settings));
    for (char **setting = settings; *setting; setting++) {
        sdxi_put_blob(f, *setting, strlen(*setting));
    }
    return true;
}

/*
 * The width of a PASID is only a number in a capability, and its default has
 * not always been the same. So the guest keeps the one that it knows.
 */
static bool sdxi_take_pasid_bits(SdxiState *s, const char *theirs)
{
    const char *value;
    unsigned bits;

    if (!strstart(theirs, "pasid-bits=", &value) ||
        qemu_strtoui(value, NULL, 10, &bits) || !bits ||
        bits > PCI_EXT_CAP_PASID_MAX_WIDTH || !s->params.pasid_bits) {
        return false;
    }
    sdxi_caps_set_pasid_bits(s, bits);
    return true;
}

/*
 * Checks a saved setting, which reads NAME=VALUE, against ours. One that can be
 * changed while the guest runs replaces ours.
 */
static bool sdxi_load_setting(SdxiState *s, GStrv ours, const char *theirs,
                              Error **errp)
{
    size_t name_len = strcspn(theirs, "=") + 1;
    g_autofree char *name = g_strndup(theirs, name_len - 1);
    g_autofree char *shown = g_strescape(theirs, NULL);

    if (theirs[name_len - 1] && sdxi_is_seed_property(name)) {
        return object_property_parse(OBJECT(s), name, theirs + name_len, errp);
    }
    if (sdxi_take_pasid_bits(s, theirs)) {
        return true;
    }
    while (*ours && strncmp(*ours, theirs, name_len)) {
        ours++;
    }
    if (g_strcmp0(*ours, theirs)) {
        error_setg(errp, "the saved function has %.100s, and this one has %s",
                   shown, *ours ?: "no such property");
        return false;
    }
    return true;
}

static bool sdxi_load_properties(QEMUFile *f, void *pv, size_t size,
                                 const VMStateField *field, Error **errp)
{
    g_auto(GStrv) ours = sdxi_properties_list(pv);

    for (int count = qemu_get_byte(f); count; count--) {
        g_autofree char *theirs = sdxi_get_blob(f, &size, errp);

        if (!theirs || !sdxi_load_setting(pv, ours, theirs, errp)) {
            return false;
        }
    }
    return true;
}

static const VMStateInfo sdxi_properties_info = {
    .name = "sdxi-properties",
    .save = sdxi_save_properties,
    .load = sdxi_load_properties,
};

static bool sdxi_is_version_1(void *opaque, int version_id)
{
    return version_id == 1;
}

static bool sdxi_is_later_version(void *opaque, int version_id)
{
    return version_id > 1;
}

/* The function gains its newer capabilities, for the guest's next boot. */
static bool sdxi_load_pci_version_1(QEMUFile *f, void *pv, size_t size,
                                    const VMStateField *field, Error **errp)
{
    bool loaded;

    sdxi_caps_to_version_1(pv);
    loaded = vmstate_load_vmsd(f, &vmstate_pci_device, pv,
                               vmstate_pci_device.version_id, errp);
    sdxi_caps_complete(pv);
    return loaded;
}

static const VMStateInfo sdxi_pci_version_1_info = {
    .name = "sdxi-pci-version-1",
    .load = sdxi_load_pci_version_1,
};

static bool sdxi_save_engine(QEMUFile *f, void *pv, size_t size,
                             const VMStateField *field, JSONWriter *vmdesc,
                             Error **errp)
{
    SdxiState *s = pv;
    const char *rules = s->inject ?: "";
    void *state;

    sdxi_worker_await_records(s);
    sdxi_lock(s);
    state = sdxi_fn_save(s->fn, &size);
    sdxi_unlock(s);
    if (!state) {
        error_setg(errp, "%s: no memory to save its state, or a link that has "
                   "just gone", s->name);
        return false;
    }
    sdxi_put_blob(f, rules, strlen(rules));
    sdxi_put_blob(f, state, size);
    free(state);
    return true;
}

static bool sdxi_load_engine(QEMUFile *f, void *pv, size_t size,
                             const VMStateField *field, Error **errp)
{
    SdxiState *s = pv;
    g_autofree char *rules = sdxi_get_blob(f, &size, errp);
    g_autofree char *state = rules ? sdxi_get_blob(f, &size, errp) : NULL;
    char why[192];
    bool loaded;

    if (!state || !object_property_set_str(OBJECT(s), "inject", rules, errp)) {
        return false;
    }
    sdxi_lock(s);
    loaded = sdxi_fn_load(s->fn, state, size, why, sizeof(why));
    sdxi_unlock(s);
    if (!loaded) {
        error_setg(errp, "%s", why);
    }
    return loaded;
}

static const VMStateInfo sdxi_engine_info = {
    .name = "sdxi-engine",
    .save = sdxi_save_engine,
    .load = sdxi_load_engine,
};

static bool sdxi_pre_load(void *opaque, Error **errp)
{
    SdxiState *s = opaque;

    if (s->vf_num && !PCI_DEVICE(s)->enabled) {
        error_setg(errp, "the saved state has %s, but its PF has not enabled "
                   "it", s->name);
        return false;
    }
    sdxi_worker_await_idle(s);
    sdxi_ats_reset(s);
    return true;
}

static bool sdxi_post_load(void *opaque, int version_id, Error **errp)
{
    SdxiState *s = opaque;

    if (pcie_sriov_num_vfs(PCI_DEVICE(s)) > s->params.max_vfs) {
        error_setg(errp, "the saved state enables more VFs than exist");
        return false;
    }
    sdxi_sriov_update(s);
    if (s->vf_num) {
        sdxi_vf_update(s);
    }
    sdxi_update_dma(s, SDXI_PCI_BY_PLATFORM);
    sdxi_strict_post_load(s);
    return sdxi_pri_post_load(s, errp);
}

static const VMStateDescription sdxi_prg_vmstate = {
    .name = "sdxi/page-group",
    .fields = (const VMStateField[]) {
        VMSTATE_UINT32(pasid, SdxiPrg),
        VMSTATE_UINT16(pages, SdxiPrg),
        VMSTATE_END_OF_LIST()
    }
};

/* The properties come first: they give the sizes of what follows. */
static const VMStateField sdxi_fields[] = {
    { .name = "properties", .info = &sdxi_properties_info,
      .flags = VMS_SINGLE },
    { .name = "pci-version-1", .info = &sdxi_pci_version_1_info,
      .flags = VMS_SINGLE, .field_exists = sdxi_is_version_1 },
    VMSTATE_STRUCT_TEST(parent_obj, SdxiState, sdxi_is_later_version, 0,
                        vmstate_pci_device, PCIDevice),
    VMSTATE_MSIX(parent_obj, SdxiState),
    VMSTATE_STRUCT_ARRAY(pri.prgs, SdxiState, SDXI_PRGS, 0,
                         sdxi_prg_vmstate, SdxiPrg),
    { .name = "engine", .info = &sdxi_engine_info, .flags = VMS_SINGLE },
    VMSTATE_END_OF_LIST()
};

const VMStateDescription sdxi_vmstate = {
    .name = TYPE_SDXI,
    .version_id = 2,
    .minimum_version_id = 1,
    .pre_load_errp = sdxi_pre_load,
    .post_load_errp = sdxi_post_load,
    .fields = sdxi_fields,
};

static bool sdxi_vf_needed(void *opaque)
{
    return PCI_DEVICE(opaque)->enabled;
}

const VMStateDescription sdxi_vf_vmstate = {
    .name = TYPE_SDXI_VF,
    .version_id = 2,
    .minimum_version_id = 1,
    /* After the PF, which resets a VF as it enables it. */
    .priority = MIG_PRI_LOW,
    .needed = sdxi_vf_needed,
    .pre_load_errp = sdxi_pre_load,
    .post_load_errp = sdxi_post_load,
    .fields = sdxi_fields,
};
