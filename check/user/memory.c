// SPDX-License-Identifier: MIT
#include <string.h>

#include "memory.h"
#include "verdict.h"

void *map(size_t len, int flags)
{
    void *buf =
        mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

    must(buf != MAP_FAILED, "mmap");
    return buf;
}

void *map_pattern(size_t len)
{
    static uint64_t count;
    uint64_t *words = map(len, MAP_PRIVATE | MAP_POPULATE);

    for (size_t i = 0; i < len / sizeof(*words); i++)
        words[i] = ++count * 0x9e3779b97f4a7c15ULL;
    return words;
}

bool is_zero(const void *buf, size_t len)
{
    const char *bytes = buf;

    return !bytes[0] && !memcmp(bytes, bytes + 1, len - 1);
}
