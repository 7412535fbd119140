/* SPDX-License-Identifier: MIT */
/*
 * The format of the saved state. Released streams must load for ever, so a new
 * field takes a new version, and is walked only if the stream's version has it.
 */
#ifndef SDXI_STATE_FORMAT_H
#define SDXI_STATE_FORMAT_H

#include "../core/job.h"
#include "sdxi/plugin.h"
#include "stream.h"

#define SDXI_STATE_MAGIC   0x49584453 /* "SDXI" */
#define SDXI_STATE_VERSION 3

/* The most descriptors that a saved context can have in flight. */
#define SDXI_STATE_MAX_JOBS 16

/* A copy of a context and its jobs, between the stream and the function. */
struct sdxi_saved_cxt {
    struct sdxi_cxt cxt; /* its pointers mean nothing here */
    unsigned int job_count;
    unsigned int current; /* the current job's place in jobs[] plus 1, or 0 */
    struct sdxi_cxt_job jobs[SDXI_STATE_MAX_JOBS]; /* oldest first */
    /* What a plug-in keeps for each job. */
    unsigned int state_sizes[SDXI_STATE_MAX_JOBS];
    uint8_t states[SDXI_STATE_MAX_JOBS][SDXI_PLUGIN_STATE_BYTES];
};

/* numbering.c */
extern const struct sdxi_numbering sdxi_saved_phases, sdxi_saved_requests,
    sdxi_saved_stops, sdxi_saved_waits, sdxi_saved_stages;

/* context.c */

/* Saves a context, or checks or loads one, in the stream's version. */
void sdxi_walk_context(struct sdxi_state_stream *s, struct sdxi_cxt *cxt);

/* These walk the parts that every version has, and has in the same form. */
void sdxi_walk_cxt_fields(struct sdxi_state_stream *s, struct sdxi_cxt *cxt);
void sdxi_walk_job_progress(struct sdxi_state_stream *s,
                            struct sdxi_cxt_job *job);

/* discovered.c: a function of SDXI 1.0 has nothing in these parts. */

/* Returns the MMIO_CAP1.opb_000_cap that goes with the stream's types. */
uint32_t sdxi_walk_discovered_groups(struct sdxi_state_stream *s);
void sdxi_walk_qos(struct sdxi_state_stream *s);

/* version-1.c */
void sdxi_read_version_1_context(struct sdxi_state_stream *s,
                                 struct sdxi_saved_cxt *saved);

#endif
