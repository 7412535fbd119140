/*
 * SDXI function: what strict mode needs to know of the PCI side
 *
 * Everything here runs under the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msi.h"
#include "hw/pci/msix.h"
#include "qemu/bitmap.h"
#include "qemu/range.h"
#include "sdxi.h"

/* After a fatal error, a driver can only cut its functions off, and reset. */
static bool sdxi_link_has_failed(SdxiState *s)
{
    PCIDevice *pf = PCI_DEVICE(sdxi_pf(s));

    return pci_get_word(pf->config + pf->exp.exp_cap + PCI_EXP_DEVSTA) &
           PCI_EXP_DEVSTA_FED;
}

/* Returns on whose account a write to configuration space goes. */
enum sdxi_pci_cause sdxi_strict_cause(SdxiState *s, uint32_t addr, int len)
{
    if (ranges_overlap(addr, len, PCI_BASE_ADDRESS_0, 4)) {
        return SDXI_PCI_BY_ENUMERATION;
    }
    return sdxi_link_has_failed(s) ? SDXI_PCI_BY_PLATFORM : SDXI_PCI_BY_DRIVER;
}

static bool sdxi_is_at_work(SdxiState *s)
{
    enum sdxi_fn_gsv state;

    if (!s->present || s->no_dma) {
        return false;
    }
    state = sdxi_fn_state(s->fn);
    return state != SDXI_GSV_STOP && state != SDXI_GSV_ERROR;
}

static bool sdxi_write_has_bit(uint32_t addr, uint32_t value, int len,
                               uint32_t reg, uint16_t bit, bool set)
{
    uint32_t byte = reg + ctz32(bit) / 8;

    return range_covers_byte(addr, len, byte) &&
           extract32(value, (byte - addr) * 8 + ctz32(bit) % 8, 1) == set;
}

/* Checks a write to a PF's configuration space, before it takes effect. */
void sdxi_strict_check_vfs(SdxiState *s, uint32_t addr, uint32_t value, int len)
{
    PCIDevice *pdev = PCI_DEVICE(s);
    const char *act;
    SdxiState *vf;

    if (!s->strict || !pdev->exp.sriov_cap || sdxi_link_has_failed(s)) {
        return;
    }
    if (sdxi_write_has_bit(addr, value, len, pdev->exp.exp_cap + PCI_EXP_DEVCTL,
                           PCI_EXP_DEVCTL_BCR_FLR, true)) {
        act = "the PF is reset";
    } else if (sdxi_write_has_bit(addr, value, len,
                                  pdev->exp.sriov_cap + PCI_SRIOV_CTRL,
                                  PCI_SRIOV_CTRL_VFE, false)) {
        act = "VF Enable is cleared";
    } else {
        return;
    }

    sdxi_lock(s);
    SDXI_FOREACH_WITH_VFS(vf, s) {
        if (vf != s && sdxi_is_at_work(vf)) {
            g_autofree char *detail =
                g_strdup_printf("%s while %s is active", act, vf->name);

            sdxi_fn_raise(s->fn, "vfs-still-active", SDXI_NO_CXT, SDXI_NO_INDEX,
                          s->host_ops.site ? s->host_ops.site(s) : SDXI_NO_SITE,
                          detail);
        }
    }
    sdxi_unlock(s);
}

/* Checks a vector that is being raised. Any vector may be masked for a time. */
void sdxi_strict_check_vector(SdxiState *s, unsigned vector)
{
    g_autofree char *detail = NULL;

    if (!s->strict || test_bit(vector, s->unmasked_vectors) ||
        !msix_is_masked(PCI_DEVICE(s), vector)) {
        return;
    }
    detail = g_strdup_printf("vector %u reaches nobody: it has never been "
                             "unmasked", vector);
    sdxi_lock(s);
    sdxi_fn_raise(s->fn, "vector-not-set-up", SDXI_CURRENT_CXT, SDXI_NO_INDEX,
                  SDXI_NO_SITE, detail);
    sdxi_unlock(s);
}

static int sdxi_vector_unmasked(PCIDevice *pdev, unsigned vector,
                                MSIMessage message)
{
    set_bit(vector, SDXI(pdev)->unmasked_vectors);
    return 0;
}

static void sdxi_vector_masked(PCIDevice *pdev, unsigned vector)
{
}

/* The vectors of one driver do not count for the next. */
void sdxi_strict_forget_vectors(SdxiState *s)
{
    bitmap_zero(s->unmasked_vectors, SDXI_MAX_VECTORS);
}

/* A saved state does not say which vectors have been in use. */
void sdxi_strict_post_load(SdxiState *s)
{
    bitmap_fill(s->unmasked_vectors, SDXI_MAX_VECTORS);
}

void sdxi_strict_init(SdxiState *s)
{
    if (s->strict) {
        msix_set_vector_notifiers(PCI_DEVICE(s), sdxi_vector_unmasked,
                                  sdxi_vector_masked, NULL);
    }
}
