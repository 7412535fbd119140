/* SPDX-License-Identifier: MIT */
/* Copies and fills that make better use of the cache than the C library can. */
#include "movers.h"

#define LINE_BYTES 64

/* The same line in a page nearby. It may not exist: a prefetch never faults. */
#define NEARBY(ptr, pages) \
    ((void *)((uintptr_t)(ptr) + (pages) * (intptr_t)SDXI_PAGE_SIZE))

void sdxi_move_and_fetch(void *to, const void *from, size_t len,
                         uint64_t next_to, uint64_t next_from)
{
    const uint8_t *in = from;
    uint8_t *out = to;

    for (; len >= LINE_BYTES; len -= LINE_BYTES) {
        uint8_t line[LINE_BYTES];

        __builtin_prefetch((void *)((uintptr_t)in + (uintptr_t)next_from), 0);
        __builtin_prefetch((void *)((uintptr_t)out + (uintptr_t)next_to), 1);
        memcpy(line, in, LINE_BYTES);
        memcpy(out, line, LINE_BYTES);
        in += LINE_BYTES;
        out += LINE_BYTES;
    }
    memmove(out, in, len);
}

void *sdxi_move_ahead(void *to, const void *from, size_t len)
{
    sdxi_move_and_fetch(to, from, len, SDXI_PAGE_SIZE, SDXI_PAGE_SIZE);
    return to;
}

sdxi_mover *sdxi_choose_mover(struct sdxi_move_hints *hints, const void *to,
                              const void *from, size_t len, uint64_t size,
                              bool may_stream)
{
    uintptr_t start = (uintptr_t)to;
    bool follows = start == hints->ended_at;

    hints->ended_at = start + len;
    hints->run = (follows ? hints->run : 0) + len;
    /* An overlap is software's mistake, but it would slow our movers badly. */
    if (start - (uintptr_t)from < len)
        return memmove;
    /* A streamed move ends in a fence, which a short one is not worth. */
    if (len >= SDXI_PAGE_SIZE)
        size = sdxi_max(size, hints->run);
    if (may_stream && size >= SDXI_STREAM_BYTES)
        return sdxi_stream_move;
    return follows ? sdxi_move_ahead : memmove;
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
