/* SPDX-License-Identifier: MIT */
/* The encoding of the saved state: unsigned LEB128 numbers, and a checksum. */
#include "stream.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* This is longer than any VM runs, and safe to add to its clock. */
#define MAX_TIME_LEFT (1ULL << 61)

void sdxi_walk_refuse(struct sdxi_state_stream *s, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    if (!s->failed)
        vsnprintf(s->why, s->why_size, fmt, args);
    va_end(args);
    s->failed = true;
}

void sdxi_walk_require(struct sdxi_state_stream *s, bool condition,
                       const char *field)
{
    if (!condition && s->pass != SDXI_PASS_SAVE)
        sdxi_walk_refuse(s, "the saved state has an impossible %s", field);
}

static void put_byte(struct sdxi_state_stream *s, uint8_t byte)
{
    if (s->at == s->size && !s->failed) {
        uint8_t *larger = realloc(s->out, s->size = s->size * 2 + 1024);

        s->failed = !larger;
        s->out = larger ? larger : s->out;
    }
    if (!s->failed)
        s->out[s->at++] = byte;
}

static uint8_t get_byte(struct sdxi_state_stream *s)
{
    if (s->at == s->size)
        sdxi_walk_refuse(s, "the saved state is cut short");
    return s->failed ? 0 : s->in[s->at++];
}

/* A number has seven bits in each byte, the lowest first. */
uint64_t sdxi_walk_number(struct sdxi_state_stream *s, uint64_t value)
{
    uint8_t byte = 0x80;

    if (s->pass == SDXI_PASS_SAVE) {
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
    sdxi_walk_require(s, !(byte & 0x80), "number");
    return s->failed ? 0 : value;
}

uint64_t sdxi_walk_up_to(struct sdxi_state_stream *s, uint64_t value,
                         uint64_t max, const char *field)
{
    value = sdxi_walk_number(s, value);
    sdxi_walk_require(s, value <= max, field);
    return s->failed ? 0 : value;
}

uint64_t sdxi_walk_bits(struct sdxi_state_stream *s, uint64_t value,
                        uint64_t mask, const char *field)
{
    value = sdxi_walk_number(s, value);
    sdxi_walk_require(s, !(value & ~mask), field);
    return s->failed ? 0 : value;
}

void sdxi_walk_bytes(struct sdxi_state_stream *s, void *bytes, size_t len)
{
    for (size_t at = 0; at < len; at += sizeof(sdxi_le64)) {
        size_t part = sdxi_min(len - at, sizeof(sdxi_le64));
        sdxi_le64 word = 0;
        uint64_t number;

        memcpy(&word, (uint8_t *)bytes + at, part);
        number = sdxi_walk_number(s, sdxi_from_le(64, word));
        word = sdxi_to_le(64, number);
        memcpy((uint8_t *)bytes + at, &word, part);
    }
}

uint64_t sdxi_walk_time(struct sdxi_state_stream *s, uint64_t when,
                        const char *field)
{
    uint64_t left = sdxi_min(sdxi_max(when, s->now) - s->now, MAX_TIME_LEFT);

    left = sdxi_walk_up_to(s, when ? left + 1 : 0, MAX_TIME_LEFT + 1, field);
    return left ? sdxi_max(s->now + left - 1, 1) : 0;
}

unsigned int sdxi_walk_choice(struct sdxi_state_stream *s, unsigned int value,
                              const struct sdxi_numbering *numbering,
                              const char *field)
{
    unsigned int number = 0;

    while (number < numbering->count && numbering->values[number] != value)
        number++;
    /* A value that the format has no number for cannot be saved. */
    s->failed |= s->pass == SDXI_PASS_SAVE && number == numbering->count;
    return numbering
        ->values[sdxi_walk_up_to(s, number, numbering->count - 1, field)];
}

unsigned int sdxi_walk_set(struct sdxi_state_stream *s, unsigned int set,
                           const struct sdxi_numbering *numbering,
                           const char *field)
{
    unsigned int walked = 0;
    uint64_t bits = 0;

    for (unsigned int i = 0; i < numbering->count; i++)
        if (set & numbering->values[i])
            bits |= SDXI_BIT(i);
    bits = sdxi_walk_bits(s, bits, SDXI_BIT(numbering->count) - 1, field);
    for (unsigned int i = 0; i < numbering->count; i++)
        if (bits & SDXI_BIT(i))
            walked |= numbering->values[i];
    s->failed |= s->pass == SDXI_PASS_SAVE && walked != set;
    return walked;
}

void sdxi_walk_same(struct sdxi_state_stream *s, uint64_t ours,
                    const char *name)
{
    uint64_t theirs = sdxi_walk_number(s, ours);

    if (theirs != ours)
        sdxi_walk_refuse(s,
                         "the saved function has %s=%" PRIu64
                         ", and this one has %s=%" PRIu64,
                         name, theirs, name, ours);
}

/* This is FNV-1a, which no change within one byte gets past. */
uint64_t sdxi_state_checksum(const uint8_t *data, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ data[i]) * 0x100000001b3;
    return hash;
}

void sdxi_stream_append_checksum(struct sdxi_state_stream *s)
{
    uint64_t checksum = sdxi_state_checksum(s->out, s->at);

    for (size_t i = 0; i < sizeof(checksum); i++)
        put_byte(s, checksum >> i * 8);
}

void sdxi_stream_verify_checksum(struct sdxi_state_stream *s)
{
    sdxi_le64 checksum;

    if (s->size < sizeof(checksum)) {
        sdxi_walk_refuse(s, "the saved state is cut short");
        return;
    }
    s->size -= sizeof(checksum);
    memcpy(&checksum, s->in + s->size, sizeof(checksum));
    if (sdxi_from_le(64, checksum) != sdxi_state_checksum(s->in, s->size))
        sdxi_walk_refuse(s,
                         "the saved state is damaged: its checksum is wrong");
}
