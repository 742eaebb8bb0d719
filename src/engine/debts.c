/* Failures that a cursor has passed. The state keeps their letters, and the next pass tries them
 * first, so that it need not repeat what has been stored. */
#include "engine/engine.h"

#define OWED_MAX_BYTES (16 * CV_MIB)

static bool has_cursor(const cv_flow *flow) {
    return flow && (flow->stream->incremental || has_cursor(flow->parent));
}

static bool can_owe(const cv_flow *flow) {
    return cv_state_is_kept(&flow->run->state) && !flow->failed && !flow->run->redrive &&
           flow->owed.text.len <= OWED_MAX_BYTES;
}

/* Whether an item that is tried late could overwrite a newer row. */
static bool may_go_stale(const cv_flow *flow) {
    return cv_outlet_is_keyed(flow->ports.at[0]->outlet) && !cv_flow_appends(flow) &&
           !flow->stream->writes;
}

/* Where the item may go stale, its request gives it as it is then. */
cv_debt cv_flow_owe_item(cv_flow *flow, const cv_fault *fault) {
    if (!has_cursor(flow->parent) || !can_owe(flow) ||
        (may_go_stale(flow) && !flow->stream->request))
        return CV_OWES_NOTHING;
    flow->unaccepted++;
    flow->owed_failures++;
    if (!may_go_stale(flow)) {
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

/* Written late, a record with a key could overwrite a newer one. */
bool cv_flow_owe_record(cv_flow *flow, const cv_lane *lane, const cv_fault *fault) {
    if (!has_cursor(flow) || !can_owe(flow) || lane->key.count || lane->graph)
        return false;
    flow->unaccepted++;
    flow->owed_failures++;
    cv_letter_write(flow, fault, &flow->owed);
    return true;
}

bool cv_flow_owe_inputs(cv_flow *flow, const cv_batch *batch, size_t first) {
    if (!has_cursor(flow->parent) || !can_owe(flow) || may_go_stale(flow))
        return false;
    CV_AUTO(cv_buf) scratch = {0};
    for (size_t i = first; i < batch->records.count; i++) {
        cv_fault untried = {CV_STAGE_INPUT, cv_batch_json(batch, i, &scratch),
                            .raw = batch->records.at[i].raw,
                            .cause = &(cv_err){.text = "not tried"}};
        cv_letter_write(flow, &untried, &flow->owed);
    }
    return true;
}

void cv_flow_pay_debts(cv_flow *flow) {
    if (flow->run->options->limit) /* it could end the run within one of them */
        return;
    CV_AUTO(cv_batch) owed = flow->owed;
    CV_AUTO(cv_json) letter = {0};
    flow->owed = (cv_batch){0};
    flow->unaccepted -= flow->owed_failures;
    flow->last_owed_input = flow->owed_failures = 0;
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

/* What an endless body or store has given may not come again. */
static bool can_repeat(const cv_flow *flow) {
    return !flow->group->live || cv_flow_root(flow)->stream->poll.every;
}

static bool has_failures(const cv_flow *flow) {
    return flow->unaccepted;
}

bool cv_flow_is_withheld(const cv_flow *flow) {
    const cv_run *run = flow->run;
    return flow->group->tainted && flow->group->phase == CV_GROUP_RUNNING && has_cursor(flow) &&
           can_repeat(flow) && cv_flow_appends(flow) &&
           (flow->group->live || !*cv_flow_replacing(flow)) && cv_state_is_kept(&run->state) &&
           (!run->limit_reached || cv_any_flow(cv_flow_root(flow), has_failures));
}
