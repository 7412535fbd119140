/* SPDX-License-Identifier: MIT */
/*
 * The numbers that stand for the engine's enums in a saved state. They belong
 * to the format: add to a list, and never change a number. The enums themselves
 * can change freely. Function and context states are saved as SDXI numbers
 * them.
 */
#include "format.h"

#define NUMBERING(name, ...)                                   \
    static const unsigned int name##_values[] = {__VA_ARGS__}; \
    const struct sdxi_numbering name = {name##_values,         \
                                        SDXI_COUNT(name##_values)}

/* clang-format off */

/* What the function does next for a context. */
NUMBERING(sdxi_saved_phases,
    [0] = SDXI_PHASE_OFF,     /* nothing until a start or a doorbell */
    [1] = SDXI_PHASE_RUNNING, /* process descriptors */
    [2] = SDXI_PHASE_HALT,    /* write a stopped state or CXTV_ERR_FN */
    [3] = SDXI_PHASE_LOG,     /* write an entry of the error log */
    [4] = SDXI_PHASE_ALERT    /* raise the error interrupt */
);

/* The set of requests that a context has yet to act on. */
NUMBERING(sdxi_saved_requests,
    [0] = SDXI_REQ_UPDATE,  /* CXT_UPD */
    [1] = SDXI_REQ_START,   /* CXT_START_NM */
    [2] = SDXI_REQ_RESTORE, /* CXT_START_RS */
    [3] = SDXI_REQ_STOP_SW, /* CXT_STOP */
    [4] = SDXI_REQ_STOP_FN, /* a stop of the function */
    [5] = SDXI_REQ_HARD     /* hs, or GSRV_STOP_HD */
);

/* The stop that a context is in. */
NUMBERING(sdxi_saved_stops,
    [0] = SDXI_STOP_NONE,
    [1] = SDXI_STOP_SOFT,
    [2] = SDXI_STOP_HARD
);

/* What a context last waited for. */
NUMBERING(sdxi_saved_waits,
    [0] = SDXI_WAIT_DOORBELL,
    [1] = SDXI_WAIT_VALID_BIT,
    [2] = SDXI_WAIT_MEMORY,
    [3] = SDXI_WAIT_CONTEXTS,
    [4] = SDXI_WAIT_HOLD,
    [5] = SDXI_WAIT_DELAY,
    [6] = SDXI_WAIT_REQUESTERS,
    [7] = SDXI_WAIT_CHANNEL,
    [8] = SDXI_WAIT_PEER,
    [9] = SDXI_WAIT_PAUSE,
    [10] = SDXI_WAIT_BANDWIDTH
);

/*
 * The set of effects that a descriptor still owes. SDXI_STAGE_CONFIRM has no
 * number, since work that is under way on a link cannot be saved.
 */
NUMBERING(sdxi_saved_stages,
    [0] = SDXI_STAGE_EXECUTE, /* its operation */
    [1] = SDXI_STAGE_ADVANCE, /* CXT_STS.read_index */
    [2] = SDXI_STAGE_FLAG,    /* CST_BLK.er */
    [3] = SDXI_STAGE_SIGNAL,  /* CST_BLK.signal */
    [4] = SDXI_STAGE_NOTIFY   /* its interrupt */
);

/* clang-format on */
