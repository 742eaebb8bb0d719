#include "http/websocket.h"

#include "base/encode.h"
#include "http/frames.h"
#include "http/internal.h"
#include "http/url.h"

#include <openssl/rand.h>
#include <openssl/sha.h>

#define HANDSHAKE_GUID "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define RESEND_AFTER (5 * CV_MILLISECOND) /* when the connection took only a part */
enum {
    READ_BYTES = 128 << 10,
    HANDSHAKE_MAX_BYTES = 1 << 20,
    UNSENT_MAX_BYTES = 64 << 20, /* a server may ping and never read the pongs */
};

struct cv_websocket {
    cv_call *call;
    const cv_websocket_config *config;
    cv_message_fn *on_message;
    void *owner;
    cv_frames *frames; /* NULL until the handshake is done */
    cv_buf key;        /* empty until the handshake is sent */
    cv_buf to_send, received;
    bool at_end;
    cv_nanos next_ping;
};

cv_websocket *cv_websocket_new(cv_call *call, const cv_websocket_config *config,
                               cv_message_fn *on_message, void *owner) {
    cv_websocket *socket = CV_NEW(cv_websocket);
    *socket =
        (cv_websocket){.call = call, .config = config, .on_message = on_message, .owner = owner};
    return socket;
}

/* A failure is left for receive to find, after the messages that came before it. */
static void send_pending(cv_websocket *socket) {
    size_t sent = 0;
    if (!socket->to_send.len)
        return;
    CURLcode code = curl_easy_send(socket->call->transfer->handle, socket->to_send.ptr,
                                   socket->to_send.len, &sent);
    cv_buf_consume(&socket->to_send,
                   code == CURLE_OK || code == CURLE_AGAIN ? sent : socket->to_send.len);
}

/* Takes only so much a turn, so that a fast server cannot outrun the sink. Returns whether more
 * may be waiting, which TLS can hide from the descriptor. */
static bool receive(cv_websocket *socket) {
    char *to = cv_buf_reserve(&socket->received, READ_BYTES);
    size_t total = 0, got = 0;
    CURLcode code = CURLE_OK;
    do {
        code = curl_easy_recv(socket->call->transfer->handle, to + total, READ_BYTES - total, &got);
        total += got;
    } while (code == CURLE_OK && got && total < READ_BYTES);
    socket->received.len += total;
    socket->at_end = code != CURLE_AGAIN && got == 0;
    if (total)
        socket->call->last_heard = cv_loop_time(socket->call->client->http);
    return total == READ_BYTES;
}

/* The handshake sets these itself, and offers no extension. */
static bool is_handshake_header(cv_str name) {
    static const char *const names[] = {"upgrade", "connection", "sec-websocket-version",
                                        "sec-websocket-key", "sec-websocket-extensions"};
    for (size_t i = 0; i < CV_COUNT(names); i++)
        if (cv_str_is_nocase(name, names[i]))
            return true;
    return false;
}

static void send_handshake(cv_websocket *socket) {
    uint8_t nonce[16] = {0};
    RAND_bytes(nonce, sizeof nonce);
    cv_base64_encode((cv_str){(const char *)nonce, sizeof nonce}, CV_BASE64, &socket->key);

    cv_str url = cv_buf_str(&socket->call->transfer->signing.url), path = cv_url_path(url);
    cv_str user_info = cv_url_user_info(url),
           target = cv_str_from(url, (size_t)(path.ptr - url.ptr));
    const char *host = user_info.ptr + user_info.len + (user_info.len > 0);
    CV_AUTO(cv_buf) headers = {0};
    cv_send_headers(socket->call, &headers);
    cv_str rest = cv_buf_str(&headers);
    cv_buf *out = &socket->to_send;
    cv_buf_printf(out, "GET %s%.*s HTTP/1.1\r\n", path.len ? "" : "/", CV_FMT(target));
    if (!cv_headers_get(rest, CV_STR("host")).ptr)
        cv_buf_printf(out, "Host: %.*s\r\n", (int)(path.ptr - host), host);
    for (cv_str name, value; cv_headers_next(&rest, &name, &value);)
        if (!is_handshake_header(name))
            cv_buf_printf(out, "%.*s: %.*s\r\n", CV_FMT(name), CV_FMT(value));
    cv_buf_printf(out,
                  "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: "
                  "13\r\nSec-WebSocket-Key: %s\r\n\r\n",
                  cv_buf_cstr(&socket->key));
}

static bool accepts_key(cv_websocket *socket) {
    uint8_t digest[SHA_DIGEST_LENGTH];
    cv_buf_adds(&socket->key, HANDSHAKE_GUID);
    SHA1((const uint8_t *)socket->key.ptr, socket->key.len, digest);
    CV_AUTO(cv_buf) expected = {0};
    cv_base64_encode((cv_str){(const char *)digest, sizeof digest}, CV_BASE64, &expected);
    return cv_str_eq(cv_reply_header(&socket->call->reply, "sec-websocket-accept"),
                     cv_buf_str(&expected));
}

static bool is_listed(cv_str headers, const char *wanted, const char *token) {
    for (cv_str name, value; cv_headers_next(&headers, &name, &value);)
        while (cv_str_is_nocase(name, wanted) && value.len)
            if (cv_str_is_nocase(cv_str_trim(cv_str_cut(&value, ',')), token))
                return true;
    return false;
}

/* RFC 6455, 4.1. NULL if the reply is good. */
static const char *flaw_of_handshake(cv_websocket *socket) {
    const cv_reply *reply = &socket->call->reply;
    if (!accepts_key(socket))
        return "has the wrong key";
    if (!cv_str_is_nocase(cv_reply_header(reply, "upgrade"), "websocket") ||
        !is_listed(cv_buf_str(&reply->headers), "connection", "upgrade"))
        return "lacks 'Upgrade: websocket' or 'Connection: Upgrade'";
    if (cv_reply_header(reply, "sec-websocket-extensions").len)
        return "names an extension that was not offered";
    CV_AUTO(cv_buf) sent = {0};
    CV_AUTO(cv_buf) protocol = {0};
    cv_send_headers(socket->call, &sent);
    cv_buf_add(&protocol, cv_reply_header(reply, "sec-websocket-protocol"));
    if (protocol.len &&
        !is_listed(cv_buf_str(&sent), "sec-websocket-protocol", cv_buf_cstr(&protocol)))
        return "names a subprotocol that was not offered";
    return NULL;
}

static void start_frames(cv_websocket *socket) {
    const cv_websocket_config *config = socket->config;
    socket->frames = cv_frames_new(&socket->to_send, config->max_message_bytes);
    for (size_t i = 0; i < config->send.count; i++)
        cv_frames_send_text(socket->frames, cv_str_of(config->send.at[i]));
}

/* Returns whether the head of the final reply has come. It passes over those such as 103. */
static bool read_head(cv_websocket *socket) {
    cv_reply *reply = &socket->call->reply;
    cv_str rest = cv_buf_str(&socket->received);
    for (size_t end; (end = cv_str_find(rest, CV_STR("\r\n\r\n"))) != CV_NOT_FOUND;) {
        for (cv_str head = cv_str_upto(rest, end); head.len;)
            cv_reply_add_head_line(reply, cv_str_cut(&head, '\n'));
        rest = cv_str_from(rest, end + 4);
        if (reply->status == 101 || reply->status / 100 != 1) {
            cv_buf_consume(&socket->received, socket->received.len - rest.len);
            return true;
        }
    }
    return false;
}

/* Any other reply than 101 goes to the call, which may follow it or end. */
static void read_handshake(cv_websocket *socket) {
    cv_call *call = socket->call;
    if (!read_head(socket)) {
        if (socket->received.len > HANDSHAKE_MAX_BYTES)
            cv_call_abort(call, false,
                          "the reply to the WebSocket handshake passes the limit of 1 MiB");
        else if (socket->at_end)
            cv_call_abort(call, false, "no reply to the WebSocket handshake");
        return;
    }
    if (call->reply.status != 101) {
        cv_buf_set(&call->body_start,
                   cv_str_upto(cv_buf_str(&socket->received), CV_EXCERPT_SOURCE_BYTES));
        socket->key.len = socket->to_send.len = socket->received.len = 0;
        cv_call_take_reply(call);
        return;
    }
    const char *flaw = flaw_of_handshake(socket);
    if (flaw) {
        cv_call_abort(call, false, "the reply to the WebSocket handshake %s", flaw);
        return;
    }
    call->head_complete = true;
    start_frames(socket);
}

static void ping_if_due(cv_websocket *socket, cv_nanos *again) {
    if (cv_now() >= socket->next_ping) {
        cv_frames_send_ping(socket->frames);
        if (socket->config->heartbeat)
            cv_frames_send_text(socket->frames, cv_str_of(socket->config->heartbeat));
        socket->next_ping = cv_now() + socket->config->ping_interval;
    }
    *again = CV_MIN(*again, socket->next_ping);
}

/* Returns whether the server has closed it in good order; aborts the call on any other end. */
static bool exchange(cv_websocket *socket, cv_nanos *again) {
    cv_str unread = cv_buf_str(&socket->received), message;
    cv_got got = CV_GOT_NOTHING;
    cv_err err;
    ping_if_due(socket, again);
    send_pending(socket);
    while ((got = cv_frames_next(socket->frames, &unread, &message, &err)) <= CV_GOT_BINARY)
        socket->on_message(socket->owner, message, got == CV_GOT_BINARY);
    socket->received.len = 0;
    if (cv_call_done(socket->call)) /* it timed out while a sink ran the loop */
        return false;
    send_pending(socket);
    if (got == CV_GOT_FAULT)
        cv_call_abort(socket->call, false, "%s", err.text);
    else if (got == CV_GOT_NOTHING && socket->at_end)
        cv_call_abort(socket->call, false, "the connection broke");
    else if (socket->to_send.len > UNSENT_MAX_BYTES)
        cv_call_abort(socket->call, false, "the server has left 64 MiB unread, which is the limit");
    return got == CV_GOT_GOODBYE;
}

static bool is_connected(const cv_websocket *socket) {
    return socket->call->state == CV_CALL_ACTIVE && socket->call->connected;
}

cv_socket_state cv_websocket_advance(cv_websocket *socket, cv_nanos *again, cv_err *err) {
    if (is_connected(socket)) {
        if (!socket->key.len)
            send_handshake(socket);
        send_pending(socket);
        if (receive(socket))
            *again = 0;
        if (!socket->frames)
            read_handshake(socket);
    }
    if (is_connected(socket) && socket->frames && exchange(socket, again))
        return CV_SOCKET_CLOSED;
    if (socket->to_send.len && is_connected(socket))
        *again = CV_MIN(*again, cv_now() + RESEND_AFTER);
    if (!cv_call_done(socket->call))
        return CV_SOCKET_OPEN;
    cv_call_fail(socket->call, "the WebSocket was refused", err);
    return CV_SOCKET_FAILED;
}

int cv_websocket_fd(const cv_websocket *socket) {
    curl_socket_t fd = CURL_SOCKET_BAD;
    if (is_connected(socket))
        curl_easy_getinfo(socket->call->transfer->handle, CURLINFO_ACTIVESOCKET, &fd);
    return fd;
}

void cv_websocket_free(cv_websocket *socket) {
    if (!socket)
        return;
    if (socket->frames && is_connected(socket)) {
        cv_frames_send_goodbye(socket->frames);
        send_pending(socket);
    }
    cv_frames_free(socket->frames);
    cv_buf_drop(&socket->key);
    cv_buf_drop(&socket->to_send);
    cv_buf_drop(&socket->received);
    free(socket);
}
