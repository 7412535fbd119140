/* SPDX-License-Identifier: MIT */
/* Loads a plug-in, and checks what it says about itself. */
#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "plugin.h"

#define NAME_BYTES 32
#define NAME_RULE  "from 1 to 31 letters, digits and underscores"

struct reason {
    char *text;
    size_t size;
};

SDXI_PRINTF(2) static bool refuse(struct reason why, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    vsnprintf(why.text, why.size, fmt, args);
    va_end(args);
    return false;
}

/* A name goes into traces, and has to be typed in inject rules. */
static bool is_name(const char *name)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "abcdefghijklmnopqrstuvwxyz0123456789_";

    return name && *name && strlen(name) < NAME_BYTES &&
           !name[strspn(name, allowed)];
}

static bool is_taken(const struct sdxi_guid *guid)
{
    static const struct sdxi_guid taken[] = {
        {{0}},          SDXI_GUID_DMA, SDXI_GUID_ATOMIC,
        SDXI_GUID_INTR, SDXI_GUID_CRC, SDXI_GUID_AMD_QOS,
    };

    for (size_t i = 0; i < SDXI_COUNT(taken); i++)
        if (sdxi_guid_equal(guid, &taken[i]))
            return true;
    return false;
}

static bool check_op(const struct sdxi_plugin_op *op, size_t subtype,
                     struct reason why)
{
    if (!is_name(op->name))
        return refuse(why, "the name of ops[%zu] must have " NAME_RULE,
                      subtype);
    if (!op->run)
        return refuse(why, "%s has no run()", op->name);
    if ((unsigned int)op->shape > SDXI_READS_WRITES)
        return refuse(why, "%s has an unknown shape", op->name);
    if (op->state_size > SDXI_PLUGIN_STATE_BYTES)
        return refuse(why, "%s has a state_size of %zu: it must be at most %d",
                      op->name, op->state_size, SDXI_PLUGIN_STATE_BYTES);
    if (op->result_size > SDXI_PLUGIN_RESULT_BYTES)
        return refuse(why, "%s has a result_size of %zu: it must be at most %d",
                      op->name, op->result_size, SDXI_PLUGIN_RESULT_BYTES);
    return true;
}

bool sdxi_plugin_check(const struct sdxi_plugin *plugin, char *text,
                       size_t size)
{
    struct reason why = {text, size};

    if (plugin->abi != SDXI_PLUGIN_ABI)
        return refuse(why,
                      "it has version %" PRIu32
                      " of the plug-in interface, and "
                      "this engine has %d: set abi to SDXI_PLUGIN_ABI, and "
                      "build it with this release's sdxi/plugin.h",
                      plugin->abi, SDXI_PLUGIN_ABI);
    if (!is_name(plugin->name))
        return refuse(why, "its name must have " NAME_RULE);
    if (is_taken(&plugin->guid))
        return refuse(why, "its GUID is all zeros or that of another operation "
                           "group: make one with uuidgen");
    if (!plugin->ops || !plugin->op_count ||
        plugin->op_count > SDXI_PLUGIN_MAX_OPS)
        return refuse(why, "it must have ops, and an op_count from 1 to %d",
                      SDXI_PLUGIN_MAX_OPS);
    for (size_t i = 0; i < plugin->op_count; i++) {
        const struct sdxi_plugin_op *op = &plugin->ops[i];

        /* An entry with neither is a gap among the subtypes. */
        if ((op->name || op->run) && !check_op(op, i, why))
            return false;
    }
    return true;
}

const struct sdxi_plugin *sdxi_plugin_load(const char *path, char *why,
                                           size_t why_size)
{
    char file[PATH_MAX + 3], rule[256] = "it does not define sdxi_plugin";
    const struct sdxi_plugin *plugin;
    void *object;

    /* Without a slash, dlopen() would search the system's libraries. */
    snprintf(file, sizeof(file), "%s%s", strchr(path, '/') ? "" : "./", path);
    object = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!object) {
        snprintf(why, why_size, "cannot load the plug-in: %s", dlerror());
        return NULL;
    }
    plugin = dlsym(object, "sdxi_plugin");
    if (plugin && sdxi_plugin_check(plugin, rule, sizeof(rule)))
        return plugin;
    snprintf(why, why_size, "cannot use the plug-in %s: %s", path, rule);
    dlclose(object);
    return NULL;
}
