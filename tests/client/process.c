/* SPDX-License-Identifier: MIT */
/* What real programs do to a library with their threads, fds and limits. */
#include <dirent.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>

#include "common.h"

/* The C library takes this out of the stack of every thread. */
_Thread_local char large_variable[300000];

static struct sdxi_client *open_client(unsigned int flags)
{
    struct sdxi_client *c;

    if (sdxi_client_open(&c, NULL, 0, flags))
        abort();
    return c;
}

/* Makes every kind of fd and thread that the library has, and keeps them. */
static bool use_everything(struct sdxi_client **client, int *grant)
{
    struct sdxi_desc d;
    uint64_t word = 0;

    if (sdxi_client_open(client, NULL, 0, SDXI_CLIENT_EVENTFD))
        return false;
    *grant = sdxi_client_grant_eventfd(
        *client, (int)sdxi_client_query(*client, SDXI_QUERY_EVENT_FD));
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, sdxi_client_attach(*client, *grant),
                     sdxi_addr(&word), 5, 0, 0);
    return !run(*client, &d, 1) && word == 5 && works(*client);
}

static bool everything_works(void)
{
    struct sdxi_client *c;
    int grant;

    return use_everything(&c, &grant) && !sdxi_client_revoke(grant) &&
           !close(grant) && !sdxi_client_close(c);
}

/* Evaluates to the wait status of a child that exits with !condition. */
#define IN_CHILD(condition)            \
    ({                                 \
        pid_t child = spawn();         \
                                       \
        if (!child) {                  \
            alarm(MAX_WAIT_MS / 1000); \
            _exit(!(condition));       \
        }                              \
        reap(child);                   \
    })

static bool leaves_standard_fds_closed(void)
{
    struct sdxi_client *c;
    int grant;

    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    return use_everything(&c, &grant) && !(open_fds() & 7) &&
           !poll_fd(grant, 0);
}

TEST(closed_standard_fds_are_not_reused)
{
    EXPECT_EQ(0, IN_CHILD(leaves_standard_fds_closed()));
}

TEST(fds_above_fd_setsize)
{
    ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE,
                           &(struct rlimit){2 * FD_SETSIZE, 2 * FD_SETSIZE}));
    while (dup(STDOUT_FILENO) < FD_SETSIZE)
        continue;
    EXPECT_TRUE(everything_works());
}

TEST(every_fd_is_closed_on_exec)
{
    uint64_t before = open_fds();
    struct sdxi_client *c;
    int grant;

    ASSERT_TRUE(use_everything(&c, &grant));
    for (int fd = 0; fd < 64; fd++) {
        if (!(before >> fd & 1))
            EXPECT_NE(0, fcntl(fd, F_GETFD));
    }
}

TEST(errno_is_left_alone)
{
    struct sdxi_client *c;

    errno = EDOM;
    EXPECT_EQ(-EINVAL, sdxi_client_open(&c, NULL, 1, 0));
    c = open_client(0);
    EXPECT_EQ(-EBADF, sdxi_client_attach(c, -1));
    EXPECT_EQ(-EBADF, sdxi_client_revoke(-1));
    EXPECT_EQ(-EINVAL, sdxi_client_submit(c, NULL, 0, NULL, 0));
    EXPECT_EQ(0, sdxi_client_close(c));
    EXPECT_TRUE(everything_works());
    EXPECT_EQ(EDOM, errno);
}

static bool survives_a_broken_standard_error(void)
{
    struct sdxi_client *c;
    int fds[2];

    signal(SIGPIPE, SIG_DFL);
    setenv("SDXI_SOFTWARE", "perhaps", 1);
    return !pipe(fds) && !close(fds[0]) && dup2(fds[1], STDERR_FILENO) > 0 &&
           sdxi_client_open(&c, NULL, 0, 0) == -EINVAL;
}

TEST(no_sigpipe)
{
    EXPECT_EQ(0, IN_CHILD(survives_a_broken_standard_error()));
}

static void ignore(int number)
{
}

TEST(signals_interrupt_nothing)
{
    struct itimerval often = {{.tv_usec = 1000}, {.tv_usec = 1000}};

    ASSERT_EQ(
        0, sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL));
    ASSERT_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
    for (int i = 0; i < 10; i++)
        EXPECT_TRUE(everything_works());
    ASSERT_EQ(0, setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}

TEST(a_forked_child_is_told_that_the_client_is_not_its_own)
{
    struct sdxi_client *c = open_client(0);
    struct sdxi_job job = {0};
    struct sdxi_desc nop;

    sdxi_prep_nop(&nop);
    EXPECT_EQ(0, IN_CHILD(sdxi_client_submit(c, &nop, 1, NULL, 0) == -EBADF &&
                          sdxi_client_wait(c, &job, 0) == -EBADF &&
                          sdxi_client_switch(c) == -EBADF &&
                          sdxi_client_grant(c) == -EBADF &&
                          has_reason(c, "parent") && !sdxi_client_close(c)));
    EXPECT_TRUE(works(c));
}

static void *keep_using_everything(void *stop)
{
    while (!load((bool *)stop)) {
        if (!everything_works())
            return "failed";
    }
    return NULL;
}

TEST(fork_while_another_thread_is_in_the_library)
{
    pthread_t thread;
    bool stop = false;
    void *failure;

    ASSERT_EQ(0, pthread_create(&thread, NULL, keep_using_everything, &stop));
    for (int i = 0; i < 10; i++)
        EXPECT_EQ(0, IN_CHILD(everything_works()));
    store(&stop, true);
    ASSERT_EQ(0, pthread_join(thread, &failure));
    EXPECT_EQ(NULL, failure);
}

static void *wait_for_ever(void *client)
{
    static struct sdxi_job job;
    struct sdxi_desc d;

    sdxi_prep_wrt_imm(&d, SDXI_AKEY_SELF, sdxi_addr(map(PAGE, MAP_PRIVATE)),
                      "x", 1);
    pthread_cancel(pthread_self());
    if (!sdxi_client_submit(client, &d, 1, &job, 0))
        sdxi_client_wait(client, &job, SDXI_FOREVER);
    return NULL;
}

TEST(a_wait_can_be_cancelled)
{
    struct sdxi_client *c;
    pthread_t thread;
    uint64_t fds;
    void *result;

    ASSERT_EQ(0, inject("hold:op=WRT_IMM"));
    c = open_client(SDXI_CLIENT_EVENTFD);
    fds = open_fds();
    ASSERT_EQ(0, pthread_create(&thread, NULL, wait_for_ever, c));
    ASSERT_EQ(0, pthread_join(thread, &result));
    EXPECT_EQ(PTHREAD_CANCELED, result);
    EXPECT_EQ(fds, open_fds());
    EXPECT_EQ(0, sdxi_client_close(c));
    EXPECT_EQ(0, inject(""));
}

static void *manage_while_cancelled(void *unused)
{
    struct sdxi_client *c;
    int grant;

    pthread_cancel(pthread_self());
    c = open_client(SDXI_CLIENT_EVENTFD);
    grant = sdxi_client_grant(c);
    if (sdxi_client_detach(c, sdxi_client_attach(c, grant)) ||
        sdxi_client_revoke(grant) || sdxi_client_switch(c) ||
        sdxi_client_reason(c) || sdxi_client_close(c))
        return "failed";
    return NULL;
}

TEST(no_other_call_can_be_cancelled)
{
    pthread_t thread;
    void *result;

    ASSERT_EQ(0, pthread_create(&thread, NULL, manage_while_cancelled, NULL));
    ASSERT_EQ(0, pthread_join(thread, &result));
    EXPECT_EQ(NULL, result);
}

static bool exit_with_everything_open(void (*leave)(void))
{
    struct sdxi_client *c;
    int grant;

    if (use_everything(&c, &grant))
        leave();
    return false;
}

static void leave_by_exit(void)
{
    exit(0);
}

static void leave_by_pthread_exit(void)
{
    pthread_exit(NULL);
}

TEST(exit_with_a_client_open)
{
    EXPECT_EQ(0, IN_CHILD(exit_with_everything_open(leave_by_exit)));
}

TEST(the_process_ends_with_the_programs_last_thread)
{
    pid_t child = spawn();
    int status = -1;

    if (!child)
        _exit(!exit_with_everything_open(leave_by_pthread_exit));
    if (!eventually(waitpid(child, &status, WNOHANG) == child))
        kill(child, SIGKILL);
    EXPECT_EQ(0, status);
}

/* An exit handler may need a deep stack, and Ctrl-C must be able to end it. */
static void check_exit_handler_thread(void)
{
    volatile char deep[MIB];
    sigset_t blocked;

    for (size_t i = sizeof(deep); i; i -= PAGE)
        deep[i - 1] = 0;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    _exit(sigismember(&blocked, SIGUSR1) && !sigismember(&blocked, SIGINT) ? 7
                                                                           : 1);
}

static void leave_with_an_exit_handler(void)
{
    pthread_attr_t attr;
    sigset_t blocked;

    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 4 * MIB);
    pthread_setattr_default_np(&attr);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    atexit(check_exit_handler_thread);
    pthread_exit(NULL);
}

TEST(exit_handlers_run_as_on_the_programs_last_thread)
{
    EXPECT_EQ(W_EXITCODE(7, 0),
              IN_CHILD(exit_with_everything_open(leave_with_an_exit_handler)));
}

static void *outlive_the_main_thread(void *main_thread)
{
    struct sdxi_client *c;

    pthread_join(*(pthread_t *)main_thread, NULL);
    c = open_client(SDXI_CLIENT_SOFTWARE);
    /* This is long enough for the library to look for remaining threads. */
    usleep(250000);
    _exit(works(c) ? 7 : 1);
}

TEST(the_process_does_not_end_before_its_last_thread)
{
    static pthread_t main_thread, thread;
    pid_t child = spawn();

    if (!child) {
        main_thread = pthread_self();
        pthread_create(&thread, NULL, outlive_the_main_thread, &main_thread);
        pthread_exit(NULL);
    }
    EXPECT_EQ(W_EXITCODE(7, 0), reap(child));
}

static void *check_everything(void *unused)
{
    return everything_works() ? NULL : "failed";
}

TEST(a_caller_with_a_small_stack)
{
    pthread_attr_t attr;
    pthread_t thread;
    void *failure;

    pthread_attr_init(&attr);
    ASSERT_EQ(
        0, pthread_attr_setstacksize(&attr, sizeof(large_variable) + 6 * PAGE));
    ASSERT_EQ(0, pthread_create(&thread, &attr, check_everything, NULL));
    ASSERT_EQ(0, pthread_join(thread, &failure));
    EXPECT_EQ(NULL, failure);
}

/* The default size of a stack is what RLIMIT_STACK was at the exec. */
TEST(any_default_stack_size)
{
    static const size_t sizes[] = {4 * PAGE, SIZE_MAX / 4 + 1};
    pthread_attr_t attr;

    pthread_attr_init(&attr);
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        ASSERT_EQ(0, pthread_attr_setstacksize(&attr, sizes[i]));
        ASSERT_EQ(0, pthread_setattr_default_np(&attr));
        EXPECT_TRUE(everything_works());
    }
}

/* The client outlives the privileges that opened it, and is not dumpable. */
TEST(setuid_and_mlockall)
{
    struct sdxi_client *c = open_client(0), *second;
    struct rlimit limit;

    ASSERT_EQ(0, getrlimit(RLIMIT_MEMLOCK, &limit));
    if (limit.rlim_cur > 8 * MIB)
        limit.rlim_cur = 8 * MIB;
    ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
    if (!getuid())
        ASSERT_EQ(0, setuid(65534));
    ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
    ASSERT_EQ(0, mlockall(MCL_FUTURE));

    EXPECT_TRUE(works(c));
    ASSERT_EQ(0, sdxi_client_open(&second, NULL, 0, SDXI_CLIENT_SOFTWARE));
    EXPECT_TRUE(works(second));
}

static void pin_to_this_cpu(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
}

/* The kernel lists threads in order of creation. */
static pid_t newest_thread(void)
{
    DIR *tasks = opendir("/proc/self/task");
    pid_t tid = 0;

    for (struct dirent *entry; (entry = readdir(tasks));)
        tid = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(tasks);
    return tid;
}

static void *open_from_an_idle_thread(void *unused)
{
    pin_to_this_cpu();
    setpriority(PRIO_PROCESS, 0, 19);
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    return open_client(SDXI_CLIENT_SOFTWARE);
}

TEST(the_functions_thread_is_scheduled_like_the_process)
{
    cpu_set_t own, its;
    pthread_t thread;
    void *client;

    ASSERT_EQ(0, pthread_create(&thread, NULL, open_from_an_idle_thread, NULL));
    ASSERT_EQ(0, pthread_join(thread, &client));
    ASSERT_TRUE(works(client));
    ASSERT_EQ(0, sched_getaffinity(0, sizeof(own), &own));
    ASSERT_EQ(0, sched_getaffinity(newest_thread(), sizeof(its), &its));
    EXPECT_TRUE(CPU_EQUAL(&own, &its));
    /* Only a privileged process may raise a thread again. */
    if (!on_software()) {
        EXPECT_EQ(SCHED_OTHER, sched_getscheduler(newest_thread()));
        EXPECT_EQ(getpriority(PRIO_PROCESS, 0),
                  getpriority(PRIO_PROCESS, newest_thread()));
    }
}

/* Real-time scheduling takes privileges that only the guest is sure to have. */
#ifdef IN_GUEST
static bool become_real_time(int priority)
{
    pin_to_this_cpu();
    return !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){priority});
}

/* The poller never sleeps, and never calls the library while it polls. */
static bool polling_ends(struct sdxi_client *c)
{
    static char flag;
    double deadline = now() + 10;
    struct sdxi_desc d;

    sdxi_prep_wrt_imm(&d, SDXI_AKEY_SELF, sdxi_addr(&flag), "x", 1);
    if (sdxi_client_submit(c, &d, 1, NULL, 0))
        return false;
    while (!load(&flag) && now() < deadline)
        continue;
    return load(&flag) && sched_getscheduler(newest_thread()) == SCHED_FIFO;
}

TEST(a_pinned_real_time_poller_starves_nothing)
{
    for (int priority = 10; priority <= 99; priority += 89) {
        struct sdxi_client *c;

        EXPECT_EQ(0, IN_CHILD(become_real_time(priority) &&
                              polling_ends(open_client(SDXI_CLIENT_SOFTWARE))));
        EXPECT_EQ(0, IN_CHILD((c = open_client(SDXI_CLIENT_SOFTWARE)) &&
                              become_real_time(priority) && polling_ends(c)));
    }
}

/* The whole process is confined to one CPU, as by taskset --all-tasks. */
static bool stays_confined(void)
{
    struct sdxi_client *c = open_client(SDXI_CLIENT_SOFTWARE);
    cpu_set_t own, its;

    return become_real_time(10) && !sched_getaffinity(0, sizeof(own), &own) &&
           !sched_setaffinity(newest_thread(), sizeof(own), &own) &&
           polling_ends(c) &&
           !sched_getaffinity(newest_thread(), sizeof(its), &its) &&
           CPU_EQUAL(&own, &its);
}

TEST(a_raised_thread_keeps_to_its_cpus)
{
    EXPECT_EQ(0, IN_CHILD(stays_confined()));
}
#endif

TEST_HARNESS_MAIN
