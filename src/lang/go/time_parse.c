/* Reads a time by a layout. */
#include "lang/go/layout.h"
#include "lang/go/strings.h"
#include "lang/go/time.h"

#include <ctype.h>

typedef struct {
    cv_str layout, text; /* what is left of each */
    cv_go_date date;     /* month, day and year_day are -1 until read */
    bool am, pm, utc, has_offset;
    int32_t offset;
    cv_str zone_name;
    const char *out_of_range;
} reader;

static size_t span(cv_str text, int (*wanted)(int)) {
    size_t len = 0;
    while (len < text.len && wanted((uint8_t)text.ptr[len]))
        len++;
    return len;
}

static bool take(reader *r, cv_str wanted) {
    bool found = cv_go_has_prefix(r->text, wanted);
    r->text = cv_str_from(r->text, found ? wanted.len : 0);
    return found;
}

static bool take_number(reader *r, size_t least, size_t most, int64_t *out) {
    size_t len = span(cv_str_upto(r->text, most), isdigit);
    if (len < least || !cv_str_to_int(cv_str_upto(r->text, len), out))
        return false;
    r->text = cv_str_from(r->text, len);
    return true;
}

static bool within(reader *r, int64_t value, int least, int most, const char *what) {
    if (value < least || value > most)
        r->out_of_range = what;
    return !r->out_of_range;
}

/* A space stands for any number of them. */
static bool read_literal(reader *r, cv_str literal) {
    if (literal.ptr[0] != ' ')
        return take(r, literal);
    bool found = !r->text.len || r->text.ptr[0] == ' ';
    r->text = cv_go_trim_left(r->text, literal);
    r->layout = cv_go_trim_left(r->layout, literal);
    return found;
}

static bool read_name(reader *r, const char *(*name_of)(int64_t), cv_str form, int64_t *out) {
    for (int64_t i = 0; i <= 12; i++) {
        cv_str name = cv_str_upto(cv_str_of(name_of(i)), form.len == 3 ? 3 : SIZE_MAX);
        if (name.len && cv_go_equal_fold(cv_str_upto(r->text, name.len), name)) {
            r->text = cv_str_from(r->text, name.len);
            *out = i;
            return true;
        }
    }
    return false;
}

/* Reads that many digits after the point, or all that there are if it is 0. */
static bool read_fraction(reader *r, size_t exactly) {
    bool has_point = cv_str_starts(r->text, ".") || cv_str_starts(r->text, ",");
    size_t digits = has_point ? span(cv_str_from(r->text, 1), isdigit) : 0;
    if (!digits || digits < exactly)
        return !exactly;
    digits = exactly ? exactly : digits;
    r->date.nanos = 0;
    for (size_t i = 1; i <= 9; i++)
        r->date.nanos = r->date.nanos * 10 + (i <= digits ? r->text.ptr[i] - '0' : 0);
    r->text = cv_str_from(r->text, digits + 1);
    return true;
}

/* Seconds may have a fraction that the layout does not mention. */
static bool read_unasked_fraction(reader *r) {
    cv_layout_kind next = CV_LAYOUT_LITERAL;
    for (cv_str rest = r->layout; rest.len && next == CV_LAYOUT_LITERAL;)
        next = cv_layout_next(&rest).kind;
    return next == CV_LAYOUT_FRACTION || read_fraction(r, 0);
}

static bool read_offset(reader *r, cv_str form) {
    if (form.ptr[0] == 'Z' && take(r, CV_STR("Z")))
        return r->utc = true;
    bool west = take(r, CV_STR("-"));
    if (!west && !take(r, CV_STR("+")))
        return false;
    int64_t parts[3] = {0};
    for (size_t at = 1, part = 0; at < form.len && part < CV_COUNT(parts); at += 2, part++) {
        bool colon = form.ptr[at] == ':';
        at += colon;
        if ((colon && !take(r, CV_STR(":"))) || !take_number(r, 2, 2, &parts[part]) ||
            !within(r, parts[part], 0, part ? 60 : 24, "time zone offset"))
            return false;
    }
    r->offset = (int32_t)((parts[0] * 60 + parts[1]) * 60 + parts[2]) * (west ? -1 : 1);
    return r->has_offset = true;
}

/* Of "+3" or "-11" at the start; 0 if there is none. */
static size_t signed_hours_length(cv_str text) {
    size_t len = 1 + span(cv_str_from(text, 1), isdigit);
    int64_t hours = 0;
    bool is_signed = cv_str_starts(text, "+") || cv_str_starts(text, "-");
    return is_signed && cv_str_to_int((cv_str){text.ptr + 1, len - 1}, &hours) && hours <= 23 ? len
                                                                                              : 0;
}

static size_t zone_name_length(cv_str text) {
    size_t capitals = span(text, isupper);
    if (cv_str_starts(text, "ChST") || cv_str_starts(text, "MeST") || cv_str_starts(text, "WITA"))
        return 4;
    if (cv_str_starts(text, "GMT"))
        return 3 + signed_hours_length(cv_str_from(text, 3));
    if (capitals == 3 || ((capitals == 4 || capitals == 5) && text.ptr[capitals - 1] == 'T'))
        return capitals;
    return text.len < 3 ? 0 : signed_hours_length(text);
}

static bool read_zone_name(reader *r) {
    if (take(r, CV_STR("UTC")))
        return r->utc = true;
    r->zone_name = cv_str_upto(r->text, zone_name_length(r->text));
    return r->zone_name.len && take(r, r->zone_name);
}

static bool read_element(reader *r, cv_layout_element element) {
    cv_str form = element.text;
    cv_go_date *date = &r->date;
    size_t least = form.ptr[0] == '0' ? form.len : 1;
    int64_t number = 0;
    for (size_t i = 0; element.kind != CV_LAYOUT_LITERAL && form.ptr[i] == '_'; i++)
        take(r, CV_STR(" "));
    switch (element.kind) {
    case CV_LAYOUT_LITERAL:
        return read_literal(r, form);
    case CV_LAYOUT_YEAR:
        if (!take_number(r, form.len, form.len, &number))
            return false;
        date->year = number + (form.len == 4 ? 0 : number >= 69 ? 1900 : 2000);
        return true;
    case CV_LAYOUT_MONTH:
        return take_number(r, least, 2, &date->month) && within(r, date->month, 1, 12, "month");
    case CV_LAYOUT_DAY:
        return take_number(r, least, 2, &date->day);
    case CV_LAYOUT_YEAR_DAY:
        return take_number(r, least, 3, &number) && (date->year_day = (int)number) >= 0;
    case CV_LAYOUT_HOUR:
        return take_number(r, least, 2, &date->hour) && within(r, date->hour, 0, 23, "hour");
    case CV_LAYOUT_HOUR_OF_12:
        return take_number(r, least, 2, &date->hour) && within(r, date->hour, 0, 12, "hour");
    case CV_LAYOUT_MINUTE:
        return take_number(r, least, 2, &date->minute) && within(r, date->minute, 0, 59, "minute");
    case CV_LAYOUT_SECOND:
        return take_number(r, least, 2, &date->second) &&
               within(r, date->second, 0, 59, "second") && read_unasked_fraction(r);
    case CV_LAYOUT_MONTH_NAME:
        return read_name(r, cv_go_month_name, form, &date->month);
    case CV_LAYOUT_WEEKDAY_NAME:
        return read_name(r, cv_go_weekday_name, form, &number);
    case CV_LAYOUT_HALF_OF_DAY:
        return (r->pm = take(r, form)) ||
               (r->am = take(r, form.ptr[0] == 'P' ? CV_STR("AM") : CV_STR("am")));
    case CV_LAYOUT_ZONE_NAME:
        return read_zone_name(r);
    case CV_LAYOUT_OFFSET:
        return read_offset(r, form);
    case CV_LAYOUT_FRACTION:
        return read_fraction(r, form.ptr[1] == '0' ? form.len - 1 : 0);
    }
    return false;
}

static cv_go_date carried_over(int64_t year, int64_t month, int64_t day) {
    return cv_go_time_date(cv_go_time_of_date((cv_go_date){year, month, day}, NULL));
}

static bool settle_date(reader *r) {
    cv_go_date *date = &r->date;
    if (r->am || r->pm)
        date->hour += r->pm && date->hour < 12 ? 12 : r->am && date->hour == 12 ? -12 : 0;
    if (date->year_day >= 0) {
        cv_go_date same = carried_over(date->year, 1, date->year_day);
        bool agrees = same.year == date->year && (date->month < 0 || date->month == same.month) &&
                      (date->day < 0 || date->day == same.day);
        date->month = same.month;
        date->day = same.day;
        return within(r, agrees, 1, 1, "day-of-year");
    }
    date->month = date->month < 0 ? 1 : date->month;
    date->day = date->day < 0 ? 1 : date->day;
    return within(r, date->day, 1, (int)carried_over(date->year, date->month + 1, 0).day, "day");
}

static cv_go_time place_in_zone(const reader *r, const cv_go_zone *assumed,
                                const cv_go_zone *local) {
    if (r->utc || (!r->has_offset && !r->zone_name.len))
        return cv_go_time_of_date(r->date, r->utc ? NULL : assumed);
    cv_go_time time = cv_go_time_of_date(r->date, NULL);
    cv_go_offset fixed = {r->offset};
    if (!r->has_offset &&
        cv_go_zone_offset_named(local, r->zone_name, time.seconds, &fixed.seconds))
        return cv_go_time_unix(time.seconds - fixed.seconds, time.nanos, local);
    time = cv_go_time_unix(time.seconds - fixed.seconds, time.nanos, local);
    if (r->has_offset && time.offset.seconds == r->offset &&
        (!r->zone_name.len || cv_str_is(r->zone_name, time.offset.abbreviation)))
        return time;
    int64_t hours = 0;
    if (!r->has_offset && cv_str_starts(r->zone_name, "GMT") &&
        cv_str_to_int(cv_go_trim_left(r->zone_name, CV_STR("GMT+")), &hours))
        fixed.seconds = (int32_t)hours * 3600;
    if (r->zone_name.len)
        memcpy(fixed.abbreviation, r->zone_name.ptr,
               CV_MIN(r->zone_name.len, sizeof fixed.abbreviation - 1));
    return (cv_go_time){time.seconds, time.nanos, fixed, NULL};
}

static bool read_all(reader *r, cv_err *err) {
    while (r->layout.len) {
        cv_str before = r->text;
        cv_layout_element element = cv_layout_next(&r->layout);
        if (read_element(r, element))
            continue;
        if (r->out_of_range)
            return cv_fail(err, "%s out of range", r->out_of_range);
        return cv_fail(err, "cannot parse \"%.*s\" as \"%.*s\"", CV_FMT(before),
                       CV_FMT(element.text));
    }
    if (r->text.len)
        return cv_fail(err, "extra text: \"%.*s\"", CV_FMT(r->text));
    return settle_date(r) || cv_fail(err, "%s out of range", r->out_of_range);
}

bool cv_go_time_parse(cv_str layout, cv_str text, const cv_go_zone *assumed,
                      const cv_go_zone *local, cv_go_time *out, cv_err *err) {
    reader r = {layout, text, {.month = -1, .day = -1, .year_day = -1}};
    if (!read_all(&r, err))
        return cv_wrap(err, "parsing time \"%.*s\" as \"%.*s\"", CV_FMT(text), CV_FMT(layout));
    *out = place_in_zone(&r, assumed, local);
    return true;
}
