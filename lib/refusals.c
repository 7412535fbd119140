/* SPDX-License-Identifier: MIT */
/* The words in which submission refuses an operation. */
#include <stdarg.h>
#include <stdio.h>

#include "operation.h"

/* The kernel keeps error numbers up to this. */
#define MAX_ERRNO 4095

int refuse(const struct operation *op, const char *format, ...)
{
    PROTECT_CALLER();
    char text[200];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    if (op->index < 0)
        return explain(op->client, -EINVAL, "the fill is refused: %s", text);
    return explain(op->client, -EINVAL,
                   "descriptor %d of the batch is refused: %s", op->index,
                   text);
}

int refuse_argument(const struct operation *op, uint32_t arg, uint64_t value)
{
    static const struct {
        const char *name, *rule;
        bool hex;
    } args[] = {
        [SDXI_BAD_AKEY] = {"an AKey", "from 1 to 255", false},
        [SDXI_BAD_FLAGS] = {"the flags argument",
                            "made of SDXI_DSC_FE, SDXI_DSC_SE and SDXI_DSC_CSR",
                            true},
        [SDXI_BAD_CSB] = {"the completion block's address", "a multiple of 32",
                          true},
        [SDXI_BAD_WRT_IMM_LEN] = {"the length of a WRT_IMM", "at most 32",
                                  false},
        [SDXI_BAD_COPY_LEN] = {"the length of a COPY", "at most 4 GiB", false},
        [SDXI_BAD_REPCOPY_DST] = {"the destination of a REPCOPY",
                                  "a multiple of 4096", true},
        [SDXI_BAD_REPCOPY_SRC] = {"the source of a REPCOPY",
                                  "a multiple of 4096", true},
        [SDXI_BAD_REPCOPY_LEN] = {"the source length of a REPCOPY",
                                  "a multiple of 4096, up to 2 MiB", false},
        [SDXI_BAD_REPCOPY_COPIES] = {"the number of copies", "at most 1048576",
                                     false},
        [SDXI_BAD_ATOMIC_OP] = {"the operation", "an atomic one", true},
        [SDXI_BAD_ATOMIC_SIZE] = {"the size of an atomic", "4 or 8", false},
        [SDXI_BAD_ATOMIC_ADDR] = {"the address of an atomic",
                                  "a multiple of its size", true},
        [SDXI_BAD_ATOMIC_RET] = {"the address for the old value",
                                 "a multiple of the atomic's size", true},
        [SDXI_BAD_TYPE] = {"the type of a discovered group", "from 6 to 2047",
                           false},
        [SDXI_BAD_SUBTYPE] = {"the subtype", "from 0 to 255", false},
        [SDXI_BAD_LEN] = {"the length", "from 1 byte to 4 GiB", false},
        [SDXI_BAD_DISC_INDEX] =
            {"an index of a DISC",
             "at most 2047, with the first not above the last", false},
        [SDXI_BAD_RECORD_ADDR] =
            {"the address for a record",
             "a multiple of 16 for DISC, or of 4096 for QoS", true},
        [SDXI_BAD_CRCSEL] = {"crcsel", "from 0 to 3", false},
        [SDXI_BAD_CRC_REFLECT] = {"reflect", "from 0 to 3", false},
        [SDXI_BAD_CRC_INVERT] = {"invert", "from 0 to 3", false},
        [SDXI_BAD_CRC_SEED] = {"the seed", "no wider than the CRC", true},
        [SDXI_BAD_CRC_ADDR] = {"the address of a CRC's result or seed",
                               "a multiple of the CRC's size", true},
        [SDXI_BAD_CRC_BLOCK] = {"the size of a block", "512 or 4096", false},
        [SDXI_BAD_CRC_BLOCKS_LEN] = {"the length",
                                     "a multiple of the size of a block",
                                     false},
        [SDXI_BAD_QOS_POOL] = {"the number of a QoS pool", "at most 4095",
                               false},
    };

    if (arg == SDXI_BAD_TYPE && value >= (uint64_t)-MAX_ERRNO)
        return refuse(
            op,
            "the type is -%s, the error of a failed sdxi_client_find_group()",
            strerrorname_np((int)-value) ?: "errno");
    if (arg >= ARRAY_SIZE(args) || !args[arg].name)
        return refuse(op, "it is blank, or no builder for a client made it");
    if (args[arg].hex)
        return refuse(op, "%s is 0x%" PRIx64 ", and must be %s", args[arg].name,
                      value, args[arg].rule);
    return refuse(op, "%s is %" PRId64 ", and must be %s", args[arg].name,
                  (int64_t)value, args[arg].rule);
}

int refuse_size(const struct operation *op, bool written, uint64_t len)
{
    return refuse(op,
                  "it %s %" PRIu64 " bytes, and this function takes at most "
                  "%" PRIu64 " in one descriptor",
                  written ? "writes" : "reads", len, op->client->max_buffer);
}
