/* SPDX-License-Identifier: MIT */
/* The settings that the library takes from the environment. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "internal.h"
#include "sdxi/engine.h"

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* A variable that is not set counts as empty. */
static const char *read_setting(const char *name)
{
    return skip_spaces(secure_getenv(name) ?: "");
}

static bool parse_switch(const char *text, bool *on)
{
    static const struct {
        const char *word;
        bool on;
    } words[] = {
        {"", false},      {"0", false},   {"1", true},   {"off", false},
        {"on", true},     {"no", false},  {"yes", true}, {"n", false},
        {"false", false}, {"true", true}, {"y", true},
    };

    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        size_t len = strlen(words[i].word);

        if (strncasecmp(text, words[i].word, len) == 0 &&
            !*skip_spaces(text + len)) {
            *on = words[i].on;
            return true;
        }
    }
    return false;
}

static int refuse_setting(const char *name, const char *allowed)
{
    explain(NULL, -EINVAL, "%s is '%.64s': it must be %s", name,
            read_setting(name), allowed);
    log_line("%s", explanation(NULL));
    return -EINVAL;
}

int setting_switch(const char *name, bool *on)
{
    if (parse_switch(read_setting(name), on))
        return 0;
    return refuse_setting(name, "1 or 0, on or off, or yes or no");
}

/* Every number is a seed, 0 included. A word such as "on" stands for seed 1. */
int setting_seed(const char *name, bool *on, uint64_t *seed)
{
    const char *text = read_setting(name);
    char *end;

    *seed = 1;
    if (isdigit((unsigned char)*text)) {
        errno = 0;
        *on = true;
        *seed = strtoull(text, &end, 0);
        if (!errno && !*skip_spaces(end))
            return 0;
    } else if (parse_switch(text, on)) {
        return 0;
    }
    return refuse_setting(name, "on, off, or a seed from 0 to 2^64 - 1");
}

int setting_plugin(const struct sdxi_client *c,
                   const struct sdxi_plugin **plugin)
{
    const char *path = secure_getenv("SDXI_PLUGIN");
    char why[512];

    *plugin = NULL;
    if (!path || !*path)
        return 0;
    *plugin = sdxi_plugin_load(path, why, sizeof(why));
    if (*plugin)
        return 0;
    log_line("SDXI_PLUGIN: %s", why);
    return explain(c, -EINVAL, "SDXI_PLUGIN: %s", why);
}
