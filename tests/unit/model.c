/* SPDX-License-Identifier: MIT */
/*
 * Random work on several contexts, amid random turns, stops, updates and
 * delays, against a model that does each descriptor at once. However the
 * function is interrupted, every descriptor must take effect exactly once.
 */
#include "host.h"

#define CONTEXTS 3
#define HALF     (8 * PAGE)
#define ROUNDS   16
#define MOVES    400
#define SIGNAL   0x100000010 /* it counts down across its two halves */

/* Work goes from one half of the arena to the other, so nothing overlaps. */
struct client {
    struct cxt *cxt;
    uint64_t arena, block;
    unsigned int interrupts;
    uint8_t model[2 * HALF];
};

static uint64_t below(uint64_t limit)
{
    return g_test_rand_int_range(0, (int32_t)limit);
}

static struct sdxi_desc model_add(struct client *c, uint64_t target,
                                  uint64_t ret)
{
    unsigned int size = 4 << below(2);
    uint64_t value = 0, addend = below(INT32_MAX) * 0x100000001;

    memcpy(c->model + ret, c->model + target, size);
    memcpy(&value, c->model + target, size);
    value = GUINT64_TO_LE(GUINT64_FROM_LE(value) + addend);
    memcpy(c->model + target, &value, size);
    return desc_atomic(SDXI_OP_UADD, size, c->arena + target, addend, 0,
                       c->arena + ret);
}

/* Makes up a descriptor, and does it in the model. */
static struct sdxi_desc invent(struct client *c)
{
    uint64_t from = below(2) * HALF, to = HALF - from;
    uint64_t len = 1 + below(1 << below(16)), pages = 1 + below(3);
    struct sdxi_desc desc;

    switch (below(5)) {
    case 0:
        from += below(HALF - len + 1);
        to += below(HALF - len + 1);
        memcpy(c->model + to, c->model + from, len);
        return desc_copy(c->arena + to, c->arena + from, len);
    case 1:
        for (uint64_t i = 0; i < 2; i++)
            memcpy(c->model + to + i * pages * PAGE, c->model + from,
                   pages * PAGE);
        return desc_repcopy(c->arena + to, c->arena + from, pages * PAGE, 2);
    case 2:
        len = 1 + below(SDXI_WRT_IMM_MAX_BYTES);
        to += below(HALF - len + 1);
        for (uint64_t i = 0; i < len; i++)
            c->model[to + i] = below(256);
        sdxi_prep_wrt_imm(&desc, 0, c->arena + to, c->model + to, len);
        return desc;
    case 3:
        return model_add(c, HALF - 8 - below(4) * 8,
                         HALF + below(HALF / 8) * 8);
    default:
        c->interrupts++;
        return INTR;
    }
}

static bool has_room(struct cxt *cxt)
{
    return cxt->next - cxt_read_index(cxt) < cxt->entries;
}

static void submit(struct client *c)
{
    /* Each depends on the last, which matters when the function reorders. */
    uint32_t flags = below(4) ? SDXI_DSC_SE : SDXI_DSC_FE;

    for (uint64_t n = 1 + below(6); n && has_room(c->cxt); n--) {
        struct sdxi_desc desc = invent(c);
        bool reads = sdxi_desc_op(&desc) == SDXI_OP_COPY ||
                     sdxi_desc_op(&desc) == SDXI_OP_REPCOPY;

        /* Strict mode knows that se promises nothing about reads. */
        if (reads && c->cxt->rig->dut->config.strict)
            desc = with_flags(desc, SDXI_DSC_FE);
        cxt_push(c->cxt, with_block(with_flags(desc, flags), c->block));
    }
    cxt_ring(c->cxt);
}

static void command(struct rig *rig, enum sdxi_op op, uint32_t param,
                    uint16_t first)
{
    cxt_push(rig->admin, desc_admin(op, param, first, CONTEXTS));
    cxt_ring(rig->admin);
}

static void update(struct rig *rig, uint16_t first)
{
    command(rig, SDXI_OP_CXT_UPD, SDXI_UPD_L2, first);
    command(rig, SDXI_OP_SYNC, SDXI_SYNC_CXT, first);
}

static void settle(struct dut *dut)
{
    dut->paused = false;
    dut_settle(dut);
    while (sdxi_fn_deadline(dut->fn) != SDXI_NEVER)
        dut_advance(dut, sdxi_fn_deadline(dut->fn) - dut->now);
    dut->paused = true;
}

static void suspend_and_resume(struct rig *rig)
{
    rig_request(rig, SDXI_GSRV_STOP_SF);
    settle(rig->dut);
    assert_eq(rig_state(rig), SDXI_GSV_STOP);
    rig_request(rig, SDXI_GSRV_ACTIVE);
    while (rig_state(rig) != SDXI_GSV_ACTIVE)
        settle(rig->dut);
    cxt_set_state(rig->admin, SDXI_CXTV_RUN);
    command(rig, SDXI_OP_CXT_START_RS, SDXI_ADMIN_DV, 0);
}

static void change_order(struct sdxi_fn *fn)
{
    if (below(2))
        sdxi_fn_set_reorder(fn, below(2), below(INT32_MAX));
    else
        g_assert_true(sdxi_fn_set_worst_case(fn, below(2), below(INT32_MAX)));
}

static void make_move(struct rig *rig, struct client *c)
{
    static const char *const rules[] = {"", "hold:cxt=2:nth=3",
                                        "throttle:bps=4M",
                                        "delay:cxt=0-3:time=1ms:rate=0.3"};
    uint64_t move = below(32);

    if (move < 8)
        submit(c);
    else if (move == 8)
        command(rig, SDXI_OP_CXT_STOP, 0, c->cxt->id);
    else if (move < 11)
        command(rig, SDXI_OP_CXT_START_NM, SDXI_ADMIN_DV, c->cxt->id - 1);
    else if (move == 11)
        update(rig, c->cxt->id - 1);
    else if (move == 12)
        command(rig, SDXI_OP_SYNC, SDXI_SYNC_STOP, 0);
    else if (move == 13)
        rig_inject(rig, rules[below(G_N_ELEMENTS(rules))]);
    else if (move == 14)
        suspend_and_resume(rig);
    else if (move < 18)
        dut_advance(rig->dut, MSEC);
    else if (move == 18 && rig->dut->config.worst_case)
        change_order(rig->dut->fn);
    else
        sdxi_fn_run(rig->dut->fn);
}

static void check(struct rig *rig, struct client *c)
{
    uint8_t found[sizeof(c->model)];

    assert_eq(cxt_read_index(c->cxt), c->cxt->next);
    assert_hex(rig_load(rig, c->block, 8), SIGNAL - c->cxt->next);
    assert_hex(rig_load(rig, c->block + 8, 8), 0);
    assert_eq(rig_interrupts(rig, c->cxt->id), c->interrupts);
    dut_mem_read(rig->dut, c->arena, found, sizeof(found));
    g_assert_cmpmem(found, sizeof(found), c->model, sizeof(c->model));
}

/*
 * Strict mode, where it is on, must stay silent. A round that begins with
 * worst-case changes that and reorder as it goes.
 */
static void play(const struct dut_config *config)
{
    struct rig *rig = rig_new(config);
    g_autofree struct client *clients = g_new0(struct client, CONTEXTS);

    rig->dut->is_patient = true;
    rig_activate(rig);
    for (int i = 0; i < CONTEXTS; i++) {
        struct client *c = &clients[i];

        c->cxt = cxt_new(rig, 1 + i, 1 + below(40));
        c->arena = rig_random(rig, sizeof(c->model));
        c->block = rig_block(rig, SIGNAL);
        dut_mem_read(rig->dut, c->arena, c->model, sizeof(c->model));
        cxt_set_key(c->cxt, 0, KEY_WITH_VECTOR(1 + i));
        cxt_start(c->cxt);
    }

    rig->dut->paused = true;
    for (int i = 0; i < MOVES; i++)
        make_move(rig, &clients[below(CONTEXTS)]);
    rig_inject(rig, "");
    command(rig, SDXI_OP_CXT_START_NM, SDXI_ADMIN_DV, 1);
    settle(rig->dut);
    for (int i = 0; i < CONTEXTS; i++)
        check(rig, &clients[i]);
    rig_free(rig);
}

static void test_model(void)
{
    for (int round = 0; round < ROUNDS; round++)
        play(&(struct dut_config){.contexts = 8,
                                  .strict = round & 1,
                                  .reorder = round & 2,
                                  .worst_case = round & 4,
                                  .worst_case_seed = below(INT32_MAX),
                                  .reorder_seed = below(INT32_MAX)});
}

void add_model_tests(void)
{
    g_test_add_func("/model/random-work", test_model);
}
