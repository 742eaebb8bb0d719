/* shift: walks the input along the spec, and writes what it finds into a new document. */
#include "lang/jolt/spec.h"

/* A leaf's detail. */
typedef struct {
    size_t count;
    jolt_part *paths[];
} targets;

typedef struct {
    jolt_run *run;
    bool fluvio;
    yyjson_val *output;
} shifter;

static bool read_key(jolt_compiler *c, cv_str text, jolt_rule *out) {
    return cv_jolt_read_key(c, text, out) &&
           (out->kind != JOLT_POSITION ||
            jolt_refuse(c, "an index is matched as \"%.*s\", with no brackets", CV_FMT(out->name)));
}

static bool add_target(jolt_compiler *c, const cv_node *node, targets *out) {
    c->pos = node->pos;
    if (node->kind != CV_TEXT)
        return jolt_refuse(c, "expected a path to write to, found %s", cv_node_kind_name(node));
    return cv_jolt_parse_path(c, node->text, &out->paths[out->count++]);
}

static bool read_leaf(jolt_compiler *c, const cv_node *node, jolt_spec *out) {
    out->detail = cv_arena_alloc(c->arena, sizeof(targets) + (node->count + 1) * sizeof(void *));
    CV_EACH (path, node)
        if (!add_target(c, path, out->detail))
            return false;
    return node->kind == CV_NULL || node->kind == CV_LIST || add_target(c, node, out->detail);
}

/* Literals can go first only where no computed key could want one of their keys. */
static bool choose_order(jolt_compiler *c, jolt_spec *spec) {
    spec->in_input_order = c->options.flavor == CV_JOLT_FLUVIO;
    for (size_t i = 0; i < spec->computed.count; i++) {
        const jolt_rule *rule = spec->computed.at[i];
        spec->in_input_order |= rule->kind == JOLT_TEMPLATE;
        for (size_t j = 0; j < spec->literals.count && !spec->in_input_order; j++)
            spec->in_input_order = cv_jolt_fits(rule, spec->literals.at[j]->name, false);
    }
    return true;
}

static bool compile(jolt_compiler *c, const jolt_operation *self, const cv_node *spec, void **out) {
    bool fluvio = c->options.flavor == CV_JOLT_FLUVIO;
    jolt_grammar grammar = {read_key,
                            read_leaf,
                            choose_order,
                            .has_alternatives = true,
                            .allows_repeats = fluvio,
                            .keeps_order = fluvio,
                            .empty = fluvio ? JOLT_EMPTY_IS_ALLOWED : JOLT_EMPTY_IS_REFUSED};
    c->lenient = false;
    return cv_jolt_read_spec(c, &grammar, spec, (jolt_spec **)out);
}

/* The slot that part names in *slot, or NULL where something else is in the way. */
static yyjson_val **enter(shifter *s, const jolt_part *part, yyjson_val **slot) {
    enum { FIRST_CAPACITY = 6 };
    yyjson_type type = part->kind == JOLT_KEY ? YYJSON_TYPE_OBJ : YYJSON_TYPE_ARR;
    if (yyjson_get_type(*slot) != type) {
        if (!jolt_is_null(*slot) && !s->fluvio)
            return NULL;
        bool wraps = !jolt_is_null(*slot) && type == YYJSON_TYPE_ARR;
        *slot = wraps ? &cv_jolt_wrap(s->run, *slot)->head
                      : &cv_jolt_new(s->run, type, FIRST_CAPACITY)->head;
    }
    jolt_box *box = cv_jolt_open(s->run, slot);
    if (part->kind == JOLT_KEY)
        return cv_jolt_slot(s->run, box, part->key);
    size_t index = part->kind == JOLT_APPEND ? box->count : part->index;
    return cv_jolt_pad(s->run, box, index + 1) ? &box->at[index].value : NULL;
}

static void write_to(shifter *s, jolt_part *path, yyjson_val *value, const jolt_level *level) {
    for (jolt_part *part = path; part; part = part->next)
        if (part->tokens && !cv_jolt_resolve(s->run, part, level))
            return;
    yyjson_val **slot = &s->output;
    for (const jolt_part *part = path; part; part = part->next)
        if (!(slot = enter(s, part, slot)))
            return;
    value = cv_jolt_copy(s->run, value);
    if (jolt_is_null(*slot)) {
        *slot = value;
        return;
    }
    if (!yyjson_is_arr(*slot))
        *slot = &cv_jolt_wrap(s->run, *slot)->head;
    cv_jolt_add(s->run, cv_jolt_open(s->run, slot), CV_STR(""), value);
}

static void write_all(shifter *s, const targets *to, yyjson_val *value, const jolt_level *level) {
    for (size_t i = 0; i < to->count && !s->run->failed; i++)
        write_to(s, to->paths[i], value, level);
}

static void walk(shifter *s, const jolt_spec *spec, const jolt_level *level);

static void take(shifter *s, const jolt_rule *rule, cv_str key, yyjson_val *value,
                 const jolt_level *up) {
    if (!rule || !value || s->run->failed)
        return;
    jolt_match match = jolt_match_of(rule, key);
    jolt_level level = {up, &match, &value};
    if (rule->spec->is_leaf)
        write_all(s, rule->spec->detail, value, &level);
    else
        walk(s, rule->spec, &level);
    up->match->matches_below++;
}

/* A lookup stands for the key above it, where '$' and '#' stand for their own text. */
static void take_special(shifter *s, const jolt_rule *rule, const jolt_level *up) {
    jolt_match own = {rule->name};
    jolt_level level = {up, up->match, up->slot};
    yyjson_val *value = *up->slot;
    if (rule->kind == JOLT_LOOKED_UP) {
        value = cv_jolt_look_up(s->run, rule->tokens, up);
        level.slot = rule->spec->is_leaf ? up->slot : &value;
    } else if (rule->kind != JOLT_SELF) {
        if (rule->tokens && !cv_jolt_expand(s->run, rule->tokens, up, &own.key))
            return;
        value = cv_jolt_scalar(s->run, cv_json_string(own.key));
        level.match = &own;
    }
    if (value && rule->spec->is_leaf) {
        write_all(s, rule->spec->detail, value, &level);
    } else if (value) {
        walk(s, rule->spec, &level);
        up->match->matches_below++;
    }
}

static void offer(shifter *s, const jolt_spec *spec, bool to_literals, jolt_entry entry,
                  const jolt_level *level) {
    const jolt_rule *rule = to_literals ? cv_jolt_literal(spec, entry.key) : NULL;
    if (!rule)
        rule = cv_jolt_computed(s->run, spec, entry.key, level, s->fluvio);
    take(s, rule, entry.key, entry.value, level);
}

static void walk(shifter *s, const jolt_spec *spec, const jolt_level *level) {
    for (size_t i = 0; i < spec->specials.count; i++)
        take_special(s, spec->specials.at[i], level);
    if (spec->literals.count + spec->computed.count == 0)
        return;
    yyjson_val *value = *level->slot;
    if (!yyjson_is_ctn(value)) {
        jolt_entry as_key = {cv_jolt_text_of(s->run, value), s->fluvio ? value : cv_jolt_null()};
        if (s->fluvio || !jolt_is_null(value))
            offer(s, spec, true, as_key, level);
        return;
    }
    bool is_list = yyjson_is_arr(value);
    for (size_t i = 0; i < spec->literals.count && !spec->in_input_order; i++) {
        const jolt_rule *rule = spec->literals.at[i];
        yyjson_val *child = is_list ? cv_jolt_element(s->run, value, rule->index)
                                    : cv_jolt_get(s->run, value, rule->name);
        take(s, rule, rule->name, child, level);
    }
    if (!spec->in_input_order && spec->computed.count == 0)
        return;
    for (jolt_cursor cursor = jolt_start(value); jolt_next(&cursor) && !s->run->failed;) {
        if (is_list)
            cursor.entry.key = cv_jolt_digits(s->run, (int64_t)cursor.taken - 1);
        offer(s, spec, spec->in_input_order, cursor.entry, level);
    }
}

static void apply(jolt_run *run, void *spec, yyjson_val **document) {
    shifter s = {run, run->flavor == CV_JOLT_FLUVIO, cv_jolt_null()};
    jolt_top top;
    walk(&s, spec, jolt_start_at(&top, document));
    *document = s.output;
}

const jolt_operation cv_jolt_shift = {"shift", compile, apply};
