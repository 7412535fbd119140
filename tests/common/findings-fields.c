/* SPDX-License-Identifier: MIT */
/* The checks of fields: each mistake, and the nearest correct value. */
#include "suites.h"

/* Strict mode only reports, so the descriptor succeeds either way. */
static void run(struct cxt *cxt, struct sdxi_desc desc, const char *finding)
{
    assert_eq(cxt_run(cxt, desc), SUCCEEDED);
    rig_expect_finding(cxt->rig, finding);
}

static void write_bit(struct rig *rig, uint64_t offset, unsigned int bit,
                      const char *finding)
{
    rig_write(rig, offset, rig->finding ? SDXI_BIT(bit) : 0);
    rig_expect_finding(rig, finding);
}

static void test_reserved_in_registers(struct rig *rig, bool mistake)
{
    write_bit(rig, SDXI_MMIO_CTL0, 3, "bit 3 of MMIO_CTL0 is reserved *");
    write_bit(rig, SDXI_MMIO_GRP_ENUM, 2, "bit 2 of MMIO_GRP_ENUM is *");
    write_bit(rig, SDXI_MMIO_CTL2, 11, "bit 11 of MMIO_CTL2 is reserved *");
    write_bit(rig, SDXI_MMIO_CXT_L2, 0, "bit 0 of MMIO_CXT_L2 is reserved *");
    write_bit(rig, SDXI_MMIO_ERR_CTL, 63, "bit 63 of MMIO_ERR_CTL is *");
    write_bit(rig, SDXI_MMIO_ERR_STS, 2, "bit 2 of MMIO_ERR_STS is *");
}

static void test_misaligned_in_registers(struct rig *rig, bool mistake)
{
    write_bit(rig, SDXI_MMIO_CXT_L2, 11,
              "MMIO_CXT_L2 is 0x800: its ptr must be a multiple of 4096");
    write_bit(rig, SDXI_MMIO_RKEY, 5, "MMIO_RKEY is 0x20: *");
    write_bit(rig, SDXI_MMIO_ERR_CFG, 6, "MMIO_ERR_CFG is 0x40: *");
}

enum entry {
    L2,
    L1,
    CTL,
    AKEY
};

/* Starts a new context, with a bit set in one entry if that is the mistake. */
static void start_with_bit(struct rig *rig, enum entry entry, unsigned int bit,
                           const char *finding)
{
    struct cxt *cxt;
    uint64_t byte, old;

    if (!rig->admin)
        rig_activate(rig);
    cxt = cxt_new(rig, rig->cxts->len, SDXI_MIN_RING_ENTRIES);
    assert_eq(cxt_run(rig->admin, NOP), SUCCEEDED);
    byte = (uint64_t[]){rig->l2, cxt->l1_entry, cxt->ctl, cxt->akeys}[entry] +
           bit / 8;
    old = rig_load(rig, byte, 1);
    if (rig->finding)
        rig_store(rig, byte, old | 1 << bit % 8, 1);
    cxt_start(cxt);
    run(cxt, INTR, finding);
    rig_store(rig, byte, old, 1);
}

static void test_reserved_in_tables(struct rig *rig, bool mistake)
{
    start_with_bit(rig, L1, 200,
                   "context 1: bit 200 of the level-1 entry (bit 0 of byte 25) "
                   "is reserved and must be 0");
    start_with_bit(rig, CTL, 96, "context 2: bit 96 of CXT_CTL *");
    start_with_bit(rig, AKEY, 80, "*(INTR): bit 80 of the AKey entry *");
}

static void test_misaligned_in_tables(struct rig *rig, bool mistake)
{
    start_with_bit(rig, L2, 11, "*: lv01_ptr must be a multiple of 4096, *");
    start_with_bit(rig, L1, 5, "*: cxt_ctl_ptr must be a multiple of 64, *");
    start_with_bit(rig, L1, 75, "*: akey_ptr must be a multiple of 4096, *");
    start_with_bit(rig, CTL, 1, "*: ds_ring_ptr must be a multiple of 64, *");
    start_with_bit(rig, CTL, 131, "*: cxt_sts_ptr must be a multiple of 16, *");
    start_with_bit(rig, CTL, 194, "*: write_index_ptr must be * of 8, *");
}

static void test_encoding_in_tables(struct rig *rig, bool mistake)
{
    start_with_bit(rig, L1, 152, "*: max_buffer is n for a limit of *");
    start_with_bit(rig, AKEY, 15, "*: intr_num must be below 2048, *");
    start_with_bit(rig, AKEY, 52, "*: pasid has only 20 bits, *");
}

static void test_pasid_not_valid(struct rig *rig, bool mistake)
{
    start_with_bit(rig, L1, 129, "context 1: cxt_pasid is 2, but pv * is 0");
    start_with_bit(rig, AKEY, 32, "*: its AKey has pasid 1, but pv is 0");
}

static void run_with_bit(struct cxt *cxt, struct sdxi_desc desc,
                         unsigned int bit, const char *finding)
{
    if (cxt->rig->finding)
        ((uint8_t *)&desc)[bit / 8] |= 1 << bit % 8;
    run(cxt, desc, finding);
}

static void test_reserved_in_descriptors(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, 16);

    run_with_bit(cxt, NOP, 6, "*(NOP): bit 6 of the descriptor *");
    run_with_bit(cxt, NOP, 32,
                 "*: bit 32 of the descriptor (bit 0 of byte 4)*");
    run_with_bit(cxt, desc_copy(buf, buf + 8, 8), 256, "*(COPY): bit 256 *");
    run_with_bit(cxt, INTR, 112, "*(INTR): bit 112 *");
    run_with_bit(rig->admin, desc_of(SDXI_OP_SYNC), 40, "*(SYNC): bit 40 *");
}

static void test_misaligned_in_descriptors(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_alloc(rig, PAGE), dst = rig_alloc(rig, PAGE);
    struct sdxi_desc desc = with_block(NOP, rig_block(rig, 1));

    run_with_bit(cxt, desc_repcopy(dst, src, PAGE, 1), 134,
                 "*(REPCOPY): addr0 must be a multiple of 4096, *");
    run_with_bit(cxt, desc_repcopy(dst, src, PAGE, 1), 192,
                 "*(REPCOPY): addr1 must be a multiple of 4096, *");
    run_with_bit(cxt, desc_atomic(SDXI_OP_XOR, 8, dst, 1, 2, src), 321,
                 "*(XOR): ret_data_ptr must be a multiple of 4, *");
    desc.csb_ptr |= sdxi_to_le(64, mistake ? 16 : 0);
    cxt_push(cxt, desc);
    cxt_ring(cxt);
    rig_expect_finding(rig, "*(NOP): csb_ptr must be a multiple of 32, *");
}

static void test_encoding_in_descriptors(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_alloc(rig, PAGE), dst = rig_alloc(rig, PAGE);

    run_with_bit(cxt, desc_repcopy(dst, src, PAGE, 1), 38,
                 "*(REPCOPY): nsize is the source's length less 4096, *, but "
                 "bit 38 of the descriptor is set");
    run_with_bit(cxt, desc_repcopy(dst, src, PAGE, 1), 256, "*: num is the *");
    run_with_bit(cxt, desc_store(dst, 1), 37, "*(WRT_IMM): bsize is the *");
    run_with_bit(cxt, desc_atomic(SDXI_OP_OR, 4, dst, 1, 0, 0), 32,
                 "*(OR): osz is 0 for 4 bytes *");
}

static void test_overlap(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t buf = rig_alloc(rig, PAGE), block = rig_alloc(rig, 64);

    run(cxt, desc_copy(buf + 64 - mistake, buf, 64),
        "*: the addr0 buffer at * and the addr1 buffer at * overlap*");
    run(cxt, desc_copy(buf, buf + 64 - mistake, 64), "*overlap*");
    run(cxt, desc_atomic(SDXI_OP_OR, 8, buf, 0, 0, mistake ? buf : buf + 8),
        "*addr0 buffer * the ret_data_ptr location * overlap*");

    rig_store(rig, block, 1, 8);
    cxt_push(cxt, with_block(desc_store(block + 32 - mistake, 0), block));
    cxt_ring(cxt);
    rig_expect_finding(rig, "*addr0 buffer * the csb_ptr block * overlap*");
}

static void test_source_not_zero(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_alloc(rig, PAGE);
    struct sdxi_desc desc = desc_repcopy(rig_alloc(rig, PAGE), src, PAGE, 1);

    rig_store(rig, src + PAGE - 1, mistake, 1);
    sdxi_desc_set_zero_source(&desc);
    run(cxt, desc, "*(REPCOPY): az is 1, but the source at 0x* is not zero");
}

static void test_empty_range(struct rig *rig, bool mistake)
{
    rig_start(rig, 1);
    run(rig->admin,
        with_keys(desc_admin(SDXI_OP_AKEY_UPD, 0, 1, 1), 2, mistake ? 1 : 2),
        "*(AKEY_UPD): key_start is 2 and key_end is 1, so it does nothing");
    run(rig->admin, desc_admin(SDXI_OP_CXT_STOP, 0, 1, !mistake),
        "*(CXT_STOP): cxt_start is 1 and cxt_end is 0, so it does nothing");
}

static void test_log_overread(struct rig *rig, bool mistake)
{
    rig_prepare(rig);
    rig_write(rig, SDXI_MMIO_ERR_RD, mistake);
    rig_write(rig, SDXI_MMIO_ERR_RD, 0);
    rig_expect_finding(rig, "MMIO_ERR_RD is 1, past MMIO_ERR_WRT (0)");
}

void add_field_finding_tests(void)
{
    rig_add_finding("reserved-bit/registers", test_reserved_in_registers, NULL);
    rig_add_finding("reserved-bit/tables", test_reserved_in_tables, NULL);
    rig_add_finding("reserved-bit/descriptors", test_reserved_in_descriptors,
                    NULL);
    rig_add_finding("misaligned-address/registers",
                    test_misaligned_in_registers, NULL);
    rig_add_finding("misaligned-address/tables", test_misaligned_in_tables,
                    NULL);
    rig_add_finding("misaligned-address/descriptors",
                    test_misaligned_in_descriptors, NULL);
    rig_add_finding("bad-encoding/tables", test_encoding_in_tables, NULL);
    rig_add_finding("bad-encoding/descriptors", test_encoding_in_descriptors,
                    NULL);
    rig_add_finding("buffers-overlap", test_overlap, NULL);
    rig_add_finding("source-not-zero", test_source_not_zero, NULL);
    rig_add_finding("pasid-not-valid", test_pasid_not_valid, NULL);
    rig_add_finding("empty-range", test_empty_range, NULL);
    rig_add_finding("log-overread", test_log_overread, NULL);
}
