/* SPDX-License-Identifier: MIT */
/* The version, DISC, and the types of discovered groups. */
#include "suites.h"
#include "test-plugin.h"

#define RECORD 16ULL

static struct sdxi_desc desc_disc(uint64_t addr, unsigned int first,
                                  unsigned int last)
{
    struct sdxi_desc desc = desc_of(SDXI_OP_DISC);

    desc.param = sdxi_to_le(32, first | last << 16);
    desc.addr0 = sdxi_to_le(64, addr);
    return desc;
}

static uint32_t gates(struct rig *rig)
{
    return SDXI_GET(SDXI_CAP1_OPB_000_CAP, rig_read(rig, SDXI_MMIO_CAP1));
}

static void test_version_1_0(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    assert_hex(rig_read(rig, SDXI_MMIO_VERSION), 0x10000);
    cxt_expect_refusal(rig->admin, desc_disc(rig_alloc(rig, PAGE), 0, 0),
                       "*not an operation: DISC needs SDXI 1.1*");
    cxt_expect_refusal(cxt, desc_of(0x601),
                       "*0x6 with subtype 0x1 is not an "
                       "operation");
}

/*
 * AMD's driver asks for every index, into memory that it has not sized by us.
 */
static void test_records(struct rig *rig)
{
    static const struct sdxi_guid expected[] = {
        {{7}},          SDXI_GUID_DMA, {{0}},         SDXI_GUID_ATOMIC,
        SDXI_GUID_INTR, {{0}},         SDXI_GUID_CRC, SDXI_GUID_AMD_QOS,
    };
    uint64_t all = (SDXI_MAX_TYPE + 1) * RECORD;
    uint64_t addr = rig_random(rig, all + 2 * RECORD) + RECORD;
    struct sdxi_guid found[G_N_ELEMENTS(expected)];

    rig_activate(rig);
    assert_hex(rig_read(rig, SDXI_MMIO_VERSION), 0x10001);
    assert_hex(gates(rig), 0xd8);
    assert_eq(cxt_run(rig->admin, desc_disc(addr, 0, SDXI_MAX_TYPE)),
              SUCCEEDED);
    dut_mem_read(rig->dut, addr, found, sizeof(found));
    g_assert_cmpmem(found, sizeof(found), expected, sizeof(expected));
    g_assert_true(rig_is_zero(rig, addr + sizeof(found), all - sizeof(found)));
    g_assert_true(rig_load(rig, addr - 1, 1) && rig_load(rig, addr + all, 1));

    /* The record of index_start goes to the address itself. */
    assert_eq(cxt_run(rig->admin, desc_disc(addr, 6, 6)), SUCCEEDED);
    assert_hex(GUINT64_SWAP_LE_BE(rig_load(rig, addr, 8)), 0xb94d11157e4aab47);
    assert_hex(GUINT64_SWAP_LE_BE(rig_load(rig, addr + 8, 8)),
               0x97ddea86eda10b6e);
    assert_hex(rig_load(rig, addr + RECORD, 4), 0x193259fe);
    assert_eq(cxt_run(rig->admin, desc_disc(addr, 100, 101)), SUCCEEDED);
    g_assert_true(rig_is_zero(rig, addr, 2 * RECORD));
}

static void test_mistakes(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t addr = rig_alloc(rig, PAGE);

    cxt_expect_refusal(rig->admin, desc_disc(addr, 2, 1),
                       "*index_start is 2, above the index_end of 1");
    cxt_expect_refusal(cxt, desc_disc(addr, 0, 0), "*only context 0*");
    cxt_expect_refusal(cxt, desc_of(0x901), "*take a group's type from DISC*");
    cxt_expect_failure(rig->admin, desc_disc(DUT_HOLE, 0, 0),
                       FAULT(DSC_BUF, ACCESS, .buffer = -1),
                       "*cannot write the result at*");
}

static void test_only_what_it_has(struct rig *rig)
{
    assert_hex(gates(rig), SDXI_OPB_MIN_ATOMIC | SDXI_BIT(31) | SDXI_BIT(7));
    assert_eq(rig_discover(rig, GUID(DMA)), SDXI_GRP_DMA);
    assert_eq(rig_discover(rig, GUID(ATOMIC)), SDXI_GRP_ATOMIC);
    assert_eq(rig_discover(rig, GUID(INTR)), 0);
    assert_eq(rig_discover(rig, GUID(CRC)), 31);
    assert_eq(rig_discover(rig, GUID(AMD_QOS)), 0);
    assert_eq(rig_discover(rig, (struct sdxi_guid)TEST_PLUGIN_GUID), 7);
}

static void test_gated(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    unsigned int type = rig_discover(rig, GUID(CRC));
    struct sdxi_desc crc = desc_crc(type, sdxi_crc_32c(), rig_alloc(rig, 4), 0,
                                    rig_alloc(rig, 8), 8);

    assert_eq(cxt_run(cxt, crc), SUCCEEDED);
    cxt->op_groups &= ~SDXI_BIT(type);
    cxt_publish(cxt);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_CXT);
    cxt_expect_refusal(cxt, crc, "*CrcM1Grp is off: bit * of CXT_L1_ENT*");
}

/* No group has its usual type, and a reset changes none. */
static void test_shuffled(struct rig *rig)
{
    uint32_t before = gates(rig);

    assert_hex(before & SDXI_BITS(8, 6), 0);
    assert_eq(__builtin_popcount(before >> SDXI_FIRST_DISCOVERED_TYPE), 3);
    dut_reset(rig->dut);
    assert_hex(gates(rig), before);
}

/* No reset undoes a DISC, so no other test may share this test's function. */
static void test_hard_coded_type(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t record = rig_alloc(rig, PAGE);
    struct sdxi_desc desc;

    assert_eq(cxt_run(rig->admin, desc_disc(record, 29, 29)), SUCCEEDED);
    sdxi_prep_buffers(&desc, mistake ? 7 : 29,
                      mistake ? TEST_HASH : SDXI_CRC_NO_COPY, rig_alloc(rig, 8),
                      0, record, 0, 0, 8);
    assert_eq(cxt_run(cxt, desc), SUCCEEDED);
    rig_expect_finding(rig, "context 1, descriptor 0 (HASH): type 7 is tester "
                            "on this function, but no DISC*");
}

static void test_misaligned_records(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    cxt_run(rig->admin,
            desc_disc(rig_alloc(rig, PAGE) + (mistake ? 8 : 16), 0, 0));
    rig_expect_finding(rig, "*(DISC): the address must be a multiple of 16*");
}

void add_discovery_tests(void)
{
    rig_add("/discovery/version-1-0", test_version_1_0, NULL);
    rig_add("/discovery/usual/records", test_records, VERSION_1_1());
    rig_add("/discovery/usual/mistakes", test_mistakes, VERSION_1_1());
    rig_add("/discovery/usual/only-what-it-has", test_only_what_it_has,
            VERSION_1_1(.atomics = SDXI_ATOMICS_MINIMAL, .no_intr_group = true,
                        .no_qos = true, .crc_type = 31, .has_plugin = true));
    rig_add("/discovery/gated", test_gated, VERSION_1_1());
    rig_add("/discovery/shuffled", test_shuffled,
            VERSION_1_1(.has_plugin = true, .worst_case = true,
                        .worst_case_seed = 5));
    rig_add_finding("type-not-discovered", test_hard_coded_type,
                    VERSION_1_1(.crc_type = 29, .has_plugin = true));
    rig_add_finding("misaligned-address/disc", test_misaligned_records,
                    VERSION_1_1());
}
