/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The device under test, in QEMU. Reports and interrupts are counted from trace
 * events, which have no rate limit and do not merge.
 */
#include "tests.h"

#define FIRST_BDF   BDF(0, 4)
#define SIBLING_BDF BDF(0, 5)

/* The words that MSI-X messages write lie outside the rig's RAM. */
#define MAILBOXES     MACHINE_RAM_START
#define MAILBOX_BYTES (SDXI_MAX_VECTORS * 4)

/* These are arguments for the dut_new() that rig_new() is about to call. */
static struct setup next_setup;
static struct dut next_guest;

/*
 * The common tests reach a machine only through common/dut.h, so a reset undoes
 * all that they do. When they run alone, this holds a QEMU for each set of
 * properties, which they use in turn.
 */
static GHashTable *shared_machines;

const char *plugin_path(const char *name)
{
    g_autofree char *file = g_strconcat(name, ".so", NULL);

    return g_test_get_filename(G_TEST_BUILT, file, NULL);
}

static char *device_properties(const struct setup *setup)
{
    const struct dut_config *config = &setup->config;
    const struct {
        const char *name;
        uint64_t value;
    } numbers[] = {
        {"contexts", config->contexts},
        {"vectors", config->vectors},
        {"max-buffer", config->max_buffer},
        {"max-ring-entries", config->max_ring_entries},
        {"max-akeys", config->max_akeys},
        {"doorbell-stride", config->doorbell_stride},
        {"max-log-entries", config->max_log_entries},
        {"crc-type", config->crc_type},
    };
    const struct {
        const char *text;
        bool is_set;
    } words[] = {
        {"completion-modes=atomic",
         config->completion_modes == SDXI_COMPLETION_ATOMIC},
        {"completion-modes=simple",
         config->completion_modes == SDXI_COMPLETION_SIMPLE},
        {"atomics=minimal", config->atomics == SDXI_ATOMICS_MINIMAL},
        {"atomics=off", config->atomics == SDXI_ATOMICS_NONE},
        {"intr-group=off", config->no_intr_group},
        {"mmio64=off", config->no_mmio64},
        {"version=1.1", config->version == SDXI_VERSION_1_1},
        {"op-groups=crc", config->no_qos},
    };
    GString *text = g_string_new(config->strict ? ",strict=on" : "");

    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        if (numbers[i].value) {
            g_string_append_printf(text, ",%s=%" PRIu64, numbers[i].name,
                                   numbers[i].value);
        }
    }
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (words[i].is_set) {
            g_string_append_printf(text, ",%s", words[i].text);
        }
    }
    if (config->has_plugin) {
        g_string_append_printf(text, ",plugin=%s", plugin_path("plugin"));
    }
    if (config->reorder) {
        g_string_append_printf(text, ",reorder=%" PRIu64, config->reorder_seed);
    }
    if (config->worst_case) {
        g_string_append_printf(text, ",worst-case=%" PRIu64,
                               config->worst_case_seed);
    }
    if (setup->properties) {
        g_string_append_printf(text, ",%s", setup->properties);
    }
    return g_string_free(text, false);
}

static struct machine *boot(const struct setup *setup)
{
    g_autofree char *properties = device_properties(setup);
    g_autofree char *sibling =
        g_strdup_printf("-device 'sdxi,id=sdxi1,addr=5%s,%s'", properties,
                        setup->sibling_properties ?: "");
    const char *iommu = setup->sva     ? SVA_IOMMU " 2>>$LOG"
                        : setup->iommu ? "-device intel-iommu,aw-bits=48"
                                       : "";
    struct machine *m = machine_start(
        setup->ram_size ?: DUT_RAM_BASE + DUT_RAM_BYTES,
        "-trace sdxi_err_guest -trace sdxi_interrupt %s %s %s "
        "-device 'sdxi,id=sdxi0,%s%s' %s",
        iommu, setup->args ?: "", setup->below_port ? ROOT_PORT : "",
        setup->below_port ? "bus=rp" : "addr=4", properties,
        setup->sibling ? sibling : "");

    if (setup->iommu) {
        vtd_enable(m);
    } else if (setup->sva) {
        sva_enable(m);
    }
    return m;
}

void dut_share_machines(void)
{
    shared_machines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                            (GDestroyNotify)machine_stop);
}

static struct machine *reuse_or_boot(const struct setup *setup)
{
    g_autofree char *properties = device_properties(setup);
    g_autofree void *key = NULL;
    void *m;

    if (shared_machines &&
        g_hash_table_steal_extended(shared_machines, properties, &key, &m)) {
        return m;
    }
    return boot(setup);
}

static void keep_for_reuse(struct dut *dut)
{
    /* A reset keeps the rules, and may find the worker in mid-turn. */
    dut_flr(dut);
    g_assert_null(dut_inject(dut, ""));
    dut_settle(dut);
    machine_start_over(dut->m);
    g_hash_table_insert(shared_machines,
                        device_properties(&(struct setup){dut->config}),
                        dut->m);
}

void dut_stop_shared_machines(void)
{
    g_clear_pointer(&shared_machines, g_hash_table_unref);
}

struct dut *dut_new(const struct dut_config *config)
{
    struct dut *dut = g_new0(struct dut, 1);

    next_setup.config = *config;
    if (next_guest.m) {
        *dut = next_guest;
    } else {
        *dut = (struct dut){.m = reuse_or_boot(&next_setup),
                            .config = *config,
                            .id = "sdxi0",
                            .bdf = next_setup.below_port ? BELOW_PORT_BDF
                                                         : FIRST_BDF,
                            .mailboxes = MAILBOXES};
    }
    next_setup = (struct setup){0};
    next_guest = (struct dut){0};
    dut_enable(dut);
    return dut;
}

void dut_free(struct dut *dut)
{
    if (shared_machines) {
        keep_for_reuse(dut);
    } else if (!dut->guest) {
        machine_stop(dut->m);
    }
    g_free(dut);
}

struct rig *rig_boot(const struct setup *setup)
{
    next_setup = *setup;
    return rig_new(&setup->config);
}

struct rig *rig_sibling(struct rig *rig)
{
    struct rig *sibling;

    next_guest = (struct dut){.m = rig->dut->m,
                              .id = "sdxi1",
                              .bdf = SIBLING_BDF,
                              .mailboxes = MAILBOXES + MAILBOX_BYTES,
                              .guest = true};
    sibling = rig_new(&(struct dut_config){0});
    sibling->unused += DUT_RAM_BYTES / 2;
    return sibling;
}

static unsigned int vf_bar(struct dut *pf, unsigned int bar)
{
    unsigned int cap =
        config_find_extended(pf->m, pf->bdf, PCI_EXT_CAP_ID_SRIOV);

    return (cap + PCI_SRIOV_BAR - PCI_BASE_ADDRESS_0) / 4 + bar;
}

void dut_set_vfs(struct dut *pf, unsigned int count)
{
    uint16_t cap = PCI_EXT_CAP_ID_SRIOV;

    dut_extended_write(pf, cap, PCI_SRIOV_CTRL, 0);
    if (!count) {
        return;
    }
    for (unsigned int i = 0; i < ARRAY_SIZE(pf->vf_bars); i++) {
        if (!pf->vf_bars[i]) {
            pf->vf_bars[i] =
                bar_assign_many(pf->m, pf->bdf, vf_bar(pf, 2 * i), 64);
        }
        bar_write(pf->m, pf->bdf, vf_bar(pf, 2 * i), pf->vf_bars[i]);
    }
    dut_extended_write(pf, cap, PCI_SRIOV_NUM_VF, count);
    dut_extended_write(pf, cap, PCI_SRIOV_CTRL,
                       PCI_SRIOV_CTRL_VFE | PCI_SRIOV_CTRL_MSE);
}

/* The VF's BARs must be 512 KiB each, as with the default properties. */
struct rig *rig_vf(struct rig *pf, unsigned int number, uint64_t ram_size)
{
    struct dut *dut = pf->dut;
    struct rig *vf;

    next_guest = (struct dut){
        .m = dut->m,
        .bdf = dut->bdf + number,
        .registers = dut->vf_bars[0] + (number - 1) * 512 * KIB,
        .doorbells = dut->vf_bars[1] + (number - 1) * 512 * KIB,
        .mailboxes = MAILBOXES + (1 + number) * MAILBOX_BYTES,
        .busy = dut->busy,
        .guest = true,
        .vf = true,
    };
    g_snprintf(next_guest.id, sizeof(next_guest.id), "%s/vf%u", dut->id,
               number);
    vf = rig_new(&(struct dut_config){0});
    vf->unused = rig_alloc(pf, ram_size);
    return vf;
}

uint16_t dut_extended_read(struct dut *dut, uint16_t cap, unsigned int offset)
{
    unsigned int at = config_find_extended(dut->m, dut->bdf, cap);

    g_assert_true(at);
    return config_read(dut->m, dut->bdf, at + offset, 2);
}

void dut_extended_write(struct dut *dut, uint16_t cap, unsigned int offset,
                        uint16_t value)
{
    unsigned int at = config_find_extended(dut->m, dut->bdf, cap);

    g_assert_true(at);
    config_write(dut->m, dut->bdf, at + offset, 2, value);
}

uint16_t dut_cap_read(struct dut *dut, uint8_t cap, unsigned int offset)
{
    return config_read(dut->m, dut->bdf,
                       config_find(dut->m, dut->bdf, cap) + offset, 2);
}

void dut_cap_write(struct dut *dut, uint8_t cap, unsigned int offset,
                   uint16_t value)
{
    config_write(dut->m, dut->bdf, config_find(dut->m, dut->bdf, cap) + offset,
                 2, value);
}

unsigned int dut_express_type(struct dut *dut)
{
    return SDXI_GET(PCI_EXP_FLAGS_TYPE,
                    dut_cap_read(dut, PCI_CAP_ID_EXP, PCI_EXP_FLAGS));
}

void dut_set_command(struct dut *dut, uint16_t command)
{
    config_write(dut->m, dut->bdf, PCI_COMMAND, 2, command);
}

void dut_set_pci(struct dut *dut, bool bus_master, bool msix)
{
    dut_cap_write(dut, PCI_CAP_ID_MSIX, PCI_MSIX_FLAGS,
                  msix ? PCI_MSIX_FLAGS_ENABLE : 0);
    dut_set_command(dut,
                    PCI_COMMAND_MEMORY | (bus_master ? PCI_COMMAND_MASTER : 0));
}

uint64_t dut_vector_field(struct dut *dut, unsigned int vector,
                          unsigned int field)
{
    return dut->registers + MSIX_TABLE + vector * PCI_MSIX_ENTRY_SIZE + field;
}

void dut_aim_vector(struct dut *dut, unsigned int vector, uint64_t addr,
                    uint32_t data)
{
    uint64_t entry[] = {GUINT64_TO_LE(addr), GUINT64_TO_LE(data)};

    qtest_memwrite(dut->m->qts, dut_vector_field(dut, vector, 0), entry,
                   sizeof(entry));
}

void dut_enable(struct dut *dut)
{
    g_autofree uint64_t *table = NULL;

    if (!dut->registers) {
        dut->registers = bar_assign(dut->m, dut->bdf, SDXI_BAR_MMIO);
        dut->doorbells = bar_assign(dut->m, dut->bdf, SDXI_BAR_DOORBELL);
    }
    if (dut->vf) {
        dut_set_command(dut, PCI_COMMAND_MASTER);
    } else {
        bar_write(dut->m, dut->bdf, SDXI_BAR_MMIO, dut->registers);
        bar_write(dut->m, dut->bdf, SDXI_BAR_DOORBELL, dut->doorbells);
        dut_set_command(dut, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
    }

    dut->vectors = 1 + (dut_cap_read(dut, PCI_CAP_ID_MSIX, PCI_MSIX_FLAGS) &
                        PCI_MSIX_FLAGS_QSIZE);
    table = g_malloc(dut->vectors * PCI_MSIX_ENTRY_SIZE);
    for (unsigned int vector = 0; vector < dut->vectors; vector++) {
        table[2 * vector] = GUINT64_TO_LE(dut->mailboxes + 4 * vector);
        table[2 * vector + 1] = GUINT64_TO_LE(vector + 1);
    }
    qtest_bufwrite(dut->m->qts, dut_vector_field(dut, 0, 0), table,
                   dut->vectors * PCI_MSIX_ENTRY_SIZE);
    dut_cap_write(dut, PCI_CAP_ID_MSIX, PCI_MSIX_FLAGS, PCI_MSIX_FLAGS_ENABLE);
}

void dut_flr(struct dut *dut)
{
    dut_cap_write(dut, PCI_CAP_ID_EXP, PCI_EXP_DEVCTL, PCI_EXP_DEVCTL_BCR_FLR);
}

void dut_reset(struct dut *dut)
{
    dut_flr(dut);
    dut_enable(dut);
    dut_settle(dut);
}

uint64_t slot_control(struct machine *m)
{
    return config_address(ROOT_PORT_BDF,
                          config_find(m, ROOT_PORT_BDF, PCI_CAP_ID_EXP) +
                              PCI_EXP_SLTCTL);
}

void dut_unplug(struct dut *dut)
{
    qtest_qmp_device_del_send(dut->m->qts, dut->id);
    qtest_writew(dut->m->qts, slot_control(dut->m), SLOT_OFF);
}

void dut_plug(struct dut *dut)
{
    qtest_qmp_device_add(dut->m->qts, "sdxi", dut->id, "{'bus': 'rp'}");
    qtest_writew(dut->m->qts, slot_control(dut->m), PCI_EXP_SLTCTL_PWR_IND_ON);
    dut_enable(dut);
}

static void *ram_at(struct dut *dut, uint64_t addr, size_t len)
{
    g_assert_cmphex(addr + len, <=, MIN(dut->m->ram_size, MACHINE_RAM_END));
    return dut->m->ram + addr;
}

void dut_mem_read(struct dut *dut, uint64_t addr, void *buf, size_t len)
{
    memcpy(buf, ram_at(dut, addr, len), len);
    /* An index or a signal is read before what it vouches for. */
    smp_mb();
}

void dut_mem_write(struct dut *dut, uint64_t addr, const void *buf, size_t len)
{
    /* A valid bit or an index is written after what it vouches for. */
    smp_mb();
    memcpy(ram_at(dut, addr, len), buf, len);
}

uint64_t dut_reg_read(struct dut *dut, uint64_t offset, unsigned int size)
{
    return size == 4 ? qtest_readl(dut->m->qts, dut->registers + offset)
                     : qtest_readq(dut->m->qts, dut->registers + offset);
}

static void mmio_write(struct dut *dut, uint64_t addr, uint64_t value,
                       unsigned int size)
{
    if (size == 4) {
        qtest_writel(dut->m->qts, addr, value);
    } else {
        qtest_writeq(dut->m->qts, addr, value);
    }
}

void dut_reg_write(struct dut *dut, uint64_t offset, uint64_t value,
                   unsigned int size)
{
    mmio_write(dut, dut->registers + offset, value, size);
}

void dut_doorbell(struct dut *dut, uint64_t offset, uint64_t value,
                  unsigned int size)
{
    mmio_write(dut, dut->doorbells + offset, value, size);
}

void dut_settle(struct dut *dut)
{
    if (!dut->busy) {
        machine_await_sleep(dut->m, WORKER);
    }
}

void dut_advance(struct dut *dut, uint64_t ns)
{
    if (ns) {
        qtest_clock_step(dut->m->qts, ns);
    }
    dut_settle(dut);
}

bool dut_take_message(struct dut *dut, unsigned int vector)
{
    uint32_t *mailbox = ram_at(dut, dut->mailboxes + 4 * vector, 4);
    uint32_t data = GUINT32_FROM_LE(qatomic_xchg(mailbox, 0));

    g_assert_true(!data || data == vector + 1);
    return data;
}

unsigned int dut_interrupts(struct dut *dut, unsigned int vector)
{
    g_autofree char *event =
        g_strdup_printf("sdxi_interrupt %s: vector %u\n", dut->id, vector);

    return machine_log_count(dut->m, event);
}

char *dut_inject(struct dut *dut, const char *rules)
{
    g_autoptr(QDict) answer =
        qtest_qmp(dut->m->qts,
                  "{'execute': 'qom-set', 'arguments': "
                  "{'path': %s, 'property': 'inject', 'value': %s}}",
                  dut->id, rules);
    const char *why;

    if (!qdict_haskey(answer, "error")) {
        return NULL;
    }
    why = qdict_get_str(qdict_get_qdict(answer, "error"), "desc");
    g_assert_true(g_str_has_prefix(why, "inject: "));
    return g_strdup(why + strlen("inject: "));
}

QDict *dut_status(struct dut *dut)
{
    return qtest_qmp_assert_success_ref(dut->m->qts,
                                        "{'execute': 'qom-get', 'arguments': "
                                        "{'path': %s, 'property': 'status'}}",
                                        dut->id);
}

QDict *dut_context_status(struct dut *dut, unsigned int id)
{
    g_autoptr(QDict) status = dut_status(dut);
    const QListEntry *entry = qlist_first(qdict_get_qlist(status, "contexts"));

    for (; entry; entry = qlist_next(entry)) {
        QDict *context = qobject_to(QDict, qlist_entry_obj(entry));

        if (qdict_get_int(context, "context") == id) {
            return qobject_ref(context);
        }
    }
    return NULL;
}

char *dut_take_reports(struct dut *dut)
{
    g_autofree char *event = g_strdup_printf("sdxi_err_guest %s: ", dut->id);
    g_autofree char *log = machine_log(dut->m);
    GString *reports = g_string_new("");
    char *line = log + dut->reports_taken, *end;

    for (; (end = strchr(line, '\n')); line = end + 1) {
        if (!strncmp(line, event, strlen(event))) {
            g_string_append_len(reports, line + strlen(event),
                                end + 1 - line - strlen(event));
        }
    }
    dut->reports_taken = line - log;
    return g_string_free(reports, false);
}
