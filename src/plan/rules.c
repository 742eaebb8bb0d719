/* The keys of 'responses', and where each rule's records go. */
#include "plan/internal.h"

typedef struct {
    cv_rule rule;
    cv_outlet outlet;
} written_rule;

static const char *const actions[] = {"use", "skip", "retry", "fail", NULL};

CV_TAKES_LATER(cv_as_outputs, .words = CV_WORDS("none"), .also = &cv_sink_form,
               .list_of = &cv_sink_form);

#define AT(member) offsetof(written_rule, member)
static const cv_field rule_fields[] = {
    {"action", cv_as_choice, AT(rule.action), "What to do with such a reply", .detail = actions},
    {"items", cv_as_items, AT(rule.items), "Where its items are"},
    {"steps", cv_as_steps, AT(rule.steps), "Steps in place of the stream's"},
    {"to", cv_as_outputs, AT(outlet.to), "A store in place of the stream's"},
    {"name", cv_as_text, AT(outlet.name),
     "The name of its table or file, by default STREAM_STATUS"},
    {"key", cv_as_texts, AT(outlet.key), "What identifies a record there"},
    {0},
};

const cv_form cv_rule_form = {"response", .fields = rule_fields, .has_short_form = true};

static bool ends_in_graph(cv_steps steps) {
    while (steps.count && steps.at[steps.count - 1].type->emits == CV_EMITS_ITS_INPUT)
        steps.count--;
    return steps.count && steps.at[steps.count - 1].type->emits == CV_EMITS_GRAPH;
}

static bool is_none(const cv_node *to) {
    return to && cv_str_is(to->text, "none");
}

static bool connect_outlet(cv_planner *planner, cv_outlet *outlet, cv_steps steps, cv_err *err) {
    cv_arena *arena = planner->decoder->arena;
    const cv_node *to = outlet->to ? outlet->to : planner->to;
    /* --to redirects what is stored; it does not store what was not. */
    if (!to || (planner->overrides->to && !is_none(outlet->to)))
        to = cv_node_new(arena, CV_TEXT,
                         cv_str_of(planner->overrides->to ? planner->overrides->to : "-"),
                         (cv_pos){0});
    outlet->to = to;
    outlet->graph = ends_in_graph(steps);
    outlet->sinks = CV_ARENA_ARRAY(arena, const cv_store *, to->count + 1);
    for (const cv_node *node = to->kind == CV_LIST ? to->child : to; node && !is_none(node);
         node = to->kind == CV_LIST ? node->next : NULL) {
        const cv_store **sink = &outlet->sinks[outlet->sink_count++];
        if (!cv_sink_decode(planner, node, sink, err))
            return cv_wrap(err, "%s", to->key ? cv_node_label(to) : "--to");
        for (const cv_store **earlier = outlet->sinks; earlier < sink; earlier++)
            if (*earlier == *sink)
                return cv_fail_at(err, node->pos, "to: this store is listed twice");
    }
    return true;
}

static bool decode_rule(cv_planner *planner, cv_stream *stream, const cv_node *node, cv_err *err) {
    cv_decoder *d = planner->decoder;
    written_rule written = {.rule = stream->rules[0]};
    if (!cv_status_range_parse(cv_str_of(node->key), node->key_pos, &written.rule.statuses, err))
        return false;
    if (written.rule.statuses.least / 100 != 2) /* an error's body is not shaped like a page */
        written.rule.items = (cv_items){.if_null = CV_ABSENT_IS_EMPTY};
    if (!cv_decode(d, cv_long_form(d, node, "action"), rule_fields, &written, err))
        return false;
    written.rule.has_own_steps = cv_node_get(node, "steps") != NULL;
    if (written.outlet.to || written.outlet.name) {
        cv_outlet *outlet = written.rule.outlet = CV_ARENA_NEW(d->arena, cv_outlet);
        *outlet = written.outlet;
        if (!outlet->name)
            outlet->name = cv_arena_printf(d->arena, "%s_%s", stream->name, node->key);
        if (!outlet->to)
            outlet->to = stream->rules[0].outlet->to;
        if (!connect_outlet(planner, outlet, written.rule.steps, err))
            return false;
    } else if (written.outlet.key.count) {
        return cv_fail_at(err, node->key_pos, "'key' needs 'to' or 'name' beside it");
    }
    stream->rules[stream->rule_count++] = written.rule;
    return true;
}

bool cv_rules_decode(cv_planner *planner, cv_stream *stream, cv_rule usual,
                     const cv_node *responses, cv_err *err) {
    usual.statuses = (cv_status_range){200, 299};
    stream->rules =
        CV_ARENA_ARRAY(planner->decoder->arena, cv_rule, 1 + (responses ? responses->count : 0));
    stream->rules[stream->rule_count++] = usual;
    if (!connect_outlet(planner, usual.outlet, usual.steps, err))
        return false;
    if (responses && !cv_expect(responses, CV_MAP, err))
        return cv_wrap(err, "responses");
    CV_EACH (entry, responses)
        if (!decode_rule(planner, stream, entry, err))
            return cv_wrap(err, "responses: %s", entry->key);
    return true;
}

const cv_rule *cv_stream_rule(const cv_stream *stream, int status) {
    const cv_rule *best = NULL;
    for (const cv_rule *rule = stream->rules; rule < stream->rules + stream->rule_count; rule++) {
        cv_status_range range = rule->statuses;
        if (status >= range.least && status <= range.most &&
            (!best || range.most - range.least <= best->statuses.most - best->statuses.least))
            best = rule;
    }
    return best;
}
