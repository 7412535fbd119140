/* SPDX-License-Identifier: MIT */
/*
 * Saved states. The erratic host also saves and loads between the turns of
 * every shared test.
 */
#include "../../engine/qos/qos.h"
#include "host.h"

#define ADDS 5

/* A machine as it was at one moment. */
struct snapshot {
    GBytes *state, *ram;
    unsigned int interrupts[2];
};

static GBytes *save(struct dut *dut)
{
    size_t size;
    void *state = sdxi_fn_save(dut->fn, &size);

    return g_bytes_new_with_free_func(state, size, free, state);
}

/* Returns the reason against, which lasts until the next call, or "". */
static const char *load(struct dut *dut, GBytes *state)
{
    static char why[128];
    bool loaded;

    *why = '\0';
    loaded = sdxi_fn_load(dut->fn, g_bytes_get_data(state, NULL),
                          g_bytes_get_size(state), why, sizeof(why));
    assert_eq(loaded, !*why);
    return why;
}

struct film {
    struct rig *rig;
    GArray *snapshots;
};

static void take_snapshot(struct dut *dut, const struct sdxi_access *access)
{
    struct film *film = dut->watch_data;
    struct snapshot snapshot = {
        save(dut),
        g_bytes_new(dut->ram, film->rig->unused - DUT_RAM_BASE),
        {dut->interrupts[0], dut->interrupts[1]},
    };

    g_array_append_val(film->snapshots, snapshot);
}

/*
 * Lets the function finish its work, with a snapshot inside each call to the
 * host. From each, a new function must come to the same end, with no doorbell.
 */
static void replay_from_everywhere(struct rig *rig,
                                   const struct dut_config *config,
                                   unsigned int at_least)
{
    struct film film = {rig, g_array_new(0, 0, sizeof(struct snapshot))};
    size_t used = rig->unused - DUT_RAM_BASE;
    struct dut *dut = rig->dut;

    dut->watch = take_snapshot;
    dut->watch_data = &film;
    take_snapshot(dut, NULL);
    dut->paused = false;
    dut_settle(dut);
    dut->watch = NULL;
    g_assert_cmpuint(film.snapshots->len, >=, at_least);

    for (guint i = 0; i < film.snapshots->len; i++) {
        struct snapshot *at =
            &g_array_index(film.snapshots, struct snapshot, i);
        struct dut *copy = dut_new(config);

        memcpy(copy->ram, g_bytes_get_data(at->ram, NULL), used);
        copy->now = dut->now;
        memcpy(copy->interrupts, at->interrupts, sizeof(at->interrupts));
        g_assert_cmpstr(load(copy, at->state), ==, "");
        dut_settle(copy);

        g_assert_cmpmem(copy->ram, used, dut->ram, used);
        g_assert_cmpmem(copy->interrupts, sizeof(at->interrupts),
                        dut->interrupts, sizeof(at->interrupts));
        for (uint64_t reg = 0; reg <= SDXI_MMIO_ERR_RD; reg += 8)
            if (sdxi_register_name(reg))
                assert_hex(dut_reg_read(copy, reg, 8), rig_read(rig, reg));
        g_assert_null(strstr(copy->reports->str, "strict"));
        dut_free(copy);
        g_bytes_unref(at->state);
        g_bytes_unref(at->ram);
    }
    g_array_unref(film.snapshots);
}

/* CRCs, a plug-in's operation and a report, under a QoS reserve. */
static void test_any_moment_of_1_1(const void *data)
{
    struct dut_config config = *VERSION_1_1(.has_plugin = true, .crc_type = 20,
                                            .reorder = data != NULL);
    struct rig *rig = rig_new(&config);
    struct cxt *cxt = rig_start(rig, 1);
    unsigned int crc = rig_discover(rig, GUID(CRC));
    uint64_t len = SDXI_SLICE_BYTES + PAGE, src = rig_random(rig, len);
    uint64_t seeds = rig_random(rig, 64);
    struct sdxi_desc desc =
        desc_crc(crc, sdxi_crc_nvme(), seeds, rig_alloc(rig, PAGE), src, PAGE);

    rig_pool(rig, 5, SDXI_QOS_NO_LIMIT, 100, CXTS(1, 1));
    dut_advance(rig->dut, 100 * MSEC);
    rig->dut->paused = true;
    sdxi_desc_set_crc_blocks(&desc, 512);
    sdxi_desc_set_crc_seed_addr(&desc, seeds);
    cxt_queue(cxt, desc);
    cxt_queue(cxt,
              desc_crc(crc, sdxi_crc_32c(), rig_alloc(rig, 4), 0, src, len));
    sdxi_prep_buffers(&desc, 7, TEST_SCRAMBLE, rig_alloc(rig, 8), 0, src + 1, 0,
                      rig_alloc(rig, 4 * PAGE) + 9, 3 * PAGE);
    cxt_submit(cxt, desc);
    cxt_submit(rig->admin, desc_query(rig, rig_alloc(rig, PAGE),
                                      SDXI_QOS_QUERY_POOL, 5, WHOLE_PF));

    /* The function that loads has other types, and takes those of the state. */
    config.crc_type = 0;
    replay_from_everywhere(rig, &config, 50);
    assert_eq(cxt_read_index(cxt), 3);
    rig_free(rig);
}

static void test_any_moment(const void *config)
{
    struct rig *rig = rig_new(config);
    struct cxt *busy = rig_start(rig, 1), *faulty = rig_start(rig, 2);
    struct cxt *stopped = rig_start(rig, 3), *started = cxt_new(rig, 4, 1024);
    uint64_t len = SDXI_SLICE_BYTES + PAGE, counter = rig_alloc(rig, 8);
    uint64_t src = rig_random(rig, len), dst = rig_alloc(rig, len);

    rig->dut->paused = true;
    cxt_queue(busy, desc_copy(dst, src, len));
    for (int i = 0; i < ADDS; i++)
        cxt_queue(busy, desc_atomic(SDXI_OP_UADD, 8, counter, 1, 0,
                                    rig_alloc(rig, 8)));
    cxt_submit(busy, with_flags(INTR, SDXI_DSC_FE));
    cxt_submit(faulty, desc_store(DUT_HOLE, 0));
    cxt_queue(started, NOP);
    cxt_queue(rig->admin, desc_admin(SDXI_OP_CXT_STOP, 0, 3, 3));
    cxt_submit(rig->admin, desc_admin(SDXI_OP_CXT_START_NM, 0, 4, 4));
    replay_from_everywhere(rig, config, 50);

    g_assert_true(rig_same(rig, dst, src, len));
    assert_eq(rig_load(rig, counter, 8), ADDS);
    assert_eq(rig_interrupts(rig, 1), 1);
    assert_eq(cxt_state(stopped), SDXI_CXTV_STOP_SW);
    assert_eq(cxt_read_index(started), 1);
    cxt_expect_error(faulty, FAULT(DSC_BUF, ACCESS), "*cannot write*");
    rig_free(rig);
}

static void test_function_stop(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);

    rig->dut->paused = true;
    rig_request(rig, SDXI_GSRV_STOP_SF);
    replay_from_everywhere(rig, &(struct dut_config){.contexts = 4}, 4);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    assert_eq(cxt_state(cxt), SDXI_CXTV_STOP_FN);
}

/* A function error's interrupt is still due, and its work stays ended. */
static void test_function_error(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block;

    rig->dut->paused = true;
    block = cxt_submit(cxt, NOP);
    rig_request(rig, SDXI_GSRV_RESET);
    replay_from_everywhere(rig, &(struct dut_config){0}, 2);
    assert_eq(rig_interrupts(rig, SDXI_ERROR_VECTOR), 1);
    assert_eq(rig_outcome(rig, block), PENDING);
    rig_expect_reports(rig, "*is a function error*");
}

static void test_no_new_doorbell(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t block = cxt_queue(cxt, NOP);
    g_autoptr(GBytes) state = save(rig->dut);

    sdxi_fn_doorbell(rig->dut->fn, 1);
    g_assert_cmpstr(load(rig->dut, state), ==, "");
    dut_settle(rig->dut);
    assert_eq(rig_outcome(rig, block), PENDING);
}

static void test_missing_page(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t addr = rig_alloc(rig, PAGE), block;

    host_trap(rig->dut, addr, PAGE, SDXI_WAIT);
    block = cxt_submit(cxt, desc_store(addr, 1));
    rig->dut->trap = (struct trap){0};
    host_reload(rig->dut);
    dut_settle(rig->dut);
    assert_eq(rig_outcome(rig, block), SUCCEEDED);
}

/* The rest of a delay is served, and a rule goes on counting. */
static void test_rules_and_clock(struct rig *rig)
{
    const char *rules = "delay:op=NOP:time=10ms;fail:op=NOP:nth=2";
    struct cxt *cxt = rig_start(rig, 1);
    g_autoptr(GBytes) state = NULL;
    uint64_t first, second;

    rig_inject(rig, rules);
    first = cxt_queue(cxt, NOP);
    second = cxt_submit(cxt, NOP);
    dut_advance(rig->dut, 4 * MSEC);
    state = save(rig->dut);

    dut_reset(rig->dut);
    rig_inject(rig, "");
    g_assert_nonnull(strstr(load(rig->dut, state), "inject rules=2"));
    rig_inject(rig, rules);
    rig->dut->now += 1000 * MSEC;
    g_assert_cmpstr(load(rig->dut, state), ==, "");
    dut_settle(rig->dut);

    dut_advance(rig->dut, 6 * MSEC - 1);
    assert_eq(rig_outcome(rig, first), PENDING);
    dut_advance(rig->dut, 1);
    assert_eq(rig_outcome(rig, first), SUCCEEDED);
    dut_advance(rig->dut, 10 * MSEC);
    assert_eq(rig_outcome(rig, second), FAILED);
    cxt_expect_error(cxt, FAULT(DSC_GEN, OTHER, .index = 1), "*inject rule");
}

/* One moment of a recorded run. */
struct recorded {
    bool reorder;
    unsigned int interrupts[2];
    const char *stores; /* since the last moment: OFFSET=WORD, in hexadecimal */
    const char *state;  /* in base64 */
};

static const struct recorded version_1[] = {
#include "state-version-1.inc"
};

#define RECORDED_BYTES MIB

static void apply_stores(uint8_t *ram, const char *stores)
{
    for (char *end; *stores; stores = end) {
        uint64_t offset = g_ascii_strtoull(stores, &end, 16);
        sdxi_le64 word = sdxi_to_le(64, g_ascii_strtoull(end + 1, &end, 16));

        memcpy(ram + offset, &word, sizeof(word));
    }
}

/* From each recorded state, the engine must reach the recorded end. */
static void test_version_1(const void *config)
{
    bool reorder = ((const struct dut_config *)config)->reorder;
    g_autofree uint8_t *ram = g_malloc0(RECORDED_BYTES);
    g_autofree uint8_t *final_ram = g_malloc0(RECORDED_BYTES);
    const struct recorded *first = version_1, *last;

    while (first->reorder != reorder)
        first++;
    for (last = first;
         last < version_1 + G_N_ELEMENTS(version_1) && last->reorder == reorder;
         last++)
        apply_stores(final_ram, last->stores);
    last--;
    g_assert_cmpint(last - first, >, 30);

    for (const struct recorded *at = first; at <= last; at++) {
        struct dut *dut = dut_new(config);
        size_t size;
        guchar *bytes = g_base64_decode(at->state, &size);
        g_autoptr(GBytes) state = g_bytes_new_take(bytes, size);

        apply_stores(ram, at->stores);
        memcpy(dut->ram, ram, RECORDED_BYTES);
        memcpy(dut->interrupts, at->interrupts, sizeof(at->interrupts));
        g_assert_cmpstr(load(dut, state), ==, "");
        dut_settle(dut);
        g_assert_cmpmem(dut->ram, RECORDED_BYTES, final_ram, RECORDED_BYTES);
        g_assert_cmpmem(dut->interrupts, sizeof(last->interrupts),
                        last->interrupts, sizeof(last->interrupts));
        dut_free(dut);
    }
}

/*
 * The first release saved this state after the same steps, when a soft stop had
 * abandoned the first descriptor. It kept no record of unfinished work.
 */
static void test_version_1_abandoned(struct rig *rig)
{
    static const char recorded[] =
        "04jhygQBBAQBAICAgIAQgICAgBCAgASAgASAIAATAIuAjoCAA4CAgAgAAQCBoIAIAAAC"
        "AAAAAAMAAAABAQAAAQAAAAAAAgIAAAIAAICggQjA4IAI0OCACICAgQiACBgAC/////8P"
        "gYgIgYAEAAAAAADAoIoIAQACAAABAAAAAAACAAAAAAAAAAAAAQIAAAEAAIDghQjAoIUI"
        "0KCFCIDAhQiACBgAC/////8PgYSEgHAAgICKCAEAAACAoIoIAAAAAAAAAAEAAAAAAADB"
        "Qmdc7b1JuA==";
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t flag = rig_alloc(rig, 8), data = rig_alloc(rig, PAGE);
    size_t size;
    guchar *bytes = g_base64_decode(recorded, &size);
    g_autoptr(GBytes) state = g_bytes_new_take(bytes, size);

    host_trap(rig->dut, data, PAGE, SDXI_WAIT);
    cxt_queue(cxt, desc_store(data, 1));
    cxt_submit(cxt, with_flags(desc_store(flag, 1), SDXI_DSC_FE));
    cxt_admin(cxt, SDXI_OP_CXT_STOP, SDXI_ADMIN_HS);

    g_assert_cmpstr(load(rig->dut, state), ==, "");
    cxt_admin(cxt, SDXI_OP_CXT_START_NM, 0);
    assert_eq(rig_load(rig, flag, 8), 0);
    cxt_expect_error(cxt, FAULT(DSC_GEN, OTHER), "*left it unfinished*");
}

/* Commit 00647c7 saved this in the middle of an FN_UPD for its third VF. */
static void test_version_1_vf_num(struct rig *rig)
{
    static const char recorded[] =
        "04jhygQBBAQBAICAgIAQgICAgBCAgASAgASAIAADAIuADoCAgAgAAAAAAAACAAAAAAEA"
        "AAEBAAEDAAABAAUAAAAAAQAAAQAAgICECIDCgAiAxIAIgOCACIAIAAAA/////w+BgIiA"
        "gIDgAQAAAAAAAAEAAADBhD0AAAAAAAAAAAEAAJPx9bbohCrH";
    size_t size;
    guchar *bytes = g_base64_decode(recorded, &size);
    g_autoptr(GBytes) state = g_bytes_new_take(bytes, size);

    rig_inject(rig, "delay:op=admin:time=1ms");
    g_assert_cmpstr(load(rig->dut, state), ==, "");
    dut_advance(rig->dut, MSEC);
    dut_settle(rig->dut);
    rig_expect_reports(rig, "*(FN_UPD): * no enabled VF has vf_num 2: *");
}

static void test_damage(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    g_autoptr(GBytes) state = save(rig->dut);
    g_autoptr(GBytes) after = NULL;
    size_t size = g_bytes_get_size(state);
    g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(state, NULL), size);
    g_autoptr(GBytes) damaged = g_bytes_new_static(bytes, size);

    for (size_t bit = 0; bit < size * 8; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        g_assert_nonnull(strstr(load(rig->dut, damaged), "is damaged"));
        bytes[bit / 8] ^= 1 << bit % 8;
    }
    for (size_t len = 0; len < size; len++) {
        g_autoptr(GBytes) part = g_bytes_new(bytes, len);

        g_assert_cmpstr(load(rig->dut, part), !=, "");
    }
    after = save(rig->dut);
    g_assert_true(g_bytes_equal(state, after));
    assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
}

static void test_other_config(struct rig *rig)
{
    static const struct {
        struct dut_config config;
        const char *why;
    } others[] = {
        {{.contexts = 64}, "has contexts=128, and this one has contexts=64"},
        {{.vectors = 2}, "vectors=2"},
        {{.max_buffer = 2 * MIB}, "max-buffer=2097152"},
        {{.max_ring_entries = 1024}, "max-ring-entries=1024"},
        {{.max_akeys = 256}, "max-akeys=256"},
        {{.doorbell_stride = 8 * KIB}, "doorbell-stride=8192"},
        {{.max_log_entries = MIB}, "in max-log-entries"},
        {{.completion_modes = SDXI_COMPLETION_SIMPLE}, "in completion-modes"},
        {{.atomics = SDXI_ATOMICS_NONE}, "in atomics"},
        {{.no_intr_group = true}, "in intr-group"},
        {{.no_mmio64 = true}, "in mmio64"},
    };
    g_autoptr(GBytes) state = save(rig->dut);
    struct dut *dut;

    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        dut = dut_new(&others[i].config);
        g_assert_true(g_str_has_suffix(load(dut, state), others[i].why));
        dut_free(dut);
    }
    dut = dut_new(&(struct dut_config){.strict = true});
    g_assert_cmpstr(load(dut, state), ==, "");
    dut_free(dut);
}

/* Saves a function with these pools, and returns why another refuses that. */
static const char *load_pools(uint32_t limit, struct sdxi_pool first,
                              struct sdxi_pool second)
{
    struct dut *dut = dut_new(VERSION_1_1()), *copy = dut_new(VERSION_1_1());
    struct sdxi_pools *pools = sdxi_pools_of(dut->fn);
    g_autoptr(GBytes) state = NULL;
    const char *why;

    pools->ceiling.mbps = limit;
    pools->list[0] = first;
    pools->list[1] = second;
    state = save(dut);
    why = load(copy, state);
    dut_free(copy);
    dut_free(dut);
    return why;
}

#define POOL(max, min) \
    ((struct sdxi_pool){.active = true, .ceiling = {max}, .reserve = {min}})

static void test_impossible_pools(void)
{
    const struct sdxi_pool none = {0};

    g_assert_cmpstr(load_pools(10, POOL(9, 5), POOL(5, 5)), ==, "");
    g_assert_true(g_str_has_suffix(load_pools(10, POOL(9, 5), POOL(4, 5)),
                                   "impossible share of a QoS pool"));
    g_assert_true(g_str_has_suffix(load_pools(9, POOL(9, 5), POOL(5, 5)),
                                   "impossible QoS limit"));
    g_assert_true(g_str_has_suffix(load_pools(UINT32_MAX, POOL(9, 5), none),
                                   "impossible QoS limit"));
    g_assert_true(g_str_has_suffix(load_pools(10, none, POOL(5, 5)),
                                   "impossible QoS pool 0"));
}

/* A damaged state can name a pool that is not there. Its member must go on. */
static void test_member_of_no_pool(struct rig *rig)
{
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = rig_random(rig, PAGE), dst = rig_alloc(rig, PAGE);

    rig_pool(rig, 1, 1000, 0, CXTS(1, 1));
    sdxi_membership_of(rig->dut->fn)->cxt_pools[1] = SDXI_QOS_POOLS;
    host_reload(rig->dut);
    assert_eq(cxt_run(cxt, desc_copy(dst, src, PAGE)), SUCCEEDED);
    g_assert_true(rig_same(rig, dst, src, PAGE));
}

void add_state_tests(void)
{
    static const struct dut_config plain = {0}, few = {.contexts = 4};
    static const struct dut_config strict = {.strict = true};
    static const struct dut_config reorder = {.reorder = true};
    static const struct dut_config few_reordered = {.contexts = 4,
                                                    .reorder = true};

    g_test_add_data_func("/state/any-moment-of-1-1/in-order", NULL,
                         test_any_moment_of_1_1);
    g_test_add_data_func("/state/any-moment-of-1-1/reordered", "",
                         test_any_moment_of_1_1);
    g_test_add_data_func("/state/version-1/in-order", &few, test_version_1);
    g_test_add_data_func("/state/version-1/reordered", &few_reordered,
                         test_version_1);
    rig_add("/state/version-1/abandoned", test_version_1_abandoned, &few);
    rig_add("/state/version-1/vf-num", test_version_1_vf_num, &few);
    g_test_add_data_func("/state/any-moment/plain", &plain, test_any_moment);
    g_test_add_data_func("/state/any-moment/strict", &strict, test_any_moment);
    g_test_add_data_func("/state/any-moment/reorder", &reorder,
                         test_any_moment);
    rig_add("/state/function-stop", test_function_stop, &few);
    rig_add("/state/function-error", test_function_error, NULL);
    rig_add("/state/no-new-doorbell", test_no_new_doorbell, NULL);
    rig_add("/state/missing-page", test_missing_page, NULL);
    rig_add("/state/rules-and-clock", test_rules_and_clock, NULL);
    rig_add("/state/damage", test_damage, NULL);
    g_test_add_func("/state/impossible-pools", test_impossible_pools);
    rig_add("/state/member-of-no-pool", test_member_of_no_pool, VERSION_1_1());
    rig_add("/state/other-config", test_other_config, NULL);
}
