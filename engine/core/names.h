/* SPDX-License-Identifier: MIT */
/* The words by which reports name structures in memory. */
#ifndef SDXI_CORE_NAMES_H
#define SDXI_CORE_NAMES_H

#include "memory.h"

/* The structure that a step of the error log stands for. */
const char *sdxi_step_object(enum sdxi_err_step step);

const char *sdxi_ref_name(const struct sdxi_ref *ref);

#endif
