#include "cli/options.h"

#include "base/file.h"
#include "cli/monitor.h"
#include "config/document.h"
#include "dialect/dialect.h"
#include "http/url.h"
#include "plan/labels.h"

/* An option is a field, and its preset is the word that --help shows for its value. */
#define AT(member) offsetof(cv_invocation, member)
static const cv_field options[] = {
    {"--to", cv_as_text, AT(overrides.to),
     "write there: -, out.jsonl, out.csv, sqlite:PATH, a URL...", "DEST",
     CV_VERBATIM | CV_REQUIRED},
    {"--limit", cv_as_count, AT(run.limit), "end after this many records", "N", CV_POSITIVE},
    {"--once", cv_as_bool, AT(run.once), "make one poll or one connection of an endless source"},
    {"--stream", cv_as_texts, AT(run.streams), "run only this stream; it can be repeated", "NAME",
     CV_VERBATIM},
    {"--state", cv_as_text, AT(run.state_path), "keep the state there, not in FILE.state", "PATH",
     CV_VERBATIM | CV_REQUIRED},
    {"--restart", cv_as_bool, AT(run.restart),
     "forget the state, and start over from the beginning"},
    {"--stale", cv_as_choice, AT(run.stale_letters),
     "with redrive: keep, drop or try the letters of replaced runs", "WHAT", CV_VERBATIM,
     (const char *const[]){"keep", "drop", "try", NULL}},
    {"--secrets", cv_as_text, AT(secrets), "take variables from this file of NAME=value lines",
     "FILE", CV_VERBATIM},
    {"--concurrency", cv_as_count, AT(overrides.concurrency),
     "the most requests in flight to a host", "N", CV_POSITIVE},
    {"--report", cv_as_text, AT(report), "write the counts of each stream there, as JSON", "FILE",
     CV_VERBATIM},
    {"--record", cv_as_text, AT(record), "keep the replies in this folder, without secrets", "DIR",
     CV_VERBATIM | CV_REQUIRED},
    {"--replay", cv_as_text, AT(replay), "take the replies from there, with no network", "DIR",
     CV_VERBATIM | CV_REQUIRED},
    {"-H", cv_as_texts, AT(headers), "with a URL: send this header; it can be repeated",
     "'Name: value'", CV_VERBATIM},
    {"--items", cv_as_text, AT(items), "with a URL: the JSONPath of its items", "PATH",
     CV_VERBATIM | CV_REQUIRED},
    {"--cacert", cv_as_text, AT(cacert), "with a URL: trust the authorities in this file", "FILE",
     CV_VERBATIM | CV_REQUIRED},
    {"--node-labels", cv_as_text, AT(node_labels), "keep only the nodes with one of these labels",
     "A,B", CV_VERBATIM},
    {"--relation-labels", cv_as_text, AT(relation_labels), "the same for relations", "A,B",
     CV_VERBATIM},
    {"--metrics", cv_as_text, AT(metrics), "serve Prometheus metrics at PORT or HOST:PORT", "ADDR",
     CV_VERBATIM | CV_REQUIRED},
    {"--log-format", cv_as_choice, AT(log_format), "write messages as text or as json", "FORMAT",
     CV_VERBATIM, (const char *const[]){"text", "json", NULL}},
    {"-q", cv_as_bool, AT(quiet), "say nothing but errors"},
    {"-v", cv_as_bool, AT(verbose), "also name each request"},
};

void cv_describe_options(cv_buf *out) {
    for (const cv_field *option = options; option < options + CV_COUNT(options); option++)
        cv_buf_printf(out, "  %s %-*s%s\n", option->name, 23 - (int)strlen(option->name),
                      option->preset ? option->preset : "", option->doc);
}

/* Gathers the options in a mapping, where a repeated one that takes a list adds to it. */
static bool gather_option(cv_arena *arena, char ***argument, cv_node *given, cv_err *err) {
    cv_str value = cv_str_of(**argument);
    bool is_joined = cv_str_has(value, "=");
    const char *name = cv_arena_str(arena, cv_str_cut(&value, '='));
    const cv_field *option = options;
    while (option < options + CV_COUNT(options) && strcmp(option->name, name) != 0)
        option++;
    if (option == options + CV_COUNT(options))
        return cv_fail_unknown(err, (cv_pos){0}, "option", name, &options->name, CV_COUNT(options),
                               sizeof *options);
    const char *text = is_joined ? value.ptr : option->preset ? *++*argument : "true";
    if (!text)
        return cv_fail(err, "%s needs a value: %s %s", name, name, option->preset);
    cv_node *earlier = (cv_node *)cv_node_get(given, name);
    if (option->decode == cv_as_texts)
        cv_node_put(arena, earlier ? earlier : cv_node_put(arena, given, name, CV_LIST, NULL), NULL,
                    CV_TEXT, text);
    else if (!earlier)
        cv_node_put(arena, given, name, CV_TEXT, text);
    else
        return cv_fail(err, "%s is given twice", name);
    return true;
}

static bool read_arguments(cv_invocation *invocation, char **argv, cv_err *err) {
    cv_node *given = cv_node_new(&invocation->arena, CV_MAP, CV_STR(""), (cv_pos){0});
    for (char **argument = argv + 1; *argument; argument++) {
        if (**argument != '-' && invocation->file)
            return cv_fail(err, "culvert %s takes one file, but '%s' is a second", argv[0],
                           *argument);
        if (**argument != '-')
            invocation->file = *argument;
        else if (!gather_option(&invocation->arena, &argument, given, err))
            return false;
    }
    for (const cv_field *option = options; option < options + CV_COUNT(options); option++) {
        const cv_node *value = cv_node_get(given, option->name);
        if (value && !option->decode(&invocation->decoder, value, option,
                                     (char *)invocation + option->offset, err))
            return cv_wrap(err, "%s", option->name);
    }
    return invocation->file ||
           cv_fail(err, "usage: culvert %s FILE [OPTIONS]; see culvert --help", argv[0]);
}

static cv_texts split_labels(cv_arena *arena, const char *list) {
    cv_str rest = cv_str_of(list);
    cv_texts labels = {list ? CV_ARENA_ARRAY(arena, const char *, rest.len + 1) : NULL};
    while (list && rest.len)
        labels.at[labels.count++] = cv_arena_str(arena, cv_str_trim(cv_str_cut(&rest, ',')));
    return labels;
}

static bool filter_labels(cv_invocation *invocation, cv_err *err) {
    cv_arena *arena = &invocation->arena;
    cv_texts nodes = split_labels(arena, invocation->node_labels);
    cv_texts relations = split_labels(arena, invocation->relation_labels);
    return cv_filter_labels(arena, invocation->document, nodes, relations) ||
           cv_fail(err, "--node-labels and --relation-labels need a pipeline with a graph step");
}

bool cv_invocation_load(cv_invocation *invocation, cv_log *log, int argc, char **argv,
                        cv_err *err) {
    cv_decoder *d = &invocation->decoder;
    *d = (cv_decoder){&invocation->arena, log, &invocation->variables};
    if (!read_arguments(invocation, argv, err))
        return false;
    if (invocation->log_format == CV_LOG_AS_JSON)
        log->write = cv_print_json_message;
    log->most_detail = invocation->verbose ? CV_LOG_DEBUG
                       : invocation->quiet ? CV_LOG_ERROR
                                           : CV_LOG_INFO;
    CV_AUTO(cv_buf) text = {0};
    cv_dialect_hints hints = {.to = invocation->overrides.to};
    if (invocation->replay)
        invocation->variables.stand_in = "stand-in-for-a-secret";
    if (invocation->secrets &&
        !cv_variables_load(&invocation->variables, d->arena, invocation->secrets, log, err))
        return false;
    if (cv_url_is_absolute(cv_str_of(invocation->file)))
        return invocation->takes_url || cv_fail(err, "culvert %s takes a file, not a URL", argv[0]);
    if (invocation->headers.count || invocation->items || invocation->cacert)
        return cv_fail(err, "-H, --items and --cacert go with a URL; a file has keys for them");
    if (!cv_file_read(invocation->file, CV_DOCUMENT_MAX_BYTES, &text, err) ||
        !cv_pipeline_parse(d, invocation->file, cv_buf_str(&text), &hints, &invocation->document,
                           err))
        return false;
    invocation->overrides.to = hints.to;
    return filter_labels(invocation, err);
}

bool cv_invocation_plan(cv_invocation *invocation, cv_err *err) {
    return cv_plan_decode(&invocation->decoder, invocation->document, &invocation->overrides,
                          &invocation->plan, err);
}

void cv_invocation_drop(cv_invocation *invocation) {
    cv_arena_drop(&invocation->arena);
}
