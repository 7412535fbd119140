/* SPDX-License-Identifier: MIT */
/*
 * Checks of how software starts and stops a function. They go by what software
 * has read from MMIO_STS0, and so do not depend on how fast the state changes.
 */
#include "checker.h"
#include "ring/rings.h"

/* Whoever reads MMIO_STS0 this often is waiting for it to change. */
#define POLLS_OF_A_WAIT 3

static bool is_running(const struct sdxi_fn *fn)
{
    return fn->state != SDXI_GSV_STOP && fn->state != SDXI_GSV_ERROR;
}

/* Whether context 0 has done all that it was given, and has not failed. */
static bool admin_is_idle(const struct sdxi_fn *fn)
{
    const struct sdxi_cxt *admin = &fn->cxts[SDXI_ADMIN_CXT];

    return admin->state != SDXI_CXTV_ERR_FN && !admin->error &&
           !admin->first_job && !admin->rung &&
           admin->read_index == admin->write_index &&
           !sdxi_doorbell_is_pending(&fn->doorbells, SDXI_ADMIN_CXT);
}

static void await(struct sdxi_feature *self, enum sdxi_awaited awaited)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);

    life->awaited = awaited;
    life->request_site = sdxi_site_now(self->fn);
    life->polls = 0;
}

/* Whether a stop is unseen, though software has not waited until a time-out. */
static bool has_skipped_wait(const struct sdxi_fn_life *life)
{
    return life->awaited == SDXI_AWAITS_STOP && life->polls < 2;
}

/* Checks a write that needs the function to be in GSV_STOP. */
static void check_stopped(struct sdxi_feature *self, const char *what)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);
    struct sdxi_fn *fn = self->fn;

    if (life->awaited == SDXI_AWAITS_STOP)
        sdxi_finding(fn, SDXI_CHECK_STOP_NOT_AWAITED,
                     sdxi_about_fn(life->request_site),
                     "%s was written before MMIO_STS0 had shown the stop that "
                     "was requested",
                     what);
    else if (fn->state != SDXI_GSV_STOP)
        sdxi_access_finding(fn, SDXI_CHECK_FUNCTION_NOT_STOPPED,
                            "%s was written in %s, where it does nothing", what,
                            sdxi_fn_state_name(fn->state));
    if (life->awaited != SDXI_AWAITS_ACTIVE)
        life->awaited = SDXI_AWAITS_NOTHING;
}

static void check_activation(struct sdxi_feature *self)
{
    check_stopped(self, "GSRV_ACTIVE");
    if (self->fn->state != SDXI_GSV_STOP)
        return;
    if (!sdxi_life_of(self)->has_table)
        sdxi_access_finding(self->fn, SDXI_CHECK_NO_CONTEXT_TABLE,
                            "GSRV_ACTIVE was written, but MMIO_CXT_L2 has not "
                            "been since the last reset");
    await(self, SDXI_AWAITS_ACTIVE);
}

static void check_request(struct sdxi_feature *self, enum sdxi_fn_gsr old,
                          enum sdxi_fn_gsr request)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);
    struct sdxi_fn *fn = self->fn;

    if (request == SDXI_GSRV_ACTIVE) {
        /* A read-modify-write of another field repeats the old request. */
        if (old != request || fn->state == SDXI_GSV_STOP)
            check_activation(self);
    } else if (fn->state == SDXI_GSV_STOP) {
        if (request == SDXI_GSRV_STOP_HD && life->table_is_new)
            await(self, SDXI_AWAITS_IN_VAIN);
    } else if (fn->state == SDXI_GSV_ACTIVE && request == SDXI_GSRV_RESET) {
        sdxi_access_finding(fn, SDXI_CHECK_RESET_WHILE_ACTIVE,
                            "fn_gsr = 0 in GSV_ACTIVE requests GSRV_RESET, and "
                            "not GSV_STOP");
    } else if (fn->state == SDXI_GSV_ERROR) {
        if (request == SDXI_GSRV_RESET && !fn->needs_pci_reset)
            await(self, SDXI_AWAITS_STOP);
    } else if (!sdxi_fn_stopping(fn)) {
        if (life->awaited == SDXI_AWAITS_ACTIVE && !life->polls)
            sdxi_access_finding(fn, SDXI_CHECK_ACTIVATION_NOT_AWAITED,
                                "a stop was requested with no read of "
                                "MMIO_STS0 since GSRV_ACTIVE");
        life->admin_was_idle = admin_is_idle(fn);
        await(self, SDXI_AWAITS_STOP);
    }
}

void sdxi_check_state_request(struct sdxi_feature *self, uint64_t offset,
                              uint64_t old, uint64_t value)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);

    if (life->awaited == SDXI_AWAITS_IN_VAIN && offset != SDXI_MMIO_CTL0)
        life->awaited = SDXI_AWAITS_NOTHING;
    if (offset == SDXI_MMIO_CTL0) {
        check_request(self, SDXI_GET(SDXI_CTL0_FN_GSR, old),
                      SDXI_GET(SDXI_CTL0_FN_GSR, value));
    } else if (offset == SDXI_MMIO_CXT_L2) {
        /* A driver that gives up on a stuck function may still tidy up. */
        if (value != old && (value || has_skipped_wait(life)))
            check_stopped(self, "MMIO_CXT_L2");
        life->has_table = true;
        life->table_is_new = value != 0;
    }
}

static void report_state_as_request(struct sdxi_feature *self, const char *act)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);

    life->awaited = SDXI_AWAITS_NOTHING;
    sdxi_finding(self->fn, SDXI_CHECK_STATE_AS_REQUEST,
                 sdxi_about_fn(life->request_site),
                 "fn_gsr = 2 is GSRV_STOP_HD, so the function stays in "
                 "GSV_STOP, but software goes on to %s",
                 act);
}

void sdxi_watch_state_read(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);

    life->polls += life->polls < POLLS_OF_A_WAIT;
    if (life->awaited == SDXI_AWAITS_IN_VAIN) {
        if (life->polls == POLLS_OF_A_WAIT)
            report_state_as_request(self, "wait for another state");
    } else if (life->awaited == SDXI_AWAITS_ACTIVE ? fn->state != SDXI_GSV_INIT
                                                   : !is_running(fn)) {
        life->awaited = SDXI_AWAITS_NOTHING;
    }
}

/* Nothing that was cached or left without a SYNC outlasts an activation. */
static void begin_activation(struct sdxi_fn_life *life)
{
    life->activation++;
    life->table_is_new = false;
    life->msix_withdrawn = false;
    life->last_op = 0;
    memset(life->unsynced, 0, sizeof(life->unsynced));
    sdxi_key_cache_clear(&life->rkeys);
}

void sdxi_watch_fn_state(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);

    if (fn->state == SDXI_GSV_INIT)
        begin_activation(life);
    if (fn->state == SDXI_GSV_ERROR)
        life->reset_at = life->activation;
    if (!is_running(fn))
        life->abandoned = false;
}

void sdxi_watch_pci_reset(struct sdxi_feature *self, struct sdxi_fn *fn)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);

    life->reset_at = life->activation;
    life->awaited = SDXI_AWAITS_NOTHING;
    life->has_table = life->table_is_new = false;
}

void sdxi_restart_fn_life(struct sdxi_feature *self)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);

    sdxi_watch_pci_reset(self, self->fn);
    begin_activation(life);
    life->has_table = true;
    life->admin_was_idle = false;
    /* Any SYNC may belong to an operation from before the load. */
    for (size_t i = 0; i < SDXI_COUNT(life->unsynced); i++)
        life->unsynced[i] = (struct sdxi_unsynced){true, {0, UINT16_MAX}};
}

/*
 * Whoever uses a context that has run may be racing with the function's stop
 * or its restart. That does not hold for context 0, which is the driver's own.
 */
static void check_doorbell_while_stopped(struct sdxi_feature *self,
                                         struct sdxi_cxt *cxt, uint64_t site)
{
    if (sdxi_life_of(self)->awaited == SDXI_AWAITS_IN_VAIN)
        report_state_as_request(self, "ring a doorbell");
    else if (cxt->id == SDXI_ADMIN_CXT || !sdxi_cxt_has_run(self, cxt))
        sdxi_finding(self->fn, SDXI_CHECK_DOORBELL_WHILE_STOPPED,
                     sdxi_about_cxt(cxt->id, site),
                     "its doorbell does nothing: the function is in GSV_STOP");
}

void sdxi_check_doorbell_state(struct sdxi_feature *self, struct sdxi_cxt *cxt)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);
    struct sdxi_fn *fn = self->fn;
    struct sdxi_subject subject;
    uint64_t site;

    /* The usual doorbell is spared the cost of finding its site. */
    if (fn->state == SDXI_GSV_ACTIVE && cxt->phase == SDXI_PHASE_RUNNING &&
        !fn->must_drop_contexts && !life->awaited && !life->no_dma)
        return;
    site = sdxi_site_now(fn);
    subject = sdxi_about_cxt(cxt->id, site);
    life->cxts[cxt->id].doorbell_site = site;
    life->cxts[cxt->id].rung_while_off =
        fn->state == SDXI_GSV_ACTIVE && cxt->phase == SDXI_PHASE_OFF;
    if (fn->state == SDXI_GSV_STOP) {
        check_doorbell_while_stopped(self, cxt, site);
        return;
    }
    if (life->awaited == SDXI_AWAITS_ACTIVE && cxt->id == SDXI_ADMIN_CXT &&
        is_running(fn)) {
        life->awaited = SDXI_AWAITS_NOTHING;
        sdxi_finding(fn, SDXI_CHECK_ACTIVATION_NOT_AWAITED, subject,
                     "it was rung before MMIO_STS0 had shown GSV_ACTIVE");
    }
    if (fn->state != SDXI_GSV_ACTIVE)
        return;
    if (life->no_dma)
        sdxi_finding(fn, SDXI_CHECK_NO_BUS_MASTER, subject,
                     "it was rung, but the function cannot reach memory: Bus "
                     "Master Enable is 0, or it is in D3hot");
    else if (cxt->id > sdxi_fn_max_cxt(fn) && !sdxi_cxt_has_run(self, cxt))
        sdxi_finding(fn, SDXI_CHECK_DOORBELL_IGNORED, subject,
                     "its doorbell does nothing: MMIO_CTL2.max_cxt is %" PRIu32,
                     sdxi_fn_max_cxt(fn));
}

void sdxi_check_interrupt(struct sdxi_feature *self, unsigned int vector)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);
    struct sdxi_subject subject;

    if (!life->no_msix || life->msix_withdrawn || life->no_dma)
        return;
    subject = sdxi_about_turn(self->fn);
    /* A driver that polls the error log may leave its interrupt enabled. */
    sdxi_finding(self->fn,
                 subject.op ? SDXI_CHECK_MSIX_OFF
                            : SDXI_CHECK_VECTOR_NOT_SET_UP,
                 subject, "vector %u is lost: MSI-X Enable is 0", vector);
}

/*
 * Linux also turns bus mastering off before a reset, a kexec or a suspend, and
 * when VFIO's user exits. But only a driver's removal frees the vectors first.
 */
static void check_cut_off(struct sdxi_feature *self)
{
    struct sdxi_fn_life *life = sdxi_life_of(self);
    struct sdxi_fn *fn = self->fn;
    const char *state = sdxi_fn_state_name(fn->state);

    if (has_skipped_wait(life))
        sdxi_finding(fn, SDXI_CHECK_STOP_NOT_AWAITED,
                     sdxi_about_fn(life->request_site),
                     "bus mastering went off before MMIO_STS0 had shown the "
                     "stop that was requested");
    /* After a hard stop has timed out, nothing else is left to do. */
    else if (!is_running(fn) || fn->state == SDXI_GSV_STOPG_HD)
        return;
    else if (life->msix_withdrawn && !sdxi_fn_stopping(fn))
        sdxi_finding(fn, SDXI_CHECK_REMOVED_WHILE_ACTIVE,
                     sdxi_about_fn(life->msix_site),
                     "MSI-X and then bus mastering went off in %s, as when a "
                     "driver is unbound",
                     state);
    else
        sdxi_access_finding(fn, SDXI_CHECK_CUT_OFF_WHILE_ACTIVE,
                            "bus mastering went off in %s", state);
}

void sdxi_fn_note_pci(struct sdxi_fn *fn, bool dma, bool msix,
                      enum sdxi_pci_cause cause)
{
    struct sdxi_checker *checker = sdxi_checker_find(fn);
    struct sdxi_fn_life *life;
    bool cut_off;

    if (!checker)
        return;
    life = checker->life;
    /* The platform states how things are, and the driver changes them. */
    cut_off = !dma && (!life->no_dma || cause != SDXI_PCI_BY_DRIVER);
    if (!msix && (!life->no_msix || cause != SDXI_PCI_BY_DRIVER)) {
        life->msix_withdrawn = is_running(fn);
        life->msix_site = sdxi_site_now(fn);
    } else if (msix) {
        life->msix_withdrawn = false;
    }
    life->no_dma = !dma;
    life->no_msix = !msix;
    if (!cut_off && cause != SDXI_PCI_BY_ENUMERATION)
        return;

    if (cause == SDXI_PCI_BY_DRIVER && !life->abandoned) {
        check_cut_off(&life->feature);
        sdxi_rings_release(fn);
    }
    life->awaited = SDXI_AWAITS_NOTHING;
    life->abandoned = is_running(fn);
}
