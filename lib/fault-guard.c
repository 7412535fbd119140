/* SPDX-License-Identifier: MIT */
/*
 * Signal handlers belong to the whole process, so the guard is a wrapper around
 * whatever the program has set for SIGSEGV and SIGBUS. It takes only the fault
 * of a guarded access, and passes every other signal on.
 *
 * The program may set a new handler at any time, so each arming looks, and
 * wraps that one too. The new handler may itself pass signals on to the wrapper
 * that it replaced. Each wrapped action therefore has a wrapper function of its
 * own, which keeps such a chain from becoming a loop. A wrapper is never
 * removed, since that would race with the program's own calls of sigaction().
 */
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include "fault-guard.h"
#include "process.h"

#define WRAPPERS 16

/* The process lock covers additions. An entry never changes once it is used. */
static struct sigaction wrapped[WRAPPERS];
static int wrapped_count;

/*
 * During a guarded access, this holds the thread's sigjmp_buf. It is a key,
 * because the first use of a thread-local variable may allocate memory.
 */
static pthread_key_t recovery_key;
static bool has_recovery_key;

__attribute__((constructor)) static void create_recovery_key(void)
{
    has_recovery_key = !pthread_key_create(&recovery_key, NULL);
}

/* Only the kernel gives a positive code, which means that an access faulted. */
static bool is_fault(const siginfo_t *info)
{
    return info->si_code > 0 &&
           !(info->si_signo == SIGBUS && info->si_code == BUS_MCEERR_AO);
}

/* Does what the kernel would have done with the program's own action. */
static void pass_on(const struct sigaction *action, int number, siginfo_t *info,
                    void *context)
{
    static const struct sigaction default_action = {.sa_handler = SIG_DFL};

    if (action->sa_handler == SIG_IGN && !is_fault(info))
        return;
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        /* A fault comes again on return, and then gives a true core dump. */
        sigaction(number, &default_action, NULL);
        if (!is_fault(info))
            raise(number);
        return;
    }

    if (action->sa_flags & SA_RESETHAND)
        sigaction(number, &default_action, NULL);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
}

static void handle(int wrapper, int number, siginfo_t *info, void *context)
{
    sigjmp_buf *recovery = pthread_getspecific(recovery_key);

    if (recovery && is_fault(info))
        siglongjmp(*recovery, 1);
    pass_on(&wrapped[wrapper], number, info, context);
}

/* clang-format off */
#define FOR_EACH_WRAPPER(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) \
    X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
/* clang-format on */

#define DEFINE_WRAPPER(n)                                               \
    static void wrapper_##n(int number, siginfo_t *info, void *context) \
    {                                                                   \
        handle(n, number, info, context);                               \
    }
#define LIST_WRAPPER(n) wrapper_##n,

FOR_EACH_WRAPPER(DEFINE_WRAPPER)

static void (*const wrappers[WRAPPERS])(int, siginfo_t *, void *) = {
    FOR_EACH_WRAPPER(LIST_WRAPPER)};

static bool is_wrapper(const struct sigaction *action)
{
    for (int i = 0; i < WRAPPERS; i++) {
        if (action->sa_sigaction == wrappers[i])
            return action->sa_flags & SA_SIGINFO;
    }
    return false;
}

/* The mask does not count, as the kernel applies it and pass_on() does not. */
static bool is_same_action(const struct sigaction *a, const struct sigaction *b)
{
    return a->sa_handler == b->sa_handler &&
           !((a->sa_flags ^ b->sa_flags) & (SA_SIGINFO | SA_RESETHAND));
}

/* Replaces an action with its wrapper. Returns false if none is left. */
static bool wrap(struct sigaction *action)
{
    int i = 0;

    while (i < wrapped_count && !is_same_action(&wrapped[i], action))
        i++;
    if (i == WRAPPERS)
        return false;
    if (i == wrapped_count)
        wrapped[wrapped_count++] = *action;
    action->sa_sigaction = wrappers[i];
    action->sa_flags = (action->sa_flags | SA_SIGINFO) & ~SA_RESETHAND;
    return true;
}

/*
 * The program may set an action between our look and our change. We then find
 * that we have replaced the newer one, and go round again with that.
 */
static bool install_locked(int number)
{
    struct sigaction in_place, wanted, replaced;
    bool guarded;

    sigaction(number, NULL, &in_place);
    for (wanted = in_place;; wanted = replaced) {
        guarded = is_wrapper(&wanted) || wrap(&wanted);
        sigaction(number, &wanted, &replaced);
        if (is_same_action(&replaced, &in_place))
            return guarded;
        in_place = wanted;
    }
}

static bool install(int number)
{
    struct sigaction current;
    bool guarded;

    sigaction(number, NULL, &current);
    if (is_wrapper(&current))
        return true;
    lock_process_state();
    guarded = install_locked(number);
    unlock_process_state();
    return guarded;
}

static void mask_faults(int how)
{
    sigset_t faults;

    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(how, &faults, NULL);
}

const char *fault_guard_arm(void)
{
    /* The first value that a thread gives a key may need memory. */
    if (!has_recovery_key || pthread_setspecific(recovery_key, &recovery_key))
        return "no thread-specific key is left for the fault handler";
    pthread_setspecific(recovery_key, NULL);
    if (!install(SIGSEGV) || !install(SIGBUS))
        return "the program has had too many different fault handlers";
    mask_faults(SIG_UNBLOCK);
    return NULL;
}

void fault_guard_disarm(void)
{
    mask_faults(SIG_BLOCK);
}

union word {
    uint32_t narrow;
    uint64_t wide;
};

/* Loads into value if desired is null, and else swaps if value is in place. */
static bool access_word(void *ptr, size_t len, union word *value,
                        const union word *desired)
{
    uint32_t *narrow = ptr;
    uint64_t *wide = ptr;

    if (desired && len == sizeof(*narrow))
        return __sync_bool_compare_and_swap(narrow, value->narrow,
                                            desired->narrow);
    if (desired)
        return __sync_bool_compare_and_swap(wide, value->wide, desired->wide);
    if (len == sizeof(*narrow))
        value->narrow = __atomic_load_n(narrow, __ATOMIC_RELAXED);
    else
        value->wide = __atomic_load_n(wide, __ATOMIC_RELAXED);
    return true;
}

static enum guarded_result guard(uint64_t addr, size_t len, union word *value,
                                 const union word *desired)
{
    volatile enum guarded_result result = GUARDED_FAULT;
    sigjmp_buf recovery;

    if (!sigsetjmp(recovery, 0)) {
        pthread_setspecific(recovery_key, &recovery);
        result = access_word((void *)(uintptr_t)addr, len, value, desired)
                     ? GUARDED_DONE
                     : GUARDED_CHANGED;
    }
    pthread_setspecific(recovery_key, NULL);
    return result;
}

enum guarded_result guarded_load(uint64_t addr, size_t len, void *value)
{
    union word word = {0};
    enum guarded_result result = guard(addr, len, &word, NULL);

    memcpy(value, &word, len);
    return result;
}

enum guarded_result guarded_swap(uint64_t addr, size_t len,
                                 const void *expected, const void *desired)
{
    union word old = {0}, new = {0};

    memcpy(&old, expected, len);
    memcpy(&new, desired, len);
    return guard(addr, len, &old, &new);
}
