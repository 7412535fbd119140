/*
 * SDXI function: interrupts that the worker hands to KVM without the BQL
 *
 * A vector that is raised often gets a route of KVM's and an eventfd. It loses
 * them as soon as a message might have to be held back or dropped: when it is
 * masked, at a write to configuration space, at a reset and at a pause. All of
 * that is then left to the usual way, under the BQL.
 *
 * The routes change under both the BQL and the group's lock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "system/accel-irq.h"
#include "sdxi.h"
#include "trace.h"

/* A function has up to this many routes, and all of QEMU eight times that. */
#define SDXI_ROUTES         32
#define SDXI_ALL_ROUTES     (8 * SDXI_ROUTES)

/* A vector gets a route when it has been raised this often without one. */
#define SDXI_BUSY_MESSAGES  64

typedef struct SdxiRoute {
    EventNotifier notifier;
    int virq;
} SdxiRoute;

struct SdxiRoutes {
    unsigned count;
    uint8_t messages[SDXI_MAX_VECTORS];
    SdxiRoute *of_vector[SDXI_MAX_VECTORS];
};

static unsigned sdxi_all_routes;

static bool sdxi_interrupts_are_watched(SdxiState *s)
{
    return s->strict || s->events.timeline ||
           trace_event_get_state_backends(TRACE_SDXI_INTERRUPT);
}

/* Raises a vector that has a route, or returns false. It is for the worker. */
bool sdxi_irqfd_raise(SdxiState *s, unsigned vector)
{
    SdxiRoute *route = s->routes ? s->routes->of_vector[vector] : NULL;

    if (!route || !s->worker.running || sdxi_interrupts_are_watched(s) ||
        sdxi_fn_turn_is_cancelled(s->group->runner->fn)) {
        return false;
    }
    event_notifier_set(&route->notifier);
    return true;
}

/* Returns NULL if KVM or the host has no room. */
static SdxiRoute *sdxi_route_new(SdxiState *s, unsigned vector)
{
    AccelRouteChange change = accel_irqchip_begin_route_changes();
    g_autofree SdxiRoute *route = g_new(SdxiRoute, 1);

    if (event_notifier_init(&route->notifier, false) < 0) {
        return NULL;
    }
    route->virq = accel_irqchip_add_msi_route(&change, vector, PCI_DEVICE(s));
    if (route->virq >= 0) {
        accel_irqchip_commit_route_changes(&change);
        if (!accel_irqchip_add_irqfd_notifier_gsi(&route->notifier, NULL,
                                                  route->virq)) {
            return g_steal_pointer(&route);
        }
        accel_irqchip_release_virq(route->virq);
    }
    event_notifier_cleanup(&route->notifier);
    return NULL;
}

static void sdxi_route_set(SdxiState *s, unsigned vector, SdxiRoute *route)
{
    trace_sdxi_irqfd(s->name, vector, route);
    sdxi_lock(s);
    s->routes->of_vector[vector] = route;
    sdxi_unlock(s);
    s->routes->count += route ? 1 : -1;
    sdxi_all_routes += route ? 1 : -1;
}

/* Counts a message to the APIC that has gone the usual way. */
void sdxi_irqfd_count(SdxiState *s, unsigned vector)
{
    SdxiRoutes *r = s->routes;
    SdxiRoute *route;

    if (!r || ++r->messages[vector] % SDXI_BUSY_MESSAGES ||
        r->of_vector[vector] || r->count == SDXI_ROUTES ||
        sdxi_all_routes == SDXI_ALL_ROUTES || sdxi_interrupts_are_watched(s) ||
        s->no_dma || !msix_enabled(PCI_DEVICE(s)) ||
        msix_is_masked(PCI_DEVICE(s), vector)) {
        return;
    }
    route = sdxi_route_new(s, vector);
    if (route) {
        sdxi_route_set(s, vector, route);
    }
}

/* KVM delivers what has been signalled before it lets go of the eventfd. */
static void sdxi_vector_masked(PCIDevice *pdev, unsigned vector)
{
    SdxiState *s = SDXI(pdev);
    g_autofree SdxiRoute *route = s->routes->of_vector[vector];

    if (route) {
        sdxi_route_set(s, vector, NULL);
        accel_irqchip_remove_irqfd_notifier_gsi(&route->notifier, route->virq);
        accel_irqchip_release_virq(route->virq);
        event_notifier_cleanup(&route->notifier);
    }
}

static int sdxi_vector_unmasked(PCIDevice *pdev, unsigned vector,
                                MSIMessage message)
{
    return 0;
}

void sdxi_irqfd_take_back(SdxiState *s)
{
    for (unsigned vector = 0; s->routes && s->routes->count; vector++) {
        sdxi_vector_masked(PCI_DEVICE(s), vector);
    }
}

void sdxi_irqfd_init(SdxiState *s)
{
    if (s->bells && accel_msi_via_irqfd_enabled()) {
        s->routes = g_new0(SdxiRoutes, 1);
        msix_set_vector_notifiers(PCI_DEVICE(s), sdxi_vector_unmasked,
                                  sdxi_vector_masked, NULL);
    }
}
