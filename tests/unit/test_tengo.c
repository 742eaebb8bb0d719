/* The parts of Tengo's embedding API that the step and eval do not use. */
#include "lang/tengo/tengo.h"

#include <setjmp.h>
#include <unistd.h>

#include <cmocka.h>

#define TIMEOUT (200 * CV_MILLISECOND)

static cv_tengo_value quit(const cv_tengo_call *call) {
    return cv_tengo_exit(call->vm);
}

/* The variant says whether it restarts the clock. */
static cv_tengo_value outlast_the_limit(const cv_tengo_call *call) {
    usleep(TIMEOUT / 1000);
    if (call->function->variant)
        cv_tengo_restart_clock(call->vm);
    return cv_tengo_undefined();
}

static cv_tengo_value get(const cv_tengo_call *call) {
    cv_tengo_value reply = cv_tengo_map(call->vm, 0);
    cv_tengo_put(call->vm, reply, CV_STR("url"),
                 cv_tengo_string(call->vm, cv_tengo_arg_str(call, 0)));
    return cv_tengo_error(call->vm, reply);
}

static const cv_tengo_function functions[] = {
    {"exit", quit},
    {"wait", outlast_the_limit, .waits = true},
    {"work", outlast_the_limit},
    {"progress", outlast_the_limit, .variant = true},
    {0},
};
static const cv_tengo_function web_functions[] = {{"get", get, 1, 1}, {0}};
static const cv_tengo_module modules[] = {{"web", web_functions}, {0}};
static const char *const globals[] = {"x", NULL};

/* Appends x as the script leaves it, or else the error. */
static void run(const char *script, cv_buf *out) {
    cv_tengo_options options = {globals, functions, modules,
                                .limits = {TIMEOUT, .max_const_objects = 20}};
    CV_AUTO(cv_json) json = {0};
    cv_tengo *vm = NULL;
    cv_err err;
    assert_true(cv_json_parse(&json, CV_STR("{\"b\":1.50,\"a\":9007199254740993}"), &err));
    if (cv_tengo_compile(&(cv_source){cv_str_of(script)}, &options, &vm, &err))
        cv_tengo_set_global(vm, 0, cv_tengo_from_json(vm, json.root, CV_TENGO_ALL_FLOATS));
    if (!vm || !cv_tengo_run(vm, &err) ||
        !cv_tengo_to_json(vm, cv_tengo_global(vm, 0), true, out, &err))
        cv_buf_adds(out, err.text);
    cv_tengo_free(vm);
}

#define THEN_LOOP "; for x = 0; x < 10000; x++ {}"

static void test_scripts(void **state) {
    static const char *const cases[][2] = {
        {"", "{\"a\":9007199254740993,\"b\":1.5}"},
        {"x = 1; func() { exit() }(); x = 2", "1"},
        {"x = import(`web`).get(x.a).value", "{\"url\":\"9007199254740993\"}"},
        {"import(`math`)", "exceeding constant objects limit: 80 (max_const_objects is 20)"},
        {"wait()" THEN_LOOP, "10000"},
        {"progress()" THEN_LOOP, "10000"},
        {"work()" THEN_LOOP, "time limit of 200ms exceeded"},
    };
    for (size_t i = 0; i < CV_COUNT(cases); i++) {
        CV_AUTO(cv_buf) out = {0};
        run(cases[i][0], &out);
        assert_string_equal(cv_buf_cstr(&out), cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_scripts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
