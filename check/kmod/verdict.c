// SPDX-License-Identifier: GPL-2.0-only
/* See verdict.h. */
#include <linux/spinlock.h>

#include "verdict.h"

enum weight { NONE, PARTLY_UNSUPPORTED, UNSUPPORTED, BROKEN };

static DEFINE_RAW_SPINLOCK(verdict_lock);
static enum weight weight;
static const char *broken_promise;
static char text[400];

static __printf(3, 0) void give(enum weight new, const char *promise, const char *format,
				va_list args)
{
	guard(raw_spinlock_irqsave)(&verdict_lock);
	if (new <= weight)
		return;
	vsnprintf(text, sizeof(text), format, args);
	broken_promise = promise;
	WRITE_ONCE(weight, new);
}

void broken(const char *promise, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	give(BROKEN, promise, format, args);
	va_end(args);
}

void unsupported(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	give(UNSUPPORTED, NULL, format, args);
	va_end(args);
}

void partly_unsupported(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	give(PARTLY_UNSUPPORTED, NULL, format, args);
	va_end(args);
}

bool have_verdict(void)
{
	return READ_ONCE(weight) >= UNSUPPORTED;
}

void conclude_verdict(void)
{
	guard(raw_spinlock_irqsave)(&verdict_lock);
	if (weight == PARTLY_UNSUPPORTED)
		weight = UNSUPPORTED;
}

void clear_verdict(void)
{
	WRITE_ONCE(weight, NONE);
}

void show_verdict(struct seq_file *file)
{
	guard(raw_spinlock_irqsave)(&verdict_lock);
	if (weight == BROKEN)
		seq_printf(file, "broken %s %s", broken_promise, text);
	else if (weight == UNSUPPORTED)
		seq_printf(file, "unsupported %s", text);
	seq_putc(file, '\n');
}
