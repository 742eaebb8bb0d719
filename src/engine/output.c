/* From a port to its sinks and child flows: the limit, stream tags, and taking turns. */
#include "engine/engine.h"

void cv_run_break(cv_run *run, const cv_err *cause) {
    if (!run->broken && cause->text[0])
        cv_say_err(run->log, CV_LOG_ERROR, cause);
    run->pipe_closed |= !run->broken && !cause->text[0];
    run->broken = true;
}

static const cv_batch *tag(cv_run *run, const char *stream, const cv_batch *batch) {
    CV_AUTO(cv_buf) opening = {0};
    CV_AUTO(cv_buf) scratch = {0};
    cv_buf_addc(&opening, '{');
    cv_save_text(&opening, "stream", cv_str_of(stream));
    cv_save_key(&opening, "record");
    cv_batch_truncate(&run->tagged, 0);
    for (size_t i = 0; i < batch->records.count; i++) {
        cv_buf_add(&run->tagged.text, cv_buf_str(&opening));
        cv_buf_add(&run->tagged.text, cv_batch_json(batch, i, &scratch));
        cv_buf_addc(&run->tagged.text, '}');
        cv_batch_end_record(&run->tagged, false);
    }
    return &run->tagged;
}

void cv_target_write(cv_run *run, cv_target target, const cv_batch *batch) {
    cv_sink *sink = target.sink;
    cv_err err;
    if (sink->tags)
        batch = tag(run, sink->lanes.at[target.lane].stream, batch);
    if (!run->broken && !sink->type->write(sink->handle, target.lane, batch, &err))
        cv_run_break(run, &err);
    run->unsaved = true;
}

/* Returns a view of the records that the limit let through. */
static cv_batch write_out(cv_port *port, const cv_batch *batch) {
    cv_run *run = port->flow->run;
    cv_batch view = *batch;
    if (!port->targets.count)
        return view;
    uint64_t limit = (uint64_t)run->options->limit;
    if (limit && run->written + view.records.count >= limit) {
        cv_batch_truncate(&view, limit - run->written);
        run->limit_reached = true;
        run->limit_cut_item |= view.records.count < batch->records.count;
    }
    run->written += view.records.count;
    port->flow->books->written += view.records.count;
    for (size_t i = 0; i < port->targets.count && view.records.count; i++)
        cv_target_write(run, port->targets.at[i], &view);
    return view;
}

typedef struct {
    size_t count, bytes;
} held_header;

static bool hold(cv_port *port, const cv_batch *batch, cv_err *err) {
    held_header header = {batch->records.count, batch->text.len};
    port->flow->run->ports_holding += port->held.size == 0;
    return cv_spool_add(&port->held, (cv_str){(const char *)&header, sizeof header}, err) &&
           cv_spool_add(
               &port->held,
               (cv_str){(const char *)batch->records.at, header.count * sizeof *batch->records.at},
               err) &&
           cv_spool_add(&port->held, cv_buf_str(&batch->text), err);
}

static bool release(cv_port *port, cv_err *err) {
    cv_run *run = port->flow->run;
    CV_AUTO(cv_buf) bytes = {0};
    uint64_t at = 0;
    while (at < port->held.size && !cv_run_halted(run)) {
        held_header header;
        bytes.len = 0;
        if (!cv_spool_read(&port->held, at, sizeof header, &bytes, err))
            return false;
        memcpy(&header, bytes.ptr, sizeof header);
        size_t index_bytes = header.count * sizeof(cv_batch_entry);
        bytes.len = 0;
        if (!cv_spool_read(&port->held, at + sizeof header, index_bytes + header.bytes, &bytes,
                           err))
            return false;
        write_out(port, &(cv_batch){{bytes.ptr + index_bytes, header.bytes},
                                    {(void *)bytes.ptr, header.count}});
        at += sizeof header + bytes.len;
    }
    if (port->held.size && at == port->held.size && !run->limit_cut_item) {
        run->ports_holding--;
        cv_spool_drop(&port->held);
    }
    return true;
}

void cv_port_send(cv_port *port, const cv_batch *batch) {
    cv_flow *flow = port->flow;
    cv_run *run = flow->run;
    cv_batch sent = *batch;
    cv_err err;
    if (!port->in_turn || flow == &run->flows[run->turn])
        sent = write_out(port, batch);
    else if (!hold(port, batch, &err))
        cv_run_break(run, &err);
    for (size_t i = 0; port == flow->ports.at[0] && i < flow->children.count; i++)
        cv_flow_feed(flow->children.at[i], &sent);
}

bool cv_port_drain(void *context) {
    cv_port *port = context;
    cv_batch_truncate(&port->batch, port->batch.records.count);
    if (port->batch.records.count)
        cv_port_send(port, &port->batch);
    cv_batch_truncate(&port->batch, 0);
    return !cv_run_halted(port->flow->run);
}

void cv_run_flush_sinks(cv_run *run, cv_nanos *again) {
    cv_err err;
    for (size_t i = 0; i < run->sinks.count && !run->broken; i++) {
        cv_sink *sink = run->sinks.at[i];
        if (sink->type->flush && !sink->type->flush(sink->handle, again, &err))
            cv_run_break(run, &err);
    }
}

bool cv_port_flush(void *context, cv_nanos *again) {
    cv_port *port = context;
    cv_run *run = port->flow->run;
    cv_port_drain(port);
    cv_run_flush_sinks(run, again);
    bool stopping = run->env.stopping(run);
    if (stopping)
        cv_flow_cut_item(port->flow);
    if (stopping && !port->flow->group->live)
        cv_flow_abandon(port->flow);
    return !stopping && !port->flow->failed && !cv_run_halted(run);
}

void cv_flow_drain(cv_flow *flow) {
    for (size_t i = 0; i < flow->ports.count; i++)
        cv_port_drain(flow->ports.at[i]);
}

static bool takes_turns(const cv_flow *flow) {
    for (size_t i = 0; i < flow->ports.count; i++)
        if (flow->ports.at[i]->in_turn)
            return true;
    return false;
}

void cv_run_pass_turn(cv_run *run) {
    for (; run->turn < run->plan->stream_count && !cv_run_halted(run); run->turn++) {
        cv_flow *flow = &run->flows[run->turn];
        cv_err err;
        for (size_t i = 0; i < flow->ports.count; i++)
            if (!release(flow->ports.at[i], &err))
                cv_run_break(run, &err);
        if (!takes_turns(flow) || (flow->finished && !flow->failed))
            continue;
        /* What follows a gap would pass for a whole, so the later flows end too. */
        for (cv_flow *later = flow + 1;
             flow->finished && later < run->flows + run->plan->stream_count; later++)
            if (takes_turns(later) && !later->failed) {
                later->books->complete = false;
                cv_flow_abandon(later);
            }
        return;
    }
}

static bool upserts(const cv_port *port, const cv_sink *sink) {
    return sink->type->has_tables && cv_outlet_is_keyed(port->outlet);
}

bool cv_flow_adds_rows(const cv_flow *flow) {
    const cv_port *port = flow->ports.at[0];
    for (size_t i = 0; i < port->targets.count; i++) {
        const cv_sink *sink = port->targets.at[i].sink;
        if (sink->type->publish && !upserts(port, sink))
            return true;
    }
    return false;
}

bool cv_flow_appends(const cv_flow *flow) {
    return flow->stream->mode != CV_REPLACE && cv_flow_adds_rows(flow);
}

bool cv_flow_only_upserts(const cv_flow *flow) {
    const cv_port *port = flow->ports.at[0];
    for (size_t i = 0; i < port->targets.count; i++)
        if (!upserts(port, port->targets.at[i].sink))
            return false;
    return port->targets.count && flow->ports.count == 1;
}
