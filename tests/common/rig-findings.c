/* SPDX-License-Identifier: MIT */
/* The pair of tests that each check of strict mode has. */
#include "rig.h"

struct finding_case {
    rig_finding_test *test;
    struct dut_config config;
    char id[64];
    bool mistake;
};

/* The IDs that have tests. */
static GHashTable *tested;

static void run_case(const void *data)
{
    const struct finding_case *c = data;
    struct rig *rig = rig_new(&c->config);

    rig->finding = c->mistake ? c->id : NULL;
    c->test(rig, c->mistake);
    g_assert_true(rig->finding_expected);
    rig_free(rig);
}

void rig_add_finding(const char *name, rig_finding_test *test,
                     const struct dut_config *config)
{
    for (int mistake = 0; mistake < 2; mistake++) {
        struct finding_case *c = g_new0(struct finding_case, 1);
        g_autofree char *path = g_strdup_printf(
            "/findings/%s/%s", name, mistake ? "provoked" : "avoided");

        c->test = test;
        c->mistake = mistake;
        g_snprintf(c->id, sizeof(c->id), "%.*s", (int)strcspn(name, "/"), name);
        if (config)
            c->config = *config;
        c->config.strict = true;
        g_test_add_data_func_full(path, c, run_case, g_free);
        tested = tested ?: g_hash_table_new(NULL, NULL);
        g_hash_table_add(tested, (void *)g_intern_string(c->id));
    }
}

bool rig_has_finding_test(const char *id)
{
    return g_hash_table_contains(tested, g_intern_string(id));
}

void rig_expect_fault_and_finding(struct rig *rig, const char *fault,
                                  const char *pattern)
{
    g_autofree char *lines = g_strdup_printf("%s\nstrict: * %s: %s", fault,
                                             rig->finding ?: "", pattern);

    rig_expect_reports(rig, rig->finding ? lines : fault);
    rig->finding_expected = true;
}

void rig_expect_finding(struct rig *rig, const char *pattern)
{
    g_autofree char *line =
        rig->finding
            ? g_strdup_printf("strict: * %s: %s", rig->finding, pattern)
            : g_strdup("");

    rig_expect_reports(rig, line);
    rig->finding_expected = true;
}
