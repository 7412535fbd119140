/* SPDX-License-Identifier: MIT */
/* A command of sdxictl adds rows to a table, for one function at a time. */
#ifndef SDXICTL_H
#define SDXICTL_H

#include <libsmartcols.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define CLASS_DIR  "/sys/class/sdxi"
#define EXIT_USAGE 2

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct column {
    const char *name; /* In lower case, this is also the JSON key. */
    int type;         /* SCOLS_JSON_* */
};

/* This is what is left of the command line. A command clears what it takes. */
struct arguments {
    char **words;
    const char *max, *min;
    const char *function; /* A command's operands may name the function. */
};

struct command {
    const char *name; /* This is one word or two. */
    const char *operands;
    const char *summary;
    /*
     * These columns follow the function's name, and a null name ends the list.
     * A command that has none prints nothing.
     */
    const struct column *columns;
    /* Takes the operands, and exits if they are wrong. This may be null. */
    void (*parse)(struct arguments *arguments);
    /* Says whether to take a function if none is named. This may be null. */
    bool (*suits)(const char *function);
    /* Returns false on a failure, which it has reported. */
    bool (*run)(struct libscols_table *table, const char *function);
    bool takes_software;
};

static inline bool is_software(const char *function)
{
    return function && strcmp(function, "software") == 0;
}

extern const struct command list_command, caps_command, contexts_command,
    rkeys_command, selftest_command, groups_command, allow_command,
    deny_command, qos_command, qos_limit_command, qos_pool_command,
    qos_destroy_command, qos_join_command;

/* sdxictl.c */

/* These exit if the allocation has failed, or the command line has ended. */
void *checked(void *allocated);
char *next_word(struct arguments *arguments, const char *what);

/* Starts a row. Each add_cell() then fills its next column. */
struct row {
    struct libscols_line *line;
    size_t column;
};

struct row add_row(struct libscols_table *table, const char *function);
void add_cell(struct row *row, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* device.c */

/* Returns null on a failure, which it has reported. */
FILE *open_attribute(const char *function, const char *attribute);
/* Returns false if a read has failed, which it reports. */
bool close_attribute(FILE *file, const char *function, const char *attribute);
/* Returns an fd, or -1 with errno set. */
int open_device(const char *function);
/* These return 0, or the errno of a failure. */
int write_attribute(const char *function, const char *attribute,
                    const char *text);
int request(const char *function, unsigned long number, void *args);
/* Reports the errno of a request, and returns false. */
bool complain(const char *function, int error);

/* values.c */

#define GUID_TEXT_SIZE 37
#define NO_BANDWIDTH   (-1)

/* These exit if the text is wrong. A bandwidth is in MB/s, or NO_BANDWIDTH. */
uint16_t parse_number(const char *text, const char *what);
int64_t parse_bandwidth(const char *text);
/* Gives a GUID its usual form, or returns false if the text is none. */
bool parse_guid(const char *text, char guid[GUID_TEXT_SIZE]);

#endif
