// SPDX-License-Identifier: GPL-2.0-only
/*
 * The back end of the VFIO selftests for SDXI functions.
 *
 * It runs one context, within the limits that every function has. The error log stays
 * off, so a failed copy raises no interrupt, and shows only in the context's state.
 */
#include <unistd.h>

#include <asm/barrier.h>
#include <linux/compiler.h>
#include <linux/io.h>
#include <linux/pci_regs.h>

#include <libvfio.h>

#include "desc.h"
#include "regs.h"
#include "tables.h"

#define RING_ENTRIES	SDXI_MIN_RING_ENTRIES
#define DATA_CXT	1
#define DATA_VECTOR	1
#define POLL_US		100
#define STATE_POLLS	100000

/* The order of the members gives each the alignment that it needs. */
struct sdxi_context {
	struct sdxi_key_ent akeys[SDXI_KEY_ENTRIES(0)];
	struct sdxi_desc ring[RING_ENTRIES];
	struct sdxi_cxt_ctl ctl;
	struct sdxi_cst_blk block;
	struct sdxi_cxt_sts sts;
	sdxi_le64 write_index;
} __aligned(SDXI_PAGE_SIZE);

struct sdxi_state {
	struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
	struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
	struct sdxi_context cxts[DATA_CXT + 1];
};

static struct sdxi_state *to_sdxi_state(struct vfio_pci_device *device)
{
	return device->driver.region.vaddr;
}

static u64 sdxi_read(struct vfio_pci_device *device, u32 reg)
{
	return readq(device->bars[SDXI_BAR_MMIO].vaddr + reg);
}

static void sdxi_write(struct vfio_pci_device *device, u32 reg, u64 value)
{
	writeq(value, device->bars[SDXI_BAR_MMIO].vaddr + reg);
}

static enum sdxi_fn_gsv sdxi_state(struct vfio_pci_device *device)
{
	return SDXI_GET(SDXI_STS0_FN_GSV, sdxi_read(device, SDXI_MMIO_STS0));
}

static void sdxi_request(struct vfio_pci_device *device, enum sdxi_fn_gsr request,
			 enum sdxi_fn_gsv goal)
{
	sdxi_write(device, SDXI_MMIO_CTL0, request);
	for (int polls = 0; polls < STATE_POLLS && sdxi_state(device) != goal; polls++)
		usleep(POLL_US);
	VFIO_ASSERT_EQ(sdxi_state(device), goal);
}

static void sdxi_build_context(struct vfio_pci_device *device, int id)
{
	struct sdxi_context *cxt = &to_sdxi_state(device)->cxts[id];
	struct sdxi_cxt_l1_ent *l1 = &to_sdxi_state(device)->l1[id];

	cxt->ctl.ds_ring_ptr = sdxi_to_le(64, to_iova(device, cxt->ring) | SDXI_CXT_CTL_VL);
	cxt->ctl.ds_ring_sz = sdxi_to_le(32, RING_ENTRIES);
	cxt->ctl.cxt_sts_ptr = sdxi_to_le(64, to_iova(device, &cxt->sts));
	cxt->ctl.write_index_ptr = sdxi_to_le(64, to_iova(device, &cxt->write_index));
	cxt->akeys[0].flags = sdxi_to_le(16, SDXI_KEY_VL | SDXI_KEY_IV |
					 SDXI_PUT(SDXI_KEY_INTR_NUM, DATA_VECTOR));

	l1->akey_ptr = sdxi_to_le(64, to_iova(device, cxt->akeys));
	l1->opb_000_enb = sdxi_to_le(32, SDXI_OPB_INTR);
	l1->cxt_ctl_ptr = sdxi_to_le(64, to_iova(device, &cxt->ctl) | SDXI_L1_VL);
}

/* Runs a descriptor several times in turn. The last run signals the context's block. */
static void sdxi_submit(struct vfio_pci_device *device, int id, struct sdxi_desc *desc, u64 count)
{
	struct sdxi_context *cxt = &to_sdxi_state(device)->cxts[id];
	u64 index = sdxi_from_le(64, cxt->write_index);
	u64 cap0 = sdxi_read(device, SDXI_MMIO_CAP0);

	cxt->block = (struct sdxi_cst_blk){ .signal = sdxi_to_le(64, count ? 1 : 0) };
	if (!count)
		return;

	sdxi_desc_set_flags(desc, SDXI_DSC_FE);
	while (count--) {
		struct sdxi_desc *slot = &cxt->ring[index++ % RING_ENTRIES];

		if (!count) {
			sdxi_desc_set_csb(desc, to_iova(device, &cxt->block));
			if (SDXI_GET(SDXI_CAP0_CS_CAP, cap0) != SDXI_CS_CAP_ATOMIC)
				sdxi_desc_set_flags(desc, SDXI_DSC_CSR);
		}
		*slot = *desc;
		/* The function must see the body before the valid bit. */
		wmb();
		WRITE_ONCE(slot->opcode, desc->opcode | sdxi_to_le(32, SDXI_DSC_VL));
	}
	/* The function must see the descriptors before Write_Index. */
	wmb();
	WRITE_ONCE(cxt->write_index, sdxi_to_le(64, index));
	writeq(index, device->bars[SDXI_BAR_DOORBELL].vaddr +
		      id * SDXI_DOORBELL_BYTES(SDXI_GET(SDXI_CAP0_DB_STRIDE, cap0)));
}

/* Waits until the last submission has ended, and left the ring. */
static int sdxi_wait(struct vfio_pci_device *device, int id)
{
	struct sdxi_context *cxt = &to_sdxi_state(device)->cxts[id];

	while (READ_ONCE(cxt->block.signal) ||
	       READ_ONCE(cxt->sts.read_index) != cxt->write_index) {
		if (READ_ONCE(cxt->sts.state) == SDXI_CXTV_ERR_FN)
			return -EIO;
		VFIO_ASSERT_EQ(sdxi_state(device), SDXI_GSV_ACTIVE);
		usleep(POLL_US);
	}
	/* The signal must be read before the error flag and the data. */
	rmb();
	return sdxi_from_le(32, cxt->block.flags) & SDXI_CST_ER ? -EIO : 0;
}

static void sdxi_start(struct vfio_pci_device *device)
{
	struct sdxi_state *sdxi = to_sdxi_state(device);
	struct sdxi_desc desc;

	VFIO_ASSERT_EQ(sdxi_state(device), SDXI_GSV_STOP);
	memset(sdxi, 0, sizeof(*sdxi));
	sdxi->l2[0].lv01_ptr = sdxi_to_le(64, to_iova(device, sdxi->l1) | SDXI_L2_VL);
	sdxi_build_context(device, SDXI_ADMIN_CXT);
	sdxi_build_context(device, DATA_CXT);
	/* No descriptor can start the admin context. */
	sdxi->cxts[SDXI_ADMIN_CXT].sts.state = SDXI_CXTV_RUN;

	sdxi_write(device, SDXI_MMIO_CTL2, SDXI_PUT(SDXI_CTL2_MAX_CXT, DATA_CXT) |
					   SDXI_PUT(SDXI_CTL2_OPB_000_AVL, SDXI_OPB_INTR));
	sdxi_write(device, SDXI_MMIO_CXT_L2, to_iova(device, sdxi->l2));
	sdxi_request(device, SDXI_GSRV_ACTIVE, SDXI_GSV_ACTIVE);

	sdxi_prep_admin(&desc, SDXI_OP_CXT_START_NM, 0, DATA_CXT, DATA_CXT);
	sdxi_submit(device, SDXI_ADMIN_CXT, &desc, 1);
	VFIO_ASSERT_EQ(sdxi_wait(device, SDXI_ADMIN_CXT), 0);
}

static void sdxi_stop(struct vfio_pci_device *device)
{
	sdxi_request(device, SDXI_GSRV_STOP_SF, SDXI_GSV_STOP);
}

static int sdxi_probe(struct vfio_pci_device *device)
{
	u64 cap1;

	if (vfio_pci_config_readl(device, PCI_CLASS_REVISION) >> 8 != SDXI_PCI_CLASS)
		return -EINVAL;

	cap1 = sdxi_read(device, SDXI_MMIO_CAP1);
	if (!(cap1 & SDXI_CAP1_MMIO64) || SDXI_GET(SDXI_CAP1_MAX_CXT, cap1) < DATA_CXT ||
	    !(SDXI_GET(SDXI_CAP1_OPB_000_CAP, cap1) & SDXI_OPB_INTR) ||
	    device->msix_info.count <= DATA_VECTOR) {
		dev_err(device, "Needs 64-bit registers, two contexts, two vectors and INTR\n");
		return -EINVAL;
	}
	return 0;
}

static void sdxi_init(struct vfio_pci_device *device)
{
	struct vfio_pci_driver *driver = &device->driver;

	VFIO_ASSERT_GE(driver->region.size, sizeof(struct sdxi_state));

	vfio_pci_cmd_set(device, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	vfio_pci_msix_enable(device, 0, DATA_VECTOR + 1);
	sdxi_start(device);

	driver->max_memcpy_size = SDXI_BUFFER_BYTES(0);
	driver->max_memcpy_count = RING_ENTRIES;
	driver->msi = DATA_VECTOR;
}

static void sdxi_remove(struct vfio_pci_device *device)
{
	sdxi_stop(device);
	vfio_pci_msix_disable(device);
	vfio_pci_cmd_clear(device, PCI_COMMAND_MASTER);
}

static void sdxi_memcpy_start(struct vfio_pci_device *device, iova_t src, iova_t dst, u64 size,
			      u64 count)
{
	struct sdxi_desc desc;

	sdxi_prep_copy(&desc, 0, dst, 0, src, size);
	sdxi_submit(device, DATA_CXT, &desc, count);
}

static int sdxi_memcpy_wait(struct vfio_pci_device *device)
{
	int err = sdxi_wait(device, DATA_CXT);

	/* An error stops the context. Stopping the function also ends all its DMA. */
	if (err) {
		sdxi_stop(device);
		sdxi_start(device);
	}
	return err;
}

static void sdxi_send_msi(struct vfio_pci_device *device)
{
	struct sdxi_desc desc;

	sdxi_prep_intr(&desc, 0);
	sdxi_submit(device, DATA_CXT, &desc, 1);
	VFIO_ASSERT_EQ(sdxi_wait(device, DATA_CXT), 0);
}

const struct vfio_pci_driver_ops sdxi_ops = {
	.name = "sdxi",
	.probe = sdxi_probe,
	.init = sdxi_init,
	.remove = sdxi_remove,
	.memcpy_start = sdxi_memcpy_start,
	.memcpy_wait = sdxi_memcpy_wait,
	.send_msi = sdxi_send_msi,
};
