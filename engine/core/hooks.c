/* SPDX-License-Identifier: MIT */
/* The list of a function's features, and the summary of their hooks. */
#include "hooks.h"

typedef void any_hook(void);

#define HOOKS (sizeof(struct sdxi_hooks) / sizeof(any_hook *))

_Static_assert(HOOKS <= 64, "fn->hooked has a bit for each hook");

void sdxi_feature_set_hooks(struct sdxi_feature *feature,
                            const struct sdxi_hooks *hooks)
{
    static const struct sdxi_hooks none;
    struct sdxi_fn *fn = feature->fn;

    feature->hooks = hooks ?: &none;
    fn->hooked = 0;
    for (struct sdxi_feature *each = fn->features; each; each = each->next) {
        any_hook *slots[HOOKS];

        memcpy(slots, each->hooks, sizeof(slots));
        for (size_t i = 0; i < HOOKS; i++)
            if (slots[i])
                fn->hooked |= SDXI_BIT(i);
    }
    atomic_store(&fn->doorbells.watched, SDXI_HOOKED(fn, doorbell_write));
}

void sdxi_feature_attach(struct sdxi_fn *fn, struct sdxi_feature *feature,
                         const struct sdxi_feature_kind *kind,
                         const struct sdxi_hooks *hooks)
{
    struct sdxi_feature **end = &fn->features;

    while (*end)
        end = &(*end)->next;
    *feature = (struct sdxi_feature){.kind = kind, .fn = fn};
    *end = feature;
    sdxi_feature_set_hooks(feature, hooks);
}

struct sdxi_feature *sdxi_feature_find(const struct sdxi_fn *fn,
                                       const struct sdxi_feature_kind *kind)
{
    struct sdxi_feature *feature = fn->features;

    while (feature && feature->kind != kind)
        feature = feature->next;
    return feature;
}

void sdxi_features_free(struct sdxi_fn *fn)
{
    for (struct sdxi_feature *feature; (feature = fn->features);) {
        fn->features = feature->next;
        feature->kind->free(feature);
    }
}
