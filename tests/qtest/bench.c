/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures of docs/device.md. They run only with "-m perf". */
#include "tests.h"

#define COPY_BYTES (256 * MIB)
#define ROUNDS     15

static double time_function(struct cxt *cxt, uint64_t dst, uint64_t src)
{
    uint64_t block = cxt_queue(cxt, desc_copy(dst, src, COPY_BYTES));

    g_test_timer_start();
    dut_doorbell(cxt->rig->dut, PAGE, 0, 8);
    AWAIT(rig_outcome(cxt->rig, block) == SUCCEEDED);
    return g_test_timer_elapsed();
}

static double time_memcpy(uint8_t *dst, const uint8_t *src)
{
    g_test_timer_start();
    memcpy(dst, src, COPY_BYTES);
    return g_test_timer_elapsed();
}

static void bench_copy(void)
{
    struct rig *rig = rig_boot(&(struct setup){.ram_size = GiB});
    struct cxt *cxt = rig_start(rig, 1);
    uint64_t src = COPY_BYTES, dst = 2 * COPY_BYTES;
    uint8_t *ram = rig->dut->m->ram;
    double function = G_MAXDOUBLE, host = G_MAXDOUBLE;

    memset(ram + src, 0x5a, COPY_BYTES);
    for (int i = 0; i < ROUNDS; i++) {
        function = MIN(function, time_function(cxt, dst, src));
        host = MIN(host, time_memcpy(ram + dst, ram + src));
    }
    g_test_maximized_result(
        host / function, "function %.1f GB/s, memcpy %.1f GB/s, ratio %.2f",
        COPY_BYTES / function / 1e9, COPY_BYTES / host / 1e9, host / function);
    rig_free(rig);
}

/* Counting what has yet to be touched. */
static int64_t reserved(const char *properties, unsigned int contexts)
{
    struct machine *m =
        machine_start(16 * MiB, "-device sdxi,vectors=1,contexts=%u,%s",
                      contexts, properties);
    int64_t bytes = machine_memory(m, "VmData");

    machine_stop(m);
    return bytes;
}

static void bench_memory(void)
{
    const char *modes[] = {"strict=off", "strict=on", "reorder=1"};

    for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
        double each =
            (reserved(modes[i], 65536) - reserved(modes[i], 1)) / 65535.0;

        g_test_minimized_result(each, "%s: %.0f bytes a context", modes[i],
                                each);
    }
}

void add_bench_tests(void)
{
    if (g_test_perf()) {
        g_test_add_func("/bench/copy", bench_copy);
        g_test_add_func("/bench/memory", bench_memory);
    }
}
