/* arithmetic.h: the operators on two ints or two floats. Where op is a constant, each call folds
 * to an instruction or two. */
#pragma once

#include "lang/tengo/bytecode.h"

#define TG_INLINE static inline __attribute__((always_inline))
#define TG_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TG_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

TG_INLINE bool tg_divides(tg_op op) {
    return op == TG_DIVIDE || op == TG_REMAINDER;
}

/* Wraps, as in Go. b must not be 0 where op divides. */
TG_INLINE int64_t tg_on_ints(tg_op op, int64_t a, int64_t b) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (op) {
    case TG_ADD:
        return (int64_t)(x + y);
    case TG_SUBTRACT:
        return (int64_t)(x - y);
    case TG_MULTIPLY:
        return (int64_t)(x * y);
    case TG_DIVIDE:
        return b == -1 ? (int64_t)(0 - x) : a / b;
    case TG_REMAINDER:
        return b == -1 ? 0 : a % b;
    case TG_BIT_AND:
        return a & b;
    case TG_BIT_OR:
        return a | b;
    case TG_BIT_XOR:
        return a ^ b;
    case TG_BIT_CLEAR:
        return a & ~b;
    case TG_SHIFT_LEFT:
        return y < 64 ? (int64_t)(x << y) : 0;
    default:
        return a >> CV_MIN(y, 63);
    }
}

TG_INLINE bool tg_takes_floats(tg_op op) {
    return op <= TG_DIVIDE;
}

TG_INLINE double tg_on_floats(tg_op op, double a, double b) {
    return op == TG_ADD ? a + b : op == TG_SUBTRACT ? a - b : op == TG_MULTIPLY ? a * b : a / b;
}

/* With a float on the left, the reference never changes the sign of a zero: 0.0 * -1 is 0. */
TG_INLINE double tg_on_float(tg_op op, double a, double b) {
    double result = tg_on_floats(op, a, b);
    return TG_UNLIKELY(a == 0) && result == 0 ? a : result;
}

/* For two numbers of any one C type. */
#define TG_HOLDS(op, a, b)                                                                         \
    ((op) == TG_LESS            ? (a) < (b)                                                        \
     : (op) == TG_LESS_EQUAL    ? (a) <= (b)                                                       \
     : (op) == TG_GREATER       ? (a) > (b)                                                        \
     : (op) == TG_GREATER_EQUAL ? (a) >= (b)                                                       \
                                : (a) == (b))
