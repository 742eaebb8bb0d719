/* items path § text. The splitter and JSON Lines must agree with a whole parse. */
#include "rows.h"

static void add_expected(fuzz_case *c, yyjson_val *value) {
    cv_json_write(&c->out, value);
    cv_buf_addc(&c->out, '\n');
}

static bool parse_document(fuzz_case *c, const cv_jsonpath *path, cv_str text) {
    yyjson_val *list = NULL;
    cv_matches items = {0};
    bool ok = cv_json_parse(&c->json, text, &c->err) &&
              cv_items_find(path, c->json.root, &list, &items, &c->err) && list;
    for (size_t i = 0; i < items.count; i++)
        add_expected(c, items.at[i]);
    free(items.at);
    return ok;
}

static bool parse_lines(fuzz_case *c, cv_str text) {
    while (text.len) {
        cv_str line = cv_str_cut(&text, '\n');
        if (cv_str_trim(line).len == 0)
            continue;
        if (!cv_json_parse(&c->json, line, &c->err))
            return false;
        add_expected(c, c->json.root);
    }
    return true;
}

static void fuzz(fuzz_case *c) {
    cv_rows_options options = {CV_FORMAT_JSON};
    if (!cv_jsonpath_compile(&c->arena, &(cv_source){next_part(c)}, &options.items, &c->err))
        options = (cv_rows_options){CV_FORMAT_JSONL};
    cv_str text = next_part(c);
    CV_AUTO(cv_batch) records = {0};
    bool ok = options.items ? parse_document(c, options.items, text) : parse_lines(c, text);
    CHECK(ok == read_rows_both_ways(c, &options, text, &records));
    CHECK(!ok || same_bytes(&records.text, &c->out));
}
