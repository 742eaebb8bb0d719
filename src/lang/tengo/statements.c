/* Compiles statements and whole functions. */
#include "lang/tengo/compiler.h"

static void statement(tg_compiler *c, tg_node *node);

static void statements(tg_compiler *c, tg_node *list) {
    for (; list; list = list->next)
        statement(c, list);
}

/* Variables. */

static void assign_variable(tg_compiler *c, const tg_node *name, tg_node *value) {
    const tg_variable *variable = name->variable;
    int32_t home = tg_slot_of(variable->home);
    if (variable->function == c->node && !variable->captured) {
        c->assigned = home;
        cv_tg_compile_into(c, value, home);
        c->assigned = TG_NO_REGISTER;
        return;
    }
    int32_t from = cv_tg_compile_operand(c, value, false);
    if (variable->function == c->node)
        TG_EMIT(name, TG_SET_CELL, .a = home, .b = from);
    else if (!variable->function)
        TG_EMIT(name, TG_SET_GLOBAL, .a = home, .b = from);
    else
        TG_EMIT(name, TG_SET_CAPTURED, .a = cv_tg_capture(c, variable), .b = from);
}

/* Gives a function's variable the register that holds its first value. */
static void settle_variable(tg_compiler *c, const tg_node *name, int32_t home) {
    name->variable->home = home / tg_slot_of(1);
    if (name->variable->captured)
        TG_EMIT(name, TG_NEW_CELL, .a = home, .b = home);
}

static void define(tg_compiler *c, const tg_node *node) {
    int32_t home = c->node ? cv_tg_reserve(c, 1) : 0, free = c->free;
    if (!c->node) {
        assign_variable(c, node->a, node->b);
    } else if (node->b->kind == TG_N_FUNCTION) { /* it may capture its own name */
        settle_variable(c, node->a, home);
        assign_variable(c, node->a, node->b);
    } else {
        cv_tg_compile_into(c, node->b, home);
        settle_variable(c, node->a, home);
    }
    c->free = free;
}

/* Evaluates a[i][j] as the target of an assignment does: j, then i, then a. With a value, it
 * stores that; without, it gives the register that holds a[i][j]. */
static int32_t place(tg_compiler *c, tg_node *node, int32_t value) {
    if (node->kind != TG_N_INDEX)
        return cv_tg_compile_operand(c, node, false);
    bool by_name = node->b->kind == TG_N_STRING;
    int32_t key = 0;
    if (by_name)
        cv_tg_compile_constant(c, node->b, &key);
    else
        key = cv_tg_compile_operand(c, node->b, node->a->runs_code);
    int32_t subject = place(c, node->a, TG_NO_REGISTER);
    if (value != TG_NO_REGISTER) {
        TG_EMIT(node, by_name ? TG_SET_FIELD : TG_SET_INDEX, .a = subject, .b = value, .c = key);
        return value;
    }
    int32_t found = cv_tg_reserve(c, 1);
    TG_EMIT(node, by_name ? TG_GET_FIELD : TG_GET_INDEX, true, .a = found, .b = subject, .c = key);
    return found;
}

static void assign(tg_compiler *c, const tg_node *node) {
    if (node->a->kind == TG_N_NAME)
        assign_variable(c, node->a, node->b);
    else
        place(c, node->a, cv_tg_compile_operand(c, node->b, node->a->runs_code));
}

/* Control. */

static void jump(tg_compiler *c, const tg_node *node, tg_jumps *jumps) {
    cv_tg_emit_jump(c, node, (tg_instruction){TG_JUMP}, jumps);
}

static void if_statement(tg_compiler *c, const tg_node *node) {
    tg_jumps otherwise = TG_NO_JUMPS, done = TG_NO_JUMPS;
    statements(c, node->a);
    cv_tg_compile_branch(c, node->b, false, &otherwise);
    statement(c, node->c);
    if (node->d)
        jump(c, node, &done);
    cv_tg_land(c, otherwise);
    statements(c, node->d);
    cv_tg_land(c, done);
}

/* Gives the loop's breaks. */
static tg_jumps loop_body(tg_compiler *c, const tg_node *node) {
    tg_loop loop = {TG_NO_JUMPS, TG_NO_JUMPS}, *outer = c->loop;
    c->loop = &loop;
    statement(c, node->d);
    c->loop = outer;
    cv_tg_land(c, loop.continues);
    return loop.breaks;
}

/* Both loops test at the bottom, so that a turn takes one jump. */
static void for_statement(tg_compiler *c, const tg_node *node) {
    tg_jumps to_test = TG_NO_JUMPS, again = TG_NO_JUMPS;
    statements(c, node->a);
    jump(c, node, &to_test);
    size_t top = c->function->code.count;
    tg_jumps breaks = loop_body(c, node);
    statements(c, node->c);
    cv_tg_land(c, to_test);
    if (node->b)
        cv_tg_compile_branch(c, node->b, true, &again);
    else
        jump(c, node, &again);
    cv_tg_aim(c, again, top);
    cv_tg_land(c, breaks);
}

static void for_in(tg_compiler *c, const tg_node *node) {
    tg_jumps to_test = TG_NO_JUMPS, again = TG_NO_JUMPS;
    int32_t loop = c->node ? cv_tg_reserve(c, TG_LOOP_SIZE) : tg_slot_of(node->loop_home);
    int32_t subject = cv_tg_compile_operand(c, node->c, false);
    TG_EMIT(node, TG_ITERATE, .a = loop, .b = subject);
    jump(c, node, &to_test);
    size_t top = c->function->code.count;
    if (node->a && node->a->variable)
        settle_variable(c, node->a, loop + tg_slot_of(TG_LOOP_KEY));
    if (node->b->variable)
        settle_variable(c, node->b, loop + tg_slot_of(TG_LOOP_VALUE));
    tg_jumps breaks = loop_body(c, node);
    cv_tg_land(c, to_test);
    cv_tg_emit_jump(c, node, (tg_instruction){TG_NEXT, .b = loop}, &again);
    cv_tg_aim(c, again, top);
    cv_tg_land(c, breaks);
}

static void return_statement(tg_compiler *c, const tg_node *node, tg_node *value) {
    int32_t result = cv_tg_constant(c->unit, cv_tengo_undefined());
    if (!value || cv_tg_compile_constant(c, value, &result)) {
        TG_EMIT(node, TG_RETURN_CONSTANT, !value, .c = result);
    } else if (value->kind == TG_N_CHOICE) { /* so that either side can be a tail call */
        tg_jumps otherwise = TG_NO_JUMPS;
        cv_tg_compile_branch(c, value->a, false, &otherwise);
        return_statement(c, node, value->b);
        cv_tg_land(c, otherwise);
        return_statement(c, node, value->c);
    } else {
        result = cv_tg_compile_operand(c, value, false);
        TG_EMIT(node, TG_RETURN, .b = result);
    }
}

static void expression_statement(tg_compiler *c, tg_node *node) {
    cv_tg_compile_into(c, node, cv_tg_reserve(c, 1));
    tg_instruction *last = &c->function->code.at[c->function->code.count - 1];
    if (last->op == TG_CALL || last->op == TG_SPREAD_CALL)
        last->flag = true;
}

static void statement(tg_compiler *c, tg_node *node) {
    int32_t free = c->free;
    switch (node->kind) {
    case TG_N_DEFINE:
        define(c, node);
        return; /* the variable keeps its register until the block ends */
    case TG_N_ASSIGN:
        assign(c, node);
        break;
    case TG_N_BLOCK:
        statements(c, node->a);
        break;
    case TG_N_IF:
        if_statement(c, node);
        break;
    case TG_N_FOR:
        for_statement(c, node);
        break;
    case TG_N_FOR_IN:
        for_in(c, node);
        break;
    case TG_N_BREAK:
    case TG_N_CONTINUE:
        jump(c, node, node->kind == TG_N_BREAK ? &c->loop->breaks : &c->loop->continues);
        break;
    case TG_N_RETURN:
        return_statement(c, node, node->a);
        break;
    case TG_N_EXPORT:
        break;
    default:
        expression_statement(c, node);
    }
    c->free = free;
}

/* Functions. */

/* As in the reference, a call whose value is dropped also counts if a bare return follows. */
static void mark_tail_calls(tg_function *function) {
    for (size_t i = 0; i + 1 < function->code.count; i++) {
        tg_instruction *call = &function->code.at[i];
        const tg_instruction *next = call + 1;
        bool tail = (next->op == TG_RETURN && next->b == call->a) ||
                    (next->op == TG_RETURN_CONSTANT && next->flag && call->flag);
        if (tail && call->op == TG_CALL)
            call->op = TG_TAIL_CALL;
        else if (tail && call->op == TG_SPREAD_CALL)
            call->hint = true;
    }
}

static tg_compiler begin(tg_unit *unit, tg_compiler *outer, const tg_node *node) {
    tg_function *function = CV_NEW(tg_function);
    CV_PUSH(unit->vm->functions, function);
    return (tg_compiler){unit, outer, node, function, .assigned = TG_NO_REGISTER};
}

static tg_value finish(tg_compiler *c) {
    cv_table_drop(&c->captures);
    tg_closure *closure = tg_allocate(c->unit->vm, TG_CLOSURE, sizeof *closure, 0);
    closure->function = c->function;
    return tg_value_of(CV_TENGO_CLOSURE, closure);
}

tg_value cv_tg_compile_function(tg_unit *unit, tg_compiler *outer, const tg_node *node) {
    tg_compiler c = begin(unit, outer, node);
    for (const tg_node *parameter = node->a; parameter; parameter = parameter->next)
        settle_variable(&c, parameter, cv_tg_reserve(&c, 1));
    c.function->parameters = c.free;
    c.function->exact_count = node->flag ? -1 : c.free;
    c.function->in_library = !outer;
    statement(&c, node->b);
    return_statement(&c, node, NULL);
    mark_tail_calls(c.function);
    return finish(&c);
}

tg_value cv_tg_compile_script(tg_unit *unit, const tg_node *block, int32_t registers) {
    tg_compiler c = begin(unit, NULL, NULL);
    cv_tg_reserve(&c, registers);
    statements(&c, block->a);
    cv_tg_emit(&c, block, (tg_instruction){TG_HALT});
    return finish(&c);
}
