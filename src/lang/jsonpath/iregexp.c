/* I-Regexp (RFC 9485) is nearly a subset of PCRE2's syntax, so this is mostly a check. */
#include "lang/jsonpath/tree.h"

#include <ctype.h>
#include <utf8proc.h>

static bool is_one_of(int32_t character, const char *set) {
    return character > 0 && character < 128 && strchr(set, character);
}

static bool take(cv_str *rest, const char *token) {
    bool found = cv_str_starts(*rest, token);
    *rest = cv_str_from(*rest, found ? strlen(token) : 0);
    return found;
}

/* Negative at the end. */
static int32_t take_code_point(cv_str *rest) {
    int32_t code = -1;
    utf8proc_ssize_t len =
        utf8proc_iterate((const uint8_t *)rest->ptr, (utf8proc_ssize_t)rest->len, &code);
    *rest = cv_str_from(*rest, (size_t)len);
    return code;
}

/* A character or its escape. Negative if it is neither, or is one of specials. */
static int32_t take_character(cv_str *rest, const char *specials) {
    bool escaped = take(rest, "\\");
    int32_t code = take_code_point(rest);
    if (!escaped)
        return is_one_of(code, specials) ? -1 : code;
    if (is_one_of(code, "nrt"))
        return code == 'n' ? '\n' : code == 'r' ? '\r' : '\t';
    return is_one_of(code, "()*+-.?[\\]^{|}") ? code : -1;
}

static bool put_character(int32_t code, cv_buf *out) {
    if (code >= 0 && code < 128 && isalnum(code))
        cv_buf_addc(out, (char)code);
    else
        cv_buf_printf(out, "\\x{%X}", (unsigned)code);
    return code >= 0;
}

static bool at_category(cv_str rest) {
    return cv_str_starts(rest, "\\p{") || cv_str_starts(rest, "\\P{");
}

static bool copy_category(cv_str *rest, cv_buf *out) {
    static const char *const categories[] = {"Llmotu", "Mcen",  "Ndlo", "Pcdefios",
                                             "Zlps",   "Sckmo", "Ccfno"};
    size_t end = cv_str_find(*rest, CV_STR("}"));
    if (end != 4 && end != 5)
        return false;
    const char *name = rest->ptr + 3;
    cv_buf_add(out, cv_str_upto(*rest, end + 1));
    *rest = cv_str_from(*rest, end + 1);
    for (size_t i = 0; i < CV_COUNT(categories); i++)
        if (name[0] == categories[i][0])
            return end == 4 || is_one_of(name[1], categories[i] + 1);
    return false;
}

static bool copy_range(cv_str *rest, cv_buf *out) {
    int32_t low = take_character(rest, "-[]");
    if (!put_character(low, out))
        return false;
    if (cv_str_starts(*rest, "-]") || !take(rest, "-"))
        return true;
    int32_t high = take_character(rest, "-[]");
    cv_buf_addc(out, '-');
    return put_character(high, out) && low <= high;
}

static bool copy_class(cv_str *rest, cv_buf *out) {
    cv_buf_adds(out, take(rest, "^") ? "[^" : "[");
    bool first = true;
    do {
        if ((first || cv_str_starts(*rest, "-]")) && take(rest, "-"))
            put_character('-', out);
        else if (!(at_category(*rest) ? copy_category(rest, out) : copy_range(rest, out)))
            return false;
        first = false;
    } while (!take(rest, "]"));
    cv_buf_addc(out, ']');
    return true;
}

static bool read_count(cv_str digits, int64_t *out) {
    return digits.len && isdigit((unsigned char)digits.ptr[0]) && cv_str_to_int(digits, out);
}

static bool copy_quantifier(cv_str *rest, cv_buf *out) {
    size_t end = 0;
    if (rest->ptr[0] == '{') {
        end = cv_str_find(*rest, CV_STR("}"));
        cv_str most = cv_str_from(cv_str_upto(*rest, end), 1), least = cv_str_cut(&most, ',');
        int64_t low, high;
        if (end == CV_NOT_FOUND || !read_count(least, &low) ||
            (most.len && (!read_count(most, &high) || high < low)))
            return false;
    }
    cv_buf_add(out, cv_str_upto(*rest, end + 1));
    *rest = cv_str_from(*rest, end + 1);
    return true;
}

static bool copy_atom(cv_str *rest, cv_buf *out) {
    if (take(rest, "["))
        return copy_class(rest, out);
    if (at_category(*rest))
        return copy_category(rest, out);
    if (take(rest, "."))
        cv_buf_adds(out, "[^\\n\\r]");
    else if (take(rest, "^")) /* anchors, as in the mapping to PCRE that the RFC gives */
        cv_buf_adds(out, "(?:^)");
    else if (take(rest, "$"))
        cv_buf_adds(out, "(?:$)");
    else
        return put_character(take_character(rest, ")]}"), out);
    return true;
}

bool cv_iregexp_translate(cv_str pattern, cv_buf *out) {
    size_t open_groups = 0;
    for (bool after_atom = false; pattern.len;) {
        char first = pattern.ptr[0];
        if (is_one_of(first, "*+?{")) {
            if (!after_atom || !copy_quantifier(&pattern, out))
                return false;
        } else if (take(&pattern, "(")) {
            open_groups++;
            cv_buf_adds(out, "(?:");
        } else if (take(&pattern, "|") || (open_groups && take(&pattern, ")"))) {
            open_groups -= first == ')';
            cv_buf_addc(out, first);
        } else if (!copy_atom(&pattern, out)) {
            return false;
        }
        after_atom = !is_one_of(first, "*+?{(|");
    }
    return open_groups == 0;
}
