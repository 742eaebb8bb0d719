/* Ties each name to its variable, and learns which variables inner functions capture. */
#include "base/table.h"
#include "lang/tengo/lib/library.h"
#include "lang/tengo/syntax.h"

typedef struct {
    const cv_source *source;
    cv_arena *arena;
    cv_err *err;
    tg_top_level *top;
    const tg_node *function;
    bool in_loop;
    int depth;           /* of blocks */
    tg_variable *newest; /* of those in scope */
    cv_table visible;    /* from the hash of a name to its place in `all`, counted from 1 */
    CV_VEC(tg_variable *) all;
    cv_table literals;
} resolver;

static bool resolve(resolver *r, tg_node *node);

#define FAIL(node, ...) cv_fail_at(r->err, cv_source_pos(r->source, (node)->at), __VA_ARGS__)

static tg_variable *find(const resolver *r, cv_str name) {
    const uint64_t *place = cv_table_find(&r->visible, cv_hash(name, 0));
    return place && *place ? r->all.at[*place - 1] : NULL;
}

static tg_variable *declare(resolver *r, cv_str name) {
    tg_variable *variable = CV_ARENA_NEW(r->arena, tg_variable);
    *variable = (tg_variable){
        .function = r->function, .hash = cv_hash(name, 0), .depth = r->depth, .older = r->newest};
    const uint64_t *place = cv_table_find(&r->visible, variable->hash);
    variable->shadowed = place ? *place : 0;
    /* At the top level a register is never used again, as closures outlive their block. */
    if (!r->function)
        variable->home = r->top->registers++;
    CV_PUSH(r->all, variable);
    cv_table_put(&r->visible, variable->hash, r->all.count);
    return r->newest = variable;
}

static void leave_scope(resolver *r) {
    for (; r->newest && r->newest->depth == r->depth; r->newest = r->newest->older)
        cv_table_put(&r->visible, r->newest->hash, r->newest->shadowed);
    r->depth--;
}

static bool use_name(resolver *r, tg_node *node) {
    tg_variable *variable = node->variable = find(r, node->text);
    if (variable) {
        node->path = variable->path;
        if (node->path)
            node->path->whole_uses++;
        variable->captured |= variable->function && variable->function != r->function;
        return true;
    }
    node->value = tg_native(cv_tg_builtin(node->text));
    return node->value.native || FAIL(node, "unresolved reference '%.*s'", CV_FMT(node->text));
}

/* Moves a use from a path to its branch for a selector. */
static void narrow_path(resolver *r, tg_node *node) {
    enum { MOST_BRANCHES = 32 }; /* past this, searching them costs more than it saves */
    tg_path *trunk = node->a->path, **link = &trunk->first;
    for (int passed = 0; *link && !cv_str_eq((*link)->name, node->b->text); link = &(*link)->next)
        if (++passed == MOST_BRANCHES)
            return;
    if (!*link) {
        *link = CV_ARENA_NEW(r->top->arena, tg_path);
        (*link)->name = (cv_str){cv_arena_str(r->top->arena, node->b->text), node->b->text.len};
    }
    node->path = *link;
    node->path->whole_uses++;
    trunk->whole_uses--;
}

static void count_literal(resolver *r, const tg_node *node) {
    cv_str number = {(const char *)&node->value.integer, sizeof node->value.integer};
    if (node->kind != TG_N_LITERAL)
        r->top->literals += cv_table_put(&r->literals, cv_hash(node->text, 0), 0);
    else if (node->value.kind >= CV_TENGO_INT)
        r->top->literals += cv_table_put(&r->literals, cv_hash(number, node->value.kind), 0);
}

static bool resolve_list(resolver *r, tg_node *parent, tg_node *first) {
    for (tg_node *node = first; node; node = node->next) {
        if (!resolve(r, node))
            return false;
        parent->runs_code |= node->runs_code;
    }
    return true;
}

static bool resolve_children(resolver *r, tg_node *node) {
    return resolve_list(r, node, node->a) && resolve_list(r, node, node->b) &&
           resolve_list(r, node, node->c) && resolve_list(r, node, node->d);
}

static bool resolve_function(resolver *r, tg_node *node) {
    const tg_node *outer = r->function;
    bool in_loop = r->in_loop;
    r->function = node;
    r->in_loop = false;
    r->top->literals++;
    for (tg_node *parameter = node->a; parameter; parameter = parameter->next)
        parameter->variable = declare(r, parameter->text);
    bool resolved = resolve(r, node->b);
    r->function = outer;
    r->in_loop = in_loop;
    return resolved;
}

static bool resolve_define(resolver *r, tg_node *node) {
    tg_node *name = node->a;
    if (name->kind != TG_N_NAME)
        return FAIL(node, name->kind == TG_N_INDEX ? "operator ':=' not allowed with selector"
                                                   : "expected a name before ':='");
    const tg_variable *other = find(r, name->text);
    if (other ? other->depth == r->depth : r->depth == 0 && cv_tg_builtin(name->text))
        return FAIL(node, "'%.*s' redeclared in this block", CV_FMT(name->text));
    bool sees_itself = node->b->kind == TG_N_FUNCTION;
    if (!sees_itself && !resolve(r, node->b))
        return false;
    name->variable = declare(r, name->text);
    return !sees_itself || resolve(r, node->b);
}

static bool look_alike(const tg_node *a, const tg_node *b) {
    if (!a || !b)
        return a == b;
    return a->kind == b->kind && a->op == b->op && a->flag == b->flag && !a->next &&
           !a->runs_code && cv_str_eq(a->text, b->text) && a->value.kind == b->value.kind &&
           a->value.integer == b->value.integer && look_alike(a->a, b->a) &&
           look_alike(a->b, b->b) && look_alike(a->c, b->c);
}

static void note_stack(resolver *r, tg_node *place) {
    place->glanced_at = true;
    if (tg_place_name(place))
        cv_table_put(r->top->stacks, tg_place_name(place), 0);
}

static void note_replacement(resolver *r, const tg_node *target, tg_node *value) {
    if (value->kind == TG_N_SLICE && look_alike(target, value->a)) {
        value->replaces = true;
        note_stack(r, value->a);
    } else if (tg_calls_builtin(value, "append") && look_alike(target, value->b)) {
        value->replaces = value->b->glanced_at = true;
    } else if (value->kind == TG_N_BINARY && value->op == TG_ADD && look_alike(target, value->a)) {
        value->replaces = value->a->glanced_at = true;
    }
}

static void note_call(resolver *r, tg_node *node) {
    bool is_builtin = node->a->value.kind == CV_TENGO_NATIVE;
    node->runs_code |=
        !is_builtin || cv_str_is(node->a->text, "splice") || cv_str_is(node->a->text, "delete");
    if (tg_calls_builtin(node, "len") || tg_calls_builtin(node, "is_undefined") ||
        tg_calls_builtin(node, "is_array"))
        node->b->glanced_at = true;
    else if (tg_calls_builtin(node, "splice"))
        note_stack(r, node->b);
}

static bool resolve_assign(resolver *r, tg_node *node) {
    const tg_node *root = node->a;
    while (root->kind == TG_N_INDEX)
        root = root->a;
    if (root->kind != TG_N_NAME)
        return FAIL(node, "only a variable, or a part of one, can be assigned to");
    if ((!node->flag && !resolve(r, node->a)) || !resolve(r, node->b))
        return false;
    note_replacement(r, node->a, node->b);
    return root->variable || FAIL(node, "cannot assign to the builtin '%.*s'", CV_FMT(root->text));
}

static bool resolve_body(resolver *r, tg_node *loop) {
    bool in_loop = r->in_loop;
    r->in_loop = true;
    bool resolved = resolve(r, loop->d);
    r->in_loop = in_loop;
    return resolved;
}

static void declare_loop_name(resolver *r, tg_node *name, int32_t home) {
    if (name && !cv_str_is(name->text, "_")) {
        name->variable = declare(r, name->text);
        name->variable->home = home;
    }
}

static bool resolve_for_in(resolver *r, tg_node *node) {
    if (!resolve(r, node->c))
        return false;
    int32_t home = node->loop_home = r->top->registers;
    declare_loop_name(r, node->a, home + TG_LOOP_KEY);
    declare_loop_name(r, node->b, home + TG_LOOP_VALUE);
    if (!r->function)
        r->top->registers = home + TG_LOOP_SIZE;
    return resolve_body(r, node);
}

static bool resolve_scope(resolver *r, tg_node *node) {
    r->depth++;
    bool resolved = node->kind == TG_N_FUNCTION ? resolve_function(r, node)
                    : node->kind == TG_N_FOR_IN ? resolve_for_in(r, node)
                    : node->kind == TG_N_FOR
                        ? resolve_list(r, node, node->a) && resolve_list(r, node, node->b) &&
                              resolve_body(r, node) && resolve_list(r, node, node->c)
                        : resolve_children(r, node);
    leave_scope(r);
    return resolved;
}

static bool resolve(resolver *r, tg_node *node) {
    switch (node->kind) {
    case TG_N_NAME:
        return use_name(r, node);
    case TG_N_LITERAL:
    case TG_N_STRING:
    case TG_N_PAIR:
        count_literal(r, node);
        return resolve_children(r, node);
    case TG_N_CALL:
        if (!resolve_children(r, node))
            return false;
        note_call(r, node);
        return true;
    case TG_N_BINARY:
        if (!resolve_children(r, node))
            return false;
        if (node->op == TG_EQUAL && !node->runs_code)
            node->a->glanced_at = node->b->glanced_at = true;
        return true;
    case TG_N_INDEX:
        node->a->glanced_at = true;
        if (!resolve_children(r, node))
            return false;
        if (node->a->path && node->b->kind == TG_N_STRING)
            narrow_path(r, node);
        return true;
    case TG_N_FUNCTION:
    case TG_N_BLOCK:
    case TG_N_IF:
    case TG_N_FOR:
    case TG_N_FOR_IN:
        return resolve_scope(r, node);
    case TG_N_DEFINE:
        return resolve_define(r, node);
    case TG_N_ASSIGN:
        return resolve_assign(r, node);
    case TG_N_BREAK:
        return r->in_loop || FAIL(node, "break not allowed outside loop");
    case TG_N_CONTINUE:
        return r->in_loop || FAIL(node, "continue not allowed outside loop");
    case TG_N_RETURN:
        return r->function ? resolve_children(r, node)
                           : FAIL(node, "return not allowed outside function");
    case TG_N_EXPORT:
        return !r->function || FAIL(node, "export not allowed inside function");
    default:
        return resolve_children(r, node);
    }
}

bool cv_tg_resolve(const cv_source *source, cv_arena *arena, tg_node *block, tg_top_level *top,
                   cv_err *err) {
    resolver r = {.source = source, .arena = arena, .err = err, .top = top};
    top->paths = CV_ARENA_ARRAY(top->arena, tg_path, top->count);
    for (size_t i = 0; i < top->count; i++)
        declare(&r, cv_str_of(top->names[i]))->path = &top->paths[i];
    bool resolved = resolve_children(&r, block);
    cv_table_drop(&r.visible);
    cv_table_drop(&r.literals);
    free(r.all.at);
    return resolved;
}
