/* SPDX-License-Identifier: MIT */
/*
 * The software function's AKeys. Each that names this process has one PASID,
 * and each that names a grantor has its own index for a PASID and a vector.
 */
#include <unistd.h>

#include "software.h"

static void set_key(struct software *s, unsigned int index, uint16_t flags,
                    uint32_t pasid, uint64_t space)
{
    s->tables.akeys[index] = (struct sdxi_key_ent){
        .flags = sdxi_to_le(16, flags | SDXI_KEY_VL | SDXI_KEY_PV),
        .pasid = sdxi_to_le(32, pasid),
    };
    store_once(&s->akey_info[index],
               AKEY_VALID | (flags & SDXI_KEY_IV ? AKEY_CAN_INTERRUPT : 0) |
                   space);
}

static uint16_t vector_flags(unsigned int vector)
{
    return SDXI_KEY_IV | SDXI_PUT(SDXI_KEY_INTR_NUM, vector);
}

void software_write_keys(struct software *s, const enum akey *keys)
{
    const uint16_t interrupt = vector_flags(SOFTWARE_VECTOR);

    for (unsigned int i = 0; i < SDXI_USER_AKEYS; i++) {
        if (keys[i] != AKEY_NONE)
            set_key(s, i, keys[i] == AKEY_INTERRUPT ? interrupt : 0,
                    SOFTWARE_PASID, SPACE_SELF);
    }
}

int software_read_keys(struct context *cxt, enum akey *keys)
{
    struct software *s = software_of(cxt);

    for (unsigned int i = 0; i < SDXI_USER_AKEYS; i++) {
        uint16_t flags = sdxi_from_le(16, s->tables.akeys[i].flags);

        if (s->attachments[i].used)
            return -EBUSY;
        if (flags & SDXI_KEY_IV)
            keys[i] = AKEY_INTERRUPT;
        else
            keys[i] = flags ? AKEY_SELF : AKEY_NONE;
    }
    return 0;
}

uint64_t software_describe_akey(struct context *cxt, uint16_t akey)
{
    return load_once(&software_of(cxt)->akey_info[akey]);
}

/* A grantor in a PID namespace that we cannot see into has pid 0. */
static uint64_t space_of_grantor(pid_t grantor, uint16_t akey)
{
    if (grantor == getpid())
        return SPACE_SELF;
    return grantor > 0 ? SPACE_PROCESS(grantor) : SPACE_UNKNOWN(akey);
}

int software_attach(struct context *cxt, int grant_fd)
{
    struct software *s = software_of(cxt);
    struct attachment attachment;
    int akey = SDXI_AKEY_SELF + 1, err;

    if (ring_state(s->ring) != SDXI_CXTV_RUN)
        return -ENODEV;
    while (akey < SDXI_USER_AKEYS && s->tables.akeys[akey].flags)
        akey++;
    if (akey == SDXI_USER_AKEYS)
        return -ENOSPC;
    err = attachment_open(&attachment, grant_fd);
    if (err)
        return err;

    take_turn_lock(s);
    s->attachments[akey] = attachment;
    set_key(s, akey, attachment.interrupts ? vector_flags(akey) : 0, akey,
            space_of_grantor(grantor_pid(grant_fd), akey));
    drop_turn_lock(s);
    return akey;
}

int software_detach(struct context *cxt, uint16_t akey)
{
    struct software *s = software_of(cxt);

    if (akey >= SDXI_USER_AKEYS || !s->attachments[akey].used)
        return -EINVAL;
    take_turn_lock(s);
    s->tables.akeys[akey] = (struct sdxi_key_ent){0};
    sdxi_fn_drop_akeys(s->fn, SOFTWARE_CXT);
    store_once(&s->akey_info[akey], 0);
    attachment_close(&s->attachments[akey], false);
    drop_turn_lock(s);
    return 0;
}
