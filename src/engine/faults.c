/* on_error: what becomes of a bad record or a failed input. */
#include "engine/engine.h"

enum { MOST_FAULTS_NAMED = 100 };

/* How many failures count against on_error.accept, this one included. */
static int64_t count_failure(cv_flow *flow) {
    uint64_t window = (uint64_t)flow->stream->on_error.window;
    flow->failures++;
    if (!window)
        return flow->failures;
    uint64_t now = flow->books->received + flow->books->failed_inputs;
    size_t kept = 0;
    for (size_t i = 0; i < flow->recent_failures.count; i++)
        if (now - flow->recent_failures.at[i] < window)
            flow->recent_failures.at[kept++] = flow->recent_failures.at[i];
    flow->recent_failures.count = kept;
    CV_PUSH(flow->recent_failures, now);
    return (int64_t)flow->recent_failures.count;
}

static void name_fault(cv_flow *flow, const cv_fault *fault, cv_log_level level) {
    const cv_log *log = flow->run->log;
    int64_t count = flow->failures + flow->unanswered;
    if (!flow->group->live && count > MOST_FAULTS_NAMED) {
        if (count == MOST_FAULTS_NAMED + 1)
            cv_say(log, level, "%s: more failures follow; -v names them all", flow->stream->name);
        level = CV_LOG_DEBUG;
    }
    CV_AUTO(cv_buf) cause = {0};
    CV_AUTO(cv_buf) record = {0};
    cv_err_format(fault->cause, &cause);
    if (level <= log->most_detail)
        cv_excerpt(log, fault->record, &record);
    cv_say(log, level, "%s: %s; the %s: %s", flow->stream->name, cv_buf_cstr(&cause),
           cv_stage_names[fault->stage], cv_buf_cstr(&record));
}

bool cv_flow_fault(cv_flow *flow, const cv_fault *fault) {
    const cv_on_error *on_error = &flow->stream->on_error;
    const cv_run_options *options = flow->run->options;
    bool taken =
        options->take_fault && options->take_fault(options->fault_context, flow->stream,
                                                   fault->record, fault->input, fault->cause);
    bool apart = fault->unanswered && on_error->accept_no_answer != CV_ACCEPT_UNSET;
    int64_t most = apart ? on_error->accept_no_answer : on_error->accept;
    bool accepted = (apart ? ++flow->unanswered : count_failure(flow)) <= most ||
                    (taken && most == CV_ACCEPT_UNSET);
    name_fault(flow, fault, accepted ? CV_LOG_WARNING : CV_LOG_ERROR);
    if (!accepted && most != CV_ACCEPT_UNSET) {
        if (!flow->failed)
            cv_say(flow->run->log, CV_LOG_ERROR,
                   "%s: stopping, as on_error accepts %lld failures%s", flow->stream->name,
                   (long long)most, apart ? " with no answer" : "");
        cv_flow_abandon(flow);
        return false;
    }
    if (!on_error->dead_letter)
        return accepted;
    flow->unaccepted += !accepted;
    cv_flow_number_letter(flow);
    cv_letter_write(flow, fault, &flow->letters);
    return true;
}

static void hold_positions(cv_flow *flow, bool cursor_owes_it) {
    flow->group->spoiled = true;
    for (const cv_flow *source = flow; source && !cursor_owes_it; source = source->parent)
        flow->group->tainted |= source->stream->incremental != NULL;
}

void cv_flow_lose(cv_flow *flow, bool cursor_owes_it) {
    flow->unaccepted++;
    hold_positions(flow, cursor_owes_it);
}

/* Whether the flow's records come straight from the batch that its root's source has just given. */
static bool is_fed_directly(const cv_flow *flow) {
    return !flow->stream->request && (!flow->parent || is_fed_directly(flow->parent));
}

void cv_flow_cut_item(cv_flow *flow) {
    hold_positions(flow, false);
    flow->group->tainted |= !flow->group->live || !is_fed_directly(flow);
}

static void take_refusal(cv_flow *flow, const cv_store *store, cv_lane *lane, cv_refusal refusal) {
    flow->books->written -= flow->books->written > 0;
    if (lane->stopped)
        return;
    flow->books->rejected++;
    cv_fault fault = {CV_STAGE_RECORD,       refusal.record,        .raw = refusal.raw,
                      .table = lane->stream, .store = store->label, .cause = refusal.cause,
                      .nonce = refusal.nonce};
    if (cv_flow_fault(flow, &fault) || cv_flow_owe_record(flow, lane, &fault))
        return;
    cv_flow_lose(flow, false);
    /* An endless source may have moved on since it gave the sink this record. */
    flow->group->tainted |= flow->group->live && (!store->prompt || !is_fed_directly(flow));
    lane->stopped = flow->stream->on_error.accept != CV_ACCEPT_UNSET;
}

void cv_run_reject(void *context, cv_refusal refusal) {
    cv_run *run = context;
    for (size_t i = 0; i < run->sinks.count; i++) {
        cv_sink *sink = run->sinks.at[i];
        for (size_t j = 0; j < sink->lanes.count; j++) {
            if (&sink->lanes.at[j] != refusal.lane)
                continue;
            if (sink->owners.at[j]) {
                take_refusal(sink->owners.at[j], sink->store, &sink->lanes.at[j], refusal);
            } else {
                cv_err fatal = *refusal.cause;
                cv_wrap(&fatal, "a dead letter was refused");
                cv_run_break(run, &fatal);
            }
            return;
        }
    }
}
