/* The keys of a stream. */
#include "api/mapping.h"
#include "lang/jsonpath/field.h"
#include "plan/internal.h"
#include "store/group.h"

/* A stream as it is written: some keys go to its usual rule, and some wait for others. */
typedef struct {
    cv_stream stream;
    cv_rule rule;
    cv_outlet outlet;
    const cv_node *from, *group, *http, *responses, *on_error;
    const cv_node *expanded; /* keys that cv_mapping_expand has dealt with */
} written_stream;

static bool as_formats(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                       cv_err *err) {
    for (const cv_node *name = node->kind == CV_LIST ? node->child : node; name;
         name = node->kind == CV_LIST ? name->next : NULL) {
        cv_format format = CV_FORMAT_JSON;
        if (!cv_as_choice(d, name, field, &format, err))
            return false;
        *(unsigned *)out |= 1U << format;
    }
    return true;
}
CV_TAKES(as_formats, .words = cv_format_names, .list_of = CV_FORM(.words = cv_format_names));

static const cv_field poll_fields[] = {
    {"every", cv_as_duration, offsetof(cv_poll, every),
     "From the start of one poll to the start of the next", .flags = CV_REQUIRED | CV_POSITIVE},
    {"conditional", cv_as_bool, offsetof(cv_poll, conditional),
     "Whether ETag and Last-Modified are used", "true"},
    {0},
};

static const cv_field wait_fields[] = {
    {"until", cv_as_test, offsetof(cv_wait_for, until), "A test of the reply's body",
     .flags = CV_REQUIRED},
    {"every", cv_as_duration, offsetof(cv_wait_for, every), "The time between tries", "2s",
     CV_POSITIVE},
    {"timeout", cv_as_duration, offsetof(cv_wait_for, timeout), "When to give up", "1h",
     CV_POSITIVE},
    {0},
};

static const cv_field live_fields[] = {
    {"on", cv_as_bool, offsetof(cv_live, on), "Whether the body is endless", "true"},
    {"delimiter", cv_as_text, offsetof(cv_live, delimiter),
     "What ends a record; by default an event's end, or a newline"},
    {"events", cv_as_texts, offsetof(cv_live, events),
     "The types of server-sent event to keep; by default all"},
    {0},
};

static const cv_field websocket_fields[] = {
    {"send", cv_as_texts, offsetof(cv_websocket_settings, socket.send),
     "Text messages to send on every connect", .flags = CV_SECRET_VARIABLES},
    {"ping", cv_as_duration, offsetof(cv_websocket_settings, socket.ping_interval),
     "The time between pings", "30s", CV_POSITIVE},
    {"heartbeat", cv_as_text, offsetof(cv_websocket_settings, socket.heartbeat),
     "A text message to send with each ping", .flags = CV_SECRET_VARIABLES},
    {"max_message_size", cv_as_size, offsetof(cv_websocket_settings, socket.max_message_bytes),
     "A larger message ends the connection", "64MiB", CV_POSITIVE},
    {"skip_binary", cv_as_bool, offsetof(cv_websocket_settings, skip_binary),
     "Whether a binary message that is not UTF-8 is skipped, and not a bad record"},
    {0},
};

/* A mapping of the fields in detail, or just the value of the first of them. */
static bool as_settings(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                        cv_err *err) {
    const cv_field *fields = field->detail;
    return cv_decode(d, cv_long_form(d, node, fields->name), fields, out, err);
}
CV_TAKES(as_settings, .fields_in_detail = true, .has_short_form = true);

static bool as_accept(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                      cv_err *err) {
    *(int64_t *)out = INT64_MAX;
    return cv_str_is(node->text, "all") || cv_as_count(d, node, field, out, err);
}
CV_TAKES(as_accept, .words = CV_WORDS("all"), .also = CV_LIKE(cv_as_count));

static CV_TAKES_LATER(as_sink, .also = &cv_sink_form);

const cv_field cv_on_error_fields[] = {
    {"accept", as_accept, offsetof(cv_on_error, accept),
     "How many failures to put up with, or 'all'; one more stops the stream"},
    {"accept_no_answer", as_accept, offsetof(cv_on_error, accept_no_answer),
     "The same for inputs whose request got no reply, which are then counted apart"},
    {"window", cv_as_count, offsetof(cv_on_error, window),
     "Count them only among this many of the latest records"},
    {"dead_letter", as_sink, offsetof(cv_on_error, dead_letter_node), "A store for what fails"},
    {"steps", cv_as_steps, offsetof(cv_on_error, steps), "What is done to each dead letter"},
    {0},
};

CV_TAKES_LATER(cv_as_on_error, .name = "on_error", .fields = cv_on_error_fields,
               .has_short_form = true);
static CV_TAKES_LATER(as_from, .scalar = "a stream's name", .also = &cv_source_form);
static CV_TAKES_LATER(as_responses, .map_of = &cv_rule_form, .key_pattern = CV_STATUS_PATTERN);
static CV_TAKES_LATER(as_group, .name = "group", .fields = cv_group_fields, .has_short_form = true);
static CV_TAKES_LATER(as_operation, .like = cv_as_text);
static CV_TAKES_LATER(as_arguments, .map_of = CV_LIKE(cv_as_tree));

#define AT(member) offsetof(written_stream, member)
static const cv_field stream_fields[] = {
    {"from", as_from, AT(from), "Another stream, a store, or time windows"},
    {"group", as_group, AT(group), "Makes one input of all the rows that share a key"},
    {"operation", as_operation, AT(expanded),
     "An operation of the pipeline's api, in place of a request"},
    {"with", as_arguments, AT(expanded), "Its parameters and body, whose texts are templates"},
    {"http", cv_as_node, AT(http), "Settings over the pipeline's", .detail = cv_http_fields},
    {"request", cv_as_request, AT(stream.request), "What is asked for, once for each input record"},
    {"paginate", cv_as_paging, AT(stream.paging), "How to get the next page"},
    {"format", as_formats, AT(stream.formats),
     "The reply's format, or a list for its content type to choose from",
     .detail = cv_format_names},
    {"items", cv_as_items, AT(rule.items), "Where a reply's items are"},
    {"responses", as_responses, AT(responses), "What to do by status"},
    {"fail_when", cv_as_test_or_false, AT(stream.fail_when),
     "A test of the body that makes a reply a failure"},
    {"retry_when", cv_as_test, AT(stream.retry_when),
     "A test of the body that has the request sent again"},
    {"wait", as_settings, AT(stream.wait), "Ask again until the body passes a test",
     .detail = wait_fields},
    {"poll", as_settings, AT(stream.poll), "Repeat on an interval", .detail = poll_fields},
    {"stream", as_settings, AT(stream.live), "Read an endless body", .detail = live_fields},
    {"websocket", cv_as_struct, AT(stream.websocket), "For a ws:// or wss:// URL",
     .detail = websocket_fields},
    {"incremental", cv_as_incremental, AT(stream.incremental),
     "Fetch only what is new since the last run"},
    {"steps", cv_as_steps, AT(rule.steps), "What is done to each item, in order"},
    {"key", cv_as_texts, AT(outlet.key),
     "The field or fields that identify a record after its steps"},
    {"on_error", cv_as_on_error, AT(on_error), "What to do with bad records and failed inputs"},
    {"to", cv_as_outputs, AT(outlet.to), "A store, a list of stores, or none"},
    {0},
};

const cv_form cv_stream_form = {"stream", .fields = stream_fields};

static bool default_fail_when(cv_decoder *d, cv_stream *stream, cv_err *err) {
    if (cv_node_get(stream->node, "fail_when") || !cv_graphql_query(stream))
        return true;
    cv_node *test =
        cv_node_new(d->arena, CV_TEXT, CV_STR("length(@.errors) > 0"), stream->node->pos);
    return cv_as_test(d, test, &(cv_field){0}, (void *)&stream->fail_when, err);
}

static bool decode_source(cv_planner *planner, const cv_node *from, cv_stream *stream,
                          cv_err *err) {
    if (!from || stream->parent)
        return true;
    cv_store *source = CV_ARENA_NEW(planner->decoder->arena, cv_store);
    *source = (cv_store){.is_source = true,
                         .is_parsed =
                             !stream->request && cv_node_first(cv_node_get(stream->node, "steps")),
                         .http = &stream->http};
    stream->source = source;
    if (cv_store_decode(planner->decoder, from, source, err))
        return true;
    const cv_plan *plan = planner->plan;
    if (from->kind == CV_TEXT && !strpbrk(from->text.ptr, ".:/$"))
        cv_fail_unknown(err, from->pos, "stream", from->text.ptr, &plan->streams->name,
                        plan->stream_count, sizeof *plan->streams);
    return cv_wrap(err, "%s", cv_node_label(from));
}

static bool decode_http(cv_planner *planner, const cv_node *own, cv_stream *stream, cv_err *err) {
    cv_http_config inherited = planner->plan->http;
    inherited.home = stream->parent ? stream->parent->http.home : NULL;
    if (!cv_http_config_derive(planner->decoder, &inherited, own,
                               stream->request ? stream->request->named_url : NULL, &stream->http,
                               err))
        return cv_wrap(err, "http");
    if (planner->overrides->concurrency)
        stream->http.concurrency = planner->overrides->concurrency;
    return !stream->request || cv_request_check(stream->request, &stream->http, err) ||
           cv_wrap(err, "request");
}

static bool decode_on_error(cv_planner *planner, const cv_node *own, cv_on_error *on_error,
                            cv_err *err) {
    on_error->accept = on_error->accept_no_answer = CV_ACCEPT_UNSET;
    const cv_node *layers[] = {planner->on_error, own};
    for (size_t i = 0; i < CV_COUNT(layers); i++)
        if (layers[i] &&
            !cv_decode(planner->decoder, cv_long_form(planner->decoder, layers[i], "accept"),
                       cv_on_error_fields, on_error, err))
            return cv_wrap(err, "%s", cv_node_label(layers[i]));
    return !on_error->dead_letter_node ||
           cv_sink_decode(planner, on_error->dead_letter_node, &on_error->dead_letter, err) ||
           cv_wrap(err, "on_error: dead_letter");
}

static cv_supplied supplied_by(const cv_stream *stream) {
    const cv_paging *paging = &stream->paging;
    return (cv_supplied){{paging->param, paging->page_size ? paging->size_param : NULL,
                          stream->incremental ? stream->incremental->param : NULL}};
}

bool cv_stream_decode(cv_planner *planner, cv_stream *stream, cv_err *err) {
    cv_decoder *d = planner->decoder;
    cv_mapping *mapping = NULL;
    if (!cv_mapping_expand(d, &planner->plan->http, &stream->node, &mapping, err))
        return false;
    written_stream written = {
        .stream = *stream, .rule.items.if_null = CV_ABSENT_IS_EMPTY, .outlet.name = stream->name};
    written.stream.paging.type = CV_NOT_PAGED;
    if (!cv_decode(d, stream->node, stream_fields, &written, err))
        return false;
    *stream = written.stream;
    written.rule.outlet = CV_ARENA_NEW(d->arena, cv_outlet);
    *written.rule.outlet = written.outlet;
    if (!decode_http(planner, written.http, stream, err) ||
        !cv_mapping_attach(d, mapping, &stream->http, supplied_by(stream), stream->request, err) ||
        !decode_source(planner, written.from, stream, err) ||
        (written.group && !cv_group_source(d, written.group, &stream->source, err)) ||
        !default_fail_when(d, stream, err) ||
        !decode_on_error(planner, written.on_error, &stream->on_error, err) ||
        !cv_rules_decode(planner, stream, written.rule, written.responses, err))
        return false;
    return cv_stream_complete(d, stream, err);
}
