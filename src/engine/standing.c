/* Which dead letters still stand.
 *
 * A letter's record is missing from what its own pass has published, and from nothing else. Once
 * that pass is replaced, or if it never was published, another brings the same records, and the
 * letter would double them. So a letter names its pass, and the state lists those that stand. */
#include "engine/engine.h"

bool cv_flow_tracks_letters(const cv_flow *flow) {
    return flow->stream->on_error.dead_letter && flow->stream->mode != CV_LIVE &&
           (flow->group->resumable || flow->run->redrive) && cv_any_flow(flow, cv_flow_adds_rows);
}

void cv_flow_name_pass(cv_flow *flow) {
    if (!flow->pass_name && cv_state_is_kept(&flow->run->state) && cv_flow_tracks_letters(flow))
        flow->pass_name = (int64_t)(cv_random() >> 11) | 1; /* few enough bits for any reader */
}

static int compare_names(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

void cv_flow_restore_standing(cv_flow *flow, yyjson_val *names) {
    yyjson_arr_iter list = yyjson_arr_iter_with(names);
    while (yyjson_arr_iter_has_next(&list))
        CV_PUSH(flow->standing, cv_saved_int(yyjson_arr_iter_next(&list)));
    if (flow->standing.count)
        qsort(flow->standing.at, flow->standing.count, sizeof *flow->standing.at, compare_names);
}

void cv_flow_save_standing(const cv_flow *flow, cv_buf *out) {
    if (!flow->standing.count)
        return;
    cv_buf_addc(cv_save_key(out, "standing"), '[');
    for (size_t i = 0; i < flow->standing.count; i++)
        cv_save_int(out, NULL, flow->standing.at[i]);
    cv_buf_addc(out, ']');
}

void cv_flow_stand_by_letters(cv_flow *flow, bool these_only) {
    if (these_only)
        flow->standing.count = 0;
    if (flow->pass_name && !flow->muted) /* its own store may have the record */
        CV_PUSH(flow->standing, flow->pass_name);
}

bool cv_letter_is_stale(const cv_flow *flow, yyjson_val *letter) {
    int64_t name = cv_saved_int(cv_saved(letter, "pass"));
    return name && cv_flow_tracks_letters(flow) &&
           !(flow->standing.count &&
             bsearch(&name, flow->standing.at, flow->standing.count, sizeof name, compare_names));
}
