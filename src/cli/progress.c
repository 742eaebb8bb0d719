/* The cursor rests at the top of what is drawn, so one sequence erases it, even after a resize. */
#include "cli/progress.h"

#include "base/file.h"
#include "cli/terminal.h"

#include <sys/stat.h>
#include <unistd.h>

#define ERASE "\r\033[J"
#define FRAME_EVERY (100 * CV_MILLISECOND)
#define FIRST_FRAME_AFTER (200 * CV_MILLISECOND) /* so that a quick run does not flicker */
#define FIRST_LINE_AFTER (10 * CV_SECOND)
#define LINE_EVERY CV_MINUTE
#define RATE_OVER (3 * CV_SECOND)
enum { BAR_COLUMNS = 20, WIDEST_NAME = 24 };

typedef struct cv_pace {
    cv_nanos at;
    uint64_t received, done;
    double rate, speed; /* of those two, in a second */
    bool is_known;
} pace;

static void keep_pace(pace *p, const cv_progress *stream, cv_nanos now) {
    double elapsed = (double)CV_MAX(now - p->at, 1), seconds = elapsed / CV_SECOND;
    double weight = p->is_known ? elapsed / (elapsed + RATE_OVER) : 1;
    uint64_t received = stream->books->received;
    /* A run can start over. */
    p->rate += weight * ((double)(received - CV_MIN(p->received, received)) / seconds - p->rate);
    p->speed +=
        weight * ((double)(stream->done - CV_MIN(p->done, stream->done)) / seconds - p->speed);
    *p = (pace){now, received, stream->done, p->rate, p->speed, received > 0};
}

static void add_count(uint64_t count, cv_buf *out) {
    if (count >= 1000)
        add_count(count / 1000, out);
    cv_buf_printf(out, count >= 1000 ? ",%03u" : "%u", (unsigned)(count % 1000));
}

static void add_seconds(double seconds, cv_buf *out) {
    cv_duration_format(((cv_nanos)CV_MIN(seconds, 1e8) + 1) * CV_SECOND, out);
}

/* What a stream's line says. Where room is short, the last of these go first. */
typedef enum { RECORDS, STATE, SHARE, LEFT, RETRIES, RATE, BAR, PART_COUNT } part;
static const part left_to_right[] = {BAR, SHARE, RECORDS, RATE, LEFT, RETRIES, STATE};

typedef struct {
    cv_buf at[PART_COUNT];
} parts;

static void parts_drop(parts *line) {
    for (size_t i = 0; i < PART_COUNT; i++)
        cv_buf_drop(&line->at[i]);
}

static void describe_share(const cv_progress *stream, const pace *p, parts *line) {
    double share = CV_MIN((double)stream->done / (double)stream->goal, 1);
    cv_buf_printf(&line->at[SHARE], "%d%%", (int)(share * 100));
    cv_buf_addc(&line->at[BAR], '[');
    for (int i = 0; i < BAR_COLUMNS; i++)
        cv_buf_addc(&line->at[BAR], i < (int)(share * BAR_COLUMNS) ? '#' : '.');
    cv_buf_addc(&line->at[BAR], ']');
    if (p->speed > 0 && share < 1 && stream->hold.by != CV_HELD_BY_SERVER) {
        add_seconds((double)(stream->goal - stream->done) / p->speed, &line->at[LEFT]);
        cv_buf_adds(&line->at[LEFT], " left");
    }
}

static void describe(const cv_progress *stream, const pace *p, parts *line) {
    add_count(stream->books->received, &line->at[RECORDS]);
    cv_buf_adds(&line->at[RECORDS], stream->books->received == 1 ? " record" : " records");
    if (stream->retries)
        cv_buf_printf(&line->at[RETRIES], "%llu %s", (unsigned long long)stream->retries,
                      stream->retries == 1 ? "retry" : "retries");
    if (stream->finished) {
        cv_buf_adds(&line->at[STATE], stream->books->complete ? "done" : "failed");
        return;
    }
    if (stream->hold.by != CV_NOT_HELD) {
        cv_buf_adds(&line->at[STATE],
                    stream->hold.by == CV_HELD_BY_SERVER ? "rate limit, waiting " : "retry in ");
        add_seconds((double)(stream->hold.until - cv_now()) / CV_SECOND, &line->at[STATE]);
    } else if (p->is_known) {
        add_count((uint64_t)(p->rate + 0.5), &line->at[RATE]);
        cv_buf_adds(&line->at[RATE], "/s");
    }
    if (stream->goal)
        describe_share(stream, p, line);
}

static void draw_line(const cv_terminal *terminal, cv_str name, size_t name_columns, parts *line,
                      cv_buf *out) {
    size_t used = cv_text_fit(name, name_columns, out);
    cv_buf_printf(out, "%*s", (int)(name_columns - used), "");
    size_t room = terminal->columns - 1 - name_columns; /* the last column would wrap */
    for (size_t i = 0; i < PART_COUNT; i++) {
        cv_buf *text = &line->at[i];
        text->len = text->len + 2 <= room ? text->len : 0;
        room -= text->len ? text->len + 2 : 0;
    }
    for (size_t i = 0; i < PART_COUNT; i++) {
        part which = left_to_right[i];
        cv_str text = cv_buf_str(&line->at[which]);
        const char *style = which == BAR || cv_str_is(text, "done") ? CV_GREEN
                            : which == STATE || which == RETRIES    ? CV_YELLOW
                                                                    : "";
        if (!text.len)
            continue;
        cv_buf_adds(out, "  ");
        cv_terminal_style(terminal, style, out);
        cv_buf_add(out, text);
        cv_terminal_style(terminal, *style ? CV_PLAIN : "", out);
    }
}

/* With more streams than rows, those that are still at work are shown. */
static void draw_frame(cv_progress_display *display, const cv_progress *streams) {
    const cv_plan *plan = display->plan;
    cv_terminal terminal = cv_terminal_of(STDERR_FILENO);
    size_t rows = CV_MAX(terminal.rows / 2, 1), running = 0, name_columns = 0, drawn = 0;
    for (size_t i = 0; i < plan->stream_count; i++)
        if (streams[i].books) {
            running++;
            keep_pace(&display->paces[i], &streams[i], cv_now());
            name_columns = CV_MAX(name_columns, cv_text_width(cv_str_of(plan->streams[i].name)));
        }
    name_columns = CV_MIN(name_columns, CV_MIN(WIDEST_NAME, terminal.columns / 3));
    cv_buf *out = &display->frame;
    cv_buf_set(out, CV_STR(ERASE));
    for (size_t i = 0; i < plan->stream_count && drawn < rows; i++) {
        if (!streams[i].books || (running > rows && streams[i].finished))
            continue;
        CV_AUTO(parts) line = {0};
        describe(&streams[i], &display->paces[i], &line);
        cv_buf_adds(out, drawn++ ? "\r\n" : "");
        draw_line(&terminal, cv_str_of(plan->streams[i].name), name_columns, &line, out);
    }
    if (drawn > 1)
        cv_buf_printf(out, "\033[%zuA", drawn - 1);
    cv_buf_addc(out, '\r');
}

static void show(cv_str text) {
    cv_err ignored; /* the run does not depend on it */
    cv_fd_write_all(STDERR_FILENO, "standard error", text, &ignored);
}

static void erase(cv_watcher *watcher) {
    cv_progress_display *display = (cv_progress_display *)watcher;
    if (display->is_shown)
        show(CV_STR(ERASE));
    display->is_shown = false;
}

static void redraw(cv_watcher *watcher, const cv_progress *streams) {
    cv_progress_display *display = (cv_progress_display *)watcher;
    if (cv_now() >= display->next_frame) {
        draw_frame(display, streams);
        display->next_frame = cv_now() + FRAME_EVERY;
    }
    watcher->due = display->next_frame;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    display->is_shown = display->frame.len && (foreground < 0 || foreground == getpgrp());
    if (display->is_shown)
        show(cv_buf_str(&display->frame));
}

/* Records may be printed now. The frame comes back before the next wait. */
static void make_way(cv_watcher *watcher) {
    erase(watcher);
    watcher->due = 0;
}

static void say_lines(cv_watcher *watcher, const cv_progress *streams) {
    cv_progress_display *display = (cv_progress_display *)watcher;
    CV_AUTO(cv_buf) text = {0};
    for (size_t i = 0; i < display->plan->stream_count; i++) {
        pace *p = &display->paces[i];
        if (!streams[i].books || streams[i].finished || streams[i].books->received == p->received)
            continue;
        CV_AUTO(parts) line = {0};
        keep_pace(p, &streams[i], cv_now());
        describe(&streams[i], p, &line);
        cv_buf_set(&text, cv_str_of(display->plan->streams[i].name));
        for (size_t which = 0; which < BAR; which++)
            if (line.at[which].len)
                cv_buf_printf(&text, "%s %s", which ? "," : ":", cv_buf_cstr(&line.at[which]));
        const cv_log plain = {CV_LOG_INFO, display->write, display->host}; /* no count is secret */
        cv_say(&plain, CV_LOG_INFO, "%s", cv_buf_cstr(&text));
    }
    watcher->due = cv_now() + LINE_EVERY;
}

static void write_above(void *host, cv_log_level level, const char *message) {
    cv_progress_display *display = host;
    bool was_shown = display->is_shown;
    erase(&display->watcher);
    display->write(display->host, level, message);
    display->is_shown = was_shown;
    if (was_shown)
        show(cv_buf_str(&display->frame));
}

static bool prints_records(const cv_plan *plan) {
    for (const cv_stream *stream = plan->streams; stream < plan->streams + plan->stream_count;
         stream++)
        for (const cv_rule *rule = stream->rules; rule < stream->rules + stream->rule_count; rule++)
            for (size_t i = 0; i < rule->outlet->sink_count; i++)
                if (!strcmp(rule->outlet->sinks[i]->type->name, "stdio") ||
                    cv_str_starts(cv_str_of(rule->outlet->sinks[i]->label), "/dev/std"))
                    return true;
    return false;
}

cv_watcher *cv_progress_start(cv_progress_display *display, const cv_plan *plan, cv_log *log,
                              bool may_redraw) {
    cv_nanos now = cv_now();
    *display = (cv_progress_display){{say_lines, .due = now + FIRST_LINE_AFTER},
                                     plan,
                                     log,
                                     log->write,
                                     log->host,
                                     cv_alloc(plan->stream_count * sizeof(pace)),
                                     now + FIRST_FRAME_AFTER};
    for (size_t i = 0; i < plan->stream_count; i++)
        display->paces[i].at = now;
    /* There is no knowing when the reader of a pipe writes to the same terminal. */
    struct stat output;
    bool prints = prints_records(plan);
    bool is_piped = fstat(STDOUT_FILENO, &output) == 0 &&
                    (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode));
    if (may_redraw && cv_terminal_of(STDERR_FILENO).can_redraw && !(prints && is_piped)) {
        display->watcher = (cv_watcher){redraw, prints && isatty(STDOUT_FILENO) ? make_way : NULL,
                                        display->next_frame};
        log->write = write_above;
        log->host = display;
    }
    return &display->watcher;
}

void cv_progress_display_drop(cv_progress_display *display) {
    if (!display->log)
        return;
    erase(&display->watcher);
    display->log->write = display->write;
    display->log->host = display->host;
    cv_buf_drop(&display->frame);
    free(display->paces);
    *display = (cv_progress_display){0};
}
