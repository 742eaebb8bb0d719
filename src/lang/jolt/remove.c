/* remove: takes out what the spec's leaves match. Every key that matches has its say. */
#include "lang/jolt/spec.h"

static bool read_leaf(jolt_compiler *c, const cv_node *node, jolt_spec *out) {
    bool is_blank = node->kind == CV_TEXT && cv_str_trim(node->text).len == 0;
    return is_blank || (c->options.flavor == CV_JOLT_FLUVIO && node->kind != CV_LIST) ||
           jolt_refuse(c, "expected \"\" to remove this key, or a mapping of keys below it");
}

static bool compile(jolt_compiler *c, const jolt_operation *self, const cv_node *spec, void **out) {
    static const jolt_grammar grammar = {cv_jolt_read_plain_key, read_leaf,
                                         .has_alternatives = true, .allows_repeats = true,
                                         .empty = JOLT_EMPTY_IS_ALLOWED};
    return cv_jolt_read_spec(c, &grammar, spec, (jolt_spec **)out);
}

static void apply(jolt_run *run, void *compiled, yyjson_val **slot) {
    const jolt_spec *spec = compiled;
    if (spec->is_leaf)
        *slot = NULL;
    if (!yyjson_is_ctn(*slot))
        return;
    jolt_box *box = cv_jolt_open(run, slot);
    for (size_t i = 0; i < box->count && !run->failed; i++) {
        cv_str key = jolt_key_at(run, box, i);
        for (const jolt_rule *rule = cv_jolt_literal(spec, key); rule; rule = rule->twin)
            apply(run, rule->spec, &box->at[i].value);
        for (size_t j = 0; j < spec->computed.count; j++) {
            const jolt_rule *rule = spec->computed.at[j];
            if (rule->kind == JOLT_ANY || (yyjson_is_obj(*slot) && cv_jolt_fits(rule, key, false)))
                apply(run, rule->spec, &box->at[i].value);
        }
    }
    cv_jolt_compact(box);
}

const jolt_operation cv_jolt_remove = {"remove", compile, apply};
