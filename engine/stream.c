/* SPDX-License-Identifier: MIT */
/*
 * Writes that pass the cache by, as real DMA does. The C library keeps them for
 * calls that are longer than the cache, and so never uses them for a slice.
 */
#include "internal.h"

#ifdef __SSE2__
#include <emmintrin.h>

#define LINE_BYTES 64

/* The bytes before the first whole line. */
static size_t head_of(const void *to, size_t len)
{
    return sdxi_min(-(uintptr_t)to % LINE_BYTES, len);
}

void *sdxi_stream_move(void *to, const void *from, size_t len)
{
    size_t at = head_of(to, len);

    memmove(to, from, at);
    for (; len - at >= LINE_BYTES; at += LINE_BYTES) {
        const __m128i_u *in = (const void *)((const uint8_t *)from + at);
        __m128i *out = (void *)((uint8_t *)to + at);

        for (size_t i = 0; i < LINE_BYTES / sizeof(*out); i++)
            _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
    }
    /* Nothing else would order these stores before the completion. */
    _mm_sfence();
    memmove((uint8_t *)to + at, (const uint8_t *)from + at, len - at);
    return to;
}

void *sdxi_stream_set(void *to, int byte, size_t len)
{
    size_t at = head_of(to, len);

    memset(to, byte, at);
    for (; len - at >= LINE_BYTES; at += LINE_BYTES) {
        __m128i *out = (void *)((uint8_t *)to + at);

        for (size_t i = 0; i < LINE_BYTES / sizeof(*out); i++)
            _mm_stream_si128(out + i, _mm_set1_epi8((char)byte));
    }
    _mm_sfence();
    memset((uint8_t *)to + at, byte, len - at);
    return to;
}

#else

void *sdxi_stream_move(void *to, const void *from, size_t len)
{
    return memmove(to, from, len);
}

void *sdxi_stream_set(void *to, int byte, size_t len)
{
    return memset(to, byte, len);
}

#endif
