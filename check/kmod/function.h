/* SPDX-License-Identifier: GPL-2.0-only */
/* The function under test and its VFs, as PCI shows them. */
#ifndef CHECK_FUNCTION_H
#define CHECK_FUNCTION_H

#include <linux/pci.h>

/* function.c */
int function_init(void);
void function_exit(void);
void function_choose(const char *address);
/* @vf counts from 1, and 0 is the PF. The caller puts the device, which may be NULL. */
struct pci_dev *function_get(unsigned int vf);
/* Returns why the driver lacks a feature, NULL if it has it, or an ERR_PTR(). */
const char *function_lacks(const char *feature);
void unbind_with_vfs(void);
void judge_failed_probe(void);

/* leftovers.c */
void leave_function_running(void);
void inspect_leftovers(void);

/* wake.c */
#if defined(CONFIG_SUSPEND) && defined(CONFIG_TRACEPOINTS)
int wake_init(void);
void wake_exit(void);
#else
static inline int wake_init(void) { return 0; }
static inline void wake_exit(void) { }
#endif

#endif
