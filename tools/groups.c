/* SPDX-License-Identifier: MIT */
/* The commands for operation groups: groups, allow and deny. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include <sdxi/discovery.h>

#include "sdxictl.h"

/*
 * This is a line of the attribute op_groups, in which a dash stands for none.
 */
struct group {
    char type[8], guid[GUID_TEXT_SIZE], name[32], users[16];
};

static bool read_group(FILE *file, struct group *group)
{
    return fscanf(file, "%7s %36s %31s %15s", group->type, group->guid,
                  group->name, group->users) == 4;
}

static const char *without_dash(const char *field)
{
    return strcmp(field, "-") == 0 ? "" : field;
}

static bool groups(struct libscols_table *table, const char *function)
{
    FILE *file = open_attribute(function, "op_groups");
    struct group group;

    if (!file)
        return false;
    while (read_group(file, &group)) {
        struct row row = add_row(table, function);

        add_cell(&row, "%s", group.type);
        add_cell(&row, "%s", without_dash(group.guid));
        add_cell(&row, "%s", without_dash(group.name));
        add_cell(&row, "%s", group.users);
    }
    return close_attribute(file, function, "op_groups");
}

const struct command groups_command = {
    .name = "groups",
    .summary = "list the operation groups, and who may use each",
    .columns =
        (const struct column[]){
            {"TYPE", SCOLS_JSON_NUMBER},
            {"GUID", SCOLS_JSON_STRING},
            {"NAME", SCOLS_JSON_STRING},
            {"USERS", SCOLS_JSON_STRING},
            {0},
        },
    .run = groups,
};

/* The group that was asked for, as a GUID in its usual form or as a name. */
static char wanted_guid[GUID_TEXT_SIZE];
static const char *wanted;

static void take_group(struct arguments *arguments)
{
    const char *text = next_word(arguments, "a GUID");

    if (parse_guid(text, wanted_guid))
        wanted = wanted_guid;
    else if (text[strspn(text, "0123456789abcdefABCDEF{-}")])
        wanted = text;
    else
        errx(EXIT_USAGE, "'%s' is not a GUID, which has 32 hexadecimal digits",
             text);
}

static bool find_wanted(const char *function, struct group *group)
{
    FILE *file = open_attribute(function, "op_groups");
    bool found = false;

    if (!file)
        return false;
    while (!found && read_group(file, group))
        found = strcmp(group->guid, wanted) == 0 ||
                strcasecmp(group->name, wanted) == 0;
    return close_attribute(file, function, "op_groups") && found;
}

static bool has_wanted(const char *function)
{
    struct group group;

    return find_wanted(function, &group);
}

static bool refuse(const char *function, const char *why)
{
    warnx("%s: the operation group %s %s", function, wanted, why);
    return false;
}

static bool set_allowed(const char *function, bool allowed)
{
    struct group group;
    int error;

    if (!find_wanted(function, &group))
        return refuse(function, "is not there; try 'sdxictl groups'");
    if (strcmp(group.users, "driver") == 0)
        return !allowed || refuse(function, "is for the driver alone");
    if (strcmp(group.users, "nobody") == 0)
        return !allowed || refuse(function, "cannot be enabled here");
    if (strtol(group.type, NULL, 10) < SDXI_FIRST_DISCOVERED_TYPE)
        return allowed ||
               refuse(function, "is of SDXI 1.0, and always allowed");

    error = write_attribute(
        function, allowed ? "allow_op_group" : "deny_op_group", group.guid);
    if (error == EACCES || error == EPERM)
        return refuse(function, "can be allowed or denied only by root");
    if (error)
        warnx("%s: %s: %s", function, wanted, strerror(error));
    return !error;
}

static bool allow(struct libscols_table *table, const char *function)
{
    return set_allowed(function, true);
}

static bool deny(struct libscols_table *table, const char *function)
{
    return set_allowed(function, false);
}

const struct command allow_command = {
    .name = "allow",
    .operands = "GUID",
    .summary = "let new user contexts use an operation group",
    .parse = take_group,
    .suits = has_wanted,
    .run = allow,
};

const struct command deny_command = {
    .name = "deny",
    .operands = "GUID",
    .summary = "take an operation group from all user contexts",
    .parse = take_group,
    .suits = has_wanted,
    .run = deny,
};
