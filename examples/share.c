/* SPDX-License-Identifier: MIT */
/*
 * A copy between two processes. The grantor sends a grant and an address over
 * a Unix socket, and the writer copies straight to that address.
 *
 * A grant opens ALL of the grantor's memory to whoever holds it. Send one only
 * to a process that you trust as you do your own threads.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sdxi/client.h>

#define INBOX_BYTES 64

static struct sdxi_client *client;

static int check(int result, const char *what)
{
    if (result < 0)
        errx(1, "%s: %s", what,
             sdxi_client_reason(client) ?: strerror(-result));
    return result;
}

/* A message carries an address as its data, and an fd as SCM_RIGHTS. */
struct offer {
    uint64_t address;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr describe(struct offer *offer)
{
    offer->data = (struct iovec){&offer->address, sizeof(offer->address)};
    return (struct msghdr){
        .msg_iov = &offer->data,
        .msg_iovlen = 1,
        .msg_control = offer->control,
        .msg_controllen = sizeof(offer->control),
    };
}

static void send_offer(int sock, int grant, uint64_t address)
{
    struct offer offer = {.address = address};
    struct msghdr message = describe(&offer);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(grant));
    memcpy(CMSG_DATA(rights), &grant, sizeof(grant));
    if (sendmsg(sock, &message, 0) < 0)
        err(1, "sendmsg");
}

static int receive_offer(int sock, uint64_t *address)
{
    struct offer offer = {0};
    struct msghdr message = describe(&offer);
    int grant;

    if (recvmsg(sock, &message, 0) <= 0 || !CMSG_FIRSTHDR(&message))
        errx(1, "no grant arrived");
    memcpy(&grant, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(grant));
    *address = offer.address;
    return grant;
}

static void be_grantor(int sock)
{
    static char inbox[INBOX_BYTES];
    int grant = check(sdxi_client_grant(client), "grant");
    int status;

    send_offer(sock, grant, sdxi_addr(inbox));
    if (wait(&status) < 0 || status != 0)
        errx(1, "the writer failed");

    /* Once this returns, nobody else can change the inbox. */
    check(sdxi_client_revoke(grant), "revoke");
    close(grant);
    printf("%.*s\n", INBOX_BYTES, inbox);
}

static void be_writer(int sock)
{
    static const char letter[INBOX_BYTES] = "Hello from another process";
    struct sdxi_desc desc;
    struct sdxi_job job;
    uint64_t inbox;
    int grant = receive_offer(sock, &inbox);
    int akey = check(sdxi_client_attach(client, grant), "attach");

    sdxi_prep_copy(&desc, akey, inbox, SDXI_AKEY_SELF, sdxi_addr(letter),
                   sizeof(letter));
    check(sdxi_client_submit(client, &desc, 1, &job, SDXI_FOREVER), "submit");
    check(sdxi_client_wait(client, &job, 10000), "wait");
    check(sdxi_client_detach(client, akey), "detach");
    close(grant);
}

int main(void)
{
    int socks[2];
    pid_t child;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, socks))
        err(1, "socketpair");
    child = fork();
    if (child < 0)
        err(1, "fork");
    close(socks[child ? 1 : 0]);

    /* A client serves one process, so each opens its own. */
    check(sdxi_client_open(&client, NULL, 0, 0), "open");
    if (child)
        be_grantor(socks[0]);
    else
        be_writer(socks[1]);
    sdxi_client_close(client);
    return 0;
}
