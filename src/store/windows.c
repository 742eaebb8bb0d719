/* Time windows as a source: {start, end} records that cover a span without gap or overlap. */
#include "store/store.h"

typedef struct {
    const char *start, *end;
    cv_nanos size;
    enum { AS_START, EPOCH_SECONDS, EPOCH_MILLISECONDS } format;
    bool inclusive;
    cv_time first, last;
} options;

static const char *const formats[] = {"same", "epoch", "epoch-ms", NULL};

static const cv_field window_fields[] = {
    {"start", cv_as_text, offsetof(options, start), "A date or time, or how long ago, such as 30d",
     .flags = CV_REQUIRED},
    {"end", cv_as_text, offsetof(options, end), "The same; it is not in the last window", "now"},
    {"size", cv_as_duration, offsetof(options, size), "The length of a window", "1d", CV_POSITIVE},
    {"format", cv_as_choice, offsetof(options, format),
     "How times are written: like start, or as numbers", .detail = formats},
    {"inclusive", cv_as_bool, offsetof(options, inclusive),
     "Whether a window's end is its last moment, not the next one's start"},
    {0},
};

static const cv_field fields[] = {
    {"windows", cv_as_struct, 0, "Time windows", .flags = CV_REQUIRED, .detail = window_fields},
    {0},
};

static bool read_time(const char *text, cv_time *out) {
    cv_nanos ago = 0;
    if (cv_time_parse(cv_str_of(text), out))
        return true;
    if (strcmp(text, "now") != 0 && !cv_duration_parse(cv_str_of(text), &ago))
        return false;
    *out = cv_time_from_wall(cv_wall_now() / CV_SECOND * CV_SECOND - ago);
    out->digits = 0;
    return true;
}

static bool is_before(const cv_time *a, const cv_time *b) {
    return a->seconds < b->seconds || (a->seconds == b->seconds && a->nanos < b->nanos);
}

/* The smallest step that the written form can show. */
static cv_nanos resolution(const options *settings, const cv_time *time) {
    if (settings->format != AS_START)
        return settings->format == EPOCH_SECONDS ? CV_SECOND : CV_MILLISECOND;
    cv_nanos step = time->form == CV_TIME_DATE ? CV_DAY : time->digits < 0 ? CV_MINUTE : CV_SECOND;
    for (int i = 0; i < time->digits; i++)
        step /= 10;
    return step;
}

static bool prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    options *settings = store->options;
    const cv_node *windows = cv_node_get(node, "windows");
    if (!read_time(settings->start, &settings->first) || !read_time(settings->end, &settings->last))
        return cv_fail_at(err, windows->key_pos,
                          "windows: start and end are times such as 2026-01-31 or "
                          "2026-01-31T08:00:00Z, durations such as 30d, or now");
    if (is_before(&settings->last, &settings->first))
        return cv_fail_at(err, windows->key_pos, "windows: end is before start");
    if (settings->size % resolution(settings, &settings->first))
        return cv_fail_at(err, windows->key_pos,
                          "windows: size is finer than start is written; give start a time of day");
    return true;
}

typedef struct {
    const options *settings;
    cv_time next, last;
} reader;

static bool open_reader(const void *settings, const cv_store_env *env, yyjson_val *position,
                        void **source, cv_err *err) {
    reader *r = *source = CV_NEW(reader);
    r->settings = settings;
    /* Again, since "now" moves on between polls. */
    read_time(r->settings->start, &r->next);
    read_time(r->settings->end, &r->last);
    return true;
}

static void write_time(const options *settings, const cv_time *time, cv_buf *out) {
    if (settings->format != AS_START) {
        cv_buf_add_int(out, settings->format == EPOCH_SECONDS
                                ? time->seconds
                                : time->seconds * 1000 + time->nanos / CV_MILLISECOND);
        return;
    }
    cv_buf_addc(out, '"');
    cv_time_format(time, out);
    cv_buf_addc(out, '"');
}

/* The last window is cut at the end of the span, rounded up to what the form can show. */
static cv_nanos length_of_next(const reader *r) {
    cv_nanos size = r->settings->size, step = resolution(r->settings, &r->next);
    int64_t seconds_left = r->last.seconds - r->next.seconds;
    if (seconds_left > size / CV_SECOND + 1)
        return size;
    cv_nanos left = seconds_left * CV_SECOND + r->last.nanos - r->next.nanos;
    return CV_MIN(size, (left + step - 1) / step * step);
}

static cv_read_status read_windows(void *source, cv_batch *out, cv_wait *wait, cv_err *err) {
    reader *r = source;
    while (out->text.len < CV_BATCH_BYTES && is_before(&r->next, &r->last)) {
        cv_buf_adds(&out->text, "{\"start\":");
        write_time(r->settings, &r->next, &out->text);
        cv_time_add(&r->next, length_of_next(r));
        cv_time end = r->next;
        cv_time_add(&end, r->settings->inclusive ? -resolution(r->settings, &end) : 0);
        cv_buf_adds(&out->text, ",\"end\":");
        write_time(r->settings, &end, &out->text);
        cv_buf_addc(&out->text, '}');
        cv_batch_end_record(out, false);
    }
    return out->records.count ? CV_READ_RECORDS : CV_READ_END;
}

static const cv_source_type source_type = {
    .open = open_reader, .read = read_windows, .close = free};

const cv_store_type cv_windows_store = {"windows",          .key = "windows",
                                        .fields = fields,   .options_size = sizeof(options),
                                        .prepare = prepare, .source = &source_type};
