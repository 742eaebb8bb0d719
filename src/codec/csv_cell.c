/* Writing a CSV cell, and the formula guard. */
#include "codec/csv.h"

#include <csv.h>
#include <ctype.h>

/* After its sign: 1.5e-3, 1,200.50, 5% or 1 (555) 010-0000. */
static bool is_number_or_phone(cv_str text) {
    bool has_digit = false;
    int before = 0;
    for (size_t i = 0; i < text.len; i++) {
        int byte = tolower((unsigned char)text.ptr[i]);
        /* An exponent follows a digit: "-1-E2" would read the cell E2. */
        bool in_exponent = (byte == 'e' && isdigit(before)) || (byte == '+' && before == 'e');
        if (!isdigit(byte) && !in_exponent && !(byte && strchr(" ().,-%", byte)))
            return false;
        has_digit |= isdigit(byte) != 0;
        before = byte;
    }
    return has_digit;
}

static bool needs_guard(cv_str text) {
    while (text.len && text.ptr[0] == '\'')
        text = cv_str_from(text, 1);
    if (text.len > 4 && (text.ptr[0] | ' ') == 's' && cv_str_starts_nocase(text, "sep="))
        return !isalnum((unsigned char)text.ptr[4]); /* on the first line, it sets the separator */
    if (text.len && (text.ptr[0] == '\t' || text.ptr[0] == '\r'))
        return true;
    while (text.len && isspace((unsigned char)text.ptr[0])) /* some importers trim first */
        text = cv_str_from(text, 1);
    int first = text.len ? text.ptr[0] : 0;
    if (first == '+' || first == '-')
        return !is_number_or_phone(cv_str_from(text, 1));
    return first == '=' || first == '@';
}

cv_str cv_csv_unguard(cv_str cell) {
    return cv_str_from(cell, cell.len && cell.ptr[0] == '\'' && needs_guard(cell));
}

/* Each usual separator counts: a spreadsheet that splits at ';' must not find a formula there. */
static bool needs_quotes(cv_str text, char separator) {
    static const bool special[256] = {
        ['"'] = true, [','] = true, [';'] = true, ['\t'] = true, ['\n'] = true, ['\r'] = true};
    if (text.len == 0)
        return false;
    bool found = isspace((unsigned char)text.ptr[0]) || text.ptr[0] == '\xEF' || /* as in a BOM */
                 isspace((unsigned char)text.ptr[text.len - 1]);
    for (size_t i = 0; i < text.len && !found; i++)
        found = special[(unsigned char)text.ptr[i]] || text.ptr[i] == separator;
    return found;
}

bool cv_csv_write_cell(cv_buf *out, cv_str text, char separator) {
    bool guarded = needs_guard(text);
    size_t start = out->len;
    if (guarded)
        cv_buf_addc(out, '\'');
    if (!needs_quotes(text, separator)) {
        cv_buf_add(out, text);
        return guarded;
    }
    size_t room = 2 * text.len + 2;
    out->len += csv_write(cv_buf_reserve(out, room), room, text.ptr, text.len);
    if (guarded) /* it belongs inside the quotes */
        memcpy(out->ptr + start, "\"'", 2);
    return guarded;
}
