/* Scripted requests as a source: one call at a time, each made from the position.
 *
 * A run may stop between two positions. So the records that were handed out since the last one are
 * saved as a count and a hash, and are passed over if the next run's first reply starts with them.
 */
#include "store/script/script.h"

#include "http/url.h"

enum { POSITION_VERSION = 1 };

#define AT(member) offsetof(cv_script_options, member)
static const cv_field script_fields[] = {
    {"url", cv_as_url, AT(url),
     "What is asked for by default; only its origin gets auth and headers",
     .flags = CV_REQUIRED | CV_URL},
    {"method", cv_as_text, AT(method), "The method by default", "GET"},
    {"query", cv_as_pairs, AT(query), "Parameters to add to that URL",
     .flags = CV_SECRET_VARIABLES},
    {"http", cv_as_node, AT(own_http), "Settings over the stream's", .detail = cv_http_fields},
    {"probe", cv_as_bool, AT(probe), "Whether a HEAD request checks the URL first"},
    {"statuses", cv_as_statuses, AT(statuses), "The statuses whose replies are parsed", "2xx"},
    {"source", cv_as_source, AT(source), "The script", NULL, CV_VERBATIM},
    {"file", cv_as_text, AT(file), "A file that holds the script"},
    {"timeout", cv_as_duration, AT(js.timeout), "The time for each call of the script", "5s",
     CV_POSITIVE},
    {"memory", cv_as_size, AT(js.memory), "The most that the script may hold", "2GiB", CV_POSITIVE},
    {"opencdc", cv_as_node, AT(opencdc), "Poll as Conduit does, and give OpenCDC records",
     .detail = cv_script_opencdc_fields},
    {0},
};

static const cv_field fields[] = {
    {"script", cv_as_struct, 0, "Requests that a script makes, and replies that it reads",
     .flags = CV_REQUIRED, .detail = script_fields},
    {0},
};

static bool prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    cv_script_options *options = store->options;
    options->node = cv_node_get(node, "script");
    options->js.log = d->log;
    options->flavour = options->opencdc ? &cv_opencdc_flavour : &cv_native_flavour;
    if (!options->file + !options->source.text.ptr + !options->opencdc != 2)
        return cv_fail_at(err, options->node->key_pos,
                          "script: give one of 'source', 'file' and 'opencdc'");
    cv_str rest = cv_str_of(options->url);
    store->identity = cv_arena_str(d->arena, cv_str_cut(&rest, '?'));
    store->label = options->url;
    CV_AUTO(cv_buf) url = {0};
    cv_url_add(cv_str_of(options->url), &url);
    for (const cv_pair *pair = options->query.at; pair < options->query.at + options->query.count;
         pair++)
        cv_url_add_param(&url, cv_str_of(pair->name), cv_str_of(pair->value));
    options->url = cv_arena_str(d->arena, cv_buf_str(&url));
    if (!cv_http_config_derive(d, store->http, options->own_http, options->url, &options->http,
                               err) ||
        !options->flavour->load(d, options, err))
        return false;
    store->endless = options->endless;
    if (!store->endless) /* a query that has changed may make a native position meaningless */
        store->identity = options->url;
    return true;
}

typedef struct {
    int64_t count, hash;
} tally;

typedef struct {
    const cv_script_options *options;
    const cv_store_env *env;
    cv_client *client;
    cv_call *call;
    bool probing, has_page, ended;
    cv_nanos due; /* of the next request */

    cv_buf position; /* JSON, after the records that were handed out, but for: */
    tally beyond;
    bool resuming; /* beyond is still that of the last run */
    cv_json asked_from;
    cv_buf body;
    uint64_t exchanges, last_exchange,
        landmark; /* the last two are hashes of a request and reply */
    cv_script_page page;
    size_t taken;
} reader;

static int64_t saved_int(yyjson_val *position, const char *key) {
    int64_t value = 0;
    cv_str_to_int(cv_json_str(yyjson_obj_get(position, key)), &value);
    return value;
}

static bool open_reader(const void *given, const cv_store_env *env, yyjson_val *position,
                        void **source, cv_err *err) {
    if (position && saved_int(position, "version") != POSITION_VERSION)
        return cv_fail(err, "the saved position is of another version; --restart starts over");
    const cv_script_options *options = given;
    if (!position && options->flavour->restart)
        options->flavour->restart(options->script);
    reader *r = *source = CV_NEW(reader);
    *r =
        (reader){options, env, cv_client_for(env->http, &options->http), .probing = options->probe};
    cv_json_write(&r->position, yyjson_obj_get(position, "at"));
    r->beyond = (tally){saved_int(position, "beyond"), saved_int(position, "hash")};
    r->resuming = r->beyond.count > 0;
    return true;
}

static bool start_call(reader *r, cv_err *err) {
    const cv_script_options *options = r->options;
    CV_AUTO(cv_request) request = {r->probing ? "HEAD" : options->method, .repeatable = true};
    cv_buf_adds(&request.url, options->url);
    if (!r->probing) {
        r->due = cv_now() + CV_MIN(options->period, CV_NEVER / 2);
        if (!cv_json_parse(&r->asked_from, cv_buf_str(&r->position), err) ||
            !options->flavour->request(options->script, r->asked_from.root, &request, err))
            return false;
    }
    r->call = cv_call_start(r->client, &request);
    return true;
}

static void end_call(reader *r) {
    cv_call_free(r->call);
    r->call = NULL;
}

static bool is_wanted(const reader *r, const cv_reply *reply) {
    if (!reply || !r->probing)
        return reply && cv_statuses_have(r->options->statuses, reply->status);
    return reply->status < 300 || reply->status == 405 || reply->status == 501; /* it has no HEAD */
}

/* A scrolling API is asked the same again and again, so only the same answer too is a loop. The
 * landmark moves at each power of two, which finds a loop of any length. */
static bool check_progress(reader *r, cv_err *err) {
    const cv_request *request = cv_call_request(r->call);
    uint64_t hash = cv_hash(cv_buf_str(&request->url), cv_hash(cv_buf_str(&request->body), 0));
    hash = r->page.more ? cv_hash(cv_buf_str(&r->body), hash) : 0;
    if (hash && (hash == r->last_exchange || hash == r->landmark))
        return cv_call_fail(r->call, "the script is in a loop: the same request got the same reply",
                            err);
    r->last_exchange = hash;
    r->exchanges = hash ? r->exchanges + 1 : 0;
    if ((r->exchanges & (r->exchanges - 1)) == 0)
        r->landmark = hash;
    return true;
}

static void clear_page(reader *r) {
    cv_batch_truncate(&r->page.records, 0);
    cv_batch_truncate(&r->page.positions, 0);
    r->page.position.len = r->taken = 0;
    r->page.more = false;
    r->page.flaw = NULL;
}

static bool parse_reply(reader *r, const cv_reply *reply, cv_err *err) {
    r->body.len = 0;
    if (!cv_reply_read_body(reply, &r->body, err) ||
        !r->options->flavour->parse(r->options->script, r->asked_from.root, reply,
                                    cv_buf_str(&r->body), &r->page, err))
        return false;
    if (r->page.flaw)
        return cv_call_retry(r->call, r->page.flaw) || cv_call_fail(r->call, r->page.flaw, err);
    if (!check_progress(r, err))
        return false;
    r->has_page = true;
    r->ended = !r->page.more && (!r->options->endless || r->env->once);
    end_call(r);
    return true;
}

/* Of a call whose attempt has ended. */
static bool take_reply(reader *r, cv_err *err) {
    cv_reply *reply = cv_call_reply(r->call);
    if (!is_wanted(r, reply))
        return (cv_call_may_recover(r->call) && cv_call_retry(r->call, NULL)) ||
               cv_call_fail(r->call, r->probing ? "the connection check failed" : NULL, err);
    clear_page(r);
    if (!r->probing)
        return parse_reply(r, reply, err);
    r->probing = false;
    end_call(r);
    return true;
}

static void add_to_tally(tally *so_far, cv_str record) {
    *so_far = (tally){so_far->count + 1, (int64_t)cv_hash(record, (uint64_t)so_far->hash)};
}

/* Returns whether the first page starts with what the last run had handed out. */
static bool pass_over_repeats(reader *r) {
    const cv_batch *records = &r->page.records;
    tally seen = {0};
    for (size_t i = 0; i < records->records.count && seen.count < r->beyond.count; i++)
        add_to_tally(&seen, cv_batch_record(records, i));
    bool same = seen.count == r->beyond.count && seen.hash == r->beyond.hash;
    r->beyond = same ? seen : (tally){0};
    r->taken = (size_t)r->beyond.count;
    r->resuming = false;
    return same;
}

static void move_to(reader *r, cv_str position) {
    if (!position.len || cv_str_eq(position, cv_buf_str(&r->position)))
        return;
    cv_buf_set(&r->position, position);
    r->beyond = (tally){0};
}

static void hand_out(reader *r, cv_batch *out) {
    const cv_script_page *page = &r->page;
    for (; r->taken < page->records.records.count && out->text.len < CV_BATCH_BYTES &&
           !(r->env->one_at_a_time && out->records.count);
         r->taken++) {
        cv_batch_add(out, cv_batch_record(&page->records, r->taken), false);
        if (page->positions.records.count)
            move_to(r, cv_batch_record(&page->positions, r->taken));
        else
            add_to_tally(&r->beyond, cv_batch_record(&page->records, r->taken));
    }
    if (r->taken < page->records.records.count)
        return;
    move_to(r, cv_buf_str(&page->position));
    if (r->ended)
        r->beyond = (tally){0};
}

static cv_read_status read_page(void *source, cv_batch *out, cv_wait *wait, cv_err *err) {
    reader *r = source;
    for (;;) {
        hand_out(r, out);
        if (out->records.count)
            return CV_READ_RECORDS;
        if (r->ended)
            return CV_READ_END;
        if (!r->call && cv_now() < r->due) {
            wait->until = r->due;
            return CV_READ_WAIT;
        }
        if (r->call && !cv_call_done(r->call))
            return CV_READ_WAIT;
        if (!(r->call ? take_reply(r, err) : start_call(r, err)))
            return CV_READ_FAILED;
        if (r->resuming && r->has_page && !pass_over_repeats(r))
            return CV_READ_CHANGED;
    }
}

static void write_position(void *source, cv_buf *out) {
    const reader *r = source;
    cv_buf_printf(out, "{\"version\":%d,\"beyond\":%lld,\"hash\":%lld,\"at\":", POSITION_VERSION,
                  (long long)r->beyond.count, (long long)r->beyond.hash);
    cv_buf_add(out, cv_buf_str(&r->position));
    cv_buf_addc(out, '}');
}

static void close_reader(void *source) {
    reader *r = source;
    cv_call_free(r->call);
    cv_buf_drop(&r->position);
    cv_json_drop(&r->asked_from);
    cv_buf_drop(&r->body);
    cv_batch_drop(&r->page.records);
    cv_batch_drop(&r->page.positions);
    cv_buf_drop(&r->page.position);
    free(r);
}

static const cv_source_type source_type = {
    .open = open_reader, .read = read_page, .position = write_position, .close = close_reader};

const cv_store_type cv_script_store = {.name = "script",
                                       .key = "script",
                                       .fields = fields,
                                       .options_size = sizeof(cv_script_options),
                                       .prepare = prepare,
                                       .source = &source_type};
