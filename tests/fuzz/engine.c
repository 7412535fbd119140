/* SPDX-License-Identifier: MIT */
/*
 * A hostile guest on an unreliable host. The input is a script of register
 * writes, doorbells, descriptors and damage to memory, played against tables
 * that start out valid. Beyond the sanitizers' checks, every turn must be
 * bounded, and at the end a hard stop must work and leave the function idle.
 */
#include "sdxi/engine.h"
#include "../common/test-plugin.h"
#include "fuzz.h"
#include "sdxi/crc.h"
#include "sdxi/qos.h"

#define CONTEXTS     4
#define VECTORS      4
#define RING_ENTRIES 24
#define KEYS         4

/* Turns for one command, and for all that a hard stop has left to do. */
#define TURNS      8
#define STOP_TURNS 4096

/* A turn makes a few accesses for each page or step that its budget covers. */
#define TURN_ACCESSES (SDXI_SLICE_BYTES / 4)

struct context {
    _Alignas(SDXI_PAGE_SIZE) struct sdxi_key_ent keys[KEYS];
    struct sdxi_cxt_ctl ctl;
    struct sdxi_cxt_sts sts;
    sdxi_le64 write_index, pad;
    struct sdxi_cst_blk block;
    struct sdxi_desc ring[RING_ENTRIES];
};

/* The guest's memory. It repeats through the address space up to MEMORY_END. */
static struct memory {
    _Alignas(SDXI_PAGE_SIZE) uint8_t data[8 * SDXI_PAGE_SIZE];
    struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
    struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
    struct sdxi_errlog_ent log[SDXI_ERRLOG_ENTRIES(0)];
    struct context contexts[CONTEXTS];
} memory;

/* A plain buffer repeats from MEMORY_END to PLAIN_END. Above is nothing. */
#define MEMORY_END 0x1000000
#define PLAIN_END  0x400000000

static _Alignas(SDXI_PAGE_SIZE) uint8_t plain[16 * SDXI_PAGE_SIZE];

static struct run {
    struct sdxi_fn *fn;
    uint64_t now;
    uint64_t quirks; /* how the host answers next, four bits an access */
    bool no_pages;   /* it answers SDXI_WAIT to everything */
    bool read_only;  /* it refuses every write */
    unsigned int accesses;
} run;

static uint64_t address_of(const void *object)
{
    return (const uint8_t *)object - (const uint8_t *)&memory;
}

static uint8_t *locate(uint64_t addr, size_t *room)
{
    if (addr < MEMORY_END) {
        *room = sizeof(memory) - addr % sizeof(memory);
        return (uint8_t *)&memory + addr % sizeof(memory);
    }
    *room = sizeof(plain) - addr % sizeof(plain);
    return addr < PLAIN_END ? plain + addr % sizeof(plain) : NULL;
}

static void write_register(void)
{
    static const uint32_t offsets[] = {
        SDXI_MMIO_CTL0,    SDXI_MMIO_GRP_ENUM,
        SDXI_MMIO_CTL2,    SDXI_MMIO_STS0,
        SDXI_MMIO_CAP0,    SDXI_MMIO_CAP1,
        SDXI_MMIO_VERSION, SDXI_MMIO_CXT_L2,
        SDXI_MMIO_RKEY,    SDXI_MMIO_ERR_CTL,
        SDXI_MMIO_ERR_STS, SDXI_MMIO_ERR_CFG,
        SDXI_MMIO_ERR_WRT, SDXI_MMIO_ERR_RD,
        SDXI_MMIO_MB_CTL,  0x18,
    };
    unsigned int choice = take(1);
    uint64_t offset = offsets[choice % 16] + (choice & 0x10 ? take(1) % 8 : 0);
    unsigned int size = 8 >> (choice >> 6);

    sdxi_fn_write(run.fn, offset,
                  sdxi_fn_read(run.fn, offset, size) ^ take(size), size);
}

/* Whatever state the function can reach must load. */
static void save_and_load(void)
{
    char why[128];
    size_t size;
    void *state = sdxi_fn_save(run.fn, &size);

    CHECK(state && sdxi_fn_load(run.fn, state, size, why, sizeof(why)));
    free(state);
}

/* Returns the host's next quirk, and lets the guest interfere if it says so. */
static unsigned int next_quirk(void)
{
    unsigned int quirk = run.quirks % 16;

    CHECK(++run.accesses < TURN_ACCESSES);
    run.quirks /= 16;
    if (quirk == 14)
        write_register();
    if (quirk == 15)
        sdxi_fn_reset(run.fn);
    return quirk;
}

static enum sdxi_status answer(const struct sdxi_access *access,
                               unsigned int quirk)
{
    size_t room;

    CHECK(access->len && access->len <= access->ahead);
    CHECK(access->task < CONTEXTS);
    if (run.no_pages)
        return SDXI_WAIT;
    if (run.read_only && access->write)
        return SDXI_FAILED;
    if (quirk >= SDXI_FAILED && quirk <= SDXI_WAIT)
        return quirk;
    return locate(access->addr, &room) ? SDXI_DONE : SDXI_FAILED;
}

static enum sdxi_status map(void *host, struct sdxi_access *access,
                            struct sdxi_mapping *mapping)
{
    /* A host lets nothing in during a peek. */
    unsigned int quirk = access->peek ? 0 : next_quirk();
    size_t room;

    mapping->ptr = locate(access->addr, &room);
    if (quirk == 4 || quirk == 5)
        room = SDXI_PAGE_SIZE - access->addr % SDXI_PAGE_SIZE;
    if (quirk == 5 || quirk == 6)
        mapping->ptr = NULL;
    mapping->len = access->len < room ? access->len : room;
    return answer(access, quirk);
}

static enum sdxi_status transfer(void *host, struct sdxi_access *access,
                                 void *buf)
{
    enum sdxi_status status = answer(access, next_quirk());
    size_t room;
    uint8_t *ptr = locate(access->addr, &room);

    CHECK(access->addr % SDXI_PAGE_SIZE + access->len <= SDXI_PAGE_SIZE);
    if (!status)
        memcpy(access->write ? ptr : buf, access->write ? buf : ptr,
               access->len);
    return status;
}

static enum sdxi_status interrupt(void *host, unsigned int vector)
{
    CHECK(vector < VECTORS);
    return next_quirk() == SDXI_AGAIN ? SDXI_AGAIN : SDXI_DONE;
}

static uint64_t now(void *host)
{
    return run.now;
}

static void dirty(void *host, const struct sdxi_mapping *mapping, size_t offset,
                  size_t len)
{
    CHECK(mapping->ptr && len && offset + len <= mapping->len);
}

static void report(void *host, const struct sdxi_report *report)
{
    CHECK(*report->message && !strchr(report->message, '\n'));
    CHECK(!report->check == (report->kind != SDXI_REPORT_FINDING));
}

static void pcie_error(void *host, enum sdxi_pcie_severity severity)
{
    CHECK(severity == SDXI_PCIE_NONFATAL);
    next_quirk();
}

static void trace_desc(void *host, uint16_t cxt, uint64_t index,
                       const struct sdxi_desc *desc)
{
    char text[256];

    sdxi_desc_format(run.fn, desc, text, sizeof(text));
    CHECK(strlen(text) < sizeof(text) - 1);
}

static void build_context(unsigned int id)
{
    struct context *c = &memory.contexts[id];

    memory.l1[id] = (struct sdxi_cxt_l1_ent){
        .cxt_ctl_ptr = sdxi_to_le(64, address_of(&c->ctl) | SDXI_L1_VL),
        .akey_ptr = sdxi_to_le(64, address_of(c->keys)),
        .misc = sdxi_to_le(32, SDXI_PUT(SDXI_L1_MAX_BUFFER, id * 3)),
        .opb_000_enb = sdxi_to_le(32, UINT32_MAX),
    };
    c->ctl = (struct sdxi_cxt_ctl){
        .ds_ring_ptr = sdxi_to_le(64, address_of(c->ring) | SDXI_CXT_CTL_VL),
        .ds_ring_sz = sdxi_to_le(32, RING_ENTRIES),
        .cxt_sts_ptr = sdxi_to_le(64, address_of(&c->sts)),
        .write_index_ptr = sdxi_to_le(64, address_of(&c->write_index)),
    };
    c->keys[0].flags = sdxi_to_le(16, SDXI_KEY_VL | SDXI_KEY_IV);
    c->keys[1].flags = sdxi_to_le(16, SDXI_KEY_VL | SDXI_KEY_PV);
    c->sts.state = id < CONTEXTS - 1 ? SDXI_CXTV_RUN : SDXI_CXTV_STOP_SW;
}

static void bring_up(void)
{
    struct sdxi_fn *fn = run.fn;

    memset(&memory, 0, sizeof(memory));
    memory.l2[0].lv01_ptr = sdxi_to_le(64, address_of(memory.l1) | SDXI_L2_VL);
    for (unsigned int id = 0; id < CONTEXTS; id++)
        build_context(id);

    sdxi_fn_write(fn, SDXI_MMIO_CTL2, sdxi_fn_read(fn, SDXI_MMIO_CAP1, 8), 8);
    sdxi_fn_write(fn, SDXI_MMIO_CXT_L2, address_of(memory.l2), 8);
    sdxi_fn_write(fn, SDXI_MMIO_ERR_CFG,
                  address_of(memory.log) | SDXI_ERR_CFG_EN, 8);
    sdxi_fn_write(fn, SDXI_MMIO_ERR_CTL, SDXI_ERR_CTL_INTR_EN, 8);
    sdxi_fn_write(fn, SDXI_MMIO_CTL0,
                  SDXI_GSRV_ACTIVE | SDXI_CTL0_FN_ERR_INTR_EN, 8);
}

static uint64_t take_address(void)
{
    unsigned int kind = take(1);

    return kind < 0xf0 ? take(2) + (kind & 1 ? MEMORY_END : 0) : take(8);
}

/* Gives a descriptor an operation of SDXI 1.1, and the fields that it needs. */
static void make_discovered(struct sdxi_desc *d, unsigned int choice)
{
    static const struct sdxi_guid guids[] = {SDXI_GUID_CRC, TEST_PLUGIN_GUID,
                                             SDXI_GUID_AMD_QOS};
    unsigned int kind = choice % 4, subtype = choice / 4 % 6;
    unsigned int op =
        kind == 3 ? SDXI_OP_DISC
                  : sdxi_fn_discover(run.fn, &guids[kind]) << 8 | subtype;

    d->opcode &= ~sdxi_to_le(32, SDXI_DSC_OP);
    d->opcode |= sdxi_to_le(32, SDXI_PUT(SDXI_DSC_OP, op));
    if (kind == 2) {
        /*
         * There are few pools, and low rates, so that the rules come to bite.
         */
        d->param = sdxi_to_le(32, take(2) & 0xb003);
        sdxi_desc_set_second_word(d, take(5) & 0x0700070007);
        return;
    }
    if (choice & 0x80)
        d->param |= sdxi_to_le(32, 0x1ff);
    d->seed = sdxi_to_le(64, take_address() & ~7ULL);
    d->result_ptr = sdxi_to_le(64, take_address() & ~7ULL);
    d->control = sdxi_to_le(64, take(2) & 0x1ee7);
}

/* Submits a descriptor that is mostly well formed. damage() spoils others. */
static void submit(struct context *c)
{
    uint64_t index = sdxi_from_le(64, c->write_index);
    struct sdxi_desc *d = &c->ring[index % RING_ENTRIES];
    unsigned int op = take(1), flags = take(1);

    sdxi_prep(d, ((op >> 4 & 3) + 1) << 8 | op % 16);
    sdxi_desc_set_flags(d, (flags & 0x17) ^ SDXI_DSC_VL);
    if (flags & 0x20)
        sdxi_desc_set_csb(d, address_of(&c->block));
    d->param = sdxi_to_le(32, take(op >> 6 ? op >> 6 : 4));
    d->cxt_start = sdxi_to_le(16, flags & 0x40 ? take(1) % 8 : 0);
    d->cxt_end = sdxi_to_le(16, flags & 0x40 ? take(1) % 8 : 0);
    d->akey0 = sdxi_to_le(16, flags >> 7);
    d->addr0 = sdxi_to_le(64, take_address());
    d->addr1 = sdxi_to_le(64, take_address());
    if (flags & 0x08) {
        d->op2 = sdxi_to_le(64, take(4));
        d->ret_data_ptr = sdxi_to_le(64, take_address());
    }
    if (op % 16 >= 12 && op & 0x10)
        make_discovered(d, take(1));
    c->write_index = sdxi_to_le(64, index + 1);
}

static void damage(void *object, size_t size)
{
    size_t offset = take(2) % size;

    ((uint8_t *)object)[offset] ^= take(1);
}

static void inject(void)
{
    static const char *const rules[] = {
        "",
        "fail:nth=2",
        "fail:op=admin:rate=0.3",
        "hold:cxt=1:nth=2",
        "hold:op=admin",
        "hold:state=INIT;hold:state=STOPG_SF",
        "hold:state=STOPG_HD",
        "delay:time=1ms:rate=50%",
        "throttle:bps=1M;delay:cxt=0:time=3ms",
        "drop-irq:nth=2",
        "fatal",
        "fatal:nth=3",
        "pcie-error:severity=nonfatal:rate=0.5",
    };
    char why[128];

    CHECK(sdxi_fn_inject(run.fn,
                         rules[take(1) % (sizeof(rules) / sizeof(*rules))], why,
                         sizeof(why)));
}

static bool turn(void)
{
    run.accesses = 0;
    return sdxi_fn_run(run.fn);
}

static void change_order(unsigned int how)
{
    if (how & 1)
        sdxi_fn_set_reorder(run.fn, how & 2, how / 4);
    else
        CHECK(sdxi_fn_set_worst_case(run.fn, how & 2, how / 4));
}

static void play_command(void)
{
    unsigned int command = take(1), id = command % CONTEXTS;
    struct context *c = &memory.contexts[id];
    struct sdxi_cxt_status status;

    switch (command / CONTEXTS % 16) {
    case 0:
    case 1:
        submit(c);
        sdxi_fn_write_doorbell(run.fn, id, sdxi_from_le(64, c->write_index), 8);
        break;
    case 2:
        submit(c);
        if (id == CONTEXTS - 1)
            change_order(take(1));
        break;
    case 3:
        sdxi_fn_doorbell(run.fn, take(1));
        break;
    case 4:
        write_register();
        break;
    case 5:
        damage(c, offsetof(struct context, ring));
        break;
    case 6:
        damage(c->ring, sizeof(c->ring));
        break;
    case 7:
        damage(&memory.l1[id], sizeof(memory.l1[id]));
        break;
    case 8:
        damage(memory.l2, sizeof(memory.l2[0]));
        break;
    case 9:
        run.quirks = take(8);
        break;
    case 10:
        sdxi_fn_wake(run.fn, id);
        sdxi_fn_note_pci(run.fn, id & 1, id & 2, SDXI_PCI_BY_DRIVER);
        break;
    case 11:
        run.now += take(1) * (SDXI_STOP_TIMEOUT_NS / 128);
        break;
    case 12:
        inject();
        break;
    case 13:
        run.no_pages = !run.no_pages;
        break;
    case 14:
        CHECK(!sdxi_fn_cxt_status(run.fn, id, &status) || status.waiting_for);
        break;
    default:
        sdxi_fn_reset(run.fn);
        bring_up();
        break;
    }
    if (command & 0x80)
        save_and_load();
    for (int i = 0; command & 0x40 && i < TURNS && turn(); i++)
        continue;
}

static enum sdxi_fn_gsv state(void)
{
    return sdxi_fn_read(run.fn, SDXI_MMIO_STS0, 8);
}

/* A function that can record no progress must not try for ever. */
static void check_read_only(void)
{
    run.quirks = 0;
    run.read_only = true;
    for (int turns = 0; turn(); turns++)
        CHECK(turns < 64);
}

/* A hard stop must end, even if no page ever comes. */
static void check_hard_stop(void)
{
    uint64_t limit = run.now + 1000000000;
    char why[128];

    run.quirks = 0;
    CHECK(sdxi_fn_inject(run.fn, "", why, sizeof(why)));
    for (int turns = 0; state() == SDXI_GSV_INIT; turns++) {
        CHECK(turns < STOP_TURNS);
        if (!turn() && state() == SDXI_GSV_INIT)
            run.now = sdxi_fn_deadline(run.fn);
    }
    sdxi_fn_write(
        run.fn, SDXI_MMIO_CTL0,
        state() == SDXI_GSV_ERROR ? SDXI_GSRV_RESET : SDXI_GSRV_STOP_HD, 8);
    for (int turns = 0;; turns++) {
        CHECK(turns < STOP_TURNS);
        if (turn())
            continue;
        if (state() == SDXI_GSV_STOP)
            break;
        run.now = sdxi_fn_deadline(run.fn);
        CHECK(run.now < limit);
    }

    run.now = limit;
    for (unsigned int id = 0; id < CONTEXTS; id++)
        sdxi_fn_doorbell(run.fn, id);
    for (int turns = 0; turn(); turns++)
        CHECK(!run.accesses && turns < CONTEXTS);
    CHECK(!run.accesses);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sdxi_host_ops ops = {
        .map = map,
        .transfer = transfer,
        .interrupt = interrupt,
        .now = now,
        .dirty = dirty,
        .pcie_error = pcie_error,
        .report = report,
        .trace_desc = trace_desc,
    };
    struct sdxi_config config = {
        .contexts = CONTEXTS,
        .vectors = VECTORS,
        .sfunc = 1,
        .max_buffer = SDXI_MAX_BUFFER_LIMIT,
    };
    unsigned int options;

    script = (struct script){data, data + size};
    run = (struct run){.now = 1};
    memset(plain, 0, sizeof(plain));
    options = take(1);
    config.strict = !(options & 1);
    config.reorder = options & 2;
    config.reorder_seed = options / 8;
    if (options < 0xc0) {
        config.version = SDXI_VERSION_1_1;
        config.plugin = &sdxi_plugin;
    }
    run.fn = sdxi_fn_new(&config, &ops, NULL, NULL, 0);
    CHECK(run.fn);

    bring_up();
    CHECK(sdxi_fn_set_worst_case(run.fn, options & 8, options / 16));
    while (script.next < script.end)
        play_command();
    if (options & 4)
        check_read_only();
    check_hard_stop();
    sdxi_fn_free(run.fn);
    return 0;
}
