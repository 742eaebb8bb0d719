/* Regular expressions. The pattern is the first argument and the text the second. */
#include "lang/go/regexp.h"
#include "lang/gotemplate/function.h"

enum { MATCH, FIND, FIND_ALL, SPLIT, REPLACE, REPLACE_LITERAL };

static cv_gt_value list_of(cv_gt_run *run, const cv_go_pieces *pieces) {
    cv_gt_value list = cv_gt_new_list(run, CV_GT_STRING_LIST);
    if (cv_gt_reserve(run, list.list, pieces->count))
        for (size_t i = 0; i < pieces->count; i++)
            cv_gt_push(run, list, cv_gt_string(pieces->at[i]));
    list.list->is_nil = !pieces->count;
    return list;
}

static bool use(const cv_gt_call *c, int action, cv_regex *regex, cv_gt_value *out, cv_err *err) {
    cv_str text = c->args[1].text;
    bool ok = false, found = false;
    if (action == MATCH || action == FIND) {
        ok = cv_regex_find(regex, text, 0, &found, err);
        *out = action == MATCH ? cv_gt_bool(found)
                               : cv_gt_string(found ? cv_regex_group(regex, 0).text : CV_STR(""));
    } else if (action == FIND_ALL || action == SPLIT) {
        /* No list could hold this many, so the search need not find more. */
        const uint64_t too_many = CV_GT_MAX_MEMORY_BYTES / sizeof(cv_gt_value) + 1;
        cv_go_pieces pieces = {0};
        ok = (action == SPLIT ? cv_go_regexp_split : cv_go_regexp_find_all)(
            regex, text, (int64_t)CV_MIN((uint64_t)c->args[2].integer, too_many), &pieces, err);
        *out = list_of(c->run, &pieces);
        free(pieces.at);
    } else {
        ok = cv_go_regexp_replace(regex, text, c->args[2].text, action == REPLACE,
                                  CV_GT_MAX_TEXT_BYTES, c->out, err);
        *out = cv_gt_result(c);
    }
    return ok;
}

static cv_gt_value apply(const cv_gt_call *c) {
    enum { COST = 1 << 14 }; /* so that a loop of slow searches soon meets the time limit */
    cv_regex *regex = NULL;
    cv_gt_value result = {0};
    cv_err err;
    cv_gt_work(c->run, COST);
    if (!cv_go_regexp_compile(&c->run->patterns, c->args[0].text, &regex, &err))
        return c->variant == MATCH && c->run->patterns.was_malformed
                   ? cv_gt_bool(false)
                   : cv_gt_fail(c->run, "%s", err.text);
    return use(c, c->variant & ~CV_GT_MUST, regex, &result, &err)
               ? result
               : cv_gt_fail(c->run, "%s", err.text);
}

static cv_gt_value quote(const cv_gt_call *c) {
    cv_go_regexp_quote(c->args[0].text, c->out);
    return cv_gt_result(c);
}

const cv_gt_function cv_gt_regex_functions[] = {
    {"regexMatch", apply, {ARG_STRING, ARG_STRING}, .variant = MATCH},
    {"mustRegexMatch", apply, {ARG_STRING, ARG_STRING}, .variant = MATCH | CV_GT_MUST},
    {"regexFind", apply, {ARG_STRING, ARG_STRING}, .variant = FIND, .also = "mustRegexFind"},
    {"regexFindAll",
     apply,
     {ARG_STRING, ARG_STRING, ARG_INT},
     .variant = FIND_ALL,
     .also = "mustRegexFindAll"},
    {"regexSplit",
     apply,
     {ARG_STRING, ARG_STRING, ARG_INT},
     .variant = SPLIT,
     .also = "mustRegexSplit"},
    {"regexReplaceAll",
     apply,
     {ARG_STRING, ARG_STRING, ARG_STRING},
     .variant = REPLACE,
     .also = "mustRegexReplaceAll"},
    {"regexReplaceAllLiteral",
     apply,
     {ARG_STRING, ARG_STRING, ARG_STRING},
     .variant = REPLACE_LITERAL,
     .also = "mustRegexReplaceAllLiteral"},
    {"regexQuoteMeta", quote, {ARG_STRING}},
    {0},
};
