// SPDX-License-Identifier: GPL-2.0-only
/* See driver-code.h. */
#include "driver-code.h"

#define MAX_MODULES 16

static bool expecting;
static struct text {
	const struct module *module;
	unsigned long start, size;
} texts[MAX_MODULES];
static unsigned int text_count;

void expect_driver_modules(bool on)
{
	expecting = on;
}

bool is_driver_code(unsigned long address)
{
	for (unsigned int i = 0; i < READ_ONCE(text_count); i++)
		if (address - texts[i].start < READ_ONCE(texts[i].size))
			return true;
	return false;
}

static void add_module(const struct module *module)
{
	unsigned int i = 0;

	while (i < text_count && texts[i].module)
		i++;
	if (i == MAX_MODULES)
		return;
	texts[i].module = module;
	texts[i].start = (unsigned long)module->mem[MOD_TEXT].base;
	WRITE_ONCE(texts[i].size, module->mem[MOD_TEXT].size);
	WRITE_ONCE(text_count, max(text_count, i + 1));
}

static void remove_module(const struct module *module)
{
	for (unsigned int i = 0; i < text_count; i++) {
		if (texts[i].module != module)
			continue;
		name_allocations(module);
		WRITE_ONCE(texts[i].size, 0);
		texts[i].module = NULL;
	}
}

static int on_module_event(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_COMING && expecting)
		add_module(module);
	else if (state == MODULE_STATE_GOING)
		remove_module(module);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module_event };

int driver_code_init(void)
{
	int err = leaks_init();

	if (err)
		return err;
	err = register_module_notifier(&module_notifier);
	if (err)
		leaks_exit();
	return err;
}

void driver_code_exit(void)
{
	forget_failed_allocations();
	unregister_module_notifier(&module_notifier);
	leaks_exit();
}
