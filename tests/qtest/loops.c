/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Addresses that lead back to the function, or to a sibling. */
#include "tests.h"

/* These are all the addresses that a guest gives the function. */
enum pointer {
    L2_TABLE,
    L1_TABLE,
    CXT_CTL,
    CXT_STS,
    WRITE_INDEX,
    RING,
    AKEYS,
    SOURCE,
    DESTINATION,
    FILL,
    IMMEDIATE,
    OPERAND,
    OLD_VALUE,
    BLOCK,
    ERROR_LOG,
    MESSAGE,
    POINTERS,
};

static struct sdxi_desc desc_with(enum pointer pointer, uint64_t addr,
                                  uint64_t ram)
{
    switch (pointer) {
    case SOURCE:
        return desc_copy(ram, addr, PAGE);
    case DESTINATION:
        return desc_copy(addr, ram, PAGE);
    case FILL:
        return desc_repcopy(addr, ram, PAGE, 2);
    case IMMEDIATE:
        return desc_store(addr, SDXI_GSRV_RESET);
    case OPERAND:
        return desc_atomic(SDXI_OP_UADD, 8, addr, 1, 0, 0);
    case OLD_VALUE:
        return desc_atomic(SDXI_OP_UADD, 8, ram, 1, 0, addr);
    case BLOCK:
        return with_block(NOP, addr);
    case ERROR_LOG:
        return desc_store(DUT_HOLE, 0);
    default:
        return INTR;
    }
}

/* Runs context 1 of a fresh function, with this one pointer changed. */
static void run_with(struct rig *rig, enum pointer pointer, uint64_t addr)
{
    struct cxt *cxt;

    dut_reset(rig->dut);
    rig_prepare(rig);
    cxt = cxt_new(rig, 1, 64);
    cxt_set_state(cxt, SDXI_CXTV_RUN);
    cxt_push(cxt, desc_with(pointer, addr, rig_random(rig, PAGE)));

    if (pointer == L2_TABLE) {
        rig_write(rig, SDXI_MMIO_CXT_L2, addr);
    } else if (pointer == L1_TABLE) {
        rig_store(rig, rig->l2, addr | SDXI_L2_VL, 8);
    } else if (pointer == CXT_CTL) {
        rig_store(rig, cxt->l1_entry, addr | SDXI_L1_VL, 8);
    } else if (pointer == CXT_STS) {
        rig_store(rig, cxt->ctl + 16, addr, 8);
    } else if (pointer == WRITE_INDEX) {
        rig_store(rig, cxt->ctl + 24, addr, 8);
    } else if (pointer == RING) {
        rig_store(rig, cxt->ctl, addr | SDXI_CXT_CTL_VL, 8);
    } else if (pointer == AKEYS) {
        rig_store(rig, cxt->l1_entry + 8, addr, 8);
    } else if (pointer == ERROR_LOG) {
        rig_write(rig, SDXI_MMIO_ERR_CFG, addr | SDXI_ERR_CFG_EN);
    } else if (pointer == MESSAGE) {
        dut_aim_vector(rig->dut, 1, addr, SDXI_GSRV_RESET);
    }

    rig_request(rig, SDXI_GSRV_ACTIVE);
    cxt_ring(cxt);
}

static uint64_t target(struct dut *dut, unsigned int which)
{
    uint64_t targets[] = {dut->registers, dut->doorbells + PAGE,
                          dut->registers + MSIX_TABLE};

    return targets[which];
}

static void expect_to_recover(struct rig *rig)
{
    dut_reset(rig->dut);
    g_free(dut_take_reports(rig->dut));
    rig_activate(rig);
    exercise(rig_start(rig, 1));
}

static void test_own_bars(void)
{
    struct rig *rig = rig_boot(&(struct setup){.config.vectors = 2});

    for (unsigned int which = 0; which < 3; which++) {
        for (enum pointer pointer = 0; pointer < MESSAGE; pointer++) {
            g_test_message("target %u, pointer %u", which, pointer);
            run_with(rig, pointer, target(rig->dut, which));
            assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
            g_assert_true(rig_read(rig, SDXI_MMIO_ERR_STS) & SDXI_ERR_STS_STS);
            rig_expect_reports(rig, pointer == ERROR_LOG
                                        ? "*\ncannot write the error log*"
                                        : "*: that is the function's own BAR");
        }
        run_with(rig, MESSAGE, target(rig->dut, which));
        assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
        rig_expect_reports(rig, "message of vector 1 dropped*");
    }
    expect_to_recover(rig);
    rig_free(rig);
}

/*
 * A sibling takes DMA to its BARs for a driver's work. Both must come to rest.
 */
static void test_sibling_bars(void)
{
    struct rig *rig =
        rig_boot(&(struct setup){.config.vectors = 2, .sibling = true});
    struct rig *sibling = rig_sibling(rig);

    for (unsigned int which = 0; which < 3; which++) {
        for (enum pointer pointer = 0; pointer < POINTERS; pointer++) {
            g_test_message("target %u, pointer %u", which, pointer);
            dut_reset(sibling->dut);
            rig_activate(sibling);
            run_with(rig, pointer, target(sibling->dut, which));
            assert_eq(rig_state(rig), SDXI_GSV_ACTIVE);
            if (which == 0 && pointer == IMMEDIATE) {
                assert_eq(rig_state(sibling), SDXI_GSV_ERROR);
            }
        }
    }
    expect_to_recover(sibling);
    expect_to_recover(rig);
    rig_free(sibling);
    rig_free(rig);
}

/*
 * Two functions write each other's registers, and both wait for the main loop.
 */
static void test_crossfire(void)
{
    struct rig *rigs[2] = {rig_boot(&(struct setup){.sibling = true})};
    struct cxt *cxts[2];

    rigs[1] = rig_sibling(rigs[0]);
    for (int i = 0; i < 2; i++) {
        struct dut *other = rigs[!i]->dut;

        cxts[i] = rig_start(rigs[i], 1);
        for (int n = 1; n <= 500; n++) {
            cxt_push(cxts[i], desc_store(other->doorbells + PAGE, 0));
            cxt_push(cxts[i],
                     desc_store(other->registers + SDXI_MMIO_RKEY, n * PAGE));
        }
    }
    cxt_ring(cxts[0]);
    for (int i = 1; i >= 0; i--) {
        assert_eq(cxt_read_index(cxts[i]), 1000);
        assert_hex(rig_read(rigs[i], SDXI_MMIO_RKEY), 500 * PAGE);
        rig_free(rigs[i]);
    }
}

/* Each error interrupt would ring a context whose tables cannot be read. */
static void test_message_to_doorbell(void)
{
    struct rig *rigs[2] = {rig_boot(&(struct setup){.sibling = true})};
    struct cxt *cxts[2];

    rigs[1] = rig_sibling(rigs[0]);
    for (int i = 0; i < 2; i++) {
        rig_activate(rigs[i]);
        cxts[i] = cxt_new(rigs[i], 1, 64);
        rig_store(rigs[i], cxts[i]->l1_entry, DUT_HOLE | SDXI_L1_VL, 8);
        dut_aim_vector(rigs[i]->dut, SDXI_ERROR_VECTOR,
                       rigs[1]->dut->doorbells + PAGE, 0);
    }
    for (int i = 1; i >= 0; i--) {
        cxt_ring(cxts[i]);
        rig_expect_reports(rigs[i],
                           "*cannot read*\nmessage of vector 0 dropped*");
        cxt_expect_entry(cxts[i], FAULT(CXT_CTL, ACCESS));
    }
    rig_free(rigs[1]);
    rig_free(rigs[0]);
}

/* The function can reach its own configuration space, and its slot's. */
static void write_word(struct rig *rig, uint64_t addr, uint16_t value)
{
    struct cxt *cxt = rig_start(rig, 1);
    struct sdxi_desc desc;
    uint64_t block;

    value = GUINT16_TO_LE(value);
    sdxi_prep_wrt_imm(&desc, 0, addr, &value, sizeof(value));
    block = cxt_submit(cxt, desc);
    assert_eq(rig_outcome(rig, block), PENDING);
}

static void test_resets_itself(void)
{
    struct rig *rig = rig_new(&(struct dut_config){0});
    struct dut *dut = rig->dut;
    unsigned int exp = config_find(dut->m, dut->bdf, PCI_CAP_ID_EXP);

    write_word(rig, config_address(dut->bdf, exp + PCI_EXP_DEVCTL),
               PCI_EXP_DEVCTL_BCR_FLR);
    assert_hex(config_read(dut->m, dut->bdf, PCI_COMMAND, 2), 0);
    expect_to_recover(rig);
    rig_free(rig);
}

static void test_ejects_itself(void)
{
    struct rig *rig = rig_boot(&(struct setup){.below_port = true});

    write_word(rig, slot_control(rig->dut->m), SLOT_OFF);
    qtest_qmp_eventwait(rig->dut->m->qts, "DEVICE_DELETED");
    dut_plug(rig->dut);
    expect_to_recover(rig);
    rig_free(rig);
}

void add_loop_tests(void)
{
    g_test_add_func("/qemu/loops/own-bars", test_own_bars);
    g_test_add_func("/qemu/loops/sibling-bars", test_sibling_bars);
    g_test_add_func("/qemu/loops/crossfire", test_crossfire);
    g_test_add_func("/qemu/loops/message-to-doorbell",
                    test_message_to_doorbell);
    g_test_add_func("/qemu/loops/resets-itself", test_resets_itself);
    g_test_add_func("/qemu/loops/ejects-itself", test_ejects_itself);
}
