/* SPDX-License-Identifier: MIT */
/*
 * A function's state as a stream. docs/migration.md gives its outline.
 *
 * One walk both writes and reads it, so the two cannot drift apart. A reader
 * refuses whatever could lead the engine outside an array or to a misaligned
 * access. Nonsense of other kinds is no worse than a guest's own.
 *
 * Released streams must load for ever. So a new field takes a new VERSION, and
 * is walked only if the stream's version has it.
 */
#include <stdio.h>
#include <stdlib.h>

#include "strict.h"

#define MAGIC   0x49584453 /* "SDXI" */
#define VERSION 2

_Static_assert(SDXI_PHASE_ALERT == 10 && SDXI_REQ_HARD == 1 << 5 &&
                   SDXI_STOP_HARD == 2 && SDXI_WAIT_PEER == 8 &&
                   SDXI_WINDOW == 16,
               "streams hold these values: append, and do not renumber");

/* Longer than any VM runs, and safe to add to its clock. */
#define MAX_TIME_LEFT (1ULL << 61)

enum pass {
    SAVE,
    CHECK, /* reads, and changes nothing */
    LOAD,  /* reads what CHECK has accepted */
};

struct stream {
    struct sdxi_fn *fn;
    enum pass pass;
    uint64_t now, version;

    uint8_t *out;
    const uint8_t *in;
    size_t at, size;

    bool failed; /* from then on, every number reads as 0 */
    char *why;
    size_t why_size;
};

static void refuse(struct stream *s, const char *reason, const char *field)
{
    if (!s->failed)
        snprintf(s->why, s->why_size, "the saved state %s%s", reason, field);
    s->failed = true;
}

static void require(struct stream *s, bool condition, const char *field)
{
    if (!condition && s->pass != SAVE)
        refuse(s, "has an impossible ", field);
}

static void put_byte(struct stream *s, uint8_t byte)
{
    if (s->at == s->size && !s->failed) {
        uint8_t *larger = realloc(s->out, s->size = s->size * 2 + 1024);

        s->failed = !larger;
        s->out = larger ? larger : s->out;
    }
    if (!s->failed)
        s->out[s->at++] = byte;
}

static uint8_t get_byte(struct stream *s)
{
    if (s->at == s->size)
        refuse(s, "is cut short", "");
    return s->failed ? 0 : s->in[s->at++];
}

/* Seven bits a byte, lowest first. Returns the value written, or that read. */
static uint64_t number(struct stream *s, uint64_t value)
{
    uint8_t byte = 0x80;

    if (s->pass == SAVE) {
        uint64_t rest = value;

        for (; rest > 0x7f; rest >>= 7)
            put_byte(s, rest | 0x80);
        put_byte(s, rest);
        return value;
    }
    value = 0;
    for (unsigned int shift = 0; shift < 64 && byte & 0x80; shift += 7) {
        byte = get_byte(s);
        value |= (byte & 0x7fULL) << shift;
    }
    require(s, !(byte & 0x80), "number");
    return s->failed ? 0 : value;
}

static uint64_t up_to(struct stream *s, uint64_t value, uint64_t max,
                      const char *field)
{
    value = number(s, value);
    require(s, value <= max, field);
    return s->failed ? 0 : value;
}

static uint64_t bits(struct stream *s, uint64_t value, uint64_t mask,
                     const char *field)
{
    value = number(s, value);
    require(s, !(value & ~mask), field);
    return s->failed ? 0 : value;
}

/* The clock need not be the same on both sides. A time of 0 stands for none. */
static uint64_t moment(struct stream *s, uint64_t when, const char *field)
{
    uint64_t left = sdxi_min(sdxi_max(when, s->now) - s->now, MAX_TIME_LEFT);

    left = up_to(s, when ? left + 1 : 0, MAX_TIME_LEFT + 1, field);
    return left ? sdxi_max(s->now + left - 1, 1) : 0;
}

#define ANY(field)        ((field) = number(s, field))
#define FLAG(field)       UP_TO(field, 1)
#define UP_TO(field, max) ((field) = up_to(s, field, max, #field))
#define BITS(field, mask) ((field) = bits(s, field, mask, #field))
#define MOMENT(field)     ((field) = moment(s, field, #field))

/* Something that the host has set up, and that must be as it was. */
static void same(struct stream *s, uint64_t ours, const char *name)
{
    uint64_t theirs = number(s, ours);

    if (theirs == ours || s->failed)
        return;
    snprintf(s->why, s->why_size,
             "the saved function has %s=%" PRIu64
             ", and this one has %s=%" PRIu64,
             name, theirs, name, ours);
    s->failed = true;
}

static void walk_config(struct stream *s, const struct sdxi_config *config)
{
    same(s, config->contexts, "contexts");
    same(s, config->vectors, "vectors");
    same(s, config->sfunc, "sfunc");
    same(s, config->vf_num, "vf_num");
    same(s, SDXI_BUFFER_BYTES(config->max_buffer), "max-buffer");
    same(s, SDXI_RING_ENTRIES(config->max_ds_ring_sz), "max-ring-entries");
    same(s, SDXI_KEY_ENTRIES(config->max_akey_sz), "max-akeys");
    same(s, config->no_rkeys ? 0 : SDXI_KEY_ENTRIES(config->max_rkey_sz),
         "max-rkeys");
    same(s, SDXI_DOORBELL_BYTES(config->db_stride), "doorbell-stride");
    same(s, config->reorder, "reordering");
}

static void walk_registers(struct stream *s)
{
    struct sdxi_regs regs = s->fn->regs;

    ANY(regs.ctl0);
    ANY(regs.grp_enum);
    ANY(regs.ctl2);
    ANY(regs.cxt_l2);
    ANY(regs.rkey);
    ANY(regs.err_ctl);
    ANY(regs.err_sts);
    ANY(regs.err_cfg);
    ANY(regs.err_wrt);
    ANY(regs.err_rd);
    require(s, sdxi_regs_possible(&s->fn->config, &regs), "register");
    if (s->pass == LOAD)
        s->fn->regs = regs;
}

static void walk_function(struct stream *s)
{
    struct sdxi_fn *fn = s->fn;
    enum sdxi_fn_gsv state = fn->state;
    bool must_stop = fn->must_stop, must_release = fn->must_release;
    bool must_alert =
        fn->must_alert || (fn->alerting && state == SDXI_GSV_ERROR);
    bool ignored = atomic_load(&fn->sched.ignored);
    uint64_t settled = fn->settled;

    UP_TO(state, SDXI_GSV_ERROR);
    FLAG(must_stop);
    FLAG(must_alert);
    FLAG(must_release);
    FLAG(ignored);
    ANY(settled);
    if (s->pass != LOAD)
        return;
    fn->state = state;
    fn->settled = settled;
    fn->pcie_errors = 0;
    fn->pcie_failed &= state == SDXI_GSV_ERROR;
    fn->must_stop = must_stop;
    fn->must_alert = must_alert;
    fn->must_release = must_release;
    atomic_store(&fn->sched.ignored, ignored);
    atomic_store(&fn->sched.listening, state == SDXI_GSV_ACTIVE);
}

static void walk_porter(struct stream *s)
{
    struct sdxi_fn *fn = s->fn;
    struct sdxi_cxt *porter = &fn->cxts[fn->config.contexts];
    unsigned int refusals = fn->must_forget ? 0 : fn->refusals;
    bool logged = porter->phase == SDXI_PHASE_ALERT;

    UP_TO(refusals, UINT8_MAX);
    FLAG(logged);
    if (s->pass == LOAD && refusals) {
        fn->refusals = refusals;
        porter->phase = logged ? SDXI_PHASE_ALERT : SDXI_PHASE_OFF;
        sdxi_sched_ready(porter);
    }
}

static void walk_rules(struct stream *s, struct sdxi_rules *rules)
{
    same(s, rules->count, "inject rules");
    for (unsigned int i = 0; i < rules->count; i++) {
        struct sdxi_rule rule = rules->list[i];

        ANY(rule.seen);
        MOMENT(rule.busy_until);
        if (s->pass == LOAD)
            rules->list[i] = rule;
    }
}

static void walk_layout(struct stream *s, struct sdxi_layout *layout)
{
    BITS(layout->ring, SDXI_CXT_CTL_RING_PTR);
    BITS(layout->sts, SDXI_CXT_CTL_STS_PTR);
    BITS(layout->write_index, SDXI_CXT_CTL_WRITE_INDEX_PTR);
    BITS(layout->akeys, SDXI_L1_AKEY_PTR);
    UP_TO(layout->ring_entries, UINT32_MAX);
    UP_TO(layout->groups, UINT32_MAX);
    UP_TO(layout->akey_sz, SDXI_GET(SDXI_L1_AKEY_SZ, UINT64_MAX));
    UP_TO(layout->max_buffer, SDXI_GET(SDXI_L1_MAX_BUFFER, UINT64_MAX));
    UP_TO(layout->pasid, SDXI_NO_PASID);
    require(s,
            layout->pasid == SDXI_NO_PASID ||
                layout->pasid <= SDXI_GET(SDXI_L1_CXT_PASID, UINT64_MAX),
            "PASID");
}

static void walk_job(struct stream *s, struct sdxi_job *job)
{
    sdxi_le64 words[sizeof(job->desc) / sizeof(sdxi_le64)];

    memcpy(words, &job->desc, sizeof(words));
    for (size_t i = 0; i < SDXI_COUNT(words); i++) {
        uint64_t word = number(s, sdxi_from_le(64, words[i]));

        words[i] = sdxi_to_le(64, word);
    }
    memcpy(&job->desc, words, sizeof(words));

    ANY(job->index);
    UP_TO(job->offset, SDXI_BUFFER_BYTES(SDXI_MAX_BUFFER_LIMIT));
    ANY(job->old);
    MOMENT(job->not_before);
    UP_TO(job->vector, UINT16_MAX);
    FLAG(job->applied);
    FLAG(job->interrupts);
    FLAG(job->incomplete);
    FLAG(job->doomed);
    FLAG(job->vetted);
    job->withdrawn = s->version >= 2 && up_to(s, job->withdrawn, 1, "flag");
    require(s, !job->interrupts || job->vector < s->fn->config.vectors,
            "vector");
}

/* A job that has left the ring needs a place in the window to go back to. */
static unsigned int window_room(const struct sdxi_cxt *cxt)
{
    if (!cxt->window || cxt->phase == SDXI_PHASE_OFF)
        return 0;
    return SDXI_WINDOW -
           (cxt->phase == SDXI_PHASE_CONSUME || sdxi_cxt_running(cxt));
}

static void walk_window(struct stream *s, struct sdxi_cxt *cxt)
{
    UP_TO(cxt->window_len, window_room(cxt));
    for (unsigned int i = 0; i < cxt->window_len; i++) {
        struct sdxi_job job = cxt->window[i];

        walk_job(s, &job);
        if (s->pass == LOAD)
            cxt->window[i] = job;
    }
}

static void install(struct sdxi_fn *fn, const struct sdxi_cxt *cxt)
{
    fn->cxts[cxt->id] = *cxt;
    fn->loaded += cxt->phase != SDXI_PHASE_OFF;
    fn->requested += cxt->requests != 0;
    /* Strict mode starts afresh, and gives the past the benefit of doubt. */
    if (fn->strict)
        fn->strict[cxt->id] =
            (struct sdxi_strict){.has_run = cxt->layout.ring_entries != 0};
}

static void walk_context(struct stream *s, uint32_t id)
{
    struct sdxi_cxt cxt = s->fn->cxts[id];

    s->failed |= s->pass == SAVE && cxt.channel;
    UP_TO(cxt.phase, SDXI_PHASE_ALERT);
    BITS(cxt.requests, SDXI_REQ_HARD * 2 - 1);
    UP_TO(cxt.stop, cxt.phase ? SDXI_STOP_HARD : SDXI_STOP_NONE);
    BITS(cxt.state, SDXI_CXT_STS_STATE);
    BITS(cxt.stop_state, SDXI_CXTV_STOP_SW | SDXI_CXTV_STOP_FN);
    UP_TO(cxt.wait, SDXI_WAIT_PEER);
    FLAG(cxt.rung);
    FLAG(cxt.freshly_rung);
    MOMENT(cxt.give_up_at);
    require(s, cxt.give_up_at <= s->now + SDXI_PATIENCE_NS, "time-out");
    ANY(cxt.read_index);
    ANY(cxt.write_index);
    ANY(cxt.error);
    ANY(cxt.error_index);
    ANY(cxt.counters.descriptors);
    ANY(cxt.counters.bytes);
    ANY(cxt.counters.errors);
    walk_layout(s, &cxt.layout);
    walk_job(s, &cxt.job);
    walk_window(s, &cxt);
    if (s->pass == LOAD)
        install(s->fn, &cxt);
}

/* A list has the numbers of software's contexts plus 1, and ends with 0. */
static void put_id(struct stream *s, const struct sdxi_cxt *cxt)
{
    if (!cxt || cxt->id < s->fn->config.contexts)
        number(s, cxt ? cxt->id + 1 : 0);
}

static bool get_id(struct stream *s, uint32_t *id)
{
    *id = up_to(s, 0, s->fn->config.contexts, "context number");
    return (*id)--;
}

static bool differs_from_new(const struct sdxi_cxt *cxt)
{
    return cxt->phase != SDXI_PHASE_OFF || cxt->requests || cxt->rung ||
           cxt->layout.ring_entries || cxt->counters.errors;
}

/* It waits for a page, a timer or another function, which will not wake it. */
static bool must_ask_again(const struct sdxi_cxt *cxt)
{
    return cxt->wait == SDXI_WAIT_MEMORY || cxt->wait == SDXI_WAIT_DELAY ||
           cxt->queue;
}

static void save_queue(struct stream *s)
{
    const struct sdxi_fn *fn = s->fn;

    if (fn->current)
        put_id(s, fn->current);
    for (const struct sdxi_cxt *c = fn->sched.head; c; c = c->next_ready)
        put_id(s, c);
    for (uint32_t id = 0; id < fn->config.contexts; id++)
        if (!fn->cxts[id].ready && must_ask_again(&fn->cxts[id]))
            put_id(s, &fn->cxts[id]);
}

/* Doorbells outlast contexts that are about to be forgotten. */
static void save_lists(struct stream *s)
{
    const struct sdxi_fn *fn = s->fn;

    for (uint32_t id = 0; id < fn->config.contexts && !fn->must_forget; id++) {
        if (differs_from_new(&fn->cxts[id])) {
            put_id(s, &fn->cxts[id]);
            walk_context(s, id);
        }
    }
    put_id(s, NULL);

    if (!fn->must_forget)
        save_queue(s);
    put_id(s, NULL);

    for (uint32_t id = 0; id < fn->config.contexts; id++)
        if (sdxi_sched_is_rung(&fn->cxts[id]))
            put_id(s, &fn->cxts[id]);
    put_id(s, NULL);
}

static void load_lists(struct stream *s)
{
    uint32_t id;

    for (uint32_t lowest = 0; get_id(s, &id); lowest = id + 1) {
        require(s, id >= lowest, "order of contexts");
        walk_context(s, id);
    }
    while (get_id(s, &id))
        if (s->pass == LOAD)
            sdxi_sched_ready(&s->fn->cxts[id]);
    while (get_id(s, &id))
        if (s->pass == LOAD)
            sdxi_sched_ring(s->fn, id);
}

static void walk_loss(struct stream *s, uint32_t id)
{
    struct sdxi_cxt *cxt = &s->fn->cxts[id];
    struct sdxi_loss loss = s->fn->must_forget ? sdxi_cxt_loss(cxt) : cxt->loss;

    loss.valid = true;
    ANY(loss.index);
    ANY(loss.sts);
    ANY(loss.read_index);
    if (s->pass == LOAD)
        cxt->loss = loss;
}

static void walk_losses(struct stream *s)
{
    struct sdxi_fn *fn = s->fn;
    uint32_t id;

    for (id = 0; id < fn->config.contexts; id++) {
        struct sdxi_cxt *cxt = &fn->cxts[id];

        if (s->pass == LOAD)
            cxt->loss.valid = false;
        if (s->pass == SAVE &&
            (fn->must_forget ? sdxi_cxt_loss(cxt) : cxt->loss).valid) {
            put_id(s, cxt);
            walk_loss(s, id);
        }
    }
    if (s->pass == SAVE)
        put_id(s, NULL);
    else
        while (s->version >= 2 && get_id(s, &id))
            walk_loss(s, id);
}

static void walk(struct stream *s)
{
    s->at = 0;
    if (number(s, MAGIC) != MAGIC)
        refuse(s, "is not that of an SDXI function", "");
    s->version = number(s, VERSION);
    if (s->version < 1 || s->version > VERSION)
        refuse(s, "is in the format of a later release", "");

    walk_config(s, &s->fn->config);
    walk_registers(s);
    walk_function(s);
    walk_porter(s);
    walk_rules(s, &s->fn->rules);
    if (s->pass == SAVE)
        save_lists(s);
    else
        load_lists(s);
    walk_losses(s);
}

/* FNV-1a, which no change within one byte gets past. */
uint64_t sdxi_state_checksum(const uint8_t *data, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ data[i]) * 0x100000001b3;
    return hash;
}

void *sdxi_fn_save(struct sdxi_fn *fn, size_t *size)
{
    struct stream s = {.fn = fn, .pass = SAVE, .now = fn->ops.now(fn->host)};
    uint64_t checksum;

    walk(&s);
    checksum = sdxi_state_checksum(s.out, s.at);
    for (size_t i = 0; i < sizeof(checksum); i++)
        put_byte(&s, checksum >> i * 8);
    if (s.failed) {
        free(s.out);
        return NULL;
    }
    *size = s.at;
    return s.out;
}

static void verify_checksum(struct stream *s)
{
    sdxi_le64 checksum;

    if (s->size < sizeof(checksum)) {
        refuse(s, "is cut short", "");
        return;
    }
    s->size -= sizeof(checksum);
    memcpy(&checksum, s->in + s->size, sizeof(checksum));
    if (sdxi_from_le(64, checksum) != sdxi_state_checksum(s->in, s->size))
        refuse(s, "is damaged: its checksum is wrong", "");
}

bool sdxi_fn_load(struct sdxi_fn *fn, const void *state, size_t size, char *why,
                  size_t why_size)
{
    struct stream s = {
        .fn = fn,
        .pass = CHECK,
        .now = fn->ops.now(fn->host),
        .in = state,
        .size = size,
        .why = why,
        .why_size = why_size,
    };

    verify_checksum(&s);
    walk(&s);
    require(&s, s.at == s.size, "length");
    if (s.failed)
        return false;

    sdxi_fn_forget(fn);
    sdxi_sched_drop_doorbells(fn);
    if (fn->strict)
        sdxi_strict_forget_rkeys(fn);
    s.pass = LOAD;
    walk(&s);
    return true;
}
