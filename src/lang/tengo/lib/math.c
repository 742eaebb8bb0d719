/* The math module: libm, but for the few places where Go differs. */
#include "lang/go/strconv.h"
#include "lang/tengo/lib/library.h"

#include <float.h>
#include <math.h>

static tg_value unary(const cv_tengo_call *call) {
    return cv_tengo_float(call->function->unary(cv_tengo_arg_float(call, 0)));
}

/* An id from JSON is its own floor, and must keep its digits. */
static tg_value rounding(const cv_tengo_call *call) {
    tg_value x = call->args[0];
    return x.kind == CV_TENGO_WHOLE && (x.integer >= 0 || call->function->unary != fabs)
               ? x
               : unary(call);
}

static tg_value binary(const cv_tengo_call *call) {
    double x = cv_tengo_arg_float(call, 0);
    return cv_tengo_float(call->function->binary(x, cv_tengo_arg_float(call, 1)));
}

/* The variant is 1 for max and -1 for min. Unlike fmax, a NaN wins over all but an infinity. */
static tg_value extreme(const cv_tengo_call *call) {
    double sign = call->function->variant;
    double x = cv_tengo_arg_float(call, 0), y = cv_tengo_arg_float(call, 1);
    if (call->args[0].kind == CV_TENGO_WHOLE && call->args[1].kind == CV_TENGO_WHOLE)
        return call->args[cv_tg_order_numbers(call->args[0], call->args[1]) * sign < 0];
    if ((isnan(x) || isnan(y)) && x * sign != INFINITY && y * sign != INFINITY)
        return cv_tengo_float(NAN);
    bool first = isnan(y) || x * sign > y * sign || (x == y && !signbit(x * sign));
    return cv_tengo_float(first ? x : y);
}

static double dim(double x, double y) {
    return x - y <= 0 ? 0 : x - y;
}

static int small_int(const cv_tengo_call *call, size_t index) {
    enum { LIMIT = 1000000 }; /* past any exponent, and bounds the work of jn and yn */
    int64_t integer = cv_tengo_arg_int(call, index);
    return (int)CV_MAX(-LIMIT, CV_MIN(integer, LIMIT));
}

static tg_value bessel(const cv_tengo_call *call) {
    int order = small_int(call, 0);
    double x = cv_tengo_arg_float(call, 1);
    tg_work(call->vm, (size_t)abs(order));
    return cv_tengo_float(call->function->variant == 'j' ? jn(order, x) : yn(order, x));
}

static tg_value scale(const cv_tengo_call *call) {
    double fraction = cv_tengo_arg_float(call, 0);
    return cv_tengo_float(ldexp(fraction, small_int(call, 1)));
}

static tg_value power_of_ten(const cv_tengo_call *call) {
    double power;
    int exponent = small_int(call, 0);
    cv_buf *text = tg_scratch(call->vm);
    cv_buf_printf(text, "1e%d", exponent);
    cv_go_parse_float(cv_buf_str(text), &power);
    return cv_tengo_float(power);
}

static tg_value exponent(const cv_tengo_call *call) {
    double x = cv_tengo_arg_float(call, 0);
    return cv_tengo_int(x == 0 ? INT32_MIN : isfinite(x) ? ilogb(x) : INT32_MAX);
}

static tg_value infinity(const cv_tengo_call *call) {
    return cv_tengo_float(cv_tengo_arg_int(call, 0) >= 0 ? INFINITY : -INFINITY);
}

static tg_value not_a_number(const cv_tengo_call *call) {
    return cv_tengo_float(NAN);
}

static tg_value is_inf(const cv_tengo_call *call) {
    double x = cv_tengo_arg_float(call, 0);
    int64_t sign = cv_tengo_arg_int(call, 1);
    return cv_tengo_bool((sign >= 0 && x == INFINITY) || (sign <= 0 && x == -INFINITY));
}

static tg_value is_nan(const cv_tengo_call *call) {
    return cv_tengo_bool(isnan(cv_tengo_arg_float(call, 0)));
}

static tg_value is_negative(const cv_tengo_call *call) {
    return cv_tengo_bool(signbit(cv_tengo_arg_float(call, 0)));
}

#define UNARY(name)                                                                                \
    { #name, unary, 1, 1, .unary = (name) }
#define BINARY(name)                                                                               \
    { #name, binary, 2, 2, .binary = (name) }

static const cv_tengo_function functions[] = {
    // clang-format off
    UNARY(sin), UNARY(sinh), UNARY(asin), UNARY(asinh), UNARY(cos), UNARY(cosh), UNARY(acos),
    UNARY(acosh), UNARY(tan), UNARY(tanh), UNARY(atan), UNARY(atanh), UNARY(sqrt), UNARY(cbrt),
    UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(log), UNARY(log10), UNARY(log1p), UNARY(log2),
    UNARY(logb), UNARY(erf), UNARY(erfc), UNARY(j0), UNARY(j1), UNARY(y0), UNARY(y1),
    BINARY(atan2), BINARY(copysign), BINARY(dim), BINARY(hypot), BINARY(nextafter), BINARY(pow),
    BINARY(remainder),
    // clang-format on
    {"abs", rounding, 1, 1, .unary = fabs},
    {"ceil", rounding, 1, 1, .unary = ceil},
    {"floor", rounding, 1, 1, .unary = floor},
    {"trunc", rounding, 1, 1, .unary = trunc},
    {"gamma", unary, 1, 1, .unary = tgamma},
    {"mod", binary, 2, 2, .binary = fmod},
    {"max", extreme, 2, 2, .variant = 1},
    {"min", extreme, 2, 2, .variant = -1},
    {"jn", bessel, 2, 2, .variant = 'j'},
    {"yn", bessel, 2, 2, .variant = 'y'},
    {"ldexp", scale, 2, 2},
    {"pow10", power_of_ten, 1, 1},
    {"ilogb", exponent, 1, 1},
    {"inf", infinity, 1, 1},
    {"nan", not_a_number, 0, 0},
    {"is_inf", is_inf, 2, 2},
    {"is_nan", is_nan, 1, 1},
    {"signbit", is_negative, 1, 1},
    {0},
};

static void add_constants(cv_tengo *vm, tg_value module) {
    static const struct {
        const char *name;
        double value;
    } floats[] = {
        {"e", M_E},
        {"pi", M_PI},
        {"phi", 1.618033988749895},
        {"sqrt2", M_SQRT2},
        {"sqrtE", 1.6487212707001282},
        {"sqrtPi", 1.772453850905516},
        {"sqrtPhi", 1.272019649514069},
        {"ln2", M_LN2},
        {"log2E", M_LOG2E},
        {"ln10", M_LN10},
        {"log10E", M_LOG10E},
        {"maxFloat32", FLT_MAX},
        {"smallestNonzeroFloat32", FLT_TRUE_MIN},
        {"maxFloat64", DBL_MAX},
        {"smallestNonzeroFloat64", DBL_TRUE_MIN},
    };
    static const tg_named_int ints[] = {
        {"maxInt", INT64_MAX},
        {"minInt", INT64_MIN},
        {"maxInt8", INT8_MAX},
        {"minInt8", INT8_MIN},
        {"maxInt16", INT16_MAX},
        {"minInt16", INT16_MIN},
        {"maxInt32", INT32_MAX},
        {"minInt32", INT32_MIN},
        {"maxInt64", INT64_MAX},
        {"minInt64", INT64_MIN},
        {0},
    };
    for (size_t i = 0; i < CV_COUNT(floats); i++)
        cv_tengo_put(vm, module, cv_str_of(floats[i].name), cv_tengo_float(floats[i].value));
    cv_tg_put_ints(vm, module, ints);
}

const cv_tengo_module cv_tg_math_module = {"math", functions, add_constants};
