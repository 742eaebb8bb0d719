/* Runs the statements of a template. */
#include "lang/gotemplate/evaluate.h"

typedef enum { GO_ON, BREAK, CONTINUE } flow;

static flow run_list(cv_gt_run *run, const cv_gt_statement *list, const cv_gt_value *dot,
                     cv_buf *out);

static void print_escaped(cv_gt_run *run, cv_gt_value value, unsigned facts, cv_buf *out) {
    cv_str text = cv_gt_text_of(run, value);
    if (facts & CV_GT_FROM_URLQUERY && cv_str_has(text, "%3Cno+value%3E"))
        facts |= CV_GT_NO_VALUE;
    if (!run->failed &&
        !run->options->escape(run->options->escape_context, text, facts, out, &run->err)) {
        run->failed = true;
        run->failed_at = run->at;
    }
}

static void run_action(cv_gt_run *run, const cv_gt_pipeline *pipeline, const cv_gt_value *dot,
                       cv_buf *out) {
    cv_gt_value value = cv_gt_evaluate(run, pipeline, dot);
    if (pipeline->slot_count || run->failed)
        return;
    unsigned facts = pipeline->facts;
    run->at = pipeline->commands->head->at;
    if (value.kind == CV_GT_NONE) {
        if (!cv_gt_check_usable(run, value))
            return;
        value = cv_gt_string(CV_STR("<no value>"));
        facts |= CV_GT_NO_VALUE;
    }
    if (run->options->escape)
        print_escaped(run, value, facts, out);
    else if (value.text.len)
        cv_buf_add(out, value.text);
    else
        cv_gt_print(run, value, out);
}

static flow run_branches(cv_gt_run *run, const cv_gt_statement *branch, const cv_gt_value *dot,
                         cv_buf *out) {
    for (;; branch = branch->else_if) {
        cv_gt_value value = cv_gt_evaluate(run, branch->pipeline, dot);
        if (cv_gt_is_true(run, value))
            return run_list(run, branch->body, branch->kind == CV_GT_WITH ? &value : dot, out);
        if (!branch->else_if)
            return run_list(run, branch->otherwise, dot, out);
    }
}

/* What a range walks: items, members, or else the integers below count. */
typedef struct {
    const cv_gt_value *items;
    const cv_gt_member *members;
    uint64_t count;
} sequence;

static sequence sequence_of(cv_gt_run *run, cv_gt_value value, size_t variables) {
    if (value.kind == CV_GT_LIST) {
        const cv_gt_list *list = cv_gt_items(run, value);
        return (sequence){.items = list->at, .count = list->count};
    }
    if (value.kind == CV_GT_MAP) {
        cv_gt_members members = cv_gt_sorted(run, value);
        return (sequence){.members = members.at, .count = members.count};
    }
    if (value.kind == CV_GT_INTEGER && variables < 2)
        return (sequence){.count = (uint64_t)CV_MAX(value.integer, 0)};
    if (value.kind != CV_GT_NONE)
        cv_gt_fail(run, "range can't iterate over %s%s", cv_gt_type_name(value),
                   value.kind == CV_GT_INTEGER ? " with two variables" : "");
    return (sequence){0};
}

static flow run_range(cv_gt_run *run, const cv_gt_statement *range, const cv_gt_value *dot,
                      cv_buf *out) {
    const cv_gt_pipeline *pipeline = range->pipeline;
    cv_gt_value value = cv_gt_evaluate(run, pipeline, dot);
    run->at = range->at;
    sequence all = sequence_of(run, value, pipeline->slot_count);
    if (!all.count)
        return run_list(run, range->otherwise, dot, out);
    for (uint64_t i = 0; i < all.count && !run->failed; i++) {
        cv_gt_value index = cv_gt_int((int64_t)i), *frame = run->stack.at + run->frame;
        cv_gt_value item = all.items                   ? all.items[i]
                           : all.members               ? all.members[i].value
                           : value.type == CV_GT_INT64 ? cv_gt_int64(index.integer)
                                                       : index;
        if (pipeline->slot_count == 2)
            frame[pipeline->slots[0]] = all.members ? cv_gt_string(all.members[i].key) : index;
        if (pipeline->slot_count)
            frame[pipeline->slots[pipeline->slot_count - 1]] = item;
        if (run_list(run, range->body, &item, out) == BREAK)
            break;
    }
    return GO_ON;
}

static void run_template(cv_gt_run *run, const cv_gt_definition *definition, const cv_gt_value *dot,
                         cv_buf *out) {
    size_t outer = run->frame;
    run->frame = run->stack.count;
    if (cv_gt_memory_fits(run, run->stack.count, sizeof *dot)) {
        CV_PUSH(run->stack, *dot);
        for (size_t i = 1; i < definition->slot_count; i++)
            CV_PUSH(run->stack, (cv_gt_value){0});
        run_list(run, definition->body, dot, out);
    }
    run->stack.count = run->frame;
    run->frame = outer;
}

static void run_call(cv_gt_run *run, const cv_gt_statement *call, const cv_gt_value *dot,
                     cv_buf *out) {
    if (!call->callee->defined)
        cv_gt_fail(run, "template \"%.*s\" not defined", CV_FMT(call->callee->name));
    cv_gt_value data = call->pipeline ? cv_gt_evaluate(run, call->pipeline, dot) : (cv_gt_value){0};
    run_template(run, call->callee, &data, out);
}

static flow run_statement(cv_gt_run *run, const cv_gt_statement *statement, const cv_gt_value *dot,
                          cv_buf *out) {
    run->at = statement->at;
    if (run->options->trace)
        run->options->trace(run->options->escape_context, run->at, statement->kind == CV_GT_TEXT,
                            out);
    switch (statement->kind) {
    case CV_GT_TEXT:
        cv_buf_add(out, statement->text);
        break;
    case CV_GT_ACTION:
        run_action(run, statement->pipeline, dot, out);
        break;
    case CV_GT_IF:
    case CV_GT_WITH:
        return run_branches(run, statement, dot, out);
    case CV_GT_RANGE:
        return run_range(run, statement, dot, out);
    case CV_GT_BREAK:
        return BREAK;
    case CV_GT_CONTINUE:
        return CONTINUE;
    case CV_GT_CALL:
        run_call(run, statement, dot, out);
        break;
    }
    return GO_ON;
}

static flow run_list(cv_gt_run *run, const cv_gt_statement *list, const cv_gt_value *dot,
                     cv_buf *out) {
    flow next = GO_ON;
    if (!cv_gt_descend(run))
        return next;
    for (; list && next == GO_ON && cv_gt_work(run, 1); list = list->next) {
        next = run_statement(run, list, dot, out);
        if (out->len > CV_GT_MAX_TEXT_BYTES)
            cv_gt_text_fits(run, out->len);
    }
    run->depth--;
    return next;
}

bool cv_gt_render(cv_gt_run *run, const cv_gt_template *template, cv_gt_value data,
                  const cv_gt_options *options, cv_buf *out, cv_err *err) {
    cv_gt_begin(run, options);
    if (data.kind == CV_GT_NIL)
        data = (cv_gt_value){CV_GT_NONE};
    run_template(run, &template->main, &data, out);
    return !run->failed ||
           cv_fail_at(err, cv_source_pos(&template->source, run->failed_at), "%s", run->err.text);
}
