/* SPDX-License-Identifier: MIT */
/* The rig's contexts: their tables, their rings and their errors. */
#include "rig.h"

static uint64_t l1_table(struct rig *rig, uint16_t id)
{
    uint64_t entry = rig->l2 + SDXI_L2_INDEX(id) * 8;

    if (!rig_load(rig, entry, 8))
        rig_store(rig, entry, rig_alloc(rig, PAGE) | SDXI_L2_VL, 8);
    return rig_load(rig, entry, 8) & SDXI_L2_PTR;
}

struct cxt *cxt_new(struct rig *rig, uint16_t id, uint32_t entries)
{
    struct cxt *cxt = g_new0(struct cxt, 1);

    g_ptr_array_add(rig->cxts, cxt);
    cxt->rig = rig;
    cxt->id = id;
    cxt->l1_entry =
        l1_table(rig, id) + SDXI_L1_INDEX(id) * sizeof(struct sdxi_cxt_l1_ent);
    cxt->ctl = rig_alloc(rig, sizeof(struct sdxi_cxt_ctl));
    cxt->sts = rig_alloc(rig, sizeof(struct sdxi_cxt_sts));
    cxt->write_index = rig_alloc(rig, 8);
    cxt->akeys = rig_alloc(rig, PAGE);
    cxt->ring = rig_alloc(rig, MAX(entries * sizeof(struct sdxi_desc), PAGE));
    cxt->entries = entries;
    cxt->op_groups = rig->op_groups;
    cxt->max_buffer = 11;
    cxt->l1_flags = SDXI_L1_VL;
    cxt->ctl_flags = SDXI_CXT_CTL_VL;
    cxt_set_key(cxt, 0, KEY_WITH_VECTOR(1));
    cxt_publish(cxt);
    return cxt;
}

void cxt_publish(struct cxt *cxt)
{
    struct sdxi_cxt_ctl ctl = {
        .ds_ring_ptr = sdxi_to_le(64, cxt->ring | cxt->ctl_flags),
        .ds_ring_sz = sdxi_to_le(32, cxt->entries),
        .cxt_sts_ptr = sdxi_to_le(64, cxt->sts),
        .write_index_ptr = sdxi_to_le(64, cxt->write_index),
    };
    struct sdxi_cxt_l1_ent l1 = {
        .cxt_ctl_ptr = sdxi_to_le(64, cxt->ctl | cxt->l1_flags),
        .akey_ptr = sdxi_to_le(64, cxt->akeys | cxt->akey_sz),
        .misc = sdxi_to_le(
            32, cxt->pasid | SDXI_PUT(SDXI_L1_MAX_BUFFER, cxt->max_buffer)),
        .opb_000_enb = sdxi_to_le(32, cxt->op_groups),
    };

    dut_mem_write(cxt->rig->dut, cxt->ctl, &ctl, sizeof(ctl));
    dut_mem_write(cxt->rig->dut, cxt->l1_entry, &l1, sizeof(l1));
}

void cxt_set_key(struct cxt *cxt, unsigned int index, uint64_t first_word)
{
    rig_store(cxt->rig, cxt->akeys + index * sizeof(struct sdxi_key_ent),
              first_word, 8);
}

void cxt_admin(struct cxt *cxt, enum sdxi_op op, uint32_t param)
{
    rig_admin(cxt->rig, op, param, cxt->id, cxt->id);
}

void cxt_start(struct cxt *cxt)
{
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    assert_eq(cxt_state(cxt), SDXI_CXTV_RUN);
    if (cxt->rig->strict && cxt->entries < SDXI_MIN_RING_ENTRIES &&
        !cxt->has_started)
        rig_expect_reports(cxt->rig, "strict: *: ds_ring_sz is *");
    cxt->has_started = true;
}

void cxt_recover(struct cxt *cxt)
{
    if (cxt->id == SDXI_ADMIN_CXT) {
        cxt_set_state(cxt, SDXI_CXTV_RUN);
        cxt_ring(cxt);
    } else {
        cxt_set_state(cxt, SDXI_CXTV_STOP_SW);
        cxt_start(cxt);
    }
}

enum sdxi_cxt_state cxt_state(struct cxt *cxt)
{
    return rig_load(cxt->rig, cxt->sts, 1);
}

void cxt_set_state(struct cxt *cxt, enum sdxi_cxt_state state)
{
    rig_store(cxt->rig, cxt->sts, state, 1);
}

uint64_t cxt_read_index(struct cxt *cxt)
{
    return rig_load(cxt->rig, cxt->sts + 8, 8);
}

uint64_t cxt_slot(struct cxt *cxt, uint64_t index)
{
    return cxt->ring + index % cxt->entries * sizeof(struct sdxi_desc);
}

uint64_t cxt_reserve(struct cxt *cxt, uint64_t count)
{
    cxt->next += count;
    rig_store(cxt->rig, cxt->write_index, cxt->next, 8);
    return cxt->next - count;
}

void cxt_fill(struct cxt *cxt, uint64_t index, struct sdxi_desc desc)
{
    uint64_t slot = cxt_slot(cxt, index);

    dut_mem_write(cxt->rig->dut, slot, &desc, sizeof(desc));
    sdxi_desc_set_flags(&desc, SDXI_DSC_VL);
    dut_mem_write(cxt->rig->dut, slot, &desc, 1);
}

void cxt_ring(struct cxt *cxt)
{
    struct rig *rig = cxt->rig;

    dut_doorbell(rig->dut, cxt->id * rig->doorbell_stride, cxt->next, 8);
    dut_settle(rig->dut);
}

void cxt_push(struct cxt *cxt, struct sdxi_desc desc)
{
    cxt_fill(cxt, cxt->next, desc);
    cxt_reserve(cxt, 1);
}

uint64_t cxt_queue(struct cxt *cxt, struct sdxi_desc desc)
{
    uint64_t block = rig_block(cxt->rig, 1);

    cxt_push(cxt, with_flags(with_block(desc, block), cxt->rig->block_flags));
    return block;
}

uint64_t cxt_submit(struct cxt *cxt, struct sdxi_desc desc)
{
    uint64_t block = cxt_queue(cxt, desc);

    cxt_ring(cxt);
    return block;
}

enum outcome cxt_run(struct cxt *cxt, struct sdxi_desc desc)
{
    return rig_outcome(cxt->rig, cxt_submit(cxt, desc));
}

void cxt_expect_entry(struct cxt *cxt, struct fault fault)
{
    struct rig *rig = cxt->rig;
    uint64_t cfg = rig_read(rig, SDXI_MMIO_ERR_CFG);
    uint64_t next = rig_read(rig, SDXI_MMIO_ERR_RD);
    uint64_t slot = next % SDXI_ERRLOG_ENTRIES(SDXI_GET(SDXI_ERR_CFG_SZ, cfg));
    uint64_t entry = (cfg & SDXI_ERR_CFG_PTR) + slot * 64;
    uint64_t head = SDXI_ERRLOG_VL | SDXI_ERRLOG_CV |
                    SDXI_PUT(SDXI_ERRLOG_TYPE, SDXI_ERRLOG_TYPE_HEADER) |
                    SDXI_PUT(SDXI_ERRLOG_RE, SDXI_ERR_RE_CXT_STOPPED) |
                    SDXI_PUT(SDXI_ERRLOG_STEP, fault.step) |
                    SDXI_PUT(SDXI_ERRLOG_SUB_STEP, fault.sub_step) |
                    SDXI_PUT(SDXI_ERRLOG_CXT_NUM, cxt->id);

    if (fault.step >= SDXI_ERRV_DSC_GEN)
        head |= SDXI_ERRLOG_DIV;
    if (fault.step == SDXI_ERRV_DSC_BUF && fault.buffer >= 0)
        head |= SDXI_ERRLOG_BV | SDXI_PUT(SDXI_ERRLOG_BUF, fault.buffer);

    g_assert_cmpuint(next, <, rig_read(rig, SDXI_MMIO_ERR_WRT));
    assert_hex(rig_load(rig, entry, 8), head);
    assert_eq(rig_load(rig, entry + 8, 8), fault.index);
    g_assert_true(rig_is_zero(rig, entry + 16, 48));
    rig_write(rig, SDXI_MMIO_ERR_RD, next + 1);
}

void cxt_expect_error(struct cxt *cxt, struct fault fault, const char *pattern)
{
    rig_expect_reports(cxt->rig, pattern);
    assert_eq(cxt_state(cxt), SDXI_CXTV_ERR_FN);
    cxt_expect_entry(cxt, fault);
}

void cxt_expect_failure(struct cxt *cxt, struct sdxi_desc desc,
                        struct fault fault, const char *pattern)
{
    fault.index = cxt->next;
    assert_eq(cxt_run(cxt, desc), FAILED);
    assert_eq(cxt_read_index(cxt), cxt->next);
    cxt_expect_error(cxt, fault, pattern);
    cxt_recover(cxt);
}

void cxt_expect_refusal(struct cxt *cxt, struct sdxi_desc desc,
                        const char *pattern)
{
    cxt_expect_failure(cxt, desc, FAULT(DSC_GEN, VALIDATION), pattern);
}
