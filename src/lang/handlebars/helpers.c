/* How handlebars-rust prints, tests and compares values, and its helpers that do so. */
#include "lang/handlebars/helpers.h"

#include <math.h>

/* Fractions print without an exponent from 1e-5 up to, but not including, 1e16. */
#define SMALLEST_PLAIN 1e-5
#define LARGEST_PLAIN 1e16

/* "1.25e+16", with the fewest digits that read back the same. */
static void write_with_exponent(double number, cv_buf *out) {
    char text[32];
    for (int decimals = 0; decimals <= 16; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, number);
        if (strtod(text, NULL) == number)
            break;
    }
    const char *exponent = strchr(text, 'e') + 1;
    cv_buf_printf(out, "%.*s%+ld", (int)(exponent - text), text, strtol(exponent, NULL, 10));
}

static void write_shortest(cv_str text, cv_buf *out) {
    double number;
    if (cv_json_is_integer_text(text) || !cv_str_to_double(text, &number) || isinf(number))
        cv_buf_add(out, text);
    else if (number == 0 || (fabs(number) >= SMALLEST_PLAIN && fabs(number) < LARGEST_PLAIN))
        cv_json_write_double(out, number);
    else
        write_with_exponent(number, out);
}

static void write_array(yyjson_val *array, bool shortest_numbers, cv_buf *out) {
    yyjson_arr_iter items = yyjson_arr_iter_with(array);
    cv_buf_addc(out, '[');
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        cv_handlebars_write(item, shortest_numbers, out);
        if (yyjson_arr_iter_has_next(&items))
            cv_buf_adds(out, ", ");
    }
    cv_buf_addc(out, ']');
}

void cv_handlebars_write(yyjson_val *value, bool shortest_numbers, cv_buf *out) {
    if (yyjson_is_obj(value)) {
        yyjson_val *text = cv_json_get(value, CV_STR("$text"));
        if (text)
            cv_handlebars_write(text, shortest_numbers, out);
        else
            cv_buf_adds(out, "[object]");
    } else if (yyjson_is_arr(value)) {
        write_array(value, shortest_numbers, out);
    } else if (yyjson_is_bool(value)) {
        cv_buf_adds(out, yyjson_is_true(value) ? "true" : "false");
    } else if (shortest_numbers && cv_json_is_number(value)) {
        write_shortest(cv_json_str(value), out);
    } else {
        cv_buf_add(out, cv_json_str(value));
    }
}

bool cv_handlebars_is_true(yyjson_val *value) {
    if (cv_json_is_number(value))
        return cv_json_compare_numbers(cv_json_str(value), CV_STR("0")) != 0;
    return yyjson_is_true(value) || yyjson_get_len(value) > 0;
}

static bool is_same(yyjson_val *a, yyjson_val *b) {
    yyjson_val null = cv_json_null();
    return cv_json_same(a ? a : &null, b ? b : &null);
}

enum { UNORDERED = 0, LESS = 1, EQUAL = 2, GREATER = 4 };

static int order_of(yyjson_val *a, yyjson_val *b) {
    cv_str x = cv_json_str(a), y = cv_json_str(b);
    int order;
    if (yyjson_is_str(a) && yyjson_is_str(b))
        order = cv_str_compare(x, y);
    else if (yyjson_is_bool(a) && yyjson_is_bool(b))
        order = yyjson_is_true(a) - yyjson_is_true(b);
    else if (cv_json_is_number_text(x) && cv_json_is_number_text(y))
        order = cv_json_compare_numbers(x, y);
    else
        return UNORDERED;
    return order < 0 ? LESS : order > 0 ? GREATER : EQUAL;
}

static bool answer(cv_helper_call *call, bool truth) {
    call->made = cv_json_bool(truth);
    return true;
}

static bool equal(cv_helper_call *call, cv_err *err) {
    return answer(call, is_same(call->args[0], call->args[1]));
}

static bool unequal(cv_helper_call *call, cv_err *err) {
    return answer(call, !is_same(call->args[0], call->args[1]));
}

static bool greater(cv_helper_call *call, cv_err *err) {
    return answer(call, order_of(call->args[0], call->args[1]) & GREATER);
}

static bool at_least(cv_helper_call *call, cv_err *err) {
    return answer(call, order_of(call->args[0], call->args[1]) & (GREATER | EQUAL));
}

static bool less(cv_helper_call *call, cv_err *err) {
    return answer(call, order_of(call->args[0], call->args[1]) & LESS);
}

static bool at_most(cv_helper_call *call, cv_err *err) {
    return answer(call, order_of(call->args[0], call->args[1]) & (LESS | EQUAL));
}

static size_t count_true(const cv_helper_call *call) {
    size_t count = 0;
    for (size_t i = 0; i < call->count; i++)
        count += cv_handlebars_is_true(call->args[i]);
    return count;
}

static bool all(cv_helper_call *call, cv_err *err) {
    return answer(call, count_true(call) == call->count);
}

static bool any(cv_helper_call *call, cv_err *err) {
    return answer(call, count_true(call) > 0);
}

static bool negate(cv_helper_call *call, cv_err *err) {
    return answer(call, !cv_handlebars_is_true(call->args[0]));
}

static bool length(cv_helper_call *call, cv_err *err) {
    yyjson_val *value = call->args[0];
    cv_buf_add_int(&call->text, cv_json_is_number(value) ? 0 : (int64_t)yyjson_get_len(value));
    call->made = cv_json_number(cv_buf_str(&call->text));
    return true;
}

static bool look_up(cv_helper_call *call, cv_err *err) {
    yyjson_val *parent = call->args[0], *key = call->args[1];
    int64_t index = 0;
    bool fits = yyjson_is_str(key)
                    ? yyjson_is_obj(parent)
                    : yyjson_is_arr(parent) && cv_str_to_int(cv_json_str(key), &index);
    call->result =
        fits ? cv_hb_member(call->members, parent, cv_json_str(key), (size_t)index) : NULL;
    return true;
}

static bool say_nothing(cv_helper_call *call, cv_err *err) {
    return true;
}

const cv_helper cv_handlebars_helpers[] = {
    {"eq", 2, CV_ANY_ARGS, equal},
    {"ne", 2, CV_ANY_ARGS, unequal},
    {"gt", 2, CV_ANY_ARGS, greater},
    {"gte", 2, CV_ANY_ARGS, at_least},
    {"lt", 2, CV_ANY_ARGS, less},
    {"lte", 2, CV_ANY_ARGS, at_most},
    {"and", 0, CV_ANY_ARGS, all},
    {"or", 0, CV_ANY_ARGS, any},
    {"not", 1, CV_ANY_ARGS, negate},
    {"len", 1, CV_ANY_ARGS, length},
    {"lookup", 2, CV_ANY_ARGS, look_up},
    {"log", 0, CV_ANY_ARGS, say_nothing},
    {0},
};
