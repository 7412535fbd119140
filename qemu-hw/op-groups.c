/*
 * SDXI function: the version, and the operation groups that 1.1 discovers
 *
 * Everything here runs under the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/core/qdev-properties.h"
#include "migration/blocker.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/cutils.h"
#include "sdxi/plugin.h"
#include "sdxi.h"

static void sdxi_version_get(Object *obj, Visitor *v, const char *name,
                             void *opaque, Error **errp)
{
    g_autofree char *text = g_strdup_printf("1.%u",
                                            SDXI(obj)->op_groups.version);

    visit_type_str(v, name, &text, errp);
}

static void sdxi_version_set(Object *obj, Visitor *v, const char *name,
                             void *opaque, Error **errp)
{
    g_autofree char *text = sdxi_visit_text(v, name);
    SdxiOpGroups *groups = &SDXI(obj)->op_groups;
    double number;

    if (qdev_is_realized(DEVICE(obj))) {
        qdev_prop_set_after_realize(DEVICE(obj), name, errp);
        return;
    }
    /* JSON may give it as a number. */
    if (qemu_strtod(text, NULL, &number) || (number != 1.0 && number != 1.1)) {
        error_setg(errp, "version must be 1.0 or 1.1");
        return;
    }
    groups->version = number == 1.0 ? SDXI_VERSION_1_0 : SDXI_VERSION_1_1;
    groups->version_is_given = true;
}

static void sdxi_op_groups_get(Object *obj, Visitor *v, const char *name,
                               void *opaque, Error **errp)
{
    static const char *const lists[2][2] = {
        { "crc+qos", "crc" }, { "qos", "none" },
    };
    const SdxiOpGroups *groups = &SDXI(obj)->op_groups;
    bool has_none = groups->version == SDXI_VERSION_1_0;
    g_autofree char *text = g_strdup(
        lists[has_none || groups->no_crc][has_none || groups->no_qos]);

    visit_type_str(v, name, &text, errp);
}

static void sdxi_op_groups_set(Object *obj, Visitor *v, const char *name,
                               void *opaque, Error **errp)
{
    g_autofree char *text = sdxi_visit_text(v, name);
    g_auto(GStrv) words = g_strsplit_set(text, "+,: ", -1);
    SdxiOpGroups *groups = &SDXI(obj)->op_groups;
    bool crc = false, qos = false;

    if (qdev_is_realized(DEVICE(obj))) {
        qdev_prop_set_after_realize(DEVICE(obj), name, errp);
        return;
    }
    for (char **word = words; *word; word++) {
        if (!strcmp(*word, "crc")) {
            crc = true;
        } else if (!strcmp(*word, "qos")) {
            qos = true;
        } else if (**word && strcmp(*word, "none") && strcmp(*word, "off")) {
            error_setg(errp, "op-groups must be crc, qos, crc+qos or none");
            return;
        }
    }
    groups->no_crc = !crc;
    groups->no_qos = !qos;
    groups->some_are_chosen = crc || qos;
}

static char *sdxi_plugin_get(Object *obj, Error **errp)
{
    return g_strdup(SDXI(obj)->plugin_path ?: "");
}

static void sdxi_plugin_set(Object *obj, const char *path, Error **errp)
{
    SdxiState *s = SDXI(obj);

    if (qdev_is_realized(DEVICE(obj))) {
        qdev_prop_set_after_realize(DEVICE(obj), "plugin", errp);
        return;
    }
    g_free(s->plugin_path);
    s->plugin_path = *path ? g_strdup(path) : NULL;
}

void sdxi_op_groups_class_init(ObjectClass *oc)
{
    object_class_property_add(oc, "version", "str", sdxi_version_get,
                              sdxi_version_set, NULL, NULL);
    object_class_property_set_description(
        oc, "version", "Version of SDXI: 1.0 or 1.1, by default 1.0 unless "
        "there is a plug-in");
    object_class_property_add(oc, "op-groups", "str", sdxi_op_groups_get,
                              sdxi_op_groups_set, NULL, NULL);
    object_class_property_set_description(
        oc, "op-groups", "Optional groups of version 1.1: crc, qos, crc+qos "
        "or none, by default both");
    object_class_property_add_str(oc, "plugin", sdxi_plugin_get,
                                  sdxi_plugin_set);
    object_class_property_set_description(
        oc, "plugin", "Shared object that adds an operation group");
}

static bool sdxi_load_plugin(SdxiState *s, Error **errp)
{
    SdxiOpGroups *groups = &s->op_groups;
    char why[PATH_MAX];

    groups->plugin = sdxi_plugin_load(s->plugin_path, why, sizeof(why));
    if (!groups->plugin) {
        error_setg(errp, "%s", why);
        return false;
    }
    if (!groups->version_is_given) {
        groups->version = SDXI_VERSION_1_1;
    }
    return true;
}

/* Loads any plug-in, and refuses properties that would have no effect. */
bool sdxi_op_groups_check(SdxiState *s, Error **errp)
{
    const SdxiOpGroups *groups = &s->op_groups;
    const uint64_t *types = s->params.types;

    if (pci_is_vf(PCI_DEVICE(s))) {
        return true;
    }
    if (s->plugin_path && !sdxi_load_plugin(s, errp)) {
        return false;
    }
    if (groups->version == SDXI_VERSION_1_0 &&
        (groups->some_are_chosen || types[SDXI_DISCOVERED_CRC] ||
         types[SDXI_DISCOVERED_QOS])) {
        error_setg(errp, "op-groups, crc-type and qos-type need version=1.1");
        return false;
    }
    if (types[SDXI_DISCOVERED_PLUGIN] && !groups->plugin) {
        error_setg(errp, "plugin-type needs a plugin");
        return false;
    }
    return true;
}

void sdxi_op_groups_config(SdxiState *s, struct sdxi_config *config)
{
    config->version = s->op_groups.version;
    config->no_crc = s->op_groups.no_crc;
    config->no_qos = s->op_groups.no_qos;
    config->plugin = s->op_groups.plugin;
    for (unsigned i = 0; i < SDXI_DISCOVERED_GROUPS; i++) {
        config->types[i] = s->params.types[i];
    }
}

/* Blocks migration if the plug-in does not promise that its state can move. */
bool sdxi_plugin_block_migration(SdxiState *s, Error **errp)
{
    const struct sdxi_plugin *plugin = s->op_groups.plugin;

    if (!plugin || plugin->state_version || s->vf_num) {
        return true;
    }
    error_setg(&s->plugin_blocker, "%s has the plug-in %s, whose state cannot "
               "be saved: its state_version is 0", s->name, plugin->name);
    return migrate_add_blocker(&s->plugin_blocker, errp) == 0;
}

void sdxi_plugin_exit(SdxiState *s)
{
    migrate_del_blocker(&s->plugin_blocker);
}
