/* SPDX-License-Identifier: MIT */
/* Checks for mistakes that one table entry or descriptor shows by itself. */
#include "../../core/keys.h"
#include "../../core/names.h"
#include "../../core/operation.h"
#include "checker.h"

#define MAX_WORDS 8
#define ANY_OP    NULL
#define ATOMICS   "an atomic operation"

/* Reserved bits beside a field, which a bad value of that field spills into. */
struct spill {
    enum sdxi_err_step structure;
    enum sdxi_check_id check;
    const char *op; /* the name of a descriptor's operation, or ATOMICS */
    struct sdxi_span bits;
    const char *field, *rule;
};

#define ADDRESS(structure, op, first, last, field, alignment)         \
    {                                                                 \
        SDXI_ERRV_##structure, SDXI_CHECK_MISALIGNED_ADDRESS, op,     \
            {first, last}, field, "must be a multiple of " #alignment \
    }
#define VALUE(structure, op, first, last, field, rule)                     \
    {                                                                      \
        SDXI_ERRV_##structure, SDXI_CHECK_BAD_ENCODING, op, {first, last}, \
            field, rule                                                    \
    }

static const struct spill spills[] = {
    ADDRESS(CXT_L2, ANY_OP, 1, 11, "lv01_ptr", 4096),
    ADDRESS(CXT_L1, ANY_OP, 3, 5, "cxt_ctl_ptr", 64),
    ADDRESS(CXT_L1, ANY_OP, 68, 75, "akey_ptr", 4096),
    VALUE(CXT_L1, ANY_OP, 152, 159, "max_buffer",
          "is n for a limit of 2^(n + 21) bytes, in bits 151:148"),
    ADDRESS(CXT_CTL, ANY_OP, 1, 1, "ds_ring_ptr", 64),
    ADDRESS(CXT_CTL, ANY_OP, 128, 131, "cxt_sts_ptr", 16),
    ADDRESS(CXT_CTL, ANY_OP, 192, 194, "write_index_ptr", 8),
    VALUE(DSC_AKEY, ANY_OP, 15, 15, "intr_num", "must be below 2048"),
    VALUE(DSC_AKEY, ANY_OP, 52, 52, "pasid", "has only 20 bits"),
    ADDRESS(DSC_GEN, ANY_OP, 449, 452, "csb_ptr", 32),
    VALUE(DSC_GEN, "WRT_IMM", 37, 63, "bsize",
          "is the length less 1, for 1 to 32 bytes"),
    VALUE(DSC_GEN, "REPCOPY", 32, 63, "nsize",
          "is the source's length less 4096, for a multiple of 4096 bytes up "
          "to 2 MiB"),
    ADDRESS(DSC_GEN, "REPCOPY", 129, 139, "addr0", 4096),
    ADDRESS(DSC_GEN, "REPCOPY", 192, 203, "addr1", 4096),
    VALUE(DSC_GEN, "REPCOPY", 256, 267, "num",
          "is the number of copies less 1, in bits 287:268"),
    VALUE(DSC_GEN, ATOMICS, 32, 33, "osz",
          "is 0 for 4 bytes and 1 for 8 bytes, in bits 36:34"),
    ADDRESS(DSC_GEN, ATOMICS, 321, 321, "ret_data_ptr", 4),
    ADDRESS(DSC_GEN, "DISC", 128, 131, "the address", 16),
    ADDRESS(DSC_GEN, "QOS_CAP", 64, 75, "the address", 4096),
    ADDRESS(DSC_GEN, "QOS_TEL", 128, 139, "the address", 4096),
};

/* A copy of a structure, and the bits of it that are not reserved. */
struct structure {
    enum sdxi_err_step kind;
    const char *op;
    const void *bytes;
    size_t size;
    const uint64_t *defined;
};

static void report_bit(struct sdxi_fn *fn, struct sdxi_subject subject,
                       const struct structure *s, unsigned int bit)
{
    const char *name = s->kind == SDXI_ERRV_DSC_GEN ? "the descriptor"
                                                    : sdxi_step_object(s->kind);

    for (size_t i = 0; i < SDXI_COUNT(spills); i++) {
        const struct spill *spill = &spills[i];

        if (spill->structure == s->kind && sdxi_span_has(spill->bits, bit) &&
            (spill->op == ANY_OP || strcmp(spill->op, s->op) == 0)) {
            sdxi_finding(fn, spill->check, subject,
                         "%s %s, but bit %u of %s is set", spill->field,
                         spill->rule, bit, name);
            return;
        }
    }
    sdxi_finding(fn, SDXI_CHECK_RESERVED_BIT, subject,
                 "bit %u of %s (bit %u of byte %u) is reserved and must be 0",
                 bit, name, bit % 8, bit / 8);
}

/* Returns the first reserved bit that is set, or -1. */
static int find_stray_bit(const struct structure *s)
{
    for (size_t i = 0; i < s->size / sizeof(sdxi_le64); i++) {
        sdxi_le64 word;
        uint64_t stray;

        memcpy(&word, (const uint8_t *)s->bytes + i * sizeof(word),
               sizeof(word));
        stray = sdxi_from_le(64, word) & ~s->defined[i];
        if (stray)
            return (int)i * 64 + __builtin_ctzll(stray);
    }
    return -1;
}

static void check_bits(struct sdxi_fn *fn, struct sdxi_subject subject,
                       const struct structure *s)
{
    int bit = find_stray_bit(s);

    if (bit >= 0)
        report_bit(fn, subject, s, bit);
}

#define ENTRY(kind, entry, defined)                                     \
    (&(struct structure){SDXI_ERRV_##kind, "", entry, sizeof(*(entry)), \
                         defined})

void sdxi_check_table_fields(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                             const struct sdxi_cxt_entries *entries)
{
    static const uint64_t l2[MAX_WORDS] = {SDXI_L2_VL | SDXI_L2_PTR};
    static const uint64_t l1[MAX_WORDS] = {
        SDXI_L1_VL | SDXI_L1_KA | SDXI_L1_PV | SDXI_L1_CXT_CTL_PTR,
        SDXI_L1_AKEY_SZ | SDXI_L1_AKEY_PTR,
        SDXI_L1_CXT_PASID | SDXI_L1_MAX_BUFFER | SDXI_BITS(63, 32),
    };
    static const uint64_t ctl[MAX_WORDS] = {
        ~SDXI_BIT(1),
        SDXI_BITS(31, 0),
        SDXI_CXT_CTL_STS_PTR,
        SDXI_CXT_CTL_WRITE_INDEX_PTR,
    };
    struct sdxi_subject subject = sdxi_about_request(self, cxt);
    bool pv = sdxi_from_le(64, entries->l1.cxt_ctl_ptr) & SDXI_L1_PV;
    unsigned int pasid =
        SDXI_GET(SDXI_L1_CXT_PASID, sdxi_from_le(32, entries->l1.misc));

    /* Whoever stops a function may have inherited its tables. */
    if (cxt->requests & SDXI_REQ_STOP_FN)
        return;
    sdxi_cxt_life_of(self, cxt)->has_pasid = pv;
    check_bits(self->fn, subject, ENTRY(CXT_L2, &entries->l2, l2));
    check_bits(self->fn, subject, ENTRY(CXT_L1, &entries->l1, l1));
    check_bits(self->fn, subject, ENTRY(CXT_CTL, &entries->ctl, ctl));
    if (pasid && !pv)
        sdxi_finding(self->fn, SDXI_CHECK_PASID_NOT_VALID, subject,
                     "cxt_pasid is %u, but pv of the level-1 entry is 0",
                     pasid);
}

void sdxi_check_akey_fields(struct sdxi_cxt_job *job,
                            const struct sdxi_key_ent *key)
{
    static const uint64_t defined[MAX_WORDS] = {
        SDXI_BITS(14, 0) | SDXI_BITS(31, 16) |
            (SDXI_KEY_PASID | SDXI_KEY_PH) << 32,
        SDXI_BITS(15, 0) | SDXI_BITS(47, 32),
    };
    unsigned int pasid = SDXI_GET(SDXI_KEY_PASID, sdxi_from_le(32, key->pasid));

    check_bits(sdxi_job_fn(job), sdxi_about_job(job),
               ENTRY(DSC_AKEY, key, defined));
    if (pasid && sdxi_key_pasid(key) == SDXI_NO_PASID)
        sdxi_job_finding(job, SDXI_CHECK_PASID_NOT_VALID,
                         "its AKey has pasid %u, but pv is 0", pasid);
}

void sdxi_check_descriptor_fields(struct sdxi_cxt_job *job)
{
    uint64_t defined[MAX_WORDS] = {
        [0] = (uint64_t)job->op->defined_param << 32 | SDXI_DSC_OP |
              SDXI_DSC_FLAGS,
        [7] = SDXI_DSC_CSB_PTR | SDXI_DSC_NP,
    };
    struct structure desc = {
        .kind = SDXI_ERRV_DSC_GEN,
        .op = job->op->modify ? ATOMICS : job->op->name,
        .bytes = &job->desc,
        .size = sizeof(job->desc),
        .defined = defined,
    };
    int bit;

    memcpy(&defined[1], job->op->defined_words, sizeof(job->op->defined_words));
    bit = find_stray_bit(&desc);
    if (bit >= 0)
        report_bit(sdxi_job_fn(job), sdxi_about_job(job), &desc, bit);
}

static bool in_same_address_space(struct sdxi_fn *fn, const struct sdxi_ref *a,
                                  const struct sdxi_ref *b)
{
    /* Beyond the link, only the same RKey is known to be the same space. */
    if ((a->sfunc && !a->target) || (b->sfunc && !b->target))
        return a->sfunc == b->sfunc && a->rkey == b->rkey;
    return (a->target ?: fn) == (b->target ?: fn) && a->pasid == b->pasid;
}

static void check_overlap(struct sdxi_cxt_job *job,
                          const struct sdxi_operand *a,
                          const struct sdxi_operand *b)
{
    if (!a->size || !b->size ||
        (a->use == SDXI_USE_READ && b->use == SDXI_USE_READ))
        return;
    if (in_same_address_space(sdxi_job_fn(job), a->ref, b->ref) &&
        sdxi_overlap(a->ref->addr, a->size, b->ref->addr, b->size))
        sdxi_job_finding(job, SDXI_CHECK_BUFFERS_OVERLAP,
                         "%s at 0x%" PRIx64 " and %s at 0x%" PRIx64
                         " overlap: the result is undefined",
                         sdxi_ref_name(a->ref), a->ref->addr,
                         sdxi_ref_name(b->ref), b->ref->addr);
}

/* To keep the cost down, this reads only the source's first page. */
static void check_zero_source(struct sdxi_cxt_job *job,
                              const struct sdxi_ref *source)
{
    uint64_t page[SDXI_PAGE_SIZE / sizeof(uint64_t)], bits = 0;

    if (sdxi_desc_op(&job->desc) != SDXI_OP_REPCOPY ||
        !(sdxi_from_le(64, job->desc.addr0) & SDXI_REPCOPY_AZ) ||
        source->sfunc ||
        !sdxi_mem_peek(&job->cxt->task, source, page, sizeof(page)))
        return;
    for (size_t i = 0; i < SDXI_COUNT(page); i++)
        bits |= page[i];
    if (bits)
        sdxi_job_finding(job, SDXI_CHECK_SOURCE_NOT_ZERO,
                         "az is 1, but the source at 0x%" PRIx64 " is not zero",
                         source->addr);
}

void sdxi_check_operands(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                         const struct sdxi_operand *operands)
{
    const struct sdxi_operand *result = &operands[SDXI_OPERAND_RESULT];
    const struct sdxi_operand *seed = &operands[SDXI_OPERAND_SEED];
    const struct sdxi_operand block = {
        SDXI_REF(job, sdxi_from_le(64, job->desc.csb_ptr) & SDXI_DSC_CSB_PTR,
                 job->cxt->layout.pasid, SDXI_ERRV_DSC_CSB),
        sdxi_job_has_block(job) ? sizeof(struct sdxi_cst_blk) : 0,
        SDXI_USE_ATOMIC,
    };

    for (unsigned int i = 0; i < SDXI_OPERANDS; i++)
        check_overlap(job, &operands[i], &block);
    for (unsigned int i = 0; i < SDXI_OPERAND_RESULT; i++)
        for (unsigned int j = i + 1; j < SDXI_OPERANDS; j++)
            check_overlap(job, &operands[i], &operands[j]);
    /* A result may take the place of its own seed, to carry a CRC on. */
    if (seed->size && seed->ref->addr != result->ref->addr)
        check_overlap(job, result, seed);
    check_zero_source(job, operands[0].ref);
}
