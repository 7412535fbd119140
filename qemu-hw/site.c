/*
 * SDXI function: sites, the places in the guest's code that access a function
 *
 * A site is a call stack, found by following frame pointers. Each frame keeps
 * the bytes of code around its address. By those, the reader of the events can
 * tell the module or program that it was in, even after that has gone.
 *
 * A site's number is a hash, so the same code always has the same one. A
 * function describes a site in its stream when it first meets it, and keeps
 * only the number. This takes no lock, since a doorbell has none.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/rcu.h"
#include "qemu/units.h"
#include "qemu/xxhash.h"
#include "qobject/json-writer.h"
#include "sdxi.h"
#include "vcpu.h"

#define SDXI_SITE_FRAMES        16
#define SDXI_SITE_CODE_BYTES    64
#define SDXI_SITE_PROBES        8
/* A frame that is further from the one before is on another stack, or false. */
#define SDXI_FRAME_MAX_BYTES    (64 * KiB)

typedef struct SdxiFrame {
    uint64_t addr;          /* within the access, or the last byte of a call */
    uint8_t code[SDXI_SITE_CODE_BYTES];
} SdxiFrame;

typedef struct SdxiSite {
    uint64_t number;
    unsigned depth;
    SdxiFrame frames[SDXI_SITE_FRAMES];
} SdxiSite;

/* The code of a frame is centred on its address, as far as the page allows. */
static uint64_t sdxi_frame_code_addr(const SdxiFrame *frame)
{
    uint64_t page = QEMU_ALIGN_DOWN(frame->addr, SDXI_VCPU_PAGE_SIZE);
    int offset = (int)(frame->addr - page) - SDXI_SITE_CODE_BYTES / 2;

    return page + CLAMP(offset, 0, SDXI_VCPU_PAGE_SIZE - SDXI_SITE_CODE_BYTES);
}

static bool sdxi_frame_read_code(SdxiVcpu *vcpu, SdxiFrame *frame)
{
    return sdxi_vcpu_read(vcpu, sdxi_frame_code_addr(frame), frame->code,
                          sizeof(frame->code));
}

/* A frame pointer leads to the caller's one, and then the return address. */
static void sdxi_site_walk(SdxiVcpu *vcpu, SdxiSite *site)
{
    uint64_t leaf_return = sdxi_vcpu_leaf_return(vcpu);
    uint64_t floor = vcpu->stack_pointer;
    uint64_t fp = vcpu->frame_pointer;
    uint64_t next, addr;

    site->frames[0].addr = vcpu->pc;
    site->depth = 1;
    if (leaf_return) {
        site->frames[site->depth++].addr = leaf_return - 1;
    }
    while (site->depth < SDXI_SITE_FRAMES &&
           fp - floor < SDXI_FRAME_MAX_BYTES &&
           QEMU_IS_ALIGNED(fp, sizeof(fp)) &&
           sdxi_vcpu_read(vcpu, fp, &next, sizeof(next)) &&
           sdxi_vcpu_read(vcpu, fp + sizeof(next), &addr, sizeof(addr))) {
        site->frames[site->depth++].addr = le64_to_cpu(addr) - 1;
        floor = fp + sizeof(next) + sizeof(addr);
        fp = le64_to_cpu(next);
    }
}

/* The first frame's code tells apart two modules that had the same address. */
static uint64_t sdxi_site_hash(const SdxiSite *site)
{
    uint64_t hash = site->depth;

    for (unsigned i = 0; i < site->depth; i++) {
        hash = XXH64_mergeround(hash, site->frames[i].addr);
    }
    for (unsigned i = 0; i < SDXI_SITE_CODE_BYTES; i += sizeof(uint64_t)) {
        hash = XXH64_mergeround(hash, ldq_he_p(&site->frames[0].code[i]));
    }
    return XXH64_avalanche(hash) ?: 1;
}

/*
 * Returns the place of a number in the table of known sites, or where to put
 * it. A full table forgets a site, which is then described again.
 */
static uint64_t *sdxi_site_slot(SdxiState *s, uint64_t number)
{
    uint64_t *slot;

    for (unsigned i = 0; i < SDXI_SITE_PROBES; i++) {
        uint64_t known;

        slot = &s->events.sites[(number + i) % SDXI_KNOWN_SITES];
        known = qatomic_read(slot);
        if (known == number || known == SDXI_NO_SITE) {
            break;
        }
    }
    return slot;
}

/* The code is left out if it could not be read. */
static void sdxi_frame_describe(JSONWriter *event, const SdxiFrame *frame,
                                bool has_code)
{
    json_writer_start_object(event, NULL);
    json_writer_uint64(event, "address", frame->addr);
    if (has_code) {
        g_autofree char *code = g_base64_encode(frame->code,
                                                sizeof(frame->code));

        json_writer_uint64(event, "code-address", sdxi_frame_code_addr(frame));
        json_writer_str(event, "code", code);
    }
    json_writer_end_object(event);
}

/* Adds the frames of return addresses that this thread's vCPU has handed in. */
void sdxi_site_add_stack(JSONWriter *event, const char *name,
                         const uint64_t *returns, unsigned depth)
{
    SdxiVcpu vcpu;
    bool readable;

    RCU_READ_LOCK_GUARD();
    readable = sdxi_vcpu_inspect(&vcpu);
    json_writer_start_array(event, name);
    for (unsigned i = 0; i < depth; i++) {
        SdxiFrame frame = { .addr = returns[i] - 1 };

        sdxi_frame_describe(event, &frame,
                            readable && sdxi_frame_read_code(&vcpu, &frame));
    }
    json_writer_end_array(event);
}

static void sdxi_site_describe(SdxiState *s, SdxiVcpu *vcpu, SdxiSite *site)
{
    JSONWriter *event = sdxi_event_begin(s, "site");

    json_writer_uint64(event, "site", site->number);
    json_writer_start_array(event, "frames");
    for (unsigned i = 0; i < site->depth; i++) {
        if (!sdxi_frame_read_code(vcpu, &site->frames[i])) {
            break;
        }
        sdxi_frame_describe(event, &site->frames[i], true);
    }
    json_writer_end_array(event);
    sdxi_event_send(s, event);
}

/* Returns the site of the access that this thread is handling, if any. */
uint64_t sdxi_site_capture(void *host)
{
    SdxiState *s = host;
    SdxiSite site QEMU_UNINITIALIZED;
    SdxiVcpu vcpu;
    uint64_t *slot;

    if (!s->events.chr) {
        return SDXI_NO_SITE;
    }
    RCU_READ_LOCK_GUARD();
    if (!sdxi_vcpu_inspect(&vcpu)) {
        return SDXI_NO_SITE;
    }
    sdxi_site_walk(&vcpu, &site);
    if (!sdxi_frame_read_code(&vcpu, &site.frames[0])) {
        return SDXI_NO_SITE;
    }
    site.number = sdxi_site_hash(&site);

    slot = sdxi_site_slot(s, site.number);
    if (qatomic_read(slot) != site.number) {
        sdxi_site_describe(s, &vcpu, &site);
        qatomic_set(slot, site.number);
    }
    return site.number;
}
