/* The envelope step: wraps each item as text, with or without the head of its reply. */
#include "base/encode.h"
#include "http/message.h"
#include "step/step.h"

#include <ctype.h>

typedef struct {
    cv_str name, value;
    const char *first; /* the first header of that name */
} header;

typedef struct {
    enum { AS_TEXT, AS_JSON } type;
    enum { BODY, FULL } parts;
    /* A stream's records share one head, so what comes before the body is written once. */
    cv_reply head;
    cv_buf opening, body, record;
} envelope;

static const char *const types[] = {"text", "json", NULL};
static const char *const parts[] = {"body", "full", NULL};

static const cv_field fields[] = {
    {"type", cv_as_choice, offsetof(envelope, type), "The form of the record", "json",
     .detail = types},
    {"parts", cv_as_choice, offsetof(envelope, parts),
     "The body alone, or also the status and headers", "full", .detail = parts},
    {0},
};

/* Servers word these as they like, and HTTP/2 has none. */
static cv_str phrase_of(int status) {
    static const char phrases[] =
        "100 Continue,101 Switching Protocols,102 Processing,200 OK,201 Created,202 Accepted,"
        "203 Non Authoritative Information,204 No Content,205 Reset Content,206 Partial Content,"
        "207 Multi-Status,208 Already Reported,226 IM Used,300 Multiple Choices,"
        "301 Moved Permanently,302 Found,303 See Other,304 Not Modified,305 Use Proxy,"
        "307 Temporary Redirect,308 Permanent Redirect,400 Bad Request,401 Unauthorized,"
        "402 Payment Required,403 Forbidden,404 Not Found,405 Method Not Allowed,"
        "406 Not Acceptable,407 Proxy Authentication Required,408 Request Timeout,409 Conflict,"
        "410 Gone,411 Length Required,412 Precondition Failed,413 Payload Too Large,"
        "414 URI Too Long,415 Unsupported Media Type,416 Range Not Satisfiable,"
        "417 Expectation Failed,418 I'm a teapot,421 Misdirected Request,"
        "422 Unprocessable Entity,423 Locked,424 Failed Dependency,425 Too Early,"
        "426 Upgrade Required,428 Precondition Required,429 Too Many Requests,"
        "431 Request Header Fields Too Large,451 Unavailable For Legal Reasons,"
        "500 Internal Server Error,501 Not Implemented,502 Bad Gateway,503 Service Unavailable,"
        "504 Gateway Timeout,505 HTTP Version Not Supported,506 Variant Also Negotiates,"
        "507 Insufficient Storage,508 Loop Detected,510 Not Extended,"
        "511 Network Authentication Required";
    for (cv_str rest = cv_str_of(phrases); rest.len;) {
        cv_str phrase = cv_str_cut(&rest, ',');
        int64_t code = 0;
        if (cv_str_to_int(cv_str_cut(&phrase, ' '), &code) && code == status)
            return phrase;
    }
    return CV_STR("");
}

/* As Fluvio writes it: the same text, but for lower-case hex digits in escapes. */
static void write_string(cv_buf *out, cv_str text) {
    size_t start = out->len;
    cv_json_write_string(out, text);
    if (!memmem(out->ptr + start, out->len - start, "\\u00", 4))
        return;
    for (char *at = out->ptr + start; at < out->ptr + out->len; at++)
        if (*at == '\\' && *++at == 'u')
            at[4] = (char)tolower((unsigned char)at[4]);
}

static int by_place(const char *a, const char *b) {
    return (a > b) - (a < b);
}

static int by_name(const void *left, const void *right) {
    const header *a = left, *b = right;
    int order = cv_str_compare(a->name, b->name);
    return order ? order : by_place(a->name.ptr, b->name.ptr);
}

static int by_arrival(const void *left, const void *right) {
    const header *a = left, *b = right;
    return a->first != b->first ? by_place(a->first, b->first) : by_name(a, b);
}

typedef CV_VEC(header) headers;

/* Sorted by name. They point into lines, where their names are put in lower case. */
static headers list_headers(cv_buf *lines) {
    headers list = {0};
    cv_str rest = cv_buf_str(lines);
    for (header h = {0}; cv_headers_next(&rest, &h.name, &h.value);) {
        for (char *c = (char *)h.name.ptr; c < h.name.ptr + h.name.len; c++)
            *c = (char)tolower((unsigned char)*c);
        CV_PUSH(list, h);
    }
    if (list.count)
        qsort(list.at, list.count, sizeof *list.at, by_name);
    for (size_t i = 0; i < list.count; i++) {
        bool repeats = i && cv_str_eq(list.at[i].name, list.at[i - 1].name);
        list.at[i].first = repeats ? list.at[i - 1].first : list.at[i].name.ptr;
    }
    return list;
}

static void open_text(const char *version, int status, headers list, cv_buf *out) {
    cv_buf_printf(out, "HTTP/%s %d %.*s\n", version, status, CV_FMT(phrase_of(status)));
    if (list.count)
        qsort(list.at, list.count, sizeof *list.at, by_arrival);
    for (size_t i = 0; i < list.count; i++)
        cv_buf_printf(out, "%.*s: %.*s\n", CV_FMT(list.at[i].name), CV_FMT(list.at[i].value));
    cv_buf_addc(out, '\n');
}

static void open_json(const char *version, int status, headers list, cv_buf *out) {
    CV_AUTO(cv_buf) protocol = {0};
    cv_buf_printf(&protocol, "HTTP/%s", version);
    cv_buf_adds(out, "{\"status\":{\"version\":");
    cv_json_write_string(out, cv_buf_str(&protocol));
    cv_buf_printf(out, ",\"code\":%d", status);
    cv_str phrase = phrase_of(status);
    if (phrase.len)
        cv_buf_printf(out, ",\"string\":\"%.*s\"", CV_FMT(phrase));
    cv_buf_adds(out, "},\"header\":{");
    for (size_t i = 0; i < list.count; i++) {
        const header *h = &list.at[i];
        bool is_first = h->first == h->name.ptr;
        bool is_last = i + 1 == list.count || h[1].first != h->first;
        if (is_first)
            cv_json_write_key(out, h->name);
        cv_buf_adds(out, !is_first ? "," : is_last ? "" : "[");
        cv_json_write_string(out, h->value);
        cv_buf_adds(out, is_last && !is_first ? "]" : "");
    }
    cv_buf_adds(out, "},\"body\":");
}

static void note_head(envelope *self, const cv_reply *head) {
    cv_reply *known = &self->head;
    if (known->status == head->status && strcmp(known->version, head->version) == 0 &&
        cv_str_eq(cv_buf_str(&known->headers), cv_buf_str(&head->headers)))
        return;
    known->status = head->status;
    memcpy(known->version, head->version, sizeof known->version);
    cv_buf_set(&known->headers, cv_buf_str(&head->headers));
    CV_AUTO(cv_buf) lines = {0};
    cv_utf8_repair(cv_buf_str(&head->headers), &lines);
    headers list = list_headers(&lines);
    const char *version = strcmp(head->version, "2") == 0 ? "2.0" : head->version;
    self->opening.len = 0;
    (self->type == AS_JSON ? open_json : open_text)(version, head->status, list, &self->opening);
    free(list.at);
}

static bool apply(void *step, const cv_scope *scope, cv_emitter *out, cv_err *err) {
    envelope *self = step;
    if (self->parts == FULL && !scope->head)
        return cv_fail(err, "'parts: full' needs a reply, and this item came from none");
    if (self->parts == FULL)
        note_head(self, scope->head);
    cv_str body = cv_json_str(scope->item);
    if (!yyjson_is_str(scope->item)) {
        self->body.len = 0;
        cv_json_write(&self->body, scope->item);
        body = cv_buf_str(&self->body);
    }
    if (self->type == AS_TEXT) {
        cv_buf_set(&self->record, cv_buf_str(&self->opening));
        cv_buf_add(&self->record, body);
        cv_emit_text(out, cv_buf_str(&self->record));
        return true;
    }
    cv_buf *record = cv_emit_begin(out);
    cv_buf_add(record, self->parts == FULL ? cv_buf_str(&self->opening) : CV_STR("{\"body\":"));
    write_string(record, body);
    cv_buf_addc(record, '}');
    cv_emit_end(out);
    return true;
}

static void drop(void *step) {
    envelope *self = step;
    cv_buf *buffers[] = {&self->head.headers, &self->opening, &self->body, &self->record};
    for (size_t i = 0; i < CV_COUNT(buffers); i++)
        cv_buf_drop(buffers[i]);
}

static bool compile(cv_decoder *d, const cv_node *node, void **step, cv_err *err) {
    *step = CV_ARENA_NEW(d->arena, envelope);
    cv_arena_defer(d->arena, drop, *step);
    return cv_decode(d, node->kind == CV_NULL ? NULL : node, fields, *step, err);
}

const cv_step_type cv_envelope_step = {
    .name = "envelope",
    .doc = "Wraps each item as text, with the status and headers of its reply",
    .fields = fields,
    .compile = compile,
    .apply = apply,
};
