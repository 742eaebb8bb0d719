/* What a caller can give a Go template that `culvert eval` cannot. */
#include "lang/gotemplate/gotemplate.h"

#include <setjmp.h>

#include <cmocka.h>

typedef struct {
    const char *source, *expected; /* the text, or "! " and the error */
} example;

static cv_gt_value record_member(cv_gt_run *run, const void *after, size_t member) {
    if (member < 2)
        return member ? cv_gt_named(1, CV_STR("create")) : cv_gt_bytes(CV_STR("k/1"));
    cv_gt_value value = cv_gt_json(run, (yyjson_val *)after);
    value.type = member == 2 ? CV_GT_STRUCTURED_MAP : CV_GT_CASELESS_MAP;
    return value;
}

static void check(const example *examples, size_t count, const cv_gt_options *options) {
    static const char *const members[] = {"Key", "Operation", "After", "Vars"};
    static const cv_gt_struct_type record = {"Record", members, 3, 1, record_member};
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_json) json = {0};
    cv_err err;
    assert_true(cv_json_parse(&json, CV_STR("{\"id\":9007199254740993,\"p\":2.50,\"n\":2}"), &err));
    cv_gt_run *run = cv_gt_run_new(CV_GT_EXACT_NUMBERS);
    cv_arena_defer(&arena, cv_gt_run_free, run);
    for (size_t i = 0; i < count; i++) {
        CV_AUTO(cv_buf) out = {0};
        const cv_gt_template *template = NULL;
        cv_source source = {cv_str_of(examples[i].source)};
        assert_true(cv_gt_compile(&arena, &source, &template, &err));
        cv_gt_reset(run);
        if (!cv_gt_render(run, template, cv_gt_struct(run, &record, json.root), options, &out,
                          &err)) {
            cv_buf_set(&out, CV_STR("! "));
            cv_err_format(&err, &out);
        }
        assert_string_equal(cv_buf_cstr(&out), examples[i].expected);
    }
}

static void test_data_made_by_hand(void **state) {
    static const example examples[] = {
        {"{{.Key}} {{printf \"%s\" .Key.Bytes}} {{upper .Key}} {{eq .Key \"k/1\"}}",
         "k/1 k/1 K/1 true"},
        {"{{.Operation}} {{eq .Operation 1}} {{.Operation.String | len}}", "create true 6"},
        {"{{$_ := unset .After \"id\"}}{{.After.Bytes}}", "{\"n\":2,\"p\":2.50}"},
        {"{{.}}", "{k/1 create map[id:9007199254740993 n:2 p:2.50]}"},
        {"{{toJson .Key}} {{toJson .Operation}}", "\"ay8x\" \"create\""},
        {"{{.Nope}}", "! 1:3: can't evaluate field Nope in type Record"},
    };
    check(examples, CV_COUNT(examples), NULL);
}

static void test_numbers_keep_their_digits(void **state) {
    static const example examples[] = {
        {"{{with .After}}{{.id}} {{.p}} {{add1 .id}}{{end}}",
         "9007199254740993 2.50 9007199254740994"},
        {"{{with .After}}{{printf \"%.0f %.2f %03d %s\" .id .n .n .p}}{{end}}",
         "9007199254740993 2.00 002 2.50"},
        {"{{with .After}}{{eq .n 2.0}} {{gt .p 2}} {{lt .n .p}} {{eq .id "
         "9007199254740992.0}}{{end}}",
         "true true true false"},
        {"{{repeat .After.n \"a\"}} {{has .After.n (list 2)}} {{fromJson \"1234567\"}}",
         "aa true 1234567"},
    };
    check(examples, CV_COUNT(examples), NULL);
}

static void test_missing_keys(void **state) {
    static const example strict[] = {
        {"{{if .After.x}}{{end}}", "! 1:12: map has no entry for key \"x\""}};
    static const example variables[] = {
        {"{{.Vars.N}} {{if .Vars.x}}set{{else}}{{.Vars.x | default 7}}{{end}}", "2 7"},
        {"{{.Vars.x}}", "! 1:3: \"x\" is not set"},
        {"{{printf \"%s\" .Vars.x}}", "! 1:15: \"x\" is not set"},
    };
    check(strict, CV_COUNT(strict), &(cv_gt_options){CV_GT_MISSING_FAILS});
    check(variables, CV_COUNT(variables), &(cv_gt_options){CV_GT_MISSING_UNPRINTABLE});
}

static bool show_facts(void *context, cv_str text, unsigned facts, cv_buf *out, cv_err *err) {
    cv_buf_printf(out, "[%u %.*s]", facts, CV_FMT(text));
    return !(facts & CV_GT_NO_VALUE) || cv_fail(err, "no value");
}

static void test_the_escape_hook_sees_each_action(void **state) {
    static const example examples[] = {
        {"/{{.Key}}/{{$x := 1}}{{\"\"}}", "/[0 k/1]/[0 ]"},
        {"{{.Key | urlquery}}{{(raw .Key)}}{{.Key | raw | upper}}", "[1 k%2F1][2 k/1][0 K/1]"},
        {"/{{.After.x}}", "! 1:4: no value"},
        {"/{{.After.x | urlquery}}", "! 1:4: no value"},
    };
    check(examples, CV_COUNT(examples), &(cv_gt_options){.escape = show_facts});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_data_made_by_hand),
        cmocka_unit_test(test_numbers_keep_their_digits),
        cmocka_unit_test(test_missing_keys),
        cmocka_unit_test(test_the_escape_hook_sees_each_action),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
