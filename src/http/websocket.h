/* websocket.h: a WebSocket client on a call's connection, so that it has the same auth, TLS,
 * proxy, redirects and idle timeout as any request. */
#pragma once

#include "http/http.h"

typedef struct cv_websocket cv_websocket;

typedef struct {
    cv_texts send; /* text messages, on every connect */
    cv_nanos ping_interval;
    const char *heartbeat; /* a text message, sent with each ping */
    int64_t max_message_bytes;
} cv_websocket_config;

/* Is given each whole message, borrowed for the call. */
typedef void cv_message_fn(void *owner, cv_str message, bool binary);

typedef enum { CV_SOCKET_OPEN, CV_SOCKET_CLOSED, CV_SOCKET_FAILED } cv_socket_state;

/* Borrows config, and a call that was started as a CV_SOCKET, which must outlive it. */
cv_websocket *cv_websocket_new(cv_call *call, const cv_websocket_config *config,
                               cv_message_fn *on_message, void *owner);
/* Does what can be done without waiting. Call it again at *again, which it lowers, when its call
 * has news, or when its descriptor is readable. */
cv_socket_state cv_websocket_advance(cv_websocket *socket, cv_nanos *again, cv_err *err);
/* -1 while it is not connected. */
int cv_websocket_fd(const cv_websocket *socket);
/* Says goodbye if it can. Accepts NULL. */
void cv_websocket_free(cv_websocket *socket);
