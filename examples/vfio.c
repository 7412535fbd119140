/* SPDX-License-Identifier: MIT */
/*
 * A whole SDXI driver in user space, on VFIO. It starts a function, copies by
 * polling and with an interrupt, provokes an error, and restarts the context.
 * docs/vfio.md walks through it.
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <poll.h>
#include <sdxi/desc.h>
#include <sdxi/regs.h>
#include <sdxi/tables.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define RING_ENTRIES  SDXI_MIN_RING_ENTRIES
#define DATA_CXT      1
#define DATA_VECTOR   1
#define TIMEOUT_MS    10000
#define IOVA          0x100000000ULL /* The function sees our memory here. */
#define UNMAPPED_IOVA 0x200000000ULL
#define NOT_SUPPORTED 77

/* The function reads and writes these words at any time. */
#define SHARED(word) (*(volatile __typeof__(word) *)&(word))
#define MUST(call)   must(call, #call)
#define WAIT_UNTIL(condition)                          \
    for (int ms = 0; !(condition); ms++, usleep(1000)) \
        if (ms == TIMEOUT_MS)                          \
    errx(1, "timed out waiting until %s", #condition)

/* The order of the members gives each the alignment that it needs. */
struct context {
    _Alignas(SDXI_PAGE_SIZE) struct sdxi_key_ent akeys[SDXI_KEY_ENTRIES(0)];
    struct sdxi_desc ring[RING_ENTRIES];
    struct sdxi_cxt_ctl ctl;
    struct sdxi_cst_blk block;
    struct sdxi_cxt_sts sts;
    sdxi_le64 write_index;
};

/* VFIO maps whole pages, which can be as large as this. */
static struct {
    _Alignas(65536) struct sdxi_cxt_l2_ent l2[SDXI_L2_ENTRIES];
    struct sdxi_cxt_l1_ent l1[SDXI_L1_ENTRIES];
    struct sdxi_errlog_ent log[SDXI_ERRLOG_ENTRIES(0)];
    struct context cxts[DATA_CXT + 1];
    char src[64], dst[64];
} memory;

static int device, eventfds[DATA_VECTOR + 1];
static char *registers, *doorbells;

/* VFIO */

static int must(long result, const char *call)
{
    if (result < 0)
        err(1, "%s", call);
    return (int)result;
}

static uint64_t iova(const void *p)
{
    return IOVA + ((const char *)p - (char *)&memory);
}

/* Gives the function an address space, with nothing but our memory in it. */
static void open_device(const char *address)
{
    struct vfio_iommu_type1_dma_map map = {
        .argsz = sizeof(map),
        .flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
        .vaddr = (uintptr_t)&memory,
        .iova = IOVA,
        .size = sizeof(memory),
    };
    int container = MUST(open("/dev/vfio/vfio", O_RDWR)), group;
    char path[512], link[256] = "";

    snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/iommu_group",
             address);
    must(readlink(path, link, sizeof(link) - 1), path);
    snprintf(path, sizeof(path), "/dev/vfio%s", strrchr(link, '/'));
    group = must(open(path, O_RDWR), path);
    MUST(ioctl(group, VFIO_GROUP_SET_CONTAINER, &container));
    MUST(ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU));
    MUST(ioctl(container, VFIO_IOMMU_MAP_DMA, &map));
    device = MUST(ioctl(group, VFIO_GROUP_GET_DEVICE_FD, address));
}

static struct vfio_region_info region(unsigned int index)
{
    struct vfio_region_info info = {.argsz = sizeof(info), .index = index};

    MUST(ioctl(device, VFIO_DEVICE_GET_REGION_INFO, &info));
    return info;
}

static char *map_bar(unsigned int index)
{
    struct vfio_region_info bar = region(index);
    char *p = mmap(NULL, bar.size, PROT_READ | PROT_WRITE, MAP_SHARED, device,
                   (off_t)bar.offset);

    if (p == MAP_FAILED)
        err(1, "cannot map BAR%u", index);
    return p;
}

static void enable_bus_master(void)
{
    off_t config = (off_t)region(VFIO_PCI_CONFIG_REGION_INDEX).offset;
    uint8_t command = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER;

    MUST(pwrite(device, &command, 1, config + PCI_COMMAND));
}

/* Has each vector signal an eventfd. That fails if there are too few. */
static bool connect_vectors(void)
{
    _Alignas(struct vfio_irq_set) char
        buffer[sizeof(struct vfio_irq_set) + sizeof(eventfds)];
    struct vfio_irq_set set = {
        .argsz = sizeof(buffer),
        .flags = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
        .index = VFIO_PCI_MSIX_IRQ_INDEX,
        .count = DATA_VECTOR + 1,
    };

    for (int vector = 0; vector <= DATA_VECTOR; vector++)
        eventfds[vector] = MUST(eventfd(0, 0));
    memcpy(buffer, &set, sizeof(set));
    memcpy(buffer + sizeof(set), eventfds, sizeof(eventfds));
    return ioctl(device, VFIO_DEVICE_SET_IRQS, buffer) == 0;
}

static void await_interrupt(int vector)
{
    struct pollfd event = {.fd = eventfds[vector], .events = POLLIN};
    eventfd_t count;

    if (!MUST(poll(&event, 1, TIMEOUT_MS)))
        errx(1, "vector %d did not fire", vector);
    MUST(eventfd_read(event.fd, &count));
}

/* The function */

static void barrier(void)
{
#ifdef __aarch64__
    /* C's fence orders accesses only among the processors. */
    __asm__ volatile("dmb osh" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

static uint64_t read_register(size_t offset)
{
    uint64_t value = *(volatile uint64_t *)(registers + offset);

    barrier();
    return sdxi_from_le(64, value);
}

static void write_bar(char *bar, size_t offset, uint64_t value)
{
    barrier();
    *(volatile uint64_t *)(bar + offset) = sdxi_to_le(64, value);
}

static enum sdxi_fn_gsv state(void)
{
    return SDXI_GET(SDXI_STS0_FN_GSV, read_register(SDXI_MMIO_STS0));
}

static bool is_suitable(void)
{
    uint64_t cap1 = read_register(SDXI_MMIO_CAP1);

    return cap1 & SDXI_CAP1_MMIO64 &&
           SDXI_GET(SDXI_CAP1_MAX_CXT, cap1) >= DATA_CXT &&
           SDXI_GET(SDXI_CAP1_OPB_000_CAP, cap1) & SDXI_OPB_INTR;
}

static void build_context(int id)
{
    struct context *c = &memory.cxts[id];

    c->ctl.ds_ring_ptr = sdxi_to_le(64, iova(c->ring) | SDXI_CXT_CTL_VL);
    c->ctl.ds_ring_sz = sdxi_to_le(32, RING_ENTRIES);
    c->ctl.cxt_sts_ptr = sdxi_to_le(64, iova(&c->sts));
    c->ctl.write_index_ptr = sdxi_to_le(64, iova(&c->write_index));
    c->akeys[0].flags =
        sdxi_to_le(16, SDXI_KEY_VL | SDXI_KEY_IV |
                           SDXI_PUT(SDXI_KEY_INTR_NUM, DATA_VECTOR));
    memory.l1[id].akey_ptr = sdxi_to_le(64, iova(c->akeys));
    memory.l1[id].opb_000_enb = sdxi_to_le(32, SDXI_OPB_INTR);
    memory.l1[id].cxt_ctl_ptr = sdxi_to_le(64, iova(&c->ctl) | SDXI_L1_VL);
}

/* VFIO has reset the function, so it is stopped and its log is empty. */
static void start_function(void)
{
    memory.l2[0].lv01_ptr = sdxi_to_le(64, iova(memory.l1) | SDXI_L2_VL);
    build_context(SDXI_ADMIN_CXT);
    build_context(DATA_CXT);
    memory.cxts[SDXI_ADMIN_CXT].sts.state = SDXI_CXTV_RUN;

    write_bar(registers, SDXI_MMIO_CTL2,
              SDXI_PUT(SDXI_CTL2_MAX_CXT, DATA_CXT) |
                  SDXI_PUT(SDXI_CTL2_OPB_000_AVL, SDXI_OPB_INTR));
    write_bar(registers, SDXI_MMIO_CXT_L2, iova(memory.l2));
    write_bar(registers, SDXI_MMIO_ERR_CFG, iova(memory.log) | SDXI_ERR_CFG_EN);
    write_bar(registers, SDXI_MMIO_ERR_CTL, SDXI_ERR_CTL_INTR_EN);
    write_bar(registers, SDXI_MMIO_CTL0, SDXI_GSRV_ACTIVE);
    WAIT_UNTIL(state() == SDXI_GSV_ACTIVE);
}

/* The function must be stopped before the process takes its memory away. */
static void stop_function(void)
{
    write_bar(registers, SDXI_MMIO_CTL0, SDXI_GSRV_STOP_HD);
    while (state() == SDXI_GSV_STOPG_HD || state() == SDXI_GSV_ACTIVE)
        usleep(1000);
}

/* Contexts */

/* The ring cannot fill up, since it never holds more than two descriptors. */
static void submit(int id, struct sdxi_desc *desc)
{
    struct context *c = &memory.cxts[id];
    uint64_t index = sdxi_from_le(64, c->write_index);
    uint64_t stride =
        SDXI_GET(SDXI_CAP0_DB_STRIDE, read_register(SDXI_MMIO_CAP0));
    struct sdxi_desc *slot = &c->ring[index % RING_ENTRIES];

    sdxi_desc_set_flags(desc, SDXI_DSC_FE);
    SHARED(c->write_index) = sdxi_to_le(64, index + 1);
    *slot = *desc;
    barrier();
    SHARED(slot->opcode) = desc->opcode | sdxi_to_le(32, SDXI_DSC_VL);
    write_bar(doorbells, id * SDXI_DOORBELL_BYTES(stride), index + 1);
}

/* Submits a descriptor, polls for its end, and says whether it succeeded. */
static bool run(int id, struct sdxi_desc *desc)
{
    struct sdxi_cst_blk *block = &memory.cxts[id].block;
    uint64_t modes = SDXI_GET(SDXI_CAP0_CS_CAP, read_register(SDXI_MMIO_CAP0));

    *block = (struct sdxi_cst_blk){.signal = sdxi_to_le(64, 1)};
    sdxi_desc_set_csb(desc, iova(block));
    /* The other mode needs PCIe's AtomicOps, which not every port has. */
    if (modes != SDXI_CS_CAP_ATOMIC)
        sdxi_desc_set_flags(desc, SDXI_DSC_CSR);
    submit(id, desc);
    WAIT_UNTIL(SHARED(block->signal) == 0);
    barrier();
    return !(sdxi_from_le(32, block->flags) & SDXI_CST_ER);
}

static void start_context(void)
{
    struct sdxi_desc desc;

    /* A context that has failed does not start until it is told to forget. */
    SHARED(memory.cxts[DATA_CXT].sts.state) = SDXI_CXTV_STOP_SW;
    sdxi_prep_admin(&desc, SDXI_OP_CXT_START_NM, 0, DATA_CXT, DATA_CXT);
    if (!run(SDXI_ADMIN_CXT, &desc))
        errx(1, "the context did not start");
}

static void copy(const char *text, bool with_interrupt)
{
    struct sdxi_desc desc;

    snprintf(memory.src, sizeof(memory.src), "%s", text);
    sdxi_prep_copy(&desc, 0, iova(memory.dst), 0, iova(memory.src),
                   sizeof(memory.src));
    if (with_interrupt) {
        submit(DATA_CXT, &desc);
        sdxi_prep_intr(&desc, 0);
        submit(DATA_CXT, &desc);
        await_interrupt(DATA_VECTOR);
    } else if (!run(DATA_CXT, &desc)) {
        errx(1, "the copy failed");
    }
    if (memcmp(memory.dst, memory.src, sizeof(memory.src)) != 0)
        errx(1, "the copy is wrong");
    printf("copied: %s\n", memory.dst);
}

static void read_error_log(void)
{
    uint64_t next = read_register(SDXI_MMIO_ERR_RD), end;

    /* An entry that comes after this write raises another interrupt. */
    write_bar(registers, SDXI_MMIO_ERR_STS, read_register(SDXI_MMIO_ERR_STS));
    end = read_register(SDXI_MMIO_ERR_WRT);
    if (end - next > SDXI_ERRLOG_ENTRIES(0))
        errx(1, "the function has gone");
    for (; next != end; next++) {
        struct sdxi_errlog_ent *entry =
            &memory.log[next % SDXI_ERRLOG_ENTRIES(0)];
        uint64_t head = sdxi_from_le(64, entry->head);

        printf("error: context %llu, descriptor %llu, step %llu\n",
               SDXI_GET(SDXI_ERRLOG_CXT_NUM, head),
               (unsigned long long)sdxi_from_le(64, entry->dsc_index),
               SDXI_GET(SDXI_ERRLOG_STEP, head));
    }
    write_bar(registers, SDXI_MMIO_ERR_RD, end);
}

static void fail_and_restart(void)
{
    struct sdxi_desc desc;

    sdxi_prep_copy(&desc, 0, iova(memory.dst), 0, UNMAPPED_IOVA, 1);
    if (run(DATA_CXT, &desc))
        errx(1, "the IOMMU let a copy from nowhere pass");
    await_interrupt(SDXI_ERROR_VECTOR);
    read_error_log();
    WAIT_UNTIL(SHARED(memory.cxts[DATA_CXT].sts.state) == SDXI_CXTV_ERR_FN);
    start_context();
}

int main(int argc, char **argv)
{
    glob_t bound;

    if (argc == 1 && glob("/sys/bus/pci/drivers/vfio-pci/*:*", 0, NULL, &bound))
        errx(1, "no function is bound to vfio-pci");
    if (argc > 2 || (argc == 2 && argv[1][0] == '-'))
        errx(2, "usage: sdxi-example-vfio [PCI-ADDRESS]");
    open_device(argc > 1 ? argv[1] : strrchr(bound.gl_pathv[0], '/') + 1);
    registers = map_bar(SDXI_BAR_MMIO);
    doorbells = map_bar(SDXI_BAR_DOORBELL);
    enable_bus_master();
    if (!is_suitable() || !connect_vectors())
        errx(NOT_SUPPORTED, "this driver needs 64-bit registers, two contexts, "
                            "two vectors and the interrupt group");

    atexit(stop_function);
    start_function();
    start_context();
    copy("hello by polling", false);
    copy("hello by interrupt", true);
    fail_and_restart();
    copy("hello again", false);
    return 0;
}
