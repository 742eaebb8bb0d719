#include "http/websocket.h"

#include "base/encode.h"
#include "http/internal.h"
#include "http/url.h"

#include <openssl/rand.h>
#include <openssl/sha.h>
#include <wslay/wslay.h>

#define HANDSHAKE_GUID "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
enum { READ_BYTES = 128 << 10, HANDSHAKE_MAX_BYTES = 1 << 20 };

struct cv_websocket {
    cv_call *call;
    const cv_websocket_config *config;
    cv_message_fn *on_message;
    void *owner;
    wslay_event_context_ptr frames; /* NULL until the handshake is done */
    cv_buf key;                     /* empty until the handshake is sent */
    cv_buf to_send, received;
    size_t taken; /* of received */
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

static bool send_pending(cv_websocket *socket) {
    size_t sent = 0;
    CURLcode code = socket->to_send.len ? curl_easy_send(socket->call->handle, socket->to_send.ptr,
                                                         socket->to_send.len, &sent)
                                        : CURLE_OK;
    cv_buf_consume(&socket->to_send, sent);
    return code == CURLE_OK || code == CURLE_AGAIN;
}

/* One read a turn, so that a fast server cannot outrun the sink. Returns whether bytes came. */
static bool receive(cv_websocket *socket) {
    cv_buf_consume(&socket->received, socket->taken);
    socket->taken = 0;
    size_t got = 0;
    CURLcode code = curl_easy_recv(socket->call->handle,
                                   cv_buf_reserve(&socket->received, READ_BYTES), READ_BYTES, &got);
    socket->received.len += got;
    socket->at_end = code != CURLE_AGAIN && got == 0;
    if (got)
        socket->call->last_heard = cv_loop_time(socket->call->client->http);
    return got > 0;
}

static ssize_t give_bytes(wslay_event_context_ptr frames, uint8_t *to, size_t room, int flags,
                          void *context) {
    cv_websocket *socket = context;
    size_t count = CV_MIN(room, socket->received.len - socket->taken);
    if (count == 0) {
        wslay_event_set_error(frames, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(to, socket->received.ptr + socket->taken, count);
    socket->taken += count;
    return (ssize_t)count;
}

static ssize_t take_bytes(wslay_event_context_ptr frames, const uint8_t *bytes, size_t len,
                          int flags, void *context) {
    cv_buf_add(&((cv_websocket *)context)->to_send, (cv_str){(const char *)bytes, len});
    return (ssize_t)len;
}

static int make_mask(wslay_event_context_ptr frames, uint8_t *mask, size_t len, void *context) {
    return RAND_bytes(mask, (int)len) == 1 ? 0 : -1;
}

static void take_message(wslay_event_context_ptr frames,
                         const struct wslay_event_on_msg_recv_arg *message, void *context) {
    cv_websocket *socket = context;
    cv_str bytes = message->msg_length ? (cv_str){(const char *)message->msg, message->msg_length}
                                       : CV_STR("");
    if (!wslay_is_ctrl_frame(message->opcode))
        socket->on_message(socket->owner, bytes, message->opcode == WSLAY_BINARY_FRAME);
}

static void queue(cv_websocket *socket, uint8_t opcode, const char *text) {
    wslay_event_queue_msg(socket->frames,
                          &(struct wslay_event_msg){opcode, (const uint8_t *)text, strlen(text)});
}

static void send_handshake(cv_websocket *socket) {
    uint8_t nonce[16] = {0};
    RAND_bytes(nonce, sizeof nonce);
    cv_base64_encode((cv_str){(const char *)nonce, sizeof nonce}, CV_BASE64, &socket->key);

    cv_str url = cv_buf_str(&socket->call->signing.url), path = cv_url_path(url);
    cv_str user_info = cv_url_user_info(url),
           target = cv_str_from(url, (size_t)(path.ptr - url.ptr));
    const char *host = user_info.ptr + user_info.len + (user_info.len > 0);
    CV_AUTO(cv_buf) headers = {0};
    cv_transfer_headers(socket->call, &headers);
    cv_str rest = cv_buf_str(&headers);
    cv_buf *out = &socket->to_send;
    cv_buf_printf(out, "GET %s%.*s HTTP/1.1\r\n", path.len ? "" : "/", CV_FMT(target));
    if (!cv_headers_get(rest, CV_STR("host")).ptr)
        cv_buf_printf(out, "Host: %.*s\r\n", (int)(path.ptr - host), host);
    for (cv_str name, value; cv_headers_next(&rest, &name, &value);)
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

static void start_frames(cv_websocket *socket) {
    static const struct wslay_event_callbacks callbacks = {.recv_callback = give_bytes,
                                                           .send_callback = take_bytes,
                                                           .genmask_callback = make_mask,
                                                           .on_msg_recv_callback = take_message};
    if (wslay_event_context_client_init(&socket->frames, &callbacks, socket) != 0)
        cv_out_of_memory();
    wslay_event_config_set_max_recv_msg_length(socket->frames,
                                               (uint64_t)socket->config->max_message_bytes);
    for (size_t i = 0; i < socket->config->send.count; i++)
        queue(socket, WSLAY_TEXT_FRAME, socket->config->send.at[i]);
}

/* Any other reply than 101 goes to the call, which may follow it or end. */
static void read_handshake(cv_websocket *socket) {
    cv_call *call = socket->call;
    cv_str all = cv_buf_str(&socket->received);
    size_t end = cv_str_find(all, CV_STR("\r\n\r\n"));
    if (end == CV_NOT_FOUND) {
        if (socket->at_end || all.len > HANDSHAKE_MAX_BYTES)
            cv_call_abort(call, false, "no reply to the WebSocket handshake");
        return;
    }
    for (cv_str head = cv_str_upto(all, end); head.len;)
        cv_reply_add_head_line(&call->reply, cv_str_cut(&head, '\n'));
    socket->taken = end + 4;
    if (call->reply.status != 101) {
        cv_buf_set(&call->body_start, cv_str_from(all, socket->taken));
        socket->key.len = socket->to_send.len = socket->received.len = socket->taken = 0;
        cv_call_take_reply(call);
    } else if (accepts_key(socket)) {
        call->head_complete = true;
        start_frames(socket);
    } else {
        cv_call_abort(call, false, "the reply to the WebSocket handshake has the wrong key");
    }
}

static void ping_if_due(cv_websocket *socket, cv_nanos *again) {
    if (cv_now() >= socket->next_ping) {
        queue(socket, WSLAY_PING, "");
        if (socket->config->heartbeat)
            queue(socket, WSLAY_TEXT_FRAME, socket->config->heartbeat);
        socket->next_ping = cv_now() + socket->config->ping_interval;
    }
    *again = CV_MIN(*again, socket->next_ping);
}

/* Returns whether the server has closed it in good order; aborts the call on any other end. */
static bool has_closed(cv_websocket *socket) {
    wslay_event_context_ptr frames = socket->frames;
    uint16_t sent = wslay_event_get_status_code_sent(frames),
             got = wslay_event_get_status_code_received(frames);
    if (wslay_event_get_close_received(frames)) {
        if (got == WSLAY_CODE_NORMAL_CLOSURE || got == WSLAY_CODE_GOING_AWAY ||
            got == WSLAY_CODE_NO_STATUS_RCVD)
            return true;
        cv_call_abort(socket->call, false, "the server closed the WebSocket with code %u", got);
    } else if (sent == WSLAY_CODE_MESSAGE_TOO_BIG) {
        cv_call_abort(socket->call, false,
                      "a message passes the limit of %lld bytes (websocket.max_message_size)",
                      (long long)socket->config->max_message_bytes);
    } else if (!wslay_event_want_read(frames)) {
        cv_call_abort(socket->call, false, "a frame breaks the WebSocket protocol%s",
                      sent == WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA ? ": its text is not UTF-8"
                                                                    : "");
    } else if (socket->at_end) {
        cv_call_abort(socket->call, false, "the connection broke");
    }
    return false;
}

static void watch(cv_websocket *socket) {
    curl_socket_t fd = CURL_SOCKET_BAD;
    curl_easy_getinfo(socket->call->handle, CURLINFO_ACTIVESOCKET, &fd);
    short events = socket->to_send.len ? CURL_WAIT_POLLIN | CURL_WAIT_POLLOUT : CURL_WAIT_POLLIN;
    CV_PUSH(socket->call->client->http->watched, (struct curl_waitfd){.fd = fd, .events = events});
}

static bool is_connected(const cv_websocket *socket) {
    return socket->call->state == CV_CALL_ACTIVE && socket->call->connected;
}

cv_socket_state cv_websocket_advance(cv_websocket *socket, cv_nanos *again, cv_err *err) {
    if (is_connected(socket)) {
        if (!socket->key.len)
            send_handshake(socket);
        if (receive(socket))
            *again = 0; /* TLS may hold more than the descriptor shows */
        if (!socket->frames)
            read_handshake(socket);
    }
    if (is_connected(socket) && socket->frames) {
        ping_if_due(socket, again);
        wslay_event_send(socket->frames);
        wslay_event_recv(socket->frames);
        wslay_event_send(socket->frames);
    }
    if (is_connected(socket)) {
        socket->at_end |= !send_pending(socket) && *again != 0;
        if (socket->frames && has_closed(socket))
            return CV_SOCKET_CLOSED;
    }
    if (is_connected(socket))
        watch(socket);
    if (!cv_call_done(socket->call))
        return CV_SOCKET_OPEN;
    cv_call_fail(socket->call, "the WebSocket was refused", err);
    return CV_SOCKET_FAILED;
}

void cv_websocket_free(cv_websocket *socket) {
    if (!socket)
        return;
    if (socket->frames && is_connected(socket)) {
        wslay_event_queue_close(socket->frames, WSLAY_CODE_NORMAL_CLOSURE, NULL, 0);
        wslay_event_send(socket->frames);
        send_pending(socket);
    }
    if (socket->frames)
        wslay_event_context_free(socket->frames);
    cv_buf_drop(&socket->key);
    cv_buf_drop(&socket->to_send);
    cv_buf_drop(&socket->received);
    free(socket);
}
