/* SPDX-License-Identifier: MIT */
/*
 * The points at which optional features watch the core, or hold it back. The
 * core knows nothing else about them. A hook that no feature has set costs one
 * test of a bit.
 */
#ifndef SDXI_CORE_HOOKS_H
#define SDXI_CORE_HOOKS_H

#include "function.h"
#include "tables.h"

struct sdxi_cxt_job;
struct sdxi_feature;
struct sdxi_operand;
struct sdxi_ref;

/*
 * Any of these may be NULL. A hook that returns a status is asked for leave to
 * go on, which it gives with SDXI_DONE.
 */
struct sdxi_hooks {
    /* Software is writing a register, and the write has yet to take effect. */
    void (*register_write)(struct sdxi_feature *self, uint64_t offset,
                           uint64_t old, uint64_t value);
    /* Software is reading the function's state from MMIO_STS0. */
    void (*state_read)(struct sdxi_feature *self, struct sdxi_fn *fn);
    /* The function has entered the state that is now in fn->state. */
    void (*state_changed)(struct sdxi_feature *self, struct sdxi_fn *fn);
    /* The function is about to go on from GSV_INIT, or with a stop. */
    enum sdxi_status (*may_leave_state)(struct sdxi_feature *self,
                                        struct sdxi_fn *fn);
    /* The host has reset the function. Its contexts are dropped later. */
    void (*pci_reset)(struct sdxi_feature *self, struct sdxi_fn *fn);
    /* All contexts have been dropped, and no task is in the run queue. */
    void (*contexts_dropped)(struct sdxi_feature *self, struct sdxi_fn *fn);
    /* A context has stopped, or the last of all requests has been served. */
    void (*contexts_settled)(struct sdxi_feature *self, struct sdxi_fn *fn);
    /* A task has joined the end of the run queue. */
    void (*readied)(struct sdxi_feature *self, struct sdxi_task *task);
    /* A task's turn is over, and the task is ready if it wants another. */
    void (*turn_ended)(struct sdxi_feature *self, struct sdxi_task *task);
    /* A turn that reached another function is over. */
    void (*remote_turn_ended)(struct sdxi_feature *self, struct sdxi_fn *fn);
    /* The function is about to leave its function group. */
    void (*leaving_fn_group)(struct sdxi_feature *self, struct sdxi_fn *fn);
    /* A vector is about to be raised. Without leave, the interrupt is lost. */
    enum sdxi_status (*may_interrupt)(struct sdxi_feature *self,
                                      unsigned int vector);
    /* The vector has been raised or lost. This comes once for an interrupt. */
    void (*interrupt_done)(struct sdxi_feature *self, unsigned int vector);

    /* A task is about to read or write all the bytes of this mapping. */
    void (*accessing)(struct sdxi_feature *self, const struct sdxi_ref *ref,
                      const struct sdxi_mapping *mapping, bool write);

    /* A walk has found valid entries all the way to a context's CXT_CTL. */
    void (*tables_read)(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                        const struct sdxi_cxt_entries *entries);
    /*
     * A context was not loaded, or is about to be forgotten as invalid. Its
     * state counts only if the walk found it.
     */
    void (*load_skipped)(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                         enum sdxi_walk reached, enum sdxi_cxt_state state);
    /* A context is about to take this layout, at a start or at an update. */
    void (*loading)(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                    const struct sdxi_layout *layout);
    /*
     * Software is writing a doorbell, in any state, and waits for the answer.
     * Without leave, the write is ignored. All reads of memory are peeks.
     */
    enum sdxi_status (*doorbell_write)(struct sdxi_feature *self,
                                       struct sdxi_cxt *cxt, uint64_t value,
                                       unsigned int size);
    /* A doorbell has come for a context that was running already. */
    void (*rung)(struct sdxi_feature *self, struct sdxi_cxt *cxt);
    /* A context has found its ring empty, or the next slot not valid. */
    void (*idle)(struct sdxi_feature *self, struct sdxi_cxt *cxt);
    /* A running context is about to begin a stop. This may repeat. */
    void (*stopping)(struct sdxi_feature *self, struct sdxi_cxt *cxt);
    /* A context that stops or fails is about to write its final state. */
    enum sdxi_status (*may_halt)(struct sdxi_feature *self,
                                 struct sdxi_cxt *cxt);
    /* CXT_UPD is about to reach a context. Without leave, it passes it by. */
    enum sdxi_status (*may_update)(struct sdxi_feature *self,
                                   struct sdxi_cxt *cxt);

    /* The job holds what the next slot has, valid or not. This may repeat. */
    void (*slot_read)(struct sdxi_feature *self, struct sdxi_cxt_job *job);
    /* A valid descriptor is about to leave the ring. This may repeat. */
    enum sdxi_status (*may_take)(struct sdxi_feature *self,
                                 struct sdxi_cxt_job *job);
    /* A descriptor has left the ring. This comes once, and in ring order. */
    void (*taken)(struct sdxi_feature *self, struct sdxi_cxt_job *job);
    /* A slice of the job's operation is about to run. */
    enum sdxi_status (*may_execute)(struct sdxi_feature *self,
                                    struct sdxi_cxt_job *job);
    /* That slice has run. The hook may turn SDXI_DONE into SDXI_AGAIN. */
    void (*executed)(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                     enum sdxi_status *status);
    /* Read_Index is about to pass the job's slot. This may repeat. */
    void (*advancing)(struct sdxi_feature *self, struct sdxi_cxt_job *job);
    /* The job's signal is about to change. This may repeat. */
    void (*signalling)(struct sdxi_feature *self, struct sdxi_cxt_job *job);
    /* The job's signal has gone down from this value. */
    void (*signalled)(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                      uint64_t old);

    /* A job is about to use a valid AKey. This comes for each slice. */
    void (*akey_used)(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                      unsigned int index, const struct sdxi_key_ent *key);
    /* A job's AKey is not valid in memory. */
    void (*akey_invalid)(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                         unsigned int index);
    /* A requester uses a valid RKey of this function, at first or once more. */
    void (*rkey_used)(struct sdxi_feature *self, unsigned int index,
                      const struct sdxi_key_ent *key, bool resuming);
    /* A key has been read, valid or not. These may put another in its place. */
    void (*replace_akey)(struct sdxi_feature *self, struct sdxi_cxt *cxt,
                         unsigned int index, struct sdxi_key_ent *key);
    void (*replace_rkey)(struct sdxi_feature *self, unsigned int index,
                         struct sdxi_key_ent *key);
    /* These are the job's SDXI_OPERANDS operands. This comes once. */
    void (*operands_found)(struct sdxi_feature *self, struct sdxi_cxt_job *job,
                           const struct sdxi_operand *operands);
    /* An admin operation, perhaps of its PF, begins on this function. */
    void (*admin_begins)(struct sdxi_feature *self, struct sdxi_cxt_job *job);
};

/* Each kind of feature has one of these, by which its state can be found. */
struct sdxi_feature_kind {
    const char *name;
    /* Frees the feature's state, when its function is freed. */
    void (*free)(struct sdxi_feature *self);
};

/* A feature embeds this in its own state, which no other part sees. */
struct sdxi_feature {
    const struct sdxi_feature_kind *kind;
    const struct sdxi_hooks *hooks;
    struct sdxi_fn *fn;
    struct sdxi_feature *next;
};

/* Features hear of each event in the order in which they were attached. */
void sdxi_feature_attach(struct sdxi_fn *fn, struct sdxi_feature *feature,
                         const struct sdxi_feature_kind *kind,
                         const struct sdxi_hooks *hooks);

/* A feature may change its hooks at any time, and have none with NULL. */
void sdxi_feature_set_hooks(struct sdxi_feature *feature,
                            const struct sdxi_hooks *hooks);

/* Returns the function's feature of this kind, or NULL. */
struct sdxi_feature *sdxi_feature_find(const struct sdxi_fn *fn,
                                       const struct sdxi_feature_kind *kind);

void sdxi_features_free(struct sdxi_fn *fn);

#define SDXI_HOOKED(fn, hook)                                            \
    __builtin_expect((fn)->hooked >> offsetof(struct sdxi_hooks, hook) / \
                                         sizeof(void (*)(void)) &        \
                         1,                                              \
                     0)

/* Calls a hook of each feature that has it. */
#define SDXI_NOTIFY(fn, hook, ...)                                            \
    do {                                                                      \
        if (SDXI_HOOKED(fn, hook))                                            \
            for (struct sdxi_feature *f_ = (fn)->features; f_; f_ = f_->next) \
                if (f_->hooks->hook)                                          \
                    f_->hooks->hook(f_, __VA_ARGS__);                         \
    } while (0)

/* Calls a hook until one feature withholds its leave, and gives that answer. */
#define SDXI_ASK(fn, hook, ...)                                            \
    ({                                                                     \
        enum sdxi_status answer_ = SDXI_DONE;                              \
        if (SDXI_HOOKED(fn, hook))                                         \
            for (struct sdxi_feature *f_ = (fn)->features; f_ && !answer_; \
                 f_ = f_->next)                                            \
                if (f_->hooks->hook)                                       \
                    answer_ = f_->hooks->hook(f_, __VA_ARGS__);            \
        answer_;                                                           \
    })

#endif
