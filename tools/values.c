/* SPDX-License-Identifier: MIT */
/*
 * Reads numbers, bandwidths and GUIDs in the forms in which people type them.
 */
#include <ctype.h>
#include <err.h>
#include <stdlib.h>

#include "sdxictl.h"

#define DIGITS     "0123456789"
#define GUID_CHARS 32
#define MEGA       1e6

uint16_t parse_number(const char *text, const char *what)
{
    unsigned long number = strtoul(text, NULL, 10);

    if (!*text || text[strspn(text, DIGITS)] || number > UINT16_MAX)
        errx(EXIT_USAGE, "'%s' is not the number of a %s, from 0 to %d", text,
             what, UINT16_MAX);
    return number;
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words;
}

/* Returns the bytes per second that a unit stands for. */
static double parse_unit(const char *text, const char *unit)
{
    static const char *const bytes[] = {"", "B", "/s", "B/s", NULL};
    static const char prefixes[] = "KMGT";
    const char *prefix = *unit ? strchr(prefixes, toupper(*unit)) : NULL;
    const char *rest = prefix ? unit + 1 : unit;
    bool binary = prefix && tolower(*rest) == 'i';
    double size = *unit ? 1 : MEGA;

    rest += binary;
    /* Mb/s is how bits are written, but mb/s is only a lazy MB/s. */
    if (strcasestr(rest, "bit") || strcmp(rest, "bps") == 0 ||
        (isupper(*unit) && *rest == 'b'))
        errx(EXIT_USAGE, "'%s' is in bits; give bytes, as in 500MB/s", text);
    if (!is_one_of(rest, bytes) && strcmp(rest, "Bps") != 0)
        errx(EXIT_USAGE, "'%s' has the unknown unit '%s'; try MB/s or GB/s",
             text, unit);
    for (const char *p = prefixes; prefix && p <= prefix; p++)
        size *= binary ? 1024 : 1000;
    return size;
}

int64_t parse_bandwidth(const char *text)
{
    static const char *const none[] = {"none", "off", "unlimited", NULL};
    size_t digits = strspn(text, DIGITS ".");
    char *unit;
    double mbps = strtod(text, &unit);

    if (is_one_of(text, none))
        return NO_BANDWIDTH;
    if (!digits || unit != text + digits)
        errx(EXIT_USAGE, "'%s' is not a bandwidth, such as 500, 500M or 2GB/s",
             text);
    mbps *= parse_unit(text, unit + strspn(unit, " ")) / MEGA;
    if (mbps > 0 && mbps < 1)
        errx(EXIT_USAGE, "'%s' is below the smallest step, 1 MB/s", text);
    if (mbps > UINT32_MAX)
        errx(EXIT_USAGE, "'%s' is too high; a bare number counts MB/s", text);
    return (int64_t)(mbps + 0.5);
}

bool parse_guid(const char *text, char guid[GUID_TEXT_SIZE])
{
    char digits[GUID_CHARS + 1];
    size_t count = 0;

    for (; *text; text++) {
        if (isxdigit(*text) && count < GUID_CHARS)
            digits[count++] = (char)tolower(*text);
        else if (!strchr("{-}", *text))
            return false;
    }
    if (count != GUID_CHARS)
        return false;
    digits[count] = '\0';
    snprintf(guid, GUID_TEXT_SIZE, "%.8s-%.4s-%.4s-%.4s-%.12s", digits,
             digits + 8, digits + 12, digits + 16, digits + 20);
    return true;
}
