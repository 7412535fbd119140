// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process's mapping of its doorbell is filled on demand, so that it can be taken away.
 * A dummy page then takes the doorbell's place. A program that races with the end of its
 * context thus gets an error from poll(), and no SIGBUS.
 */
#include <linux/fs.h>
#include <linux/mm.h>

#include "user.h"

/* The offset for mmap() is opaque, but has the form that AMD's driver gives it. */
#define SDXI_MMAP_KIND		GENMASK_ULL(42, 40)
#define SDXI_MMAP_DOORBELL	4
#define SDXI_MMAP_CXT		GENMASK_ULL(39, 24)

void sdxi_doorbell_open(struct sdxi_ucxt *ucxt)
{
	struct sdxi_dev *sdxi = ucxt->cxt.sdxi;

	ucxt->mmap_offset = FIELD_PREP(SDXI_MMAP_KIND, SDXI_MMAP_DOORBELL) |
			    FIELD_PREP(SDXI_MMAP_CXT, ucxt->cxt.id);
	ucxt->doorbell.pfn = PHYS_PFN(pci_resource_start(sdxi->pdev, SDXI_BAR_DOORBELL) +
				      ucxt->cxt.id * sdxi_doorbell_stride(sdxi));
}

/* A store to a function that is being reset would be a PCIe error of its own. */
void sdxi_doorbell_pause(struct sdxi_doorbell *doorbell, bool paused)
{
	guard(mutex)(&doorbell->lock);

	if (doorbell->paused != paused && doorbell->pfn && doorbell->inode)
		unmap_mapping_range(doorbell->inode->i_mapping, 0, 0, true);
	doorbell->paused = paused;
}

void sdxi_doorbell_revoke(struct sdxi_doorbell *doorbell)
{
	guard(mutex)(&doorbell->lock);

	if (doorbell->pfn && doorbell->inode)
		unmap_mapping_range(doorbell->inode->i_mapping, 0, 0, true);
	doorbell->pfn = 0;
}

static vm_fault_t sdxi_doorbell_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct sdxi_ucxt *ucxt = vma->vm_private_data;
	struct sdxi_doorbell *doorbell = &ucxt->doorbell;
	pgoff_t page = vmf->pgoff - (ucxt->mmap_offset >> PAGE_SHIFT);

	if (page >= sdxi_doorbell_stride(ucxt->cxt.sdxi) >> PAGE_SHIFT)
		return VM_FAULT_SIGBUS;

	guard(mutex)(&doorbell->lock);
	if (!doorbell->pfn || doorbell->paused)
		return vmf_insert_pfn(vma, vmf->address, page_to_pfn(doorbell->dummy));
	return vmf_insert_pfn_prot(vma, vmf->address, doorbell->pfn + page,
				   pgprot_decrypted(pgprot_noncached(vma->vm_page_prot)));
}

static const struct vm_operations_struct sdxi_doorbell_vm_ops = {
	.fault = sdxi_doorbell_fault,
};

int sdxi_doorbell_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct sdxi_ucxt *ucxt = file->private_data;
	struct sdxi_doorbell *doorbell = &ucxt->doorbell;

	if (!sdxi_file_is_mine(ucxt->file))
		return -EBADF;
	if (READ_ONCE(ucxt->dead))
		return -ENODEV;
	if (vma->vm_pgoff != ucxt->mmap_offset >> PAGE_SHIFT || !(vma->vm_flags & VM_SHARED) ||
	    vma->vm_end - vma->vm_start != sdxi_doorbell_stride(ucxt->cxt.sdxi))
		return -EINVAL;
	if (!(vma->vm_flags & VM_WRITE) || vma->vm_flags & VM_EXEC)
		return -EPERM;

	vm_flags_mod(vma, VM_IO | VM_PFNMAP | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP,
		     VM_MAYEXEC);
	vma->vm_ops = &sdxi_doorbell_vm_ops;
	vma->vm_private_data = ucxt;

	guard(mutex)(&doorbell->lock);
	if (!doorbell->inode)
		doorbell->inode = igrab(file_inode(file));
	return 0;
}
