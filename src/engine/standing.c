/* Which dead letters still stand.
 *
 * A letter's record is missing from what its own pass has published, and from nothing else. If
 * that pass is replaced or never published, or the letter got ahead of the state, the record comes
 * again, and the letter would double it. So letters have ids, and the state lists those that stand.
 */
#include "engine/engine.h"

bool cv_flow_tracks_letters(const cv_flow *flow) {
    bool comes_again = flow->stream->mode == CV_LIVE
                           ? cv_flow_root(flow)->stream->incremental != NULL
                           : flow->group->resumable || flow->run->redrive;
    return flow->stream->on_error.dead_letter && comes_again &&
           cv_any_flow(flow, cv_flow_adds_rows);
}

void cv_flow_number_letter(cv_flow *flow) {
    if (!cv_state_is_kept(&flow->run->state) || !cv_flow_tracks_letters(flow))
        return;
    /* What a live flow's checkpoint covers is as good as published. */
    cv_ids *ids = flow->group->live ? &flow->standing : &flow->pass_letters;
    if (!flow->last_letter) {
        flow->last_letter = (int64_t)(cv_random() >> 12); /* few enough bits for any JSON reader */
        CV_PUSH(*ids, (cv_id_range){flow->last_letter + 1});
    }
    ids->at[ids->count - 1].last = ++flow->last_letter;
}

void cv_flow_stand_by_letters(cv_flow *flow, bool these_only) {
    if (these_only)
        flow->standing.count = 0;
    for (size_t i = 0; i < flow->pass_letters.count; i++)
        if (!flow->muted) /* or its own store may have the record */
            CV_PUSH(flow->standing, flow->pass_letters.at[i]);
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *a, const void *b) {
    const cv_id_range *left = a, *right = b;
    return (left->first > right->last) - (left->last < right->first);
}

void cv_ids_restore(cv_ids *ids, yyjson_val *saved) {
    yyjson_arr_iter pairs = yyjson_arr_iter_with(saved);
    while (yyjson_arr_iter_has_next(&pairs)) {
        int64_t first = cv_saved_int(yyjson_arr_iter_next(&pairs));
        CV_PUSH(*ids, (cv_id_range){first, cv_saved_int(yyjson_arr_iter_next(&pairs))});
    }
    if (ids->count)
        qsort(ids->at, ids->count, sizeof *ids->at, compare_ranges);
}

void cv_ids_save(const cv_ids *ids, const char *key, cv_buf *out) {
    if (!ids->count)
        return;
    cv_buf_addc(cv_save_key(out, key), '[');
    for (size_t i = 0; i < ids->count; i++) {
        cv_save_int(out, NULL, ids->at[i].first);
        cv_save_int(out, NULL, ids->at[i].last);
    }
    cv_buf_addc(out, ']');
}

bool cv_letter_is_stale(const cv_flow *flow, yyjson_val *letter) {
    int64_t id = cv_saved_int(cv_saved(letter, "id"));
    const cv_ids *ids = &flow->standing;
    return id && cv_flow_tracks_letters(flow) &&
           !(ids->count &&
             bsearch(&(cv_id_range){id, id}, ids->at, ids->count, sizeof *ids->at, compare_ranges));
}
