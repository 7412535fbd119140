/* SPDX-License-Identifier: MIT */
/*
 * SDXI 1.0 has no fill operation. Whole pages of the destination repeat a page
 * that holds the value, and the two ends are copied from that page.
 */
#include <stdlib.h>

#include "internal.h"

/* The part of a fill that has no descriptor yet. */
struct fill {
    uint64_t akey, dst, len;
    uint64_t pattern;
};

static uint64_t min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Returns a page of the value, which lasts until the client is closed. */
static const void *pattern_page(struct sdxi_client *c, uint8_t value)
{
    void *page = __atomic_load_n(&c->patterns[value], __ATOMIC_ACQUIRE);
    void *others = NULL;

    if (page)
        return page;

    PROTECT_CALLER();
    page = aligned_alloc(SDXI_PAGE_SIZE, SDXI_PAGE_SIZE);
    if (!page)
        return NULL;
    memset(page, value, SDXI_PAGE_SIZE);
    if (__atomic_compare_exchange_n(&c->patterns[value], &others, page, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return page;
    free(page);
    return others;
}

void free_patterns(struct sdxi_client *c)
{
    for (size_t i = 0; i < ARRAY_SIZE(c->patterns); i++)
        free(c->patterns[i]);
}

/* Prepares the next descriptor, and takes its bytes off the fill. */
static void prep_next(const struct sdxi_client *c, struct fill *fill,
                      struct sdxi_desc *d)
{
    uint64_t offset = fill->dst % SDXI_PAGE_SIZE;
    uint64_t pages = min(fill->len, c->max_buffer) / SDXI_PAGE_SIZE;
    uint64_t len;

    if (offset || !pages) {
        len = min(fill->len, SDXI_PAGE_SIZE - offset);
        sdxi_prep_copy(d, fill->akey, fill->dst, SDXI_AKEY_SELF, fill->pattern,
                       len);
    } else {
        pages = min(pages, SDXI_REPCOPY_MAX_COPIES);
        len = pages * SDXI_PAGE_SIZE;
        sdxi_prep_repcopy(d, fill->akey, fill->dst, SDXI_AKEY_SELF,
                          fill->pattern, SDXI_PAGE_SIZE, pages);
    }
    fill->dst += len;
    fill->len -= len;
}

/* Submits as much as one batch holds. Only the last batch gets the job. */
static int submit_part(struct sdxi_client *c, struct fill *fill, uint64_t flags,
                       struct sdxi_job *job, int timeout_ms)
{
    struct fill rest = *fill;
    unsigned int count = 0;
    struct batch batch;
    struct sdxi_desc d;
    int err;

    do
        prep_next(c, &rest, &d);
    while (++count < max_batch(c) && rest.len);

    err = batch_begin(&batch, c, count, rest.len ? NULL : job, timeout_ms);
    if (err)
        return err;
    while (count--) {
        prep_next(c, fill, &d);
        sdxi_desc_set_flags(&d, flags);
        batch_add(&batch, &d);
    }
    batch_end(&batch);
    return 0;
}

/*
 * A fill that has begun cannot be taken back, so the rest has no time-out. Its
 * fences make the job, in the last batch, stand for the earlier batches too.
 */
static int submit_rest(struct sdxi_client *c, struct fill *fill, uint64_t flags,
                       struct sdxi_job *job)
{
    PROTECT_CALLER();

    while (fill->len) {
        if (submit_part(c, fill, flags | SDXI_DSC_FE, job, SDXI_FOREVER))
            return stop_dead_context(c);
    }
    return 0;
}

int sdxi_client_fill(struct sdxi_client *client, uint64_t akey, uint64_t dst,
                     int value, uint64_t len, uint64_t flags,
                     struct sdxi_job *job, int timeout_ms)
{
    struct fill fill = {.akey = akey, .dst = dst, .len = len};
    int err;

    forget_explanation();
    if (is_inherited(client))
        return -EBADF;
    err = is_dead(client)
              ? -EIO
              : validate_fill(client, akey, dst, value, len, flags, job);
    if (err)
        return err;
    fill.pattern = sdxi_addr(pattern_page(client, (uint8_t)value));
    if (!fill.pattern)
        return -ENOMEM;

    err = submit_part(client, &fill, flags, job, timeout_ms);
    return err || !fill.len ? err : submit_rest(client, &fill, flags, job);
}
