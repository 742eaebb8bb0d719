/* Answers requests from a recording. The replies to one request come in their recorded order, and
 * the last of them repeats. */
#include "base/file.h"
#include "base/table.h"
#include "http/recording.h"

typedef struct {
    cv_str line; /* of the index */
    size_t next; /* the next reply to the same request; 0 is none */
    bool given;
} entry;

typedef struct {
    cv_tap tap;
    const char *folder;
    const cv_log *log;
    cv_buf index;
    CV_VEC(entry) entries;
    cv_table due;      /* from a request to the entry that answers it next */
    cv_table examples; /* from a URL without its query to an entry */
    cv_json parsed;
} player;

static yyjson_val *parse_entry(player *p, size_t number) {
    cv_err ignored; /* every line has been parsed once */
    cv_json_parse(&p->parsed, p->entries.at[number].line, &ignored);
    return p->parsed.root;
}

static uint64_t hash_path(cv_str url) {
    return cv_hash(cv_str_cut(&url, '?'), 0);
}

/* Puts back the secrets that this run has too, and *** for the others. */
static void reveal(const player *p, cv_str text, cv_buf *out) {
    for (size_t at; (at = cv_str_find(text, CV_STR("${secret:"))) != CV_NOT_FOUND;) {
        cv_buf_add(out, cv_str_upto(text, at));
        cv_str rest = cv_str_from(text, at);
        text = rest;
        cv_str reference = cv_str_upto(rest, cv_str_cut(&text, '}').len + 1);
        if (!cv_secrets_reveal(&p->log->secrets, reference, out))
            cv_buf_adds(out, "***");
    }
    cv_buf_add(out, text);
}

static cv_str restored(const player *p, yyjson_val *line, cv_str text, cv_buf *scratch) {
    if (!yyjson_is_true(yyjson_obj_get(line, "references")))
        return text;
    scratch->len = 0;
    reveal(p, text, scratch);
    return cv_buf_str(scratch);
}

static int status_of(yyjson_val *line) {
    int64_t status = 0;
    cv_str_to_int(cv_json_str(yyjson_obj_get(line, "status")), &status);
    return status >= 200 && status <= 999 ? (int)status : 0;
}

static bool fill_reply(const player *p, yyjson_val *line, cv_reply *reply, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_buf) scratch = {0};
    cv_buf_printf(&text, "HTTP/%.*s %d", CV_FMT(cv_json_str(yyjson_obj_get(line, "http"))),
                  status_of(line));
    cv_reply_add_head_line(reply, cv_buf_str(&text));
    reply->status = status_of(line);
    yyjson_arr_iter headers = yyjson_arr_iter_with(yyjson_obj_get(line, "headers"));
    for (yyjson_val *header; (header = yyjson_arr_iter_next(&headers));)
        cv_reply_add_head_line(reply, restored(p, line, cv_json_str(header), &scratch));
    cv_str name = cv_json_str(yyjson_obj_get(line, "body"));
    if (!name.len)
        return true;
    scratch.len = text.len = 0;
    cv_buf_printf(&scratch, "%s/%.*s", p->folder, CV_FMT(name));
    return cv_file_read(scratch.ptr, CV_RECORD_MAX_BYTES, &text, err) &&
           cv_spool_add(&reply->body, restored(p, line, cv_buf_str(&text), &scratch), err);
}

static void explain_miss(player *p, const cv_tapped *exchange, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    cv_secrets_mask(&p->log->secrets, exchange->url, &text);
    const uint64_t *example = cv_table_find(&p->examples, hash_path(cv_buf_str(&text)));
    text.len = 0;
    if (example) {
        cv_buf_adds(&text, "; for that path it has ");
        cv_json_write(&text, yyjson_obj_get(parse_entry(p, *example), "request"));
    }
    cv_err_set(err, (cv_pos){0},
               "this request is not in the recording %s (--record makes a new one)%s", p->folder,
               cv_buf_cstr(&text));
}

static cv_tap_verdict answer(cv_tap *tap, const cv_tapped *exchange, cv_reply *reply, cv_err *err) {
    player *p = (player *)tap;
    CV_AUTO(cv_buf) request = {0};
    cv_recording_describe(p->log, exchange, &request);
    uint64_t *due = cv_table_find(&p->due, cv_hash(cv_buf_str(&request), 0));
    if (!due || exchange->request->exchange != CV_WHOLE_BODY) {
        explain_miss(p, exchange, err);
        return CV_TAP_REFUSES;
    }
    entry *found = &p->entries.at[*due];
    /* A request that is put off waits for a change, which will never come. */
    if (found->given && exchange->request->not_before) {
        cv_err_set(err, (cv_pos){0}, "the recording %s has no later reply to wait for", p->folder);
        return CV_TAP_REFUSES;
    }
    yyjson_val *line = parse_entry(p, *due);
    found->given = true;
    *due = found->next ? found->next : *due;
    return fill_reply(p, line, reply, err) ? CV_TAP_ANSWERS : CV_TAP_REFUSES;
}

static bool check_heading(player *p, cv_str line, cv_err *err) {
    int64_t version = 0;
    if (cv_json_parse(&p->parsed, line, err))
        cv_str_to_int(cv_json_str(yyjson_obj_get(p->parsed.root, "culvert_recording")), &version);
    if (version > CV_RECORDING_VERSION)
        return cv_fail(err, "the recording has version %lld, which takes a newer culvert",
                       (long long)version);
    return version > 0 || cv_fail(err, "this is not the index of a recording");
}

/* latest is from a request to the last entry for it. */
static bool add_entry(player *p, cv_str line, cv_table *latest, cv_err *err) {
    if (!cv_json_parse(&p->parsed, line, err))
        return false;
    yyjson_val *request = yyjson_obj_get(p->parsed.root, "request");
    if (!yyjson_is_obj(request) || !status_of(p->parsed.root))
        return cv_fail(err, "an exchange needs a request and a status");
    if (cv_str_has(cv_json_str(yyjson_obj_get(p->parsed.root, "body")), "/"))
        return cv_fail(err, "a body is a file in the recording's own folder");
    CV_AUTO(cv_buf) text = {0};
    cv_json_write(&text, request);
    uint64_t hash = cv_hash(cv_buf_str(&text), 0);
    size_t number = p->entries.count;
    uint64_t *earlier = cv_table_find(latest, hash);
    CV_PUSH(p->entries, (entry){line});
    if (earlier) {
        p->entries.at[*earlier].next = number;
        *earlier = number;
        return true;
    }
    cv_table_put(latest, hash, number);
    cv_table_put(&p->due, hash, number);
    uint64_t path = hash_path(cv_json_str(yyjson_obj_get(request, "url")));
    if (!cv_table_find(&p->examples, path))
        cv_table_put(&p->examples, path, number);
    return true;
}

static void release(void *object) {
    player *p = object;
    cv_buf_drop(&p->index);
    cv_table_drop(&p->due);
    cv_table_drop(&p->examples);
    cv_json_drop(&p->parsed);
    free(p->entries.at);
}

bool cv_replay_open(cv_arena *arena, const char *folder, const cv_log *log, cv_tap **out,
                    cv_err *err) {
    player *p = CV_ARENA_NEW(arena, player);
    *p = (player){{.answer = answer, .offline = true}, folder, log};
    cv_arena_defer(arena, release, p);
    cv_pos pos = {cv_arena_printf(arena, "%s/" CV_RECORDING_INDEX, folder), 1, 1};
    if (!cv_file_read(pos.file, CV_RECORDING_INDEX_MAX_BYTES, &p->index, err))
        return cv_wrap(err, "cannot replay");
    CV_AUTO(cv_table) latest = {0};
    cv_str rest = cv_buf_str(&p->index);
    bool is_good = check_heading(p, cv_str_cut(&rest, '\n'), err);
    while (is_good && rest.len) {
        cv_str line = cv_str_trim(cv_str_cut(&rest, '\n'));
        pos.line++;
        is_good = !line.len || add_entry(p, line, &latest, err);
    }
    if (!is_good)
        return cv_fail_at(err, pos, "%s", err->text);
    *out = &p->tap;
    return true;
}
