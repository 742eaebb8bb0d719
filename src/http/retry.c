#include "http/retry.h"

#include "http/graphql.h"

#include <math.h>

static bool as_factor(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                      cv_err *err) {
    cv_source found = {0};
    return cv_as_source(d, node, field, &found, err) &&
           ((cv_str_to_double(found.text, out) && *(double *)out > 0) ||
            cv_fail_at(err, node->pos, "expected a number above 0, found '%s'", found.text.ptr));
}
CV_TAKES(as_factor, .scalar = "a number", .pattern = "[0-9.]+", .json_type = "number");

static const cv_field no_answer_fields[] = {
    {"attempts", cv_as_count, offsetof(struct cv_no_answer, attempts),
     "Tries that may end with no reply", .flags = CV_REQUIRED | CV_POSITIVE},
    {"delay", cv_as_duration, offsetof(struct cv_no_answer, delay), "The first wait after one",
     "250ms"},
    {0},
};

const cv_field cv_retry_fields[] = {
    {"attempts", cv_as_count, offsetof(cv_retry, attempts),
     "Tries for each request, the first included", "6", CV_POSITIVE},
    {"delay", cv_as_duration, offsetof(cv_retry, delay), "The first wait", "250ms"},
    {"factor", as_factor, offsetof(cv_retry, factor), "What each failure multiplies it by", "2"},
    {"max_delay", cv_as_duration, offsetof(cv_retry, max_delay), "Where its growth stops", "30s"},
    {"max_wait", cv_as_duration, offsetof(cv_retry, max_wait),
     "The longest pause that a server can ask for", "1h"},
    {"statuses", cv_as_statuses, offsetof(cv_retry, statuses), "The statuses that are retried",
     "408, 429, 5xx"},
    {"no_answer", cv_as_struct, offsetof(cv_retry, no_answer),
     "Attempts and a delay of their own for broken connections and timeouts",
     .detail = no_answer_fields},
    {0},
};

bool cv_status_range_parse(cv_str text, cv_pos pos, cv_status_range *out, cv_err *err) {
    text = cv_str_trim(text);
    bool is_class = cv_str_is_nocase(cv_str_from(text, 1), "xx");
    int64_t number = 0;
    if (cv_str_is(text, "default"))
        *out = (cv_status_range){0, 999};
    else if (text.len != 3 || !cv_str_to_int(cv_str_upto(text, is_class ? 1 : 3), &number) ||
             number < (is_class ? 1 : 100))
        return cv_fail_at(err, pos, "expected a status such as 404, 4xx or default, found '%.*s'",
                          CV_FMT(text));
    else if (is_class)
        *out = (cv_status_range){(int)number * 100, (int)number * 100 + 99};
    else
        *out = (cv_status_range){(int)number, (int)number};
    return true;
}

bool cv_as_statuses(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                    cv_err *err) {
    cv_texts texts = {0};
    if (!cv_as_texts(d, node, field, &texts, err))
        return false;
    size_t most = 0;
    for (size_t i = 0; i < texts.count; i++)
        most += strlen(texts.at[i]) / 3 + 1;
    cv_statuses statuses = {CV_ARENA_ARRAY(d->arena, cv_status_range, most), 0};
    for (size_t i = 0; i < texts.count; i++)
        for (cv_str rest = cv_str_of(texts.at[i]); rest.len;)
            if (!cv_status_range_parse(cv_str_cut(&rest, ','), node->pos,
                                       &statuses.at[statuses.count++], err))
                return false;
    *(cv_statuses *)out = statuses;
    return true;
}
CV_TAKES(cv_as_statuses, .scalar = "statuses", .pattern = "( *(" CV_STATUS_PATTERN ") *,?)*",
         .json_type = "integer", .list_of = CV_FORM(.scalar = "statuses"));

bool cv_statuses_have(cv_statuses statuses, int status) {
    for (size_t i = 0; i < statuses.count; i++)
        if (status >= statuses.at[i].least && status <= statuses.at[i].most)
            return true;
    return false;
}

cv_nanos cv_backoff(const cv_retry *retry, int64_t failures, double chance) {
    double longest = (double)CV_MAX(retry->max_delay, retry->delay);
    double wait =
        (double)retry->delay * CV_MIN(pow(retry->factor, (double)CV_MAX(failures - 1, 0)), 0x1p62);
    wait = CV_MIN(wait, longest) * (1 + chance / 4);
    return (cv_nanos)CV_MIN(wait, longest);
}

double cv_chance(void) {
    return (uint32_t)cv_random() / 4294967296.0;
}

/* Seconds from now, from a number of seconds, a duration, an epoch time or a date. */
static bool read_wait(cv_str text, double now, double *seconds) {
    const double first_epoch_seconds = 1e9, first_epoch_milliseconds = 1e12;
    cv_time moment;
    cv_nanos duration = 0;
    if (cv_str_to_double(text, seconds)) {
        if (*seconds >= first_epoch_milliseconds)
            *seconds /= 1000;
        if (*seconds >= first_epoch_seconds)
            *seconds -= now;
    } else if (cv_time_parse(text, &moment)) {
        *seconds = (double)moment.seconds + moment.nanos / 1e9 - now;
    } else if (cv_duration_parse(text, &duration)) {
        *seconds = (double)duration / CV_SECOND;
    } else {
        return false;
    }
    return true;
}

/* A moment that a server names is by its own clock. Date is coarse, so it counts only where ours is
 * clearly off. */
static double servers_time(const cv_reply *reply, double now) {
    const double tolerance = 3;
    cv_time date;
    return cv_time_parse(cv_reply_header(reply, "date"), &date) &&
                   fabs((double)date.seconds - now) > tolerance
               ? (double)date.seconds
               : now;
}

static bool read_quota_reset(const cv_reply *reply, double now, double *seconds) {
    static const char *const names[][2] = {{"x-ratelimit-remaining", "x-ratelimit-reset"},
                                           {"x-rate-limit-remaining", "x-rate-limit-reset"},
                                           {"ratelimit-remaining", "ratelimit-reset"}};
    for (size_t i = 0; i < CV_COUNT(names); i++) {
        cv_str remaining = cv_reply_header(reply, names[i][0]);
        double left = 1;
        if (remaining.len && cv_str_to_double(remaining, &left) && left <= 0)
            return read_wait(cv_reply_header(reply, names[i][1]), servers_time(reply, now),
                             seconds);
    }
    return false;
}

bool cv_reply_is_out_of_quota(const cv_reply *reply, cv_str body_start) {
    /* Salesforce's allowance for 24 hours. */
    return reply->status == 403 && cv_str_has(body_start, "TotalRequests Limit exceeded");
}

/* These servers may answer 403 with no header to tell it from a refusal. */
static bool read_throttling_words(const cv_reply *reply, cv_str body_start, double *seconds) {
    static const struct {
        const char *words;
        double seconds;
    } known[] = {
        {"secondary rate limit", 60},   /* GitHub asks for at least a minute */
        {"REQUEST_LIMIT_EXCEEDED", 20}, /* Salesforce counts the requests that run this long */
    };
    if ((reply->status != 403 && reply->status != 429) ||
        cv_reply_is_out_of_quota(reply, body_start))
        return false;
    for (size_t i = 0; i < CV_COUNT(known); i++)
        if (cv_str_has(body_start, known[i].words)) {
            *seconds = known[i].seconds;
            return true;
        }
    return false;
}

bool cv_reply_asks_pause(const cv_reply *reply, cv_str body_start, cv_nanos wall_now,
                         cv_nanos *pause) {
    double now = (double)wall_now / CV_SECOND, seconds = 0;
    cv_str retry_after = reply->status == 200 ? CV_STR("") : cv_reply_header(reply, "retry-after");
    if (!(retry_after.len && read_wait(retry_after, servers_time(reply, now), &seconds)) &&
        !read_quota_reset(reply, now, &seconds) &&
        !(reply->status == 429 && cv_graphql_read_wait(body_start, &seconds)) &&
        !read_throttling_words(reply, body_start, &seconds))
        return false;
    const double year = 365.0 * 24 * 3600;
    *pause = (cv_nanos)(CV_MIN(CV_MAX(seconds, 0), year) * CV_SECOND);
    return true;
}

cv_retry_hint cv_reply_retry_hint(const cv_reply *reply) {
    cv_str hint = cv_reply_header(reply, "stripe-should-retry");
    if (!hint.len)
        hint = cv_reply_header(reply, "x-should-retry");
    return cv_str_is(hint, "true")    ? CV_DO_RETRY
           : cv_str_is(hint, "false") ? CV_DO_NOT_RETRY
                                      : CV_NO_HINT;
}
