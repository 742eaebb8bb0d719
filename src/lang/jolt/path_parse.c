#include "lang/jolt/path.h"

#include <ctype.h>

size_t cv_jolt_find_mark(cv_str text, const char *marks) {
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '\\')
            i++;
        else if (text.ptr[i] && strchr(marks, text.ptr[i]))
            return i;
    }
    return text.len;
}

cv_str cv_jolt_unescape(cv_arena *arena, cv_str text) {
    char *plain = cv_arena_str(arena, text);
    size_t len = 0;
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] != '\\' || ++i < text.len)
            plain[len++] = text.ptr[i];
    return (cv_str){plain, len};
}

bool cv_jolt_read_index(cv_str text, size_t *out) {
    int64_t index;
    if (!cv_str_to_int(text, &index) || index < 0 || index > INT32_MAX)
        return false;
    *out = (size_t)index;
    return true;
}

static size_t count_digits(cv_str text) {
    size_t count = 0;
    while (count < text.len && isdigit((unsigned char)text.ptr[count]))
        count++;
    return count;
}

/* Takes off the first and the last byte. */
static cv_str inside(cv_str text) {
    return (cv_str){text.ptr + 1, text.len - 2};
}

static jolt_token *new_token(jolt_compiler *c, unsigned kind) {
    jolt_token *token = CV_ARENA_NEW(c->arena, jolt_token);
    *token = (jolt_token){.kind = kind, .pos = c->pos, .lenient = c->lenient};
    return token;
}

bool cv_jolt_parse_reference(jolt_compiler *c, cv_str text, jolt_token **out) {
    jolt_token *token = *out = new_token(c, text.ptr[0] == '#' ? JOLT_MATCH_COUNT : JOLT_REFERENCE);
    token->text = text;
    cv_str rest = cv_str_from(text, 1);
    bool valid = rest.len == 0 || cv_jolt_read_index(rest, &token->up);
    if (token->kind == JOLT_REFERENCE && cv_str_starts(rest, "(") && cv_str_ends(rest, ")")) {
        rest = inside(rest);
        valid = cv_jolt_read_index(cv_str_cut(&rest, ','), &token->up) &&
                (rest.len == 0 || cv_jolt_read_index(rest, &token->capture));
    }
    return valid || jolt_refuse(c, "'%.*s' is not a reference such as %c1; \\%c is the character",
                                CV_FMT(text), text.ptr[0], text.ptr[0]);
}

/* Of the reference or lookup that text starts with, if that has parentheses; otherwise 0. */
static size_t parenthesized_length(cv_str text) {
    if (!cv_str_starts(cv_str_from(text, 1), "("))
        return 0;
    return CV_MIN(cv_jolt_find_mark(text, ")") + 1, text.len);
}

bool cv_jolt_parse_template(jolt_compiler *c, cv_str text, jolt_token **out) {
    for (size_t len; text.len; text = cv_str_from(text, len), out = &(*out)->next) {
        if ((len = cv_jolt_find_mark(text, "&"))) {
            *out = new_token(c, JOLT_TEXT);
            (*out)->text = cv_jolt_unescape(c->arena, cv_str_upto(text, len));
            continue;
        }
        if (!(len = parenthesized_length(text)))
            len = 1 + count_digits(cv_str_from(text, 1));
        if (!cv_jolt_parse_reference(c, cv_str_upto(text, len), out))
            return false;
    }
    return true;
}

bool cv_jolt_parse_lookup(jolt_compiler *c, cv_str text, jolt_token **out) {
    jolt_token *token = *out = new_token(c, JOLT_LOOKUP);
    token->text = text;
    cv_str path = cv_str_from(text, 1);
    bool enclosed = cv_str_starts(path, "(");
    if (enclosed && !cv_str_ends(path, ")"))
        return jolt_refuse(c, "'%.*s' does not end in ')'", CV_FMT(text));
    path = enclosed ? inside(path) : path;
    if (path.len == 0 || cv_jolt_find_mark(path, "@") < path.len || cv_str_has(path, "[]"))
        return jolt_refuse(c, "'%.*s' is not a lookup such as @(1,name); \\@ is the character",
                           CV_FMT(text));
    bool is_key = c->options.flavor == CV_JOLT_FLUVIO && enclosed && !cv_str_has(path, ",");
    if (count_digits(path) && !is_key && !cv_jolt_read_index(cv_str_cut(&path, ','), &token->up))
        return jolt_refuse(c, "'%.*s' needs a comma after its level", CV_FMT(text));
    return cv_jolt_parse_path(c, path, &token->path);
}

static bool parse_index(jolt_compiler *c, cv_str text, jolt_part *out) {
    if (!cv_str_ends(text, "]"))
        return jolt_refuse(c, "'%.*s' does not end in ']'", CV_FMT(text));
    cv_str index = inside(text);
    out->kind = index.len ? JOLT_INDEX : JOLT_APPEND;
    if (cv_str_starts(index, "@"))
        return cv_jolt_parse_lookup(c, index, &out->tokens);
    if (cv_str_starts(index, "&") || cv_str_starts(index, "#"))
        return cv_jolt_parse_reference(c, index, &out->tokens);
    return index.len == 0 || cv_jolt_read_index(index, &out->index) ||
           jolt_refuse(c, "'%.*s' is not an index such as [], [0], [&1], [#2] or [@(1,n)]",
                       CV_FMT(text));
}

static bool parse_part(jolt_compiler *c, cv_str text, jolt_part *out) {
    if (text.ptr[0] == '[')
        return parse_index(c, text, out);
    if (text.ptr[0] == '@')
        return cv_jolt_parse_lookup(c, text, &out->tokens);
    bool has_reference = cv_jolt_find_mark(text, "&") < text.len;
    size_t stray = cv_jolt_find_mark(text, has_reference ? "*$@" : "*$@#");
    if (stray < text.len)
        return jolt_refuse(c, "a path cannot have '%c' as in '%.*s'; \\%c is the character",
                           text.ptr[stray], CV_FMT(text), text.ptr[stray]);
    if (has_reference)
        return cv_jolt_parse_template(c, text, &out->tokens);
    out->key = cv_jolt_unescape(c->arena, text);
    return true;
}

static size_t part_length(cv_str text) {
    size_t skipped = text.ptr[0] == '[';
    if (cv_str_starts(cv_str_from(text, skipped), "@(")) {
        skipped += parenthesized_length(cv_str_from(text, skipped));
        if (text.ptr[0] == '@')
            return skipped;
    }
    return skipped + cv_jolt_find_mark(cv_str_from(text, skipped), ".[");
}

bool cv_jolt_parse_path(jolt_compiler *c, cv_str text, jolt_part **out) {
    *out = NULL;
    if (cv_str_trim(text).len == 0)
        return true;
    for (size_t len; text.len; text = cv_str_from(text, CV_MAX(len, 1))) {
        if (!(len = part_length(text)))
            continue; /* a dot */
        *out = CV_ARENA_NEW(c->arena, jolt_part);
        if (!parse_part(c, cv_str_upto(text, len), *out))
            return false;
        out = &(*out)->next;
    }
    return true;
}
