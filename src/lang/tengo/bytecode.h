/* bytecode.h: the instructions of a register machine.
 *
 * A, B and C are registers of the current frame, and K is the constant that c names. All are held
 * as byte offsets, as is the distance of a jump. Top-level variables are the registers of the
 * outermost frame, where functions reach them as G. */
#pragma once

#include "lang/tengo/object.h"

/* Each has two instructions, in this order: with C and with K on the right. */
#define TG_ARITHMETIC(X)                                                                           \
    X(ADD, "+")                                                                                    \
    X(SUBTRACT, "-")                                                                               \
    X(MULTIPLY, "*")                                                                               \
    X(DIVIDE, "/")                                                                                 \
    X(REMAINDER, "%")                                                                              \
    X(BIT_AND, "&")                                                                                \
    X(BIT_OR, "|")                                                                                 \
    X(BIT_XOR, "^")                                                                                \
    X(BIT_CLEAR, "&^")                                                                             \
    X(SHIFT_LEFT, "<<")                                                                            \
    X(SHIFT_RIGHT, ">>")

/* So have these, which jump by a if the outcome equals flag. */
#define TG_COMPARISONS(X)                                                                          \
    X(LESS, "<")                                                                                   \
    X(LESS_EQUAL, "<=")                                                                            \
    X(GREATER, ">")                                                                                \
    X(GREATER_EQUAL, ">=")                                                                         \
    X(EQUAL, "==")

#define TG_INSTRUCTIONS(X)                                                                         \
    X(MOVE, move)                 /* A = B */                                                      \
    X(LOAD, load)                 /* A = K */                                                      \
    X(GET_GLOBAL, get_global)     /* A = G[b] */                                                   \
    X(SET_GLOBAL, set_global)     /* G[a] = B */                                                   \
    X(NEW_CELL, new_cell)         /* A = a cell that holds B */                                    \
    X(GET_CELL, get_cell)         /* A = what B holds */                                           \
    X(SET_CELL, set_cell)         /* what A holds = B */                                           \
    X(GET_CAPTURED, get_captured) /* A = what the closure's cell b holds */                        \
    X(SET_CAPTURED, set_captured) /* what the closure's cell a holds = B */                        \
    X(NOT, logical_not)           /* A = !B */                                                     \
    X(COMPARE, compare)           /* A = B op C, where hint is op; flag negates */                 \
    X(UNARY, unary)               /* A = op B, where c is a tg_unary */                            \
    X(NEW_ARRAY, new_array)       /* A = [c registers from B on] */                                \
    X(NEW_MAP, new_map)           /* A = {}, with room for c entries */                            \
    X(NEW_FIELD, new_field)       /* A.K = B, for a new key of a small map with room */            \
    X(GET_FIELD, get_field)       /* A = B.K; hint is where the key was last found */              \
    X(SET_FIELD, set_field)       /* A.K = B; the same */                                          \
    X(GET_INDEX, get_index)       /* A = B[C], which is disowned unless flag */                    \
    X(SET_INDEX, set_index)       /* A[C] = B */                                                   \
    X(SLICE, slice)               /* A = B[C:the register after C]; flag if it replaces B */       \
    X(LEN, len)                   /* A = len(B) */                                                 \
    X(APPEND, append)             /* A = append(B, C); the same */                                 \
    X(HAND_OVER, hand_over)     /* A = B, which grew from the stack C and is owned if it can be */ \
    X(DISOWN, disown)           /* B, as object.h describes; with flag, only if it is not C */     \
    X(CLOSURE_OF, closure)      /* A = the function K with its cells */                            \
    X(CALL, call)               /* A = B(c registers after B); flag if A is not used */            \
    X(TAIL_CALL, tail_call)     /* the same, where a return follows */                             \
    X(SPREAD_CALL, spread_call) /* the same, with the last argument spread; hint if a tail */      \
    X(RETURN, return_value)     /* B */                                                            \
    X(RETURN_CONSTANT, return_constant) /* K; flag if the source names no value */                 \
    X(JUMP, jump_always)                /* by a */                                                 \
    X(TEST, test)                       /* jumps by a if the truth of B equals flag */             \
    X(ITERATE, iterate)                 /* A and the registers after it = a loop over B */         \
    X(NEXT, next)                       /* steps the loop at B; jumps by a unless it is done */

typedef enum {
#define TG_PAIR(NAME, spelling) TG_##NAME, TG_##NAME##_K,
#define TG_ONE(NAME, handler) TG_##NAME,
    TG_ARITHMETIC(TG_PAIR) TG_COMPARISONS(TG_PAIR) TG_INSTRUCTIONS(TG_ONE) TG_HALT
#undef TG_PAIR
#undef TG_ONE
} tg_op;

typedef enum { TG_NEGATE, TG_COMPLEMENT, TG_MAKE_ERROR, TG_MAKE_IMMUTABLE } tg_unary;

/* The registers of a for-in loop. */
enum {
    TG_LOOP_SUBJECT,
    TG_LOOP_KEYS,
    TG_LOOP_OFFSET,
    TG_LOOP_TURN,
    TG_LOOP_KEY,
    TG_LOOP_VALUE,
    TG_LOOP_SIZE
};

typedef struct {
    uint8_t op;
    bool flag;
    uint16_t hint;
    int32_t a, b, c;
} tg_instruction;

/* The parts of one of the host's globals that a script can see: a tree of the selectors that it
 * applies. `response.body.total` needs one number of a reply, and not its items. */
typedef struct tg_path {
    cv_str name;
    size_t whole_uses; /* those that no further selector narrows */
    struct tg_path *first, *next;
} tg_path;

/* Where a new closure finds a cell: in a register, or among the cells of the running closure. */
typedef struct {
    bool in_register;
    int32_t index;
} tg_capture;

typedef struct tg_function {
    CV_VEC(tg_instruction) code;
    CV_VEC(uint32_t) offsets; /* in the source, one for each instruction */
    CV_VEC(tg_capture) captures;
    int32_t parameters, registers;
    int32_t exact_count; /* of arguments; -1 if the last parameter takes the rest */
    bool in_library;     /* so its errors are shown where the script called it */
} tg_function;
