/* culvert schema: a native pipeline's JSON Schema, in draft 7, which editors know best.
 *
 * Any key may be null, which is as if it were absent, and any one value may be a ${VARIABLE}.
 * Functions here append the members of a schema object that their caller has opened. */
#include "cli/schema.h"

#include "cli/cli.h"

#define VARIABLE "\\$\\{"

static void write_form(cv_catalog *catalog, const cv_form *form, cv_buf *out);

static cv_buf *put(cv_buf *out, const char *key, const char *json) {
    cv_json_write_key(out, cv_str_of(key));
    cv_buf_adds(out, json);
    return out;
}

static void put_text(cv_buf *out, const char *key, const char *text) {
    if (text)
        cv_json_write_string(put(out, key, ""), cv_str_of(text));
}

static void add_text(cv_buf *out, const char *text) {
    cv_json_write_comma(out);
    cv_json_write_string(out, cv_str_of(text));
}

static void put_form(cv_catalog *catalog, const char *key, const cv_form *form, cv_buf *out) {
    write_form(catalog, cv_form_resolve(catalog, form, NULL), put(out, key, "{"));
    cv_buf_addc(out, '}');
}

static void write_words(const char *const *words, cv_buf *out) {
    put(out, "anyOf", "[{\"enum\":[");
    for (; *words; words++) {
        add_text(out, *words);
        if (cv_json_is_number_text(cv_str_of(*words)))
            cv_buf_printf(out, ",%s", *words);
    }
    cv_buf_adds(out, "]},{\"type\":[\"string\",\"null\"]");
    put_text(out, "pattern", VARIABLE);
    cv_buf_adds(out, "}]");
}

static void write_scalar(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    if (form->words) {
        write_words(form->words, out);
        return;
    }
    put(out, "type", form->pattern ? "[" : "[\"number\",\"boolean\",");
    if (form->json_type)
        cv_buf_printf(out, "\"%s\",", form->json_type);
    cv_buf_adds(out, "\"string\",\"null\"]");
    if (form->pattern)
        put_text(out, "pattern",
                 cv_arena_printf(&catalog->arena, "^(%s)$|%s", form->pattern, VARIABLE));
    if (form->json_type && strcmp(form->json_type, "boolean") != 0)
        put(out, "minimum", "0");
    if (form->only_zero)
        put(out, "maximum", "0");
}

static void write_key(cv_catalog *catalog, const cv_form *owner, const cv_field *field,
                      cv_buf *out) {
    const cv_form *form = cv_form_of_key(catalog, owner, field);
    put_text(put(out, field->name, "{"), "description", field->doc);
    if (field->preset && (field->decode == cv_as_bool || field->decode == cv_as_count))
        put(out, "default", field->preset);
    else
        put_text(out, "default", field->preset);
    if (field->flags & CV_POSITIVE)
        put(out, "exclusiveMinimum", "0");
    write_form(catalog, form, out);
    cv_buf_addc(out, '}');
}

static void write_fields(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    put(out, "properties", "{");
    for (const cv_field *field = form->fields; field->name; field++)
        write_key(catalog, form, field, out);
    for (const cv_field *field = form->shared_fields; field && field->name; field++)
        write_key(catalog, form, field, out);
    cv_buf_adds(out, "},\"additionalProperties\":false,\"required\":[");
    for (const cv_field *field = form->fields; field->name; field++)
        if (field->flags & CV_REQUIRED)
            add_text(out, field->name);
    cv_buf_addc(out, ']');
}

static void write_kinds(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    CV_VEC(const char *) names = {0};
    bool by_type = form->chosen == CV_BY_TYPE, by_key = form->chosen == CV_BY_ONLY_KEY;
    put(out, by_key ? "properties" : by_type ? "allOf" : "anyOf", by_key ? "{" : "[");
    const char *name = NULL;
    size_t index = 0;
    for (const cv_form *kind; (kind = cv_form_next_kind(catalog, form, &index, &name));) {
        CV_PUSH(names, name);
        if (by_key)
            put(out, name, "");
        cv_json_write_comma(out);
        if (by_type)
            cv_buf_printf(out,
                          "{\"if\":{\"properties\":{\"type\":{\"const\":\"%s\"}},"
                          "\"required\":[\"type\"]},\"then\":",
                          name);
        cv_buf_addc(out, '{');
        put_text(out, "description", kind->doc);
        write_form(catalog, kind, out);
        cv_buf_adds(out, by_type ? "}}" : "}");
    }
    cv_buf_adds(out,
                by_key ? "},\"additionalProperties\":false,\"minProperties\":1,\"maxProperties\":1"
                       : "]");
    if (by_type) {
        CV_PUSH(names, NULL);
        put(out, "required", "[\"type\"]");
        write_words(names.at, put(out, "properties", "{\"type\":{"));
        cv_buf_adds(out, "}}");
    }
    free(names.at);
}

static void write_mapping(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    if (form->fields)
        write_fields(catalog, form, out);
    if (form->kind)
        write_kinds(catalog, form, out);
    if (form->map_of)
        put_form(catalog, "additionalProperties", form->map_of, out);
    if (form->key_pattern) {
        put_text(put(out, "propertyNames", "{"), "pattern",
                 cv_arena_printf(&catalog->arena, "^(%s)$", form->key_pattern));
        cv_buf_addc(out, '}');
    }
}

static void write_list(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    put_form(catalog, "items", form->list_of, out);
}

static void write_short_form(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    write_form(catalog, cv_form_of_key(catalog, form, form->fields), out);
}

/* The value's JSON type picks one way to write it, so that a validator's message is about that. */
static void write_ways(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    struct way {
        const char *type;
        void (*write)(cv_catalog *, const cv_form *, cv_buf *);
    } ways[3];
    size_t count = 0;
    if (cv_form_has_mapping(form))
        ways[count++] = (struct way){"object", write_mapping};
    if (form->list_of)
        ways[count++] = (struct way){"array", write_list};
    if (form->has_short_form || form->scalar || form->words)
        ways[count++] = (struct way){NULL, form->has_short_form ? write_short_form : write_scalar};
    for (size_t i = 0; i < count; i++) {
        bool is_last = i + 1 == count;
        if (!is_last)
            cv_buf_printf(put(out, "if", ""), "{\"type\":\"%s\"},\"then\":{", ways[i].type);
        else if (ways[i].type)
            cv_buf_printf(put(out, "type", ""), "[\"%s\",\"null\"]", ways[i].type);
        ways[i].write(catalog, form, out);
        cv_buf_adds(out, is_last ? "" : "},\"else\":{");
    }
    for (; count > 1; count--)
        cv_buf_addc(out, '}');
}

static void define(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    write_ways(catalog, form, form->also ? put(out, "anyOf", "[{") : out);
    if (!form->also)
        return;
    cv_buf_adds(out, "},{");
    write_form(catalog, cv_form_resolve(catalog, form->also, NULL), out);
    cv_buf_adds(out, "}]");
}

static void write_form(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    if (form->fields || form->kind)
        cv_buf_printf(put(out, "$ref", ""), "\"#/definitions/%s\"", cv_form_anchor(catalog, form));
    else
        define(catalog, form, out);
}

void cv_write_schema(cv_catalog *catalog, cv_buf *out) {
    CV_AUTO(cv_buf) compact = {0};
    cv_buf_addc(&compact, '{');
    put_text(&compact, "$schema", "http://json-schema.org/draft-07/schema#");
    put_text(&compact, "title", "culvert " CULVERT_VERSION " pipeline");
    put(&compact, "type", "\"object\"");
    write_mapping(catalog, catalog->sections.at[0], &compact);
    put(&compact, "definitions", "{");
    for (size_t i = 1; i < catalog->sections.count; i++) {
        const cv_form *form = catalog->sections.at[i];
        define(catalog, form, put(&compact, cv_form_anchor(catalog, form), "{"));
        cv_buf_addc(&compact, '}');
    }
    cv_buf_adds(&compact, "}}");
    yyjson_doc *doc =
        cv_allocated(yyjson_read(compact.ptr, compact.len, YYJSON_READ_NUMBER_AS_RAW));
    char *indented = cv_allocated(yyjson_write(doc, YYJSON_WRITE_PRETTY_TWO_SPACES, NULL));
    cv_buf_printf(out, "%s\n", indented);
    free(indented);
    yyjson_doc_free(doc);
}

cv_exit cv_command_schema(cv_log *log, int argc, char **argv) {
    CV_AUTO(cv_catalog) catalog = {0};
    CV_AUTO(cv_buf) text = {0};
    cv_err err;
    bool as_markdown = argc == 2 && !strcmp(argv[1], "--markdown");
    if (argc > 1 && !as_markdown) {
        cv_say(log, CV_LOG_ERROR, "usage: culvert schema [--markdown]");
        return CV_EXIT_USAGE;
    }
    if (!cv_catalog_fill(&catalog, &err))
        return cv_exit_with(log, CV_EXIT_FAILED, &err);
    (as_markdown ? cv_write_reference : cv_write_schema)(&catalog, &text);
    return cv_print(log, cv_buf_str(&text));
}
