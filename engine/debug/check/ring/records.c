/* SPDX-License-Identifier: MIT */
/* The records of the descriptors that software has published in a ring. */
#include "../lifecycle.h"
#include "watch.h"

void sdxi_watch_from(struct sdxi_ring_watch *watch, uint64_t index)
{
    watch->first = watch->published = watch->announced = index;
    watch->executing = watch->floor = watch->unsignalled = index;
    /* Doorbells may have come, or been dropped, before the watch began. */
    watch->rung = UINT64_MAX;
    watch->delays = 0;
    watch->delay_until = 0;
    watch->doorbells = (struct sdxi_doorbell_history){
        .write_index = index,
        .published = index,
        .owed = index,
        .early = SDXI_NO_INDEX,
        .unrung = SDXI_NO_INDEX,
    };
}

uint64_t sdxi_watch_read_index(const struct sdxi_ring_watch *watch)
{
    return watch->phase == SDXI_WATCH_RUNG ? watch->first
                                           : watch->cxt->read_index;
}

static bool peek(struct sdxi_ring_watch *watch, uint64_t addr,
                 enum sdxi_err_step step, void *buf, size_t len)
{
    return sdxi_mem_peek(&watch->cxt->task,
                         SDXI_REF(NULL, addr, watch->layout.pasid, step), buf,
                         len);
}

bool sdxi_peek_word(struct sdxi_ring_watch *watch, uint64_t addr,
                    enum sdxi_err_step step, uint64_t *value)
{
    sdxi_le64 word = 0;
    bool read = peek(watch, addr, step, &word, sizeof(word));

    *value = sdxi_from_le(64, word);
    return read;
}

bool sdxi_peek_slot(struct sdxi_ring_watch *watch, uint64_t index,
                    struct sdxi_desc *desc)
{
    const struct sdxi_layout *layout = &watch->layout;

    return layout->ring_entries &&
           peek(watch,
                layout->ring + index % layout->ring_entries * sizeof(*desc),
                SDXI_ERRV_DSC_GEN, desc, sizeof(*desc));
}

uint32_t sdxi_digest(const struct sdxi_desc *desc)
{
    struct sdxi_desc copy = *desc;
    uint64_t words[sizeof(copy) / sizeof(uint64_t)], hash = 0;

    sdxi_desc_set_flags(&copy, SDXI_DSC_VL);
    memcpy(words, &copy, sizeof(words));
    for (size_t i = 0; i < SDXI_COUNT(words); i++)
        hash = sdxi_hash(hash, words[i]);
    return hash | 1;
}

struct sdxi_record *sdxi_record_find(const struct sdxi_ring_watch *watch,
                                     uint64_t index)
{
    return index >= sdxi_oldest_record(watch) && index < watch->published
               ? sdxi_record_at(watch, index)
               : NULL;
}

const char *sdxi_record_name(const struct sdxi_record *record)
{
    return record->op ? record->op->name : NULL;
}

struct sdxi_subject sdxi_about_record(const struct sdxi_ring_watch *watch,
                                      uint64_t index)
{
    const struct sdxi_record *record = sdxi_record_find(watch, index);

    return (struct sdxi_subject){watch->cxt->id, index,
                                 record ? sdxi_record_name(record) : NULL,
                                 record ? record->site : SDXI_NO_SITE};
}

void sdxi_publish(struct sdxi_ring_watch *watch, const struct sdxi_desc *desc)
{
    uint64_t csb_ptr = sdxi_from_le(64, desc->csb_ptr);

    *sdxi_record_at(watch, watch->published++) = (struct sdxi_record){
        .op = sdxi_op_find(watch->cxt->task.fn->op_groups, sdxi_desc_op(desc)),
        .opcode = sdxi_from_le(32, desc->opcode),
        .digest = sdxi_digest(desc),
        .rung_at = SDXI_NEVER,
        .known_from = SDXI_NO_INDEX,
        .conflict = SDXI_NO_INDEX,
        .has_block = !(csb_ptr & SDXI_DSC_NP),
        .block = csb_ptr & SDXI_DSC_CSB_PTR,
    };
    sdxi_order_publish(watch, desc);
}

bool sdxi_publish_ring(struct sdxi_ring_watch *watch, uint64_t end)
{
    uint64_t read_index = sdxi_watch_read_index(watch);
    uint64_t ahead = sdxi_min(watch->layout.ring_entries, SDXI_WATCHED_AHEAD);

    while (watch->published < end && watch->published - read_index < ahead) {
        uint64_t index = watch->published;
        struct sdxi_desc desc;

        if (!sdxi_peek_slot(watch, index, &desc))
            break;
        /* During a turn, the host may have let a doorbell in for the peek. */
        if (watch->published != index)
            continue;
        if (!sdxi_desc_is_valid(&desc))
            return true;
        sdxi_publish(watch, &desc);
        sdxi_watch_queued_akeys(watch->cxt, &desc);
    }
    return false;
}

void sdxi_announce(struct sdxi_ring_watch *watch)
{
    watch->announced = sdxi_max(watch->announced, sdxi_oldest_record(watch));
    while (watch->announced < sdxi_min(watch->published, watch->rung)) {
        uint64_t index = watch->announced++;
        struct sdxi_record *record = sdxi_record_at(watch, index);

        record->site = watch->last.site;
        record->rung_at = watch->last.at;
        sdxi_order_update(watch, index);
        sdxi_check_order(watch, index);
        sdxi_check_block(watch, index);
    }
}
