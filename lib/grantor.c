/* SPDX-License-Identifier: MIT */
/*
 * The grantor's side of a software grant: see grant.h. The lock covers the list
 * and every change to a grant's fds, so that a forked child can close them all.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "fault-guard.h"
#include "grant.h"
#include "memory.h"

#define MAX_ATTACHMENTS 1024

/* The thread's end has this abstract name, which marks a socket as a grant. */
#define NAME_PREFIX "sdxi-grant-"

struct grant {
    struct grant *next;
    struct thread thread;
    struct watched_fd given; /* The grant fd that the program was given. */
    int event_fd;            /* A copy of the program's eventfd, or -1. */
    unsigned int count;
    /* The thread's end of the grant fd comes first, and then the channels. */
    struct pollfd fds[1 + MAX_ATTACHMENTS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_ended = PTHREAD_COND_INITIALIZER;
static struct grant *grants;

static struct grant **find_grant(uint64_t cookie)
{
    struct grant **link = &grants;

    while (*link && (*link)->given.cookie != cookie)
        link = &(*link)->next;
    return link;
}

static void free_grant(struct grant **link)
{
    struct grant *g = *link;

    *link = g->next;
    while (g->count)
        close(g->fds[--g->count].fd);
    if (g->event_fd >= 0)
        close(g->event_fd);
    free(g);
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child that kept the fds would hide the grantor's exit from receivers. */
static void forget_in_child(void)
{
    while (grants)
        free_grant(&grants);
    pthread_cond_init(&one_ended, NULL);
    drop_lock();
}

static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, forget_in_child);
}

/* Sets the outcome. Returns null, or why the word cannot be written. */
static const char *swap_word(struct grant_message *m, pid_t tid)
{
    const char *why = memory_begin_atomic(tid, m->addr, m->len);
    enum guarded_result result;

    if (why)
        return why;
    result = guarded_swap(m->addr, m->len, &m->expected, m->data);
    fault_guard_disarm();
    m->code = result == GUARDED_DONE ? GRANT_DONE : GRANT_CHANGED;
    return result == GUARDED_FAULT ? GUARDED_FAULT_REASON : NULL;
}

static bool is_well_formed(const struct grant_message *m, ssize_t received)
{
    if (received < (ssize_t)GRANT_HEADER_BYTES || m->len > sizeof(m->data))
        return false;
    if (m->code == GRANT_SWAP &&
        ((m->len != 4 && m->len != 8) || m->addr % m->len))
        return false;
    return m->code <= GRANT_INTERRUPT &&
           received - GRANT_HEADER_BYTES ==
               (m->code == GRANT_READ ? 0 : m->len);
}

/* Answers one request without waiting. Returns false to drop the channel. */
static bool serve_request(const struct grant *g, int channel, pid_t tid)
{
    struct grant_message m;
    size_t len = 0;
    const char *why;

    if (!is_well_formed(&m, recv(channel, &m, sizeof(m), MSG_DONTWAIT)))
        return false;

    if (!is_still_open(g->given)) {
        why = "the grant has ended";
    } else if (m.code == GRANT_INTERRUPT) {
        why = eventfd_write(g->event_fd, 1) ? "the eventfd refuses" : NULL;
        m.code = GRANT_DONE;
    } else if (m.code == GRANT_SWAP) {
        why = swap_word(&m, tid);
    } else {
        why =
            memory_transfer(tid, m.addr, m.data, m.len, m.code == GRANT_WRITE);
        len = m.code == GRANT_READ ? m.len : 0;
        m.code = GRANT_DONE;
    }
    if (why) {
        m.code = GRANT_FAILED;
        len = snprintf(m.data, sizeof(m.data), "%s", why) + 1;
    }
    return send(channel, &m, GRANT_HEADER_BYTES + len,
                MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static void accept_channel(struct grant *g)
{
    struct grant_reply reply = {
        .error = g->count > MAX_ATTACHMENTS ? ENOSPC : 0,
        .interrupts = g->event_fd >= 0,
    };
    struct fd_message m;
    struct cmsghdr *rights;
    int channel;

    fd_message_init(&m);
    /* Exactly one fd fits, so none can arrive unseen. */
    m.header.msg_controllen = CMSG_LEN(sizeof(channel));
    if (recvmsg(g->fds[0].fd, &m.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return;
    rights = CMSG_FIRSTHDR(&m.header);
    if (!rights || rights->cmsg_type != SCM_RIGHTS)
        return;
    memcpy(&channel, CMSG_DATA(rights), sizeof(channel));
    channel = avoid_standard_fds(channel);
    if (channel < 0)
        return;

    send(channel, &reply, sizeof(reply), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (reply.error)
        close(channel);
    else
        g->fds[g->count++] = (struct pollfd){channel, POLLIN, 0};
}

static bool has_ended(const struct grant *g)
{
    return g->fds[0].revents & ~POLLIN || !is_still_open(g->given);
}

static void serve_grant(void *data)
{
    struct grant *g = data;
    pid_t tid = gettid();

    while (TEMP_FAILURE_RETRY(poll(g->fds, g->count, -1)) > 0 &&
           !has_ended(g)) {
        for (unsigned int i = g->count - 1; i > 0; i--) {
            if (!g->fds[i].revents || serve_request(g, g->fds[i].fd, tid))
                continue;
            take_lock();
            close(g->fds[i].fd);
            g->fds[i] = g->fds[--g->count];
            drop_lock();
        }
        if (g->fds[0].revents) {
            take_lock();
            accept_channel(g);
            drop_lock();
        }
    }

    take_lock();
    free_grant(find_grant(g->given.cookie));
    pthread_cond_broadcast(&one_ended);
    drop_lock();
}

/* The socket's name is random, so that nobody can take it first. */
static int name_socket(int fd)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    uint64_t salt;
    int len;

    if (getrandom(&salt, sizeof(salt), GRND_INSECURE) < 0)
        return -errno;
    len = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1,
                   NAME_PREFIX "%" PRIx64, salt);
    return bind(fd, (struct sockaddr *)&name,
                offsetof(struct sockaddr_un, sun_path) + 1 + len)
               ? -errno
               : 0;
}

bool is_software_grant(int fd)
{
    struct sockaddr_un name = {0};
    socklen_t len = sizeof(name);

    return !getpeername(fd, (struct sockaddr *)&name, &len) &&
           name.sun_family == AF_UNIX &&
           !memcmp(name.sun_path, "\0" NAME_PREFIX, sizeof(NAME_PREFIX));
}

/* Like every anonymous inode, an eventfd has no file type. */
static int keep_eventfd(struct grant *g, int fd)
{
    struct stat file;

    if (fstat(fd, &file))
        return -errno;
    if (file.st_mode & S_IFMT || eventfd_write(fd, 0))
        return -EINVAL;
    g->event_fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return g->event_fd < 0 ? -errno : 0;
}

static int create_locked(int event_fd)
{
    struct grant *g;
    int fds[2], err;

    g = calloc(1, sizeof(*g));
    err = g ? open_socket_pair(SOCK_SEQPACKET, fds) : -ENOMEM;
    if (err) {
        free(g);
        return err;
    }
    g->given = (struct watched_fd){fds[0], socket_cookie(fds[0])};
    g->fds[g->count++] = (struct pollfd){fds[1], POLLIN, 0};
    g->event_fd = -1;
    g->thread =
        (struct thread){.name = "sdxi-grant", .work = serve_grant, .data = g};
    g->next = grants;
    grants = g;

    err = g->given.cookie ? name_socket(fds[1]) : -errno;
    if (!err && event_fd >= 0)
        err = keep_eventfd(g, event_fd);
    if (!err)
        err = thread_start(&g->thread);
    if (err) {
        free_grant(&grants);
        close(fds[0]);
        return err;
    }
    pthread_detach(g->thread.id);
    return fds[0];
}

int grant_create(int event_fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int fd;

    pthread_once(&once, watch_forks);
    take_lock();
    fd = create_locked(event_fd);
    drop_lock();
    return fd;
}

pid_t grantor_pid(int fd)
{
    struct ucred grantor = {0};
    socklen_t len = sizeof(grantor);

    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &grantor, &len);
    return grantor.pid;
}

int grant_revoke(int fd)
{
    uint64_t cookie = socket_cookie(fd);

    if (grantor_pid(fd) != getpid())
        return -EPERM;

    shutdown(fd, SHUT_RDWR);
    take_lock();
    while (*find_grant(cookie))
        pthread_cond_wait(&one_ended, &lock);
    drop_lock();
    return 0;
}
