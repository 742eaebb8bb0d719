/* The three modify operations: they work out values and set them in place. */
#include "lang/jolt/expression.h"
#include "lang/jolt/spec.h"

/* When a key is written. A rule that has no prefix takes its operation's mode. */
enum { INHERITED, OVERWRITE, DEFAULT, DEFINE };

/* A mapping's detail: what its keys say about the container. */
typedef struct {
    yyjson_type type; /* none where the only key is '*' */
    size_t list_size;
} shape;

typedef struct {
    int mode;
    jolt_spec *spec;
} modification;

typedef struct {
    jolt_run *run;
    int mode;
} modifier;

/* A key or an element of the container in hand. */
typedef struct {
    jolt_box *box;
    size_t old_count; /* a list's size before it was padded */
    cv_str key;
    size_t index; /* in a list; in an object, CV_NOT_FOUND unless it is known */
    yyjson_val **slot;
    bool present, may_write;
} place;

static bool read_key(jolt_compiler *c, cv_str text, jolt_rule *out) {
    out->mode = cv_str_starts(text, "+")   ? OVERWRITE
                : cv_str_starts(text, "~") ? DEFAULT
                : cv_str_starts(text, "_") ? DEFINE
                                           : INHERITED;
    out->needs_key = text.len > 1 && cv_str_ends(text, "?") && !cv_str_ends(text, "\\?");
    cv_str key = cv_str_from(cv_str_upto(text, text.len - out->needs_key), out->mode != INHERITED);
    return cv_jolt_read_key(c, key, out) &&
           ((out->kind != JOLT_TEMPLATE && out->kind < JOLT_SELF) ||
            jolt_refuse(c, "'%.*s' is not a name, a pattern or an [index]; a backslash escapes",
                        CV_FMT(text)));
}

static bool read_leaf(jolt_compiler *c, const cv_node *node, jolt_spec *out) {
    return cv_jolt_read_expression(c, node, (jolt_expression **)&out->detail);
}

static bool find_shape(jolt_compiler *c, jolt_spec *spec) {
    shape *out = spec->detail = CV_ARENA_NEW(c->arena, shape);
    bool has_names = spec->computed.count && spec->computed.at[0]->kind == JOLT_PATTERN;
    for (size_t i = 0; i < spec->literals.count; i++) {
        const jolt_rule *rule = spec->literals.at[i];
        has_names |= rule->kind == JOLT_LITERAL || rule->twin; /* as in "0" and "[0]" */
        if (rule->kind == JOLT_POSITION)
            out->type = YYJSON_TYPE_ARR;
        if (rule->kind == JOLT_POSITION && !rule->needs_key)
            out->list_size = CV_MAX(out->list_size, rule->index + 1);
    }
    if (has_names && out->type == YYJSON_TYPE_ARR)
        return jolt_refuse(c, "names and [index] keys cannot stand side by side");
    out->type = has_names ? YYJSON_TYPE_OBJ : out->type;
    return true;
}

static bool compile(jolt_compiler *c, const jolt_operation *self, const cv_node *spec, void **out) {
    static const jolt_grammar grammar = {read_key, read_leaf, find_shape, .has_alternatives = true,
                                         .empty = JOLT_EMPTY_IS_LEAF};
    modification *compiled = *out = CV_ARENA_NEW(c->arena, modification);
    compiled->mode = self->variant;
    c->lenient = true;
    return cv_jolt_read_spec(c, &grammar, spec, &compiled->spec);
}

static void walk(modifier *m, const jolt_spec *spec, int mode, const jolt_level *level);

/* NULL where the container has no such place. */
static yyjson_val **slot_at(jolt_run *run, const place *at) {
    if (yyjson_is_obj(&at->box->head) && at->index == CV_NOT_FOUND)
        return cv_jolt_find(run, at->box, at->key);
    return at->index < at->box->count ? &at->box->at[at->index].value : NULL;
}

static void store(jolt_run *run, place *at, yyjson_val *value) {
    if (at->slot)
        *at->slot = value;
    else if (yyjson_is_obj(&at->box->head))
        at->slot = cv_jolt_add(run, at->box, at->key, value);
}

static void set_leaf(jolt_run *run, const jolt_expression *expression, place *at,
                     const jolt_level *level) {
    bool has_effects = cv_jolt_has_effects(expression);
    if (!at->may_write && !has_effects)
        return;
    yyjson_val *result = cv_jolt_evaluate(run, expression, level, at->present);
    if (has_effects) { /* entries may have moved */
        at->index = yyjson_is_obj(&at->box->head) ? CV_NOT_FOUND : at->index;
        at->slot = slot_at(run, at);
    }
    if (result && at->may_write)
        store(run, at, cv_jolt_copy(run, result));
}

static void take(modifier *m, const jolt_rule *rule, place at, const jolt_level *up) {
    jolt_run *run = m->run;
    at.slot = slot_at(run, &at);
    yyjson_val *value = at.slot ? *at.slot : cv_jolt_null();
    bool is_padding = yyjson_is_arr(&at.box->head) && at.index >= at.old_count;
    at.present = at.slot && !(is_padding && jolt_is_null(value));
    if (rule->needs_key && !at.present)
        return;
    int mode = rule->mode == INHERITED ? m->mode : rule->mode;
    at.may_write = mode == OVERWRITE || !at.present || (mode == DEFAULT && jolt_is_null(value));
    jolt_match match = jolt_match_of(rule, at.key);
    if (rule->spec->is_leaf) {
        set_leaf(run, rule->spec->detail, &at,
                 &(jolt_level){up, &match, at.slot ? at.slot : &value});
        return;
    }
    yyjson_type type = ((const shape *)rule->spec->detail)->type;
    if (jolt_is_null(value) && type && at.may_write)
        store(run, &at, &cv_jolt_new(run, type, rule->spec->literals.count)->head);
    if (at.slot && yyjson_is_ctn(*at.slot)) {
        value = &cv_jolt_open(run, at.slot)->head;
        walk(m, rule->spec, mode, &(jolt_level){up, &match, &value});
    }
}

/* Literals go first, and patterns then see every key again, except where define fills a list. */
static void walk(modifier *m, const jolt_spec *spec, int mode, const jolt_level *level) {
    const shape *wanted = spec->detail;
    if (wanted->type && wanted->type != yyjson_get_type(*level->slot))
        return;
    jolt_run *run = m->run;
    jolt_box *box = cv_jolt_open(run, level->slot);
    size_t old_count = box->count;
    if (!cv_jolt_pad(run, box, wanted->list_size))
        return;
    bool one_pass = mode == DEFINE && wanted->type == YYJSON_TYPE_ARR && spec->computed.count;
    for (size_t i = 0; i < spec->literals.count && !one_pass && !run->failed; i++) {
        const jolt_rule *rule = spec->literals.at[i];
        size_t index = rule->kind == JOLT_POSITION ? rule->index : CV_NOT_FOUND;
        take(m, rule, (place){box, old_count, rule->name, index}, level);
    }
    for (size_t i = 0; spec->computed.count && i < box->count && !run->failed; i++) {
        cv_str key = jolt_key_at(run, box, i);
        const jolt_rule *rule = one_pass ? cv_jolt_literal(spec, key) : NULL;
        if (rule || (rule = cv_jolt_computed(run, spec, key, level, false)))
            take(m, rule, (place){box, old_count, key, i}, level);
    }
}

static void apply(jolt_run *run, void *compiled, yyjson_val **document) {
    const modification *self = compiled;
    jolt_top top;
    if (yyjson_is_ctn(*document))
        walk(&(modifier){run, self->mode}, self->spec, self->mode, jolt_start_at(&top, document));
}

const jolt_operation cv_jolt_modify_overwrite = {"modify-overwrite-beta", compile, apply,
                                                 OVERWRITE};
const jolt_operation cv_jolt_modify_default = {"modify-default-beta", compile, apply, DEFAULT};
const jolt_operation cv_jolt_modify_define = {"modify-define-beta", compile, apply, DEFINE};
