/* layout.h: the elements of a time layout, for the formatter and the parser. */
#pragma once

#include "base/str.h"

typedef enum {
    CV_LAYOUT_LITERAL,
    CV_LAYOUT_YEAR,
    CV_LAYOUT_MONTH,
    CV_LAYOUT_DAY,
    CV_LAYOUT_YEAR_DAY,
    CV_LAYOUT_HOUR,
    CV_LAYOUT_HOUR_OF_12,
    CV_LAYOUT_MINUTE,
    CV_LAYOUT_SECOND,
    CV_LAYOUT_MONTH_NAME,
    CV_LAYOUT_WEEKDAY_NAME,
    CV_LAYOUT_HALF_OF_DAY,
    CV_LAYOUT_ZONE_NAME,
    CV_LAYOUT_OFFSET,
    CV_LAYOUT_FRACTION,
} cv_layout_kind;

/* The spelling tells the rest: "02" is two digits, "_2" is padded with a space, "Jan" is short. */
typedef struct {
    cv_layout_kind kind;
    cv_str text;
} cv_layout_element;

/* Takes an element, or one byte of other text, off *layout, which must not be empty. */
cv_layout_element cv_layout_next(cv_str *layout);
