/* A failure as a letter: for a dead-letter store, or for the state to keep until the next pass. */
#include "engine/engine.h"

const char *const cv_stage_names[] = {"input", "item", "record", NULL};

void cv_letter_write(const cv_flow *flow, const cv_fault *fault, cv_batch *letters) {
    const cv_secrets *secrets = &flow->run->log->secrets;
    cv_buf *out = &letters->text;
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_buf) masked = {0};
    cv_time now = cv_time_from_wall(cv_wall_now());
    cv_time_format(&now, &text);
    cv_buf_addc(out, '{');
    cv_save_int(out, "version", CV_LETTER_VERSION);
    cv_save_text(out, "time", cv_buf_str(&text));
    cv_save_text(out, "stream", cv_str_of(flow->stream->name));
    cv_save_text(out, "stage", cv_str_of(cv_stage_names[fault->stage]));
    text.len = 0;
    cv_err_format(fault->cause, &text);
    cv_secrets_mask(secrets, cv_buf_str(&text), &masked);
    cv_save_text(out, "error", cv_buf_str(&masked));
    cv_json_hide(secrets, fault->record, cv_save_key(out, "record"));
    if (fault->input.len)
        cv_json_hide(secrets, fault->input, cv_save_key(out, "input"));
    if (fault->progress.len)
        cv_buf_add(cv_save_key(out, "progress"), fault->progress);
    if (fault->partial.len)
        cv_json_hide(secrets, fault->partial, cv_save_key(out, "partial"));
    if (fault->raw)
        cv_save_int(out, "raw", 1);
    if (fault->status)
        cv_save_int(out, "status", fault->status);
    if (fault->nonce)
        cv_save_int(out, "nonce", (int64_t)fault->nonce);
    if (flow->last_letter)
        cv_save_int(out, "id", flow->last_letter);
    if (fault->store) {
        masked.len = 0;
        cv_secrets_mask(secrets, cv_str_of(fault->store), &masked);
        cv_save_text(out, "store", cv_buf_str(&masked));
        cv_save_text(out, "table", cv_str_of(fault->table));
    }
    cv_buf_addc(out, '}');
    cv_batch_end_record(letters, false);
}

static bool keep_batch(void *unused) {
    return true;
}

/* A letter that its steps reject would be lost, so that ends the run. */
static void rework_letters(cv_flow *flow, cv_batch *letters) {
    cv_batch made = {0};
    CV_AUTO(cv_json) letter = {0};
    cv_chain *chain =
        cv_chain_new(flow->stream->on_error.steps, (cv_chain_outlet){&made, keep_batch});
    for (size_t i = 0; i < letters->records.count && !flow->run->broken; i++) {
        cv_err err;
        bool parsed = cv_json_parse(&letter, cv_batch_record(letters, i), &err);
        cv_scope scope = {letter.root, .client = flow->client, .log = flow->run->log};
        if (!parsed || cv_chain_run(chain, &scope, false, &err) == CV_ITEM_REJECTED) {
            cv_wrap(&err, "%s: a dead letter failed in its steps", flow->stream->name);
            cv_run_break(flow->run, &err);
        }
    }
    cv_chain_free(chain);
    cv_batch_drop(letters);
    *letters = made;
}

bool cv_run_post_letters(cv_run *run) {
    bool any = false;
    CV_EACH_FLOW (flow, run) {
        if (!flow->letters.records.count)
            continue;
        if (flow->stream->on_error.steps.count)
            rework_letters(flow, &flow->letters);
        cv_target_write(run, flow->letter_target, &flow->letters);
        cv_batch_truncate(&flow->letters, 0);
        any = true;
    }
    return any;
}

/* A table or a CSV file may give back as text what went in as JSON. */
static bool read_value(const cv_run *run, yyjson_val *saved, bool raw, cv_json *out, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    if (!raw && yyjson_is_str(saved) && cv_json_parse(out, cv_json_str(saved), err) &&
        yyjson_is_ctn(out->root))
        saved = out->root;
    if (!cv_json_reveal(&run->log->secrets, saved, &text))
        return cv_fail(err, "it holds a secret that the pipeline does not have now");
    return cv_json_parse(out, cv_buf_str(&text), err);
}

static void write_again(cv_flow *flow, yyjson_val *letter, const cv_batch *record) {
    CV_AUTO(cv_buf) label = {0};
    cv_port *port = flow->ports.at[0];
    for (size_t i = 0; i < flow->ports.count; i++)
        if (cv_str_is(cv_json_str(cv_saved(letter, "table")), flow->ports.at[i]->outlet->name))
            port = flow->ports.at[i];
    size_t first = 0,
           end = port->targets.count; /* all of them, if the one that refused it is gone */
    for (size_t i = 0; i < port->targets.count; i++) {
        label.len = 0;
        cv_secrets_mask(&flow->run->log->secrets, cv_str_of(port->targets.at[i].sink->store->label),
                        &label);
        if (cv_str_eq(cv_buf_str(&label), cv_json_str(cv_saved(letter, "store"))))
            end = (first = i) + 1;
    }
    flow->books->received++;
    flow->books->written++;
    for (size_t i = first; i < end; i++) {
        cv_target target = port->targets.at[i];
        cv_lane *lane = &target.sink->lanes.at[target.lane];
        lane->nonce = (uint64_t)cv_saved_int(cv_saved(letter, "nonce"));
        cv_target_write(flow->run, target, record);
        lane->nonce = 0;
    }
}

static void add_task(cv_flow *flow, cv_str input, yyjson_val *progress) {
    CV_AUTO(cv_buf) text = {0};
    if (yyjson_is_obj(progress))
        cv_json_write(&text, progress);
    else
        cv_buf_add(&text, cv_json_str(progress));
    cv_tasks_push(&flow->queue, cv_task_new(input, flow->next_ordinal++, cv_buf_str(&text)));
}

bool cv_letter_try(cv_flow *flow, yyjson_val *letter, cv_err *err) {
    CV_AUTO(cv_json) record = {0};
    CV_AUTO(cv_json) input = {0};
    CV_AUTO(cv_batch) one = {0};
    bool raw = cv_saved_int(cv_saved(letter, "raw"));
    if (!read_value(flow->run, cv_saved(letter, "record"), raw, &record, err) ||
        !read_value(flow->run, cv_saved(letter, "input"), false, &input, err))
        return false;
    cv_str stage = cv_json_str(cv_saved(letter, "stage"));
    if (raw && yyjson_is_str(record.root)) {
        cv_batch_add(&one, cv_json_str(record.root), true);
    } else {
        cv_json_write(&one.text, record.root);
        cv_batch_end_record(&one, false);
    }
    if (cv_str_is(stage, cv_stage_names[CV_STAGE_INPUT]) && flow->stream->request) {
        add_task(flow, cv_batch_record(&one, 0), cv_saved(letter, "progress"));
    } else if (cv_str_is(stage, cv_stage_names[CV_STAGE_INPUT])) {
        cv_flow_feed(flow, &one);
    } else if (cv_str_is(stage, cv_stage_names[CV_STAGE_RECORD])) {
        write_again(flow, letter, &one);
    } else {
        const cv_rule *rule =
            cv_stream_rule(flow->stream, (int)cv_saved_int(cv_saved(letter, "status")));
        cv_scope scope = {.item = record.root,
                          .input = flow->stream->request ? input.root : record.root};
        cv_flow_handle(flow, rule && rule->action == CV_USE ? rule : flow->stream->rules, NULL,
                       &scope, raw);
        cv_flow_drain(flow);
    }
    return true;
}
