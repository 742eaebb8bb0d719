/* sprig's float arithmetic is done in decimal, so that 0.1 + 0.2 is 0.3. */
#include "lang/go/strconv.h"
#include "lang/gotemplate/function.h"

#include <math.h>
#include <openssl/bn.h>

enum { DIVISION_PLACES = 16 };

/* digits times ten to the power of exponent. */
typedef struct {
    BIGNUM *digits;
    long exponent;
} decimal;

static void checked(int succeeded) {
    if (!succeeded)
        cv_out_of_memory();
}

static bool read_decimal(cv_gt_run *run, cv_gt_value value, decimal *out) {
    double number = cv_gt_to_float(value);
    if (!isfinite(number))
        return cv_gt_fail(run, "cannot calculate with %g", number).truth;
    run->scratch.len = 0;
    cv_go_format_float(number, 'e', -1, 64, &run->scratch);
    char *text = (char *)cv_buf_cstr(&run->scratch);
    char *point = strchr(text, '.'), *power = text + strcspn(text, "e");
    out->exponent = strtol(power + 1, NULL, 10) - (point ? power - point - 1 : 0);
    if (point)
        memmove(point, point + 1, strlen(point));
    checked(BN_dec2bn(&out->digits, text));
    return cv_gt_work(run, 64);
}

/* Keeps the value, with an exponent of at most this. */
static void lower_exponent(decimal *number, long exponent) {
    for (; number->exponent > exponent; number->exponent--)
        checked(BN_mul_word(number->digits, 10));
}

/* Rounds halves away from zero. */
static void divide(decimal *a, decimal *b, BN_CTX *context) {
    lower_exponent(a, b->exponent - DIVISION_PLACES);
    lower_exponent(b, a->exponent + DIVISION_PLACES);
    int negative = BN_is_negative(a->digits) != BN_is_negative(b->digits);
    BN_set_negative(a->digits, 0);
    BN_set_negative(b->digits, 0);
    checked(BN_lshift1(a->digits, a->digits) && BN_add(a->digits, a->digits, b->digits) &&
            BN_lshift1(b->digits, b->digits) &&
            BN_div(a->digits, NULL, a->digits, b->digits, context));
    BN_set_negative(a->digits, negative);
    a->exponent = -DIVISION_PLACES;
}

static void combine(cv_gt_run *run, int operation, decimal *a, decimal *b, BN_CTX *context) {
    if (operation == '*') {
        checked(BN_mul(a->digits, a->digits, b->digits, context));
        a->exponent += b->exponent;
    } else if (operation != '/') {
        lower_exponent(a, b->exponent);
        lower_exponent(b, a->exponent);
        checked((operation == '+' ? BN_add : BN_sub)(a->digits, a->digits, b->digits));
    } else if (BN_is_zero(b->digits)) {
        cv_gt_fail(run, "decimal division by 0");
    } else {
        divide(a, b, context);
    }
}

static cv_gt_value fold(const cv_gt_call *c) {
    BN_CTX *context = cv_allocated(BN_CTX_new());
    BN_CTX_start(context);
    decimal total = {cv_allocated(BN_CTX_get(context))}, next = {cv_allocated(BN_CTX_get(context))};
    for (size_t i = 0; i < c->count && read_decimal(c->run, c->args[i], i ? &next : &total); i++)
        if (i)
            combine(c->run, c->variant, &total, &next, context);
    char *digits = cv_allocated(BN_bn2dec(total.digits));
    cv_buf_printf(c->out, "%se%ld", digits, total.exponent);
    OPENSSL_free(digits);
    BN_CTX_end(context);
    BN_CTX_free(context);
    return cv_gt_float(strtod(cv_buf_cstr(c->out), NULL));
}

static cv_gt_value add_one(const cv_gt_call *c) {
    cv_gt_value both[] = {c->args[0], cv_gt_int(1)};
    return fold(&(cv_gt_call){c->run, both, CV_COUNT(both), '+', c->out});
}

const cv_gt_function cv_gt_decimal_functions[] = {
    {"addf", fold, {0}, ARG_ANY, '+'},       {"subf", fold, {ARG_ANY}, ARG_ANY, '-'},
    {"mulf", fold, {ARG_ANY}, ARG_ANY, '*'}, {"divf", fold, {ARG_ANY}, ARG_ANY, '/'},
    {"add1f", add_one, {ARG_ANY}},           {0},
};
