/* SPDX-License-Identifier: MIT */
/* What is particular to the software function: it shares a process. */
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common.h"

FIXTURE(software)
{
    struct sdxi_client *client;
    int log;
};

FIXTURE_SETUP(software)
{
    ASSERT_EQ(0, clearenv());
    self->log = memfd_create("log", 0);
}

FIXTURE_TEARDOWN(software)
{
    EXPECT_EQ(0, sdxi_client_close(self->client));
}

static int open_software(struct sdxi_client **c)
{
    return sdxi_client_open(c, NULL, 0, SDXI_CLIENT_SOFTWARE);
}

static bool has_logged(int log, const char *text)
{
    char all[4096] = "";

    return pread(log, all, sizeof(all) - 1, 0) > 0 && strstr(all, text);
}

/* Evaluates to the call's result, and keeps its standard error in the log. */
#define LOGGED(call)                    \
    ({                                  \
        int saved = dup(STDERR_FILENO); \
        int result;                     \
                                        \
        dup2(self->log, STDERR_FILENO); \
        result = (call);                \
        dup2(saved, STDERR_FILENO);     \
        close(saved);                   \
        result;                         \
    })

TEST_F(software, is_never_a_fallback)
{
    static const char *const off[] = {"", "0", "off", "No", "false", " N "};
    static const char *const on[] = {"1", "on", "YES", "true", "1\r", " y"};

    EXPECT_EQ(-ENOENT, sdxi_client_open(&self->client, "/dev/sdxi99", 0, 0));
    for (size_t i = 0; i < ARRAY_SIZE(on); i++) {
        EXPECT_EQ(0, sdxi_client_close(self->client));
        setenv("SDXI_SOFTWARE", off[i], 1);
        EXPECT_EQ(-ENOENT,
                  sdxi_client_open(&self->client, "/dev/sdxi99", 0, 0));
        setenv("SDXI_SOFTWARE", on[i], 1);
        ASSERT_EQ(0, sdxi_client_open(&self->client, "/dev/sdxi99", 0, 0));
        EXPECT_EQ(1, sdxi_client_query(self->client, SDXI_QUERY_SOFTWARE));
    }
}

TEST_F(software, names_a_bad_setting)
{
    static const char *const bad[][2] = {
        {"SDXI_SOFTWARE", "10"},  {"SDXI_STRICT", "very"},
        {"SDXI_REORDER", "-1"},   {"SDXI_REORDER", "1x"},
        {"SDXI_INJECT", "break"}, {"SDXI_REORDER", "99999999999999999999"},
    };
    uint64_t fds = open_fds();

    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        setenv("SDXI_SOFTWARE", "1", 1);
        setenv(bad[i][0], bad[i][1], 1);
        EXPECT_EQ(-EINVAL, LOGGED(sdxi_client_open(&self->client, NULL, 0, 0)));
        EXPECT_TRUE(has_logged(self->log, sdxi_client_reason(NULL)));
        EXPECT_TRUE(has_logged(self->log, bad[i][0]));
        EXPECT_TRUE(has_logged(self->log, bad[i][1]));
        unsetenv(bad[i][0]);
    }
    EXPECT_TRUE(is_tidy(fds));
}

TEST_F(software, logs_a_failure)
{
    struct sdxi_desc d;

    ASSERT_EQ(0, open_software(&self->client));
    sdxi_prep_wrt_imm(&d, SDXI_AKEY_SELF, 7, "x", 1);
    EXPECT_EQ(-EIO, LOGGED(run(self->client, &d, 1)));
    EXPECT_NE(NULL, strstr(sdxi_client_reason(self->client), " at 0x7 "));
    EXPECT_TRUE(has_logged(self->log, sdxi_client_reason(self->client)));
}

TEST_F(software, strict_finds_a_missing_fence)
{
    char a[8] = "chained", b[8], c[8];
    struct sdxi_desc d[2];

    setenv("SDXI_STRICT", "1", 1);
    ASSERT_EQ(0, LOGGED(open_software(&self->client)));
    sdxi_prep_copy(&d[0], SDXI_AKEY_SELF, sdxi_addr(b), SDXI_AKEY_SELF,
                   sdxi_addr(a), sizeof(a));
    sdxi_prep_copy(&d[1], SDXI_AKEY_SELF, sdxi_addr(c), SDXI_AKEY_SELF,
                   sdxi_addr(b), sizeof(b));
    EXPECT_EQ(0, LOGGED(run(self->client, d, 2)));
    EXPECT_TRUE(has_logged(self->log, "strict: error missing-fence: "));
}

TEST_F(software, strict_warns_of_a_reserved_bit)
{
    struct sdxi_desc d;

    setenv("SDXI_STRICT", "ON", 1);
    ASSERT_EQ(0, LOGGED(open_software(&self->client)));
    EXPECT_TRUE(LOGGED(works(self->client)));
    EXPECT_FALSE(has_logged(self->log, ""));

    sdxi_prep_nop(&d);
    d.data[0] = 1;
    EXPECT_EQ(0, LOGGED(run(self->client, &d, 1)));
    EXPECT_TRUE(
        has_logged(self->log, "sdxi-client: strict: error reserved-bit: "));
    EXPECT_EQ(NULL, sdxi_client_reason(self->client));

    EXPECT_EQ(0, LOGGED(run(self->client, &d, 1)));
    EXPECT_EQ(0, LOGGED(sdxi_client_close(self->client)));
    self->client = NULL;
    EXPECT_TRUE(has_logged(self->log, "repeats that were not shown: 1"));
}

static bool runs_in_order(struct sdxi_client *c)
{
    uint64_t counter = 0, old[64];
    struct sdxi_desc d[64];
    bool ordered;

    for (int i = 0; i < 64; i++)
        sdxi_prep_atomic(&d[i], SDXI_OP_UADD, 8, SDXI_AKEY_SELF,
                         sdxi_addr(&counter), 1, 0, sdxi_addr(&old[i]));
    ordered = !run(c, d, 64);
    for (int i = 0; i < 64; i++)
        ordered &= old[i] == i;
    return ordered;
}

TEST_F(software, reorders_when_asked)
{
    setenv("SDXI_REORDER", "Off", 1);
    ASSERT_EQ(0, open_software(&self->client));
    EXPECT_TRUE(runs_in_order(self->client));
    EXPECT_EQ(0, sdxi_client_close(self->client));

    setenv("SDXI_REORDER", "0x10", 1);
    ASSERT_EQ(0, open_software(&self->client));
    EXPECT_FALSE(runs_in_order(self->client));
    EXPECT_TRUE(works(self->client));
}

TEST_F(software, is_the_worst_case_when_asked)
{
    setenv("SDXI_WORST_CASE", "7", 1);
    ASSERT_EQ(0, open_software(&self->client));
    EXPECT_FALSE(runs_in_order(self->client));
    EXPECT_TRUE(works(self->client));
}

TEST_F(software, a_function_error_ends_the_wait)
{
    setenv("SDXI_INJECT", "fatal:op=COPY", 1);
    ASSERT_EQ(0, open_software(&self->client));
    EXPECT_FALSE(works(self->client));
    EXPECT_STREQ("the function is in GSV_ERROR",
                 sdxi_client_reason(self->client));
}

TEST_F(software, close_does_not_wait_for_a_delay)
{
    struct sdxi_job job;
    struct sdxi_desc d;

    setenv("SDXI_INJECT", "delay:time=3600s", 1);
    ASSERT_EQ(0, open_software(&self->client));
    sdxi_prep_nop(&d);
    ASSERT_EQ(0, sdxi_client_submit(self->client, &d, 1, &job, 0));
    EXPECT_EQ(-ETIMEDOUT, sdxi_client_wait(self->client, &job, 20));
}

/* Time on a CPU, of every thread but the caller. */
static long others_ns(void)
{
    struct timespec all, own;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    return (all.tv_sec - own.tv_sec) * 1000000000 + all.tv_nsec - own.tv_nsec;
}

/* A thread that spins shows in the time, and one that polls in the switches. */
static bool others_sleep(void)
{
    struct rusage before, after;
    long begun = others_ns();

    getrusage(RUSAGE_SELF, &before);
    usleep(200000);
    getrusage(RUSAGE_SELF, &after);
    return after.ru_nvcsw - before.ru_nvcsw <= 1 &&
           others_ns() - begun < 100000;
}

TEST_F(software, idle_it_uses_no_cpu)
{
    ASSERT_EQ(0, open_software(&self->client));
    ASSERT_TRUE(works(self->client));
    EXPECT_TRUE(eventually(others_sleep()));
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    signals++;
}

TEST_F(software, leaves_signals_alone)
{
    struct sigaction before[NSIG] = {0}, after;
    struct sdxi_desc d;
    sigset_t usr1;

    signal(SIGUSR1, count_signal);
    for (int i = 1; i < NSIG; i++)
        sigaction(i, NULL, &before[i]);
    ASSERT_EQ(0, open_software(&self->client));
    ASSERT_TRUE(works(self->client));
    for (int i = 1; i < NSIG; i++) {
        if (!sigaction(i, NULL, &after))
            EXPECT_TRUE(after.sa_handler == before[i].sa_handler);
    }

    /* A signal that the program blocks stays pending. */
    sigemptyset(&usr1);
    sigaddset(&usr1, SIGUSR1);
    ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &usr1, NULL));
    ASSERT_EQ(0, kill(getpid(), SIGUSR1));
    ASSERT_TRUE(works(self->client));

    signal(SIGSEGV, count_signal);
    sdxi_prep_atomic(&d, SDXI_OP_UADD, 8, SDXI_AKEY_SELF, 8, 1, 0, 0);
    EXPECT_EQ(-EIO, run(self->client, &d, 1));
    EXPECT_EQ(0, signals);
}

static void *outlive_main(void *client)
{
    char state = 0;

    while (state != 'Z') {
        FILE *stat = fopen("/proc/self/stat", "r");

        if (!stat || fscanf(stat, "%*d %*s %c", &state) != 1)
            _exit(2);
        fclose(stat);
    }
    _exit(!works(client));
}

TEST_F(software, outlives_the_first_thread)
{
    pid_t child = spawn();
    pthread_t thread;

    if (!child) {
        struct sdxi_client *c;

        if (open_software(&c) || pthread_create(&thread, NULL, outlive_main, c))
            _exit(2);
        syscall(SYS_exit, 0);
    }
    EXPECT_EQ(0, reap(child));
}

TEST_F(software, runs_out_of_fds_cleanly)
{
    uint64_t fds = open_fds();
    int err = -EMFILE;
    struct rlimit limit, usual;

    ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &usual));
    limit = (struct rlimit){lowest_free_fd(), usual.rlim_max};
    for (; err; limit.rlim_cur++) {
        ASSERT_EQ(-EMFILE, err);
        ASSERT_TRUE(is_tidy(fds));
        ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
        err = sdxi_client_open(&self->client, NULL, 0,
                               SDXI_CLIENT_SOFTWARE | SDXI_CLIENT_EVENTFD);
        if (!err)
            EXPECT_EQ(-EMFILE, sdxi_client_switch(self->client));
        ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &usual));
    }
    EXPECT_TRUE(works(self->client));
}

TEST_HARNESS_MAIN
