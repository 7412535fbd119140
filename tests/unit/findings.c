/* SPDX-License-Identifier: MIT */
/* The table of checks, its page in the manual, and what every finding has. */
#include "host.h"

#define PAGE_START "<!-- From here on, the page is made from table.h. -->\n"
#define PAGE_WIDTH 96

/* The checks that no shared test can provoke, and the file that tests each. */
static const struct {
    const char *id, *file;
} tested_elsewhere[] = {
    {"vfs-still-active", "tests/qtest/findings.c"},
};

static char *read_source(const char *file)
{
    GError *error = NULL;
    char *text;

    g_file_get_contents(g_test_get_filename(G_TEST_DIST, file, NULL), &text,
                        NULL, &error);
    g_assert_no_error(error);
    return text;
}

static bool is_tested_elsewhere(const char *id)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tested_elsewhere); i++) {
        if (g_str_equal(tested_elsewhere[i].id, id)) {
            g_autofree char *text = read_source(tested_elsewhere[i].file);

            return strstr(text, id);
        }
    }
    return false;
}

static void test_each_is_tested(void)
{
    const struct sdxi_check *check;

    for (size_t i = 0; (check = sdxi_check_at(i)); i++)
        if (!rig_has_finding_test(check->id) && !is_tested_elsewhere(check->id))
            g_test_fail_printf("%s needs a rig_add_finding()", check->id);
}

static void test_each_is_well_formed(void)
{
    const struct sdxi_check *check;

    for (size_t i = 0; (check = sdxi_check_at(i)); i++) {
        g_assert_true(sdxi_check_find(check->id) == check);
        g_assert_true(
            g_regex_match_simple("^[a-z]+(-[a-z]+)+$", check->id, 0, 0));
        g_assert_true(g_str_has_suffix(check->rule, "."));
        g_assert_true(g_str_has_suffix(check->fix, "."));
        g_assert_null(strstr(check->fix, ". "));
    }
    g_assert_null(sdxi_check_find("no-such-check"));
}

static void append_item(GString *page, const char *label, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    size_t line = page->len;

    g_string_append_printf(page, "- **%s:**", label);
    for (char **word = words; *word; word++) {
        if (page->len - line + 1 + strlen(*word) > PAGE_WIDTH) {
            line = page->len + 1;
            g_string_append(page, "\n ");
        }
        g_string_append_printf(page, " %s", *word);
    }
    g_string_append_c(page, '\n');
}

static void append_checks(GString *page)
{
    const struct sdxi_check *check;
    const char *kind = "";

    for (size_t i = 0; (check = sdxi_check_at(i)); i++) {
        if (!g_str_equal(kind, check->kind))
            g_string_append_printf(page, "\n## %s\n", check->kind);
        kind = check->kind;
        g_string_append_printf(page, "\n### %s\n\n", check->id);
        append_item(page, "Severity", sdxi_severity_name(check->severity));
        append_item(page, "Field", check->field);
        append_item(page, "Rule", check->rule);
        append_item(page, "Fix", check->fix);
    }
}

static void test_page(void)
{
    g_autofree char *text = read_source("docs/findings.md");
    g_autoptr(GString) page = NULL;
    const char *start = strstr(text, PAGE_START);

    g_assert_nonnull(start);
    page = g_string_new_len(text, start - text);
    g_string_append(page, PAGE_START);
    append_checks(page);
    if (g_getenv("SDXI_WRITE_FINDINGS"))
        g_assert_true(g_file_set_contents(
            g_test_get_filename(G_TEST_DIST, "docs/findings.md", NULL),
            page->str, -1, NULL));
    else if (!g_str_equal(page->str, text))
        g_test_fail_printf("docs/findings.md differs from table.h: run "
                           "SDXI_WRITE_FINDINGS=1 scripts/test unit");
}

static void write_reserved_bit(struct rig *rig, uint64_t site)
{
    rig->dut->site = site;
    rig_write(rig, SDXI_MMIO_ERR_CTL, 2);
    rig_expect_reports(rig, "strict: error reserved-bit: *");
    assert_eq(rig->dut->last_report.site, site);
}

/* Repeats are counted for each site, and in one sum once the room is gone. */
static void test_repeats(struct rig *rig)
{
    for (uint64_t round = 0; round < 3; round++) {
        for (uint64_t site = 1; site <= 256; site++) {
            write_reserved_bit(rig, site);
            assert_eq(rig->dut->last_report.repeats, round);
        }
    }
    write_reserved_bit(rig, 1000);
    write_reserved_bit(rig, 1001);
    assert_eq(rig->dut->last_report.repeats, 1);

    /* The next driver hears of its own mistakes. */
    rig_activate(rig);
    write_reserved_bit(rig, 1);
    assert_eq(rig->dut->last_report.repeats, 0);
}

/*
 * The site is that of the mistake, and not of the access that shows it later.
 */
static void test_site_of_request(struct rig *rig)
{
    rig_activate(rig);
    rig->dut->site = 7;
    rig_request(rig, SDXI_GSRV_STOP_SF);
    rig->dut->site = 8;
    dut_set_pci(rig->dut, false, true);
    rig_expect_reports(rig, "strict: error stop-not-awaited: *");
    assert_eq(rig->dut->last_report.site, 7);
}

static struct cxt *process_context(struct rig *rig)
{
    struct cxt *cxt;

    rig_activate(rig);
    cxt = cxt_new(rig, 1, SDXI_MIN_RING_ENTRIES);
    cxt->l1_flags |= SDXI_L1_PV;
    cxt->pasid = 1;
    cxt_publish(cxt);
    return cxt;
}

/* A driver is not blamed for what a process does to its own CXT_STS. */
static void test_process_writes_state(struct rig *rig)
{
    struct cxt *cxt = process_context(rig);

    cxt_set_state(cxt, SDXI_CXTV_ERR_FN);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    cxt_recover(cxt);
    cxt_set_state(cxt, SDXI_CXTV_ERR_FN);
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_SW);
}

/* A process may use a key or ring between a change and its update. */
static void test_process_overtakes_update(struct rig *rig, bool mistake)
{
    struct cxt *cxt = process_context(rig);

    cxt_start(cxt);
    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(2));
    cxt->max_buffer = 3;
    cxt_publish(cxt);
    assert_eq(cxt_run(cxt, with_flags(INTR, SDXI_DSC_FE)), SUCCEEDED);
    cxt->max_buffer = 11;
    cxt_publish(cxt);
    if (!mistake) {
        cxt_admin(cxt, SDXI_OP_AKEY_UPD, 0);
        cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_AKEY);
    }
    rig_expect_reports(rig, "");
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    rig_expect_finding(rig, "context 1, descriptor 1 (INTR): AKey 0 changed *");
}

/* What was awaited before a migration is not known after it. */
static void test_load_forgives(struct rig *rig)
{
    rig_prepare(rig);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    host_reload(rig->dut);
    assert_eq(cxt_run(rig->admin, NOP), SUCCEEDED);
    sdxi_fn_note_pci(rig->dut->fn, false, false, SDXI_PCI_BY_PLATFORM);
    dut_set_pci(rig->dut, true, true);
    rig_store(rig, rig->admin->ctl, 0, 8);
    rig_request(rig, SDXI_GSRV_STOP_HD);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
}

void add_finding_tests(void)
{
    static const struct dut_config strict = {.strict = true};

    g_test_add_func("/findings/table/tested", test_each_is_tested);
    g_test_add_func("/findings/table/well-formed", test_each_is_well_formed);
    g_test_add_func("/findings/table/page", test_page);
    rig_add("/findings/repeats", test_repeats, &strict);
    rig_add("/findings/site-of-request", test_site_of_request, &strict);
    rig_add("/findings/process-writes-state", test_process_writes_state,
            &strict);
    rig_add("/findings/load-forgives", test_load_forgives, &strict);
    rig_add_finding("key-changed/process", test_process_overtakes_update, NULL);
}
