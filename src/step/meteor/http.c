/* A script's requests. They go through the run's loop, which the script turns while it waits. */
#include "base/encode.h"
#include "http/auth.h"
#include "http/url.h"
#include "step/meteor/meteor.h"

#include <ctype.h>

/* A header such as Idempotency-Key is new each time, and the list must not grow with the data. */
enum { MOST_SECRETS = 2000 };

typedef struct {
    cv_meteor_request request;
    cv_call *call;
    cv_tengo_value result;
} job;

/* Gives a job its result, once its call has settled. */
typedef void job_finisher(cv_meteor_script *script, job *done);

/* Masks what a server may echo of the request: all its header and query values. */
static void mask_echoes(const cv_request *request, cv_str text, cv_buf *out) {
    CV_AUTO(cv_secrets) values = {0};
    CV_AUTO(cv_buf) plain = {0};
    cv_str headers = cv_buf_str(&request->headers);
    cv_headers_note_secrets(headers, &values);
    for (cv_str name, value; cv_headers_next(&headers, &name, &value);)
        cv_secrets_add(&values, value);
    for (cv_str query = cv_url_query(cv_buf_str(&request->url)); query.len;) {
        cv_str value = cv_str_cut(&query, '&');
        cv_str_cut(&value, '=');
        plain.len = 0;
        cv_percent_decode(value, true, &plain);
        cv_secrets_add(&values, cv_buf_str(&plain));
    }
    cv_secrets_mask(&values, text, out);
}

/* As cv_call_fail, but with no header or query value, be it a secret or not. */
static bool fail_call(const cv_meteor_script *script, cv_call *call, const char *why, cv_err *err) {
    const cv_request *request = cv_call_request(call);
    const cv_reply *reply = cv_call_reply(call);
    cv_str url = cv_buf_str(&request->url);
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_buf) detail = {0};
    CV_AUTO(cv_buf) masked = {0};
    cv_buf_printf(&text, "%s ", request->method);
    cv_url_origin(url, &text, err);
    cv_buf_add(&text, cv_url_path(url));
    if (reply) {
        cv_buf_printf(&text, ": %s%sstatus %d", why ? why : "", why ? "; " : "", reply->status);
        if (why || !cv_status_is_success(reply->status)) /* a good body may hold a new token */
            cv_spool_read(&reply->body, 0, CV_EXCERPT_SOURCE_BYTES, &detail, err);
    } else {
        cv_call_fail(call, NULL, err);
        const char *after_url = strstr(err->text, ": ");
        cv_buf_adds(&detail, after_url ? after_url + 2 : "no reply");
    }
    mask_echoes(request, cv_buf_str(&detail), &masked);
    cv_buf_adds(&text, masked.len ? ": " : "");
    cv_excerpt(script->log, cv_buf_str(&masked), &text);
    masked.len = 0;
    cv_secrets_mask(&script->log->secrets, cv_buf_str(&text), &masked);
    return cv_fail(err, "%s", cv_buf_cstr(&masked));
}

static cv_tengo_value header_map(cv_meteor_script *script, const cv_reply *reply) {
    cv_tengo *vm = script->vm;
    cv_tengo_value map = cv_tengo_map(vm, 8);
    cv_str rest = cv_buf_str(&reply->headers);
    for (cv_str name, value; cv_headers_next(&rest, &name, &value);) {
        script->text.len = 0;
        for (size_t i = 0; i < name.len; i++)
            cv_buf_addc(&script->text, (char)tolower((unsigned char)name.ptr[i]));
        if (cv_tengo_get(vm, map, cv_buf_str(&script->text)).kind == CV_TENGO_UNDEFINED)
            cv_tengo_put(vm, map, cv_buf_str(&script->text), cv_tengo_string(vm, value));
    }
    return map;
}

static bool read_response(cv_meteor_script *script, cv_call *call, cv_tengo_value *out,
                          cv_err *err) {
    cv_tengo *vm = script->vm;
    const cv_reply *reply = cv_call_reply(call);
    if (!reply || !cv_statuses_have(script->success, reply->status))
        return fail_call(script, call, NULL, err);
    cv_tengo_value header = header_map(script, reply);
    cv_err cause;
    script->text.len = 0;
    if (!cv_reply_read_body(reply, &script->text, &cause) ||
        !cv_json_parse_in_place(&script->json, &script->text, &cause))
        return fail_call(script, call, reply->body.size ? cause.text : "the body is empty", err);
    *out = cv_tengo_map(vm, 3);
    cv_tengo_put(vm, *out, CV_STR("status_code"), cv_tengo_int(reply->status));
    cv_tengo_put(vm, *out, CV_STR("header"), header);
    cv_tengo_put(vm, *out, CV_STR("body"),
                 cv_tengo_from_json(vm, script->json.root, CV_TENGO_ALL_FLOATS));
    return true;
}

static bool start(cv_meteor_script *script, job *next, cv_err *err) {
    CV_AUTO(cv_request) request = {0};
    if (!cv_meteor_request_build(&next->request, &request, err))
        return false;
    if (script->log->secrets.values.count < MOST_SECRETS)
        cv_headers_note_secrets(cv_buf_str(&request.headers), &script->log->secrets);
    next->call = cv_call_start(script->scope->client, &request);
    return true;
}

static bool goes_on(const cv_meteor_script *script) {
    return !cv_emit_closed(script->out) && !cv_tengo_stopped(script->vm);
}

/* Keeps as many calls in flight as the client allows. With no finisher, the caller frees the calls.
 * It ends early, with the script stopped, if the run does. */
static void run_jobs(cv_meteor_script *script, job *jobs, size_t count, job_finisher *finish) {
    size_t window = (size_t)cv_client_config(script->scope->client)->concurrency, started = 0;
    CV_VEC(job *) flying = {0};
    cv_err err;
    for (;;) {
        cv_nanos again = cv_emit_flush(script->out);
        for (size_t i = flying.count; i-- > 0 && goes_on(script);) {
            job *done = flying.at[i];
            if (!cv_call_settled(done->call))
                continue;
            flying.at[i] = flying.at[--flying.count];
            if (finish) {
                finish(script, done);
                cv_call_free(done->call);
            }
        }
        for (; started < count && flying.count < window && goes_on(script); started++) {
            if (!start(script, &jobs[started], &err))
                cv_tengo_raise(script->vm, "%s", err.text);
            else
                CV_PUSH(flying, &jobs[started]);
            again = 0;
        }
        if (!flying.count || !goes_on(script))
            break;
        cv_http_wait(cv_client_http(script->scope->client), again, NULL, 0);
    }
    for (size_t i = 0; i < flying.count; i++) {
        cv_call_free(flying.at[i]->call);
        flying.at[i]->call = NULL;
    }
    free(flying.at);
    if (cv_emit_closed(script->out))
        cv_tengo_raise(script->vm, "the run has ended");
}

bool cv_meteor_fetch(cv_meteor_script *script, const cv_meteor_request *request,
                     cv_tengo_value *response, cv_err *err) {
    job only = {*request};
    run_jobs(script, &only, 1, NULL);
    bool fetched = !only.call || read_response(script, only.call, &only.result, err);
    cv_call_free(only.call);
    *response = only.result;
    return fetched;
}

/* The job's result starts as the argument that it was made from. */
static void give_response_or_error(cv_meteor_script *script, job *done) {
    cv_tengo *vm = script->vm;
    cv_err err;
    if (read_response(script, done->call, &done->result, &err))
        return;
    cv_tengo_value failure = cv_tengo_map(vm, 2);
    cv_tengo_put(vm, failure, CV_STR("request"), done->result);
    cv_tengo_put(vm, failure, CV_STR("error"), cv_tengo_string(vm, cv_str_of(err.text)));
    done->result = cv_tengo_error(vm, failure);
}

cv_tengo_value cv_meteor_execute_request(const cv_tengo_call *call) {
    cv_meteor_script *script = call->host;
    CV_AUTO(cv_arena) arena = {0};
    job *jobs = CV_ARENA_ARRAY(&arena, job, call->count);
    cv_err err;
    for (size_t i = 0; i < call->count; i++) {
        jobs[i].result = call->args[i];
        if (!cv_meteor_script_parse(script, call->args[i], &err) ||
            !cv_meteor_request_read(&arena, script->json.root, &jobs[i].request, &err))
            return cv_tengo_raise(call->vm, "execute_request: argument %zu: %s", i + 1, err.text);
    }
    run_jobs(script, jobs, call->count, give_response_or_error);
    cv_tengo_restart_clock(call->vm);
    cv_tengo_value results = cv_tengo_array(call->vm, call->count);
    for (size_t i = 0; i < call->count; i++)
        cv_tengo_push(call->vm, results, jobs[i].result);
    return results;
}

static void give_code_and_text(cv_meteor_script *script, job *done) {
    cv_tengo *vm = script->vm;
    const cv_reply *reply = cv_call_reply(done->call);
    cv_err err;
    script->text.len = 0;
    if (!(reply ? cv_reply_read_body(reply, &script->text, &err)
                : fail_call(script, done->call, NULL, &err))) {
        cv_tengo_raise(vm, "http.get: %s", err.text);
        return;
    }
    done->result = cv_tengo_map(vm, 2);
    cv_tengo_put(vm, done->result, CV_STR("code"), cv_tengo_int(reply->status));
    cv_tengo_put(vm, done->result, CV_STR("body"), cv_tengo_string(vm, cv_buf_str(&script->text)));
}

static cv_tengo_value get(const cv_tengo_call *call) {
    CV_AUTO(cv_arena) arena = {0};
    job only = {{.url = cv_tengo_arg_str(call, 0), .timeout = CV_METEOR_DEFAULT_TIMEOUT}};
    cv_tengo_value given = call->count > 1 ? call->args[1] : cv_tengo_map(call->vm, 0), value;
    if (!cv_tengo_is_map(given))
        return cv_tengo_bad_argument(call, 1, "map");
    if (!cv_str_starts_nocase(only.request.url, "http"))
        return cv_tengo_raise(call->vm, "http.get: it takes an absolute http(s) URL");
    if (cv_tengo_len(given) > CV_METEOR_MAX_HEADERS)
        return cv_tengo_raise(call->vm, "http.get: the headers pass the limit of %d",
                              CV_METEOR_MAX_HEADERS);
    cv_meteor_pairs *headers = &only.request.headers;
    headers->at = CV_ARENA_ARRAY(&arena, cv_meteor_pair, cv_tengo_len(given));
    cv_str name;
    for (size_t cursor = 0; cv_tengo_next(given, &cursor, &name, &value);) {
        if (value.kind == CV_TENGO_UNDEFINED)
            return cv_tengo_raise(call->vm, "http.get: the header %.*s is undefined", CV_FMT(name));
        headers->at[headers->count++] =
            (cv_meteor_pair){name, cv_tengo_str(cv_tengo_to_string(call->vm, value))};
    }
    run_jobs(call->host, &only, 1, give_code_and_text);
    cv_tengo_restart_clock(call->vm);
    return only.result;
}

static const cv_tengo_function http_functions[] = {{"get", get, 1, 2, .waits = true}, {0}};
const cv_tengo_module cv_meteor_modules[] = {{"http", http_functions}, {0}};
