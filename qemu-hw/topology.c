/*
 * SDXI function: its place below the machine's ports
 *
 * All of this runs under the BQL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/pci_bridge.h"
#include "qapi/error.h"
#include "system/runstate.h"
#include "sdxi.h"

/* The ports that we have given AtomicOps, once for each function below. */
static GSList *sdxi_atomic_ports;

/* The PCI Express port directly above a device or another port, or NULL. */
static PCIDevice *sdxi_port_above(PCIDevice *pdev)
{
    PCIDevice *bridge = pci_bridge_get_device(pci_get_bus(pdev));

    if (!bridge || !bridge->exp.exp_cap ||
        pcie_cap_get_type(bridge) == PCI_EXP_TYPE_PCI_BRIDGE) {
        return NULL;
    }
    return bridge;
}

/* Whether the function's bus is a link, which leads to one device only. */
bool sdxi_is_below_port(SdxiState *s)
{
    PCIDevice *port = sdxi_port_above(PCI_DEVICE(s));

    return port && pci_is_express_downstream_port(port);
}

bool sdxi_is_below_root_port(SdxiState *s)
{
    PCIDevice *port = PCI_DEVICE(s);

    do {
        port = sdxi_port_above(port);
    } while (port && pcie_cap_get_type(port) != PCI_EXP_TYPE_ROOT_PORT);
    return port;
}

/* Refuses a place where no guest looks, unless a saved VM already has it. */
bool sdxi_topology_check(SdxiState *s, Error **errp)
{
    PCIDevice *pdev = PCI_DEVICE(s);

    if (!s->vf_num && sdxi_is_below_port(s) && PCI_SLOT(pdev->devfn) &&
        !runstate_check(RUN_STATE_INMIGRATE)) {
        error_setg(errp, "a guest finds only slot 0 of a port, and this is "
                   "slot %d: give the function a port of its own, or share "
                   "slot 0 with multifunction=on and addr=0.N",
                   PCI_SLOT(pdev->devfn));
        return false;
    }
    return true;
}

/* The bits of Device Capabilities 2 that let AtomicOps reach memory. */
static uint32_t sdxi_port_atomic_bits(PCIDevice *port)
{
    if (pcie_cap_get_version(port) != PCI_EXP_FLAGS_VER2) {
        return 0;
    }
    if (pcie_cap_get_type(port) == PCI_EXP_TYPE_ROOT_PORT) {
        return PCI_EXP_DEVCAP2_ATOMIC_COMP32 | PCI_EXP_DEVCAP2_ATOMIC_COMP64;
    }
    return PCI_EXP_DEVCAP2_ATOMIC_ROUTE;
}

/* A guest enables AtomicOps only if every port above says that it has them. */
void sdxi_topology_init(SdxiState *s)
{
    for (PCIDevice *port = sdxi_port_above(PCI_DEVICE(s)); port;
         port = sdxi_port_above(port)) {
        unsigned devcap2 = port->exp.exp_cap + PCI_EXP_DEVCAP2;
        uint32_t bits = sdxi_port_atomic_bits(port);

        if (!pci_long_test_and_set_mask(port->config + devcap2, bits) ||
            g_slist_find(sdxi_atomic_ports, port)) {
            sdxi_atomic_ports = g_slist_prepend(sdxi_atomic_ports, port);
        }
        /* A port that was saved without these bits goes on without them. */
        pci_long_test_and_clear_mask(port->cmask + devcap2, bits);
    }
}

/* The last function to leave a port takes the AtomicOps with it. */
void sdxi_topology_exit(SdxiState *s)
{
    for (PCIDevice *port = sdxi_port_above(PCI_DEVICE(s)); port;
         port = sdxi_port_above(port)) {
        if (!g_slist_find(sdxi_atomic_ports, port)) {
            continue;
        }
        sdxi_atomic_ports = g_slist_remove(sdxi_atomic_ports, port);
        if (!g_slist_find(sdxi_atomic_ports, port)) {
            pci_long_test_and_clear_mask(
                port->config + port->exp.exp_cap + PCI_EXP_DEVCAP2,
                sdxi_port_atomic_bits(port));
        }
    }
}
