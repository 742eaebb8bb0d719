/* The value that templates know as 'response'. */
#include "engine/fetch.h"

yyjson_val *cv_response_build(const cv_reply *reply, yyjson_val *body, cv_json *out) {
    if (out->root)
        return out->root;
    CV_AUTO(cv_buf) text = {0};
    cv_buf_addc(&text, '{');
    cv_save_int(&text, "status", reply->status);
    cv_save_text(&text, "version", cv_str_of(reply->version));
    cv_save_text(&text, "url", cv_buf_str(&reply->url));
    cv_headers_write_json(cv_buf_str(&reply->headers), cv_save_key(&text, "headers"));
    cv_json_write(cv_save_key(&text, "body"), body);
    cv_buf_addc(&text, '}');
    cv_err ignored; /* only a body at the nesting limit can fail, and then there is no value */
    cv_json_parse(out, cv_buf_str(&text), &ignored);
    return out->root;
}
