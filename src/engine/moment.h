/* moment.h: a cursor's value, a number or a time, that keeps the form it came in. */
#pragma once

#include "base/clock.h"
#include "codec/json.h"

/* Billionths: of a second since 1970, or of the number. */
__extension__ typedef __int128 cv_rank;

/* Zero is no value. */
typedef struct {
    bool is_set, is_time, is_string;
    cv_rank rank;
    char text[64];
} cv_moment;

/* Takes a number, or text that spells a number or a time. */
bool cv_moment_read(yyjson_val *value, cv_moment *out);
/* Borrows the moment's text. */
yyjson_val cv_moment_value(const cv_moment *moment);
/* The latest value in the form of `like` that is not after rank. */
cv_moment cv_moment_at(const cv_moment *like, cv_rank rank);
/* How much rank one nanosecond is, taking a number for an epoch time in the unit its size shows. */
cv_rank cv_moment_nanosecond(const cv_moment *moment);
