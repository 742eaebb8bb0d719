/* From the host's options and text to a plan, in which "-" is the host. */
#include "dialect/dialect.h"
#include "library/library.h"
#include "plan/labels.h"

static void append(cv_arena *arena, cv_texts *texts, const char *text) {
    if (!(texts->count & (texts->count - 1))) { /* it is full at each power of two */
        const char **larger = CV_ARENA_ARRAY(arena, const char *, 2 * texts->count + 1);
        for (size_t i = 0; i < texts->count; i++)
            larger[i] = texts->at[i];
        texts->at = larger;
    }
    texts->at[texts->count++] = text;
}

/* Returns what is wrong, or NULL. */
static const char *set_option(culvert *pipeline, culvert_option option, const char *value) {
    cv_arena *arena = &pipeline->arena;
    switch (option) {
    case CULVERT_VARIABLE:
        append(arena, &pipeline->variables, value);
        return strchr(value, '=') ? NULL : "CULVERT_VARIABLE takes NAME=value";
    case CULVERT_SECRETS_FILE:
        pipeline->secrets_file = value;
        return NULL;
    case CULVERT_TO:
        pipeline->overrides.to = value;
        return NULL;
    case CULVERT_STREAM:
        append(arena, &pipeline->options.streams, value);
        return NULL;
    case CULVERT_NODE_LABEL:
        append(arena, &pipeline->node_labels, value);
        return NULL;
    case CULVERT_RELATION_LABEL:
        append(arena, &pipeline->relation_labels, value);
        return NULL;
    case CULVERT_ONCE:
        pipeline->options.once = !strcmp(value, "true");
        return pipeline->options.once || !strcmp(value, "false")
                   ? NULL
                   : "CULVERT_ONCE takes true or false";
    case CULVERT_STATE_FILE:
        pipeline->options.state_path = value;
        return *value ? NULL : "CULVERT_STATE_FILE takes a path";
    case CULVERT_STATE:
        pipeline->state = value;
        cv_buf_set(&pipeline->out.offered_state, cv_str_of(value));
        cv_buf_set(&pipeline->out.pulled_state, cv_str_of(value));
        cv_buf_cstr(&pipeline->out.pulled_state);
        return NULL;
    }
    return "culvert_set got an option that libculvert " CULVERT_VERSION " does not have";
}

void culvert_set(culvert *pipeline, culvert_option option, const char *value) {
    CV_LOCK(pipeline);
    const char *mistake =
        pipeline->phase != CV_UNLOADED ? "culvert_set must come before culvert_load"
        : !value                       ? "culvert_set got no value"
                 : set_option(pipeline, option, cv_arena_str(&pipeline->arena, cv_str_of(value)));
    if (mistake)
        cv_pipeline_end(pipeline, CULVERT_BAD_CONFIG, mistake);
}

void culvert_set_log(culvert *pipeline, culvert_log_level most_detail, culvert_log_fn *log,
                     void *context) {
    CV_LOCK(pipeline);
    if (pipeline->phase != CV_UNLOADED) {
        cv_pipeline_end(pipeline, CULVERT_BAD_CONFIG,
                        "culvert_set_log must come before culvert_load");
        return;
    }
    pipeline->log.most_detail = (cv_log_level)most_detail;
    pipeline->host_log = log;
    pipeline->host_context = context;
}

static bool prepare_store(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    culvert *pipeline = d->log->host;
    *(culvert **)store->options = pipeline;
    store->label = "the host";
    store->in_turn = store->endless = true;
    store->resumable = pipeline->state != NULL;
    return true;
}

static const cv_field store_fields[] = {{"url", cv_as_nothing}, {0}};
static const cv_store_type host_store = {.name = "host",
                                         .fields = store_fields,
                                         .options_size = sizeof(culvert *),
                                         .prepare = prepare_store,
                                         .sink = &cv_outbox_sink,
                                         .source = &cv_inbox_source};

/* The first entry for a name wins, so the host's go ahead of the file's, its latest first. */
static bool load_variables(culvert *pipeline, cv_err *err) {
    cv_variables *values = &pipeline->values;
    if (pipeline->secrets_file &&
        !cv_variables_load(values, &pipeline->arena, pipeline->secrets_file, &pipeline->log, err))
        return false;
    size_t own = pipeline->variables.count;
    cv_variable_entry *entries =
        CV_ARENA_ARRAY(&pipeline->arena, cv_variable_entry, own + values->count);
    for (size_t i = 0; i < own; i++) {
        const char *text = pipeline->variables.at[own - 1 - i], *equals = strchr(text, '=');
        entries[i] = (cv_variable_entry){{text, (size_t)(equals - text)}, equals + 1};
    }
    for (size_t i = 0; i < values->count; i++)
        entries[own + i] = values->entries[i];
    values->entries = entries;
    values->count += own;
    return true;
}

/* Other stores' state is tied to their files and tables, so the host cannot keep it. */
static bool check_state(const culvert *pipeline, const cv_stream *stream, cv_err *err) {
    if (pipeline->options.state_path)
        return cv_fail(err, "CULVERT_STATE and CULVERT_STATE_FILE do not go together");
    for (const cv_rule *rule = stream->rules; rule < stream->rules + stream->rule_count; rule++)
        for (size_t i = 0; i < rule->outlet->sink_count; i++)
            if (rule->outlet->sinks[i]->type != &host_store)
                return cv_fail_at(err, stream->node->key_pos,
                                  "%s: CULVERT_STATE needs a pipeline that writes only to '-'",
                                  stream->name);
    return true;
}

static bool find_host(culvert *pipeline, cv_err *err) {
    const cv_plan *plan = pipeline->plan;
    for (const cv_stream *stream = plan->streams; stream < plan->streams + plan->stream_count;
         stream++) {
        if (pipeline->state && !check_state(pipeline, stream, err))
            return false;
        if (!stream->source || stream->source->type != &host_store)
            continue;
        if (pipeline->in.stream)
            return cv_fail_at(err, stream->node->key_pos, "%s: only one stream can read '-'",
                              stream->name);
        pipeline->in.stream = stream;
    }
    return true;
}

bool cv_pipeline_decode(culvert *pipeline, cv_err *err) {
    cv_decoder *d = &pipeline->decoder;
    *d = (cv_decoder){&pipeline->arena, &pipeline->log, &pipeline->values, .stdio = &host_store};
    cv_dialect_hints hints = {.to = pipeline->overrides.to};
    cv_node *document = NULL;
    if (!load_variables(pipeline, err) ||
        !cv_pipeline_parse(d, pipeline->name, pipeline->text, &hints, &document, err))
        return false;
    if (!cv_filter_labels(d->arena, document, pipeline->node_labels, pipeline->relation_labels))
        return cv_fail(err, "a label filter needs a pipeline with a graph step");
    pipeline->overrides.to = hints.to;
    pipeline->options.take_fault = cv_inbox_take_fault;
    pipeline->options.fault_context = pipeline;
    return cv_plan_decode(d, document, &pipeline->overrides, &pipeline->plan, err) &&
           find_host(pipeline, err);
}
