// SPDX-License-Identifier: MIT
/*
 * supervisor [-r ROOT] [-C FOLDER] [-e NAME=VALUE]... -- COMMAND...
 *
 * The guest's first process, once init has set the guest up. It runs the
 * command with pipes to the host's streams, reaps orphans, and reports the end
 * of the command. sdxivm/guest/streams.py is the other end of the ports. The
 * options give the command its root, its current folder and its environment.
 *
 * The streams are relayed by threads of process 1, which neither the command
 * nor the out-of-memory killer can kill.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PORTS "/dev/virtio-ports/"

/* Linux's virtio console takes at most this much in one write. */
#define CHUNK           (32 << 10)
/* The processes that the command leaves behind have this long to die. */
#define KILL_TIMEOUT_MS 10000
#define KILL_POLL_MS    5

struct stream {
    int port;
    /* A pipe joins the supervisor to the command. */
    int our_end;
    int command_end;
    unsigned long long bytes;
    pthread_t thread;
};

/* This pipe is closed when no more output will be written. */
static int finished[2];

/* The kernel panics if process 1 exits, and the host then shows the console. */
static int check(int result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

/* Returns false at the end of the data, or if nobody takes it. */
static bool copy_chunk(int from, int to, unsigned long long *bytes)
{
    char buffer[CHUNK];
    ssize_t length = TEMP_FAILURE_RETRY(read(from, buffer, sizeof(buffer)));

    for (ssize_t done = 0; done < length;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(to, buffer + done, length - done));

        if (written >= 0) {
            done += written;
            *bytes += written;
        } else if (errno != ENOMEM) {
            return false;
        }
    }
    return length > 0;
}

static void *relay_input(void *opaque)
{
    struct stream *stream = opaque;

    while (copy_chunk(stream->port, stream->our_end, &stream->bytes))
        continue;
    close(stream->our_end);
    return NULL;
}

/* Stops at an empty pipe too, since a process that cannot die holds it open. */
static void *relay_output(void *opaque)
{
    struct stream *stream = opaque;
    struct pollfd fds[] = {{.fd = stream->our_end, .events = POLLIN},
                           {.fd = finished[0], .events = POLLIN}};

    do {
        check(TEMP_FAILURE_RETRY(poll(fds, 2, -1)), "poll");
    } while (check(TEMP_FAILURE_RETRY(poll(fds, 1, 0)), "poll") &&
             copy_chunk(stream->our_end, stream->port, &stream->bytes));
    return NULL;
}

static void open_stream(struct stream *stream, const char *port, bool input)
{
    int ends[2];

    stream->port = check(open(port, O_RDWR | O_CLOEXEC), port);
    check(pipe2(ends, O_CLOEXEC), "pipe");
    /* Any user may open the pipe again, as /dev/stdout or the like. */
    check(fchmod(ends[0], 0666), "fchmod");
    stream->our_end = ends[input ? 1 : 0];
    stream->command_end = ends[input ? 0 : 1];
    errno = pthread_create(&stream->thread, NULL,
                           input ? relay_input : relay_output, stream);
    if (errno)
        err(1, "pthread_create");
}

/* Applies the options to this process, and returns the command. */
static char **enter_surroundings(int argc, char **argv)
{
    int option;

    while ((option = getopt(argc, argv, "+r:C:e:")) != -1) {
        if (option == '?' || (option == 'r' && chroot(optarg)) ||
            (option == 'C' && chdir(optarg)) ||
            (option == 'e' && putenv(optarg)))
            err(125, "cannot use '%s' in the guest", argv[optind - 1]);
    }
    return argv + optind;
}

static pid_t start_command(int argc, char **argv, const struct stream *streams)
{
    pid_t pid = check(fork(), "fork");
    char **command;

    if (pid)
        return pid;
    setsid();
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(streams[fd].command_end, fd);
    command = enter_surroundings(argc, argv);
    execvp(command[0], command);
    if (errno == ENOENT) {
        dprintf(STDERR_FILENO, "%s: not found\n", command[0]);
        _exit(127);
    }
    dprintf(STDERR_FILENO, "%s: %m\n", command[0]);
    _exit(126);
}

/* Reaps orphans until the command ends. Returns its status as a shell would. */
static int wait_for_command(pid_t pid)
{
    int status;

    while (check(TEMP_FAILURE_RETRY(wait(&status)), "wait") != pid)
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Waits too, so that a kernel bug in closing their files fails the run. */
static void kill_other_processes(void)
{
    kill(-1, SIGKILL);
    for (int waited = 0; waited < KILL_TIMEOUT_MS;) {
        pid_t pid = waitpid(-1, NULL, WNOHANG);

        if (pid < 0)
            return;
        if (!pid) {
            usleep(KILL_POLL_MS * 1000);
            waited += KILL_POLL_MS;
        }
    }
}

/* The host needs the amount of output to know when it has all of it. */
static void report(int status, const struct stream *streams)
{
    int port = check(open(PORTS "status", O_WRONLY), PORTS "status");
    FILE *tainted = fopen("/proc/sys/kernel/tainted", "r");
    char taint[32] = "";

    if (tainted) {
        if (fscanf(tainted, "%31s", taint) != 1)
            warnx("cannot read the kernel's taint");
        fclose(tainted);
    }
    dprintf(port, "exited %d %llu %llu %s \n", status,
            streams[STDOUT_FILENO].bytes, streams[STDERR_FILENO].bytes, taint);
}

/* QEMU exits when the guest resets, so one action serves for all three. */
static void stop_guest(int number)
{
    (void)number;
    /* NOLINTBEGIN(bugprone-signal-handler): both are plain system calls. */
    sync();
    reboot(RB_AUTOBOOT);
    /* NOLINTEND(bugprone-signal-handler) */
}

int main(int argc, char **argv)
{
    static struct stream streams[STDERR_FILENO + 1];
    pid_t pid;
    int status;

    if (argc < 2 || getpid() != 1)
        errx(2, "only init may run this, and with a command");

    /* busybox's halt, poweroff and reboot send these signals to process 1. */
    signal(SIGUSR1, stop_guest);
    signal(SIGUSR2, stop_guest);
    signal(SIGTERM, stop_guest);
    signal(SIGPIPE, SIG_IGN);

    check(pipe2(finished, O_CLOEXEC), "pipe");
    open_stream(&streams[STDIN_FILENO], PORTS "stdin", true);
    open_stream(&streams[STDOUT_FILENO], PORTS "stdout", false);
    open_stream(&streams[STDERR_FILENO], PORTS "stderr", false);
    pid = start_command(argc, argv, streams);
    status = wait_for_command(pid);

    kill_other_processes();
    close(finished[1]);
    pthread_join(streams[STDOUT_FILENO].thread, NULL);
    pthread_join(streams[STDERR_FILENO].thread, NULL);
    sync();
    report(status, streams);
    for (;;)
        pause();
}
