#include "store/sql/kinds.h"

#include "base/clock.h"
#include "store/digits.h"

#include <stdio.h>

/* numeric keeps 16,383 digits after the point, and more than that before it. */
enum { NUMERIC_MAX_DIGITS = 16383 };
enum { LAST_DATE_AS_NUMBER = 99991231 };

static cv_kinds number_kind(cv_str digits) {
    int64_t whole = 0, exponent = 0;
    if (cv_str_to_int(digits, &whole))
        return CV_KIND_INT;
    size_t len = 0;
    while (len < digits.len && (digits.ptr[len] | 0x20) != 'e')
        len++;
    if (len < digits.len && !cv_str_to_int(cv_str_from(digits, len + 1), &exponent))
        return CV_KIND_VAST;
    int64_t room = NUMERIC_MAX_DIGITS - (int64_t)len;
    return exponent <= room && exponent >= -room ? CV_KIND_DECIMAL : CV_KIND_VAST;
}

static bool looks_like_json(cv_str text) {
    int first = text.len ? text.ptr[0] : '\0';
    if (first == 't' || first == 'f')
        return cv_str_is(text, "true") || cv_str_is(text, "false");
    if (first == '-' || (first >= '0' && first <= '9'))
        return cv_json_is_number_text(text);
    return (first == '{' && cv_str_ends(text, "}")) || (first == '[' && cv_str_ends(text, "]"));
}

cv_kinds cv_kinds_of(yyjson_val *value) {
    switch (yyjson_get_type(value)) {
    case YYJSON_TYPE_STR:
        return CV_KIND_TEXT | (looks_like_json(cv_json_str(value)) ? CV_KIND_LOOKALIKE : 0);
    case YYJSON_TYPE_RAW:
        return number_kind(cv_json_str(value));
    case YYJSON_TYPE_BOOL:
        return CV_KIND_BOOL;
    case YYJSON_TYPE_ARR:
    case YYJSON_TYPE_OBJ:
        return CV_KIND_NESTED;
    default:
        return 0;
    }
}

cv_sql_type cv_kinds_type(cv_kinds kinds) {
    if (kinds & (CV_KIND_TEXT | CV_KIND_VAST))
        return CV_SQL_TEXT;
    if (kinds & CV_KIND_NESTED)
        return CV_SQL_JSON;
    if (kinds & CV_KIND_BOOL)
        return kinds == CV_KIND_BOOL ? CV_SQL_BOOL : CV_SQL_TEXT;
    if (kinds & CV_KIND_DECIMAL)
        return CV_SQL_NUMBER;
    return kinds ? CV_SQL_INT : CV_SQL_UNTYPED;
}

bool cv_kinds_imply_json(cv_kinds kinds, cv_str text) {
    return kinds & ~CV_KIND_TEXT && !(kinds & CV_KIND_LOOKALIKE) && looks_like_json(text);
}

static bool is_unix_time(cv_str text) {
    int64_t whole = 0;
    return cv_str_to_int(text, &whole) && whole > LAST_DATE_AS_NUMBER;
}

/* text is a time of day, with or without a date. */
static bool has_offset(cv_str text) {
    cv_time time;
    if (cv_time_parse(text, &time))
        return time.offset;
    char dated[64];
    snprintf(dated, sizeof dated, "2000-01-01T%.*s", CV_FMT(text));
    return cv_time_parse(cv_str_of(dated), &time) && time.offset;
}

static bool changes_text(cv_loss loss, cv_str text) {
    int64_t whole = 0;
    double real = 0;
    if (loss.how == CV_ROUNDS_AND_RESPELLS && cv_str_to_double(cv_str_trim(text), &real) &&
        !cv_json_is_number_text(text))
        return true;
    switch (loss.how) {
    case CV_ROUNDS_TO_FLOAT:
        return !cv_fits_float(text);
    case CV_ROUNDS_TO_DOUBLE:
        return !cv_fits_double(text);
    case CV_ROUNDS_BUT_INTEGERS:
    case CV_ROUNDS_AND_RESPELLS:
        return !cv_str_to_int(text, &whole) && !cv_fits_double(text);
    case CV_ROUNDS_TO_SCALE:
        return !cv_fits_scale(text, loss.scale);
    case CV_MISREADS_UNIX_TIME:
        return is_unix_time(text);
    case CV_DROPS_ZONE:
        return is_unix_time(text) || has_offset(text);
    default:
        return false;
    }
}

bool cv_loss_changes(cv_loss loss, yyjson_val *value) {
    yyjson_arr_iter items = yyjson_arr_iter_with(loss.of_items ? value : NULL);
    while (yyjson_arr_iter_has_next(&items))
        if (cv_loss_changes(loss, yyjson_arr_iter_next(&items)))
            return true;
    return changes_text(loss, cv_json_str(value));
}
