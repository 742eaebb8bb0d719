#include "config/document.h"

#include "base/encode.h"
#include "base/table.h"
#include "codec/json.h"
#include "codec/yaml.h"

/* JSON has a reader of its own: libyaml refuses some of it (surrogate pairs), and is far slower.
 * After a parse in place each string and number points into the text, which gives its place. */
typedef struct {
    cv_arena *arena;
    const char *parsed; /* the scribbled copy of rest's text */
    cv_source rest;     /* the text from the last place found */
    size_t offset;
} json_reader;

static cv_pos place_of(json_reader *r, yyjson_val *value) {
    if (yyjson_is_str(value) || cv_json_is_number(value)) {
        size_t step = (size_t)(value->uni.str - r->parsed) - r->offset;
        r->rest.start = cv_source_pos(&r->rest, step);
        r->rest.text = cv_str_from(r->rest.text, step);
        r->offset += step;
    }
    return r->rest.start;
}

static cv_node *new_node(json_reader *r, yyjson_val *value) {
    cv_pos pos = place_of(r, value);
    if (yyjson_is_bool(value))
        return cv_node_new(r->arena, CV_BOOL, cv_str_of(yyjson_is_true(value) ? "true" : "false"),
                           pos);
    cv_node_kind kind = yyjson_is_obj(value)    ? CV_MAP
                        : yyjson_is_arr(value)  ? CV_LIST
                        : yyjson_is_str(value)  ? CV_TEXT
                        : yyjson_is_null(value) ? CV_NULL
                                                : CV_NUMBER;
    return cv_node_new(r->arena, kind, cv_json_str(value), pos);
}

static bool read_json(json_reader *r, yyjson_val *value, cv_node **out, cv_err *err) {
    cv_node *node = *out = new_node(r, value), *child = NULL;
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (!read_json(r, item, &child, err))
            return false;
        cv_node_add(node, NULL, child);
    }
    CV_AUTO(cv_table) keys = {0};
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        cv_pos key_pos = place_of(r, key);
        key_pos.column--; /* its opening quote */
        if (!cv_table_put(&keys, cv_hash(cv_json_str(key), 0), 0))
            return cv_fail_at(err, key_pos, "the key '%.*s' stands twice",
                              CV_FMT(cv_json_str(key)));
        if (!read_json(r, yyjson_obj_iter_get_val(key), &child, err))
            return false;
        cv_node_add(node, cv_arena_str(r->arena, cv_json_str(key)), child)->key_pos = key_pos;
    }
    if (node->kind == CV_MAP && node->child)
        node->pos = node->key_pos = node->child->key_pos;
    return true;
}

bool cv_document_parse(cv_arena *arena, const char *file, cv_str text, cv_node **documents,
                       cv_err *err) {
    text = cv_without_bom(text);
    cv_pos top = {file, 1, 1};
    cv_node *list = cv_node_new(arena, CV_LIST, CV_STR(""), top), *root = NULL;
    CV_AUTO(cv_buf) copy = {0};
    CV_AUTO(cv_json) json = {0};
    cv_buf_add(&copy, text);
    if (cv_json_parse_in_place(&json, &copy, err)) {
        json_reader r = {.arena = arena, .parsed = copy.ptr, .rest = {.text = text, .start = top}};
        if (!read_json(&r, json.root, &root, err))
            return false;
        cv_node_add(list, NULL, root);
    } else {
        if (!cv_yaml_parse(arena, file, text, &root, err))
            return false;
        for (cv_node *document = root->child, *next; document; document = next) {
            next = document->next;
            if (document->kind != CV_NULL)
                cv_node_add(list, NULL, document);
        }
    }
    if (!list->child)
        return cv_fail_at(err, top, "the file is empty");
    *documents = list;
    return true;
}
