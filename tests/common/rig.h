/* SPDX-License-Identifier: MIT */
/*
 * A small driver for tests, on top of dut.h. Whatever may set the function to
 * work also lets it settle, so a test can look at the result at once.
 *
 * A test must account for every guest-error line and error-log entry: any that
 * is left when it ends fails it.
 */
#ifndef SDXI_TESTS_RIG_H
#define SDXI_TESTS_RIG_H

#include <glib.h>

#include "dut.h"
#include "sdxi/crc.h"
#include "sdxi/desc.h"
#include "sdxi/qos.h"
#include "sdxi/regs.h"
#include "sdxi/tables.h"

#define KIB  1024ULL
#define MIB  (1024 * KIB)
#define PAGE ((uint64_t)SDXI_PAGE_SIZE)
#define MSEC 1000000ULL

#define RIG_OP_GROUPS (SDXI_OPB_ATOMIC | SDXI_OPB_INTR)

#define assert_eq(a, b)  g_assert_cmpuint(a, ==, b)
#define assert_hex(a, b) g_assert_cmphex(a, ==, b)

/* A context: where its structures are, and what cxt_publish() puts in them. */
struct cxt {
    struct rig *rig;
    uint16_t id;
    uint64_t l1_entry, ctl, sts, write_index, ring, akeys;
    uint32_t entries, op_groups, pasid;
    uint8_t akey_sz, max_buffer;
    uint64_t l1_flags, ctl_flags;
    uint64_t next; /* the index of the next descriptor */
    bool has_started;
};

struct rig {
    struct dut *dut;
    uint64_t l2, log, rkeys;
    struct cxt *admin;
    uint64_t unused; /* RAM from here on */
    uint64_t doorbell_stride;
    uint32_t block_flags;  /* cxt_queue() sets these in each descriptor */
    uint32_t op_groups;    /* RIG_OP_GROUPS, and every discovered one */
    unsigned int qos_type; /* 0 until it is needed */
    GPtrArray *cxts;
    bool strict;

    /* In a test of rig_add_finding(). */
    const char *finding; /* the ID that is to be reported, or NULL for none */
    bool finding_expected;
};

/* Each test gets a function fresh from reset. A NULL config is the default. */
typedef void rig_test(struct rig *rig);
void rig_add(const char *path, rig_test *test, const struct dut_config *config);
struct rig *rig_new(const struct dut_config *config);
void rig_free(struct rig *rig);

/*
 * Adds the two tests of a check of strict mode, which this turns on. The test
 * runs once with the mistake, and once with the nearest correct sequence. It
 * calls rig_expect_finding() either way. An ID may have several such tests,
 * which a suffix tells apart: "slot-rewritten/after-reset".
 */
typedef void rig_finding_test(struct rig *rig, bool mistake);
void rig_add_finding(const char *name, rig_finding_test *test,
                     const struct dut_config *config);
/* Expects one finding that matches the glob after its ID, or else silence. */
void rig_expect_finding(struct rig *rig, const char *pattern);
/* The same, but a fault's line comes first either way. */
void rig_expect_fault_and_finding(struct rig *rig, const char *fault,
                                  const char *pattern);
/* Whether rig_add_finding() has been called for the ID. */
bool rig_has_finding_test(const char *id);

/* Memory. An allocation is zeroed, and aligned to its size or to a page. */
uint64_t rig_alloc(struct rig *rig, uint64_t size);
uint64_t rig_load(struct rig *rig, uint64_t addr, unsigned int size);
void rig_store(struct rig *rig, uint64_t addr, uint64_t value,
               unsigned int size);
uint64_t rig_random(struct rig *rig, uint64_t size); /* a new, filled buffer */
bool rig_same(struct rig *rig, uint64_t a, uint64_t b, uint64_t size);
bool rig_is_zero(struct rig *rig, uint64_t addr, uint64_t size);

/* Registers. */
uint64_t rig_read(struct rig *rig, uint64_t offset);
void rig_write(struct rig *rig, uint64_t offset, uint64_t value);
void rig_modify(struct rig *rig, uint64_t offset, uint64_t mask, uint64_t bits);
void rig_request(struct rig *rig, enum sdxi_fn_gsr request);
enum sdxi_fn_gsv rig_state(struct rig *rig);

/* Sets up the tables, every operation group, a log with interrupts, and context
 * 0. */
void rig_prepare(struct rig *rig);
/* Calls rig_prepare(), and takes the function to GSV_ACTIVE. */
void rig_activate(struct rig *rig);
/* Activates the function if it was never prepared, and starts a new context. */
struct cxt *rig_start(struct rig *rig, uint16_t id);

/* Runs an admin operation, which must complete without an error. */
void rig_admin(struct rig *rig, enum sdxi_op op, uint32_t param, uint16_t first,
               uint16_t last);
void rig_inject(struct rig *rig, const char *rules);
unsigned int rig_interrupts(struct rig *rig, unsigned int vector);

/* Completion blocks. */
enum outcome {
    PENDING,
    SUCCEEDED,
    FAILED,
};
uint64_t rig_block(struct rig *rig, uint64_t signal);
enum outcome rig_outcome(struct rig *rig, uint64_t block); /* of signal 1 */

/* The lines since the last call match this glob, line for line. "" for none. */
void rig_expect_reports(struct rig *rig, const char *pattern);

/* An entry of the error log that stopped a context. */
struct fault {
    enum sdxi_err_step step;
    enum sdxi_err_sub_step sub_step;
    uint64_t index; /* from step 7 on */
    int buffer;     /* at step 10; -1 for none */
};
#define FAULT(at, how, ...) \
    ((struct fault){        \
        .step = SDXI_ERRV_##at, .sub_step = SDXI_ERR_SUB_##how, __VA_ARGS__})

/* Consumes the next entry, which must be this one. */
void cxt_expect_entry(struct cxt *cxt, struct fault fault);
/* Expects that entry, the state CXTV_ERR_FN, and a line that matches. */
void cxt_expect_error(struct cxt *cxt, struct fault fault, const char *pattern);

/*
 * A published context in CXTV_STOP_SW, with the largest limits. AKey 0 is valid
 * and has vector 1. Change the members and publish again for anything else.
 */
struct cxt *cxt_new(struct rig *rig, uint16_t id, uint32_t entries);
void cxt_publish(struct cxt *cxt);
void cxt_set_key(struct cxt *cxt, unsigned int index, uint64_t first_word);
void cxt_admin(struct cxt *cxt, enum sdxi_op op, uint32_t param);
/* A context's first start expects strict mode's finding for a small ring. */
void cxt_start(struct cxt *cxt);
/* Clears an error as a driver would, and starts it again. */
void cxt_recover(struct cxt *cxt);

enum sdxi_cxt_state cxt_state(struct cxt *cxt);
void cxt_set_state(struct cxt *cxt, enum sdxi_cxt_state state);
uint64_t cxt_read_index(struct cxt *cxt);
uint64_t cxt_slot(struct cxt *cxt, uint64_t index);

/* The producer's steps, one by one. cxt_fill() sets the valid bit last. */
uint64_t cxt_reserve(struct cxt *cxt, uint64_t count);
void cxt_fill(struct cxt *cxt, uint64_t index, struct sdxi_desc desc);
void cxt_ring(struct cxt *cxt);

/* Fills the next slot, and then advances Write_Index. */
void cxt_push(struct cxt *cxt, struct sdxi_desc desc);
/* Pushes a descriptor with a new completion block, and returns the block. */
uint64_t cxt_queue(struct cxt *cxt, struct sdxi_desc desc);
/* Queues a descriptor, and rings the doorbell. */
uint64_t cxt_submit(struct cxt *cxt, struct sdxi_desc desc);
enum outcome cxt_run(struct cxt *cxt, struct sdxi_desc desc);
/* The descriptor must fail in this way. The context is then recovered. */
void cxt_expect_failure(struct cxt *cxt, struct sdxi_desc desc,
                        struct fault fault, const char *pattern);
/* The descriptor must fail for a bad field. The context is then recovered. */
void cxt_expect_refusal(struct cxt *cxt, struct sdxi_desc desc,
                        const char *pattern);

/*
 * Keys between functions. rig_grant() activates the target and gives it a table
 * of 256 RKeys if need be. The first word gets its req_sfunc here.
 */
uint16_t rig_sfunc(struct rig *rig);
void rig_grant(struct rig *target, uint16_t rkey, struct rig *requester,
               uint64_t first_word);
void rig_revoke(struct rig *target, uint16_t rkey);
void cxt_set_remote_key(struct cxt *cxt, unsigned int index, uint16_t sfunc,
                        uint16_t rkey);
/* Consumes the target's log entry for a refusal. */
void rig_expect_refusal(struct rig *target);

/* Descriptors as values, all with AKey 0. */
struct sdxi_desc desc_of(enum sdxi_op op);
struct sdxi_desc desc_copy(uint64_t dst, uint64_t src, uint64_t len);
struct sdxi_desc desc_repcopy(uint64_t dst, uint64_t src, uint32_t len,
                              uint32_t copies);
struct sdxi_desc desc_store(uint64_t dst, uint64_t value); /* 8 bytes */
struct sdxi_desc desc_atomic(enum sdxi_op op, unsigned int size, uint64_t addr,
                             uint64_t op1, uint64_t op2, uint64_t ret);
struct sdxi_desc desc_admin(enum sdxi_op op, uint32_t param, uint16_t first,
                            uint16_t last);
struct sdxi_desc with_flags(struct sdxi_desc desc, uint32_t flags);
struct sdxi_desc with_keys(struct sdxi_desc desc, uint16_t key0, uint16_t key1);
struct sdxi_desc with_block(struct sdxi_desc desc, uint64_t block);

/* rig-discovery.c: SDXI 1.1. */

#define VERSION_1_1(...) \
    (&(struct dut_config){.version = SDXI_VERSION_1_1, __VA_ARGS__})
#define GUID(name) ((struct sdxi_guid)SDXI_GUID_##name)

/* Activates the function if need be. Returns a group's type, or 0. */
unsigned int rig_discover(struct rig *rig, struct sdxi_guid guid);

/* With a dst of 0, it does not copy. */
struct sdxi_desc desc_crc(unsigned int type, struct sdxi_crc crc,
                          uint64_t result, uint64_t dst, uint64_t src,
                          uint64_t len);
/* Computes a CRC without the function. */
uint64_t rig_crc(struct rig *rig, struct sdxi_crc crc, uint64_t addr,
                 uint64_t len);

#define WHOLE_PF    ((struct sdxi_qos_target){0})
#define WHOLE_VF(n) ((struct sdxi_qos_target){.vf = true, .vf_num = (n)})
#define CXTS(first, last)      \
    ((struct sdxi_qos_target){ \
        .cxt = true, .cxt_start = (first), .cxt_end = (last)})

/* The QoS descriptors DEVUPD, POOLUPD, FNUPD and TEL. */
struct sdxi_desc desc_limit(struct rig *pf, uint32_t maxbw);
struct sdxi_desc desc_pool(struct rig *pf, enum sdxi_qos_operation operation,
                           unsigned int pool, uint32_t maxbw, uint32_t minbw);
struct sdxi_desc desc_join(struct rig *pf, unsigned int pool,
                           struct sdxi_qos_target target);
struct sdxi_desc desc_query(struct rig *pf, uint64_t addr,
                            enum sdxi_qos_query query, unsigned int pool,
                            struct sdxi_qos_target target);
/* Runs one of them, which must succeed. */
void rig_qos(struct rig *pf, struct sdxi_desc desc);
/* Creates a pool with one member. */
void rig_pool(struct rig *pf, unsigned int pool, uint32_t maxbw, uint32_t minbw,
              struct sdxi_qos_target member);
/* Returns the address of a report, in a page that has no other zeros. */
uint64_t rig_query(struct rig *pf, enum sdxi_qos_query query, unsigned int pool,
                   struct sdxi_qos_target target);

#define NOP  desc_of(SDXI_OP_NOP)
#define INTR desc_of(SDXI_OP_INTR)

/* The first word of an AKey that has a vector. */
#define KEY_WITH_VECTOR(vector) \
    (SDXI_KEY_VL | SDXI_KEY_IV | SDXI_PUT(SDXI_KEY_INTR_NUM, vector))

#endif
