/* SPDX-License-Identifier: MIT */
/*
 * A simulator with one SDXI function, and a guest that copies a string with it.
 * This file is both C and C++.
 *
 *     cc host.c $(pkg-config --cflags --libs sdxi-engine)
 */
#include <sdxi/engine.h>
#include <stdalign.h>
#include <stdio.h>

/* The machine's memory, as its guest lays it out. Address 0 is its start. */
static struct memory {
    alignas(SDXI_PAGE_SIZE) struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
    struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
    struct sdxi_key_ent akeys[SDXI_KEY_ENTRIES(0)];
    struct sdxi_desc ring[4];
    struct sdxi_cxt_ctl ctl;
    struct sdxi_cxt_sts sts;
    sdxi_le64 write_index;
    char from[32], to[32];
} memory;

#define ADDRESS(field) offsetof(struct memory, field)

struct machine {
    uint64_t clock_ns;
    unsigned int interrupts;
};

static enum sdxi_status map(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    uint64_t room = sizeof(memory) - access->addr;

    if (access->addr >= sizeof(memory)) {
        access->why = "there is no memory there";
        return SDXI_FAILED;
    }
    mapping->ptr = (uint8_t *)&memory + access->addr;
    mapping->len = access->len < room ? access->len : room;
    return SDXI_DONE;
}

static enum sdxi_status interrupt(void *host, unsigned int vector)
{
    ((struct machine *)host)->interrupts++;
    return SDXI_DONE;
}

static uint64_t now(void *host)
{
    return ((struct machine *)host)->clock_ns;
}

static void report(void *host, const struct sdxi_report *report)
{
    fprintf(stderr, "sdxi: %s\n", report->message);
}

/* What a driver would do: set up context 1, and submit a copy and an INTR. */
static void play_guest(struct sdxi_fn *fn)
{
    memory.l2[0].lv01_ptr = sdxi_to_le(64, ADDRESS(l1) | SDXI_L2_VL);
    memory.l1[1].cxt_ctl_ptr = sdxi_to_le(64, ADDRESS(ctl) | SDXI_L1_VL);
    memory.l1[1].akey_ptr = sdxi_to_le(64, ADDRESS(akeys));
    memory.l1[1].opb_000_enb = sdxi_to_le(32, SDXI_OPB_INTR);
    memory.akeys[0].flags = sdxi_to_le(16, SDXI_KEY_VL | SDXI_KEY_IV |
                                               SDXI_PUT(SDXI_KEY_INTR_NUM, 1));
    memory.ctl.ds_ring_ptr = sdxi_to_le(64, ADDRESS(ring) | SDXI_CXT_CTL_VL);
    memory.ctl.ds_ring_sz = sdxi_to_le(32, 4);
    memory.ctl.cxt_sts_ptr = sdxi_to_le(64, ADDRESS(sts));
    memory.ctl.write_index_ptr = sdxi_to_le(64, ADDRESS(write_index));
    memory.sts.state = SDXI_CXTV_RUN;
    sdxi_fn_write(fn, SDXI_MMIO_CTL2,
                  SDXI_PUT(SDXI_CTL2_MAX_CXT, 1) |
                      SDXI_PUT(SDXI_CTL2_OPB_000_AVL, SDXI_OPB_INTR),
                  8);
    sdxi_fn_write(fn, SDXI_MMIO_CXT_L2, ADDRESS(l2), 8);
    sdxi_fn_write(fn, SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE, 8);

    snprintf(memory.from, sizeof(memory.from), "moved by SDXI");
    sdxi_prep_copy(&memory.ring[0], 0, ADDRESS(to), 0, ADDRESS(from),
                   sizeof(memory.to));
    sdxi_desc_set_flags(&memory.ring[0], SDXI_DSC_VL);
    sdxi_prep_intr(&memory.ring[1], 0);
    sdxi_desc_set_flags(&memory.ring[1], SDXI_DSC_VL | SDXI_DSC_FE);
    memory.write_index = sdxi_to_le(64, 2);
    sdxi_fn_doorbell(fn, 1);
}

int main(void)
{
    static struct sdxi_host_ops ops;
    static struct sdxi_config config;
    struct machine machine = {0, 0};
    struct sdxi_fn *fn;
    char why[128];

    ops.map = map;
    ops.interrupt = interrupt;
    ops.now = now;
    ops.report = report;
    config.contexts = config.vectors = 2;
    fn = sdxi_fn_new(&config, &ops, &machine, why, sizeof(why));
    if (!fn ||
        !sdxi_fn_inject(fn, "delay:op=COPY:time=5us", why, sizeof(why))) {
        fprintf(stderr, "sdxi: %s\n", why);
        return 1;
    }

    play_guest(fn);
    /* The main loop: run until the function is idle, then move the clock on. */
    for (uint64_t next = 0; next != SDXI_NEVER; next = sdxi_fn_deadline(fn)) {
        machine.clock_ns = next;
        while (sdxi_fn_run(fn))
            continue;
    }
    printf("\"%s\" after %llu ns, with %u interrupt\n", memory.to,
           (unsigned long long)machine.clock_ns, machine.interrupts);
    sdxi_fn_free(fn);
    return 0;
}
