#include "base/secrets.h"

#include "base/encode.h"

#include <ctype.h>
#include <utf8proc.h>

enum {
    SHORTEST_INSIDE_A_WORD = 6,
    SHORTEST_INSIDE_BASE64 = 9,
    MOST_ENCODINGS = 4,
    MOST_ISSUED = 4096
};

/* A reference is "${secret:TAG}", or "${secret:TAG%}" where the secret was percent-encoded.
 * The tag is enough of a hash to tell secrets apart, and too little to recover one. With no
 * tag, it stands for its own opening, where the text had that. */
#define REFERENCE "${secret:"

static long long tag_of(cv_str secret) {
    return (long long)(cv_hash(secret, 0) % 10000000);
}

/* Returns whether it is new. */
static bool add_once(cv_secrets *secrets, cv_str value) {
    for (size_t i = 0; i < secrets->values.count; i++)
        if (cv_str_eq(secrets->values.at[i], value))
            return false;
    CV_PUSH(secrets->values, (cv_str){cv_str_dup(value), value.len});
    return true;
}

static void add_base64(cv_secrets *secrets, cv_str value) {
    CV_AUTO(cv_buf) base64 = {0};
    cv_base64_encode(value, CV_BASE64_UNPADDED, &base64);
    add_once(secrets, cv_buf_str(&base64));
}

void cv_secrets_add(cv_secrets *secrets, cv_str value) {
    value = cv_str_trim(value);
    if (value.len == 0 || !add_once(secrets, value))
        return;
    add_base64(secrets, value);
    /* Within a longer text, such as a cursor, its spelling depends on where it starts. */
    for (size_t skip = 0; skip < 3 && value.len >= skip + SHORTEST_INSIDE_BASE64; skip++)
        add_base64(secrets, (cv_str){value.ptr + skip, (value.len - skip) / 3 * 3});
}

static void forget_oldest_issued(cv_secrets *secrets) {
    size_t at = 0;
    while (secrets->values.at[at].ptr != secrets->issued.at[0])
        at++;
    free((void *)secrets->issued.at[0]);
    memmove(secrets->values.at + at, secrets->values.at + at + 1,
            (--secrets->values.count - at) * sizeof(cv_str));
    memmove((void *)secrets->issued.at, (void *)(secrets->issued.at + 1),
            --secrets->issued.count * sizeof(const char *));
}

void cv_secrets_add_issued(cv_secrets *secrets, cv_str value) {
    size_t known = secrets->values.count;
    cv_secrets_add(secrets, value);
    for (; known < secrets->values.count; known++)
        CV_PUSH(secrets->issued, secrets->values.at[known].ptr);
    while (secrets->issued.count > MOST_ISSUED)
        forget_oldest_issued(secrets);
}

static int32_t hex_value(cv_str text, size_t at, size_t digits) {
    int32_t value = 0;
    for (size_t i = at; i < at + digits; i++) {
        if (i >= text.len || cv_hex_digit(text.ptr[i]) < 0)
            return -1;
        value = value * 16 + cv_hex_digit(text.ptr[i]);
    }
    return value;
}

/* Error pages echo URLs and headers with these. Returns the width, or 0 for none. */
static size_t read_entity(cv_str text, uint8_t *byte) {
    static const char *const named[] = {"&amp", "<lt", ">gt", "\"quot", "'apos"};
    size_t end = cv_str_find(cv_str_upto(text, sizeof "&quot"), CV_STR(";"));
    cv_str name = cv_str_from(cv_str_upto(text, end == CV_NOT_FOUND ? 1 : end), 1);
    int64_t code = 0;
    if (cv_str_starts_nocase(name, "#x"))
        code = hex_value(name, 2, name.len - 2);
    else if (cv_str_starts(name, "#"))
        cv_str_to_int(cv_str_from(name, 1), &code);
    for (size_t i = 0; i < CV_COUNT(named); i++)
        code = cv_str_is(name, named[i] + 1) ? named[i][0] : code;
    *byte = (uint8_t)code;
    return code > 0 ? end + 1 : 0;
}

/* Decodes the escape that text starts with into bytes, and returns its width, or 0 for none. */
static size_t read_escape(cv_str text, uint8_t bytes[4], size_t *count) {
    *count = 1;
    if (text.ptr[0] == '&')
        return read_entity(text, bytes);
    if (text.ptr[0] == '+') {
        bytes[0] = ' ';
        return 1;
    }
    if (text.ptr[0] == '%' && hex_value(text, 1, 2) >= 0) {
        size_t at = 1;
        /* A link inside a link is encoded again. */
        while (at < MOST_ENCODINGS * 2 - 1 && hex_value(text, at, 2) == '%' &&
               hex_value(text, at + 2, 2) >= 0)
            at += 2;
        bytes[0] = (uint8_t)hex_value(text, at, 2);
        return at + 2;
    }
    if (cv_str_starts(text, "\\u") && hex_value(text, 2, 4) >= 0) {
        *count = (size_t)utf8proc_encode_char(hex_value(text, 2, 4), bytes);
        return 6;
    }
    if (text.ptr[0] == '\\' && text.len > 1) {
        size_t letter = cv_str_find(CV_STR("bfnrt"), (cv_str){text.ptr + 1, 1});
        bytes[0] = (uint8_t)(letter == CV_NOT_FOUND ? text.ptr[1] : "\b\f\n\r\t"[letter]);
        return 2;
    }
    return 0;
}

/* Of the '%' that text starts with, and each "25" after it. */
static size_t percent_width(cv_str text) {
    size_t width = 1;
    while (cv_str_starts(cv_str_from(text, width), "25"))
        width += 2;
    return width;
}

/* How many bytes at the start of text spell secret; 0 if they do not. */
static size_t spelled_width(cv_str text, cv_str secret) {
    if (cv_str_eq(cv_str_upto(text, secret.len), secret))
        return secret.len;
    size_t at = 0;
    while (secret.len) {
        if (at == text.len)
            return 0;
        uint8_t bytes[4];
        size_t count = 0, width = read_escape(cv_str_from(text, at), bytes, &count);
        if (secret.ptr[0] == '%' && text.ptr[at] == '%') {
            /* Each encoding adds a "25" to those that the secret has of its own. */
            count = percent_width(secret);
            width = percent_width(cv_str_from(text, at));
            if (width < count)
                return 0;
        } else if (!width ||
                   !cv_str_eq(cv_str_upto(secret, count), (cv_str){(char *)bytes, count})) {
            if (text.ptr[at] != secret.ptr[0])
                return 0;
            count = width = 1;
        }
        at += width;
        secret = cv_str_from(secret, count);
    }
    return at;
}

static bool in_word(cv_str text, size_t at) {
    return at < text.len && (isalnum((unsigned char)text.ptr[at]) || text.ptr[at] == '_');
}

/* The widest secret at text[at]. */
static size_t secret_at(const cv_secrets *secrets, cv_str text, size_t at, size_t *which) {
    char first = text.ptr[at];
    size_t widest = 0;
    for (size_t i = 0; i < secrets->values.count; i++) {
        cv_str secret = secrets->values.at[i];
        if (first != secret.ptr[0] && first != '%' && first != '\\' && first != '&')
            continue;
        size_t width = spelled_width(cv_str_from(text, at), secret);
        if (secret.len < SHORTEST_INSIDE_A_WORD &&
            (in_word(text, at - 1) || in_word(text, at + width)))
            continue;
        if (width > widest) {
            widest = width;
            *which = i;
        }
    }
    return widest;
}

static void replace(const cv_secrets *secrets, cv_str text, bool by_reference, cv_buf *out) {
    for (size_t at = 0; at < text.len;) {
        size_t which = 0, width = secret_at(secrets, text, at, &which);
        cv_str found = {text.ptr + at, width};
        if (!width && by_reference && text.ptr[at] == '$' &&
            cv_str_starts(cv_str_from(text, at), REFERENCE)) {
            cv_buf_adds(out, REFERENCE "}");
            width = strlen(REFERENCE);
        } else if (!width)
            cv_buf_addc(out, text.ptr[at]);
        else if (by_reference)
            cv_buf_printf(out, REFERENCE "%lld%s}", tag_of(secrets->values.at[which]),
                          cv_str_eq(found, secrets->values.at[which]) ? "" : "%");
        else
            cv_buf_adds(out, "***");
        at += CV_MAX(width, 1);
    }
}

void cv_secrets_mask(const cv_secrets *secrets, cv_str text, cv_buf *out) {
    replace(secrets, text, false, out);
}

void cv_secrets_hide(const cv_secrets *secrets, cv_str text, cv_buf *out) {
    replace(secrets, text, true, out);
}

bool cv_secrets_reveal(const cv_secrets *secrets, cv_str text, cv_buf *out) {
    for (size_t at; (at = cv_str_find(text, CV_STR(REFERENCE))) != CV_NOT_FOUND;) {
        cv_buf_add(out, cv_str_upto(text, at));
        text = cv_str_from(text, at + strlen(REFERENCE));
        cv_str number = cv_str_cut(&text, '}');
        if (!number.len) {
            cv_buf_adds(out, REFERENCE);
            continue;
        }
        bool encoded = cv_str_ends(number, "%");
        int64_t tag = -1;
        cv_str_to_int(cv_str_upto(number, number.len - encoded), &tag);
        size_t which = 0;
        while (which < secrets->values.count && tag_of(secrets->values.at[which]) != tag)
            which++;
        if (which == secrets->values.count)
            return false;
        if (encoded)
            cv_percent_encode(secrets->values.at[which], "", out);
        else
            cv_buf_add(out, secrets->values.at[which]);
    }
    cv_buf_add(out, text);
    return true;
}

void cv_secrets_drop(cv_secrets *secrets) {
    for (size_t i = 0; i < secrets->values.count; i++)
        free((void *)secrets->values.at[i].ptr);
    free(secrets->values.at);
    free((void *)secrets->issued.at);
    *secrets = (cv_secrets){0};
}
