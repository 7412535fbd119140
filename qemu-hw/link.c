/*
 * SDXI function: the socket of a link to another VM
 *
 * The chardev listens, connects and reconnects. The bytes bypass it, since it
 * would read them 4 KiB at a time in the main loop: the worker moves them
 * through a copy of its descriptor, under the lock and without ever blocking.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "chardev/char-socket.h"
#include "migration/blocker.h"
#include "qapi/error.h"
#include "sdxi.h"
#include "trace.h"

static void sdxi_socket_readable(void *opaque)
{
    SdxiState *s = opaque;

    s->socket.readable = true;
    sdxi_worker_run(s);
}

static void sdxi_socket_writable(void *opaque)
{
    SdxiState *s = opaque;

    s->socket.writable = true;
    sdxi_worker_run(s);
}

static void sdxi_socket_watch(SdxiState *s, bool for_output)
{
    s->socket.watching_output = for_output;
    aio_set_fd_handler(qemu_get_current_aio_context(), s->socket.fd,
                       sdxi_socket_readable,
                       for_output ? sdxi_socket_writable : NULL, NULL, NULL, s);
}

/* Ends the connection. The chardev notices, and waits for the next peer. */
void sdxi_socket_hang_up(SdxiState *s)
{
    SdxiSocket *sock = &s->socket;

    if (!sock->link || sock->fd < 0) {
        return;
    }
    trace_sdxi_link(s->name, "down");
    sdxi_link_close(sock->link);
    aio_set_fd_handler(qemu_get_current_aio_context(), sock->fd, NULL, NULL,
                       NULL, NULL, NULL);
    shutdown(sock->fd, SHUT_RDWR);
    close(sock->fd);
    sock->fd = -1;
}

static void sdxi_socket_take_connection(SdxiState *s)
{
    SdxiSocket *sock = &s->socket;

    sdxi_socket_hang_up(s);
    sock->changed = false;
    sock->fd = sock->next_fd;
    sock->next_fd = -1;
    if (sock->fd >= 0) {
        /* With room for two turns' output, one is sent while one is read. */
        int room = 2 * SDXI_SLICE_BYTES;

        setsockopt(sock->fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
        trace_sdxi_link(s->name, "up");
        sdxi_link_open(sock->link);
        sock->writable = true;
        sdxi_socket_watch(s, false);
    }
}

/* Reads from the socket before a turn, but no more than a turn can use. */
void sdxi_socket_receive(SdxiState *s)
{
    SdxiSocket *sock = &s->socket;

    if (sock->changed) {
        sdxi_socket_take_connection(s);
    }
    for (size_t total = 0; sock->readable && total < SDXI_SLICE_BYTES &&
                           sdxi_link_is_open(sock->link);) {
        void *room;
        size_t wanted = sdxi_link_input(sock->link, &room);
        ssize_t len = recv(sock->fd, room, wanted, MSG_DONTWAIT);

        sock->readable = len == wanted;
        if (len > 0) {
            sdxi_link_received(sock->link, len);
            total += len;
        } else if (!len || (errno != EAGAIN && errno != EINTR)) {
            sdxi_link_close(sock->link);
        }
    }
}

/* Writes to the socket after a turn, so that all its output takes one call. */
void sdxi_socket_send(SdxiState *s)
{
    SdxiSocket *sock = &s->socket;
    const void *bytes;
    size_t wanted = sdxi_link_output(sock->link, &bytes);

    if (wanted && sock->writable) {
        ssize_t len = send(sock->fd, bytes, wanted,
                           MSG_DONTWAIT | MSG_NOSIGNAL);

        sock->writable = len == wanted;
        if (len >= 0) {
            sdxi_link_sent(sock->link, len);
        } else if (errno != EAGAIN && errno != EINTR) {
            sdxi_link_close(sock->link);
        }
    }
    if (!sdxi_link_is_open(sock->link)) {
        sdxi_socket_hang_up(s);
    } else if (sock->watching_output == sock->writable) {
        sdxi_socket_watch(s, !sock->writable);
    }
}

/* Hands a new connection to the worker, or -1 if the connection has ended. */
static void sdxi_socket_set_connection(SdxiState *s, int fd)
{
    SdxiSocket *sock = &s->socket;

    sdxi_lock(s);
    if (sock->next_fd >= 0) {
        close(sock->next_fd);
    }
    sock->next_fd = fd;
    sock->changed = true;
    sdxi_unlock(s);
    sdxi_worker_kick(s);
}

static void sdxi_socket_event(void *opaque, QEMUChrEvent event)
{
    SdxiState *s = opaque;
    SocketChardev *chr = SOCKET_CHARDEV(qemu_chr_fe_get_driver(&s->socket.chr));

    if (event == CHR_EVENT_OPENED) {
        sdxi_socket_set_connection(s, qemu_dup(chr->sioc->fd));
    } else if (event == CHR_EVENT_CLOSED) {
        sdxi_socket_set_connection(s, -1);
    }
}

/* Does the part of the set-up that can fail, before the group is joined. */
bool sdxi_socket_check(SdxiState *s, Error **errp)
{
    Chardev *chr = qemu_chr_fe_get_driver(&s->socket.chr);
    SocketChardev *plain;

    if (!chr) {
        return true;
    }
    plain = (SocketChardev *)object_dynamic_cast(OBJECT(chr),
                                                 TYPE_CHARDEV_SOCKET);
    if (!plain || plain->tls_creds || plain->is_telnet || plain->is_tn3270 ||
        plain->is_websock) {
        error_setg(errp, "link must name a socket chardev, without TLS, telnet "
                         "or WebSocket");
        return false;
    }
    if (s->group->functions.link) {
        error_setg(errp, "link: the group has one already, which all its "
                         "functions use");
        return false;
    }
    error_setg(&s->socket.blocker,
               "%s has a link to another VM, whose end of it cannot be saved",
               s->name);
    return migrate_add_blocker(&s->socket.blocker, errp) == 0;
}

/* Creates the link, once the function has joined its group. */
void sdxi_socket_init(SdxiState *s)
{
    SdxiSocket *sock = &s->socket;

    if (!qemu_chr_fe_backend_connected(&sock->chr)) {
        return;
    }
    sdxi_lock(s);
    sock->fd = sock->next_fd = -1;
    sock->link = sdxi_link_new(s->fn);
    sdxi_unlock(s);
    if (!sock->link) {
        g_error("no memory for the link of %s", s->name);
    }
    qemu_chr_fe_set_handlers(&sock->chr, NULL, NULL, sdxi_socket_event, NULL, s,
                             NULL, true);
}

void sdxi_socket_exit(SdxiState *s)
{
    migrate_del_blocker(&s->socket.blocker);
    if (s->socket.link) {
        qemu_chr_fe_set_handlers(&s->socket.chr, NULL, NULL, NULL, NULL, NULL,
                                 NULL, true);
        qemu_chr_fe_disconnect(&s->socket.chr);
        sdxi_socket_set_connection(s, -1);
    }
}
