/* SPDX-License-Identifier: GPL-2.0-or-later */
/* SDXI 1.1 in QEMU: its properties, plug-in files and migration. */
#include "tests.h"

#include "common/test-plugin.h"

#define LEN (2 * MIB)

static void test_spellings(void)
{
    static const struct {
        const char *text;
        uint32_t gates;
    } settings[] = {
        {"version=1", 0x18},
        {"version=1.0,op-groups=none", 0x18},
        {"op-groups=QoS+CRC,version=1.1", 0xd8},
        {"version=1.1,op-groups=qos,,crc,qos-type=6", 0xd8},
        {"version=1.1,op-groups=qos,qos-type=0x1f", 0x80000018},
        {"version=1.1,op-groups=OFF", 0x18},
    };

    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        struct rig *rig =
            rig_boot(&(struct setup){.properties = settings[i].text});

        assert_hex(rig_read(rig, SDXI_MMIO_CAP1) >> 32, settings[i].gates);
        rig_free(rig);
    }
}

static void expect_refusal(struct machine *m, const char *plugin,
                           const char *property, const char *value,
                           const char *reason)
{
    g_autoptr(QDict) error = qtest_qmp_assert_failure_ref(
        m->qts,
        "{'execute': 'device_add', 'arguments': {'driver': 'sdxi', "
        "'bus': 'rp', 'plugin': %s, 'plugin-type': 9, %s: %s}}",
        plugin, property, value);

    assert_contains(qdict_get_str(error, "desc"), reason);
}

static void test_refusals(void)
{
    struct machine *m = machine_start(16 * MiB, ROOT_PORT);
    const char *good = plugin_path("plugin");

    /* A bare name is a file of the current folder, and not a library's. */
    expect_refusal(m, "libc.so.6", "id", "a",
                   "./libc.so.6: cannot open shared object file");
    expect_refusal(m, "/dev/null", "id", "a", "cannot load the plug-in: ");
    expect_refusal(m, plugin_path("plugin-of-other-abi"), "id", "a",
                   "version 0 of the plug-in interface, and this engine has 1");
    expect_refusal(m, good, "version", "1.0", "a plug-in needs version 1.1");
    expect_refusal(m, good, "crc-type", "9", "a type of its own");
    qtest_qmp_assert_success(
        m->qts, "{'execute': 'device_add', 'arguments': {'driver': 'sdxi', "
                "'bus': 'rp', 'version': 1.1, 'qos-type': 9}}");
    machine_stop(m);
}

static void test_plugin_blocks_migration(void)
{
    struct machine *m =
        machine_start(16 * MiB, "-device 'sdxi,id=sdxi0,max-vfs=1,plugin=%s'",
                      plugin_path("plugin-that-stays"));
    g_autofree char *why = machine_send(m, "file:/dev/null");

    assert_contains(why, "sdxi0 has the plug-in tester, whose state cannot be");
    machine_stop(m);
}

static void expect_load_refusal(const char *uri, const char *property,
                                const char *value, const char *reason)
{
    struct machine *m = machine_start(
        16 * MiB, "-device 'sdxi,%s=%s' -incoming defer 2>>$LOG", property,
        value);
    g_autofree char *why = machine_receive(m, uri), *log = machine_log(m);
    g_autofree char *all = g_strconcat(log, why, NULL);

    g_assert_nonnull(why);
    assert_contains(all, reason);
    machine_stop(m);
}

static void test_other_functions(void)
{
    int fd = memfd_create("state", 0);
    g_autofree char *uri = g_strdup_printf("file:/proc/self/fd/%d", fd);
    struct machine *m = machine_start(16 * MiB, "-device 'sdxi,plugin=%s'",
                                      plugin_path("plugin"));

    g_assert_cmpstr(machine_send(m, uri), ==, NULL);
    machine_stop(m);
    expect_load_refusal(uri, "version", "1.0", "from this one in version");
    expect_load_refusal(uri, "version", "1.1", "from this one in plugin");
    expect_load_refusal(uri, "version", "1.1,op-groups=crc", "in op-groups");
    expect_load_refusal(uri, "plugin", plugin_path("plugin-of-other-state"),
                        "the plug-in's state_version");
    close(fd);
}

static void pass_ms(struct rig *rig, unsigned int ms)
{
    for (unsigned int i = 0; i < ms; i += 5) {
        dut_advance(rig->dut, 5 * MSEC);
    }
}

/*
 * A CRC on the PF and a plug-in's operation on its VF share 20 MB/s, so they
 * take 210 ms, with a migration in the middle.
 */
static void test_migration(void)
{
    struct rig *pf = rig_boot(&(struct setup){
        .config = *VERSION_1_1(.has_plugin = true), .properties = "max-vfs=1"});
    struct cxt *own = rig_start(pf, 1), *cxt;
    uint64_t src = rig_random(pf, LEN), dst = rig_alloc(pf, LEN);
    uint64_t results = rig_alloc(pf, 32), blocks[2];
    struct sdxi_desc hash;
    struct rig *vf;

    dut_set_vfs(pf->dut, 1);
    vf = rig_vf(pf, 1, MIB);
    cxt = rig_start(vf, 1);
    sdxi_prep_buffers(&hash, rig_discover(vf, sdxi_plugin.guid), TEST_HASH,
                      results, 0, src, 0, 0, LEN);
    assert_eq(cxt_run(cxt, hash), SUCCEEDED);
    hash.result_ptr = sdxi_to_le(64, results + 8);

    rig_pool(pf, 9, 20, 0, CXTS(1, 1));
    rig_qos(pf, desc_join(pf, 9, WHOLE_VF(0)));
    blocks[0] = cxt_submit(own, desc_crc(rig_discover(pf, GUID(CRC)),
                                         sdxi_crc_zlib(), results + 16, dst,
                                         src, LEN));
    blocks[1] = cxt_submit(cxt, hash);
    pass_ms(pf, 50);
    machine_migrate(pf->dut->m);
    g_assert_true(rig_load(pf, dst, 1) && !rig_load(pf, dst + LEN - 1, 1));
    pass_ms(pf, 145);
    g_assert_true(rig_outcome(pf, blocks[0]) == PENDING ||
                  rig_outcome(vf, blocks[1]) == PENDING);
    pass_ms(pf, 20);

    assert_eq(rig_outcome(pf, blocks[0]), SUCCEEDED);
    assert_eq(rig_outcome(vf, blocks[1]), SUCCEEDED);
    g_assert_true(rig_same(pf, dst, src, LEN));
    assert_hex(rig_load(pf, results + 8, 8), rig_load(pf, results, 8));
    assert_hex(rig_load(pf, results + 16, 4),
               rig_crc(pf, sdxi_crc_zlib(), src, LEN));
    rig_free(vf);
    rig_free(pf);
}

void add_op_group_tests(void)
{
    g_test_add_func("/qemu/op-groups/spellings", test_spellings);
    g_test_add_func("/qemu/op-groups/refusals", test_refusals);
    g_test_add_func("/qemu/op-groups/plugin-blocks-migration",
                    test_plugin_blocks_migration);
    g_test_add_func("/qemu/op-groups/other-functions", test_other_functions);
    g_test_add_func("/qemu/op-groups/migration", test_migration);
}
