/* The loop, and how a run begins and ends. */
#include "engine/fetch.h"

static bool open_sinks(cv_run *run, cv_err *err) {
    for (size_t i = 0; i < run->sinks.count; i++) {
        cv_sink *sink = run->sinks.at[i];
        sink->published = CV_ARENA_ARRAY(&run->arena, bool, sink->lanes.count);
        sink->is_open = sink->type->open(sink->store->options, &run->env, sink->lanes.at,
                                         sink->lanes.count, &sink->handle, err);
        if (!sink->is_open)
            return false;
    }
    return true;
}

static void checkpoint_if_due(cv_run *run) {
    if (!run->unsaved || run->ports_holding || cv_run_halted(run))
        return;
    if (cv_now() >= run->next_checkpoint)
        cv_run_checkpoint(run);
    else
        cv_run_wake_at(run, run->next_checkpoint);
}

static bool has_work_in_hand(const cv_run *run) {
    CV_EACH_FLOW (flow, run)
        if (!cv_flow_is_drained(flow))
            return true;
    return run->unsaved;
}

/* Returns whether any flow has more to do. */
static bool turn(cv_run *run) {
    bool busy = false;
    run->stopping |= run->env.stopping(run);
    if (run->options->stops_at_once && run->env.stopping(run) && has_work_in_hand(run)) {
        run->broken = true;
        return false;
    }
    if (run->redrive)
        cv_redrive_advance(run);
    cv_run_pass_turn(run);
    CV_EACH_FLOW (flow, run) {
        cv_flow_advance(flow);
        busy |= !flow->finished;
    }
    cv_run_pass_turn(run);
    cv_run_post_letters(run);
    return busy && !cv_run_halted(run);
}

static void measure(const cv_flow *flow) {
    const cv_log *log = flow->run->log;
    const cv_books *books = flow->books;
    const char *name = flow->stream->name;
    cv_measure(log, CV_METRIC_RECORDS, name, "received", (double)books->received);
    cv_measure(log, CV_METRIC_RECORDS, name, "repeated", (double)books->repeated);
    cv_measure(log, CV_METRIC_RECORDS, name, "filtered", (double)books->filtered);
    cv_measure(log, CV_METRIC_RECORDS, name, "rejected", (double)books->rejected);
    cv_measure(log, CV_METRIC_RECORDS, name, "written", (double)books->written);
    cv_measure(log, CV_METRIC_INPUTS, name, "taken", (double)books->inputs);
    cv_measure(log, CV_METRIC_INPUTS, name, "skipped", (double)books->skipped_inputs);
    cv_measure(log, CV_METRIC_INPUTS, name, "failed", (double)books->failed_inputs);
}

static void loop(cv_run *run) {
    for (;;) {
        uint64_t news = cv_http_news(run->http);
        run->again = CV_NEVER;
        run->fds.count = 0;
        if (!turn(run))
            return;
        CV_EACH_FLOW (flow, run)
            measure(flow);
        if (run->again > 0)
            cv_run_flush_sinks(run, &run->again);
        checkpoint_if_due(run);
        /* A sink or a script that ran the HTTP loop may have ended the calls of others. */
        if (news != cv_http_news(run->http) || cv_run_halted(run))
            run->again = 0;
        if (run->options->stop && !run->stopping)
            CV_PUSH(run->fds, run->options->stop_fd);
        cv_run_wait(run);
    }
}

/* A pass that the limit ends does not move its cursor. It leaves the hashes of what it wrote, so
 * that the next pass drops those. */
static void cut_short(cv_flow *flow) {
    cv_fetch *oldest = flow->fetches.count ? flow->fetches.at[0] : NULL;
    bool has_cursor = oldest && oldest->cursor;
    if (has_cursor)
        cv_flow_finish_cursor(flow, oldest->cursor_id, oldest->cursor, false);
    cv_flow_end_input(flow, false);
    cv_flow_recall_fetches(flow);
    cv_task *task = STAILQ_FIRST(&flow->queue.list);
    /* A poll that has not been taken up again has those hashes in its progress. */
    bool holds_hashes = task && task->progress && flow->stream->incremental && !has_cursor;
    if (task && !task->input.len && !holds_hashes) {
        cv_tasks_clear(&flow->queue);
    } else if (task && has_cursor) {
        free(task->progress);
        task->progress = NULL;
    }
    if (flow->run->ports_holding)
        flow->group->tainted = true;
}

static void forget_marks(cv_run *run) {
    bool unpublished = run->broken || run->unsaved || run->ports_holding;
    for (size_t i = 0; i < run->groups.count; i++)
        unpublished |= !run->groups.at[i]->live && run->groups.at[i]->phase != CV_GROUP_PUBLISHED;
    for (size_t i = 0; i < run->sinks.count && !unpublished; i++)
        if (run->sinks.at[i]->type->forget)
            run->sinks.at[i]->type->forget(run->sinks.at[i]->handle);
}

static void end(cv_run *run) {
    cv_err err;
    run->ending = true;
    if (run->broken || cv_run_is_void(run))
        return;
    if (run->limit_reached)
        CV_EACH_FLOW (flow, run)
            cut_short(flow);
    /* With records held, the state would pass some that were never written. */
    if (!run->ports_holding || run->limit_reached)
        cv_run_checkpoint(run);
    else if (!cv_run_settle_sinks(run, &err))
        cv_run_break(run, &err);
    if (run->redrive && !run->broken)
        cv_redrive_finish(run);
    forget_marks(run);
}

static bool is_whole(const cv_flow *flow) {
    const cv_run *run = flow->run;
    bool polls_on = !flow->parent && !flow->stream->source && flow->stream->poll.every &&
                    (!run->options->once || run->redrive);
    if (flow->failed || flow->unaccepted || (flow->parked.count > flow->excused && !polls_on))
        return false;
    if (!flow->group->live)
        return flow->group->phase == CV_GROUP_PUBLISHED;
    /* A single poll is a list, and so are letters, which a signal can leave unfinished. */
    bool has_end = run->redrive || (run->options->once && cv_flow_root(flow)->stream->poll.every);
    return !has_end || flow->books->complete || run->limit_reached;
}

static cv_run_outcome judge(cv_run *run) {
    bool whole = !run->broken;
    CV_EACH_FLOW (flow, run) {
        cv_client_counts counts = cv_client_count(flow->client);
        flow->books->requests = counts.requests;
        flow->books->retries = counts.retries;
        if ((flow->books->complete || run->limit_reached || flow->group->live) &&
            cv_flow_is_withheld(flow))
            cv_say(run->log, CV_LOG_ERROR,
                   "%s: its records are held back, as the next run must repeat this pass; "
                   "on_error.dead_letter would let it move on",
                   flow->stream->name);
        flow->books->complete = !run->broken && is_whole(flow);
        whole &= flow->books->complete;
    }
    if (!whole && !run->broken && run->env.stopping(run))
        cv_say(run->log, CV_LOG_ERROR, "stopped before the end");
    return whole ? CV_RUN_COMPLETE : run->pipe_closed ? CV_RUN_PIPE_CLOSED : CV_RUN_FAILED;
}

static cv_run_outcome attempt(cv_run *run, cv_books *books) {
    cv_err err;
    if (run->options->letter_source_count)
        cv_redrive_open(run);
    if (!cv_run_wire(run, books, &err)) {
        cv_say_err(run->log, CV_LOG_ERROR, &err);
        return CV_RUN_REFUSED;
    }
    if (!open_sinks(run, &err) || !cv_run_resume(run, &err)) {
        cv_say_err(run->log, CV_LOG_ERROR, &err);
        CV_EACH_FLOW (flow, run)
            flow->books->ran = false;
        run->sequel = CV_THEN_END; /* another attempt would fail in the same way */
        return CV_RUN_FAILED;
    }
    /* The first checkpoint saves the run's id before any write carries it, and ends a publish
     * that the last run had begun. */
    if (!cv_state_is_kept(&run->state))
        run->next_checkpoint = cv_now() + run->checkpoint_every;
    else if (!cv_run_is_void(run))
        cv_run_checkpoint(run);
    if (run->sequel != CV_THEN_END)
        return CV_RUN_FAILED;
    loop(run);
    end(run);
    return judge(run);
}

static void restart_steps(cv_run *run) {
    CV_EACH_FLOW (flow, run)
        for (size_t i = 0; i < flow->stream->rule_count; i++)
            cv_chain_restart(flow->chains[i]);
}

cv_run_outcome cv_run_plan(const cv_plan *plan, const cv_run_options *options, cv_log *log,
                           cv_books *books) {
    CV_AUTO(cv_arena) arena = {0};
    bool drop_passes = false, *replacing = CV_ARENA_ARRAY(&arena, bool, plan->stream_count);
    memset(replacing, options->restart, plan->stream_count);
    for (;;) {
        cv_run run = {.plan = plan,
                      .options = options,
                      .log = log,
                      .drop_passes = drop_passes,
                      .replacing = replacing};
        cv_run_outcome outcome = attempt(&run, books);
        cv_sequel sequel = run.broken ? CV_THEN_END : run.sequel;
        if (sequel != CV_THEN_END)
            restart_steps(&run);
        cv_run_unwire(&run);
        if (sequel == CV_THEN_END)
            return outcome;
        drop_passes |= sequel == CV_THEN_START_OVER;
        /* It has published, so the state must say anew which restarts are left. */
        if (sequel == CV_THEN_NEW_PASS)
            memset(replacing, false, plan->stream_count);
    }
}
