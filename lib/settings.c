/* SPDX-License-Identifier: MIT */
/* What the library takes from the environment, and says on standard error. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "internal.h"

/* Not through stderr, whose lock a thread may hold while it waits for us. */
void log_line(const char *format, ...)
{
    char line[512];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof(line), format, args);
    va_end(args);
    dprintf(STDERR_FILENO, "sdxi-client: %s\n", line);
}

static bool is_blank(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return !*text;
}

int setting_switch(const char *name, bool *on)
{
    static const char *const words[] = {"0",  "1",   "off",   "on",
                                        "no", "yes", "false", "true"};
    const char *text = secure_getenv(name);

    *on = false;
    if (!text || is_blank(text))
        return 0;
    for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++) {
        size_t len = strlen(words[i]);

        if (strncasecmp(text, words[i], len) == 0 && is_blank(text + len)) {
            *on = i % 2;
            return 0;
        }
    }
    log_line("%s is '%s': it must be 1 or 0, or on or off", name, text);
    return -EINVAL;
}

int setting_number(const char *name, bool *present, uint64_t *number)
{
    const char *text = secure_getenv(name);
    char *end;

    *present = text && !is_blank(text);
    if (!*present)
        return 0;
    errno = 0;
    *number = strtoull(text, &end, 0);
    if (!errno && is_blank(end) && !strchr(text, '-'))
        return 0;
    log_line("%s is '%s': it must be a number from 0 to 2^64 - 1", name, text);
    return -EINVAL;
}
