/* SPDX-License-Identifier: MIT */
/* Strict mode's checks of slots, indexes and doorbells. */
#include "suites.h"

static void ring_with(struct cxt *cxt, uint64_t value, unsigned int size)
{
    struct rig *rig = cxt->rig;

    dut_doorbell(rig->dut, cxt->id * rig->doorbell_stride, value, size);
    dut_settle(rig->dut);
}

static void stop(struct cxt *cxt)
{
    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_STOP);
}

static void release(struct cxt *cxt)
{
    rig_store(cxt->rig, cxt->l1_entry, 0, 8);
    cxt_admin(cxt, SDXI_OP_CXT_UPD, SDXI_UPD_L1);
    cxt_admin(cxt, SDXI_OP_SYNC, SDXI_SYNC_CXT);
}

static void test_waiting_slot(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "hold");
    cxt_push(cxt, NOP);
    cxt_push(cxt, NOP);
    cxt_ring(cxt);
    cxt_fill(cxt, mistake ? 1 : 2, INTR);
    rig_inject(rig, "");
    rig_expect_finding(rig, "context 1, descriptor 1 (INTR): its ring slot *");
}

/* A clear valid bit does not make a slot free. */
static void test_running_slot(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "delay:op=INTR:time=1ms");
    cxt_submit(cxt, INTR);
    if (!mistake)
        dut_advance(rig->dut, MSEC);
    cxt_fill(cxt, 0, NOP);
    dut_advance(rig->dut, MSEC);
    rig_expect_finding(rig, "*descriptor 0 (INTR): its ring slot was rewr*");
}

/* The function catches up before it looks, and so has no fault to log. */
static void test_overrun(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig_inject(rig, "delay:op=NOP:time=1ms");
    cxt_submit(cxt, NOP);
    cxt_reserve(cxt, cxt->entries - !mistake);
    cxt_ring(cxt);
    dut_advance(rig->dut, MSEC);
    assert_eq(cxt_state(cxt), SDXI_CXTV_RUN);
    rig_expect_finding(rig, "context 1: Write_Index is * and Read_Index 0, *");
}

static void test_went_back(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, NOP);
    cxt_reserve(cxt, 2);
    cxt_ring(cxt);
    cxt_fill(cxt, 1, NOP);
    if (mistake)
        rig_store(rig, cxt->write_index, --cxt->next, 8);
    else
        cxt_fill(cxt, 2, NOP);
    cxt_ring(cxt);
    assert_eq(cxt_read_index(cxt), cxt->next);
    rig_expect_finding(rig, "context 1: Write_Index went from 3 to 2 *");
}

static void test_not_advanced(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_fill(cxt, 0, NOP);
    cxt_reserve(cxt, !mistake);
    ring_with(cxt, 1, 8);
    rig_expect_finding(rig, "*got 1 * but Write_Index is still 0");
}

/* Context 0 is not loaded until its first doorbell has been judged. */
static void test_not_advanced_at_first(struct rig *rig, bool mistake)
{
    rig_activate(rig);
    cxt_fill(rig->admin, 0, NOP);
    cxt_reserve(rig->admin, !mistake);
    ring_with(rig->admin, 1, 8);
    rig_expect_finding(rig, "context 0: *Write_Index is still 0");
}

/* A ring that was emptied may be rung with its old valid bits in place. */
static void test_without_work(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    stop(cxt);
    cxt_fill(cxt, 0, NOP);
    cxt_start(cxt);
    if (mistake)
        cxt_fill(cxt, 0, INTR);
    cxt_ring(cxt);
    rig_expect_finding(rig, "*descriptor 0 was made valid and rung for, *");
}

static void test_read_index(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_submit(cxt, NOP);
    if (!mistake) {
        stop(cxt);
        rig_store(rig, cxt->write_index, cxt->next = 0, 8);
    }
    rig_store(rig, cxt->sts + offsetof(struct sdxi_cxt_sts, read_index), 0, 8);
    if (!mistake)
        cxt_start(cxt);
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    rig_expect_finding(rig, "*Read_Index was changed from 1 to 0 *");
}

static void test_width(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, NOP);
    ring_with(cxt, 1, mistake ? 4 : 8);
    assert_eq(cxt_read_index(cxt), 1);
    rig_expect_finding(rig, "context 1: the doorbell got a write of 32 bits");
}

static void test_value_too_high(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, NOP);
    ring_with(cxt, mistake ? sizeof(struct sdxi_desc) : UINT64_MAX, 8);
    rig_expect_finding(rig, "*the doorbell got 64 with Write_Index at 1");
}

static void test_value_zero(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    ring_with(cxt, 0, 8);
    cxt_push(cxt, NOP);
    ring_with(cxt, !mistake, 8);
    rig_expect_finding(rig, "*the doorbell got 0 with Write_Index at 1");
}

/* With several producers, each doorbell may be behind Write_Index. */
static void test_value_constant(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, NOP);
    for (unsigned int i = 1; i <= 17; i++) {
        cxt_push(cxt, NOP);
        ring_with(cxt, mistake ? 1 : i, 8);
    }
    rig_expect_finding(rig, "*got 1 with Write_Index at 18, * 16 batches");
}

/* Slots may be reserved long before they are made valid, one after another. */
static void test_value_reserved_ahead(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_reserve(cxt, 17);
    for (unsigned int i = 0; i < 17; i++) {
        cxt_fill(cxt, i, NOP);
        ring_with(cxt, mistake ? 1 : cxt->next, 8);
    }
    rig_expect_finding(rig, "*got 1 with Write_Index at 17, * 16 batches");
}

/* The last of many producers rings first, and each gives the end of its own. */
static void test_value_overtaken(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_reserve(cxt, 16);
    cxt_submit(cxt, NOP);
    for (unsigned int i = 0; i < 16; i++) {
        cxt_fill(cxt, i, NOP);
        ring_with(cxt, i + 1, 8);
    }
    for (unsigned int i = 0; i < 16; i++) {
        cxt_push(cxt, NOP);
        ring_with(cxt, mistake ? 17 : cxt->next, 8);
    }
    rig_expect_finding(rig, "*got 17 with Write_Index at 33, * 16 batches");
}

static void test_early_then_stop(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_reserve(cxt, 1);
    cxt_ring(cxt);
    cxt_fill(cxt, 0, NOP);
    if (!mistake)
        cxt_ring(cxt);
    stop(cxt);
    rig_expect_finding(rig, "*descriptor 0 (NOP): its doorbell came before *");
}

static void test_early_twice(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    for (unsigned int i = 0; i < 2; i++) {
        cxt_reserve(cxt, 1);
        cxt_ring(cxt);
        cxt_fill(cxt, i, NOP);
        if (!mistake)
            cxt_ring(cxt);
    }
    rig_expect_finding(rig, "*descriptor 0 (NOP): its doorbell came before *");
}

/* One producer rings for the slot of another, which a stop then interrupts. */
static void test_early_for_another(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_reserve(cxt, 2);
    if (!mistake)
        cxt_fill(cxt, 1, NOP);
    cxt_ring(cxt);
    cxt_fill(cxt, 0, NOP);
    stop(cxt);
    rig_expect_finding(rig, "*descriptor 0 (NOP): its doorbell came before *");
}

/* The producer of slot 2 overtakes that of slot 0, which rings for slot 1. */
static void test_early_when_overtaken(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_push(cxt, NOP);
    cxt_reserve(cxt, 2);
    if (!mistake)
        cxt_fill(cxt, 2, NOP);
    cxt_ring(cxt);
    ring_with(cxt, 2, 8);
    cxt_fill(cxt, 1, NOP);
    stop(cxt);
    rig_expect_finding(rig, "*descriptor 1 (NOP): its doorbell came before *");
}

/* A stop may come between a valid bit and its doorbell. */
static void test_never_rung(struct rig *rig, bool mistake)
{
    struct cxt *cxt = rig_start(rig, 1);

    cxt_submit(cxt, NOP);
    cxt_push(cxt, NOP);
    stop(cxt);
    rig_expect_reports(rig, "");
    if (!mistake)
        cxt_ring(cxt);
    release(cxt);
    rig_expect_finding(rig, "*descriptor 1 (NOP): * no doorbell ever came *");
}

static void start_with_work(struct rig *rig, uint32_t param, bool ring)
{
    struct cxt *cxt = rig_start(rig, 1);

    stop(cxt);
    cxt_submit(cxt, NOP);
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, param);
    if (ring)
        cxt_ring(cxt);
    stop(cxt);
    rig_expect_finding(rig, "context 1: descriptor 0 was queued before a *");
}

static void test_start_then_ring(struct rig *rig, bool mistake)
{
    start_with_work(rig, 0, !mistake);
}

static void test_start_with_dv(struct rig *rig, bool mistake)
{
    start_with_work(rig, mistake ? 0 : SDXI_ADMIN_DV, false);
}

void add_ring_finding_tests(void)
{
    rig_add_finding("slot-rewritten/waiting", test_waiting_slot, NULL);
    rig_add_finding("slot-rewritten/running", test_running_slot, NULL);
    rig_add_finding("ring-overrun", test_overrun, NULL);
    rig_add_finding("write-index-went-back", test_went_back, NULL);
    rig_add_finding("write-index-not-advanced/running", test_not_advanced,
                    NULL);
    rig_add_finding("write-index-not-advanced/first",
                    test_not_advanced_at_first, NULL);
    rig_add_finding("doorbell-without-work", test_without_work, NULL);
    rig_add_finding("read-index-written", test_read_index, NULL);
    rig_add_finding("doorbell-width", test_width, NULL);
    rig_add_finding("doorbell-value/too-high", test_value_too_high, NULL);
    rig_add_finding("doorbell-value/zero", test_value_zero, NULL);
    rig_add_finding("doorbell-value/constant", test_value_constant, NULL);
    rig_add_finding("doorbell-value/reserved-ahead", test_value_reserved_ahead,
                    NULL);
    rig_add_finding("doorbell-value/overtaken", test_value_overtaken, NULL);
    rig_add_finding("doorbell-before-valid/stop", test_early_then_stop, NULL);
    rig_add_finding("doorbell-before-valid/twice", test_early_twice, NULL);
    rig_add_finding("doorbell-before-valid/two-producers",
                    test_early_for_another, NULL);
    rig_add_finding("doorbell-before-valid/three-producers",
                    test_early_when_overtaken, NULL);
    rig_add_finding("never-rung", test_never_rung, NULL);
    rig_add_finding("start-not-rung/doorbell", test_start_then_ring, NULL);
    rig_add_finding("start-not-rung/dv", test_start_with_dv, NULL);
}
