/* SPDX-License-Identifier: MIT */
/*
 * A hostile peer on a link. The input is a script of bytes from the peer, of
 * frames that are nearly right, and of work for it. Whatever it says, only the
 * address space of its one RKey and the buffers of that work may change, and in
 * the end every descriptor has completed.
 */
#include "fuzz.h"
#include "remote/link/wire.h"
#include "sdxi/engine.h"

#define CONTEXTS     (SDXI_WIRE_CHANNELS + 3)
#define RING_ENTRIES 16
#define OWN_SFUNC    1
#define PEER_SFUNC   0x1001

/* RKey n has PASID n. Only the first is the peer's. */
#define GRANTED_PASID 0
#define SECRET_PASID  1
#define BUFFER_PASID  2

struct context {
    _Alignas(SDXI_PAGE_SIZE) struct sdxi_key_ent keys[2];
    _Alignas(64) struct sdxi_cxt_ctl ctl;
    struct sdxi_cxt_sts sts;
    sdxi_le64 write_index, pad;
    struct sdxi_cst_blk block;
    struct sdxi_desc ring[RING_ENTRIES];
};

/* The structures that are reached with no PASID, by their host address. */
static struct {
    _Alignas(SDXI_PAGE_SIZE) struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
    struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
    struct sdxi_key_ent rkeys[SDXI_KEY_ENTRIES(0)];
    struct context contexts[CONTEXTS];
} tables;

/* The memory that every address under a PASID leads to. */
static _Alignas(SDXI_PAGE_SIZE) uint8_t space[16 * SDXI_PAGE_SIZE];

static struct run {
    struct sdxi_fn *fn;
    struct sdxi_link *link;
    uint64_t now, quirks;
} run;

static uint64_t address_of(const void *object)
{
    return (const uint8_t *)object - (const uint8_t *)&tables;
}

static enum sdxi_status map(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    size_t at = access->addr % sizeof(space), room = sizeof(space) - at;
    unsigned int quirk = run.quirks % 8;

    CHECK(access->len && access->len <= access->ahead);
    if (access->pasid == SDXI_NO_PASID) {
        CHECK(access->addr + access->len <= sizeof(tables));
        CHECK(access->task < CONTEXTS || !access->write);
        mapping->ptr = (uint8_t *)&tables + access->addr;
        mapping->len = access->len;
        return SDXI_DONE;
    }
    CHECK(access->pasid ==
          (access->task < CONTEXTS ? BUFFER_PASID : GRANTED_PASID));
    run.quirks /= 8;
    mapping->ptr = quirk == 4 ? NULL : space + at;
    mapping->len = access->len < room ? access->len : room;
    return quirk <= SDXI_WAIT ? quirk : SDXI_DONE;
}

static enum sdxi_status transfer(void *host, struct sdxi_access *access,
                                 void *buf)
{
    uint8_t *ptr = space + access->addr % sizeof(space);

    CHECK(access->addr % SDXI_PAGE_SIZE + access->len <= SDXI_PAGE_SIZE);
    memcpy(access->write ? ptr : buf, access->write ? buf : ptr, access->len);
    return SDXI_DONE;
}

static enum sdxi_status interrupt(void *host, unsigned int vector)
{
    CHECK(vector == 1);
    return SDXI_DONE;
}

static uint64_t now(void *host)
{
    return run.now;
}

static struct sdxi_key_ent key(uint16_t sfunc, uint32_t pasid, uint16_t vector)
{
    return (struct sdxi_key_ent){
        .flags = sdxi_to_le(16, SDXI_KEY_VL | SDXI_KEY_PV | SDXI_KEY_IV |
                                    SDXI_PUT(SDXI_KEY_INTR_NUM, vector)),
        .sfunc = sdxi_to_le(16, sfunc),
        .pasid = sdxi_to_le(32, pasid),
    };
}

static void bring_up(void)
{
    memset(&tables, 0, sizeof(tables));
    tables.l2[0].lv01_ptr = sdxi_to_le(64, address_of(tables.l1) | SDXI_L2_VL);
    tables.rkeys[0] = key(PEER_SFUNC, GRANTED_PASID, 1);
    tables.rkeys[1] = key(OWN_SFUNC, SECRET_PASID, 2);
    for (unsigned int id = 0; id < CONTEXTS; id++) {
        struct context *c = &tables.contexts[id];

        tables.l1[id] = (struct sdxi_cxt_l1_ent){
            .cxt_ctl_ptr = sdxi_to_le(64, address_of(&c->ctl) | SDXI_L1_VL),
            .akey_ptr = sdxi_to_le(64, address_of(c->keys)),
            .opb_000_enb = sdxi_to_le(32, SDXI_OPB_ATOMIC | SDXI_OPB_INTR),
        };
        c->ctl = (struct sdxi_cxt_ctl){
            .ds_ring_ptr =
                sdxi_to_le(64, address_of(c->ring) | SDXI_CXT_CTL_VL),
            .ds_ring_sz = sdxi_to_le(32, RING_ENTRIES),
            .cxt_sts_ptr = sdxi_to_le(64, address_of(&c->sts)),
            .write_index_ptr = sdxi_to_le(64, address_of(&c->write_index)),
        };
        c->keys[0] = key(0, BUFFER_PASID, 1);
        c->keys[1] = key(PEER_SFUNC, 0, 0);
        c->sts.state = SDXI_CXTV_RUN;
    }
    sdxi_fn_write(run.fn, SDXI_MMIO_CTL2,
                  sdxi_fn_read(run.fn, SDXI_MMIO_CAP1, 8), 8);
    sdxi_fn_write(run.fn, SDXI_MMIO_CXT_L2, address_of(tables.l2), 8);
    sdxi_fn_write(run.fn, SDXI_MMIO_RKEY,
                  address_of(tables.rkeys) | SDXI_RKEY_EN, 8);
    sdxi_fn_write(run.fn, SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE, 8);
}

/* Gives the link input from the peer. With NULL for bytes, it gives zeroes. */
static void feed(const void *bytes, size_t len)
{
    for (size_t done = 0, part; done < len && sdxi_link_is_open(run.link);
         done += part) {
        void *room;

        part = sdxi_link_input(run.link, &room);
        CHECK(part);
        part = part < len - done ? part : len - done;
        if (bytes)
            memcpy(room, (const uint8_t *)bytes + done, part);
        else
            memset(room, 0, part);
        sdxi_link_received(run.link, part);
    }
}

static void feed_frame(enum sdxi_wire_type type, uint8_t channel, uint32_t len)
{
    struct sdxi_wire_frame frame = {
        .type = type, .channel = channel, .len = sdxi_to_le(32, len)};

    feed(&frame, sizeof(frame));
}

static uint32_t take_length(void)
{
    unsigned int code = take(1);

    return (code % 16) << code / 16;
}

static void feed_request(uint8_t channel)
{
    unsigned int bits = take(1);
    uint32_t len = take_length();
    struct sdxi_wire_request request = {
        .op = bits % 4 + 1,
        .fresh = bits >> 2 & 1,
        .subtype = take(1) % 16,
        .req_sfunc = sdxi_to_le(16, bits >> 4 == 15 ? OWN_SFUNC : PEER_SFUNC),
        .tgt_sfunc = sdxi_to_le(16, OWN_SFUNC),
        .rkey = sdxi_to_le(32, bits >> 3 & 1),
        .len = sdxi_to_le(32, len),
        .addr = sdxi_to_le(64, take(2)),
        .op1 = sdxi_to_le(64, len),
    };

    len = request.op == SDXI_WIRE_WRITE ? len : 0;
    feed_frame(SDXI_WIRE_REQUESTS, channel, sizeof(request) + len);
    feed(&request, sizeof(request));
    feed(NULL, len);
}

static void submit(unsigned int id)
{
    static const enum sdxi_op ops[] = {SDXI_OP_COPY, SDXI_OP_REPCOPY,
                                       SDXI_OP_UADD, SDXI_OP_INTR};
    struct context *c = &tables.contexts[id];
    uint64_t index = sdxi_from_le(64, c->write_index);
    struct sdxi_desc *d = &c->ring[index % RING_ENTRIES];
    unsigned int bits = take(1);

    if (index - sdxi_from_le(64, c->sts.read_index) == RING_ENTRIES)
        return;
    sdxi_prep(d, ops[bits % 4]);
    if (bits % 4 == 0)
        d->param = sdxi_to_le(32, take_length() * 2);
    if (bits % 4 == 1)
        d->num = sdxi_to_le(32, SDXI_PUT(SDXI_REPCOPY_NUM, take(1)));
    d->akey0 = sdxi_to_le(16, bits >> 2 & 1);
    d->akey1 = sdxi_to_le(16, bits >> 3 & 1);
    sdxi_desc_set_csb(d, address_of(&c->block));
    sdxi_desc_set_flags(d, SDXI_DSC_VL | (bits & 0x10 ? SDXI_DSC_FE : 0));
    c->write_index = sdxi_to_le(64, index + 1);
    sdxi_fn_doorbell(run.fn, id);
}

static void greet(void)
{
    sdxi_link_open(run.link);
    feed("SDXILINK\1\0\0\0\1\0\0\0", sizeof(struct sdxi_wire_hello));
}

static void play_command(void)
{
    unsigned int command = take(1), id = command % 16;
    uint8_t channel = id % SDXI_WIRE_CHANNELS;
    const void *bytes;
    uint64_t value;

    switch (command / 16) {
    case 0:
        value = take(8);
        feed(&value, id % 8 + 1);
        break;
    case 1:
    case 2:
        feed_request(channel);
        break;
    case 3:
        value = take_length();
        feed_frame(SDXI_WIRE_DATA, channel, value);
        feed(NULL, value);
        break;
    case 4:
        feed_frame(SDXI_WIRE_ACK, channel,
                   take_length() + id / 8 * sizeof(struct sdxi_wire_request));
        break;
    case 5:
        feed_frame(SDXI_WIRE_NAK, channel, 0);
        break;
    case 6:
    case 7:
    case 8:
        submit(id % CONTEXTS);
        break;
    case 9:
        value = sdxi_link_output(run.link, &bytes);
        if (value)
            sdxi_link_sent(run.link, id ? value : value / 2);
        break;
    case 10:
        run.quirks = take(4);
        sdxi_fn_wake(run.fn, id);
        break;
    case 11:
        run.now += id * 500000000ULL;
        break;
    case 12:
        if (id == 0)
            sdxi_link_close(run.link);
        else if (id == 1)
            sdxi_link_open(run.link);
        else if (id == 2) {
            sdxi_fn_reset(run.fn);
            bring_up();
        } else if (!sdxi_link_is_open(run.link))
            greet();
        break;
    default:
        for (unsigned int i = 0; i <= id && sdxi_fn_run(run.fn); i++)
            continue;
        break;
    }
}

/* Every descriptor must complete, though the peer has gone silent and deaf. */
static void check_all_complete(void)
{
    run.quirks = 0;
    for (unsigned int id = 0; id < SDXI_TASKS(CONTEXTS); id++)
        sdxi_fn_wake(run.fn, id);
    for (int turns = 0;; turns++) {
        CHECK(turns < 10000);
        if (sdxi_fn_run(run.fn))
            continue;
        if (sdxi_fn_deadline(run.fn) == SDXI_NEVER)
            break;
        if (run.now < sdxi_fn_deadline(run.fn))
            run.now = sdxi_fn_deadline(run.fn);
    }
    for (unsigned int id = 0; id < CONTEXTS; id++) {
        struct context *c = &tables.contexts[id];
        uint64_t consumed = sdxi_from_le(64, c->sts.read_index);

        CHECK(sdxi_from_le(64, c->block.signal) == -consumed);
        CHECK(c->sts.state == SDXI_CXTV_ERR_FN ||
              consumed == sdxi_from_le(64, c->write_index));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sdxi_host_ops ops = {
        .map = map,
        .transfer = transfer,
        .interrupt = interrupt,
        .now = now,
    };
    struct sdxi_config config = {
        .contexts = CONTEXTS, .vectors = 4, .sfunc = OWN_SFUNC};
    struct sdxi_fn_group group = {0};

    script = (struct script){data, data + size};
    run = (struct run){.now = 1};
    config.reorder = take(1) & 1;
    run.fn = sdxi_fn_new(&config, &ops, NULL, NULL, 0);
    CHECK(run.fn);
    sdxi_fn_join(run.fn, &group);
    run.link = sdxi_link_new(run.fn);
    CHECK(run.link);

    bring_up();
    greet();
    while (script.next < script.end)
        play_command();
    check_all_complete();
    sdxi_fn_leave(run.fn);
    sdxi_fn_free(run.fn);
    return 0;
}
