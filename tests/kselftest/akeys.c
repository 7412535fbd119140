// SPDX-License-Identifier: MIT
/* These tests cover a context's AKey table, and who may put what in it. */
#include <sys/eventfd.h>

#include "harness.h"

#define SLOT 9

FIXTURE(akeys)
{
    struct cxt c;
    __u32 pasid;
};

FIXTURE_SETUP(akeys)
{
    cxt_open(&self->c);
    self->pasid = self->c.args.pasid;
}

FIXTURE_TEARDOWN(akeys)
{
    cxt_close(&self->c);
}

static bool slot_holds(struct cxt *c, __u32 index, const __u32 want[4])
{
    __u32 data[4];

    return !get_akey(c, index, data) && !memcmp(data, want, sizeof(data));
}

TEST_F(akeys, at_first)
{
    __u32 data[4];

    EXPECT_TRUE(slot_holds(&self->c, 0, KEY(0)));
    EXPECT_TRUE(slot_holds(&self->c, 1, KEY(VL | PV, self->pasid)));
    EXPECT_TRUE(slot_holds(&self->c, 255, KEY(0)));
    EXPECT_EQ(-EINVAL, get_akey(&self->c, 256, data));
}

TEST_F(akeys, list)
{
    struct sdxi_key_list_args *args = map(PAGE, MAP_PRIVATE);

    ASSERT_EQ(0, set_akey(&self->c, SLOT, KEY(VL | PV, self->pasid)));
    *args = ARGS(key_list);
    EXPECT_EQ(-ENOSPC, request(self->c.fd, SDXI_GET_AKEY_LIST, args));
    EXPECT_EQ(32, args->buf_size);
    EXPECT_EQ(256, args->nentries);
    EXPECT_EQ(2, args->nvalid);

    *args = ARGS(key_list, .buf_size = 31);
    EXPECT_EQ(-ENOSPC, request(self->c.fd, SDXI_GET_AKEY_LIST, args));

    *args = ARGS(key_list, .buf_size = 33);
    memset(args->data, 0xff, 33);
    ASSERT_EQ(0, request(self->c.fd, SDXI_GET_AKEY_LIST, args));
    EXPECT_EQ(32, args->buf_size);
    EXPECT_EQ(0x02, args->data[0]);
    EXPECT_EQ(0x02, args->data[1]);
    EXPECT_TRUE(is_zero(args->data + 2, 30));
    EXPECT_EQ(0xff, args->data[32]);
}

TEST_F(akeys, all_or_none)
{
    struct sdxi_set_keys_args *args = map(2 * PAGE, MAP_PRIVATE);
    int fd = self->c.fd;

    *args = ARGS(set_keys);
    EXPECT_EQ(0, request(fd, SDXI_SET_AKEYS, args));
    EXPECT_EQ(SDXI_KEY_COMMIT_ALL, args->commit_state);

    for (__u32 i = 0; i < 257; i++) {
        args->entries[i].index = 2 + i;
        memcpy(args->entries[i].data, KEY(VL | PV, self->pasid), 16);
    }
    *args = ARGS(set_keys, .nkeys = 255, .commit_state = 7);
    EXPECT_EQ(-EINVAL, request(fd, SDXI_SET_AKEYS, args));
    EXPECT_EQ(SDXI_KEY_COMMIT_NONE, args->commit_state);
    EXPECT_TRUE(slot_holds(&self->c, 2, KEY(0)));

    *args = ARGS(set_keys, .nkeys = 254);
    EXPECT_EQ(0, request(fd, SDXI_SET_AKEYS, args));
    EXPECT_EQ(SDXI_KEY_COMMIT_ALL, args->commit_state);
    EXPECT_EQ(0, args->cst_flags);
    EXPECT_TRUE(slot_holds(&self->c, 255, KEY(VL | PV, self->pasid)));

    /* The table is now full. */
    EXPECT_EQ(-ENOSPC, request(fd, SDXI_CXT_EVENTFD,
                               &ARGS(cxt_eventfd, .eventfd = eventfd(0, 0))));
}

TEST_F(akeys, bad_arrays)
{
    char *end = (char *)map(2 * PAGE, MAP_PRIVATE) + PAGE;
    struct sdxi_get_keys_args *get = (struct sdxi_get_keys_args *)end - 1;
    struct sdxi_set_keys_args *set = (struct sdxi_set_keys_args *)end - 1;
    struct sdxi_key_list_args *list = (struct sdxi_key_list_args *)end - 1;
    int fd = self->c.fd;

    ASSERT_EQ(0, mprotect(end, PAGE, PROT_NONE));
    *get = ARGS(get_keys, .nkeys = 1);
    EXPECT_EQ(-EFAULT, request(fd, SDXI_GET_AKEYS, get));
    *get = ARGS(get_keys, .nkeys = UINT32_MAX);
    EXPECT_EQ(-EINVAL, request(fd, SDXI_GET_AKEYS, get));
    *set = ARGS(set_keys, .nkeys = 1);
    EXPECT_EQ(-EFAULT, request(fd, SDXI_SET_AKEYS, set));
    *set = ARGS(set_keys, .nkeys = 257);
    EXPECT_EQ(-EINVAL, request(fd, SDXI_SET_AKEYS, set));
    *list = ARGS(key_list, .buf_size = 32);
    EXPECT_EQ(-EFAULT, request(fd, SDXI_GET_AKEY_LIST, list));
}

TEST_F(akeys, rules_for_everyone)
{
    struct cxt *c = &self->c;
    __u32 own = self->pasid;

    EXPECT_EQ(-EPERM, set_akey(c, 0, KEY(VL | PV, own)));
    EXPECT_EQ(-EPERM, set_akey(c, 1, KEY(0)));
    EXPECT_EQ(-EINVAL, set_akey(c, 256, KEY(VL | PV, own)));
    EXPECT_EQ(-EINVAL, set_akey(c, SLOT, KEY(VL | PV | 1 << 15, own)));
    EXPECT_EQ(-EINVAL, set_akey(c, SLOT, KEY(VL | PV, own | 1 << 20)));
    EXPECT_EQ(-EINVAL, set_akey(c, SLOT, KEY(VL | PV, own, 1 << 16)));
    EXPECT_EQ(-EINVAL, set_akey(c, SLOT, KEY(VL | PV, own, 0, 1 << 16)));
    EXPECT_TRUE(slot_holds(c, SLOT, KEY(0)));
}

TEST_F(akeys, rules_for_the_unprivileged)
{
    struct cxt *c = &self->c;
    __u32 own = self->pasid;

    drop_privileges();
    EXPECT_EQ(-EINVAL, set_akey(c, SLOT, KEY(PV, own)));
    EXPECT_EQ(-EINVAL, set_akey(c, SLOT, KEY(VL | PV | INTR(1), own)));
    /* With no PASID, an address would be the kernel's DMA address. */
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL)));
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL, own)));
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL | PV, 0)));
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL | PV | 1 << 16, own)));
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL | PV | STE, own)));
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL | PV, own | 1 << 29)));
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL | PV, own | 1 << 30)));
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL | PV, own, 1)));
    EXPECT_EQ(-EPERM, set_akey(c, SLOT, KEY(VL | PV, own, 0, 1)));
    EXPECT_TRUE(slot_holds(c, SLOT, KEY(0)));
}

TEST_F(akeys, interrupts)
{
    struct sdxi_cxt_eventfd_args event =
        ARGS(cxt_eventfd, .eventfd = eventfd(0, 0));
    struct cxt *c = &self->c;
    __u32 own = self->pasid;
    struct sdxi_desc d;

    drop_privileges();
    EXPECT_EQ(-ENOTCONN, set_akey(c, SLOT, KEY(VL | PV | IV | INTR(1), own)));
    ASSERT_EQ(0, set_akey(c, 2, KEY(VL | PV, own)));
    ASSERT_EQ(0, request(c->fd, SDXI_CXT_EVENTFD, &event));
    EXPECT_EQ(3, event.intr_akey);
    EXPECT_EQ(-EPERM, set_akey(c, event.intr_akey, KEY(0)));
    EXPECT_EQ(-EINVAL, set_akey(c, SLOT, KEY(VL | PV | IV, own)));
    EXPECT_EQ(
        -EINVAL,
        set_akey(c, SLOT, KEY(VL | PV | IV | INTR(event.intr_num + 1), own)));

    ASSERT_EQ(0,
              set_akey(c, SLOT, KEY(VL | PV | IV | INTR(event.intr_num), own)));
    sdxi_prep_intr(&d, SLOT);
    EXPECT_EQ(0, cxt_run(c, &d));
    EXPECT_EQ(POLLIN, poll_fd(event.eventfd, MAX_WAIT_MS));
}

/*
 * Without a PASID, the interrupt's AKey would open the kernel's DMA addresses.
 */
TEST_F(akeys, the_interrupt_slot_has_the_own_pasid)
{
    struct sdxi_cxt_eventfd_args event =
        ARGS(cxt_eventfd, .eventfd = eventfd(0, 0));

    ASSERT_EQ(0, request(self->c.fd, SDXI_CXT_EVENTFD, &event));
    EXPECT_TRUE(
        slot_holds(&self->c, event.intr_akey,
                   KEY(VL | PV | IV | INTR(event.intr_num), self->pasid)));
}

TEST_F(akeys, anothers_pasid_takes_an_administrator)
{
    void *secret = map_filled(PAGE, 1);
    pid_t child = spawn();

    if (!child) {
        void *got = map(PAGE, MAP_PRIVATE);
        struct cxt c;

        fill(secret, PAGE, 2);
        cxt_open(&c);
        EXPECT_NE(self->pasid, c.args.pasid);
        EXPECT_EQ(0, set_akey(&c, SLOT, KEY(VL | PV, self->pasid)));
        EXPECT_EQ(0, cxt_copy_keys(&c, 1, got, SLOT, secret, PAGE));
        EXPECT_TRUE(is_filled(got, PAGE, 1));

        drop_privileges();
        EXPECT_EQ(-EPERM, set_akey(&c, SLOT + 1, KEY(VL | PV, self->pasid)));
        EXPECT_EQ(-EIO, cxt_copy_keys(&c, SLOT + 1, secret, 1, secret, PAGE));
        END_CHILD();
    }
    EXPECT_EQ(0, reap(child));
    EXPECT_TRUE(is_filled(secret, PAGE, 1));
    EXPECT_TRUE(cxt_works(&self->c));
}

TEST_HARNESS_MAIN
