/* Writes a recording. */
#include "base/file.h"
#include "codec/format.h"
#include "codec/gzip.h"
#include "http/auth.h"
#include "http/recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#define BODY_NAMES "[0-9][0-9][0-9][0-9][0-9][0-9]*.*"
#define STAND_IN "recorded-token"

typedef struct {
    cv_tap tap;
    const char *folder;
    const cv_log *log;
    cv_fd index;
    unsigned long count;
    size_t index_bytes;
} recorder;

static void put_text(cv_buf *out, const char *key, cv_str text) {
    cv_json_write_key(out, cv_str_of(key));
    cv_json_write_string(out, text);
}

static void put_masked(const cv_log *log, const char *key, cv_str text, cv_buf *out) {
    CV_AUTO(cv_buf) masked = {0};
    cv_secrets_mask(&log->secrets, text, &masked);
    if (masked.len)
        put_text(out, key, cv_buf_str(&masked));
}

/* A header such as X-Next-Page-Token is named like a credential, but a replay pages by it. */
static bool grants_access(cv_str name) {
    static const char *const words[] = {"next", "page-token", "continuation", "cursor"};
    for (cv_str rest = name; rest.len; rest = cv_str_from(rest, 1))
        for (size_t i = 0; i < CV_COUNT(words); i++)
            if (cv_str_starts_nocase(rest, words[i]))
                return false;
    return cv_header_is_credential(name);
}

/* Of a request for a token, nothing but the URL is kept. Nor are credentials, or a key that is new
 * in each run. */
void cv_recording_describe(const cv_log *log, const cv_tapped *exchange, cv_buf *out) {
    const cv_request *request = exchange->request;
    CV_AUTO(cv_buf) text = {0};
    cv_buf_addc(out, '{');
    put_text(out, "method", cv_str_of(exchange->method));
    put_masked(log, "url", exchange->url, out);
    if (!request->anonymous) {
        cv_str rest = cv_buf_str(&request->headers);
        for (cv_str name, value; cv_headers_next(&rest, &name, &value);)
            if (!cv_header_is_credential(name))
                cv_buf_printf(&text, "%s%.*s: %.*s", text.len ? "\n" : "", CV_FMT(name),
                              CV_FMT(value));
        put_masked(log, "headers", cv_buf_str(&text), out);
        text.len = 0;
        cv_request_describe_body(request, &text);
        put_masked(log, "body", cv_buf_str(&text), out);
    }
    cv_buf_addc(out, '}');
}

/* Keeps the shape of a reply with tokens, and of its values only those that cannot be one. It
 * leaves out any refresh token, which a replay would save in the place of the real one. */
static void write_without_tokens(yyjson_val *value, cv_str name, cv_buf *out) {
    if (yyjson_is_obj(value)) {
        cv_buf_addc(out, '{');
        yyjson_obj_iter members = yyjson_obj_iter_with(value);
        for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
            if (yyjson_equals_str(key, "refresh_token"))
                continue;
            cv_json_write_key(out, cv_json_str(key));
            write_without_tokens(yyjson_obj_iter_get_val(key), cv_json_str(key), out);
        }
        cv_buf_addc(out, '}');
    } else if (yyjson_is_arr(value)) {
        cv_buf_addc(out, '[');
        yyjson_arr_iter elements = yyjson_arr_iter_with(value);
        while (yyjson_arr_iter_has_next(&elements)) {
            cv_json_write_comma(out);
            write_without_tokens(yyjson_arr_iter_next(&elements), CV_STR(""), out);
        }
        cv_buf_addc(out, ']');
    } else if (!cv_json_str(value).len || cv_str_is(name, "expires_in") ||
               cv_str_is(name, "token_type") || cv_str_is(name, "error")) {
        cv_json_write(out, value);
    } else {
        cv_json_write_string(out, CV_STR(STAND_IN));
    }
}

/* Secrets could not be found in what is compressed. */
static bool inflate_body(cv_buf *body, cv_err *err) {
    CV_AUTO(cv_gunzip) gunzip = {0};
    CV_AUTO(cv_buf) packed = *body;
    *body = (cv_buf){0};
    cv_str rest = cv_buf_str(&packed), output;
    do {
        if (!cv_gunzip_next(&gunzip, &rest, true, &output, err))
            return false;
        if (body->len + output.len > CV_RECORD_MAX_BYTES)
            return cv_fail(err, "the reply is larger than the limit of %zu MiB",
                           CV_RECORD_MAX_BYTES / CV_MIB);
        cv_buf_add(body, output);
    } while (output.len);
    return true;
}

static bool read_body(const cv_tapped *exchange, const cv_reply *reply, cv_buf *body, cv_err *err) {
    if (!cv_reply_read_body(reply, body, err) ||
        (cv_is_gzip(cv_buf_str(body)) && !inflate_body(body, err)))
        return false;
    if (!exchange->request->anonymous)
        return true;
    CV_AUTO(cv_json) json = {0};
    bool is_json = cv_json_parse(&json, cv_buf_str(body), err);
    body->len = 0;
    if (is_json)
        write_without_tokens(json.root, CV_STR(""), body);
    return true;
}

/* Returns whether text had a secret. */
static bool hide(const recorder *r, cv_buf *text) {
    if (!r->log->secrets.values.count)
        return false;
    CV_AUTO(cv_buf) plain = *text;
    *text = (cv_buf){0};
    cv_secrets_hide(&r->log->secrets, cv_buf_str(&plain), text);
    return !cv_str_eq(cv_buf_str(&plain), cv_buf_str(text));
}

static bool put_headers(const recorder *r, const cv_tapped *exchange, const cv_reply *reply,
                        cv_buf *out) {
    CV_AUTO(cv_buf) line = {0};
    bool had_secret = false;
    cv_json_write_key(out, CV_STR("headers"));
    cv_buf_addc(out, '[');
    cv_str rest = cv_buf_str(&reply->headers);
    for (cv_str name, value; cv_headers_next(&rest, &name, &value);) {
        bool may_be_token = grants_access(name) || (exchange->request->anonymous &&
                                                    !cv_str_is_nocase(name, "content-type") &&
                                                    !cv_str_is_nocase(name, "location"));
        cv_str shown = may_be_token ? CV_STR(STAND_IN) : value;
        line.len = 0;
        cv_buf_printf(&line, "%.*s: %.*s", CV_FMT(name), CV_FMT(shown));
        had_secret |= hide(r, &line);
        cv_json_write_comma(out);
        cv_json_write_string(out, cv_buf_str(&line));
    }
    cv_buf_addc(out, ']');
    return had_secret;
}

static bool put_body(recorder *r, const cv_reply *reply, cv_str body, cv_buf *out, cv_err *err) {
    cv_format format = cv_format_of_content_type(cv_reply_header(reply, "content-type"));
    CV_AUTO(cv_buf) path = {0};
    cv_buf_printf(&path, "%s/%06lu.%s", r->folder, r->count,
                  format < CV_FORMAT_SSE ? cv_format_names[format] : "txt");
    put_text(out, "body", cv_str_from(cv_buf_str(&path), strlen(r->folder) + 1));
    CV_AUTO(cv_fd) fd = open(path.ptr, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd >= 0 ? cv_fd_write_all(fd, path.ptr, body, err)
                   : cv_fail_errno(err, "cannot write %s", path.ptr);
}

static bool add_to_index(recorder *r, cv_str line, cv_err *err) {
    r->index_bytes += line.len;
    if (r->index_bytes > CV_RECORDING_INDEX_MAX_BYTES)
        return cv_fail(err, CV_RECORDING_INDEX " would be larger than the limit of %zu MiB",
                       CV_RECORDING_INDEX_MAX_BYTES / CV_MIB);
    return cv_fd_write_all(r->index, CV_RECORDING_INDEX, line, err);
}

static bool observe(cv_tap *tap, const cv_tapped *exchange, const cv_reply *reply, cv_err *err) {
    recorder *r = (recorder *)tap;
    if (exchange->request->exchange != CV_WHOLE_BODY)
        return true;
    CV_AUTO(cv_buf) body = {0};
    CV_AUTO(cv_buf) line = {0};
    if (!read_body(exchange, reply, &body, err))
        return cv_wrap(err, "recording it");
    r->count++;
    cv_buf_adds(&line, "{\"request\":");
    cv_recording_describe(r->log, exchange, &line);
    cv_buf_printf(&line, ",\"status\":%d", reply->status);
    put_text(&line, "http", cv_str_of(reply->version));
    bool had_secret = put_headers(r, exchange, reply, &line);
    if (hide(r, &body) || had_secret)
        cv_buf_adds(&line, ",\"references\":true");
    if (body.len && !put_body(r, reply, cv_buf_str(&body), &line, err))
        return cv_wrap(err, "recording it");
    cv_buf_adds(&line, "}\n");
    return add_to_index(r, cv_buf_str(&line), err) || cv_wrap(err, "recording it");
}

/* Only a folder that has nothing else in it is taken for a recording's. */
static bool clear_folder(const char *folder, cv_err *err) {
    DIR *listing = mkdir(folder, 0777) == 0 || errno == EEXIST ? opendir(folder) : NULL;
    if (!listing)
        return cv_fail_errno(err, "cannot record in %s", folder);
    bool is_recording = faccessat(dirfd(listing), CV_RECORDING_INDEX, F_OK, 0) == 0, is_ours = true;
    for (struct dirent *entry; (entry = readdir(listing));)
        is_ours &= entry->d_name[0] == '.' ||
                   (is_recording && (!strcmp(entry->d_name, CV_RECORDING_INDEX) ||
                                     fnmatch(BODY_NAMES, entry->d_name, 0) == 0));
    rewinddir(listing);
    for (struct dirent *entry; is_ours && (entry = readdir(listing));)
        if (fnmatch(BODY_NAMES, entry->d_name, 0) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    return is_ours ||
           cv_fail(err, "%s has files that are not a recording's; name a new folder", folder);
}

static void close_index(void *r) {
    cv_fd_drop(&((recorder *)r)->index);
}

bool cv_record_open(cv_arena *arena, const char *folder, const cv_log *log, cv_tap **out,
                    cv_err *err) {
    if (!clear_folder(folder, err))
        return false;
    const char *path = cv_arena_printf(arena, "%s/" CV_RECORDING_INDEX, folder);
    recorder *r = CV_ARENA_NEW(arena, recorder);
    *r = (recorder){{.observe = observe},
                    folder,
                    log,
                    open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (r->index < 0)
        return cv_fail_errno(err, "cannot write %s", path);
    cv_arena_defer(arena, close_index, r);
    *out = &r->tap;
    const char *heading =
        cv_arena_printf(arena, "{\"culvert_recording\":%d}\n", CV_RECORDING_VERSION);
    return add_to_index(r, cv_str_of(heading), err);
}
