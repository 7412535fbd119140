/* SPDX-License-Identifier: MIT */
/* A view of a function, for a person with a driver that hangs. */
#include "context.h"

enum sdxi_fn_gsv sdxi_fn_state(const struct sdxi_fn *fn)
{
    return fn->state;
}

static const char *waiting_for(const struct sdxi_cxt *cxt)
{
    static const char *const reasons[] = {
        [SDXI_WAIT_DOORBELL] = "a doorbell",
        [SDXI_WAIT_VALID_BIT] = "the valid bit, then a doorbell",
        [SDXI_WAIT_MEMORY] = "a page",
        [SDXI_WAIT_CONTEXTS] = "other contexts to start or stop",
        [SDXI_WAIT_HOLD] = "the end of an injected hold",
        [SDXI_WAIT_DELAY] = "the end of an injected delay",
        [SDXI_WAIT_REQUESTERS] = "other functions to let go of an RKey",
        [SDXI_WAIT_CHANNEL] = "a free channel of the link",
        [SDXI_WAIT_PEER] = "the peer",
        [SDXI_WAIT_PAUSE] = "the end of a pause of worst-case",
        [SDXI_WAIT_BANDWIDTH] = "bandwidth from its QoS pool",
    };

    if (cxt->task.ready)
        return "its turn";
    if (cxt->phase == SDXI_PHASE_OFF && cxt->task.wait == SDXI_WAIT_DOORBELL)
        return "a start";
    return reasons[cxt->task.wait];
}

bool sdxi_fn_cxt_status(const struct sdxi_fn *fn, uint16_t id,
                        struct sdxi_cxt_status *status)
{
    const struct sdxi_cxt *cxt;

    if (id >= fn->config.contexts || fn->must_drop_contexts ||
        !sdxi_cxt_has_history(&fn->cxts[id]))
        return false;
    cxt = &fn->cxts[id];
    *status = (struct sdxi_cxt_status){
        .state = cxt->state,
        .read_index = cxt->read_index,
        .write_index = cxt->write_index,
        .counters = cxt->counters,
        .waiting_for = waiting_for(cxt),
    };
    return true;
}
