/* Hands a fetch's items on, and saves how far that has come. */
#include "engine/fetch.h"

static yyjson_val *response_of(void *context) {
    cv_sheet *sheet = context;
    return cv_response_build(cv_call_reply(sheet->call),
                             sheet->page ? cv_page_about(sheet->page)->root : NULL,
                             &sheet->response);
}

static void stop_fetching(cv_fetch *fetch, cv_sheet *last) {
    for (cv_sheet *later; (later = STAILQ_NEXT(last, link));) {
        STAILQ_REMOVE(&fetch->sheets, later, cv_sheet, link);
        fetch->flow->page_bytes -= later->bytes;
        if (fetch->latest == later)
            fetch->latest = NULL;
        cv_sheet_free(later);
    }
    last->is_last = true;
    fetch->phase = CV_FETCHED;
}

/* Returns whether the whole sheet has been handled. */
static bool give_sheet(cv_fetch *fetch, cv_sheet *sheet) {
    cv_flow *flow = fetch->flow;
    cv_run *run = flow->run;
    if (!sheet->serial)
        sheet->serial = ++flow->sheets_given;
    cv_scope scope = {.input = fetch->input.root,
                      .page = sheet->serial,
                      .response = response_of,
                      .reply = sheet,
                      .head = cv_call_reply(sheet->call)};
    bool raw = sheet->page && cv_page_about(sheet->page)->raw;
    if (!sheet->page &&
        sheet->rule->has_own_steps) { /* its steps may want just the status and headers */
        yyjson_val nothing = cv_json_null();
        scope.item = &nothing;
        cv_flow_handle(flow, sheet->rule, NULL, &scope, false);
    }
    cv_admission admission = CV_ITEM_NEW;
    for (; sheet->handled < sheet->slice_start + sheet->slice_count; sheet->handled++) {
        if (cv_run_halted(run) || flow->failed ||
            (flow->children.count && !cv_flow_has_room(flow, true)))
            return false;
        scope.index = sheet->handled;
        scope.item = sheet->slice[sheet->handled - sheet->slice_start];
        admission = cv_flow_handle(flow, sheet->rule,
                                   sheet->rule->statuses.least / 100 == 2 ? fetch->cursor : NULL,
                                   &scope, raw);
    }
    if (sheet->slice_start + sheet->slice_count <
        sheet->count) { /* a huge page: let the loop turn */
        sheet->slice_start += sheet->slice_count;
        if (!cv_page_next(sheet->page, &sheet->slice, &sheet->slice_count, &fetch->failure))
            cv_run_break(run, &fetch->failure);
        cv_run_wake_at(run, 0);
        return false;
    }
    if (admission == CV_ITEM_PASSED_BY && flow->stream->incremental->newest_first)
        stop_fetching(fetch, sheet);
    return true;
}

/* Under page numbers, rows that are added to a short page are on no later one, and the cursor
 * would pass them. So a later try asks for that page again, to see that it has not changed. */
static void note_if_short(cv_fetch *fetch, cv_sheet *sheet) {
    const cv_paging *paging = fetch->pager.config;
    const cv_place *before = &fetch->written;
    int64_t full = before->pages ? before->largest_count : paging->page_size;
    bool is_short = paging->type == CV_PAGE_NUMBER && fetch->cursor && !sheet->is_last &&
                    (!full || (int64_t)sheet->count < full);
    fetch->short_page.count = is_short ? sheet->count : 0;
    if (!fetch->short_page.count)
        return;
    cv_place_copy(&fetch->short_page.before, before);
    fetch->short_page.print = cv_page_checksum(sheet->page);
}

bool cv_fetch_give_items(cv_fetch *fetch) {
    cv_flow *flow = fetch->flow;
    for (cv_sheet *sheet; cv_fetch_advance(fetch), (sheet = STAILQ_FIRST(&fetch->sheets));) {
        if (!cv_flow_has_room(flow, sheet->handled > 0))
            return false;
        bool whole = give_sheet(fetch, sheet);
        cv_flow_drain(flow);
        flow->run->unsaved = true;
        if (!whole)
            return false;
        note_if_short(fetch, sheet);
        if (sheet->is_last && fetch->phase == CV_FETCH_FAILED && sheet->count) {
            /* A good page with a bad link: the next try asks for it again, and skips its items. */
            fetch->skip = sheet->count;
            fetch->skip_print = cv_page_checksum(sheet->page);
        } else {
            cv_place_copy(&fetch->written, &sheet->after);
        }
        STAILQ_REMOVE_HEAD(&fetch->sheets, link);
        flow->page_bytes -= sheet->bytes;
        sheet->is_spent = true;
        if (sheet != fetch->latest)
            cv_sheet_free(sheet);
        /* Replies can come as fast as they are taken, and checkpoints need the loop to turn. */
        if (fetch->phase == CV_FETCHING && !fetch->prefetch.calls.count &&
            cv_call_done(fetch->call)) {
            cv_run_wake_at(flow->run, 0);
            return false;
        }
    }
    return fetch->phase != CV_FETCHING;
}

#define PLACE_NUMBER(name)                                                                         \
    { #name, offsetof(cv_place, name) }
static const struct {
    const char *key;
    size_t offset; /* of 64 bits */
} place_numbers[] = {
    PLACE_NUMBER(number),        PLACE_NUMBER(pages),       PLACE_NUMBER(received),
    PLACE_NUMBER(total),         PLACE_NUMBER(total_pages), PLACE_NUMBER(last_count),
    PLACE_NUMBER(largest_count), PLACE_NUMBER(first_print), PLACE_NUMBER(last_print),
    PLACE_NUMBER(second_item),   PLACE_NUMBER(last_item),   PLACE_NUMBER(doubts),
};

void cv_fetch_save_progress(cv_fetch *fetch, cv_buf *out) {
    const cv_place *place = &fetch->written;
    cv_sheet *sheet = STAILQ_FIRST(&fetch->sheets);
    size_t skip = fetch->skip;
    uint64_t skip_print = fetch->skip_print;
    if (sheet && sheet->handled) {
        if (!sheet->print)
            sheet->print = cv_page_checksum(sheet->page);
        skip = sheet->handled;
        skip_print = sheet->print;
    } else if (fetch->short_page.count) {
        place = &fetch->short_page.before;
        skip = fetch->short_page.count;
        skip_print = fetch->short_page.print;
    }
    if (!place->pages && !skip)
        return;
    cv_buf_addc(out, '{');
    cv_save_int(out, "settings", (int64_t)fetch->flow->stream->paging_print);
    for (size_t i = 0; i < CV_COUNT(place_numbers); i++)
        cv_save_int(out, place_numbers[i].key,
                    *(const int64_t *)((const char *)place + place_numbers[i].offset));
    cv_save_int(out, "more_promised", place->more_promised);
    cv_save_int(out, "token_is_number", place->token_is_number);
    CV_AUTO(cv_buf) token = {0};
    cv_secrets_hide(&fetch->flow->run->log->secrets, cv_buf_str(&place->token), &token);
    cv_save_text(out, "token", cv_buf_str(&token));
    cv_save_int(out, "skip", (int64_t)skip);
    cv_save_int(out, "skip_print", (int64_t)skip_print);
    if (fetch->cursor)
        cv_cursor_save_progress(fetch->cursor, cv_save_key(out, "cursor"));
    cv_buf_addc(out, '}');
}

bool cv_fetch_load_progress(cv_fetch *fetch, yyjson_val *progress) {
    cv_place *place = &fetch->pager.at;
    if (cv_saved_int(cv_saved(progress, "settings")) !=
            (int64_t)fetch->flow->stream->paging_print ||
        !cv_secrets_reveal(&fetch->flow->run->log->secrets,
                           cv_json_str(cv_saved(progress, "token")), &place->token)) {
        place->token.len = 0;
        cv_flow_lose_place(fetch->flow);
        return false;
    }
    for (size_t i = 0; i < CV_COUNT(place_numbers); i++)
        *(int64_t *)((char *)place + place_numbers[i].offset) =
            cv_saved_int(cv_saved(progress, place_numbers[i].key));
    place->more_promised = cv_saved_int(cv_saved(progress, "more_promised"));
    place->token_is_number = cv_saved_int(cv_saved(progress, "token_is_number"));
    fetch->skip = (size_t)cv_saved_int(cv_saved(progress, "skip"));
    fetch->skip_print = (uint64_t)cv_saved_int(cv_saved(progress, "skip_print"));
    return true;
}
