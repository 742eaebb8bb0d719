#include "api/draw.h"

#include "base/encode.h"

enum { DEEPEST_DRAWN = 64 }; /* segments; the rest of a path is drawn as one */

void cv_api_add_words(const char *words, cv_buf *out) {
    cv_str text = cv_str_trim(cv_str_of(words));
    for (size_t i = 0; i < text.len; i++) {
        cv_str rest = cv_str_from(text, i);
        unsigned char byte = (unsigned char)rest.ptr[0];
        /* The C1 controls, and the other line breaks that YAML knows. */
        size_t width = byte < ' ' || byte == 0x7F                                          ? 1
                       : byte == 0xC2 && rest.len > 1 && (unsigned char)rest.ptr[1] < 0xA0 ? 2
                       : cv_str_starts(rest, "\u2028") || cv_str_starts(rest, "\u2029")    ? 3
                                                                                           : 0;
        cv_buf_addc(out, (char)(width ? ' ' : byte));
        i += width ? width - 1 : 0;
    }
}

static void add_fields(cv_api_fields fields, cv_api_place in, const char *label, cv_buf *line) {
    for (size_t i = 0; i < fields.count; i++) {
        if (fields.at[i].in != in)
            continue;
        cv_buf_printf(line, "%s%s%s%s", label, fields.at[i].name,
                      fields.at[i].schema->type == CV_API_ARRAY ? "[]" : "",
                      fields.at[i].required ? "*" : "");
        label = ", ";
    }
}

typedef struct {
    cv_buf *out;
    cv_buf margin, line;
} canvas;

/* Draws the line in hand, if there is one. */
static void end_line(canvas *c) {
    if (!c->line.len)
        return;
    cv_buf_add(c->out, cv_buf_str(&c->margin));
    cv_api_add_words(cv_buf_cstr(&c->line), c->out);
    cv_buf_addc(c->out, '\n');
    c->line.len = 0;
}

/* Draws the line in hand as a branch, and moves the margin in. Returns where that was. */
static size_t branch(canvas *c, bool is_last) {
    size_t before = c->margin.len;
    cv_buf_adds(&c->margin, is_last ? "└─ " : "├─ ");
    end_line(c);
    c->margin.len = before;
    cv_buf_adds(&c->margin, is_last ? "   " : "│  ");
    return before;
}

static void add_responses(const cv_api_operation *operation, cv_buf *line) {
    for (size_t i = 0; i < operation->response_count; i++) {
        const cv_api_response *response = &operation->responses[i];
        cv_buf_printf(line, "%s%s", i ? ", " : "responses: ", response->status);
        if (response->contents.count)
            cv_buf_printf(line, " %s", cv_api_media_names[response->contents.at->media]);
        for (size_t j = 0; j < response->headers.count; j++)
            cv_buf_printf(line, "%s%s%s", j ? " " : " (", response->headers.at[j],
                          j + 1 == response->headers.count ? ")" : "");
    }
}

static void draw_operation(canvas *c, const cv_api_operation *operation, bool is_last) {
    static const char *const labels[] = {"path: ", "query: ", "header: ", "cookie: "};
    cv_buf_printf(
        &c->line, "%s%s%s%s%s",
        cv_str_starts(cv_str_of(operation->name), operation->method) ? "" : operation->method,
        cv_str_starts(cv_str_of(operation->name), operation->method) ? "" : " ", operation->name,
        operation->summary ? ": " : "", operation->summary ? operation->summary : "");
    size_t margin = branch(c, is_last);
    for (cv_api_place in = CV_API_PATH; in < CV_API_BODY; in++) {
        add_fields(operation->parameters, in, labels[in], &c->line);
        end_line(c);
    }
    for (size_t i = 0; i < operation->bodies.count; i++) {
        cv_buf_printf(&c->line, "%s body", cv_api_media_names[operation->bodies.at[i].media]);
        add_fields(operation->bodies.at[i].fields, CV_API_BODY, ": ", &c->line);
        end_line(c);
    }
    add_responses(operation, &c->line);
    end_line(c);
    c->margin.len = margin;
}

/* The segment, with its slash, that starts at offset. */
static cv_str segment_at(const cv_api_operation *operation, size_t offset, int depth) {
    cv_str rest = cv_str_from(cv_str_of(operation->path), offset);
    size_t end = cv_str_find(cv_str_from(rest, 1), CV_STR("/"));
    return end == CV_NOT_FOUND || depth == DEEPEST_DRAWN ? rest : cv_str_upto(rest, end + 1);
}

/* The paths of all these operations start with the same offset bytes. */
static void draw_paths(canvas *c, const cv_api_operation **at, const cv_api_operation **end,
                       size_t offset, int depth) {
    while (at < end) {
        cv_str segment = segment_at(*at, offset, depth);
        const cv_api_operation **next = at + 1;
        while (segment.len && next < end && cv_str_eq(segment, segment_at(*next, offset, depth)))
            next++;
        if (segment.len) {
            cv_buf_add(&c->line, segment);
            size_t margin = branch(c, next == end);
            draw_paths(c, at, next, offset + segment.len, depth + 1);
            c->margin.len = margin;
        } else {
            draw_operation(c, *at, next == end);
        }
        at = next;
    }
}

/* A slash comes before any other byte, which keeps each branch together. */
static int compare_paths(const void *left, const void *right) {
    const cv_api_operation *a = *(const cv_api_operation *const *)left,
                           *b = *(const cv_api_operation *const *)right;
    size_t i = 0;
    while (a->path[i] && a->path[i] == b->path[i])
        i++;
    int first = a->path[i] == '/' ? 1 : (unsigned char)a->path[i],
        second = b->path[i] == '/' ? 1 : (unsigned char)b->path[i];
    return first != second ? first - second : (a > b) - (a < b);
}

bool cv_api_draw(cv_api *api, cv_buf *out, cv_err *err) {
    const cv_api_operation **sorted =
        CV_ARENA_ARRAY(api->arena, const cv_api_operation *, api->operation_count + 1);
    for (size_t i = 0; i < api->operation_count; i++) {
        sorted[i] = &api->operations[i];
        if (!cv_api_read(api, &api->operations[i], err))
            return false;
    }
    qsort((void *)sorted, api->operation_count, sizeof *sorted, compare_paths);
    canvas c = {out};
    const char *url = api->server ? api->server : cv_node_text(cv_node_get(api->http, "base_url"));
    cv_buf_printf(&c.line, "%s %s", api->title ? api->title : "API", url ? url : "");
    end_line(&c);
    draw_paths(&c, sorted, sorted + api->operation_count, 0, 0);
    cv_buf_drop(&c.margin);
    cv_buf_drop(&c.line);
    return true;
}
