/* import(): a module is an immutable map, built once, when the script is compiled. */
#include "lang/tengo/compiler.h"
#include "lang/tengo/lib/library.h"

static const cv_tengo_module *const standard[] = {
    &cv_tg_text_module, &cv_tg_math_module, &cv_tg_times_module,  &cv_tg_rand_module,
    &cv_tg_fmt_module,  &cv_tg_json_module, &cv_tg_base64_module, &cv_tg_hex_module,
};

static const cv_tengo_module *find(const cv_tengo *vm, cv_str name) {
    for (const cv_tengo_module *module = vm->options.modules; module && module->name; module++)
        if (cv_str_is(name, module->name))
            return module;
    for (size_t i = 0; i < CV_COUNT(standard); i++)
        if (cv_str_is(name, standard[i]->name))
            return standard[i];
    return NULL;
}

static void fill_from_c(cv_tengo *vm, tg_value map, const cv_tengo_module *module) {
    for (const cv_tengo_function *function = module->functions; function->name; function++)
        cv_tengo_put(vm, map, cv_str_of(function->name), tg_native(function));
    if (module->add_constants)
        module->add_constants(vm, map);
    cv_tengo_put(vm, map, CV_STR("__module_name__"), cv_tengo_string(vm, cv_str_of(module->name)));
}

/* The text is one map of functions. */
static bool fill_from_tengo(tg_unit *unit, tg_value map, const char *text) {
    cv_source source = {cv_str_of(text)};
    tg_node *block;
    if (!cv_tg_parse(&source, unit->arena, &block, unit->err) ||
        !cv_tg_resolve(&source, unit->arena, block,
                       &(tg_top_level){.arena = unit->arena, .stacks = &unit->stacks}, unit->err))
        return false;
    for (const tg_node *pair = block->a->a; pair; pair = pair->next)
        cv_tengo_put(unit->vm, map, pair->text, cv_tg_compile_function(unit, NULL, pair->a));
    return true;
}

static bool fill(tg_unit *unit, tg_value map, const tg_node *node) {
    const cv_tengo_module *module = find(unit->vm, node->text);
    if (module) {
        fill_from_c(unit->vm, map, module);
        return true;
    }
    if (cv_str_is(node->text, "enum"))
        return fill_from_tengo(unit, map, cv_tg_enum_source);
    return cv_fail_at(unit->err, cv_source_pos(&unit->vm->source, node->at),
                      "module '%.*s' not found", CV_FMT(node->text));
}

int32_t cv_tg_import(tg_unit *unit, const tg_node *node) {
    uint64_t hash = cv_hash(node->text, 0);
    const uint64_t *known = cv_table_find(&unit->modules, hash);
    if (known || unit->failed)
        return known ? (int32_t)*known : 0;
    tg_value map = cv_tengo_map(unit->vm, 0);
    unit->failed = !fill(unit, map, node);
    unit->module_objects += cv_tengo_len(map) + 1;
    int32_t constant = cv_tg_constant(unit, tg_value_of(CV_TENGO_IMMUTABLE_MAP, map.map));
    cv_table_put(&unit->modules, hash, (uint64_t)constant);
    return constant;
}
