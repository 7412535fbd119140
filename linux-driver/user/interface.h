/* SPDX-License-Identifier: GPL-2.0-only */
/* This is all that the rest of the driver knows of user/. */
#ifndef SDXI_USER_INTERFACE_H
#define SDXI_USER_INTERFACE_H

#include "core/interface.h"

extern const struct sdxi_interface sdxi_user_interface;

#endif
