/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One test, on several machines. */
#include "tests.h"

static const struct {
    const char *name;
    struct setup setup;
} setups[] = {
    {"plain", .setup.iommu = false},
    {"iommu", .setup.iommu = true},
    {"iothread", .setup.iommu = true, .setup.args = IOTHREAD,
     .setup.properties = "iothread=sdxi-io"},
    {"threads", .setup.properties = "workers=3,ioeventfd=on"},
};

struct variant {
    rig_test *test;
    const struct setup *setup;
};

static void run_variant(const void *data)
{
    const struct variant *variant = data;
    struct setup setup = *variant->setup;
    struct rig *rig;

    setup.below_port = true;
    rig = rig_boot(&setup);
    variant->test(rig);
    rig_free(rig);
}

void add_for_each_setup(const char *path, rig_test *test)
{
    for (size_t i = 0; i < ARRAY_SIZE(setups); i++) {
        g_autofree char *name = g_strjoin("/", path, setups[i].name, NULL);
        struct variant *variant = g_new(struct variant, 1);

        *variant = (struct variant){test, &setups[i].setup};
        g_test_add_data_func_full(name, variant, run_variant, g_free);
    }
}
