/* Renders a compiled template. */
#include "lang/handlebars/syntax.h"

typedef struct {
    size_t index, count;
    yyjson_val *key; /* NULL in an array */
    cv_json_count number;
} loop;

/* The inside of a 'with' or 'each'. NULL is the top level. */
typedef struct frame {
    const struct frame *outer;
    const hb_node *block;
    yyjson_val *value;
    loop *loop; /* the nearest 'each' */
} frame;

typedef struct {
    const cv_handlebars *template;
    const cv_render *render;
    cv_buf *out;
    cv_err *err;
    size_t most_bytes, rounds;
    bool may_need_escapes; /* as a JSON string */
    cv_json context;       /* the bindings as one object, made only for {{this}} at the top level */
    hb_members members;
} renderer;

static const yyjson_val truths[] = {{YYJSON_TYPE_BOOL | YYJSON_SUBTYPE_FALSE},
                                    {YYJSON_TYPE_BOOL | YYJSON_SUBTYPE_TRUE}};

static cv_pos place_of(const renderer *r, const hb_expression *expression) {
    return cv_source_pos(&r->template->source, expression->offset);
}

yyjson_val *cv_hb_child(yyjson_val *parent, const hb_segment *segment) {
    return yyjson_is_arr(parent) ? yyjson_arr_get(parent, segment->index)
                                 : cv_json_get(parent, segment->name);
}

yyjson_val *cv_hb_top(const cv_render *render, const hb_segment *segment) {
    if (render->root)
        return cv_hb_child(render->root, segment);
    for (size_t i = 0; i < render->binding_count; i++)
        if (cv_hb_same_name(render->bindings[i].name, segment->name))
            return render->bindings[i].value;
    return NULL;
}

static bool whole_context(renderer *r, yyjson_val **out) {
    if (!r->render->root && !r->context.root && r->render->binding_count) {
        CV_AUTO(cv_buf) text = {0};
        cv_buf_addc(&text, '{');
        for (size_t i = 0; i < r->render->binding_count; i++) {
            if (r->render->bindings[i].value) {
                cv_json_write_key(&text, r->render->bindings[i].name);
                cv_json_write(&text, r->render->bindings[i].value);
            }
        }
        cv_buf_addc(&text, '}');
        if (!cv_json_parse(&r->context, cv_buf_str(&text), r->err))
            return false;
    }
    *out = r->render->root ? r->render->root : r->context.root;
    return true;
}

static yyjson_val *index_of(loop *each) {
    return cv_json_count_of(each->index, &each->number);
}

static yyjson_val *loop_variable(const frame *f, const hb_expression *path) {
    for (size_t i = 0; f && i < path->ups; i++)
        f = f->outer;
    if (!f || !f->loop || path->count != 1)
        return NULL;
    cv_str name = path->segments->name;
    if (cv_str_is(name, "first"))
        return (yyjson_val *)&truths[f->loop->index == 0];
    if (cv_str_is(name, "last"))
        return (yyjson_val *)&truths[f->loop->index + 1 == f->loop->count];
    if (cv_str_is(name, "index"))
        return index_of(f->loop);
    return cv_str_is(name, "key") ? f->loop->key : NULL;
}

static yyjson_val *block_parameter(const frame *f, cv_str name) {
    for (; f && name.len; f = f->outer) {
        if (cv_str_eq(name, f->block->value_name))
            return f->value;
        if (f->block->kind == HB_EACH && cv_str_eq(name, f->block->key_name))
            return f->loop->key ? f->loop->key : index_of(f->loop);
    }
    return NULL;
}

/* As upstream, a path that climbs past the top level stays where it is. */
static const frame *climb(const frame *start, size_t ups) {
    const frame *f = start;
    for (; ups && f; ups--)
        f = f->outer;
    return ups ? start : f;
}

static bool follow(renderer *r, const hb_expression *path, size_t from, yyjson_val *value,
                   yyjson_val **out) {
    for (const hb_segment *at = path->segments + from; from < path->count; from++, at++) {
        if (yyjson_is_arr(value) && at->index == CV_NOT_FOUND)
            return cv_fail_at(r->err, place_of(r, path), "'%.*s' is not an index of an array%s",
                              CV_FMT(at->name),
                              cv_str_is(at->name, "length") ? "; use the helper 'len'" : "");
        value = at->found   ? *at->found
                : r->rounds ? cv_hb_member(&r->members, value, at->name, at->index)
                            : cv_hb_child(value, at);
    }
    *out = value;
    return true;
}

static bool evaluate_path(renderer *r, const frame *f, const hb_expression *path,
                          yyjson_val **out) {
    yyjson_val *named = path->count ? block_parameter(f, path->segments->name) : NULL;
    if (named)
        return follow(r, path, 1, named, out);
    f = climb(f, path->ups);
    if (f || r->render->root)
        return follow(r, path, 0, f ? f->value : r->render->root, out);
    if (!path->count)
        return whole_context(r, out);
    return follow(r, path, 1, cv_hb_top(r->render, path->segments), out);
}

static bool evaluate(renderer *r, const frame *f, const hb_expression *expression,
                     yyjson_val **out);

static bool evaluate_call(renderer *r, const frame *f, const hb_expression *expression,
                          yyjson_val **out) {
    cv_helper_call *call = expression->call;
    yyjson_val **slot = call->args;
    for (const hb_expression *argument = expression->arguments; argument; argument = argument->next)
        if (!evaluate(r, f, argument, slot++))
            return false;
    call->members = &r->members;
    call->text.len = 0;
    call->made = (yyjson_val){0};
    call->result = &call->made;
    if (!expression->helper->call(call, r->err) ||
        (call->text.len > CV_HANDLEBARS_MAX_BYTES &&
         !cv_fail(r->err, "its text is longer than the limit of %zu MiB",
                  CV_HANDLEBARS_MAX_BYTES / CV_MIB))) {
        r->err->pos = place_of(r, expression);
        return cv_wrap(r->err, "%s", expression->helper->name);
    }
    if (!call->made.tag)
        call->made = cv_json_string(cv_buf_str(&call->text));
    *out = call->result;
    return true;
}

static bool evaluate(renderer *r, const frame *f, const hb_expression *expression,
                     yyjson_val **out) {
    switch (expression->kind) {
    case HB_PATH:
        return evaluate_path(r, f, expression, out);
    case HB_ROOT_PATH:
        return evaluate_path(r, NULL, expression, out);
    case HB_CALL:
        return evaluate_call(r, f, expression, out);
    case HB_LOOP_VARIABLE:
        *out = loop_variable(f, expression);
        return true;
    default:
        *out = expression->literal;
        return true;
    }
}

static bool render_nodes(renderer *r, const frame *f, const hb_node *node);

static bool render_value(renderer *r, const hb_node *node, yyjson_val *value) {
    const cv_render *render = r->render;
    r->may_need_escapes |= render->escape || yyjson_is_ctn(value) ||
                           (yyjson_is_str(value) && !cv_json_is_plain_string(value));
    if (!render->escape || node->verbatim) {
        cv_handlebars_write(value, render->shortest_numbers, r->out);
        return true;
    }
    cv_buf *text = r->template->scratch;
    text->len = 0;
    cv_handlebars_write(value, render->shortest_numbers, text);
    return render->escape(render->escape_context, cv_buf_str(text), r->out, r->err);
}

static bool render_condition(renderer *r, const frame *f, const hb_node *block, yyjson_val *value) {
    yyjson_val *include_zero = NULL;
    if (block->include_zero && !evaluate(r, f, block->include_zero, &include_zero))
        return false;
    bool holds =
        cv_handlebars_is_true(value) || (yyjson_is_true(include_zero) && cv_json_is_number(value));
    return render_nodes(r, f, holds == (block->kind == HB_IF) ? block->body : block->inverse);
}

static bool render_each(renderer *r, const frame *f, const hb_node *block, yyjson_val *items) {
    loop each = {.count = yyjson_is_ctn(items) ? yyjson_get_len(items) : 0};
    if (!each.count)
        return render_nodes(r, f, block->inverse);
    r->rounds += each.count;
    if (r->rounds > CV_HANDLEBARS_MAX_ROUNDS)
        return cv_fail_at(r->err, r->template->source.start,
                          "'each' has passed the limit of %d rounds", CV_HANDLEBARS_MAX_ROUNDS);
    frame inner = {f, block, unsafe_yyjson_get_first(items), &each};
    for (; each.index < each.count; each.index++) {
        if (yyjson_is_obj(items))
            each.key = inner.value++;
        if (!render_nodes(r, &inner, block->body))
            return false;
        inner.value = unsafe_yyjson_get_next(inner.value);
    }
    return true;
}

static bool render_node(renderer *r, const frame *f, const hb_node *node) {
    yyjson_val *value = NULL;
    if (node->value && !evaluate(r, f, node->value, &value))
        return false;
    switch (node->kind) {
    case HB_TEXT:
        cv_buf_add(r->out, node->text);
        r->may_need_escapes |= node->needs_escapes;
        return true;
    case HB_VALUE:
        return render_value(r, node, value);
    case HB_EACH:
        return render_each(r, f, node, value);
    case HB_WITH:
        if (!cv_handlebars_is_true(value))
            return render_nodes(r, f, node->inverse);
        return render_nodes(r, &(frame){f, node, value, f ? f->loop : NULL}, node->body);
    case HB_RAW:
        return render_nodes(r, f, node->body);
    default:
        return render_condition(r, f, node, value);
    }
}

static bool render_nodes(renderer *r, const frame *f, const hb_node *node) {
    for (; node; node = node->next) {
        if (!render_node(r, f, node))
            return false;
        if (r->out->len > r->most_bytes)
            return cv_fail_at(r->err, r->template->source.start,
                              "the template's text is longer than the limit of %zu MiB",
                              CV_HANDLEBARS_MAX_BYTES / CV_MIB);
    }
    return true;
}

static bool render_all(renderer *r) {
    r->most_bytes = r->out->len + CV_HANDLEBARS_MAX_BYTES;
    bool rendered = render_nodes(r, NULL, r->template->body);
    if (r->context.pool.ptr)
        cv_json_drop(&r->context);
    if (r->members.walks.count)
        cv_hb_members_drop(&r->members);
    return rendered;
}

bool cv_handlebars_render(const cv_handlebars *template, const cv_render *render, cv_buf *out,
                          cv_err *err) {
    return render_all(&(renderer){template, render, out, err});
}

/* Most text needs no escapes, so it is rendered in place and moved only if it may. */
bool cv_handlebars_render_json(const cv_handlebars *template, const cv_render *render, cv_buf *out,
                               cv_err *err) {
    size_t start = out->len;
    cv_buf_addc(out, '"');
    renderer r = {template, render, out, err};
    if (!render_all(&r))
        return false;
    if (!r.may_need_escapes) {
        cv_buf_addc(out, '"');
        return true;
    }
    cv_buf_set(template->scratch, cv_str_from(cv_buf_str(out), start + 1));
    out->len = start;
    cv_json_write_string(out, cv_buf_str(template->scratch));
    return true;
}

yyjson_val *cv_handlebars_lone_value(const cv_handlebars *template, const cv_render *render) {
    if (!template->dotted)
        return NULL;
    const hb_expression *path = template->lone;
    yyjson_val *value = cv_hb_top(render, path->segments);
    for (size_t i = 1; i < path->count; i++)
        value = cv_hb_child(value, &path->segments[i]);
    return value;
}
