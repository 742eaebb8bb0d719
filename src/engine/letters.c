/* A failure as a letter: for a dead-letter store, or for the state to keep until the next pass. */
#include "engine/engine.h"

#define OWED_MAX_BYTES (16 * CV_MIB)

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
    for (size_t i = first; i < end; i++)
        cv_target_write(flow->run, port->targets.at[i], record);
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
    cv_json_write(&one.text, record.root);
    cv_batch_end_record(&one, false);
    cv_str stage = cv_json_str(cv_saved(letter, "stage"));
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

cv_debt cv_flow_owe_item(cv_flow *flow, const cv_fault *fault) {
    const cv_outlet *outlet = flow->ports.at[0]->outlet;
    /* Tried late, the item could overwrite a newer row. Its request gives it as it is then. */
    bool may_go_stale =
        cv_outlet_is_keyed(outlet) && !cv_flow_appends(flow) && !flow->stream->writes;
    if (!cv_state_is_kept(&flow->run->state) || flow->failed || flow->run->redrive ||
        flow->owed.text.len > OWED_MAX_BYTES || (may_go_stale && !flow->stream->request))
        return CV_OWES_NOTHING;
    flow->unaccepted++;
    if (!may_go_stale) {
        cv_letter_write(flow, fault, &flow->owed);
        return CV_OWES_ITEM;
    }
    uint64_t input = cv_hash(fault->input, 0);
    if (input != flow->last_owed_input)
        cv_letter_write(flow, &(cv_fault){CV_STAGE_INPUT, fault->input, .cause = fault->cause},
                        &flow->owed);
    flow->last_owed_input = input;
    return CV_OWES_INPUT;
}

void cv_flow_try_owed_items(cv_flow *flow) {
    if (flow->run->options->limit) /* it could end the run within one of them */
        return;
    CV_AUTO(cv_batch) owed = flow->owed;
    CV_AUTO(cv_json) letter = {0};
    flow->owed = (cv_batch){0};
    flow->last_owed_input = 0;
    for (size_t i = 0; i < owed.records.count; i++) {
        cv_err err;
        if (flow->failed) {
            cv_batch_add(&flow->owed, cv_batch_record(&owed, i), false);
        } else if (!cv_json_parse(&letter, cv_batch_record(&owed, i), &err) ||
                   !cv_letter_try(flow, letter.root, &err)) {
            cv_wrap(&err, "%s: an item that the last run left", flow->stream->name);
            cv_run_break(flow->run, &err);
        }
    }
}
