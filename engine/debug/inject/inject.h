/* SPDX-License-Identifier: MIT */
/* Faults on demand: what the rest of the engine uses of them. */
#ifndef SDXI_DEBUG_INJECT_INJECT_H
#define SDXI_DEBUG_INJECT_INJECT_H

#include "../../core/function.h"
#include "rules.h"

/* All that the feature keeps, and that a saved state therefore holds. */
struct sdxi_inject_state {
    struct sdxi_rules rules;
    /* The PCIe errors that the host has yet to hear of, by severity. */
    unsigned int pcie_errors[SDXI_PCIE_FATAL + 1];
};

/* Lets a new function take rules. Returns false if memory runs out. */
bool sdxi_inject_attach(struct sdxi_fn *fn);

struct sdxi_inject_state *sdxi_inject_state(const struct sdxi_fn *fn);

/* Carries on after that state has been loaded. */
void sdxi_inject_resume(struct sdxi_fn *fn);

/* Lets go of every job and context that a rule has held back or marked. */
void sdxi_inject_release(struct sdxi_fn *fn);

#endif
