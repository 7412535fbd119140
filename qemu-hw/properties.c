/*
 * SDXI function: properties
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/core/qdev-properties.h"
#include "hw/core/qdev-properties-system.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/cutils.h"
#include "qemu/units.h"
#include "qobject/qjson.h"
#include "qobject/qstring.h"
#include "sdxi.h"

/* From the range that docs/specs/pci-ids.rst sets aside for experiments. */
#define SDXI_DEVICE_ID 0x10f5

typedef struct SdxiParam {
    const char *name;
    size_t offset;
    uint64_t initial;       /* 0: worked out at realize */
    uint64_t min;
    uint64_t max;
    bool power_of_two;
    const char *range;      /* as people would write it */
    const char *meaning;
    bool or_zero;
    bool may_differ;        /* between the two sides of a migration */
} SdxiParam;

static const SdxiParam sdxi_params[] = {
    {
        "contexts", offsetof(SdxiParams, contexts),
        128, 1, SDXI_MAX_CONTEXTS, false, "1 to 65536",
        "Contexts, counting the admin context",
    }, {
        "vectors", offsetof(SdxiParams, vectors),
        0, 1, SDXI_MAX_VECTORS, false, "1 to 2048",
        "MSI-X vectors, by default one for each context",
    }, {
        "max-buffer", offsetof(SdxiParams, max_buffer),
        4 * GiB, 2 * MiB, 4 * GiB, true, "2M to 4G",
        "Most bytes that one descriptor moves",
    }, {
        "max-ring-entries", offsetof(SdxiParams, max_ring_entries),
        1ULL << 32, 1024, 1ULL << 32, true, "1024 to 4294967296",
        "Entries of the largest ring",
    }, {
        "max-akeys", offsetof(SdxiParams, max_akeys),
        65536, 256, 65536, true, "256 to 65536",
        "Entries of the largest AKey table",
    }, {
        "max-rkeys", offsetof(SdxiParams, max_rkeys),
        65536, 256, 65536, true, "256 to 65536, or 0",
        "Entries of the largest RKey table, or 0 for no RKeys", true,
    }, {
        "max-log-entries", offsetof(SdxiParams, max_log_entries),
        128 * KiB, 128 * KiB, 4 * GiB, true, "128K to 4G",
        "Entries of the largest error log",
    }, {
        "doorbell-stride", offsetof(SdxiParams, doorbell_stride),
        4 * KiB, 4 * KiB, 512 * KiB, true, "4K to 512K",
        "Bytes from one doorbell to the next",
    }, {
        "pasid-bits", offsetof(SdxiParams, pasid_bits),
        16, 0, PCI_EXT_CAP_PASID_MAX_WIDTH, false, "0 to 20",
        "PASID width, or 0 for no PASID, ATS and PRI",
    }, {
        "max-vfs", offsetof(SdxiParams, max_vfs),
        0, 0, SDXI_MAX_VFS, false, "0 to 64",
        "SR-IOV virtual functions, by default none",
    }, {
        "sfunc", offsetof(SdxiParams, sfunc),
        0, 1, 0xffff, false, "0x0001 to 0xffff",
        "Its name in keys, by default the lowest that is free",
    }, {
        "vendor-id", offsetof(SdxiParams, vendor_id),
        PCI_VENDOR_ID_REDHAT_QUMRANET, 1, 0xfffe, false, "0x0001 to 0xfffe",
        "PCI vendor ID",
    }, {
        "device-id", offsetof(SdxiParams, device_id),
        SDXI_DEVICE_ID, 0, 0xffff, false, "0x0000 to 0xffff",
        "PCI device ID",
    }, {
        "crc-type", offsetof(SdxiParams, types[SDXI_DISCOVERED_CRC]),
        0, 6, 31, false, "6 to 31",
        "Type of the CRC group, by default the lowest that is free",
        .may_differ = true,
    }, {
        "qos-type", offsetof(SdxiParams, types[SDXI_DISCOVERED_QOS]),
        0, 6, 31, false, "6 to 31",
        "Type of the QoS group, by default the lowest that is free",
        .may_differ = true,
    }, {
        "plugin-type", offsetof(SdxiParams, types[SDXI_DISCOVERED_PLUGIN]),
        0, 6, 31, false, "6 to 31",
        "Type of the plug-in's group, by default the lowest that is free",
        .may_differ = true,
    }, {
        "workers", offsetof(SdxiParams, workers),
        1, 1, 4, false, "1 to 4",
        "Host threads that share a long copy",
        .may_differ = true,
    },
};

/* A property whose value is a word. It is kept as that word's index. */
typedef struct SdxiChoice {
    const char *name;
    size_t offset;
    const char *words[4];   /* the most on offer comes first, and NULL last */
    const char *range;
    const char *meaning;
    unsigned initial;
    bool may_differ;        /* between the two sides of a migration */
} SdxiChoice;

static const SdxiChoice sdxi_choices[] = {
    {
        "completion-modes", offsetof(SdxiParams, completion_modes),
        {
            [SDXI_COMPLETION_BOTH] = "both",
            [SDXI_COMPLETION_ATOMIC] = "atomic",
            [SDXI_COMPLETION_SIMPLE] = "simple",
        },
        "both, atomic or simple", "Completion modes on offer",
    }, {
        "atomics", offsetof(SdxiParams, atomics),
        {
            [SDXI_ATOMICS_FULL] = "full",
            [SDXI_ATOMICS_MINIMAL] = "minimal",
            [SDXI_ATOMICS_NONE] = "off",
        },
        "full, minimal or off", "Atomic operation group on offer",
    }, {
        "intr-group", offsetof(SdxiParams, no_intr_group), { "on", "off" },
        "on or off", "Whether it has the operation INTR",
    }, {
        "mmio64", offsetof(SdxiParams, no_mmio64), { "on", "off" },
        "on or off", "Whether a 64-bit register access is atomic",
    }, {
        "ioeventfd", offsetof(SdxiParams, ioeventfd),
        {
            [SDXI_IOEVENTFD_ON] = "on",
            [SDXI_IOEVENTFD_OFF] = "off",
            [SDXI_IOEVENTFD_AUTO] = "auto",
        },
        "auto, on or off", "Whether busy doorbells and vectors get eventfds",
        SDXI_IOEVENTFD_AUTO,
        .may_differ = true,
    },
};

static uint64_t *sdxi_param_value(Object *obj, const SdxiParam *param)
{
    return (void *)&SDXI(obj)->params + param->offset;
}

static const char *sdxi_param_kind(const SdxiParam *param)
{
    return param->power_of_two ? "a power of two" : "a number";
}

static bool sdxi_param_allows(const SdxiParam *param, uint64_t value)
{
    if (!value && param->or_zero) {
        return true;
    }
    return value >= param->min && value <= param->max &&
           (!param->power_of_two || is_power_of_2(value));
}

/* Returns any value as text in lower case, however it was given. */
char *sdxi_visit_text(Visitor *v, const char *name)
{
    g_autofree char *text = NULL;
    bool has_objects = false;
    QObject *value;

    /* The visitor of -global and of the human monitor has only strings. */
    if (!visit_optional(v, name, &has_objects)) {
        visit_type_str(v, name, &text, NULL);
    } else if (visit_type_any(v, name, &value, NULL)) {
        QString *string = qobject_to(QString, value);

        text = string ? g_strdup(qstring_get_str(string))
                      : g_string_free(qobject_to_json(value), false);
        qobject_unref(value);
    }
    return g_ascii_strdown(text ? g_strstrip(text) : "", -1);
}

/* Reads 4096, 4096B, 0x1000, 4k, 4KB and 4KiB alike. */
static bool sdxi_parse_size(const char *text, uint64_t *value)
{
    const char *rest;

    if (qemu_strtosz(text, &rest, value)) {
        return false;
    }
    return !*rest || (strchr("kmg", rest[-1]) &&
                      (!strcmp(rest, "b") || !strcmp(rest, "ib")));
}

/* Reads what is no size. It refuses 1b, which may be meant as 0x1b. */
bool sdxi_parse_number(const char *text, uint64_t *value)
{
    return !g_regex_match_simple("^\\d+b$", text, 0, 0) &&
           sdxi_parse_size(text, value);
}

static void sdxi_param_get(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    visit_type_uint64(v, name, sdxi_param_value(obj, opaque), errp);
}

static void sdxi_param_set(Object *obj, Visitor *v, const char *name,
                           void *opaque, Error **errp)
{
    g_autofree char *text = sdxi_visit_text(v, name);
    const SdxiParam *param = opaque;
    uint64_t value;

    if (qdev_is_realized(DEVICE(obj))) {
        qdev_prop_set_after_realize(DEVICE(obj), name, errp);
        return;
    }
    if (param->power_of_two ? !sdxi_parse_size(text, &value)
                            : !sdxi_parse_number(text, &value)) {
        error_setg(errp, "%s must be %s from %s, written like 4096, 0x1000 or "
                   "4k", name, sdxi_param_kind(param), param->range);
        return;
    }
    if (!sdxi_param_allows(param, value)) {
        error_setg(errp, "%s must be %s from %s", name, sdxi_param_kind(param),
                   param->range);
        return;
    }
    *sdxi_param_value(obj, param) = value;
}

/* QEMU's own booleans take neither 1 nor ON. The text is in lower case. */
static bool sdxi_parse_switch(const char *name, const char *text, bool *value,
                              Error **errp)
{
    if (!strcmp(text, "0") || !strcmp(text, "1")) {
        *value = *text == '1';
        return true;
    }
    return qapi_bool_parse(name, text, value, errp);
}

static uint64_t *sdxi_choice_value(Object *obj, const SdxiChoice *choice)
{
    return (void *)&SDXI(obj)->params + choice->offset;
}

static const char *sdxi_choice_word(Object *obj, const SdxiChoice *choice)
{
    return choice->words[*sdxi_choice_value(obj, choice)];
}

static void sdxi_choice_get(Object *obj, Visitor *v, const char *name,
                            void *opaque, Error **errp)
{
    g_autofree char *word = g_strdup(sdxi_choice_word(obj, opaque));

    visit_type_str(v, name, &word, errp);
}

static void sdxi_choice_set(Object *obj, Visitor *v, const char *name,
                            void *opaque, Error **errp)
{
    g_autofree char *text = sdxi_visit_text(v, name);
    const SdxiChoice *choice = opaque;
    const char *word = text;
    bool on;

    if (qdev_is_realized(DEVICE(obj))) {
        qdev_prop_set_after_realize(DEVICE(obj), name, errp);
        return;
    }
    /* Any spelling of "on" stands for the word that offers the most. */
    if (sdxi_parse_switch(name, text, &on, NULL)) {
        word = on ? choice->words[0] : "off";
    }
    for (size_t i = 0; choice->words[i]; i++) {
        if (!strcmp(word, choice->words[i])) {
            *sdxi_choice_value(obj, choice) = i;
            return;
        }
    }
    error_setg(errp, "%s must be %s", name, choice->range);
}

static void sdxi_strict_get(Object *obj, Visitor *v, const char *name,
                            void *opaque, Error **errp)
{
    visit_type_bool(v, name, &SDXI(obj)->strict, errp);
}

static void sdxi_strict_set(Object *obj, Visitor *v, const char *name,
                            void *opaque, Error **errp)
{
    g_autofree char *text = sdxi_visit_text(v, name);

    if (qdev_is_realized(DEVICE(obj))) {
        qdev_prop_set_after_realize(DEVICE(obj), name, errp);
    } else {
        sdxi_parse_switch(name, text, &SDXI(obj)->strict, errp);
    }
}

static const Property sdxi_props[] = {
    DEFINE_PROP_STRING("group", SdxiState, group_name),
    DEFINE_PROP_STRING("events", SdxiState, events.chardev_id),
    DEFINE_PROP_BOOL("timeline", SdxiState, events.timeline, false),
    DEFINE_PROP_CHR("link", SdxiState, socket.chr),
    DEFINE_PROP_LINK("iothread", SdxiState, iothread, TYPE_IOTHREAD,
                     IOThread *),
};

void sdxi_properties_init(ObjectClass *oc)
{
    for (size_t i = 0; i < ARRAY_SIZE(sdxi_params); i++) {
        const SdxiParam *param = &sdxi_params[i];
        g_autofree char *description = g_strdup_printf(
            "%s: %s from %s", param->meaning, sdxi_param_kind(param),
            param->range);
        ObjectProperty *prop = object_class_property_add(
            oc, param->name, "uint64", sdxi_param_get, sdxi_param_set, NULL,
            (void *)param);

        object_class_property_set_description(oc, param->name, description);
        if (param->initial) {
            object_property_set_default_uint(prop, param->initial);
        }
    }
    for (size_t i = 0; i < ARRAY_SIZE(sdxi_choices); i++) {
        const SdxiChoice *choice = &sdxi_choices[i];
        g_autofree char *description =
            g_strdup_printf("%s: %s", choice->meaning, choice->range);

        object_property_set_default_str(
            object_class_property_add(oc, choice->name, "str", sdxi_choice_get,
                                      sdxi_choice_set, NULL, (void *)choice),
            choice->words[choice->initial]);
        object_class_property_set_description(oc, choice->name, description);
    }

    device_class_set_props(DEVICE_CLASS(oc), sdxi_props);
    object_property_set_default_bool(
        object_class_property_add(oc, "strict", "bool", sdxi_strict_get,
                                  sdxi_strict_set, NULL, NULL), false);
    object_class_property_set_description(
        oc, "strict", "Also report what works by luck, under -d guest_errors");
    object_class_property_set_description(
        oc, "group", "Any name: only functions that share it reach each other");
    object_class_property_set_description(
        oc, "events", "ID of a chardev that gets findings and faults, as JSON");
    object_class_property_set_description(
        oc, "timeline", "Also send each doorbell, descriptor and interrupt");
    object_class_property_set_description(
        oc, "link", "ID of a socket chardev that leads to another VM's group");
    object_class_property_set_description(
        oc, "iothread", "Where the work runs, by default on its own thread");
}

/* Returns the engine's configuration, after filling in the default vectors. */
struct sdxi_config sdxi_properties_config(SdxiState *s)
{
    SdxiParams *p = &s->params;

    if (!p->vectors) {
        p->vectors = MIN(p->contexts, SDXI_MAX_VECTORS);
    }
    return (struct sdxi_config) {
        .contexts = p->contexts,
        .vectors = p->vectors,
        .sfunc = p->sfunc,
        .vf_num = s->vf_num,
        .max_buffer = ctz64(p->max_buffer / SDXI_BUFFER_BYTES(0)),
        .max_ds_ring_sz = ctz64(p->max_ring_entries / SDXI_RING_ENTRIES(0)),
        .max_akey_sz = ctz64(p->max_akeys / SDXI_KEY_ENTRIES(0)),
        .max_rkey_sz = ctz64(p->max_rkeys / SDXI_KEY_ENTRIES(0) ?: 1),
        .no_rkeys = !p->max_rkeys,
        .db_stride = ctz64(p->doorbell_stride / SDXI_DOORBELL_BYTES(0)),
        .max_errlog_sz = ctz64(p->max_log_entries / SDXI_ERRLOG_MAX_ENTRIES(0)),
        .completion_modes = p->completion_modes,
        .atomics = p->atomics,
        .no_intr_group = p->no_intr_group,
        .no_mmio64 = p->no_mmio64,
        .strict = s->strict,
        .reorder = s->reorder.on,
        .reorder_seed = s->reorder.value,
        .worst_case = s->worst_case.on,
        .worst_case_seed = s->worst_case.value,
    };
}

/*
 * Lists, as NAME=VALUE, the properties that a migration checks or carries. Of
 * those that may differ, the engine's state brings the types, and the guest
 * never sees the rest.
 */
GStrv sdxi_properties_list(SdxiState *s)
{
    GPtrArray *list = g_ptr_array_new();

    for (size_t i = 0; i < ARRAY_SIZE(sdxi_params); i++) {
        const SdxiParam *param = &sdxi_params[i];

        if (param->may_differ) {
            continue;
        }
        g_ptr_array_add(list,
                        g_strdup_printf("%s=%" PRIu64, param->name,
                                        *sdxi_param_value(OBJECT(s), param)));
    }
    for (size_t i = 0; i < ARRAY_SIZE(sdxi_choices); i++) {
        const SdxiChoice *choice = &sdxi_choices[i];

        if (choice->may_differ) {
            continue;
        }
        g_ptr_array_add(list,
                        g_strjoin("=", choice->name,
                                  sdxi_choice_word(OBJECT(s), choice), NULL));
    }
    g_ptr_array_add(list, g_strconcat("group=", s->group->name, NULL));
    sdxi_seeds_list(s, list);
    g_ptr_array_add(list, NULL);
    return (GStrv)g_ptr_array_free(list, false);
}
