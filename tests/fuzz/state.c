/* SPDX-License-Identifier: MIT */
/*
 * A forged state. The input picks a moment in a busy function's life, and edits
 * the state saved there. The checksum is then put right. What loads must run
 * without harm, and what does not must change nothing.
 */
#include "../common/test-plugin.h"
#include "fuzz.h"
#include "sdxi/crc.h"
#include "sdxi/qos.h"
#include "state/stream.h"

#define CONTEXTS 3
#define VECTORS  2
#define ENTRIES  32
#define TURNS    24

struct context {
    _Alignas(SDXI_PAGE_SIZE) struct sdxi_key_ent keys[4];
    struct sdxi_cxt_ctl ctl;
    struct sdxi_cxt_sts sts;
    sdxi_le64 write_index, counter;
    struct sdxi_cst_blk block;
    struct sdxi_desc ring[ENTRIES];
};

/* The guest's memory, which repeats through the whole address space. */
static struct memory {
    _Alignas(SDXI_PAGE_SIZE) struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
    struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
    struct sdxi_errlog_ent log[SDXI_ERRLOG_ENTRIES(0)];
    uint8_t data[2][SDXI_PAGE_SIZE];
    struct context contexts[CONTEXTS];
} memory;

static struct sdxi_fn_group group;

/* How many more calls the host serves before it answers "not yet". */
static unsigned int calls_left;

static uint64_t address_of(const void *object)
{
    return (const uint8_t *)object - (const uint8_t *)&memory;
}

static enum sdxi_status serve(void)
{
    if (!calls_left)
        return SDXI_AGAIN;
    calls_left--;
    return SDXI_DONE;
}

static enum sdxi_status map(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    CHECK(access->len && access->task <= CONTEXTS);
    mapping->ptr = (uint8_t *)&memory + access->addr % sizeof(memory);
    mapping->len = sdxi_min(access->len, sdxi_page_left(access->addr));
    return serve();
}

static enum sdxi_status interrupt(void *host, unsigned int vector)
{
    CHECK(vector < VECTORS);
    return serve();
}

static uint64_t now(void *host)
{
    return 1;
}

enum {
    CRC_TYPE = SDXI_FIRST_DISCOVERED_TYPE,
    QOS_TYPE,
    PLUGIN_TYPE
};

static void prepare_discovered(struct sdxi_desc *desc, unsigned int n)
{
    uint64_t data = address_of(memory.data);

    if (n % 8 == 1) {
        sdxi_prep_buffers(desc, PLUGIN_TYPE, TEST_HASH, data, 0, data, 0, 0,
                          SDXI_PAGE_SIZE + 64);
        return;
    }
    sdxi_prep_crc(desc, CRC_TYPE, sdxi_crc_32c(), data, 0, data + 64, 2048);
    sdxi_desc_set_crc_blocks(desc, 512);
}

static void prepare(struct sdxi_desc *desc, struct context *c, unsigned int n)
{
    static const enum sdxi_op admin[] = {SDXI_OP_CXT_UPD, SDXI_OP_CXT_STOP,
                                         SDXI_OP_SYNC, SDXI_OP_CXT_START_NM};

    if (c == memory.contexts && n == 4)
        sdxi_prep_qos_poolupd(desc, QOS_TYPE, SDXI_QOS_UPDATE, 0, 50, 10);
    else if (c == memory.contexts)
        sdxi_prep_admin(desc, admin[n % 4], n % 4 == 2 ? SDXI_SYNC_STOP : 0, 2,
                        2);
    else if (n == ENTRIES - 1)
        sdxi_prep(desc, 0);
    else if (n % 4 == 1)
        prepare_discovered(desc, n);
    else if (n % 3 == 0)
        sdxi_prep_copy(desc, 0, address_of(memory.data[0]) + 1, 0,
                       address_of(memory.data[1]), SDXI_PAGE_SIZE);
    else if (n % 3 == 1)
        sdxi_prep_atomic(desc, SDXI_OP_UADD, 8, 0, address_of(&c->counter), 1,
                         0, address_of(memory.data));
    else
        sdxi_prep(desc, SDXI_OP_INTR);
    sdxi_desc_set_csb(desc, address_of(&c->block));
    sdxi_desc_set_flags(desc, SDXI_DSC_VL);
}

static void build_context(unsigned int id)
{
    struct context *c = &memory.contexts[id];

    memory.l1[id] = (struct sdxi_cxt_l1_ent){
        .cxt_ctl_ptr = sdxi_to_le(64, address_of(&c->ctl) | SDXI_L1_VL),
        .akey_ptr = sdxi_to_le(64, address_of(c->keys)),
        .opb_000_enb = sdxi_to_le(32, UINT32_MAX),
    };
    c->ctl = (struct sdxi_cxt_ctl){
        .ds_ring_ptr = sdxi_to_le(64, address_of(c->ring) | SDXI_CXT_CTL_VL),
        .ds_ring_sz = sdxi_to_le(32, ENTRIES),
        .cxt_sts_ptr = sdxi_to_le(64, address_of(&c->sts)),
        .write_index_ptr = sdxi_to_le(64, address_of(&c->write_index)),
    };
    c->keys[0].flags = sdxi_to_le(16, SDXI_KEY_VL | SDXI_KEY_IV);
    c->sts.state = SDXI_CXTV_RUN;
    c->write_index = sdxi_to_le(64, id ? ENTRIES : 5);
    for (unsigned int n = 0; n < ENTRIES; n++)
        prepare(&c->ring[n], c, n);
}

static struct sdxi_fn *busy_function(unsigned int options)
{
    static const struct sdxi_host_ops ops = {
        .map = map, .interrupt = interrupt, .now = now};
    struct sdxi_config config = {
        .contexts = CONTEXTS,
        .vectors = VECTORS,
        .sfunc = 1,
        .version = SDXI_VERSION_1_1,
        .plugin = &sdxi_plugin,
        .strict = options & 1,
        .reorder = options & 2,
    };
    struct sdxi_fn *fn = sdxi_fn_new(&config, &ops, NULL, NULL, 0);
    char why[128];

    CHECK(fn);
    sdxi_fn_join(fn, &group);
    CHECK(sdxi_fn_inject(fn, options & 4 ? "throttle:cxt=2:bps=1M" : "", why,
                         sizeof(why)));
    memset(&memory, 0, sizeof(memory));
    memory.l2[0].lv01_ptr = sdxi_to_le(64, address_of(memory.l1) | SDXI_L2_VL);
    sdxi_fn_write(fn, SDXI_MMIO_CTL2, sdxi_fn_read(fn, SDXI_MMIO_CAP1, 8), 8);
    sdxi_fn_write(fn, SDXI_MMIO_CXT_L2, address_of(memory.l2), 8);
    sdxi_fn_write(fn, SDXI_MMIO_ERR_CFG,
                  address_of(memory.log) | SDXI_ERR_CFG_EN, 8);
    sdxi_fn_write(fn, SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE, 8);
    for (unsigned int id = 0; id < CONTEXTS; id++) {
        build_context(id);
        sdxi_fn_doorbell(fn, id);
    }
    return fn;
}

static void run(struct sdxi_fn *fn, unsigned int turns, unsigned int calls)
{
    do
        calls_left = calls;
    while (turns-- && sdxi_fn_run(fn));
}

/* Each edit is a place and a byte, which replaces the one there or goes in. */
static uint8_t *forge(const uint8_t *state, size_t *size, const uint8_t *edits,
                      size_t count)
{
    uint8_t *forged = malloc(*size + count);
    size_t len = *size - sizeof(sdxi_le64);
    sdxi_le64 checksum;

    CHECK(forged);
    memcpy(forged, state, len);
    for (; count--; edits += 3) {
        size_t at = (edits[0] | (edits[1] & 0x7f) << 8) % len;

        if (edits[1] & 0x80)
            memmove(forged + at + 1, forged + at, len++ - at);
        forged[at] = edits[2];
    }
    checksum = sdxi_to_le(64, sdxi_state_checksum(forged, len));
    memcpy(forged + len, &checksum, sizeof(checksum));
    *size = len + sizeof(checksum);
    return forged;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *state, *forged, *after;
    size_t state_size, forged_size, after_size;
    struct sdxi_fn *fn;
    char why[128] = "";

    if (size < 2)
        return 0;
    fn = busy_function(data[0]);
    run(fn, data[0] / 8, data[1]);
    CHECK(sdxi_fn_set_worst_case(fn, data[1] & 1, data[1]));
    state = sdxi_fn_save(fn, &state_size);
    forged_size = state_size;
    forged = forge(state, &forged_size, data + 2, (size - 2) / 3);

    if (sdxi_fn_load(fn, forged, forged_size, why, sizeof(why))) {
        struct sdxi_cxt_status status;

        for (uint16_t id = 0; id < CONTEXTS; id++)
            CHECK(!sdxi_fn_cxt_status(fn, id, &status) || status.waiting_for);
        run(fn, TURNS, 64);
        sdxi_fn_reset(fn);
        run(fn, CONTEXTS + 2, 0);
        CHECK(!sdxi_fn_run(fn));
    } else {
        after = sdxi_fn_save(fn, &after_size);
        CHECK(*why && size >= 5 && after_size == state_size &&
              memcmp(after, state, state_size) == 0);
        free(after);
    }
    free(forged);
    free(state);
    sdxi_fn_leave(fn);
    sdxi_fn_free(fn);
    return 0;
}
