/* SPDX-License-Identifier: MIT */
/* Telling a sanitizer or Valgrind of a function's accesses. */
#include <stddef.h>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND                                false
#define VALGRIND_CHECK_MEM_IS_ADDRESSABLE(ptr, len)        0
#define VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(ptr, len) 0
#endif

#include "memory.h"
#include "process.h"
#include "sanitizers.h"

/*
 * A tool cannot take a range that runs far outside the program's memory. So a
 * range is passed on in pieces, up to the first that starts in no mapping.
 */
#define PIECE_BYTES 0x100000

/* Each of these is null unless the program was linked with its sanitizer. */
#define OPTIONAL(symbol) __asm__(#symbol) __attribute__((weak))

void *asan_find_poison(void *ptr, size_t len)
    OPTIONAL(__asan_region_is_poisoned);
void asan_report(void *pc, void *bp, void *sp, void *ptr, int write, size_t len)
    OPTIONAL(__asan_report_error);
void msan_unpoison(void *ptr, size_t len) OPTIONAL(__msan_unpoison);
void msan_pause(void) OPTIONAL(__msan_scoped_disable_interceptor_checks);
void msan_resume(void) OPTIONAL(__msan_scoped_enable_interceptor_checks);

bool sanitizer_present;

__attribute__((constructor)) static void find_sanitizers(void)
{
    sanitizer_present =
        asan_find_poison || msan_unpoison || RUNNING_ON_VALGRIND;
}

/* An address that is not mapped is left for the function to fail on. */
__attribute__((noinline)) static void check(void *ptr, size_t len, bool write)
{
    void *poison = asan_find_poison ? asan_find_poison(ptr, len) : NULL;

    if (poison && memory_is_mapped((uintptr_t)poison))
        asan_report(__builtin_return_address(0), __builtin_frame_address(0),
                    &poison, poison, write, len);
    (void)VALGRIND_CHECK_MEM_IS_ADDRESSABLE(ptr, len);
}

static void check_read(void *ptr, size_t len)
{
    check(ptr, len, false);
}

static void check_write(void *ptr, size_t len)
{
    check(ptr, len, true);
}

static void mark_initialised(void *ptr, size_t len)
{
    if (msan_unpoison)
        msan_unpoison(ptr, len);
    (void)VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(ptr, len);
}

static void for_each_piece(uint64_t addr, uint64_t len,
                           void (*visit)(void *ptr, size_t len))
{
    PROTECT_CALLER();

    while (len && memory_is_mapped(addr)) {
        size_t piece = len < PIECE_BYTES ? len : PIECE_BYTES;

        visit((void *)(uintptr_t)addr, piece);
        addr += piece;
        len -= piece;
    }
}

void sanitizer_check_access(uint64_t addr, uint64_t len, bool write)
{
    if (sanitizer_present)
        for_each_piece(addr, len, write ? check_write : check_read);
}

void sanitizer_mark_initialised(uint64_t addr, uint64_t len)
{
    if (sanitizer_present)
        for_each_piece(addr, len, mark_initialised);
}

void sanitizer_enter_library(void)
{
    if (msan_pause)
        msan_pause();
}

void sanitizer_leave_library(void)
{
    if (msan_resume)
        msan_resume();
}
