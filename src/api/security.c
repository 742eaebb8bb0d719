/* OpenAPI's security schemes as 'http' settings. A pipeline's 'api' never applies them by
 * itself: a document that could name the variables to read could have any secret sent to it. */
#include "api/reader.h"
#include "http/url.h"

#include <ctype.h>

const char *cv_api_variable_name(cv_arena *arena, const char *prefix, cv_str words) {
    CV_AUTO(cv_buf) name = {0};
    cv_buf_adds(&name, prefix);
    bool starts_word = true;
    for (size_t i = 0; i < words.len; i++) {
        unsigned char letter = (unsigned char)words.ptr[i];
        starts_word |=
            !isalnum(letter) || (i && isupper(letter) && islower((unsigned char)words.ptr[i - 1]));
        if (!isalnum(letter))
            continue;
        if (name.len ? starts_word : isdigit(letter))
            cv_buf_addc(&name, '_');
        cv_buf_addc(&name, (char)toupper(letter));
        starts_word = false;
    }
    return name.len ? cv_arena_str(arena, cv_buf_str(&name)) : "VALUE";
}

typedef struct {
    cv_api *api;
    const char *prefix;
    cv_node *http;
} writer;

static const char *reference(const writer *w, const char *word) {
    return cv_arena_printf(w->api->arena, "${%s}",
                           cv_api_variable_name(w->api->arena, w->prefix, cv_str_of(word)));
}

/* secrets are keys with spaces between them. NULL if there is an auth already. */
static cv_node *put_auth(const writer *w, const char *type, const char *secrets) {
    cv_arena *arena = w->api->arena;
    if (cv_node_get(w->http, "auth"))
        return NULL;
    cv_node *auth = cv_node_put(arena, w->http, "auth", CV_MAP, NULL);
    cv_node_put(arena, auth, "type", CV_TEXT, type);
    for (cv_str rest = cv_str_of(secrets); rest.len;) {
        const char *key = cv_arena_str(arena, cv_str_cut(&rest, ' '));
        cv_node_put(arena, auth, key, CV_TEXT, reference(w, key));
    }
    return auth;
}

static bool put_header(const writer *w, const char *name, const char *before, const char *word) {
    cv_arena *arena = w->api->arena;
    cv_node *headers = (cv_node *)cv_node_get(w->http, "headers");
    if (!headers)
        headers = cv_node_put(arena, w->http, "headers", CV_MAP, NULL);
    if (cv_node_get(headers, name) || strchr(before, '$'))
        return false;
    cv_node_put(arena, headers, name, CV_TEXT,
                cv_arena_printf(arena, "%s%s", before, reference(w, word)));
    return true;
}

static bool put_api_key(const writer *w, yyjson_val *scheme, bool is_alone) {
    cv_arena *arena = w->api->arena;
    const char *name = cv_member_text(scheme, "name"), *in = cv_member_text(scheme, "in");
    if (!name || !in)
        return false;
    if (strcmp(in, "cookie") == 0)
        return put_header(w, "Cookie", cv_arena_printf(arena, "%s=", name), name);
    bool in_query = strcmp(in, "query") == 0;
    if (!in_query && !is_alone)
        return put_header(w, name, "", name);
    cv_node *auth = put_auth(w, "api-key", "");
    if (!auth)
        return false;
    cv_node_put(arena, auth, "location", CV_TEXT, in_query ? "query" : "header");
    cv_api_put_literal(arena, auth, "name", name);
    cv_node_put(arena, auth, "value", CV_TEXT, reference(w, name));
    return true;
}

/* The flows that need a browser are left to the user, who brings their token. */
static bool put_oauth(const writer *w, yyjson_val *scheme, yyjson_val *scopes) {
    static const struct {
        const char *flow, *swagger_flow, *type, *secrets;
    } grants[] = {{"clientCredentials", "application", "oauth2-client-credentials",
                   "client_id client_secret"},
                  {"password", "password", "oauth2-password", "username password"}};
    cv_arena *arena = w->api->arena;
    for (size_t i = 0; i < CV_COUNT(grants); i++) {
        yyjson_val *flow = yyjson_equals_str(yyjson_obj_get(scheme, "flow"), grants[i].swagger_flow)
                               ? scheme
                               : yyjson_obj_get(yyjson_obj_get(scheme, "flows"), grants[i].flow);
        cv_str link = cv_str_of(cv_member_text(flow, "tokenUrl"));
        CV_AUTO(cv_buf) url = {0};
        cv_err ignored;
        if (!link.len || !cv_url_resolve(cv_str_of(w->api->server), link, &url, &ignored))
            continue;
        cv_node *auth = put_auth(w, grants[i].type, grants[i].secrets);
        if (!auth)
            return false;
        cv_api_put_literal(arena, auth, "token_url", cv_buf_cstr(&url));
        cv_node *list =
            yyjson_arr_size(scopes) ? cv_node_put(arena, auth, "scopes", CV_LIST, NULL) : NULL;
        CV_EACH_ITEM (scope, scopes)
            cv_api_put_literal(arena, list, NULL, yyjson_get_str(scope));
        return true;
    }
    return put_auth(w, "bearer", "token");
}

static bool put_scheme(const writer *w, yyjson_val *scheme, yyjson_val *scopes, bool is_alone) {
    cv_str type = cv_str_of(cv_member_text(scheme, "type"));
    if (cv_str_is(type, "apiKey"))
        return put_api_key(w, scheme, is_alone);
    if (cv_str_is(type, "oauth2") || cv_str_is(type, "openIdConnect"))
        return put_oauth(w, scheme, scopes);
    if (cv_str_is(type, "http"))
        type = cv_str_of(cv_member_text(scheme, "scheme"));
    static const char *const with_password[] = {"basic", "digest", "ntlm", NULL};
    size_t index = cv_api_word_index(with_password, type);
    if (index != CV_NOT_FOUND)
        return put_auth(w, with_password[index], "username password");
    return cv_str_is_nocase(type, "bearer") && put_auth(w, "bearer", "token");
}

cv_node *cv_api_security(cv_api *api, const cv_api_operation *operation, const char *prefix) {
    if (!api->openapi)
        return NULL;
    const cv_refs *refs = &api->openapi->refs;
    yyjson_val *root = api->openapi->root, *own = yyjson_obj_get(operation->source, "security");
    yyjson_val *components = cv_refs_follow(refs, yyjson_obj_get(root, "components"));
    yyjson_val *schemes = cv_refs_follow(refs, api->openapi->is_swagger
                                                   ? yyjson_obj_get(root, "securityDefinitions")
                                                   : yyjson_obj_get(components, "securitySchemes"));
    /* Any one requirement will do, with all the schemes in it. */
    CV_EACH_ITEM (requirement, own ? own : yyjson_obj_get(root, "security")) {
        writer w = {api, prefix, cv_node_new(api->arena, CV_MAP, CV_STR(""), (cv_pos){0})};
        bool is_met = yyjson_obj_size(requirement);
        CV_EACH_KEY (name, requirement)
            is_met &= put_scheme(&w, cv_refs_follow(refs, cv_json_get(schemes, cv_json_str(name))),
                                 name + 1, yyjson_obj_size(requirement) == 1);
        if (is_met)
            return w.http;
    }
    return NULL;
}
