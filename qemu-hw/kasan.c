/*
 * sdxi-kasan: the device by which a guest shows its allocator to the functions
 *
 * A module in the guest says where KASAN's shadow is, and strict functions then
 * look at the shadow before each access. For each new finding the device asks
 * the module for the stacks that allocated and freed the memory.
 *
 * It is a device of its own because all this belongs to the machine. It must
 * outlast any function, and migrate while none is plugged in.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/lockable.h"
#include "qemu/log.h"
#include "qemu/main-loop.h"
#include "qobject/json-writer.h"
#include "shadow.h"

#define TYPE_SDXI_KASAN "sdxi-kasan"
OBJECT_DECLARE_SIMPLE_TYPE(SdxiKasan, SDXI_KASAN)

/* A finding that comes while this many are unanswered gets no stacks. */
#define SDXI_KASAN_MAX_QUESTIONS 64

typedef struct SdxiStack {
    unsigned depth;
    uint64_t frames[SDXI_KASAN_MAX_FRAMES];
} SdxiStack;

typedef struct SdxiQuestion {
    SdxiPoison poison;
    /* These say where the answer goes, as the function may be gone by then. */
    char *function;
    Chardev *events;        /* or NULL for QEMU's log */
    JSONWriter *event;
    SdxiStack allocated, freed;
    uint64_t memory[SDXI_KASAN_MEMORY_BYTES / sizeof(uint64_t)];
} SdxiQuestion;

struct SdxiKasan {
    PCIDevice parent_obj;

    MemoryRegion registers;
    QEMUBH *bh;
    SdxiExtent operands;

    /* This guards the rest. It is taken after the BQL and a group's lock. */
    QemuMutex mutex;
    GQueue questions;
    SdxiShadow shadow;
};

/* A machine has at most one, which is never unplugged. */
static SdxiKasan *sdxi_kasan;

bool sdxi_kasan_is_present(void)
{
    return sdxi_kasan;
}

enum sdxi_poison sdxi_kasan_find_poison(void *host,
                                        const struct sdxi_mapping *mapping,
                                        size_t *offset)
{
    SdxiState *s = host;
    hwaddr start = sdxi_ram_address(mapping);
    SdxiPoison poison;

    qemu_mutex_lock(&sdxi_kasan->mutex);
    poison = sdxi_shadow_search(&sdxi_kasan->shadow, &s->memory, start,
                                mapping->len);
    qemu_mutex_unlock(&sdxi_kasan->mutex);

    s->group->poison = poison;
    *offset = poison.addr - start;
    switch (poison.value) {
    case 0:
        return SDXI_POISON_NONE;
    case SDXI_KASAN_FREE_PAGE:
    case SDXI_KASAN_FREE_OBJECT:
    case SDXI_KASAN_FREE_OBJECT_HEAD:
    case SDXI_KASAN_FREE_BLOCK:
        return SDXI_POISON_FREED;
    default:
        return SDXI_POISON_OUT_OF_BOUNDS;
    }
}

static SdxiQuestion *sdxi_question_new(SdxiState *s,
                                       const struct sdxi_report *report)
{
    SdxiQuestion *question = g_new0(SdxiQuestion, 1);
    struct sdxi_mapping mapping;
    hwaddr start;

    question->poison = s->group->poison;
    question->function = g_strdup(s->name);
    if (s->events.chr) {
        question->events = CHARDEV(object_ref(s->events.chr));
        question->event = sdxi_event_begin_report(s, "allocation", report);
    }
    start = QEMU_ALIGN_DOWN(question->poison.addr, SDXI_KASAN_GRANULE);
    sdxi_ram_map(sdxi_ram_find(&s->memory, start), start,
                 sizeof(question->memory), false, &mapping);
    if (mapping.ptr) {
        memcpy(question->memory, mapping.ptr, mapping.len);
    }
    return question;
}

/* Asks the guest for the stacks, if this is a new finding about poison. */
void sdxi_kasan_follow_up(SdxiState *s, const struct sdxi_report *report)
{
    if (!sdxi_kasan || !report->check || report->repeats ||
        (report->check != sdxi_check_find("dma-after-free") &&
         report->check != sdxi_check_find("dma-out-of-bounds"))) {
        return;
    }
    QEMU_LOCK_GUARD(&sdxi_kasan->mutex);
    if (sdxi_kasan->questions.length < SDXI_KASAN_MAX_QUESTIONS) {
        g_queue_push_tail(&sdxi_kasan->questions, sdxi_question_new(s, report));
        qemu_bh_schedule(sdxi_kasan->bh);
    }
}

static void sdxi_question_free(void *opaque)
{
    SdxiQuestion *question = opaque;

    g_free(question->function);
    object_unref(question->events);
    json_writer_free(question->event);
    g_free(question);
}

/* Only a holder of the BQL removes a question, so the caller may keep it. */
static SdxiQuestion *sdxi_kasan_oldest_question(SdxiKasan *k)
{
    QEMU_LOCK_GUARD(&k->mutex);
    return g_queue_peek_head(&k->questions);
}

static void sdxi_kasan_update_irq(void *opaque)
{
    pci_set_irq(opaque, sdxi_kasan_oldest_question(opaque) != NULL);
}

static void sdxi_stack_push(SdxiStack *stack, uint64_t frame)
{
    if (stack->depth < SDXI_KASAN_MAX_FRAMES) {
        stack->frames[stack->depth++] = frame;
    }
}

static void sdxi_stack_log(const SdxiStack *stack, const char *function,
                           const char *title)
{
    g_autoptr(GString) frames = g_string_new("");

    for (unsigned i = 0; i < stack->depth; i++) {
        g_string_append_printf(frames, " 0x%" PRIx64, stack->frames[i]);
    }
    if (stack->depth) {
        qemu_log_mask(LOG_GUEST_ERROR, "%s: that memory was %s%s\n", function,
                      title, frames->str);
    }
}

static void sdxi_question_report(SdxiQuestion *question)
{
    const SdxiStack *allocated = &question->allocated;
    const SdxiStack *freed = &question->freed;

    if (question->events) {
        sdxi_site_add_stack(question->event, "allocated-by", allocated->frames,
                            allocated->depth);
        sdxi_site_add_stack(question->event, "freed-by", freed->frames,
                            freed->depth);
        sdxi_event_write(question->events, g_steal_pointer(&question->event));
    } else {
        sdxi_stack_log(allocated, question->function, "allocated by");
        sdxi_stack_log(freed, question->function, "freed by");
    }
}

static void sdxi_kasan_take_answer(SdxiKasan *k)
{
    SdxiQuestion *question;

    qemu_mutex_lock(&k->mutex);
    question = g_queue_pop_head(&k->questions);
    qemu_mutex_unlock(&k->mutex);
    if (question) {
        sdxi_question_report(question);
        sdxi_question_free(question);
    }
    sdxi_kasan_update_irq(k);
}

/* Returns NULL, or why the command was refused. */
static const char *sdxi_kasan_change(SdxiKasan *k, uint64_t command)
{
    SdxiShadow *shadow = &k->shadow;

    QEMU_LOCK_GUARD(&k->mutex);
    switch (command) {
    case SDXI_KASAN_ADD_SHADOW:
        return sdxi_extents_add(&shadow->shadowed, k->operands);
    case SDXI_KASAN_FORGET_SHADOW:
        shadow->shadowed.count = 0;
        return NULL;
    case SDXI_KASAN_ADD_FREE_BLOCK:
        return sdxi_extents_add(&shadow->free_blocks, k->operands);
    case SDXI_KASAN_REMOVE_FREE_BLOCK:
        sdxi_extents_remove(&shadow->free_blocks, k->operands.start);
        return NULL;
    case SDXI_KASAN_FORGET_FREE_BLOCKS:
        shadow->free_blocks.count = 0;
        return NULL;
    default:
        return "there is no such command";
    }
}

static void sdxi_kasan_run_command(SdxiKasan *k, uint64_t command)
{
    const char *refusal = sdxi_kasan_change(k, command);

    if (refusal) {
        qemu_log_mask(LOG_GUEST_ERROR, TYPE_SDXI_KASAN ": command %" PRIu64
                      " on the extent at 0x%" PRIx64 " ignored: %s\n",
                      command, k->operands.start, refusal);
    }
}

static uint64_t sdxi_kasan_read(void *opaque, hwaddr addr, unsigned size)
{
    SdxiQuestion *question = sdxi_kasan_oldest_question(opaque);

    if (!question) {
        return 0;
    }
    switch (addr) {
    case SDXI_KASAN_QUESTION:
        return question->poison.value;
    case SDXI_KASAN_ADDRESS:
        return question->poison.addr;
    case SDXI_KASAN_MEMORY ... SDXI_KASAN_BAR_SIZE - 1:
        return le64_to_cpu(
            question->memory[(addr - SDXI_KASAN_MEMORY) / sizeof(uint64_t)]);
    default:
        return 0;
    }
}

static void sdxi_kasan_write(void *opaque, hwaddr addr, uint64_t value,
                             unsigned size)
{
    SdxiKasan *k = opaque;
    SdxiQuestion *question = sdxi_kasan_oldest_question(k);

    switch (addr) {
    case SDXI_KASAN_START:
        k->operands.start = value;
        break;
    case SDXI_KASAN_LENGTH:
        k->operands.length = value;
        break;
    case SDXI_KASAN_SHADOW:
        k->operands.shadow = value;
        break;
    case SDXI_KASAN_COMMAND:
        sdxi_kasan_run_command(k, value);
        break;
    case SDXI_KASAN_ALLOCATED_BY:
    case SDXI_KASAN_FREED_BY:
        if (question) {
            sdxi_stack_push(addr == SDXI_KASAN_FREED_BY ? &question->freed :
                            &question->allocated, value);
        }
        break;
    case SDXI_KASAN_ANSWERED:
        sdxi_kasan_take_answer(k);
        break;
    }
}

static const MemoryRegionOps sdxi_kasan_ops = {
    .read = sdxi_kasan_read,
    .write = sdxi_kasan_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 8, .max_access_size = 8 },
    .impl = { .min_access_size = 8, .max_access_size = 8 },
};

static void sdxi_kasan_drop_questions(SdxiKasan *k)
{
    QEMU_LOCK_GUARD(&k->mutex);
    g_queue_clear_full(&k->questions, sdxi_question_free);
    qemu_bh_schedule(k->bh);
}

static void sdxi_kasan_reset_hold(Object *obj, ResetType type)
{
    SdxiKasan *k = SDXI_KASAN(obj);

    sdxi_kasan_change(k, SDXI_KASAN_FORGET_SHADOW);
    sdxi_kasan_change(k, SDXI_KASAN_FORGET_FREE_BLOCKS);
    sdxi_kasan_drop_questions(k);
}

/* A question is about a finding of this QEMU, and so does not migrate. */
static int sdxi_kasan_post_load(void *opaque, int version_id)
{
    sdxi_kasan_drop_questions(opaque);
    return 0;
}

static const VMStateDescription sdxi_kasan_vmstate = {
    .name = TYPE_SDXI_KASAN,
    .version_id = 1,
    .minimum_version_id = 1,
    .post_load = sdxi_kasan_post_load,
    .fields = (const VMStateField[]) {
        VMSTATE_PCI_DEVICE(parent_obj, SdxiKasan),
        VMSTATE_UINT64(operands.start, SdxiKasan),
        VMSTATE_UINT64(operands.length, SdxiKasan),
        VMSTATE_UINT64(operands.shadow, SdxiKasan),
        VMSTATE_STRUCT(shadow.shadowed, SdxiKasan, 0, sdxi_extents_vmstate,
                       SdxiExtents),
        VMSTATE_STRUCT(shadow.free_blocks, SdxiKasan, 0, sdxi_extents_vmstate,
                       SdxiExtents),
        VMSTATE_END_OF_LIST()
    },
};

static void sdxi_kasan_realize(PCIDevice *pdev, Error **errp)
{
    SdxiKasan *k = SDXI_KASAN(pdev);
    bool several = false;

    if (sdxi_kasan) {
        error_setg(errp, "a machine can have only one " TYPE_SDXI_KASAN);
        return;
    }
    /* A function that is made without it leaves the check out for good. */
    if (object_resolve_path_type("", TYPE_SDXI, &several) || several) {
        error_setg(errp, TYPE_SDXI_KASAN " must come before every " TYPE_SDXI);
        return;
    }
    qemu_mutex_init(&k->mutex);
    k->bh = qemu_bh_new(sdxi_kasan_update_irq, k);
    memory_region_init_io(&k->registers, OBJECT(k), &sdxi_kasan_ops, k,
                          TYPE_SDXI_KASAN, SDXI_KASAN_BAR_SIZE);
    pci_register_bar(pdev, 0, PCI_BASE_ADDRESS_SPACE_MEMORY |
                     PCI_BASE_ADDRESS_MEM_TYPE_64, &k->registers);
    pci_config_set_interrupt_pin(pdev->config, 1);
    /* The reference keeps the state for the functions, even past an eject. */
    sdxi_kasan = SDXI_KASAN(object_ref(k));
}

static void sdxi_kasan_class_init(ObjectClass *oc, const void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);
    PCIDeviceClass *pc = PCI_DEVICE_CLASS(oc);

    pc->realize = sdxi_kasan_realize;
    pc->vendor_id = SDXI_KASAN_VENDOR_ID;
    pc->device_id = SDXI_KASAN_DEVICE_ID;
    pc->class_id = PCI_CLASS_SYSTEM_OTHER;
    RESETTABLE_CLASS(oc)->phases.hold = sdxi_kasan_reset_hold;
    dc->desc = "Shows a guest's KASAN shadow to SDXI functions";
    dc->vmsd = &sdxi_kasan_vmstate;
    dc->hotpluggable = false;
    set_bit(DEVICE_CATEGORY_MISC, dc->categories);
}

static const TypeInfo sdxi_kasan_types[] = {
    {
        .name = TYPE_SDXI_KASAN,
        .parent = TYPE_PCI_DEVICE,
        .instance_size = sizeof(SdxiKasan),
        .class_init = sdxi_kasan_class_init,
        .interfaces = (const InterfaceInfo[]) {
            { INTERFACE_CONVENTIONAL_PCI_DEVICE },
            { }
        },
    },
};

DEFINE_TYPES(sdxi_kasan_types)
