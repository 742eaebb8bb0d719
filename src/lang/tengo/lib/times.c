/* The times module: Go's time package. */
#include "lang/tengo/lib/library.h"

#include <inttypes.h>
#include <time.h>

static const cv_go_zone *local_zone(cv_tengo *vm) {
    return cv_go_zone_local(&vm->library->zones);
}

bool cv_tg_to_time(cv_tengo *vm, tg_value value, cv_go_time *out) {
    if (value.kind == CV_TENGO_TIME)
        *out = value.time->at;
    else if (value.kind == CV_TENGO_INT)
        *out = cv_go_time_unix(value.integer, 0, local_zone(vm));
    return value.kind == CV_TENGO_TIME || value.kind == CV_TENGO_INT;
}

static cv_go_time arg_time(const cv_tengo_call *call, size_t index) {
    cv_go_time time;
    if (cv_tg_to_time(call->vm, call->args[index], &time))
        return time;
    cv_tengo_bad_argument(call, index, "time(compatible)");
    return cv_go_time_unix(0, 0, NULL);
}

static const cv_go_zone *arg_zone(const cv_tengo_call *call, size_t index) {
    const cv_go_zone *zone = NULL;
    cv_err err;
    if (index >= call->count)
        return local_zone(call->vm);
    if (!cv_go_zone_load(&call->vm->library->zones, cv_tengo_arg_str(call, index), &zone, &err))
        cv_tengo_raise(call->vm, "%s", err.text);
    return zone;
}

/* Durations. */

/* A sleep that would pass the time limit fails at once. */
static tg_value sleep_for(const cv_tengo_call *call) {
    cv_tengo *vm = call->vm;
    cv_nanos duration = cv_tengo_arg_int(call, 0), start = cv_now();
    if (vm->options.watch && duration > 0 && duration <= CV_TENGO_MAX_WATCHED_SLEEP)
        vm->deadline += duration;
    if (duration > vm->deadline - start)
        cv_tg_out_of_time(vm);
    for (cv_nanos slept = 0; slept < duration && cv_tg_check_clock(vm); slept = cv_now() - start)
        nanosleep(&(struct timespec){.tv_nsec = CV_MIN(duration - slept, 20 * CV_MILLISECOND)},
                  NULL);
    return cv_tengo_undefined();
}

static tg_value parse_duration(const cv_tengo_call *call) {
    int64_t duration;
    cv_err err;
    return cv_go_duration_parse(cv_tengo_arg_str(call, 0), &duration, &err)
               ? cv_tengo_int(duration)
               : cv_tengo_raise(call->vm, "%s", err.text);
}

static tg_value since(const cv_tengo_call *call) {
    return cv_tengo_int(cv_go_time_sub(cv_go_time_now(NULL), arg_time(call, 0)));
}

static tg_value until(const cv_tengo_call *call) {
    return cv_tengo_int(cv_go_time_sub(arg_time(call, 0), cv_go_time_now(NULL)));
}

/* The variant is the unit, in seconds. */
static tg_value duration_in(const cv_tengo_call *call) {
    return cv_tengo_float(
        cv_go_duration_in(cv_tengo_arg_int(call, 0), call->function->variant * CV_SECOND));
}

static tg_value duration_nanoseconds(const cv_tengo_call *call) {
    return cv_tengo_int(cv_tengo_arg_int(call, 0));
}

static tg_value duration_string(const cv_tengo_call *call) {
    int64_t duration = cv_tengo_arg_int(call, 0);
    cv_go_duration_format(duration, tg_scratch(call->vm));
    return tg_scratch_string(call->vm);
}

static tg_value month_string(const cv_tengo_call *call) {
    int64_t month = cv_tengo_arg_int(call, 0);
    if (cv_go_month_name(month))
        return cv_tengo_string(call->vm, cv_str_of(cv_go_month_name(month)));
    cv_buf_printf(tg_scratch(call->vm), "%%!Month(%" PRIu64 ")", (uint64_t)month);
    return tg_scratch_string(call->vm);
}

/* Making times. */

static tg_value date(const cv_tengo_call *call) {
    int64_t n[7];
    for (size_t i = 0; i < CV_COUNT(n); i++)
        n[i] = cv_tengo_arg_int(call, i);
    cv_go_date fields = {n[0], n[1], n[2], n[3], n[4], n[5], n[6]};
    return cv_tg_time(call->vm, cv_go_time_of_date(fields, arg_zone(call, CV_COUNT(n))));
}

static tg_value now(const cv_tengo_call *call) {
    return cv_tg_time(call->vm, cv_go_time_now(local_zone(call->vm)));
}

static tg_value parse(const cv_tengo_call *call) {
    cv_str layout = cv_tengo_arg_str(call, 0), text = cv_tengo_arg_str(call, 1);
    cv_go_time time;
    cv_err err;
    return cv_go_time_parse(layout, text, NULL, local_zone(call->vm), &time, &err)
               ? cv_tg_time(call->vm, time)
               : cv_tengo_raise(call->vm, "%s", err.text);
}

static tg_value from_unix(const cv_tengo_call *call) {
    int64_t seconds = cv_tengo_arg_int(call, 0), nanos = cv_tengo_arg_int(call, 1);
    return cv_tg_time(call->vm, cv_go_time_unix(seconds, nanos, local_zone(call->vm)));
}

static tg_value add(const cv_tengo_call *call) {
    cv_go_time time = arg_time(call, 0);
    return cv_tg_time(call->vm, cv_go_time_add(time, cv_tengo_arg_int(call, 1)));
}

static tg_value add_date(const cv_tengo_call *call) {
    cv_go_time time = arg_time(call, 0);
    int64_t years = cv_tengo_arg_int(call, 1), months = cv_tengo_arg_int(call, 2);
    return cv_tg_time(call->vm,
                      cv_go_time_add_date(time, years, months, cv_tengo_arg_int(call, 3)));
}

static tg_value in_location(const cv_tengo_call *call) {
    cv_go_time time = arg_time(call, 0);
    return cv_tg_time(call->vm, cv_go_time_in(time, arg_zone(call, 1)));
}

static tg_value to_utc(const cv_tengo_call *call) {
    return cv_tg_time(call->vm, cv_go_time_in(arg_time(call, 0), NULL));
}

/* Reading them. */

static tg_value sub(const cv_tengo_call *call) {
    cv_go_time time = arg_time(call, 0);
    return cv_tengo_int(cv_go_time_sub(time, arg_time(call, 1)));
}

/* The variant is 1 for after and -1 for before. */
static tg_value ordered(const cv_tengo_call *call) {
    cv_go_time time = arg_time(call, 0);
    return cv_tengo_bool(cv_go_time_compare(time, arg_time(call, 1)) * call->function->variant > 0);
}

enum { YEAR, MONTH, DAY, WEEKDAY, HOUR, MINUTE, SECOND, NANOSECOND, UNIX, UNIX_NANO };

static tg_value part(const cv_tengo_call *call) {
    cv_go_time time = arg_time(call, 0);
    cv_go_date d = cv_go_time_date(time);
    const int64_t parts[] = {
        d.year,   d.month,  d.day,   d.weekday,    d.hour,
        d.minute, d.second, d.nanos, time.seconds, cv_go_time_unix_nanos(time)};
    return cv_tengo_int(parts[call->function->variant]);
}

static tg_value format(const cv_tengo_call *call) {
    cv_go_time time = arg_time(call, 0);
    cv_str layout = call->count > 1 ? cv_tengo_arg_str(call, 1) : CV_STR(CV_GO_TIME_LAYOUT);
    cv_go_time_format(time, layout, tg_scratch(call->vm));
    return tg_scratch_string(call->vm);
}

static tg_value location(const cv_tengo_call *call) {
    cv_go_time time = arg_time(call, 0);
    return cv_tengo_string(call->vm, cv_str_of(cv_go_time_location(&time)));
}

static tg_value is_zero(const cv_tengo_call *call) {
    return cv_tengo_bool(cv_go_time_is_zero(arg_time(call, 0)));
}

static const cv_tengo_function functions[] = {
    {"sleep", sleep_for, 1, 1},
    {"parse_duration", parse_duration, 1, 1},
    {"since", since, 1, 1},
    {"until", until, 1, 1},
    {"duration_hours", duration_in, 1, 1, .variant = 3600},
    {"duration_minutes", duration_in, 1, 1, .variant = 60},
    {"duration_seconds", duration_in, 1, 1, .variant = 1},
    {"duration_nanoseconds", duration_nanoseconds, 1, 1},
    {"duration_string", duration_string, 1, 1},
    {"month_string", month_string, 1, 1},
    {"date", date, 7, 8},
    {"now", now, 0, 0},
    {"parse", parse, 2, 2},
    {"unix", from_unix, 2, 2},
    {"add", add, 2, 2},
    {"add_date", add_date, 4, 4},
    {"in_location", in_location, 2, 2},
    {"to_local", in_location, 1, 1},
    {"to_utc", to_utc, 1, 1},
    {"sub", sub, 2, 2},
    {"after", ordered, 2, 2, .variant = 1},
    {"before", ordered, 2, 2, .variant = -1},
    {"time_year", part, 1, 1, .variant = YEAR},
    {"time_month", part, 1, 1, .variant = MONTH},
    {"time_day", part, 1, 1, .variant = DAY},
    {"time_weekday", part, 1, 1, .variant = WEEKDAY},
    {"time_hour", part, 1, 1, .variant = HOUR},
    {"time_minute", part, 1, 1, .variant = MINUTE},
    {"time_second", part, 1, 1, .variant = SECOND},
    {"time_nanosecond", part, 1, 1, .variant = NANOSECOND},
    {"time_unix", part, 1, 1, .variant = UNIX},
    {"time_unix_nano", part, 1, 1, .variant = UNIX_NANO},
    {"time_format", format, 2, 2},
    {"time_string", format, 1, 1},
    {"time_location", location, 1, 1},
    {"is_zero", is_zero, 1, 1},
    {0},
};

static void add_constants(cv_tengo *vm, tg_value module) {
    static const char *const layouts[][2] = {
        {"format_ansic", "Mon Jan _2 15:04:05 2006"},
        {"format_unix_date", "Mon Jan _2 15:04:05 MST 2006"},
        {"format_ruby_date", "Mon Jan 02 15:04:05 -0700 2006"},
        {"format_rfc822", "02 Jan 06 15:04 MST"},
        {"format_rfc822z", "02 Jan 06 15:04 -0700"},
        {"format_rfc850", "Monday, 02-Jan-06 15:04:05 MST"},
        {"format_rfc1123", "Mon, 02 Jan 2006 15:04:05 MST"},
        {"format_rfc1123z", "Mon, 02 Jan 2006 15:04:05 -0700"},
        {"format_rfc3339", CV_GO_RFC3339},
        {"format_rfc3339_nano", CV_GO_RFC3339_NANO},
        {"format_kitchen", "3:04PM"},
        {"format_stamp", "Jan _2 15:04:05"},
        {"format_stamp_milli", "Jan _2 15:04:05.000"},
        {"format_stamp_micro", "Jan _2 15:04:05.000000"},
        {"format_stamp_nano", "Jan _2 15:04:05.000000000"},
    };
    static const tg_named_int ints[] = {
        // clang-format off
        {"nanosecond", 1}, {"microsecond", 1000}, {"millisecond", CV_MILLISECOND},
        {"second", CV_SECOND}, {"minute", CV_MINUTE}, {"hour", CV_HOUR},
        {"january", 1}, {"february", 2}, {"march", 3}, {"april", 4}, {"may", 5}, {"june", 6},
        {"july", 7}, {"august", 8}, {"september", 9}, {"october", 10}, {"november", 11},
        {"december", 12}, {0},
        // clang-format on
    };
    for (size_t i = 0; i < CV_COUNT(layouts); i++)
        cv_tengo_put(vm, module, cv_str_of(layouts[i][0]),
                     cv_tengo_string(vm, cv_str_of(layouts[i][1])));
    cv_tg_put_ints(vm, module, ints);
}

const cv_tengo_module cv_tg_times_module = {"times", functions, add_constants};
