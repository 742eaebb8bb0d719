/* The graph step: makes nodes and relations of each item, as the change events that Drasi takes. */
#include "lang/handlebars/shape.h"
#include "step/step.h"

typedef enum { NODE, RELATION } element_type;
typedef enum { UPDATE, INSERT, DELETE } operation;
typedef enum { KEEP, SHORTEST } number_style;

static const char *const type_names[] = {"node", "relation", NULL};
static const char *const operation_names[] = {"update", "insert", "delete", NULL};
static const char *const number_style_names[] = {"keep", "shortest", NULL};

typedef struct {
    const cv_handlebars **at;
    size_t count;
} templates;

typedef struct {
    element_type type;
    operation operation;
    const cv_handlebars *id, *from, *to;
    templates labels;
    const cv_node *properties;

    cv_pos pos;
    cv_str opening; /* the JSON before the id */
    const cv_shape *shape;
    bool labels_vary;
    /* Made once, or for each item if the labels vary. */
    cv_buf labels_json;
    bool wanted;
} element;

typedef struct {
    element *at;
    size_t count;
} elements;

typedef struct {
    elements elements;
    const char *source_id;
    number_style numbers;
    cv_texts kept_labels[2]; /* by element_type */

    yyjson_val source_id_value;
    bool with_response;
    cv_buf label;
} graph;

static bool as_template(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                        cv_err *err) {
    cv_source source;
    return cv_decode_scalar(d, node, CV_TEMPLATE, &source, err) &&
           cv_handlebars_compile(d->arena, &source, out, err);
}
CV_TAKES(as_template, .scalar = "Handlebars text");

static bool as_templates(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                         cv_err *err) {
    templates *list = out;
    *list = (templates){CV_ARENA_ARRAY(d->arena, const cv_handlebars *, node->count + 1)};
    if (node->kind != CV_LIST)
        return as_template(d, node, field, (void *)&list->at[list->count++], err);
    CV_EACH (item, node)
        if (!as_template(d, item, field, (void *)&list->at[list->count++], err))
            return false;
    return list->count || cv_fail_at(err, node->pos, "it is empty; give at least one");
}
CV_TAKES(as_templates, .scalar = "Handlebars text", .list_of = CV_LIKE(as_template));

static const cv_field element_fields[] = {
    {"type", cv_as_choice, offsetof(element, type), "What the element is", NULL, CV_REQUIRED,
     type_names},
    {"operation", cv_as_choice, offsetof(element, operation), "What to do with it", "update", 0,
     operation_names},
    {"id", as_template, offsetof(element, id), "A template for its id", NULL, CV_REQUIRED},
    {"labels", as_templates, offsetof(element, labels), "Templates for its labels", NULL,
     CV_REQUIRED},
    {"from", as_template, offsetof(element, from), "The id of the node where a relation starts"},
    {"to", as_template, offsetof(element, to), "The id of the node where a relation ends"},
    {"properties", cv_as_tree, offsetof(element, properties), "A mapping whose texts are templates",
     NULL, CV_TEMPLATE},
    {0},
};

static void drop_buf(void *buf) {
    cv_buf_drop(buf);
}

static bool decode_element(cv_decoder *d, const cv_node *node, element *e, cv_err *err) {
    cv_arena_defer(d->arena, drop_buf, &e->labels_json);
    e->pos = node->pos;
    if (!cv_decode(d, node, element_fields, e, err)) {
        err->pos = err->pos.line ? err->pos : node->pos;
        return false;
    }
    for (size_t i = 0; i < e->labels.count; i++)
        e->labels_vary |= !cv_handlebars_is_constant(e->labels.at[i]);
    e->opening = CV_STR("{\"operation\":\"delete\",\"id\":");
    if (e->operation == DELETE)
        return true;
    e->opening = cv_str_of(
        cv_arena_printf(d->arena, "{\"operation\":\"%s\",\"element\":{\"type\":\"%s\",\"id\":",
                        operation_names[e->operation], type_names[e->type]));
    if (e->type == RELATION && (!e->from || !e->to))
        return cv_fail_at(err, node->pos, "a relation needs '%s'", e->from ? "to" : "from");
    const cv_node *properties = e->properties ? e->properties : &(cv_node){.kind = CV_MAP};
    return (cv_expect(properties, CV_MAP, err) &&
            cv_shape_compile(d->arena, properties, true, &e->shape, err)) ||
           cv_wrap(err, "properties");
}

static bool as_elements(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                        cv_err *err) {
    if (!cv_expect(node, CV_LIST, err))
        return false;
    elements *list = out;
    *list = (elements){CV_ARENA_ARRAY(d->arena, element, node->count)};
    CV_EACH (item, node)
        if (!decode_element(d, item, &list->at[list->count++], err))
            return false;
    return list->count || cv_fail_at(err, node->pos, "it is empty; give at least one element");
}
CV_TAKES(as_elements, .list_of = CV_FORM("graph element", .fields = element_fields));

static const cv_field graph_fields[] = {
    {"elements", as_elements, offsetof(graph, elements), "The nodes and relations of each item",
     NULL, CV_REQUIRED, element_fields},
    {"source_id", cv_as_text, offsetof(graph, source_id), "What {{source_id}} gives", "culvert"},
    {"numbers", cv_as_choice, offsetof(graph, numbers), "Whether 2.50 in a text is 2.50 or 2.5",
     "keep", 0, number_style_names},
    {"node_labels", cv_as_texts, offsetof(graph, kept_labels[NODE]),
     "Keeps only the nodes that have one of these labels"},
    {"relation_labels", cv_as_texts, offsetof(graph, kept_labels[RELATION]),
     "Keeps only the relations that have one of these labels"},
    {0},
};

static bool is_listed(cv_texts labels, cv_str label) {
    for (size_t i = 0; i < labels.count; i++)
        if (cv_str_is(label, labels.at[i]))
            return true;
    return false;
}

static bool render_labels(graph *g, element *e, const cv_render *render, cv_err *err) {
    cv_texts kept = g->kept_labels[e->type];
    e->wanted = kept.count == 0;
    cv_buf_set(&e->labels_json, CV_STR(",\"labels\":["));
    for (size_t i = 0; i < e->labels.count; i++) {
        g->label.len = 0;
        if (!cv_handlebars_render(e->labels.at[i], render, &g->label, err))
            return cv_wrap(err, "labels");
        if (g->label.len == 0)
            continue;
        e->wanted = e->wanted || is_listed(kept, cv_buf_str(&g->label));
        cv_json_write_comma(&e->labels_json);
        cv_json_write_string(&e->labels_json, cv_buf_str(&g->label));
    }
    cv_buf_addc(&e->labels_json, ']');
    return true;
}

static bool compile(cv_decoder *d, const cv_node *node, void **step, cv_err *err) {
    graph *g = *step = CV_ARENA_NEW(d->arena, graph);
    cv_arena_defer(d->arena, drop_buf, &g->label);
    cv_node list = *node, settings = {.kind = CV_MAP, .child = &list, .count = 1};
    list.key = "elements";
    list.written_as = NULL;
    list.next = NULL;
    if (!cv_decode(d, node->kind == CV_LIST ? &settings : node, graph_fields, g, err))
        return false;
    g->source_id_value = cv_json_string(cv_str_of(g->source_id));
    g->with_response = cv_mentions_response(node);
    for (element *e = g->elements.at; e < g->elements.at + g->elements.count; e++)
        if (!e->labels_vary && !render_labels(g, e, &(cv_render){0}, err))
            return false;
    return true;
}

/* An id that is empty, or that holds the text of an object, would merge unrelated elements. */
static bool write_id(const element *e, const char *key, const cv_handlebars *template,
                     const cv_render *render, cv_buf *out, cv_err *err) {
    size_t start = out->len;
    if (!cv_handlebars_render_json(template, render, out, err))
        return cv_wrap(err, "%s", key);
    cv_str id = {out->ptr + start, out->len - start};
    if (cv_str_is(id, "\"\""))
        return cv_fail_at(err, e->pos, "the %s's '%s' is empty", type_names[e->type], key);
    if (memchr(id.ptr, '[', id.len) && cv_str_has(id, "[object]"))
        return cv_fail_at(err, e->pos, "the %s's '%s' is %.*s: its template names an object",
                          type_names[e->type], key, CV_FMT(id));
    return true;
}

static bool write_ends(const element *e, const cv_render *render, cv_buf *out, cv_err *err) {
    cv_buf_adds(out, ",\"from\":");
    if (!write_id(e, "from", e->from, render, out, err))
        return false;
    cv_buf_adds(out, ",\"to\":");
    return write_id(e, "to", e->to, render, out, err);
}

static bool write_element(const element *e, const cv_render *render, cv_buf *out, cv_err *err) {
    cv_buf_add(out, e->opening);
    if (!write_id(e, "id", e->id, render, out, err))
        return false;
    cv_buf_add(out, cv_buf_str(&e->labels_json));
    if (e->operation != DELETE) {
        if (e->type == RELATION && !write_ends(e, render, out, err))
            return false;
        cv_buf_adds(out, ",\"properties\":");
        if (!cv_shape_render(e->shape, render, out, err))
            return cv_wrap(err, "properties");
        cv_buf_addc(out, '}');
    }
    cv_buf_addc(out, '}');
    return true;
}

static bool emit_element(graph *g, element *e, const cv_render *render, cv_emitter *out,
                         cv_err *err) {
    if (e->labels_vary && !render_labels(g, e, render, err))
        return false;
    if (!e->wanted)
        return true;
    if (!write_element(e, render, cv_emit_begin(out), err))
        return false;
    cv_emit_end(out);
    return true;
}

static bool apply(void *step, const cv_scope *scope, cv_emitter *out, cv_err *err) {
    graph *g = step;
    cv_scope_context context;
    cv_scope_bind(scope, g->with_response, &context);
    context.bindings[context.render.binding_count++] =
        (cv_binding){CV_STR("source_id"), &g->source_id_value};
    context.render.shortest_numbers = g->numbers == SHORTEST;
    bool whole = true;
    cv_err later_fault;
    for (element *e = g->elements.at; e < g->elements.at + g->elements.count; e++)
        whole &= emit_element(g, e, &context.render, out, whole ? err : &later_fault);
    return whole;
}

const cv_step_type cv_graph_step = {
    .name = "graph",
    .doc = "Makes nodes and relations of each item: a list of elements, or these settings",
    .fields = graph_fields,
    .emits = CV_EMITS_GRAPH,
    .takes = {.has_short_form = true},
    .compile = compile,
    .apply = apply,
};
