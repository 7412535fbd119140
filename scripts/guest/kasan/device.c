// SPDX-License-Identifier: GPL-2.0-only
/*
 * The guest's end of QEMU's device sdxi-kasan. This module tells the device where
 * KASAN's shadow is, so that SDXI functions can check their accesses against it.
 * When one has found a mistake, the module says who allocated and freed the memory.
 *
 * It prints nothing, and raises no KASAN report: that would taint the kernel, and
 * hide the next real one.
 */
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/kasan.h>
#include <linux/memory.h>
#include <linux/memory_hotplug.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "module.h"

/* The memory that one page of the shadow describes. */
#define CHUNK_PAGES SDXI_KASAN_GRANULE

static void __iomem *regs;
/* This guards the operands of a command. */
static arch_spinlock_t operands_lock = __ARCH_SPIN_LOCK_UNLOCKED;

void send_command(enum sdxi_kasan_command command, u64 start, u64 length, u64 shadow)
{
	unsigned long flags = take_lock(&operands_lock);

	writeq(start, regs + SDXI_KASAN_START);
	writeq(length, regs + SDXI_KASAN_LENGTH);
	writeq(shadow, regs + SDXI_KASAN_SHADOW);
	writeq(command, regs + SDXI_KASAN_COMMAND);
	drop_lock(&operands_lock, flags);
}

static unsigned long last_node_end_pfn(void)
{
	unsigned long end = 0;
	int node;

	for_each_online_node(node)
		end = max(end, node_end_pfn(node));
	return end;
}

/*
 * Returns the address of a page's shadow, or 0 if it has none. It also says for how
 * many pages from there on the answer holds.
 */
static phys_addr_t find_shadow(unsigned long pfn, unsigned long *pages)
{
	*pages = PAGES_PER_SECTION - pfn % PAGES_PER_SECTION;
	if (!pfn_to_online_page(pfn))
		return 0;
	*pages = CHUNK_PAGES;
	return translate(kasan_mem_to_shadow(pfn_to_kaddr(pfn)));
}

/* Describes the shadow of all memory that is online, in as few extents as it can. */
static void show_shadow(void)
{
	unsigned long end = last_node_end_pfn(), first = 0, pages;
	phys_addr_t first_shadow = 0;

	send_command(SDXI_KASAN_FORGET_SHADOW, 0, 0, 0);
	for (unsigned long pfn = 0; pfn < end || first_shadow; pfn += pages) {
		phys_addr_t shadow = find_shadow(pfn, &pages);
		u64 length = PFN_PHYS(pfn - first);

		if (first_shadow && shadow == first_shadow + length / SDXI_KASAN_GRANULE)
			continue;
		if (first_shadow)
			send_command(SDXI_KASAN_ADD_SHADOW, PFN_PHYS(first), length, first_shadow);
		first = pfn;
		first_shadow = shadow;
	}
}

static int memory_changed(struct notifier_block *block, unsigned long action, void *data)
{
	if (action == MEM_ONLINE || action == MEM_OFFLINE)
		show_shadow();
	return NOTIFY_OK;
}

static struct notifier_block memory_notifier = {
	.notifier_call = memory_changed,
	/* KASAN frees the shadow of memory that goes offline, at the default priority. */
	.priority = 1,
};

/* Gives a word as it was before the access in question, if the device has kept it. */
bool recall_word(const u32 *addr, u32 *value)
{
	u64 offset = __pa(addr) - round_down(readq(regs + SDXI_KASAN_ADDRESS), SDXI_KASAN_GRANULE);

	if (offset >= SDXI_KASAN_MEMORY_BYTES)
		return false;
	*value = readq(regs + SDXI_KASAN_MEMORY + round_down(offset, 8)) >> (offset % 8 * 8);
	return true;
}

static struct history find_history(phys_addr_t addr, u8 shadow_byte)
{
	struct history history = {};

	if (shadow_byte == SDXI_KASAN_FREE_BLOCK)
		return block_history(addr);
	if (!pfn_to_online_page(PHYS_PFN(addr)))
		return history;
	if (shadow_byte != SDXI_KASAN_FREE_PAGE && object_history(__va(addr), &history))
		return history;
	return page_history(PHYS_PFN(addr), shadow_byte == SDXI_KASAN_FREE_PAGE);
}

static void send_stack(unsigned int reg, depot_stack_handle_t stack)
{
	unsigned long *frames;
	unsigned int depth = stack ? stack_depot_fetch(stack, &frames) : 0;

	for (unsigned int i = 0; i < min(depth, SDXI_KASAN_MAX_FRAMES); i++)
		writeq(frames[i], regs + reg);
}

static irqreturn_t answer_questions(int irq, void *data)
{
	irqreturn_t result = IRQ_NONE;
	u64 shadow_byte;

	while ((shadow_byte = readq(regs + SDXI_KASAN_QUESTION)) && shadow_byte <= U8_MAX) {
		struct history history = find_history(readq(regs + SDXI_KASAN_ADDRESS),
						      shadow_byte);

		send_stack(SDXI_KASAN_ALLOCATED_BY, history.allocated);
		send_stack(SDXI_KASAN_FREED_BY, history.freed);
		writeq(0, regs + SDXI_KASAN_ANSWERED);
		result = IRQ_HANDLED;
	}
	return result;
}

/* The device forgets everything when the machine sleeps in S3. */
static int show_memory(struct device *dev)
{
	show_shadow();
	pools_show_free_blocks(true);
	return 0;
}

static int hide_memory(struct device *dev)
{
	pools_show_free_blocks(false);
	send_command(SDXI_KASAN_FORGET_SHADOW, 0, 0, 0);
	return 0;
}

/* After a kexec, this kernel's shadow is just memory. */
static void sdxi_kasan_shutdown(struct pci_dev *pdev)
{
	hide_memory(&pdev->dev);
	pci_intx(pdev, 0);
}

static void stop_watching(void *dev)
{
	unregister_memory_notifier(&memory_notifier);
	hide_memory(dev);
	pools_stop();
}

static void stop_recording_pages(void *unused)
{
	pages_stop();
}

static int sdxi_kasan_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	int err = pcim_enable_device(pdev);

	if (err)
		return err;
	regs = pcim_iomap(pdev, 0, 0);
	if (!regs)
		return -ENOMEM;

	err = pages_start(last_node_end_pfn()) ?:
	      devm_add_action_or_reset(dev, stop_recording_pages, NULL) ?:
	      devm_request_irq(dev, pdev->irq, answer_questions, IRQF_SHARED, KBUILD_MODNAME,
			       pdev) ?:
	      pools_start();
	if (err)
		return err;
	register_memory_notifier(&memory_notifier);
	show_memory(dev);
	pci_intx(pdev, 1);
	return devm_add_action_or_reset(dev, stop_watching, dev);
}

static DEFINE_NOIRQ_DEV_PM_OPS(sdxi_kasan_pm, hide_memory, show_memory);

static const struct pci_device_id sdxi_kasan_ids[] = {
	{ PCI_DEVICE(SDXI_KASAN_VENDOR_ID, SDXI_KASAN_DEVICE_ID) },
	{}
};

static struct pci_driver sdxi_kasan_driver = {
	.name = KBUILD_MODNAME,
	.id_table = sdxi_kasan_ids,
	.probe = sdxi_kasan_probe,
	.shutdown = sdxi_kasan_shutdown,
	.driver.pm = pm_sleep_ptr(&sdxi_kasan_pm),
};
module_pci_driver(sdxi_kasan_driver);

MODULE_DESCRIPTION("Lets emulated SDXI functions check their DMA against KASAN's shadow");
MODULE_LICENSE("GPL");
