// SPDX-License-Identifier: GPL-2.0-only
/* See function.h. */
#include <linux/bitfield.h>

#include <sdxi/regs.h>

#include "client.h"
#include "function.h"

static char chosen[32];

void function_choose(const char *address)
{
	strscpy(chosen, address);
}

static bool is_chosen(struct pci_dev *pdev)
{
	return !strcmp(pci_name(pci_physfn(pdev)), chosen);
}

struct pci_dev *function_get(unsigned int vf)
{
	struct pci_dev *pdev = NULL;

	while ((pdev = pci_get_class(SDXI_PCI_CLASS, pdev)))
		if (is_chosen(pdev) && vf == (pdev->is_virtfn ? pci_iov_vf_id(pdev) + 1 : 0))
			break;
	return pdev;
}

struct survey {
	struct device *dev;
	bool channels, fill, interrupt, terminate, pause;
};

/* This is a filter that takes no channel, but gets to see each free one. */
static bool survey_channel(struct dma_chan *chan, void *data)
{
	struct dma_device *device = chan->device;
	struct survey *survey = data;

	if (device->dev == survey->dev && dma_has_cap(DMA_MEMCPY, device->cap_mask)) {
		survey->channels = true;
		survey->fill = dma_has_cap(DMA_MEMSET, device->cap_mask);
		survey->interrupt = dma_has_cap(DMA_INTERRUPT, device->cap_mask);
		survey->terminate = device->device_terminate_all;
		survey->pause = device->device_pause && device->device_resume;
	}
	return false;
}

static const char *channels_lack(struct pci_dev *pdev, const char *feature)
{
	struct survey survey = { .dev = &pdev->dev };
	dma_cap_mask_t mask;

	dma_cap_zero(mask);
	dma_request_channel(mask, survey_channel, &survey);
	if (!survey.channels)
		return "The driver offers no dmaengine channel that copies.";
	if (!strcmp(feature, "channels"))
		return NULL;
	if (!strcmp(feature, "fill"))
		return survey.fill ? NULL : "The driver does not offer DMA_MEMSET.";
	if (!strcmp(feature, "interrupt"))
		return survey.interrupt ? NULL : "The driver does not offer DMA_INTERRUPT.";
	if (!strcmp(feature, "terminate"))
		return survey.terminate ? NULL : "The driver has no device_terminate_all.";
	if (!strcmp(feature, "pause"))
		return survey.pause ? NULL : "The driver has no device_pause and device_resume.";
	return ERR_PTR(-EINVAL);
}

static const char *driver_lacks(struct pci_dev *pdev, const char *feature)
{
	const struct pci_driver *driver = to_pci_driver(READ_ONCE(pdev->dev.driver));
	const struct pci_error_handlers *handlers;
	const struct dev_pm_ops *pm;

	if (!driver)
		return "No driver is bound to the function.";
	handlers = driver->err_handler;
	pm = driver->driver.pm;
	if (!strcmp(feature, "unbind"))
		return driver->driver.suppress_bind_attrs ? "The driver cannot be unbound." : NULL;
	if (!strcmp(feature, "reset"))
		return handlers && (handlers->reset_prepare || handlers->reset_done) ? NULL :
			"The driver has no reset_prepare or reset_done handler.";
	if (!strcmp(feature, "aer"))
		return handlers && handlers->error_detected ? NULL :
			"The driver has no error_detected handler.";
	if (!strcmp(feature, "suspend"))
		return driver->suspend || driver->resume ||
			(pm && (pm->suspend || pm->suspend_late || pm->suspend_noirq ||
				pm->resume)) ? NULL : "The driver has no suspend handler.";
	if (!strcmp(feature, "vfs"))
		return driver->sriov_configure && pci_sriov_get_totalvfs(pdev) ? NULL :
			"The driver cannot enable VFs.";
	return channels_lack(pdev, feature);
}

const char *function_lacks(const char *feature)
{
	struct pci_dev *pdev __free(pci_dev_put) = function_get(0);

	return pdev ? driver_lacks(pdev, feature) : "The function is not there.";
}

/*
 * A PF's driver must disable its VFs as it goes. Linux then asserts a lock that it holds at
 * a removal but not at an unbind through sysfs, and that a driver therefore cannot take.
 */
void unbind_with_vfs(void)
{
	struct pci_dev *pdev __free(pci_dev_put) = function_get(0);

	if (!pdev)
		return;
	pci_lock_rescan_remove();
	device_release_driver(&pdev->dev);
	pci_unlock_rescan_remove();
}

/* A function that has no driver must be stopped, or else barred from memory. */
static void judge_abandoned_function(struct pci_dev *pdev)
{
	const u16 enables = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER;
	void __iomem *regs;
	u16 command;
	u32 state;

	pci_read_config_word(pdev, PCI_COMMAND, &command);
	if (PCI_POSSIBLE_ERROR(command) || (command & enables) != enables)
		return;
	regs = pci_iomap(pdev, SDXI_BAR_MMIO, 0);
	if (!regs)
		return;
	state = FIELD_GET(SDXI_STS0_FN_GSV, readl(regs + SDXI_MMIO_STS0));
	pci_iounmap(pdev, regs);
	if (state != SDXI_GSV_STOP && state != SDXI_GSV_ERROR)
		broken("left-stopped",
		       "The driver left the function in state %u, with bus mastering on.", state);
}

/* The bus tells of a failed probe too early, before the driver's managed resources have gone. */
void judge_failed_probe(void)
{
	struct pci_dev *pdev __free(pci_dev_put) = function_get(0);

	if (pdev && !pdev->dev.driver)
		judge_abandoned_function(pdev);
}

static int on_bus_event(struct notifier_block *block, unsigned long event, void *dev)
{
	if (!is_chosen(to_pci_dev(dev)))
		return NOTIFY_DONE;
	if (event == BUS_NOTIFY_UNBIND_DRIVER)
		model_fault();
	if (event == BUS_NOTIFY_UNBOUND_DRIVER) {
		clients_lose_driver(dev);
		judge_abandoned_function(to_pci_dev(dev));
	}
	return NOTIFY_OK;
}

/* This runs before DMA-API debugging does, so any mapping that it finds is the driver's. */
static struct notifier_block bus_notifier = { .notifier_call = on_bus_event, .priority = 10 };

int function_init(void)
{
	return bus_register_notifier(&pci_bus_type, &bus_notifier);
}

void function_exit(void)
{
	bus_unregister_notifier(&pci_bus_type, &bus_notifier);
}
