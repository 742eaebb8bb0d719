/* Reads TZif files (RFC 8536): a table of past changes, and a POSIX rule for the years after it. */
#include "lang/go/zone.h"

#include "base/file.h"
#include "lang/go/time.h"

#include <ctype.h>

enum { HEADER_BYTES = 44, TYPE_BYTES = 6, LONGEST_NAME = 255, HOUR = 3600, DAY = 24 * HOUR };
#define ZONE_FOLDER "/usr/share/zoneinfo"
#define LARGEST_FILE_BYTES CV_MIB

/* "The second Sunday of March at 02:00". Week 5 is the last. */
typedef struct {
    int month, week, weekday, seconds;
} yearly_change;

struct cv_go_zone {
    cv_go_zone *next;
    const char *name;
    const char *shown_as; /* for the local zone */
    size_t change_count, type_count;
    int64_t *changes;
    uint8_t *type_after; /* for each change */
    cv_go_offset *types;
    bool has_summer; /* after the last change */
    cv_go_offset standard, summer;
    yearly_change summer_starts, summer_ends;
};

static const cv_go_offset utc = {0, "UTC"};

static cv_go_offset offset_of(int32_t seconds, const char *name, size_t len) {
    cv_go_offset offset = {seconds};
    memcpy(offset.abbreviation, name, CV_MIN(len, sizeof offset.abbreviation - 1));
    return offset;
}

static bool skip(const char **at, char wanted) {
    bool found = **at == wanted;
    *at += found;
    return found;
}

static int take_number(const char **at) {
    int number = 0;
    for (int i = 0; i < 3 && isdigit((uint8_t) * *at); i++)
        number = number * 10 + *(*at)++ - '0';
    return number;
}

static int take_clock(const char **at) {
    int sign = !skip(at, '+') && skip(at, '-') ? -1 : 1, seconds = take_number(at) * HOUR;
    for (int unit = 60; unit && skip(at, ':'); unit /= 60)
        seconds += take_number(at) * unit;
    return sign * seconds;
}

/* "CET-1" or "<+03>-3". POSIX counts west, and lets the number be left out. */
static cv_go_offset take_offset(const char **at, int32_t otherwise) {
    bool bracketed = skip(at, '<');
    const char *name = *at;
    size_t len = strcspn(name, bracketed ? ">" : "+-,0123456789\n");
    *at += len;
    skip(at, '>');
    return offset_of(**at == ',' ? otherwise : -take_clock(at), name, len);
}

/* tzdata writes every rule that is in force as ",Mmonth.week.weekday[/time]". */
static bool take_change(const char **at, yearly_change *change) {
    if (!skip(at, ',') || !skip(at, 'M'))
        return false;
    change->month = take_number(at);
    change->week = skip(at, '.') ? take_number(at) : 0;
    change->weekday = skip(at, '.') ? take_number(at) : 0;
    change->seconds = skip(at, '/') ? take_clock(at) : 2 * HOUR;
    return true;
}

static void read_rule(const char *at, cv_go_zone *zone) {
    skip(&at, '\n');
    zone->standard = take_offset(&at, 0);
    zone->summer = take_offset(&at, zone->standard.seconds + HOUR);
    zone->has_summer =
        take_change(&at, &zone->summer_starts) && take_change(&at, &zone->summer_ends);
}

static uint64_t big_endian(const char *bytes, size_t count) {
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | (uint8_t)bytes[i];
    return value;
}

typedef struct {
    size_t changes, types, name_bytes, total_bytes;
} section;

static bool read_header(cv_str file, size_t time_bytes, section *out) {
    if (file.len < HEADER_BYTES || !cv_str_starts(file, "TZif"))
        return false;
    size_t counts[6];
    for (size_t i = 0; i < CV_COUNT(counts); i++)
        counts[i] = big_endian(file.ptr + 20 + 4 * i, 4);
    *out = (section){counts[3], counts[4], counts[5]};
    out->total_bytes = HEADER_BYTES + counts[0] + counts[1] + counts[2] * (time_bytes + 4) +
                       out->changes * (time_bytes + 1) + out->types * TYPE_BYTES + out->name_bytes;
    return out->types > 0 && out->total_bytes <= file.len;
}

/* file is followed by a NUL. Its first section, with 32-bit times, is passed over. */
static bool read_zone(cv_arena *arena, cv_str file, cv_go_zone *zone) {
    section sizes;
    if (!read_header(file, 4, &sizes))
        return false;
    file = cv_str_from(file, sizes.total_bytes);
    if (!read_header(file, 8, &sizes))
        return false;
    const char *changes = file.ptr + HEADER_BYTES, *type_after = changes + sizes.changes * 8;
    const char *types = type_after + sizes.changes, *names = types + sizes.types * TYPE_BYTES;
    zone->changes = CV_ARENA_ARRAY(arena, int64_t, sizes.changes);
    zone->type_after = CV_ARENA_ARRAY(arena, uint8_t, sizes.changes);
    zone->types = CV_ARENA_ARRAY(arena, cv_go_offset, sizes.types);
    for (size_t i = 0; i < sizes.changes; i++) {
        zone->changes[i] = (int64_t)big_endian(changes + i * 8, 8);
        zone->type_after[i] = (uint8_t)((uint8_t)type_after[i] % sizes.types);
    }
    for (size_t i = 0; i < sizes.types; i++, types += TYPE_BYTES) {
        const char *name = names + CV_MIN((uint8_t)types[5], sizes.name_bytes);
        zone->types[i] = offset_of((int32_t)big_endian(types, 4) % (2 * DAY), name, strlen(name));
    }
    zone->change_count = sizes.changes;
    zone->type_count = sizes.types;
    read_rule(file.ptr + sizes.total_bytes, zone);
    return true;
}

static bool read_zone_file(cv_arena *arena, cv_str name, cv_go_zone *zone) {
    CV_AUTO(cv_buf) path = {0};
    CV_AUTO(cv_buf) file = {0};
    cv_err ignored;
    if (!cv_str_starts(name, "/"))
        cv_buf_adds(&path, ZONE_FOLDER "/");
    cv_buf_add(&path, name);
    return cv_file_read(cv_buf_cstr(&path), LARGEST_FILE_BYTES, &file, &ignored) &&
           read_zone(arena, (cv_str){cv_buf_cstr(&file), file.len}, zone);
}

static const cv_go_zone *find(const cv_go_zones *zones, cv_str name) {
    const cv_go_zone *zone = zones->first;
    while (zone && !cv_str_is(name, zone->name))
        zone = zone->next;
    return zone;
}

static const cv_go_zone *keep(cv_go_zones *zones, cv_str name, cv_go_zone zone) {
    zone.name = cv_arena_str(&zones->arena, name);
    zone.next = zones->first;
    zones->first = CV_ARENA_NEW(&zones->arena, cv_go_zone);
    *zones->first = zone;
    return zones->first;
}

const cv_go_zone *cv_go_zone_local(cv_go_zones *zones) {
    const cv_go_zone *known = find(zones, CV_STR("Local"));
    if (known)
        return known;
    const char *setting = getenv("TZ");
    cv_str name = cv_str_of(setting ? setting + (*setting == ':') : "/etc/localtime");
    cv_go_zone zone = {0};
    if (!read_zone_file(&zones->arena, name, &zone))
        zone.shown_as = "UTC";
    else if (!cv_str_is(name, "/etc/localtime"))
        zone.shown_as = cv_arena_str(&zones->arena, name);
    return keep(zones, CV_STR("Local"), zone);
}

/* A name may come from a record, so it must not lead out of the folder. */
static bool is_zone_name(cv_str name) {
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((uint8_t)name.ptr[i]) && !(name.ptr[i] && strchr("/_+-", name.ptr[i])))
            return false;
    return name.len <= LONGEST_NAME && name.ptr[0] != '/' && !cv_str_has(name, "//");
}

bool cv_go_zone_load(cv_go_zones *zones, cv_str name, const cv_go_zone **out, cv_err *err) {
    *out = cv_str_is(name, "Local") ? cv_go_zone_local(zones) : find(zones, name);
    if (*out || !name.len || cv_str_is(name, "UTC"))
        return true;
    cv_go_zone zone = {0};
    if (!is_zone_name(name) || !read_zone_file(&zones->arena, name, &zone))
        return cv_fail(err, "unknown time zone %.*s", CV_FMT(name));
    *out = keep(zones, name, zone);
    return true;
}

void cv_go_zones_drop(cv_go_zones *zones) {
    cv_arena_drop(&zones->arena);
    zones->first = NULL;
}

const char *cv_go_zone_name(const cv_go_zone *zone) {
    return !zone ? "UTC" : zone->shown_as ? zone->shown_as : zone->name;
}

static int64_t moment_of(yearly_change change, int64_t year, cv_go_offset before) {
    bool last = change.week == 5;
    cv_go_date date = {year, change.month + last, last ? -6 : change.week * 7 - 6};
    date.day += (change.weekday + 7 - cv_go_time_date(cv_go_time_of_date(date, NULL)).weekday) % 7;
    date.second = change.seconds - before.seconds;
    return cv_go_time_of_date(date, NULL).seconds;
}

static cv_go_offset offset_by_rule(const cv_go_zone *zone, int64_t seconds) {
    int64_t year = cv_go_time_date((cv_go_time){.seconds = seconds}).year;
    int64_t start = moment_of(zone->summer_starts, year, zone->standard);
    int64_t end = moment_of(zone->summer_ends, year, zone->summer);
    bool summer =
        start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return summer ? zone->summer : zone->standard;
}

cv_go_offset cv_go_zone_offset(const cv_go_zone *zone, int64_t seconds) {
    if (!zone || !zone->type_count)
        return utc;
    size_t passed = 0;
    for (size_t end = zone->change_count; passed < end;) {
        size_t middle = (passed + end) / 2;
        if (zone->changes[middle] <= seconds)
            passed = middle + 1;
        else
            end = middle;
    }
    if (passed == zone->change_count && zone->has_summer)
        return offset_by_rule(zone, seconds);
    return zone->types[passed ? zone->type_after[passed - 1] : 0];
}

bool cv_go_zone_offset_named(const cv_go_zone *zone, cv_str abbreviation, int64_t seconds,
                             int32_t *out) {
    bool found = false;
    for (size_t i = 0; zone && i < zone->type_count; i++) {
        if (!cv_str_is(abbreviation, zone->types[i].abbreviation))
            continue;
        cv_go_offset then = cv_go_zone_offset(zone, seconds - zone->types[i].seconds);
        if (cv_str_is(abbreviation, then.abbreviation)) {
            *out = then.seconds;
            return true;
        }
        if (!found)
            *out = zone->types[i].seconds;
        found = true;
    }
    return found;
}
