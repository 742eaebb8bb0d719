#include "codec/format.h"

const char *const cv_format_names[] = {"json", "jsonl", "xml", "yaml", "csv", "sse", "text", NULL};

typedef struct {
    const char *ending;
    cv_format format;
} spelling;

/* The first that fits wins. */
static const spelling content_types[] = {
    {"/json", CV_FORMAT_JSON},
    {"ndjson", CV_FORMAT_JSONL},
    {"jsonl", CV_FORMAT_JSONL},
    {"jsonlines", CV_FORMAT_JSONL},
    {"json-lines", CV_FORMAT_JSONL},
    {"ldjson", CV_FORMAT_JSONL},
    {"/stream+json", CV_FORMAT_JSONL},
    {"+json", CV_FORMAT_JSON},
    {"/xml", CV_FORMAT_XML},
    {"+xml", CV_FORMAT_XML},
    {"yaml", CV_FORMAT_YAML},
    {"csv", CV_FORMAT_CSV},
    {"-separated-values", CV_FORMAT_CSV},
    {"/event-stream", CV_FORMAT_SSE},
    {NULL, CV_FORMAT_UNKNOWN},
};

static const spelling extensions[] = {
    {".json", CV_FORMAT_JSON}, {".jsonl", CV_FORMAT_JSONL}, {".ndjson", CV_FORMAT_JSONL},
    {".xml", CV_FORMAT_XML},   {".yaml", CV_FORMAT_YAML},   {".yml", CV_FORMAT_YAML},
    {".csv", CV_FORMAT_CSV},   {".tsv", CV_FORMAT_CSV},     {NULL, CV_FORMAT_UNKNOWN},
};

static bool ends_nocase(cv_str text, const char *ending) {
    size_t len = strlen(ending);
    return text.len >= len && cv_str_is_nocase(cv_str_from(text, text.len - len), ending);
}

static cv_format by_ending(cv_str text, const spelling *table) {
    while (table->ending && !ends_nocase(text, table->ending))
        table++;
    return table->format;
}

static cv_str without_gz(cv_str file_name) {
    return cv_name_is_gzip(file_name) ? cv_str_upto(file_name, file_name.len - 3) : file_name;
}

cv_format cv_format_of_content_type(cv_str content_type) {
    return by_ending(cv_str_trim(cv_str_cut(&content_type, ';')), content_types);
}

cv_format cv_format_of_name(cv_str file_name) {
    return by_ending(without_gz(file_name), extensions);
}

bool cv_name_is_gzip(cv_str file_name) {
    return ends_nocase(file_name, ".gz");
}

bool cv_name_is_tsv(cv_str file_name) {
    return ends_nocase(without_gz(file_name), ".tsv");
}
