/*
 * SDXI function: the properties reorder and worst-case, which take a seed and
 * can be changed while the guest runs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "sdxi.h"

typedef struct SdxiSeedProperty {
    const char *name;
    size_t offset;
    bool (*apply)(struct sdxi_fn *fn, bool on, uint64_t seed);
    const char *description;
} SdxiSeedProperty;

static bool sdxi_apply_reorder(struct sdxi_fn *fn, bool on, uint64_t seed)
{
    sdxi_fn_set_reorder(fn, on, seed);
    return true;
}

static const SdxiSeedProperty sdxi_seed_properties[] = {
    {
        "reorder", offsetof(SdxiState, reorder), sdxi_apply_reorder,
        "Seed from which to run descriptors out of order, or off",
    }, {
        "worst-case", offsetof(SdxiState, worst_case), sdxi_fn_set_worst_case,
        "Seed from which to use every freedom that SDXI gives, or off",
    },
};

static SdxiSeed *sdxi_seed_of(SdxiState *s, const SdxiSeedProperty *prop)
{
    return (void *)s + prop->offset;
}

static char *sdxi_seed_text(const SdxiSeed *seed)
{
    return seed->on ? g_strdup_printf("%" PRIu64, seed->value)
                    : g_strdup("off");
}

static void sdxi_seed_get(Object *obj, Visitor *v, const char *name,
                          void *opaque, Error **errp)
{
    g_autofree char *text = sdxi_seed_text(sdxi_seed_of(SDXI(obj), opaque));

    visit_type_str(v, name, &text, errp);
}

static bool sdxi_seed_apply(SdxiState *s, const SdxiSeedProperty *prop,
                            SdxiSeed seed)
{
    bool applied;

    sdxi_lock(s);
    applied = prop->apply(s->fn, seed.on, seed.value);
    sdxi_unlock(s);
    if (applied) {
        *sdxi_seed_of(s, prop) = seed;
        sdxi_ioeventfd_take_back(s);
        sdxi_worker_kick(s);
    }
    return applied;
}

/* Every number is a seed, 0 included. A word such as "on" stands for seed 1. */
static void sdxi_seed_set(Object *obj, Visitor *v, const char *name,
                          void *opaque, Error **errp)
{
    g_autofree char *text = sdxi_visit_text(v, name);
    SdxiState *s = SDXI(obj), *member;
    SdxiSeed seed = { .on = true };

    if (!sdxi_parse_number(text, &seed.value)) {
        seed.value = 1;
        if (!qapi_bool_parse(name, text, &seed.on, NULL)) {
            error_setg(errp, "%s must be on, off or a seed: a number from 0 "
                       "to %" PRIu64, name, UINT64_MAX);
            return;
        }
    }
    if (!qdev_is_realized(DEVICE(obj))) {
        *sdxi_seed_of(s, opaque) = seed;
        return;
    }
    SDXI_FOREACH_WITH_VFS(member, s) {
        if (!sdxi_seed_apply(member, opaque, seed)) {
            error_setg(errp, "%s: there is not enough memory for %s",
                       member->name, name);
            return;
        }
    }
}

void sdxi_seeds_class_init(ObjectClass *oc)
{
    for (size_t i = 0; i < ARRAY_SIZE(sdxi_seed_properties); i++) {
        const SdxiSeedProperty *prop = &sdxi_seed_properties[i];

        object_class_property_add(oc, prop->name, "str", sdxi_seed_get,
                                  sdxi_seed_set, NULL, (void *)prop);
        object_class_property_set_description(oc, prop->name,
                                              prop->description);
    }
}

/* Adds each of these properties to the list, as NAME=VALUE. */
void sdxi_seeds_list(SdxiState *s, GPtrArray *list)
{
    for (size_t i = 0; i < ARRAY_SIZE(sdxi_seed_properties); i++) {
        const SdxiSeedProperty *prop = &sdxi_seed_properties[i];
        g_autofree char *text = sdxi_seed_text(sdxi_seed_of(s, prop));

        g_ptr_array_add(list, g_strjoin("=", prop->name, text, NULL));
    }
}

bool sdxi_is_seed_property(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(sdxi_seed_properties); i++) {
        if (!strcmp(name, sdxi_seed_properties[i].name)) {
            return true;
        }
    }
    return false;
}
