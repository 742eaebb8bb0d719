/* regex.h: regular expressions over UTF-8, with bounded work. A regex remembers its last match, so
 * searching allocates nothing; use it from one thread. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"
#include "base/err.h"
#include "lang/limit.h"

/* The CPU time that a search may take, from cv_regex_find to its last cv_regex_next. */
#define CV_REGEX_BASE_TIME CV_LIMIT(CV_SECOND, 10 * CV_MILLISECOND)
#define CV_REGEX_TIME_PER_BYTE ((cv_nanos)1000)
#define CV_REGEX_MAX_MEMORY_BYTES (256 * CV_MIB)

/* The syntax is PCRE2's. \d, \w and \s are ASCII, as they are in Go and Java. */
enum {
    /* As in Go: '$' is only the very end, names may repeat, and cv_regex_next passes over an
     * empty match that touches the one before. */
    CV_REGEX_RE2 = 1,
    CV_REGEX_WHOLE = 2, /* a match must be all of the subject */
};

typedef struct cv_regex cv_regex;

/* On success the caller owns *out. The error has no position. */
bool cv_regex_compile(cv_str pattern, unsigned options, cv_regex **out, cv_err *err);
/* Accepts NULL, and fits cv_arena_defer. */
void cv_regex_free(void *regex);
cv_str cv_regex_pattern(const cv_regex *regex);

/* Finds the first match at or after offset. The regex borrows subject until the next call of
 * this. Fails past a limit, or if subject is not UTF-8. */
bool cv_regex_find(cv_regex *regex, cv_str subject, size_t offset, bool *found, cv_err *err);
/* Finds the match after the one that was just found. Unlike cv_regex_find, it does not read the
 * rest of the subject to check it, so this is the way to loop. */
bool cv_regex_next(cv_regex *regex, bool *found, cv_err *err);

/* Byte offsets in the subject. A group that took no part is not `matched`, and is empty. */
typedef struct {
    bool matched;
    size_t start, end;
    cv_str text;
} cv_capture;

/* Group 0 is the whole match, and is counted. */
size_t cv_regex_group_count(const cv_regex *regex);
/* Of the last match. Any number is safe to ask for. */
cv_capture cv_regex_group(const cv_regex *regex, size_t group);
/* The number of the first group with that name, or CV_NOT_FOUND. */
size_t cv_regex_group_named(const cv_regex *regex, cv_str name);

/* The latest patterns that were known only at run time. Zero is empty. */
typedef struct {
    cv_regex *slots[64];
    size_t next;
    /* Optional. Asked now and then in a long search, which fails on false. */
    bool (*may_go_on)(void *owner);
    void *owner;
    /* Optional. Appends a pattern as PCRE2 must be given it. */
    void (*respell)(cv_str pattern, cv_buf *out);
    /* After a failure: the pattern is wrong in any dialect, and not only beyond PCRE2. */
    bool was_malformed;
    void *stack; /* for backtracking; its patterns share it */
} cv_regex_cache;

/* *out is borrowed until the next call. */
bool cv_regex_cached(cv_regex_cache *cache, cv_str pattern, unsigned options, cv_regex **out,
                     cv_err *err);
void cv_regex_cache_drop(cv_regex_cache *cache);
