/* SPDX-License-Identifier: MIT */
/* What a program that embeds the engine relies on, beyond SDXI itself. */
#include "host.h"

static void assert_refused(struct sdxi_config config, struct sdxi_host_ops ops,
                           const char *reason)
{
    char why[128] = "";

    g_assert_null(sdxi_fn_new(&config, &ops, NULL, why, sizeof(why)));
    g_assert_cmpstr(why, ==, reason);
}

#define CONFIG(...) \
    ((struct sdxi_config){.contexts = 1, .vectors = 1, __VA_ARGS__})

static void test_bad_config(void)
{
    const struct {
        struct sdxi_config config;
        const char *why;
    } cases[] = {
        {{.vectors = 1}, "contexts is 0: it must be from 1 to 65536"},
        {{.contexts = 65537}, "contexts is 65537: it must be from 1 to 65536"},
        {{.contexts = 1}, "vectors is 0: it must be from 1 to 2048"},
        {CONFIG(.max_buffer = 12), "max_buffer is 12: it must be from 0 to 11"},
        {CONFIG(.max_ds_ring_sz = 23),
         "max_ds_ring_sz is 23: it must be from 0 to 22"},
        {CONFIG(.max_akey_sz = 9), "max_akey_sz is 9: it must be from 0 to 8"},
        {CONFIG(.max_rkey_sz = 9), "max_rkey_sz is 9: it must be from 0 to 8"},
        {CONFIG(.db_stride = 8), "db_stride is 8: it must be from 0 to 7"},
        {CONFIG(.sfunc = 2, .vf_num = 3),
         "vf_num is 3: it must be from 0 to 2"},
    };
    struct sdxi_host_ops no_clock = host_ops;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i].config, host_ops, cases[i].why);
    no_clock.now = NULL;
    assert_refused(CONFIG(), no_clock,
                   "the host must provide map(), interrupt() and now()");
}

static void assert_last_report(struct rig *rig, enum sdxi_report_kind kind,
                               const char *check, uint32_t cxt)
{
    assert_eq(rig->dut->last_report.kind, kind);
    g_assert_true(rig->dut->last_report.check ==
                  (check ? sdxi_check_find(check) : NULL));
    assert_eq(rig->dut->last_report.cxt, cxt);
}

static void test_kinds_of_report(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 3);
    uint64_t buf = rig_alloc(rig, PAGE);

    cxt_expect_refusal(cxt, desc_of(0), "context 3, descriptor 0: type 0x0*");
    assert_last_report(rig, SDXI_REPORT_FAULT, NULL, 3);
    cxt_run(cxt, desc_copy(buf, buf + 8, 64));
    rig_expect_reports(rig,
                       "strict: error buffers-overlap: context 3, *overlap*");
    assert_last_report(rig, SDXI_REPORT_FINDING, "buffers-overlap", 3);
    rig_write(rig, SDXI_MMIO_CAP0, 0);
    rig_expect_reports(rig, "*it is read-only");
    assert_last_report(rig, SDXI_REPORT_IGNORED, NULL, SDXI_NO_CXT);
}

/* A gap in an operation group's table must not run, even as a NOP. */
static void test_only_rows_run(struct rig *rig)
{
    unsigned int named = 0;

    rig_activate(rig);
    rig_write(rig, SDXI_MMIO_ERR_CFG, 0);
    for (unsigned int type = 0; type < 6; type++) {
        for (unsigned int subtype = 0; subtype < 0x12; subtype++) {
            enum sdxi_op op = type << 8 | subtype;

            if (sdxi_op_name(op)) {
                named++;
                continue;
            }
            assert_eq(cxt_run(rig->admin, desc_of(op)), FAILED);
            rig_expect_reports(rig, "*is not an operation");
            cxt_set_state(rig->admin, SDXI_CXTV_RUN);
        }
    }
    g_assert_cmpuint(named, >=, 27);
}

static void test_one_link(struct rig *rig)
{
    struct rig *far = rig_beside(rig, 0x1001, 0, NULL);

    g_assert_null(sdxi_link_new(rig->dut->fn));
    rig_free(far);
}

void add_interface_tests(void)
{
    static const struct dut_config strict = {.strict = true};

    g_test_add_func("/interface/bad-config", test_bad_config);
    rig_add("/interface/kinds-of-report", test_kinds_of_report, &strict);
    rig_add("/interface/only-rows-run", test_only_rows_run, NULL);
    rig_add("/interface/one-link", test_one_link, NULL);
}
