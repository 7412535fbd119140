/* SPDX-License-Identifier: MIT */
/* The software function's driver and thread. See software.h. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "memory.h"
#include "software.h"

#define FIXED_GROUPS (SDXI_OPB_ATOMIC | SDXI_OPB_INTR)
#define INTR_AKEY    2

/* How long a doorbell waits for the end of a turn, if the engine watches it. */
#define TURN_WAIT_NS (100 * NS_PER_MS)

static void fill_tables(struct software *s, uint32_t entries)
{
    struct tables *t = &s->tables;

    t->l2[SDXI_L2_INDEX(SOFTWARE_CXT)].lv01_ptr =
        sdxi_to_le(64, offsetof(struct tables, l1) | SDXI_L2_VL);
    t->l1[SDXI_L1_INDEX(SOFTWARE_CXT)] = (struct sdxi_cxt_l1_ent){
        .cxt_ctl_ptr = sdxi_to_le(64, offsetof(struct tables, ctl) |
                                          SDXI_L1_VL | SDXI_L1_PV),
        .akey_ptr = sdxi_to_le(64, offsetof(struct tables, akeys)),
        .misc = sdxi_to_le(
            32, SDXI_PUT(SDXI_L1_CXT_PASID, SOFTWARE_PASID) |
                    SDXI_PUT(SDXI_L1_MAX_BUFFER, SDXI_MAX_BUFFER_LIMIT)),
        .opb_000_enb = sdxi_to_le(32, s->context.groups.granted),
    };
    t->ctl = (struct sdxi_cxt_ctl){
        .ds_ring_ptr =
            sdxi_to_le(64, sdxi_addr(s->ring->slots) | SDXI_CXT_CTL_VL),
        .ds_ring_sz = sdxi_to_le(32, entries),
        .cxt_sts_ptr = sdxi_to_le(64, sdxi_addr(&s->ring->sts)),
        .write_index_ptr = sdxi_to_le(64, sdxi_addr(&s->ring->write_index)),
    };
}

static void write_register(struct software *s, uint64_t offset, uint64_t value)
{
    sdxi_fn_write(s->fn, offset, value, sizeof(value));
}

static enum sdxi_fn_gsv function_state(struct software *s)
{
    return SDXI_GET(SDXI_STS0_FN_GSV, sdxi_fn_read(s->fn, SDXI_MMIO_STS0, 8));
}

/*
 * No admin context is needed. A context runs if memory says so when it is rung,
 * and the only one stops with its function.
 */
static void activate(struct software *s)
{
    uint32_t groups = s->context.groups.granted;

    write_register(s, SDXI_MMIO_CTL2,
                   sdxi_fn_read(s->fn, SDXI_MMIO_CTL2, 8) |
                       SDXI_PUT(SDXI_CTL2_OPB_000_AVL, groups));
    write_register(s, SDXI_MMIO_CXT_L2, offsetof(struct tables, l2));
    write_register(s, SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE);
}

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){
        .tv_sec = (time_t)(ns / NS_PER_S),
        .tv_nsec = (long)(ns % NS_PER_S),
    };
}

/* Returns whether the semaphore was posted in time. */
static bool wait_until(sem_t *sem, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);

    return !TEMP_FAILURE_RETRY(
        deadline_ns == SDXI_NEVER
            ? sem_wait(sem)
            : sem_clockwait(sem, CLOCK_MONOTONIC, &deadline));
}

/*
 * Gives the engine a turn, and then sleeps if it is idle. Returns false once
 * the context has ended.
 */
static bool take_turn(struct software *s)
{
    enum sdxi_fn_gsv state;
    enum command command;
    bool busy;

    /* This turn answers all that has been posted so far. */
    while (sem_trywait(&s->wakeup) == 0)
        continue;
    command = load_once(&s->command);
    if (command == COMMAND_QUIT)
        return false;

    store_once(&s->cpu, sched_getcpu());
    take_turn_lock(s);
    if (command == COMMAND_STOP && function_state(s) == SDXI_GSV_ACTIVE)
        write_register(s, SDXI_MMIO_CTL0, SDXI_GSRV_STOP_SF);
    busy = sdxi_fn_run(s->fn);
    state = function_state(s);
    drop_turn_lock(s);
    if (state == SDXI_GSV_ERROR)
        software_host_ops.report(
            s,
            &(struct sdxi_report){.kind = SDXI_REPORT_FAULT,
                                  .message = "the function is in GSV_ERROR"});
    if (state == SDXI_GSV_ERROR || state == SDXI_GSV_STOP ||
        ring_state(s->ring) == SDXI_CXTV_ERR_FN)
        return false;

    if (!busy)
        wait_until(&s->wakeup, sdxi_fn_deadline(s->fn));
    return true;
}

static void run_function(void *data)
{
    struct software *s = data;

    s->tid = gettid();
    while (take_turn(s))
        continue;
    /* Unlike a close, this hangs up even while a forked child has the fds. */
    shutdown(s->peer_fd, SHUT_RDWR);
    sem_post(&s->stopped);
    while (load_once(&s->command) != COMMAND_QUIT)
        wait_until(&s->wakeup, SDXI_NEVER);
}

static int stop_function(struct software *s, enum command command,
                         unsigned int timeout_ms)
{
    store_once(&s->command, command);
    sem_post(&s->wakeup);
    if (!s->has_stopped)
        s->has_stopped =
            wait_until(&s->stopped, now_ns() + timeout_ms * NS_PER_MS);
    return s->has_stopped ? 0 : -ETIMEDOUT;
}

/*
 * The kernel often wakes the thread on the CPU of its submitter. A spin there
 * would only hold up the work that it waits for.
 */
static void software_share_cpu(struct context *cxt)
{
    if (load_once(&software_of(cxt)->cpu) == sched_getcpu())
        sched_yield();
}

static void software_make_way(struct context *cxt)
{
    thread_make_way(&software_of(cxt)->thread);
}

/*
 * Shows the engine a doorbell write between two turns. Returns false if a turn
 * does not end, since it may be stuck on a page that the caller is to provide.
 */
static bool show_doorbell(struct software *s, uint64_t value)
{
    PROTECT_CALLER();
    struct timespec deadline = timespec_of(now_ns() + TURN_WAIT_NS);
    bool locked;

    if (pthread_mutex_clocklock(&s->gate, CLOCK_MONOTONIC, &deadline))
        return false;
    locked = !pthread_mutex_clocklock(&s->turn, CLOCK_MONOTONIC, &deadline);
    pthread_mutex_unlock(&s->gate);
    if (locked) {
        sdxi_fn_write_doorbell(s->fn, SOFTWARE_CXT, value, sizeof(value));
        drop_turn_lock(s);
    }
    return locked;
}

/* The submitter may go on to poll memory, and not call the library again. */
static void software_ring(struct context *cxt, sdxi_le64 write_index)
{
    struct software *s = software_of(cxt);

    if (!sdxi_fn_watches_doorbells(s->fn) ||
        !show_doorbell(s, sdxi_from_le(64, write_index)))
        sdxi_fn_doorbell(s->fn, SOFTWARE_CXT);
    sem_post(&s->wakeup);
    software_make_way(cxt);
}

static int software_stop(struct context *cxt, unsigned int timeout_ms)
{
    return stop_function(software_of(cxt), COMMAND_STOP, timeout_ms);
}

static int software_close(struct context *cxt, bool forked)
{
    struct software *s = software_of(cxt);

    if (s->has_thread && !forked) {
        /* A thread that is stuck on a page keeps all that it uses. */
        if (stop_function(s, COMMAND_QUIT, SDXI_DEFAULT_TIMEOUT_MS)) {
            pthread_detach(s->thread.id);
            return -ETIMEDOUT;
        }
        pthread_join(s->thread.id, NULL);
        if (s->repeats)
            log_line("strict: repeats that were not shown: %llu",
                     (unsigned long long)s->repeats);
    }
    if (s->event_fd >= 0)
        close(s->event_fd);
    if (cxt->fd >= 0) {
        close(cxt->fd);
        close(s->peer_fd);
    }
    for (unsigned int i = 0; i < SDXI_USER_AKEYS; i++)
        attachment_close(&s->attachments[i], forked);
    sdxi_fn_free(s->fn);
    free(s);
    return 0;
}

static const char *software_reason(struct context *cxt)
{
    return __atomic_load_n(&software_of(cxt)->reason, __ATOMIC_ACQUIRE)
               ?: "an operation was unfinished when the context stopped";
}

static int software_grant(struct context *cxt, int event_fd)
{
    return grant_create(event_fd);
}

/* The software function is in no group, so it can reach no RKey. */
static int software_import(struct context *cxt, uint16_t sfunc, uint16_t rkey)
{
    return -EOPNOTSUPP;
}

static const struct context_ops software_ops = {
    .ring = software_ring,
    .share_cpu = software_share_cpu,
    .make_way = software_make_way,
    .stop = software_stop,
    .close = software_close,
    .read_keys = software_read_keys,
    .describe_akey = software_describe_akey,
    .reason = software_reason,
    .grant = software_grant,
    .attach = software_attach,
    .import = software_import,
    .detach = software_detach,
};

static int open_fds(struct software *s, int event_fd)
{
    int fds[2], err = open_socket_pair(SOCK_STREAM, fds);

    if (err)
        return explain(NULL, err, "cannot create the context's fd: %m");
    s->context.fd = fds[0];
    s->peer_fd = fds[1];
    if (event_fd < 0)
        return 0;
    /* The thread has its own fd, as it may outlive a close that times out. */
    s->event_fd = fcntl(event_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (s->event_fd < 0)
        return explain(NULL, -errno, "cannot duplicate the eventfd: %m");
    return 0;
}

static int inject(struct software *s, const char *rules)
{
    char why[256];

    if (!rules || sdxi_fn_inject(s->fn, rules, why, sizeof(why)))
        return 0;
    log_line("SDXI_INJECT: %s", why);
    return explain(NULL, -EINVAL, "SDXI_INJECT: %s", why);
}

static int start_function(struct software *s)
{
    int err;

    s->thread = (struct thread){
        .name = "sdxi-software",
        .work = run_function,
        .data = s,
    };
    err = thread_start(&s->thread);
    s->has_thread = !err;
    if (err == -EAGAIN && sched_getscheduler(0) == SCHED_DEADLINE)
        return explain(NULL, err,
                       "a SCHED_DEADLINE thread cannot start the software "
                       "function's thread without SCHED_FLAG_RESET_ON_FORK");
    if (err)
        return explain(NULL, err,
                       "cannot start the software function's thread: %m");
    return 0;
}

/* What a new software function is to be like. */
struct plan {
    struct sdxi_config config;
    const enum akey *keys;
    uint32_t fixed_groups; /* The groups of SDXI 1.0 to grant. */
    const char *rules;     /* They are for sdxi_fn_inject(), or null. */
};

/* Returns the type of the group, or 0 if the function lacks it. */
static unsigned int grant_group(struct software *s,
                                const struct sdxi_guid *guid)
{
    struct op_groups *groups = &s->context.groups;
    unsigned int type = sdxi_fn_discover(s->fn, guid);

    if (type) {
        add_group(groups, type, guid);
        groups->granted |= SDXI_BIT(type);
    }
    return type;
}

static void grant_groups(struct software *s, const struct plan *plan)
{
    struct op_groups *groups = &s->context.groups;

    groups->granted = plan->fixed_groups;
    add_fixed_groups(groups, plan->fixed_groups);
    grant_group(s, &(struct sdxi_guid)SDXI_GUID_CRC);
    groups->plugin = plan->config.plugin;
    if (groups->plugin)
        groups->plugin_type = grant_group(s, &groups->plugin->guid);
}

/* Makes an engine and activates it. Returns false if memory runs out. */
static bool make_engine(struct software *s, const struct plan *plan,
                        uint32_t entries)
{
    struct sdxi_config config = plan->config;

    config.version = SDXI_VERSION_1_1;
    config.no_qos = true;
    /*
     * A switch may bring the grant of the minimal group, which has its own bit.
     */
    config.atomics = plan->fixed_groups & SDXI_OPB_ATOMIC
                         ? SDXI_ATOMICS_FULL
                         : SDXI_ATOMICS_MINIMAL;
    config.contexts = SOFTWARE_CXT + 1;
    config.vectors = SDXI_USER_AKEYS;
    config.max_buffer = SDXI_MAX_BUFFER_LIMIT;
    config.max_ds_ring_sz = SDXI_MAX_RING_SZ_LIMIT;
    s->fn = sdxi_fn_new(&config, &software_host_ops, s, NULL, 0);
    if (!s->fn)
        return false;
    grant_groups(s, plan);
    fill_tables(s, entries);

    /*
     * The worst case has shuffled the types by now. It pauses here, as the
     * first doorbell must not find the function still in GSV_INIT.
     */
    sdxi_fn_set_worst_case(s->fn, false, 0);
    activate(s);
    return sdxi_fn_set_worst_case(s->fn, config.worst_case,
                                  config.worst_case_seed);
}

static int create(const struct sdxi_client *c, const struct plan *plan,
                  struct context **cxt)
{
    struct software *s = calloc(1, sizeof(*s));
    int err;

    if (!s)
        return explain(NULL, -ENOMEM, "cannot allocate the context: %m");
    s->context = (struct context){&software_ops, .fd = -1, .software = true};
    s->ring = c->ring;
    /* The size is rounded up, as the engine asks for the rest of a page. */
    s->ring_bytes =
        (ring_bytes(c) + SDXI_PAGE_SIZE - 1) / SDXI_PAGE_SIZE * SDXI_PAGE_SIZE;
    s->event_fd = -1;
    pthread_mutex_init(&s->gate, NULL);
    pthread_mutex_init(&s->turn, NULL);
    sem_init(&s->wakeup, 0, 0);
    sem_init(&s->stopped, 0, 0);
    software_write_keys(s, plan->keys);
    *cxt = &s->context;

    if (!make_engine(s, plan, c->entries))
        return explain(NULL, -ENOMEM, "cannot allocate the function: %m");
    err = memory_check_support();
    if (err)
        return explain(NULL, err,
                       "the software function needs process_vm_readv(): %m");
    return inject(s, plan->rules) ?: open_fds(s, c->event_fd) ?: start_function(s);
}

/* Returns the type under which a group is granted, or 0. */
static uint8_t granted_type(const struct op_groups *groups,
                            const struct sdxi_guid *guid)
{
    unsigned int type = type_of_group(groups, guid);

    return is_granted(groups, type) ? type : 0;
}

/*
 * The ring may hold descriptors of any granted type. Each type must therefore
 * mean the same group as before, or none at all.
 */
int software_prepare(const struct sdxi_client *c, const enum akey *keys,
                     struct context **cxt)
{
    const struct op_groups *old = groups_of(c);
    const struct sdxi_plugin *plugin = old->plugin;
    struct plan plan = {
        .keys = keys,
        .fixed_groups = old->granted & ~DISCOVERED_GROUPS,
    };
    uint8_t *types = plan.config.types;

    if (!c->context->software && setting_plugin(c, &plugin))
        return -EINVAL;
    types[SDXI_DISCOVERED_CRC] =
        granted_type(old, &(struct sdxi_guid)SDXI_GUID_CRC);
    types[SDXI_DISCOVERED_PLUGIN] =
        plugin ? granted_type(old, &plugin->guid) : 0;
    plan.config.no_crc = !types[SDXI_DISCOVERED_CRC];
    plan.config.plugin = types[SDXI_DISCOVERED_PLUGIN] ? plugin : NULL;
    return create(c, &plan, cxt);
}

int software_open(struct sdxi_client *c)
{
    enum akey keys[SDXI_USER_AKEYS] = {[SDXI_AKEY_SELF] = AKEY_SELF};
    struct plan plan = {
        .keys = keys,
        .fixed_groups = FIXED_GROUPS,
        .rules = secure_getenv("SDXI_INJECT"),
    };
    struct sdxi_config *config = &plan.config;

    if (setting_switch("SDXI_STRICT", &config->strict) ||
        setting_seed("SDXI_REORDER", &config->reorder, &config->reorder_seed) ||
        setting_seed("SDXI_WORST_CASE", &config->worst_case,
                     &config->worst_case_seed) ||
        setting_plugin(NULL, &config->plugin))
        return -EINVAL;

    if (c->event_fd >= 0) {
        c->intr_akey = INTR_AKEY;
        keys[INTR_AKEY] = AKEY_INTERRUPT;
    }
    c->max_buffer = SDXI_BUFFER_BYTES(SDXI_MAX_BUFFER_LIMIT);
    c->atomic_completion = true;
    c->ring->sts.state = SDXI_CXTV_RUN;
    return create(c, &plan, &c->context);
}
