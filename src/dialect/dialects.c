/* The table of dialects. */
#include "config/document.h"
#include "dialect/dialect.h"

extern const cv_dialect cv_drasi_dialect, cv_openapi_dialect, cv_fluvio_dialect, cv_conduit_dialect,
    cv_meteor_dialect;

static const cv_dialect *const dialects[] = {&cv_drasi_dialect, &cv_fluvio_dialect,
                                             &cv_conduit_dialect, &cv_meteor_dialect,
                                             &cv_openapi_dialect};

bool cv_pipeline_parse(cv_decoder *d, const char *file, cv_str text, cv_dialect_hints *hints,
                       cv_node **pipeline, cv_err *err) {
    cv_node *documents = NULL;
    for (size_t i = 0; i < CV_COUNT(dialects); i++)
        if (dialects[i]->render && !dialects[i]->render(d, file, text, &documents, err))
            return false;
    if (!documents && !cv_document_parse(d->arena, file, text, &documents, err))
        return false;
    cv_node *first = documents->child;
    if (first->kind != CV_MAP)
        return cv_fail_at(err, first->pos, "a pipeline is a mapping, but this is %s",
                          cv_node_kind_name(first));
    for (size_t i = 0; i < CV_COUNT(dialects) && !cv_node_get(first, "streams"); i++)
        if (dialects[i]->recognises(first)) {
            *pipeline = cv_node_new(d->arena, CV_MAP, CV_STR(""), first->pos);
            return dialects[i]->translate(d, documents, hints, *pipeline, err);
        }
    *pipeline = first;
    return !first->next || cv_fail_at(err, first->next->pos,
                                      "a pipeline is one YAML document, and a second starts here");
}

static void escape_texts(cv_arena *arena, cv_node *node, bool for_template) {
    for (cv_node *child = node->child; child; child = child->next)
        escape_texts(arena, child, for_template);
    if (node->kind != CV_TEXT)
        return;
    CV_AUTO(cv_buf) untagged = {0};
    CV_AUTO(cv_buf) text = {0};
    if (for_template)
        cv_escape_tags(node->text, &untagged);
    cv_escape_references(for_template ? cv_buf_str(&untagged) : node->text, &text);
    node->text = (cv_str){cv_arena_str(arena, cv_buf_str(&text)), text.len};
}

cv_node *cv_literal_copy(cv_arena *arena, const cv_node *node, bool for_template) {
    cv_node *copy = cv_node_copy(arena, node);
    escape_texts(arena, copy, for_template);
    return copy;
}
