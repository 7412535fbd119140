/* SPDX-License-Identifier: MIT */
/* The arithmetic of CrcM1Grp. */
#ifndef SDXI_OPS_CRC_MATH_H
#define SDXI_OPS_CRC_MATH_H

#include "../core/util.h"
#include "sdxi/crc.h"

/*
 * A CRC under way is a remainder, in the low bits of a word. It is reflected if
 * the data is. Saved states hold it in that form.
 */
uint64_t sdxi_crc_begin(const struct sdxi_crc *crc, uint64_t seed);
uint64_t sdxi_crc_update(const struct sdxi_crc *crc, uint64_t remainder,
                         const uint8_t *bytes, size_t len);
uint64_t sdxi_crc_end(const struct sdxi_crc *crc, uint64_t remainder);

#endif
