/* SPDX-License-Identifier: MIT */
/*
 * The software function's atomics against a thread that takes their page away,
 * and the program's own fault handlers beside the library's.
 */
#include <setjmp.h>
#include <sys/resource.h>

#include "common.h"

/* Each round ends one context. The window that it aims at is very short. */
#define ROUNDS 100
#define BATCH  200

struct page {
    void *address;
    int fd;
    void (*remove)(const struct page *page);
};

static void restore(const struct page *page)
{
    if (ftruncate(page->fd, PAGE) ||
        mmap(page->address, PAGE, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, page->fd, 0) == MAP_FAILED)
        abort();
}

static void protect(const struct page *page)
{
    mprotect(page->address, PAGE, PROT_READ);
}

/* This is not munmap() itself, or a later mapping might take the address. */
static void unmap(const struct page *page)
{
    if (mmap(page->address, PAGE, PROT_NONE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        abort();
}

static void truncate_file(const struct page *page)
{
    if (ftruncate(page->fd, 0))
        abort();
}

/* The library's calls of pthread_sigmask() come here, through --wrap. */
int real_sigmask(int how, const sigset_t *set,
                 sigset_t *old) __asm__("__real_pthread_sigmask");
int wrap_sigmask(int how, const sigset_t *set,
                 sigset_t *old) __asm__("__wrap_pthread_sigmask");

static const struct page *page_to_remove;

/*
 * The library unblocks the fault signals after it has checked the page, and
 * just before it uses it. Taking the page away here wins the race every time.
 */
int wrap_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    const struct page *page = load(&page_to_remove);

    if (page && how == SIG_UNBLOCK)
        page->remove(page);
    return real_sigmask(how, set, old);
}

FIXTURE(race)
{
    struct page page;
};

FIXTURE_VARIANT(race)
{
    void (*remove)(const struct page *page);
};

FIXTURE_VARIANT_ADD(race, mprotect){protect};
FIXTURE_VARIANT_ADD(race, munmap){unmap};
FIXTURE_VARIANT_ADD(race, truncate){truncate_file};

FIXTURE_SETUP(race)
{
    self->page = (struct page){map(PAGE, MAP_PRIVATE), memfd_create("page", 0),
                               variant->remove};
    restore(&self->page);
    /* Every context that dies would print a line. */
    ASSERT_LE(0, dup2(open("/dev/null", O_WRONLY), STDERR_FILENO));
}

FIXTURE_TEARDOWN(race)
{
}

/* Whether an atomic whose page goes at the worst moment is a context error. */
static bool survives(const struct page *page, unsigned int size, bool by_grant)
{
    struct sdxi_client *c;
    struct sdxi_desc d;
    bool survived;

    if (sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_SOFTWARE))
        return false;
    restore(page);
    sdxi_prep_atomic(&d, SDXI_OP_UADD, size,
                     by_grant ? sdxi_client_attach(c, sdxi_client_grant(c))
                              : SDXI_AKEY_SELF,
                     sdxi_addr(page->address), 1, 0, 0);
    store(&page_to_remove, page);
    survived = run(c, &d, 1) == -EIO && has_reason(c, "during the operation");
    store(&page_to_remove, NULL);
    return !sdxi_client_close(c) && survived;
}

TEST_F(race, at_the_worst_moment)
{
    for (unsigned int size = 4; size <= 8; size += 4) {
        EXPECT_TRUE(survives(&self->page, size, false));
        EXPECT_TRUE(survives(&self->page, size, true));
    }
}

/* Odd rounds aim atomics at the page, and even ones their completions. */
TEST_F(race, at_any_moment)
{
    struct sdxi_cst_blk *block = self->page.address;
    struct sdxi_desc descs[BATCH], fence;

    sdxi_prep_nop(&fence);
    sdxi_desc_set_flags(&fence, SDXI_DSC_FE);
    for (int round = 0; round < ROUNDS; round++) {
        struct sdxi_client *c;
        int err;

        restore(&self->page);
        block->signal = UINT32_MAX;
        for (int i = 0; i < BATCH; i++) {
            sdxi_prep_nop(&descs[i]);
            if (round % 2)
                sdxi_prep_atomic(&descs[i], SDXI_OP_USUB, 8, SDXI_AKEY_SELF,
                                 sdxi_addr(block), 1, 0, 0);
            else
                sdxi_desc_set_csb(&descs[i], sdxi_addr(block));
        }
        ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_SOFTWARE));
        ASSERT_EQ(0, sdxi_client_submit(c, descs, BATCH, NULL, 0));
        while (load(&block->signal) == UINT32_MAX)
            sched_yield();
        variant->remove(&self->page);
        err = sdxi_client_submit(c, descs, 1, NULL, 0) ?: run(c, &fence, 1);
        ASSERT_EQ(-EIO, err);
        ASSERT_EQ(0, sdxi_client_close(c));
    }
}

static sigjmp_buf resume;
static struct sigaction displaced;
static volatile sig_atomic_t inner_calls, outer_calls;
static void *volatile fault_address;

static void inner_handler(int number, siginfo_t *info, void *context)
{
    inner_calls++;
    fault_address = info->si_addr;
    siglongjmp(resume, 1);
}

/* Like a crash reporter, this passes the signal on to the handler before it. */
static void outer_handler(int number, siginfo_t *info, void *context)
{
    outer_calls++;
    displaced.sa_sigaction(number, info, context);
}

static void set_handler(void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | flags};

    sigaction(SIGSEGV, &action, &displaced);
}

static void *fault(void)
{
    static char *forbidden;

    forbidden = map(PAGE, MAP_PRIVATE);
    mprotect(forbidden, PAGE, PROT_NONE);
    if (!sigsetjmp(resume, 1))
        *(volatile char *)forbidden = 1;
    return forbidden;
}

TEST_F(race, the_programs_handlers_get_only_its_own_faults)
{
    void *address;

    set_handler(inner_handler, 0);
    EXPECT_TRUE(survives(&self->page, 8, false));
    set_handler(outer_handler, 0);
    EXPECT_TRUE(survives(&self->page, 8, false));
    EXPECT_EQ(0, inner_calls + outer_calls);

    address = fault();
    EXPECT_EQ(address, fault_address);
    EXPECT_EQ(1, outer_calls);
    EXPECT_EQ(1, inner_calls);
}

enum ending {
    BY_FAULT,
    BY_KILL,
    BY_FAULT_WHILE_IGNORED,
    BY_SECOND_FAULT,
    ENDINGS,
};

TEST_F(race, the_programs_own_fault_still_kills_it)
{
    for (enum ending ending = 0; ending < ENDINGS; ending++) {
        pid_t child = spawn();
        int status;

        if (!child) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            signal(SIGSEGV,
                   ending == BY_FAULT_WHILE_IGNORED ? SIG_IGN : SIG_DFL);
            if (ending == BY_SECOND_FAULT)
                set_handler(inner_handler, SA_RESETHAND);
            if (!survives(&self->page, 8, false))
                _exit(1);
            if (ending == BY_KILL)
                kill(getpid(), SIGSEGV);
            else
                fault();
            if (inner_calls == 1)
                fault();
            _exit(2);
        }
        status = reap(child);
        EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV)
        TH_LOG("ending %d has status 0x%x", ending, status);
    }
}

/* The kernel cannot update a count above 32 bits for the library. */
TEST(a_completion_borrows_from_the_upper_half)
{
    static _Alignas(32) struct sdxi_cst_blk block = {.signal = 0x100000001};
    struct sdxi_desc d[3];
    struct sdxi_client *c;

    for (int i = 0; i < 3; i++) {
        sdxi_prep_nop(&d[i]);
        sdxi_desc_set_csb(&d[i], sdxi_addr(&block));
    }
    ASSERT_EQ(0, sdxi_client_open(&c, NULL, 0, SDXI_CLIENT_SOFTWARE));
    ASSERT_EQ(0, sdxi_client_submit(c, d, 3, NULL, 0));
    EXPECT_TRUE(eventually(load(&block.signal) == 0xfffffffe));
    EXPECT_EQ(0, sdxi_client_close(c));
}

TEST_HARNESS_MAIN
