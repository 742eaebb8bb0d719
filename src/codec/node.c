#include "codec/node.h"

#include "codec/json.h"

#include <ctype.h>

const cv_node *cv_node_get(const cv_node *map, const char *key) {
    CV_EACH (entry, map)
        if (entry->key && strcmp(entry->key, key) == 0)
            return entry;
    return NULL;
}

const char *cv_node_text(const cv_node *node) {
    return node && node->kind != CV_NULL && node->kind < CV_LIST ? node->text.ptr : NULL;
}

bool cv_node_is_true(const cv_node *node) {
    return node && node->kind == CV_BOOL && cv_str_is_nocase(node->text, "true");
}

const char *cv_node_label(const cv_node *node) {
    return node->written_as ? node->written_as : node->key;
}

cv_source cv_node_source(const cv_node *node) {
    return (cv_source){node->text, node->pos, node->indent};
}

const char *cv_node_kind_name(const cv_node *node) {
    static const char *const names[] = {"nothing", "a boolean", "a number",
                                        "text",    "a list",    "a mapping"};
    return names[node->kind];
}

cv_node *cv_node_new(cv_arena *arena, cv_node_kind kind, cv_str text, cv_pos pos) {
    cv_node *node = CV_ARENA_NEW(arena, cv_node);
    node->kind = kind;
    node->text = text.len ? (cv_str){cv_arena_str(arena, text), text.len} : CV_STR("");
    node->pos = node->key_pos = pos;
    return node;
}

cv_node *cv_node_add(cv_node *parent, const char *key, cv_node *child) {
    child->written_as = cv_node_label(child);
    child->key = key;
    child->next = NULL;
    *(parent->last ? &parent->last->next : &parent->child) = child;
    parent->last = child;
    parent->count++;
    return child;
}

cv_node *cv_node_put(cv_arena *arena, cv_node *parent, const char *key, cv_node_kind kind,
                     const char *text) {
    return cv_node_add(parent, key, cv_node_new(arena, kind, cv_str_of(text), parent->pos));
}

cv_node *cv_node_copy(cv_arena *arena, const cv_node *node) {
    cv_node *copy = CV_ARENA_NEW(arena, cv_node);
    *copy = *node;
    copy->child = copy->last = copy->next = NULL;
    copy->count = 0;
    CV_EACH (child, node)
        cv_node_add(copy, child->key, cv_node_copy(arena, child));
    return copy;
}

static void merge_mapping(cv_arena *arena, cv_node *into, const cv_node *from) {
    CV_EACH (entry, from->kind == CV_MAP ? from : NULL)
        if (!cv_node_get(into, entry->key))
            cv_node_add(into, entry->key, cv_node_copy(arena, entry));
}

void cv_node_merge(cv_arena *arena, cv_node *node, const cv_node *merged) {
    cv_node *entry = node->child;
    node->child = node->last = NULL;
    node->count = 0;
    for (cv_node *next; entry; entry = next) {
        next = entry->next;
        if (entry != merged)
            cv_node_add(node, entry->key, entry);
    }
    merge_mapping(arena, node, merged);
    CV_EACH (item, merged->kind == CV_LIST ? merged : NULL)
        merge_mapping(arena, node, item);
}

/* YAML also allows 0x1F, 0o17, 0b11, +1, .5 and 5. */
static void write_number(cv_str text, cv_buf *out) {
    if (cv_json_is_number_text(text)) {
        cv_buf_add(out, text);
        return;
    }
    const char *at = text.ptr + (text.ptr[0] == '-' || text.ptr[0] == '+');
    if (at[0] == '.' && !isdigit((unsigned char)at[1])) {
        cv_buf_adds(out, "null");
        return;
    }
    if (text.ptr[0] == '-')
        cv_buf_addc(out, '-');
    if (at[0] == '0' && at[1] && strchr("xob", at[1])) {
        cv_buf_printf(out, "%llu",
                      strtoull(at + 2, NULL,
                               at[1] == 'x'   ? 16
                               : at[1] == 'o' ? 8
                                              : 2));
        return;
    }
    while (at[0] == '0' && isdigit((unsigned char)at[1]))
        at++;
    if (at[0] == '.')
        cv_buf_addc(out, '0');
    for (; *at; at++) {
        cv_buf_addc(out, *at);
        if (*at == '.' && !isdigit((unsigned char)at[1]))
            cv_buf_addc(out, '0');
    }
}

void cv_node_write_json(const cv_node *node, cv_buf *out) {
    switch (node->kind) {
    case CV_NULL:
        cv_buf_adds(out, "null");
        return;
    case CV_BOOL:
        cv_buf_adds(out, cv_node_is_true(node) ? "true" : "false");
        return;
    case CV_NUMBER:
        write_number(node->text, out);
        return;
    case CV_TEXT:
        cv_json_write_string(out, node->text);
        return;
    case CV_LIST:
    case CV_MAP:
        cv_buf_addc(out, node->kind == CV_MAP ? '{' : '[');
        CV_EACH (child, node) {
            if (node->kind == CV_MAP)
                cv_json_write_key(out, cv_str_of(child->key));
            else
                cv_json_write_comma(out);
            cv_node_write_json(child, out);
        }
        cv_buf_addc(out, node->kind == CV_MAP ? '}' : ']');
    }
}
