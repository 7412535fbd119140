/* SPDX-License-Identifier: MIT */
/* The receiver's side of a software grant: see grant.h. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "grant.h"

static int send_channel(int grant_fd, int channel)
{
    struct cmsghdr *rights;
    struct fd_message m;

    fd_message_init(&m);
    rights = CMSG_FIRSTHDR(&m.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(channel));
    memcpy(CMSG_DATA(rights), &channel, sizeof(channel));
    if (TEMP_FAILURE_RETRY(sendmsg(grant_fd, &m.header, MSG_NOSIGNAL)) > 0)
        return 0;
    return errno == EPIPE || errno == ECONNRESET ? -EKEYREVOKED : -errno;
}

int attachment_open(struct attachment *a, int grant_fd)
{
    /* A grant that ends meanwhile sends no reply. */
    struct grant_reply reply = {.error = EKEYREVOKED};
    int fds[2], err;

    if (!is_software_grant(grant_fd))
        return fcntl(grant_fd, F_GETFD) < 0 ? -EBADF : -EINVAL;
    /* A child that inherited the far end would hide the grantor's exit. */
    lock_process_state();
    err = open_socket_pair(SOCK_SEQPACKET, fds);
    if (err) {
        unlock_process_state();
        return err;
    }
    err = send_channel(grant_fd, fds[1]);
    close(fds[1]);
    unlock_process_state();
    if (!err) {
        TEMP_FAILURE_RETRY(recv(fds[0], &reply, sizeof(reply), 0));
        err = -reply.error;
    }

    if (err)
        close(fds[0]);
    else
        *a = (struct attachment){
            .used = true,
            .interrupts = reply.interrupts,
            .channel = fds[0],
            .grant = {grant_fd, socket_cookie(grant_fd)},
        };
    return err;
}

void attachment_close(struct attachment *a, bool forked)
{
    if (!a->used)
        return;
    /* A close alone would leave the channel open while a child has a copy. */
    if (!forked)
        shutdown(a->channel, SHUT_RDWR);
    close(a->channel);
    a->used = false;
}

static void fail(struct grant_message *m, const char *why)
{
    m->code = GRANT_FAILED;
    snprintf(m->data, sizeof(m->data), "%s", why);
}

void attachment_call(const struct attachment *a, struct grant_message *m)
{
    size_t len = GRANT_HEADER_BYTES + (m->code == GRANT_READ ? 0 : m->len);

    if (!is_still_open(a->grant))
        fail(m, "the grant's fd has been closed");
    else if (TEMP_FAILURE_RETRY(send(a->channel, m, len, MSG_NOSIGNAL)) < 0 ||
             TEMP_FAILURE_RETRY(recv(a->channel, m, sizeof(*m), 0)) <
                 (ssize_t)GRANT_HEADER_BYTES)
        fail(m, "the grant has ended");
    else if (m->code == GRANT_FAILED)
        m->data[sizeof(m->data) - 1] = '\0';
}
