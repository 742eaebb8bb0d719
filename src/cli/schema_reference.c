/* culvert schema --markdown: docs/reference.md. */
#include "cli/schema.h"

static const char preface[] =
    "# Reference\n"
    "\n"
    "Every key of a native pipeline. `make reference` writes this page from the tables that read a "
    "pipeline, and `culvert schema` prints the same as a JSON Schema.\n"
    "\n"
    "| Value | Examples |\n"
    "|---|---|\n"
    "| A duration | `500ms`, `30s`, `1h30m`, `7d` |\n"
    "| A size | `1000`, `64KB`, `2MiB` |\n"
    "| A rate | `10/s`, `600/5m` |\n"
    "| Statuses | `404`, `\"408, 5xx\"`, `[200, 204]` |\n"
    "| A [JSONPath](jsonpath.md), and a test | `$.data[*]`, and `@.status == 'done'` |\n"
    "| A [template](templates.md) | `/repos/{{input.name}}` |\n"
    "\n"
    "A key that is null is as if it were absent. `${NAME}` and `${NAME:-default}` can stand in any "
    "value but a script.\n";

static void add_link(cv_catalog *catalog, const char *text, const cv_form *form, cv_buf *out) {
    cv_buf_printf(out, "[%s](#%s)", text, cv_form_anchor(catalog, form));
}

/* Keeps what Markdown would read as a cell's end, emphasis or a tag. */
static void add_plain(const char *text, cv_buf *out) {
    for (; text && *text; text++) {
        if (strchr("|*<\\", *text))
            cv_buf_addc(out, '\\');
        cv_buf_addc(out, *text);
    }
}

static void describe(cv_catalog *catalog, const cv_form *form, cv_buf *out);

static cv_buf *next_way(cv_buf *out, size_t start) {
    cv_buf_adds(out, out->len > start ? ", or " : "");
    return out;
}

/* The ways to write it that its own table of keys or kinds does not show. */
static void describe_ways(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    size_t start = out->len;
    if (form->has_short_form && form->fields)
        cv_buf_printf(out, "just the value of `%s`", form->fields->name);
    if (form->scalar)
        cv_buf_adds(next_way(out, start), form->scalar);
    for (const char *const *word = form->words; word && *word; word++)
        cv_buf_printf(out, "%s`%s`", word == form->words ? "" : word[1] ? ", " : " or ", *word);
    if (form->also)
        describe(catalog, cv_form_resolve(catalog, form->also, NULL), next_way(out, start));
    if (form->map_of) {
        cv_buf_adds(next_way(out, start), "{NAME: ");
        describe(catalog, cv_form_resolve(catalog, form->map_of, NULL), out);
        cv_buf_addc(out, '}');
    }
    if (!form->list_of)
        return;
    CV_AUTO(cv_buf) item = {0};
    describe(catalog, cv_form_resolve(catalog, form->list_of, NULL), &item);
    bool is_said = cv_str_has(cv_str_from(cv_buf_str(out), start), cv_buf_cstr(&item));
    cv_buf_printf(next_way(out, start), is_said ? "a list" : "a list of %s", item.ptr);
}

static void describe(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    size_t start = out->len;
    if (form->fields || form->kind)
        add_link(catalog, form->name, form, out);
    else
        describe_ways(catalog, form, out);
    cv_buf_adds(out, out->len > start ? "" : "any value");
}

static void write_preset(const char *text, cv_buf *out) {
    cv_buf_adds(out, " | `");
    for (; *text; text++)
        cv_buf_printf(out, "%s%c", *text == '|' ? "\\" : "", *text); /* a bar would end the cell */
    cv_buf_adds(out, "` | ");
}

static void write_keys(cv_catalog *catalog, const cv_form *form, const cv_field *fields,
                       cv_buf *out) {
    const char *head = "\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n";
    for (const cv_field *field = fields; field->name; field++) {
        if (field->decode == cv_as_nothing)
            continue;
        cv_buf_printf(out, "%s| `%s` | ", head, field->name);
        describe(catalog, cv_form_of_key(catalog, form, field), out);
        if (field->preset && *field->preset)
            write_preset(field->preset, out);
        else
            cv_buf_adds(out, field->flags & CV_REQUIRED ? " | **required** | " : " | | ");
        add_plain(field->doc, out);
        cv_buf_adds(out, " |\n");
        head = "";
    }
    cv_buf_adds(out, *head ? "\nIt has no keys of its own.\n" : "");
}

static void write_kinds(cv_catalog *catalog, const cv_form *form, cv_buf *out) {
    static const char *const choices[] = {[CV_BY_TYPE] = "A mapping whose `type` is one of:",
                                          [CV_BY_ONLY_KEY] = "A mapping with one of these keys:",
                                          [CV_BY_ITS_KEYS] = "A mapping with the keys of one of:"};
    cv_buf_printf(out, "\n%s\n\n", choices[form->chosen]);
    const char *name = NULL;
    size_t index = 0;
    for (const cv_form *kind; (kind = cv_form_next_kind(catalog, form, &index, &name));) {
        cv_buf_adds(out, "- ");
        if (kind->fields) {
            add_link(catalog, cv_arena_printf(&catalog->arena, "`%s`", name), kind, out);
        } else {
            cv_buf_printf(out, "`%s` (", name);
            describe(catalog, kind, out);
            cv_buf_addc(out, ')');
        }
        cv_buf_adds(out, kind->doc ? ": " : "");
        add_plain(kind->doc, out);
        cv_buf_addc(out, '\n');
    }
    if (form->shared_fields) {
        cv_buf_adds(out, "\nEach also has:\n");
        write_keys(catalog, form, form->shared_fields, out);
    }
}

void cv_write_reference(cv_catalog *catalog, cv_buf *out) {
    cv_buf_adds(out, preface);
    for (size_t i = 0; i < catalog->sections.count; i++) {
        const cv_form *form = catalog->sections.at[i];
        cv_buf_printf(out, "\n## %s\n", form->name);
        CV_AUTO(cv_buf) ways = {0};
        describe_ways(catalog, form, &ways);
        if (form->kind)
            write_kinds(catalog, form, out);
        else
            write_keys(catalog, form, form->fields, out);
        if (ways.len)
            cv_buf_printf(out, "\nOr %s.\n", cv_buf_cstr(&ways));
    }
}
