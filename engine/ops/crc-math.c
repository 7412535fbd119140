/* SPDX-License-Identifier: MIT */
/*
 * The arithmetic of CrcM1Grp. There are eight kinds of division: four
 * polynomials, with the data reflected or not. ISA-L has vector code for the
 * usual ones, and tables serve for the rest and for a build without ISA-L.
 */
#include "crc-math.h"

#include <pthread.h>

#ifndef SDXI_WITHOUT_ISAL
#include <isa-l.h>
#endif

#define WORD_BYTES sizeof(uint64_t)

#define KIND(crcsel, reflected) ((crcsel)*2 + (reflected))
#define KINDS                   8

static const uint64_t polynomials[] = {
    [SDXI_CRCSEL_16] = 0x8bb7,
    [SDXI_CRCSEL_32C] = 0x1edc6f41,
    [SDXI_CRCSEL_32] = 0x04c11db7,
    [SDXI_CRCSEL_64] = 0xad93d23594c93659,
};

/*
 * tables[kind][n][byte] is the remainder of a byte that n zeros follow. One
 * that is not reflected stands at the top of its word, with the word's bytes
 * swapped. Every kind then takes its next byte in at the bottom.
 */
static uint64_t tables[KINDS][WORD_BYTES][256];

static unsigned int width_of(unsigned int crcsel)
{
    return sdxi_crc_size(crcsel) * 8;
}

/* Reverses the low bits of a value, and drops the others. */
static uint64_t reflect(uint64_t value, unsigned int width)
{
    uint64_t reversed = 0;

    for (unsigned int bit = 0; bit < width; bit++)
        reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

static uint64_t divide_byte(unsigned int crcsel, bool reflected, uint64_t byte)
{
    uint64_t divisor = polynomials[crcsel] << (64 - width_of(crcsel));
    uint64_t remainder = (reflected ? reflect(byte, 8) : byte) << 56;

    for (int bit = 0; bit < 8; bit++)
        remainder = remainder << 1 ^ (remainder >> 63 ? divisor : 0);
    return reflected ? reflect(remainder, 64) : __builtin_bswap64(remainder);
}

static void fill_tables(void)
{
    for (unsigned int kind = 0; kind < KINDS; kind++) {
        uint64_t(*table)[256] = tables[kind];

        for (unsigned int byte = 0; byte < 256; byte++)
            table[0][byte] = divide_byte(kind / 2, kind % 2, byte);
        for (unsigned int n = 1; n < WORD_BYTES; n++)
            for (unsigned int byte = 0; byte < 256; byte++)
                table[n][byte] = table[n - 1][byte] >> 8 ^
                                 table[0][table[n - 1][byte] & 0xff];
    }
}

static uint64_t divide(unsigned int kind, uint64_t remainder,
                       const uint8_t *bytes, size_t len)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint64_t(*table)[256] = tables[kind];

    pthread_once(&once, fill_tables);
    for (; len >= WORD_BYTES; len -= WORD_BYTES, bytes += WORD_BYTES) {
        sdxi_le64 word;
        uint64_t sum;

        memcpy(&word, bytes, sizeof(word));
        sum = remainder ^ sdxi_from_le(64, word);
        remainder = 0;
#pragma GCC unroll 8
        for (unsigned int i = 0; i < WORD_BYTES; i++)
            remainder ^= table[WORD_BYTES - 1 - i][sum >> i * 8 & 0xff];
    }
    for (; len; len--, bytes++)
        remainder = remainder >> 8 ^ table[0][(remainder ^ *bytes) & 0xff];
    return remainder;
}

static uint64_t update_by_table(unsigned int crcsel, bool reflected,
                                uint64_t remainder, const uint8_t *bytes,
                                size_t len)
{
    unsigned int kind = KIND(crcsel, reflected), gap = 64 - width_of(crcsel);

    if (reflected)
        return divide(kind, remainder, bytes, len);
    remainder = divide(kind, __builtin_bswap64(remainder << gap), bytes, len);
    return __builtin_bswap64(remainder) >> gap;
}

uint64_t sdxi_crc_update(const struct sdxi_crc *crc, uint64_t remainder,
                         const uint8_t *bytes, size_t len)
{
    bool reflected = crc->reflect & SDXI_REFLECT_DATA;

#ifndef SDXI_WITHOUT_ISAL
    /* Some of these calls invert the remainder on the way in and out. */
    switch (KIND(crc->crcsel, reflected)) {
    case KIND(SDXI_CRCSEL_16, false):
        return crc16_t10dif(remainder, bytes, len);
    case KIND(SDXI_CRCSEL_32C, true):
        return crc32_iscsi((uint8_t *)bytes, (int)len, remainder);
    case KIND(SDXI_CRCSEL_32, false):
        return ~crc32_ieee(~remainder, bytes, len);
    case KIND(SDXI_CRCSEL_32, true):
        return ~crc32_gzip_refl(~remainder, bytes, len);
#if ISAL_VERSION >= ISAL_MAKE_VERSION(2, 31, 0)
    case KIND(SDXI_CRCSEL_64, false):
        return ~crc64_rocksoft_norm(~remainder, bytes, len);
    case KIND(SDXI_CRCSEL_64, true):
        return ~crc64_rocksoft_refl(~remainder, bytes, len);
#endif
    default:
        break;
    }
#endif
    return update_by_table(crc->crcsel, reflected, remainder, bytes, len);
}

/* Turns a seed into a remainder, or a remainder into a result. */
static uint64_t orient(const struct sdxi_crc *crc, uint64_t value, bool invert)
{
    unsigned int width = width_of(crc->crcsel);

    /* With both reflections or neither, the two have the same order of bits. */
    if (crc->reflect == SDXI_REFLECT_DATA ||
        crc->reflect == SDXI_REFLECT_VALUES)
        value = reflect(value, width);
    return (invert ? ~value : value) & SDXI_BITS(width - 1, 0);
}

uint64_t sdxi_crc_begin(const struct sdxi_crc *crc, uint64_t seed)
{
    return orient(crc, seed, crc->invert & SDXI_INVERT_SEED);
}

uint64_t sdxi_crc_end(const struct sdxi_crc *crc, uint64_t remainder)
{
    return orient(crc, remainder, crc->invert & SDXI_INVERT_RESULT);
}
