/* The value that templates know as 'response'. */
#include "engine/fetch.h"

#include <ctype.h>
#include <strings.h>

/* Names are in lower case, and the values of a repeated one are joined. */
static void write_headers(cv_str all, cv_buf *out) {
    CV_AUTO(cv_table) written = {0};
    CV_AUTO(cv_buf) text = {0};
    cv_buf_addc(out, '{');
    for (cv_str name, value; cv_headers_next(&all, &name, &value);) {
        cv_buf_set(&text, name);
        for (size_t i = 0; i < text.len; i++)
            text.ptr[i] = (char)tolower((unsigned char)text.ptr[i]);
        if (!cv_table_put(&written, cv_hash(cv_buf_str(&text), 0), 0))
            continue;
        cv_json_write_key(out, cv_buf_str(&text));
        cv_buf_set(&text, value);
        for (cv_str rest = all, other; cv_headers_next(&rest, &other, &value);)
            if (other.len == name.len && strncasecmp(other.ptr, name.ptr, name.len) == 0)
                cv_buf_printf(&text, ", %.*s", CV_FMT(value));
        cv_json_write_string(out, cv_buf_str(&text));
    }
    cv_buf_addc(out, '}');
}

yyjson_val *cv_response_build(const cv_reply *reply, yyjson_val *body, cv_json *out) {
    if (out->root)
        return out->root;
    CV_AUTO(cv_buf) text = {0};
    cv_buf_addc(&text, '{');
    cv_save_int(&text, "status", reply->status);
    cv_save_text(&text, "version", cv_str_of(reply->version));
    cv_save_text(&text, "url", cv_buf_str(&reply->url));
    write_headers(cv_buf_str(&reply->headers), cv_save_key(&text, "headers"));
    cv_json_write(cv_save_key(&text, "body"), body);
    cv_buf_addc(&text, '}');
    cv_err ignored; /* only a body at the nesting limit can fail, and then there is no value */
    cv_json_parse(out, cv_buf_str(&text), &ignored);
    return out->root;
}
