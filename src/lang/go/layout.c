/* Reads layouts, and writes times by them. */
#include "lang/go/layout.h"

#include "lang/go/strconv.h"
#include "lang/go/strings.h"
#include "lang/go/time.h"

#include <ctype.h>

#define ELEMENT(kind, text)                                                                        \
    {                                                                                              \
        CV_LAYOUT_##kind, {                                                                        \
            text, sizeof(text) - 1                                                                 \
        }                                                                                          \
    }

/* Where one starts another, the longer comes first. */
static const cv_layout_element elements[] = {
    ELEMENT(YEAR, "2006"),
    ELEMENT(MONTH, "01"),
    ELEMENT(DAY, "02"),
    ELEMENT(HOUR, "15"),
    ELEMENT(MINUTE, "04"),
    ELEMENT(SECOND, "05"),
    ELEMENT(YEAR, "06"),
    ELEMENT(HOUR_OF_12, "03"),
    ELEMENT(YEAR_DAY, "002"),
    ELEMENT(YEAR_DAY, "__2"),
    ELEMENT(DAY, "_2"),
    ELEMENT(MONTH, "1"),
    ELEMENT(DAY, "2"),
    ELEMENT(HOUR_OF_12, "3"),
    ELEMENT(MINUTE, "4"),
    ELEMENT(SECOND, "5"),
    ELEMENT(MONTH_NAME, "January"),
    ELEMENT(MONTH_NAME, "Jan"),
    ELEMENT(WEEKDAY_NAME, "Monday"),
    ELEMENT(WEEKDAY_NAME, "Mon"),
    ELEMENT(ZONE_NAME, "MST"),
    ELEMENT(HALF_OF_DAY, "PM"),
    ELEMENT(HALF_OF_DAY, "pm"),
    ELEMENT(OFFSET, "-070000"),
    ELEMENT(OFFSET, "-07:00:00"),
    ELEMENT(OFFSET, "-0700"),
    ELEMENT(OFFSET, "-07:00"),
    ELEMENT(OFFSET, "-07"),
    ELEMENT(OFFSET, "Z070000"),
    ELEMENT(OFFSET, "Z07:00:00"),
    ELEMENT(OFFSET, "Z0700"),
    ELEMENT(OFFSET, "Z07:00"),
    ELEMENT(OFFSET, "Z07"),
};

/* Of ".000" or ",999" at the start; 0 if there is none. */
static size_t fraction_length(cv_str layout) {
    if (layout.len < 2 || (layout.ptr[0] != '.' && layout.ptr[0] != ',') ||
        (layout.ptr[1] != '0' && layout.ptr[1] != '9'))
        return 0;
    size_t len = 2;
    while (len < layout.len && layout.ptr[len] == layout.ptr[1])
        len++;
    return len < layout.len && isdigit((uint8_t)layout.ptr[len]) ? 0 : len;
}

static cv_layout_element first_element(cv_str layout) {
    size_t fraction = fraction_length(layout);
    if (fraction)
        return (cv_layout_element){CV_LAYOUT_FRACTION, cv_str_upto(layout, fraction)};
    for (size_t i = 0; i < CV_COUNT(elements); i++) {
        cv_layout_element element = elements[i];
        if (element.text.ptr[0] != layout.ptr[0] || !cv_go_has_prefix(layout, element.text))
            continue;
        bool short_name = element.text.len == 3 && (element.kind == CV_LAYOUT_MONTH_NAME ||
                                                    element.kind == CV_LAYOUT_WEEKDAY_NAME);
        bool in_word = short_name && layout.len > 3 && islower((uint8_t)layout.ptr[3]);
        if (!in_word && !cv_str_starts(layout, "_2006"))
            return element;
    }
    return (cv_layout_element){CV_LAYOUT_LITERAL, cv_str_upto(layout, 1)};
}

cv_layout_element cv_layout_next(cv_str *layout) {
    cv_layout_element element = first_element(*layout);
    *layout = cv_str_from(*layout, element.text.len);
    return element;
}

static void add_padded(int64_t value, size_t width, char filler, cv_buf *out) {
    if (value < 0)
        cv_buf_addc(out, '-');
    value = llabs(value);
    for (int64_t bound = 10; width > 1; width--, bound *= 10)
        if (value < bound)
            cv_buf_addc(out, filler);
    cv_buf_add_int(out, value);
}

static void add_offset(int32_t offset, cv_str form, cv_buf *out) {
    if (offset == 0 && form.ptr[0] == 'Z') {
        cv_buf_addc(out, 'Z');
        return;
    }
    cv_buf_addc(out, offset <= -60 ? '-' : '+');
    int parts[] = {abs(offset) / 3600, abs(offset) / 60 % 60, abs(offset) % 60};
    for (size_t at = 1, part = 0; at < form.len && part < CV_COUNT(parts); at += 2, part++) {
        if (form.ptr[at] == ':')
            cv_buf_addc(out, form.ptr[at++]);
        add_padded(parts[part], 2, '0', out);
    }
}

static void add_fraction(int32_t nanos, cv_str form, cv_buf *out) {
    size_t start = out->len;
    cv_buf_addc(out, form.ptr[0]);
    add_padded(nanos, 9, '0', out);
    out->len = CV_MIN(out->len, start + form.len);
    while (form.ptr[1] == '9' && out->ptr[out->len - 1] == '0')
        out->len--;
    if (out->len == start + 1)
        out->len = start;
}

static void add_name(const char *name, cv_str form, cv_buf *out) {
    cv_buf_add(out, cv_str_upto(cv_str_of(name), form.len == 3 ? 3 : SIZE_MAX));
}

static int64_t number_for(cv_layout_element element, const cv_go_date *date) {
    const int64_t numbers[] = {
        [CV_LAYOUT_YEAR] = element.text.len == 2 ? CV_MAX(date->year, 0) % 100 : date->year,
        [CV_LAYOUT_MONTH] = date->month,
        [CV_LAYOUT_DAY] = date->day,
        [CV_LAYOUT_YEAR_DAY] = date->year_day,
        [CV_LAYOUT_HOUR] = date->hour,
        [CV_LAYOUT_HOUR_OF_12] = (date->hour + 11) % 12 + 1,
        [CV_LAYOUT_MINUTE] = date->minute,
        [CV_LAYOUT_SECOND] = date->second,
    };
    return numbers[element.kind];
}

void cv_go_time_format(cv_go_time time, cv_str layout, cv_buf *out) {
    cv_go_date date = cv_go_time_date(time);
    while (layout.len) {
        cv_layout_element element = cv_layout_next(&layout);
        cv_str form = element.text;
        switch (element.kind) {
        case CV_LAYOUT_LITERAL:
            cv_buf_add(out, form);
            break;
        case CV_LAYOUT_MONTH_NAME:
            add_name(cv_go_month_name(date.month), form, out);
            break;
        case CV_LAYOUT_WEEKDAY_NAME:
            add_name(cv_go_weekday_name(date.weekday), form, out);
            break;
        case CV_LAYOUT_HALF_OF_DAY:
            cv_buf_add(out, date.hour >= 12      ? form
                            : form.ptr[0] == 'P' ? CV_STR("AM")
                                                 : CV_STR("am"));
            break;
        case CV_LAYOUT_ZONE_NAME:
            cv_buf_adds(out, time.offset.abbreviation);
            if (!time.offset.abbreviation[0])
                add_offset(time.offset.seconds, CV_STR("-0700"), out);
            break;
        case CV_LAYOUT_OFFSET:
            add_offset(time.offset.seconds, form, out);
            break;
        case CV_LAYOUT_FRACTION:
            add_fraction(time.nanos, form, out);
            break;
        default:
            add_padded(number_for(element, &date), form.len, form.ptr[0] == '_' ? ' ' : '0', out);
        }
    }
}
