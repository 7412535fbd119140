/* SPDX-License-Identifier: MIT */
/* dut.h on the bare engine, with flat memory that ignores PASIDs. */
#include "host.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "core/function.h"

#define ENDLESS_PERIOD SDXI_SLICE_BYTES

/* Far more than any test needs: an engine that gets here is spinning. */
#define MAX_TURNS 500000

enum quirk {
    QUIRK_PLAIN,
    QUIRK_AGAIN,
    QUIRK_WAIT,
    QUIRK_ONE_PAGE,
    QUIRK_NO_POINTER,
    QUIRK_RELOAD,
    QUIRKS = 12, /* the rest are plain too */
};

bool host_is_erratic;
uint64_t host_worst_case_seed;

static uint8_t *locate(struct dut *dut, uint64_t addr, uint64_t *room)
{
    if (addr - DUT_RAM_BASE < DUT_RAM_BYTES) {
        *room = DUT_RAM_BASE + DUT_RAM_BYTES - addr;
        return dut->ram + (addr - DUT_RAM_BASE);
    }
    *room = ENDLESS_PERIOD - addr % ENDLESS_PERIOD;
    return addr - ENDLESS < ENDLESS_BYTES ? dut->endless + addr % ENDLESS_PERIOD
                                          : NULL;
}

static enum quirk next_quirk(struct dut *dut)
{
    return dut->quirks ? g_rand_int_range(dut->quirks, 0, QUIRKS) : QUIRK_PLAIN;
}

static bool is_trapped(const struct trap *trap,
                       const struct sdxi_access *access)
{
    return access->addr >= trap->start && access->addr < trap->end &&
           (access->write || !trap->writes_only);
}

static enum sdxi_status answer(struct dut *dut, struct sdxi_access *access,
                               enum quirk quirk)
{
    uint64_t room;

    g_assert_true(access->len && access->len <= access->ahead);
    if (dut->no_bus_master) {
        access->why = "bus mastering is off";
        return SDXI_FAILED;
    }
    if (access->peek && dut->watch_peek)
        dut->watch_peek(dut, access);
    if (access->peek)
        return !is_trapped(&dut->trap, access) &&
                       locate(dut, access->addr, &room)
                   ? SDXI_DONE
                   : SDXI_FAILED;
    dut->accesses++;
    if (dut->watch)
        dut->watch(dut, access);
    if (is_trapped(&dut->trap, access)) {
        dut->trap.hits++;
        access->untranslatable = dut->trap.untranslatable;
        return dut->trap.status;
    }
    if (quirk == QUIRK_AGAIN)
        return SDXI_AGAIN;
    if (quirk == QUIRK_WAIT) {
        struct dut *origin = access->origin;

        sdxi_fn_wake(origin->fn, access->task);
        return SDXI_WAIT;
    }
    return locate(dut, access->addr, &room) ? SDXI_DONE : SDXI_FAILED;
}

static enum sdxi_status map(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    struct dut *dut = host;
    enum quirk quirk = next_quirk(dut);
    uint64_t room;

    mapping->ptr = locate(dut, access->addr, &room);
    if (quirk == QUIRK_ONE_PAGE ||
        (access->addr < dut->trap.end &&
         access->addr + access->len > dut->trap.start))
        room = PAGE - access->addr % PAGE;
    if (quirk == QUIRK_NO_POINTER || is_trapped(&dut->trap, access))
        mapping->ptr = NULL;
    mapping->len = MIN(access->len, room);
    return answer(dut, access, quirk);
}

static enum sdxi_status transfer(void *host, struct sdxi_access *access,
                                 void *buf)
{
    struct dut *dut = host;
    enum sdxi_status status = answer(dut, access, next_quirk(dut));
    uint64_t room;
    uint8_t *ptr = locate(dut, access->addr, &room);

    g_assert_cmpuint(access->addr % PAGE + access->len, <=, PAGE);
    if (sdxi_fn_turn_is_cancelled(((struct dut *)access->origin)->fn))
        return SDXI_AGAIN;
    if (status)
        return status;
    if (!ptr)
        return SDXI_FAILED;
    memcpy(access->write ? ptr : buf, access->write ? buf : ptr, access->len);
    return SDXI_DONE;
}

static void note_write(struct dut *dut, uint64_t addr)
{
    if (dut->writes)
        g_array_append_val(dut->writes, addr);
}

static enum sdxi_status interrupt(void *host, unsigned int vector)
{
    struct dut *dut = host;

    g_assert_cmpuint(vector, <, dut->config.vectors);
    if (dut->watch)
        dut->watch(dut, NULL);
    if (dut->interrupts_busy || sdxi_fn_turn_is_cancelled(dut->fn) ||
        next_quirk(dut) == QUIRK_AGAIN)
        return SDXI_AGAIN;
    dut->interrupts[vector]++;
    note_write(dut, 0);
    return SDXI_DONE;
}

static uint64_t now(void *host)
{
    return ((struct dut *)host)->now;
}

static void dirty(void *host, const struct sdxi_mapping *mapping, size_t offset,
                  size_t len)
{
    struct dut *dut = host;

    g_assert_true(mapping->ptr && len && offset + len <= mapping->len);
    dut->dirty_bytes += len;
    note_write(dut, DUT_RAM_BASE + (mapping->ptr + offset - dut->ram));
}

static void move(void *host, sdxi_mover *mover, const struct sdxi_mapping *to,
                 size_t offset, const void *from, size_t len)
{
    mover(to->ptr + offset, from, len);
    dirty(host, to, offset, len);
}

static void abandon(void *host, uint32_t task)
{
    struct dut *dut = host;

    g_assert_cmpuint(task, <, SDXI_TASKS(dut->config.contexts));
    dut->abandoned++;
}

static void kick(void *host)
{
    ((struct dut *)host)->kicked = true;
}

static void pcie_error(void *host, enum sdxi_pcie_severity severity)
{
    ((struct dut *)host)->pcie_errors[severity]++;
}

static void report(void *host, const struct sdxi_report *report)
{
    struct dut *dut = host;

    g_assert_null(strchr(report->message, '\n'));
    g_assert_cmpuint(dut->reports->len, <, MIB);
    g_string_append_printf(dut->reports, "%s\n", report->message);
    dut->last_report = *report;
    dut->last_report.message = dut->last_report.detail = NULL;
}

static uint64_t site(void *host)
{
    return ((struct dut *)host)->site;
}

#define TRACE(host, ...)                                          \
    do {                                                          \
        if (((struct dut *)(host))->trace)                        \
            g_string_append_printf(((struct dut *)(host))->trace, \
                                   __VA_ARGS__);                  \
    } while (0)

static void trace_fn_state(void *host, enum sdxi_fn_gsv state)
{
    TRACE(host, "%s\n", sdxi_fn_state_name(state));
}

static void trace_cxt_state(void *host, uint16_t cxt, enum sdxi_cxt_state state)
{
    TRACE(host, "%u %s\n", cxt, sdxi_cxt_state_name(state));
}

static void trace_desc(void *host, uint16_t cxt, uint64_t index,
                       const struct sdxi_desc *desc)
{
    TRACE(host, "%u #%" PRIu64 " 0x%x\n", cxt, index, sdxi_desc_op(desc));
}

static void trace_error(void *host, const struct sdxi_errlog_ent *entry)
{
    TRACE(host, "step %llu\n",
          SDXI_GET(SDXI_ERRLOG_STEP, sdxi_from_le(64, entry->head)));
}

static unsigned int node_of(const struct dut *dut)
{
    return SDXI_GET(SDXI_NODE_BITS, dut->config.sfunc);
}

/* A power of two as its field in a capability register. */
static uint8_t encode(uint64_t value, unsigned int bias, uint8_t otherwise)
{
    return value ? __builtin_ctzll(value) - bias : otherwise;
}

const struct sdxi_host_ops host_ops = {
    .map = map,
    .transfer = transfer,
    .interrupt = interrupt,
    .now = now,
    .dirty = dirty,
    .move = move,
    .abandon = abandon,
    .kick = kick,
    .pcie_error = pcie_error,
    .report = report,
    .site = site,
    .trace_fn_state = trace_fn_state,
    .trace_cxt_state = trace_cxt_state,
    .trace_desc = trace_desc,
    .trace_error = trace_error,
};

static struct dut *dut_new_in(struct world *world, uint16_t sfunc,
                              uint16_t vf_num, const struct dut_config *config)
{
    struct dut *dut = g_new0(struct dut, 1);
    uint32_t contexts = config->contexts ?: 128;
    uint64_t seed = test_relies_on_choices() ? 0 : host_worst_case_seed;

    dut->config = (struct sdxi_config){
        .contexts = contexts,
        .vectors = config->vectors ?: MIN(contexts, SDXI_MAX_VECTORS),
        .sfunc = sfunc,
        .vf_num = vf_num,
        .max_rkey_sz = SDXI_MAX_RKEY_SZ_LIMIT,
        .max_buffer = encode(config->max_buffer, 21, SDXI_MAX_BUFFER_LIMIT),
        .max_ds_ring_sz =
            encode(config->max_ring_entries, 10, SDXI_MAX_RING_SZ_LIMIT),
        .max_akey_sz = encode(config->max_akeys, 8, SDXI_MAX_AKEY_SZ_LIMIT),
        .db_stride = encode(config->doorbell_stride, 12, 0),
        .max_errlog_sz = encode(config->max_log_entries, 17, 0),
        .completion_modes = config->completion_modes,
        .atomics = config->atomics,
        .no_intr_group = config->no_intr_group,
        .no_mmio64 = config->no_mmio64,
        .version = config->version,
        .no_qos = config->no_qos,
        .plugin = config->has_plugin ? &sdxi_plugin : NULL,
        .types = {[SDXI_DISCOVERED_CRC] = config->crc_type},
        .strict = config->strict,
        .reorder = config->reorder,
        .reorder_seed = config->reorder_seed,
        .worst_case = config->worst_case || seed,
        .worst_case_seed = config->worst_case_seed ?: seed,
    };
    dut->is_patient = seed;
    dut->ram = mmap(NULL, DUT_RAM_BYTES + ENDLESS_PERIOD,
                    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    g_assert_true(dut->ram != MAP_FAILED);
    dut->endless = dut->ram + DUT_RAM_BYTES;
    dut->reports = g_string_new("");
    /* Strict mode forgets what it has seen when a state is loaded. */
    if (host_is_erratic && !g_str_has_prefix(g_test_get_path(), "/findings/"))
        dut->quirks = g_rand_new_with_seed(g_test_rand_int());
    dut->fn = sdxi_fn_new(&dut->config, &host_ops, dut, NULL, 0);
    g_assert_nonnull(dut->fn);
    dut->world = world;
    g_ptr_array_add(world->duts, dut);
    sdxi_fn_join(dut->fn, &world->fn_groups[node_of(dut)]);
    return dut;
}

struct dut *dut_new(const struct dut_config *config)
{
    struct world *world = g_new0(struct world, 1);

    world->duts = g_ptr_array_new();
    return dut_new_in(world, 1, 0, config);
}

struct rig *rig_beside(struct rig *rig, uint16_t sfunc, uint16_t vf_num,
                       const struct dut_config *config)
{
    struct world *world = rig->dut->world;
    struct rig *other = rig_new(&(struct dut_config){0});

    dut_free(other->dut);
    other->dut =
        dut_new_in(world, sfunc, vf_num, config ?: &(struct dut_config){0});
    other->dut->now = rig->dut->now;
    if (node_of(other->dut) && !world->links[1]) {
        struct dut *first = world->duts->pdata[0];

        world->links[0] = world->links[0] ?: sdxi_link_new(first->fn);
        world->links[1] = sdxi_link_new(other->dut->fn);
        host_connect(world);
    }
    return other;
}

void dut_free(struct dut *dut)
{
    struct world *world = dut->world;

    sdxi_fn_leave(dut->fn);
    world->links[node_of(dut)] = world->fn_groups[node_of(dut)].link;
    g_ptr_array_remove(world->duts, dut);
    if (!world->duts->len) {
        g_ptr_array_unref(world->duts);
        g_free(world);
    }
    sdxi_fn_free(dut->fn);
    munmap(dut->ram, DUT_RAM_BYTES + ENDLESS_PERIOD);
    g_string_free(dut->reports, true);
    if (dut->trace)
        g_string_free(dut->trace, true);
    g_clear_pointer(&dut->quirks, g_rand_free);
    g_free(dut);
}

void host_set_ops(struct dut *dut, const struct sdxi_host_ops *ops)
{
    sdxi_fn_leave(dut->fn);
    sdxi_fn_free(dut->fn);
    dut->fn = sdxi_fn_new(&dut->config, ops, dut, NULL, 0);
    sdxi_fn_join(dut->fn, &dut->world->fn_groups[node_of(dut)]);
}

void dut_reset(struct dut *dut)
{
    sdxi_fn_reset(dut->fn);
    dut_set_pci(dut, true, true);
}

void dut_set_pci(struct dut *dut, bool bus_master, bool msix)
{
    sdxi_fn_note_pci(dut->fn, !dut->no_bus_master, msix, SDXI_PCI_BY_DRIVER);
    sdxi_fn_note_pci(dut->fn, bus_master, msix, SDXI_PCI_BY_DRIVER);
    dut->no_bus_master = !bus_master;
}

static uint8_t *ram(struct dut *dut, uint64_t addr, size_t len)
{
    uint64_t room;
    uint8_t *ptr = locate(dut, addr, &room);

    g_assert_true(ptr && len <= room);
    return ptr;
}

void dut_mem_read(struct dut *dut, uint64_t addr, void *buf, size_t len)
{
    memcpy(buf, ram(dut, addr, len), len);
}

void dut_mem_write(struct dut *dut, uint64_t addr, const void *buf, size_t len)
{
    memcpy(ram(dut, addr, len), buf, len);
}

uint64_t dut_reg_read(struct dut *dut, uint64_t offset, unsigned int size)
{
    return sdxi_fn_read(dut->fn, offset, size);
}

void dut_reg_write(struct dut *dut, uint64_t offset, uint64_t value,
                   unsigned int size)
{
    sdxi_fn_write(dut->fn, offset, value, size);
}

void dut_doorbell(struct dut *dut, uint64_t offset, uint64_t value,
                  unsigned int size)
{
    uint64_t cxt = offset / SDXI_DOORBELL_BYTES(dut->config.db_stride);

    if (sdxi_fn_watches_doorbells(dut->fn))
        sdxi_fn_write_doorbell(dut->fn, cxt, value, size);
    else
        sdxi_fn_doorbell(dut->fn, cxt);
}

/* Carries some output to the other end. Returns whether anything happened. */
static bool carry(struct dut *dut, unsigned int side)
{
    struct world *world = dut->world;
    struct sdxi_link *from = world->links[side], *to = world->links[!side];
    size_t len, left, total = 0;
    const void *bytes;
    void *room;

    if (!from || !sdxi_link_is_open(from))
        return false;
    if (!to || !sdxi_link_is_open(to)) {
        sdxi_link_close(from);
        return true;
    }
    while (!world->deaf[!side] && sdxi_link_is_open(to) &&
           (left = sdxi_link_output(from, &bytes))) {
        len = MIN(left, sdxi_link_input(to, &room));
        if (next_quirk(dut) == QUIRK_ONE_PAGE)
            len = g_rand_int_range(dut->quirks, 0, (int)len) / 64 + 1;
        memcpy(room, bytes, len);
        sdxi_link_sent(from, len);
        sdxi_link_received(to, len);
        total += len;
        if (next_quirk(dut) == QUIRK_AGAIN)
            break;
    }
    world->writes[side] += total != 0;
    world->bytes[side] += total;
    return total;
}

void host_reload(struct dut *dut)
{
    char why[128] = "";
    size_t size;
    void *state = sdxi_fn_save(dut->fn, &size);

    if (!sdxi_fn_load(dut->fn, state, size, why, sizeof(why)))
        g_error("%s", why);
    free(state);
}

/* A link cannot be saved, and very many contexts would take too long. */
static bool may_reload(const struct dut *dut)
{
    return !dut->world->links[0] && !dut->world->links[1] &&
           dut->config.contexts <= 1024;
}

/* Runs only the functions that were kicked, so that a lost kick shows. */
static bool run_world(struct dut *dut)
{
    GPtrArray *duts = dut->world->duts;
    bool busy = false;

    for (guint i = 0; i < duts->len; i++) {
        struct dut *each = duts->pdata[i];

        if (each->paused ||
            (!each->kicked && sdxi_fn_deadline(each->fn) > each->now))
            continue;
        if (next_quirk(each) == QUIRK_RELOAD && may_reload(each))
            host_reload(each);
        each->kicked = false;
        if (sdxi_fn_run(each->fn))
            each->kicked = true;
        busy = true;
    }
    busy |= carry(dut, 0);
    busy |= carry(dut, 1);
    return busy;
}

/* Returns when the first pause of worst-case ends, or SDXI_NEVER. */
static uint64_t end_of_pause(const struct world *world)
{
    uint64_t end = SDXI_NEVER;

    for (guint i = 0; i < world->duts->len; i++) {
        const struct dut *dut = world->duts->pdata[i];

        for (struct sdxi_task *task = dut->fn->sched.sleepers;
             task && !dut->paused; task = task->next_sleeper)
            if (task->wait == SDXI_WAIT_PAUSE)
                end = MIN(end, task->wake_at);
    }
    return end;
}

static void pass_time(struct world *world, uint64_t ns)
{
    for (guint i = 0; i < world->duts->len; i++)
        ((struct dut *)world->duts->pdata[i])->now += ns;
}

static void run_until_idle(struct dut *dut)
{
    for (unsigned int turns = 0;; turns++) {
        uint64_t end;

        g_assert_cmpuint(turns, <, MAX_TURNS);
        if (run_world(dut))
            continue;
        end = dut->is_patient ? end_of_pause(dut->world) : SDXI_NEVER;
        if (end == SDXI_NEVER)
            return;
        pass_time(dut->world, end - dut->now);
    }
}

void dut_settle(struct dut *dut)
{
    dut->kicked = true;
    run_until_idle(dut);
}

void host_connect(struct world *world)
{
    sdxi_link_open(world->links[0]);
    sdxi_link_open(world->links[1]);
    dut_settle(world->duts->pdata[0]);
}

void dut_advance(struct dut *dut, uint64_t ns)
{
    pass_time(dut->world, ns);
    /* With no kick, so that a deadline that is too late shows. */
    run_until_idle(dut);
}

unsigned int dut_interrupts(struct dut *dut, unsigned int vector)
{
    return dut->interrupts[vector];
}

char *dut_inject(struct dut *dut, const char *rules)
{
    char why[512];

    return sdxi_fn_inject(dut->fn, rules, why, sizeof(why)) ? NULL
                                                            : g_strdup(why);
}

char *dut_take_reports(struct dut *dut)
{
    char *text = g_strdup(dut->reports->str);

    g_string_truncate(dut->reports, 0);
    return text;
}

void host_trap(struct dut *dut, uint64_t addr, uint64_t len,
               enum sdxi_status status)
{
    dut->trap =
        (struct trap){.start = addr, .end = addr + len, .status = status};
}

void host_release(struct dut *dut)
{
    dut->trap = (struct trap){0};
    for (guint i = 0; i < dut->world->duts->len; i++) {
        struct dut *each = dut->world->duts->pdata[i];

        for (uint32_t id = 0; id < SDXI_TASKS(each->config.contexts); id++)
            sdxi_fn_wake(each->fn, id);
        each->kicked = true;
    }
    dut_settle(dut);
}
