/* zone.h: IANA time zones, read from the system's tzdata. The C library can only use a zone by
 * changing TZ for the whole process, which a library must not do. */
#pragma once

#include "base/err.h"

typedef struct cv_go_zone cv_go_zone;

/* Owns the zones that have been asked for, and reads each once. Zero is empty. */
typedef struct {
    cv_arena arena;
    cv_go_zone *first;
} cv_go_zones;

typedef struct {
    int32_t seconds; /* east of UTC */
    char abbreviation[8];
} cv_go_offset;

/* "" and "UTC" give NULL, which is UTC everywhere. "Local" gives cv_go_zone_local. */
bool cv_go_zone_load(cv_go_zones *zones, cv_str name, const cv_go_zone **out, cv_err *err);
/* The zone that TZ names, or else /etc/localtime. */
const cv_go_zone *cv_go_zone_local(cv_go_zones *zones);
void cv_go_zones_drop(cv_go_zones *zones);

const char *cv_go_zone_name(const cv_go_zone *zone);
/* At a moment given in seconds since 1970. */
cv_go_offset cv_go_zone_offset(const cv_go_zone *zone, int64_t seconds);
/* What an abbreviation means in the zone, at about that moment. */
bool cv_go_zone_offset_named(const cv_go_zone *zone, cv_str abbreviation, int64_t seconds,
                             int32_t *out);
