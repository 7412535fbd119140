/* SPDX-License-Identifier: GPL-2.0-only */
/* This is all that the rest of the driver knows of dma/. */
#ifndef SDXI_DMA_INTERFACE_H
#define SDXI_DMA_INTERFACE_H

#include "core/interface.h"

extern const struct sdxi_interface sdxi_dma_interface;

#endif
