/* time.h: moments, layouts and durations as in Go's time package. Writers append to out. */
#pragma once

#include "base/err.h"
#include "lang/go/zone.h"

/* A plain value, which borrows its zone. Make one with the functions below. */
typedef struct {
    int64_t seconds; /* since 1970, UTC */
    int32_t nanos;
    cv_go_offset offset;    /* in force at this moment */
    const cv_go_zone *zone; /* NULL for UTC or a fixed offset */
} cv_go_time;

/* Calendar fields. Months and days count from 1, weekdays from 0 for Sunday. */
typedef struct {
    int64_t year, month, day, hour, minute, second, nanos;
    int weekday, year_day; /* only ever output */
} cv_go_date;

#define CV_GO_RFC3339 "2006-01-02T15:04:05Z07:00"
#define CV_GO_RFC3339_NANO "2006-01-02T15:04:05.999999999Z07:00"
/* As Time.String. */
#define CV_GO_TIME_LAYOUT "2006-01-02 15:04:05.999999999 -0700 MST"
/* Go's zero time, 1 January of year 1, in seconds since 1970. */
#define CV_GO_ZERO_TIME (-62135596800LL)

/* In all of these a NULL zone is UTC, and what overflows wraps. */
cv_go_time cv_go_time_unix(int64_t seconds, int64_t nanos, const cv_go_zone *zone);
cv_go_time cv_go_time_now(const cv_go_zone *zone);
/* Fields out of their range carry over: 32 January is 1 February. */
cv_go_time cv_go_time_of_date(cv_go_date date, const cv_go_zone *zone);
cv_go_time cv_go_time_in(cv_go_time time, const cv_go_zone *zone);
cv_go_time cv_go_time_add(cv_go_time time, int64_t duration);
cv_go_time cv_go_time_add_date(cv_go_time time, int64_t years, int64_t months, int64_t days);

cv_go_date cv_go_time_date(cv_go_time time);
int64_t cv_go_time_unix_nanos(cv_go_time time);
/* a - b, or the nearest duration that there is. */
int64_t cv_go_time_sub(cv_go_time a, cv_go_time b);
int cv_go_time_compare(cv_go_time a, cv_go_time b);
bool cv_go_time_is_zero(cv_go_time time);
/* "UTC", "Local", "Asia/Tokyo"; for a fixed offset, its abbreviation or nothing. */
const char *cv_go_time_location(const cv_go_time *time);
/* NULL when out of range. */
const char *cv_go_month_name(int64_t month);
const char *cv_go_weekday_name(int64_t weekday);

void cv_go_time_format(cv_go_time time, cv_str layout, cv_buf *out);
/* Text with no zone is in `assumed`. An offset or abbreviation that `local` has at that moment
 * puts the time in that zone. time.Parse is (NULL, the local zone); ParseInLocation is (z, z). */
bool cv_go_time_parse(cv_str layout, cv_str text, const cv_go_zone *assumed,
                      const cv_go_zone *local, cv_go_time *out, cv_err *err);

/* Durations are nanoseconds: "1h30m", "-1.5s", "250µs". */
bool cv_go_duration_parse(cv_str text, int64_t *out, cv_err *err);
void cv_go_duration_format(int64_t duration, cv_buf *out);
/* As Duration.Hours and its like: unit is CV_HOUR, CV_MINUTE or CV_SECOND. */
double cv_go_duration_in(int64_t duration, int64_t unit);
