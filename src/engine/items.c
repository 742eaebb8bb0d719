/* One item's way through a flow, and the flow's cursors. */
#include "engine/engine.h"

/* What failed: the steps, with or without a cursor that could ask for the item again, or what
 * comes before them. */
typedef struct {
    bool in_steps, has_cursor, raw;
    cv_str partial;
} rejection;

/* Returns whether state may pass it. */
static bool reject_item(cv_flow *flow, const cv_scope *scope, rejection how, const cv_err *cause) {
    CV_AUTO(cv_buf) item = {0};
    CV_AUTO(cv_buf) input = {0};
    cv_json_write(&item, scope->item);
    if (scope->input && scope->input != scope->item)
        cv_json_write(&input, scope->input);
    flow->books->rejected++;
    cv_fault fault = {CV_STAGE_ITEM,
                      cv_buf_str(&item),
                      cv_buf_str(&input),
                      how.raw,
                      scope->head ? scope->head->status : 0,
                      .cause = cause,
                      .partial = how.partial};
    if (cv_flow_fault(flow, &fault))
        return true;
    /* An incremental parent may never send this input again. */
    cv_debt debt = how.in_steps ? cv_flow_owe_item(flow, &fault) : CV_OWES_NOTHING;
    if (debt == CV_OWES_NOTHING)
        cv_flow_lose(flow,
                     how.has_cursor && (!flow->parent || flow->parent->stream->mode == CV_REPLACE));
    return debt == CV_OWES_ITEM;
}

/* Nothing says where the item lies, so any cursor must stay. */
static void reject_unranked(cv_flow *flow, cv_cursor *cursor, const cv_scope *scope, bool raw,
                            const cv_err *cause) {
    if (!reject_item(flow, scope, (rejection){.has_cursor = cursor, .raw = raw}, cause) && cursor)
        cv_cursor_hold(cursor);
}

/* The server sent an item from before what it was asked for. Either it has no such filter, and the
 * item is an old one, or it filters by another field, and the item is news. */
static void doubt_filter(cv_flow *flow) {
    const cv_incremental *incremental = flow->stream->incremental;
    if (flow->doubts_filter || !incremental->param || incremental->newest_first)
        return;
    flow->doubts_filter = true;
    flow->takes_repeats =
        cv_flow_only_upserts(flow) && !flow->children.count && !flow->run->options->limit;
    cv_say(flow->run->log, CV_LOG_WARNING, "%s: '%s' does not filter by %s, so the older items %s",
           flow->stream->name, incremental->param, cv_jsonpath_text(incremental->field),
           flow->takes_repeats ? "are upserted again" : "are taken for repeats and dropped");
}

static void fail_at_item(cv_flow *flow, const cv_err *cause) {
    cv_flow_drain(flow);
    flow->books->rejected++;
    flow->group->spoiled = flow->group->tainted = true;
    cv_flow_fail(flow, cause);
}

cv_admission cv_flow_handle(cv_flow *flow, const cv_rule *rule, cv_cursor *cursor, cv_scope *scope,
                            bool raw) {
    cv_run *run = flow->run;
    cv_err cause;
    flow->books->received++;
    cv_admission admission = cursor ? cv_cursor_admit(cursor, scope->item, &cause) : CV_ITEM_NEW;
    if (admission == CV_ITEM_UNRANKED) {
        reject_unranked(flow, cursor, scope, raw, &cause);
        return admission;
    }
    if (admission == CV_ITEM_PASSED_BY && flow->stream->incremental)
        doubt_filter(flow);
    if (admission != CV_ITEM_NEW && !flow->takes_repeats) {
        flow->books->repeated++;
        return admission;
    }

    scope->client = flow->client;
    scope->log = run->log;
    cv_chain *chain = flow->chains[rule - flow->stream->rules];
    cv_item_fate fate = cv_chain_run(chain, scope, raw, &cause);
    if (run->options->limit) /* so that the run ends at this very item */
        cv_flow_drain(flow);
    flow->books->filtered += fate == CV_ITEM_FILTERED;
    bool rejected = fate == CV_ITEM_REJECTED && !cv_run_halted(run);
    if (rejected && cv_chain_is_all_or_nothing(chain)) {
        fail_at_item(flow, &cause);
        return admission;
    }
    bool owed =
        rejected &&
        !reject_item(flow, scope, (rejection){true, cursor, raw, cv_chain_partial(chain)}, &cause);
    if (cursor && admission == CV_ITEM_NEW && !run->limit_cut_item)
        cv_cursor_settle(cursor, owed);
    return admission;
}

/* Of a flow with no request; NULL unless it is incremental. */
static cv_cursor *own_cursor(cv_flow *flow) {
    const cv_stream *stream = flow->stream;
    if (stream->incremental && !stream->request && !flow->own_cursor)
        flow->own_cursor = cv_flow_begin_cursor(flow, stream->request_print, NULL);
    return flow->own_cursor;
}

void cv_flow_reject_text(cv_flow *flow, cv_str text, const cv_err *cause) {
    yyjson_val item = cv_json_string(text);
    flow->books->received++;
    reject_unranked(flow, own_cursor(flow), &(cv_scope){.item = &item}, true, cause);
}

void cv_flow_feed_one(cv_flow *flow, const cv_batch *batch, size_t index) {
    const cv_stream *stream = flow->stream;
    bool raw = batch->records.at[index].raw;
    if (stream->request) {
        CV_AUTO(cv_buf) scratch = {0};
        cv_flow_add_input(flow, cv_batch_json(batch, index, &scratch));
        return;
    }
    yyjson_val text = cv_json_string(cv_batch_record(batch, index));
    cv_err cause;
    if (!raw && !cv_json_parse(&flow->parsed, cv_batch_record(batch, index), &cause)) {
        cv_wrap(&cause, "record %lld of %s", (long long)++flow->next_ordinal,
                stream->source ? stream->source->label : "its input");
        cv_flow_reject_text(flow, cv_batch_record(batch, index), &cause);
        return;
    }
    cv_scope scope = {.item = raw ? &text : flow->parsed.root,
                      .index = (size_t)flow->next_ordinal++};
    scope.input = scope.item;
    cv_flow_handle(flow, stream->rules, own_cursor(flow), &scope, raw);
}

bool cv_flow_only_passes_on(const cv_flow *flow) {
    const cv_stream *stream = flow->stream;
    return !stream->request && !stream->rules->steps.count && !stream->incremental &&
           !flow->run->options->limit;
}

void cv_flow_feed(cv_flow *flow, const cv_batch *batch) {
    if (cv_flow_only_passes_on(flow)) {
        flow->books->received += batch->records.count;
        cv_port_send(flow->ports.at[0], batch);
        return;
    }
    size_t fed = 0;
    /* A queue outlives the end of the run; steps do not. */
    while (fed < batch->records.count &&
           (flow->stream->request || (!cv_run_halted(flow->run) && !flow->failed)))
        cv_flow_feed_one(flow, batch, fed++);
    cv_flow_drain(flow);
    if (fed < batch->records.count && !cv_flow_owe_inputs(flow, batch, fed))
        flow->group->spoiled = flow->group->tainted = true;
}

void cv_flow_end_input(cv_flow *flow, bool complete) {
    if (!flow->own_cursor)
        return;
    cv_flow_finish_cursor(flow, flow->stream->request_print, flow->own_cursor, complete);
    cv_cursor_free(flow->own_cursor);
    flow->own_cursor = NULL;
}

cv_cursor *cv_flow_begin_cursor(cv_flow *flow, uint64_t id, yyjson_val *progress) {
    const uint64_t *index = cv_table_find(&flow->cursor_index, id);
    CV_AUTO(cv_json) saved = {0};
    cv_err ignored; /* it was written here, and the state has a checksum */
    if (index)
        cv_json_parse(&saved, cv_str_of(flow->cursors.at[*index].saved), &ignored);
    return cv_cursor_begin(flow->stream->incremental, saved.root, progress, cv_wall_now(),
                           flow->run->options->limit > 0);
}

void cv_flow_set_cursor(cv_flow *flow, uint64_t id, cv_str saved) {
    const uint64_t *index = cv_table_find(&flow->cursor_index, id);
    if (index) {
        free(flow->cursors.at[*index].saved);
        flow->cursors.at[*index].saved = cv_str_dup(saved);
    } else {
        cv_table_put(&flow->cursor_index, id, flow->cursors.count);
        CV_PUSH(flow->cursors, (cv_cursor_entry){id, cv_str_dup(saved)});
    }
}

void cv_flow_finish_cursor(cv_flow *flow, uint64_t id, cv_cursor *cursor, bool complete) {
    CV_AUTO(cv_buf) saved = {0};
    cv_cursor_finish(cursor, complete, &saved);
    if (saved.len)
        cv_flow_set_cursor(flow, id, cv_buf_str(&saved));
}
