/* SPDX-License-Identifier: MIT */
/* Which PASID each access carries. */
#include "host.h"

enum {
    FN_PASID = 0xf0001,
    CXT_PASID = 0xc0002,
    KEY_PASID = 0xa0003
};

struct place {
    uint64_t addr;
    uint32_t pasid;
    bool atomic, seen;
};

static void watch(struct dut *dut, const struct sdxi_access *access)
{
    for (struct place *p = dut->watch_data; access && p->addr; p++) {
        if (p->addr != access->addr)
            continue;
        assert_hex(access->pasid, p->pasid);
        g_assert_true(p->atomic || !access->atomic);
        p->seen |= p->atomic == access->atomic;
    }
}

/* Each PASID field is set, and its valid bit only as the arguments say. */
static void check(bool fn_pv, bool cxt_pv)
{
    struct rig *rig = rig_new(&(struct dut_config){0});
    uint64_t src = rig_alloc(rig, 8), dst = rig_alloc(rig, 8);
    uint64_t target = rig_alloc(rig, 8), ret = rig_alloc(rig, 8);
    uint64_t block = rig_block(rig, 1);
    uint32_t fn = fn_pv ? FN_PASID : SDXI_NO_PASID;
    uint32_t own = cxt_pv ? CXT_PASID : SDXI_NO_PASID;
    struct cxt *cxt;

    rig_prepare(rig);
    rig_write(rig, SDXI_MMIO_CTL0,
              SDXI_GSRV_ACTIVE | SDXI_PUT(SDXI_CTL0_FN_PASID, FN_PASID) |
                  SDXI_PUT(SDXI_CTL0_FN_PASID_VL, fn_pv));
    cxt = cxt_new(rig, 1, 8);
    cxt->pasid = CXT_PASID;
    cxt->l1_flags |= SDXI_PUT(SDXI_L1_PV, cxt_pv);
    cxt_publish(cxt);
    cxt_set_key(cxt, 0, SDXI_KEY_VL | (uint64_t)KEY_PASID << 32);
    cxt_set_key(cxt, 1, SDXI_KEY_VL | SDXI_KEY_PV | (uint64_t)KEY_PASID << 32);

    struct place places[] = {
        {.addr = rig->l2, .pasid = fn},
        {.addr = cxt->l1_entry, .pasid = fn},
        {.addr = cxt->ctl, .pasid = fn},
        {.addr = cxt->akeys, .pasid = fn},
        {.addr = rig->log, .pasid = fn},
        {.addr = cxt->ring, .pasid = own},
        {.addr = cxt->sts, .pasid = own},
        {.addr = cxt->sts + 8, .pasid = own},
        {.addr = cxt->write_index, .pasid = own},
        {.addr = block, .pasid = own, .atomic = true},
        {.addr = ret, .pasid = own},
        {.addr = src, .pasid = SDXI_NO_PASID},
        {.addr = dst, .pasid = KEY_PASID},
        {.addr = target, .pasid = KEY_PASID, .atomic = true},
        {0},
    };

    rig->dut->watch = watch;
    rig->dut->watch_data = places;
    cxt_start(cxt);
    cxt_push(cxt, with_block(with_keys(desc_copy(dst, src, 8), 0, 1), block));
    cxt_push(cxt,
             with_keys(desc_atomic(SDXI_OP_OR, 8, target, 0, 0, ret), 1, 0));
    cxt_expect_failure(
        cxt, with_keys(desc_store(DUT_HOLE, 0), 1, 0), FAULT(DSC_BUF, ACCESS),
        "*at 0x7000000000 under PASID 655363: the access failed");
    for (struct place *p = places; p->addr; p++)
        g_assert_true(p->seen);
    rig_free(rig);
}

static void test_pasids(void)
{
    for (int i = 0; i < 4; i++)
        check(i & 1, i & 2);
}

void add_pasid_tests(void)
{
    g_test_add_func("/pasid/of-each-access", test_pasids);
}
