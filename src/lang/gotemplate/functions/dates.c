/* sprig's date functions. */
#include "lang/go/strconv.h"
#include "lang/gotemplate/function.h"

static const cv_go_zone *local_zone(const cv_gt_call *c) {
    return cv_go_zone_local(&c->run->zones);
}

/* To sprig, what is neither a time nor whole seconds means now. */
static cv_go_time moment_of(cv_gt_value value) {
    if (value.kind == CV_GT_TIME)
        return *value.time;
    bool is_seconds = value.kind == CV_GT_INTEGER || value.type == CV_GT_DECODED;
    return is_seconds ? cv_go_time_unix(cv_gt_to_int(value), 0, NULL) : cv_go_time_now(NULL);
}

static cv_gt_value now(const cv_gt_call *c) {
    return cv_gt_time(c->run, cv_go_time_now(local_zone(c)));
}

/* The variant is the number of layouts before the time. A zone may follow it; an unknown one is
 * UTC. */
static cv_gt_value format(const cv_gt_call *c) {
    size_t at = (size_t)c->variant;
    const cv_go_zone *zone = NULL;
    cv_err ignored;
    cv_go_zone_load(&c->run->zones, at + 1 < c->count ? c->args[at + 1].text : CV_STR("Local"),
                    &zone, &ignored);
    cv_go_time_format(cv_go_time_in(moment_of(c->args[at]), zone),
                      at ? c->args[0].text : CV_STR("2006-01-02"), c->out);
    return cv_gt_result(c);
}

static cv_gt_value parse(const cv_gt_call *c) {
    cv_go_time time = cv_go_time_unix(CV_GO_ZERO_TIME, 0, NULL);
    cv_err err;
    if (!cv_go_time_parse(c->args[0].text, c->args[1].text, local_zone(c), local_zone(c), &time,
                          &err) &&
        c->variant == CV_GT_MUST)
        return cv_gt_fail(c->run, "%s", err.text);
    return cv_gt_time(c->run, time);
}

static cv_gt_value modify(const cv_gt_call *c) {
    int64_t duration = 0;
    cv_err err;
    if (!cv_go_duration_parse(c->args[0].text, &duration, &err) && c->variant == CV_GT_MUST)
        return cv_gt_fail(c->run, "%s", err.text);
    return cv_gt_time(c->run, cv_go_time_add(*c->args[1].time, duration));
}

static cv_gt_value unix_epoch(const cv_gt_call *c) {
    cv_buf_add_int(c->out, c->args[0].time->seconds);
    return cv_gt_result(c);
}

static int64_t since(cv_gt_value value) {
    return cv_go_time_sub(cv_go_time_now(NULL), moment_of(value));
}

static cv_gt_value seconds_as_text(const cv_gt_call *c, int64_t seconds) {
    cv_go_duration_format((int64_t)((uint64_t)seconds * CV_SECOND), c->out);
    return cv_gt_result(c);
}

static cv_gt_value ago(const cv_gt_call *c) {
    int64_t nanos = since(c->args[0]), seconds = nanos / CV_SECOND;
    bool can_round = llabs(seconds) < INT64_MAX / CV_SECOND;
    return seconds_as_text(c, seconds + (can_round ? nanos % CV_SECOND * 2 / CV_SECOND : 0));
}

/* sprig takes an int64 for a count, but not an int. */
static int64_t count_of(cv_gt_value value) {
    return value.type == CV_GT_INT64 || value.type == CV_GT_DECODED ? cv_gt_to_int(value) : 0;
}

static cv_gt_value duration(const cv_gt_call *c) {
    int64_t seconds = count_of(c->args[0]);
    if (c->args[0].kind == CV_GT_STRING)
        cv_go_parse_int(c->args[0].text, 10, 64, &seconds);
    return seconds_as_text(c, seconds);
}

static cv_gt_value duration_round(const cv_gt_call *c) {
    static const struct {
        uint64_t length;
        const char *name;
    } units[] = {{365 * CV_DAY, "y"}, {30 * CV_DAY, "mo"}, {CV_DAY, "d"},
                 {CV_HOUR, "h"},      {CV_MINUTE, "m"},    {CV_SECOND, "s"}};
    int64_t nanos = c->args[0].kind == CV_GT_TIME ? since(c->args[0]) : count_of(c->args[0]);
    cv_err ignored;
    if (c->args[0].kind == CV_GT_STRING)
        cv_go_duration_parse(c->args[0].text, &nanos, &ignored);
    uint64_t length = nanos < 0 ? -(uint64_t)nanos : (uint64_t)nanos;
    for (size_t i = 0; i < CV_COUNT(units); i++) {
        if (length > units[i].length) {
            cv_go_format_uint(length / units[i].length, 10, c->out);
            cv_buf_adds(c->out, units[i].name);
            return cv_gt_result(c);
        }
    }
    return cv_gt_string(CV_STR("0s"));
}

const cv_gt_function cv_gt_date_functions[] = {
    {"now", now},
    {"date", format, {ARG_STRING, ARG_ANY}, .variant = 1},
    {"dateInZone", format, {ARG_STRING, ARG_ANY, ARG_STRING}, .variant = 1, .also = "date_in_zone"},
    {"htmlDate", format, {ARG_ANY}},
    {"htmlDateInZone", format, {ARG_ANY, ARG_STRING}},
    {"toDate", parse, {ARG_STRING, ARG_STRING}},
    {"mustToDate", parse, {ARG_STRING, ARG_STRING}, .variant = CV_GT_MUST},
    {"dateModify", modify, {ARG_STRING, ARG_TIME}, .also = "date_modify"},
    {"mustDateModify",
     modify,
     {ARG_STRING, ARG_TIME},
     .variant = CV_GT_MUST,
     .also = "must_date_modify"},
    {"unixEpoch", unix_epoch, {ARG_TIME}},
    {"ago", ago, {ARG_ANY}},
    {"duration", duration, {ARG_ANY}},
    {"durationRound", duration_round, {ARG_ANY}},
    {0},
};
