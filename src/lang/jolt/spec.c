#include "lang/jolt/spec.h"

/* Up to this many literals, comparing each is quicker than a hash. */
enum { FEW_LITERALS = 8 };

static size_t find_star(cv_str text, bool has_escapes) {
    return has_escapes ? cv_jolt_find_mark(text, "*")
                       : CV_MIN(cv_str_find(text, CV_STR("*")), text.len);
}

static void read_stars(jolt_compiler *c, cv_str text, bool has_escapes, jolt_rule *out) {
    for (cv_str rest = text; find_star(rest, has_escapes) < rest.len; out->stars++)
        rest = cv_str_from(rest, find_star(rest, has_escapes) + 1);
    out->kind = out->stars == 0 ? JOLT_LITERAL : text.len == 1 ? JOLT_ANY : JOLT_PATTERN;
    out->pieces = CV_ARENA_ARRAY(c->arena, cv_str, out->stars + 1);
    out->captures = CV_ARENA_ARRAY(c->arena, cv_str, out->stars);
    for (size_t i = 0; i <= out->stars; i++) {
        cv_str piece = cv_str_upto(text, find_star(text, has_escapes));
        out->pieces[i] = has_escapes ? cv_jolt_unescape(c->arena, piece) : piece;
        text = cv_str_from(text, piece.len + 1);
    }
}

bool cv_jolt_read_plain_key(jolt_compiler *c, cv_str text, jolt_rule *out) {
    out->name = text;
    read_stars(c, text, false, out);
    return true;
}

static bool has_mark(cv_str text, const char *marks) {
    return cv_jolt_find_mark(text, marks) < text.len;
}

static bool misplaced(jolt_compiler *c, cv_str text, const char *marks) {
    char mark = text.ptr[cv_jolt_find_mark(text, marks)];
    return jolt_refuse(c, "a key cannot have '%c' as in '%.*s'; \\%c is the character", mark,
                       CV_FMT(text), mark);
}

static bool read_position(jolt_compiler *c, cv_str text, jolt_rule *out) {
    out->kind = JOLT_POSITION;
    size_t index;
    if (!cv_str_ends(text, "]") ||
        !cv_jolt_read_index((cv_str){text.ptr + 1, text.len - 2}, &index))
        return misplaced(c, text, "[");
    out->name = cv_str_of(cv_arena_printf(c->arena, "%zu", index));
    return true;
}

static bool read_constant(jolt_compiler *c, cv_str text, jolt_rule *out) {
    out->kind = JOLT_CONSTANT;
    bool enclosed = cv_str_starts(text, "#(");
    if (text.ptr[0] != '#' || text.len == 1 || (enclosed && !cv_str_ends(text, ")")))
        return misplaced(c, text, "#");
    out->name = cv_str_from(cv_str_upto(out->name, out->name.len - enclosed), 1 + enclosed);
    return true;
}

bool cv_jolt_read_key(jolt_compiler *c, cv_str text, jolt_rule *out) {
    out->name = cv_jolt_unescape(c->arena, text);
    if (cv_str_starts(text, "@")) {
        out->kind = text.len == 1 ? JOLT_SELF : JOLT_LOOKED_UP;
        return text.len == 1 || cv_jolt_parse_lookup(c, text, &out->tokens);
    }
    if (cv_str_starts(text, "$")) {
        out->kind = JOLT_KEY_OF;
        return cv_jolt_parse_reference(c, text, &out->tokens);
    }
    if (cv_str_starts(text, "["))
        return read_position(c, text, out);
    if (has_mark(text, "@$["))
        return misplaced(c, text, "@$[");
    if (has_mark(text, "&")) {
        out->kind = JOLT_TEMPLATE;
        return has_mark(text, "*") ? misplaced(c, text, "*")
                                   : cv_jolt_parse_template(c, text, &out->tokens);
    }
    if (has_mark(text, "#") && !has_mark(text, "*"))
        return read_constant(c, text, out);
    read_stars(c, text, true, out);
    return true;
}

static void spell_tokens(const jolt_token *tokens, cv_buf *out) {
    for (const jolt_token *token = tokens; token; token = token->next) {
        if (token->kind == JOLT_TEXT)
            cv_buf_add(out, token->text);
        else
            cv_buf_printf(out, "&(%zu,%zu)", token->up, token->capture);
        for (const jolt_part *part = token->path; part; part = part->next) {
            cv_buf_printf(out, ".%d.%zu.%.*s", part->kind, part->index, CV_FMT(part->key));
            spell_tokens(part->tokens, out);
        }
    }
}

/* Gives "&", "&0" and "&(0,0)" one name, which also decides their order. */
static void normalize_name(jolt_compiler *c, jolt_rule *rule) {
    if (!rule->tokens)
        return;
    CV_AUTO(cv_buf) name = {0};
    spell_tokens(rule->tokens, &name);
    rule->name = (cv_str){cv_arena_str(c->arena, cv_buf_str(&name)), name.len};
}

static int compare_computed(const void *left, const void *right) {
    const jolt_rule *a = *(jolt_rule *const *)left, *b = *(jolt_rule *const *)right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (CV_MIN(a->stars, 3) != CV_MIN(b->stars, 3))
        return a->stars > b->stars ? -1 : 1;
    if (a->name.len != b->name.len)
        return a->name.len > b->name.len ? -1 : 1;
    return cv_jolt_compare_text(a->name, b->name);
}

/* A mapping that is being read. */
typedef struct {
    jolt_compiler *c;
    const jolt_grammar *grammar;
    jolt_spec *spec;
    cv_table seen;
} reader;

static void reader_drop(reader *r) {
    cv_table_drop(&r->seen);
}

static void add_literal(jolt_spec *spec, jolt_rule *rule) {
    uint64_t hash = cv_hash(rule->name, 0), *earlier = cv_table_find(&spec->by_name, hash);
    if (earlier) {
        jolt_rule *first = spec->literals.at[*earlier];
        rule->twin = first->twin;
        first->twin = rule;
        return;
    }
    cv_table_put(&spec->by_name, hash, spec->literals.count);
    spec->literals.at[spec->literals.count++] = rule;
}

static bool add_rule(reader *r, cv_str text, bool is_alternative, jolt_spec *below) {
    jolt_compiler *c = r->c;
    jolt_rule *rule = CV_ARENA_NEW(c->arena, jolt_rule);
    *rule = (jolt_rule){.index = CV_NOT_FOUND, .spec = below};
    if (!r->grammar->read_key(c, text, rule))
        return false;
    if ((rule->kind == JOLT_SELF || rule->kind == JOLT_KEY_OF) && !below->is_leaf)
        return jolt_refuse(c, "'%.*s' cannot have keys below it", CV_FMT(text));
    normalize_name(c, rule);
    cv_jolt_read_index(rule->name, &rule->index);
    if (!cv_table_put(&r->seen, cv_hash(rule->name, rule->kind), 0) && !r->grammar->allows_repeats)
        return jolt_refuse(c, "'%.*s' is another spelling of an earlier key", CV_FMT(text));

    jolt_rules *rules = rule->kind >= JOLT_SELF ? &r->spec->specials : &r->spec->computed;
    if ((rule->kind == JOLT_LITERAL || rule->kind == JOLT_POSITION) &&
        !(is_alternative && r->grammar->keeps_order))
        add_literal(r->spec, rule);
    else
        rules->at[rules->count++] = rule;
    return true;
}

static bool read_entry(reader *r, const cv_node *entry) {
    jolt_compiler *c = r->c;
    jolt_spec *below = NULL;
    c->pos = entry->pos;
    if (entry->kind == CV_MAP && (entry->count || r->grammar->empty != JOLT_EMPTY_IS_LEAF)) {
        if (!cv_jolt_read_spec(c, r->grammar, entry, &below))
            return false;
    } else {
        below = CV_ARENA_NEW(c->arena, jolt_spec);
        below->is_leaf = true;
        if (!r->grammar->read_leaf(c, entry, below))
            return false;
    }
    c->pos = entry->key_pos;
    cv_str key = cv_str_of(entry->key), rest = key;
    do {
        size_t len = r->grammar->has_alternatives ? cv_jolt_find_mark(rest, "|") : rest.len;
        if (!add_rule(r, cv_str_upto(rest, len), len < key.len, below))
            return false;
        rest = cv_str_from(rest, len + 1);
    } while (rest.len);
    return true;
}

static void drop_table(void *table) {
    cv_table_drop(table);
}

static jolt_spec *new_spec(cv_arena *arena, const cv_node *map) {
    size_t most_rules = map->count;
    CV_EACH (entry, map)
        for (const char *at = entry->key; *at; at++)
            most_rules += *at == '|';
    jolt_spec *spec = CV_ARENA_NEW(arena, jolt_spec);
    spec->literals.at = CV_ARENA_ARRAY(arena, jolt_rule *, most_rules);
    spec->computed.at = CV_ARENA_ARRAY(arena, jolt_rule *, most_rules);
    spec->specials.at = CV_ARENA_ARRAY(arena, jolt_rule *, most_rules);
    cv_arena_defer(arena, drop_table, &spec->by_name);
    return spec;
}

bool cv_jolt_read_spec(jolt_compiler *c, const jolt_grammar *grammar, const cv_node *map,
                       jolt_spec **out) {
    if (map->count == 0 && grammar->empty == JOLT_EMPTY_IS_REFUSED)
        return cv_fail_at(c->err, map->pos, "{} has no keys to match");
    CV_AUTO(reader) r = {c, grammar, new_spec(c->arena, map)};
    CV_EACH (entry, map)
        if (!read_entry(&r, entry))
            return false;
    if (!grammar->keeps_order)
        qsort(r.spec->computed.at, r.spec->computed.count, sizeof(jolt_rule *), compare_computed);
    *out = r.spec;
    c->pos = map->pos;
    return !grammar->finish || grammar->finish(c, r.spec);
}

const jolt_rule *cv_jolt_literal(const jolt_spec *spec, cv_str key) {
    size_t at = 0, end = spec->literals.count;
    if (end > FEW_LITERALS) {
        const uint64_t *found = cv_table_find(&spec->by_name, cv_hash(key, 0));
        at = found ? *found : end;
        end = CV_MIN(at + 1, end);
    }
    for (; at < end; at++)
        if (jolt_same_key(spec->literals.at[at]->name, key))
            return spec->literals.at[at];
    return NULL;
}

static size_t first_character_length(cv_str text) {
    size_t len = 1;
    while (len < text.len && (text.ptr[len] & 0xC0) == 0x80)
        len++;
    return len;
}

/* Taking each piece at its earliest place leaves the most for the rest, so there is no going back.
 */
bool cv_jolt_fits(const jolt_rule *rule, cv_str key, bool stars_may_be_empty) {
    if (rule->stars == 0)
        return jolt_same_key(rule->name, key);
    if (rule->kind == JOLT_ANY) {
        rule->captures[0] = key;
        return true;
    }
    cv_str prefix = rule->pieces[0], suffix = rule->pieces[rule->stars];
    if (key.len < prefix.len + suffix.len ||
        !jolt_same_key((cv_str){key.ptr, prefix.len}, prefix) ||
        !jolt_same_key((cv_str){key.ptr + key.len - suffix.len, suffix.len}, suffix))
        return false;
    cv_str rest = {key.ptr + prefix.len, key.len - prefix.len - suffix.len};
    for (size_t i = 1; i < rule->stars; i++) {
        size_t least = stars_may_be_empty ? 0 : first_character_length(rest);
        size_t more = cv_str_find(cv_str_from(rest, least), rule->pieces[i]);
        if (more == CV_NOT_FOUND)
            return false;
        rule->captures[i - 1] = cv_str_upto(rest, least + more);
        rest = cv_str_from(rest, least + more + rule->pieces[i].len);
    }
    rule->captures[rule->stars - 1] = rest;
    return rest.len || stars_may_be_empty;
}

const jolt_rule *cv_jolt_computed(jolt_run *run, const jolt_spec *spec, cv_str key,
                                  const jolt_level *level, bool stars_may_be_empty) {
    for (size_t i = 0; i < spec->computed.count; i++) {
        const jolt_rule *rule = spec->computed.at[i];
        cv_str wanted;
        if (rule->kind == JOLT_TEMPLATE
                ? cv_jolt_expand(run, rule->tokens, level, &wanted) && jolt_same_key(wanted, key)
                : cv_jolt_fits(rule, key, stars_may_be_empty))
            return rule;
    }
    return NULL;
}
