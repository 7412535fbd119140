/* SPDX-License-Identifier: MIT */
/* Copies and fills that make better use of the cache than the C library can. */
#include "movers.h"

#include "../core/util.h"

#define LINE_BYTES 64

/* The same line in a page nearby. It may not exist: a prefetch never faults. */
#define NEARBY(ptr, pages) \
    ((void *)((uintptr_t)(ptr) + (pages) * (intptr_t)SDXI_PAGE_SIZE))

void *sdxi_move_ahead(void *to, const void *from, size_t len)
{
    const uint8_t *in = from;
    uint8_t *out = to;

    for (; len >= LINE_BYTES; len -= LINE_BYTES) {
        uint8_t line[LINE_BYTES];

        __builtin_prefetch(NEARBY(in, 1), 0);
        __builtin_prefetch(NEARBY(out, 1), 1);
        memcpy(line, in, LINE_BYTES);
        memcpy(out, line, LINE_BYTES);
        in += LINE_BYTES;
        out += LINE_BYTES;
    }
    memmove(out, in, len);
    return to;
}

#ifdef __SSE2__
#include <emmintrin.h>

/* Returns the number of bytes before the first whole cache line. */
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

        /* Linux hands out pages in rising or in falling order. */
        __builtin_prefetch(NEARBY(in, 1));
        __builtin_prefetch(NEARBY(in, -1));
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
