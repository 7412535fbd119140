/* SPDX-License-Identifier: MIT */
/* AKeys, which say where a descriptor's buffers and interrupts are. */
#ifndef SDXI_CORE_KEYS_H
#define SDXI_CORE_KEYS_H

#include "error.h"

/* Fails a job whose AKey breaks a rule. */
#define sdxi_akey_reject(job, ...)                                  \
    sdxi_job_fail(job, SDXI_ERRV_DSC_AKEY, SDXI_ERR_SUB_VALIDATION, \
                  SDXI_NO_BUFFER, __VA_ARGS__)

static inline bool sdxi_key_is_valid(const struct sdxi_key_ent *key)
{
    return sdxi_from_le(16, key->flags) & SDXI_KEY_VL;
}

static inline uint32_t sdxi_key_pasid(const struct sdxi_key_ent *key)
{
    return sdxi_from_le(16, key->flags) & SDXI_KEY_PV
               ? SDXI_GET(SDXI_KEY_PASID, sdxi_from_le(32, key->pasid))
               : SDXI_NO_PASID;
}

/*
 * Makes a ref to the job's buffer 0 or 1 at this address, by way of akey0 or
 * akey1. SDXI_NO_BUFFER stands for an interrupt, which uses akey0. The ref
 * holds until the turn ends.
 */
enum sdxi_status sdxi_akey_resolve(struct sdxi_cxt_job *job, int buffer,
                                   uint64_t addr, struct sdxi_ref *ref);

#endif
