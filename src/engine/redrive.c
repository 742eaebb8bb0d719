/* Reads dead letters, and puts each back into its flow at the stage where it failed. */
#include "engine/engine.h"

struct cv_redrive {
    size_t next_store;
    void *source; /* of the store before that one, while it is being read */
    cv_batch letters;
    cv_store_env env;
    bool has_unreadable; /* such letters stay, so they must still stand */
    /* For each store that keeps its own position: its source, until the letters are done with. */
    void **to_acknowledge;
};

void cv_redrive_open(cv_run *run) {
    run->redrive = CV_NEW(struct cv_redrive);
    run->redrive->to_acknowledge =
        CV_ARENA_ARRAY(&run->arena, void *, run->options->letter_source_count);
}

static const cv_store *store_in_hand(const cv_run *run) {
    return run->options->letter_sources[run->redrive->next_store - 1].store;
}

bool cv_redrive_is_reading(const cv_run *run) {
    return run->redrive &&
           (run->redrive->source || run->redrive->next_store < run->options->letter_source_count);
}

static void keep_letter(cv_run *run, cv_str text) {
    const cv_stream *writer = run->options->letter_sources[run->redrive->next_store - 1].writer;
    cv_flow *flow = &run->flows[writer - run->plan->streams];
    cv_batch_add(&flow->letters, text, false);
    flow->unaccepted++;
}

static bool read_letter(cv_run *run, cv_str text, cv_json *letter, cv_flow **addressee,
                        cv_err *err) {
    if (!cv_json_parse(letter, text, err))
        return false;
    if (cv_saved_int(cv_saved(letter->root, "version")) > CV_LETTER_VERSION)
        return cv_fail(err, "it takes a newer culvert");
    CV_EACH_FLOW (flow, run)
        if (cv_str_is(cv_json_str(cv_saved(letter->root, "stream")), flow->stream->name))
            *addressee = flow;
    return *addressee || cv_fail(err, "its stream is not among those that run");
}

/* A letter that cannot be tried stays where it is. */
static void take_letter(cv_run *run, cv_str text) {
    CV_AUTO(cv_json) letter = {0};
    cv_flow *addressee = NULL;
    cv_err err;
    bool is_read = read_letter(run, text, &letter, &addressee, &err);
    if (is_read && run->options->stale_letters != CV_TRY_STALE &&
        cv_letter_is_stale(addressee, letter.root)) {
        addressee->stale_letters++;
        if (run->options->stale_letters == CV_KEEP_STALE)
            keep_letter(run, text);
    } else if (!is_read || !cv_letter_try(addressee, letter.root, &err)) {
        cv_say(run->log, CV_LOG_ERROR, "a dead letter stays in %s: %s", store_in_hand(run)->label,
               err.text);
        run->redrive->has_unreadable = true;
        keep_letter(run, text);
    }
}

static void close_source(cv_run *run) {
    if (run->redrive->source && store_in_hand(run)->type->source->acknowledge)
        run->redrive->to_acknowledge[run->redrive->next_store - 1] = run->redrive->source;
    else if (run->redrive->source)
        store_in_hand(run)->type->source->close(run->redrive->source);
    run->redrive->source = NULL;
}

void cv_redrive_advance(cv_run *run) {
    struct cv_redrive *redrive = run->redrive;
    if (!cv_redrive_is_reading(run) || run->stopping)
        return;
    CV_EACH_FLOW (flow, run)
        if (!cv_flow_can_take(flow, false)) {
            run->stopping |= flow->failed;
            return;
        }
    cv_err err;
    redrive->next_store += !redrive->source;
    const cv_store *store = store_in_hand(run);
    cv_read_status status = CV_READ_FAILED;
    redrive->env = run->env;
    redrive->env.once = true;
    redrive->env.reads_back = CV_DEAD_LETTERS;
    if (redrive->source ||
        store->type->source->open(store->options, &redrive->env, NULL, &redrive->source, &err))
        status = cv_run_read(run, store, redrive->source, &redrive->letters, &err);
    if (status == CV_READ_FAILED) {
        cv_run_break(run, &err);
        return;
    }
    for (size_t i = 0; i < redrive->letters.records.count; i++)
        take_letter(run, cv_batch_record(&redrive->letters, i));
    if (status == CV_READ_END)
        close_source(run);
}

static bool is_for_letters(const cv_sink *sink, size_t lane) {
    return !sink->owners.at[lane];
}

static void name_stale_letters(const cv_flow *flow) {
    unsigned long long count = flow->stale_letters;
    if (count && flow->run->options->stale_letters == CV_DROP_STALE)
        cv_say(flow->run->log, CV_LOG_INFO, "%s: stale letters dropped: %llu", flow->stream->name,
               count);
    else if (count)
        cv_say(
            flow->run->log, CV_LOG_ERROR,
            "%s: stale letters kept: %llu. Their run was replaced, did not finish or had another "
            "--state, so they could double records; '--stale drop' removes them, and "
            "'--stale try' tries them",
            flow->stream->name, count);
}

void cv_redrive_finish(cv_run *run) {
    CV_EACH_FLOW (flow, run)
        if (!flow->books->complete || flow->failed || flow->group->spoiled)
            return;
    CV_EACH_FLOW (flow, run)
        name_stale_letters(flow);
    cv_err err;
    bool any = false;
    for (size_t i = 0; i < run->sinks.count && !run->broken; i++)
        if (!cv_sink_publish(run->sinks.at[i], is_for_letters, &any, &err))
            cv_run_break(run, &err);
    CV_EACH_FLOW (flow, run)
        if (!run->redrive->has_unreadable)
            cv_flow_stand_by_letters(flow, true);
    if (!run->broken)
        cv_run_checkpoint(run);
    CV_EACH_FLOW (flow, run)
        if (flow->group->spoiled)
            return;
    for (size_t i = 0; i < run->options->letter_source_count && !run->broken; i++) {
        void *source = run->redrive->to_acknowledge[i];
        if (source &&
            !run->options->letter_sources[i].store->type->source->acknowledge(source, &err))
            cv_run_break(run, &err);
    }
}

void cv_redrive_close(cv_run *run) {
    if (!run->redrive)
        return;
    close_source(run);
    for (size_t i = 0; i < run->options->letter_source_count; i++)
        if (run->redrive->to_acknowledge[i])
            run->options->letter_sources[i].store->type->source->close(
                run->redrive->to_acknowledge[i]);
    cv_batch_drop(&run->redrive->letters);
    free(run->redrive);
}
