/* The instructions of bytecode.h, a function each, and the loop that threads them together. */
#include "lang/tengo/machine.h"

#include "lang/tengo/lib/library.h"

/* Never written: only instructions with a hint are. */
static const tg_instruction halt = {.op = TG_HALT};

static void place_error(cv_tengo *vm, const tg_instruction *pc, const tg_value *base,
                        const tg_frame *frame) {
    while (base[-1].closure->function->in_library) {
        frame--;
        pc = frame->call;
        base = frame->base;
    }
    const tg_function *function = base[-1].closure->function;
    vm->failure.pos = cv_source_pos(&vm->source, function->offsets.at[pc - function->code.at]);
}

tg_instruction *cv_tg_attend(cv_tengo *vm, tg_instruction *pc, tg_instruction *next, tg_value *base,
                             const tg_frame *frame) {
    if (!cv_tengo_stopped(vm)) {
        cv_tg_collect(vm, base + base[-1].closure->function->registers);
        return next;
    }
    if (vm->state == TG_FAILED)
        place_error(vm, pc, base, frame);
    return (tg_instruction *)&halt;
}

/* Variables. */

TG_INLINE void move(tg_machine *m) {
    tg_give(m, B);
}

TG_INLINE void load(tg_machine *m) {
    tg_give(m, K);
}

TG_INLINE void get_global(tg_machine *m) {
    tg_give(m, *tg_at(m->vm->stack + 1, m->pc->b));
}

TG_INLINE void set_global(tg_machine *m) {
    tg_set(tg_at(m->vm->stack + 1, m->pc->a), B);
    m->pc++;
}

TG_INLINE void new_cell(tg_machine *m) {
    tg_give_and_settle(m, cv_tg_box(m->vm, CV_TENGO_CELL, B));
}

TG_INLINE void get_cell(tg_machine *m) {
    tg_give(m, B.box->value);
}

TG_INLINE void set_cell(tg_machine *m) {
    tg_set(&A.box->value, B);
    m->pc++;
}

TG_INLINE void get_captured(tg_machine *m) {
    tg_give(m, m->base[-1].closure->cells[m->pc->b]->value);
}

TG_INLINE void set_captured(tg_machine *m) {
    tg_set(&m->base[-1].closure->cells[m->pc->a]->value, B);
    m->pc++;
}

/* Operators. */

TG_INLINE bool both(cv_tengo_kind kind, const tg_value *a, const tg_value *b) {
    return a->kind == kind && b->kind == kind;
}

TG_INLINE void arithmetic(tg_machine *m, tg_op op, const tg_value *a, const tg_value *b) {
    if (TG_LIKELY(both(CV_TENGO_INT, a, b) && (!tg_divides(op) || b->integer != 0)))
        tg_give(m, cv_tengo_int(tg_on_ints(op, a->integer, b->integer)));
    else if (tg_takes_floats(op) && both(CV_TENGO_FLOAT, a, b))
        tg_give(m, cv_tengo_float(tg_on_float(op, a->real, b->real)));
    else if (tg_takes_floats(op) && a->kind == CV_TENGO_FLOAT && b->kind == CV_TENGO_INT)
        tg_give(m, cv_tengo_float(tg_on_float(op, a->real, (double)b->integer)));
    else if (tg_takes_floats(op) && a->kind == CV_TENGO_INT && b->kind == CV_TENGO_FLOAT)
        tg_give(m, cv_tengo_float(tg_on_floats(op, (double)a->integer, b->real)));
    else
        tg_give_and_settle(m, cv_tg_arithmetic(m->vm, op, *a, *b));
}

TG_INLINE void branch(tg_machine *m, tg_op op, const tg_value *a, const tg_value *b) {
    if (TG_LIKELY(both(CV_TENGO_INT, a, b)) || both(CV_TENGO_CHAR, a, b)) {
        tg_jump_if(m, TG_HOLDS(op, a->integer, b->integer) == m->pc->flag);
    } else if (both(CV_TENGO_FLOAT, a, b)) {
        tg_jump_if(m, TG_HOLDS(op, a->real, b->real) == m->pc->flag);
    } else {
        bool holds = cv_tg_compare(m->vm, op, *a, *b);
        if (m->vm->state == TG_RUNNING)
            tg_jump_if(m, holds == m->pc->flag);
        else
            tg_settle(m);
    }
}

TG_INLINE void compare(tg_machine *m) {
    tg_op op = m->pc->hint;
    bool holds = both(CV_TENGO_INT, &B, &C) ? TG_HOLDS(op, B.integer, C.integer)
                                            : cv_tg_compare(m->vm, op, B, C);
    tg_give_and_settle(m, cv_tengo_bool(holds != m->pc->flag));
}

TG_INLINE bool truth(const tg_value *value) {
    return value->kind == CV_TENGO_BOOL ? value->integer != 0 : cv_tg_truth(*value);
}

TG_INLINE void logical_not(tg_machine *m) {
    tg_give(m, cv_tengo_bool(!truth(&B)));
}

TG_INLINE void unary(tg_machine *m) {
    tg_give_and_settle(m, cv_tg_unary(m->vm, m->pc->c, B));
}

/* Arrays and maps. */

TG_INLINE void new_array(tg_machine *m) {
    tg_count_alloc(m->vm);
    tg_give_and_settle(m, cv_tg_array_of(m->vm, &B, (size_t)m->pc->c));
}

TG_INLINE void new_map(tg_machine *m) {
    tg_count_alloc(m->vm);
    tg_give_and_settle(m, cv_tengo_map(m->vm, (size_t)m->pc->c));
}

TG_INLINE void new_field(tg_machine *m) {
    tg_map *map = A.map;
    tg_entry *entry = &map->entries[map->used++];
    map->head.len++;
    entry->key = K.string;
    tg_set(&entry->value, B);
    m->pc++;
}

/* Maps that one instruction meets tend to have the key in the same place. */
TG_INLINE tg_entry *hinted_entry(tg_machine *m, const tg_map *map) {
    size_t hint = m->pc->hint;
    return hint < map->used && map->entries[hint].key == K.string ? &map->entries[hint] : NULL;
}

TG_INLINE void remember_entry(tg_machine *m, const tg_map *map, const tg_entry *entry) {
    if (entry)
        m->pc->hint = (uint16_t)(entry - map->entries);
}

TG_INLINE void get_field(tg_machine *m) {
    if (TG_UNLIKELY(!cv_tengo_is_map(B))) {
        tg_give_and_settle(m, cv_tg_index(m->vm, B, K));
        return;
    }
    const tg_entry *entry = hinted_entry(m, B.map);
    if (TG_LIKELY(entry)) {
        tg_give(m, entry->value);
        return;
    }
    entry = cv_tg_map_find(m->vm, B.map, K.string);
    remember_entry(m, B.map, entry);
    tg_give_and_settle(m, entry ? entry->value : cv_tengo_undefined());
}

TG_INLINE void set_field(tg_machine *m) {
    tg_entry *entry;
    if (TG_UNLIKELY(A.kind != CV_TENGO_MAP || A.object->shared))
        cv_tg_set_index(m->vm, A, K, B);
    else if ((entry = hinted_entry(m, A.map)))
        tg_set(&entry->value, B);
    else
        remember_entry(m, A.map, cv_tg_map_put(m->vm, A.map, K.string, B));
    tg_settle(m);
}

TG_INLINE bool has_item(const tg_value *array, const tg_value *index) {
    return array->kind == CV_TENGO_ARRAY && index->kind == CV_TENGO_INT &&
           (uint64_t)index->integer < array->object->len;
}

TG_INLINE void get_index(tg_machine *m) {
    if (TG_LIKELY(has_item(&B, &C))) { /* only a script that sets flag has stacks in arrays */
        tg_give(m, B.array->items[C.integer]);
        return;
    }
    tg_value found = cv_tg_index(m->vm, B, C);
    tg_give_and_settle(m, m->pc->flag ? found : tg_disowned(found));
}

TG_INLINE void set_index(tg_machine *m) {
    if (TG_LIKELY(has_item(&A, &C) && !A.object->shared))
        tg_set(&A.array->items[C.integer], B);
    else
        cv_tg_set_index(m->vm, A, C, B);
    tg_settle(m);
}

TG_INLINE void slice(tg_machine *m) {
    tg_value part = cv_tg_slice(m->vm, B, C, (&C)[1]);
    if (m->pc->flag && part.kind == CV_TENGO_ARRAY && B.object->flag) {
        tg_disowned(B);
        part.object->flag = true;
        tg_move_tip_to_end(part.array);
    }
    tg_give_and_settle(m, part);
}

TG_INLINE void disown(tg_machine *m) {
    if (!m->pc->flag || B.kind != C.kind || B.object != C.object)
        tg_disowned(B);
    m->pc++;
}

/* For the arguments that make len and append fail, so that they do it in their own words. */
static tg_value call_builtin(cv_tengo *vm, cv_str name, const tg_value *args, size_t count) {
    return cv_tg_call_native(vm, tg_native(cv_tg_builtin(name)), args, count);
}

TG_INLINE void len(tg_machine *m) {
    if (TG_LIKELY(tg_has_len(B)))
        tg_give(m, cv_tengo_int(B.object->len));
    else
        tg_give_and_settle(m, call_builtin(m->vm, CV_STR("len"), &B, 1));
}

TG_INLINE void append(tg_machine *m) {
    if (TG_UNLIKELY(!cv_tengo_is_array(B))) {
        tg_give_and_settle(m, call_builtin(m->vm, CV_STR("append"), (tg_value[]){B, C}, 2));
        return;
    }
    tg_array *array = B.array;
    tg_value longer;
    if (m->pc->flag && tg_can_grow(array, 1)) {
        tg_set(&array->items[array->head.len], C);
        longer = tg_window(m->vm, array, 0, array->head.len + 1);
        tg_move_tip_to_end(longer.array);
    } else {
        longer = cv_tg_append(m->vm, array, &C, 1, m->pc->flag);
    }
    tg_count_alloc(m->vm);
    tg_give_and_settle(m, longer);
}

TG_INLINE void hand_over(tg_machine *m) {
    if (B.kind == CV_TENGO_ARRAY && cv_tengo_is_array(C)) {
        B.object->flag = C.object->flag || B.array->store != C.array->store;
        C.object->flag = false;
    }
    tg_give(m, B);
}

/* Functions. */

static tg_value close_over(cv_tengo *vm, const tg_function *function, const tg_value *base) {
    size_t count = function->captures.count;
    tg_closure *made = tg_allocate(vm, TG_CLOSURE, sizeof *made + count * sizeof(tg_box *), count);
    made->function = function;
    for (size_t i = 0; i < count; i++) {
        tg_capture capture = function->captures.at[i];
        made->cells[i] =
            capture.in_register ? base[capture.index].box : base[-1].closure->cells[capture.index];
    }
    tg_count_alloc(vm);
    return tg_value_of(CV_TENGO_CLOSURE, made);
}

TG_INLINE void closure(tg_machine *m) {
    tg_give_and_settle(m, close_over(m->vm, K.closure->function, m->base));
}

/* Makes room for `size` values after B. */
TG_INLINE bool reserve(tg_machine *m, size_t size) {
    size_t base = (size_t)(m->base - m->vm->stack);
    bool grown = cv_tg_grow_stack(m->vm, (size_t)(&B - m->vm->stack) + 1 + size, m->frame);
    m->base = m->vm->stack + base;
    return grown;
}

TG_INLINE void enter(tg_machine *m, const tg_function *function) {
    *m->frame++ = (tg_frame){m->pc, m->base};
    m->base = &B + 1;
    m->pc = function->code.at;
}

TG_INLINE bool has_frames_left(const tg_machine *m) {
    return m->frame < m->vm->frames + CV_TENGO_MAX_CALL_DEPTH;
}

/* Any call of B, with `count` arguments after it. */
TG_INLINE void call_slowly(tg_machine *m, size_t count, bool tail) {
    if (B.kind != CV_TENGO_CLOSURE) {
        tg_give_and_settle(m, cv_tg_call_native(m->vm, B, &B + 1, count));
        return;
    }
    const tg_function *function = B.closure->function;
    bool again = tail && B.closure == m->base[-1].closure;
    if (reserve(m, (size_t)function->registers) &&
        cv_tg_fit_arguments(m->vm, function, &B + 1, count) && !again && !has_frames_left(m))
        cv_tengo_raise(m->vm, "stack overflow: calls nest more than %d deep",
                       CV_TENGO_MAX_CALL_DEPTH);
    if (!tg_work(m->vm, TG_WORK_BETWEEN_CLOCKS / TG_TICKS_BETWEEN_CLOCKS + count)) {
        tg_settle(m);
        return;
    }
    if (again)
        memmove(m->base, &B + 1, (size_t)function->parameters * sizeof(tg_value));
    else
        enter(m, function);
    m->pc = function->code.at;
    tg_settle_at(m, m->pc);
}

TG_INLINE void call(tg_machine *m) {
    if (B.kind != CV_TENGO_CLOSURE) {
        tg_give_and_settle(m, cv_tg_call_native(m->vm, B, &B + 1, (size_t)m->pc->c));
        return;
    }
    const tg_function *function = B.closure->function;
    if (TG_LIKELY(function->exact_count == m->pc->c && has_frames_left(m) &&
                  function->registers < m->vm->stack_end - &B &&
                  (!tg_clock_is_due(m) || cv_tg_check_clock(m->vm))))
        enter(m, function);
    else
        call_slowly(m, (size_t)m->pc->c, false);
}

TG_INLINE void tail_call(tg_machine *m) {
    if (B.kind != CV_TENGO_CLOSURE || B.closure != m->base[-1].closure) {
        call(m);
    } else if (B.closure->function->exact_count != m->pc->c) {
        call_slowly(m, (size_t)m->pc->c, true);
    } else {
        const tg_value *args = &B + 1;
        for (int32_t i = 0; i < m->pc->c; i++)
            tg_set(&m->base[i], args[i]);
        tg_go(m, m->base[-1].closure->function->code.at);
    }
}

TG_INLINE void spread_call(tg_machine *m) {
    size_t fixed = (size_t)m->pc->c - 1;
    tg_value rest = (&B)[1 + fixed];
    size_t count = cv_tengo_len(rest);
    if (!cv_tengo_is_array(rest)) {
        tg_give_and_settle(m, cv_tengo_raise(m->vm, "not an array: %s", cv_tengo_type_name(rest)));
    } else if (!reserve(m, fixed + count) || !tg_work(m->vm, count * sizeof rest)) {
        tg_settle(m);
    } else {
        for (size_t i = 0; i < count; i++)
            (&B)[1 + fixed + i] = tg_disowned(rest.array->items[i]);
        call_slowly(m, fixed + count, m->pc->hint);
    }
}

TG_INLINE void leave(tg_machine *m, tg_value result) {
    m->frame--;
    m->pc = m->frame->call;
    m->base = m->frame->base;
    tg_give(m, result);
}

TG_INLINE void return_value(tg_machine *m) {
    leave(m, B);
}

TG_INLINE void return_constant(tg_machine *m) {
    leave(m, K);
}

/* Jumps and loops. */

TG_INLINE void jump_always(tg_machine *m) {
    tg_jump_if(m, true);
}

TG_INLINE void test(tg_machine *m) {
    tg_jump_if(m, truth(&B) == m->pc->flag);
}

TG_INLINE void iterate(tg_machine *m) {
    cv_tg_loop_start(m->vm, &A, B);
    tg_settle(m);
}

TG_INLINE void next(tg_machine *m) {
    tg_value *loop = &B;
    if (loop[TG_LOOP_SUBJECT].kind != CV_TENGO_ARRAY) {
        tg_jump_if(m, cv_tg_loop_next(m->vm, loop));
        return;
    }
    int64_t turn = loop[TG_LOOP_TURN].integer++;
    bool more = turn < loop[TG_LOOP_SUBJECT].object->len;
    if (more) {
        tg_set(&loop[TG_LOOP_KEY], cv_tengo_int(turn));
        tg_set(&loop[TG_LOOP_VALUE], tg_disowned(loop[TG_LOOP_SUBJECT].array->items[turn]));
    }
    tg_jump_if(m, more);
}

/* Each instruction ends in a jump of its own to the next, which the processor can learn. */
#define LABEL(NAME, handler) [TG_##NAME] = &&do_##NAME,
#define LABELS(NAME, spelling) LABEL(NAME, ) LABEL(NAME##_K, )
#define STEP(NAME, action)                                                                         \
    do_##NAME : (action);                                                                          \
    goto *labels[m->pc->op];
#define PAIR(NAME, handler)                                                                        \
    STEP(NAME, handler(m, TG_##NAME, &B, &C)) STEP(NAME##_K, handler(m, TG_##NAME, &B, &K))
#define ARITHMETIC(NAME, spelling) PAIR(NAME, arithmetic)
#define BRANCH(NAME, spelling) PAIR(NAME, branch)
#define OTHER(NAME, handler) STEP(NAME, handler(m))

void cv_tg_execute(cv_tengo *vm) {
    static const void *const labels[] = {TG_ARITHMETIC(LABELS) TG_COMPARISONS(LABELS)
                                             TG_INSTRUCTIONS(LABEL) LABEL(HALT, )};
    tg_machine *m = &(tg_machine){
        .vm = vm,
        .pc = vm->script.closure->function->code.at,
        .base = vm->stack + 1,
        .constants = vm->constants.at,
        .frame = vm->frames,
        .ticks = TG_TICKS_BETWEEN_CLOCKS,
    };
    goto *labels[m->pc->op];
    TG_ARITHMETIC(ARITHMETIC)
    TG_COMPARISONS(BRANCH)
    TG_INSTRUCTIONS(OTHER)
do_HALT:;
}
