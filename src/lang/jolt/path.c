#include "lang/jolt/path.h"

#include <math.h>

static bool out_of_reach(jolt_run *run, const jolt_token *token, const char *what) {
    if (!token->lenient)
        cv_jolt_fail(run, token->pos, "'%.*s' refers to a %s that is not there",
                     CV_FMT(token->text), what);
    return false;
}

static const jolt_level *climb(jolt_run *run, const jolt_token *token, const jolt_level *level) {
    for (size_t up = token->up; up && level; up--)
        level = level->up;
    if (!level)
        out_of_reach(run, token, "level");
    return level;
}

static bool key_from_value(jolt_run *run, yyjson_val *value, cv_str *out) {
    if (jolt_is_null(value) || yyjson_is_ctn(value))
        return false;
    double number; /* Java cuts off a fraction */
    if (cv_json_is_number(value) && !cv_jolt_is_whole(cv_json_str(value)) &&
        cv_str_to_double(cv_json_str(value), &number) && fabs(number) < 0x1p63)
        *out = cv_jolt_digits(run, (int64_t)number);
    else
        *out = cv_jolt_text_of(run, value);
    return true;
}

static bool expand_one(jolt_run *run, const jolt_token *token, const jolt_level *level,
                       cv_str *out) {
    if (token->kind == JOLT_LOOKUP)
        return key_from_value(run, cv_jolt_look_up(run, token, level), out);
    if (!(level = climb(run, token, level)))
        return false;
    const jolt_match *match = level->match;
    if (token->capture > match->capture_count)
        return out_of_reach(run, token, "star");
    if (token->kind == JOLT_TEXT)
        *out = token->text;
    else if (token->kind == JOLT_MATCH_COUNT)
        *out = cv_jolt_digits(run, (int64_t)match->matches_below);
    else
        *out = token->capture ? match->captures[token->capture - 1] : match->key;
    return true;
}

bool cv_jolt_expand(jolt_run *run, const jolt_token *tokens, const jolt_level *level, cv_str *out) {
    if (!tokens->next)
        return expand_one(run, tokens, level, out);
    run->text.len = 0; /* text and references, which alone come several to a key, leave it be */
    for (const jolt_token *token = tokens; token; token = token->next) {
        if (!expand_one(run, token, level, out))
            return false;
        cv_buf_add(&run->text, *out);
    }
    *out = cv_jolt_keep(run, cv_buf_str(&run->text));
    return true;
}

bool cv_jolt_resolve(jolt_run *run, jolt_part *part, const jolt_level *level) {
    return !part->tokens ||
           (cv_jolt_expand(run, part->tokens, level, &part->key) &&
            (part->kind == JOLT_KEY || cv_jolt_read_index(part->key, &part->index)));
}

yyjson_val *cv_jolt_follow(jolt_run *run, jolt_part *path, yyjson_val *from,
                           const jolt_level *level) {
    for (jolt_part *part = path; part && from; part = part->next) {
        if (part->kind == JOLT_APPEND || !cv_jolt_resolve(run, part, level))
            return NULL;
        from = part->kind == JOLT_KEY ? cv_jolt_get(run, from, part->key)
                                      : cv_jolt_element(run, from, part->index);
    }
    return from;
}

yyjson_val *cv_jolt_look_up(jolt_run *run, const jolt_token *lookup, const jolt_level *level) {
    const jolt_level *start = climb(run, lookup, level);
    return start ? cv_jolt_follow(run, lookup->path, *start->slot, level) : NULL;
}

yyjson_val **cv_jolt_look_up_slot(jolt_run *run, const jolt_token *lookup,
                                  const jolt_level *level) {
    if (!cv_jolt_look_up(run, lookup, level))
        return NULL;
    yyjson_val **slot = climb(run, lookup, level)->slot;
    for (const jolt_part *part = lookup->path; part; part = part->next) {
        jolt_box *box = cv_jolt_open(run, slot);
        slot = part->kind == JOLT_KEY ? cv_jolt_find(run, box, part->key)
                                      : &box->at[part->index].value;
    }
    return slot;
}
