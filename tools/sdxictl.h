/* SPDX-License-Identifier: MIT */
/* A command of sdxictl adds rows to a table, for one function at a time. */
#ifndef SDXICTL_H
#define SDXICTL_H

#include <libsmartcols.h>
#include <stdbool.h>
#include <string.h>

#define CLASS_DIR "/sys/class/sdxi"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct column {
    const char *name; /* In lower case, this is also the JSON key. */
    int type;         /* SCOLS_JSON_* */
};

struct command {
    const char *name;
    const char *summary;
    /* These columns follow the function's name. A null name ends the list. */
    const struct column *columns;
    /* Returns false on a failure, which it has reported. */
    bool (*run)(struct libscols_table *table, const char *function);
    bool takes_software;
};

static inline bool is_software(const char *function)
{
    return function && strcmp(function, "software") == 0;
}

extern const struct command list_command, caps_command, contexts_command,
    rkeys_command, selftest_command;

/* Starts a row. Each add_cell() then fills its next column. */
struct row {
    struct libscols_line *line;
    size_t column;
};

struct row add_row(struct libscols_table *table, const char *function);
void add_cell(struct row *row, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
