/* Bodies that are files or parts. They are packed into the request's body buffer, so that copying,
 * comparing and hashing a request need not know of them. */
#include "http/message.h"

#include <sys/stat.h>
#include <unistd.h>

static bool check_file(cv_str path, cv_err *err) {
    CV_AUTO(cv_buf) name = {0};
    struct stat facts;
    cv_buf_add(&name, path);
    if (strlen(cv_buf_cstr(&name)) != path.len)
        return cv_fail(err, "the path %s has a NUL in it", name.ptr);
    if (stat(name.ptr, &facts) != 0 || access(name.ptr, R_OK) != 0)
        return cv_fail_errno(err, "cannot read %s", name.ptr);
    return S_ISREG(facts.st_mode) || cv_fail(err, "%s is not a regular file", name.ptr);
}

bool cv_request_set_file(cv_request *request, cv_str path, cv_err *err) {
    if (!check_file(path, err))
        return false;
    cv_buf_set(&request->body, path);
    request->body_kind = CV_BODY_FILE;
    request->content_type = "application/octet-stream";
    return true;
}

static void pack(cv_buf *out, cv_str text) {
    cv_buf_add_int(out, (int64_t)text.len);
    cv_buf_addc(out, ':');
    cv_buf_add(out, text);
    cv_buf_addc(out, '\0');
}

static cv_str unpack(cv_str *rest) {
    int64_t len = 0;
    cv_str_to_int(cv_str_cut(rest, ':'), &len);
    cv_str text = cv_str_upto(*rest, (size_t)len);
    *rest = cv_str_from(*rest, text.len + 1);
    return text;
}

bool cv_request_add_part(cv_request *request, const cv_part *part, cv_err *err) {
    CV_AUTO(cv_buf) checked = {0};
    if ((part->is_file && !check_file(part->data, err)) ||
        !cv_headers_add(&checked, CV_STR("Content-Type"), part->content_type, err))
        return false;
    if (request->body_kind != CV_BODY_PARTS)
        request->body.len = 0;
    request->body_kind = CV_BODY_PARTS;
    if (!cv_str_starts(cv_str_of(request->content_type), "multipart/"))
        request->content_type = "multipart/form-data";
    cv_buf_addc(&request->body, part->is_file ? 'f' : 'b');
    pack(&request->body, part->name);
    pack(&request->body, part->data);
    pack(&request->body, part->filename);
    pack(&request->body, cv_str_trim(part->content_type));
    pack(&request->body, part->headers);
    return true;
}

bool cv_parts_next(cv_str *rest, cv_part *part) {
    if (rest->len == 0)
        return false;
    part->is_file = rest->ptr[0] == 'f';
    *rest = cv_str_from(*rest, 1);
    part->name = unpack(rest);
    part->data = unpack(rest);
    part->filename = unpack(rest);
    part->content_type = unpack(rest);
    part->headers = unpack(rest);
    return true;
}

void cv_request_describe_body(const cv_request *request, cv_buf *out) {
    cv_str body = cv_buf_str(&request->body);
    if (request->body_kind != CV_BODY_PARTS) {
        cv_buf_adds(out, request->body_kind == CV_BODY_FILE ? "the file " : "");
        cv_buf_add(out, body);
        return;
    }
    for (cv_part part; cv_parts_next(&body, &part);)
        cv_buf_printf(out, "%s: %s%s%s", part.name.ptr, part.is_file ? "the file " : "",
                      part.data.ptr, body.len ? "\n" : "");
}
