/* items path § text */
#include "items/xml.h"
#include "fuzz.h"

/* Appends the elements that were handed out, and then the document. */
static bool convert(fuzz_case *c, const cv_jsonpath *path, cv_str text, bool whole, cv_batch *out) {
    cv_xml *xml = cv_xml_open(cv_items_prefix(path));
    bool ok = true;
    while (ok && text.len)
        ok = cv_xml_feed(xml, next_chunk(c, &text, whole), false, out, &c->err);
    ok = ok && cv_xml_feed(xml, CV_STR(""), true, out, &c->err);
    if (ok)
        cv_batch_add(out, cv_buf_str(cv_xml_document(xml)), false);
    cv_xml_close(xml);
    return ok;
}

static void fuzz(fuzz_case *c) {
    const cv_jsonpath *path;
    if (!cv_jsonpath_compile(&c->arena, &(cv_source){next_part(c)}, &path, &c->err))
        path = NULL;
    cv_str text = next_part(c);
    cv_xml_declared_charset(text);
    CV_AUTO(cv_batch) whole = {0};
    CV_AUTO(cv_batch) chunked = {0};
    bool ok = convert(c, path, text, true, &whole);
    CHECK(ok == convert(c, path, text, false, &chunked));
    CHECK(!ok || same_bytes(&whole.text, &chunked.text));
    check_records_are_json(&whole);
}
