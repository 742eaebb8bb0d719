/* The HTTP store's settings. */
#include "store/http/delivery.h"

#include "api/mapping.h"
#include "lang/jsonpath/field.h"

typedef cv_http_store_options options;

static bool as_probe(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                     cv_err *err) {
    /* A receiver need not know HEAD. */
    const cv_node usual = {.kind = CV_TEXT, .text = CV_STR("2xx, 3xx, 405, 501")};
    if (node->kind != CV_BOOL)
        return cv_as_statuses(d, node, field, out, err);
    return !cv_node_is_true(node) || cv_as_statuses(d, &usual, field, out, err);
}
CV_TAKES(as_probe, .scalar = "true or false", .pattern = "true|false", .json_type = "boolean",
         .also = CV_LIKE(cv_as_statuses));

static bool as_only_request(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                            cv_err *err) {
    return *(cv_request_template **)out
               ? cv_fail_at(err, node->key_pos, "give only one of url and request")
               : cv_as_request(d, node, field, out, err);
}
CV_TAKES(as_only_request, .like = cv_as_request);

static const char *const formats[] = {"json", "jsonl", NULL};

#define AT(member) offsetof(options, member)
static const cv_field batch_fields[] = {
    {"count", cv_as_count, AT(batch.count), "The most records in a call", "100", CV_POSITIVE},
    {"size", cv_as_size, AT(batch.size), "The most bytes of records in a call", "1MiB",
     CV_POSITIVE},
    {"every", cv_as_duration, AT(batch.every), "The longest that a record waits for others", "1s"},
    {"format", cv_as_choice, AT(batch.format), "A JSON array, or JSON Lines", "json",
     .detail = formats},
    {0},
};

static const cv_field fields[] = {
    {"url", as_only_request, AT(request), "Where each record is POSTed"},
    {"request", as_only_request, AT(request),
     "The call to make; with no body, the record is the body"},
    {"batch", cv_as_node, AT(batch_node), "Several records in a call", .detail = batch_fields},
    {"http", cv_as_node, AT(http_node), "Settings over the pipeline's", .detail = cv_http_fields},
    {"success", cv_as_statuses, AT(success), "The statuses that mean delivered", "2xx"},
    {"fail_when", cv_as_test_or_false, AT(fail_when),
     "A test of a JSON reply that rejects the record", "@.errors[0] || @.errors == true"},
    {"probe", as_probe, AT(probe), "true, or the statuses that a HEAD at the start must get"},
    {"wait", cv_as_duration, AT(wait), "How long the receiver may be down", "5m", CV_POSITIVE},
    {0},
};

static bool has_tags(const cv_node *node) {
    CV_EACH (child, node)
        if (has_tags(child))
            return true;
    return node && cv_str_has(node->text, "{{");
}

static bool prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    options *own = store->options;
    cv_request_template *request = own->request;
    if (!request)
        return cv_fail_at(err, node->pos, "'request' is empty");
    if (own->batch_node && !cv_decode(d, own->batch_node, batch_fields, own, err))
        return cv_wrap(err, "batch");
    cv_http_config inherited = *store->http;
    inherited.compression = false; /* the replies are short */
    if (!cv_http_config_derive(d, &inherited, own->http_node, request->named_url, &own->http, err))
        return cv_wrap(err, "http");
    if (!cv_request_check(request, &own->http, err) ||
        !cv_mapping_attach(d, store->mapping, &own->http, (cv_supplied){.body = true}, request,
                           err))
        return cv_wrap(err, "request");
    if (own->probe.count && !cv_template_is_constant(&request->url))
        return cv_fail_at(err, cv_node_get(node, "probe")->key_pos,
                          "'probe' needs a URL that is the same for every record");
    request->method = request->method ? request->method : "POST";
    own->fail_when_is_default = !cv_node_get(node, "fail_when");
    own->reads_item = has_tags(request->node);
    store->label = strcmp(request->method, "POST") == 0
                       ? request->url_text
                       : cv_arena_printf(d->arena, "%s %s", request->method, request->url_text);
    store->sends = store->resumable = true;
    store->prompt = own->http.concurrency == 1 && !own->batch_node;
    store->linger = own->batch.every;
    return true;
}

static bool claims(cv_str url) {
    return cv_str_starts_nocase(url, "http://") || cv_str_starts_nocase(url, "https://");
}

const cv_store_type cv_http_store = {.name = "HTTP",
                                     .claims = claims,
                                     .key = "request",
                                     .fields = fields,
                                     .options_size = sizeof(options),
                                     .prepare = prepare,
                                     .sink = &cv_http_sink};
