/* Makes the sinks durable, saves the state, and publishes what is complete.
 *
 * The state has, for each stream, what was "kept" at its last publish, and the "pass" since then
 * if a later run could go on with it. Until it is publishing, dropping a pass is safe: its records
 * are staged. */
#include "engine/fetch.h"

enum { REST_TO_WORK_RATIO = 10 }; /* checkpoints take at most about a tenth of the time */

static void save_task(const cv_flow *flow, const cv_task *task, cv_str progress, cv_buf *out) {
    cv_buf_addc(cv_save_key(out, NULL), '{');
    cv_save_int(out, "ordinal", task->ordinal);
    if (task->input.len)
        cv_json_hide(&flow->run->log->secrets, task->input, cv_save_key(out, "input"));
    if (progress.len)
        cv_buf_add(cv_save_key(out, "progress"), progress);
    cv_buf_addc(out, '}');
}

static void save_tasks(cv_flow *flow, cv_buf *out) {
    if (!flow->parked.count && !flow->fetches.count && !flow->queue.count)
        return;
    if (flow->group->spoiled && flow->stream->poll.every && !flow->stream->source)
        cv_save_int(out, "spoiled", 1);
    CV_AUTO(cv_buf) progress = {0};
    cv_task *task = NULL;
    cv_buf_addc(cv_save_key(out, "tasks"), '[');
    STAILQ_FOREACH (task, &flow->parked.list, link)
        save_task(flow, task, cv_str_of(task->progress), out);
    for (size_t i = 0; i < flow->fetches.count; i++) {
        progress.len = 0;
        cv_fetch_save_progress(flow->fetches.at[i], &progress);
        save_task(flow, flow->fetches.at[i]->task, cv_buf_str(&progress), out);
    }
    STAILQ_FOREACH (task, &flow->queue.list, link)
        save_task(flow, task, cv_str_of(task->progress), out);
    cv_buf_addc(out, ']');
}

static void save_owed_items(const cv_flow *flow, cv_buf *out) {
    if (!flow->owed.records.count)
        return;
    cv_buf_addc(cv_save_key(out, "owed_items"), '[');
    for (size_t i = 0; i < flow->owed.records.count; i++)
        cv_buf_add(cv_save_key(out, NULL), cv_batch_record(&flow->owed, i));
    cv_buf_addc(out, ']');
}

static void save_cursors(cv_flow *flow, cv_buf *out) {
    if (flow->own_cursor)
        cv_cursor_save_progress(flow->own_cursor, cv_save_key(out, "cursor"));
    if (!flow->cursors.count)
        return;
    cv_save_int(out, "cursors_of", (int64_t)flow->stream->request_print);
    cv_buf_addc(cv_save_key(out, "cursors"), '{');
    for (size_t i = 0; i < flow->cursors.count; i++) {
        cv_json_write_comma(out);
        cv_buf_printf(out, "\"%016llx\":%s", (unsigned long long)flow->cursors.at[i].id,
                      flow->cursors.at[i].saved);
    }
    cv_buf_addc(out, '}');
}

/* The next pass then makes the same idempotency keys. A record with a key needs new ones: it may
 * have changed and changed back, which the receiver would take for a repeat. */
static bool leaves_work(const cv_flow *flow) {
    return flow->sends && (flow->group->spoiled || flow->parked.count) &&
           (flow->stream->writes || !cv_outlet_is_keyed(flow->ports.at[0]->outlet));
}

/* What the flow would go on from. */
static void save_body(cv_flow *flow, bool pass_is_over, cv_buf *out) {
    cv_buf_addc(out, '{');
    if (!pass_is_over || flow->stream->mode != CV_REPLACE) {
        save_cursors(flow, out);
        save_tasks(flow, out);
        save_owed_items(flow, out);
    }
    if (flow->position.len && (!pass_is_over || flow->stream->mode != CV_REPLACE)) {
        cv_save_int(out, "position_of", (int64_t)flow->stream->request_print);
        cv_json_hide(&flow->run->log->secrets, cv_buf_str(&flow->position),
                     cv_save_key(out, "position"));
    }
    if (!pass_is_over || leaves_work(flow))
        cv_save_int(out, "run", (int64_t)flow->run_id);
    if (!pass_is_over)
        cv_save_int(out, "ordinal", flow->next_ordinal);
    cv_buf_addc(out, '}');
}

static void keep(cv_flow *flow) {
    cv_group *group = flow->group;
    if (group->tainted || (flow->muted && flow->kept.len) ||
        (flow->run->redrive && *cv_flow_replacing(flow)))
        return;
    flow->kept.len = 0;
    save_body(flow, !group->live || !flow->sends, &flow->kept);
}

uint64_t cv_flow_print(const cv_flow *flow) {
    return flow->stream->print + flow->muted + 2 * flow->children.count;
}

uint64_t cv_flow_route_print(const cv_flow *flow) {
    uint64_t print = flow->stream->request_print + flow->stream->mode;
    for (size_t i = 0; i < flow->ports.count; i++) {
        const cv_port *port = flow->ports.at[i];
        print = cv_hash(cv_str_of(port->outlet->name), print);
        for (size_t j = 0; j < port->targets.count; j++)
            print = cv_hash(cv_str_of(port->targets.at[j].sink->store->label), print);
    }
    return print;
}

static void save_pass(cv_flow *flow, cv_buf *out) {
    const cv_group *group = flow->group;
    if (group->live || !group->resumable || group->phase == CV_GROUP_PUBLISHED ||
        (group->spoiled && group->phase == CV_GROUP_RUNNING))
        return;
    cv_buf_addc(cv_save_key(out, "pass"), '{');
    cv_save_int(out, "settings", (int64_t)cv_flow_print(flow));
    cv_save_int(out, "route", (int64_t)cv_flow_route_print(flow));
    /* A store is read again, to see whether it is still the same. */
    cv_save_int(out, "input_ended", !flow->stream->source && flow->next_poll == CV_NEVER);
    cv_save_int(out, "publishing", group->phase == CV_GROUP_PUBLISHING);
    cv_save_int(out, "spoiled", group->spoiled);
    cv_save_int(out, "tainted", group->tainted);
    cv_save_int(out, "failures",
                CV_MAX(flow->failures - (int64_t)(flow->parked.count + flow->owed_failures), 0));
    if (flow->unanswered) /* those past the limit are parked, and will be tried again */
        cv_save_int(out, "unanswered",
                    CV_MIN(flow->unanswered, flow->stream->on_error.accept_no_answer));
    cv_save_int(out, "unaccepted", (int64_t)(flow->unaccepted - flow->owed_failures));
    cv_ids_save(&flow->pass_letters, "letters", out);
    cv_save_int(out, "read_count", flow->read_count);
    cv_save_int(out, "read_hash", (int64_t)flow->read_hash);
    save_body(flow, false, cv_save_key(out, "now"));
    cv_buf_addc(out, '}');
}

/* Takes back a key and an opening brace that nothing has followed. */
static void close_object(cv_buf *out, size_t key_at) {
    if (cv_str_ends(cv_buf_str(out), "{"))
        out->len = key_at;
    else
        cv_buf_addc(out, '}');
}

static size_t open_object(cv_buf *out, cv_str key) {
    size_t key_at = out->len;
    cv_json_write_key(out, key);
    cv_buf_addc(out, '{');
    return key_at;
}

static void save_streams(cv_run *run, cv_buf *out) {
    size_t streams_at = open_object(out, CV_STR("streams"));
    CV_EACH_FLOW (flow, run) {
        size_t stream_at = open_object(out, cv_str_of(flow->stream->name));
        if (flow->group->live)
            keep(flow);
        if (flow->kept.len > strlen("{}"))
            cv_buf_add(cv_save_key(out, "kept"), cv_buf_str(&flow->kept));
        cv_ids_save(&flow->standing, "standing", out);
        save_pass(flow, out);
        close_object(out, stream_at);
    }
    cv_buf_adds(out, run->other_streams.len && !cv_str_ends(cv_buf_str(out), "{") ? "," : "");
    cv_buf_add(out, cv_buf_str(&run->other_streams));
    close_object(out, streams_at);
}

void cv_lane_key(const cv_run *run, const cv_store *store, const char *lane, cv_buf *out) {
    CV_AUTO(cv_buf) label = {0};
    cv_secrets_mask(&run->log->secrets, cv_str_of(store->label), &label);
    out->len = 0;
    cv_buf_printf(out, "%s in %s", lane, cv_buf_cstr(&label));
}

static bool needs_mark(const cv_run *run, const cv_sink *sink, size_t lane, bool publishing_live) {
    const cv_flow *owner = sink->owners.at[lane];
    if (sink->lanes.at[lane].mode == CV_LIVE) /* a sender counts on, so that no key comes twice */
        return !run->ending || publishing_live || sink->store->sends;
    return owner && owner->group->resumable && owner->group->phase != CV_GROUP_PUBLISHED &&
           !sink->published[lane];
}

static void save_marks(cv_run *run, bool publishing_live, cv_buf *out) {
    CV_AUTO(cv_buf) key = {0};
    size_t marks_at = open_object(out, CV_STR("marks"));
    cv_buf_add(out, cv_buf_str(&run->other_marks));
    for (size_t i = 0; i < run->sinks.count; i++) {
        cv_sink *sink = run->sinks.at[i];
        for (size_t lane = 0; lane < sink->lanes.count && sink->type->mark; lane++) {
            if (!needs_mark(run, sink, lane, publishing_live))
                continue;
            cv_lane_key(run, sink->store, sink->lanes.at[lane].stream, &key);
            cv_json_write_key(out, cv_buf_str(&key));
            sink->type->mark(sink->handle, lane, out);
        }
    }
    close_object(out, marks_at);
}

static bool sync_sinks(cv_run *run, cv_err *err) {
    for (size_t i = 0; i < run->sinks.count; i++)
        if (run->sinks.at[i]->type->sync &&
            !run->sinks.at[i]->type->sync(run->sinks.at[i]->handle, err))
            return false;
    return true;
}

static bool save(cv_run *run, bool publishing_live, cv_err *err) {
    CV_AUTO(cv_buf) content = {0};
    if (cv_state_is_kept(&run->state)) {
        cv_buf_addc(&content, '{');
        save_streams(run, &content);
        save_marks(run, publishing_live, &content);
        close_object(&content, 0);
    }
    /* The state goes last: rows that it does not cover come again, which is no loss. */
    for (size_t i = 0; i < run->sinks.count; i++) {
        cv_sink *sink = run->sinks.at[i];
        if (sink->type->commit && sink->handle != run->state.keeper &&
            !sink->type->commit(sink->handle, CV_STR(""), err))
            return false;
    }
    return cv_state_save(&run->state, cv_buf_str(&content), err);
}

static bool is_due(const cv_sink *sink, size_t lane) {
    const cv_flow *owner = sink->owners.at[lane];
    if (sink->lanes.at[lane].mode == CV_LIVE)
        return true;
    return owner && owner->group->phase == CV_GROUP_PUBLISHING && !sink->published[lane];
}

bool cv_sink_publish(cv_sink *sink, bool (*chosen)(const cv_sink *, size_t), bool *any,
                     cv_err *err) {
    bool *complete = cv_alloc(sink->lanes.count), some = false;
    for (size_t lane = 0; lane < sink->lanes.count; lane++)
        some |= complete[lane] = sink->type->publish && chosen(sink, lane);
    bool published = !some || sink->type->publish(sink->handle, complete, err);
    free(complete);
    *any |= some;
    return published;
}

static bool publish(cv_run *run, cv_err *err) {
    bool changed = run->ending;
    for (size_t i = 0; i < run->sinks.count; i++)
        if (!cv_sink_publish(run->sinks.at[i], is_due, &changed, err))
            return false;
    CV_EACH_FLOW (flow, run)
        if (flow->group->phase == CV_GROUP_PUBLISHING) {
            keep(flow);
            cv_flow_stand_by_letters(flow, cv_flow_replaces(flow));
        }
    for (size_t i = 0; i < run->groups.count; i++)
        if (run->groups.at[i]->phase == CV_GROUP_PUBLISHING) {
            run->groups.at[i]->phase = CV_GROUP_PUBLISHED;
            changed = true;
        }
    return !changed || (sync_sinks(run, err) && save(run, false, err));
}

/* A sink may refuse records while it syncs, and their letters must be durable too. */
bool cv_run_settle_sinks(cv_run *run, cv_err *err) {
    if (!sync_sinks(run, err))
        return false;
    return !cv_run_post_letters(run) || sync_sinks(run, err);
}

static bool is_complete(const cv_run *run, const cv_group *group) {
    if (group->live || group->phase != CV_GROUP_RUNNING)
        return false;
    CV_EACH_FLOW (flow, run)
        if (flow->group == group && (flow->failed || cv_flow_is_withheld(flow) ||
                                     !(flow->books->complete || run->limit_reached)))
            return false;
    return true;
}

static void choose_complete_groups(cv_run *run) {
    for (size_t i = 0; i < run->groups.count; i++)
        if (is_complete(run, run->groups.at[i]))
            run->groups.at[i]->phase = CV_GROUP_PUBLISHING;
}

void cv_run_checkpoint(cv_run *run) {
    cv_err err;
    bool settled = cv_run_settle_sinks(run, &err);
    CV_EACH_FLOW (flow, run) /* a poll publishes at each checkpoint, so it cannot go on */
        run->broken |= flow->group->live && cv_flow_is_withheld(flow);
    if (run->broken)
        return;
    cv_nanos started = cv_now();
    if (settled)
        choose_complete_groups(run);
    if (!settled || !save(run, true, &err) || !publish(run, &err)) {
        cv_run_break(run, &err);
        return;
    }
    run->unsaved = false;
    cv_measure(run->log, CV_METRIC_SAVED_AT, NULL, NULL, (double)cv_wall_now() / CV_SECOND);
    cv_nanos now = cv_now();
    run->next_checkpoint =
        now + CV_MAX(run->checkpoint_every, (now - started) * REST_TO_WORK_RATIO);
    CV_EACH_FLOW (flow, run)
        cv_intake_acknowledge(flow);
}
