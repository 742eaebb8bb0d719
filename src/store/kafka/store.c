/* The Kafka store's settings: its URL, and librdkafka's properties. */
#include "base/encode.h"
#include "store/kafka/kafka.h"

#include <ctype.h>

#define SCHEME "kafka://"

enum { LONGEST_TOPIC = 249 };

static const cv_pair shared_defaults[] = {
    {"client.id", "culvert"},
    {"reconnect.backoff.max.ms", "2000"},
    {"ssl.endpoint.identification.algorithm", "https"}, /* as from librdkafka 2.0 on */
    {0},
};

static const cv_pair sink_defaults[] = {
    {"enable.idempotence", "true"},
    {"linger.ms", "50"},         /* fewer, larger requests; a checkpoint does not wait for it */
    {"message.timeout.ms", "0"}, /* the store's own timeout ends a wait */
    {"queue.buffering.max.kbytes", "32768"}, /* past this, the source waits */
    {"sticky.partitioning.linger.ms", "0"},  /* or a quick burst would go to one partition */
    {"topic.metadata.propagation.max.ms", "10000"},
    {0},
};

static const cv_pair source_defaults[] = {
    {"auto.offset.reset", "error"}, /* the source itself finds where a new group starts */
    {"check.crcs", "true"},
    {"queued.max.messages.kbytes", "16384"},
    {"fetch.queue.backoff.ms", "10"}, /* from librdkafka 2.2 on */
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"max.poll.interval.ms", "86400000"}, /* a slow worker is not a dead one */
    {"session.timeout.ms", "10000"},
    {"heartbeat.interval.ms", "500"}, /* which is how soon a worker hears of a rebalance */
    {"statistics.interval.ms", "1000"},
    {"topic.metadata.refresh.interval.ms", "10000"},
    {0},
};

/* The guarantees rest on these, and the last would load code. */
static const char *const reserved[] = {
    "bootstrap.servers",  "metadata.broker.list",     "enable.auto.commit",
    "auto.commit.enable", "enable.auto.offset.store", "enable.partition.eof",
    "log.queue",          "statistics.interval.ms",   "delivery.report.only.error",
    "transactional.id",   "enabled_events",           "plugin.library.paths",
};

static bool as_template(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                        cv_err *err) {
    cv_source source = {0};
    return cv_decode_scalar(d, node, field->flags | CV_TEMPLATE, &source, err) &&
           cv_handlebars_compile(d->arena, &source, (const cv_handlebars **)out, err);
}
CV_TAKES(as_template, .scalar = "Handlebars text");

static bool as_headers(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                       cv_err *err) {
    cv_kafka_headers *headers = out;
    if (!cv_expect(node, CV_MAP, err))
        return false;
    headers->at = CV_ARENA_ARRAY(d->arena, cv_kafka_header, node->count);
    CV_EACH (entry, node) {
        cv_kafka_header *header = &headers->at[headers->count++];
        header->name = entry->key;
        if (!as_template(d, entry, field, (void *)&header->value, err))
            return cv_wrap(err, "%s", entry->key);
    }
    return true;
}
CV_TAKES(as_headers, .map_of = CV_LIKE(as_template));

static CV_TAKES_LATER(as_properties, .map_of = CV_LIKE(cv_as_text));

#define AT(member) offsetof(cv_kafka_options, member)
static const cv_field fields[] = {
    {"url", cv_as_source, AT(url), "kafka://HOST:PORT/TOPIC, with ?group=NAME as a source",
     .flags = CV_REQUIRED},
    {"properties", as_properties, AT(written_properties), "librdkafka's settings, by their names"},
    {"key", as_template, AT(key), "A template of the message key; by default the stream's key"},
    {"headers", as_headers, AT(headers), "A template for each message header",
     .flags = CV_SECRET_VARIABLES},
    {"envelope", cv_as_bool, AT(envelope),
     "Whether a record is a whole message, with its key and value in base64", "false"},
    {"wait", cv_as_duration, AT(wait), "How long to wait for brokers that are down", "2m",
     CV_POSITIVE},
    {0},
};

bool cv_kafka_is_topic(cv_str name) {
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((uint8_t)name.ptr[i]) && !(name.ptr[i] && strchr("._-", name.ptr[i])))
            return false;
    return name.len > 0 && name.len <= LONGEST_TOPIC;
}

static bool is_secret(const char *property) {
    cv_str name = cv_str_of(property);
    return cv_str_has(name, "password") || cv_str_has(name, "secret") ||
           cv_str_has(name, "passphrase") || cv_str_ends(name, "key.pem") ||
           cv_str_ends(name, ".config");
}

/* What has been set so far. */
typedef struct {
    cv_decoder *decoder;
    cv_kafka_options *options;
    bool sets_idempotence, skips_replicas, sets_protocol;
    const char *for_security; /* a property that is of use only with a protocol */
} settings;

static bool set_property(settings *given, const char *name, const char *value, cv_pos pos,
                         cv_err *err) {
    cv_kafka_options *options = given->options;
    char why[512];
    if (is_secret(name))
        cv_secrets_add(&given->decoder->log->secrets, cv_str_of(value));
    for (size_t i = 0; i < CV_COUNT(reserved); i++)
        if (cv_str_ends(cv_str_of(name), reserved[i]))
            return cv_fail_at(err, pos, "the property '%s' cannot be changed", name);
    if (rd_kafka_conf_set(options->conf, name, value, why, sizeof why) != RD_KAFKA_CONF_OK)
        return cv_fail_at(err, pos, "%s", why);
    if (!strcmp(name, "group.id"))
        options->group = value;
    options->sets_partitioner |= !strcmp(name, "partitioner");
    options->sets_size_limit |= !strcmp(name, "message.max.bytes");
    options->sets_offset_reset |=
        cv_str_ends(cv_str_of(name), "auto.offset.reset") && strcmp(value, "error") != 0;
    given->sets_protocol |= !strcmp(name, "security.protocol");
    if (*value && (!strcmp(name, "sasl.password") || cv_str_starts(cv_str_of(name), "ssl.ca.") ||
                   cv_str_starts(cv_str_of(name), "ssl.key")))
        given->for_security = name;
    given->sets_idempotence |= !strcmp(name, "enable.idempotence");
    if (!strcmp(name, "acks") || !strcmp(name, "request.required.acks"))
        given->skips_replicas = strcmp(value, "all") != 0 && strcmp(value, "-1") != 0;
    return true;
}

static bool read_properties(settings *given, const cv_node *properties, cv_err *err) {
    if (properties && !cv_expect(properties, CV_MAP, err))
        return false;
    CV_EACH (entry, properties) {
        cv_source value = {0};
        if (!cv_decode_scalar(given->decoder, entry, 0, &value, err) ||
            !set_property(given, entry->key, value.text.ptr, entry->key_pos, err))
            return false;
    }
    return true;
}

static bool read_query(settings *given, cv_str query, cv_err *err) {
    cv_arena *arena = given->decoder->arena;
    CV_AUTO(cv_buf) decoded = {0};
    while (query.len) {
        cv_str value = cv_str_cut(&query, '&'), name = cv_str_cut(&value, '=');
        decoded.len = 0;
        cv_percent_decode(value, false, &decoded);
        if (!set_property(given, cv_str_is(name, "group") ? "group.id" : cv_arena_str(arena, name),
                          cv_arena_str(arena, cv_buf_str(&decoded)), given->options->url.start,
                          err))
            return false;
    }
    return true;
}

/* A sink's topic may name the stream; it is checked in full when the sink is opened. */
static bool read_topics(cv_arena *arena, cv_str list, cv_store *store, cv_err *err) {
    cv_kafka_options *options = store->options;
    cv_texts *topics = &options->topics;
    topics->at = CV_ARENA_ARRAY(arena, const char *, list.len + 1);
    while (list.len) {
        cv_str topic = cv_str_cut(&list, ',');
        if (!cv_kafka_is_topic(topic) &&
            (store->is_source || !cv_str_has(topic, CV_STREAM_PLACEHOLDER)))
            return cv_fail(err, "'%.*s' is no topic: a name has up to %d of a-z A-Z 0-9 . _ -",
                           CV_FMT(topic), LONGEST_TOPIC);
        topics->at[topics->count++] = cv_arena_str(arena, topic);
    }
    if (!topics->count && (store->is_source || !options->envelope))
        return cv_fail(err, "the URL names no topic: kafka://HOST:PORT/TOPIC");
    return store->is_source || topics->count <= 1 || cv_fail(err, "a sink writes to one topic");
}

static bool read_url(settings *given, cv_store *store, cv_err *err) {
    cv_kafka_options *options = given->options;
    cv_arena *arena = given->decoder->arena;
    cv_str query = options->url.text, place = cv_str_cut(&query, '?');
    cv_str topics = cv_str_from(place, strlen(SCHEME)), brokers = cv_str_cut(&topics, '/');
    options->name = cv_arena_str(arena, place);
    if (cv_str_has(place, "@"))
        return cv_fail(err, "a login goes in the properties sasl.username and sasl.password");
    if (!cv_str_trim(brokers).len)
        return cv_fail(err, "the URL names no broker: kafka://HOST:PORT/TOPIC");
    rd_kafka_conf_set(options->conf, "bootstrap.servers", cv_arena_str(arena, brokers), NULL, 0);
    return read_query(given, query, err) && read_topics(arena, topics, store, err);
}

static bool check_role(const cv_kafka_options *options, bool is_source, cv_err *err) {
    if (is_source && !cv_str_of(options->group).len)
        return cv_fail(err, "a Kafka source needs a consumer group: %s?group=NAME", options->name);
    if (is_source && (options->key || options->headers.count))
        return cv_fail(err, "'key' and 'headers' are for writing to Kafka");
    return !(options->envelope && options->key) ||
           cv_fail(err, "'key' does not go with 'envelope', whose records have their own");
}

/* librdkafka would ignore those settings, and talk in the clear. */
static bool check_security(const settings *given, cv_err *err) {
    return !given->for_security || given->sets_protocol ||
           cv_fail(err,
                   "'%s' needs the property security.protocol: SSL, SASL_SSL or SASL_PLAINTEXT",
                   given->for_security);
}

static void set_defaults(rd_kafka_conf_t *conf, const cv_pair *defaults) {
    for (; defaults->name; defaults++)
        rd_kafka_conf_set(conf, defaults->name, defaults->value, NULL, 0);
}

static void destroy_conf(void *conf) {
    rd_kafka_conf_destroy(conf);
}

static bool prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    cv_kafka_options *options = store->options;
    settings given = {d, options};
    options->conf = rd_kafka_conf_new();
    cv_arena_defer(d->arena, destroy_conf, options->conf);
    set_defaults(options->conf, shared_defaults);
    set_defaults(options->conf, store->is_source ? source_defaults : sink_defaults);
    if (!read_properties(&given, options->written_properties, err))
        return cv_wrap(err, "properties");
    if (!read_url(&given, store, err) || !check_role(options, store->is_source, err) ||
        !check_security(&given, err)) {
        err->pos = options->url.start;
        return false;
    }
    if (given.skips_replicas && !given.sets_idempotence && !store->is_source) {
        rd_kafka_conf_set(options->conf, "enable.idempotence", "false", NULL, 0);
        cv_say(d->log, CV_LOG_WARNING, "%s: unless acks is 'all', records can be lost or repeated",
               options->name);
    }
    store->endless = store->read_once = store->redelivers = store->resumable = true;
    return true;
}

static bool claims(cv_str url) {
    return cv_str_starts(url, SCHEME);
}

const cv_store_type cv_kafka_store = {
    .name = "kafka",
    .claims = claims,
    .fields = fields,
    .options_size = sizeof(cv_kafka_options),
    .prepare = prepare,
    .sink = &cv_kafka_sink,
    .source = &cv_kafka_source,
    .has_own_protocol = true,
};
