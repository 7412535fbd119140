/* SPDX-License-Identifier: MIT */
/*
 * The library's ring against a function that takes every liberty that the
 * interface allows and the emulated one does not: it frees slots before it has
 * run them, finishes unfenced work in random order, stores zero in simple mode,
 * and looks no further than the highest doorbell value.
 */
#include <errno.h>
#include <glib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "internal.h"

#define ENTRIES    1031 /* This size is not a power of two. */
#define WINDOW     16
#define INTR_AKEY  2
#define TIMEOUT_MS 60000
#define ROUNDS     100
#define MOST       400 /* A batch has up to this many descriptors. */
#define JOB_WORDS  (sizeof(struct sdxi_job) / sizeof(uint64_t))

#define load(ptr)       __atomic_load_n(ptr, __ATOMIC_ACQUIRE)
#define store(ptr, val) __atomic_store_n(ptr, val, __ATOMIC_RELEASE)

struct mode {
    const char *name;
    bool atomic_completion, interrupts;
};

struct function {
    struct context context; /* Its operations need it to be first. */
    struct sdxi_client client;
    uint64_t doorbell, highest_doorbell;
    int driver_fd; /* Closing this hangs up the context fd. */
    struct sdxi_desc window[WINDOW];
    int in_flight, overtakes, quiesces, quiesce_error;
    bool quit;
    GRand *rand;
    GThread *thread;
};

static void ring(struct context *cxt, sdxi_le64 write_index)
{
    store(&((struct function *)cxt)->doorbell, write_index);
}

static int quiesce(struct context *cxt, unsigned int timeout_ms)
{
    struct function *f = (struct function *)cxt;

    g_atomic_int_inc(&f->quiesces);
    return f->quiesce_error;
}

static uint64_t describe_akey(struct context *cxt, uint16_t akey)
{
    return akey == SDXI_AKEY_SELF ? AKEY_VALID | SPACE_SELF : 0;
}

static void *pointer(uint64_t address)
{
    return GSIZE_TO_POINTER(address);
}

static void hang_up(struct function *f)
{
    if (f->driver_fd >= 0)
        close(f->driver_fd);
    f->driver_fd = -1;
}

/* A copy to address 0 fails. */
static void execute(struct function *f, const struct sdxi_desc *d)
{
    struct sdxi_cst_blk *block = pointer(d->csb_ptr & SDXI_DSC_CSB_PTR);
    bool failed = sdxi_desc_op(d) == SDXI_OP_COPY && !d->addr1;

    if (sdxi_desc_op(d) == SDXI_OP_INTR) {
        g_assert_cmpuint(d->akey0, ==, INTR_AKEY);
        eventfd_write(f->client.event_fd, 1);
    } else if (sdxi_desc_op(d) == SDXI_OP_COPY && !failed) {
        memcpy(pointer(d->addr1), pointer(d->addr0), d->param + 1);
    }

    if (sdxi_desc_op(d) == SDXI_OP_REPCOPY) {
        uint64_t pages = SDXI_GET(SDXI_REPCOPY_NUM, d->num) + 1;

        g_assert_cmpuint(pages * SDXI_PAGE_SIZE, <=, f->client.max_buffer);
        for (uint64_t i = 0; i < pages; i++)
            memcpy(pointer(d->addr1 + i * SDXI_PAGE_SIZE), pointer(d->addr0),
                   SDXI_PAGE_SIZE);
    }

    if (block) {
        g_assert_cmpint(!(d->opcode & SDXI_DSC_CSR), ==,
                        f->client.atomic_completion);
        if (failed)
            store(&block->flags, SDXI_CST_ER);
        if (d->opcode & SDXI_DSC_CSR)
            store(&block->signal, 0);
        else
            __atomic_fetch_sub(&block->signal, 1, __ATOMIC_RELEASE);
    }
    if (failed) {
        store(&f->client.ring->sts.state, SDXI_CXTV_ERR_FN);
        store(&f->quit, true);
        hang_up(f);
    }
}

static bool take_one(struct function *f)
{
    struct ring *ring = f->client.ring;
    uint64_t index = ring->sts.read_index, rung = load(&f->doorbell);
    struct sdxi_desc *slot = &ring->slots[index % ENTRIES];
    uint32_t opcode = load(&slot->opcode);

    f->highest_doorbell = MAX(f->highest_doorbell, rung);
    if (f->in_flight == WINDOW || index >= f->highest_doorbell ||
        !(opcode & SDXI_DSC_VL) || (opcode & SDXI_DSC_FE && f->in_flight))
        return false;

    g_assert_cmpuint(load(&ring->write_index) - index, <=, ENTRIES);
    f->window[f->in_flight++] = *slot;
    store(&slot->opcode, opcode & ~SDXI_DSC_VL);
    store(&ring->sts.read_index, index + 1);
    return true;
}

static bool finish_one(struct function *f)
{
    int chosen;

    if (!f->in_flight)
        return false;
    chosen = g_rand_int_range(f->rand, 0, f->in_flight);
    f->overtakes += chosen > 0;
    execute(f, &f->window[chosen]);
    f->window[chosen] = f->window[--f->in_flight];
    return true;
}

static void take_all(struct function *f)
{
    while (take_one(f))
        continue;
}

static bool step(struct function *f)
{
    take_all(f);
    return finish_one(f);
}

static void *work(void *data)
{
    struct function *f = data;

    while (!load(&f->quit)) {
        if (!step(f))
            g_usleep(20);
    }
    return NULL;
}

static void start(struct function *f)
{
    f->thread = g_thread_new("function", work, f);
}

static void set_up(struct function *f, const void *data)
{
    static const struct context_ops ops = {
        .ring = ring,
        .stop = quiesce,
        .describe_akey = describe_akey,
    };
    const struct mode *mode = data;
    int fds[2];

    g_assert_no_errno(pipe(fds));
    f->driver_fd = fds[1];
    f->rand = g_rand_new_with_seed(1);
    f->context = (struct context){.ops = &ops, .fd = fds[0]};
    f->client = (struct sdxi_client){
        .ring = g_aligned_alloc0(1 + ENTRIES, sizeof(struct ring), CACHE_LINE),
        .entries = ENTRIES,
        .max_buffer = SDXI_BUFFER_BYTES(0),
        .atomic_completion = mode->atomic_completion,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .context = &f->context,
        .event_fd = mode->interrupts ? eventfd(0, 0) : -1,
        .intr_akey = INTR_AKEY,
        .serial = 1,
    };
    f->client.ring->sts.state = SDXI_CXTV_RUN;
}

static void tear_down(struct function *f, G_GNUC_UNUSED const void *mode)
{
    store(&f->quit, true);
    if (f->thread)
        g_thread_join(f->thread);
    hang_up(f);
    close(f->context.fd);
    if (f->client.event_fd >= 0)
        close(f->client.event_fd);
    free_patterns(&f->client);
    g_aligned_free(f->client.ring);
    g_rand_free(f->rand);
}

static int submit_nop(struct function *f, struct sdxi_job *job, int timeout_ms)
{
    struct sdxi_desc nop;

    sdxi_prep_nop(&nop);
    return sdxi_client_submit(&f->client, &nop, 1, job, timeout_ms);
}

static void *submit_batches(void *data)
{
    struct function *f = data;
    uint64_t src[MOST], dst[MOST];
    struct sdxi_desc descs[MOST];
    struct sdxi_job job;

    for (unsigned int round = 0; round < ROUNDS; round++) {
        unsigned int count = 1 + round * 37 % MOST;

        for (unsigned int i = 0; i < count; i++) {
            src[i] = sdxi_addr(&src[i]) * ROUNDS + round;
            sdxi_prep_memcpy(&descs[i], &dst[i], &src[i], sizeof(src[i]));
        }
        g_assert_cmpint(
            sdxi_client_submit(&f->client, descs, count, &job, TIMEOUT_MS), ==,
            0);
        g_assert_cmpint(sdxi_client_wait(&f->client, &job, SDXI_FOREVER), ==,
                        0);
        g_assert_cmpmem(dst, count * sizeof(*dst), src, count * sizeof(*src));
    }
    return NULL;
}

static void test_threads(struct function *f, G_GNUC_UNUSED const void *mode)
{
    GThread *threads[8];

    start(f);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("submitter", submit_batches, f);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    g_assert_cmpint(f->quiesces, ==, 0);
}

/* A job ends with its last result: not with Read_Index, or its last slot. */
static void test_order(struct function *f, G_GNUC_UNUSED const void *mode)
{
    const char src[WINDOW] = "0123456789abcde";
    struct sdxi_desc descs[WINDOW];
    struct sdxi_job job;
    char dst[WINDOW];

    for (int i = 0; i < WINDOW; i++)
        sdxi_prep_memcpy(&descs[i], &dst[i], &src[i], 1);

    for (int round = 0; round < 200; round++) {
        memset(dst, '-', sizeof(dst));
        g_assert_cmpint(sdxi_client_submit(&f->client, descs, WINDOW, &job, 0),
                        ==, 0);
        while (step(f)) {
            g_assert_cmpint(sdxi_client_wait(&f->client, &job, 0), ==,
                            memcmp(dst, src, WINDOW) ? -ETIMEDOUT : 0);
        }
        g_assert_cmpstr(dst, ==, src);
    }
    g_assert_cmpint(f->overtakes, >, 0);
}

static void test_full(struct function *f, G_GNUC_UNUSED const void *mode)
{
    struct sdxi_job job;

    for (int i = 0; i < ENTRIES; i++)
        g_assert_cmpint(submit_nop(f, NULL, 0), ==, 0);
    g_assert_cmpint(submit_nop(f, NULL, 0), ==, -ETIMEDOUT);
    g_assert_cmpint(submit_nop(f, &job, 5), ==, -ETIMEDOUT);
    g_assert_cmpuint(f->client.ring->write_index, ==, ENTRIES);

    start(f);
    g_assert_cmpint(submit_nop(f, &job, SDXI_FOREVER), ==, 0);
    g_assert_cmpint(sdxi_client_wait(&f->client, &job, TIMEOUT_MS), ==, 0);
}

static void test_timeout(struct function *f, G_GNUC_UNUSED const void *mode)
{
    int64_t begun = g_get_monotonic_time();
    struct sdxi_job job;

    /* The context is stopped but not dead, as across a system suspend. */
    f->client.ring->sts.state = SDXI_CXTV_STOP_FN;
    g_assert_cmpint(submit_nop(f, &job, 0), ==, 0);
    g_assert_cmpint(sdxi_client_wait(&f->client, &job, 30), ==, -ETIMEDOUT);
    g_assert_cmpint(g_get_monotonic_time() - begun, >=, 30000);

    start(f);
    g_assert_cmpint(sdxi_client_wait(&f->client, &job, TIMEOUT_MS), ==, 0);
}

static void test_failure(struct function *f, G_GNUC_UNUSED const void *mode)
{
    struct sdxi_job before, failing, after;
    struct sdxi_client *c = &f->client;
    struct sdxi_desc descs[3];

    sdxi_prep_nop(&descs[0]);
    sdxi_prep_memcpy(&descs[1], NULL, "x", 1);
    sdxi_prep_nop(&descs[2]);
    for (int i = 0; i < 3; i++)
        sdxi_desc_set_flags(&descs[i], SDXI_DSC_FE);
    g_assert_cmpint(submit_nop(f, &before, 0), ==, 0);
    g_assert_cmpint(sdxi_client_submit(c, descs, 2, &failing, 0), ==, 0);
    g_assert_cmpint(sdxi_client_submit(c, &descs[2], 1, &after, 0), ==, 0);

    while (!f->quit) {
        take_one(f);
        finish_one(f);
    }
    g_assert_cmpint(sdxi_client_wait(c, &failing, SDXI_FOREVER), ==, -EIO);
    g_assert_cmpint(f->quiesces, >, 0);
    g_assert_cmpint(sdxi_client_wait(c, &after, SDXI_FOREVER), ==, -EIO);
    g_assert_cmpint(sdxi_client_wait(c, &before, SDXI_FOREVER), ==, 0);
    g_assert_cmpint(submit_nop(f, NULL, SDXI_FOREVER), ==, -EIO);

    /* While the function may still write, the job is not given back. */
    f->quiesce_error = -ETIMEDOUT;
    g_assert_cmpint(sdxi_client_wait(c, &after, 0), ==, -ETIMEDOUT);
}

static void *hang_up_soon(void *data)
{
    struct function *f = data;

    g_usleep(20000);
    hang_up(f);
    return NULL;
}

/* A function that is unplugged leaves the state at RUN. */
static void test_hang_up(struct function *f, G_GNUC_UNUSED const void *mode)
{
    struct sdxi_job job;

    g_assert_cmpint(submit_nop(f, &job, 0), ==, 0);
    f->thread = g_thread_new("driver", hang_up_soon, f);
    g_assert_cmpint(sdxi_client_wait(&f->client, &job, SDXI_FOREVER), ==, -EIO);
    g_assert_cmpint(submit_nop(f, NULL, 0), ==, -EIO);
}

static void test_refusals(struct function *f, G_GNUC_UNUSED const void *mode)
{
    static struct sdxi_desc d[ENTRIES];
    void *far = pointer(0x10000000);
    struct sdxi_client *c = &f->client;
    struct sdxi_job job;

    for (int i = 0; i < ENTRIES; i++)
        sdxi_prep_memcpy(&d[i], NULL, NULL, 0);
    g_assert_cmpint(sdxi_desc_op(d), ==, SDXI_OP_NOP);
    g_assert_cmpint(sdxi_client_submit(c, d, 0, &job, 0), ==, -EINVAL);
    g_assert_cmpint(sdxi_client_submit(c, d, ENTRIES / 2 + 1, &job, 0), ==,
                    -EINVAL);

    sdxi_prep_memcpy(&d[1], far, NULL, c->max_buffer + 1);
    g_assert_cmpint(sdxi_client_submit(c, d, 2, NULL, 0), ==, -EINVAL);
    g_assert_nonnull(strstr(explanation(c), "at most 2097152 in one"));
    sdxi_prep_repcopy(&d[1], SDXI_AKEY_SELF, sdxi_addr(far), SDXI_AKEY_SELF, 0,
                      SDXI_PAGE_SIZE, c->max_buffer / SDXI_PAGE_SIZE + 1);
    g_assert_cmpint(sdxi_client_submit(c, d, 2, NULL, 0), ==, -EINVAL);
    g_assert_nonnull(strstr(explanation(c), "at most 2097152 in one"));
    sdxi_prep_atomic(&d[1], SDXI_OP_UADD, 8, SDXI_AKEY_SELF, 8, 1, 0, 0);
    g_assert_cmpint(sdxi_client_submit(c, d, 2, NULL, 0), ==, -EINVAL);
    g_assert_nonnull(strstr(explanation(c), "no atomic operations"));
    sdxi_prep_intr(&d[1], INTR_AKEY);
    g_assert_cmpint(sdxi_client_submit(c, d, 2, NULL, 0), ==, -EINVAL);
    g_assert_nonnull(strstr(explanation(c), "no interrupts"));
    sdxi_prep_memcpy(&d[1], far, pointer(0x1000), c->max_buffer);
    sdxi_desc_set_csb(&d[1], 0x20);
    g_assert_cmpint(sdxi_client_submit(c, d, 2, &job, 0), ==, -EINVAL);
    g_assert_cmpuint(c->ring->write_index, ==, 0);

    g_assert_cmpint(sdxi_client_submit(c, d, ENTRIES / 2, NULL, 0), ==, 0);
    g_assert_cmpuint(c->ring->slots[1].csb_ptr, ==, 0x20);
}

/* With a small max_buffer, one fill needs more slots than the ring has. */
static void test_long_fill(struct function *f, G_GNUC_UNUSED const void *mode)
{
    const size_t len = 3 * ENTRIES * SDXI_PAGE_SIZE + 5;
    g_autofree char *bytes = g_malloc0(len + 2);
    struct sdxi_job job;

    f->client.max_buffer = 2 * SDXI_PAGE_SIZE;
    start(f);
    g_assert_cmpint(sdxi_client_fill(&f->client, SDXI_AKEY_SELF,
                                     sdxi_addr(bytes + 1), 'x', len, 0, &job,
                                     0),
                    ==, 0);
    g_assert_cmpint(sdxi_client_wait(&f->client, &job, TIMEOUT_MS), ==, 0);
    g_assert_cmpuint(strspn(bytes + 1, "x"), ==, len);
    g_assert_cmpint(bytes[0] | bytes[len + 1], ==, 0);
}

/* Wherever malloc() may put a job, the function writes nothing outside it. */
static void test_alignment(struct function *f, G_GNUC_UNUSED const void *mode)
{
    for (int at = 1; at <= 4; at++) {
        uint64_t words[JOB_WORDS + 6];
        struct sdxi_job *job = (struct sdxi_job *)&words[at];

        memset(words, 0xff, sizeof(words));
        g_assert_cmpint(submit_nop(f, job, 0), ==, 0);
        while (step(f))
            continue;
        g_assert_cmpint(sdxi_client_wait(&f->client, job, 0), ==, 0);
        g_assert_cmphex(words[at - 1], ==, UINT64_MAX);
        g_assert_cmphex(words[at + JOB_WORDS], ==, UINT64_MAX);
    }
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"atomic-poll", true, false},
        {"atomic-eventfd", true, true},
        {"simple-poll", false, false},
        {"simple-eventfd", false, true},
    };
    static const struct {
        const char *name;
        void (*run)(struct function *f, const void *mode);
    } tests[] = {
        {"order", test_order},         {"full", test_full},
        {"timeout", test_timeout},     {"failure", test_failure},
        {"hang-up", test_hang_up},     {"refusals", test_refusals},
        {"threads", test_threads},     {"alignment", test_alignment},
        {"long-fill", test_long_fill},
    };

    g_test_init(&argc, &argv, NULL);
    for (size_t m = 0; m < G_N_ELEMENTS(modes); m++) {
        for (size_t t = 0; t < G_N_ELEMENTS(tests); t++) {
            g_autofree char *path =
                g_strdup_printf("/%s/%s", modes[m].name, tests[t].name);

            g_test_add(path, struct function, &modes[m], set_up, tests[t].run,
                       tear_down);
        }
    }
    return g_test_run();
}
