/* cardinality: makes a value a list, or the first element of one. */
#include "lang/jolt/spec.h"

static bool read_key(jolt_compiler *c, cv_str text, jolt_rule *out) {
    if (!cv_str_has(text, "@"))
        return cv_jolt_read_plain_key(c, text, out);
    out->kind = JOLT_SELF;
    return text.len == 1 || jolt_refuse(c, "'@' must be a key on its own");
}

static bool read_leaf(jolt_compiler *c, const cv_node *node, jolt_spec *out) {
    bool *many = out->detail = CV_ARENA_NEW(c->arena, bool);
    *many = cv_str_is(node->text, "MANY");
    return *many || cv_str_is(node->text, "ONE") || jolt_refuse(c, "expected ONE or MANY");
}

static bool compile(jolt_compiler *c, const jolt_operation *self, const cv_node *spec, void **out) {
    static const jolt_grammar grammar = {read_key, read_leaf};
    return cv_jolt_read_spec(c, &grammar, spec, (jolt_spec **)out);
}

/* False where ONE finds no list: Java then passes over the keys beside an '@'. */
static bool adjust(jolt_run *run, const jolt_spec *leaf, yyjson_val **slot) {
    bool many = *(const bool *)leaf->detail, is_list = yyjson_is_arr(*slot);
    if (many && jolt_is_null(*slot))
        *slot = &cv_jolt_new(run, YYJSON_TYPE_ARR, 0)->head;
    else if (many && !is_list)
        *slot = &cv_jolt_wrap(run, *slot)->head;
    else if (!many && is_list)
        *slot = jolt_size(*slot) ? cv_jolt_element(run, *slot, 0) : cv_jolt_null();
    return many || is_list;
}

static void apply(jolt_run *run, void *compiled, yyjson_val **slot) {
    const jolt_spec *spec = compiled;
    if (spec->is_leaf) {
        adjust(run, spec, slot);
        return;
    }
    if ((spec->specials.count && !adjust(run, spec->specials.at[0]->spec, slot)) ||
        !yyjson_is_ctn(*slot))
        return;
    jolt_box *box = cv_jolt_open(run, slot);
    for (size_t i = 0; i < box->count && !run->failed; i++) {
        cv_str key = jolt_key_at(run, box, i);
        const jolt_rule *rule = cv_jolt_literal(spec, key);
        if (rule || (rule = cv_jolt_computed(run, spec, key, NULL, false)))
            apply(run, rule->spec, &box->at[i].value);
    }
}

const jolt_operation cv_jolt_cardinality = {"cardinality", compile, apply};
