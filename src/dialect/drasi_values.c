#include "dialect/drasi.h"

#include <ctype.h>

bool cv_drasi_same_key(const char *written, cv_str name) {
    for (size_t at = 0;; at++, written++) {
        at += at < name.len && name.ptr[at] == '_';
        written += *written == '_';
        if (at >= name.len || name.ptr[at] == '*')
            return !*written;
        if (tolower((unsigned char)*written) != tolower((unsigned char)name.ptr[at]))
            return false;
    }
}

const cv_node *cv_drasi_get(const cv_node *map, const char *name) {
    CV_EACH (entry, map)
        if (entry->key && entry->kind != CV_NULL && cv_drasi_same_key(entry->key, cv_str_of(name)))
            return entry;
    return NULL;
}

bool cv_drasi_missing(const cv_node *map, const char *name, cv_err *err) {
    return cv_fail_at(err, map->key_pos, "'%s' is missing", name);
}

void cv_drasi_warn_unknown(cv_decoder *d, const cv_node *map, const char *keys) {
    CV_EACH (entry, map) {
        bool known = !entry->key;
        for (cv_str rest = cv_str_of(keys); rest.len && !known;)
            known = cv_drasi_same_key(entry->key, cv_str_cut(&rest, ' '));
        if (known)
            continue;
        cv_err warning;
        cv_err_set(&warning, entry->key_pos, "the key '%s' is unknown, and is ignored", entry->key);
        cv_say_err(d->log, CV_LOG_WARNING, &warning);
    }
}

/* Only a whole value is a reference. */
static bool is_reference(cv_str text) {
    CV_AUTO(cv_buf) before = {0};
    cv_reference reference;
    return cv_next_reference(&text, &before, &reference) && before.len == 0 && text.len == 0;
}

static bool spell_reference(cv_decoder *d, const cv_node *map, cv_node **out, cv_err *err) {
    cv_str kind = cv_str_of(cv_node_text(cv_node_get(map, "kind")));
    const char *name = cv_node_text(cv_node_get(map, "name")),
               *fallback = cv_node_text(cv_node_get(map, "default"));
    if ((!cv_str_is(kind, "EnvironmentVariable") && !cv_str_is(kind, "Secret")) || !name)
        return cv_fail_at(err, map->pos,
                          "expected a value, or {kind: EnvironmentVariable or Secret, name: NAME}");
    const char *value = cv_variable(d->variables, cv_str_of(name));
    if (cv_str_is(kind, "Secret"))
        cv_secrets_add(&d->log->secrets, cv_str_of(value));
    if (fallback && strchr(fallback, '}')) { /* no ${NAME:-fallback} can spell this one */
        if (!value) {
            *out = NULL;
            return true;
        }
        fallback = NULL;
    }
    const char *text = cv_arena_printf(d->arena, "${%s%s%s}", name, fallback ? ":-" : "",
                                       fallback ? fallback : "");
    if (!is_reference(cv_str_of(text)))
        return cv_fail_at(err, map->pos, "'%s' cannot be the name of a variable", name);
    *out = cv_node_new(d->arena, CV_TEXT, cv_str_of(text), map->pos);
    return true;
}

static bool spell(cv_decoder *d, const cv_node *node, bool for_template, cv_node **out,
                  cv_err *err) {
    if (node->kind == CV_MAP) {
        if (!spell_reference(d, node, out, err))
            return false;
        if (!*out)
            *out = cv_literal_copy(d->arena, cv_node_get(node, "default"), for_template);
    } else if (node->kind == CV_LIST) {
        *out = cv_node_new(d->arena, CV_LIST, CV_STR(""), node->pos);
        CV_EACH (item, node)
            if (!cv_drasi_put_value(d, item, NULL, for_template, *out, err))
                return false;
    } else {
        *out = is_reference(node->text) ? cv_node_copy(d->arena, node)
                                        : cv_literal_copy(d->arena, node, for_template);
    }
    (*out)->key = node->key;
    (*out)->key_pos = node->key_pos;
    return true;
}

bool cv_drasi_resolve(cv_decoder *d, const cv_node *node, cv_str *value, cv_err *err) {
    cv_node *spelled = NULL;
    cv_source source = {0};
    if (!spell(d, node, false, &spelled, err) || !cv_decode_scalar(d, spelled, 0, &source, err))
        return false;
    *value = source.text;
    return true;
}

bool cv_drasi_put_value(cv_decoder *d, const cv_node *node, const char *key, bool for_template,
                        cv_node *out, cv_err *err) {
    cv_node *spelled = NULL;
    if (!spell(d, node, for_template, &spelled, err))
        return false;
    cv_node_add(out, key, spelled);
    return true;
}

bool cv_drasi_carry(cv_decoder *d, const cv_node *map, const char *keys, bool for_template,
                    cv_node *out, cv_err *err) {
    for (cv_str rest = cv_str_of(keys); rest.len;) {
        cv_str listed = cv_str_cut(&rest, ' ');
        bool required = cv_str_ends(listed, "*");
        const char *key = cv_arena_str(d->arena, cv_str_upto(listed, listed.len - required));
        const cv_node *node = cv_drasi_get(map, key);
        if (!node && required)
            return cv_drasi_missing(map, key, err);
        if (node && !cv_drasi_put_value(d, node, key, for_template, out, err))
            return cv_wrap(err, "%s", node->key);
    }
    return true;
}
