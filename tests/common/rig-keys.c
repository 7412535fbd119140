/* SPDX-License-Identifier: MIT */
/* The rig's keys between functions. */
#include "rig.h"

uint16_t rig_sfunc(struct rig *rig)
{
    return SDXI_GET(SDXI_CAP0_SFUNC, rig_read(rig, SDXI_MMIO_CAP0));
}

static void set_rkey(struct rig *target, uint16_t rkey, uint64_t first_word)
{
    if (!target->admin)
        rig_activate(target);
    if (!target->rkeys) {
        target->rkeys = rig_alloc(target, PAGE);
        rig_write(target, SDXI_MMIO_RKEY, target->rkeys | SDXI_RKEY_EN);
    }
    rig_store(target, target->rkeys + rkey * sizeof(struct sdxi_key_ent),
              first_word, 8);
    assert_eq(cxt_run(target->admin,
                      with_keys(desc_of(SDXI_OP_RKEY_UPD), rkey, rkey)),
              SUCCEEDED);
    rig_admin(target, SDXI_OP_SYNC, SDXI_SYNC_RKEY, 0, 0);
}

void rig_grant(struct rig *target, uint16_t rkey, struct rig *requester,
               uint64_t first_word)
{
    set_rkey(target, rkey, first_word | (uint64_t)rig_sfunc(requester) << 16);
}

void rig_revoke(struct rig *target, uint16_t rkey)
{
    set_rkey(target, rkey, 0);
}

void cxt_set_remote_key(struct cxt *cxt, unsigned int index, uint16_t sfunc,
                        uint16_t rkey)
{
    struct sdxi_key_ent key = {
        .flags = sdxi_to_le(16, SDXI_KEY_VL),
        .sfunc = sdxi_to_le(16, sfunc),
        .rkey = sdxi_to_le(16, rkey),
    };

    dut_mem_write(cxt->rig->dut, cxt->akeys + index * sizeof(key), &key,
                  sizeof(key));
}

void rig_expect_refusal(struct rig *target)
{
    uint64_t next = rig_read(target, SDXI_MMIO_ERR_RD);

    g_assert_cmpuint(next, <, rig_read(target, SDXI_MMIO_ERR_WRT));
    assert_hex(rig_load(target, target->log + next % 64 * 64, 8),
               SDXI_ERRLOG_VL |
                   SDXI_PUT(SDXI_ERRLOG_TYPE, SDXI_ERRLOG_TYPE_HEADER) |
                   SDXI_PUT(SDXI_ERRLOG_STEP, SDXI_ERRV_FN_RKEY) |
                   SDXI_PUT(SDXI_ERRLOG_SUB_STEP, SDXI_ERR_SUB_VALIDATION));
    rig_write(target, SDXI_MMIO_ERR_RD, next + 1);
}
