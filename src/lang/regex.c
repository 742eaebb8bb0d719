/* PCRE2 counts steps afresh from each starting point, and a scan over a run of characters as one,
 * so its own limit does not bound a search. Starting points are therefore tried a window at a time,
 * with a look at the clock between windows. Where one takes more than a few steps, its window is
 * tried again with a slower form of the pattern, which reports each step. */
#include "lang/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>

enum {
    FIRST_WINDOW_BYTES = 1024,
    QUICK_STEPS = 1000,
    STEPS_BETWEEN_CLOCKS = 1024,
    OUT_OF_TIME = PCRE2_ERROR_CALLOUT,
};

struct cv_regex {
    pcre2_code *code;
    pcre2_code *watched; /* made when first needed */
    pcre2_match_data *match;
    pcre2_match_context *limits;
    void *stack; /* made when a search first outgrows the default one, unless a cache has it */
    bool has_stack;
    const size_t *offsets;            /* in match: a start and an end for each group */
    cv_str pattern, spelled, subject; /* spelled is the pattern as PCRE2 is given it */
    unsigned options;
    uint32_t flags;
    bool needs_true_start; /* it is anchored, so a window's start would pass for the search's */
    int64_t steps;
    cv_nanos deadline;
    cv_regex_cache *cache; /* that holds it, or NULL */
};

static bool fail_with_code(cv_str pattern, int code, cv_err *err) {
    char message[128];
    if (code == PCRE2_ERROR_JIT_STACKLIMIT || code == PCRE2_ERROR_HEAPLIMIT)
        snprintf(message, sizeof message, "the search needs more than the limit of %zu MiB",
                 CV_REGEX_MAX_MEMORY_BYTES / CV_MIB);
    else
        pcre2_get_error_message(code, (PCRE2_UCHAR *)message, sizeof message);
    return cv_fail(err, "regular expression '%.*s': %s", CV_FMT(cv_str_upto(pattern, 200)),
                   code == OUT_OF_TIME ? "the search takes too long" : message);
}

static bool is_malformed(cv_str pattern, int fault) {
    if (fault == PCRE2_ERROR_QUANTIFIER_INVALID) /* Go lets (?i) repeat what precedes it */
        return !cv_str_has(pattern, "(?");
    return fault == PCRE2_ERROR_END_BACKSLASH || fault == PCRE2_ERROR_MISSING_SQUARE_BRACKET ||
           fault == PCRE2_ERROR_MISSING_CLOSING_PARENTHESIS ||
           fault == PCRE2_ERROR_UNMATCHED_CLOSING_PARENTHESIS ||
           fault == PCRE2_ERROR_CLASS_RANGE_ORDER || fault == PCRE2_ERROR_QUANTIFIER_OUT_OF_ORDER;
}

static pcre2_code *compile(cv_str pattern, uint32_t flags, int *fault) {
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)(pattern.len ? pattern.ptr : ""), pattern.len,
                                     flags, fault, &(PCRE2_SIZE){0}, NULL);
    if (code)
        pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where it cannot, PCRE2 interprets */
    return code;
}

static cv_regex *create(cv_str pattern, cv_str spelled, unsigned options, int *fault) {
    uint32_t flags = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_USE_OFFSET_LIMIT;
    if (options & CV_REGEX_RE2)
        flags |= PCRE2_DOLLAR_ENDONLY | PCRE2_DUPNAMES | PCRE2_ALT_CIRCUMFLEX;
    if (options & CV_REGEX_WHOLE)
        flags |= PCRE2_ANCHORED | PCRE2_ENDANCHORED;
    if (cv_str_has(spelled, "\\P")) /* or PCRE2 10.42 would not backtrack in \PL+\PN */
        flags |= PCRE2_NO_AUTO_POSSESS;
    pcre2_code *code = compile(spelled, flags, fault);
    if (!code)
        return NULL;
    uint32_t implied = 0;
    pcre2_pattern_info(code, PCRE2_INFO_ALLOPTIONS, &implied);

    cv_regex *regex = CV_NEW(cv_regex);
    regex->code = code;
    regex->match = cv_allocated(pcre2_match_data_create_from_pattern(code, NULL));
    regex->offsets = pcre2_get_ovector_pointer(regex->match);
    regex->limits = cv_allocated(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(regex->limits, QUICK_STEPS);
    pcre2_set_heap_limit(regex->limits, CV_REGEX_MAX_MEMORY_BYTES / CV_KIB);
    regex->pattern = (cv_str){cv_str_dup(pattern), pattern.len};
    regex->spelled = (cv_str){cv_str_dup(spelled), spelled.len};
    regex->options = options;
    regex->flags = flags;
    regex->needs_true_start = implied & PCRE2_ANCHORED || cv_str_has(pattern, "\\G");
    return regex;
}

bool cv_regex_compile(cv_str pattern, unsigned options, cv_regex **out, cv_err *err) {
    int fault;
    cv_regex *regex = create(pattern, pattern, options, &fault);
    if (!regex)
        return fail_with_code(pattern, fault, err);
    *out = regex;
    return true;
}

void cv_regex_free(void *regex) {
    cv_regex *self = regex;
    if (!self)
        return;
    pcre2_jit_stack_free(self->stack);
    pcre2_match_context_free(self->limits);
    pcre2_match_data_free(self->match);
    pcre2_code_free(self->watched);
    pcre2_code_free(self->code);
    free((char *)self->pattern.ptr);
    free((char *)self->spelled.ptr);
    free(self);
}

cv_str cv_regex_pattern(const cv_regex *regex) {
    return regex->pattern;
}

/* The first call starts the clock, so a short search never reads it. */
static bool is_out_of_time(cv_regex *regex) {
    const cv_regex_cache *cache = regex->cache;
    if (cache && cache->may_go_on && !cache->may_go_on(cache->owner))
        return true;
    cv_nanos now = cv_cpu_now();
    if (!regex->deadline)
        regex->deadline =
            now + CV_REGEX_BASE_TIME + CV_REGEX_TIME_PER_BYTE * (cv_nanos)regex->subject.len;
    return now > regex->deadline;
}

static int count_step(pcre2_callout_block *unused, void *context) {
    cv_regex *regex = context;
    return ++regex->steps % STEPS_BETWEEN_CLOCKS == 0 && is_out_of_time(regex) ? OUT_OF_TIME : 0;
}

static size_t after_character(cv_str text, size_t offset) {
    do
        offset++;
    while (offset < text.len && (text.ptr[offset] & 0xC0) == 0x80);
    return offset;
}

static int run(cv_regex *regex, const pcre2_code *code, size_t offset, uint32_t flags) {
    int result = pcre2_match(code, (PCRE2_SPTR)regex->subject.ptr, regex->subject.len, offset,
                             flags, regex->match, regex->limits);
    if (result != PCRE2_ERROR_JIT_STACKLIMIT || regex->has_stack)
        return result;
    void **stack = regex->cache ? &regex->cache->stack : &regex->stack;
    if (!*stack)
        *stack = cv_allocated(pcre2_jit_stack_create(CV_MIB, CV_REGEX_MAX_MEMORY_BYTES, NULL));
    pcre2_jit_stack_assign(regex->limits, NULL, *stack);
    regex->has_stack = true;
    return run(regex, code, offset, flags);
}

static int run_watched(cv_regex *regex, size_t offset) {
    int result = 0;
    if (!regex->watched)
        regex->watched = compile(regex->spelled, regex->flags | PCRE2_AUTO_CALLOUT, &result);
    if (!regex->watched)
        return PCRE2_ERROR_MATCHLIMIT; /* with callouts, the pattern is too large */
    pcre2_set_callout(regex->limits, count_step, regex);
    pcre2_set_match_limit(regex->limits, UINT32_MAX);
    result = run(regex, regex->watched, offset, PCRE2_NO_UTF_CHECK);
    pcre2_set_match_limit(regex->limits, QUICK_STEPS);
    return result;
}

static int run_in_windows(cv_regex *regex, size_t offset, uint32_t flags) {
    for (size_t start = offset;; flags = PCRE2_NO_UTF_CHECK) {
        size_t width = FIRST_WINDOW_BYTES + (start - offset) / 4;
        bool is_last = regex->needs_true_start || width >= regex->subject.len - start;
        size_t end = is_last ? PCRE2_UNSET : after_character(regex->subject, start + width);
        pcre2_set_offset_limit(regex->limits, end);
        int result = run(regex, regex->code, start, flags);
        if (result == PCRE2_ERROR_MATCHLIMIT)
            result = run_watched(regex, start);
        if (result != PCRE2_ERROR_NOMATCH || is_last)
            return result;
        if (is_out_of_time(regex))
            return OUT_OF_TIME;
        start = end;
    }
}

static bool search(cv_regex *regex, size_t offset, uint32_t flags, bool *found, cv_err *err) {
    *found = false;
    if (offset > regex->subject.len)
        return true;
    int result = count_step(NULL, regex) ? OUT_OF_TIME : run_in_windows(regex, offset, flags);
    *found = result >= 0;
    return *found || result == PCRE2_ERROR_NOMATCH || fail_with_code(regex->pattern, result, err);
}

bool cv_regex_find(cv_regex *regex, cv_str subject, size_t offset, bool *found, cv_err *err) {
    regex->subject = subject.ptr ? subject : CV_STR("");
    regex->deadline = regex->steps = 0;
    return search(regex, offset, 0, found, err);
}

bool cv_regex_next(cv_regex *regex, bool *found, cv_err *err) {
    size_t end = regex->offsets[1];
    if (regex->offsets[0] < end) {
        if (!search(regex, end, PCRE2_NO_UTF_CHECK, found, err))
            return false;
        if (!*found || regex->offsets[1] > end || !(regex->options & CV_REGEX_RE2))
            return true;
    }
    return search(regex, after_character(regex->subject, end), PCRE2_NO_UTF_CHECK, found, err);
}

size_t cv_regex_group_count(const cv_regex *regex) {
    return pcre2_get_ovector_count(regex->match);
}

cv_capture cv_regex_group(const cv_regex *regex, size_t group) {
    if (group >= cv_regex_group_count(regex) || regex->offsets[2 * group] == PCRE2_UNSET)
        return (cv_capture){.text = CV_STR("")};
    size_t start = regex->offsets[2 * group], end = regex->offsets[2 * group + 1];
    return (cv_capture){true, start, end, {regex->subject.ptr + start, end - start}};
}

size_t cv_regex_group_named(const cv_regex *regex, cv_str name) {
    uint32_t count = 0, entry_size = 0;
    PCRE2_SPTR entry = NULL; /* a big-endian number of two bytes, then the name */
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &entry);
    for (; count; count--, entry += entry_size)
        if (cv_str_is(name, (const char *)entry + 2))
            return (size_t)entry[0] << 8 | entry[1];
    return CV_NOT_FOUND;
}

bool cv_regex_cached(cv_regex_cache *cache, cv_str pattern, unsigned options, cv_regex **out,
                     cv_err *err) {
    for (size_t i = 0; i < CV_COUNT(cache->slots) && cache->slots[i]; i++) {
        if (cache->slots[i]->options == options && cv_str_eq(cache->slots[i]->pattern, pattern)) {
            *out = cache->slots[i];
            return true;
        }
    }
    CV_AUTO(cv_buf) spelled = {0};
    if (cache->respell)
        cache->respell(pattern, &spelled);
    else
        cv_buf_add(&spelled, pattern);
    int fault;
    cv_regex *regex = create(pattern, cv_buf_str(&spelled), options, &fault);
    if (!regex) {
        cache->was_malformed = is_malformed(pattern, fault);
        return fail_with_code(pattern, fault, err);
    }
    cv_regex **oldest = &cache->slots[cache->next++ % CV_COUNT(cache->slots)];
    cv_regex_free(*oldest);
    *oldest = *out = regex;
    regex->cache = cache;
    return true;
}

void cv_regex_cache_drop(cv_regex_cache *cache) {
    for (size_t i = 0; i < CV_COUNT(cache->slots); i++)
        cv_regex_free(cache->slots[i]);
    pcre2_jit_stack_free(cache->stack);
    *cache = (cv_regex_cache){0};
}
