/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Moves a machine. */
#include "machine.h"

#include "qobject/qdict.h"

#define INCOMING "-S -incoming defer"

static bool has_ended(struct machine *m, char **why)
{
    g_autoptr(QDict) info =
        qtest_qmp_assert_success_ref(m->qts, "{'execute': 'query-migrate'}");
    const char *status = qdict_get_try_str(info, "status");

    if (!g_strcmp0(status, "failed")) {
        *why = g_strdup(qdict_get_try_str(info, "error-desc") ?: "failed");
    }
    return *why || !g_strcmp0(status, "completed");
}

static char *await_end(struct machine *m)
{
    char *why = NULL;

    AWAIT(has_ended(m, &why));
    return why;
}

static void set_downtime(struct machine *m, unsigned int ms)
{
    qtest_qmp_assert_success(
        m->qts,
        "{'execute': 'migrate-set-parameters', 'arguments': "
        "{'max-bandwidth': 100000000000, 'downtime-limit': %u}}",
        ms);
}

static bool has_sent_all_once(struct machine *m)
{
    g_autoptr(QDict) info =
        qtest_qmp_assert_success_ref(m->qts, "{'execute': 'query-migrate'}");
    QDict *ram = qdict_get_qdict(info, "ram");

    return !g_strcmp0(qdict_get_try_str(info, "status"), "failed") ||
           (ram && qdict_get_int(ram, "dirty-sync-count") > 1);
}

/* The VM runs for a whole pass, so that the rest depends on the dirty log. */
char *machine_send(struct machine *m, const char *uri)
{
    g_autoptr(QDict) answer = NULL;

    set_downtime(m, 0);
    answer = qtest_qmp(m->qts,
                       "{'execute': 'migrate', 'arguments': {'uri': %s}}", uri);
    if (qdict_haskey(answer, "error")) {
        return g_strdup(
            qdict_get_str(qdict_get_qdict(answer, "error"), "desc"));
    }
    AWAIT(has_sent_all_once(m));
    set_downtime(m, 1000000);
    return await_end(m);
}

char *machine_send_slowly(struct machine *m, const char *uri)
{
    qtest_qmp_assert_success(
        m->qts, "{'execute': 'migrate-set-capabilities', 'arguments': "
                "{'capabilities': [{'capability': 'auto-converge', "
                "'state': true}]}}");
    qtest_qmp_assert_success(
        m->qts, "{'execute': 'migrate-set-parameters', 'arguments': "
                "{'max-bandwidth': 40000000, 'downtime-limit': 30, "
                "'cpu-throttle-initial': 99}}");
    qtest_qmp_assert_success(
        m->qts, "{'execute': 'migrate', 'arguments': {'uri': %s}}", uri);
    return await_end(m);
}

static void listen_at(struct machine *m, const char *uri)
{
    qtest_qmp_assert_success(m->qts,
                             "{'execute': 'migrate-incoming', 'arguments': "
                             "{'uri': %s, 'exit-on-error': false}}",
                             uri);
}

char *machine_receive(struct machine *m, const char *uri)
{
    listen_at(m, uri);
    return await_end(m);
}

static void assert_same_ram(struct machine *a, struct machine *b)
{
    for (size_t at = MACHINE_RAM_START; at < a->ram_size; at += 4 * KiB) {
        if (memcmp(a->ram + at, b->ram + at, 4 * KiB)) {
            g_error("the page at 0x%zx did not migrate", at);
        }
    }
}

void machine_migrate(struct machine *m)
{
    struct machine *next = machine_start(m->ram_size, "%s " INCOMING, m->args);
    g_autofree char *folder = g_dir_make_tmp("sdxi-XXXXXX", NULL);
    g_autofree char *uri = g_strdup_printf("unix:%s/socket", folder);
    struct machine old;

    listen_at(next, uri);
    g_assert_cmpstr(machine_send(m, uri), ==, NULL);
    g_assert_cmpstr(await_end(next), ==, NULL);
    unlink(uri + strlen("unix:"));
    g_assert_no_errno(rmdir(folder));
    assert_same_ram(m, next);

    next->args[strlen(m->args)] = '\0';
    next->next_bar = m->next_bar;
    next->earlier_log = machine_log(m);
    old = *m;
    *m = *next;
    *next = old;
    machine_stop(next);
    qtest_qmp_assert_success(m->qts, "{'execute': 'cont'}");
}
