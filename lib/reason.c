/* SPDX-License-Identifier: MIT */
/*
 * Why a thread's last call was refused. Like errno, the text belongs to the
 * thread, as many threads may share one client.
 */
#include <stdarg.h>
#include <stdio.h>

#include "internal.h"

/* The serial number that stands for an open, which has no client. */
#define NO_CLIENT UINT64_MAX

static _Thread_local struct {
    uint64_t serial; /* The client that the text is about, or 0 for none. */
    char text[320];
} last;

static uint64_t serial_of(const struct sdxi_client *c)
{
    return c ? c->serial : NO_CLIENT;
}

int explain(const struct sdxi_client *c, int err, const char *format, ...)
{
    PROTECT_CALLER();
    va_list args;

    /* This makes %m describe the error. */
    errno = -err;
    va_start(args, format);
    vsnprintf(last.text, sizeof(last.text), format, args);
    va_end(args);
    last.serial = serial_of(c);
    return err;
}

const char *explanation(const struct sdxi_client *c)
{
    return last.serial == serial_of(c) ? last.text : NULL;
}

void forget_explanation(void)
{
    last.serial = 0;
}
