/* The compiler's bookkeeping: instructions, jumps, registers, constants and captures. */
#include "lang/tengo/compiler.h"

void cv_tg_emit(tg_compiler *c, const tg_node *node, tg_instruction instruction) {
    CV_PUSH(c->function->code, instruction);
    CV_PUSH(c->function->offsets, node->at);
}

void cv_tg_emit_jump(tg_compiler *c, const tg_node *node, tg_instruction jump, tg_jumps *jumps) {
    jump.a = *jumps;
    *jumps = (tg_jumps)c->function->code.count;
    cv_tg_emit(c, node, jump);
}

void cv_tg_aim(tg_compiler *c, tg_jumps jumps, size_t target) {
    while (jumps != TG_NO_JUMPS) {
        tg_instruction *jump = &c->function->code.at[jumps];
        tg_jumps older = jump->a;
        jump->a = ((int32_t)target - jumps) * (int32_t)sizeof *jump;
        jumps = older;
    }
}

void cv_tg_land(tg_compiler *c, tg_jumps jumps) {
    cv_tg_aim(c, jumps, c->function->code.count);
}

int32_t cv_tg_reserve(tg_compiler *c, int32_t count) {
    c->free += count;
    c->function->registers = CV_MAX(c->function->registers, c->free);
    return tg_slot_of(c->free - count);
}

static uint64_t hash_of_bits(int64_t bits, uint64_t seed) {
    return cv_hash((cv_str){(const char *)&bits, sizeof bits}, seed);
}

int32_t cv_tg_constant(tg_unit *unit, tg_value value) {
    uint64_t hash = value.kind == CV_TENGO_STRING ? cv_hash(tg_text(value.string), value.kind)
                                                  : hash_of_bits(value.integer, value.kind);
    if (!cv_table_find(&unit->constants, hash)) {
        cv_table_put(&unit->constants, hash, unit->vm->constants.count);
        CV_PUSH(unit->vm->constants, value);
    }
    return tg_slot_of((int32_t)*cv_table_find(&unit->constants, hash));
}

int32_t cv_tg_capture(tg_compiler *c, const tg_variable *variable) {
    uint64_t hash = hash_of_bits((intptr_t)variable, 0);
    if (!cv_table_find(&c->captures, hash)) {
        bool in_register = variable->function == c->outer->node;
        int32_t index = in_register ? variable->home : cv_tg_capture(c->outer, variable);
        cv_table_put(&c->captures, hash, c->function->captures.count);
        CV_PUSH(c->function->captures, (tg_capture){in_register, index});
    }
    return (int32_t)*cv_table_find(&c->captures, hash);
}
