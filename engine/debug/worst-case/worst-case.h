/* SPDX-License-Identifier: MIT */
/* The worst legal hardware, as the rest of the engine sees it. */
#ifndef SDXI_DEBUG_WORST_CASE_H
#define SDXI_DEBUG_WORST_CASE_H

#include "../../core/function.h"

/* Attaches the feature, which is off. Returns false if memory runs out. */
bool sdxi_worst_case_attach(struct sdxi_fn *fn);

/* Takes up a state that has been loaded, whichever setting saved it. */
void sdxi_worst_case_resume(struct sdxi_fn *fn);

#endif
