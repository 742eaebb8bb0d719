/* refs.h: the files of an OpenAPI document, and the $refs between them.
 *
 * Documents are large and little of them is used, so they stay parsed JSON. The line of a value is
 * worked out only for an error. */
#pragma once

#include "base/table.h"
#include "codec/json.h"
#include "codec/node.h"

enum {
    CV_REFS_MAX_FILES = 10000,
    CV_REFS_MAX_HOPS = 64, /* from one $ref straight to another */
};

/* Zero, with an arena, is empty. */
typedef struct {
    cv_arena *arena;
    CV_VEC(struct cv_ref_file *) files;
    cv_table by_path, targets;
} cv_refs;

/* Reads a JSON or YAML file, once. */
bool cv_refs_open(cv_refs *refs, const char *path, yyjson_val **root, cv_err *err);
/* The same for a document that stands inside another file. */
bool cv_refs_adopt(cv_refs *refs, const cv_node *node, yyjson_val **root, cv_err *err);
/* Resolves every $ref of the first file, and those that they lead to. None is fetched. */
bool cv_refs_resolve(cv_refs *refs, cv_err *err);
/* What a $ref leads to in one step; NULL for any other value. */
yyjson_val *cv_refs_target(const cv_refs *refs, yyjson_val *value);
/* What it leads to in the end; any other value is itself. */
yyjson_val *cv_refs_follow(const cv_refs *refs, yyjson_val *value);

/* A value as a node, which knows its place. If its file has changed since, the node is null. */
const cv_node *cv_refs_node(cv_refs *refs, yyjson_val *value);
void cv_refs_drop(cv_refs *refs);

/* A key for tables of things that are known by their address. */
static inline uint64_t cv_address_key(const void *address) {
    return cv_hash((cv_str){(const char *)&address, sizeof address}, 0);
}

/* A member's text, which ends in a NUL; NULL if it is not text. */
static inline const char *cv_member_text(yyjson_val *object, const char *key) {
    return yyjson_get_str(yyjson_obj_get(object, key));
}

static inline bool cv_member_is_true(yyjson_val *object, const char *key) {
    return yyjson_is_true(yyjson_obj_get(object, key));
}

// NOLINTBEGIN(bugprone-macro-parentheses): these take names to declare
/* Each accepts NULL, and passes over a value of another kind. A key's value is key + 1. */
#define CV_EACH_KEY(key, object)                                                                   \
    for (yyjson_val *key = cv_first_of(object, YYJSON_TYPE_OBJ),                                   \
                    *key##_end = key ? unsafe_yyjson_get_next(key - 1) : NULL;                     \
         key != key##_end; key = unsafe_yyjson_get_next(key + 1))
#define CV_EACH_ITEM(item, array)                                                                  \
    for (yyjson_val *item = cv_first_of(array, YYJSON_TYPE_ARR),                                   \
                    *item##_end = item ? unsafe_yyjson_get_next(item - 1) : NULL;                  \
         item != item##_end; item = unsafe_yyjson_get_next(item))
// NOLINTEND(bugprone-macro-parentheses)

static inline yyjson_val *cv_first_of(yyjson_val *container, yyjson_type type) {
    return yyjson_get_type(container) == type ? container + 1 : NULL;
}
