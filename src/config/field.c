#include "config/field.h"

#include <ctype.h>

enum { LONGEST_WORD_COMPARED = 48 };

/* Levenshtein's, without regard to case. */
static size_t edit_distance(cv_str a, cv_str b) {
    a = cv_str_upto(a, LONGEST_WORD_COMPARED);
    b = cv_str_upto(b, LONGEST_WORD_COMPARED);
    size_t row[LONGEST_WORD_COMPARED + 1] = {0};
    for (size_t j = 0; j <= b.len; j++)
        row[j] = j;
    for (size_t i = 0; i < a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.len; j++) {
            size_t swap = diagonal + (tolower((uint8_t)a.ptr[i]) != tolower((uint8_t)b.ptr[j]));
            diagonal = row[j + 1];
            row[j + 1] = CV_MIN(swap, CV_MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[b.len];
}

bool cv_fail_unknown(cv_err *err, cv_pos pos, const char *what, const char *word,
                     const char *const *names, size_t count, size_t stride) {
    CV_AUTO(cv_buf) all = {0};
    const char *nearest = NULL;
    size_t least = CV_MAX(strlen(word) / 3, 2) + 1;
    for (size_t i = 0; i < count; i++) {
        const char *name = *(const char *const *)((const char *)names + i * stride);
        size_t distance = edit_distance(cv_str_of(word), cv_str_of(name));
        if (distance < least) {
            least = distance;
            nearest = name;
        }
        cv_buf_printf(&all, "%s%s", i ? ", " : "", name);
    }
    if (nearest)
        return cv_fail_at(err, pos, "unknown %s '%s'; did you mean '%s'?", what, word, nearest);
    return cv_fail_at(err, pos, "unknown %s '%s'; the known ones are: %s", what, word,
                      cv_buf_cstr(&all));
}

bool cv_expect(const cv_node *node, cv_node_kind kind, cv_err *err) {
    return node->kind == kind ||
           cv_fail_at(err, node->pos, "expected %s, found %s",
                      cv_node_kind_name(&(cv_node){.kind = kind}), cv_node_kind_name(node));
}

static bool apply_presets(cv_decoder *d, const cv_field *fields, void *out, cv_err *err) {
    for (const cv_field *field = fields; field->name; field++) {
        void *member = (char *)out + field->offset;
        cv_node preset = {.kind = CV_TEXT, .text = cv_str_of(field->preset), .key = field->name};
        if (field->decode == cv_as_struct && !apply_presets(d, field->detail, member, err))
            return false;
        if (field->preset && !field->decode(d, &preset, field, member, err))
            return false;
    }
    return true;
}

static bool decode_entry(cv_decoder *d, const cv_node *entry, const cv_field *fields, void *out,
                         cv_err *err) {
    const cv_field *field = fields;
    while (field->name && strcmp(field->name, entry->key) != 0)
        field++;
    if (!field->name)
        return cv_fail_unknown(err, entry->key_pos, "key", entry->key, &fields->name,
                               (size_t)(field - fields), sizeof *fields);
    return entry->kind == CV_NULL ||
           field->decode(d, entry, field, (char *)out + field->offset, err) ||
           cv_wrap(err, "%s", cv_node_label(entry));
}

bool cv_decode_over(cv_decoder *d, const cv_node *map, const cv_field *fields, void *out,
                    cv_err *err) {
    if (map && map->kind != CV_NULL && !cv_expect(map, CV_MAP, err))
        return false;
    CV_EACH (entry, map)
        if (!decode_entry(d, entry, fields, out, err))
            return false;
    for (const cv_field *field = fields; field->name; field++) {
        const cv_node *entry = cv_node_get(map, field->name);
        if (field->flags & CV_REQUIRED && (!entry || entry->kind == CV_NULL))
            return cv_fail_at(err, map ? map->key_pos : (cv_pos){0}, "'%s' is missing",
                              field->name);
    }
    return true;
}

bool cv_decode(cv_decoder *d, const cv_node *map, const cv_field *fields, void *out, cv_err *err) {
    return apply_presets(d, fields, out, err) && cv_decode_over(d, map, fields, out, err);
}

bool cv_as_struct(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                  cv_err *err) {
    return cv_decode_over(d, node, field->detail, out, err);
}

bool cv_decode_type(cv_decoder *d, const cv_node *map, const char *const *names, size_t *which,
                    cv_err *err) {
    const cv_node *type = cv_node_get(map, "type");
    unsigned choice = 0;
    if (!cv_expect(map, CV_MAP, err))
        return false;
    if (!type)
        return cv_fail_at(err, map->key_pos, "'type' is missing");
    if (!cv_as_choice(d, type, &(cv_field){.detail = names}, &choice, err))
        return cv_wrap(err, "type");
    *which = choice;
    return true;
}

const cv_node *cv_long_form(cv_decoder *d, const cv_node *node, const char *key) {
    if (node->kind == CV_MAP)
        return node;
    cv_node *map = cv_node_new(d->arena, CV_MAP, CV_STR(""), node->pos);
    cv_node_add(map, key, cv_node_copy(d->arena, node))->written_as = NULL;
    return map;
}
