#include "cli/metrics.h"

#include "base/clock.h"
#include "base/encode.h"
#include "base/table.h"

#include <pthread.h>

typedef enum { ADDS, TOTAL, GAUGE } kind;

static const struct {
    const char *name;
    kind kind;
    const char *labels[2];
    const char *help;
} families[] = {
    [CV_METRIC_REQUESTS] = {"culvert_requests_total",
                            ADDS,
                            {"route", "status"},
                            "HTTP requests that have ended; the status is error if no reply came."},
    [CV_METRIC_RETRIES] = {"culvert_retries_total",
                           ADDS,
                           {"route"},
                           "Requests that were sent again."},
    [CV_METRIC_WAITS] = {"culvert_wait_seconds_total",
                         ADDS,
                         {"reason"},
                         "Time for which work was held back."},
    [CV_METRIC_RECORDS] = {"culvert_records_total",
                           TOTAL,
                           {"stream", "outcome"},
                           "Items received, and what became of them."},
    [CV_METRIC_INPUTS] = {"culvert_inputs_total",
                          TOTAL,
                          {"stream", "outcome"},
                          "Records that a stream has made its request for."},
    [CV_METRIC_SAVED_AT] = {"culvert_last_checkpoint_timestamp_seconds",
                            GAUGE,
                            {0},
                            "When records were last made durable."},
    [CV_METRIC_LAG] = {"culvert_lag_messages",
                       GAUGE,
                       {"topic", "group"},
                       "Messages past the committed offsets of this worker's partitions."},
    [CV_METRIC_STORE_UP] = {"culvert_store_up",
                            GAUGE,
                            {"store"},
                            "0 while the run waits for a store that does not answer."},
};

typedef struct {
    cv_metric metric;
    char *name; /* with its labels */
    double value;
} series;

struct cv_metrics {
    cv_log *log;
    cv_nanos started;
    cv_table places;      /* in all; only the engine's thread uses it */
    pthread_mutex_t lock; /* of all */
    CV_VEC(series) all;
};

static void write_label(const cv_log *log, const char *name, const char *value, cv_buf *out) {
    CV_AUTO(cv_buf) masked = {0};
    CV_AUTO(cv_buf) text = {0};
    cv_secrets_mask(&log->secrets, cv_str_of(value), &masked);
    cv_utf8_repair(cv_buf_str(&masked), &text);
    cv_buf_printf(out, "%s=\"", name);
    for (size_t i = 0; i < text.len; i++) {
        char byte = text.ptr[i];
        if (byte == '\n' || byte == '"' || byte == '\\')
            cv_buf_addc(out, '\\');
        cv_buf_addc(out, (char)(byte == '\n' ? 'n' : byte));
    }
    cv_buf_addc(out, '"');
}

static size_t add_series(cv_metrics *metrics, cv_metric metric, const char *const values[2]) {
    const char *const *labels = families[metric].labels;
    CV_AUTO(cv_buf) name = {0};
    cv_buf_adds(&name, families[metric].name);
    for (size_t i = 0; i < 2 && labels[i]; i++) {
        cv_buf_addc(&name, i ? ',' : '{');
        write_label(metrics->log, labels[i], values[i], &name);
    }
    cv_buf_adds(&name, labels[0] ? "}" : "");
    /* Masking can make two labels one. */
    for (size_t i = 0; i < metrics->all.count; i++)
        if (cv_str_is(cv_buf_str(&name), metrics->all.at[i].name))
            return i;
    CV_PUSH(metrics->all, (series){metric, cv_str_dup(cv_buf_str(&name))});
    return metrics->all.count - 1;
}

static void measure(void *meter, cv_metric metric, const char *first, const char *second,
                    double value) {
    cv_metrics *metrics = meter;
    uint64_t hash = cv_hash(cv_str_of(second), cv_hash(cv_str_of(first), metric));
    const uint64_t *known = cv_table_find(&metrics->places, hash);
    pthread_mutex_lock(&metrics->lock);
    size_t place = known ? *known : add_series(metrics, metric, (const char *[]){first, second});
    double *kept = &metrics->all.at[place].value;
    /* A total that fell would read as a restart. */
    *kept = families[metric].kind == ADDS    ? *kept + value
            : families[metric].kind == TOTAL ? CV_MAX(*kept, value)
                                             : value;
    pthread_mutex_unlock(&metrics->lock);
    if (!known)
        cv_table_put(&metrics->places, hash, place);
}

cv_metrics *cv_metrics_new(cv_log *log) {
    cv_metrics *metrics = CV_NEW(cv_metrics);
    metrics->log = log;
    metrics->started = cv_wall_now();
    pthread_mutex_init(&metrics->lock, NULL);
    log->measure = measure;
    log->meter = metrics;
    return metrics;
}

void cv_metrics_free(cv_metrics *metrics) {
    if (!metrics)
        return;
    metrics->log->measure = NULL;
    for (size_t i = 0; i < metrics->all.count; i++)
        free(metrics->all.at[i].name);
    free(metrics->all.at);
    cv_table_drop(&metrics->places);
    pthread_mutex_destroy(&metrics->lock);
    free(metrics);
}

static void print_head(const char *name, const char *help, kind how, cv_buf *out) {
    cv_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                  how == GAUGE ? "gauge" : "counter");
}

void cv_metrics_print(cv_metrics *metrics, cv_buf *out) {
    print_head("process_start_time_seconds", "When the run began.", GAUGE, out);
    cv_buf_printf(out, "process_start_time_seconds %.3f\n", (double)metrics->started / CV_SECOND);
    pthread_mutex_lock(&metrics->lock);
    for (size_t metric = 0; metric < CV_COUNT(families); metric++) {
        print_head(families[metric].name, families[metric].help, families[metric].kind, out);
        for (size_t i = 0; i < metrics->all.count; i++)
            if (metrics->all.at[i].metric == metric)
                cv_buf_printf(out, "%s %.15g\n", metrics->all.at[i].name, metrics->all.at[i].value);
    }
    pthread_mutex_unlock(&metrics->lock);
}

bool cv_metrics_stores_are_up(cv_metrics *metrics) {
    bool up = true;
    pthread_mutex_lock(&metrics->lock);
    for (size_t i = 0; i < metrics->all.count; i++)
        up &= metrics->all.at[i].metric != CV_METRIC_STORE_UP || metrics->all.at[i].value > 0;
    pthread_mutex_unlock(&metrics->lock);
    return up;
}
