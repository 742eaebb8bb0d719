/* pipeline in any dialect, or OpenAPI document § any file that it names. It is never run. */
#include "codec/yaml.h"
#include "dialect/dialect.h"
#include "fuzz.h"
#include "plan/plan.h"

#define OWN_NAME "pipeline.yaml"
static cv_str own_text, other_text;

/* The linker puts this in the place of cv_file_read, as an input can name any file. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
bool __wrap_cv_file_read(const char *path, size_t limit, cv_buf *out, cv_err *err) {
    cv_buf_add(out, strcmp(path, OWN_NAME) == 0 ? own_text : other_text);
    return true;
}

/* What 'convert' prints must read back as what 'run' runs. */
static void check_reads_back(fuzz_case *c, const cv_node *pipeline) {
    CV_AUTO(cv_buf) yaml = {0};
    CV_AUTO(cv_buf) json = {0};
    cv_node *documents;
    cv_yaml_write(pipeline, &yaml);
    CHECK(cv_yaml_parse(&c->arena, "converted", cv_buf_str(&yaml), &documents, &c->err));
    cv_node_write_json(documents->child, &json);
    cv_node_write_json(pipeline, &c->out);
    CHECK(same_bytes(&json, &c->out));
}

static void fuzz(fuzz_case *c) {
    own_text = next_part(c);
    other_text = next_part(c);
    cv_log log = {0};
    cv_decoder d = {&c->arena, &log, &(cv_variables){.stand_in = "stand-in-for-a-secret"}};
    cv_dialect_hints hints = {0};
    cv_node *pipeline;
    const cv_plan *plan;
    if (cv_pipeline_parse(&d, OWN_NAME, own_text, &hints, &pipeline, &c->err) &&
        cv_plan_decode(&d, pipeline, &(cv_overrides){hints.to}, &plan, &c->err))
        check_reads_back(c, pipeline);
    cv_secrets_drop(&log.secrets);
}
