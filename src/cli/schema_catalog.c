/* Walks the decoder's tables from the top of a pipeline, and names each mapping that it finds. */
#include "cli/schema.h"
#include "plan/plan.h"

#include <ctype.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker names the ends of a section so
extern const cv_described *const __start_cv_forms[], *const __stop_cv_forms[];

static const cv_form *form_of_decoder(cv_decode_fn *decode) {
    for (const cv_described *const *entry = __start_cv_forms; entry < __stop_cv_forms; entry++)
        if ((*entry)->decode == decode)
            return (*entry)->form.like ? form_of_decoder((*entry)->form.like) : &(*entry)->form;
    return NULL;
}

static bool is_same(const cv_form *a, const cv_form *b) {
    return a->fields ? a->fields == b->fields && a->has_short_form == b->has_short_form
                     : !strcmp(a->name, b->name);
}

const cv_form *cv_form_resolve(cv_catalog *catalog, const cv_form *form, const char *name) {
    cv_form *copy = CV_ARENA_NEW(&catalog->arena, cv_form);
    *copy = form->like ? *form_of_decoder(form->like) : *form;
    if (!copy->fields && !copy->kind)
        return copy;
    copy->name = copy->name ? copy->name : name ? name : "mapping";
    for (size_t i = 0; i < catalog->sections.count; i++)
        if (is_same(copy, catalog->sections.at[i]))
            return catalog->sections.at[i];
    CV_PUSH(catalog->sections, copy);
    return copy;
}

/* The keys at the top and in a stream need no more than their own names. */
static const char *name_for(cv_catalog *catalog, const cv_form *owner, const cv_field *field) {
    bool is_plain = !strcmp(owner->name, "pipeline") || !strcmp(owner->name, "stream");
    return is_plain && strcmp(owner->name, field->name) != 0
               ? field->name
               : cv_arena_printf(&catalog->arena, "%s: %s", owner->name, field->name);
}

const cv_form *cv_form_of_key(cv_catalog *catalog, const cv_form *owner, const cv_field *field) {
    const cv_form *known = form_of_decoder(field->decode);
    cv_form form = known ? *known : (cv_form){0};
    if (field->decode == cv_as_choice)
        form.words = field->detail;
    else if (!known || (form.fields_in_detail && !field->detail))
        catalog->undescribed = field;
    else if (form.fields_in_detail)
        form.fields = field->detail;
    form.doc = form.doc || form.name ? form.doc : field->doc;
    return cv_form_resolve(catalog, &form, name_for(catalog, owner, field));
}

const cv_form *cv_form_next_kind(cv_catalog *catalog, const cv_form *owner, size_t *index,
                                 const char **name) {
    cv_form kind = {0};
    while (!kind.name)
        if (!owner->kind || !owner->kind((*index)++, &kind))
            return NULL;
    *name = kind.name;
    const char *family = owner->chosen == CV_BY_ITS_KEYS ? "store" : owner->name;
    kind.name = kind.fields ? cv_arena_printf(&catalog->arena, "%s %s", *name, family) : NULL;
    kind.shared_fields = owner->shared_fields;
    return cv_form_resolve(catalog, &kind, NULL);
}

const char *cv_form_anchor(cv_catalog *catalog, const cv_form *form) {
    char *anchor = cv_arena_str(&catalog->arena, cv_str_of(form->name)), *end = anchor;
    for (const char *at = form->name; *at; at++)
        if (isalnum((uint8_t)*at) || strchr(" -_", *at))
            *end++ = (char)(*at == ' ' ? '-' : tolower((uint8_t)*at));
    *end = '\0';
    return anchor;
}

static void visit(cv_catalog *catalog, const cv_form *form);

/* Visits the sections from first on that are new, or else form if it is no section. */
static void visit_new(cv_catalog *catalog, const cv_form *form, size_t first) {
    if (form && !form->fields && !form->kind)
        visit(catalog, form);
    else
        for (size_t end = catalog->sections.count; first < end; first++)
            visit(catalog, catalog->sections.at[first]);
}

static void visit(cv_catalog *catalog, const cv_form *form) {
    const cv_field *tables[] = {form->fields, form->shared_fields};
    for (size_t i = 0; i < CV_COUNT(tables); i++)
        for (const cv_field *field = tables[i]; field && field->name; field++) {
            size_t first = catalog->sections.count;
            visit_new(catalog, cv_form_of_key(catalog, form, field), first);
        }
    const cv_form *parts[] = {form->list_of, form->map_of, form->also};
    for (size_t i = 0; i < CV_COUNT(parts); i++) {
        size_t first = catalog->sections.count;
        visit_new(catalog, parts[i] ? cv_form_resolve(catalog, parts[i], NULL) : NULL, first);
    }
    /* Kinds are all named before any is entered, so that they stand together. */
    const char *name = NULL;
    size_t first = catalog->sections.count, index = 0;
    while (cv_form_next_kind(catalog, form, &index, &name))
        continue;
    visit_new(catalog, NULL, first);
    index = 0;
    for (const cv_form *kind; (kind = cv_form_next_kind(catalog, form, &index, &name));)
        visit_new(catalog, kind, catalog->sections.count);
}

bool cv_catalog_fill(cv_catalog *catalog, cv_err *err) {
    visit(catalog, cv_form_resolve(catalog, &cv_pipeline_form, NULL));
    return !catalog->undescribed ||
           cv_fail(err, "the decoder of '%s' (%s) has no CV_TAKES; see src/config/form.h",
                   catalog->undescribed->name, catalog->undescribed->doc);
}

void cv_catalog_drop(cv_catalog *catalog) {
    cv_arena_drop(&catalog->arena);
    free(catalog->sections.at);
}
