/* SPDX-License-Identifier: MIT */
/*
 * Barriers and stores between a CPU and a device. The barriers of C11 are only
 * promised to order CPUs among themselves, and on arm64 they do no more.
 *
 * device_release(): earlier stores come before later stores, a doorbell's too.
 * device_acquire(): earlier loads come before later loads and stores.
 */
#ifndef SDXI_CLIENT_BARRIER_H
#define SDXI_CLIENT_BARRIER_H

#include <stdint.h>

#define CACHE_LINE 64

#if defined(__x86_64__) || defined(__i386__)
/* The CPU keeps both orders by itself, as the doorbell is mapped uncached. */
#define device_release() __atomic_thread_fence(__ATOMIC_RELEASE)
#define device_acquire() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define cpu_relax()      __builtin_ia32_pause()
#elif defined(__aarch64__)
#define device_release() __asm__ volatile("dmb oshst" ::: "memory")
#define device_acquire() __asm__ volatile("dmb oshld" ::: "memory")
#define cpu_relax()      __asm__ volatile("yield" ::: "memory")
#else
#error "device barriers are not defined for this architecture"
#endif

/* These make one whole access to a word that is shared with others. */
#define load_once(ptr)       __atomic_load_n(ptr, __ATOMIC_RELAXED)
#define store_once(ptr, val) __atomic_store_n(ptr, val, __ATOMIC_RELAXED)

#ifdef __i386__
/*
 * A doorbell takes one 64-bit store. For that the compiler would use fistp, or
 * movq from an SSE register, and KVM can emulate neither on MMIO. It can
 * emulate movq from an MMX register. The MMX registers are also the x87's,
 * which are free only across a call, so this function must not be inlined.
 */
__attribute__((noinline, unused)) static void store_doorbell(uint64_t *doorbell,
                                                             uint64_t value)
{
    __asm__ volatile("movq %1, %%mm0\n\t"
                     "movq %%mm0, %0\n\t"
                     "emms"
                     : "=m"(*doorbell)
                     : "m"(value)
                     : "memory", "st", "st(1)", "st(2)", "st(3)", "st(4)",
                       "st(5)", "st(6)", "st(7)");
}
#else
static inline void store_doorbell(uint64_t *doorbell, uint64_t value)
{
    store_once(doorbell, value);
}
#endif

#endif
