// SPDX-License-Identifier: MIT
/*
 * These tests cover work that crosses functions. sdxi0 to sdxi2 form a function
 * group, sdxi3 is in another, and sdxi4 has no RKeys. The test runs on B, and
 * has one child on A and one on C.
 */
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "harness.h"

#define SELF SDXI_AKEY_SELF
#define LEN  (2 * MIB)
#define SLOT 9

#define A        "sdxi1"
#define B        "sdxi0"
#define C        "sdxi2"
#define OUTSIDER "sdxi3"
#define KEYLESS  "sdxi4"

#define NODE(function)            "/dev/" function
#define ATTRIBUTE(function, name) "/sys/class/sdxi/" function "/" name
#define SFUNC_OF(function)        read_number(ATTRIBUTE(function, "sfunc"))

struct peer {
    int sock, grant, event;
    __u32 pasid;
};

FIXTURE(fn_group)
{
    struct peer a, c;
    struct cxt b;
    int dev_a;
    /* Each process has its own copy: pattern 1 in A, and untouched in C. */
    char *private;
    char *read_only, *shared;
    char pci[PATH_MAX]; /* The teardown binds this function again. */
};

/*
 * A peer answers each seed with whether its memory holds that pattern and its
 * context works.
 */
static void be_peer(struct _test_data_fn_group *self, struct peer *peer,
                    const char *device)
{
    struct cxt c;
    __u64 seed;

    cxt_open_on(&c, device);
    drop_privileges();
    if (peer == &self->a)
        fill(self->private, LEN, 1);
    madvise(self->shared, LEN, MADV_POPULATE_WRITE);
    mprotect(self->read_only, PAGE, PROT_READ);
    send_fd(peer->sock, create_grant(c.fd, peer->event));
    send(peer->sock, &c.args.pasid, sizeof(c.args.pasid), 0);

    while (recv(peer->sock, &seed, sizeof(seed), 0) > 0) {
        bool yes = is_filled(self->private, LEN, seed) &&
                   is_filled(self->read_only, PAGE, 1) && cxt_works(&c);

        send(peer->sock, &yes, sizeof(yes), 0);
    }
    _exit(0);
}

static bool start_peer(struct _test_data_fn_group *self, struct peer *peer,
                       const char *device)
{
    int socks[2];
    pid_t child;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, socks))
        return false;
    peer->event = eventfd(0, 0);
    child = spawn();
    peer->sock = socks[!child];
    close(socks[!!child]);
    if (!child)
        be_peer(self, peer, device);
    peer->grant = receive_fd(peer->sock);
    return recv(peer->sock, &peer->pasid, sizeof(peer->pasid), 0) > 0;
}

static bool works_and_holds(struct peer *peer, __u64 seed)
{
    bool yes = false;

    send(peer->sock, &seed, sizeof(seed), 0);
    recv(peer->sock, &yes, sizeof(yes), 0);
    return yes;
}

FIXTURE_SETUP(fn_group)
{
    self->private = map(LEN, MAP_PRIVATE);
    self->read_only = map_filled(PAGE, 1);
    self->shared = map(LEN, MAP_SHARED | MAP_POPULATE);
    ASSERT_TRUE(start_peer(self, &self->a, NODE(A)));
    cxt_open_on(&self->b, NODE(B));
    self->dev_a = open(NODE(A), O_RDWR);
}

FIXTURE_TEARDOWN(fn_group)
{
    if (self->pci[0])
        EXPECT_EQ(0, write_text(DRIVER "bind", basename(self->pci)));
    EXPECT_EQ(0, set_rkey(open(NODE(A), O_RDWR), SLOT, KEY(0)));
}

static bool reaches_a(struct _test_data_fn_group *self, struct cxt *c, int akey)
{
    void *got = map(PAGE, MAP_PRIVATE);

    return !cxt_copy_keys(c, SELF, got, akey, self->private, PAGE) &&
           is_filled(got, PAGE, 1);
}

static __u32 rkeys_in_use(int dev)
{
    struct sdxi_key_list_args args = ARGS(key_list);

    return request(dev, SDXI_GET_RKEY_LIST, &args) == -ENOSPC ? args.nvalid
                                                              : -1;
}

TEST(discovery)
{
    long group = read_number(ATTRIBUTE(B, "group"));

    EXPECT_EQ(group, read_number(ATTRIBUTE(A, "group")));
    EXPECT_EQ(group, read_number(ATTRIBUTE(C, "group")));
    EXPECT_NE(group, read_number(ATTRIBUTE(OUTSIDER, "group")));
    EXPECT_TRUE(SFUNC_OF(A) && SFUNC_OF(B) && SFUNC_OF(C));
    EXPECT_NE(SFUNC_OF(A), SFUNC_OF(B));
    EXPECT_NE(SFUNC_OF(B), SFUNC_OF(C));
    EXPECT_NE(SFUNC_OF(C), SFUNC_OF(A));
}

TEST_F(fn_group, b_copies_from_a_into_c)
{
    struct cxt *b = &self->b;

    ASSERT_TRUE(start_peer(self, &self->c, NODE(C)));
    ASSERT_EQ(0, seteuid(1000));
    EXPECT_EQ(0, cxt_copy_keys(b, attach(b, self->c.grant), self->private,
                               attach(b, self->a.grant), self->private, LEN));
    EXPECT_TRUE(works_and_holds(&self->c, 1));
    EXPECT_TRUE(is_zero(self->private, LEN));
    ASSERT_EQ(0, seteuid(0));
}

TEST_F(fn_group, fill_and_write_immediate)
{
    int akey = attach(&self->b, self->a.grant);
    struct sdxi_desc d;

    sdxi_prep_repcopy(&d, akey, addr(self->shared), akey, addr(self->private),
                      PAGE, 3);
    ASSERT_EQ(0, cxt_run(&self->b, &d));
    for (int i = 0; i < 3; i++)
        EXPECT_TRUE(is_filled(self->shared + i * PAGE, PAGE, 1));
    sdxi_prep_wrt_imm(&d, akey, addr(self->shared + 4 * PAGE - 3), "across", 6);
    ASSERT_EQ(0, cxt_run(&self->b, &d));
    EXPECT_STREQ("across", self->shared + 4 * PAGE - 3);
}

TEST_F(fn_group, three_functions_and_a_cpu_on_one_counter)
{
    const __u64 adds = 2000, high = 1ULL << 32;
    __u64 *counter = (__u64 *)self->shared, old = 0, own = 0;
    struct cxt cxts[3] = {self->b};
    struct sdxi_desc d;

    cxt_open_on(&cxts[1], NODE(A));
    cxt_open_on(&cxts[2], NODE(C));
    for (int i = 0; i < 3; i++)
        ASSERT_EQ(2, attach(&cxts[i], self->a.grant));

    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, 2, addr(counter), high, 0, 0);
    for (__u64 i = 0; i < 3 * adds; i++) {
        cxt_push(&cxts[i % 3], &d);
        for (int j = 0; j < 20; j++, own++)
            __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
    }
    for (int i = 0; i < 3; i++)
        ASSERT_TRUE(cxt_works(&cxts[i]));

    /* The old value goes to the requester's address space. */
    sdxi_prep_atomic(&d, SDXI_OP_SWAP, 8, 2, addr(counter), 5, 0, addr(&old));
    ASSERT_EQ(0, cxt_run(&cxts[0], &d));
    EXPECT_EQ(3 * adds * high + own, old);
    EXPECT_EQ(5, *counter);
}

TEST_F(fn_group, a_fenced_interrupt_follows_the_data)
{
    struct sdxi_desc d;
    int akey;

    ASSERT_TRUE(start_peer(self, &self->c, NODE(C)));
    akey = attach(&self->b, self->c.grant);
    sdxi_prep_copy(&d, akey, addr(self->shared),
                   attach(&self->b, self->a.grant), addr(self->private), LEN);
    cxt_push(&self->b, &d);
    sdxi_prep_intr(&d, akey);
    sdxi_desc_set_flags(&d, SDXI_DSC_FE);
    cxt_push(&self->b, &d);
    ASSERT_EQ(POLLIN, poll_fd(self->c.event, MAX_WAIT_MS));
    EXPECT_TRUE(is_filled(self->shared, LEN, 1));
    EXPECT_EQ(0, poll_fd(self->a.event, 0));
}

/* The same page is writable in the requester. */
TEST_F(fn_group, read_only_stays_read_only)
{
    void *got = map(PAGE, MAP_PRIVATE);
    struct sdxi_desc writes[2];

    sdxi_prep_copy(&writes[0], 2, addr(self->read_only), SELF,
                   addr(self->shared), PAGE);
    sdxi_prep_atomic(&writes[1], SDXI_OP_UADD, 8, 2, addr(self->read_only), 1,
                     0, 0);
    for (size_t i = 0; i < ARRAY_SIZE(writes); i++) {
        struct cxt c;

        cxt_open_on(&c, NODE(B));
        ASSERT_EQ(2, attach(&c, self->a.grant));
        EXPECT_EQ(0, cxt_copy_keys(&c, SELF, got, 2, self->read_only, PAGE));
        EXPECT_TRUE(is_filled(got, PAGE, 1));
        EXPECT_EQ(-EIO, cxt_run(&c, &writes[i]));
    }
    EXPECT_TRUE(works_and_holds(&self->a, 1));
}

TEST_F(fn_group, rkey_requests)
{
    struct sdxi_key_list_args *list = map(PAGE, MAP_PRIVATE);
    const __u32 *key = KEY(VL | PV | SFUNC(0xabcd), 7);
    int dev = self->dev_a;
    __u32 got[4];

    EXPECT_EQ(256, get_attr(dev, SDXI_DEV_ATTR_MAX_RKEY_SZ));
    EXPECT_EQ(-EINVAL, set_rkey(dev, 256, key));
    EXPECT_EQ(-EINVAL, get_rkey(dev, 256, got));
    EXPECT_EQ(-EINVAL, set_rkey(dev, SLOT, KEY(VL | 1 << 15)));
    EXPECT_EQ(-EINVAL, set_rkey(dev, SLOT, KEY(VL, 1 << 20)));
    EXPECT_EQ(-EINVAL, set_rkey(dev, SLOT, KEY(VL, 0, 1 << 16)));
    EXPECT_EQ(-EINVAL, set_rkey(dev, SLOT, KEY(VL, 0, 0, 1)));
    EXPECT_EQ(0, rkeys_in_use(dev));

    ASSERT_EQ(0, set_rkey(dev, SLOT, key));
    ASSERT_EQ(0, get_rkey(dev, SLOT, got));
    EXPECT_EQ(0, memcmp(got, key, sizeof(got)));
    *list = ARGS(key_list, .buf_size = 32);
    ASSERT_EQ(0, request(dev, SDXI_GET_RKEY_LIST, list));
    EXPECT_EQ(256, list->nentries);
    EXPECT_EQ(1, list->nvalid);
    EXPECT_EQ(1 << SLOT % 8, list->data[SLOT / 8]);
    EXPECT_EQ(0, rkeys_in_use(self->b.dev));
}

/* AMD's library shares memory in this way. */
TEST_F(fn_group, raw_keys_and_their_removal_in_mid_copy)
{
    struct cxt *b = &self->b;

    ASSERT_EQ(0, set_rkey(self->dev_a, SLOT,
                          KEY(VL | PV | SFUNC(SFUNC_OF(B)), self->a.pasid)));
    ASSERT_EQ(0, set_akey(b, 5, KEY(VL | SFUNC(SFUNC_OF(A)), 0, 0, SLOT)));
    EXPECT_TRUE(reaches_a(self, b, 5));

    cxt_flood(b, 5, self->shared, LEN);
    ASSERT_EQ(0, set_rkey(self->dev_a, SLOT, KEY(0)));
    memset(self->shared, 0, LEN);
    cxt_push_fenced_store(b, 5, self->shared);
    EXPECT_TRUE(cxt_died(b));
    EXPECT_TRUE(is_zero(self->shared, LEN));
    EXPECT_TRUE(works_and_holds(&self->a, 1));
}

/* Ends the peer on A, and has another process take its place and its PASID. */
static bool pass_pasid_on(struct _test_data_fn_group *self)
{
    __u32 pasid = self->a.pasid;

    shutdown(self->a.sock, SHUT_RDWR);
    wait(NULL);
    close(self->a.grant);
    /* The PASID is freed in the background. The lowest is given out first. */
    for (int successors = 0; successors < 32; successors++) {
        if (!start_peer(self, &self->a, NODE(A)))
            return false;
        if (self->a.pasid == pasid)
            return true;
        usleep(10000 * successors);
    }
    return false;
}

TEST_F(fn_group, raw_keys_end_with_their_process)
{
    struct cxt *b = &self->b, local;
    __u32 got[4];

    cxt_open_on(&local, NODE(A));
    ASSERT_EQ(0, set_akey(&local, 2, KEY(VL | PV, self->a.pasid)));
    ASSERT_EQ(0, set_rkey(self->dev_a, SLOT,
                          KEY(VL | PV | SFUNC(SFUNC_OF(B)), self->a.pasid)));
    ASSERT_EQ(0, set_akey(b, 2, KEY(VL | SFUNC(SFUNC_OF(A)), 0, 0, SLOT)));
    ASSERT_TRUE(reaches_a(self, &local, 2));
    ASSERT_TRUE(reaches_a(self, b, 2));

    ASSERT_TRUE(pass_pasid_on(self));
    EXPECT_EQ(0, get_akey(&local, 2, got));
    EXPECT_TRUE(is_zero(got, sizeof(got)));
    EXPECT_EQ(0, get_rkey(self->dev_a, SLOT, got));
    EXPECT_TRUE(is_zero(got, sizeof(got)));
    /* Neither slot is given to another address space. */
    EXPECT_EQ(3, attach(&local, self->a.grant));
    EXPECT_EQ(1, rkeys_in_use(self->dev_a));

    EXPECT_EQ(-EIO, cxt_copy_keys(&local, 2, self->private, SELF, self->shared,
                                  PAGE));
    EXPECT_EQ(-EIO,
              cxt_copy_keys(b, 2, self->private, SELF, self->shared, PAGE));
    EXPECT_TRUE(works_and_holds(&self->a, 1));
}

/* The key is on C, to which its process is never bound, but the next one is. */
TEST_F(fn_group, a_raw_key_on_another_function_ends_too)
{
    __u32 pasid = self->a.pasid;
    struct cxt c;

    cxt_open_on(&c, NODE(C));
    ASSERT_EQ(0, set_akey(&c, 2, KEY(VL | PV, pasid)));
    shutdown(self->a.sock, SHUT_RDWR);
    wait(NULL);
    close(self->a.grant);
    for (int successors = 0; successors < 8 && self->c.pasid != pasid;
         successors++) {
        usleep(50000);
        ASSERT_TRUE(start_peer(self, &self->c, NODE(C)));
    }
    EXPECT_EQ(-EIO,
              cxt_copy_keys(&c, 2, self->shared, SELF, self->read_only, PAGE));
    EXPECT_TRUE(is_zero(self->shared, PAGE));
}

TEST_F(fn_group, a_raw_key_for_an_unused_pasid_never_opens_it)
{
    __u32 highest = MAX(self->a.pasid, self->b.args.pasid), got[4];
    struct cxt c;

    cxt_open_on(&c, NODE(C));
    for (__u32 pasid = 1; pasid <= highest + 8; pasid++)
        ASSERT_EQ(0, set_akey(&c, 2 + pasid, KEY(VL | PV, pasid)));
    ASSERT_TRUE(start_peer(self, &self->c, NODE(C)));
    ASSERT_GE(highest + 8, self->c.pasid);

    EXPECT_EQ(-EIO, cxt_copy_keys(&c, 2 + self->c.pasid, self->shared, SELF,
                                  self->read_only, PAGE));
    EXPECT_TRUE(is_zero(self->shared, PAGE));

    /* A key that leads nowhere reads back as it was written. */
    ASSERT_EQ(0, set_akey(&self->b, 2, KEY(VL | PV, 999)));
    ASSERT_EQ(0, get_akey(&self->b, 2, got));
    EXPECT_EQ(0, memcmp(got, KEY(VL | PV, 999), sizeof(got)));
    EXPECT_EQ(3, attach(&self->b, self->a.grant));
}

TEST_F(fn_group, a_refusal_stops_only_the_requester)
{
    const struct {
        const char *device;
        long sfunc, rkey;
    } refused[] = {
        {NODE(C), SFUNC_OF(A), SLOT}, /* which is for B */
        {NODE(OUTSIDER), SFUNC_OF(A), SLOT + 1},
        {NODE(B), SFUNC_OF(A), 0},          /* not valid */
        {NODE(B), SFUNC_OF(A), 256 + SLOT}, /* outside the table */
        {NODE(B), SFUNC_OF(KEYLESS), SLOT},
        {NODE(B), 0xfff, SLOT},  /* no such function */
        {NODE(B), 0xffff, SLOT}, /* no such machine */
    };

    ASSERT_EQ(0, set_rkey(self->dev_a, SLOT,
                          KEY(VL | PV | SFUNC(SFUNC_OF(B)), self->a.pasid)));
    ASSERT_EQ(
        0, set_rkey(self->dev_a, SLOT + 1,
                    KEY(VL | PV | SFUNC(SFUNC_OF(OUTSIDER)), self->a.pasid)));
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
        struct cxt c;

        cxt_open_on(&c, refused[i].device);
        ASSERT_EQ(2, attach_rkey(&c, refused[i].sfunc, refused[i].rkey));
        EXPECT_EQ(-EIO,
                  cxt_copy_keys(&c, 2, self->private, SELF, self->shared, PAGE))
        TH_LOG("row %zu", i);
        EXPECT_TRUE(cxt_died(&c));
    }
    EXPECT_EQ(0, set_rkey(self->dev_a, SLOT + 1, KEY(0)));
    EXPECT_TRUE(
        reaches_a(self, &self->b, attach_rkey(&self->b, SFUNC_OF(A), SLOT)));
    EXPECT_TRUE(works_and_holds(&self->a, 1));
}

/* An RKey admits a whole function, so only an administrator may name one. */
TEST_F(fn_group, a_grants_rkey_cannot_be_borrowed_or_changed)
{
    __u32 entry[4];
    struct cxt c;

    cxt_open_on(&c, NODE(B));
    ASSERT_EQ(0, get_akey(&self->b, attach(&self->b, self->a.grant), entry));
    EXPECT_EQ(-EPERM, set_rkey(self->dev_a, entry[3], KEY(0)));
    ASSERT_EQ(0, seteuid(1000));
    EXPECT_EQ(-EPERM, set_akey(&c, SLOT, entry));
    EXPECT_EQ(-EPERM, attach_rkey(&c, entry[0] >> 16, entry[3]));
    ASSERT_EQ(0, seteuid(0));
}

TEST_F(fn_group, export)
{
    int grant = create_grant(self->dev_a, -1);
    int rkey = export_grant(grant, SFUNC_OF(B));
    int far = export_grant(grant, 0x7001), next;
    void *got = map(PAGE, MAP_PRIVATE);
    __u32 entry[4];

    EXPECT_EQ(-EPERM, export_grant(self->a.grant, SFUNC_OF(B)));
    EXPECT_EQ(-EINVAL, export_grant(grant, 0));
    EXPECT_EQ(-EINVAL, attach_rkey(&self->b, 0, rkey));
    EXPECT_EQ(rkey, export_grant(grant, SFUNC_OF(B)));
    ASSERT_EQ(0, get_rkey(self->dev_a, far, entry));
    EXPECT_EQ(VL | PV | SFUNC(0x7001), entry[0]);
    EXPECT_EQ(self->b.args.pasid, entry[1]);
    ASSERT_EQ(2, attach_rkey(&self->b, SFUNC_OF(A), rkey));
    EXPECT_EQ(0, cxt_copy_keys(&self->b, 2, got, SELF, self->read_only, PAGE));
    EXPECT_TRUE(is_filled(got, PAGE, 1));

    ASSERT_EQ(0, revoke_grant(grant));
    EXPECT_EQ(0, rkeys_in_use(self->dev_a));
    EXPECT_EQ(-EKEYREVOKED, export_grant(grant, SFUNC_OF(B)));
    /* The stale AKey does not come to name the next grant. */
    next = export_grant(create_grant(self->dev_a, -1), SFUNC_OF(B));
    EXPECT_LT(0, next);
    EXPECT_EQ(-EIO, cxt_copy_keys(&self->b, 2, got, SELF, self->shared, PAGE));
    EXPECT_TRUE(is_filled(got, PAGE, 1));
}

TEST_F(fn_group, running_out_of_rkeys)
{
    const __u32 *raw = KEY(VL | PV | SFUNC(0x7000), 7);
    int grant = create_grant(self->dev_a, -1);
    __u32 got[4];

    ASSERT_EQ(0, set_rkey(self->dev_a, SLOT, raw));
    for (int i = 1; i <= 254; i++)
        ASSERT_LT(0, export_grant(grant, 0x7000 + i));
    EXPECT_EQ(-ENOSPC, export_grant(grant, 0x7fff));
    EXPECT_EQ(-ENOSPC, attach(&self->b, self->a.grant));
    close(grant);
    EXPECT_TRUE(reaches_a(self, &self->b, attach(&self->b, self->a.grant)));
    ASSERT_EQ(0, get_rkey(self->dev_a, SLOT, got));
    EXPECT_EQ(0, memcmp(got, raw, sizeof(got)));
}

TEST_F(fn_group, of_another_group)
{
    struct cxt c;

    cxt_open_on(&c, NODE(OUTSIDER));
    EXPECT_EQ(-EXDEV, attach(&c, self->a.grant));
    EXPECT_EQ(0, rkeys_in_use(self->dev_a));
}

TEST_F(fn_group, a_function_without_rkeys)
{
    struct cxt c;
    int grant;

    cxt_open_on(&c, NODE(KEYLESS));
    grant = create_grant(c.fd, -1);
    EXPECT_EQ(0, get_attr(c.dev, SDXI_DEV_ATTR_MAX_RKEY_SZ));
    EXPECT_EQ(-EOPNOTSUPP, request(c.dev, SDXI_GET_RKEY_LIST, &ARGS(key_list)));
    EXPECT_EQ(-EOPNOTSUPP, request(c.dev, SDXI_GET_RKEYS, &ARGS(get_keys)));
    EXPECT_EQ(-EOPNOTSUPP, request(c.dev, SDXI_SET_RKEYS, &ARGS(set_keys)));
    EXPECT_EQ(-EOPNOTSUPP, export_grant(grant, SFUNC_OF(B)));
    EXPECT_EQ(-EOPNOTSUPP, attach_rkey(&c, SFUNC_OF(B), 1));
    EXPECT_EQ(-EXDEV, attach(&c, self->a.grant));
    EXPECT_EQ(-EXDEV, attach(&self->b, grant));
    EXPECT_EQ(2, attach(&c, grant));
}

static int unbind(struct _test_data_fn_group *self, const char *link)
{
    if (!realpath(link, self->pci))
        return -errno;
    return write_text(DRIVER "unbind", basename(self->pci));
}

TEST_F(fn_group, target_unbound_in_mid_copy)
{
    int akey = attach(&self->b, self->a.grant);
    struct cxt other;

    cxt_open_on(&other, NODE(B));
    cxt_flood(&self->b, akey, self->shared, LEN);
    ASSERT_EQ(0, unbind(self, ATTRIBUTE(A, "device")));
    memset(self->shared, 0, LEN);
    cxt_push_fenced_store(&self->b, akey, self->shared);
    EXPECT_TRUE(cxt_died(&self->b));
    EXPECT_TRUE(is_zero(self->shared, LEN));

    EXPECT_TRUE(poll_fd(self->a.grant, 0) & POLLHUP);
    EXPECT_EQ(-EKEYREVOKED, attach(&other, self->a.grant));
    EXPECT_TRUE(cxt_works(&other));
}

/*
 * The requester's next owner, such as a VM, must find no RKey that admits it.
 */
TEST_F(fn_group, requester_unbound_in_mid_copy)
{
    int akey = attach(&self->b, self->a.grant);
    struct cxt c;

    cxt_open_on(&c, NODE(C));
    cxt_flood(&c, attach(&c, self->a.grant), self->shared, LEN);
    EXPECT_EQ(2, rkeys_in_use(self->dev_a));
    ASSERT_EQ(0, unbind(self, ATTRIBUTE(C, "device")));
    EXPECT_EQ(1, rkeys_in_use(self->dev_a));
    EXPECT_TRUE(reaches_a(self, &self->b, akey));
    EXPECT_TRUE(works_and_holds(&self->a, 1));
}

/* The requester may or may not try while the target is down. */
TEST_F(fn_group, a_grant_outlasts_a_reset_of_its_function)
{
    struct cxt c;

    cxt_flood(&self->b, attach(&self->b, self->a.grant), self->shared, LEN);
    ASSERT_EQ(0, write_text(ATTRIBUTE(A, "device/reset"), "1"));
    cxt_close(&self->b);
    cxt_open_on(&c, NODE(B));
    EXPECT_TRUE(reaches_a(self, &c, attach(&c, self->a.grant)));
    EXPECT_TRUE(works_and_holds(&self->a, 1));
}

TEST_HARNESS_MAIN
