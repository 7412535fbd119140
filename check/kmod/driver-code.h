/* SPDX-License-Identifier: GPL-2.0-only */
/* The driver's modules, and what their code allocates. */
#ifndef CHECK_DRIVER_CODE_H
#define CHECK_DRIVER_CODE_H

#include <linux/module.h>

#include "verdict.h"

/* driver-code.c */
int driver_code_init(void);
void driver_code_exit(void);
/* The modules that are loaded while this is on are the driver. */
void expect_driver_modules(bool on);
bool is_driver_code(unsigned long address);

/* allocators.c */
int watch_allocators(void);
void unwatch_allocators(void);

/* leaks.c */
#if defined(CONFIG_KASAN_GENERIC) && defined(CONFIG_KRETPROBES) && defined(CONFIG_TRACEPOINTS)
int leaks_init(void);
void leaks_exit(void);
/* @site has allocated @object. That is @what or, if @what is NULL, @size bytes of a slab. */
void note_allocation(unsigned long site, const void *object, const char *what, size_t size);
void forget_allocation(const void *object);
unsigned int count_allocations(void);
void name_allocations(const struct module *module);
void judge_leaks(void);
#else
static inline int leaks_init(void) { return 0; }
static inline void leaks_exit(void) { }
static inline unsigned int count_allocations(void) { return 0; }
static inline void name_allocations(const struct module *module) { }
static inline void judge_leaks(void) { }
#endif

/* no-memory.c */
#if defined(CONFIG_FAILSLAB) && defined(CONFIG_KPROBES)
void fail_next_allocation(void);
/* Returns the driver's call whose allocation was failed, or 0 if none was left to fail. */
unsigned long spare_allocations(void);
void forget_failed_allocations(void);
#else
static inline void fail_next_allocation(void)
{
	unsupported("The kernel lacks CONFIG_FAILSLAB or CONFIG_KPROBES.");
}

static inline unsigned long spare_allocations(void) { return 0; }
static inline void forget_failed_allocations(void) { }
#endif

#endif
