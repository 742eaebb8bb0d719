/* The functions on text. Lengths and offsets count UTF-16 units, as Java's do. */
#include "base/encode.h"
#include "lang/go/strings.h"
#include "lang/jolt/functions.h"

#include <ctype.h>
#include <utf8proc.h>

enum { MAX_PADDED_WIDTH = 500 }; /* Java's */

static yyjson_val *borrowed(jolt_run *run, cv_str text) {
    return cv_jolt_scalar(run, cv_json_string(text));
}

static cv_buf *begin_text(jolt_run *run) {
    run->text.len = 0;
    return &run->text;
}

static yyjson_val *end_text(jolt_run *run) {
    return borrowed(run, cv_jolt_keep(run, cv_buf_str(&run->text)));
}

static size_t units_started_by(char byte) {
    return ((byte & 0xC0) != 0x80) + ((byte & 0xF8) == 0xF0);
}

size_t cv_jolt_text_length(cv_str text) {
    size_t units = 0;
    for (size_t i = 0; i < text.len; i++)
        units += units_started_by(text.ptr[i]);
    return units;
}

/* In bytes. The middle of a surrogate pair moves to its end. */
static size_t offset_of(cv_str text, size_t units) {
    size_t at = 0;
    for (size_t seen = 0; at < text.len && (seen < units || !units_started_by(text.ptr[at])); at++)
        seen += units_started_by(text.ptr[at]);
    return at;
}

/* A letter with no capital of its own, such as ß, becomes those of the letters it folds to. */
static void add_upper(int32_t rune, cv_buf *out) {
    int32_t folded[4];
    utf8proc_ssize_t count =
        utf8proc_decompose_char(rune, folded, CV_COUNT(folded), UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > (int)CV_COUNT(folded) || cv_go_is_upper(rune))
        folded[0] = rune, count = 1;
    for (int i = 0; i < count; i++)
        cv_utf8_encode(cv_go_upper_rune(folded[i]), out);
}

static void add_lower(int32_t rune, cv_str before, cv_str after, cv_buf *out) {
    bool ends_word = before.len && cv_go_is_letter(cv_go_last_rune(&before)) &&
                     !(after.len && cv_go_is_letter(cv_go_next_rune(&after)));
    if (rune == U'Σ' && ends_word)
        cv_buf_adds(out, "ς");
    else if (rune == U'İ')
        cv_buf_adds(out, "i\u0307");
    else
        cv_utf8_encode(cv_go_lower_rune(rune), out);
}

static yyjson_val *change_case(jolt_run *run, yyjson_val *value, bool upper) {
    if (!yyjson_is_str(value))
        return NULL;
    cv_buf *out = begin_text(run);
    for (cv_str text = cv_json_str(value), rest = text; rest.len;) {
        cv_str before = cv_str_upto(text, text.len - rest.len);
        int32_t rune = cv_go_next_rune(&rest);
        if (rune < 0x80)
            cv_buf_addc(out, (char)(upper ? toupper(rune) : tolower(rune)));
        else if (upper)
            add_upper(rune, out);
        else
            add_lower(rune, before, rest, out);
    }
    return end_text(run);
}

static yyjson_val *to_upper(jolt_run *run, const jolt_args *args) {
    return change_case(run, args->one, true);
}

static yyjson_val *to_lower(jolt_run *run, const jolt_args *args) {
    return change_case(run, args->one, false);
}

static yyjson_val *trim(jolt_run *run, const jolt_args *args) {
    cv_str text = cv_json_str(args->one);
    while (text.len && (unsigned char)text.ptr[0] <= ' ')
        text = cv_str_from(text, 1);
    while (text.len && (unsigned char)text.ptr[text.len - 1] <= ' ')
        text.len--;
    return yyjson_is_str(args->one) ? borrowed(run, text) : NULL;
}

static yyjson_val *to_string(jolt_run *run, const jolt_args *args) {
    return borrowed(run, cv_jolt_text_of(run, args->one));
}

static yyjson_val *to_boolean(jolt_run *run, const jolt_args *args) {
    bool truth = cv_str_is_nocase(cv_json_str(args->one), "true");
    if (truth || cv_str_is_nocase(cv_json_str(args->one), "false"))
        return cv_jolt_scalar(run, cv_json_bool(truth));
    return yyjson_is_bool(args->one) ? args->one : NULL;
}

/* Also concat, which has no lead. */
static yyjson_val *join(jolt_run *run, const jolt_args *args) {
    cv_buf *out = begin_text(run);
    for (size_t i = 0; i < args->list->count; i++) {
        size_t start = out->len;
        if (!jolt_is_null(args->list->at[i].value))
            cv_jolt_describe(run, args->list->at[i].value, out);
        if (out->len > start && i + 1 < args->list->count)
            cv_buf_add(out, args->lead_text);
    }
    return end_text(run);
}

static yyjson_val *split(jolt_run *run, const jolt_args *args) {
    cv_regex *regex;
    cv_err fault;
    if (!yyjson_is_str(args->one))
        return NULL;
    if (!cv_regex_cached(&run->patterns, args->lead_text, 0, &regex, &fault)) {
        if (!run->patterns.was_malformed) /* so Java may have split by it */
            cv_jolt_fail(run, (cv_pos){0}, "split: %s", fault.text);
        return NULL;
    }
    cv_str text = cv_json_str(args->one);
    jolt_box *pieces = cv_jolt_new(run, YYJSON_TYPE_ARR, 4);
    size_t start = 0;
    bool found, searched = cv_regex_find(regex, text, 0, &found, &fault);
    for (; searched && found && !run->failed; searched = cv_regex_next(regex, &found, &fault)) {
        cv_capture gap = cv_regex_group(regex, 0);
        if (gap.end)
            cv_jolt_add(run, pieces, CV_STR(""),
                        borrowed(run, cv_str_from(cv_str_upto(text, gap.start), start)));
        start = gap.end;
    }
    if (!searched)
        cv_jolt_fail(run, (cv_pos){0}, "split: %s", fault.text);
    cv_jolt_add(run, pieces, CV_STR(""), borrowed(run, cv_str_from(text, start)));
    while (start && pieces->count && cv_json_str(pieces->at[pieces->count - 1].value).len == 0)
        pieces->count--;
    return &pieces->head;
}

static yyjson_val *substring(jolt_run *run, const jolt_args *args) {
    const jolt_entry *at = args->list->at;
    int32_t from, to;
    if (args->list->count != 3 || !yyjson_is_str(at[0].value) ||
        !cv_jolt_as_int(at[1].value, &from) || !cv_jolt_as_int(at[2].value, &to))
        return NULL;
    cv_str text = cv_json_str(at[0].value);
    if (from < 0 || from >= to || (size_t)to > cv_jolt_text_length(text))
        return NULL;
    text = cv_str_upto(text, offset_of(text, (size_t)to));
    return borrowed(run, cv_str_from(text, offset_of(text, (size_t)from)));
}

static yyjson_val *pad(jolt_run *run, const jolt_args *args, bool on_left) {
    const jolt_entry *at = args->list->at;
    int32_t width;
    if (args->list->count < 2 || !cv_jolt_as_int(at[0].value, &width) || width <= 0 ||
        width > MAX_PADDED_WIDTH || !yyjson_is_str(at[1].value) ||
        cv_jolt_text_length(cv_json_str(at[1].value)) != 1)
        return NULL;
    cv_str text = args->lead_text;
    cv_buf *out = begin_text(run);
    if (!on_left)
        cv_buf_add(out, text);
    for (size_t length = cv_jolt_text_length(text); length < (size_t)width; length++)
        cv_buf_add(out, cv_json_str(at[1].value));
    if (on_left)
        cv_buf_add(out, text);
    return end_text(run);
}

static yyjson_val *left_pad(jolt_run *run, const jolt_args *args) {
    return pad(run, args, true);
}

static yyjson_val *right_pad(jolt_run *run, const jolt_args *args) {
    return pad(run, args, false);
}

const jolt_function cv_jolt_text_functions[] = {
    {"toUpper", to_upper, JOLT_EACH},
    {"toLower", to_lower, JOLT_EACH},
    {"trim", trim, JOLT_EACH},
    {"toString", to_string, JOLT_EACH},
    {"toBoolean", to_boolean, JOLT_EACH},
    {"concat", join, JOLT_TAKES_LIST},
    {"join", join, JOLT_TEXT_LEAD | JOLT_TAKES_LIST},
    {"split", split, JOLT_TEXT_LEAD | JOLT_EACH},
    {"substring", substring, JOLT_TAKES_LIST},
    {"leftPad", left_pad, JOLT_TEXT_LEAD | JOLT_TAKES_LIST},
    {"rightPad", right_pad, JOLT_TEXT_LEAD | JOLT_TAKES_LIST},
    {0},
};
