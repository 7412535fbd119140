/* SPDX-License-Identifier: MIT */
/* sdxictl: the command line, and the table that every command prints. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "sdxictl.h"

static const struct command *const commands[] = {
    &list_command,      &caps_command,     &contexts_command,
    &rkeys_command,     &selftest_command, &groups_command,
    &allow_command,     &deny_command,     &qos_command,
    &qos_limit_command, &qos_pool_command, &qos_destroy_command,
    &qos_join_command,
};

void *checked(void *allocated)
{
    if (!allocated)
        errx(EXIT_FAILURE, "out of memory");
    return allocated;
}

char *next_word(struct arguments *arguments, const char *what)
{
    if (!*arguments->words)
        errx(EXIT_USAGE, "the command needs %s; try --help", what);
    return *arguments->words++;
}

struct row add_row(struct libscols_table *table, const char *function)
{
    struct row row = {.line = checked(scols_table_new_line(table, NULL))};

    add_cell(&row, "%s", function);
    return row;
}

void add_cell(struct row *row, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        text = NULL;
    va_end(args);
    scols_line_refer_data(row->line, row->column++, checked(text));
}

static void add_column(struct libscols_table *table, struct column column)
{
    int flags = column.type == SCOLS_JSON_NUMBER ? SCOLS_FL_RIGHT : 0;

    scols_column_set_json_type(
        checked(scols_table_new_column(table, column.name, 0, flags)),
        column.type);
}

static struct libscols_table *new_table(const struct command *command,
                                        bool json)
{
    struct libscols_table *table = checked(scols_new_table());

    scols_table_set_name(table, command->name);
    scols_table_enable_json(table, json);
    add_column(table, (struct column){"FUNCTION", SCOLS_JSON_STRING});
    for (const struct column *c = command->columns; c && c->name; c++)
        add_column(table, *c);
    return table;
}

static int flush_output(void)
{
    if (fflush(stdout) || ferror(stdout))
        err(EXIT_FAILURE, "cannot print");
    return EXIT_SUCCESS;
}

static int print_version(void)
{
    puts("sdxictl " SDXI_VERSION);
    return flush_output();
}

static int print_help(void)
{
    puts("Usage: sdxictl [OPTION...] [COMMAND [FUNCTION]]\n\nCommands:");
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        const struct command *command = commands[i];

        printf("  %s %-*s%s\n", command->name, 21 - (int)strlen(command->name),
               command->operands ?: "", command->summary);
    }
    puts("\nFUNCTION is sdxi0, /dev/sdxi0 or 0. Without it, all are taken.\n"
         "selftest also takes 'software', which needs no device or driver.\n"
         "RATE is 500 (MB/s), 500M, 2G, 2GB/s or none.\n"
         "MEMBER is sdxi0, its VF sdxi0v1, or contexts as in sdxi0:5-7.\n\n"
         "Options:\n"
         "  -j, --json      print JSON instead of a table\n"
         "      --max RATE  the ceiling of a pool\n"
         "      --min RATE  the share that is reserved for a pool\n"
         "  -h, --help      print this help\n"
         "  -V, --version   print the version");
    return flush_output();
}

/* Returns how many of the words spell the command's name, or 0. */
static size_t match(const struct command *command, char *const *words)
{
    const char *second = strchrnul(command->name, ' ');
    size_t length = second - command->name;

    if (strncasecmp(words[0], command->name, length) != 0 || words[0][length])
        return 0;
    if (!*second)
        return 1;
    return words[1] && strcasecmp(words[1], second + 1) == 0 ? 2 : 0;
}

static const struct command *take_command(struct arguments *arguments)
{
    const struct command *best = NULL;
    size_t longest = 0;

    if (!*arguments->words)
        return &list_command;
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        size_t length = match(commands[i], arguments->words);

        if (length > longest) {
            best = commands[i];
            longest = length;
        }
    }
    if (!best)
        errx(EXIT_USAGE, "unknown command '%s'; try --help", *arguments->words);
    arguments->words += longest;
    return best;
}

static int is_function(const struct dirent *entry)
{
    return strncmp(entry->d_name, "sdxi", strlen("sdxi")) == 0;
}

/* A user can name the function sdxi0 as sdxi0, /dev/sdxi0 or 0. */
static bool is_named(const char *function, const char *typed)
{
    return strcmp(function, basename(typed)) == 0 ||
           strcmp(function + strlen("sdxi"), typed) == 0;
}

/*
 * If no function suits a command, it runs on all, and each says why it fails.
 */
static bool some_suit(const struct command *command, struct dirent **functions,
                      int count)
{
    for (int i = 0; command->suits && i < count; i++)
        if (command->suits(functions[i]->d_name))
            return true;
    return false;
}

static bool run_on_devices(const struct command *command, const char *typed,
                           struct libscols_table *table)
{
    struct dirent **functions = NULL;
    int count = scandir(CLASS_DIR, &functions, is_function, versionsort);
    bool ok = true, found = false, choosy;

    if (count < 0 && errno == ENOENT)
        errx(EXIT_FAILURE, "no " CLASS_DIR ": is the sdxi driver loaded?");
    if (count < 0)
        err(EXIT_FAILURE, CLASS_DIR);

    choosy = !typed && some_suit(command, functions, count);
    for (int i = 0; i < count; i++) {
        const char *name = functions[i]->d_name;

        if (typed ? is_named(name, typed) : !choosy || command->suits(name)) {
            found = true;
            ok &= command->run(table, name);
        }
        free(functions[i]);
    }
    free(functions);

    if (!found && typed)
        errx(EXIT_FAILURE, "no function '%s'; try 'sdxictl list'", typed);
    if (!found && command != &list_command)
        errx(EXIT_FAILURE, "the sdxi driver has found no function");
    return ok;
}

static bool run(const struct command *command, const char *typed, bool json)
{
    struct libscols_table *table = new_table(command, json);
    bool ok;

    if (is_software(typed) && !command->takes_software)
        errx(EXIT_USAGE, "only selftest takes the software function");
    /* Otherwise the software function would be tested under a device's name. */
    unsetenv("SDXI_SOFTWARE");
    ok = is_software(typed) ? command->run(table, typed)
                            : run_on_devices(command, typed, table);
    if (command->columns && scols_print_table(table))
        err(EXIT_FAILURE, "cannot print");
    flush_output();
    scols_unref_table(table);
    return ok;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"max", required_argument, NULL, 'M'},
        {"min", required_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    struct arguments arguments = {0};
    const struct command *command;
    bool json = false;
    int option;

    while ((option = getopt_long(argc, argv, "jhV", options, NULL)) != -1) {
        if (option == 'h')
            return print_help();
        if (option == 'V')
            return print_version();
        if (option == 'j')
            json = true;
        else if (option == 'M')
            arguments.max = optarg;
        else if (option == 'm')
            arguments.min = optarg;
        else
            errx(EXIT_USAGE, "try --help");
    }
    if (optind < argc && strcmp(argv[optind], "help") == 0)
        return print_help();
    if (optind < argc && strcmp(argv[optind], "version") == 0)
        return print_version();

    arguments.words = argv + optind;
    command = take_command(&arguments);
    if (command->parse)
        command->parse(&arguments);
    if (*arguments.words && !arguments.function)
        arguments.function = *arguments.words++;
    if (*arguments.words)
        errx(EXIT_USAGE, "unexpected argument '%s'; try --help",
             *arguments.words);
    if (arguments.max || arguments.min)
        errx(EXIT_USAGE, "only 'qos pool' takes --max and --min");

    return run(command, arguments.function, json) ? EXIT_SUCCESS : EXIT_FAILURE;
}
