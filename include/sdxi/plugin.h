/* SPDX-License-Identifier: MIT */
/*
 * A plug-in is a shared object that adds an operation group to a function. It
 * defines the variable sdxi_plugin, and needs no library. docs/plugins.md
 * introduces it.
 *
 * Its descriptors are those of sdxi_prep_buffers(), and seed and control are
 * its own to define. The engine finds the buffers and moves the bytes. The
 * plug-in sees only private copies, and never an address.
 */
#ifndef SDXI_PLUGIN_H
#define SDXI_PLUGIN_H

#include <stddef.h>

#include "discovery.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this interface. A plug-in of any other is refused. */
#define SDXI_PLUGIN_ABI 1

#define SDXI_PLUGIN_PIECE_BYTES  4096
#define SDXI_PLUGIN_STATE_BYTES  256
#define SDXI_PLUGIN_RESULT_BYTES 64
#define SDXI_PLUGIN_MAX_OPS      256

/*
 * One piece of a descriptor's buffers. The pieces come in order, and all but
 * the last have SDXI_PLUGIN_PIECE_BYTES, wherever the buffers are in memory.
 */
struct sdxi_piece {
    uint64_t seed, control; /* from the descriptor, and not to be trusted */
    uint64_t total;         /* the length of each buffer */
    uint64_t offset;        /* where this piece starts in them */
    size_t len;

    const void *in[2]; /* the bytes from addr0 and addr1, or NULL */
    void *out;         /* the bytes for the destination, or NULL */

    /* It starts as zeros, and lasts from one piece to the next. */
    void *state;
    /* It is NULL but for the last piece of an operation that has a result. */
    void *result;
};

/* What an operation does with its buffers. */
enum sdxi_plugin_shape {
    SDXI_READS_ONE,   /* it reads addr0, as a hash does */
    SDXI_READS_TWO,   /* it reads addr0 and addr1, as a compare does */
    SDXI_WRITES_ONE,  /* it writes addr0, as a fill does */
    SDXI_READS_WRITES /* it reads addr0 and writes addr1, as a cipher does */
};

struct sdxi_plugin_op {
    const char *name; /* for traces and inject rules, such as "COMPARE" */
    enum sdxi_plugin_shape shape;
    size_t state_size;  /* up to SDXI_PLUGIN_STATE_BYTES */
    size_t result_size; /* up to SDXI_PLUGIN_RESULT_BYTES, or 0 for none */

    /*
     * Handles a piece, and returns NULL. To fail the descriptor, it returns the
     * reason. The output and the result start as zeros.
     *
     * If the output has to wait for a page, the same piece comes again, with
     * the state as it was before. Several functions may call at the same time.
     */
    const char *(*run)(const struct sdxi_piece *piece);
};

struct sdxi_plugin {
    uint32_t abi; /* SDXI_PLUGIN_ABI */
    const char *name;
    struct sdxi_guid guid;

    const struct sdxi_plugin_op *ops; /* by subtype */
    size_t op_count;

    /*
     * With 0, the plug-in blocks migration and snapshots. Any other number
     * promises that it remembers nothing but what is in a piece's state, and
     * that no pointer is there. A saved VM loads only with the same number, so
     * change it whenever the state's layout or meaning changes.
     */
    uint32_t state_version;
};

/* The declaration keeps the name plain in C++, and visible with any flags. */
extern __attribute__((visibility("default")))
const struct sdxi_plugin sdxi_plugin;

#ifdef __cplusplus
}
#endif

#endif
