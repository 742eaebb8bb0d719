/* Go's print and escape functions, and sprig's ways to turn any value into text. */
#include "base/encode.h"
#include "lang/go/strconv.h"
#include "lang/go/strings.h"
#include "lang/gotemplate/function.h"

/* As fmt.Sprint: a space goes between two operands when neither is a string. */
static void add_operands(const cv_gt_call *c, cv_str nil, cv_buf *out) {
    for (size_t i = 0; i < c->count && cv_gt_text_fits(c->run, out->len); i++) {
        bool stands_in = nil.len && cv_gt_is_nil(c->args[i]);
        bool after_text =
            !i || c->args[i - 1].kind == CV_GT_STRING || (nil.len && cv_gt_is_nil(c->args[i - 1]));
        cv_gt_value value = stands_in ? cv_gt_string(nil) : c->args[i];
        if (!after_text && value.kind != CV_GT_STRING)
            cv_buf_addc(out, ' ');
        cv_gt_print(c->run, value, out);
    }
}

static cv_gt_value print(const cv_gt_call *c) {
    add_operands(c, CV_STR(""), c->out);
    return cv_gt_result(c);
}

typedef enum { LINE, BARE, QUOTED, SINGLE_QUOTED } spacing;

static cv_gt_value spaced(const cv_gt_call *c) {
    for (size_t i = 0, printed = 0; i < c->count && cv_gt_text_fits(c->run, c->out->len); i++) {
        if (c->variant != LINE && cv_gt_is_nil(c->args[i]))
            continue;
        const char *mark = c->variant == SINGLE_QUOTED ? "'" : "";
        cv_buf_adds(c->out, printed++ ? " " : "");
        cv_buf_adds(c->out, mark);
        if (c->variant == QUOTED)
            cv_go_quote(cv_gt_text_of(c->run, c->args[i]), '"', false, c->out);
        else
            cv_gt_print(c->run, c->args[i], c->out);
        cv_buf_adds(c->out, mark);
    }
    cv_buf_adds(c->out, c->variant == LINE ? "\n" : "");
    return cv_gt_result(c);
}

static void format_argument(void *call, size_t index, const cv_go_directive *directive,
                            cv_buf *out) {
    const cv_gt_call *c = call;
    cv_gt_format(c->run, directive, c->args[index + 1], out);
}

static bool integer_argument(void *call, size_t index, int64_t *out) {
    cv_gt_value value = ((const cv_gt_call *)call)->args[index + 1];
    *out = cv_gt_to_int(value);
    return value.kind == CV_GT_INTEGER;
}

static void describe_argument(void *call, size_t index, cv_buf *out) {
    const cv_gt_call *c = call;
    if (!cv_gt_is_nil(c->args[index + 1]))
        cv_buf_printf(out, "%s=", cv_gt_type_name(c->args[index + 1]));
    cv_gt_print(c->run, c->args[index + 1], out);
}

static cv_gt_value print_formatted(const cv_gt_call *c) {
    cv_go_arguments arguments = {(void *)c, c->count - 1, format_argument, integer_argument,
                                 describe_argument};
    cv_go_printf(c->args[0].text, &arguments, CV_GT_MAX_TEXT_BYTES, c->out);
    return cv_gt_result(c);
}

static cv_str text_to_escape(const cv_gt_call *c) {
    if (c->count == 1 && c->args[0].kind == CV_GT_STRING)
        return c->args[0].text;
    c->run->scratch.len = 0;
    add_operands(c, CV_STR("<no value>"), &c->run->scratch);
    return cv_buf_str(&c->run->scratch);
}

static cv_gt_value escape_query(const cv_gt_call *c) {
    cv_percent_encode(text_to_escape(c), " ", c->out);
    for (size_t i = 0; i < c->out->len; i++)
        if (c->out->ptr[i] == ' ')
            c->out->ptr[i] = '+';
    return cv_gt_result(c);
}

static cv_gt_value escape_html(const cv_gt_call *c) {
    static const char *const entities[] = {['\0'] = "\uFFFD", ['"'] = "&#34;", ['&'] = "&amp;",
                                           ['\''] = "&#39;",  ['<'] = "&lt;",  ['>'] = "&gt;"};
    cv_str text = text_to_escape(c);
    for (size_t i = 0; i < text.len && c->out->len <= CV_GT_MAX_TEXT_BYTES; i++) {
        uint8_t byte = (uint8_t)text.ptr[i];
        if (byte < CV_COUNT(entities) && entities[byte])
            cv_buf_adds(c->out, entities[byte]);
        else
            cv_buf_addc(c->out, text.ptr[i]);
    }
    return cv_gt_result(c);
}

static cv_gt_value escape_script(const cv_gt_call *c) {
    for (cv_str rest = text_to_escape(c); rest.len && c->out->len <= CV_GT_MAX_TEXT_BYTES;) {
        const char *start = rest.ptr;
        int32_t rune = cv_go_next_rune(&rest);
        if (rune == '\\' || rune == '\'' || rune == '"')
            cv_buf_addc(c->out, '\\');
        if (rune < 0x80 ? rune < ' ' || strchr("<>&=", rune) : !cv_go_is_print(rune))
            cv_buf_printf(c->out, "\\u%04X", (unsigned)rune);
        else
            cv_buf_add(c->out, (cv_str){start, (size_t)(rest.ptr - start)});
    }
    return cv_gt_result(c);
}

static cv_gt_value to_string(const cv_gt_call *c) {
    return cv_gt_string(cv_gt_text_of(c->run, c->args[0]));
}

const cv_gt_function cv_gt_printing_functions[] = {
    {"print", print, .rest = ARG_ANY},
    {"println", spaced, .rest = ARG_ANY, .variant = LINE},
    {"printf", print_formatted, {ARG_STRING}, ARG_ANY},
    {"urlquery", escape_query, .rest = ARG_ANY},
    {"html", escape_html, .rest = ARG_ANY},
    {"js", escape_script, .rest = ARG_ANY},
    {"cat", spaced, .rest = ARG_ANY, .variant = BARE},
    {"quote", spaced, .rest = ARG_ANY, .variant = QUOTED},
    {"squote", spaced, .rest = ARG_ANY, .variant = SINGLE_QUOTED},
    {"toString", to_string, {ARG_ANY}},
    {0},
};
