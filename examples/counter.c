/* SPDX-License-Identifier: MIT */
/*
 * A shared counter: threads add to it with the CPU and, through one ring and
 * with no lock, with the function. No addition is lost.
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include <sdxi/client.h>

#define THREADS 4
#define ROUNDS  50
#define BATCH   100

static struct sdxi_client *client;
static _Alignas(8) atomic_ullong counter;

static void check(int result, const char *what)
{
    if (result < 0)
        errx(1, "%s: %s", what,
             sdxi_client_reason(client) ?: strerror(-result));
}

/*
 * Keeps the CPU at the counter for as long as the function is. If either side's
 * updates were not atomic, they would now overwrite those of the other.
 */
static int contend_until_done(struct sdxi_job *job)
{
    int result;

    while ((result = sdxi_client_wait(client, job, 0)) == -ETIMEDOUT) {
        for (int i = 0; i < 1000; i++) {
            atomic_fetch_add(&counter, 1);
            atomic_fetch_sub(&counter, 1);
        }
        sched_yield();
    }
    return result;
}

static void *count(void *unused)
{
    struct sdxi_desc adds[BATCH];
    struct sdxi_job job;

    for (int i = 0; i < BATCH; i++) {
        sdxi_prep_atomic(&adds[i], SDXI_OP_UADD, sizeof(counter),
                         SDXI_AKEY_SELF, sdxi_addr(&counter), 1, 0, 0);
    }
    for (int round = 0; round < ROUNDS; round++) {
        check(sdxi_client_submit(client, adds, BATCH, &job, SDXI_FOREVER),
              "submit");
        for (int i = 0; i < BATCH; i++)
            atomic_fetch_add(&counter, 1);
        check(contend_until_done(&job), "wait");
    }
    return unused;
}

int main(void)
{
    const unsigned long long expected = 2ULL * THREADS * ROUNDS * BATCH;
    pthread_t threads[THREADS];

    check(sdxi_client_open(&client, NULL, 0, 0), "open");
    if (!(sdxi_client_query(client, SDXI_QUERY_GROUPS) &
          (SDXI_OPB_ATOMIC | SDXI_OPB_MIN_ATOMIC)))
        errx(1, "no atomics: is the function behind a PCIe root port?");

    for (int i = 0; i < THREADS; i++)
        check(-pthread_create(&threads[i], NULL, count, NULL), "thread");
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    sdxi_client_close(client);

    printf("counted %llu of %llu\n", atomic_load(&counter), expected);
    return counter != expected;
}
