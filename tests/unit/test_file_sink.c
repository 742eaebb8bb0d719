/* The file sink under crashes. A child process plays the engine, and dies at the nth call that
 * makes something durable; then another goes on from the saved marks. */
#include "base/file.h"
#include "store/file/stage.h"

#include <setjmp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { RECORDS = 4, DIED = 9, FINISHED = 0 };
extern const cv_store_type cv_file_store;

static int syncs_left;

static int sync_or_die(void) {
    if (--syncs_left == 0)
        _exit(DIED);
    return 0;
}

/* These take the place of the C library's. */
int fdatasync(int fd) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    return sync_or_die();
}

int fsync(int fd) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    return sync_or_die();
}

static void must(bool done, const cv_err *err) {
    if (done)
        return;
    fprintf(stderr, "%s\n", err->text);
    _exit(1);
}

static void checkpoint(void *sink, int64_t next) {
    cv_err err;
    CV_AUTO(cv_buf) state = {0};
    must(cv_file_sink.sync(sink, &err), &err);
    cv_buf_printf(&state, "{\"next\":%d,\"mark\":", (int)next);
    cv_file_sink.mark(sink, 0, &state);
    cv_buf_addc(&state, '}');
    must(cv_file_replace("state", cv_buf_str(&state), 0600, &err), &err);
}

/* Writes the records from first up to end. Record 3 brings a new field. */
static void play_engine(const cv_file_options *options, cv_write_mode mode, int first, int end) {
    cv_err err;
    cv_buf saved = {0};
    cv_json state = {0};
    int64_t next = first;
    if (cv_file_read("state", CV_KIB, &saved, &err))
        must(cv_json_parse(&state, cv_buf_str(&saved), &err), &err);
    cv_str_to_int(cv_json_str(yyjson_obj_get(state.root, "next")), &next);
    void *sink = NULL;
    bool lost = false;
    cv_lane lane = {"s", .mode = mode};
    cv_store_env env = {.log = &(cv_log){0}};
    must(cv_file_sink.open(options, &env, &lane, 1, &sink, &err), &err);
    must(cv_file_sink.begin(sink, 0, yyjson_obj_get(state.root, "mark"), &lost, &err), &err);
    if (lost) {
        must(mode == CV_REPLACE, &(cv_err){.text = "records to append were lost"});
        must(cv_file_sink.begin(sink, 0, NULL, &lost, &err), &err);
        next = first;
    }
    for (bool complete = false; !complete;) {
        CV_AUTO(cv_batch) batch = {0};
        if (next < end) {
            cv_buf_printf(&batch.text, "{\"n\":\"%d\"%s}", (int)next,
                          next == 3 ? ",\"x\":\"\"" : "");
            cv_batch_end_record(&batch, false);
            must(cv_file_sink.write(sink, 0, &batch, &err), &err);
            next++;
        }
        checkpoint(sink, next);
        complete = next == end;
        if (complete || mode == CV_LIVE) {
            must(cv_file_sink.publish(sink, &(bool){true}, &err), &err);
            checkpoint(sink, next);
        }
    }
    cv_file_sink.close(sink);
}

static int run(const cv_file_options *options, cv_write_mode mode, int first, int end, int syncs) {
    pid_t child = fork();
    if (child == 0) {
        syncs_left = syncs;
        play_engine(options, mode, first, end);
        _exit(FINISHED);
    }
    int status = 0;
    waitpid(child, &status, 0);
    assert_true(WIFEXITED(status) &&
                (WEXITSTATUS(status) == FINISHED || WEXITSTATUS(status) == DIED));
    if (WEXITSTATUS(status) == FINISHED)
        unlink("state");
    return WEXITSTATUS(status);
}

static void assert_holds(const cv_file_options *options, const char *expected) {
    void *source = NULL;
    cv_err err;
    CV_AUTO(cv_batch) batch = {0};
    CV_AUTO(cv_buf) digits = {0};
    assert_true(cv_file_store.source->open(options, NULL, NULL, &source, &err));
    cv_read_status status;
    while ((status = cv_file_reader_read(source, &batch, &(cv_wait){0}, &err)) == CV_READ_RECORDS)
        ;
    cv_file_reader_close(source);
    assert_int_equal(status, CV_READ_END);
    for (size_t i = 0; i < batch.records.count; i++)
        cv_buf_addc(&digits, cv_batch_record(&batch, i).ptr[strlen("{\"n\":\"")]);
    assert_string_equal(cv_buf_cstr(&digits), expected);
}

static void survive_each_crash(const char *name, cv_write_mode mode) {
    cv_file_options options = {name, .rows.format = cv_format_of_name(cv_str_of(name))};
    for (int syncs = 1, first_try = DIED; first_try == DIED; syncs++) {
        assert_int_equal(run(&options, CV_APPEND, 0, 1, 0), FINISHED);
        first_try = run(&options, mode, 1, RECORDS, syncs);
        /* The second crash falls in the recovery from the first. */
        if (first_try == DIED && run(&options, mode, 1, RECORDS, 1 + syncs % 2) == DIED)
            assert_int_equal(run(&options, mode, 1, RECORDS, 0), FINISHED);
        assert_holds(&options, mode == CV_REPLACE ? "123" : "0123");
        unlink(name);
    }
    CV_AUTO(cv_buf) path = {0};
    cv_buf_printf(&path, ".%s.culvert/journal", name);
    unlink(cv_buf_cstr(&path));
    path.len -= strlen("/journal");
    assert_int_equal(rmdir(cv_buf_cstr(&path)), 0); /* so nothing else was left behind */
}

static void test_each_record_arrives_once(void **state) {
    char folder[] = "file-sink-XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    const char *names[] = {"a.jsonl", "a.json", "a.json.gz", "a.csv"};
    for (size_t i = 0; i < CV_COUNT(names); i++)
        for (cv_write_mode mode = CV_REPLACE; mode <= CV_LIVE; mode++)
            survive_each_crash(names[i], mode);
    assert_true(chdir("..") == 0 && rmdir(folder) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_record_arrives_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
