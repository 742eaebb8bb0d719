/* A value as XML, by its schema's hints. As where culvert reads XML, "@name" is an attribute and
 * "$text" an element's text. */
#include "api/encode.h"
#include "api/refs.h"

#include <ctype.h>

static bool add_name(const cv_api_schema *schema, cv_str name, cv_buf *out, cv_err *err) {
    size_t start = out->len;
    if (schema->xml.prefix)
        cv_buf_printf(out, "%s:", schema->xml.prefix);
    cv_buf_add(out, name);
    bool is_name = name.len;
    for (size_t i = start; i < out->len; i++) {
        unsigned char byte = (unsigned char)out->ptr[i];
        is_name &= isalpha(byte) || byte == '_' || byte >= 0x80 ||
                   (i > start && (isdigit(byte) || byte == '-' || byte == '.' || byte == ':'));
    }
    return is_name || cv_fail(err, "'%.*s' cannot be a name in XML", CV_FMT(name));
}

static bool add_escaped(cv_str text, bool in_attribute, cv_buf *out, cv_err *err) {
    for (size_t i = 0; i < text.len; i++) {
        char byte = text.ptr[i];
        bool is_space = byte == '\t' || byte == '\n' || byte == '\r';
        if ((unsigned char)byte < ' ' && !is_space)
            return cv_fail(err, "XML cannot hold the control character %d", byte);
        if (strchr(in_attribute ? "<>&\r\n\t\"" : "<>&\r", byte))
            cv_buf_printf(out, "&#%d;", byte);
        else
            cv_buf_addc(out, byte);
    }
    return true;
}

static bool add_text(yyjson_val *value, bool in_attribute, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    cv_api_write_text(value, &text);
    return add_escaped(cv_buf_str(&text), in_attribute, out, err);
}

static cv_str name_of(const cv_api_schema *schema, cv_str usual) {
    return schema->xml.name ? cv_str_of(schema->xml.name) : usual;
}

static bool is_attribute(const cv_api_schema *schema, yyjson_val *key) {
    return schema->xml.attribute || cv_str_starts(cv_json_str(key), "@");
}

static bool open_tag(const cv_api_schema *schema, cv_str name, yyjson_val *value, cv_buf *out,
                     cv_err *err) {
    cv_buf_addc(out, '<');
    if (!add_name(schema, name, out, err))
        return false;
    if (schema->xml.space) {
        const char *prefix = schema->xml.prefix;
        cv_buf_printf(out, " xmlns%s%s=\"", prefix ? ":" : "", prefix ? prefix : "");
        if (!add_escaped(cv_str_of(schema->xml.space), true, out, err))
            return false;
        cv_buf_addc(out, '"');
    }
    CV_EACH_KEY (key, value) {
        const cv_api_schema *member = cv_api_field_for(schema->fields, key).schema;
        cv_str own = cv_str_from(cv_json_str(key), cv_str_starts(cv_json_str(key), "@"));
        if (!is_attribute(member, key) || yyjson_is_null(key + 1))
            continue;
        cv_buf_addc(out, ' ');
        if (!add_name(member, name_of(member, own), out, err))
            return false;
        cv_buf_adds(out, "=\"");
        if (!add_text(key + 1, true, out, err))
            return false;
        cv_buf_addc(out, '"');
    }
    cv_buf_addc(out, '>');
    return true;
}

static bool add_member(const cv_api_schema *schema, cv_str name, yyjson_val *value, cv_buf *out,
                       cv_err *err);

static bool add_items(const cv_api_schema *list, cv_str name, yyjson_val *value, cv_buf *out,
                      cv_err *err) {
    CV_EACH_ITEM (item, value)
        if (!add_member(list->items ? list->items : &cv_api_anything, name, item, out, err))
            return false;
    return true;
}

static bool add_element(const cv_api_schema *schema, cv_str name, yyjson_val *value, cv_buf *out,
                        cv_err *err) {
    if (!open_tag(schema, name, value, out, err) || !add_items(schema, name, value, out, err) ||
        (!yyjson_is_ctn(value) && !add_text(value, false, out, err)))
        return false;
    CV_EACH_KEY (key, value) {
        const cv_api_schema *member = cv_api_field_for(schema->fields, key).schema;
        if (is_attribute(member, key) || yyjson_is_null(key + 1))
            continue;
        if (cv_str_is(cv_json_str(key), "$text")
                ? !add_text(key + 1, false, out, err)
                : !add_member(member, cv_json_str(key), key + 1, out, err))
            return false;
    }
    cv_buf_adds(out, "</");
    add_name(schema, name, out, err);
    cv_buf_addc(out, '>');
    return true;
}

static bool add_member(const cv_api_schema *schema, cv_str name, yyjson_val *value, cv_buf *out,
                       cv_err *err) {
    if (yyjson_is_arr(value) && !schema->xml.wrapped)
        return add_items(schema, name, value, out, err);
    return yyjson_is_null(value) || add_element(schema, name_of(schema, name), value, out, err);
}

bool cv_api_write_xml(const cv_api_schema *schema, yyjson_val *value, cv_buf *out, cv_err *err) {
    cv_buf_adds(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>");
    cv_str usual = cv_str_of(schema->xml.root_name ? schema->xml.root_name : "root");
    return add_element(schema, name_of(schema, usual), value, out, err);
}
