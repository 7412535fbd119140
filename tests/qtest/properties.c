/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The device's properties, as people type them. */
#include "tests.h"

#define FIRST_SLOT 3

#define SETTING(text, reg, field, value)                   \
    {                                                      \
        text, SDXI_MMIO_##reg, SDXI_##reg##_##field, value \
    }

/* A property, and the field of a capability register that shows it. */
static const struct setting {
    const char *text;
    uint64_t reg, mask, value;
} settings[] = {
    SETTING("", CAP1, MAX_CXT, 127),
    SETTING("", CAP1, MAX_BUFFER, 11),
    SETTING("", CAP1, MAX_AKEY_SZ, 8),
    SETTING("", CAP0, MAX_DS_RING_SZ, 22),
    SETTING("", CAP0, DB_STRIDE, 0),
    SETTING("contexts=1", CAP1, MAX_CXT, 0),
    SETTING("contexts=4096", CAP1, MAX_CXT, 4095),
    SETTING("contexts=4k", CAP1, MAX_CXT, 4095),
    SETTING("contexts=4K", CAP1, MAX_CXT, 4095),
    SETTING("contexts=0x1000", CAP1, MAX_CXT, 4095),
    SETTING("contexts=0x1b", CAP1, MAX_CXT, 26), /* b and e are suffixes too */
    SETTING("contexts=0X1E", CAP1, MAX_CXT, 29),
    SETTING("contexts=010", CAP1, MAX_CXT, 9),
    SETTING("contexts=64k", CAP1, MAX_CXT, 65535),
    SETTING("max-buffer=2m", CAP1, MAX_BUFFER, 0),
    SETTING("max-buffer=4096k", CAP1, MAX_BUFFER, 1),
    SETTING("max-buffer=0x100000000", CAP1, MAX_BUFFER, 11),
    SETTING("max-akeys=256", CAP1, MAX_AKEY_SZ, 0),
    SETTING("max-akeys=1k", CAP1, MAX_AKEY_SZ, 2),
    SETTING("max-ring-entries=1024", CAP0, MAX_DS_RING_SZ, 0),
    SETTING("max-ring-entries=4294967296", CAP0, MAX_DS_RING_SZ, 22),
    SETTING("doorbell-stride=0x2000", CAP0, DB_STRIDE, 1),
    SETTING("doorbell-stride=512K", CAP0, DB_STRIDE, 7),
    SETTING("strict=on,reorder=4k", CAP0, SFUNC, 24),
    SETTING("strict=off,reorder=0xffffffffffffffff", CAP0, SFUNC, 25),
    SETTING("doorbell-stride=8KB", CAP0, DB_STRIDE, 1),
    SETTING("max-buffer=4MiB", CAP1, MAX_BUFFER, 1),
    SETTING("atomics=Minimal,intr-group=NO", CAP1, OPB_000_CAP, 0x20),
};

static void test_spellings(void)
{
    g_autoptr(GString) args = g_string_new("");
    struct machine *m;

    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        g_string_append_printf(args, " -device sdxi,addr=%zx,%s",
                               FIRST_SLOT + i, settings[i].text);
    }
    m = machine_start(16 * MiB, "%s", args->str);
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        const struct setting *s = &settings[i];
        unsigned int bdf = BDF(0, FIRST_SLOT + i);
        uint64_t bar = bar_assign(m, bdf, SDXI_BAR_MMIO);

        g_test_message("sdxi,%s", s->text);
        config_write(m, bdf, PCI_COMMAND, 2, PCI_COMMAND_MEMORY);
        g_assert_cmpuint(SDXI_GET(s->mask, qtest_readq(m->qts, bar + s->reg)),
                         ==, s->value);
        config_write(m, bdf, PCI_COMMAND, 2, 0);
    }
    machine_stop(m);
}

/* Runs QEMU with this device until it is ready, and returns its exit status. */
static int try_device(const char *properties, char **out, char **err)
{
    g_autofree char *device = g_strconcat("sdxi,", properties, NULL);
    const char *script =
        "echo quit | \"$0\" -machine q35 -accel qtest -S "
        "-nodefaults -display none -monitor stdio -device \"$1\"";
    const char *argv[] = {"/bin/sh", "-c", script, qtest_qemu_binary(NULL),
                          device,    NULL};
    int status;

    g_assert_true(g_spawn_sync(NULL, (char **)argv, NULL, 0, NULL, NULL, out,
                               err, &status, NULL));
    g_assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static const struct refusal {
    const char *property, *values, *message;
} refusals[] = {
    {"contexts", "0|65537|-1|many||1.5|4kk|4ib", "a number from 1 to 65536"},
    {"vectors", "0|2049", "a number from 1 to 2048"},
    {"max-buffer", "1M|3M|8G", "a power of two from 2M to 4G"},
    {"max-ring-entries", "512|1025|8G", "two from 1024 to 4294967296"},
    {"max-akeys", "128|257|128k", "a power of two from 256 to 65536"},
    {"doorbell-stride", "2k|5000|1M", "a power of two from 4K to 512K"},
    {"pasid-bits", "21|18446744073709551616", "a number from 0 to 20"},
    {"max-rkeys", "1|257|128k", "two from 256 to 65536, or 0"},
    {"sfunc", "0|0x10000", "a number from 0x0001 to 0xffff"},
    {"max-vfs", "65|-1", "a number from 0 to 64"},
    {"max-vfs", "8", "above 7 needs a root port"},
    {"vendor-id", "0|0xffff|1af4", "a number from 0x0001 to 0xfffe"},
    {"device-id", "0x10000|1b", "a number from 0x0000 to 0xffff"},
    {"reorder", "maybe|-1|1b", "a number from 0 to 18446744073709551615"},
    {"worst-case", "maybe|-1", "a number from 0 to 18446744073709551615"},
    {"max-log-entries", "64|129k|8G", "a power of two from 128K to 4G"},
    {"completion-modes", "off|none|2|", "must be both, atomic or simple"},
    {"atomics", "some", "must be full, minimal or off"},
    {"intr-group", "maybe", "must be on or off"},
    {"mmio64", "2", "must be on or off"},
    {"workers", "0|5", "a number from 1 to 4"},
    {"ioeventfd", "maybe", "must be auto, on or off"},
    {"version", "1.2|2|on||1.1x", "must be 1.0 or 1.1"},
    {"op-groups", "crc+xdma|all", "must be crc, qos, crc+qos or none"},
    {"op-groups", "crc|QoS", "need version=1.1"},
    {"crc-type", "5|32", "a number from 6 to 31"},
    {"qos-type", "9", "need version=1.1"},
    {"plugin-type", "9", "needs a plugin"},
    {"strict", "maybe", "'on' or 'off'"},
    {"iothread", "missing", "'missing' not found"},
    {"inject", "explode", "explode"},
    {"inject", "fail:cxt=128", "127"},
};

static void test_bad_values(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
        const struct refusal *r = &refusals[i];
        g_auto(GStrv) values = g_strsplit(r->values, "|", 0);

        for (char **value = values; *value; value++) {
            g_autofree char *text = g_strconcat(r->property, "=", *value, NULL);
            g_autofree char *out = NULL, *err = NULL;

            g_test_message("sdxi,%s", text);
            g_assert_cmpint(try_device(text, &out, &err), ==, 1);
            /* QEMU first repeats the option. */
            assert_contains(strstr(err, text) + strlen(text), r->message);
        }
    }
}

static void test_misspelt_name(void)
{
    g_autofree char *out = NULL, *err = NULL;

    g_assert_cmpint(try_device("Max_bufer=2M", &out, &err), ==, 1);
    assert_contains(err, "Did you mean 'max-buffer'?");
}

/* A value arrives as JSON, as text in a list of options, or as text alone. */
static void test_switches(void)
{
    struct machine *m = machine_start(
        16 * MiB, "-global sdxi.strict=Yes -global sdxi.max-akeys=1KB "
                  "-device sdxi,id=on0 -device sdxi,id=on1,strict=1 "
                  "-device sdxi,id=on2,strict=ON "
                  "-device sdxi,id=off0,strict=0 "
                  "-device sdxi,id=off1,strict=Off "
                  "-device '{\"driver\": \"sdxi\", \"id\": \"off2\", "
                  "\"strict\": false, \"contexts\": 4}'");
    const char *ids[] = {"on0", "on1", "on2", "off0", "off1", "off2"};

    for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
        assert_eq(qtest_qom_get_bool(m->qts, ids[i], "strict"),
                  g_str_has_prefix(ids[i], "on"));
    }
    machine_stop(m);
}

static void test_help(void)
{
    g_autofree char *out = NULL, *err = NULL;

    g_assert_cmpint(try_device("help", &out, &err), ==, 0);
    for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
        g_autofree char *line =
            g_strdup_printf("\n  %s=<\\S+> +- ", refusals[i].property);

        g_assert_true(g_regex_match_simple(line, out, 0, 0));
    }
    assert_contains(out, "from 1 to 65536 (default: 128)");
}

static void test_fixed_once_realized(void)
{
    struct machine *m = machine_start(16 * MiB, "-device sdxi,id=sdxi0");
    const char *settings[] = {"contexts 4", "strict on", "atomics off"};
    g_autofree char *contexts = NULL;

    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        g_autofree char *answer =
            qtest_hmp(m->qts, "qom-set sdxi0 %s", settings[i]);

        assert_contains(answer, "after it was realized");
    }
    contexts = qtest_hmp(m->qts, "qom-get sdxi0 contexts");
    g_assert_cmpstr(contexts, ==, "128\r\n");
    machine_stop(m);
}

/* A refusal at any stage leaves nothing behind, and the slot free. */
static void test_refused_hotplug(void)
{
    struct machine *m = machine_start(16 * MiB, ROOT_PORT);
    const char *bad[] = {"contexts=0", "inject=explode"};
    g_autofree char *answer = NULL;

    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        g_autofree char *refusal =
            qtest_hmp(m->qts, "device_add sdxi,bus=rp,%s", bad[i]);

        assert_contains(refusal, "Error: ");
    }
    g_assert_cmpuint(machine_threads(m, WORKER), ==, 0);
    answer = qtest_hmp(m->qts, "device_add sdxi,bus=rp,contexts=4k");
    g_assert_cmpstr(answer, ==, "");
    g_assert_cmpuint(machine_threads(m, WORKER), ==, 1);
    machine_stop(m);
}

void add_property_tests(void)
{
    g_test_add_func("/qemu/properties/spellings", test_spellings);
    g_test_add_func("/qemu/properties/bad-values", test_bad_values);
    g_test_add_func("/qemu/properties/misspelt-name", test_misspelt_name);
    g_test_add_func("/qemu/properties/switches", test_switches);
    g_test_add_func("/qemu/properties/help", test_help);
    g_test_add_func("/qemu/properties/fixed", test_fixed_once_realized);
    g_test_add_func("/qemu/properties/refused-hotplug", test_refused_hotplug);
}
