/* compiler.h: from a resolved tree to instructions. Registers are handed out as a stack: first a
 * function's variables, then the temporaries of the statement in hand. */
#pragma once

#include "base/table.h"
#include "lang/tengo/runtime.h"
#include "lang/tengo/syntax.h"

/* What the functions of one script share. */
typedef struct {
    cv_tengo *vm;
    cv_arena *arena;
    cv_err *err;
    bool failed;
    cv_table constants; /* from the hash of a value to its index */
    cv_table modules;   /* from the hash of a name to its constant */
    cv_table stacks;    /* from the resolver */
    size_t module_objects;
} tg_unit;

/* Jumps whose target is still to come: the newest, whose `a` names the one before. */
typedef int32_t tg_jumps;
enum { TG_NO_JUMPS = -1, TG_NO_REGISTER = -1 };

typedef struct {
    tg_jumps breaks, continues;
} tg_loop;

/* One function in the making. */
typedef struct tg_compiler {
    tg_unit *unit;
    struct tg_compiler *outer;
    const tg_node *node; /* NULL at the top level */
    tg_function *function;
    int32_t free;     /* the first register that is not in use */
    int32_t assigned; /* the variable's register that the expression in hand goes to */
    tg_loop *loop;
    cv_table captures; /* from the hash of a variable's address to its index */
} tg_compiler;

/* An operand that names a register or a constant. */
static inline int32_t tg_slot_of(int32_t index) {
    return index * (int32_t)sizeof(tg_value);
}

#define TG_EMIT(node, opcode, ...) cv_tg_emit(c, node, (tg_instruction){opcode, __VA_ARGS__})

/* emitter.c. Registers and constants are given and taken as operands. */

void cv_tg_emit(tg_compiler *c, const tg_node *node, tg_instruction instruction);
void cv_tg_emit_jump(tg_compiler *c, const tg_node *node, tg_instruction jump, tg_jumps *jumps);
/* Points the jumps at the instruction with that index; cv_tg_land, at the next to be emitted. */
void cv_tg_aim(tg_compiler *c, tg_jumps jumps, size_t target);
void cv_tg_land(tg_compiler *c, tg_jumps jumps);
/* The first of `count` new registers. Release them by setting c->free back. */
int32_t cv_tg_reserve(tg_compiler *c, int32_t count);
int32_t cv_tg_constant(tg_unit *unit, tg_value value);
/* Its index among the cells of the function's closure. */
int32_t cv_tg_capture(tg_compiler *c, const tg_variable *variable);

/* expressions.c */

void cv_tg_compile_into(tg_compiler *c, tg_node *node, int32_t target);
/* Gives a register that holds the value: the variable's own, or a new one. `code_follows` says
 * that a function may be called, and change a top-level variable, before the register is read. */
int32_t cv_tg_compile_operand(tg_compiler *c, tg_node *node, bool code_follows);
/* Adds jumps that are taken if the truth of node equals `when`. */
void cv_tg_compile_branch(tg_compiler *c, tg_node *node, bool when, tg_jumps *jumps);
/* False if node is not known before the run. */
bool cv_tg_compile_constant(tg_compiler *c, const tg_node *node, int32_t *constant);

/* statements.c. Both give a closure with no cells. */

tg_value cv_tg_compile_function(tg_unit *unit, tg_compiler *outer, const tg_node *node);
tg_value cv_tg_compile_script(tg_unit *unit, const tg_node *block, int32_t registers);

/* modules.c */

/* The constant that holds the module. */
int32_t cv_tg_import(tg_unit *unit, const tg_node *node);
