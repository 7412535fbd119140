/* SPDX-License-Identifier: GPL-2.0-only */
/* The verdict on a scenario. The first that is given stands. Any context may give one. */
#ifndef CHECK_VERDICT_H
#define CHECK_VERDICT_H

#include <linux/seq_file.h>

/* @promise is a key of check/promises.toml. */
__printf(2, 3) void broken(const char *promise, const char *format, ...);
__printf(1, 2) void unsupported(const char *format, ...);
/* The scenario goes on, and ends as "not supported" unless it finds a bug. */
__printf(1, 2) void partly_unsupported(const char *format, ...);

bool have_verdict(void);
void conclude_verdict(void);
void clear_verdict(void);
void show_verdict(struct seq_file *file);

#endif
