/* regexp.h: searching, splitting and replacing as Go's regexp package does them.
 * Matches and pieces borrow from their text. Use a pattern from one thread. */
#pragma once

#include "base/err.h"

typedef struct cv_go_regexp cv_go_regexp;

/* The pattern lives until the arena is reset or dropped. */
bool cv_go_regexp_compile(cv_arena *arena, cv_str pattern, cv_go_regexp **out, cv_err *err);

/* The last few patterns, so that one used for each record is compiled once. Zero is empty. */
enum { CV_GO_REGEXP_CACHE_SIZE = 32 };
typedef struct {
    struct {
        cv_arena arena;
        cv_str pattern;
        cv_go_regexp *regexp;
    } slots[CV_GO_REGEXP_CACHE_SIZE];
    size_t next;
} cv_go_regexp_cache;

/* *out is valid until the next call. */
bool cv_go_regexp_cached(cv_go_regexp_cache *cache, cv_str pattern, cv_go_regexp **out,
                         cv_err *err);
void cv_go_regexp_cache_drop(cv_go_regexp_cache *cache);

/* A walk over the matches that do not overlap. Fill in regexp and text, and zero the rest. */
typedef struct {
    cv_go_regexp *regexp;
    cv_str text;
    size_t start, end; /* of the match in hand */
    size_t from, count;
    bool failed; /* err says why: the search was too costly */
} cv_go_matches;

/* False at the end, and on failure. */
bool cv_go_next_match(cv_go_matches *matches, cv_err *err);
/* Not counting group 0, the whole match. */
size_t cv_go_regexp_group_count(const cv_go_regexp *regexp);
/* Offsets of a group of the match in hand, until the pattern's next use. False if unused. */
bool cv_go_match_group(const cv_go_matches *matches, size_t group, size_t *start, size_t *end);

/* Appends text with every match replaced. With expand, $1, ${name} and $$ are read in `with`.
 * Fails once out is past max_len. */
bool cv_go_regexp_replace(cv_go_regexp *regexp, cv_str text, cv_str with, bool expand,
                          size_t max_len, cv_buf *out, cv_err *err);

/* Release with free(pieces.at). */
typedef CV_VEC(cv_str) cv_go_pieces;
/* Adds at most limit pieces; a negative limit is none. */
bool cv_go_regexp_split(cv_go_regexp *regexp, cv_str text, int64_t limit, cv_go_pieces *out,
                        cv_err *err);
void cv_go_regexp_quote(cv_str text, cv_buf *out);
