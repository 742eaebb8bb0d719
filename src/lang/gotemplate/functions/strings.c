/* Trimming, cutting, testing and splitting text. Lengths and offsets count bytes. */
#include "lang/go/strings.h"

#include "lang/gotemplate/function.h"

/* sprig puts the text last, so that it can be piped in. */
static cv_str subject(const cv_gt_call *c) {
    return c->args[c->count - 1].text;
}

static cv_gt_value hello(const cv_gt_call *c) {
    return cv_gt_string(CV_STR("Hello!"));
}

static cv_gt_value trim(const cv_gt_call *c) {
    return cv_gt_string(cv_go_trim_space(subject(c)));
}

static cv_gt_value trim_all(const cv_gt_call *c) {
    return cv_gt_string(cv_go_trim(subject(c), c->args[0].text));
}

static cv_gt_value trim_prefix(const cv_gt_call *c) {
    return cv_gt_string(cv_go_trim_prefix(subject(c), c->args[0].text));
}

static cv_gt_value trim_suffix(const cv_gt_call *c) {
    return cv_gt_string(cv_go_trim_suffix(subject(c), c->args[0].text));
}

static cv_gt_value contains(const cv_gt_call *c) {
    return cv_gt_bool(cv_str_find(subject(c), c->args[0].text) != CV_NOT_FOUND);
}

static cv_gt_value has_prefix(const cv_gt_call *c) {
    return cv_gt_bool(cv_go_has_prefix(subject(c), c->args[0].text));
}

static cv_gt_value has_suffix(const cv_gt_call *c) {
    return cv_gt_bool(cv_go_has_suffix(subject(c), c->args[0].text));
}

static cv_gt_value replace(const cv_gt_call *c) {
    cv_go_replace(subject(c), c->args[0].text, c->args[1].text, -1, CV_GT_MAX_TEXT_BYTES, c->out);
    return cv_gt_result(c);
}

static void add_copies(cv_gt_run *run, cv_str text, int64_t count, cv_buf *out) {
    size_t len = 0;
    if (count < 0)
        cv_gt_fail(run, "negative count");
    if (!cv_gt_text_fits(run, __builtin_mul_overflow(text.len, count, &len) ? SIZE_MAX : len))
        return;
    for (; len; len -= text.len)
        cv_buf_add(out, text);
}

static cv_gt_value repeat(const cv_gt_call *c) {
    add_copies(c->run, subject(c), c->args[0].integer, c->out);
    return cv_gt_result(c);
}

/* The variant says whether a new line comes first. */
static cv_gt_value indent(const cv_gt_call *c) {
    cv_buf *line_start = &c->run->scratch;
    cv_buf_set(line_start, CV_STR("\n"));
    add_copies(c->run, CV_STR(" "), c->args[0].integer, line_start);
    cv_buf_add(c->out, cv_str_from(cv_buf_str(line_start), !c->variant));
    cv_go_replace(subject(c), CV_STR("\n"), cv_buf_str(line_start), -1, CV_GT_MAX_TEXT_BYTES,
                  c->out);
    return cv_gt_result(c);
}

static cv_gt_value substring(const cv_gt_call *c) {
    int64_t start = c->args[0].integer, end = c->args[1].integer, len = (int64_t)subject(c).len;
    if (start >= 0 && (end < 0 || end > len))
        end = len;
    start = CV_MAX(start, 0);
    if (start > end || end > len)
        return cv_gt_fail(c->run, "slice bounds out of range [%lld:%lld]", (long long)start,
                          (long long)end);
    return cv_gt_string(cv_str_from(cv_str_upto(subject(c), (size_t)end), (size_t)start));
}

static cv_gt_value truncate_text(const cv_gt_call *c) {
    int64_t count = c->args[0].integer, len = (int64_t)subject(c).len;
    return cv_gt_string(count < 0 ? cv_str_from(subject(c), (size_t)CV_MAX(len + count, 0))
                                  : cv_str_upto(subject(c), (size_t)count));
}

/* The text is longer than width, and what is shown of it starts near offset. */
static void add_abbreviated(cv_str text, int64_t offset, size_t width, cv_buf *out) {
    const cv_str dots = CV_STR("...");
    size_t last_start = text.len - (width - dots.len);
    size_t start = CV_MIN((size_t)CV_MAX(offset, 0), last_start);
    if (start > 4) {
        cv_buf_add(out, dots);
        text = cv_str_from(text, start);
        width -= dots.len;
    }
    cv_buf_add(out, text.len <= width ? text : cv_str_upto(text, width - dots.len));
    if (text.len > width)
        cv_buf_add(out, dots);
}

static cv_gt_value abbreviate(const cv_gt_call *c) {
    int64_t offset = c->count == 3 ? c->args[0].integer : 0, width = c->args[c->count - 2].integer;
    if (width < (offset > 0 ? 7 : 4) || subject(c).len <= (size_t)width)
        return cv_gt_string(subject(c));
    add_abbreviated(subject(c), offset, (size_t)width, c->out);
    return cv_gt_result(c);
}

/* wrapWith also breaks a word that is too long; wrap lets it stick out. */
static cv_gt_value wrap(const cv_gt_call *c) {
    size_t width = (size_t)CV_MAX(c->args[0].integer, 1);
    bool breaks_words = c->count == 3;
    cv_str rest = subject(c), space = CV_STR(" ");
    cv_str line_end = breaks_words && c->args[1].text.len ? c->args[1].text : CV_STR("\n");
    while (rest.len > width && cv_gt_text_fits(c->run, c->out->len)) {
        if (rest.ptr[0] == ' ') {
            rest = cv_str_from(rest, 1);
            continue;
        }
        size_t at = cv_go_last_index(cv_str_upto(rest, width + 1), space);
        if (at == CV_NOT_FOUND)
            at = breaks_words ? width : cv_str_find(rest, space);
        if (at == CV_NOT_FOUND)
            break;
        cv_buf_add(c->out, cv_str_upto(rest, at));
        cv_buf_add(c->out, line_end);
        rest = cv_str_from(rest, at + (rest.ptr[at] == ' '));
    }
    cv_buf_add(c->out, rest);
    return cv_gt_result(c);
}

static cv_gt_value plural(const cv_gt_call *c) {
    return c->args[c->args[2].integer != 1];
}

static cv_gt_value split_to_list(const cv_gt_call *c) {
    cv_gt_value list = cv_gt_new_list(c->run, CV_GT_STRING_LIST);
    cv_go_split split = {subject(c), c->args[0].text, -1};
    for (cv_str piece; !c->run->failed && cv_go_next_piece(&split, &piece);)
        cv_gt_push(c->run, list, cv_gt_string(piece));
    return list;
}

/* The keys are _0, _1 and so on. */
static cv_gt_value split_to_map(const cv_gt_call *c) {
    cv_gt_value map = cv_gt_new_map(c->run, CV_GT_STRING_MAP);
    cv_go_split split = {subject(c), c->args[0].text, c->count == 3 ? c->args[1].integer : -1};
    for (cv_str piece; !c->run->failed && cv_go_next_piece(&split, &piece);) {
        cv_buf_set(c->out, CV_STR("_"));
        cv_buf_add_int(c->out, (int64_t)map.map->count);
        cv_gt_set(c->run, map, cv_gt_result(c).text, cv_gt_string(piece));
    }
    return map;
}

const cv_gt_function cv_gt_string_functions[] = {
    {"hello", hello},
    {"trim", trim, {ARG_STRING}},
    {"trimAll", trim_all, {ARG_STRING, ARG_STRING}, .also = "trimall"},
    {"trimPrefix", trim_prefix, {ARG_STRING, ARG_STRING}},
    {"trimSuffix", trim_suffix, {ARG_STRING, ARG_STRING}},
    {"contains", contains, {ARG_STRING, ARG_STRING}},
    {"hasPrefix", has_prefix, {ARG_STRING, ARG_STRING}},
    {"hasSuffix", has_suffix, {ARG_STRING, ARG_STRING}},
    {"replace", replace, {ARG_STRING, ARG_STRING, ARG_STRING}},
    {"repeat", repeat, {ARG_INT, ARG_STRING}},
    {"indent", indent, {ARG_INT, ARG_STRING}},
    {"nindent", indent, {ARG_INT, ARG_STRING}, .variant = true},
    {"substr", substring, {ARG_INT, ARG_INT, ARG_STRING}},
    {"trunc", truncate_text, {ARG_INT, ARG_STRING}},
    {"abbrev", abbreviate, {ARG_INT, ARG_STRING}},
    {"abbrevboth", abbreviate, {ARG_INT, ARG_INT, ARG_STRING}},
    {"wrap", wrap, {ARG_INT, ARG_STRING}},
    {"wrapWith", wrap, {ARG_INT, ARG_STRING, ARG_STRING}},
    {"plural", plural, {ARG_STRING, ARG_STRING, ARG_INT}},
    {"splitList", split_to_list, {ARG_STRING, ARG_STRING}},
    {"split", split_to_map, {ARG_STRING, ARG_STRING}},
    {"splitn", split_to_map, {ARG_STRING, ARG_INT, ARG_STRING}},
    {0},
};
