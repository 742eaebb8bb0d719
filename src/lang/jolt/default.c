/* default: fills in what is missing or null. */
#include "lang/jolt/path.h"

typedef struct {
    cv_str name;
    size_t index; /* the name as one, or CV_NOT_FOUND */
} choice;

/* One key of the spec, or the spec as a whole. */
typedef struct filler {
    enum { LITERAL, ALTERNATIVES, STAR } kind; /* in the order that they run */
    cv_str key;
    size_t place; /* in the spec */
    choice *choices;
    size_t choice_count;
    yyjson_val *constant; /* or else: */
    struct filler *below;
    size_t count;
    bool is_list;
    size_t list_size;              /* that the literals below need */
    const cv_node *first_name_key; /* the first key below that is no index */
} filler;

static bool read_choices(jolt_compiler *c, cv_str key, filler *out) {
    out->kind = cv_str_has(key, "*") ? STAR : cv_str_has(key, "|") ? ALTERNATIVES : LITERAL;
    if (out->kind == STAR)
        return key.len == 1 || jolt_refuse(c, "'*' must be a key on its own");
    size_t most = 1;
    for (size_t i = 0; i < key.len; i++)
        most += key.ptr[i] == '|';
    out->choices = CV_ARENA_ARRAY(c->arena, choice, most);
    do {
        choice *next = &out->choices[out->choice_count++];
        *next = (choice){cv_str_cut(&key, '|'), CV_NOT_FOUND};
        cv_jolt_read_index(next->name, &next->index);
    } while (key.len);
    return true;
}

static int compare_fillers(const void *left, const void *right) {
    const filler *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->choice_count != b->choice_count)
        return a->choice_count < b->choice_count ? -1 : 1;
    int order = a->kind == ALTERNATIVES ? cv_jolt_compare_text(a->key, b->key) : 0;
    return order ? order : a->place < b->place ? -1 : 1;
}

static void note_indexes(const cv_node *entry, const filler *child, filler *parent) {
    for (size_t i = 0; i < child->choice_count; i++) {
        size_t index = child->choices[i].index;
        if (index != CV_NOT_FOUND && child->kind == LITERAL)
            parent->list_size = CV_MAX(parent->list_size, index + 1);
        if (index == CV_NOT_FOUND && !parent->first_name_key)
            parent->first_name_key = entry;
    }
}

static bool read_value(jolt_compiler *c, const cv_node *node, filler *out) {
    if (node->kind != CV_MAP)
        return cv_jolt_constant(c, node, &out->constant);
    out->below = CV_ARENA_ARRAY(c->arena, filler, node->count);
    CV_EACH (entry, node) {
        filler *child = &out->below[out->count];
        *child = (filler){.key = cv_str_of(entry->key), .place = out->count++};
        child->is_list = cv_str_ends(child->key, "[]");
        child->key.len -= child->is_list ? 2 : 0;
        c->pos = entry->key_pos;
        if (!read_choices(c, child->key, child) || !read_value(c, entry, child))
            return false;
        note_indexes(entry, child, out);
    }
    qsort(out->below, out->count, sizeof *out->below, compare_fillers);
    const cv_node *name = out->first_name_key;
    return !out->is_list || !name ||
           cv_fail_at(c->err, name->key_pos, "'%s' is not an index or '*'", name->key);
}

static bool compile(jolt_compiler *c, const jolt_operation *self, const cv_node *spec, void **out) {
    *out = CV_ARENA_NEW(c->arena, filler);
    return read_value(c, spec, *out);
}

static void fill_container(jolt_run *run, const filler *parent, jolt_box *box);

static void fill_slot(jolt_run *run, const filler *f, yyjson_val **slot, bool is_new) {
    yyjson_type type = f->is_list ? YYJSON_TYPE_ARR : YYJSON_TYPE_OBJ;
    if (jolt_is_null(*slot) && (is_new || run->flavor == CV_JOLT_JAVA))
        *slot = f->constant ? f->constant : &cv_jolt_new(run, type, f->count)->head;
    if (f->count && yyjson_get_type(*slot) == type && !run->failed)
        fill_container(run, f, cv_jolt_open(run, slot));
}

/* What stands at old_count or later was not in the input. */
static void fill_choice(jolt_run *run, const filler *f, choice which, jolt_box *box,
                        size_t old_count) {
    if (yyjson_is_arr(&box->head)) {
        if (which.index < box->count)
            fill_slot(run, f, &box->at[which.index].value, which.index >= old_count);
        return;
    }
    yyjson_val **slot = cv_jolt_find(run, box, which.name);
    if (slot)
        fill_slot(run, f, slot, false);
    else if (f->kind == LITERAL)
        fill_slot(run, f, cv_jolt_add(run, box, which.name, cv_jolt_null()), true);
}

static void fill_container(jolt_run *run, const filler *parent, jolt_box *box) {
    size_t old_count = box->count;
    if (yyjson_is_arr(&box->head) && !cv_jolt_pad(run, box, parent->list_size))
        return;
    for (const filler *f = parent->below; f < parent->below + parent->count; f++) {
        for (size_t i = 0; i < f->choice_count; i++)
            fill_choice(run, f, f->choices[i], box, old_count);
        for (size_t i = 0; f->kind == STAR && i < box->count && !run->failed; i++)
            fill_slot(run, f, &box->at[i].value, i >= old_count);
    }
}

static void apply(jolt_run *run, void *compiled, yyjson_val **document) {
    const filler *root = compiled;
    const cv_node *name = root->first_name_key;
    if (!yyjson_is_arr(*document))
        fill_slot(run, root, document, false);
    else if (name)
        cv_jolt_fail(run, name->key_pos, "the document is a list, but '%s' is not an index or '*'",
                     name->key);
    else
        fill_container(run, root, cv_jolt_open(run, document));
}

const jolt_operation cv_jolt_default = {"default", compile, apply};
