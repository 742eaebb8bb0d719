/* The Neo4j store's settings. */
#include "store/neo4j/neo4j.h"

#include "http/url.h"

#define AT(member) offsetof(cv_neo4j_options, member)
static const cv_field fields[] = {
    {"url", cv_as_text, AT(url), "neo4j+http(s)://user:password@host:port/database",
     .flags = CV_REQUIRED | CV_URL},
    {"batch", cv_as_count, AT(batch), "The most elements in a transaction", "2000", CV_POSITIVE},
    {"wait", cv_as_duration, AT(wait), "How long to wait for a database that is down", "2m"},
    {"http", cv_as_node, AT(http_node), "Settings for its requests", .detail = cv_http_fields},
    {0},
};

static bool prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    cv_neo4j_options *own = store->options;
    const char *home = own->url + strlen("neo4j+");
    cv_pos pos = cv_node_get(node, "url")->pos;
    CV_AUTO(cv_buf) origin = {0};
    if (!cv_url_origin(cv_str_of(home), &origin, err))
        return cv_fail_at(err, pos, "url: %s", err->text);
    cv_str rest = cv_str_from(cv_url_path(cv_str_of(home)), 1), database = cv_str_cut(&rest, '/');
    if (rest.len || strpbrk(home, "?#"))
        return cv_fail_at(err, pos, "url: only the database's name may follow the host");
    database = database.len ? database : CV_STR("neo4j");
    own->address =
        cv_arena_printf(d->arena, "neo4j+%s/%.*s", cv_buf_cstr(&origin), CV_FMT(database));
    own->endpoint = cv_arena_printf(d->arena, "%s/db/%.*s/tx/commit", origin.ptr, CV_FMT(database));

    /* The pipeline's credentials and rate limit are for its API. */
    own->http = *store->http;
    own->http.auth = NULL;
    own->http.headers = NULL;
    own->http.rate_limit = NULL;
    own->http.also_trust = (cv_texts){0};
    own->http.home = home;
    store->resumable = true;
    return cv_decode_over(d, own->http_node, cv_http_fields, &own->http, err) ||
           cv_wrap(err, "http");
}

static bool claims(cv_str url) {
    return cv_str_starts(url, "neo4j+http://") || cv_str_starts(url, "neo4j+https://");
}

const cv_store_type cv_neo4j_store = {.name = "Neo4j",
                                      .claims = claims,
                                      .fields = fields,
                                      .options_size = sizeof(cv_neo4j_options),
                                      .prepare = prepare,
                                      .sink = &cv_neo4j_sink};
