/* From text of any format to JSON: one document, or for a huge body an outline and slices. */
#include "base/encode.h"
#include "codec/yaml.h"
#include "engine/page_parts.h"
#include "items/split.h"

#include <inttypes.h>

static bool parse_document(cv_page *page, cv_buf *text, cv_err *err) {
    bool parsed = cv_json_parse_in_place(&page->document.json, text, err);
    page->facts.root = page->document.json.root;
    return parsed;
}

/* Gives the body as one buffer: its own memory, or else scratch. NULL on failure. */
static cv_buf *whole_body(cv_page *page, cv_buf *scratch, cv_err *err) {
    if (!page->body->on_disk)
        return &page->body->memory;
    return cv_spool_read(page->body, 0, page->body->size, scratch, err) ? scratch : NULL;
}

static bool decode_json(cv_page *page, cv_err *err) {
    cv_buf *text = whole_body(page, &page->document.text, err);
    return text && (parse_document(page, text, err) || cv_suggest_json_lines(err));
}

static bool decode_text(cv_page *page, cv_err *err) {
    cv_buf *bytes = whole_body(page, &page->document.text, err);
    if (!bytes)
        return false;
    cv_str text = cv_without_bom(cv_buf_str(bytes));
    if (!cv_utf8_valid(text)) {
        cv_buf repaired = {0};
        cv_utf8_repair(text, &repaired);
        cv_buf_drop(&page->document.text);
        page->document.text = repaired;
        text = cv_buf_str(&repaired);
    }
    page->text_item = cv_json_string(text);
    page->facts.root = &page->text_item;
    page->facts.raw = true;
    return true;
}

static bool decode_yaml(cv_page *page, cv_err *err) {
    CV_AUTO(cv_buf) scratch = {0};
    CV_AUTO(cv_arena) arena = {0};
    cv_buf *text = whole_body(page, &scratch, err);
    cv_node *documents = NULL;
    if (!text)
        return false;
    if (!cv_yaml_parse(&arena, "", cv_without_bom(cv_buf_str(text)), &documents, err)) {
        cv_pos pos = err->pos;
        err->pos = (cv_pos){0};
        return cv_wrap(err, "in the YAML at line %u, column %u", pos.line, pos.column);
    }
    if (documents->count != 1)
        return cv_fail(err, "the YAML has %zu documents, not one", documents->count);
    cv_node_write_json(documents->child, &page->document.text);
    return parse_document(page, &page->document.text, err);
}

/* Puts a comma in place of the newline before each value but the first. */
static void join_lines(char *at, char *end) {
    for (bool after_value = false; at < end;) {
        char *stop = memchr(at, '\n', (size_t)(end - at));
        cv_str line = {at, (size_t)((stop ? stop : end) - at)};
        cv_str value = cv_str_trim(cv_without_bom(line));
        size_t indent = value.len ? (size_t)(value.ptr - at) : line.len;
        if (indent) /* a BOM, or a form feed, is no white space in JSON */
            memset(at, ' ', indent);
        if (value.len && after_value)
            at[-1] = ',';
        after_value |= value.len > 0;
        at += line.len + (stop != NULL);
    }
}

bool cv_page_load_slice(const cv_page *page, size_t index, cv_parsed *out, cv_err *err) {
    const cv_slice *slice = &page->slices.at[index];
    cv_buf_set(&out->text, CV_STR("["));
    if (!cv_spool_read(page->sliced, slice->offset, slice->size, &out->text, err))
        return false;
    if (page->facts.format == CV_FORMAT_JSONL)
        join_lines(out->text.ptr + 1, out->text.ptr + out->text.len);
    cv_buf_addc(&out->text, ']');
    if (!cv_json_parse_in_place(&out->json, &out->text, err))
        return cv_wrap(err, "counting from byte %" PRIu64, slice->offset);
    yyjson_val *list = NULL;
    out->items.count = 0;
    return cv_items_find(NULL, out->json.root, &list, &out->items, err);
}

/* Makes a slice of the items since the last one, which end at that offset. */
static void add_slice(cv_page *page, uint64_t offset, uint64_t end, size_t items) {
    CV_PUSH(page->slices, (cv_slice){offset, end - offset, page->facts.count});
    page->facts.count += items;
}

/* The slices lie in the body itself. */
static bool slice_json(cv_page *page, const cv_jsonpath *items, cv_err *err) {
    CV_AUTO(cv_split) split = {.path = cv_items_prefix(items)};
    CV_AUTO(cv_chunks) in = {page->body};
    page->sliced = page->body;
    while (!in.last) {
        if (!cv_chunks_next(&in, err))
            return false;
        uint64_t start = 0, end = 0;
        cv_str item;
        cv_frame_status status;
        while ((status = cv_split_next(&split, &in.bytes, &item, err)) == CV_FRAME_READY) {
            end = split.taken - 1;
            start = start ? start : end - item.len;
        }
        if (status == CV_FRAME_FAILED)
            return cv_wrap(err, "before byte %" PRIu64, split.taken + 1);
        if (end)
            add_slice(page, start, end, split.count - page->facts.count);
    }
    bool parsed = cv_split_finish(&split, &page->document.json, err);
    page->facts.root = page->document.json.root;
    return parsed || cv_suggest_json_lines(err);
}

/* Returns the records with commas between them. */
static cv_str join(cv_batch *batch) {
    for (size_t i = 0; i < batch->records.count; i++)
        batch->text.ptr[batch->records.at[i].end - 1] = ',';
    return cv_str_upto(cv_buf_str(&batch->text), batch->text.len - 1);
}

/* Moves the batch to disk, as one slice. */
static bool spill(cv_page *page, cv_batch *batch, cv_err *err) {
    if (batch->records.count == 0)
        return true;
    cv_str text = join(batch);
    page->sliced = &page->converted;
    add_slice(page, page->converted.size, page->converted.size + text.len, batch->records.count);
    cv_batch_truncate(batch, 0);
    return cv_spool_add(&page->converted, text, err);
}

static bool feed_xml(cv_page *page, cv_xml *xml, cv_err *err) {
    CV_AUTO(cv_batch) batch = {0};
    CV_AUTO(cv_chunks) in = {page->body};
    while (!in.last) {
        bool first = in.offset == 0;
        if (!cv_chunks_next(&in, err))
            return false;
        /* Servers often put an empty line before the declaration. */
        while (first && in.bytes.len && cv_str_trim(cv_str_upto(in.bytes, 1)).len == 0)
            in.bytes = cv_str_from(in.bytes, 1);
        if (!cv_xml_feed(xml, in.bytes, in.last, &batch, err) || !spill(page, &batch, err))
            return false;
    }
    return true;
}

static bool decode_xml(cv_page *page, const cv_jsonpath *split_at, cv_err *err) {
    cv_xml *xml = cv_xml_open(cv_items_prefix(split_at));
    bool read = feed_xml(page, xml, err);
    page->document.text = *cv_xml_document(xml);
    *cv_xml_document(xml) = (cv_buf){0};
    cv_xml_close(xml);
    return read && parse_document(page, &page->document.text, err);
}

/* JSON Lines need no second copy: the slice runs from the one before to the last whole line. */
static void slice_lines(cv_page *page, const cv_chunks *in, cv_batch *batch) {
    cv_slice before = page->slices.count ? page->slices.at[page->slices.count - 1] : (cv_slice){0};
    size_t unfinished = 0;
    while (!in->last && in->bytes.ptr[in->bytes.len - unfinished - 1] != '\n')
        unfinished++;
    page->sliced = page->body;
    add_slice(page, before.offset + before.size, in->offset - unfinished, batch->records.count);
    cv_batch_truncate(batch, 0);
}

/* Keeps the first and the latest row in the document's text. */
static void outline_rows(cv_page *page, const cv_batch *batch, size_t *first_end) {
    cv_buf *text = &page->document.text;
    if (page->facts.count == 0) {
        cv_buf_add(text, cv_batch_record(batch, 0));
        *first_end = text->len;
    }
    if (page->facts.count + batch->records.count > 1) {
        text->len = *first_end;
        cv_buf_addc(text, ',');
        cv_buf_add(text, cv_batch_record(batch, batch->records.count - 1));
    }
}

static bool keep_rows(cv_buf *text, cv_batch *batch, cv_err *err) {
    cv_json_write_comma(text);
    cv_buf_add(text, join(batch));
    cv_batch_truncate(batch, 0);
    return text->len <= CV_PAGE_WHOLE_MAX_BYTES ||
           cv_fail(err, "as JSON, the reply is larger than the limit of %zu MiB",
                   CV_PAGE_WHOLE_MAX_BYTES / CV_MIB);
}

static bool feed_rows(cv_page *page, cv_rows *rows, bool huge, cv_err *err) {
    CV_AUTO(cv_batch) batch = {0};
    CV_AUTO(cv_chunks) in = {page->body};
    size_t first_end = 0;
    while (!in.last) {
        bool first = in.offset == 0;
        if (!cv_chunks_next(&in, err) ||
            !cv_rows_feed(rows, first ? cv_without_bom(in.bytes) : in.bytes, in.last, &batch, err))
            return false;
        if (batch.records.count == 0)
            continue;
        if (huge)
            outline_rows(page, &batch, &first_end);
        if (huge && page->facts.format == CV_FORMAT_JSONL)
            slice_lines(page, &in, &batch);
        else if (!(huge ? spill(page, &batch, err) : keep_rows(&page->document.text, &batch, err)))
            return false;
    }
    return true;
}

static bool decode_rows(cv_page *page, const cv_page_hints *hints, bool huge, cv_err *err) {
    cv_rows *rows =
        cv_rows_open(&(cv_rows_options){.format = page->facts.format,
                                        .csv.prefer_tab = cv_name_is_tsv(hints->url_path) ||
                                                          cv_str_has(hints->content_type, "/tab"),
                                        .for_array = true});
    cv_buf_addc(&page->document.text, '[');
    bool read = feed_rows(page, rows, huge, err);
    cv_buf_addc(&page->document.text, ']');
    cv_rows_close(rows);
    return read && parse_document(page, &page->document.text, err);
}

static bool can_slice(cv_format format, const cv_jsonpath *items) {
    if (format == CV_FORMAT_YAML || format == CV_FORMAT_TEXT || !cv_items_can_stream(items))
        return false;
    bool at_root = cv_items_prefix(items).count == 0;
    return format == CV_FORMAT_JSON || (format == CV_FORMAT_XML ? !at_root : at_root);
}

bool cv_page_decode(cv_page *page, const cv_page_hints *hints, cv_err *err) {
    cv_format format = page->facts.format;
    bool huge = page->body->size > CV_PAGE_HUGE_BYTES && can_slice(format, hints->items);
    size_t limit = format == CV_FORMAT_YAML ? CV_PAGE_YAML_MAX_BYTES : CV_PAGE_WHOLE_MAX_BYTES;
    if (!huge && page->body->size > limit)
        return cv_fail(err, "the reply is larger than the limit of %zu MiB for %s with items at %s",
                       limit / CV_MIB, cv_format_names[format], cv_items_path_text(hints->items));
    switch (format) {
    case CV_FORMAT_JSON:
        return huge ? slice_json(page, hints->items, err) : decode_json(page, err);
    case CV_FORMAT_XML:
        return decode_xml(page, huge ? hints->items : NULL, err);
    case CV_FORMAT_YAML:
        return decode_yaml(page, err);
    case CV_FORMAT_TEXT:
        return decode_text(page, err);
    default:
        return decode_rows(page, hints, huge, err);
    }
}
