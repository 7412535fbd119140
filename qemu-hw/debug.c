/*
 * SDXI function: the properties that help to debug a driver
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/core/qdev-properties.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qobject/qdict.h"
#include "qobject/qlist.h"
#include "qobject/qnum.h"
#include "sdxi.h"

static bool sdxi_inject(SdxiState *s, const char *rules, Error **errp)
{
    char why[512];

    if (!sdxi_fn_inject(s->fn, rules, why, sizeof(why))) {
        error_setg(errp, "inject: %s", why);
        return false;
    }
    return true;
}

static char *sdxi_inject_get(Object *obj, Error **errp)
{
    return g_strdup(SDXI(obj)->inject ?: "");
}

/* The human monitor passes quotes on, and has no other way to say "". */
static char *sdxi_unquote(const char *text)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));
    size_t len = strlen(bare);

    if (len >= 2 && strchr("\"'", bare[0]) && bare[len - 1] == bare[0]) {
        return g_strndup(bare + 1, len - 2);
    }
    return g_strdup(text);
}

static void sdxi_inject_set(Object *obj, const char *text, Error **errp)
{
    SdxiState *s = SDXI(obj);
    g_autofree char *rules = sdxi_unquote(text);

    /*
     * Rules are checked against the function's limits. Those that are set
     * before it is realized therefore wait for sdxi_debug_realize().
     */
    if (qdev_is_realized(DEVICE(obj))) {
        bool accepted;

        sdxi_lock(s);
        accepted = sdxi_inject(s, rules, errp);
        sdxi_unlock(s);
        if (!accepted) {
            return;
        }
        sdxi_worker_kick(s);
    }
    g_free(s->inject);
    s->inject = g_steal_pointer(&rules);
}

static QDict *sdxi_cxt_status_dict(uint32_t id,
                                   const struct sdxi_cxt_status *status)
{
    QDict *dict = qdict_new();

    qdict_put_int(dict, "context", id);
    qdict_put_str(dict, "state", sdxi_cxt_state_name(status->state));
    qdict_put(dict, "read-index", qnum_from_uint(status->read_index));
    qdict_put(dict, "write-index", qnum_from_uint(status->write_index));
    qdict_put(dict, "descriptors",
              qnum_from_uint(status->counters.descriptors));
    qdict_put(dict, "bytes", qnum_from_uint(status->counters.bytes));
    qdict_put(dict, "errors", qnum_from_uint(status->counters.errors));
    qdict_put_str(dict, "waiting-for", status->waiting_for);
    return dict;
}

static QDict *sdxi_status_dict(SdxiState *s)
{
    QDict *dict = qdict_new();
    QList *contexts = qlist_new();

    for (uint32_t id = 0; id < s->params.contexts; id++) {
        struct sdxi_cxt_status status;

        if (sdxi_fn_cxt_status(s->fn, id, &status)) {
            qlist_append(contexts, sdxi_cxt_status_dict(id, &status));
        }
    }
    qdict_put_str(dict, "state",
                  sdxi_fn_state_name(sdxi_fn_state(s->fn)));
    qdict_put_bool(dict, "bus-master", !s->no_dma);
    qdict_put(dict, "contexts", contexts);
    return dict;
}

/* Reads a property whose value the function in opaque makes. */
static void sdxi_dict_get(Object *obj, Visitor *v, const char *name,
                          void *opaque, Error **errp)
{
    QDict *(*make)(SdxiState *s) = opaque;
    SdxiState *s = SDXI(obj);
    QObject *value;

    if (!qdev_is_realized(DEVICE(obj))) {
        error_setg(errp, "the function is not realized");
        return;
    }
    sdxi_lock(s);
    value = QOBJECT(make(s));
    sdxi_unlock(s);
    visit_type_any(v, name, &value, errp);
    qobject_unref(value);
}

bool sdxi_debug_realize(SdxiState *s, Error **errp)
{
    return !s->inject || sdxi_inject(s, s->inject, errp);
}

void sdxi_debug_class_init(ObjectClass *oc)
{
    object_class_property_add_str(oc, "inject", sdxi_inject_get,
                                  sdxi_inject_set);
    object_class_property_set_description(
        oc, "inject", "Faults on demand, such as fail:cxt=1:nth=3;hold:cxt=2");

    sdxi_seeds_class_init(oc);

    object_class_property_add(oc, "status", "any", sdxi_dict_get, NULL, NULL,
                              sdxi_status_dict);
    object_class_property_set_description(
        oc, "status", "State, indexes and counters of each context in use");

    object_class_property_add(oc, "history", "any", sdxi_dict_get, NULL, NULL,
                              sdxi_history_dict);
    object_class_property_set_description(
        oc, "history", "The last descriptors and writes, if 'events' is set");
}
