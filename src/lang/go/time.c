/* Moments and the calendar. */
#include "lang/go/time.h"

#include "base/clock.h"

enum {
    DAY_SECONDS = 86400,
    ERA_DAYS = 146097, /* the calendar repeats every 400 years */
    DAYS_BEFORE_1970 =
        719468 /* from 1 March of year 0: years that start in March end in the leap day */
};

static int64_t floor_div(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static int64_t floor_mod(int64_t a, int64_t b) {
    return a % b + (a % b < 0 ? b : 0);
}

/* a * b + c, wrapping as Go does. */
static int64_t scale_add(int64_t a, int64_t b, int64_t c) {
    return (int64_t)((uint64_t)a * (uint64_t)b + (uint64_t)c);
}

static int64_t days_since_1970(int64_t year, int64_t month, int64_t day) {
    int64_t from_march = scale_add(month, 1, -3);
    year = scale_add(year, 1, floor_div(from_march, 12));
    int64_t in_era = floor_mod(year, 400), in_year = (153 * floor_mod(from_march, 12) + 2) / 5;
    int64_t days = in_era * 365 + in_era / 4 - in_era / 100 + in_year - DAYS_BEFORE_1970 - 1;
    return scale_add(floor_div(year, 400), ERA_DAYS, scale_add(day, 1, days));
}

cv_go_time cv_go_time_unix(int64_t seconds, int64_t nanos, const cv_go_zone *zone) {
    seconds = scale_add(seconds, 1, floor_div(nanos, CV_SECOND));
    return (cv_go_time){seconds, (int32_t)floor_mod(nanos, CV_SECOND),
                        cv_go_zone_offset(zone, seconds), zone};
}

cv_go_time cv_go_time_now(const cv_go_zone *zone) {
    return cv_go_time_unix(0, cv_wall_now(), zone);
}

cv_go_time cv_go_time_of_date(cv_go_date date, const cv_go_zone *zone) {
    int64_t hours = scale_add(days_since_1970(date.year, date.month, date.day), 24, date.hour);
    int64_t wall = scale_add(scale_add(hours, 60, date.minute), 60, date.second);
    wall = scale_add(wall, 1, floor_div(date.nanos, CV_SECOND));
    /* The offset depends on the moment that is being sought, so guess and then correct. */
    int64_t guess = scale_add(wall, 1, -cv_go_zone_offset(zone, wall).seconds);
    int64_t seconds = scale_add(wall, 1, -cv_go_zone_offset(zone, guess).seconds);
    return cv_go_time_unix(seconds, floor_mod(date.nanos, CV_SECOND), zone);
}

cv_go_time cv_go_time_in(cv_go_time time, const cv_go_zone *zone) {
    return cv_go_time_unix(time.seconds, time.nanos, zone);
}

cv_go_time cv_go_time_add(cv_go_time time, int64_t duration) {
    cv_go_time sum = cv_go_time_unix(scale_add(time.seconds, 1, duration / CV_SECOND),
                                     time.nanos + duration % CV_SECOND, time.zone);
    if (!time.zone)
        sum.offset = time.offset;
    return sum;
}

cv_go_time cv_go_time_add_date(cv_go_time time, int64_t years, int64_t months, int64_t days) {
    cv_go_date date = cv_go_time_date(time);
    date.year = scale_add(date.year, 1, years);
    date.month = scale_add(date.month, 1, months);
    date.day = scale_add(date.day, 1, days);
    if (!time.zone)
        date.second -= time.offset.seconds;
    cv_go_time sum = cv_go_time_of_date(date, time.zone);
    if (!time.zone)
        sum.offset = time.offset;
    return sum;
}

cv_go_date cv_go_time_date(cv_go_time time) {
    int64_t wall = scale_add(time.seconds, 1, time.offset.seconds);
    int64_t days = floor_div(wall, DAY_SECONDS), clock = floor_mod(wall, DAY_SECONDS);
    int64_t in_era = floor_mod(days + DAYS_BEFORE_1970, ERA_DAYS);
    int64_t year = (in_era - in_era / 1460 + in_era / 36524 - in_era / (ERA_DAYS - 1)) / 365;
    int64_t in_year = in_era - (year * 365 + year / 4 - year / 100);
    int64_t from_march = (5 * in_year + 2) / 153;
    year += floor_div(days + DAYS_BEFORE_1970, ERA_DAYS) * 400 + (from_march >= 10);
    return (cv_go_date){.year = year,
                        .month = (from_march + 2) % 12 + 1,
                        .day = in_year - (153 * from_march + 2) / 5 + 1,
                        .hour = clock / 3600,
                        .minute = clock / 60 % 60,
                        .second = clock % 60,
                        .nanos = time.nanos,
                        .weekday = (int)floor_mod(days + 4, 7),
                        .year_day = (int)(days - days_since_1970(year, 1, 0))};
}

int64_t cv_go_time_unix_nanos(cv_go_time time) {
    return scale_add(time.seconds, CV_SECOND, time.nanos);
}

int64_t cv_go_time_sub(cv_go_time a, cv_go_time b) {
    __int128 exact = ((__int128)a.seconds - b.seconds) * CV_SECOND + a.nanos - b.nanos;
    return (int64_t)CV_MAX(CV_MIN(exact, INT64_MAX), INT64_MIN);
}

int cv_go_time_compare(cv_go_time a, cv_go_time b) {
    int64_t difference = cv_go_time_sub(a, b);
    return (difference > 0) - (difference < 0);
}

bool cv_go_time_is_zero(cv_go_time time) {
    return time.seconds == CV_GO_ZERO_TIME && time.nanos == 0;
}

const char *cv_go_time_location(const cv_go_time *time) {
    return time->zone ? cv_go_zone_name(time->zone) : time->offset.abbreviation;
}

const char *cv_go_month_name(int64_t month) {
    static const char *const names[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
    return month >= 1 && month <= 12 ? names[month - 1] : NULL;
}

const char *cv_go_weekday_name(int64_t weekday) {
    static const char *const names[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                        "Thursday", "Friday", "Saturday"};
    return weekday >= 0 && weekday <= 6 ? names[weekday] : NULL;
}
