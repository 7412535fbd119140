/* SPDX-License-Identifier: MIT */
/*
 * The headers, against bytes that were worked out without them. The device and
 * the driver share the headers, so no other test would notice a wrong bit.
 */
#include "host.h"

#define BLOCK      0xfedc0020
#define ZERO       "0000000000000000 "
#define NO_BLOCK   "0100000000000000 "
#define WITH_BLOCK "2000dcfe00000000 "

/* The text has the bytes in memory order, by eights. Those left out are 0. */
static void assert_bytes(const void *object, size_t size, const char *text)
{
    g_autoptr(GString) found = g_string_new("");
    g_autoptr(GString) expected = g_string_new(text);

    for (size_t i = 0; i < size; i++)
        g_string_append_printf(found, i % 8 == 7 ? "%02x " : "%02x",
                               ((const uint8_t *)object)[i]);
    while (expected->len < found->len)
        g_string_append(expected, ZERO);
    g_assert_cmpstr(found->str, ==, expected->str);
}

static void check(struct sdxi_desc desc, const char *body, const char *footer,
                  const char *words)
{
    /* These types are those of the vectors. */
    struct dut *dut = dut_new(VERSION_1_1(.has_plugin = true));
    char text[256];

    sdxi_desc_set_flags(&desc, SDXI_DSC_VL);
    assert_eq(sizeof(desc), 64);
    assert_bytes(&desc, 56, body);
    assert_bytes((uint8_t *)&desc + 56, 8, footer);
    sdxi_desc_format(dut->fn, &desc, text, sizeof(text));
    dut_free(dut);
    g_assert_cmpstr(text, ==, words);
}

static struct sdxi_desc signalling(struct sdxi_desc desc, uint32_t flags)
{
    return with_block(with_flags(desc, SDXI_DSC_CSR | flags), BLOCK);
}

static void test_data_descriptors(void)
{
    struct sdxi_desc d;

    sdxi_prep_nop(&d);
    check(signalling(d, SDXI_DSC_FE), "1501010000000000 ", WITH_BLOCK,
          "NOP fe csb=0xfedc0020 csr");

    sdxi_prep_wrt_imm(&d, 1, 0x1122334455667788, "hello", 5);
    check(d,
          "0102010004000000 0000000001000000 8877665544332211 "
          "68656c6c6f000000 ",
          NO_BLOCK, "WRT_IMM dst=1:0x1122334455667788 len=5");

    sdxi_prep_copy(&d, 2, 0x99aabbccddeeff00, 1, 0x1122334455667788, 4096);
    check(signalling(d, 0),
          "11030100ff0f0000 0000000001000200 8877665544332211 "
          "00ffeeddccbbaa99 ",
          WITH_BLOCK,
          "COPY src=1:0x1122334455667788 dst=2:0x99aabbccddeeff00 len=4096 "
          "csb=0xfedc0020 csr");

    sdxi_prep_repcopy(&d, 5, 0x20000000000, 3, 0x100000, 8192, 17);
    sdxi_desc_set_zero_source(&d);
    check(d,
          "0104010000100000 0000000003000500 0100100000000000 "
          "0000000000020000 0000010000000000 ",
          NO_BLOCK,
          "REPCOPY src=3:0x100000 dst=5:0x20000000000 len=8192 copies=17 az");

    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, 1, 0x7f0000001008, 0x1100, 0, 0);
    check(with_flags(d, SDXI_DSC_FE),
          "0502030004000000 0000000001000000 08100000007f0000 "
          "0011000000000000 " ZERO "0100000000000000 ",
          NO_BLOCK,
          "UADD dst=1:0x7f0000001008 len=8 op1=0x1100 op2=0x0 ret=0x0 fe");

    sdxi_prep_atomic(&d, SDXI_OP_CMPSWAP, 4, 1, 0x2004, 0xaaaa, 0xbbbb, 0x3004);
    check(d,
          "010e030000000000 0000000001000000 0420000000000000 "
          "aaaa000000000000 bbbb000000000000 0430000000000000 ",
          NO_BLOCK,
          "CMPSWAP dst=1:0x2004 len=4 op1=0xaaaa op2=0xbbbb ret=0x3004");

    sdxi_prep_intr(&d, 1234);
    check(with_flags(d, SDXI_DSC_FE), "0500040000000000 00000000d2040000 ",
          NO_BLOCK, "INTR akey=1234 fe");

    check(with_flags(desc_of(0x7ff09), SDXI_DSC_SE), "0309ff0700000000 ",
          NO_BLOCK, "unknown type=0x7ff subtype=0x9 se");
}

static void test_discovered_descriptors(void)
{
    struct sdxi_qos_target some = {true, true, 2, 1, 4};
    struct sdxi_desc d;

    sdxi_prep_disc(&d, 0x5000, 1, 2047);
    check(d, "010902000100ff07 " ZERO "0050000000000000 ", NO_BLOCK,
          "DISC index=1..2047 to=0x5000");

    sdxi_prep_crc_copy(&d, 6, sdxi_crc_zlib(), 0x30000, 1, 0x20000, 1, 0x10000,
                       4096);
    check(with_flags(d, SDXI_DSC_FE),
          "05000600ff0f0000 0000000001000100 0000010000000000 0000020000000000 "
          "ffffffff00000000 0000030000000000 8016000000000000 ",
          NO_BLOCK,
          "CRC_COPY src=1:0x10000 dst=1:0x20000 len=4096 result=0x30000 "
          "seed=0xffffffff crcsel=2 reflect=3 invert=2 fe");
    sdxi_prep_crc(&d, 6, sdxi_crc_t10dif(), 0x30000, 1, 0x10000, 8192);
    sdxi_desc_set_crc_blocks(&d, 4096);
    sdxi_desc_set_crc_seed_addr(&d, 0x40000);
    check(d,
          "01030600ff1f0000 0000000001000000 0000010000000000 " ZERO
          "0000040000000000 0000030000000000 2200000000000000 ",
          NO_BLOCK,
          "CRC_ONLY_BLOCKS src=1:0x10000 len=8192 block=4096 result=0x30000 "
          "seed-at=0x40000 crcsel=0 reflect=0 invert=0");

    sdxi_prep_qos_cap(&d, 7, 0x5000);
    check(d, "0100070000000000 0050000000000000 ", NO_BLOCK,
          "QOS_CAP to=0x5000");
    sdxi_prep_qos_devupd(&d, 7, 50000);
    check(d, "0101070000000000 50c3000000000000 ", NO_BLOCK,
          "QOS_DEVUPD maxbw=50000");
    sdxi_prep_qos_poolupd(&d, 7, SDXI_QOS_UPDATE, 3, 50000, 1000);
    check(d, "0102070003100000 50c30000e8030000 ", NO_BLOCK,
          "QOS_POOLUPD update pool=3 maxbw=50000 minbw=1000");
    sdxi_prep_qos_fnupd(&d, 7, 3, some);
    check(d, "0103070003900200 0100040000000000 ", NO_BLOCK,
          "QOS_FNUPD pool=3 vf_num=2 cxt=1..4");
    sdxi_prep_qos_tel(&d, 7, 0x5000, SDXI_QOS_QUERY_POOL, 3, WHOLE_PF);
    check(d, "0104070003000000 0000010000000000 0050000000000000 ", NO_BLOCK,
          "QOS_TEL query=1 pool=3 to=0x5000");

    sdxi_prep_buffers(&d, 8, TEST_HASH, 0x30000, 1, 0x10000, 0, 0, 3);
    check(d,
          "0100080002000000 0000000001000000 0000010000000000 " ZERO ZERO
          "0000030000000000 ",
          NO_BLOCK,
          "HASH addr0=1:0x10000 addr1=0:0x0 len=3 result=0x30000 seed=0x0 "
          "control=0x0");
}

static uint32_t on_vf(unsigned int vf)
{
    return SDXI_ADMIN_VF | SDXI_PUT(SDXI_ADMIN_VF_NUM, vf);
}

static void test_admin_descriptors(void)
{
    struct sdxi_desc d;

    check(desc_admin(SDXI_OP_FN_UPD, on_vf(2), 0, 0), "0100020000800200 ",
          NO_BLOCK, "FN_UPD");
    check(desc_admin(SDXI_OP_CXT_UPD, SDXI_UPD_L1, 1, 1),
          "0101020006000000 0100010000000000 ", NO_BLOCK,
          "CXT_UPD cxt=1..1 level=6");
    check(with_keys(desc_admin(SDXI_OP_AKEY_UPD, 0, 3, 5), 7, 11),
          "0102020000000000 0300050007000b00 ", NO_BLOCK,
          "AKEY_UPD cxt=3..5 key=7..11");
    check(signalling(desc_admin(SDXI_OP_CXT_START_NM, 0, 1, 1), SDXI_DSC_FE),
          "1503020000000000 0100010000000000 ", WITH_BLOCK,
          "CXT_START_NM cxt=1..1 fe csb=0xfedc0020 csr");
    check(with_flags(desc_admin(SDXI_OP_CXT_STOP, SDXI_ADMIN_HS, 2, 2),
                     SDXI_DSC_FE),
          "0504020000200000 0200020000000000 ", NO_BLOCK,
          "CXT_STOP cxt=2..2 hs fe");
    check(signalling(desc_admin(SDXI_OP_SYNC, SDXI_SYNC_STOP, 1, 1), 0),
          "1106020001000000 0100010000000000 ", WITH_BLOCK,
          "SYNC cxt=1..1 key=0..0 flt=1 csb=0xfedc0020 csr");
    check(with_keys(desc_of(SDXI_OP_RKEY_UPD), 13, 17),
          "0107020000000000 000000000d001100 ", NO_BLOCK,
          "RKEY_UPD key=13..17");

    sdxi_prep_adm_intr(&d, 3);
    check(d, "0105020000000000 0000000003000000 ", NO_BLOCK,
          "ADM_INTR intr_num=3");

    d = desc_admin(SDXI_OP_CXT_START_RS, SDXI_ADMIN_DV | on_vf(1), 0, 63);
    d.db_value = sdxi_to_le(64, 0x10);
    check(with_flags(d, SDXI_DSC_FE),
          "0508020000c00100 00003f0000000000 1000000000000000 ", NO_BLOCK,
          "CXT_START_RS cxt=0..63 dv fe");
}

static void test_tables(void)
{
    struct sdxi_cxt_l1_ent l1 = {
        .cxt_ctl_ptr = sdxi_to_le(64, 0x10040 | SDXI_L1_VL | SDXI_L1_KA),
        .akey_ptr = sdxi_to_le(64, 0x20000),
        .misc = sdxi_to_le(32, SDXI_PUT(SDXI_L1_MAX_BUFFER, 11)),
        .opb_000_enb = sdxi_to_le(32, SDXI_OPB_ATOMIC | SDXI_OPB_INTR),
    };
    struct sdxi_cxt_ctl ctl = {
        .ds_ring_ptr = sdxi_to_le(64, 0x40080 | SDXI_CXT_CTL_VL |
                                          SDXI_CXT_CTL_SE | SDXI_CXT_CTL_CSA),
        .ds_ring_sz = sdxi_to_le(32, 1024),
        .cxt_sts_ptr = sdxi_to_le(64, 0x40040),
        .write_index_ptr = sdxi_to_le(64, 0x40010),
    };
    struct sdxi_key_ent key = {
        .flags = sdxi_to_le(16, KEY_WITH_VECTOR(5) | SDXI_KEY_PV),
        .pasid = sdxi_to_le(32, SDXI_PUT(SDXI_KEY_PASID, 0x12345)),
    };
    struct sdxi_errlog_ent entry = {
        .head = sdxi_to_le(
            64, SDXI_ERRLOG_VL | SDXI_ERRLOG_CV | SDXI_ERRLOG_DIV |
                    SDXI_ERRLOG_BV | SDXI_PUT(SDXI_ERRLOG_BUF, 1) |
                    SDXI_PUT(SDXI_ERRLOG_TYPE, SDXI_ERRLOG_TYPE_HEADER) |
                    SDXI_PUT(SDXI_ERRLOG_STEP, SDXI_ERRV_DSC_BUF) |
                    SDXI_PUT(SDXI_ERRLOG_SUB_STEP, SDXI_ERR_SUB_TRANSLATION) |
                    SDXI_PUT(SDXI_ERRLOG_RE, SDXI_ERR_RE_CXT_STOPPED) |
                    SDXI_PUT(SDXI_ERRLOG_CXT_NUM, 2)),
        .dsc_index = sdxi_to_le(64, 0x401),
    };

    assert_bytes(&l1, sizeof(l1),
                 "4300010000000000 0000020000000000 0000b00018000000 ");
    assert_bytes(&ctl, sizeof(ctl),
                 "b100040000000000 0004000000000000 4000040000000000 "
                 "1000040000000000 ");
    assert_bytes(&key, sizeof(key), "5700000045230100 ");
    assert_bytes(&entry, sizeof(entry), "010af70717110200 0104000000000000 ");
}

static void test_sizes(void)
{
    assert_eq(sizeof(struct sdxi_cxt_l2_ent), 8);
    assert_eq(sizeof(struct sdxi_cxt_l1_ent), 32);
    assert_eq(sizeof(struct sdxi_cxt_ctl), 64);
    assert_eq(sizeof(struct sdxi_cxt_sts), 16);
    assert_eq(sizeof(struct sdxi_key_ent), 16);
    assert_eq(sizeof(struct sdxi_cst_blk), 32);
    assert_eq(sizeof(struct sdxi_errlog_ent), 64);
    assert_eq(offsetof(struct sdxi_key_ent, rkey), 12);
    assert_eq(offsetof(struct sdxi_errlog_ent, err_class), 44);
}

static void test_atomic_subtypes(void)
{
    static const char *const names[16] = {
        NULL,   "SWAP", "UADD", "USUB", NULL,      "AND",     "OR",      "XOR",
        "SMIN", "SMAX", "UMIN", "UMAX", "UCLAMPI", "UCLAMPD", "CMPSWAP", NULL};

    for (unsigned int i = 0; i < G_N_ELEMENTS(names); i++)
        g_assert_cmpstr(sdxi_op_name(0x300 + i), ==, names[i]);
}

void add_layout_tests(void)
{
    g_test_add_func("/layout/discovered-descriptors",
                    test_discovered_descriptors);
    g_test_add_func("/layout/data-descriptors", test_data_descriptors);
    g_test_add_func("/layout/admin-descriptors", test_admin_descriptors);
    g_test_add_func("/layout/tables", test_tables);
    g_test_add_func("/layout/sizes", test_sizes);
    g_test_add_func("/layout/atomic-subtypes", test_atomic_subtypes);
}
