/* SPDX-License-Identifier: MIT */
/* Discovery: the types of the discovered groups, and the operation DISC. */
#ifndef SDXI_OPS_DISCOVERY_H
#define SDXI_OPS_DISCOVERY_H

#include "../core/operation.h"

/* Whether no two types are the same, and each can be gated or is still 0. */
bool sdxi_types_possible(const uint8_t types[SDXI_DISCOVERED_GROUPS]);

/* Gives a type to each discovered group that has none in the config. */
void sdxi_choose_types(struct sdxi_config *config);

/* Registers a group with a new function, under the type of its config. */
void sdxi_offer_group(struct sdxi_fn *fn, enum sdxi_discovered_group which,
                      const struct sdxi_op_group *group);

/* Moves the groups to other types. The function must have no job in flight. */
void sdxi_set_types(struct sdxi_fn *fn,
                    const uint8_t types[SDXI_DISCOVERED_GROUPS]);

/* The value that MMIO_CAP1.opb_000_cap would have with other types. */
uint32_t sdxi_gates_with_types(const struct sdxi_fn *fn,
                               const uint8_t types[SDXI_DISCOVERED_GROUPS]);

enum sdxi_status sdxi_run_disc(struct sdxi_cxt_job *job);
void sdxi_format_disc(const struct sdxi_desc *desc, char *buf, size_t size);

#endif
