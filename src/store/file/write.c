#include "store/file/write.h"

#include "base/file.h"
#include "codec/yaml.h"
#include "config/document.h"

/* The column of records that are not objects. */
#define VALUE_COLUMN CV_STR("value")

cv_file_writer cv_file_writer_for(const cv_file_options *options, int fd) {
    const cv_csv_options *csv = &options->rows.csv;
    return (cv_file_writer){.fd = fd,
                            .name = options->url,
                            .format = options->rows.format,
                            .is_gzip = cv_name_is_gzip(cv_str_of(options->url)),
                            .separator = (char)(csv->separator    ? csv->separator
                                                : csv->prefer_tab ? '\t'
                                                                  : ','),
                            .lines.delimiter = CV_STR("\n")};
}

void cv_file_writer_drop(cv_file_writer *writer) {
    free(writer->columns.at);
    free(writer->cells.at);
    cv_table_drop(&writer->column_of);
    cv_arena_drop(&writer->arena);
    cv_delimited_drop(&writer->lines);
    cv_json_drop(&writer->json);
    cv_buf_drop(&writer->text);
    cv_buf_drop(&writer->scratch);
    cv_gzip_drop(&writer->gzip);
}

/* Records mostly repeat their order of fields, so guess is tried first. */
static size_t column_for(cv_file_writer *writer, cv_str name, size_t guess) {
    name = name.len ? name : CV_STR("_"); /* a header with a gap can pass for a title */
    if (guess < writer->columns.count && cv_str_eq(writer->columns.at[guess], name))
        return guess;
    uint64_t hash = cv_hash(name, 0), *known = cv_table_find(&writer->column_of, hash);
    if (known)
        return *known;
    cv_table_put(&writer->column_of, hash, writer->columns.count);
    CV_PUSH(writer->columns, (cv_str){cv_arena_str(&writer->arena, name), name.len});
    CV_PUSH(writer->cells, NULL);
    return writer->columns.count - 1;
}

void cv_file_writer_add_column(cv_file_writer *writer, cv_str name) {
    column_for(writer, name, 0);
}

/* Sorts the record's values into writer->cells. */
static bool place_values(cv_file_writer *writer, cv_str record, cv_err *err) {
    if (!cv_json_parse(&writer->json, record, err))
        return cv_wrap(err, "a record for %s", writer->name);
    yyjson_val *root = writer->json.root;
    size_t column = SIZE_MAX;
    yyjson_obj_iter fields = yyjson_obj_iter_with(root);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&fields));) {
        column = column_for(writer, cv_json_str(key), column + 1);
        writer->cells.at[column] = yyjson_obj_iter_get_val(key);
    }
    if (!yyjson_is_obj(root)) {
        column = column_for(writer, VALUE_COLUMN, 0);
        writer->cells.at[column] = root;
    }
    return true;
}

static void write_cell(cv_file_writer *writer, size_t column, cv_str text) {
    if (column)
        cv_buf_addc(&writer->text, writer->separator);
    writer->guarded += cv_csv_write_cell(&writer->text, text, writer->separator);
}

static void write_header(cv_file_writer *writer) {
    for (size_t i = 0; i < writer->columns.count; i++)
        write_cell(writer, i, writer->columns.at[i]);
    cv_buf_addc(&writer->text, '\n');
}

static cv_str cell_text(yyjson_val *value, cv_buf *scratch) {
    if (!yyjson_is_ctn(value) && !yyjson_is_bool(value))
        return cv_json_str(value);
    scratch->len = 0;
    cv_json_write(scratch, value);
    return cv_buf_str(scratch);
}

static bool write_row(cv_file_writer *writer, cv_str record, cv_err *err) {
    if (writer->columns.count == 0) /* all records are {} */
        column_for(writer, VALUE_COLUMN, 0);
    if (!writer->continues)
        write_header(writer);
    size_t count = writer->columns.count, start = writer->text.len;
    memset(writer->cells.at, 0, count * sizeof *writer->cells.at);
    if (!place_values(writer, record, err))
        return false;
    if (writer->columns.count > count)
        return cv_fail(err, "the header has gone out to %s, so the field '%.*s' has no column",
                       writer->name, CV_FMT(writer->columns.at[count]));
    for (size_t i = 0; i < count; i++)
        write_cell(writer, i, cell_text(writer->cells.at[i], &writer->scratch));
    if (writer->text.len - start == count - 1) { /* readers would pass over an empty row */
        cv_buf_adds(&writer->text, "\"\"");
        memmove(writer->text.ptr + start + 2, writer->text.ptr + start, count - 1);
        memcpy(writer->text.ptr + start, "\"\"", 2);
    }
    cv_buf_addc(&writer->text, '\n');
    return true;
}

/* A document's list, with the record as its one item, is also how a longer list goes on. */
static bool write_yaml_item(cv_file_writer *writer, cv_str record, cv_err *err) {
    cv_node *list = NULL;
    cv_arena_reset(&writer->arena);
    if (!cv_document_parse(&writer->arena, NULL, record, &list, err))
        return cv_fail(err, "a record for %s cannot be written as YAML", writer->name);
    if (list->child->kind < CV_LIST) {
        cv_buf_printf(&writer->text, "- %.*s\n", CV_FMT(record));
        return true;
    }
    cv_yaml_write(list, &writer->text);
    if (cv_str_ends(cv_buf_str(&writer->text), "\n...\n")) /* that would end the list */
        writer->text.len -= strlen("...\n");
    return true;
}

static bool write_record(cv_file_writer *writer, cv_str record, cv_err *err) {
    if (writer->format == CV_FORMAT_JSON) {
        cv_buf_adds(&writer->text, writer->continues ? ",\n" : "[\n");
        cv_buf_add(&writer->text, record);
    } else if (!(writer->format == CV_FORMAT_YAML ? write_yaml_item : write_row)(writer, record,
                                                                                 err)) {
        return false;
    }
    writer->continues = true;
    return writer->text.len < CV_BATCH_BYTES || cv_file_writer_flush(writer, err);
}

static bool each_record(cv_file_writer *writer, cv_str chunk, cv_file_chunk_fn *take, cv_err *err) {
    cv_str record;
    cv_frame_status status;
    while ((status = cv_delimited_next(&writer->lines, &chunk, &record, err)) == CV_FRAME_READY)
        if (!take(writer, record, err))
            return false;
    return status == CV_FRAME_HUNGRY;
}

bool cv_file_writer_survey(cv_file_writer *writer, cv_str chunk, cv_err *err) {
    return each_record(writer, chunk, place_values, err);
}

static bool emit(cv_file_writer *writer, cv_str bytes, bool ends_member, cv_err *err) {
    if (writer->is_gzip) {
        writer->scratch.len = 0;
        cv_gzip_add(&writer->gzip, bytes, ends_member, &writer->scratch);
        bytes = cv_buf_str(&writer->scratch);
    }
    return cv_fd_write_all(writer->fd, writer->name, bytes, err);
}

bool cv_file_writer_add(cv_file_writer *writer, cv_str chunk, cv_err *err) {
    if (cv_file_writer_converts(writer))
        return each_record(writer, chunk, write_record, err);
    return emit(writer, chunk, false, err);
}

bool cv_file_writer_flush(cv_file_writer *writer, cv_err *err) {
    cv_str text = cv_buf_str(&writer->text);
    writer->text.len = 0;
    return emit(writer, text, false, err);
}

static cv_str closing_text(const cv_file_writer *writer) {
    return writer->format == CV_FORMAT_JSON ? CV_STR("\n]\n") : CV_STR("");
}

void cv_file_writer_ending(const cv_file_writer *writer, cv_buf *out) {
    CV_AUTO(cv_gzip) gzip = {0};
    if (writer->is_gzip)
        cv_gzip_add(&gzip, closing_text(writer), true, out);
    else
        cv_buf_add(out, closing_text(writer));
}

bool cv_file_writer_finish(cv_file_writer *writer, bool extensible, cv_err *err) {
    if (!cv_file_writer_flush(writer, err))
        return false;
    if (writer->format == CV_FORMAT_JSON && !writer->continues)
        return emit(writer, CV_STR("[]\n"), true, err);
    return (!extensible || emit(writer, CV_STR(""), true, err)) &&
           emit(writer, closing_text(writer), true, err);
}
