/* The floor of loading a document: read it, and parse it in place. usage: bench-parse FILE */
#include "base/file.h"
#include "codec/json.h"
#include "config/document.h"

int main(int argc, char **argv) {
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_json) json = {0};
    cv_err err;
    return argc != 2 || !cv_file_read(argv[1], CV_DOCUMENT_MAX_BYTES, &text, &err) ||
           !cv_json_parse_in_place(&json, &text, &err);
}
