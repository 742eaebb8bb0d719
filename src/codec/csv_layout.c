/* Finds a CSV text's separator and header, from the shapes of its first rows. */
#include "codec/csv_scan.h"

#include <ctype.h>
#include <inttypes.h>

enum { SAMPLE_ROWS = 100, MAX_TITLE_ROWS = 20, MAX_WIDE_TITLE_ROWS = 4 };

typedef struct {
    uint64_t line;
    size_t width, used; /* as in cv_csv_row */
    bool after_gap;     /* an empty row stands above it */
    bool like_data;     /* it has a number, or reads as a sentence that was split at its commas */
    bool padded;        /* a space follows each separator */
    bool has_hole;      /* an empty cell follows a full one, as where cells were merged */
    bool like_comment;  /* it starts with '#' */
    bool like_title;    /* its first value has several words */
} shape;

/* The sample as one separator divides it. */
typedef struct {
    char separator;
    shape rows[SAMPLE_ROWS];
    size_t count;
    const cv_csv_scan *scan;
    uint64_t next_line;
    size_t header;
    size_t score;        /* rows that fit the header, and a bonus; 0 for one column */
    uint64_t rival_line; /* of another row that could be the header; 0 if none */
} reading;

static bool measure(void *context, const cv_csv_row *row, cv_err *err) {
    reading *r = context;
    shape *its = &r->rows[r->count++];
    *its = (shape){row->line, row->cells.count, row->used, row->line > r->next_line};
    its->padded = row->used > 1;
    its->like_comment = cv_str_starts(cv_csv_cell_text(row, 0), "# ");
    its->like_title = cv_str_has(cv_csv_cell_text(row, 0), " ");
    for (size_t i = 0; i < row->used && r->count <= MAX_TITLE_ROWS + 1; i++) {
        cv_str text = cv_csv_cell_text(row, i);
        its->padded &= i == 0 || (cv_str_starts(text, " ") && !row->cells.at[i].quoted);
        its->has_hole |= i && text.len == 0;
        its->like_data |= cv_json_is_number_text(cv_str_trim(text)) || cv_str_starts(text, " ");
    }
    r->next_line = r->scan->line + 1;
    return r->count < SAMPLE_ROWS;
}

static bool fits(const shape *row, const shape *header) {
    return row->used <= header->width && row->width >= header->used;
}

/* Titles are rows of one value; or, if an empty row sets them off, rows much narrower than the
 * table. Returns the first row that is neither. */
static size_t pass_titles(const reading *r) {
    size_t reach = CV_MIN(r->count, (size_t)MAX_TITLE_ROWS + 1), widest_title = 0, found = 0;
    for (size_t i = 1; i < reach; i++) {
        const shape *row = &r->rows[i], *above = row - 1;
        widest_title = CV_MAX(widest_title, above->used);
        bool set_off =
            row->after_gap && (widest_title * 2 <= row->used || (i == 1 && !fits(row, above)));
        if (row->used > widest_title && (widest_title == 1 || (set_off && !row->like_data)))
            found = i;
    }
    return found;
}

/* Finds a row further down that could as well be the header: below a row of group names, or below
 * what may be a title that is as wide as the table. */
static const shape *rival_below(const reading *r) {
    const shape *header = &r->rows[r->header], *end = r->rows + r->count, *set_off = NULL;
    if (header->has_hole && end - header > 2 && header[1].used == header->width &&
        !header[1].has_hole && !header[1].like_data && header[2].like_data)
        return header + 1;
    const shape *past_comments = header;
    while (header->width == 1 && past_comments < end && past_comments->like_comment)
        past_comments++;
    if (past_comments > header + 1 && past_comments < end)
        return past_comments;
    for (const shape *row = header + 1; row < end; row++) {
        if (row->after_gap && (set_off || row - header > MAX_WIDE_TITLE_ROWS))
            return NULL; /* empty rows are all over this table */
        set_off = row->after_gap ? row : set_off;
    }
    bool may_be_title = header->width == 1 ? header->like_title : header->like_data;
    return r->header == 0 && may_be_title && set_off && !set_off->like_data ? set_off : NULL;
}

static void judge(reading *r, bool find_header) {
    if (r->count == 0)
        return;
    r->header = find_header ? pass_titles(r) : 0;
    const shape *header = &r->rows[r->header];
    size_t fitting = 0;
    for (size_t i = r->header; i < r->count; i++)
        fitting += fits(&r->rows[i], header);
    bool close_below = r->header && !header->after_gap, bare_title = r->rows[0].width == 1;
    bool doubtful = close_below && (header->like_data || (fitting == 1 && bare_title));
    /* A few separators far down are only text in a table of one column. */
    if (close_below && bare_title && fitting * 2 <= r->count &&
        (doubtful || fitting < r->count - r->header)) {
        r->header = 0;
        return;
    }
    r->score = header->width > 1 ? fitting : 0;
    const shape *rival = doubtful ? r->rows : find_header ? rival_below(r) : NULL;
    r->rival_line = rival ? rival->line : 0;
}

static void read_with(reading *r, char separator, cv_str sample, bool whole, uint64_t line,
                      bool find_header) {
    CV_AUTO(cv_csv_scan) scan;
    cv_csv_scan_open(&scan, &(cv_csv_layout){separator, .line = line}, measure, r);
    *r = (reading){.separator = separator, .scan = &scan, .next_line = line};
    cv_err ignored; /* a fault ends this reading, and the reader will report it if it wins */
    for (bool going = true; going; sample = cv_str_from(sample, CV_KIB)) {
        bool last = sample.len <= CV_KIB;
        going =
            cv_csv_scan_feed(&scan, cv_str_upto(sample, CV_KIB), last && whole, &ignored) && !last;
    }
    r->scan = NULL;
    judge(r, find_header);
    /* A wrong separator misreads quotes, and may then find many rows inside one quoted value. */
    if (r->score && !scan.stray_quote)
        r->score += SAMPLE_ROWS;
}

/* Moves the layout down to that line, or to the end of the sample. */
static void go_to_line(cv_csv_layout *layout, cv_str sample, uint64_t line) {
    while (layout->line < line && layout->offset < sample.len) {
        char byte = sample.ptr[layout->offset++];
        bool lf_follows = layout->offset < sample.len && sample.ptr[layout->offset] == '\n';
        layout->line += byte == '\n' || (byte == '\r' && !lf_follows);
    }
}

/* Excel's first line "sep=;", which it may quote or pad with that separator. */
static char declared_separator(cv_str sample) {
    cv_str line = cv_str_from(sample, cv_str_starts(sample, "\""));
    if (!cv_str_starts_nocase(line, "sep=") || line.len < 5 || strchr("\r\n\"", line.ptr[4]) ||
        isalnum((unsigned char)line.ptr[4]))
        return '\0';
    bool quoted = line.len < sample.len;
    for (size_t i = 5; i < line.len && line.ptr[i] != '\r' && line.ptr[i] != '\n'; i++)
        if (line.ptr[i] != line.ptr[4] && !(quoted && i == 5 && line.ptr[i] == '"'))
            return '\0';
    return line.ptr[4];
}

static const char *name_of(char separator) {
    return separator == '\t' ? "a tab" : separator == ';' ? "';'" : "','";
}

bool cv_csv_find_layout(cv_str sample, bool whole, const cv_csv_options *options,
                        cv_csv_layout *out, cv_err *err) {
    cv_csv_layout layout = {.separator = declared_separator(sample), .line = 1};
    go_to_line(&layout, sample,
               options->header_row ? (uint64_t)options->header_row
               : layout.separator  ? 2
                                   : 1);
    if (options->header_row > 1 && layout.offset == sample.len)
        return cv_fail(err, "'header_row' is %" PRId64 ", but the text ends before that line",
                       options->header_row);
    char given[] = {(char)(options->separator ? options->separator : layout.separator), '\0'};
    const char *candidates = given[0] ? given : options->prefer_tab ? "\t,;" : ",;\t";
    reading best = {0}, other;
    char tied = '\0';
    for (const char *separator = candidates; *separator; separator++) {
        read_with(&other, *separator, cv_str_from(sample, layout.offset), whole, layout.line,
                  !options->header_row);
        if (separator == candidates || other.score > best.score) {
            best = other;
            tied = '\0';
        } else if (other.score && other.score == best.score && best.separator != '\t') {
            tied = *separator;
        }
    }
    uint64_t line = best.count ? best.rows[best.header].line : layout.line;
    if (tied)
        return cv_fail(err, "line %" PRIu64 ": the separator could be %s or %s; set 'separator'",
                       line, name_of(best.separator), name_of(tied));
    if (best.rival_line)
        return cv_fail(err,
                       "the header could be line %" PRIu64 " or line %" PRIu64 "; set 'header_row'",
                       CV_MIN(line, best.rival_line), CV_MAX(line, best.rival_line));
    layout.padded = best.rows[best.header].padded;
    go_to_line(&layout, sample, line);
    layout.separator = best.separator;
    *out = layout;
    return true;
}
