#include "engine/saved.h"

static bool rewrite(const cv_secrets *secrets, bool hide, yyjson_val *value, cv_buf *out) {
    bool known = true;
    if (yyjson_is_str(value)) {
        CV_AUTO(cv_buf) text = {0};
        if (hide)
            cv_secrets_hide(secrets, cv_json_str(value), &text);
        else
            known = cv_secrets_reveal(secrets, cv_json_str(value), &text);
        cv_json_write_string(out, cv_buf_str(&text));
    } else if (yyjson_is_arr(value)) {
        cv_buf_addc(out, '[');
        yyjson_arr_iter items = yyjson_arr_iter_with(value);
        while (yyjson_arr_iter_has_next(&items))
            known &= rewrite(secrets, hide, yyjson_arr_iter_next(&items), cv_save_key(out, NULL));
        cv_buf_addc(out, ']');
    } else if (yyjson_is_obj(value)) {
        cv_buf_addc(out, '{');
        yyjson_obj_iter members = yyjson_obj_iter_with(value);
        for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
            known &= rewrite(secrets, hide, key, cv_save_key(out, NULL));
            cv_buf_addc(out, ':');
            known &= rewrite(secrets, hide, yyjson_obj_iter_get_val(key), out);
        }
        cv_buf_addc(out, '}');
    } else {
        cv_json_write(out, value);
    }
    return known;
}

void cv_json_hide(const cv_secrets *secrets, cv_str json, cv_buf *out) {
    CV_AUTO(cv_json) parsed = {0};
    cv_err ignored;
    if (secrets->values.count == 0 && !cv_str_has(json, "${")) {
        cv_buf_add(out, json);
        return;
    }
    yyjson_val as_text = cv_json_string(json);
    rewrite(secrets, true, cv_json_parse(&parsed, json, &ignored) ? parsed.root : &as_text, out);
}

bool cv_json_reveal(const cv_secrets *secrets, yyjson_val *value, cv_buf *out) {
    return rewrite(secrets, false, value, out);
}
