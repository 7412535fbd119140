/* SPDX-License-Identifier: MIT */
/* The parser of fault-injection rules. Case and white space do not matter. */
#include "rules.h"
#include "spelling.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define RULE_BYTES   256
#define MAX_DELAY_S  3600
#define MAX_OP_NAMES 128

/* Some editors put this at the start of a file. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define SELECTORS (SDXI_FIELD_CXT | SDXI_FIELD_OP)
#define TRIGGERS  (SDXI_FIELD_NTH | SDXI_FIELD_RATE | SDXI_FIELD_SEED)

struct parser {
    const struct sdxi_fn *fn;
    struct sdxi_rule *rule;
    char text[RULE_BYTES]; /* the rule as typed, for messages */
    char *why;
    size_t why_size;
};

struct word {
    const char *name;
    uint64_t value;
};

static const struct action {
    const char *name;
    unsigned int takes, needs;
} actions[] = {
    [SDXI_ACT_FAIL] = {"fail", SELECTORS | TRIGGERS, 0},
    [SDXI_ACT_HOLD] = {"hold", SELECTORS | SDXI_FIELD_NTH | SDXI_FIELD_STATE,
                       0},
    [SDXI_ACT_DELAY] = {"delay", SELECTORS | TRIGGERS | SDXI_FIELD_TIME,
                        SDXI_FIELD_TIME},
    [SDXI_ACT_THROTTLE] = {"throttle", SELECTORS | SDXI_FIELD_BPS,
                           SDXI_FIELD_BPS},
    [SDXI_ACT_DROP_IRQ] = {"drop-irq", SDXI_FIELD_VECTOR | TRIGGERS, 0},
    [SDXI_ACT_FATAL] = {"fatal", SELECTORS | TRIGGERS, 0},
    [SDXI_ACT_PCIE_ERROR] = {"pcie-error",
                             SELECTORS | TRIGGERS | SDXI_FIELD_SEVERITY, 0},
};

/* The names of the fields, in the order of their bits. */
static const char *const field_names[] = {
    "cxt",  "op",    "vector", "nth", "rate",
    "seed", "state", "time",   "bps", "severity",
};

static SDXI_PRINTF(2) bool refuse(struct parser *p, const char *fmt, ...)
{
    char reason[RULE_BYTES];
    va_list args;

    va_start(args, fmt);
    vsnprintf(reason, sizeof(reason), fmt, args);
    va_end(args);
    snprintf(p->why, p->why_size, "rule '%s': %s", p->text, reason);
    return false;
}

/* Refuses a word that is none of the names, and offers the nearest of them. */
static bool refuse_word(struct parser *p, const char *reason, const char *word,
                        const char *const *names, size_t count)
{
    const char *nearest = sdxi_nearest_name(word, names, count);

    if (nearest)
        return refuse(p, "%s; did you mean '%s'?", reason, nearest);
    return refuse(p, "%s", reason);
}

static int fold(char c)
{
    return c == '_' ? '-' : tolower((unsigned char)c);
}

static bool same(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return !*a && !*b;
}

static char *trim(char *text)
{
    size_t len = strlen(text);

    while (len && isspace((unsigned char)text[len - 1]))
        text[--len] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Cuts off and returns the part before the separator. *rest ends up NULL. */
static char *split(char **rest, char separator)
{
    char *part = *rest, *end = strchr(part, separator);

    *rest = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return trim(part);
}

/* The list ends with a NULL name. */
static bool look_up(const struct word *words, const char *name, uint64_t *value)
{
    for (; words->name; words++) {
        if (same(words->name, name)) {
            *value = words->value;
            return true;
        }
    }
    return false;
}

/* Reads a decimal number, even with a leading 0, or hexadecimal after 0x. */
static bool read_count(const char *text, uint64_t *value)
{
    bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
    char *end;

    errno = 0;
    *value = strtoull(text, &end, hex ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

/* Reads a number that may have a fraction, and multiplies it by its unit. */
static bool read_amount(char *text, const struct word *units, double most,
                        uint64_t *value)
{
    char *end;
    double number = strtod(text, &end);
    uint64_t unit;

    if (end == text || !look_up(units, trim(end), &unit))
        return false;
    number *= (double)unit;
    if (!(number >= 0 && number <= most))
        return false;
    *value = (uint64_t)number;
    return true;
}

static bool parse_span(struct parser *p, const char *name, char *text,
                       uint32_t count, struct sdxi_span *span)
{
    char *from = split(&text, '-');
    uint64_t first, last;

    if (!read_count(from, &first) ||
        !read_count(text ? trim(text) : from, &last) || first > last ||
        last >= count)
        return refuse(p,
                      "%s must be a number, or a range such as 1-4, from 0 to "
                      "%" PRIu32,
                      name, count - 1);
    *span = (struct sdxi_span){first, last};
    return true;
}

/* The names that a typed word has been compared with, and is not. */
struct candidates {
    const char *names[MAX_OP_NAMES];
    size_t count;
};

static bool is_named(struct candidates *seen, const char *name,
                     const char *text)
{
    if (name && seen->count < MAX_OP_NAMES)
        seen->names[seen->count++] = name;
    return name && same(name, text);
}

static bool parse_op(struct parser *p, const char *text)
{
    struct candidates seen = {0};

    for (uint32_t type = 0; type < SDXI_OP_TYPES; type++) {
        const struct sdxi_op_group *group = p->fn->op_groups[type];

        p->rule->op_group = group;
        if (group && is_named(&seen, group->short_name, text)) {
            p->rule->subtypes = (struct sdxi_span){0, UINT8_MAX};
            return true;
        }
        for (uint32_t i = 0; group && i < group->count; i++) {
            if (is_named(&seen, group->ops[i].name, text)) {
                p->rule->subtypes = (struct sdxi_span){i, i};
                return true;
            }
        }
    }
    return refuse_word(
        p,
        p->fn->config.version == SDXI_VERSION_1_0
            ? "op must be an operation of SDXI 1.0, such as COPY or CXT_STOP, "
              "or one of dma, atomic and admin"
            : "op must be an operation that the function has, such as COPY or "
              "CRC_ONLY, or a group of them, such as dma, admin or crc",
        text, seen.names, seen.count);
}

static bool parse_state(struct parser *p, const char *text)
{
    static const enum sdxi_fn_gsv states[] = {SDXI_GSV_INIT, SDXI_GSV_STOPG_SF,
                                              SDXI_GSV_STOPG_HD};
    const char *names[SDXI_COUNT(states)];

    for (size_t i = 0; i < SDXI_COUNT(states); i++) {
        const char *name = sdxi_fn_state_name(states[i]);

        names[i] = name + strlen("GSV_");
        if (same(name, text) || same(names[i], text)) {
            p->rule->state = states[i];
            return true;
        }
    }
    return refuse_word(p, "state must be INIT, STOPG_SF or STOPG_HD", text,
                       names, SDXI_COUNT(names));
}

static bool parse_severity(struct parser *p, const char *text)
{
    static const char *const names[] = {
        [SDXI_PCIE_CORRECTABLE] = "correctable",
        [SDXI_PCIE_NONFATAL] = "nonfatal",
        [SDXI_PCIE_FATAL] = "fatal",
    };

    if (same(text, "non-fatal"))
        text = names[SDXI_PCIE_NONFATAL];
    for (size_t i = 0; i < SDXI_COUNT(names); i++) {
        if (same(names[i], text)) {
            p->rule->severity = i;
            return true;
        }
    }
    return refuse_word(p, "severity must be fatal, nonfatal or correctable",
                       text, names, SDXI_COUNT(names));
}

/* Takes an ending off the text, if it has it. */
static void drop_suffix(char *text, const char *suffix)
{
    size_t len = strlen(text), suffix_len = strlen(suffix);

    if (len > suffix_len && same(text + len - suffix_len, suffix))
        text[len - suffix_len] = '\0';
}

static bool parse_value(struct parser *p, enum sdxi_field field, char *text)
{
    static const struct word rates[] = {
        {"", SDXI_ALWAYS}, {"%", SDXI_ALWAYS / 100}, {NULL, 0}};
    static const struct word times[] = {
        {"ns", 1},         {"nsec", 1},          {"us", 1000},
        {"usec", 1000},    {"\u00b5s", 1000},    {"ms", 1000000},
        {"msec", 1000000}, {"s", SDXI_NS_PER_S}, {"sec", SDXI_NS_PER_S},
        {NULL, 0}};
    static const struct word sizes[] = {
        {"", 1},          {"B", 1},        {"k", 1 << 10},   {"kB", 1 << 10},
        {"KiB", 1 << 10}, {"M", 1 << 20},  {"MB", 1 << 20},  {"MiB", 1 << 20},
        {"G", 1 << 30},   {"GB", 1 << 30}, {"GiB", 1 << 30}, {NULL, 0}};
    struct sdxi_rule *rule = p->rule;

    switch (field) {
    case SDXI_FIELD_CXT:
        return parse_span(p, "cxt", text, p->fn->config.contexts, &rule->cxts);
    case SDXI_FIELD_VECTOR:
        return parse_span(p, "vector", text, p->fn->config.vectors,
                          &rule->vectors);
    case SDXI_FIELD_OP:
        return parse_op(p, text);
    case SDXI_FIELD_STATE:
        return parse_state(p, text);
    case SDXI_FIELD_SEVERITY:
        return parse_severity(p, text);
    case SDXI_FIELD_NTH:
        return (read_count(text, &rule->nth) && rule->nth) ||
               refuse(p, "nth must be a whole number from 1 up");
    case SDXI_FIELD_SEED:
        return read_count(text, &rule->seed) ||
               refuse(p, "seed must be a whole number");
    case SDXI_FIELD_RATE:
        return read_amount(text, rates, (double)SDXI_ALWAYS, &rule->rate) ||
               refuse(p, "rate must be from 0 to 1, or from 0%% to 100%%");
    case SDXI_FIELD_TIME:
        return read_amount(text, times, MAX_DELAY_S * (double)SDXI_NS_PER_S,
                           &rule->ns) ||
               refuse(p, "time must be in ns, us, ms or s, and at most %ds",
                      MAX_DELAY_S);
    default:
        drop_suffix(text, "/s");
        return (read_amount(text, sizes, (double)SDXI_BIT(40), &rule->bps) &&
                rule->bps) ||
               refuse(p, "bps must be bytes a second, from 1 to 1024G, with "
                         "a unit such as k, MB or GiB");
    }
}

static bool refuse_field(struct parser *p, const char *name)
{
    const struct action *action = &actions[p->rule->action];
    const char *names[SDXI_COUNT(field_names)];
    char reason[RULE_BYTES];
    size_t count = 0;
    int len = snprintf(reason, sizeof(reason),
                       "'%.64s' is not a field of %s, which takes", name,
                       action->name);

    for (size_t i = 0; i < SDXI_COUNT(field_names); i++) {
        if (!(action->takes & SDXI_BIT(i)))
            continue;
        len += snprintf(reason + len, sizeof(reason) - len, "%s %s",
                        count ? "," : "", field_names[i]);
        names[count++] = field_names[i];
    }
    return refuse_word(p, reason, name, names, count);
}

static bool parse_field(struct parser *p, char *text)
{
    struct sdxi_rule *rule = p->rule;
    const char *name = split(&text, '=');
    unsigned int field = 0;

    for (size_t i = 0; i < SDXI_COUNT(field_names); i++)
        if (same(field_names[i], name))
            field = SDXI_BIT(i);
    if (!(actions[rule->action].takes & field))
        return refuse_field(p, name);
    if (!text)
        return refuse(p, "%s needs '=' and a value", name);
    if (rule->fields & field)
        return refuse(p, "%s is given twice", name);
    rule->fields |= field;
    return parse_value(p, field, trim(text));
}

static bool check_fields(struct parser *p)
{
    const struct action *action = &actions[p->rule->action];
    unsigned int fields = p->rule->fields;

    if (action->needs & ~fields)
        return refuse(p, "%s needs %s", action->name,
                      field_names[__builtin_ctz(action->needs)]);
    if (fields & SDXI_FIELD_NTH && fields & SDXI_FIELD_RATE)
        return refuse(p, "give nth or rate, not both");
    if (fields & SDXI_FIELD_SEED && !(fields & SDXI_FIELD_RATE))
        return refuse(p, "seed needs rate");
    if (fields & SDXI_FIELD_STATE && fields != SDXI_FIELD_STATE)
        return refuse(p, "state goes with no other field");
    return true;
}

static bool refuse_action(struct parser *p, const char *name)
{
    const char *names[SDXI_COUNT(actions)];

    for (size_t i = 0; i < SDXI_COUNT(actions); i++)
        names[i] = actions[i].name;
    return refuse_word(p,
                       "it must start with fail, hold, delay, throttle, "
                       "drop-irq, fatal or pcie-error",
                       name, names, SDXI_COUNT(names));
}

static bool parse_rule(struct parser *p, char *text)
{
    const char *name = split(&text, ':');
    size_t action = 0;

    while (!same(actions[action].name, name))
        if (++action == SDXI_COUNT(actions))
            return refuse_action(p, name);

    *p->rule = (struct sdxi_rule){
        .action = action,
        .cxts = {0, UINT32_MAX},
        .vectors = {0, UINT32_MAX},
        .rate = SDXI_ALWAYS,
        .severity = SDXI_PCIE_FATAL,
    };
    while (text)
        if (!parse_field(p, split(&text, ':')))
            return false;
    /* Losing the admin context ends most experiments, so it has to be named. */
    if (!(p->rule->fields & SELECTORS))
        p->rule->cxts.first = SDXI_ADMIN_CXT + 1;
    return check_fields(p);
}

/* A rule ends at ';', or at the end of a line that does not clearly go on. */
static size_t rule_length(const char *text)
{
    size_t len = 0;

    for (char last = ':'; text[len] && text[len] != ';'; len++) {
        if (!isspace((unsigned char)text[len]))
            last = text[len];
        else if (text[len] == '\n' && !strchr(":=", last) &&
                 !strchr(":=", text[len + strspn(text + len, " \t\r\n")]))
            break;
    }
    return len;
}

bool sdxi_rules_parse(struct sdxi_rules *rules, const char *text,
                      const struct sdxi_fn *fn, char *why, size_t size)
{
    struct parser p = {.fn = fn, .why = why, .why_size = size};

    rules->count = 0;
    if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        text += strlen(BYTE_ORDER_MARK);
    while (*text) {
        size_t len = rule_length(text);
        char copy[RULE_BYTES], *rule;

        snprintf(copy, sizeof(copy), "%.*s", (int)sdxi_min(len, RULE_BYTES),
                 text);
        rule = trim(copy);
        snprintf(p.text, sizeof(p.text), "%s", rule);
        text += len + (text[len] == ';');
        if (len >= RULE_BYTES) {
            snprintf(why, size, "a rule has at most %d characters",
                     RULE_BYTES - 1);
            return false;
        }
        if (!*rule)
            continue;
        if (rules->count == SDXI_MAX_RULES)
            return refuse(&p, "there can be at most %d rules", SDXI_MAX_RULES);
        p.rule = &rules->list[rules->count++];
        if (!parse_rule(&p, rule))
            return false;
    }
    return true;
}
