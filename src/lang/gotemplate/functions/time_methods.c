/* The methods of time.Time and time.Duration. */
#include "lang/gotemplate/function.h"

static cv_go_time self(const cv_gt_call *c) {
    return *c->args[-1].time;
}

static cv_gt_value named(cv_gt_type type, int64_t integer, cv_str name) {
    return (cv_gt_value){CV_GT_INTEGER, type, .integer = integer, .text = name};
}

static cv_gt_value format(const cv_gt_call *c) {
    cv_go_time_format(self(c), c->count ? c->args[0].text : CV_STR(CV_GO_TIME_LAYOUT), c->out);
    return cv_gt_result(c);
}

enum { YEAR, DAY, HOUR, MINUTE, SECOND, NANOSECOND, YEAR_DAY, MONTH, WEEKDAY };

static cv_gt_value field(const cv_gt_call *c) {
    cv_go_date date = cv_go_time_date(self(c));
    const int64_t plain[] = {date.year,   date.day,   date.hour,    date.minute,
                             date.second, date.nanos, date.year_day};
    if (c->variant == MONTH)
        return named(CV_GT_MONTH, date.month, cv_str_of(cv_go_month_name(date.month)));
    if (c->variant == WEEKDAY)
        return named(CV_GT_WEEKDAY, date.weekday, cv_str_of(cv_go_weekday_name(date.weekday)));
    return cv_gt_int(plain[c->variant]);
}

/* The variant is the unit, in nanoseconds. */
static cv_gt_value since_1970(const cv_gt_call *c) {
    uint64_t whole = (uint64_t)self(c).seconds * (uint64_t)(CV_SECOND / c->variant);
    return cv_gt_int64((int64_t)(whole + (uint64_t)(self(c).nanos / c->variant)));
}

static cv_gt_value in_zone(const cv_gt_call *c) {
    const cv_go_zone *zone = c->count     ? c->args[0].zone
                             : c->variant ? cv_go_zone_local(&c->run->zones)
                                          : NULL;
    return cv_gt_time(c->run, cv_go_time_in(self(c), zone));
}

static cv_gt_value location(const cv_gt_call *c) {
    return (cv_gt_value){CV_GT_LOCATION, .zone = self(c).zone,
                         .text = cv_str_of(cv_go_time_location(c->args[-1].time))};
}

static cv_gt_value add(const cv_gt_call *c) {
    return cv_gt_time(c->run, cv_go_time_add(self(c), c->args[0].integer));
}

static cv_gt_value add_date(const cv_gt_call *c) {
    return cv_gt_time(c->run, cv_go_time_add_date(self(c), c->args[0].integer, c->args[1].integer,
                                                  c->args[2].integer));
}

/* To a multiple of the duration since the zero time: the nearest if the variant is set. */
static cv_gt_value align(const cv_gt_call *c) {
    int64_t unit = c->args[0].integer;
    if (unit <= 0)
        return c->args[-1];
    __int128 nanos = ((__int128)self(c).seconds - CV_GO_ZERO_TIME) * CV_SECOND + self(c).nanos;
    int64_t past = (int64_t)((nanos % unit + unit) % unit);
    bool up = c->variant && past >= unit - past;
    return cv_gt_time(c->run, cv_go_time_add(self(c), up ? unit - past : -past));
}

static cv_gt_value subtract(const cv_gt_call *c) {
    int64_t duration = cv_go_time_sub(self(c), *c->args[0].time);
    cv_go_duration_format(duration, c->out);
    return named(CV_GT_DURATION, duration, cv_gt_result(c).text);
}

static cv_gt_value compare(const cv_gt_call *c) {
    return cv_gt_int(cv_go_time_compare(self(c), *c->args[0].time));
}

static cv_gt_value has_order(const cv_gt_call *c) {
    return cv_gt_bool(compare(c).integer == c->variant);
}

static cv_gt_value is_zero(const cv_gt_call *c) {
    return cv_gt_bool(cv_go_time_is_zero(self(c)));
}

const cv_gt_function cv_gt_time_methods[] = {
    {"Format", format, {ARG_STRING}},
    {"String", format},
    {"UTC", in_zone},
    {"Local", in_zone, .variant = true},
    {"In", in_zone, {ARG_LOCATION}},
    {"Location", location},
    {"Unix", since_1970, .variant = CV_SECOND},
    {"UnixMilli", since_1970, .variant = CV_MILLISECOND},
    {"UnixMicro", since_1970, .variant = 1000},
    {"UnixNano", since_1970, .variant = 1},
    {"Year", field, .variant = YEAR},
    {"Month", field, .variant = MONTH},
    {"Day", field, .variant = DAY},
    {"Hour", field, .variant = HOUR},
    {"Minute", field, .variant = MINUTE},
    {"Second", field, .variant = SECOND},
    {"Nanosecond", field, .variant = NANOSECOND},
    {"Weekday", field, .variant = WEEKDAY},
    {"YearDay", field, .variant = YEAR_DAY},
    {"Add", add, {ARG_DURATION}},
    {"AddDate", add_date, {ARG_INT, ARG_INT, ARG_INT}},
    {"Truncate", align, {ARG_DURATION}},
    {"Round", align, {ARG_DURATION}, .variant = true},
    {"Sub", subtract, {ARG_TIME}},
    {"Compare", compare, {ARG_TIME}},
    {"Before", has_order, {ARG_TIME}, .variant = -1},
    {"Equal", has_order, {ARG_TIME}, .variant = 0},
    {"After", has_order, {ARG_TIME}, .variant = 1},
    {"IsZero", is_zero},
    {0},
};

/* The variant is the unit, in seconds. */
static cv_gt_value in_large_units(const cv_gt_call *c) {
    return cv_gt_float(cv_go_duration_in(c->args[-1].integer, c->variant * CV_SECOND));
}

/* The variant is the unit, in nanoseconds. */
static cv_gt_value in_small_units(const cv_gt_call *c) {
    return cv_gt_int64(c->args[-1].integer / c->variant);
}

const cv_gt_function cv_gt_duration_methods[] = {
    {"String", cv_gt_own_text},
    {"Hours", in_large_units, .variant = 3600},
    {"Minutes", in_large_units, .variant = 60},
    {"Seconds", in_large_units, .variant = 1},
    {"Milliseconds", in_small_units, .variant = CV_MILLISECOND},
    {"Microseconds", in_small_units, .variant = 1000},
    {"Nanoseconds", in_small_units, .variant = 1},
    {0},
};
