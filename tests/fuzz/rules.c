/* SPDX-License-Identifier: MIT */
/* The inject parser gives a reason, or rules that are within their limits. */
#include <stdlib.h>

#include "debug/inject/rules.h"
#include "ops/table.h"

static bool is_sound(const struct sdxi_rule *rule,
                     const struct sdxi_config *config)
{
    if (rule->fields & SDXI_FIELD_CXT && rule->cxts.last >= config->contexts)
        return false;
    if (rule->fields & SDXI_FIELD_VECTOR &&
        rule->vectors.last >= config->vectors)
        return false;
    return rule->cxts.first <= rule->cxts.last && rule->rate <= SDXI_ALWAYS &&
           (rule->action != SDXI_ACT_THROTTLE || rule->bps);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sdxi_fn fn = {
        .config = {.contexts = 128, .vectors = 16},
        .op_groups = {[1] = &sdxi_dma_group,
                      [2] = &sdxi_admin_group,
                      [3] = &sdxi_atomic_group,
                      [4] = &sdxi_intr_group,
                      [31] = &sdxi_crc_group},
    };
    char *text = calloc(1, size + 1), why[64] = "";
    struct sdxi_rules rules;

    if (!text)
        abort();
    memcpy(text, data, size);
    if (sdxi_rules_parse(&rules, text, &fn, why, sizeof(why))) {
        for (unsigned int i = 0; i < rules.count; i++)
            if (!is_sound(&rules.list[i], &fn.config))
                abort();
    } else if (!*why) {
        abort();
    }
    free(text);
    return 0;
}
