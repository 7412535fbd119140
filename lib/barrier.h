/* SPDX-License-Identifier: MIT */
/*
 * Barriers between a CPU and a device. Those of C11 are only promised to order
 * CPUs among themselves, which on arm64 is indeed all that they do.
 *
 * device_release(): earlier stores come before later stores, a doorbell's too.
 * device_acquire(): earlier loads come before later loads and stores.
 */
#ifndef SDXI_CLIENT_BARRIER_H
#define SDXI_CLIENT_BARRIER_H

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

/* One whole access to a word that the function or another thread shares. */
#define load_once(ptr)       __atomic_load_n(ptr, __ATOMIC_RELAXED)
#define store_once(ptr, val) __atomic_store_n(ptr, val, __ATOMIC_RELAXED)

#endif
