/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "machine.h"

#define ECAM     0xb0000000
#define PCIEXBAR 0x60

/*
 * The window for BARs lies above any RAM, and the root port forwards all of it.
 */
#define BARS_START (256 * GiB)
#define BARS_END   (512 * GiB)

struct machine *machine_start(size_t ram_size, const char *fmt, ...)
{
    struct machine *m = g_new0(struct machine, 1);
    g_autofree char *args = NULL, *log = NULL;
    va_list ap;

    va_start(ap, fmt);
    args = g_strdup_vprintf(fmt, ap);
    va_end(ap);

    /* QEMU inherits both files. */
    m->log_fd = memfd_create("log", 0);
    m->ram_fd = memfd_create("ram", 0);
    m->ram_size = ram_size;
    m->next_bar = BARS_START;
    g_assert_no_errno(ftruncate(m->ram_fd, ram_size));
    m->ram =
        mmap(NULL, ram_size, PROT_READ | PROT_WRITE, MAP_SHARED, m->ram_fd, 0);
    g_assert_true(m->ram != MAP_FAILED);
    log = g_strdup_printf("/proc/self/fd/%d", m->log_fd);
    g_setenv("LOG", log, true);

    m->qts = qtest_initf(
        "-nodefaults -name debug-threads=on -machine q35,memory-backend=ram "
        "-object memory-backend-file,id=ram,share=on,size=%zu,"
        "mem-path=/proc/self/fd/%d -d guest_errors -D $LOG "
        "-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off %s",
        ram_size, m->ram_fd, args);
    m->args = g_steal_pointer(&args);
    machine_init_pci(m);
    return m;
}

void machine_stop(struct machine *m)
{
    qtest_quit(m->qts);
    munmap(m->ram, m->ram_size);
    close(m->ram_fd);
    close(m->log_fd);
    g_free(m->args);
    g_free(m->earlier_log);
    g_free(m);
}

void machine_start_over(struct machine *m)
{
    qtest_system_reset(m->qts);
    g_assert_no_errno(fallocate(m->ram_fd,
                                FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                                m->ram_size));
    m->log_start = lseek(m->log_fd, 0, SEEK_END);
    m->next_bar = BARS_START;
    machine_init_pci(m);
}

char *machine_log(struct machine *m)
{
    size_t len = lseek(m->log_fd, 0, SEEK_END) - m->log_start;
    g_autofree char *log = g_malloc0(len + 1);

    g_assert_cmpint(pread(m->log_fd, log, len, m->log_start), ==, len);
    return g_strconcat(m->earlier_log ?: "", log, NULL);
}

unsigned int machine_log_count(struct machine *m, const char *text)
{
    g_autofree char *log = machine_log(m);
    unsigned int count = 0;

    for (char *at = log; (at = strstr(at, text)); at++) {
        count++;
    }
    return count;
}

static const char *status_field(const char *status, const char *field)
{
    g_autofree char *label = g_strdup_printf("%s:\t", field);
    const char *at = strstr(status, label);

    g_assert_nonnull(at);
    return at + strlen(label);
}

static uint64_t status_number(const char *status, const char *field)
{
    return g_ascii_strtoull(status_field(status, field), NULL, 10);
}

uint64_t machine_memory(struct machine *m, const char *field)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/status", qtest_pid(m->qts));
    g_autofree char *status = NULL;

    g_assert_true(g_file_get_contents(path, &status, NULL, NULL));
    return status_number(status, field) * KiB;
}

struct threads {
    unsigned int count, asleep;
    unsigned int helpers_running; /* neither the main thread nor a TCG vCPU */
    uint64_t switches;
};

static struct threads survey(struct machine *m, const char *prefix)
{
    g_autofree char *tasks =
        g_strdup_printf("/proc/%d/task", qtest_pid(m->qts));
    g_autoptr(GDir) dir = g_dir_open(tasks, 0, NULL);
    struct threads threads = {0};
    const char *task;

    while ((task = g_dir_read_name(dir))) {
        g_autofree char *path = g_build_filename(tasks, task, "status", NULL);
        g_autofree char *status = NULL;

        if (!g_file_get_contents(path, &status, NULL, NULL) ||
            !g_str_has_prefix(status_field(status, "Name"), prefix)) {
            continue;
        }
        threads.count++;
        threads.helpers_running +=
            *status_field(status, "State") == 'R' && !strstr(status, "/TCG") &&
            atoi(task) != qtest_pid(m->qts);
        threads.asleep += *status_field(status, "State") == 'S';
        threads.switches += status_number(status, "voluntary_ctxt_switches") +
                            status_number(status, "nonvoluntary_ctxt_switches");
    }
    return threads;
}

unsigned int machine_threads(struct machine *m, const char *prefix)
{
    return survey(m, prefix).count;
}

/* Threads that sleep through a pass of the main loop are not waiting for it. */
static bool sleep_soundly(struct machine *m, const char *prefix,
                          uint64_t *switches)
{
    struct threads before = survey(m, prefix), after;

    if (before.asleep < before.count) {
        return false;
    }
    /* QEMU answers the second read in a later pass than the first. */
    qtest_inb(m->qts, 0x80);
    qtest_inb(m->qts, 0x80);
    /* A helper that was woken for the BQL must pass the wake-up on first. */
    if (survey(m, "").helpers_running) {
        return false;
    }
    after = survey(m, prefix);
    *switches = after.switches;
    return after.asleep == after.count && after.switches == before.switches;
}

uint64_t machine_await_sleep(struct machine *m, const char *prefix)
{
    uint64_t switches;

    AWAIT(sleep_soundly(m, prefix, &switches));
    return switches;
}

uint64_t config_address(unsigned int bdf, unsigned int offset)
{
    return ECAM + (bdf << 12) + offset;
}

uint32_t config_read(struct machine *m, unsigned int bdf, unsigned int offset,
                     unsigned int size)
{
    uint32_t value = 0;

    qtest_memread(m->qts, config_address(bdf, offset), &value, size);
    return GUINT32_FROM_LE(value);
}

void config_write(struct machine *m, unsigned int bdf, unsigned int offset,
                  unsigned int size, uint32_t value)
{
    value = GUINT32_TO_LE(value);
    qtest_memwrite(m->qts, config_address(bdf, offset), &value, size);
}

unsigned int config_find(struct machine *m, unsigned int bdf, uint8_t id)
{
    unsigned int at = config_read(m, bdf, PCI_CAPABILITY_LIST, 1);

    while (at && config_read(m, bdf, at + PCI_CAP_LIST_ID, 1) != id) {
        at = config_read(m, bdf, at + PCI_CAP_LIST_NEXT, 1);
    }
    return at;
}

unsigned int config_find_extended(struct machine *m, unsigned int bdf,
                                  uint16_t id)
{
    unsigned int at = PCI_CFG_SPACE_SIZE;

    while (at && PCI_EXT_CAP_ID(config_read(m, bdf, at, 4)) != id) {
        at = PCI_EXT_CAP_NEXT(config_read(m, bdf, at, 4));
    }
    return at;
}

static void init_root_port(struct machine *m)
{
    config_write(m, ROOT_PORT_BDF, PCI_SECONDARY_BUS, 1, 1);
    config_write(m, ROOT_PORT_BDF, PCI_SUBORDINATE_BUS, 1, 1);
    config_write(m, ROOT_PORT_BDF, PCI_PREF_MEMORY_BASE, 4, 0xfff00000);
    config_write(m, ROOT_PORT_BDF, PCI_PREF_BASE_UPPER32, 4, BARS_START >> 32);
    config_write(m, ROOT_PORT_BDF, PCI_PREF_LIMIT_UPPER32, 4,
                 (BARS_END - 1) >> 32);
    config_write(m, ROOT_PORT_BDF, PCI_COMMAND, 2,
                 PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
}

void machine_init_pci(struct machine *m)
{
    qtest_outl(m->qts, 0xcf8, 0x80000000 | PCIEXBAR);
    qtest_outl(m->qts, 0xcfc, ECAM | 1);
    if (config_read(m, ROOT_PORT_BDF, PCI_VENDOR_ID, 2) != 0xffff) {
        init_root_port(m);
    }
}

void bar_write(struct machine *m, unsigned int bdf, unsigned int bar,
               uint64_t value)
{
    config_write(m, bdf, PCI_BASE_ADDRESS_0 + 4 * bar, 4, value);
    config_write(m, bdf, PCI_BASE_ADDRESS_1 + 4 * bar, 4, value >> 32);
}

static uint64_t bar_read(struct machine *m, unsigned int bdf, unsigned int bar)
{
    uint64_t high = config_read(m, bdf, PCI_BASE_ADDRESS_1 + 4 * bar, 4);

    return high << 32 | config_read(m, bdf, PCI_BASE_ADDRESS_0 + 4 * bar, 4);
}

uint64_t bar_size(struct machine *m, unsigned int bdf, unsigned int bar)
{
    uint64_t old = bar_read(m, bdf, bar), mask;

    bar_write(m, bdf, bar, UINT64_MAX);
    mask = bar_read(m, bdf, bar) & ~0xfULL;
    bar_write(m, bdf, bar, old);
    return -mask;
}

uint64_t bar_assign_many(struct machine *m, unsigned int bdf, unsigned int bar,
                         unsigned int count)
{
    uint64_t size = bar_size(m, bdf, bar);
    uint64_t addr = ROUND_UP(m->next_bar, size);

    m->next_bar = addr + size * count;
    g_assert_cmphex(m->next_bar, <=, BARS_END);
    bar_write(m, bdf, bar, addr);
    return addr;
}

uint64_t bar_assign(struct machine *m, unsigned int bdf, unsigned int bar)
{
    return bar_assign_many(m, bdf, bar, 1);
}
