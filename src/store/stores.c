/* The table of stores. */
#include "api/mapping.h"
#include "store/store.h"

extern const cv_store_type cv_stdio_store, cv_sqlite_store, cv_http_store, cv_neo4j_store,
    cv_windows_store, cv_script_store, cv_lines_store, cv_records_store, cv_file_store;
/* NULL in a build that leaves them out. */
extern const cv_store_type cv_postgres_store __attribute__((weak)),
    cv_kafka_store __attribute__((weak));

/* The first that claims a URL gets it, so files come last. */
static const cv_store_type *const types[] = {
    &cv_stdio_store,  &cv_sqlite_store, &cv_postgres_store, &cv_http_store,
    &cv_kafka_store,  &cv_neo4j_store,  &cv_windows_store,  &cv_records_store,
    &cv_script_store, &cv_lines_store,  &cv_file_store};

static const struct {
    const cv_store_type *type;
    const char *scheme, *library;
} optional[] = {{&cv_postgres_store, "postgresql://", "libpq"},
                {&cv_postgres_store, "postgres://", "libpq"},
                {&cv_kafka_store, "kafka://", "librdkafka"}};

static bool find_type(cv_decoder *d, const cv_node *map, cv_store *store, cv_err *err) {
    for (size_t i = 0; i < CV_COUNT(types); i++)
        if (types[i] && types[i]->key && cv_node_get(map, types[i]->key)) {
            store->type = types[i];
            store->label = types[i]->name;
            return true;
        }
    const cv_node *url_node = cv_node_get(map, "url");
    cv_source url = {0};
    if (!url_node)
        return cv_fail_at(err, map->pos, "a store is a path or URL, or a mapping with 'url'");
    if (!cv_decode_scalar(d, url_node, CV_URL, &url, err))
        return false;
    for (size_t i = 0; i < CV_COUNT(optional); i++)
        if (!optional[i].type && cv_str_starts(url.text, optional[i].scheme))
            return cv_fail_at(err, url_node->pos,
                              "%s needs %s, and this culvert was built without it",
                              optional[i].scheme, optional[i].library);
    for (size_t i = 0; i < CV_COUNT(types); i++)
        if (types[i] && types[i]->claims && types[i]->claims(url.text)) {
            store->type = types[i];
            store->label = url.text.ptr;
            return true;
        }
    return cv_fail_at(err, url_node->pos,
                      "'%s' is no store; use -, a .jsonl, .json or .csv file, sqlite:PATH, or a "
                      "postgresql://, http(s)://, kafka:// or neo4j+http(s):// URL",
                      url.text.ptr);
}

bool cv_store_decode(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    node = cv_long_form(d, node, "url");
    if ((!store->is_source && store->http &&
         !cv_mapping_expand(d, store->http, &node, &store->mapping, err)) ||
        !find_type(d, node, store, err))
        return false;
    if (store->type == &cv_stdio_store && d->stdio)
        store->type = d->stdio;
    const cv_store_type *type = store->type;
    if (store->is_source ? !type->source : !type->sink)
        return cv_fail_at(err, node->pos, "the %s store cannot be %s", type->name,
                          store->is_source ? "read" : "written");
    store->read_once =
        !strcmp(store->label, "-") || cv_str_starts(cv_str_of(store->label), "/dev/");
    store->options = cv_arena_alloc(d->arena, type->options_size);
    return cv_decode(d, node, type->fields, store->options, err) &&
           (!type->prepare || type->prepare(d, node, store, err));
}

/* "-" has the keys of a file. */
static bool kind_at(size_t index, bool is_source, cv_form *out) {
    const cv_store_type *type = index < CV_COUNT(types) ? types[index] : NULL;
    if (type && type != &cv_stdio_store && (is_source ? !!type->source : !!type->sink))
        *out = (cv_form){type->name, .fields = type->fields};
    return index < CV_COUNT(types);
}

static bool source_at(size_t index, cv_form *out) {
    return kind_at(index, true, out);
}

static bool sink_at(size_t index, cv_form *out) {
    return kind_at(index, false, out);
}

const cv_form cv_source_form = {"source", .scalar = "a path or URL", .kind = source_at,
                                .chosen = CV_BY_ITS_KEYS};
const cv_form cv_sink_form = {"sink", .scalar = "a path or URL", .kind = sink_at,
                              .chosen = CV_BY_ITS_KEYS};
