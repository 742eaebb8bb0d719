#include "engine/watch.h"

#include "engine/fetch.h"

static cv_progress progress_of(const cv_flow *flow) {
    cv_progress progress = {.books = flow->books,
                            .retries = cv_client_count(flow->client).retries,
                            .hold = cv_client_hold(flow->client),
                            .finished = flow->finished};
    if (flow->group->live)
        return progress;
    if (flow->parent || flow->stream->source) {
        progress.done = flow->books->inputs;
        if (flow->parent ? flow->parent->finished : !flow->intake)
            progress.goal = progress.done + flow->fetches.count + flow->queue.count;
    } else if (flow->fetches.count) {
        const cv_place *at = &flow->fetches.at[0]->written;
        bool by_items = at->total != CV_UNSTATED;
        progress.done = (uint64_t)(by_items ? at->received : at->pages);
        progress.goal = (uint64_t)CV_MAX(by_items ? at->total : at->total_pages, 0);
    }
    return progress;
}

static void look(cv_run *run, cv_watcher *watcher) {
    cv_progress *streams = cv_alloc(run->plan->stream_count * sizeof *streams);
    CV_EACH_FLOW (flow, run)
        streams[flow - run->flows] = progress_of(flow);
    watcher->look(watcher, streams);
    free(streams);
}

void cv_run_wait(cv_run *run) {
    cv_watcher *watcher = run->options->watcher;
    if (watcher && cv_now() >= watcher->due)
        look(run, watcher);
    if (watcher)
        cv_run_wake_at(run, watcher->due);
    cv_http_wait(run->http, run->again, run->fds.at, run->fds.count);
    if (watcher && watcher->woke)
        watcher->woke(watcher);
}
