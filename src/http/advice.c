#include "http/advice.h"

#include "http/internal.h"
#include "http/url.h"

bool cv_call_got_web_page(const cv_call *call) {
    cv_str start = cv_str_trim(cv_buf_str(&call->body_start));
    return cv_str_starts_nocase(start, "<!doctype html") || cv_str_starts_nocase(start, "<html") ||
           (cv_str_starts(start, "<") &&
            cv_str_starts_nocase(cv_call_content_type(call), "text/html"));
}

static bool mentions_login(cv_str text) {
    static const char *const words[] = {"login", "log in", "sign in", "signin", "password"};
    for (; text.len; text = cv_str_from(text, 1))
        for (size_t i = 0; i < CV_COUNT(words); i++)
            if (cv_str_starts_nocase(text, words[i]))
                return true;
    return false;
}

bool cv_call_got_login_page(const cv_call *call) {
    return cv_status_is_success(call->reply.status) && cv_call_got_web_page(call) &&
           (mentions_login(cv_buf_str(&call->body_start)) ||
            mentions_login(cv_url_path(cv_buf_str(&call->reply.url))));
}

bool cv_call_found_no_server(const cv_call *call) {
    return call->result == CURLE_COULDNT_RESOLVE_HOST || call->result == CURLE_COULDNT_CONNECT;
}

cv_str cv_call_content_type(const cv_call *call) {
    return cv_reply_header(&call->reply, "content-type");
}

static const char *advise_on_fault(CURLcode result) {
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
        return "Check the spelling of the host, and whether it takes a VPN or a proxy";
    case CURLE_COULDNT_RESOLVE_PROXY:
        return "Check http.proxy, or the variables https_proxy and http_proxy";
    case CURLE_COULDNT_CONNECT:
        return "Check the host and the port, and that the server is running";
    case CURLE_PEER_FAILED_VERIFICATION:
        return "Check that the certificate is current and for this host. If a private authority "
               "signed it, name that one's PEM file in http.tls.ca, or for a URL with --cacert";
    case CURLE_SSL_CONNECT_ERROR:
        return "Check that this port speaks https, and whether it wants a client certificate "
               "(http.tls.cert)";
    default:
        return cv_curl_found_too_large(result)
                   ? "libcurl allows 100 KiB for one header of a reply, and 1 MiB for a request's "
                     "URL and headers"
                   : NULL;
    }
}

static bool has_credentials(const cv_call *call) {
    const cv_http_config *config = call->client->config;
    return config->auth || cv_str_of(config->headers).len || call->request.headers.len ||
           call->client->home_user_info.len;
}

static const char *advise_on_refusal(const cv_call *call) {
    if (call->request.anonymous)
        return "Check the client and the credentials under http.auth";
    if (!has_credentials(call))
        return "The server may want credentials: set http.auth, or for a URL add "
               "-H 'Authorization: Bearer TOKEN'";
    if (!call->trusted)
        return "No credentials were sent, as this is another origin; http.also_trust can allow it";
    return call->reply.status == 403
               ? "Check that the account, and the token's scopes, allow this"
               : "Check that the credentials (http.auth, or -H) are right and have not expired";
}

const char *cv_call_advice(const cv_call *call) {
    int status = call->reply.status;
    if (call->fault)
        return advise_on_fault(call->result);
    if (cv_call_was_throttled(call))
        return NULL;
    /* RFC 6749, 2.3.1: a server need not take the client from the body. */
    if (call->request.anonymous && cv_str_has(cv_buf_str(&call->body_start), "invalid_client"))
        return "Check the client under http.auth, and whether the server wants it in the header "
               "or the body (client_auth)";
    if (status == 401 || status == 403 || cv_call_got_login_page(call))
        return advise_on_refusal(call);
    if (cv_status_is_success(status) && cv_call_got_web_page(call))
        return "Check that the URL is the API's; some also want the header "
               "'Accept: application/json'";
    return NULL;
}

cv_hold cv_client_hold(const cv_client *client) {
    cv_hold hold = {CV_NOT_HELD};
    cv_nanos now = cv_now();
    for (const cv_call *call = TAILQ_FIRST(&client->http->waiting); call;
         call = TAILQ_NEXT(call, link)) {
        if (call->client != client)
            continue;
        if (call->host->paused_until > now)
            return (cv_hold){CV_HELD_BY_SERVER, call->host->paused_until};
        if (call->attempts > 1 && call->not_before > CV_MAX(now, hold.until))
            hold = (cv_hold){CV_HELD_BY_BACKOFF, call->not_before};
    }
    return hold;
}
