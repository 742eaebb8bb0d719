/* frames.h: the client's side of RFC 6455, from bytes to messages and back. No I/O.
 *
 * It uses wslay's frame layer. Its event layer allocates for each message, and checks UTF-8 a byte
 * at a time. */
#pragma once

#include "base/err.h"

typedef struct cv_frames cv_frames;

typedef enum {
    CV_GOT_TEXT, /* valid UTF-8 */
    CV_GOT_BINARY,
    CV_GOT_NOTHING, /* the bytes are used up */
    CV_GOT_GOODBYE, /* the server has closed in good order */
    CV_GOT_FAULT,
} cv_got;

/* Borrows to_send, and appends to it every frame that is to go out, pongs and closes included. */
cv_frames *cv_frames_new(cv_buf *to_send, int64_t max_message_bytes);
void cv_frames_free(cv_frames *frames); /* accepts NULL */

/* Takes from *bytes up to the end of a message, which is valid until the next call.
 * Do not call it again after a goodbye or a fault. */
cv_got cv_frames_next(cv_frames *frames, cv_str *bytes, cv_str *message, cv_err *err);

/* These do nothing once a close has been sent. */
void cv_frames_send_text(cv_frames *frames, cv_str text);
void cv_frames_send_ping(cv_frames *frames);
void cv_frames_send_goodbye(cv_frames *frames);
