/* page_parts.h: what the files behind page.h share. */
#pragma once

#include "engine/page.h"
#include "items/rows.h"
#include "items/xml.h"

/* A larger body is read a slice at a time, where its format and the items path allow. */
#define CV_PAGE_HUGE_BYTES (2 * CV_MIB)
/* The limits where they do not. */
#define CV_PAGE_WHOLE_MAX_BYTES CV_RECORD_MAX_BYTES
#define CV_PAGE_YAML_MAX_BYTES (16 * CV_MIB)

/* A run of items on disk, as JSON with commas between them, or as JSON Lines. */
typedef struct {
    uint64_t offset, size;
    size_t first; /* the index of its first item */
} cv_slice;

/* A parsed text, and the items in it. */
typedef struct {
    cv_buf text;
    cv_json json;
    cv_matches items;
} cv_parsed;

struct cv_page {
    cv_page_facts facts;
    cv_spool *body;     /* the caller's, or else unwrapped */
    cv_spool unwrapped; /* inflated, or in UTF-8 */
    cv_parsed document; /* of a huge page, its outline */
    yyjson_val text_item;
    CV_VEC(cv_slice) slices; /* none unless it is huge */
    const cv_spool *sliced;  /* body, or else converted */
    cv_spool converted;
    cv_parsed slice;
    size_t given; /* calls of cv_page_next */
};

/* Goes through a spool. Start with {spool}. */
typedef struct {
    const cv_spool *spool;
    uint64_t offset;
    cv_str bytes;
    bool last;
    cv_buf buffer;
} cv_chunks;

bool cv_chunks_next(cv_chunks *chunks, cv_err *err);
void cv_chunks_drop(cv_chunks *chunks);

/* Chooses the format. Leaves page->body inflated and in UTF-8. */
bool cv_page_unwrap(cv_page *page, const cv_page_hints *hints, cv_err *err);
/* Checks the body, and gives the page its document and, if it is huge, its slices. */
bool cv_page_decode(cv_page *page, const cv_page_hints *hints, cv_err *err);
bool cv_page_load_slice(const cv_page *page, size_t index, cv_parsed *out, cv_err *err);
