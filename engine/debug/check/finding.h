/* SPDX-License-Identifier: MIT */
/* How a check reports what it has found. */
#ifndef SDXI_DEBUG_CHECK_FINDING_H
#define SDXI_DEBUG_CHECK_FINDING_H

#include "../../core/job.h"

enum sdxi_check_id {
#define CHECK(name, ...) SDXI_CHECK_##name,
#include "table.h"
#undef CHECK
    SDXI_CHECKS
};

/* How many pairs of a check and a site are told apart. */
#define SDXI_TALLIED_SITES 256

/* How often each check has been reported, at each site and at all others. */
struct sdxi_tally {
    struct sdxi_tallied_site {
        enum sdxi_check_id check;
        uint64_t site, count;
    } sites[SDXI_TALLIED_SITES];
    unsigned int used;
    uint64_t elsewhere[SDXI_CHECKS];
};

void sdxi_tally_clear(struct sdxi_tally *tally);

/* The site of the access that is being handled. A turn has none. */
static inline uint64_t sdxi_site_now(const struct sdxi_fn *fn)
{
    return fn->ops.site ? fn->ops.site(fn->host) : SDXI_NO_SITE;
}

/* The site of the doorbell that published a descriptor, if it is known. */
uint64_t sdxi_site_of_descriptor(const struct sdxi_cxt *cxt, uint64_t index);
/* When that doorbell came, by the host's clock, or SDXI_NEVER. */
uint64_t sdxi_time_of_descriptor(const struct sdxi_cxt *cxt, uint64_t index);

/* What a finding is about, and where software made the mistake. */
struct sdxi_subject {
    uint32_t cxt;   /* or SDXI_NO_CXT */
    uint64_t index; /* or SDXI_NO_INDEX */
    const char *op; /* or NULL */
    uint64_t site;  /* or SDXI_NO_SITE */
};

static inline struct sdxi_subject sdxi_about_fn(uint64_t site)
{
    return (struct sdxi_subject){SDXI_NO_CXT, SDXI_NO_INDEX, NULL, site};
}

static inline struct sdxi_subject sdxi_about_cxt(uint32_t id, uint64_t site)
{
    return (struct sdxi_subject){id, SDXI_NO_INDEX, NULL, site};
}

struct sdxi_subject sdxi_about_job(const struct sdxi_cxt_job *job);
/* The context whose turn it is, and the descriptor that it is at. */
struct sdxi_subject sdxi_about_turn(struct sdxi_fn *fn);

void sdxi_finding(struct sdxi_fn *fn, enum sdxi_check_id check,
                  struct sdxi_subject subject, const char *fmt, ...)
    SDXI_PRINTF(4) __attribute__((cold));

/* A finding about the register access that is being handled. */
#define sdxi_access_finding(fn, check, ...) \
    sdxi_finding(fn, check, sdxi_about_fn(sdxi_site_now(fn)), __VA_ARGS__)
#define sdxi_cxt_finding(cxt, check, ...) \
    sdxi_finding((cxt)->task.fn, check,   \
                 sdxi_about_cxt((cxt)->id, SDXI_NO_SITE), __VA_ARGS__)
#define sdxi_job_finding(job, check, ...) \
    sdxi_finding(sdxi_job_fn(job), check, sdxi_about_job(job), __VA_ARGS__)

#endif
