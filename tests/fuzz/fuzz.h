/* fuzz.h: what the targets share. An input is one or more parts, with "§" between them. */
#pragma once

#include "codec/batch.h"
#include "codec/json.h"

#include <stdio.h>
#include <sys/socket.h>

#define CHECK(condition)                                                                           \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

typedef struct {
    cv_arena arena;
    cv_str rest;
    uint64_t dice; /* the same for the same input */
    cv_json json;
    cv_buf out;
    cv_err err;
} fuzz_case;

static void fuzz(fuzz_case *c);

/* Takes the place of libc's, also for the libraries. */
int socket(int domain, int type, int protocol) {
    fputs("a parser tried to open a socket\n", stderr);
    abort();
}

/* In a block of its exact size, so that reading past it is a finding. */
static inline cv_str fenced(fuzz_case *c, cv_str text) {
    char *copy = cv_realloc(NULL, text.len);
    cv_arena_defer(&c->arena, free, copy);
    return (cv_str){memcpy(copy, text.ptr, text.len), text.len};
}

static inline cv_str next_part(fuzz_case *c) {
    cv_str mark = CV_STR("§"), part = cv_str_upto(c->rest, cv_str_find(c->rest, mark));
    c->rest = cv_str_from(c->rest, part.len + mark.len);
    return fenced(c, part);
}

/* Where the part is not JSON, a value with something of every kind. */
static inline yyjson_val *next_json(fuzz_case *c) {
    cv_str usual = CV_STR("{\"a\":[1,-2.50,\"é\",null,{\"b\":true},[]],\"b\":{\"a\":\"x y\","
                          "\"c\":1e400},\"n\":-9223372036854775808,\"s\":\"\"}");
    CHECK(cv_json_parse(&c->json, next_part(c), &c->err) ||
          cv_json_parse(&c->json, usual, &c->err));
    return c->json.root;
}

/* Takes all of *rest, or else a few bytes of it. */
static inline cv_str next_chunk(fuzz_case *c, cv_str *rest, bool whole) {
    c->dice = c->dice * 6364136223846793005U + 1;
    cv_str chunk = cv_str_upto(*rest, whole ? rest->len : 1 + (c->dice >> 33) % 12);
    *rest = cv_str_from(*rest, chunk.len);
    return fenced(c, chunk);
}

static inline bool is_json(cv_str text) {
    CV_AUTO(cv_json) json = {0};
    return cv_json_parse(&json, text, &(cv_err){0});
}

static inline bool same_bytes(const cv_buf *a, const cv_buf *b) {
    return cv_str_eq(cv_buf_str(a), cv_buf_str(b));
}

static inline void check_records_are_json(const cv_batch *batch) {
    for (size_t i = 0; i < batch->records.count; i++)
        CHECK(is_json(cv_batch_record(batch, i)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_case c = {.rest = {(const char *)data, size}};
    c.dice = cv_hash(c.rest, 0);
    fuzz(&c);
    cv_arena_drop(&c.arena);
    cv_json_drop(&c.json);
    cv_buf_drop(&c.out);
    return 0;
}
