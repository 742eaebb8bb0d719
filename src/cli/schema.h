/* schema.h: the forms that a native pipeline can reach, and the two ways to print them. */
#pragma once

#include "config/form.h"

/* Each named form, the pipeline's first. */
typedef struct {
    cv_arena arena;
    CV_VEC(const cv_form *) sections;
    const cv_field *undescribed; /* a row whose decoder has no form */
} cv_catalog;

/* schema_catalog.c */
bool cv_catalog_fill(cv_catalog *catalog, cv_err *err);
void cv_catalog_drop(cv_catalog *catalog);
/* These three follow 'like', and give a named form as its entry in the catalog. */
const cv_form *cv_form_resolve(cv_catalog *catalog, const cv_form *form, const char *name);
const cv_form *cv_form_of_key(cv_catalog *catalog, const cv_form *owner, const cv_field *field);
/* Steps *index to the next of owner's kinds, and gives its own name too. NULL past the last. */
const cv_form *cv_form_next_kind(cv_catalog *catalog, const cv_form *owner, size_t *index,
                                 const char **name);
/* A name as GitHub makes an anchor of a heading. */
const char *cv_form_anchor(cv_catalog *catalog, const cv_form *form);

static inline bool cv_form_has_mapping(const cv_form *form) {
    return form->fields || form->map_of || form->kind;
}

void cv_write_schema(cv_catalog *catalog, cv_buf *out);    /* schema.c */
void cv_write_reference(cv_catalog *catalog, cv_buf *out); /* schema_reference.c */
