/* A shape compiles to runs of constant JSON with a template after each. Its lone paths form one
 * tree, so that each object of a record is walked once, however many of its fields are wanted. */
#include "lang/handlebars/shape.h"

#include "lang/handlebars/syntax.h"

enum {
    BUCKETS = 128,
    CHUNK = 32, /* constants are padded to this, as a copy of a fixed size is one instruction */
};

typedef struct branch branch;
struct branch {
    hb_segment segment;
    yyjson_val *value; /* in the record at hand */
    size_t count;
    branch *children, *sibling;
    branch **buckets, *next_in_bucket; /* the children again, by name */
};

typedef struct piece {
    cv_str before;
    const cv_handlebars *template;
    const branch *path; /* if it is a lone one */
    struct piece *next;
} piece;

struct cv_shape {
    piece *pieces;
    cv_str after;
    branch *paths;
    bool empty_is_null;
};

typedef struct {
    cv_arena *arena;
    cv_shape *shape;
    piece **tail;
    cv_buf constant;
} compiler;

static size_t bucket_of(cv_str name) {
    return name.len ? (name.len * 11 + (unsigned char)name.ptr[0]) % BUCKETS : 0;
}

/* Names are short, so two overlapping words compare most of them without a call. */
static inline bool is_same_name(cv_str a, cv_str b) {
    size_t len = a.len;
    if (len != b.len)
        return false;
    if (len >= 8 && len <= 16)
        return !memcmp(a.ptr, b.ptr, 8) && !memcmp(a.ptr + len - 8, b.ptr + len - 8, 8);
    if (len >= 4 && len <= 8)
        return !memcmp(a.ptr, b.ptr, 4) && !memcmp(a.ptr + len - 4, b.ptr + len - 4, 4);
    return len == 2 ? !memcmp(a.ptr, b.ptr, 2) : cv_str_eq(a, b);
}

__attribute__((always_inline)) static inline branch *find_child(const branch *parent, cv_str name) {
    branch *child = parent->buckets[bucket_of(name)];
    while (child && !is_same_name(child->segment.name, name))
        child = child->next_in_bucket;
    return child;
}

static branch *add_child(cv_arena *arena, branch *parent, hb_segment segment) {
    if (!parent->buckets)
        parent->buckets = CV_ARENA_ARRAY(arena, branch *, BUCKETS);
    branch *child = find_child(parent, segment.name);
    if (child)
        return child;
    branch **bucket = &parent->buckets[bucket_of(segment.name)];
    child = CV_ARENA_NEW(arena, branch);
    *child = (branch){segment, .sibling = parent->children, .next_in_bucket = *bucket};
    parent->children = *bucket = child;
    parent->count++;
    return child;
}

static cv_str take_constant(compiler *c) {
    cv_str text = cv_buf_str(&c->constant);
    text.ptr = memcpy(cv_arena_alloc(c->arena, text.len + CHUNK), text.ptr, text.len);
    c->constant.len = 0;
    return text;
}

static bool render_text(const cv_shape *shape, const cv_handlebars *template,
                        const cv_render *render, cv_buf *out, cv_err *err) {
    size_t start = out->len;
    if (!cv_handlebars_render_json(template, render, out, err))
        return false;
    if (shape->empty_is_null && out->len - start == CV_STR("\"\"").len) {
        out->len = start;
        cv_json_write(out, NULL);
    }
    return true;
}

/* Drasi's rules, which empty_is_null selects, keep the type only for names and dots. */
static const branch *add_path(compiler *c, const cv_handlebars *template) {
    const hb_expression *path = template->lone;
    if (!path || (c->shape->empty_is_null && !template->dotted) || path->count > CV_JSON_MAX_DEPTH)
        return NULL;
    branch *end = c->shape->paths;
    for (size_t i = 0; i < path->count; i++)
        end = add_child(c->arena, end, path->segments[i]);
    return end;
}

static bool compile_text(compiler *c, const cv_node *node, cv_err *err) {
    cv_source source = cv_node_source(node);
    const cv_handlebars *template;
    if (!cv_handlebars_compile(c->arena, &source, &template, err))
        return false;
    if (cv_handlebars_is_constant(template))
        return render_text(c->shape, template, &(cv_render){0}, &c->constant, err);
    *c->tail = CV_ARENA_NEW(c->arena, piece);
    **c->tail = (piece){take_constant(c), template, add_path(c, template)};
    c->tail = &(*c->tail)->next;
    return true;
}

static bool compile_node(compiler *c, const cv_node *node, cv_err *err) {
    if (node->kind == CV_TEXT)
        return compile_text(c, node, err);
    if (!node->child) {
        cv_node_write_json(node, &c->constant);
        return true;
    }
    bool is_map = node->kind == CV_MAP;
    cv_buf_addc(&c->constant, is_map ? '{' : '[');
    CV_EACH (child, node) {
        if (child != node->child)
            cv_buf_addc(&c->constant, ',');
        if (is_map) {
            cv_json_write_string(&c->constant, cv_str_of(child->key));
            cv_buf_addc(&c->constant, ':');
        }
        if (!compile_node(c, child, err))
            return is_map && cv_wrap(err, "%s", child->key);
    }
    cv_buf_addc(&c->constant, is_map ? '}' : ']');
    return true;
}

bool cv_shape_compile(cv_arena *arena, const cv_node *node, bool empty_is_null,
                      const cv_shape **out, cv_err *err) {
    cv_shape *shape = CV_ARENA_NEW(arena, cv_shape);
    *shape = (cv_shape){.paths = CV_ARENA_NEW(arena, branch), .empty_is_null = empty_is_null};
    compiler c = {arena, shape, &shape->pieces};
    bool compiled = compile_node(&c, node, err);
    shape->after = take_constant(&c);
    cv_buf_drop(&c.constant);
    if (compiled)
        *out = shape;
    return compiled;
}

static void find_members(const branch *parent) {
    size_t wanted = parent->count;
    yyjson_val *key = unsafe_yyjson_get_first(parent->value);
    for (size_t left = unsafe_yyjson_get_len(parent->value); left; left--) {
        branch *child = find_child(parent, (cv_str){key->uni.str, unsafe_yyjson_get_len(key)});
        if (child && !child->value) {
            child->value = key + 1;
            if (--wanted == 0)
                return;
        }
        key = unsafe_yyjson_get_next(key + 1);
    }
}

/* Gives each branch below parent its value. */
static void find_values(const branch *parent) {
    bool is_array = yyjson_is_arr(parent->value);
    for (branch *child = parent->children; child; child = child->sibling)
        child->value = is_array ? cv_hb_child(parent->value, &child->segment) : NULL;
    if (yyjson_is_obj(parent->value))
        find_members(parent);
    for (branch *child = parent->children; child; child = child->sibling)
        if (child->children)
            find_values(child);
}

static inline void add_constant(cv_buf *out, cv_str text) {
    char *at = cv_buf_reserve(out, text.len + CHUNK);
    if (text.len <= CHUNK)
        memcpy(at, text.ptr, CHUNK);
    else
        memcpy(at, text.ptr, text.len);
    out->len += text.len;
}

/* Numbers and strings without escapes, which most fields are, are copied as they stand. */
static inline void add_value(cv_buf *out, yyjson_val *value) {
    bool quoted = yyjson_get_tag(value) == (YYJSON_TYPE_STR | YYJSON_SUBTYPE_NOESC);
    if (!quoted && !cv_json_is_number(value)) {
        cv_json_write(out, value);
        return;
    }
    size_t len = unsafe_yyjson_get_len(value);
    char *at = cv_buf_reserve(out, len + 2);
    at[0] = at[len + 1] = '"';
    memcpy(at + quoted, value->uni.str, len);
    out->len += quoted ? len + 2 : len;
}

bool cv_shape_render(const cv_shape *shape, const cv_render *render, cv_buf *out, cv_err *err) {
    for (branch *top = shape->paths->children; top; top = top->sibling) {
        top->value = cv_hb_top(render, &top->segment);
        if (top->children)
            find_values(top);
    }
    size_t most_bytes = out->len + CV_RECORD_MAX_BYTES;
    for (const piece *p = shape->pieces; p; p = p->next) {
        add_constant(out, p->before);
        if (p->path && (p->path->value || !shape->empty_is_null))
            add_value(out, p->path->value);
        else if (!render_text(shape, p->template, render, out, err))
            return false;
        if (out->len > most_bytes)
            return cv_fail_at(err, p->template->source.start,
                              "the record is larger than the limit of %zu MiB",
                              CV_RECORD_MAX_BYTES / CV_MIB);
    }
    add_constant(out, shape->after);
    return true;
}
