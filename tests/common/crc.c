/* SPDX-License-Identifier: MIT */
/* CrcM1Grp: known answers, a second implementation, and software's mistakes. */
#include "suites.h"

#define RANDOM_CASES 192

struct scene {
    struct rig *rig;
    struct cxt *cxt;
    unsigned int type;
};

static struct scene set_up(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    return (struct scene){rig, cxt, rig_discover(rig, GUID(CRC))};
}

static uint64_t run(struct scene s, struct sdxi_crc crc, uint64_t src,
                    uint64_t len)
{
    uint64_t result = rig_alloc(s.rig, 8);

    assert_eq(cxt_run(s.cxt, desc_crc(s.type, crc, result, 0, src, len)),
              SUCCEEDED);
    return rig_load(s.rig, result, 8);
}

static void test_check_values(struct rig *rig)
{
    const struct {
        struct sdxi_crc crc;
        uint64_t value;
    } presets[] = {
        {sdxi_crc_t10dif(), 0xd0db},
        {sdxi_crc_32c(), 0xe3069283},
        {sdxi_crc_zlib(), 0xcbf43926},
        {sdxi_crc_nvme(), 0xae8b14860a799888},
    };
    struct scene s = set_up(rig);
    uint64_t text = rig_alloc(rig, 16);

    dut_mem_write(rig->dut, text, "123456789", 9);
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        struct sdxi_crc crc = presets[i].crc;

        assert_hex(run(s, crc, text, 9), presets[i].value);
        assert_hex(rig_crc(rig, crc, text, 9), presets[i].value);
        crc = sdxi_crc_continued(crc, run(s, crc, text, 4));
        assert_hex(run(s, crc, text + 4, 5), presets[i].value);
    }
}

/* This is what the sample program of AMD's library expects. */
static void test_amd_sample(struct rig *rig)
{
    struct scene s = set_up(rig);
    uint64_t src = rig_alloc(rig, PAGE);
    uint8_t bytes[PAGE];

    for (size_t i = 0; i < PAGE; i++)
        bytes[i] = i;
    dut_mem_write(rig->dut, src, bytes, PAGE);
    for (unsigned int subtype = 0; subtype < 4; subtype++) {
        uint64_t dst = subtype & 1 ? 0 : rig_alloc(rig, PAGE);
        uint64_t results = rig_alloc(rig, 64), count = subtype & 2 ? 8 : 1;
        struct sdxi_desc desc =
            desc_crc(s.type, sdxi_crc_zlib(), results, dst, src, PAGE);

        if (subtype & 2)
            sdxi_desc_set_crc_blocks(&desc, 512);
        assert_eq(sdxi_desc_subtype(&desc), subtype);
        assert_eq(cxt_run(s.cxt, desc), SUCCEEDED);
        for (uint64_t i = 0; i < count; i++)
            assert_hex(rig_load(rig, results + 4 * i, 4),
                       subtype & 2 ? 0x1c613576 : 0xa2912082);
        g_assert_true(rig_is_zero(rig, results + 4 * count, 4));
        g_assert_true(!dst || rig_same(rig, dst, src, PAGE));
    }
}

static void check_random_case(struct scene s, unsigned int n, uint64_t data)
{
    struct sdxi_crc crc = {n % 4, n / 4 % 4, n / 16 % 4, 0};
    unsigned int size = sdxi_crc_size(crc.crcsel);
    uint64_t block = g_test_rand_bit() ? 0 : g_test_rand_bit() ? 512 : PAGE;
    uint64_t count = block ? g_test_rand_int_range(1, 4) : 1;
    uint64_t each =
        block ?: (uint64_t)g_test_rand_int_range(1, 2 << n / 4 % 14);
    uint64_t src = data + g_test_rand_int_range(0, PAGE), len = count * each;
    uint64_t area = rig_alloc(s.rig, 6 * PAGE);
    uint64_t dst =
        g_test_rand_bit() ? area + g_test_rand_int_range(1, PAGE) : 0;
    /* The results may cross into the next page. */
    uint64_t results = rig_alloc(s.rig, 2 * PAGE) + PAGE - size;
    uint64_t seeds = g_test_rand_bit() ? data + 8 * n : 0;
    struct sdxi_desc desc;

    crc.seed = rig_load(s.rig, data + n, size);
    desc = desc_crc(s.type, crc, results, dst, src, len);
    if (block)
        sdxi_desc_set_crc_blocks(&desc, block);
    if (seeds)
        sdxi_desc_set_crc_seed_addr(&desc, seeds);
    assert_eq(cxt_run(s.cxt, desc), SUCCEEDED);

    for (uint64_t i = 0; i < count; i++) {
        if (seeds)
            crc.seed = rig_load(s.rig, seeds + i * size, size);
        assert_hex(rig_load(s.rig, results + i * size, size),
                   rig_crc(s.rig, crc, src + i * each, each));
    }
    g_assert_true(rig_is_zero(s.rig, results + count * size, 8));
    g_assert_true(!dst || (rig_same(s.rig, dst, src, len) &&
                           rig_is_zero(s.rig, dst - 1, 1) &&
                           rig_is_zero(s.rig, dst + len, 1)));
}

/* Each polynomial, reflection and inversion, with the rest left to chance. */
static void test_random(struct rig *rig)
{
    struct scene s = set_up(rig);
    uint64_t data = rig_random(rig, 6 * PAGE);

    for (unsigned int n = 0; n < RANDOM_CASES; n++)
        check_random_case(s, n, data);
}

/* These take several turns, and the results take the place of the seeds. */
static void test_long(struct rig *rig)
{
    uint64_t len = 2 * SDXI_SLICE_BYTES + PAGE, count = len / 512;
    struct scene s = set_up(rig);
    struct sdxi_crc crc = sdxi_crc_32c();
    uint64_t src = rig_random(rig, len + 3) + 3, dst = rig_alloc(rig, len);
    uint64_t results = rig_random(rig, 4 * count);
    struct sdxi_desc desc = desc_crc(s.type, crc, results, dst, src, len);
    g_autofree uint32_t *expected = g_new(uint32_t, count);

    assert_hex(run(s, sdxi_crc_nvme(), src, len),
               rig_crc(rig, sdxi_crc_nvme(), src, len));
    for (uint64_t i = 0; i < count; i++) {
        crc.seed = rig_load(rig, results + 4 * i, 4);
        expected[i] = rig_crc(rig, crc, src + i * 512, 512);
    }
    sdxi_desc_set_crc_blocks(&desc, 512);
    sdxi_desc_set_crc_seed_addr(&desc, results);
    assert_eq(cxt_run(s.cxt, desc), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, len));
    for (uint64_t i = 0; i < count; i++)
        assert_hex(rig_load(rig, results + 4 * i, 4), expected[i]);
}

static struct sdxi_desc with_control(struct sdxi_desc desc, uint64_t bits)
{
    desc.control |= sdxi_to_le(64, bits);
    return desc;
}

static void test_bad_fields(struct rig *rig)
{
    struct scene s = set_up(rig);
    uint64_t src = rig_alloc(rig, PAGE), result = rig_alloc(rig, 64);
    struct sdxi_desc whole =
        desc_crc(s.type, sdxi_crc_t10dif(), result, 0, src, 1024);
    struct sdxi_desc blocks = whole, desc;

    sdxi_desc_set_crc_blocks(&blocks, 512);
    cxt_expect_refusal(s.cxt, with_control(whole, 4 << 6), "*crcsel is 4*");
    cxt_expect_refusal(s.cxt, with_control(blocks, SDXI_CRC_META_SRC),
                       "*meta_src and meta_dst must be 0*");
    cxt_expect_refusal(s.cxt, with_control(blocks, 5), "*blksz is 5*");
    cxt_expect_refusal(s.cxt, with_control(blocks, SDXI_BLKSZ_4096_8),
                       "*1024 bytes, which are not whole blocks of 4096");
    assert_eq(cxt_run(s.cxt, with_control(blocks, SDXI_BLKSZ_512_8)),
              SUCCEEDED);

    desc = whole;
    desc.result_ptr = sdxi_to_le(64, result + 1);
    cxt_expect_refusal(s.cxt, desc, "*crc_dst_addr is *multiple of 2");
    desc = with_control(whole, SDXI_CRC_SEED_LOC);
    desc.seed = sdxi_to_le(64, src + 1);
    cxt_expect_refusal(s.cxt, desc, "*the seed's address is *multiple of 2");
    desc = whole;
    desc.param = sdxi_to_le(32, 2 * MIB);
    cxt_expect_refusal(s.cxt, desc, "*above the 2097152 of MMIO_CTL2*");
}

static void test_bad_addresses(struct rig *rig)
{
    struct scene s = set_up(rig);
    struct sdxi_crc crc = sdxi_crc_32c();
    uint64_t src = rig_random(rig, 64), result = rig_alloc(rig, 4);
    struct sdxi_desc desc = desc_crc(s.type, crc, result, 0, src, 64);

    cxt_expect_failure(s.cxt, desc_crc(s.type, crc, result, 0, DUT_HOLE, 64),
                       FAULT(DSC_BUF, ACCESS, .buffer = 0), "*read the addr0*");
    cxt_expect_failure(s.cxt, desc_crc(s.type, crc, result, DUT_HOLE, src, 64),
                       FAULT(DSC_BUF, ACCESS, .buffer = 1),
                       "*write the addr1*");
    cxt_expect_failure(s.cxt, desc_crc(s.type, crc, DUT_HOLE, 0, src, 64),
                       FAULT(DSC_BUF, ACCESS, .buffer = -1),
                       "*cannot write the result*");
    rig_inject(rig, "fail:op=crc_copy;fail:op=crc:nth=2");
    assert_eq(
        cxt_run(s.cxt, desc_crc(s.type, crc, rig_alloc(rig, 4), 0, src, 1)),
        SUCCEEDED);
    cxt_expect_failure(s.cxt, desc, FAULT(DSC_BUF, ACCESS, .buffer = 0),
                       "*(CRC_ONLY): failed by an inject rule");
    sdxi_desc_set_crc_seed_addr(&desc, DUT_HOLE);
    cxt_expect_failure(s.cxt, desc, FAULT(DSC_BUF, ACCESS, .buffer = -1),
                       "*cannot read the seed*");
    assert_eq(rig_load(rig, result, 4), 0);
}

static void test_unfenced_chain(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);
    uint64_t src = rig_random(rig, 128), first = rig_alloc(rig, 4);
    struct sdxi_desc next =
        desc_crc(s.type, sdxi_crc_32c(), rig_alloc(rig, 4), 0, src + 64, 64);

    sdxi_desc_set_crc_seed_addr(&next, first);
    cxt_queue(s.cxt, desc_crc(s.type, sdxi_crc_32c(), first, 0, src, 64));
    cxt_submit(s.cxt, with_flags(next, mistake ? 0 : SDXI_DSC_FE));
    rig_expect_finding(rig, "*descriptor 1 (CRC_ONLY): it has no fe, and reads "
                            "bytes at * that descriptor 0 (CRC_ONLY) writes*");
}

/* Two CRCs may read the same bytes, but not share a result. */
static void test_shared_result(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);
    uint64_t src = rig_random(rig, 64), results = rig_alloc(rig, 8);

    cxt_queue(s.cxt, desc_crc(s.type, sdxi_crc_32c(), results, 0, src, 64));
    cxt_submit(s.cxt, desc_crc(s.type, sdxi_crc_zlib(),
                               mistake ? results : results + 4, 0, src, 64));
    rig_expect_finding(rig, "*it has no fe, and writes bytes at *");
}

static void test_unfenced_interrupt(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);

    cxt_push(s.cxt, desc_crc(s.type, sdxi_crc_32c(), rig_alloc(rig, 4), 0,
                             rig_random(rig, 64), 64));
    cxt_submit(s.cxt, with_flags(INTR, mistake ? 0 : SDXI_DSC_FE));
    rig_expect_finding(rig, "*before the data of descriptor 0 (CRC_ONLY)*");
}

static void test_result_in_source(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);
    uint64_t src = rig_random(rig, 128), result = src + (mistake ? 60 : 64);
    struct sdxi_desc desc =
        desc_crc(s.type, sdxi_crc_32c(), result, 0, src, 64);

    sdxi_desc_set_crc_seed_addr(&desc, result);
    cxt_submit(s.cxt, desc);
    rig_expect_finding(rig,
                       "*the addr0 buffer at * and the result at *overlap*");
}

static void test_unused_destination(struct rig *rig, bool mistake)
{
    struct scene s = set_up(rig);
    struct sdxi_desc desc = desc_crc(s.type, sdxi_crc_32c(), rig_alloc(rig, 4),
                                     0, rig_random(rig, 64), 64);

    cxt_submit(s.cxt, with_keys(desc, 0, mistake));
    rig_expect_finding(rig, "*bit 112 of the descriptor*");
}

void add_crc_tests(void)
{
    rig_add("/crc/check-values", test_check_values, VERSION_1_1());
    rig_add("/crc/amd-sample", test_amd_sample, VERSION_1_1());
    rig_add("/crc/random", test_random, VERSION_1_1());
    rig_add("/crc/long", test_long, VERSION_1_1(.strict = true));
    rig_add("/crc/bad-fields", test_bad_fields,
            VERSION_1_1(.max_buffer = 2 * MIB));
    rig_add("/crc/bad-addresses", test_bad_addresses, VERSION_1_1());
    rig_add_finding("missing-fence/crc-chain", test_unfenced_chain,
                    VERSION_1_1());
    rig_add_finding("missing-fence/crc-result", test_shared_result,
                    VERSION_1_1());
    rig_add_finding("interrupt-not-fenced/crc", test_unfenced_interrupt,
                    VERSION_1_1());
    rig_add_finding("buffers-overlap/crc", test_result_in_source,
                    VERSION_1_1());
    rig_add_finding("reserved-bit/crc", test_unused_destination, VERSION_1_1());
}
