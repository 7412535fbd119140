/* SPDX-License-Identifier: MIT */
/*
 * The saved state as a row of numbers. docs/migration.md gives its outline.
 *
 * One walk over the state both writes and reads it, so the two cannot drift
 * apart. Each call here takes a value and returns it when saving, and returns
 * the value that it has read when loading. A reader refuses whatever could lead
 * the engine outside an array or to a misaligned access. Nonsense of other
 * kinds is no worse than a guest's own.
 */
#ifndef SDXI_STATE_STREAM_H
#define SDXI_STATE_STREAM_H

#include "../core/util.h"

enum sdxi_pass {
    SDXI_PASS_SAVE,
    SDXI_PASS_CHECK, /* reads, and changes nothing */
    SDXI_PASS_LOAD,  /* reads what the check has accepted */
};

struct sdxi_state_stream {
    struct sdxi_fn *fn;
    enum sdxi_pass pass;
    uint64_t version;
    uint64_t now;

    uint8_t *out;
    const uint8_t *in;
    size_t at, size;

    bool failed; /* from then on, every number reads as 0 */
    char *why;
    size_t why_size;
};

/* How the stream numbers the values of one of the engine's enums. */
struct sdxi_numbering {
    const unsigned int *values; /* indexed by their numbers in the stream */
    unsigned int count;
};

/* Fails the stream, and keeps the first reason. */
void sdxi_walk_refuse(struct sdxi_state_stream *s, const char *fmt, ...)
    SDXI_PRINTF(2);

/* When reading, refuses the stream unless the condition holds of this field. */
void sdxi_walk_require(struct sdxi_state_stream *s, bool condition,
                       const char *field);

uint64_t sdxi_walk_number(struct sdxi_state_stream *s, uint64_t value);
uint64_t sdxi_walk_up_to(struct sdxi_state_stream *s, uint64_t value,
                         uint64_t max, const char *field);
uint64_t sdxi_walk_bits(struct sdxi_state_stream *s, uint64_t value,
                        uint64_t mask, const char *field);

/* Walks bytes in place, as little-endian numbers of up to 8 bytes each. */
void sdxi_walk_bytes(struct sdxi_state_stream *s, void *bytes, size_t len);

/* A time is saved as what is left of it. A time of 0 stands for none. */
uint64_t sdxi_walk_time(struct sdxi_state_stream *s, uint64_t when,
                        const char *field);

/* Walks one of a numbering's values. */
unsigned int sdxi_walk_choice(struct sdxi_state_stream *s, unsigned int value,
                              const struct sdxi_numbering *numbering,
                              const char *field);

/* Walks a set of a numbering's values. The stream has bit n for value n. */
unsigned int sdxi_walk_set(struct sdxi_state_stream *s, unsigned int set,
                           const struct sdxi_numbering *numbering,
                           const char *field);

/* Something that the host has set up, and that must be as it was. */
void sdxi_walk_same(struct sdxi_state_stream *s, uint64_t ours,
                    const char *name);

/* These walk a variable in place, on a stream that is called s. */
#define WALK(field)      ((field) = sdxi_walk_number(s, field))
#define WALK_FLAG(field) WALK_UP_TO(field, 1)
#define WALK_UP_TO(field, max) \
    ((field) = sdxi_walk_up_to(s, field, max, #field))
#define WALK_BITS(field, mask) \
    ((field) = sdxi_walk_bits(s, field, mask, #field))
#define WALK_TIME(field) ((field) = sdxi_walk_time(s, field, #field))
#define WALK_CHOICE(field, numbering) \
    ((field) = sdxi_walk_choice(s, field, &(numbering), #field))
#define WALK_SET(field, numbering) \
    ((field) = sdxi_walk_set(s, field, &(numbering), #field))

uint64_t sdxi_state_checksum(const uint8_t *data, size_t size);
void sdxi_stream_append_checksum(struct sdxi_state_stream *s);

/* Verifies the checksum, and takes it off the end of the input. */
void sdxi_stream_verify_checksum(struct sdxi_state_stream *s);

#endif
