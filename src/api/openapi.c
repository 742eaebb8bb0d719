/* The root of an OpenAPI 3 or Swagger 2 document: its server, and the names of its operations. */
#include "api/reader.h"
#include "http/url.h"

static void release(void *object) {
    cv_openapi *document = object;
    cv_refs_drop(&document->refs);
    cv_table_drop(&document->schemas);
}

cv_openapi *cv_openapi_new(cv_arena *arena) {
    cv_openapi *document = CV_ARENA_NEW(arena, cv_openapi);
    document->refs.arena = arena;
    cv_arena_defer(arena, release, document);
    return document;
}

static const char *swagger_server(cv_api *api, yyjson_val *root) {
    const char *host = cv_member_text(root, "host"), *base = cv_member_text(root, "basePath");
    yyjson_val *schemes = yyjson_obj_get(root, "schemes");
    bool secure = !yyjson_arr_size(schemes);
    CV_EACH_ITEM (scheme, schemes)
        secure |= yyjson_equals_str(scheme, "https");
    return host ? cv_arena_printf(api->arena, "http%s://%s%s", secure ? "s" : "", host,
                                  base ? base : "")
                : base;
}

const char *cv_openapi_server(cv_api *api, yyjson_val *holder) {
    yyjson_val *server = yyjson_arr_get_first(yyjson_obj_get(holder, "servers"));
    if (!cv_member_text(server, "url"))
        return NULL;
    CV_AUTO(cv_buf) url = {0};
    cv_str rest = cv_str_of(cv_member_text(server, "url")), text, name;
    while (cv_api_next_placeholder(&rest, &text, &name)) {
        yyjson_val *variable = cv_json_get(yyjson_obj_get(server, "variables"), name);
        yyjson_val *preset = yyjson_obj_get(variable, "default");
        if (!preset) /* then only the user can say where it is */
            return NULL;
        cv_buf_add(&url, text);
        cv_buf_add(&url, cv_json_str(preset));
    }
    cv_buf_add(&url, text);
    return cv_arena_printf(api->arena, "%s%.*s",
                           cv_str_starts(cv_buf_str(&url), "//") ? "https:" : "",
                           CV_FMT(cv_buf_str(&url)));
}

static bool expect_mapping(cv_openapi *document, yyjson_val *value, const char *what, cv_err *err) {
    return yyjson_is_obj(value) || cv_expect(cv_refs_node(&document->refs, value), CV_MAP, err) ||
           cv_wrap(err, "%s", what);
}

static bool check_version(cv_openapi *document, cv_err *err) {
    yyjson_val *version = yyjson_obj_get(document->root, "openapi");
    document->is_swagger = !version;
    if (!version)
        version = yyjson_obj_get(document->root, "swagger");
    cv_str digits = cv_json_str(version);
    return cv_str_is(cv_str_cut(&digits, '.'), document->is_swagger ? "2" : "3") ||
           cv_fail_at(err, cv_refs_node(&document->refs, version)->pos,
                      "culvert reads OpenAPI 3 and Swagger 2, not version '%.*s'",
                      CV_FMT(cv_json_str(version)));
}

static bool index_path(cv_api *api, const char *path, yyjson_val *item, cv_err *err) {
    if (!yyjson_is_null(item) && !expect_mapping(api->openapi, item, path, err))
        return false;
    CV_EACH_KEY (key, item) {
        size_t method = cv_api_word_index(cv_api_methods, cv_json_str(key));
        if (method == CV_NOT_FOUND)
            continue;
        yyjson_val *source = cv_refs_follow(&api->openapi->refs, key + 1);
        if (!expect_mapping(api->openapi, source, yyjson_get_str(key), err))
            return cv_wrap(err, "%s", path);
        const char *name = cv_member_text(source, "operationId");
        api->operations[api->operation_count++] = (cv_api_operation){
            name ? name : cv_arena_printf(api->arena, "%s %s", cv_api_methods[method], path),
            cv_api_methods[method],
            path,
            .summary = cv_member_text(source, "summary"),
            .deprecated = cv_member_is_true(source, "deprecated"),
            .path_item = item,
            .source = source};
    }
    return true;
}

static bool index_paths(cv_api *api, yyjson_val *paths, cv_err *err) {
    const cv_refs *refs = &api->openapi->refs;
    if (paths && !expect_mapping(api->openapi, paths, "paths", err))
        return false;
    size_t most = 0;
    CV_EACH_KEY (key, paths)
        most += yyjson_obj_size(cv_refs_follow(refs, key + 1));
    api->operations = CV_ARENA_ARRAY(api->arena, cv_api_operation, most);
    CV_EACH_KEY (key, paths)
        if (!cv_str_starts(cv_json_str(key), "x-") &&
            !index_path(api, yyjson_get_str(key), cv_refs_follow(refs, key + 1), err))
            return false;
    return true;
}

bool cv_openapi_index(cv_api *api, cv_err *err) {
    cv_openapi *document = api->openapi;
    yyjson_val *root = document->root;
    if (!check_version(document, err) || !cv_refs_resolve(&document->refs, err))
        return false;
    api->title = cv_member_text(yyjson_obj_get(root, "info"), "title");
    api->server = document->is_swagger ? swagger_server(api, root) : cv_openapi_server(api, root);
    if (cv_url_is_absolute(cv_str_of(api->server)))
        cv_api_put_literal(api->arena, api->http, "base_url", api->server);
    return index_paths(api, cv_refs_follow(&document->refs, yyjson_obj_get(root, "paths")), err);
}
