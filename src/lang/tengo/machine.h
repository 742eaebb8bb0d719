/* machine.h: the registers of the running machine, and the moves that all instructions share.
 * Everything here is inlined into one loop, so that they are the processor's registers too. */
#pragma once

#include "lang/tengo/arithmetic.h"
#include "lang/tengo/runtime.h"

typedef struct {
    cv_tengo *vm;
    tg_instruction *pc; /* the instruction that is running */
    tg_value *base;
    const tg_value *constants;
    tg_frame *frame; /* the first that is not in use */
    int ticks;       /* jumps and calls until the clock is read */
} tg_machine;

enum { TG_TICKS_BETWEEN_CLOCKS = 1 << 12 };

TG_INLINE tg_value *tg_at(const tg_value *values, int32_t offset) {
    return (tg_value *)((char *)values + offset);
}

/* The operands of the running instruction. */
#define A (*tg_at(m->base, m->pc->a))
#define B (*tg_at(m->base, m->pc->b))
#define C (*tg_at(m->base, m->pc->c))
#define K (*tg_at(m->constants, m->pc->c))

/* Collects, or places the error. Gives the instruction to go on with. */
tg_instruction *cv_tg_attend(cv_tengo *vm, tg_instruction *pc, tg_instruction *next, tg_value *base,
                             const tg_frame *frame);

/* Every instruction that can allocate or fail ends here: the one place where a collection runs. */
TG_INLINE void tg_settle_at(tg_machine *m, tg_instruction *next) {
    m->pc =
        TG_UNLIKELY(m->vm->attention) ? cv_tg_attend(m->vm, m->pc, next, m->base, m->frame) : next;
}

TG_INLINE void tg_settle(tg_machine *m) {
    tg_settle_at(m, m->pc + 1);
}

/* The two ways to end an instruction that gives A: for what cannot fail, and for what can. */
TG_INLINE void tg_give(tg_machine *m, tg_value result) {
    tg_set(&A, result);
    m->pc++;
}

TG_INLINE void tg_give_and_settle(tg_machine *m, tg_value result) {
    tg_set(&A, result);
    tg_settle(m);
}

/* Nothing runs for long without a jump or a call, so these watch the clock. */
TG_INLINE bool tg_clock_is_due(tg_machine *m) {
    if (TG_LIKELY(--m->ticks > 0))
        return false;
    m->ticks = TG_TICKS_BETWEEN_CLOCKS;
    return true;
}

TG_INLINE void tg_go(tg_machine *m, tg_instruction *target) {
    if (tg_clock_is_due(m) && !cv_tg_check_clock(m->vm))
        tg_settle(m);
    else
        m->pc = target;
}

TG_INLINE void tg_jump_if(tg_machine *m, bool condition) {
    if (condition)
        tg_go(m, (tg_instruction *)((char *)m->pc + m->pc->a));
    else
        m->pc++;
}
