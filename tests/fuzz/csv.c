/* options, as the bits of one byte § text */
#include "base/encode.h"
#include "rows.h"

static void check_cell_reads_back(fuzz_case *c, cv_str cell) {
    CV_AUTO(cv_buf) text = {0};
    cv_buf_adds(&text, "a,b\n1,");
    cv_csv_write_cell(&text, cell, ',');
    cv_rows_options options = {CV_FORMAT_CSV, .csv = {',', .header_row = 1, .unguard = true}};
    CV_AUTO(cv_batch) records = {0};
    CHECK(read_rows(c, &options, cv_buf_str(&text), true, &records));
    CHECK(cv_json_parse(&c->json, cv_buf_str(&records.text), &c->err));
    CHECK(cv_str_eq(cv_json_str(cv_json_get(c->json.root, CV_STR("b"))), cell));
}

static void fuzz(fuzz_case *c) {
    cv_str choice = next_part(c), text = next_part(c);
    unsigned bits = choice.len ? (uint8_t)choice.ptr[0] : 0;
    cv_rows_options options = {CV_FORMAT_CSV,
                               .csv = {"\0,;\t"[bits & 3], bits & 16, bits >> 2 & 3, bits & 32}};
    if (!cv_utf8_valid(text))
        return;
    CV_AUTO(cv_batch) records = {0};
    if (read_rows_both_ways(c, &options, text, &records))
        check_records_are_json(&records);
    check_cell_reads_back(c, text);
}
