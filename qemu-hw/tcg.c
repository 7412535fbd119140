/*
 * SDXI function: making TCG's vCPUs atomic against it
 *
 * When no two vCPUs can run at once, TCG turns a guest's atomic instruction
 * into a plain load and store. The function's worker does run at the same time,
 * and would lose its own update between the two.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/translation-block.h"
#include "hw/core/cpu.h"
#include "system/tcg.h"
#include "sdxi.h"

/* The flag is part of the key to translated code, so old code is not reused. */
static void sdxi_tcg_set_parallel(CPUState *cpu, run_on_cpu_data unused)
{
    cpu->tcg_cflags |= CF_PARALLEL;
}

static void sdxi_tcg_device_realized(DeviceListener *listener, DeviceState *dev)
{
    if (object_dynamic_cast(OBJECT(dev), TYPE_CPU)) {
        async_safe_run_on_cpu(CPU(dev), sdxi_tcg_set_parallel, RUN_ON_CPU_NULL);
    }
}

/* Covers the vCPUs that exist and those added later. It needs the BQL. */
void sdxi_tcg_use_host_atomics(void)
{
    static DeviceListener listener;
    CPUState *cpu;

    if (!tcg_enabled() || listener.realize) {
        return;
    }
    CPU_FOREACH(cpu) {
        sdxi_tcg_device_realized(&listener, DEVICE(cpu));
    }
    listener.realize = sdxi_tcg_device_realized;
    device_listener_register(&listener);
}

/*
 * Outside RAM, a vCPU's atomic instruction is a read and a write, which take
 * the BQL one by one while the other vCPUs wait. This tells a holder of the BQL
 * whether it may be between the two.
 */
bool sdxi_tcg_is_in_atomic(void)
{
    CPUState *cpu;

    CPU_FOREACH(cpu) {
        if (cpu_in_exclusive_context(cpu)) {
            return true;
        }
    }
    return false;
}
