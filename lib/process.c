/* SPDX-License-Identifier: MIT */
/* The caller's errno and cancellation state, forks, and the standard fds. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "process.h"
#include "sanitizers.h"

unsigned int fork_generation;

static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;

struct caller_state caller_state_save(void)
{
    struct caller_state state = {.saved_errno = errno};

    sanitizer_enter_library();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

void caller_state_restore(const struct caller_state *state)
{
    pthread_setcancelstate(state->cancel_state, NULL);
    sanitizer_leave_library();
    errno = state->saved_errno;
}

void lock_process_state(void)
{
    pthread_mutex_lock(&process_lock);
}

void unlock_process_state(void)
{
    pthread_mutex_unlock(&process_lock);
}

static void begin_child(void)
{
    fork_generation++;
    unlock_process_state();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock_process_state, unlock_process_state, begin_child);
}

int avoid_standard_fds(int fd)
{
    int moved;

    if (fd < 0)
        return -errno;
    if (fd > STDERR_FILENO)
        return fd;
    moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved < 0 ? -EMFILE : moved;
}

int open_socket_pair(int type, int fds[2])
{
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, fds))
        return -errno;
    fds[0] = avoid_standard_fds(fds[0]);
    fds[1] = avoid_standard_fds(fds[1]);
    if (fds[0] >= 0 && fds[1] >= 0)
        return 0;
    for (int i = 0; i < 2; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    return -EMFILE;
}

/* A SIGPIPE that this write raises is taken back before it can be delivered. */
static void write_without_sigpipe(int fd, const char *text)
{
    sigset_t sigpipe, mask, pending;

    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &mask);
    sigpending(&pending);
    if (TEMP_FAILURE_RETRY(write(fd, text, strlen(text))) < 0 &&
        errno == EPIPE && !sigismember(&pending, SIGPIPE))
        sigtimedwait(&sigpipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* This avoids stdio's locks, which a thread may hold while it waits for us. */
void log_line(const char *format, ...)
{
    char text[400], line[sizeof("sdxi-client: \n") + sizeof(text)];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    snprintf(line, sizeof(line), "sdxi-client: %s\n", text);
    write_without_sigpipe(STDERR_FILENO, line);
}
