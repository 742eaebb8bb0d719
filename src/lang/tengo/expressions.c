/* Compiles expressions. Only an expression's last instruction writes its target, so that
 * `x = f(x) + x` can go straight to x; the two that cannot keep to that use early_target. */
#include "lang/tengo/compiler.h"

static bool is_comparison(const tg_node *node) {
    return node->kind == TG_N_BINARY && node->op >= TG_LESS;
}

static bool names_a_stack(const tg_compiler *c, const tg_node *node) {
    const cv_table *stacks = &c->unit->stacks;
    return stacks->count > 0 &&
           (cv_table_find(stacks, tg_place_name(node)) ||
            (node->kind == TG_N_INDEX && cv_table_find(stacks, TG_COMPUTED_PLACE)));
}

/* Follows each read that might make a second holder of an owned array. */
static void disown(tg_compiler *c, const tg_node *node, int32_t value) {
    if (!node->glanced_at && names_a_stack(c, node))
        TG_EMIT(node, TG_DISOWN, .b = value);
}

/* In m[k] = append(m[k], f()), f may change k. The old place then keeps its array, which the
 * register `old` holds, so that cannot be handed over. */
static void confirm_place(tg_compiler *c, const tg_node *node, tg_node *place, int32_t old) {
    if (node->replaces && node->runs_code && place->kind == TG_N_INDEX && names_a_stack(c, place)) {
        int32_t now = cv_tg_compile_operand(c, place, false);
        TG_EMIT(node, TG_DISOWN, true, .b = old, .c = now);
    }
}

static int32_t length(const tg_node *list) {
    int32_t count = 0;
    for (; list; list = list->next)
        count++;
    return count;
}

static bool is_negative_number(const tg_node *node) {
    return node->kind == TG_N_UNARY && node->op == TG_NEGATE && node->a->kind == TG_N_LITERAL &&
           (node->a->value.kind == CV_TENGO_INT || node->a->value.kind == CV_TENGO_FLOAT);
}

static int32_t key_constant(tg_compiler *c, const tg_node *node) {
    return cv_tg_constant(c->unit, cv_tg_key(c->unit->vm, node->text));
}

bool cv_tg_compile_constant(tg_compiler *c, const tg_node *node, int32_t *constant) {
    if (node->kind == TG_N_STRING)
        *constant = key_constant(c, node);
    else if (node->kind == TG_N_IMPORT)
        *constant = cv_tg_import(c->unit, node);
    else if (node->kind == TG_N_LITERAL || (node->kind == TG_N_NAME && !node->variable))
        *constant = cv_tg_constant(c->unit, node->value);
    else if (is_negative_number(node))
        *constant = cv_tg_constant(c->unit, cv_tg_unary(c->unit->vm, TG_NEGATE, node->a->value));
    else
        return false;
    return true;
}

int32_t cv_tg_compile_operand(tg_compiler *c, tg_node *node, bool code_follows) {
    const tg_variable *variable = node->kind == TG_N_NAME ? node->variable : NULL;
    if (variable && variable->function == c->node && !variable->captured &&
        (c->node || !code_follows)) {
        disown(c, node, tg_slot_of(variable->home));
        return tg_slot_of(variable->home);
    }
    int32_t temporary = cv_tg_reserve(c, 1);
    cv_tg_compile_into(c, node, temporary);
    return temporary;
}

/* Gives the first of as many new registers as the list has members. */
static int32_t in_a_row(tg_compiler *c, tg_node *list) {
    int32_t first = cv_tg_reserve(c, 0);
    for (; list; list = list->next)
        cv_tg_compile_into(c, list, cv_tg_reserve(c, 1));
    return first;
}

static void read_variable(tg_compiler *c, const tg_node *node, int32_t target) {
    const tg_variable *variable = node->variable;
    int32_t home = tg_slot_of(variable->home);
    if (variable->function == c->node)
        TG_EMIT(node, variable->captured ? TG_GET_CELL : TG_MOVE, .a = target, .b = home);
    else if (!variable->function)
        TG_EMIT(node, TG_GET_GLOBAL, .a = target, .b = home);
    else
        TG_EMIT(node, TG_GET_CAPTURED, .a = target, .b = cv_tg_capture(c, variable));
}

/* An instruction with the two children as B and C; with a constant on the right, it is the
 * instruction after op. */
static tg_instruction on_both(tg_compiler *c, const tg_node *node, bool may_be_constant) {
    tg_instruction instruction = {(uint8_t)node->op};
    instruction.b = cv_tg_compile_operand(c, node->a, node->b->runs_code);
    if (may_be_constant && cv_tg_compile_constant(c, node->b, &instruction.c))
        instruction.op++;
    else
        instruction.c = cv_tg_compile_operand(c, node->b, false);
    return instruction;
}

/* Emits an operator or a call. Where that lengthens a stack, which the register `old` holds, the
 * result takes it over. */
static void emit_growth(tg_compiler *c, const tg_node *node, tg_instruction growth, int32_t old) {
    int32_t target = growth.a;
    tg_node *place = node->kind == TG_N_CALL ? node->b : node->a;
    bool is_stack = node->replaces && names_a_stack(c, place);
    confirm_place(c, node, place, old);
    if (is_stack)
        growth.a = cv_tg_reserve(c, 1);
    cv_tg_emit(c, node, growth);
    if (is_stack)
        TG_EMIT(node, TG_HAND_OVER, .a = target, .b = growth.a, .c = old);
}

static void binary(tg_compiler *c, const tg_node *node, int32_t target) {
    tg_instruction both = on_both(c, node, !is_comparison(node));
    if (is_comparison(node))
        TG_EMIT(node, TG_COMPARE, node->flag, both.op, target, both.b, both.c);
    else
        emit_growth(c, node, (tg_instruction){both.op, .a = target, .b = both.b, .c = both.c},
                    both.b);
}

void cv_tg_compile_branch(tg_compiler *c, tg_node *node, bool when, tg_jumps *jumps) {
    int32_t free = c->free;
    if (node->kind == TG_N_NOT) {
        cv_tg_compile_branch(c, node->a, !when, jumps);
    } else if (node->kind == TG_N_LOGICAL) {
        tg_jumps past = TG_NO_JUMPS;
        cv_tg_compile_branch(c, node->a, node->flag, node->flag == when ? jumps : &past);
        cv_tg_compile_branch(c, node->b, when, jumps);
        cv_tg_land(c, past);
    } else if (is_comparison(node)) {
        tg_instruction jump = on_both(c, node, true);
        jump.flag = when != node->flag;
        cv_tg_emit_jump(c, node, jump, jumps);
    } else {
        node->glanced_at = true;
        int32_t value = cv_tg_compile_operand(c, node, false);
        cv_tg_emit_jump(c, node, (tg_instruction){TG_TEST, when, .b = value}, jumps);
    }
    c->free = free;
}

/* A register that may be written while the expression still reads variables. */
static int32_t early_target(tg_compiler *c, int32_t target) {
    return target == c->assigned ? cv_tg_reserve(c, 1) : target;
}

static void finish_early_target(tg_compiler *c, const tg_node *node, int32_t early,
                                int32_t target) {
    if (early != target)
        TG_EMIT(node, TG_MOVE, .a = target, .b = early);
}

static void logical(tg_compiler *c, const tg_node *node, int32_t target) {
    int32_t early = early_target(c, target);
    tg_jumps decided = TG_NO_JUMPS;
    cv_tg_compile_into(c, node->a, early);
    cv_tg_emit_jump(c, node, (tg_instruction){TG_TEST, node->flag, .b = early}, &decided);
    cv_tg_compile_into(c, node->b, early);
    cv_tg_land(c, decided);
    finish_early_target(c, node, early, target);
}

static void choice(tg_compiler *c, const tg_node *node, int32_t target) {
    tg_jumps otherwise = TG_NO_JUMPS, done = TG_NO_JUMPS;
    cv_tg_compile_branch(c, node->a, false, &otherwise);
    cv_tg_compile_into(c, node->b, target);
    cv_tg_emit_jump(c, node, (tg_instruction){TG_JUMP}, &done);
    cv_tg_land(c, otherwise);
    cv_tg_compile_into(c, node->c, target);
    cv_tg_land(c, done);
}

static bool repeats_a_key(const tg_node *first, const tg_node *pair) {
    while (!cv_str_eq(first->text, pair->text))
        first = first->next;
    return first != pair;
}

static void map(tg_compiler *c, const tg_node *node, int32_t target) {
    enum { ROOM_IF_EMPTY = 4 };
    int32_t early = early_target(c, target), count = length(node->a), free = c->free;
    TG_EMIT(node, TG_NEW_MAP, .a = early, .c = count ? count : ROOM_IF_EMPTY);
    for (const tg_node *pair = node->a; pair; pair = pair->next) {
        bool is_new = count <= TG_SMALL_MAP && !repeats_a_key(node->a, pair);
        int32_t value = cv_tg_compile_operand(c, pair->a, false);
        TG_EMIT(pair, is_new ? TG_NEW_FIELD : TG_SET_FIELD, .a = early, .b = value,
                .c = key_constant(c, pair));
        c->free = free;
    }
    finish_early_target(c, node, early, target);
}

static void index_into(tg_compiler *c, const tg_node *node, int32_t target) {
    int32_t subject = cv_tg_compile_operand(c, node->a, node->b->runs_code);
    bool by_name = node->b->kind == TG_N_STRING;
    int32_t key = by_name ? key_constant(c, node->b) : cv_tg_compile_operand(c, node->b, false);
    TG_EMIT(node, by_name ? TG_GET_FIELD : TG_GET_INDEX, names_a_stack(c, node), .a = target,
            .b = subject, .c = key);
}

static void slice(tg_compiler *c, const tg_node *node, int32_t target) {
    int32_t subject = cv_tg_compile_operand(c, node->a, node->b->runs_code || node->c->runs_code);
    int32_t bounds = in_a_row(c, node->b);
    in_a_row(c, node->c);
    confirm_place(c, node, node->a, subject);
    TG_EMIT(node, TG_SLICE, node->replaces, .a = target, .b = subject, .c = bounds);
}

static void call(tg_compiler *c, const tg_node *node, int32_t target) {
    int32_t count = length(node->b);
    if (count == 1 && tg_calls_builtin(node, "len")) {
        int32_t subject = cv_tg_compile_operand(c, node->b, false);
        TG_EMIT(node, TG_LEN, .a = target, .b = subject);
    } else if (count == 2 && !node->flag && tg_calls_builtin(node, "append")) {
        int32_t array = cv_tg_compile_operand(c, node->b, node->b->next->runs_code);
        int32_t item = cv_tg_compile_operand(c, node->b->next, false);
        emit_growth(c, node,
                    (tg_instruction){TG_APPEND, node->replaces, .a = target, .b = array, .c = item},
                    array);
    } else {
        int32_t callee = in_a_row(c, node->a);
        int32_t first = in_a_row(c, node->b);
        tg_op op = node->flag ? TG_SPREAD_CALL : TG_CALL;
        emit_growth(c, node, (tg_instruction){op, .a = target, .b = callee, .c = count}, first);
    }
}

static void function(tg_compiler *c, tg_node *node, int32_t target) {
    /* The target of a += is compiled twice, which would double with each function around it. */
    if (node->value.kind != CV_TENGO_CLOSURE)
        node->value = cv_tg_compile_function(c->unit, c, node);
    bool captures = node->value.closure->function->captures.count > 0;
    TG_EMIT(node, captures ? TG_CLOSURE_OF : TG_LOAD, .a = target,
            .c = cv_tg_constant(c->unit, node->value));
}

static void compute(tg_compiler *c, tg_node *node, int32_t target) {
    int32_t inner;
    switch (node->kind) {
    case TG_N_NAME:
        read_variable(c, node, target);
        break;
    case TG_N_ARRAY:
        inner = in_a_row(c, node->a);
        TG_EMIT(node, TG_NEW_ARRAY, .a = target, .b = inner, .c = length(node->a));
        break;
    case TG_N_MAP:
        map(c, node, target);
        break;
    case TG_N_FUNCTION:
        function(c, node, target);
        break;
    case TG_N_NOT:
    case TG_N_UNARY:
        inner = cv_tg_compile_operand(c, node->a, false);
        TG_EMIT(node, node->kind == TG_N_NOT ? TG_NOT : TG_UNARY, .a = target, .b = inner,
                .c = node->op);
        break;
    case TG_N_BINARY:
        binary(c, node, target);
        break;
    case TG_N_LOGICAL:
        logical(c, node, target);
        break;
    case TG_N_CHOICE:
        choice(c, node, target);
        break;
    case TG_N_INDEX:
        index_into(c, node, target);
        break;
    case TG_N_SLICE:
        slice(c, node, target);
        break;
    default:
        call(c, node, target);
    }
}

void cv_tg_compile_into(tg_compiler *c, tg_node *node, int32_t target) {
    int32_t free = c->free, constant;
    if (cv_tg_compile_constant(c, node, &constant))
        TG_EMIT(node, TG_LOAD, .a = target, .c = constant);
    else
        compute(c, node, target);
    disown(c, node, target);
    c->free = free;
}
