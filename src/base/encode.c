#include "base/encode.h"

#include <openssl/evp.h>
#include <utf8proc.h>

#define ALPHANUMERICS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static bool is_alphanumeric(char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

void cv_percent_encode(cv_str text, const char *keep, cv_buf *out) {
    char *end = cv_buf_reserve(out, text.len * 3);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (is_alphanumeric(c) || (c && (strchr("-._~", c) || strchr(keep, c)))) {
            *end++ = c;
        } else {
            *end++ = '%';
            *end++ = "0123456789ABCDEF"[(uint8_t)c >> 4];
            *end++ = "0123456789ABCDEF"[c & 15];
        }
    }
    out->len = (size_t)(end - out->ptr);
}

void cv_percent_decode(cv_str text, bool plus_is_space, cv_buf *out) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '%' && i + 2 < text.len && cv_hex_digit(text.ptr[i + 1]) >= 0 &&
            cv_hex_digit(text.ptr[i + 2]) >= 0) {
            c = (char)(cv_hex_digit(text.ptr[i + 1]) * 16 + cv_hex_digit(text.ptr[i + 2]));
            i += 2;
        } else if (c == '+' && plus_is_space) {
            c = ' ';
        }
        cv_buf_addc(out, c);
    }
}

static void translate(char *text, size_t len, const char from[2], const char to[2]) {
    for (size_t i = 0; i < len; i++)
        if (text[i] == from[0] || text[i] == from[1])
            text[i] = to[text[i] == from[1]];
}

void cv_base64_encode(cv_str bytes, unsigned style, cv_buf *out) {
    char *text = cv_buf_reserve(out, bytes.len / 3 * 4 + 5);
    size_t len =
        (size_t)EVP_EncodeBlock((uint8_t *)text, (const uint8_t *)bytes.ptr, (int)bytes.len);
    if (style & CV_BASE64_URL)
        translate(text, len, "+/", "-_");
    while (style & CV_BASE64_UNPADDED && len && text[len - 1] == '=')
        len--;
    out->len += len;
}

bool cv_base64_decode(cv_str text, unsigned style, cv_buf *out) {
    if (!(style & CV_BASE64_UNPADDED)) {
        if (text.len % 4)
            return false;
        for (int i = 0; i < 2 && cv_str_ends(text, "="); i++)
            text.len--;
    }
    /* OpenSSL takes padding anywhere, and only the standard alphabet. */
    const char *alphabet = style & CV_BASE64_URL ? ALPHANUMERICS "-_" : ALPHANUMERICS "+/";
    CV_AUTO(cv_buf) padded = {0};
    cv_buf_add(&padded, text);
    if (text.len % 4 == 1 || strspn(cv_buf_cstr(&padded), alphabet) != text.len)
        return false;
    if (style & CV_BASE64_URL)
        translate(padded.ptr, padded.len, "-_", "+/");
    while (padded.len % 4)
        cv_buf_addc(&padded, '=');
    EVP_DecodeBlock((uint8_t *)cv_buf_reserve(out, padded.len),
                    (const uint8_t *)cv_buf_cstr(&padded), (int)padded.len);
    out->len += text.len * 3 / 4;
    return true;
}

void cv_hex_encode(cv_str bytes, cv_buf *out) {
    for (size_t i = 0; i < bytes.len; i++) {
        cv_buf_addc(out, "0123456789abcdef"[(uint8_t)bytes.ptr[i] >> 4]);
        cv_buf_addc(out, "0123456789abcdef"[bytes.ptr[i] & 15]);
    }
}

int cv_hex_digit(char digit) {
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return (digit | 0x20) >= 'a' && (digit | 0x20) <= 'f' ? (digit | 0x20) - 'a' + 10 : -1;
}

static size_t valid_prefix(cv_str text) {
    size_t at = 0;
    while (at < text.len) {
        uint64_t words[4];
        if (text.len - at >= sizeof words) {
            memcpy(words, text.ptr + at, sizeof words);
            if (!((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080)) {
                at += sizeof words;
                continue;
            }
        }
        for (size_t stop = CV_MIN(at + sizeof words, text.len); at < stop;) {
            int32_t code_point = 0;
            ssize_t width = (uint8_t)text.ptr[at] < 0x80
                                ? 1
                                : utf8proc_iterate((const uint8_t *)text.ptr + at,
                                                   (ssize_t)(text.len - at), &code_point);
            if (width < 0)
                return at;
            at += (size_t)width;
        }
    }
    return at;
}

bool cv_utf8_valid(cv_str text) {
    return valid_prefix(text) == text.len;
}

/* A sequence that starts well and is cut short counts as one fault, as in WHATWG's decoder. */
static size_t bad_width(cv_str text) {
    for (size_t width = CV_MIN(text.len, 3); width > 1; width--) {
        uint8_t completed[4] = {0x80, 0x80, 0x80, 0x80};
        int32_t code_point = 0;
        memcpy(completed, text.ptr, width);
        if (utf8proc_iterate(completed, sizeof completed, &code_point) > (ssize_t)width)
            return width;
    }
    return 1;
}

void cv_utf8_repair(cv_str text, cv_buf *out) {
    while (text.len) {
        size_t good = valid_prefix(text);
        cv_buf_add(out, cv_str_upto(text, good));
        if (good < text.len)
            cv_utf8_encode(0xFFFD, out);
        text = cv_str_from(text, good + bad_width(cv_str_from(text, good)));
    }
}

void cv_utf8_encode(int32_t code_point, cv_buf *out) {
    if (!utf8proc_codepoint_valid(code_point))
        code_point = 0xFFFD;
    uint8_t *end = (uint8_t *)cv_buf_reserve(out, 4);
    out->len += (size_t)utf8proc_encode_char(code_point, end);
}

cv_str cv_without_bom(cv_str text) {
    return cv_str_starts(text, "\xEF\xBB\xBF") ? cv_str_from(text, 3) : text;
}
