/* A stream at work: its passes, its queue of tasks, and the fetches that it has under way. */
#include "engine/fetch.h"

enum {
    FETCHES_PER_SLOT = 8, /* so that one slow input does not leave the others idle */
    MOST_TASKS_MID_PAGE = 4096,
    MOST_OUTAGES_IN_A_ROW = 20,
    MOST_PARKED = 10000,
};

void cv_flow_add_input(cv_flow *flow, cv_str json) {
    if (flow->run->options->sample && flow->next_ordinal)
        return;
    cv_tasks_push(&flow->queue, cv_task_new(json, flow->next_ordinal++, CV_STR("")));
    cv_run_wake_at(flow->run, 0);
}

static size_t most_fetches(const cv_flow *flow) {
    const cv_run *run = flow->run;
    size_t most = (size_t)CV_MIN(flow->stream->http.concurrency, 1024) * FETCHES_PER_SLOT;
    /* No write may be sent that a limit, or a stop on error, would then leave unrecorded. */
    const cv_on_error *on_error = &flow->stream->on_error;
    if (flow->stream->writes && (on_error->accept == 0 || on_error->accept_no_answer == 0))
        return 1;
    return flow->stream->writes && run->options->limit
               ? CV_MIN(most, (size_t)run->options->limit - run->written)
               : most;
}

bool cv_flow_can_take(const cv_flow *flow, bool mid_page) {
    if (!flow->stream->request)
        return cv_flow_has_room(flow, mid_page);
    /* The queue is saved with each checkpoint, so it is kept short. */
    return !flow->failed &&
           flow->queue.count < (mid_page ? MOST_TASKS_MID_PAGE : CV_MAX(most_fetches(flow), 1));
}

bool cv_flow_has_room(const cv_flow *flow, bool mid_page) {
    for (size_t i = 0; i < flow->children.count; i++)
        if (!cv_flow_can_take(flow->children.at[i], mid_page))
            return false;
    return true;
}

static bool is_idle(const cv_flow *flow) {
    return !flow->queue.count && !flow->fetches.count;
}

bool cv_any_flow(const cv_flow *flow, bool (*test)(const cv_flow *)) {
    for (size_t i = 0; i < flow->children.count; i++)
        if (cv_any_flow(flow->children.at[i], test))
            return true;
    return test(flow);
}

static bool has_tasks(const cv_flow *flow) {
    return !is_idle(flow);
}

bool cv_flow_is_drained(const cv_flow *flow) {
    return !cv_any_flow(flow, has_tasks);
}

static void put_back(cv_flow *flow, cv_fetch *fetch) {
    cv_tasks_push_front(&flow->queue, cv_fetch_free(fetch));
}

void cv_flow_recall_fetches(cv_flow *flow) {
    while (flow->fetches.count)
        put_back(flow, flow->fetches.at[--flow->fetches.count]);
}

/* A write that is under way is seen through; one that only waits for its turn is not. */
static void recall_unsent_writes(cv_flow *flow) {
    for (size_t i = flow->fetches.count; i--;) {
        cv_fetch **fetch = &flow->fetches.at[i];
        if ((*fetch)->phase != CV_FETCHING || !cv_call_is_between_attempts((*fetch)->call))
            continue;
        put_back(flow, *fetch);
        memmove(fetch, fetch + 1, (--flow->fetches.count - i) * sizeof(cv_fetch *));
        cv_run_wake_at(flow->run, 0);
    }
}

static bool keeps_polling(const cv_flow *flow) {
    return flow->stream->poll.every && !flow->run->options->once && !flow->run->redrive;
}

void cv_flow_abandon(cv_flow *flow) {
    /* What feeds it has nowhere to put its records. */
    for (; flow; flow = flow->parent) {
        flow->failed = true;
        flow->run->stopping |= flow->group->live;
        cv_run_wake_at(flow->run, 0);
    }
}

void cv_flow_lose_place(cv_flow *flow) {
    if (flow->books->resumed && !flow->group->live)
        cv_run_then(flow->run, CV_THEN_START_OVER);
}

void cv_flow_fail(cv_flow *flow, const cv_err *cause) {
    cv_err named = *cause;
    cv_wrap(&named, "%s", flow->stream->name);
    cv_say_err(flow->run->log, keeps_polling(flow) ? CV_LOG_WARNING : CV_LOG_ERROR, &named);
    if (!keeps_polling(flow))
        cv_flow_abandon(flow);
}

/* cursor_id is 0 where the stream has no cursor. */
static void park(cv_flow *flow, cv_task *task, uint64_t cursor_id) {
    cv_tasks_push(&flow->parked, task);
    if (cursor_id)
        cv_table_put(&flow->parked_cursors, cursor_id, !task->progress);
}

static void fail_input(cv_flow *flow, cv_task *task, const cv_fault *fault, bool was_outage,
                       uint64_t cursor_id) {
    bool is_half_done = cursor_id && task->progress;
    flow->books->failed_inputs++;
    flow->outages += was_outage;
    if (cv_flow_fault(flow, fault)) {
        /* Starting it anew would repeat the pages that are written. */
        if (is_half_done)
            park(flow, task, cursor_id);
        else
            cv_task_free(task);
        flow->excused += is_half_done;
        return;
    }
    if (cv_state_is_kept(&flow->run->state) || keeps_polling(cv_flow_root(flow))) {
        park(flow, task, cursor_id);
    } else {
        cv_task_free(task);
        cv_flow_lose(flow, false);
    }

    flow->outages_in_a_row = was_outage ? flow->outages_in_a_row + 1 : 0;
    bool hopeless = flow->group->live ? flow->parked.count >= MOST_PARKED
                                      : flow->outages_in_a_row >= MOST_OUTAGES_IN_A_ROW;
    if (hopeless && !flow->failed) {
        cv_say(flow->run->log, CV_LOG_ERROR, "%s: stopping, as one input after another fails",
               flow->stream->name);
        cv_flow_abandon(flow);
    }
}

static void finish_fetch(cv_flow *flow) {
    cv_fetch *fetch = flow->fetches.at[0];
    memmove(flow->fetches.at, flow->fetches.at + 1, --flow->fetches.count * sizeof(cv_fetch *));
    flow->run->unsaved = true;
    cv_run_wake_at(flow->run, 0);
    /* Between their polls, a thousand streams need not hold a batch each. */
    for (size_t i = 0; flow->group->live && is_idle(flow) && i < flow->ports.count; i++)
        cv_batch_drop(&flow->ports.at[i]->batch);
    flow->books->inputs += fetch->task->input.len > 0;
    if (fetch->pager.at.total != CV_UNSTATED) {
        flow->books->has_total = true;
        flow->books->total += (uint64_t)fetch->pager.at.total;
    }
    if (fetch->phase == CV_FETCHED) {
        if (fetch->cursor)
            cv_flow_finish_cursor(flow, fetch->cursor_id, fetch->cursor, true);
        if (flow->stream->poll.conditional && !flow->stream->source)
            cv_buf_set(&flow->position,
                       flow->group->spoiled ? CV_STR("") : cv_buf_str(&fetch->validators));
        flow->outages_in_a_row = 0;
        cv_task_free(cv_fetch_free(fetch));
        return;
    }
    cv_err cause = fetch->failure;
    cv_fault fault = {CV_STAGE_INPUT, fetch->task->input, .unanswered = fetch->unanswered,
                      .cause = &cause};
    bool was_outage = fetch->was_outage, landed = fetch->landed;
    uint64_t cursor_id = fetch->cursor_id;
    cv_task *task = cv_fetch_free(fetch);
    fault.progress = cursor_id ? CV_STR("") : cv_str_of(task->progress); /* or it is parked */
    if (task->input.len && landed) {
        /* It must not be sent again, so it is the reply that is lost. */
        flow->books->rejected++;
        flow->unaccepted += !cv_flow_fault(
            flow, &(cv_fault){CV_STAGE_ITEM, CV_STR("null"), task->input, .cause = &cause});
        cv_task_free(task);
    } else if (task->input.len) {
        fail_input(flow, task, &fault, was_outage, cursor_id);
    } else {
        cv_tasks_push(&flow->parked, task);
        cv_flow_fail(flow, &cause);
    }
}

/* Passes over one cursor, and writes to one resource, go in the order of their inputs. */
static bool overtakes(const cv_flow *flow, const cv_fetch *fetch) {
    bool is_ordered_write =
        flow->stream->writes && strcmp(flow->stream->request->method, "POST") != 0;
    for (size_t i = 0; i < flow->fetches.count && (fetch->cursor || is_ordered_write); i++) {
        const cv_fetch *earlier = flow->fetches.at[i];
        if (fetch->cursor
                ? earlier->cursor_id == fetch->cursor_id
                : earlier->phase == CV_FETCHING &&
                      cv_str_eq(cv_buf_str(&earlier->plain.url), cv_buf_str(&fetch->plain.url)))
            return true;
    }
    return false;
}

/* Returns false if the next task has to wait. */
static bool start_fetch(cv_flow *flow) {
    cv_fetch *fetch = cv_fetch_start(flow, cv_tasks_pop(&flow->queue));
    uint64_t *parked_whole =
        fetch->cursor ? cv_table_find(&flow->parked_cursors, fetch->cursor_id) : NULL;
    if (overtakes(flow, fetch)) {
        put_back(flow, fetch);
        return false;
    }
    if (!parked_whole) {
        CV_PUSH(flow->fetches, fetch);
        if (fetch->phase != CV_FETCHING || cv_call_done(fetch->call))
            cv_run_wake_at(flow->run, 0);
    } else if (*parked_whole) {
        cv_task_free(cv_fetch_free(fetch));
    } else { /* it would repeat what the parked pass has written, so it waits behind that */
        uint64_t cursor_id = fetch->cursor_id;
        park(flow, cv_fetch_free(fetch), cursor_id);
        flow->excused++;
    }
    return true;
}

/* A stop leaves the queue to the next run, if there is state to leave it in. */
static bool takes_tasks(const cv_flow *flow) {
    const cv_run *run = flow->run;
    bool has_input = flow->parent || flow->stream->source;
    return !flow->failed &&
           (!run->stopping || (has_input && flow->group->live && !cv_state_is_kept(&run->state)));
}

static void advance_fetches(cv_flow *flow) {
    cv_run *run = flow->run;
    if (!takes_tasks(flow) && !flow->stream->writes)
        cv_flow_recall_fetches(flow);
    for (size_t i = 1; i < flow->fetches.count; i++)
        cv_fetch_advance(flow->fetches.at[i]);
    while (flow->fetches.count && !cv_run_halted(run) && cv_fetch_give_items(flow->fetches.at[0]))
        finish_fetch(flow);
    /* What is left can wait for nothing more: its children have stopped, or it has failed. */
    if (flow->fetches.count && !takes_tasks(flow) &&
        (!flow->stream->writes || !STAILQ_EMPTY(&flow->fetches.at[0]->sheets)))
        cv_flow_recall_fetches(flow);
    if (!takes_tasks(flow))
        recall_unsent_writes(flow);
    while (flow->queue.count && flow->fetches.count < most_fetches(flow) && takes_tasks(flow) &&
           !cv_run_halted(run))
        if (!start_fetch(flow))
            break;
}

static void unpark(cv_flow *flow) {
    cv_tasks_prepend(&flow->queue, &flow->parked);
    flow->excused = 0;
    cv_table_drop(&flow->parked_cursors);
    for (size_t i = 0; i < flow->children.count; i++)
        unpark(flow->children.at[i]);
    cv_flow_pay_debts(flow);
}

static void begin_pass(cv_flow *flow) {
    cv_nanos every = flow->stream->poll.every, now = cv_now();
    /* A fixed rate, at which ticks that a long pass has missed are skipped. */
    if (keeps_polling(flow))
        flow->next_poll =
            flow->next_poll ? now + every - (now - flow->next_poll) % every : now + every;
    else
        flow->next_poll = CV_NEVER;
    if (flow->stream->source)
        cv_intake_open(flow);
    else if (!flow->queue.count)
        cv_flow_add_input(flow, CV_STR(""));
}

static void advance_root(cv_flow *flow) {
    cv_run *run = flow->run;
    bool pass_is_due = !flow->stream->live.on && !flow->intake &&
                       (is_idle(flow) || !flow->next_poll) && cv_now() >= flow->next_poll;
    if (pass_is_due || !flow->started)
        unpark(flow);
    flow->started = true;
    if (pass_is_due)
        begin_pass(flow);
    if (flow->stream->live.on)
        cv_live_advance(flow);
    else if (flow->intake)
        cv_intake_advance(flow);
    else if (is_idle(flow))
        cv_run_wake_at(run, flow->next_poll);
}

static bool expects_input(const cv_flow *flow) {
    if (cv_redrive_is_reading(flow->run))
        return !flow->run->stopping;
    if (flow->parent)
        return !flow->parent->finished;
    return !flow->run->stopping && (flow->intake || flow->next_poll != CV_NEVER);
}

/* Replacing a good table with what is left of an outage would lose data. */
static bool mostly_failed(const cv_flow *flow) {
    const cv_books *books = flow->books;
    size_t unsettled = flow->parked.count - flow->excused + flow->unaccepted;
    return cv_flow_replaces(flow) && !flow->group->live && unsettled && books->failed_inputs &&
           (books->failed_inputs == books->inputs || flow->outages * 2 > books->inputs);
}

static bool sends_its_inputs(const cv_run *run, const cv_group *group) {
    CV_EACH_FLOW (flow, run)
        if (flow->group == group && flow->sends && (flow->parent || flow->stream->source))
            return true;
    return false;
}

static void finish(cv_flow *flow) {
    bool input_ended =
        flow->parent ? flow->parent->books->complete : !flow->intake && flow->next_poll == CV_NEVER;
    flow->books->complete = !flow->failed && input_ended && is_idle(flow) &&
                            !cv_redrive_is_reading(flow->run) && !mostly_failed(flow);
    if (flow->books->complete)
        cv_flow_end_input(flow, true);
    /* Inputs that are refused may be stale, and a run that went on would never get others. Nor
     * would it try those that are dead letters. */
    if (mostly_failed(flow) && (!flow->outages || flow->unaccepted) &&
        !sends_its_inputs(flow->run, flow->group))
        flow->group->spoiled = true;
    flow->finished = flow->run->unsaved = true;
    cv_run_wake_at(flow->run, 0);
}

void cv_flow_advance(cv_flow *flow) {
    if (flow->finished || cv_run_halted(flow->run))
        return;
    if (!flow->parent && !flow->failed && !flow->run->stopping && !flow->run->redrive)
        advance_root(flow);
    advance_fetches(flow);
    bool has_work = flow->fetches.count || (flow->queue.count && takes_tasks(flow));
    if (!has_work && (flow->failed || !expects_input(flow)) && !cv_run_halted(flow->run))
        finish(flow);
}
