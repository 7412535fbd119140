/* SPDX-License-Identifier: MIT */
/* Real threads: a team that shares moves, and doorbells beside the turns. */
#include <stdatomic.h>

#include "host.h"

#define HELPERS 3
#define MOVES   200
#define MOST    (512 * KIB)
#define RINGS   500

struct crew {
    struct sdxi_team *team;
    atomic_bool done;
    atomic_uint parts;
};

static void *help(void *data)
{
    struct crew *crew = data;

    while (!crew->done) {
        if (sdxi_team_help(crew->team))
            crew->parts++;
        else
            g_thread_yield();
    }
    return NULL;
}

static void move(struct sdxi_team *team, void *to, const void *from, size_t len)
{
    sdxi_team_begin(team, memmove, to, from, len);
    g_thread_yield();
    while (!sdxi_team_finish(team))
        g_thread_yield();
}

/* Each move reads what the last one wrote, and no byte may go astray. */
static void test_moves(void)
{
    struct crew crew = {.team = sdxi_team_new()};
    g_autofree uint8_t *real = g_malloc(2 * MOST), *model = NULL;
    GThread *helpers[HELPERS];

    for (size_t i = 0; i < 2 * MOST; i++)
        real[i] = i ^ i >> 8 ^ i >> 16;
    model = g_memdup2(real, 2 * MOST);
    for (int i = 0; i < HELPERS; i++)
        helpers[i] = g_thread_new("helper", help, &crew);

    for (int i = 0; i < MOVES || !crew.parts; i++) {
        size_t len = g_test_rand_int_range(1, MOST);
        size_t to = g_test_rand_int_range(0, (int)(2 * MOST - len));
        size_t from = g_test_rand_int_range(0, (int)(2 * MOST - len));

        move(crew.team, real + to, real + from, len);
        memmove(model + to, model + from, len);
        g_assert_true(memcmp(real, model, 2 * MOST) == 0);
    }
    crew.done = true;
    for (int i = 0; i < HELPERS; i++)
        g_thread_join(helpers[i]);
    sdxi_team_free(crew.team);
}

/* Publishes NOPs one by one, as a vCPU would, with no lock. */
static void *produce(void *data)
{
    struct cxt *cxt = data;
    uint8_t *ram = cxt->rig->dut->ram - DUT_RAM_BASE;

    for (uint64_t index = 0; index < RINGS; index++) {
        atomic_store((_Atomic uint64_t *)(void *)(ram + cxt->write_index),
                     sdxi_to_le(64, index + 1));
        sdxi_fn_doorbell(cxt->rig->dut->fn, cxt->id);
        g_thread_yield();
    }
    return NULL;
}

static void test_doorbells(struct rig *rig)
{
    struct cxt *cxts[] = {rig_start(rig, 1), rig_start(rig, 100)};
    GThread *producers[2];

    for (int i = 0; i < 2; i++)
        for (uint64_t index = 0; index < RINGS; index++)
            cxt_fill(cxts[i], index, NOP);
    for (int i = 0; i < 2; i++)
        producers[i] = g_thread_new("producer", produce, cxts[i]);
    for (int turn = 0; turn < 10 * RINGS; turn++)
        sdxi_fn_run(rig->dut->fn);
    for (int i = 0; i < 2; i++)
        g_thread_join(producers[i]);
    dut_settle(rig->dut);
    assert_eq(cxt_read_index(cxts[0]), RINGS);
    assert_eq(cxt_read_index(cxts[1]), RINGS);
}

void add_thread_tests(void)
{
    g_test_add_func("/threads/moves", test_moves);
    rig_add("/threads/doorbells", test_doorbells, NULL);
}
