/* SPDX-License-Identifier: MIT */
/*
 * Finds the buffers of a descriptor whose type comes from discovery. As in
 * validate.c, it may not be what a builder made.
 */
#include "operation.h"

static uint64_t control_of(const struct sdxi_desc *d, uint64_t field)
{
    return SDXI_GET(field, sdxi_from_le(64, d->control));
}

/* Adds the buffers of sdxi_prep_buffers() that an operation of a shape has. */
static int add_buffers(struct operation *op, const struct sdxi_desc *d,
                       enum sdxi_plugin_shape shape)
{
    bool writes = shape == SDXI_WRITES_ONE || shape == SDXI_READS_WRITES;
    bool writes_first = shape == SDXI_WRITES_ONE;
    uint64_t len = length_of(d);

    if (len > op->client->max_buffer)
        return refuse_size(op, writes, len);
    add_buffer(op, writes_first ? "destination" : "source",
               sdxi_from_le(16, d->akey0), sdxi_from_le(64, d->addr0), len,
               writes_first);
    if (shape == SDXI_READS_TWO || shape == SDXI_READS_WRITES)
        add_buffer(op, writes ? "destination" : "second source",
                   sdxi_from_le(16, d->akey1), sdxi_from_le(64, d->addr1), len,
                   writes);
    return 0;
}

/* Adds the results, and any seeds in memory, of so many CRCs. */
static int add_crc_values(struct operation *op, const struct sdxi_desc *d,
                          uint64_t count)
{
    uint64_t size = sdxi_crc_size(control_of(d, SDXI_CRC_CRCSEL));
    uint64_t result = sdxi_from_le(64, d->result_ptr);
    uint64_t seed = sdxi_from_le(64, d->seed);
    bool seed_is_address = control_of(d, SDXI_CRC_SEED_LOC);

    if (result % size)
        return refuse_argument(op, SDXI_BAD_CRC_ADDR, result);
    if (seed_is_address && seed % size)
        return refuse_argument(op, SDXI_BAD_CRC_ADDR, seed);
    if (!seed_is_address && seed > SDXI_BITS(size * 8 - 1, 0))
        return refuse_argument(op, SDXI_BAD_CRC_SEED, seed);

    add_buffer(op, "result", SDXI_AKEY_SELF, result, count * size, true);
    /* Each result may replace its own seed, but not that of another block. */
    if (seed_is_address && seed != result)
        add_buffer(op, "seed", SDXI_AKEY_SELF, seed, count * size, false);
    return 0;
}

static int decode_crc(struct operation *op, const struct sdxi_desc *d)
{
    unsigned int subtype = sdxi_desc_subtype(d);
    uint64_t crcsel = control_of(d, SDXI_CRC_CRCSEL);
    uint64_t blksz = control_of(d, SDXI_CRC_BLKSZ);
    uint64_t len = length_of(d), block = len;

    if (subtype & ~(SDXI_CRC_NO_COPY | SDXI_CRC_PER_BLOCK))
        return refuse(op, "the CRC group has no operation of subtype %u",
                      subtype);
    if (crcsel > SDXI_CRCSEL_64)
        return refuse_argument(op, SDXI_BAD_CRCSEL, crcsel);
    if (control_of(d, SDXI_CRC_META_SRC | SDXI_CRC_META_DST))
        return refuse(op, "meta_src and meta_dst must be 0, as the layout of "
                          "metadata is not public");
    if (subtype & SDXI_CRC_PER_BLOCK) {
        if (blksz > SDXI_BLKSZ_4096_8)
            return refuse(op, "blksz is %" PRIu64 ", and must be from 0 to %d",
                          blksz, SDXI_BLKSZ_4096_8);
        block = sdxi_crc_block_bytes(blksz);
    }
    if (len % block)
        return refuse_argument(op, SDXI_BAD_CRC_BLOCKS_LEN, len);

    return add_buffers(op, d,
                       subtype & SDXI_CRC_NO_COPY ? SDXI_READS_ONE
                                                  : SDXI_READS_WRITES)
               ?: add_crc_values(op, d, len / block);
}

static int decode_plugin_op(struct operation *op, const struct sdxi_desc *d,
                            const struct sdxi_plugin *plugin)
{
    unsigned int subtype = sdxi_desc_subtype(d);
    const struct sdxi_plugin_op *row;
    int err;

    if (subtype >= plugin->op_count || !plugin->ops[subtype].run)
        return refuse(op, "the plug-in %s has no operation of subtype %u",
                      plugin->name, subtype);
    row = &plugin->ops[subtype];
    err = add_buffers(op, d, row->shape);
    if (!err && row->result_size)
        add_buffer(op, "result", SDXI_AKEY_SELF,
                   sdxi_from_le(64, d->result_ptr), row->result_size, true);
    return err;
}

int decode_discovered(struct operation *op, const struct sdxi_desc *d)
{
    const struct op_groups *groups = groups_of(op->client);
    unsigned int type = sdxi_desc_type(d);

    if (is_granted(groups, type)) {
        if (type == groups->crc_type)
            return decode_crc(op, d);
        if (type == groups->plugin_type)
            return decode_plugin_op(op, d, groups->plugin);
        /* SDXI leaves the whole body of a descriptor to its group. */
        op->opaque = true;
        if (rely_on_group(op->client, type))
            return 0;
    }
    return refuse(op,
                  "no operation group of type %u is granted to this context: "
                  "take the type from sdxi_client_find_group()",
                  type);
}
