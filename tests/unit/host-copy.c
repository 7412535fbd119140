/* SPDX-License-Identifier: MIT */
/* A host that has no pointers to give, but can copy many pages in one call. */
#include "host.h"

#define BYTES (64 * KIB)

static struct {
    unsigned int calls;
    size_t most; /* what one call copies at most */
    uint64_t bytes;
    uint64_t bad; /* a page that is gone once the copy gets there */
} copier;

static enum sdxi_status map(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    enum sdxi_status status = host_ops.map(host, access, mapping);

    mapping->ptr = NULL;
    return status;
}

static size_t copy(void *host, const struct sdxi_access *to,
                   const struct sdxi_access *from)
{
    uint8_t *ram = ((struct dut *)host)->ram;
    size_t len = MIN(MIN(to->len, copier.most), copier.bad - to->addr);

    g_assert_true(to->write && !from->write);
    assert_eq(to->len, from->len);
    g_assert_cmpuint(to->len, <=, SDXI_SLICE_BYTES);
    memcpy(ram + (to->addr - DUT_RAM_BASE), ram + (from->addr - DUT_RAM_BASE),
           len);
    if (to->addr == copier.bad)
        host_trap(host, copier.bad, PAGE, SDXI_FAILED);
    copier.calls++;
    copier.bytes += len;
    return len;
}

static struct cxt *start(struct rig *rig, size_t most)
{
    struct sdxi_host_ops ops = host_ops;

    ops.map = map;
    ops.copy = copy;
    host_set_ops(rig->dut, &ops);
    copier.calls = copier.bytes = 0;
    copier.most = most;
    copier.bad = UINT64_MAX;
    return rig_start(rig, 1);
}

static void copy_and_compare(struct cxt *cxt, struct rig *rig, uint64_t len)
{
    uint64_t src = rig_random(rig, len + PAGE) + 99;
    uint64_t dst = rig_alloc(rig, len + PAGE) + 7;

    assert_eq(cxt_run(cxt, desc_copy(dst, src, len)), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, len));
    g_assert_true(rig_is_zero(rig, dst + len, 1));
}

static void test_one_call(struct rig *rig)
{
    copy_and_compare(start(rig, SIZE_MAX), rig, BYTES);
    assert_eq(copier.calls, 1);
}

static void test_slices(struct rig *rig)
{
    copy_and_compare(start(rig, SIZE_MAX), rig, MIB);
    assert_eq(copier.bytes, MIB);
}

static void test_short_answers(struct rig *rig)
{
    copy_and_compare(start(rig, 1000), rig, BYTES);
    assert_eq(copier.bytes, BYTES);
}

static void test_declined(struct rig *rig)
{
    copy_and_compare(start(rig, 0), rig, BYTES);
    g_assert_cmpuint(copier.calls, >=, BYTES / PAGE);
}

static void test_repeats(struct rig *rig)
{
    struct cxt *cxt = start(rig, 3 * PAGE);
    uint64_t src = rig_random(rig, BYTES), dst = rig_alloc(rig, 3 * BYTES);

    assert_eq(cxt_run(cxt, desc_repcopy(dst, src, BYTES, 3)), SUCCEEDED);
    for (int i = 0; i < 3; i++)
        g_assert_true(rig_same(rig, dst + i * BYTES, src, BYTES));
    assert_eq(copier.bytes, 3 * BYTES);
}

static void test_failure(struct rig *rig)
{
    struct cxt *cxt = start(rig, SIZE_MAX);
    uint64_t src = rig_random(rig, BYTES), dst = rig_alloc(rig, BYTES);

    copier.bad = dst + 3 * PAGE;
    cxt_expect_failure(cxt, desc_copy(dst, src, BYTES),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1),
                       "*cannot write the addr1 buffer*");
    g_assert_true(rig_same(rig, dst, src, 3 * PAGE));
    g_assert_true(rig_is_zero(rig, copier.bad, BYTES - 3 * PAGE));
}

static void test_other_function(struct rig *rig)
{
    struct cxt *cxt = start(rig, SIZE_MAX);
    struct rig *target = rig_beside(rig, rig_sfunc(rig) + 1, 0, NULL);
    uint64_t here = rig_random(rig, BYTES), back = rig_alloc(rig, BYTES);
    uint64_t there = rig_alloc(target, BYTES);

    rig_grant(target, 1, rig, SDXI_KEY_VL);
    cxt_set_remote_key(cxt, 1, rig_sfunc(target), 1);
    host_trap(target->dut, there, BYTES, SDXI_DONE);
    assert_eq(cxt_run(cxt, with_keys(desc_copy(there, here, BYTES), 0, 1)),
              SUCCEEDED);
    assert_eq(cxt_run(cxt, with_keys(desc_copy(back, there, BYTES), 1, 0)),
              SUCCEEDED);
    g_assert_true(rig_same(rig, back, here, BYTES));
    assert_eq(copier.calls, 0);
    rig_free(target);
}

void add_host_copy_tests(void)
{
    rig_add("/host-copy/one-call", test_one_call, NULL);
    rig_add("/host-copy/slices", test_slices, NULL);
    rig_add("/host-copy/short-answers", test_short_answers, NULL);
    rig_add("/host-copy/declined", test_declined, NULL);
    rig_add("/host-copy/repeats", test_repeats, NULL);
    rig_add("/host-copy/failure", test_failure, NULL);
    rig_add("/host-copy/other-function", test_other_function, NULL);
}
