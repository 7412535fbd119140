/* SPDX-License-Identifier: MIT */
/*
 * A driver whose function never runs a descriptor, for a program that links
 * mock-driver.c. That takes the place of ioctl(), so any file can be opened as
 * its device.
 */
#ifndef SDXI_CLIENT_TEST_MOCK_DRIVER_H
#define SDXI_CLIENT_TEST_MOCK_DRIVER_H

#include <sdxi/client.h>

#define MOCK_DEVICE     "/dev/null"
#define MOCK_MAX_BUFFER SDXI_BUFFER_BYTES(0)

/* What the clients that are opened next will find. */
struct mock_function {
    uint16_t minor_version;
    uint32_t offered, granted; /* as in opb_000_cap and opb_000_enb */
    struct sdxi_guid guids[SDXI_LAST_GATED_TYPE + 1];
    int discovery_errno;
};

extern struct mock_function mock_function;

#endif
