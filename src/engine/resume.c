/* Takes up the saved state: restores each flow, and begins each lane at its mark. */
#include "engine/engine.h"

static cv_sink *find_keeper(const cv_run *run, size_t *record_sinks) {
    cv_sink *keeper = NULL;
    for (size_t i = 0; i < run->sinks.count; i++) {
        cv_sink *sink = run->sinks.at[i];
        if (!sink->owners.at[0]) /* it has dead letters only */
            continue;
        ++*record_sinks;
        keeper = !keeper && sink->type->claim ? sink : keeper;
    }
    return keeper;
}

typedef enum { NO_STATE, STATE_HELPS, STATE_IS_NEEDED, SOURCE_KEEPS_STATE } state_need;

static state_need need_of(const cv_flow *flow) {
    const cv_stream *stream = flow->stream;
    const cv_source_type *source = stream->source ? stream->source->type->source : NULL;
    if (source && source->acknowledge)
        return SOURCE_KEEPS_STATE;
    if (stream->incremental || (source && source->position && stream->mode == CV_LIVE) ||
        flow->run->options->state_path)
        return STATE_IS_NEEDED;
    bool may_have_event_ids = stream->live.on && !stream->is_websocket && !stream->live.delimiter;
    bool may_go_on = flow->group->resumable && !flow->group->live;
    return may_have_event_ids || may_go_on || cv_flow_tracks_letters(flow) ? STATE_HELPS : NO_STATE;
}

static bool open_state(cv_run *run, cv_err *err) {
    state_need need = NO_STATE;
    CV_EACH_FLOW (flow, run)
        need = CV_MAX(need, need_of(flow));
    size_t record_sinks = 0;
    cv_sink *keeper = find_keeper(run, &record_sinks);
    if (run->options->stateless || need == NO_STATE || need == SOURCE_KEEPS_STATE)
        return true;
    const char *path = run->options->state_path;
    bool busy = false;
    if ((path || !keeper || record_sinks > 1) &&
        !cv_state_lock(&run->state,
                       path ? path : cv_arena_printf(&run->arena, "%s.state", run->plan->file),
                       &busy, err)) {
        if (busy || need == STATE_IS_NEEDED)
            return false;
        cv_say(run->log, CV_LOG_INFO, "%s; a run that is interrupted will start over", err->text);
        return true;
    }
    if (keeper) {
        run->state.keeper_type = keeper->type;
        run->state.keeper = keeper->handle;
    }
    return cv_state_load(&run->state, run->plan->name,
                         run->options->restart && !run->options->streams.count, err);
}

static yyjson_val *saved_stream(const cv_run *run, const cv_flow *flow, const char *part) {
    if (run->options->restart)
        return NULL;
    return cv_saved(cv_saved(cv_saved(run->state.content, "streams"), flow->stream->name), part);
}

/* Streams that do not run now keep what they had published. */
static void carry_other_streams(cv_run *run) {
    yyjson_obj_iter streams = yyjson_obj_iter_with(cv_saved(run->state.content, "streams"));
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&streams));) {
        yyjson_val *saved = yyjson_obj_iter_get_val(name);
        CV_EACH_FLOW (flow, run)
            if (cv_str_is(cv_json_str(name), flow->stream->name))
                saved = NULL;
        yyjson_val *kept = cv_saved(saved, "kept"), *standing = cv_saved(saved, "standing");
        if (!kept && !standing)
            continue;
        cv_json_write_key(&run->other_streams, cv_json_str(name));
        cv_buf_addc(&run->other_streams, '{');
        if (kept)
            cv_json_write(cv_save_key(&run->other_streams, "kept"), kept);
        if (standing)
            cv_json_write(cv_save_key(&run->other_streams, "standing"), standing);
        cv_buf_addc(&run->other_streams, '}');
    }
}

static yyjson_val *saved_mark(const cv_run *run, const cv_store *store, const char *lane,
                              cv_buf *key) {
    cv_lane_key(run, store, lane, key);
    return cv_json_get(cv_saved(run->state.content, "marks"), cv_buf_str(key));
}

/* Of an endless stream that does not run. Returns false if a mark may stand for staged records. */
static bool carry_marks(cv_run *run, const cv_outlet *outlet) {
    CV_AUTO(cv_buf) key = {0};
    for (size_t i = 0; i < outlet->sink_count; i++) {
        yyjson_val *mark = saved_mark(run, outlet->sinks[i], outlet->name, &key);
        if (!mark)
            continue;
        if (!outlet->sinks[i]->sends)
            return false;
        cv_json_write_key(&run->other_marks, cv_buf_str(&key));
        cv_json_write(&run->other_marks, mark);
    }
    return true;
}

/* A run with --stream or --limit drops passes, which is not safe for all of them. */
static bool can_set_aside(cv_run *run, const cv_flow *flow) {
    const cv_stream *stream = flow->stream;
    if (flow->selected && (!run->options->limit || run->options->restart))
        return true;
    yyjson_val *pass =
        cv_saved(cv_saved(cv_saved(run->state.content, "streams"), stream->name), "pass");
    if (stream->mode == CV_APPEND && cv_saved_int(cv_saved(pass, "publishing")))
        return false;
    for (size_t i = 0; !flow->selected && stream->mode == CV_LIVE && i < stream->rule_count; i++)
        if (!carry_marks(run, stream->rules[i].outlet))
            return false;
    return true;
}

static bool restore_tasks(cv_flow *flow, yyjson_val *tasks, cv_err *err) {
    CV_AUTO(cv_buf) input = {0};
    CV_AUTO(cv_buf) progress = {0};
    yyjson_arr_iter list = yyjson_arr_iter_with(flow->stream->request ? tasks : NULL);
    for (yyjson_val *task; (task = yyjson_arr_iter_next(&list));) {
        input.len = progress.len = 0;
        if (cv_saved(task, "input") &&
            !cv_json_reveal(&flow->run->log->secrets, cv_saved(task, "input"), &input))
            return cv_fail(err,
                           "%s: an input that the last run left holds a secret that has changed "
                           "since; --restart starts over",
                           flow->stream->name);
        if (cv_saved(task, "progress"))
            cv_json_write(&progress, cv_saved(task, "progress"));
        bool waits = flow->finished || (flow->run->redrive && !input.len);
        cv_tasks_push(waits ? &flow->parked : &flow->queue,
                      cv_task_new(cv_buf_str(&input), cv_saved_int(cv_saved(task, "ordinal")),
                                  cv_buf_str(&progress)));
    }
    return true;
}

static bool restore_cursors(cv_flow *flow, yyjson_val *body, cv_err *err) {
    const cv_stream *stream = flow->stream;
    if (!stream->incremental || !cv_saved(body, "cursors"))
        return true;
    if (cv_saved_int(cv_saved(body, "cursors_of")) != (int64_t)stream->request_print) {
        if (!flow->group->live && cv_any_flow(flow, cv_flow_appends))
            return cv_fail(err,
                           "%s: its request has changed, so it would start from the beginning and "
                           "add the same records again; --restart replaces them, and a new state "
                           "(--state or 'name') keeps them",
                           stream->name);
        cv_say(flow->run->log, CV_LOG_WARNING,
               "%s: its request has changed, so its cursor starts from the beginning",
               stream->name);
        return true;
    }
    CV_AUTO(cv_buf) text = {0};
    yyjson_obj_iter cursors = yyjson_obj_iter_with(cv_saved(body, "cursors"));
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&cursors));) {
        text.len = 0;
        cv_json_write(&text, yyjson_obj_iter_get_val(key));
        cv_flow_set_cursor(flow, strtoull(yyjson_get_str(key), NULL, 16), cv_buf_str(&text));
    }
    return true;
}

static bool restore_body(cv_flow *flow, yyjson_val *body, cv_err *err) {
    const cv_stream *stream = flow->stream;
    if (!restore_cursors(flow, body, err))
        return false;
    yyjson_arr_iter owed = yyjson_arr_iter_with(cv_saved(body, "owed_items"));
    while (yyjson_arr_iter_has_next(&owed)) {
        cv_json_write(&flow->owed.text, yyjson_arr_iter_next(&owed));
        cv_batch_end_record(&flow->owed, false);
    }
    if (stream->incremental && cv_saved(body, "cursor"))
        flow->own_cursor =
            cv_flow_begin_cursor(flow, stream->request_print, cv_saved(body, "cursor"));
    if (cv_saved_int(cv_saved(body, "position_of")) == (int64_t)stream->request_print &&
        !cv_json_reveal(&flow->run->log->secrets, cv_saved(body, "position"), &flow->position))
        flow->position.len = 0;
    if (cv_saved(body, "run"))
        flow->run_id = (uint64_t)cv_saved_int(cv_saved(body, "run"));
    flow->next_ordinal = cv_saved_int(cv_saved(body, "ordinal"));
    if (!restore_tasks(flow, cv_saved(body, "tasks"), err))
        return false;
    /* The rest of an interrupted poll would not bring what its start had lost. */
    if (cv_saved(body, "spoiled") && flow->queue.count == 1 &&
        STAILQ_FIRST(&flow->queue.list)->progress)
        cv_flow_add_input(flow, CV_STR(""));
    return true;
}

static bool has_same_settings(const cv_flow *flow, yyjson_val *pass) {
    return cv_saved_int(cv_saved(pass, "settings")) == (int64_t)cv_flow_print(flow);
}

/* Some stores may show a publishing pass already, so starting it again would double it there. */
static bool pass_fits(const cv_flow *flow, yyjson_val *pass) {
    if (!cv_saved_int(cv_saved(pass, "publishing")))
        return has_same_settings(flow, pass) && !flow->run->drop_passes;
    return has_same_settings(flow, pass) ||
           cv_saved_int(cv_saved(pass, "route")) == (int64_t)cv_flow_route_print(flow);
}

static bool can_go_on(const cv_run *run, const cv_group *group) {
    if (run->options->limit || !group->resumable || group->live)
        return false;
    CV_EACH_FLOW (flow, run)
        if (flow->group == group && !pass_fits(flow, saved_stream(run, flow, "pass")))
            return false;
    return true;
}

static bool restore_pass(cv_flow *flow, yyjson_val *pass, cv_err *err) {
    flow->books->resumed = true;
    flow->failures = cv_saved_int(cv_saved(pass, "failures"));
    flow->unanswered = cv_saved_int(cv_saved(pass, "unanswered"));
    flow->unaccepted = (uint64_t)cv_saved_int(cv_saved(pass, "unaccepted"));
    cv_ids_restore(&flow->pass_letters, cv_saved(pass, "letters"));
    flow->read_count = cv_saved_int(cv_saved(pass, "read_count"));
    flow->read_hash = (uint64_t)cv_saved_int(cv_saved(pass, "read_hash"));
    flow->group->spoiled |= cv_saved_int(cv_saved(pass, "spoiled")) != 0;
    flow->group->tainted |= cv_saved_int(cv_saved(pass, "tainted")) != 0;
    if (cv_saved_int(cv_saved(pass, "input_ended")))
        flow->next_poll = CV_NEVER;
    if (cv_saved_int(cv_saved(pass, "publishing"))) {
        flow->group->phase = CV_GROUP_PUBLISHING;
        flow->finished = flow->books->complete = true;
    }
    if (!restore_body(flow, cv_saved(pass, "now"), err)) {
        if (flow->finished)
            return false;
        cv_run_then(flow->run, CV_THEN_START_OVER); /* a new pass fetches it again */
    }
    if (flow->finished && (flow->parked.count || flow->owed.records.count || flow->group->spoiled ||
                           flow->group->tainted || !has_same_settings(flow, pass)))
        cv_run_then(flow->run, CV_THEN_NEW_PASS);
    else if (flow->unaccepted)
        cv_say(flow->run->log, CV_LOG_ERROR,
               "%s: records failed in the interrupted run that this one goes on from",
               flow->stream->name);
    return true;
}

static bool refuse_redrive(const cv_flow *flow, cv_err *err) {
    return cv_fail(err, "the last run of %s did not finish; run it again before its dead letters",
                   flow->stream->name);
}

static bool restore_flow(cv_run *run, cv_flow *flow, cv_err *err) {
    yyjson_val *kept = saved_stream(run, flow, "kept"), *pass = saved_stream(run, flow, "pass");
    if (pass && run->redrive)
        return refuse_redrive(flow, err);
    if (kept)
        cv_json_write(&flow->kept, kept);
    cv_ids_restore(&flow->standing, saved_stream(run, flow, "standing"));
    /* A restart replaces what was appended, however many runs it takes. */
    if (cv_saved(kept, "replacing") && !*cv_flow_replacing(flow)) {
        *cv_flow_replacing(flow) = true;
        cv_run_then(run, CV_THEN_REPLACE);
    }
    if (!(pass && can_go_on(run, flow->group) ? restore_pass(flow, pass, err)
                                              : restore_body(flow, kept, err)))
        return false;
    if (*cv_flow_replacing(flow) && flow->stream->mode == CV_APPEND)
        cv_buf_set(&flow->kept, CV_STR("{\"replacing\":true}"));
    return true;
}

static bool begin_lane(cv_run *run, cv_sink *sink, size_t index, cv_err *err) {
    cv_lane *lane = &sink->lanes.at[index];
    const cv_flow *owner = sink->owners.at[index];
    lane->run = owner ? owner->run_id : cv_random();
    lane->state_is_elsewhere =
        owner && cv_state_is_kept(&run->state) && sink->handle != run->state.keeper;
    if (!sink->type->begin)
        return true;
    CV_AUTO(cv_buf) key = {0};
    bool resumes = owner && owner->books->resumed, lost = false;
    yyjson_val *saved = saved_mark(run, sink->store, lane->stream, &key);
    yyjson_val *mark = resumes || lane->mode == CV_LIVE ? saved : NULL;
    if (saved && !mark && owner && owner->stream->mode == CV_LIVE) /* its staged records would go */
        return refuse_redrive(owner, err);
    if (!sink->type->begin(sink->handle, index, mark, &lost, err))
        return false;
    bool is_gone = resumes && (lost || (!mark && sink->type->mark));
    if (is_gone && owner->group->phase == CV_GROUP_PUBLISHING) {
        sink->published[index] = true;
    } else if (is_gone) {
        cv_say(run->log, CV_LOG_WARNING,
               "what the last run had staged of %s is gone, so it starts again", cv_buf_cstr(&key));
        cv_run_then(run, CV_THEN_START_OVER);
    }
    return !lost || cv_run_is_void(run) || sink->type->begin(sink->handle, index, NULL, &lost, err);
}

bool cv_run_resume(cv_run *run, cv_err *err) {
    if (!open_state(run, err))
        return false;
    for (size_t i = 0; i < run->groups.count; i++)
        run->groups.at[i]->resumable &= cv_state_is_kept(&run->state);
    carry_other_streams(run);
    for (const cv_flow *flow = run->flows; flow < run->flows + run->plan->stream_count; flow++)
        if (!can_set_aside(run, flow))
            return cv_fail(err,
                           "the last run of %s did not finish; run it again before a run with "
                           "--stream or --limit",
                           flow->stream->name);
    CV_EACH_FLOW (flow, run)
        if (!restore_flow(run, flow, err))
            return false;
    for (size_t i = 0; i < run->sinks.count; i++)
        for (size_t lane = 0; lane < run->sinks.at[i]->lanes.count && !cv_run_is_void(run); lane++)
            if (!begin_lane(run, run->sinks.at[i], lane, err))
                return false;
    cv_json_drop(&run->state.loaded);
    run->state.content = NULL;
    return true;
}
