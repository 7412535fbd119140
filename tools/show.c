/* SPDX-License-Identifier: MIT */
/* The commands that only look: list, caps, contexts and rkeys. */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include <sdxi/ioctl.h>
#include <sdxi/regs.h>
#include <sdxi/tables.h>

#include "sdxictl.h"

/* The cell stays empty if the attribute cannot be read. */
static bool add_attribute(struct row *row, const char *function,
                          const char *attribute)
{
    FILE *file = open_attribute(function, attribute);
    char value[32] = "";

    if (file) {
        if (fscanf(file, "%31s", value) != 1)
            warnx("%s: cannot read %s", function, attribute);
        fclose(file);
    }
    add_cell(row, "%s", value);
    return value[0];
}

static bool list(struct libscols_table *table, const char *function)
{
    static const char *const attributes[] = {"version", "sfunc", "group",
                                             "numa_node", "cxt_count"};
    struct row row = add_row(table, function);
    char link[PATH_MAX], parent[PATH_MAX];
    bool ok;

    snprintf(link, sizeof(link), CLASS_DIR "/%s/device", function);
    ok = realpath(link, parent);
    if (!ok)
        warn("%s", link);
    add_cell(&row, "%s", ok ? basename(parent) : "");

    for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
        ok &= add_attribute(&row, function, attributes[i]);
    return ok;
}

const struct command list_command = {
    .name = "list",
    .summary = "list the functions (the default)",
    .columns =
        (const struct column[]){
            {"PCI", SCOLS_JSON_STRING},
            {"VERSION", SCOLS_JSON_STRING},
            {"SFUNC", SCOLS_JSON_NUMBER},
            {"GROUP", SCOLS_JSON_NUMBER},
            {"NODE", SCOLS_JSON_NUMBER},
            {"CONTEXTS", SCOLS_JSON_NUMBER},
            {0},
        },
    .run = list,
};

static const char *completion_modes(uint64_t cs_cap)
{
    switch (cs_cap) {
    case SDXI_CS_CAP_ATOMIC:
        return "atomic";
    case SDXI_CS_CAP_SIMPLE:
        return "simple";
    case SDXI_CS_CAP_BOTH:
        return "both";
    default:
        return "unknown";
    }
}

static bool caps(struct libscols_table *table, const char *function)
{
    struct sdxi_dev_info_args info = {.argsz = sizeof(info)};
    unsigned long long cap0, cap1, groups;
    int error = request(function, SDXI_GET_DEV_INFO, &info);
    struct row row;

    if (error)
        return complain(function, error);
    cap0 = info.cap0;
    cap1 = info.cap1;
    groups = SDXI_GET(SDXI_CAP1_OPB_000_CAP, cap1);

    row = add_row(table, function);
    add_cell(&row, "%llu", SDXI_GET(SDXI_CAP1_MAX_CXT, cap1) + 1);
    add_cell(&row, "%llu",
             SDXI_BUFFER_BYTES(SDXI_GET(SDXI_CAP1_MAX_BUFFER, cap1)));
    add_cell(&row, "%llu",
             SDXI_RING_ENTRIES(SDXI_GET(SDXI_CAP0_MAX_DS_RING_SZ, cap0)));
    add_cell(&row, "%llu",
             SDXI_KEY_ENTRIES(SDXI_GET(SDXI_CAP1_MAX_AKEY_SZ, cap1)));
    add_cell(&row, "%llu",
             cap1 & SDXI_CAP1_RKEY_CAP
                 ? SDXI_KEY_ENTRIES(SDXI_GET(SDXI_CAP0_MAX_RKEY_SZ, cap0))
                 : 0);
    add_cell(&row, "%s", completion_modes(SDXI_GET(SDXI_CAP0_CS_CAP, cap0)));
    add_cell(&row, "dma%s%s%s", groups & SDXI_OPB_ATOMIC ? ",atomic" : "",
             groups & SDXI_OPB_MIN_ATOMIC ? ",min-atomic" : "",
             groups & SDXI_OPB_INTR ? ",intr" : "");
    return true;
}

const struct command caps_command = {
    .name = "caps",
    .summary = "show what the hardware can do",
    .columns =
        (const struct column[]){
            {"CONTEXTS", SCOLS_JSON_NUMBER},
            {"BUFFER", SCOLS_JSON_NUMBER},
            {"RING", SCOLS_JSON_NUMBER},
            {"AKEYS", SCOLS_JSON_NUMBER},
            {"RKEYS", SCOLS_JSON_NUMBER},
            {"COMPLETION", SCOLS_JSON_STRING},
            {"GROUPS", SCOLS_JSON_STRING},
            {0},
        },
    .run = caps,
};

static bool contexts(struct libscols_table *table, const char *function)
{
    FILE *file = open_attribute(function, "contexts");
    char number[16], kind[16], pid[16], state[16];

    if (!file)
        return false;
    while (fscanf(file, "%15s %15s %15s %15s", number, kind, pid, state) == 4) {
        struct row row = add_row(table, function);

        add_cell(&row, "%s", number);
        add_cell(&row, "%s", kind);
        add_cell(&row, "%s", strcmp(pid, "0") == 0 ? "" : pid);
        add_cell(&row, "%s", state);
    }
    return close_attribute(file, function, "contexts");
}

const struct command contexts_command = {
    .name = "contexts",
    .summary = "show the contexts in use, and their owners",
    .columns =
        (const struct column[]){
            {"CONTEXT", SCOLS_JSON_NUMBER},
            {"KIND", SCOLS_JSON_STRING},
            {"PID", SCOLS_JSON_NUMBER},
            {"STATE", SCOLS_JSON_STRING},
            {0},
        },
    .run = contexts,
};

static void add_rkey(struct libscols_table *table, const char *function,
                     const struct sdxi_key_entry *entry)
{
    struct sdxi_key_ent key;
    struct row row;
    uint16_t flags;

    memcpy(&key, entry->data, sizeof(key));
    flags = sdxi_from_le(16, key.flags);
    if (!(flags & SDXI_KEY_VL))
        return;

    row = add_row(table, function);
    add_cell(&row, "%u", entry->index);
    add_cell(&row, "%u", sdxi_from_le(16, key.sfunc));
    if (flags & SDXI_KEY_PV)
        add_cell(&row, "%llu",
                 SDXI_GET(SDXI_KEY_PASID, sdxi_from_le(32, key.pasid)));
    else
        add_cell(&row, "%s", "");
    if (flags & SDXI_KEY_IV)
        add_cell(&row, "%llu", SDXI_GET(SDXI_KEY_INTR_NUM, flags));
}

static bool rkeys(struct libscols_table *table, const char *function)
{
    union {
        struct sdxi_get_keys_args args;
        char room[sizeof(struct sdxi_get_keys_args) +
                  SDXI_USER_RKEYS * sizeof(struct sdxi_key_entry)];
    } u = {.args = {.argsz = sizeof(u.args), .nkeys = SDXI_USER_RKEYS}};
    int error;

    for (unsigned int i = 0; i < SDXI_USER_RKEYS; i++)
        u.args.entries[i] = (struct sdxi_key_entry){.index = i};
    error = request(function, SDXI_GET_RKEYS, &u);
    /* A function that can have no RKeys has none in use. */
    if (error)
        return error == EOPNOTSUPP || complain(function, error);
    for (unsigned int i = 0; i < SDXI_USER_RKEYS; i++)
        add_rkey(table, function, &u.args.entries[i]);
    return true;
}

const struct command rkeys_command = {
    .name = "rkeys",
    .summary = "show which other functions may reach into each",
    .columns =
        (const struct column[]){
            {"RKEY", SCOLS_JSON_NUMBER},
            {"REQUESTER", SCOLS_JSON_NUMBER},
            {"PASID", SCOLS_JSON_NUMBER},
            {"VECTOR", SCOLS_JSON_NUMBER},
            {0},
        },
    .run = rkeys,
};
