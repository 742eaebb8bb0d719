/* Lists. No function changes the list that it is given. */
#include "lang/gotemplate/function.h"

static cv_gt_list *items_of(const cv_gt_call *c, size_t argument) {
    return cv_gt_items(c->run, c->args[argument]);
}

static cv_gt_value part_of(cv_gt_run *run, const cv_gt_list *list, size_t start, size_t end) {
    cv_gt_value part = cv_gt_new_list(run, CV_GT_PLAIN);
    if (start < end)
        *part.list = (cv_gt_list){list->at + start, end - start, end - start};
    return part;
}

static void push_all(cv_gt_run *run, cv_gt_value list, const cv_gt_value *items, size_t count) {
    if (cv_gt_reserve(run, list.list, count))
        for (size_t i = 0; i < count; i++)
            cv_gt_push(run, list, items[i]);
}

static cv_gt_value list_of_arguments(const cv_gt_call *c) {
    cv_gt_value list = cv_gt_new_list(c->run, CV_GT_PLAIN);
    push_all(c->run, list, c->args, c->count);
    return list;
}

enum { FRONT, BACK };

static cv_gt_value end_item(const cv_gt_call *c) {
    const cv_gt_list *list = items_of(c, 0);
    return list->count ? list->at[c->variant == FRONT ? 0 : list->count - 1] : cv_gt_nil();
}

static cv_gt_value without_end(const cv_gt_call *c) {
    const cv_gt_list *list = items_of(c, 0);
    bool front = c->variant == FRONT;
    cv_gt_value rest = part_of(c->run, list, front, list->count - (!front && list->count));
    rest.list->is_nil = !list->count;
    return rest;
}

/* A list with the items of the first argument. It takes over their spare room, so adding to a
 * list in a loop copies little. */
static cv_gt_value successor(const cv_gt_call *c) {
    cv_gt_list *old = items_of(c, 0);
    cv_gt_value list = cv_gt_new_list(c->run, CV_GT_PLAIN);
    *list.list = (cv_gt_list){old->at, old->count, old->capacity, old->room_before};
    old->capacity = old->count;
    old->room_before = 0;
    return list;
}

static cv_gt_value append(const cv_gt_call *c) {
    cv_gt_value longer = successor(c);
    cv_gt_push(c->run, longer, c->args[1]);
    return longer;
}

/* It leaves room at both ends, as a loop may add to both. */
static bool make_room_before(cv_gt_run *run, cv_gt_list *list) {
    size_t room = list->count / 2 + 1;
    cv_gt_list wider = {0};
    if (!cv_gt_reserve(run, &wider, room + list->count + room))
        return false;
    if (list->count)
        memcpy(wider.at + room, list->at, list->count * sizeof *list->at);
    *list = (cv_gt_list){wider.at + room, list->count, list->count + room, room};
    return true;
}

static cv_gt_value prepend(const cv_gt_call *c) {
    cv_gt_value longer = successor(c);
    cv_gt_list *list = longer.list;
    if (list->room_before || make_room_before(c->run, list)) {
        *list =
            (cv_gt_list){list->at - 1, list->count + 1, list->capacity + 1, list->room_before - 1};
        list->at[0] = c->args[1].kind == CV_GT_NONE ? cv_gt_nil() : c->args[1];
    }
    return longer;
}

static cv_gt_value concat(const cv_gt_call *c) {
    cv_gt_value all = c->count ? successor(c) : cv_gt_new_list(c->run, CV_GT_PLAIN);
    for (size_t i = 1; i < c->count; i++)
        push_all(c->run, all, items_of(c, i)->at, items_of(c, i)->count);
    all.list->is_nil = !all.list->count;
    return all;
}

static cv_gt_value reverse(const cv_gt_call *c) {
    const cv_gt_list *list = items_of(c, 0);
    cv_gt_value reversed = cv_gt_new_list(c->run, CV_GT_PLAIN);
    for (size_t i = list->count; i > 0; i--)
        cv_gt_push(c->run, reversed, list->at[i - 1]);
    return reversed;
}

static cv_gt_value slice(const cv_gt_call *c) {
    const cv_gt_list *list = items_of(c, 0);
    if (!list->count)
        return cv_gt_nil();
    int64_t start = c->count > 1 ? cv_gt_to_int(c->args[1]) : 0;
    int64_t end = c->count > 2 ? cv_gt_to_int(c->args[2]) : (int64_t)list->count;
    if (start < 0 || start > end || end > (int64_t)list->count)
        return cv_gt_fail(c->run, "slice index out of bounds");
    cv_gt_value part = part_of(c->run, list, (size_t)start, (size_t)end);
    part.type = c->args[0].type;
    return part;
}

static cv_gt_value chunk(const cv_gt_call *c) {
    const cv_gt_list *list = items_of(c, 1);
    if (c->args[0].integer <= 0)
        return cv_gt_fail(c->run, "the size must be above 0");
    cv_gt_value chunks = cv_gt_new_list(c->run, CV_GT_LIST_LIST);
    for (size_t at = 0, size = (size_t)c->args[0].integer; at < list->count && !c->run->failed;
         at += size)
        cv_gt_push(c->run, chunks, part_of(c->run, list, at, CV_MIN(at + size, list->count)));
    return chunks;
}

static bool is_among(cv_gt_run *run, cv_gt_value item, const cv_gt_value *items, size_t count) {
    for (size_t i = 0; i < count && cv_gt_work(run, 1); i++)
        if (cv_gt_deep_equal(run, item, items[i]))
            return true;
    return false;
}

static cv_gt_value has(const cv_gt_call *c) {
    if (cv_gt_is_nil(c->args[1]))
        return cv_gt_bool(false);
    if (c->args[1].kind != CV_GT_LIST)
        return cv_gt_fail(c->run, "cannot look in type %s", cv_gt_type_name(c->args[1]));
    return cv_gt_bool(is_among(c->run, c->args[0], items_of(c, 1)->at, items_of(c, 1)->count));
}

enum { DROP_NAMED, DROP_EMPTY };

static cv_gt_value drop_some(const cv_gt_call *c) {
    const cv_gt_list *list = items_of(c, 0);
    cv_gt_value kept = cv_gt_new_list(c->run, CV_GT_PLAIN);
    for (size_t i = 0; i < list->count && cv_gt_work(c->run, 1); i++)
        if (c->variant == DROP_EMPTY ? cv_gt_is_true(c->run, list->at[i])
                                     : !is_among(c->run, list->at[i], c->args + 1, c->count - 1))
            cv_gt_push(c->run, kept, list->at[i]);
    return kept;
}

/* Equal values print alike, so only those that do need comparing. */
static cv_gt_value unique(const cv_gt_call *c) {
    cv_gt_run *run = c->run;
    const cv_gt_list *list = items_of(c, 0);
    cv_gt_value kept = cv_gt_new_list(run, CV_GT_PLAIN), seen = cv_gt_new_map(run, CV_GT_PLAIN);
    for (size_t i = 0; i < list->count && !run->failed; i++) {
        cv_str text = cv_gt_text_of(run, list->at[i]);
        cv_gt_value alike = cv_gt_get(run, seen, text);
        if (alike.kind == CV_GT_NONE) {
            alike = cv_gt_new_list(run, CV_GT_PLAIN);
            cv_gt_set(run, seen, text, alike);
        }
        if (!is_among(run, list->at[i], alike.list->at, alike.list->count)) {
            cv_gt_push(run, alike, list->at[i]);
            cv_gt_push(run, kept, list->at[i]);
        }
    }
    return kept;
}

/* What is no list counts as a list of one. Nils are left out. */
static cv_gt_value to_strings(const cv_gt_call *c) {
    cv_gt_value last = c->args[c->count - 1], strings = cv_gt_new_list(c->run, CV_GT_STRING_LIST);
    cv_gt_list list = last.kind == CV_GT_LIST ? *cv_gt_items(c->run, last) : (cv_gt_list){&last, 1};
    for (size_t i = 0; i < list.count && cv_gt_work(c->run, 1); i++)
        if (!cv_gt_is_nil(list.at[i]))
            cv_gt_push(c->run, strings, cv_gt_string(cv_gt_text_of(c->run, list.at[i])));
    return strings;
}

static cv_gt_value join(const cv_gt_call *c) {
    const cv_gt_list *strings = to_strings(c).list;
    for (size_t i = 0; i < strings->count && cv_gt_text_fits(c->run, c->out->len); i++) {
        cv_buf_add(c->out, i ? c->args[0].text : CV_STR(""));
        cv_buf_add(c->out, strings->at[i].text);
    }
    return cv_gt_result(c);
}

static int by_text(const void *a, const void *b) {
    return cv_str_compare(((const cv_gt_value *)a)->text, ((const cv_gt_value *)b)->text);
}

static cv_gt_value sort_as_text(const cv_gt_call *c) {
    cv_gt_value strings = to_strings(c);
    if (cv_gt_is_nil(c->args[0]))
        cv_gt_push(c->run, strings, cv_gt_string(CV_STR("<nil>")));
    if (strings.list->count)
        qsort(strings.list->at, strings.list->count, sizeof strings, by_text);
    return strings;
}

const cv_gt_function cv_gt_list_functions[] = {
    {"list", list_of_arguments, .rest = ARG_ANY, .also = "tuple"},
    {"first", end_item, {ARG_LIST}, .variant = FRONT, .also = "mustFirst"},
    {"last", end_item, {ARG_LIST}, .variant = BACK, .also = "mustLast"},
    {"rest", without_end, {ARG_LIST}, .variant = FRONT, .also = "mustRest"},
    {"initial", without_end, {ARG_LIST}, .variant = BACK, .also = "mustInitial"},
    {"append", append, {ARG_LIST, ARG_ANY}, .also = "mustAppend"},
    {"push", append, {ARG_LIST, ARG_ANY}, .also = "mustPush"},
    {"prepend", prepend, {ARG_LIST, ARG_ANY}, .also = "mustPrepend"},
    {"concat", concat, .rest = ARG_LIST},
    {"reverse", reverse, {ARG_LIST}, .also = "mustReverse"},
    {"slice", slice, {ARG_LIST}, ARG_ANY, .also = "mustSlice"},
    {"chunk", chunk, {ARG_INT, ARG_LIST}, .also = "mustChunk"},
    {"has", has, {ARG_ANY, ARG_MAYBE}, .also = "mustHas"},
    {"without", drop_some, {ARG_LIST}, ARG_ANY, DROP_NAMED, "mustWithout"},
    {"compact", drop_some, {ARG_LIST}, .variant = DROP_EMPTY, .also = "mustCompact"},
    {"uniq", unique, {ARG_LIST}, .also = "mustUniq"},
    {"toStrings", to_strings, {ARG_ANY}},
    {"join", join, {ARG_STRING, ARG_ANY}},
    {"sortAlpha", sort_as_text, {ARG_ANY}},
    {0},
};
