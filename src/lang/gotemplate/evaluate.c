#include "lang/gotemplate/evaluate.h"

/* What a command passes to its function or method. */
typedef struct {
    const cv_gt_value *dot;
    const cv_gt_term *terms;
    const cv_gt_value *piped; /* the last argument, or NULL */
} arguments;

static cv_gt_value evaluate_term(cv_gt_run *run, const cv_gt_term *term, const arguments *args);

/* Most terms are a plain path into JSON, which needs no value for each step. Else NULL. */
static yyjson_val *json_at(cv_gt_run *run, const cv_gt_term *term, const cv_gt_value *dot) {
    if (term->kind != CV_GT_TERM_DOT || !dot->is_json || dot->type != CV_GT_PLAIN)
        return NULL;
    yyjson_val *json = dot->json;
    for (const cv_gt_field *field = term->fields; field && json; field = field->next)
        json = cv_gt_peek(run, json, field->name);
    return json;
}

bool cv_gt_check_usable(cv_gt_run *run, cv_gt_value value) {
    if (value.kind == CV_GT_NONE && value.text.len &&
        run->options->missing == CV_GT_MISSING_UNPRINTABLE)
        cv_gt_fail(run, "\"%.*s\" is not set", CV_FMT(value.text));
    return !run->failed;
}

static const struct {
    const char *name;
    cv_gt_kind kind;
} param_types[] = {
    [ARG_BOOL] = {"bool", CV_GT_BOOL},
    [ARG_INT] = {"int", CV_GT_INTEGER},
    [ARG_DURATION] = {"time.Duration", CV_GT_INTEGER},
    [ARG_FLOAT] = {"float64", CV_GT_FLOAT},
    [ARG_STRING] = {"string", CV_GT_STRING},
    [ARG_LIST] = {"a list", CV_GT_LIST},
    [ARG_MAP] = {"map[string]interface {}", CV_GT_MAP},
    [ARG_TIME] = {"time.Time", CV_GT_TIME},
    [ARG_VERSION] = {"*semver.Version", CV_GT_VERSION},
    [ARG_LOCATION] = {"*time.Location", CV_GT_LOCATION},
};

/* A literal or a decoded number takes the type that is wanted of it; no other number does. */
static bool fit_number(cv_gt_param param, bool is_literal, cv_gt_value *value) {
    if (!is_literal && value->type != CV_GT_DECODED)
        return value->kind == param_types[param].kind &&
               value->type == (param == ARG_DURATION ? CV_GT_DURATION : CV_GT_PLAIN);
    cv_gt_value fitted =
        param == ARG_FLOAT ? cv_gt_float(cv_gt_to_float(*value)) : cv_gt_int(cv_gt_to_int(*value));
    if (param != ARG_FLOAT && cv_gt_compare_numbers(fitted, *value) != 0)
        return false;
    *value = fitted;
    return true;
}

static bool fit(cv_gt_run *run, cv_gt_param param, bool is_literal, cv_gt_value *value) {
    if (param <= ARG_MAYBE)
        return true;
    if (param >= ARG_INT && param <= ARG_FLOAT)
        return cv_gt_is_number(*value) && fit_number(param, is_literal, value);
    if (param == ARG_MAP && (value->kind == CV_GT_NONE || (is_literal && cv_gt_is_nil(*value)))) {
        *value = cv_gt_new_map(run, CV_GT_PLAIN);
        value->map->is_nil = true;
    }
    return value->kind == param_types[param].kind;
}

static void push_argument(cv_gt_run *run, const cv_gt_function *function, size_t index,
                          bool is_literal, cv_gt_value value) {
    bool named = index < CV_COUNT(function->params) && function->params[index];
    cv_gt_param param = named ? function->params[index] : function->rest;
    if (value.kind == CV_GT_NONE && param != ARG_MAYBE)
        cv_gt_check_usable(run, value);
    if (!fit(run, param, is_literal, &value))
        cv_gt_fail(run, "wrong type for argument %zu of %s: expected %s, got %s", index + 1,
                   function->name, param_types[param].name,
                   value.kind == CV_GT_NONE ? "no value" : cv_gt_type_name(value));
    run->work += value.text.len;
    CV_PUSH(run->stack, value);
}

static bool check_count(cv_gt_run *run, const cv_gt_function *function, const arguments *args) {
    size_t wanted = 0, given = args->piped != NULL;
    while (wanted < CV_COUNT(function->params) && function->params[wanted])
        wanted++;
    for (const cv_gt_term *term = args->terms; term; term = term->next)
        given++;
    if (given < wanted || (given > wanted && !function->rest))
        cv_gt_fail(run, "wrong number of args for %s: want %s%zu got %zu", function->name,
                   function->rest ? "at least " : "", wanted, given);
    return !run->failed;
}

/* False when the run has failed. */
static bool push_arguments(cv_gt_run *run, const cv_gt_function *function, const arguments *args) {
    const arguments none = {args->dot};
    size_t at = run->at, index = 0;
    for (const cv_gt_term *term = args->terms; term; term = term->next) {
        yyjson_val *json = json_at(run, term, args->dot);
        cv_gt_value value = json ? cv_gt_json(run, json) : evaluate_term(run, term, &none);
        run->at = term->at;
        push_argument(run, function, index++, term->kind == CV_GT_TERM_LITERAL, value);
        if (run->failed ||
            (function->short_circuits && cv_gt_is_true(run, value) == function->variant))
            return !run->failed;
    }
    run->at = at;
    if (args->piped)
        push_argument(run, function, index, false, *args->piped);
    return !run->failed;
}

static cv_gt_value call(cv_gt_run *run, const cv_gt_function *function, const arguments *args) {
    size_t base = run->stack.count;
    cv_gt_value result = {0};
    if (check_count(run, function, args) && push_arguments(run, function, args) &&
        cv_gt_work(run, 1)) {
        run->result.len = 0;
        result = function->run(&(cv_gt_call){run, run->stack.at + base, run->stack.count - base,
                                             function->variant, &run->result});
        run->work += run->result.len;
        if (run->failed)
            cv_err_prefix(&run->err, "error calling %s", function->name);
    }
    run->stack.count = base;
    return result;
}

static cv_gt_value field_of(cv_gt_run *run, const cv_gt_value *receiver, cv_str name) {
    bool strict = run->options->missing == CV_GT_MISSING_FAILS;
    if (receiver->kind == CV_GT_MAP || receiver->kind == CV_GT_NONE) {
        cv_gt_value value =
            receiver->kind == CV_GT_MAP ? cv_gt_get(run, *receiver, name) : *receiver;
        if (value.kind == CV_GT_NONE && strict)
            cv_gt_fail(run, "map has no entry for key \"%.*s\"", CV_FMT(name));
        return value;
    }
    if (receiver->kind == CV_GT_STRUCT) {
        const cv_gt_struct_type *type = receiver->object->type;
        for (size_t i = 0; i < type->field_count + type->method_count; i++)
            if (type->members[i][0] == name.ptr[0] && cv_str_is(name, type->members[i]))
                return type->get(run, receiver->object->self, i);
    }
    return cv_gt_fail(run, "can't evaluate field %.*s in type %s", CV_FMT(name),
                      cv_gt_type_name(*receiver));
}

static cv_gt_value member_of(cv_gt_run *run, const cv_gt_value *receiver, cv_str name,
                             const arguments *args) {
    bool may_have_methods = receiver->type != CV_GT_PLAIN || receiver->kind > CV_GT_STRUCT;
    const cv_gt_function *method = may_have_methods ? cv_gt_find_method(*receiver, name) : NULL;
    if (method) {
        CV_PUSH(run->stack, *receiver);
        cv_gt_value result = call(run, method, args);
        run->stack.count--;
        return result;
    }
    if ((args->terms || args->piped) && receiver->kind != CV_GT_NONE)
        return cv_gt_fail(run, "%.*s is not a method but has arguments", CV_FMT(name));
    return field_of(run, receiver, name);
}

static cv_gt_value evaluate_base(cv_gt_run *run, const cv_gt_term *term, const arguments *args) {
    run->at = term->at;
    if (term->kind == CV_GT_TERM_FUNCTION)
        return call(run, term->function, args);
    if (args->terms || args->piped)
        return cv_gt_fail(run, "can't give argument to non-function");
    if (term->kind == CV_GT_TERM_DOT)
        return *args->dot;
    if (term->kind == CV_GT_TERM_VARIABLE)
        return run->stack.at[run->frame + term->slot];
    if (term->kind == CV_GT_TERM_LITERAL)
        return term->literal;
    if (!cv_gt_descend(run))
        return (cv_gt_value){0};
    cv_gt_value value = cv_gt_evaluate(run, term->pipeline, args->dot);
    run->depth--;
    return value;
}

/* The arguments go to the last thing that the term names. */
static cv_gt_value evaluate_term(cv_gt_run *run, const cv_gt_term *term, const arguments *args) {
    const arguments none = {args->dot};
    cv_gt_value value = evaluate_base(run, term, term->fields ? &none : args);
    for (const cv_gt_field *field = term->fields; field && !run->failed; field = field->next) {
        run->at = field->at;
        value = member_of(run, &value, field->name, field->next ? &none : args);
    }
    return value;
}

cv_gt_value cv_gt_evaluate(cv_gt_run *run, const cv_gt_pipeline *pipeline, const cv_gt_value *dot) {
    cv_gt_value value = {0};
    for (const cv_gt_command *command = pipeline->commands; command && !run->failed;
         command = command->next) {
        const cv_gt_term *head = command->head;
        arguments args = {dot, head->next, command == pipeline->commands ? NULL : &value};
        yyjson_val *json = args.terms || args.piped ? NULL : json_at(run, head, dot);
        if (json && !command->next && !pipeline->slot_count && !yyjson_is_null(json))
            return cv_gt_json(run, json);
        value = json ? cv_gt_json(run, json) : evaluate_term(run, head, &args);
        if (value.kind == CV_GT_NIL && head->kind == CV_GT_TERM_LITERAL)
            cv_gt_fail(run, "nil is not a command");
        if (value.kind == CV_GT_NIL)
            value = (cv_gt_value){CV_GT_NONE};
    }
    if (pipeline->undeclared) {
        run->at = pipeline->undeclared->at;
        cv_gt_fail(run, "undefined variable: %.*s", CV_FMT(pipeline->undeclared->name));
    }
    for (size_t i = 0; i < pipeline->slot_count; i++)
        run->stack.at[run->frame + pipeline->slots[i]] = value;
    return value;
}
