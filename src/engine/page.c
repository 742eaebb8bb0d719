#include "engine/page.h"

struct cv_page {
    cv_page_facts facts;
    cv_json json;
    cv_buf text;
    cv_matches items;
    bool given;
};

static bool find_items(cv_page *page, const cv_jsonpath *path, cv_err *err) {
    cv_path_prefix prefix = path ? cv_jsonpath_prefix(path) : (cv_path_prefix){0};
    yyjson_val *list = cv_path_follow(prefix, page->facts.root), *item = NULL;
    if (!list || yyjson_is_null(list)) {
        page->facts.found = list ? CV_ITEMS_NULL : CV_ITEMS_MISSING;
        return true;
    }
    if (!yyjson_is_ctn(list))
        return cv_fail(err, "the items at %s are %s, not an array or an object",
                       path ? cv_jsonpath_text(path) : "$", cv_json_kind(list));
    if (prefix.then != CV_PATH_ENDS)
        return cv_jsonpath_select(path, page->facts.root, &page->items, err);
    if (yyjson_is_obj(list))
        CV_PUSH(page->items, list);
    for (yyjson_arr_iter rest = yyjson_arr_iter_with(list); (item = yyjson_arr_iter_next(&rest));)
        CV_PUSH(page->items, item);
    return true;
}

static cv_page_status decode(cv_page *page, cv_spool *body, const cv_page_hints *hints,
                             cv_err *err) {
    if (body->on_disk && !cv_spool_read(body, 0, body->size, &page->text, err))
        return CV_PAGE_REFUSED;
    if (!cv_json_parse_in_place(&page->json, body->on_disk ? &page->text : &body->memory, err))
        return CV_PAGE_MALFORMED;
    page->facts.root = page->json.root;
    if (!find_items(page, hints->items, err))
        return CV_PAGE_REFUSED;
    page->facts.count = page->items.count;
    return CV_PAGE_OK;
}

cv_page_status cv_page_open(cv_spool *body, const cv_page_hints *hints, cv_page **out,
                            cv_err *err) {
    cv_page *page = CV_NEW(cv_page);
    cv_page_status status = decode(page, body, hints, err);
    if (status == CV_PAGE_OK)
        *out = page;
    else
        cv_page_close(page);
    return status;
}

void cv_page_close(cv_page *page) {
    if (!page)
        return;
    cv_json_drop(&page->json);
    cv_buf_drop(&page->text);
    free(page->items.at);
    free(page);
}

const cv_page_facts *cv_page_about(const cv_page *page) {
    return &page->facts;
}

bool cv_page_next(cv_page *page, yyjson_val *const **items, size_t *count, cv_err *err) {
    *items = page->items.at;
    *count = page->given ? 0 : page->items.count;
    page->given = true;
    return true;
}

uint64_t cv_page_fingerprint(cv_page *page, bool thorough) {
    CV_AUTO(cv_buf) text = {0};
    size_t count = page->items.count;
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++)
        if (thorough || i == 0 || i == count / 2 || i == count - 1) {
            text.len = 0;
            cv_json_write(&text, page->items.at[i]);
            hash = cv_hash(cv_buf_str(&text), hash);
        }
    return hash;
}
