/* The keys of 'with', held against an operation. */
#include "api/binding.h"
#include "api/reader.h"

/* A name that several places have means the first of them, in the order of cv_api_place. */
static const cv_api_field *find_field(const cv_api_operation *operation,
                                      const cv_api_content *content, cv_str name, size_t only) {
    for (cv_api_place in = CV_API_PATH; in <= CV_API_BODY; in++) {
        cv_api_fields fields = in != CV_API_BODY ? operation->parameters
                               : content         ? content->fields
                                                 : (cv_api_fields){0};
        const cv_api_field *field = cv_api_field_named(fields, in, name);
        if (field && (only == CV_NOT_FOUND || only == in))
            return field;
    }
    return NULL;
}

const cv_api_field *cv_mapping_field(const cv_api_operation *operation,
                                     const cv_api_content *content, const char *key) {
    cv_str name = cv_str_of(key);
    const cv_api_field *field = find_field(operation, content, name, CV_NOT_FOUND);
    size_t place = cv_api_word_index(cv_api_place_names, cv_str_cut(&name, '.'));
    return field || place == CV_NOT_FOUND ? field : find_field(operation, content, name, place);
}

static bool is_file(const cv_api_schema *schema) {
    return schema->type == CV_API_FILE || (schema->items && schema->items->type == CV_API_FILE);
}

static bool takes_files(const cv_api_operation *operation, const cv_api_content *content,
                        const cv_node *with) {
    CV_EACH (entry, with) {
        const cv_api_field *field = cv_mapping_field(operation, content, entry->key);
        if (field && field->in == CV_API_BODY &&
            (is_file(field->schema) || cv_node_get(entry, "file")))
            return true;
    }
    return false;
}

const cv_api_content *cv_arguments_content(const cv_api_operation *operation, const cv_node *with,
                                           cv_str content_type) {
    const cv_api_contents *bodies = &operation->bodies;
    for (const cv_api_content *at = bodies->at; at < bodies->at + bodies->count; at++)
        if (content_type.len ? at->media == cv_api_media_of(content_type)
                             : at->media == CV_MEDIA_MULTIPART && takes_files(operation, at, with))
            return at;
    return bodies->count ? bodies->at : NULL;
}

static bool fail_unknown(const cv_mapping *mapping, const cv_node *entry, cv_err *err) {
    cv_api_fields lists[] = {mapping->operation->parameters,
                             mapping->content ? mapping->content->fields : (cv_api_fields){0}};
    const char **names =
        CV_ARENA_ARRAY(mapping->arena, const char *, lists[0].count + lists[1].count + 1);
    size_t count = 0;
    for (size_t i = 0; i < CV_COUNT(lists); i++)
        for (size_t j = 0; j < lists[i].count; j++)
            names[count++] = lists[i].at[j].name;
    if (mapping->content)
        names[count++] = "body";
    if (!count)
        return cv_fail_at(err, entry->key_pos, "unknown parameter '%s'; %s has none", entry->key,
                          mapping->operation->name);
    return cv_fail_unknown(err, entry->key_pos, "parameter", entry->key, names, count,
                           sizeof *names);
}

static bool compile_value(cv_decoder *d, const cv_node *node, cv_argument *argument, cv_err *err) {
    bool may_be_secret = argument->field.in != CV_API_PATH && !argument->parts &&
                         !cv_template_is_set(&argument->file);
    cv_node *expanded = NULL;
    if (!cv_decode_tree(d, node, CV_TEMPLATE | (may_be_secret ? CV_SECRET_VARIABLES : 0), &expanded,
                        err) ||
        !cv_shape_compile(d->arena, expanded, false, &argument->shape, err))
        return false;
    if (expanded->kind != CV_TEXT)
        return true;
    cv_source source = cv_node_source(expanded);
    const cv_handlebars *template = NULL;
    if (!cv_handlebars_compile(d->arena, &source, &template, err))
        return false;
    if (cv_handlebars_is_lone_path(template))
        argument->lone = template;
    if (!cv_handlebars_is_constant(template))
        return true;
    CV_AUTO(cv_buf) text = {0};
    if (!cv_handlebars_render(template, &(cv_render){0}, &text, err))
        return false;
    argument->constant = CV_ARENA_NEW(d->arena, yyjson_val);
    *argument->constant =
        cv_json_string((cv_str){cv_arena_str(d->arena, cv_buf_str(&text)), text.len});
    return true;
}

/* Only the pipeline can make a value a file: a record's own {"file": …} is data. */
static bool describes_part(const cv_api_schema *schema, const cv_node *node) {
    if (node->kind == CV_LIST)
        return is_file(schema) ||
               (node->child && describes_part(schema->items ? schema->items : schema, node->child));
    return is_file(schema) ||
           (schema->type != CV_API_OBJECT &&
            (cv_node_get(node, "file") || cv_node_get(node, "value") || cv_node_get(node, "json")));
}

static cv_node *as_part(cv_decoder *d, const cv_api_field *field, const cv_node *node) {
    cv_node *part =
        cv_node_copy(d->arena, cv_long_form(d, node, is_file(field->schema) ? "file" : "value"));
    if (field->content_type && !cv_node_get(part, "content_type"))
        cv_api_put_literal(d->arena, part, "content_type", field->content_type);
    return part;
}

static bool compile_parts(cv_decoder *d, const cv_node *node, cv_argument *argument, cv_err *err) {
    cv_node *parts = cv_node_new(d->arena, CV_MAP, CV_STR(""), node->pos);
    cv_node *list = cv_node_put(d->arena, parts, argument->field.name, CV_LIST, NULL);
    if (node->kind != CV_LIST)
        cv_node_add(list, NULL, as_part(d, &argument->field, node));
    CV_EACH (item, node->kind == CV_LIST ? node : NULL)
        cv_node_add(list, NULL, as_part(d, &argument->field, item));
    /* A lone file's path is evaluated too, to tell whether the record has one. */
    const cv_node *path = list->count == 1 ? cv_node_get(list->child, "file") : NULL;
    return cv_as_parts(d, parts, &(cv_field){.flags = CV_SECRET_VARIABLES},
                       (void *)&argument->parts, err) &&
           (!path || compile_value(d, path, argument, err));
}

static bool compile_body(cv_decoder *d, const cv_api_content *content, const cv_node *node,
                         cv_argument *argument, cv_err *err) {
    const cv_node *path =
        node->count == 1 && !cv_api_field_named(content->fields, CV_API_BODY, CV_STR("file"))
            ? cv_node_get(node, "file")
            : NULL;
    if (!path && node->kind == CV_TEXT && content->media == CV_MEDIA_BINARY &&
        (content->schema->type == CV_API_FILE || content->schema->type == CV_API_ANY))
        path = node;
    if (path)
        argument->field.schema = &cv_api_anything;
    return (!path || cv_as_template(d, path, &(cv_field){0}, &argument->file, err)) &&
           compile_value(d, path ? path : node, argument, err);
}

cv_argument *cv_arguments_add(cv_mapping *mapping, cv_api_field field) {
    cv_table_put(mapping->places, cv_api_field_key(field.in, cv_str_of(field.name)),
                 mapping->count);
    mapping->arguments[mapping->count] = (cv_argument){field};
    return &mapping->arguments[mapping->count++];
}

const cv_argument *cv_arguments_find(const cv_mapping *mapping, cv_api_place in, cv_str name) {
    const uint64_t *place = cv_table_find(mapping->places, cv_api_field_key(in, name));
    return place ? &mapping->arguments[*place] : NULL;
}

static bool add_argument(cv_decoder *d, cv_mapping *mapping, const cv_node *entry, cv_err *err) {
    const cv_api_content *content = mapping->content;
    const cv_api_field *known = cv_mapping_field(mapping->operation, content, entry->key);
    bool is_whole = !known && content && strcmp(entry->key, "body") == 0;
    if (!known && !is_whole && !(content && cv_str_starts(cv_str_of(entry->key), "body.")))
        return fail_unknown(mapping, entry, err);
    cv_api_field field =
        known ? *known
              : cv_api_field_new(entry->key + (is_whole ? 0 : strlen("body.")), CV_API_BODY);
    if (!is_whole && cv_arguments_find(mapping, field.in, cv_str_of(field.name)))
        return cv_fail_at(err, entry->key_pos, "'%s' is given twice", field.name);
    cv_argument *argument =
        is_whole ? &mapping->arguments[mapping->count++] : cv_arguments_add(mapping, field);
    argument->node = entry;
    if (is_whole) {
        mapping->whole_body = argument;
        argument->field = field;
        argument->field.required = true;
        argument->field.schema = content->schema;
        return compile_body(d, content, entry, argument, err) || cv_wrap(err, "body");
    }
    if (content && argument->field.in == CV_API_BODY && content->media == CV_MEDIA_MULTIPART &&
        describes_part(argument->field.schema, entry))
        return compile_parts(d, entry, argument, err);
    return compile_value(d, entry, argument, err) || cv_wrap(err, "%s", entry->key);
}

bool cv_arguments_compile(cv_decoder *d, cv_mapping *mapping, const cv_node *with, cv_err *err) {
    size_t most = mapping->operation->parameters.count + (with ? with->count : 0) +
                  (mapping->content ? mapping->content->fields.count : 0);
    mapping->arguments = CV_ARENA_ARRAY(d->arena, cv_argument, most);
    mapping->members = CV_ARENA_ARRAY(d->arena, cv_api_member, most);
    mapping->places = cv_api_table_new(d->arena);
    CV_EACH (entry, with)
        if (entry->kind != CV_NULL && !add_argument(d, mapping, entry, err))
            return false;
    for (const cv_argument *at = mapping->arguments; at < mapping->arguments + mapping->count; at++)
        if (mapping->whole_body && at != mapping->whole_body && at->field.in == CV_API_BODY)
            return cv_fail_at(err, at->node->key_pos,
                              "'%s' is a part of 'body', which is given whole", at->node->key);
    return true;
}
