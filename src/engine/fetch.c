/* Asks for a task's pages, and judges each reply. */
#include "engine/fetch.h"

#include "http/url.h"

/* Past this, a fetch that is not the oldest waits. */
#define WAITING_PAGES_MAX_BYTES (4 * CV_MIB)
#define SPARE_INPUT_BYTES (16 * CV_KIB)
enum { PAGES_BEFORE_A_CHILD_GUESSES = 4, SHEET_OVERHEAD_BYTES = 2048 };

void cv_sheet_free(cv_sheet *sheet) {
    if (!sheet)
        return;
    cv_json_drop(&sheet->response);
    cv_buf_drop(&sheet->after.token);
    cv_page_close(sheet->page);
    cv_call_free(sheet->call);
    free(sheet);
}

static void end(cv_fetch *fetch, bool failed) {
    fetch->phase = failed ? CV_FETCH_FAILED : CV_FETCHED;
    cv_call_free(fetch->call);
    fetch->call = NULL;
    cv_prefetch_drop(&fetch->prefetch);
}

static void ask(cv_fetch *fetch) {
    cv_flow *flow = fetch->flow;
    const cv_http_config *config = &flow->stream->http;
    if (!cv_pager_request(&fetch->pager, &fetch->plain, &fetch->next, &fetch->failure)) {
        end(fetch, true);
        return;
    }
    cv_str url = cv_buf_str(&fetch->next.url);
    bool is_link = fetch->pager.at.token.len && fetch->pager.config->type != CV_CURSOR;
    if (is_link && !cv_http_trusts(config, cv_buf_cstr(&fetch->plain.url), url)) {
        cv_fail(&fetch->failure,
                "the next page, %.*s, is on another origin (http.also_trust can allow it)",
                CV_FMT(url));
        end(fetch, true);
        return;
    }
    fetch->call = cv_prefetch_take(&fetch->prefetch, flow->client, &fetch->next);
    /* Many short lists keep a host busy without guesses, which would mostly be past their ends. */
    bool guesses =
        flow->fetches.count && flow->fetches.at[0] == fetch &&
        (flow->fetches.count == 1 || fetch->pager.at.pages >= PAGES_BEFORE_A_CHILD_GUESSES ||
         cv_pager_knows_end(&fetch->pager));
    cv_prefetch_refill(&fetch->prefetch, flow->client, &fetch->pager, &fetch->plain,
                       guesses ? config->concurrency : 1);
}

static void start_over(cv_fetch *fetch);

static void begin(cv_fetch *fetch) {
    const cv_stream *stream = fetch->flow->stream;
    CV_AUTO(cv_json) progress = {0};
    cv_pager_start(&fetch->pager, &stream->paging);
    fetch->resumed = fetch->task->progress &&
                     cv_json_parse(&progress, cv_str_of(fetch->task->progress), &fetch->failure) &&
                     cv_fetch_load_progress(fetch, progress.root);
    cv_place_copy(&fetch->written, &fetch->pager.at);
    fetch->give_up_at = cv_now() + stream->wait.timeout;
    yyjson_val *cursor = progress.root ? cv_saved(progress.root, "cursor") : NULL;
    if (!cv_fetch_prepare(fetch, cursor, &fetch->failure)) {
        end(fetch, true);
    } else if (fetch->task->progress && !fetch->resumed) {
        cv_fail(&fetch->failure, "its request, its paging or a secret in its link has changed");
        start_over(fetch);
    } else {
        ask(fetch);
    }
}

cv_fetch *cv_fetch_start(cv_flow *flow, cv_task *task) {
    cv_fetch *fetch = flow->spares.count ? flow->spares.at[--flow->spares.count] : CV_NEW(cv_fetch);
    fetch->flow = flow;
    fetch->task = task;
    STAILQ_INIT(&fetch->sheets);
    begin(fetch);
    return fetch;
}

static void release(cv_fetch *fetch) {
    cv_json_drop(&fetch->input);
    cv_request_drop(&fetch->plain);
    cv_request_drop(&fetch->next);
    free(fetch);
}

void cv_fetch_drop_spares(cv_flow *flow) {
    while (flow->spares.count)
        release(flow->spares.at[--flow->spares.count]);
}

/* While inputs keep coming, the next one takes over this one's buffers. */
static void retire(cv_fetch *fetch) {
    cv_flow *flow = fetch->flow;
    if (flow->queue.count && fetch->task->input.len <= SPARE_INPUT_BYTES) {
        *fetch = (cv_fetch){.input = fetch->input, .plain = fetch->plain, .next = fetch->next};
        fetch->input.root = NULL;
        cv_request_copy(&fetch->plain, &(cv_request){0});
        CV_PUSH(flow->spares, fetch);
        return;
    }
    release(fetch);
    cv_fetch_drop_spares(flow);
}

cv_task *cv_fetch_free(cv_fetch *fetch) {
    cv_task *task = fetch->task;
    if (fetch->phase != CV_FETCHED || !STAILQ_EMPTY(&fetch->sheets)) {
        cv_buf progress = {0};
        cv_fetch_save_progress(fetch, &progress);
        free(task->progress);
        task->progress = progress.len ? (char *)cv_buf_cstr(&progress) : NULL;
    }
    end(fetch, false);
    if (fetch->latest && fetch->latest->is_spent)
        cv_sheet_free(fetch->latest);
    for (cv_sheet *sheet; (sheet = STAILQ_FIRST(&fetch->sheets));) {
        STAILQ_REMOVE_HEAD(&fetch->sheets, link);
        fetch->flow->page_bytes -= sheet->bytes;
        cv_sheet_free(sheet);
    }
    cv_cursor_free(fetch->cursor);
    cv_pager_drop(&fetch->pager);
    cv_buf_drop(&fetch->written.token);
    cv_buf_drop(&fetch->short_page.before.token);
    cv_buf_drop(&fetch->validators);
    retire(fetch);
    return task;
}

/* The place where an earlier try stopped is of no use. */
static void start_over(cv_fetch *fetch) {
    cv_flow *flow = fetch->flow;
    cv_say(flow->run->log, CV_LOG_WARNING,
           "%s: cannot go on from where it stopped, so it starts again: %s", flow->stream->name,
           fetch->failure.text);
    end(fetch, false);
    cv_flow_lose_place(flow);
    if (fetch->cursor) /* what is written stays, unless the whole run starts over */
        cv_flow_finish_cursor(flow, fetch->cursor_id, fetch->cursor, false);
    free(fetch->task->progress);
    fetch->task->progress = NULL;
    cv_pager_drop(&fetch->pager);
    cv_cursor_free(fetch->cursor);
    fetch->cursor = NULL;
    fetch->skip = 0;
    fetch->phase = CV_FETCHING;
    begin(fetch);
}

static void fail_on(cv_fetch *fetch, const char *why, bool is_passing) {
    const cv_reply *reply = cv_call_reply(fetch->call);
    int status = reply ? reply->status : 0;
    fetch->unanswered = !reply;
    fetch->landed = fetch->flow->stream->writes && cv_call_landed(fetch->call);
    fetch->was_outage =
        is_passing || !reply || status >= 500 || status == 401 || status == 408 || status == 429;
    cv_call_fail(fetch->call, why, &fetch->failure);
    if (fetch->resumed && !fetch->was_outage && status != 403)
        start_over(fetch);
    else
        end(fetch, true);
}

void cv_fetch_fail(cv_fetch *fetch, const char *why) {
    fail_on(fetch, why, false);
}

void cv_fetch_retry(cv_fetch *fetch, const char *why) {
    if (!cv_call_retry(fetch->call, why))
        fail_on(fetch, why, true);
}

static void follow(cv_fetch *fetch, cv_page_verdict verdict, const cv_call *call) {
    if (verdict.list == CV_LIST_BROKEN) {
        const cv_request *request = cv_call_request(call);
        cv_wrap(&fetch->failure, "%s %.*s", cv_request_method(request),
                CV_FMT(cv_buf_str(&request->url)));
    }
    if (verdict.list == CV_LIST_BROKEN && fetch->resumed && !verdict.use_page) {
        start_over(fetch);
        return;
    }
    fetch->resumed = false;
    if (verdict.list != CV_LIST_GOES_ON || fetch->flow->run->options->sample) {
        end(fetch, verdict.list == CV_LIST_BROKEN);
        return;
    }
    if (fetch->conditional) { /* the validators are the first page's */
        cv_flow_render(fetch->flow, fetch->input.root, &fetch->next, &fetch->failure);
        cv_buf_set(&fetch->plain.headers, cv_buf_str(&fetch->next.headers));
        fetch->conditional = false;
    }
    ask(fetch);
    /* With nothing else under way, let the server work while this page is mapped and written. */
    if (fetch->flow->fetches.count == 1 && !fetch->prefetch.calls.count)
        cv_http_wait(fetch->flow->run->http, 0, NULL, 0);
}

/* How many leading items the page before has had, when rows have shifted between the two. */
static size_t count_repeats(const cv_fetch *fetch, const cv_sheet *sheet, size_t overlap) {
    const cv_sheet *before = fetch->latest;
    CV_AUTO(cv_table) known = {0};
    cv_table_put(&known, fetch->pager.at.last_item, 0); /* all that an earlier run leaves of it */
    for (size_t i = 0; before && i < before->slice_count; i++)
        cv_table_put(&known, cv_item_hash(before->slice[i]), 0);
    size_t repeats = CV_MIN(overlap, sheet->slice_count);
    while (repeats && !cv_table_find(&known, cv_item_hash(sheet->slice[repeats - 1])))
        repeats--;
    return repeats;
}

static cv_page_verdict feed_pager(cv_fetch *fetch, const cv_reply *reply, cv_sheet *sheet) {
    const cv_paging *paging = fetch->pager.config;
    if (!cv_is_paged(paging) || !cv_status_is_success(reply->status))
        return (cv_page_verdict){CV_LIST_ENDED, true};
    cv_page_news news = {.reply = reply,
                         .count = sheet->count,
                         .items = sheet->slice,
                         .can_compare =
                             fetch->latest && fetch->latest->slice_count == fetch->latest->count};
    if (sheet->page) {
        news.root = cv_page_about(sheet->page)->root;
        /* Taking a short page for a repeat would end the list in silence, so look at all of it. */
        int64_t usual = fetch->pager.at.pages
                            ? CV_MAX(fetch->pager.at.largest_count, paging->page_size)
                            : paging->page_size;
        news.print = cv_page_fingerprint(sheet->page,
                                         cv_is_numbered(paging) && (int64_t)sheet->count < usual);
    }
    if (sheet->slice_count < CV_MIN(sheet->count, 2))
        news.items = NULL;
    cv_page_verdict verdict = cv_pager_feed(&fetch->pager, &news, &fetch->failure);
    if (verdict.overlap)
        sheet->handled = count_repeats(fetch, sheet, verdict.overlap);
    if (verdict.use_page && fetch->pager.at.total != CV_UNSTATED && sheet->count &&
        sheet->slice_count == sheet->count)
        fetch->pager.at.last_item = cv_item_hash(sheet->slice[sheet->count - 1]);
    return verdict;
}

static void keep_sheet(cv_fetch *fetch, cv_sheet *sheet, bool is_last) {
    sheet->is_last = is_last;
    sheet->bytes = SHEET_OVERHEAD_BYTES + (size_t)cv_call_reply(sheet->call)->body.size;
    cv_place_copy(&sheet->after, &fetch->pager.at);
    STAILQ_INSERT_TAIL(&fetch->sheets, sheet, link);
    fetch->flow->page_bytes += sheet->bytes;
    if (fetch->latest && fetch->latest->is_spent)
        cv_sheet_free(fetch->latest);
    const cv_paging *paging = fetch->pager.config;
    bool has_total = paging->total || paging->total_header;
    fetch->latest = has_total && cv_is_numbered(paging) ? sheet : NULL;
}

static void use_reply(cv_fetch *fetch, cv_reply *reply, const cv_rule *rule) {
    cv_sheet *sheet = CV_NEW(cv_sheet);
    sheet->rule = rule;
    if (!cv_fetch_open_sheet(fetch, reply, sheet)) {
        cv_sheet_free(sheet);
        return;
    }
    if (fetch->skip && (!sheet->page || cv_page_checksum(sheet->page) != fetch->skip_print)) {
        cv_sheet_free(sheet);
        cv_fail(&fetch->failure, "the page that it was in has changed");
        start_over(fetch);
        return;
    }
    bool is_first = fetch->pager.at.pages == 0;
    cv_page_verdict verdict = feed_pager(fetch, reply, sheet);
    if (is_first && verdict.list == CV_LIST_ENDED && cv_status_is_success(reply->status) &&
        cv_fetch_misses_pages(fetch, reply, sheet))
        verdict.list = CV_LIST_BROKEN;
    sheet->call = fetch->call;
    fetch->call = NULL;
    sheet->handled = CV_MAX(sheet->handled, fetch->skip);
    fetch->skip = 0;
    /* An unchanged first page says nothing of later ones. */
    if (is_first && verdict.list == CV_LIST_ENDED && reply->status == 200 &&
        fetch->flow->stream->poll.conditional)
        cv_fetch_note_validators(fetch, reply);
    /* Only a new pass can make up for what an earlier run's pages lacked. */
    verdict.use_page &= !(verdict.fell_short && fetch->resumed);
    if (verdict.use_page)
        keep_sheet(fetch, sheet, verdict.list != CV_LIST_GOES_ON);
    follow(fetch, verdict, sheet->call);
    if (!verdict.use_page)
        cv_sheet_free(sheet);
}

/* A rule for a whole class of statuses is not meant for "slow down", nor 'default' for an outage.
 */
static bool retry_comes_first(const cv_call *call, const cv_rule *rule, int status) {
    if (!rule)
        return cv_call_may_recover(call);
    if (rule->action == CV_RETRY)
        return true;
    int width = rule->statuses.most - rule->statuses.least;
    return cv_call_may_recover(call) && (width > 99 || (width > 0 && status < 500));
}

/* A rate limit says nothing of what was asked for, so only a rule for 429 itself can excuse it. */
static const cv_rule *rule_for(const cv_fetch *fetch, int status) {
    const cv_rule *rule = cv_stream_rule(fetch->flow->stream, status);
    bool excuses = rule && rule->action != CV_RETRY && rule->action != CV_FAIL;
    return excuses && rule->statuses.least != 429 && cv_call_was_throttled(fetch->call) ? NULL
                                                                                        : rule;
}

static void judge(cv_fetch *fetch) {
    cv_reply *reply = cv_call_reply(fetch->call);
    int status = reply ? reply->status : 0;
    const cv_rule *rule = reply ? rule_for(fetch, status) : NULL;
    bool is_first = fetch->pager.at.pages == 0;
    if (status == 304 && fetch->conditional) {
        cv_buf_set(&fetch->validators, cv_buf_str(&fetch->flow->position));
        end(fetch, false);
    } else if (cv_pager_expects(&fetch->pager, status)) {
        cv_call *call = fetch->call;
        fetch->call = NULL;
        follow(fetch, cv_pager_feed_status(&fetch->pager, status, &fetch->failure), call);
        cv_call_free(call);
    } else if (retry_comes_first(fetch->call, rule, status) && cv_call_retry(fetch->call, NULL)) {
        return;
    } else if (!rule || rule->action == CV_RETRY || rule->action == CV_FAIL) {
        cv_fetch_fail(fetch, NULL);
    } else if (!is_first && (!cv_status_is_success(status) ||
                             (rule->action == CV_SKIP && cv_pager_is_owed_more(&fetch->pager)))) {
        cv_fetch_fail(fetch, "a later page failed, so the list is not whole");
    } else if (rule->action == CV_SKIP) {
        fetch->flow->books->skipped_inputs++;
        end(fetch, false);
    } else {
        use_reply(fetch, reply, rule);
    }
}

void cv_fetch_advance(cv_fetch *fetch) {
    cv_flow *flow = fetch->flow;
    bool is_oldest = flow->fetches.at[0] == fetch;
    while (fetch->phase == CV_FETCHING && cv_call_done(fetch->call) && !cv_run_halted(flow->run)) {
        /* The oldest takes one page at a time, so that its items are still in the CPU's cache. */
        if (is_oldest ? !STAILQ_EMPTY(&fetch->sheets) : flow->page_bytes > WAITING_PAGES_MAX_BYTES)
            return;
        judge(fetch);
    }
}
