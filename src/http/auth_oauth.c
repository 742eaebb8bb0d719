/* The kinds of auth that ask a server for a token: OAuth2's grants, and a login request. */
#include "http/auth.h"
#include "base/encode.h"
#include "http/url.h"
#include "lang/jsonpath/field.h"

#define AT(member) offsetof(cv_auth, member)

static const char *const client_places[] = {"body", "header", NULL};

// clang-format off
#define OAUTH_FIELDS(client_flags) \
    {"type", cv_as_nothing}, \
    {"token_url", cv_as_url, AT(token_url), "Where tokens come from", .flags = CV_REQUIRED | CV_URL}, \
    {"client_id", cv_as_text, AT(client_id), "The client", .flags = CV_SECRET | (client_flags)}, \
    {"client_secret", cv_as_text, AT(client_secret), "Its secret", .flags = CV_SECRET | (client_flags)}, \
    {"client_auth", cv_as_choice, AT(client_auth), "Where those two go", "body", .detail = client_places}, \
    {"scopes", cv_as_texts, AT(scopes), "The scopes to ask for"}, \
    {"params", cv_as_pairs, AT(params), "More form fields", .flags = CV_SECRET_VARIABLES}
// clang-format on

/* RFC 6749, 3.2: no field may go twice, so one in 'params' takes the place of the usual one. */
static void add_usual(const cv_auth *auth, cv_buf *form, const char *name, const char *value) {
    for (size_t i = 0; i < auth->params.count; i++)
        if (strcmp(auth->params.at[i].name, name) == 0)
            return;
    if (value)
        cv_form_add(form, cv_str_of(name), cv_str_of(value));
}

/* RFC 6749, 2.3.1: each half is form-encoded first. */
static bool add_client_header(const cv_auth *auth, cv_request *out, cv_log *log, cv_err *err) {
    CV_AUTO(cv_buf) pair = {0};
    cv_percent_encode(cv_str_of(auth->client_id), "", &pair);
    cv_buf_addc(&pair, ':');
    cv_percent_encode(cv_str_of(auth->client_secret), "", &pair);
    cv_secrets_add(&log->secrets, cv_buf_str(&pair));
    cv_signing signing = {.headers = out->headers};
    bool signs = cv_sign_basic(cv_buf_str(&pair), &signing, err);
    out->headers = signing.headers;
    return signs;
}

bool cv_oauth_request(const cv_auth *auth, const char *grant, cv_request *out, cv_log *log,
                      cv_err *err) {
    out->method = "POST";
    out->content_type = "application/x-www-form-urlencoded";
    cv_url_add(cv_str_of(auth->token_url), &out->url);
    cv_buf_adds(&out->headers, "Accept: application/json\n");
    add_usual(auth, &out->body, "grant_type", grant);
    if (auth->client_auth == CV_CLIENT_IN_BODY) {
        add_usual(auth, &out->body, "client_id", auth->client_id);
        add_usual(auth, &out->body, "client_secret", auth->client_secret);
    }
    for (size_t i = 0; i < auth->params.count; i++)
        cv_form_add(&out->body, cv_str_of(auth->params.at[i].name),
                    cv_str_of(auth->params.at[i].value));
    return auth->client_auth == CV_CLIENT_IN_BODY || !auth->client_id ||
           add_client_header(auth, out, log, err);
}

void cv_oauth_join_scopes(const cv_auth *auth, cv_buf *out) {
    for (size_t i = 0; i < auth->scopes.count; i++)
        cv_buf_printf(out, "%s%s", i ? " " : "", auth->scopes.at[i]);
}

/* The three grants differ only in which of these they have. */
static bool ask_oauth(const cv_auth *auth, const cv_http_config *config, cv_str refresh_token,
                      cv_request *out, cv_log *log, cv_err *err) {
    const char *grant = auth->refresh_token ? "refresh_token"
                        : auth->username    ? "password"
                                            : "client_credentials";
    if (!cv_oauth_request(auth, grant, out, log, err))
        return false;
    CV_AUTO(cv_buf) scopes = {0};
    cv_oauth_join_scopes(auth, &scopes);
    add_usual(auth, &out->body, "scope", scopes.ptr);
    add_usual(auth, &out->body, "username", auth->username);
    add_usual(auth, &out->body, "password", auth->password);
    if (auth->refresh_token)
        cv_form_add(&out->body, CV_STR("refresh_token"), refresh_token);
    return true;
}

static const cv_field client_credentials_fields[] = {OAUTH_FIELDS(CV_REQUIRED), {0}};

static const cv_field password_fields[] = {
    OAUTH_FIELDS(0),
    {"username", cv_as_text, AT(username), "The user", .flags = CV_REQUIRED | CV_SECRET},
    {"password", cv_as_text, AT(password), "The password", .flags = CV_REQUIRED | CV_SECRET},
    {0},
};

static const cv_field refresh_fields[] = {
    OAUTH_FIELDS(0),
    {"refresh_token", cv_as_text, AT(refresh_token), "The token to start from",
     .flags = CV_REQUIRED | CV_SECRET},
    {"token_file", cv_as_text, AT(token_file),
     "Where a rotated one is kept; by default beside the pipeline"},
    {0},
};

static bool name_token_file(cv_decoder *d, const cv_node *node, cv_auth *auth, cv_err *err) {
    /* Named for the account, so that two auths of one pipeline cannot overwrite each other. */
    uint64_t account =
        cv_hash(cv_str_of(auth->refresh_token), cv_hash(cv_str_of(auth->client_id), 0));
    if (!auth->token_file)
        auth->token_file =
            cv_arena_printf(d->arena, "%s.%08x.token", node->pos.file ? node->pos.file : "culvert",
                            (unsigned)account);
    return true;
}

static const cv_field login_fields[] = {
    {"type", cv_as_nothing},
    {"request", cv_as_request, AT(login), "The request that logs in", .flags = CV_REQUIRED},
    {"token_path", cv_as_path, AT(token_path), "Where the reply's body has the token", "$.token"},
    {"token_header", cv_as_text, AT(token_header),
     "The reply's header that has it, in place of the body"},
    {"expires_in_path", cv_as_path, AT(expires_in_path), "Where the body has its life in seconds"},
    {"header", cv_as_text, AT(header), "The header that carries the token", "Authorization"},
    {"prefix", cv_as_text, AT(prefix),
     "What stands before it; by default 'Bearer ' in Authorization"},
    {0},
};

static bool note_login_secrets(cv_decoder *d, const cv_node *node, cv_auth *auth, cv_err *err) {
    static const char *const parts[] = {"json", "form", "body", "query"};
    for (size_t i = 0; i < CV_COUNT(parts); i++) {
        const cv_node *part = cv_node_get(auth->login->node, parts[i]);
        cv_node *ignored = NULL;
        if (part && !cv_decode_tree(d, part, CV_SECRET, &ignored, err))
            return false;
    }
    if (!auth->prefix && !cv_str_is_nocase(cv_str_of(auth->header), "authorization"))
        auth->prefix = "";
    return true;
}

static bool ask_login(const cv_auth *auth, const cv_http_config *config, cv_str refresh_token,
                      cv_request *out, cv_log *log, cv_err *err) {
    return cv_request_render(auth->login, config, &(cv_render){0}, out, err);
}

const cv_auth_type cv_client_credentials_auth = {"oauth2-client-credentials",
                                                 client_credentials_fields, .ask_token = ask_oauth},
                   cv_password_auth = {"oauth2-password", password_fields, .ask_token = ask_oauth},
                   cv_refresh_token_auth = {"oauth2-refresh-token", refresh_fields, name_token_file,
                                            .ask_token = ask_oauth},
                   cv_login_auth = {"login", login_fields, note_login_secrets,
                                    .ask_token = ask_login};
