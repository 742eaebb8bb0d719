#include "engine/moment.h"

#include <stdio.h>

#define ONE ((cv_rank)1000000000)
enum { MOST_WHOLE_DIGITS = 27, FRACTION_DIGITS = 9 };

static bool read_decimal(const char *text, cv_rank *out) {
    bool negative = *text == '-';
    text += negative;
    size_t whole = strspn(text, "0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    size_t digits = strspn(fraction, "0123456789");
    if (whole == 0 || whole > MOST_WHOLE_DIGITS || fraction[digits])
        return false;
    cv_rank rank = 0;
    for (size_t i = 0; i < whole; i++)
        rank = rank * 10 + (text[i] - '0');
    for (size_t i = 0; i < FRACTION_DIGITS; i++)
        rank = rank * 10 + (i < digits ? fraction[i] - '0' : 0);
    *out = negative ? -rank : rank;
    return true;
}

bool cv_moment_read(yyjson_val *value, cv_moment *out) {
    cv_str text = cv_json_str(value);
    cv_moment moment = {.is_set = true, .is_string = yyjson_is_str(value)};
    if (text.len == 0 || text.len >= sizeof moment.text)
        return false;
    memcpy(moment.text, text.ptr, text.len);
    cv_time time;
    double number = 0;
    if (read_decimal(moment.text, &moment.rank)) {
        moment.is_time = false;
    } else if (cv_time_parse(text, &time)) {
        moment.is_time = true;
        moment.rank = time.seconds * ONE + time.nanos;
    } else if (!moment.is_string && cv_str_to_double(text, &number) && number > -1e26 &&
               number < 1e26) {
        moment.rank = (cv_rank)(number * 1e9); /* it has an exponent */
    } else {
        return false;
    }
    *out = moment;
    return true;
}

yyjson_val cv_moment_value(const cv_moment *moment) {
    return moment->is_string ? cv_json_string(cv_str_of(moment->text))
                             : cv_json_number(cv_str_of(moment->text));
}

static void write_decimal(cv_rank rank, size_t width, size_t digits, cv_buf *out) {
    cv_rank unit = ONE;
    for (size_t i = 0; i < digits; i++)
        unit /= 10;
    cv_rank units = rank / unit - (rank % unit < 0);
    if (units < 0)
        cv_buf_addc(out, '-');
    char reversed[48];
    size_t count = 0;
    for (units = units < 0 ? -units : units; units || count < width + digits; units /= 10)
        reversed[count++] = (char)('0' + (int)(units % 10));
    while (count--) {
        cv_buf_addc(out, reversed[count]);
        if (digits && count == digits)
            cv_buf_addc(out, '.');
    }
}

cv_moment cv_moment_at(const cv_moment *like, cv_rank rank) {
    if (rank == like->rank)
        return *like;
    CV_AUTO(cv_buf) text = {0};
    cv_time time;
    if (like->is_time && cv_time_parse(cv_str_of(like->text), &time)) {
        time.seconds = (int64_t)(rank / ONE);
        time.nanos = 0;
        cv_time_add(&time, (cv_nanos)(rank % ONE));
        cv_time_format(&time, &text);
    } else {
        const char *point = strchr(like->text, '.');
        size_t digits = point ? strspn(point + 1, "0123456789") : 0;
        size_t width = like->text[0] == '0' ? strspn(like->text, "0123456789") : 1;
        write_decimal(like->rank >= 0 ? CV_MAX(rank, 0) : rank, width,
                      CV_MIN(digits, FRACTION_DIGITS), &text);
    }
    cv_moment moment = *like;
    yyjson_val value =
        like->is_string ? cv_json_string(cv_buf_str(&text)) : cv_json_number(cv_buf_str(&text));
    cv_moment_read(&value, &moment);
    return moment;
}

cv_rank cv_moment_nanosecond(const cv_moment *moment) {
    cv_rank scale = 1;
    /* 1e11 seconds is the year 5138, and 1e11 milliseconds is 1973. */
    while (!moment->is_time && scale < ONE && moment->rank >= 100 * ONE * ONE * scale)
        scale *= 1000;
    return scale;
}
