/* SPDX-License-Identifier: MIT */
/* Doorbells. Their cost follows the contexts that were rung. */
#include "doorbell.h"

#include "context.h"
#include "hooks.h"

void sdxi_doorbell_set(struct sdxi_doorbells *doorbells, uint32_t id)
{
    /*
     * The context's bit is set before that of its word, and
     * sdxi_doorbells_collect() takes them in the other order, so none is lost.
     */
    atomic_fetch_or(&doorbells->rung[id / 64], SDXI_BIT(id % 64));
    atomic_fetch_or(&doorbells->rung_words[id / 64 / 64],
                    SDXI_BIT(id / 64 % 64));
}

void sdxi_fn_doorbell(struct sdxi_fn *fn, uint64_t cxt)
{
    if (cxt >= fn->config.contexts)
        return;
    if (sdxi_fn_watches_doorbells(fn))
        atomic_store(&fn->doorbells.missed, true);
    if (atomic_load(&fn->doorbells.enabled))
        sdxi_doorbell_set(&fn->doorbells, cxt);
}

bool sdxi_fn_watches_doorbells(const struct sdxi_fn *fn)
{
    return atomic_load_explicit(&fn->doorbells.watched, memory_order_relaxed);
}

/* The host may have let the write in during a turn, which is set aside. */
static enum sdxi_status show_write(struct sdxi_cxt *cxt, uint64_t value,
                                   unsigned int size)
{
    struct sdxi_fn *fn = cxt->task.fn;
    struct sdxi_turn turn = fn->turn;
    enum sdxi_status status;

    fn->turn.cancelled = false;
    fn->turn.peeking = true;
    fn->turn.recent_valid = 0;
    status = SDXI_ASK(fn, doorbell_write, cxt, value, size);
    fn->turn = turn;
    return status;
}

void sdxi_fn_write_doorbell(struct sdxi_fn *fn, uint64_t cxt, uint64_t value,
                            unsigned int size)
{
    if (cxt < fn->config.contexts && !show_write(&fn->cxts[cxt], value, size) &&
        atomic_load(&fn->doorbells.enabled))
        sdxi_doorbell_set(&fn->doorbells, cxt);
}

bool sdxi_doorbell_is_pending(const struct sdxi_doorbells *doorbells,
                              uint32_t id)
{
    return atomic_load(&doorbells->rung[id / 64]) & SDXI_BIT(id % 64);
}

static uint64_t take_bits(_Atomic uint64_t *word)
{
    return atomic_load(word) ? atomic_exchange(word, 0) : 0;
}

static void collect_word(struct sdxi_fn *fn, uint32_t word)
{
    uint64_t bits = take_bits(&fn->doorbells.rung[word]);

    for (; bits; bits &= bits - 1) {
        struct sdxi_cxt *cxt = &fn->cxts[word * 64 + __builtin_ctzll(bits)];

        cxt->rung = cxt->freshly_rung = true;
        sdxi_task_ready(&cxt->task);
    }
}

void sdxi_doorbells_collect(struct sdxi_fn *fn)
{
    for (uint32_t i = 0; i * 64 * 64 < fn->config.contexts; i++) {
        uint64_t words = take_bits(&fn->doorbells.rung_words[i]);

        for (; words; words &= words - 1)
            collect_word(fn, i * 64 + __builtin_ctzll(words));
    }
}

void sdxi_doorbells_clear(struct sdxi_fn *fn)
{
    for (uint32_t word = 0; word * 64 < fn->config.contexts; word++)
        atomic_store(&fn->doorbells.rung[word], 0);
}
