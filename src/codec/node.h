/* node.h: a YAML or JSON document as a tree in which every value knows its place.
 * Config files are read into it, and dialects build native pipelines out of it. */
#pragma once

#include "base/err.h"

typedef enum { CV_NULL, CV_BOOL, CV_NUMBER, CV_TEXT, CV_LIST, CV_MAP } cv_node_kind;

typedef struct cv_node cv_node;
struct cv_node {
    cv_node_kind kind;
    uint32_t indent;        /* of a block scalar's lines */
    cv_str text;            /* a scalar as written, followed by a NUL */
    const char *key;        /* in a mapping */
    const char *written_as; /* the key in the user's file, where a dialect has renamed it */
    cv_pos pos, key_pos;    /* pos is where the text starts, inside any quotes */
    cv_node *child, *last, *next;
    size_t count;
};

// NOLINTBEGIN(bugprone-macro-parentheses): item is a name to declare
#define CV_EACH(item, parent)                                                                      \
    for (const cv_node *item = cv_node_first(parent); item; item = item->next)
// NOLINTEND(bugprone-macro-parentheses)

/* These three accept NULL. */
static inline const cv_node *cv_node_first(const cv_node *parent) {
    return parent ? parent->child : NULL;
}
const cv_node *cv_node_get(const cv_node *map, const char *key);
/* A scalar's text; NULL for null, a list or a mapping. */
const char *cv_node_text(const cv_node *node);

bool cv_node_is_true(const cv_node *node);
/* The key as the user wrote it. */
const char *cv_node_label(const cv_node *node);
cv_source cv_node_source(const cv_node *node);
/* "a list", "a mapping"...: for messages. */
const char *cv_node_kind_name(const cv_node *node);

/* Nodes live in the arena, and text is copied into it. Keys are borrowed. */
cv_node *cv_node_new(cv_arena *arena, cv_node_kind kind, cv_str text, cv_pos pos);
/* key is NULL in a list. Returns child. */
cv_node *cv_node_add(cv_node *parent, const char *key, cv_node *child);
/* Adds a new node, at its parent's place. text is NULL for a list or mapping. */
cv_node *cv_node_put(cv_arena *arena, cv_node *parent, const char *key, cv_node_kind kind,
                     const char *text);
/* Deep. Adding the copy under another key keeps the old one as written_as. */
cv_node *cv_node_copy(cv_arena *arena, const cv_node *node);
/* YAML 1.1's merge: replaces merged, an entry of node, with the entries of the mapping or list of
 * mappings that it holds. Keys that node already has win. */
void cv_node_merge(cv_arena *arena, cv_node *node, const cv_node *merged);

/* Compact JSON. Numbers keep their text where JSON allows it; .inf and .nan are null. */
void cv_node_write_json(const cv_node *node, cv_buf *out);
