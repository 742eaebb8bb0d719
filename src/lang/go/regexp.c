#include "lang/go/regexp.h"

#include "lang/go/strings.h"

static size_t name_length(cv_str text) {
    cv_str rest = text;
    for (cv_str ahead = text; ahead.len; rest = ahead) {
        int32_t rune = cv_go_next_rune(&ahead);
        if (rune != '_' && !cv_go_is_letter(rune) && !cv_go_is_digit(rune))
            break;
    }
    return text.len - rest.len;
}

static size_t group_number(const cv_regex *regex, cv_str name) {
    int64_t number = 0;
    bool numeric = (name.len == 1 || name.ptr[0] != '0') && cv_str_to_int(name, &number);
    return numeric ? (size_t)number : cv_regex_group_named(regex, name);
}

/* What follows a '$' and is no reference stays as it is. */
static void add_reference(const cv_regex *regex, cv_str *rest, cv_buf *out) {
    bool braced = cv_str_starts(*rest, "{");
    cv_str name = cv_str_from(*rest, braced);
    cv_str after = cv_str_from(name, name_length(name));
    name.len -= after.len;
    if (name.len && (!braced || cv_str_starts(after, "}"))) {
        cv_buf_add(out, cv_regex_group(regex, group_number(regex, name)).text);
        *rest = cv_str_from(after, braced);
    } else {
        cv_buf_addc(out, '$');
        *rest = cv_str_from(*rest, cv_str_starts(*rest, "$"));
    }
}

static void add_expanded(const cv_regex *regex, cv_str with, size_t max_len, cv_buf *out) {
    for (size_t at; out->len <= max_len && (at = cv_str_find(with, CV_STR("$"))) != CV_NOT_FOUND;) {
        cv_buf_add(out, cv_str_upto(with, at));
        with = cv_str_from(with, at + 1);
        add_reference(regex, &with, out);
    }
    cv_buf_add(out, with);
}

bool cv_go_regexp_replace(cv_regex *regex, cv_str text, cv_str with, bool expand, size_t max_len,
                          cv_buf *out, cv_err *err) {
    bool found = false, ok = cv_regex_find(regex, text, 0, &found, err);
    size_t copied = 0;
    for (; ok && found && out->len <= max_len; ok = cv_regex_next(regex, &found, err)) {
        cv_capture match = cv_regex_group(regex, 0);
        cv_buf_add(out, cv_str_from(cv_str_upto(text, match.start), copied));
        copied = match.end;
        if (expand)
            add_expanded(regex, with, max_len, out);
        else
            cv_buf_add(out, with);
    }
    cv_buf_add(out, cv_str_from(text, copied));
    return ok && (out->len <= max_len ||
                  cv_fail(err, "the result is over the limit of %zu bytes", max_len));
}

bool cv_go_regexp_find_all(cv_regex *regex, cv_str text, int64_t limit, cv_go_pieces *out,
                           cv_err *err) {
    bool found = false, ok = cv_regex_find(regex, text, 0, &found, err);
    for (int64_t count = 0; ok && found && count != limit; count++) {
        CV_PUSH(*out, cv_regex_group(regex, 0).text);
        ok = cv_regex_next(regex, &found, err);
    }
    return ok;
}

bool cv_go_regexp_split(cv_regex *regex, cv_str text, int64_t limit, cv_go_pieces *out,
                        cv_err *err) {
    if (limit == 0)
        return true;
    if (!text.len && cv_regex_pattern(regex).len) {
        CV_PUSH(*out, text);
        return true;
    }
    bool found = false, ok = cv_regex_find(regex, text, 0, &found, err);
    cv_capture last = {0};
    for (int64_t count = 1; ok && found && count != limit; ok = cv_regex_next(regex, &found, err)) {
        cv_capture match = cv_regex_group(regex, 0);
        if (match.end > 0) {
            CV_PUSH(*out, cv_str_from(cv_str_upto(text, match.start), last.end));
            count++;
        }
        last = match;
    }
    if (last.start != text.len)
        CV_PUSH(*out, cv_str_from(text, last.end));
    return ok;
}

void cv_go_regexp_quote(cv_str text, cv_buf *out) {
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] && strchr("\\.+*?()|[]{}^$", text.ptr[i]))
            cv_buf_addc(out, '\\');
        cv_buf_addc(out, text.ptr[i]);
    }
}
