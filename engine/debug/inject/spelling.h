/* SPDX-License-Identifier: MIT */
#ifndef SDXI_INJECT_SPELLING_H
#define SDXI_INJECT_SPELLING_H

#include <stddef.h>

/*
 * Returns the name that is most like what someone typed, or NULL if none is
 * close. Case does not matter, nor does '-' against '_'.
 */
const char *sdxi_nearest_name(const char *typed, const char *const *names,
                              size_t count);

#endif
