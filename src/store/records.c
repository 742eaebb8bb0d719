/* The records source: a list that is written in the pipeline. */
#include "store/store.h"

typedef struct {
    const cv_node *records;
} options;

typedef struct {
    const cv_node *next;
} reader;

static const cv_field fields[] = {
    {"records", cv_as_tree, offsetof(options, records), "The records, as a list",
     .flags = CV_REQUIRED},
    {0},
};

static bool prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    const cv_node *records = ((options *)store->options)->records;
    store->read_once = records->count == 1; /* there is no place to go on from, and so no state */
    return cv_expect(records, CV_LIST, err) || cv_wrap(err, "records");
}

static bool open_reader(const void *given, const cv_store_env *env, yyjson_val *position,
                        void **source, cv_err *err) {
    reader *r = *source = CV_NEW(reader);
    r->next = ((const options *)given)->records->child;
    return true;
}

static cv_read_status read_records(void *source, cv_batch *out, cv_wait *wait, cv_err *err) {
    reader *r = source;
    for (; r->next && out->text.len < CV_BATCH_BYTES; r->next = r->next->next) {
        cv_node_write_json(r->next, &out->text);
        cv_batch_end_record(out, false);
    }
    return out->records.count ? CV_READ_RECORDS : CV_READ_END;
}

static const cv_source_type source_type = {
    .open = open_reader, .read = read_records, .close = free};

const cv_store_type cv_records_store = {"records",          .key = "records",
                                        .fields = fields,   .options_size = sizeof(options),
                                        .prepare = prepare, .source = &source_type};
