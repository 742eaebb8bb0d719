/* The functions on numbers. Java's types decide what a function accepts, but an integer never wraps
 * around here as it does there. */
#include "lang/jolt/functions.h"

#include <math.h>
#include <stdio.h>

typedef enum { INTEGER, LONG, BIG, DOUBLE } java_type;

typedef struct {
    java_type type;
    int64_t whole; /* of an INTEGER or a LONG */
    double real;   /* of any */
    cv_str digits; /* of a BIG */
} number;

static number whole_number(int64_t whole, bool is_long) {
    return (number){is_long || whole != (int32_t)whole ? LONG : INTEGER, whole, (double)whole};
}

static number real_number(double real) {
    return (number){DOUBLE, .real = real};
}

static bool parse(cv_str text, number *out) {
    int64_t whole;
    if (cv_str_to_int(text, &whole)) {
        *out = whole_number(whole, false);
        return true;
    }
    bool is_big = cv_jolt_is_whole(text) && cv_json_is_number_text(text);
    *out = (number){is_big ? BIG : DOUBLE, .digits = text};
    text = cv_str_trim(text); /* Java takes " 1.5" and "2f" as doubles */
    text.len -= text.len && text.ptr[text.len - 1] && strchr("dDfF", text.ptr[text.len - 1]);
    return cv_str_to_double(text, &out->real);
}

/* From a number or from text. */
static bool read_number(yyjson_val *value, number *out) {
    if (!parse(cv_json_str(value), out))
        return false;
    if (cv_json_is_number(value) && value->tag & JOLT_TYPED_LONG)
        out->type = LONG;
    return true;
}

static bool read_exactly(yyjson_val *value, java_type type, number *out) {
    return cv_json_is_number(value) && read_number(value, out) && out->type == type;
}

bool cv_jolt_as_int(yyjson_val *value, int32_t *out) {
    number n;
    if (!read_exactly(value, INTEGER, &n))
        return false;
    *out = (int32_t)n.whole;
    return true;
}

static void spell(number n, cv_buf *out) {
    if (n.type == DOUBLE)
        cv_jolt_write_double(n.real, out);
    else if (n.type == BIG)
        cv_buf_add(out, n.digits);
    else
        cv_buf_add_int(out, n.whole);
}

bool cv_jolt_respell_number(cv_str text, cv_buf *out) {
    number n;
    if (!parse(text, &n) || !isfinite(n.real))
        return false;
    spell(n, out);
    return true;
}

/* JSON has no infinity, so that is text, as Jackson writes it. */
static yyjson_val *value_of(jolt_run *run, number n) {
    run->text.len = 0;
    spell(n, &run->text);
    cv_str text = cv_jolt_keep(run, cv_buf_str(&run->text));
    yyjson_val value =
        n.type != DOUBLE || isfinite(n.real) ? cv_json_number(text) : cv_json_string(text);
    value.tag |= n.type == LONG ? JOLT_TYPED_LONG : 0;
    return cv_jolt_scalar(run, value);
}

static bool fits_64_bits(number n) {
    return n.type <= LONG || (n.type == DOUBLE && fabs(n.real) < 0x1p63);
}

static int64_t truncated(number n) {
    return n.type == DOUBLE ? (int64_t)n.real : n.whole;
}

static yyjson_val *overflow(jolt_run *run) {
    cv_jolt_fail(run, (cv_pos){0}, "an integer result does not fit in 64 bits");
    return NULL;
}

static yyjson_val *to_whole(jolt_run *run, yyjson_val *value, bool is_long) {
    number n;
    if (!read_number(value, &n))
        return NULL;
    if (fits_64_bits(n))
        return value_of(run, whole_number(truncated(n), is_long));
    return n.type == BIG ? value_of(run, n) : NULL;
}

static yyjson_val *to_integer(jolt_run *run, const jolt_args *args) {
    return to_whole(run, args->one, false);
}

static yyjson_val *to_long(jolt_run *run, const jolt_args *args) {
    return to_whole(run, args->one, true);
}

static yyjson_val *to_double(jolt_run *run, const jolt_args *args) {
    number n;
    return read_number(args->one, &n) ? value_of(run, real_number(n.real)) : NULL;
}

static yyjson_val *absolute(jolt_run *run, const jolt_args *args) {
    number n;
    if (!read_number(args->one, &n))
        return NULL;
    if (n.type == DOUBLE)
        return value_of(run, real_number(fabs(n.real)));
    if (n.type == BIG)
        n.digits = cv_str_from(n.digits, n.real < 0);
    else if (n.whole < 0 && __builtin_mul_overflow(n.whole, -1, &n.whole))
        return overflow(run);
    return value_of(run, n);
}

static int compare(number a, number b) {
    if (a.type <= LONG && b.type <= LONG)
        return (a.whole > b.whole) - (a.whole < b.whole);
    if (a.type == BIG && b.type == BIG)
        return cv_json_compare_numbers(a.digits, b.digits);
    return (a.real > b.real) - (a.real < b.real);
}

/* sign is 1 for the largest. Among equals the narrowest type wins. */
static yyjson_val *extreme(jolt_run *run, const jolt_args *args, int sign) {
    if (!args->list)
        return cv_json_is_number(args->one) ? args->one : NULL;
    yyjson_val *winner = NULL;
    number best = {0}, n;
    for (size_t i = 0; i < args->list->count; i++) {
        if (!read_number(args->list->at[i].value, &n))
            continue;
        int order = winner ? compare(n, best) * sign : 1;
        if (order > 0 || (order == 0 && n.type < best.type))
            winner = args->list->at[i].value, best = n;
    }
    return yyjson_is_str(winner) ? value_of(run, best) : winner;
}

static yyjson_val *minimum(jolt_run *run, const jolt_args *args) {
    return extreme(run, args, -1);
}

static yyjson_val *maximum(jolt_run *run, const jolt_args *args) {
    return extreme(run, args, 1);
}

static double add_up(const jolt_box *list, size_t *count) {
    double sum = 0;
    number n;
    *count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (read_number(list->at[i].value, &n))
            sum += n.real, ++*count;
    return sum;
}

static yyjson_val *average(jolt_run *run, const jolt_args *args) {
    size_t count;
    double sum = add_up(args->list, &count);
    return count ? value_of(run, real_number(sum / (double)count)) : NULL;
}

static yyjson_val *double_sum(jolt_run *run, const jolt_args *args) {
    size_t count;
    return value_of(run, real_number(add_up(args->list, &count)));
}

static yyjson_val *whole_sum(jolt_run *run, const jolt_box *list, bool is_long) {
    int64_t sum = 0;
    number n;
    for (size_t i = 0; i < list->count; i++)
        if (read_number(list->at[i].value, &n) &&
            (!fits_64_bits(n) || __builtin_add_overflow(sum, truncated(n), &sum)))
            return overflow(run);
    return value_of(run, whole_number(sum, is_long));
}

static yyjson_val *int_sum(jolt_run *run, const jolt_args *args) {
    return whole_sum(run, args->list, false);
}

static yyjson_val *long_sum(jolt_run *run, const jolt_args *args) {
    return whole_sum(run, args->list, true);
}

static yyjson_val *subtract(jolt_run *run, const jolt_box *list, java_type type) {
    number a, b;
    if (list->count != 2 || !read_exactly(list->at[0].value, type, &a) ||
        !read_exactly(list->at[1].value, type, &b))
        return NULL;
    if (type == DOUBLE)
        return value_of(run, real_number(a.real - b.real));
    if (__builtin_sub_overflow(a.whole, b.whole, &a.whole))
        return overflow(run);
    return value_of(run, whole_number(a.whole, type == LONG));
}

static yyjson_val *int_subtract(jolt_run *run, const jolt_args *args) {
    return subtract(run, args->list, INTEGER);
}

static yyjson_val *long_subtract(jolt_run *run, const jolt_args *args) {
    return subtract(run, args->list, LONG);
}

static yyjson_val *double_subtract(jolt_run *run, const jolt_args *args) {
    return subtract(run, args->list, DOUBLE);
}

static bool quotient(const jolt_box *list, double *out) {
    number a, b;
    if (list->count != 2 || !read_number(list->at[0].value, &a) ||
        !read_number(list->at[1].value, &b) || b.real == 0)
        return false;
    *out = a.real / b.real;
    return true;
}

static yyjson_val *divide(jolt_run *run, const jolt_args *args) {
    double result;
    return quotient(args->list, &result) ? value_of(run, real_number(result)) : NULL;
}

/* Rounds the exact value of x, with halves away from zero. */
static double round_to(double x, int digits) {
    enum { MOST_DIGITS = 340 }; /* no double needs more, on either side of the point */
    if (digits < 0) {
        double unit = pow(10, -(double)digits);
        return isfinite(unit) ? round(x / unit) * unit : 0;
    }
    if (digits > MOST_DIGITS)
        return x;
    double scale = pow(10, digits), scaled = x * scale, nearest = round(scaled);
    if (digits <= 22 && fabs(scaled) < 0x1p40 && fabs(scaled - nearest) < 0.499)
        return nearest / scale; /* both are exact, and the product's error cannot reach a half */
    /* printf is exact, but takes a half to even. A half is an odd multiple of 2^-(digits+1). */
    if (fabs(fmod(ldexp(x, digits + 1), 2)) == 1)
        x = nextafter(x, copysign(INFINITY, x));
    char text[2 * MOST_DIGITS];
    snprintf(text, sizeof text, "%.*f", digits, x);
    return strtod(text, NULL);
}

static yyjson_val *divide_and_round(jolt_run *run, const jolt_args *args) {
    double result;
    if (!quotient(args->list, &result) || !isfinite(result))
        return NULL;
    return value_of(run, real_number(round_to(result, args->lead_int) + 0.0)); /* no -0.0 */
}

const jolt_function cv_jolt_number_functions[] = {
    {"toInteger", to_integer, JOLT_EACH},
    {"toLong", to_long, JOLT_EACH},
    {"toDouble", to_double, JOLT_EACH},
    {"abs", absolute, JOLT_EACH},
    {"min", minimum, JOLT_TAKES_ONE | JOLT_TAKES_LIST},
    {"max", maximum, JOLT_TAKES_ONE | JOLT_TAKES_LIST},
    {"avg", average, JOLT_TAKES_LIST},
    {"intSum", int_sum, JOLT_TAKES_LIST},
    {"longSum", long_sum, JOLT_TAKES_LIST},
    {"doubleSum", double_sum, JOLT_TAKES_LIST},
    {"intSubtract", int_subtract, JOLT_TAKES_LIST},
    {"longSubtract", long_subtract, JOLT_TAKES_LIST},
    {"doubleSubtract", double_subtract, JOLT_TAKES_LIST},
    {"divide", divide, JOLT_TAKES_LIST},
    {"divideAndRound", divide_and_round, JOLT_INT_LEAD | JOLT_TAKES_LIST},
    {0},
};
