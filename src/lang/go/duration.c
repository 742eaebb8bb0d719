/* The durations of time.h. Unlike a pipeline's, they are signed and exact, and have no days. */
#include "lang/go/time.h"

#include "base/clock.h"
#include "lang/go/strconv.h"

#include <ctype.h>

static const uint64_t longest = (uint64_t)1 << 63;

static uint64_t take_unit(cv_str *rest) {
    static const struct {
        const char *name;
        uint64_t length;
    } units[] = {{"ns", 1},         {"us", 1000},           {"\u00b5s", 1000},
                 {"\u03bcs", 1000}, {"ms", CV_MILLISECOND}, {"s", CV_SECOND},
                 {"m", CV_MINUTE},  {"h", CV_HOUR}};
    size_t len = 0;
    while (len < rest->len && rest->ptr[len] != '.' && !isdigit((uint8_t)rest->ptr[len]))
        len++;
    cv_str name = cv_str_upto(*rest, len);
    *rest = cv_str_from(*rest, len);
    for (size_t i = 0; i < CV_COUNT(units); i++)
        if (cv_str_is(name, units[i].name))
            return units[i].length;
    return 0;
}

/* Digits that do not fit are passed over. *scale is ten to the power of those that did. */
static uint64_t take_digits(cv_str *rest, double *scale, bool *overflow) {
    uint64_t value = 0;
    *scale = 1;
    for (; rest->len && isdigit((uint8_t)rest->ptr[0]); *rest = cv_str_from(*rest, 1)) {
        *overflow |= value > longest / 10;
        if (!*overflow) {
            value = value * 10 + (uint64_t)(rest->ptr[0] - '0');
            *scale *= 10;
        }
    }
    return value;
}

/* Adds one number and its unit to *total. Returns what is wrong with them, or NULL. */
static const char *take_term(cv_str *rest, uint64_t *total) {
    double whole_scale = 1, scale = 1;
    bool overflow = false, inexact = false;
    uint64_t amount = take_digits(rest, &whole_scale, &overflow), fraction = 0;
    if (cv_str_starts(*rest, ".")) {
        *rest = cv_str_from(*rest, 1);
        fraction = take_digits(rest, &scale, &inexact);
    }
    if (whole_scale == 1 && scale == 1)
        return "invalid";
    size_t before = rest->len;
    uint64_t unit = take_unit(rest);
    if (!unit)
        return rest->len == before ? "missing unit in" : "unknown unit in";
    if (overflow || amount > longest / unit)
        return "invalid";
    amount = amount * unit + (uint64_t)((double)fraction * ((double)unit / scale));
    if (amount > longest - *total)
        return "invalid";
    *total += amount;
    return NULL;
}

bool cv_go_duration_parse(cv_str text, int64_t *out, cv_err *err) {
    bool negative = cv_str_starts(text, "-");
    cv_str rest = cv_str_from(text, negative || cv_str_starts(text, "+"));
    uint64_t total = 0;
    const char *problem = NULL;
    if (!cv_str_is(rest, "0")) {
        do
            problem = take_term(&rest, &total);
        while (!problem && rest.len);
    }
    if (problem || (total == longest && !negative))
        return cv_fail(err, "time: %s duration \"%.*s\"", problem ? problem : "invalid",
                       CV_FMT(text));
    *out = (int64_t)(negative ? -total : total);
    return true;
}

static void add_amount(uint64_t nanos, uint64_t unit, const char *name, cv_buf *out) {
    cv_go_format_uint(nanos / unit, 10, out);
    if (nanos % unit)
        cv_buf_addc(out, '.');
    for (; (nanos %= unit) != 0; unit /= 10)
        cv_buf_addc(out, (char)('0' + nanos * 10 / unit));
    cv_buf_adds(out, name);
}

void cv_go_duration_format(int64_t duration, cv_buf *out) {
    uint64_t nanos = duration < 0 ? -(uint64_t)duration : (uint64_t)duration;
    if (duration < 0)
        cv_buf_addc(out, '-');
    if (nanos >= CV_HOUR)
        add_amount(nanos / CV_HOUR, 1, "h", out);
    if (nanos >= CV_MINUTE)
        add_amount(nanos / CV_MINUTE % 60, 1, "m", out);
    if (nanos >= CV_SECOND || nanos == 0)
        add_amount(nanos % CV_MINUTE, CV_SECOND, "s", out);
    else if (nanos >= CV_MILLISECOND)
        add_amount(nanos, CV_MILLISECOND, "ms", out);
    else if (nanos >= 1000)
        add_amount(nanos, 1000, "\u00b5s", out);
    else
        add_amount(nanos, 1, "ns", out);
}

double cv_go_duration_in(int64_t duration, int64_t unit) {
    int64_t whole = duration / unit;
    return (double)whole + (double)(duration % unit) / (double)unit;
}
