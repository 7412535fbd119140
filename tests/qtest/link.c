/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A link between two QEMUs, and between one QEMU and a test that misbehaves. */
#include "tests.h"

#include "qapi/error.h"
#include "qemu/sockets.h"

#define THERE 1
#define RKEY  7

struct site {
    char *dir, *path;
    struct rig *rig;
    struct cxt *cxt;
};

static struct site site_open(void)
{
    struct site site = {.dir = g_dir_make_tmp("sdxi-link-XXXXXX", NULL)};
    g_autofree char *args = NULL;

    site.path = g_build_filename(site.dir, "socket", NULL);
    args = g_strdup_printf("-trace sdxi_link "
                           "-chardev 'socket,id=l,path=%s,server=on,wait=off'",
                           site.path);
    site.rig = rig_boot(&(struct setup){
        .args = args, .properties = "link=l", .below_port = true});
    site.cxt = rig_start(site.rig, 1);
    cxt_set_remote_key(site.cxt, THERE, 0x1001, RKEY);
    return site;
}

static void site_close(struct site *site)
{
    rig_free(site->rig);
    unlink(site->path);
    g_assert_no_errno(rmdir(site->dir));
    g_free(site->path);
    g_free(site->dir);
}

static void await_link(struct rig *rig, const char *state, unsigned int times)
{
    g_autofree char *event = g_strconcat("sdxi_link sdxi0: ", state, NULL);

    AWAIT(machine_log_count(rig->dut->m, event) == times);
}

/* Boots the peer for the site's nth connection. Each side admits the other. */
static struct rig *peer_boot(struct site *site, unsigned int nth, bool iommu)
{
    g_autofree char *args = g_strdup_printf(
        "-trace sdxi_link -chardev 'socket,id=l,path=%s'", site->path);
    struct rig *peer = rig_boot(&(struct setup){
        .args = args, .properties = "link=l,sfunc=0x1001", .iommu = iommu});

    await_link(site->rig, "up", nth);
    await_link(peer, "up", 1);
    dut_settle(site->rig->dut);
    rig_grant(peer, RKEY, site->rig, KEY_WITH_VECTOR(3));
    rig_grant(site->rig, RKEY, peer, SDXI_KEY_VL);
    return peer;
}

static enum outcome await_outcome(struct rig *rig, uint64_t block)
{
    AWAIT(rig_outcome(rig, block) != PENDING);
    dut_settle(rig->dut);
    return rig_outcome(rig, block);
}

static uint64_t put(struct cxt *cxt, uint64_t dst, uint64_t src, uint64_t len)
{
    return cxt_submit(cxt, with_keys(desc_copy(dst, src, len), 0, THERE));
}

static void check_both_ways(struct site *site, struct rig *peer)
{
    struct rig *rig = site->rig;
    struct cxt *theirs = rig_start(peer, 1);
    uint64_t len = 8 * MIB + 1;
    uint64_t src = rig_random(rig, len), back = rig_alloc(rig, len);
    uint64_t there = rig_alloc(peer, len), copy = rig_alloc(peer, len);
    uint64_t block;

    cxt_set_remote_key(theirs, THERE, 1, RKEY);
    cxt_push(site->cxt, with_keys(desc_copy(there, src, len), 0, THERE));
    cxt_push(site->cxt, with_flags(with_keys(INTR, THERE, 0), SDXI_DSC_FE));
    block = cxt_submit(
        site->cxt,
        with_flags(with_keys(desc_copy(back, there, len), THERE, 0),
                   SDXI_DSC_FE));
    cxt_push(theirs, with_keys(desc_copy(copy, src, len), THERE, 0));
    assert_eq(await_outcome(peer, cxt_submit(theirs, NOP)), SUCCEEDED);
    assert_eq(await_outcome(rig, block), SUCCEEDED);

    g_assert_true(rig_same(rig, src, back, len));
    g_assert_true(rig_same(peer, there, copy, len));
    g_assert_true(dut_take_message(peer->dut, 3));
}

static void expect_failure(struct site *site, uint64_t block, const char *why)
{
    assert_eq(await_outcome(site->rig, block), FAILED);
    cxt_expect_error(
        site->cxt,
        FAULT(DSC_BUF, ACCESS, .index = site->cxt->next - 1, .buffer = 1), why);
    cxt_recover(site->cxt);
}

static void test_copy_and_revoke(void)
{
    struct site site = site_open();
    struct rig *peer = peer_boot(&site, 1, true);
    uint64_t there = rig_alloc(peer, PAGE);

    check_both_ways(&site, peer);
    rig_revoke(peer, RKEY);
    expect_failure(&site,
                   put(site.cxt, there, rig_random(site.rig, PAGE), PAGE),
                   "*the target refuses");
    dut_settle(peer->dut);
    g_assert_true(rig_is_zero(peer, there, PAGE));
    rig_expect_reports(peer, "link: request from the peer: *not valid*");
    rig_expect_refusal(peer);
    rig_free(peer);
    site_close(&site);
}

static void test_peer_pauses_and_dies(void)
{
    struct site site = site_open();
    struct rig *peer = peer_boot(&site, 1, false);
    uint64_t src = rig_random(site.rig, MIB), there = rig_alloc(peer, MIB);
    uint64_t block;

    qtest_qmp_assert_success(peer->dut->m->qts, "{'execute': 'stop'}");
    block = put(site.cxt, there, src, MIB);
    assert_eq(cxt_run(rig_start(site.rig, 2), NOP), SUCCEEDED);
    dut_settle(peer->dut);
    g_assert_true(rig_is_zero(peer, there, MIB));
    qtest_qmp_assert_success(peer->dut->m->qts, "{'execute': 'cont'}");
    assert_eq(await_outcome(site.rig, block), SUCCEEDED);

    qtest_qmp_assert_success(peer->dut->m->qts, "{'execute': 'stop'}");
    block = put(site.cxt, there, src, PAGE);
    dut_advance(site.rig->dut, 5000 * MSEC);
    expect_failure(&site, block, "*the peer does not answer");

    block = put(site.cxt, there, src, MIB);
    rig_free(peer);
    expect_failure(&site, block, "*the link went down");

    peer = peer_boot(&site, 2, false);
    check_both_ways(&site, peer);
    rig_free(peer);
    site_close(&site);
}

static void test_peer_babbles(void)
{
    struct site site = site_open();
    int fd = unix_connect(site.path, &error_abort);
    char hello[16];
    struct rig *peer;

    assert_eq(recv(fd, hello, sizeof(hello), MSG_WAITALL), sizeof(hello));
    g_assert_cmpmem(hello, sizeof(hello), "SDXILINK\1\0\0\0\0\0\0\0", 16);
    assert_eq(write(fd, "What hath God wrought", 21), 21);
    assert_eq(read(fd, hello, 1), 0);
    close(fd);
    rig_expect_reports(site.rig, "link: hanging up*not an SDXI link");

    peer = peer_boot(&site, 2, false);
    check_both_ways(&site, peer);
    rig_free(peer);
    site_close(&site);
}

static void test_unplug(void)
{
    struct site site = site_open();
    struct rig *peer = peer_boot(&site, 1, false);
    struct cxt *theirs = rig_start(peer, 1);
    uint64_t src = rig_random(peer, 16 * MIB);
    uint64_t dst = rig_alloc(site.rig, 16 * MIB), block;

    cxt_set_remote_key(theirs, THERE, 1, RKEY);
    peer->dut->busy = true;
    for (int i = 0; i < 1000; i++) {
        cxt_push(theirs, with_keys(desc_copy(dst, src, 16 * MIB), 0, THERE));
    }
    block = cxt_submit(theirs, with_flags(NOP, SDXI_DSC_FE));
    AWAIT(!rig_is_zero(site.rig, dst, 8));
    dut_unplug(site.rig->dut);
    peer->dut->busy = false;
    AWAIT(cxt_state(theirs) == SDXI_CXTV_ERR_FN);
    assert_eq(rig_outcome(peer, block), PENDING);

    rig_write(peer, SDXI_MMIO_ERR_CFG, 0);
    rig_expect_reports(peer, "*over the link: the link*down");
    dut_plug(site.rig->dut);
    rig_free(peer);
    site_close(&site);
}

static void expect_answer(struct machine *m, const char *command,
                          const char *part)
{
    g_autofree char *answer = qtest_hmp(m->qts, "%s", command);

    assert_contains(answer, part);
}

static void test_refusals(void)
{
    struct machine *m;
    int fds[2];

    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    m = machine_start(16 * MiB,
                      ROOT_PORT " -chardev null,id=void "
                      "-chardev socket,id=first,fd=%d "
                      "-chardev socket,id=second,fd=%d -device sdxi,link=first",
                      fds[0], fds[1]);
    expect_answer(m, "migrate file:/dev/null", "a link to another VM");
    expect_answer(m, "device_add sdxi,bus=rp,link=void",
                  "must name a socket chardev");
    expect_answer(m, "device_add sdxi,bus=rp,link=second",
                  "the group has one already");
    expect_answer(m, "device_add sdxi,bus=rp,sfunc=0x1002",
                  "the same top four bits");
    machine_stop(m);
    close(fds[0]);
    close(fds[1]);
}

void add_link_tests(void)
{
    g_test_add_func("/qemu/link/copy-and-revoke", test_copy_and_revoke);
    g_test_add_func("/qemu/link/peer-pauses-and-dies",
                    test_peer_pauses_and_dies);
    g_test_add_func("/qemu/link/peer-babbles", test_peer_babbles);
    g_test_add_func("/qemu/link/unplug", test_unplug);
    g_test_add_func("/qemu/link/refusals", test_refusals);
}
