#include "lang/go/regexp.h"

#include "lang/go/property.h"
#include "lang/go/strings.h"

/* Of what a backslash starts. */
static size_t escape_length(cv_str text) {
    if (cv_str_starts(text, "\\Q"))
        return cv_str_upto(text, cv_str_find(text, CV_STR("\\E"))).len;
    bool names_class = cv_str_starts_nocase(text, "\\p");
    if (names_class && cv_str_starts(cv_str_from(text, 2), "{"))
        return cv_str_upto(text, cv_str_find(text, CV_STR("}"))).len + 1;
    return names_class ? 3 : 2;
}

/* An escape, a class such as [:alpha:] inside brackets, or else one byte. */
static cv_str take_item(cv_str *rest, bool in_brackets) {
    enum { LONGEST_CLASS = sizeof "[:^xdigit:]" };
    size_t len = rest->ptr[0] == '\\' ? escape_length(*rest) : 1;
    if (in_brackets && cv_str_starts(*rest, "[:")) {
        size_t end = cv_str_find(cv_str_upto(*rest, LONGEST_CLASS), CV_STR(":]"));
        len = end == CV_NOT_FOUND ? 1 : end + 2;
    }
    cv_str item = cv_str_upto(*rest, len);
    *rest = cv_str_from(*rest, len);
    return item;
}

static bool has_at(cv_str text, size_t at, const char *choices) {
    return at < text.len && text.ptr[at] && strchr(choices, text.ptr[at]);
}

/* To PCRE2, \v is any line end, and \s has the vertical tab. */
static cv_str respelled(cv_str item, bool in_brackets) {
    if (cv_str_is(item, "\\s"))
        return in_brackets ? CV_STR("\\t\\n\\f\\r\\x20") : CV_STR("[\\t\\n\\f\\r\\x20]");
    if (cv_str_is(item, "\\S"))
        return in_brackets ? CV_STR("\\x0B\\S") : CV_STR("[^\\t\\n\\f\\r\\x20]");
    return cv_str_is(item, "\\v") ? CV_STR("\\x0B") : item;
}

static void add_item(cv_str item, bool in_brackets, bool any_case, cv_buf *out) {
    if (cv_str_starts_nocase(item, "\\p{") && cv_str_ends(item, "}"))
        cv_go_respell_property(item, any_case, out);
    else
        cv_buf_add(out, respelled(item, in_brackets));
    /* Beside a [:name:] or a \p, PCRE2 10.42 loses what a negated class has past U+00FF. */
    if (in_brackets && (cv_str_starts(item, "[:^") ||
                        (item.len == 2 && has_at(item, 0, "\\") && has_at(item, 1, "DSW"))))
        cv_buf_adds(out, "\\P{ASCII}");
}

/* What follows a '['. To Go, the '-' of [\w-.] and the ':' of [:a:] are just characters. */
static void respell_brackets(cv_str *rest, bool any_case, cv_buf *out) {
    if (has_at(*rest, 0, "^"))
        cv_buf_add(out, take_item(rest, true));
    for (bool first = true, after_class = false; rest->len; first = false) {
        cv_str item = take_item(rest, true);
        if (has_at(item, 0, first ? ":.=" : after_class ? "-" : ""))
            cv_buf_addc(out, '\\');
        add_item(item, true, any_case, out);
        if (!first && item.ptr[0] == ']')
            return;
        after_class = has_at(item, 1, ":dDsSwWpP") && !cv_str_is(item, "\\:");
    }
}

/* Takes what follows a '('. `groups` has a byte for each open group, which says if it has (?i). */
static void open_group(cv_str rest, cv_buf *groups) {
    char any_case = groups->ptr[groups->len - 1];
    size_t at = 1;
    for (bool sets = true; has_at(rest, 0, "?") && has_at(rest, at, "imsU-"); at++) {
        sets = sets && rest.ptr[at] != '-';
        if (rest.ptr[at] == 'i')
            any_case = (char)sets;
    }
    if (has_at(rest, at, ")")) /* (?i) is for the rest of the group around it */
        groups->ptr[groups->len - 1] = any_case;
    cv_buf_addc(groups, any_case);
}

static void respell(cv_str pattern, cv_buf *out) {
    CV_AUTO(cv_buf) groups = {0};
    cv_buf_addc(&groups, false);
    while (pattern.len) {
        bool any_case = groups.ptr[groups.len - 1];
        cv_str item = take_item(&pattern, false);
        bool is_anchor = has_at(item, 0, "^$") || has_at(item, 1, "AbBz");
        if (is_anchor && has_at(pattern, 0, "*+?{")) /* Go lets one repeat */
            cv_buf_printf(out, "(?:%.*s)", CV_FMT(item));
        else
            add_item(item, false, any_case, out);
        if (item.ptr[0] == '[')
            respell_brackets(&pattern, any_case, out);
        else if (item.ptr[0] == '(')
            open_group(pattern, &groups);
        else if (item.ptr[0] == ')' && groups.len > 1)
            groups.len--;
    }
}

bool cv_go_regexp_compile(cv_regex_cache *cache, cv_str pattern, cv_regex **out, cv_err *err) {
    cache->respell = respell;
    return cv_regex_cached(cache, pattern, CV_REGEX_RE2, out, err);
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
    cv_str after = cv_str_from(name, cv_go_name_length(name));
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
