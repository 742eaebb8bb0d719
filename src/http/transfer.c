/* One attempt on one libcurl handle. */
#include "base/encode.h"
#include "http/internal.h"
#include "http/upload.h"
#include "http/url.h"

enum { RECEIVE_BUFFER_BYTES = 128 << 10, MOST_IDLE_HANDLES = 64 };
#define HEAD_MAX_BYTES (1 * CV_MIB)

static size_t refuse(cv_call *call, const char *why) {
    call->fault = cv_str_dup(cv_str_of(why));
    call->fault_is_final = true;
    return 0;
}

static size_t on_head_line(char *line, size_t size, size_t len, void *context) {
    cv_call *call = context;
    call->last_heard = cv_loop_time(call->client->http);
    cv_reply_add_head_line(&call->reply, (cv_str){line, len});
    if (call->reply.headers.len > HEAD_MAX_BYTES)
        return refuse(call, "the reply's headers pass the limit of 1 MiB");
    if (len > 2)
        return len;
    call->head_complete = call->reply.status >= 200;
    int64_t length = 0;
    if (cv_str_to_int(cv_reply_header(&call->reply, "content-length"), &length) &&
        (uint64_t)length <= CV_SPOOL_MEMORY_BYTES)
        cv_buf_reserve(&call->reply.body.memory, (size_t)length + YYJSON_PADDING_SIZE);
    return len;
}

static bool is_bomb(const cv_call *call) {
    const uint64_t free_bytes = 256 * CV_MIB, most_growth = 500;
    curl_off_t received = 0;
    return call->reply.body.size > free_bytes &&
           curl_easy_getinfo(call->handle, CURLINFO_SIZE_DOWNLOAD_T, &received) == CURLE_OK &&
           call->reply.body.size / most_growth > (uint64_t)received;
}

static size_t on_body(char *bytes, size_t size, size_t len, void *context) {
    cv_call *call = context;
    cv_spool *body = &call->reply.body;
    cv_str chunk = {bytes, len};
    cv_err err;
    call->last_heard = cv_loop_time(call->client->http);
    if (call->request.exchange == CV_ENDLESS_BODY && cv_call_reply(call)) {
        call->paused = body->size >= CV_SPOOL_MEMORY_BYTES;
        if (call->paused)
            return CURL_WRITEFUNC_PAUSE;
        cv_buf_add(&body->memory, chunk);
        body->size += len;
        call->client->http->news++;
    } else if (!cv_spool_add(body, chunk, &err)) {
        return refuse(call, err.text);
    }
    cv_buf_add(&call->body_start,
               cv_str_upto(chunk, CV_EXCERPT_SOURCE_BYTES - call->body_start.len));
    return is_bomb(call)
               ? refuse(call, "the compressed reply grows past the limit of 500 times its size")
               : len;
}

static int on_upload(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                     curl_off_t up) {
    cv_call *call = context;
    if (up > call->uploaded)
        call->last_heard = cv_loop_time(call->client->http);
    call->uploaded = up;
    return 0;
}

/* libcurl sends a request again by itself when a reused connection breaks, even a POST. */
static int before_sending(void *context, char *peer_ip, char *own_ip, int peer_port, int own_port) {
    cv_call *call = context;
    bool is_challenge = call->reply.status == 401 || call->reply.status == 407;
    if (call->times_sent++ && !is_challenge && !cv_call_is_repeatable(call))
        return CURL_PREREQFUNC_ABORT;
    return CURL_PREREQFUNC_OK;
}

static void add_missing(cv_buf *out, cv_str headers) {
    size_t known = out->len;
    while (headers.len) {
        cv_str line = cv_str_cut(&headers, '\n'), rest = line;
        if (cv_headers_get(cv_str_upto(cv_buf_str(out), known), cv_str_cut(&rest, ':')).ptr)
            continue;
        cv_buf_add(out, line);
        cv_buf_addc(out, '\n');
    }
}

static bool sends_body(const cv_call *call) {
    const char *method = cv_request_method(&call->request);
    bool expected = method[0] == 'P'; /* POST, PUT and PATCH say so even when it is empty */
    return !call->redirected_to_get && (expected || call->request.body.len);
}

void cv_transfer_headers(const cv_call *call, cv_buf *out) {
    if (call->trusted) {
        add_missing(out, cv_buf_str(&call->signing.headers));
        add_missing(out, cv_buf_str(&call->request.headers));
        if (!call->request.anonymous)
            add_missing(out, cv_str_of(call->client->config->headers));
    } else if (call->request.owns_headers &&
               cv_url_same_origin(cv_buf_str(&call->request.url), cv_buf_str(&call->reply.url))) {
        add_missing(out, cv_buf_str(&call->request.headers));
    }
    if (sends_body(call) && call->request.content_type &&
        !cv_headers_get(cv_buf_str(out), CV_STR("content-type")).ptr) {
        cv_buf_adds(out, "Content-Type: ");
        cv_buf_adds(out, call->request.content_type);
        cv_buf_addc(out, '\n');
    }
    add_missing(out, CV_STR("User-Agent: culvert/" CULVERT_VERSION "\n"));
}

static void list_header(cv_call *call, const char *line) {
    call->header_list = cv_allocated(curl_slist_append(call->header_list, line));
}

static bool is_streamed(const cv_call *call) {
    return call->request.body_kind != CV_BODY_BYTES && sends_body(call);
}

static void set_headers(cv_call *call) {
    CV_AUTO(cv_buf) headers = {0};
    CV_AUTO(cv_buf) line = {0};
    cv_transfer_headers(call, &headers);
    cv_str rest = cv_buf_str(&headers);
    for (cv_str name, value; cv_headers_next(&rest, &name, &value);) {
        cv_buf_set(&line, name);
        cv_buf_adds(&line, value.len ? ": " : ";"); /* libcurl's spelling of an empty value */
        cv_buf_add(&line, value);
        list_header(call, cv_buf_cstr(&line));
    }
    /* These two stop libcurl from adding its own. */
    if (sends_body(call) && call->request.body_kind != CV_BODY_PARTS &&
        !cv_headers_get(cv_buf_str(&headers), CV_STR("content-type")).ptr)
        list_header(call, "Content-Type:");
    if (call->request.body.len >= CV_MIB || is_streamed(call))
        list_header(call, "Expect:");
    curl_easy_setopt(call->handle, CURLOPT_HTTPHEADER, call->header_list);
}

static void set_method(cv_call *call) {
    CURL *handle = call->handle;
    const char *method = call->redirected_to_get ? "GET" : cv_request_method(&call->request);
    if (strcmp(method, "HEAD") == 0) {
        curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
        return;
    }
    if (sends_body(call) && !is_streamed(call)) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->request.body.len);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, cv_buf_cstr(&call->request.body));
    }
    if (call->request.body.len >= RECEIVE_BUFFER_BYTES || is_streamed(call)) {
        /* A slow upload is not silence. */
        curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_upload);
        curl_easy_setopt(handle, CURLOPT_XFERINFODATA, call);
        curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    }
    if (strcmp(method, sends_body(call) ? "POST" : "GET") != 0)
        curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
}

static void set_tls(CURL *handle, const cv_tls *tls, bool trusted) {
    if (tls->ca) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, tls->ca);
        curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, tls->ca);
    }
    /* With only a bundle, libcurl reads the authorities once, not for each connection. */
    curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    if (tls->cert && trusted) {
        curl_easy_setopt(handle, CURLOPT_SSLCERT, tls->cert);
        curl_easy_setopt(handle, CURLOPT_SSLKEY, tls->key);
        curl_easy_setopt(handle, CURLOPT_KEYPASSWD, tls->key_password);
    }
    if (!tls->verify) {
        curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
    }
}

static void set_connection(cv_call *call) {
    static const long versions[] = {CURL_HTTP_VERSION_2TLS, CURL_HTTP_VERSION_1_0,
                                    CURL_HTTP_VERSION_1_1, CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE};
    const cv_http_config *config = call->client->config;
    CURL *handle = call->handle;
    bool is_socket = call->request.exchange == CV_SOCKET,
         secure = cv_str_starts(cv_str_of(call->host->origin), "https");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    /* A write's reply is short, and freeing a large buffer makes malloc tidy all its lists. */
    if (!call->request.must_land)
        curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)(config->connect_timeout / CV_MILLISECOND));
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION,
                     versions[is_socket ? CV_HTTP_1_1 : config->version]);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (config->compression)
        curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    if (config->proxy)
        curl_easy_setopt(handle, CURLOPT_PROXY, config->proxy);
    if (is_socket) {
        curl_easy_setopt(handle, CURLOPT_CONNECT_ONLY, 1L);
        curl_easy_setopt(handle, CURLOPT_HTTPPROXYTUNNEL, 1L);
    }
    if (secure)
        set_tls(handle, &config->tls, call->trusted);
}

static bool sign(cv_call *call, cv_err *err) {
    const cv_client *client = call->client;
    cv_signing *signing = &call->signing;
    cv_str url = cv_buf_str(&call->reply.url);
    bool is_websocket = cv_str_starts_nocase(url, "ws");
    cv_buf_set(&signing->url, is_websocket ? CV_STR("http") : CV_STR(""));
    cv_buf_add(&signing->url, cv_str_from(url, is_websocket ? 2 : 0));
    signing->headers.len = 0;
    signing->handle = call->handle;
    signing->body = sends_body(call) ? cv_buf_str(&call->request.body) : CV_STR("");
    if (is_streamed(call))
        signing->body = (cv_str){0};
    if (!call->trusted || call->request.anonymous)
        return true;
    if (client->session)
        return cv_session_sign(client->session, signing, err);
    if (client->config->auth)
        return client->config->auth->type->sign(client->config->auth, signing, err);
    /* The server's own links do not repeat the password that the config's URL has. */
    cv_str user_info = cv_url_user_info(cv_str_of(client->config->home));
    CV_AUTO(cv_buf) plain = {0};
    cv_percent_decode(user_info, false, &plain);
    if (user_info.len && !cv_str_has(user_info, ":"))
        cv_buf_addc(&plain, ':');
    return !user_info.len || cv_sign_basic(cv_buf_str(&plain), signing, err);
}

void cv_transfer_start(cv_call *call) {
    cv_http *http = call->client->http;
    CURL *handle = call->handle = http->idle_handles.count
                                      ? http->idle_handles.at[--http->idle_handles.count]
                                      : cv_allocated(curl_easy_init());
    call->started = call->last_heard = cv_loop_time(http);
    call->client->counts.requests++;
    cv_call_move(call, CV_CALL_ACTIVE);
    cv_err err;
    if (!sign(call, &err)) {
        cv_call_abort(call, true, "auth: %s", err.text);
        return;
    }
    if (is_streamed(call) && !cv_upload_attach(&call->request, handle, &call->upload, &err)) {
        cv_call_abort(call, true, "%s", err.text);
        return;
    }
    curl_easy_setopt(handle, CURLOPT_URL, cv_buf_cstr(&call->signing.url));
    curl_easy_setopt(handle, CURLOPT_PRIVATE, call);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, call->curl_error);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_head_line);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, call);
    set_connection(call);
    set_method(call);
    set_headers(call);
    if (curl_multi_add_handle(http->multi, handle) != CURLM_OK)
        cv_out_of_memory();
}

void cv_transfer_stop(cv_call *call) {
    cv_http *http = call->client->http;
    curl_multi_remove_handle(http->multi, call->handle);
    /* A reset keeps a socket's connection open, and what NTLM and digest have negotiated. */
    const cv_auth *auth = call->client->config->auth;
    if (http->idle_handles.count < MOST_IDLE_HANDLES && call->request.exchange != CV_SOCKET &&
        !(auth && auth->type->negotiates)) {
        curl_easy_reset(call->handle);
        CV_PUSH(http->idle_handles, call->handle);
    } else {
        curl_easy_cleanup(call->handle);
    }
    curl_slist_free_all(call->header_list);
    cv_upload_free(call->upload);
    call->upload = NULL;
    call->handle = NULL;
    call->header_list = NULL;
}
