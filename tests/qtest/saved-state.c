/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A VM in a file: this release's, earlier releases', and damaged ones.
 *
 * states/ holds this scene as each version of the format saved it. So the
 * machine and the addresses here must never change.
 */
#include "tests.h"

#include "qemu/bswap.h"

#define RAM_SIZE   (17 * MIB)
#define MACHINE    "-machine pc-q35-11.1,suppress-vmdesc=on"
#define PROPERTIES "contexts=4,max-vfs=2"
#define VF_ID      "sdxi0/vf1"

#define PF_BDF  BDF(0, 4)
#define PF_BAR0 (256 * GiB)

/* Vectors 1 and 2 of the PF write here. */
#define MESSAGES (MACHINE_RAM_START + 4)

#define SRC     (8 * MIB)
#define DST     (9 * MIB)
#define LEN     (4 * PAGE)
#define COUNTER (10 * MIB)
#define BLOCK   (COUNTER + 64)
#define ADDS    10

#define MASK_OF_2                                     \
    (PF_BAR0 + MSIX_TABLE + 2 * PCI_MSIX_ENTRY_SIZE + \
     PCI_MSIX_ENTRY_VECTOR_CTRL)

/* The engine's part of a section starts with these bytes. */
#define ENGINE_MAGIC "\xd3\x88\xe1\xca\x04"

/* The firmware is part of the state, so it is all zeroes. */
static char *machine_args(void)
{
    static int bios;

    if (!bios) {
        bios = memfd_create("bios", 0);
        g_assert_no_errno(ftruncate(bios, 64 * KIB));
    }
    return g_strdup_printf(MACHINE " -bios /proc/self/fd/%d", bios);
}

static void add_to_counter(struct cxt *cxt)
{
    for (int i = 0; i < ADDS / 2; i++) {
        cxt_push(cxt, with_keys(desc_atomic(SDXI_OP_UADD, 8, COUNTER, 1, 0, 0),
                                1, 0));
    }
}

/*
 * A VF is among atomic adds and in mid-copy, all through its PF's RKey, and
 * will interrupt the PF next. The PF has a masked interrupt pending.
 */
static void set_scene(struct rig *pf, struct rig *vf)
{
    struct cxt *own = rig_start(pf, 1), *cxt = rig_start(vf, 1);
    uint8_t *ram = pf->dut->m->ram;

    qtest_writel(pf->dut->m->qts, MASK_OF_2, PCI_MSIX_ENTRY_CTRL_MASKBIT);
    cxt_set_key(own, 0, KEY_WITH_VECTOR(2));
    assert_eq(cxt_run(own, INTR), SUCCEEDED);

    memset(ram + SRC, 0x5a, LEN);
    rig_store(vf, BLOCK, 1, 8);
    rig_grant(pf, 1, vf, KEY_WITH_VECTOR(1));
    cxt_set_remote_key(cxt, 1, rig_sfunc(pf), 1);
    rig_inject(vf, "throttle:bps=4k");
    add_to_counter(cxt);
    cxt_push(cxt, with_keys(desc_copy(DST, SRC, LEN), 0, 1));
    add_to_counter(cxt);
    cxt_push(cxt, with_block(with_keys(INTR, 1, 0), BLOCK));
    cxt_ring(cxt);
}

static void finish_scene(struct machine *m)
{
    struct dut vf = {.m = m, .id = VF_ID};

    machine_await_sleep(m, WORKER);
    assert_eq(ldq_le_p(m->ram + COUNTER), ADDS / 2);
    g_assert_true(m->ram[DST] && !m->ram[DST + LEN - 1]);
    assert_hex(ldq_le_p(m->ram + MESSAGES), 0);

    /* What has been copied is not copied again. */
    m->ram[DST] = 0;
    g_assert_null(dut_inject(&vf, ""));
    AWAIT(!ldq_le_p(m->ram + BLOCK));
    assert_eq(m->ram[DST], 0);
    g_assert_cmpmem(m->ram + DST + 1, LEN - 1, m->ram + SRC + 1, LEN - 1);
    assert_eq(ldq_le_p(m->ram + COUNTER), ADDS);
    assert_hex(ldq_le_p(m->ram + MESSAGES), 2);
    qtest_writel(m->qts, MASK_OF_2, 0);
    assert_hex(ldl_le_p(m->ram + MESSAGES + 4), 3);
}

/* Returns the file's contents. The machine then carries on, unharmed. */
static GByteArray *save_scene(void)
{
    g_autofree char *args = machine_args();
    int fd = memfd_create("state", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *uri = g_strconcat("file:", path, NULL);
    struct rig *pf = rig_boot(&(struct setup){
        .args = args, .properties = PROPERTIES, .ram_size = RAM_SIZE});
    struct machine *m = pf->dut->m;
    struct rig *vf;
    char *state;
    size_t size;

    dut_set_vfs(pf->dut, 1);
    vf = rig_vf(pf, 1, 512 * KIB);
    set_scene(pf, vf);
    g_assert_cmpstr(machine_send(m, uri), ==, NULL);
    qtest_qmp_assert_success(m->qts, "{'execute': 'cont'}");
    finish_scene(m);
    rig_free(vf);
    rig_free(pf);

    g_assert_true(g_file_get_contents(path, &state, &size, NULL));
    close(fd);
    return g_byte_array_new_take((guint8 *)state, size);
}

/* The shell command gives the stream. Returns NULL, or why it was refused. */
static char *play(const char *command, const char *properties)
{
    g_autofree char *args = machine_args();
    g_autofree char *uri = g_strconcat("exec:", command, NULL);
    struct machine *m = machine_start(
        RAM_SIZE,
        "%s -device sdxi,id=sdxi0,addr=4," PROPERTIES ",%s -incoming defer "
        "2>>$LOG",
        args, properties);
    char *why = machine_receive(m, uri);

    if (why) {
        g_autofree char *desc = why, *log = machine_log(m);

        why = g_strconcat(desc, "\n", log, NULL);
    } else {
        finish_scene(m);
    }
    machine_stop(m);
    return why;
}

static char *play_bytes(GByteArray *state, const char *properties)
{
    int fd = memfd_create("state", 0);
    g_autofree char *command =
        g_strdup_printf("cat /proc/%d/fd/%d", getpid(), fd);
    char *why;

    assert_eq(qemu_write_full(fd, state->data, state->len), state->len);
    why = play(command, properties);
    close(fd);
    return why;
}

static void test_this_release(void)
{
    g_autoptr(GByteArray) state = save_scene();
    const char *keep = getenv("SDXI_KEEP_STATE");

    /*
     * The properties strict and inject may differ, as the guest sees neither.
     */
    g_assert_cmpstr(play_bytes(state, "strict=on,inject=fatal"), ==, NULL);
    if (keep) {
        g_assert_true(
            g_file_set_contents(keep, (char *)state->data, state->len, NULL));
    }
}

static void test_earlier_releases(void)
{
    const char *folder = g_test_get_filename(G_TEST_DIST, "states", NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    unsigned int count = 0;

    g_assert_nonnull(dir);
    for (const char *name; (name = g_dir_read_name(dir)); count++) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *quoted = g_shell_quote(path);
        g_autofree char *command = g_strconcat("gzip -dc ", quoted, NULL);

        g_test_message("%s", name);
        g_assert_cmpstr(play(command, ""), ==, NULL);
    }
    g_assert_cmpuint(count, >, 0);
}

/*
 * Version 1 had no AER or ACS in a function, and no ACS or AtomicOps in these
 * ports. That release saved this machine as it was after power-on.
 */
static void test_layouts_of_version_1(void)
{
    g_autofree char *args = machine_args();
    g_autofree char *path = g_shell_quote(
        g_test_get_filename(G_TEST_DIST, "version-1-layouts.gz", NULL));
    g_autofree char *uri = g_strconcat("exec:gzip -dc ", path, NULL);
    struct machine *m = machine_start(
        RAM_SIZE,
        "%s -incoming defer -device sdxi,addr=4,pasid-bits=0 "
        "-device pcie-root-port,id=shared,addr=5,chassis=1 "
        "-device sdxi,bus=shared,addr=0.0,multifunction=on,max-vfs=2 "
        "-device sdxi,bus=shared,addr=0.4,pasid-bits=0,max-vfs=1 "
        "-device ioh3420,id=rp,addr=6,chassis=2 "
        "-device x3130-upstream,id=up,bus=rp "
        "-device xio3130-downstream,id=down,bus=up,chassis=3 "
        "-device sdxi,bus=down",
        args);

    g_assert_cmpstr(machine_receive(m, uri), ==, NULL);
    machine_init_pci(m);
    g_assert_true(config_find_extended(m, PF_BDF, PCI_EXT_CAP_ID_ERR));
    machine_migrate(m);
    machine_stop(m);
}

static void expect_refusal(GByteArray *state, const char *properties,
                           const char *reason)
{
    g_autofree char *why = play_bytes(state, properties);

    g_assert_nonnull(why);
    assert_contains(why, reason);
}

static void test_other_properties(void)
{
    static const char *const others[][2] = {
        {"contexts=8", "has contexts=4, and this one has contexts=8"},
        {"vectors=2", "has vectors=4, and this one has vectors=2"},
        {"max-vfs=1", "has max-vfs=2, and this one has max-vfs=1"},
        {"pasid-bits=0", "has pasid-bits=16, and this one has pasid-bits=0"},
        {"sfunc=9", "has sfunc=1, and this one has sfunc=9"},
        {"group=b", "has group=, and this one has group=b"},
        {"atomics=0", "has atomics=full, and this one has atomics=off"},
    };
    g_autoptr(GByteArray) state = save_scene();

    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        expect_refusal(state, others[i][0], others[i][1]);
    }
}

static size_t find(GByteArray *state, const void *bytes, size_t len)
{
    uint8_t *at = memmem(state->data, state->len, bytes, len);

    g_assert_nonnull(at);
    return at - state->data;
}

static void expect_damage(GByteArray *state, size_t at, uint8_t bits,
                          const char *reason)
{
    state->data[at] ^= bits;
    expect_refusal(state, "", reason);
    state->data[at] ^= bits;
}

static void test_damage(void)
{
    g_autoptr(GByteArray) state = save_scene();
    size_t engine = find(state, ENGINE_MAGIC, strlen(ENGINE_MAGIC));
    size_t sriov = find(state, "\xf4\x1a\xf5\x10", 4) + 0x140;
    /* The engine's part follows its length and an empty text of rules. */
    size_t last_page_group = engine - 8 - 6;

    assert_hex(state->data[sriov], PCI_EXT_CAP_ID_SRIOV);
    expect_damage(state, engine + 40, 1, "its checksum is wrong");
    expect_damage(state, engine - 4, 0xff, "cannot be read");
    expect_damage(state, engine - 3, 0xff, "cannot be read");
    expect_damage(state, find(state, "throttle", 8), 1, "inject: ");
    expect_damage(state, last_page_group + 4, 0xff, "impossible page request");
    expect_damage(state, sriov + PCI_SRIOV_NUM_VF + 1, 0xff, "more VFs than");
    expect_damage(state, sriov + PCI_SRIOV_CTRL, PCI_SRIOV_CTRL_VFE,
                  "its PF has not enabled it");
    g_byte_array_set_size(state, engine + 40);
    expect_refusal(state, "", "cannot be read");
}

static void test_link_blocks(void)
{
    g_autofree char *folder = g_dir_make_tmp("sdxi-XXXXXX", NULL);
    struct machine *m = machine_start(
        16 * MiB,
        "-chardev socket,id=far,path='%s/link',server=on,wait=off "
        "-device sdxi,id=sdxi0,link=far",
        folder);
    g_autofree char *why = machine_send(m, "file:/dev/null");

    assert_contains(why, "sdxi0 has a link to another VM");
    machine_stop(m);
    g_assert_no_errno(rmdir(folder));
}

void add_saved_state_tests(void)
{
    g_test_add_func("/qemu/saved-state/this-release", test_this_release);
    g_test_add_func("/qemu/saved-state/earlier-releases",
                    test_earlier_releases);
    g_test_add_func("/qemu/saved-state/layouts-of-version-1",
                    test_layouts_of_version_1);
    g_test_add_func("/qemu/saved-state/other-properties",
                    test_other_properties);
    g_test_add_func("/qemu/saved-state/damage", test_damage);
    g_test_add_func("/qemu/saved-state/link-blocks", test_link_blocks);
}
