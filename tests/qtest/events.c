/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stream of events and the history, as docs/events.md describes them. */
#include "tests.h"

#include "qobject/qjson.h"
#include "qobject/qlist.h"

/* This bit of MMIO_ERR_CTL is reserved. */
#define RESERVED_BIT (1ULL << 40)

static char *stream_path;

static struct rig *boot_with_stream(const char *properties)
{
    g_autofree char *args = NULL;

    close(g_file_open_tmp("sdxi-events-XXXXXX", &stream_path, NULL));
    args = g_strdup_printf("-chardev 'file,id=events,path=%s' "
                           "-global sdxi.events=events", stream_path);
    return rig_boot(&(struct setup){.args = args, .properties = properties});
}

static void stop(struct rig *rig)
{
    rig_free(rig);
    unlink(stream_path);
    g_free(stream_path);
}

/* Returns the events of one name so far. Every line must be an event. */
static QList *events_named(const char *name)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = NULL;
    QList *found = qlist_new();

    g_assert_true(g_file_get_contents(stream_path, &text, NULL, NULL));
    lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        QDict *event = qobject_to(QDict, qobject_from_json(*line, NULL));

        g_assert_cmpstr(qdict_get_str(event, "function"), ==, "sdxi0");
        if (!strcmp(qdict_get_str(event, "event"), name)) {
            qlist_append(found, event);
        } else {
            qobject_unref(event);
        }
    }
    return found;
}

static size_t count_events(const char *name)
{
    g_autoptr(QList) events = events_named(name);

    return qlist_size(events);
}

static QDict *last_of(QList *list)
{
    const QListEntry *entry, *last = NULL;

    QLIST_FOREACH_ENTRY(list, entry) {
        last = entry;
    }
    g_assert_nonnull(last);
    return qobject_to(QDict, qlist_entry_obj(last));
}

static void test_findings(void)
{
    struct rig *rig = boot_with_stream("strict=on");
    g_autoptr(QList) findings = NULL;
    const struct sdxi_check *check;
    QDict *finding;

    rig_write(rig, SDXI_MMIO_ERR_CTL, RESERVED_BIT);
    rig_write(rig, SDXI_MMIO_ERR_CTL, RESERVED_BIT);
    findings = events_named("finding");
    assert_eq(qlist_size(findings), 2);
    finding = last_of(findings);
    check = sdxi_check_find(qdict_get_str(finding, "id"));
    g_assert_cmpstr(qdict_get_str(finding, "fix"), ==, check->fix);
    assert_contains(qdict_get_str(finding, "detail"), "MMIO_ERR_CTL");
    /* No vCPU made the access, and the stream's reader shows the finding. */
    g_assert_false(qdict_haskey(finding, "site"));
    assert_eq(machine_log_count(rig->dut->m, "\nsdxi0: strict:"), 0);
    g_free(dut_take_reports(rig->dut));
    assert_eq(count_events("register-write"), 0);
    stop(rig);
}

static void test_timeline(void)
{
    struct rig *rig = boot_with_stream("timeline=on");
    struct cxt *cxt = rig_start(rig, 1);
    g_autoptr(QList) completions = NULL;
    g_autoptr(QList) faults = NULL;
    const QListEntry *entry;
    int failed = 0;

    assert_eq(cxt_run(cxt, INTR), SUCCEEDED);
    assert_eq(count_events("interrupt"), 1);
    cxt_expect_failure(cxt, desc_copy(0, DUT_HOLE, 1), FAULT(DSC_BUF, ACCESS),
                       "*");
    completions = events_named("completion");
    assert_eq(qlist_size(completions), count_events("descriptor"));
    QLIST_FOREACH_ENTRY(completions, entry) {
        failed += qdict_get_bool(qobject_to(QDict, entry->value), "failed");
    }
    assert_eq(failed, 1);
    faults = events_named("fault");
    assert_eq(qdict_get_int(last_of(faults), "context"), 1);
    assert_eq(qdict_get_int(last_of(faults), "index"), 1);
    g_assert_cmpuint(count_events("doorbell"), >=, 3);
    stop(rig);
}

static QDict *history_of(struct rig *rig)
{
    return qtest_qmp_assert_success_ref(
        rig->dut->m->qts, "{'execute': 'qom-get', 'arguments': "
                          "{'path': 'sdxi0', 'property': 'history'}}");
}

static void test_history(void)
{
    struct rig *rig = boot_with_stream(NULL);
    struct cxt *cxt = rig_start(rig, 1);
    g_autoptr(QDict) history = NULL;
    QList *descriptors;

    for (int i = 0; i < 20; i++) {
        assert_eq(cxt_run(cxt, NOP), SUCCEEDED);
    }
    rig_inject(rig, "delay:time=1s");
    cxt_submit(cxt, NOP);
    history = history_of(rig);
    descriptors = qdict_get_qlist(history, "descriptors");
    assert_eq(qlist_size(descriptors), 16);
    assert_eq(qdict_get_int(last_of(descriptors), "index"), 20);
    g_assert_cmpstr(qdict_get_str(last_of(descriptors), "outcome"), ==,
                    "unfinished");
    g_assert_cmpstr(qdict_get_str(qobject_to(QDict, qlist_peek(descriptors)),
                                  "outcome"), ==, "completed");
    assert_eq(qdict_get_int(last_of(qdict_get_qlist(history, "doorbells")),
                            "value"), 21);
    g_assert_cmpstr(
        qdict_get_str(last_of(qdict_get_qlist(history, "register-writes")),
                      "register"), ==, "MMIO_CTL0");
    stop(rig);
}

/* A doorbell from before a restart would explain a later hang wrongly. */
static void test_history_of_doorbells(void)
{
    struct rig *rig = boot_with_stream(NULL);
    struct cxt *cxt = rig_start(rig, 1);
    g_autoptr(QDict) rung = NULL;
    g_autoptr(QDict) restarted = NULL;

    dut_doorbell(rig->dut, rig->doorbell_stride, UINT64_MAX, 8);
    rung = history_of(rig);
    assert_eq(qdict_get_uint(last_of(qdict_get_qlist(rung, "doorbells")),
                             "value"), UINT64_MAX);

    cxt_admin(cxt, SDXI_OP_CXT_STOP, 0);
    cxt_start(cxt);
    restarted = history_of(rig);
    assert_eq(qdict_get_int(last_of(qdict_get_qlist(restarted, "doorbells")),
                            "context"), SDXI_ADMIN_CXT);
    stop(rig);
}

void add_event_tests(void)
{
    g_test_add_func("/qemu/events/findings", test_findings);
    g_test_add_func("/qemu/events/timeline", test_timeline);
    g_test_add_func("/qemu/events/history", test_history);
    g_test_add_func("/qemu/events/doorbells", test_history_of_doorbells);
}
