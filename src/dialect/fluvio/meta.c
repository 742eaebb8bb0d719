/* A connector's 'apiVersion' and 'meta': its topic, and the settings of its producer. */
#include "dialect/fluvio/fluvio.h"

enum { VERSION_0_0, VERSION_0_1, VERSION_0_2 };
static const char *const versions[] = {"0.0.0", "0.1.0", "0.2.0", NULL};

enum { ANY_COMPRESSION = 5 };
static const char *const compressions[] = {"none", "gzip", "snappy", "lz4", "zstd", NULL};
static const char *const topic_compressions[] = {"none", "gzip", "snappy", "lz4",
                                                 "zstd", "any",  NULL};

typedef struct {
    cv_fluvio_meta meta; /* first, so that sections can fill the same struct */
    const cv_node *type, *unused;
    int topic_compression;
} written_meta;

#define AT(member) offsetof(written_meta, member)
static const cv_field producer_fields[] = {
    {"linger", cv_fluvio_as_duration, AT(meta.linger)},
    {"compression", cv_as_choice, AT(meta.compression), .detail = compressions},
    {"batch-size", cv_fluvio_as_size, AT(meta.batch_bytes)},
    {"batch_size", cv_fluvio_as_size, AT(meta.batch_bytes)},
    {"max-request-size", cv_fluvio_as_size, AT(meta.request_bytes)},
    {"max_request_size", cv_fluvio_as_size, AT(meta.request_bytes)},
    {0},
};

static const cv_field meta_fields[] = {
    {"name", cv_fluvio_as_scalar, AT(unused), .flags = CV_REQUIRED},
    {"type", cv_fluvio_as_scalar, AT(type), .flags = CV_REQUIRED},
    {"version", cv_fluvio_as_scalar, AT(unused), .flags = CV_REQUIRED},
    {"topic", cv_as_node, AT(meta.topic), .flags = CV_REQUIRED},
    {"producer", cv_fluvio_as_section, .detail = producer_fields},
    {0},
};

static const cv_field topic_name_fields[] = {
    {"name", cv_fluvio_as_scalar, AT(meta.topic), .flags = CV_REQUIRED},
    {0},
};

static const cv_field topic_compression_fields[] = {
    {"type", cv_as_choice, AT(topic_compression), .detail = topic_compressions},
    {0},
};

/* The other keys of a topic say how Fluvio is to create it. */
static const cv_field topic_fields[] = {
    {"meta", cv_fluvio_as_section, .flags = CV_REQUIRED, .detail = topic_name_fields},
    {"compression", cv_fluvio_as_section, .detail = topic_compression_fields},
    {0},
};

static bool read_topic(cv_decoder *d, unsigned version, written_meta *written, cv_err *err) {
    const cv_node *topic = written->meta.topic;
    if (version != VERSION_0_2)
        return cv_node_text(topic) ||
               cv_fail_at(err, topic->pos, "expected a name; a mapping needs apiVersion 0.2.0");
    if (topic->kind != CV_MAP)
        return cv_fail_at(err, topic->pos, "with apiVersion 0.2.0, write {meta: {name: NAME}}");
    return cv_fluvio_decode(d, topic, topic_fields, written, err);
}

bool cv_fluvio_read_meta(cv_decoder *d, const cv_node *document, cv_node **respelled,
                         cv_fluvio_meta *meta, cv_err *err) {
    static const cv_field version_fields[] = {{"apiVersion", cv_as_choice, .detail = versions},
                                              {0}};
    static const cv_field top_fields[] = {
        {"meta", cv_fluvio_as_section, .flags = CV_REQUIRED, .detail = meta_fields}, {0}};
    unsigned version = VERSION_0_0;
    written_meta written = {{NULL, -1, -1, -1, -1}, .topic_compression = ANY_COMPRESSION};
    const cv_node *secrets = cv_node_get(cv_node_get(document, "meta"), "secrets");
    if (!cv_fluvio_decode(d, document, version_fields, &version, err) ||
        !cv_fluvio_respell(d, document, version == VERSION_0_0 ? NULL : secrets, respelled, err) ||
        !cv_fluvio_decode(d, *respelled, top_fields, &written, err))
        return false;
    /* An HTTP sink has the same keys, and polling its endpoint could write to it. */
    if (cv_str_ends(written.type->text, "sink"))
        return cv_fail_at(err, written.type->pos, "meta: type: only an http-source can be run");
    if (!read_topic(d, version, &written, err))
        return cv_wrap(err, "meta: topic");
    if (written.meta.compression < 0 && written.topic_compression != ANY_COMPRESSION)
        written.meta.compression = written.topic_compression;
    *meta = written.meta;
    return true;
}

static void put_property(cv_arena *arena, cv_node *properties, const char *name, int64_t value) {
    if (value >= 0)
        cv_node_put(arena, properties, name, CV_NUMBER,
                    cv_arena_printf(arena, "%lld", (long long)value));
}

void cv_fluvio_put_producer(cv_arena *arena, const cv_fluvio_meta *meta, cv_dialect_hints *hints,
                            cv_node *pipeline) {
    cv_str query = cv_str_of(hints->to), url = cv_str_cut(&query, '?');
    cv_str topic = cv_str_from(url, strlen("kafka://")), broker = cv_str_cut(&topic, '/');
    if (!cv_str_starts(url, "kafka://") || topic.len)
        return;
    cv_node *to = cv_node_put(arena, pipeline, "to", CV_MAP, NULL);
    cv_node_put(arena, to, "url", CV_TEXT,
                cv_arena_printf(arena, "kafka://%.*s/%s%s%.*s", CV_FMT(broker),
                                meta->topic->text.ptr, query.len ? "?" : "", CV_FMT(query)));
    cv_node *properties = cv_node_new(arena, CV_MAP, CV_STR(""), to->pos);
    put_property(arena, properties, "linger.ms",
                 meta->linger < 0 ? -1 : meta->linger / CV_MILLISECOND);
    put_property(arena, properties, "batch.size", meta->batch_bytes);
    put_property(arena, properties, "message.max.bytes", meta->request_bytes);
    if (meta->compression >= 0)
        cv_node_put(arena, properties, "compression.type", CV_TEXT,
                    compressions[meta->compression]);
    if (properties->count)
        cv_node_add(to, "properties", properties);
    hints->to = NULL;
}
