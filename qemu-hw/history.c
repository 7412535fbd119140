/*
 * SDXI function: the last descriptors and register writes, to explain a hang
 *
 * A function keeps a history if it has a stream of events. The history outlasts
 * resets and is not migrated. The group's lock guards all but its doorbells.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "qobject/qdict.h"
#include "qobject/qlist.h"
#include "qobject/qnum.h"
#include "sdxi.h"

#define SDXI_HISTORY_LENGTH 16

typedef struct SdxiPastDesc {
    struct sdxi_desc desc;
    uint64_t index;
    uint16_t cxt;
    const char *outcome;
} SdxiPastDesc;

typedef struct SdxiPastWrite {
    uint64_t offset;
    uint64_t value;
    unsigned size;
    uint64_t site;
} SdxiPastWrite;

struct SdxiHistory {
    SdxiPastDesc descs[SDXI_HISTORY_LENGTH];
    SdxiPastWrite writes[SDXI_HISTORY_LENGTH];
    uint64_t desc_count;
    uint64_t write_count;
    /*
     * For each context: 1 more than its last doorbell since it was started or
     * reset, or 0. A doorbell of all ones is kept as it is.
     */
    uint64_t doorbells[];   /* atomic */
};

/* The caller frees the history with g_free(). */
SdxiHistory *sdxi_history_new(SdxiState *s)
{
    return g_malloc0(sizeof(SdxiHistory) +
                     s->params.contexts * sizeof(uint64_t));
}

void sdxi_history_add_doorbell(SdxiState *s, uint32_t cxt, uint64_t value)
{
    if (s->history) {
        qatomic_set(&s->history->doorbells[cxt], value + 1 ?: value);
    }
}

void sdxi_history_forget_doorbell(SdxiState *s, uint32_t cxt)
{
    if (s->history) {
        qatomic_set(&s->history->doorbells[cxt], 0);
    }
}

void sdxi_history_forget_doorbells(SdxiState *s)
{
    for (uint32_t cxt = 0; cxt < s->params.contexts; cxt++) {
        sdxi_history_forget_doorbell(s, cxt);
    }
}

static uint64_t sdxi_history_oldest(uint64_t count)
{
    return count - MIN(count, SDXI_HISTORY_LENGTH);
}

void sdxi_history_add_write(SdxiState *s, uint64_t offset, uint64_t value,
                            unsigned size)
{
    SdxiHistory *h = s->history;

    if (h) {
        h->writes[h->write_count++ % SDXI_HISTORY_LENGTH] = (SdxiPastWrite) {
            offset, value, size, sdxi_site_capture(s),
        };
    }
}

void sdxi_history_add_descriptor(SdxiState *s, uint16_t cxt, uint64_t index,
                                 const struct sdxi_desc *desc)
{
    SdxiHistory *h = s->history;

    if (h) {
        h->descs[h->desc_count++ % SDXI_HISTORY_LENGTH] = (SdxiPastDesc) {
            *desc, index, cxt, "unfinished",
        };
    }
}

void sdxi_history_complete(SdxiState *s, uint16_t cxt, uint64_t index,
                           bool failed)
{
    SdxiHistory *h = s->history;

    if (!h) {
        return;
    }
    for (uint64_t n = h->desc_count; n > sdxi_history_oldest(h->desc_count);) {
        SdxiPastDesc *past = &h->descs[--n % SDXI_HISTORY_LENGTH];

        if (past->cxt == cxt && past->index == index) {
            past->outcome = failed ? "failed" : "completed";
            return;
        }
    }
}

static QDict *sdxi_past_desc_dict(SdxiState *s, const SdxiPastDesc *past)
{
    QDict *dict = qdict_new();
    char text[SDXI_DESC_TEXT_BYTES];

    sdxi_desc_format(s->fn, &past->desc, text, sizeof(text));
    qdict_put_int(dict, "context", past->cxt);
    qdict_put(dict, "index", qnum_from_uint(past->index));
    qdict_put_str(dict, "text", text);
    qdict_put_str(dict, "outcome", past->outcome);
    return dict;
}

static QDict *sdxi_past_write_dict(const SdxiPastWrite *past)
{
    QDict *dict = qdict_new();

    qdict_put_str(dict, "register",
                  sdxi_register_name(past->offset) ?: "reserved");
    qdict_put_int(dict, "offset", past->offset);
    qdict_put_int(dict, "size", past->size);
    qdict_put(dict, "value", qnum_from_uint(past->value));
    if (past->site != SDXI_NO_SITE) {
        qdict_put(dict, "site", qnum_from_uint(past->site));
    }
    return dict;
}

static QList *sdxi_doorbell_list(SdxiState *s)
{
    QList *list = qlist_new();

    for (uint32_t cxt = 0; s->history && cxt < s->params.contexts; cxt++) {
        uint64_t stored = qatomic_read(&s->history->doorbells[cxt]);

        if (stored) {
            QDict *dict = qdict_new();

            qdict_put_int(dict, "context", cxt);
            qdict_put(dict, "value",
                      qnum_from_uint(stored - (stored != UINT64_MAX)));
            qlist_append(list, dict);
        }
    }
    return list;
}

/* Lists the vectors whose interrupt waits for the guest to unmask it. */
static QList *sdxi_pending_vector_list(SdxiState *s)
{
    QList *list = qlist_new();

    for (unsigned vector = 0; vector < s->params.vectors; vector++) {
        if (msix_is_pending(PCI_DEVICE(s), vector)) {
            qlist_append_int(list, vector);
        }
    }
    return list;
}

/* Returns the value of the property "history". It needs the BQL too. */
QDict *sdxi_history_dict(SdxiState *s)
{
    const SdxiHistory *h = s->history;
    uint64_t desc_count = h ? h->desc_count : 0;
    uint64_t write_count = h ? h->write_count : 0;
    QList *descs = qlist_new();
    QList *writes = qlist_new();
    QDict *dict = qdict_new();

    for (uint64_t n = sdxi_history_oldest(desc_count); n < desc_count; n++) {
        unsigned slot = n % SDXI_HISTORY_LENGTH;

        qlist_append(descs, sdxi_past_desc_dict(s, &h->descs[slot]));
    }
    for (uint64_t n = sdxi_history_oldest(write_count); n < write_count; n++) {
        qlist_append(writes,
                     sdxi_past_write_dict(&h->writes[n % SDXI_HISTORY_LENGTH]));
    }
    qdict_put(dict, "descriptors", descs);
    qdict_put(dict, "register-writes", writes);
    qdict_put(dict, "doorbells", sdxi_doorbell_list(s));
    qdict_put_bool(dict, "msix-enabled", msix_enabled(PCI_DEVICE(s)));
    qdict_put(dict, "pending-vectors", sdxi_pending_vector_list(s));
    return dict;
}
