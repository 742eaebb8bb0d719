/* Builds a run from a plan: which flows run, their ports, their sinks and their groups. */
#include "engine/fetch.h"
#include "http/tap.h"

static bool select_flows(cv_run *run, cv_err *err) {
    const cv_plan *plan = run->plan;
    cv_texts names = run->options->streams;
    cv_flow *end = run->flows + plan->stream_count;
    for (cv_flow *flow = run->flows; flow < end; flow++)
        flow->selected = names.count == 0;
    for (size_t i = 0; i < names.count; i++) {
        cv_flow *named = run->flows;
        while (named < end && strcmp(named->stream->name, names.at[i]) != 0)
            named++;
        if (named == end)
            return cv_fail_unknown(err, (cv_pos){0}, "stream", names.at[i], &plan->streams->name,
                                   plan->stream_count, sizeof *plan->streams);
        named->selected = true;
        named->muted = false;
        for (cv_flow *flow = named; flow; flow = flow->parent) {
            flow->muted |= !flow->selected;
            flow->selected = true;
        }
    }
    /* A cursor that moved for some of its readers would lose records for the others. */
    for (cv_flow *flow = run->flows; flow < end; flow++)
        for (const cv_flow *above = flow; above; above = above->parent)
            if (above->selected && above->stream->mode != CV_REPLACE) {
                flow->selected = true;
                flow->muted = false;
            }
    return true;
}

static cv_target add_lane(cv_run *run, const cv_store *store, cv_lane lane, cv_flow *owner) {
    cv_sink *sink = NULL;
    for (size_t i = 0; i < run->sinks.count; i++)
        sink = run->sinks.at[i]->store == store ? run->sinks.at[i] : sink;
    if (!sink) {
        sink = CV_ARENA_NEW(&run->arena, cv_sink);
        *sink = (cv_sink){.store = store, .type = store->type->sink};
        CV_PUSH(run->sinks, sink);
    }
    if (!owner && sink->lanes.count && !sink->owners.at[sink->lanes.count - 1])
        return (cv_target){sink, sink->lanes.count - 1}; /* all dead letters share a lane */
    CV_PUSH(sink->lanes, lane);
    CV_PUSH(sink->owners, owner);
    sink->tags = store->one_output && run->plan->tag_streams && sink->lanes.count > 1;
    run->checkpoint_every = CV_MAX(run->checkpoint_every, store->linger);
    return (cv_target){sink, sink->lanes.count - 1};
}

/* A redrive has an end, and stages its records until then, unless other workers may share them. */
static bool is_live(const cv_flow *flow) {
    const cv_store *source = cv_flow_root(flow)->stream->source;
    return flow->stream->mode == CV_LIVE && (!flow->run->redrive || (source && source->redelivers));
}

static cv_write_mode mode_of(const cv_flow *flow, const cv_store *store) {
    cv_write_mode mode = flow->stream->mode;
    if (flow->run->redrive) /* a sender's lane stays live, so that it counts on */
        return is_live(flow) || (mode == CV_LIVE && store->sends) ? CV_LIVE : CV_APPEND;
    return mode == CV_APPEND && *cv_flow_replacing(flow) ? CV_REPLACE : mode;
}

static cv_port *port_for(cv_flow *flow, const cv_outlet *outlet) {
    for (size_t i = 0; i < flow->ports.count; i++)
        if (flow->ports.at[i]->outlet == outlet)
            return flow->ports.at[i];
    cv_port *port = CV_ARENA_NEW(&flow->run->arena, cv_port);
    *port = (cv_port){.outlet = outlet, .flow = flow};
    for (size_t i = 0; i < outlet->sink_count && !flow->muted; i++) {
        const cv_store *store = outlet->sinks[i];
        cv_lane lane = {outlet->name, outlet->key, mode_of(flow, store), outlet->graph};
        CV_PUSH(port->targets, add_lane(flow->run, store, lane, flow));
        port->in_turn |= store->in_turn && lane.mode != CV_LIVE;
        flow->sends |= store->sends;
    }
    CV_PUSH(flow->ports, port);
    return port;
}

static bool asked_to_stop(void *context) {
    const cv_run *run = context;
    return run->options->stop && atomic_load(run->options->stop);
}

static void equip(cv_flow *flow) {
    cv_run *run = flow->run;
    const cv_stream *stream = flow->stream;
    flow->books->ran = true;
    flow->run_id = cv_random();
    flow->sends = stream->writes;
    flow->client = cv_client_new(run->http, &stream->http);
    cv_client_set_route(flow->client, stream->name);
    flow->source_env = run->env;
    flow->source_env.one_at_a_time =
        run->options->limit || stream->on_error.accept != CV_ACCEPT_UNSET;
    if (flow->parent)
        CV_PUSH(flow->parent->children, flow);
    if (run->redrive)
        flow->next_poll = CV_NEVER;
    flow->chains = CV_ARENA_ARRAY(&run->arena, cv_chain *, stream->rule_count);
    for (size_t i = 0; i < stream->rule_count; i++) {
        cv_port *port = port_for(flow, stream->rules[i].outlet);
        flow->chains[i] =
            cv_chain_new(stream->rules[i].steps,
                         (cv_chain_outlet){&port->batch, cv_port_drain, port, cv_port_flush});
    }
}

/* Going on from a checkpoint gives only the rest, which is right unless a full run is printed. */
static bool allows_resume(const cv_flow *flow) {
    const cv_run *run = flow->run;
    if (run->redrive || (flow->stream->source && flow->stream->source->read_once))
        return false;
    if (flow->stream->mode != CV_REPLACE || flow->stream->writes || run->options->state_path)
        return true;
    for (size_t i = 0; i < flow->ports.count; i++)
        for (size_t j = 0; j < flow->ports.at[i]->targets.count; j++)
            if (!flow->ports.at[i]->targets.at[j].sink->store->resumable)
                return false;
    return true;
}

/* Makes one group of those that are finite, and keeps it in *shared. */
static void join_group(cv_run *run, cv_group **shared, const cv_flow *flow) {
    if (!flow || flow->group->live)
        return;
    const cv_group *from = flow->group;
    *shared = *shared ? *shared : flow->group;
    CV_EACH_FLOW (member, run)
        if (member->group == from)
            member->group = *shared;
}

static void form_groups(cv_run *run) {
    CV_EACH_FLOW (flow, run)
        if (!flow->parent)
            flow->group = CV_ARENA_NEW(&run->arena, cv_group);
    CV_EACH_FLOW (flow, run) {
        flow->group = cv_flow_root(flow)->group;
        flow->group->live |= is_live(flow);
    }
    for (size_t i = 0; i < run->sinks.count; i++) {
        const cv_sink *sink = run->sinks.at[i];
        cv_group *shared = NULL;
        for (size_t lane = 0; lane < sink->lanes.count && sink->store->one_output; lane++)
            join_group(run, &shared, sink->owners.at[lane]);
    }
    /* A redrive replaces all its letters at once, so it must publish all its records at once. */
    cv_group *redriven = NULL;
    CV_EACH_FLOW (flow, run)
        join_group(run, &redriven, run->redrive ? flow : NULL);
    CV_EACH_FLOW (flow, run)
        if (!flow->group->resumable) {
            flow->group->resumable = true;
            CV_PUSH(run->groups, flow->group);
        }
    CV_EACH_FLOW (flow, run)
        flow->group->resumable &= allows_resume(flow) && run->sinks.count;
}

bool cv_run_wire(cv_run *run, cv_books *books, cv_err *err) {
    const cv_plan *plan = run->plan;
    run->http = cv_http_new(run->log);
    cv_http_set_tap(run->http, run->options->tap);
    run->env = (cv_store_env){.log = run->log,
                              .http = run->http,
                              .databases = &run->databases,
                              .keep_existing = run->options->limit > 0,
                              .once = run->options->once,
                              .reject = cv_run_reject,
                              .stops_at_once = run->options->stops_at_once,
                              .stopping = asked_to_stop,
                              .engine = run};
    run->checkpoint_every = plan->checkpoint;
    run->flows = CV_ARENA_ARRAY(&run->arena, cv_flow, plan->stream_count);
    for (size_t i = 0; i < plan->stream_count; i++) {
        const cv_stream *stream = &plan->streams[i];
        cv_flow *flow = &run->flows[i];
        books[i] = (cv_books){0};
        *flow = (cv_flow){.run = run,
                          .stream = stream,
                          .books = &books[i],
                          .parent =
                              stream->parent ? &run->flows[stream->parent - plan->streams] : NULL};
        STAILQ_INIT(&flow->queue.list);
        STAILQ_INIT(&flow->parked.list);
    }
    if (!select_flows(run, err))
        return false;
    CV_EACH_FLOW (flow, run)
        equip(flow);
    CV_EACH_FLOW (flow, run)
        if (flow->stream->on_error.dead_letter)
            flow->letter_target = add_lane(
                run, flow->stream->on_error.dead_letter,
                (cv_lane){CV_DEAD_LETTERS, .mode = run->redrive ? CV_REPLACE : CV_LIVE}, NULL);
    form_groups(run);
    return true;
}

static void strip(cv_flow *flow) {
    cv_flow_recall_fetches(flow);
    cv_intake_close(flow);
    cv_live_close(flow);
    cv_tasks_clear(&flow->queue);
    cv_tasks_clear(&flow->parked);
    for (size_t i = 0; flow->chains && i < flow->stream->rule_count; i++)
        cv_chain_free(flow->chains[i]);
    for (size_t i = 0; i < flow->ports.count; i++) {
        cv_batch_drop(&flow->ports.at[i]->batch);
        cv_spool_drop(&flow->ports.at[i]->held);
        free(flow->ports.at[i]->targets.at);
    }
    for (size_t i = 0; i < flow->cursors.count; i++)
        free(flow->cursors.at[i].saved);
    cv_cursor_free(flow->own_cursor);
    cv_table_drop(&flow->cursor_index);
    cv_table_drop(&flow->parked_cursors);
    cv_json_drop(&flow->parsed);
    cv_buf_drop(&flow->position);
    cv_buf_drop(&flow->kept);
    cv_batch_drop(&flow->letters);
    cv_batch_drop(&flow->owed);
    free(flow->pass_letters.at);
    free(flow->standing.at);
    free(flow->cursors.at);
    free(flow->ports.at);
    free(flow->children.at);
    cv_fetch_drop_spares(flow);
    free(flow->spares.at);
    free(flow->fetches.at);
    free(flow->recent_failures.at);
}

void cv_run_unwire(cv_run *run) {
    cv_redrive_close(run);
    CV_EACH_FLOW (flow, run)
        strip(flow);
    for (size_t i = 0; i < run->sinks.count; i++) {
        cv_sink *sink = run->sinks.at[i];
        if (sink->is_open)
            sink->type->close(sink->handle);
        free(sink->lanes.at);
        free(sink->owners.at);
    }
    cv_state_drop(&run->state);
    cv_http_free(run->http);
    cv_batch_drop(&run->tagged);
    cv_buf_drop(&run->other_streams);
    cv_buf_drop(&run->other_marks);
    free(run->sinks.at);
    free(run->groups.at);
    free(run->fds.at);
    cv_arena_drop(&run->arena);
}
