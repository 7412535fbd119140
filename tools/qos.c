/* SPDX-License-Identifier: MIT */
/*
 * The commands for AMD's QoS group. The driver checks the rules, and these
 * commands pass on its reasons.
 */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <sdxi/ioctl.h>
#include <sdxi/qos.h>
#include <sdxi/regs.h>

#include "sdxictl.h"

#define MAX_POOLS (SDXI_QOS_MAX_POOLS + 1)
#define NOT_GIVEN (-2)

struct report {
    struct sdxi_qos_report start;
    uint8_t active[MAX_POOLS / CHAR_BIT];
};

/* This is what the command line asks for. */
static struct {
    uint16_t pool;
    int64_t max, min;
    struct sdxi_qos_fnupd_in member;
} wanted;

static struct sdxi_admin_vendor_args vendor_args(uint32_t op)
{
    static const struct sdxi_guid guid = SDXI_GUID_AMD_QOS;
    struct sdxi_admin_vendor_args args = {.argsz = sizeof(args), .op = op};

    memcpy(args.guid, &guid, sizeof(args.guid));
    return args;
}

/* A function that cannot be opened counts, so that its error is reported. */
static bool has_qos(const char *function)
{
    struct sdxi_admin_vendor_args args = vendor_args(0);

    return request(function, SDXI_ADMIN_VENDOR, &args) != EOPNOTSUPP;
}

/* This and all that follows report a failure, and then return false. */
static bool ask(const char *function, enum sdxi_qos_op op, const void *in,
                size_t in_size, void *out, size_t out_size)
{
    struct sdxi_reason_args reason = {.argsz = sizeof(reason)};
    struct sdxi_admin_vendor_args args = vendor_args(op);
    int fd = open_device(function), error;

    if (fd < 0)
        return complain(function, errno);
    args.in_uptr = (uintptr_t)in;
    args.in_size = in_size;
    args.out_uptr = (uintptr_t)out;
    args.out_size = out_size;
    error = ioctl(fd, SDXI_ADMIN_VENDOR, &args) ? errno : 0;
    /* After any other error, the reason is not about this request. */
    if (error == EINVAL || error == ENOENT || error == EEXIST ||
        error == EOPNOTSUPP)
        ioctl(fd, SDXI_GET_REASON, &reason);
    close(fd);

    if (reason.text[0])
        warnx("%s: %s", function, reason.text);
    else if (error)
        complain(function, error);
    return !error;
}

static bool query(const char *function, struct sdxi_qos_tel_in in,
                  struct report *report)
{
    *report = (struct report){0};
    return ask(function, SDXI_QOS_OP_TEL, &in, sizeof(in), report,
               sizeof(*report));
}

static bool query_pools(const char *function, enum sdxi_qos_query what,
                        uint16_t pool, struct report *report)
{
    struct sdxi_qos_tel_in in = {.query = what, .pool_num = pool};

    return query(function, in, report);
}

static bool is_active(const struct report *report, unsigned int pool)
{
    return report->active[pool / CHAR_BIT] >> pool % CHAR_BIT & 1;
}

/*
 * A device's pools, each with a stream that collects the names of its members.
 */
struct survey {
    const char *function;
    unsigned int last_cxt;
    struct pool {
        struct sdxi_qos_report report;
        unsigned int unfound; /* how many of its contexts are yet to be found */
        FILE *members;        /* This is null unless the pool is active. */
        char *text;
        size_t size;
    } pools[MAX_POOLS];
};

/* Returns the pool of a function or a context, or -1 on a failure. */
static int pool_of(const struct survey *survey, struct sdxi_qos_tel_in target)
{
    struct report report;

    target.query = SDXI_QOS_QUERY_ASSIGNMENT;
    if (!query(survey->function, target, &report))
        return -1;
    return sdxi_from_le(16, report.start.assignment.pool_num) % MAX_POOLS;
}

/* Names a member as qos join takes it. A first context of -1 means none. */
static void add_member(struct survey *survey, int pool,
                       struct sdxi_qos_tel_in target, int first, int last)
{
    FILE *members = survey->pools[pool].members;

    /* Somebody may have created the pool in the meantime. */
    if (!members)
        return;
    fprintf(members, "%s%s", ftell(members) ? "," : "", survey->function);
    if (target.flags & SDXI_QOS_FLAG_VF)
        fprintf(members, "v%u", target.vf_num);
    if (first >= 0)
        fprintf(members, ":%d", first);
    if (last > first)
        fprintf(members, "-%d", last);
}

static bool has_contexts_outside(const struct survey *survey, int own)
{
    for (int pool = 0; pool < (int)MAX_POOLS; pool++)
        if (pool != own && survey->pools[pool].unfound)
            return true;
    return false;
}

/* No report lists contexts, so this asks about each while any are elsewhere. */
static bool find_members(struct survey *survey, struct sdxi_qos_tel_in target)
{
    int own = pool_of(survey, target), run = own, first = 0;
    bool done = false;

    if (own < 0)
        return false;
    add_member(survey, own, target, -1, -1);

    target.flags |= SDXI_QOS_FLAG_CXT;
    for (int id = 0; !done; id++) {
        int pool;

        done = id > (int)survey->last_cxt || !has_contexts_outside(survey, own);
        target.cxt_num = id;
        pool = done ? own : pool_of(survey, target);
        if (pool < 0)
            return false;
        if (pool != own && survey->pools[pool].unfound)
            survey->pools[pool].unfound--;
        if (pool == run)
            continue;
        if (run != own)
            add_member(survey, run, target, first, id - 1);
        run = pool;
        first = id;
    }
    return true;
}

/* A function that can have no VFs lacks the attribute. */
static unsigned long count_vfs(const char *function)
{
    char path[PATH_MAX], text[16] = "";
    FILE *file;

    snprintf(path, sizeof(path), CLASS_DIR "/%s/device/sriov_numvfs", function);
    file = fopen(path, "re");
    if (!file)
        return 0;
    if (!fgets(text, sizeof(text), file))
        text[0] = '\0';
    fclose(file);
    return strtoul(text, NULL, 10);
}

static bool take_survey(struct survey *survey)
{
    struct sdxi_dev_info_args info = {.argsz = sizeof(info)};
    const char *function = survey->function;
    unsigned long vfs = count_vfs(function);
    int error = request(function, SDXI_GET_DEV_INFO, &info);
    struct sdxi_qos_tel_in target = {0};
    struct report active, report;
    bool ok;

    if (error)
        return complain(function, error);
    survey->last_cxt = SDXI_GET(SDXI_CAP1_MAX_CXT, info.cap1);
    if (!query_pools(function, SDXI_QOS_QUERY_ACTIVE_POOLS, 0, &active))
        return false;
    for (unsigned int i = 0; i < MAX_POOLS; i++) {
        struct pool *pool = &survey->pools[i];

        if (!is_active(&active, i))
            continue;
        if (!query_pools(function, SDXI_QOS_QUERY_POOL, i, &report))
            return false;
        pool->report = report.start;
        pool->unfound = sdxi_from_le(16, report.start.pool.contexts);
        /* The highest count stands for any number. */
        if (pool->unfound == UINT16_MAX)
            pool->unfound = UINT_MAX;
        pool->members = checked(open_memstream(&pool->text, &pool->size));
    }

    ok = find_members(survey, target);
    target.flags = SDXI_QOS_FLAG_VF;
    for (; ok && target.vf_num < vfs; target.vf_num++)
        ok = find_members(survey, target);
    return ok;
}

static bool show(struct libscols_table *table, const char *function)
{
    struct survey *survey = checked(calloc(1, sizeof(*survey)));
    struct report device;
    bool ok;

    survey->function = function;
    ok = query_pools(function, SDXI_QOS_QUERY_DEVICE, 0, &device) &&
         take_survey(survey);
    for (unsigned int i = 0; i < MAX_POOLS; i++) {
        struct pool *pool = &survey->pools[i];

        if (!pool->members)
            continue;
        fclose(pool->members);
        if (ok) {
            struct row row = add_row(table, function);

            add_cell(&row, "%u",
                     sdxi_from_le(32, device.start.device.device_maxbw));
            add_cell(&row, "%u", i);
            add_cell(&row, "%u", sdxi_from_le(32, pool->report.pool.maxbw));
            add_cell(&row, "%u", sdxi_from_le(32, pool->report.pool.minbw));
            add_cell(&row, "%s", pool->text);
        }
        free(pool->text);
    }
    free(survey);
    return ok;
}

const struct command qos_command = {
    .name = "qos",
    .summary = "show the limit and the pools of bandwidth, in MB/s",
    .columns =
        (const struct column[]){
            {"LIMIT", SCOLS_JSON_NUMBER},
            {"POOL", SCOLS_JSON_NUMBER},
            {"MAX", SCOLS_JSON_NUMBER},
            {"MIN", SCOLS_JSON_NUMBER},
            {"MEMBERS", SCOLS_JSON_STRING},
            {0},
        },
    .suits = has_qos,
    .run = show,
};

/* To have no ceiling is to have the highest that the device allows. */
static bool resolve_ceiling(const char *function, int64_t max, uint32_t *mbps)
{
    struct sdxi_qos_cap cap = {0};

    if (!ask(function, SDXI_QOS_OP_CAP, NULL, 0, &cap, sizeof(cap)))
        return false;
    *mbps = max >= 0 ? max : sdxi_from_le(32, cap.max_device_maxbw);
    return true;
}

static void take_limit(struct arguments *arguments)
{
    wanted.max = parse_bandwidth(next_word(arguments, "a bandwidth"));
}

static bool set_limit(struct libscols_table *table, const char *function)
{
    struct sdxi_qos_devupd_in in;

    return resolve_ceiling(function, wanted.max, &in.device_maxbw) &&
           ask(function, SDXI_QOS_OP_DEVUPD, &in, sizeof(in), NULL, 0);
}

const struct command qos_limit_command = {
    .name = "qos limit",
    .operands = "RATE",
    .summary = "limit a whole device",
    .parse = take_limit,
    .suits = has_qos,
    .run = set_limit,
};

static void take_pool(struct arguments *arguments)
{
    wanted.pool = parse_number(next_word(arguments, "a pool"), "pool");
}

static void take_pool_and_rates(struct arguments *arguments)
{
    take_pool(arguments);
    wanted.max = arguments->max ? parse_bandwidth(arguments->max) : NOT_GIVEN;
    wanted.min = arguments->min ? parse_bandwidth(arguments->min) : NOT_GIVEN;
    arguments->max = arguments->min = NULL;
}

/*
 * What is not given stays as it is. A new pool has no ceiling and no reserve.
 */
static bool set_pool(struct libscols_table *table, const char *function)
{
    struct sdxi_qos_poolupd_in in = {
        .pool_num = wanted.pool,
        .operation = SDXI_QOS_CREATE,
        .pool_minbw = wanted.min > 0 ? wanted.min : 0,
    };
    struct report report;

    if (!resolve_ceiling(function, wanted.max, &in.pool_maxbw) ||
        !query_pools(function, SDXI_QOS_QUERY_ACTIVE_POOLS, 0, &report))
        return false;
    if (wanted.pool < MAX_POOLS && is_active(&report, wanted.pool)) {
        if (!query_pools(function, SDXI_QOS_QUERY_POOL, wanted.pool, &report))
            return false;
        in.operation = SDXI_QOS_UPDATE;
        if (wanted.max == NOT_GIVEN)
            in.pool_maxbw = sdxi_from_le(32, report.start.pool.maxbw);
        if (wanted.min == NOT_GIVEN)
            in.pool_minbw = sdxi_from_le(32, report.start.pool.minbw);
    }
    return ask(function, SDXI_QOS_OP_POOLUPD, &in, sizeof(in), NULL, 0);
}

const struct command qos_pool_command = {
    .name = "qos pool",
    .operands = "POOL",
    .summary = "create or change a pool, with --max and --min",
    .parse = take_pool_and_rates,
    .suits = has_qos,
    .run = set_pool,
};

static bool destroy_pool(struct libscols_table *table, const char *function)
{
    struct sdxi_qos_poolupd_in in = {
        .pool_num = wanted.pool,
        .operation = SDXI_QOS_DESTROY,
    };

    return ask(function, SDXI_QOS_OP_POOLUPD, &in, sizeof(in), NULL, 0);
}

const struct command qos_destroy_command = {
    .name = "qos destroy",
    .operands = "POOL",
    .summary = "destroy a pool, and move its members to pool 0",
    .parse = take_pool,
    .suits = has_qos,
    .run = destroy_pool,
};

/* Ends a text at a separator, and returns what followed it, or null. */
static char *split_off(char *text, char separator)
{
    strsep(&text, (char[]){separator, '\0'});
    return text;
}

/* The request goes to the PF, so a VF may be bound to any driver. */
static void take_member(struct arguments *arguments)
{
    struct sdxi_qos_fnupd_in *in = &wanted.member;
    char *name, *vf, *first, *last;

    take_pool(arguments);
    in->pool_num = wanted.pool;
    name = basename(next_word(arguments, "a member, such as sdxi0v1"));
    first = split_off(name, ':');
    vf = split_off(name, 'v');
    arguments->function = name;
    if (vf) {
        in->flags |= SDXI_QOS_FLAG_VF;
        in->vf_num = parse_number(vf, "VF");
    }
    if (first) {
        last = split_off(first, '-');
        in->flags |= SDXI_QOS_FLAG_CXT;
        in->cxt_start = parse_number(first, "context");
        in->cxt_end = parse_number(last ?: first, "context");
    }
}

static bool join(struct libscols_table *table, const char *function)
{
    return ask(function, SDXI_QOS_OP_FNUPD, &wanted.member,
               sizeof(wanted.member), NULL, 0);
}

const struct command qos_join_command = {
    .name = "qos join",
    .operands = "POOL MEMBER",
    .summary = "move a function, or some of its contexts, to a pool",
    .parse = take_member,
    .run = join,
};
