#include "http/frames.h"

#include "base/encode.h"

#include <openssl/rand.h>
#include <wslay/wslay.h>

struct cv_frames {
    wslay_frame_context_ptr wslay;
    cv_buf *to_send;
    cv_str *unread; /* during cv_frames_next */
    uint64_t max_message_bytes;
    uint64_t frame_left; /* bytes of the frame in hand that are still to come */
    uint8_t kind;        /* the opcode of the message in hand; 0 between messages */
    cv_buf message, control;
    bool sent_close;
};

static ssize_t give_bytes(uint8_t *to, size_t room, int flags, void *context) {
    cv_str *unread = ((cv_frames *)context)->unread;
    size_t count = CV_MIN(room, unread->len);
    if (count == 0)
        return -1;
    memcpy(to, unread->ptr, count);
    *unread = cv_str_from(*unread, count);
    return (ssize_t)count;
}

static ssize_t take_bytes(const uint8_t *bytes, size_t len, int flags, void *context) {
    cv_buf_add(((cv_frames *)context)->to_send, (cv_str){(const char *)bytes, len});
    return (ssize_t)len;
}

static int make_mask(uint8_t *mask, size_t len, void *context) {
    return RAND_bytes(mask, (int)len) == 1 ? 0 : -1;
}

cv_frames *cv_frames_new(cv_buf *to_send, int64_t max_message_bytes) {
    static const struct wslay_frame_callbacks callbacks = {take_bytes, give_bytes, make_mask};
    cv_frames *frames = CV_NEW(cv_frames);
    *frames = (cv_frames){.to_send = to_send, .max_message_bytes = (uint64_t)max_message_bytes};
    if (wslay_frame_context_init(&frames->wslay, &callbacks, frames) != 0)
        cv_out_of_memory();
    return frames;
}

void cv_frames_free(cv_frames *frames) {
    if (!frames)
        return;
    wslay_frame_context_free(frames->wslay);
    cv_buf_drop(&frames->message);
    cv_buf_drop(&frames->control);
    free(frames);
}

static void send_frame(cv_frames *frames, uint8_t opcode, cv_str payload) {
    if (!frames->sent_close)
        wslay_frame_send(frames->wslay,
                         &(struct wslay_frame_iocb){.fin = 1,
                                                    .opcode = opcode,
                                                    .payload_length = payload.len,
                                                    .mask = 1,
                                                    .data = (const uint8_t *)payload.ptr,
                                                    .data_length = payload.len});
    frames->sent_close |= opcode == WSLAY_CONNECTION_CLOSE;
}

static void send_close(cv_frames *frames, unsigned code) {
    const uint8_t bytes[] = {(uint8_t)(code >> 8), (uint8_t)code};
    send_frame(frames, WSLAY_CONNECTION_CLOSE, (cv_str){(const char *)bytes, sizeof bytes});
}

void cv_frames_send_text(cv_frames *frames, cv_str text) {
    send_frame(frames, WSLAY_TEXT_FRAME, text);
}

void cv_frames_send_ping(cv_frames *frames) {
    send_frame(frames, WSLAY_PING, CV_STR(""));
}

void cv_frames_send_goodbye(cv_frames *frames) {
    send_close(frames, WSLAY_CODE_NORMAL_CLOSURE);
}

static cv_got refuse(cv_frames *frames, unsigned code, const char *why, cv_err *err) {
    send_close(frames, code);
    cv_fail(err, "a frame breaks the WebSocket protocol: %s", why);
    return CV_GOT_FAULT;
}

static const char *flaw_of(const cv_frames *frames, const struct wslay_frame_iocb *frame) {
    if (frame->rsv)
        return "it sets a reserved bit";
    if (frame->mask)
        return "it is masked";
    if ((frame->opcode & 7) > 2)
        return "its opcode is unknown";
    if (frame->opcode == WSLAY_CONTINUATION_FRAME)
        return frames->kind ? NULL : "it continues no message";
    return frames->kind && !wslay_is_ctrl_frame(frame->opcode)
               ? "it starts a message inside another"
               : NULL;
}

/* Gives CV_GOT_NOTHING if the frame is good. */
static cv_got begin_frame(cv_frames *frames, const struct wslay_frame_iocb *frame, cv_err *err) {
    const char *flaw = flaw_of(frames, frame);
    if (flaw)
        return refuse(frames, WSLAY_CODE_PROTOCOL_ERROR, flaw, err);
    frames->frame_left = frame->payload_length;
    frames->control.len = 0;
    if (wslay_is_ctrl_frame(frame->opcode))
        return CV_GOT_NOTHING;
    if (!frames->kind) {
        frames->kind = frame->opcode;
        frames->message.len = 0;
    }
    if (frame->payload_length <= frames->max_message_bytes - frames->message.len)
        return CV_GOT_NOTHING;
    send_close(frames, WSLAY_CODE_MESSAGE_TOO_BIG);
    cv_fail(err, "a message passes the limit of %llu bytes (websocket.max_message_size)",
            (unsigned long long)frames->max_message_bytes);
    return CV_GOT_FAULT;
}

static cv_got take_close(cv_frames *frames, cv_str payload, cv_err *err) {
    const uint8_t *bytes = (const uint8_t *)payload.ptr;
    cv_str reason = cv_str_from(payload, 2);
    if (payload.len == 1)
        return refuse(frames, WSLAY_CODE_PROTOCOL_ERROR, "it is a malformed close", err);
    if (!cv_utf8_valid(reason))
        return refuse(frames, WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA, "its text is not UTF-8", err);
    int code = payload.len ? bytes[0] << 8 | bytes[1] : WSLAY_CODE_NORMAL_CLOSURE;
    cv_frames_send_goodbye(frames);
    if (!frames->kind && (code == WSLAY_CODE_NORMAL_CLOSURE || code == WSLAY_CODE_GOING_AWAY))
        return CV_GOT_GOODBYE;
    cv_fail(err, "the server closed the WebSocket %swith code %d%s%.*s",
            frames->kind ? "inside a message, " : "", code, reason.len ? ": " : "", CV_FMT(reason));
    return CV_GOT_FAULT;
}

static cv_got take_control(cv_frames *frames, uint8_t opcode, cv_str piece, cv_err *err) {
    cv_buf_add(&frames->control, piece);
    if (frames->frame_left)
        return CV_GOT_NOTHING;
    if (opcode == WSLAY_CONNECTION_CLOSE)
        return take_close(frames, cv_buf_str(&frames->control), err);
    if (opcode == WSLAY_PING)
        send_frame(frames, WSLAY_PONG, cv_buf_str(&frames->control));
    return CV_GOT_NOTHING;
}

static cv_got take_data(cv_frames *frames, bool in_last_frame, cv_str piece, cv_str *message,
                        cv_err *err) {
    bool is_last = in_last_frame && !frames->frame_left;
    if (!is_last || frames->message.len) {
        cv_buf_add(&frames->message, piece);
        piece = cv_buf_str(&frames->message);
    }
    if (!is_last)
        return CV_GOT_NOTHING;
    bool is_text = frames->kind == WSLAY_TEXT_FRAME;
    frames->kind = 0;
    *message = piece;
    if (is_text && !cv_utf8_valid(piece))
        return refuse(frames, WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA, "its text is not UTF-8", err);
    return is_text ? CV_GOT_TEXT : CV_GOT_BINARY;
}

cv_got cv_frames_next(cv_frames *frames, cv_str *bytes, cv_str *message, cv_err *err) {
    frames->unread = bytes;
    cv_got got = CV_GOT_NOTHING;
    while (got == CV_GOT_NOTHING) {
        struct wslay_frame_iocb frame = {0};
        ssize_t result = wslay_frame_recv(frames->wslay, &frame);
        if (result == WSLAY_ERR_PROTO)
            return refuse(frames, WSLAY_CODE_PROTOCOL_ERROR,
                          "its length is malformed, or it is a control frame in pieces", err);
        if (result < 0 && !bytes->len)
            break;
        if (result < 0)
            continue;
        if (!frames->frame_left && (got = begin_frame(frames, &frame, err)) != CV_GOT_NOTHING)
            break;
        cv_str piece = {(const char *)frame.data, frame.data_length};
        frames->frame_left -= piece.len;
        got = wslay_is_ctrl_frame(frame.opcode) ? take_control(frames, frame.opcode, piece, err)
                                                : take_data(frames, frame.fin, piece, message, err);
    }
    return got;
}
