/* OpenAPI's styles. A value is encoded before it is joined, so it cannot pass for a delimiter. */
#include "api/encode.h"
#include "api/refs.h"
#include "base/encode.h"

#include <ctype.h>

typedef struct {
    const cv_api_field *field;
    cv_buf *out;
    cv_buf scratch;
} writer;

/* Those that would end the value or the query are encoded even so, as OpenAPI asks. */
static void add_with_reserved(cv_str text, cv_buf *out) {
    for (size_t i = 0; i < text.len; i++) {
        bool is_escape = text.ptr[i] == '%' && i + 2 < text.len &&
                         isxdigit((unsigned char)text.ptr[i + 1]) &&
                         isxdigit((unsigned char)text.ptr[i + 2]);
        cv_percent_encode((cv_str){text.ptr + i, 1}, is_escape ? "%" : ":/?@!$'()*,;=", out);
    }
}

static void add_text(writer *w, cv_str text) {
    if (w->field->in == CV_API_HEADER)
        cv_buf_add(w->out, text);
    else if (w->field->in == CV_API_COOKIE)
        cv_percent_encode(text, "=/", w->out); /* tokens in base64 are compared as they come */
    else if (w->field->allow_reserved && w->field->in != CV_API_PATH)
        add_with_reserved(text, w->out);
    else
        cv_percent_encode(text, "", w->out);
}

static void add_value(writer *w, yyjson_val *value) {
    if (yyjson_is_str(value) || cv_json_is_number(value)) {
        add_text(w, cv_json_str(value));
        return;
    }
    w->scratch.len = 0;
    cv_json_write(&w->scratch, value);
    add_text(w, cv_buf_str(&w->scratch));
}

/* Starts a value, or one of an exploded value's items. */
static void begin(writer *w, cv_str name, bool is_first, bool is_member) {
    cv_api_place in = w->field->in;
    cv_api_style style = w->field->style;
    bool is_named =
        is_member || style == CV_STYLE_MATRIX || (in != CV_API_PATH && in != CV_API_HEADER);
    if (in == CV_API_PATH && (style == CV_STYLE_LABEL || style == CV_STYLE_MATRIX))
        cv_buf_addc(w->out, style == CV_STYLE_LABEL ? '.' : ';');
    else if (in == CV_API_PATH || in == CV_API_HEADER)
        cv_buf_adds(w->out, is_first ? "" : ",");
    else if (w->out->len)
        cv_buf_adds(w->out, in == CV_API_COOKIE ? "; " : "&");
    if (!is_named)
        return;
    if (in == CV_API_HEADER)
        cv_buf_add(w->out, name);
    else
        cv_percent_encode(name, in == CV_API_COOKIE ? "!#$&'*+^`|" : "$", w->out);
    cv_buf_addc(w->out, '=');
}

static void add_delimiter(writer *w) {
    cv_api_style style = w->field->style;
    const char *delimiter = style == CV_STYLE_SPACES  ? " "
                            : style == CV_STYLE_PIPES ? "|"
                            : style == CV_STYLE_TABS  ? "\t"
                                                      : ",";
    cv_percent_encode(cv_str_of(delimiter), w->field->in == CV_API_HEADER ? delimiter : ",",
                      w->out);
}

static void write_joined(writer *w, yyjson_val *value) {
    size_t count = 0;
    begin(w, cv_str_of(w->field->name), true, false);
    CV_EACH_ITEM (item, value) {
        if (yyjson_is_null(item))
            continue;
        if (count++)
            add_delimiter(w);
        add_value(w, item);
    }
    CV_EACH_KEY (key, value) {
        if (yyjson_is_null(key + 1))
            continue;
        if (count++)
            add_delimiter(w);
        add_value(w, key);
        add_delimiter(w);
        add_value(w, key + 1);
    }
}

static void write_exploded(writer *w, yyjson_val *value) {
    size_t count = 0;
    CV_EACH_ITEM (item, value) {
        if (yyjson_is_null(item))
            continue;
        begin(w, cv_str_of(w->field->name), count++ == 0, false);
        add_value(w, item);
    }
    CV_EACH_KEY (key, value) {
        if (yyjson_is_null(key + 1))
            continue;
        begin(w, cv_json_str(key), count++ == 0, true);
        add_value(w, key + 1);
    }
}

/* OpenAPI defines one level. Deeper ones are spelled as Rails, PHP and qs read them. */
static void write_deep(writer *w, cv_buf *name, yyjson_val *value) {
    size_t len = name->len, index = 0;
    if (!yyjson_is_ctn(value) && !yyjson_is_null(value)) {
        begin(w, cv_buf_str(name), true, true);
        add_value(w, value);
    }
    CV_EACH_ITEM (item, value) {
        cv_buf_printf(name, "[%zu]", index++);
        write_deep(w, name, item);
        name->len = len;
    }
    CV_EACH_KEY (key, value) {
        cv_buf_printf(name, "[%.*s]", CV_FMT(cv_json_str(key)));
        write_deep(w, name, key + 1);
        name->len = len;
    }
}

void cv_api_write_styled(const cv_api_field *field, yyjson_val *value, cv_buf *out) {
    writer w = {field, out};
    CV_AUTO(cv_buf) text = {0};
    if (field->style == CV_STYLE_JSON || (field->style == CV_STYLE_PLAIN && yyjson_is_obj(value))) {
        cv_api_write_json(field->schema, value, &text);
        begin(&w, cv_str_of(field->name), true, false);
        add_text(&w, cv_buf_str(&text));
    } else if (!yyjson_is_ctn(value)) {
        begin(&w, cv_str_of(field->name), true, false);
        add_value(&w, value);
    } else if (field->style == CV_STYLE_DEEP) {
        cv_buf_adds(&text, field->name);
        write_deep(&w, &text, value);
    } else if (field->explode) {
        write_exploded(&w, value);
    } else {
        write_joined(&w, value);
    }
    cv_buf_drop(&w.scratch);
}
