/* The file sink: which lane goes to which file, and the marks. stage.h tells how. */
#include "base/file.h"
#include "store/file/stage.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

typedef struct {
    cv_target target;
    size_t first_lane, lane_count;
    bool live;
    bool closed; /* it is whole, and publishing again must not empty it */
    uint64_t guarded;
    /* A device or a FIFO is written directly. CSV waits in the spool, for its header. */
    bool direct;
    cv_file_writer writer;
    cv_spool spool;
} output;

typedef struct {
    const cv_log *log;
    output *outputs; /* one, or one for each lane */
    size_t count;
    cv_buf lines, scratch;
} file_sink;

static output *output_of(file_sink *sink, size_t lane) {
    return &sink->outputs[sink->count > 1 ? lane : 0];
}

static cv_stage *stage_of(output *out, size_t lane) {
    return &out->target.stages[lane - out->first_lane];
}

static const char *path_for(cv_arena *arena, const char *pattern, const char *stream) {
    CV_AUTO(cv_buf) path = {0};
    for (const char *at; (at = strstr(pattern, CV_STREAM_PLACEHOLDER));) {
        cv_buf_add(&path, (cv_str){pattern, (size_t)(at - pattern)});
        /* The name must stay one part of the path. */
        bool only_dots = stream[strspn(stream, ".")] == '\0';
        for (const char *byte = stream; *byte; byte++)
            if (*byte == '/' || only_dots)
                cv_buf_printf(&path, "%%%02X", *byte);
            else
                cv_buf_addc(&path, *byte);
        pattern = at + strlen(CV_STREAM_PLACEHOLDER);
    }
    cv_buf_adds(&path, pattern);
    return cv_arena_str(arena, cv_buf_str(&path));
}

static bool open_output(output *out, const cv_store_env *env, const cv_lane *lanes, size_t count,
                        cv_err *err) {
    cv_target *target = &out->target;
    const char *path = target->options.url;
    target->replaces = lanes[0].mode == CV_REPLACE && !target->options.append;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (cv_path_is_device(path) || (exists && !S_ISREG(old.st_mode))) {
        out->direct = true;
        out->writer =
            cv_file_writer_for(&target->options, open(path, O_WRONLY | O_APPEND | O_CLOEXEC));
        return out->writer.fd >= 0 || cv_fail_errno(err, "cannot write %s", path);
    }
    for (size_t i = 1; i < count && !target->options.append; i++)
        if ((lanes[i].mode == CV_REPLACE) != target->replaces)
            return cv_fail(err,
                           "of the streams '%s' and '%s', one replaces %s and one adds to it; "
                           "put " CV_STREAM_PLACEHOLDER " in the path",
                           lanes[0].stream, lanes[i].stream, path);
    if (exists && target->replaces && env->keep_existing)
        return cv_fail(err, "%s exists, and a run with a limit does not replace it", path);
    target->stages = CV_ARENA_ARRAY(&target->arena, cv_stage, count);
    target->stage_count = count;
    return cv_target_lock(target, err);
}

static void sink_close(void *handle) {
    file_sink *sink = handle;
    for (output *out = sink->outputs; out < sink->outputs + sink->count; out++) {
        if (out->guarded)
            cv_say(sink->log, CV_LOG_INFO,
                   "%s: %" PRIu64
                   " cell%s that a spreadsheet would run as a formula got a leading '",
                   out->target.options.url, out->guarded, out->guarded == 1 ? "" : "s");
        cv_err ignored; /* a live stream ends only here, where no failure can be told */
        if (out->direct && out->live && out->writer.fd >= 0)
            cv_file_writer_finish(&out->writer, false, &ignored);
        if (out->direct)
            cv_fd_drop(&out->writer.fd);
        cv_file_writer_drop(&out->writer);
        cv_spool_drop(&out->spool);
        cv_target_release(&out->target);
        cv_arena_drop(&out->target.arena);
    }
    cv_buf_drop(&sink->lines);
    cv_buf_drop(&sink->scratch);
    free(sink->outputs);
    free(sink);
}

static bool sink_open(const void *given, const cv_store_env *env, const cv_lane *lanes,
                      size_t lane_count, void **handle, cv_err *err) {
    const cv_file_options *options = given;
    size_t share = strstr(options->url, CV_STREAM_PLACEHOLDER) ? 1 : lane_count;
    file_sink *sink = CV_NEW(file_sink);
    sink->log = env->log;
    sink->outputs = cv_alloc(lane_count * sizeof *sink->outputs);
    for (size_t lane = 0; lane < lane_count; lane += share) {
        output *out = &sink->outputs[sink->count++];
        *out = (output){.target = {.options = *options, .folder_fd = -1},
                        .first_lane = lane,
                        .lane_count = share};
        for (size_t i = lane; i < lane + share; i++)
            out->live |= lanes[i].mode == CV_LIVE;
        out->target.options.url = path_for(&out->target.arena, options->url, lanes[lane].stream);
        if (!open_output(out, env, lanes + lane, share, err)) {
            sink_close(sink);
            return false;
        }
    }
    *handle = sink;
    return true;
}

static bool resume(output *out, cv_stage *stage, yyjson_val *mark) {
    int64_t version = 0, size = 0;
    if (!cv_str_to_int(cv_json_str(yyjson_obj_get(mark, "version")), &version) ||
        !cv_str_to_int(cv_json_str(yyjson_obj_get(mark, "size")), &size) ||
        version != CV_STAGE_VERSION || size < 0)
        return false;
    out->closed = yyjson_is_true(yyjson_obj_get(mark, "closed"));
    return cv_stage_resume(&out->target, stage, cv_json_str(yyjson_obj_get(mark, "stage")),
                           (uint64_t)size);
}

static bool sink_begin(void *sink, size_t lane, yyjson_val *mark, bool *lost, cv_err *err) {
    output *out = output_of(sink, lane);
    if (out->direct) {
        if (mark) /* whoever read the earlier records is gone */
            *lost = out->target.replaces;
        return true;
    }
    cv_stage *stage = stage_of(out, lane);
    cv_stage_discard(&out->target, stage);
    if (mark)
        *lost = !resume(out, stage, mark);
    else
        out->closed = false;
    stage->begun = true;
    for (size_t i = 0; i < out->lane_count; i++)
        if (!out->target.stages[i].begun)
            return true;
    cv_target_sweep(&out->target);
    return true;
}

/* A raw record becomes a JSON string, unless the file is text. */
static cv_str as_lines(file_sink *sink, const cv_batch *batch, cv_format format) {
    bool any_raw = false;
    for (size_t i = 0; i < batch->records.count; i++)
        any_raw |= batch->records.at[i].raw;
    if (!any_raw || format == CV_FORMAT_TEXT)
        return cv_buf_str(&batch->text);
    sink->lines.len = 0;
    for (size_t i = 0; i < batch->records.count; i++) {
        cv_buf_add(&sink->lines, cv_batch_json(batch, i, &sink->scratch));
        cv_buf_addc(&sink->lines, '\n');
    }
    return cv_buf_str(&sink->lines);
}

static bool sink_write(void *sink, size_t lane, const cv_batch *batch, cv_err *err) {
    output *out = output_of(sink, lane);
    cv_str lines = as_lines(sink, batch, out->target.options.rows.format);
    if (out->closed && lines.len)
        return cv_fail(err, "a record came after %s was complete", out->target.options.url);
    if (!out->direct)
        return cv_stage_add(&out->target, stage_of(out, lane), lines, err);
    if (out->writer.format == CV_FORMAT_CSV)
        return cv_spool_add(&out->spool, lines, err);
    return cv_file_writer_add(&out->writer, lines, err) && cv_file_writer_flush(&out->writer, err);
}

static bool sink_sync(void *handle, cv_err *err) {
    file_sink *sink = handle;
    for (output *out = sink->outputs; out < sink->outputs + sink->count; out++)
        for (size_t i = 0; i < out->target.stage_count; i++)
            if (!cv_stage_sync(&out->target, &out->target.stages[i], err))
                return false;
    return true;
}

static void sink_mark(void *sink, size_t lane, cv_buf *text) {
    output *out = output_of(sink, lane);
    if (out->direct) {
        cv_buf_adds(text, "{}");
        return;
    }
    cv_stage *stage = stage_of(out, lane);
    stage->marked = stage->synced;
    cv_buf_printf(text, "{\"version\":%d,\"stage\":\"%s\",\"size\":%" PRIu64 "%s}",
                  CV_STAGE_VERSION, stage->id, stage->marked,
                  out->closed ? ",\"closed\":true" : "");
}

static bool publish_directly(output *out, cv_err *err) {
    cv_file_writer *writer = &out->writer;
    if ((!writer->continues && !cv_file_pour(&out->spool, writer, cv_file_writer_survey, err)) ||
        !cv_file_pour(&out->spool, writer, cv_file_writer_add, err))
        return false;
    cv_spool_clear(&out->spool);
    out->guarded = writer->guarded;
    return out->live ? cv_file_writer_flush(writer, err)
                     : cv_file_writer_finish(writer, false, err);
}

static bool sink_publish(void *handle, const bool *complete, cv_err *err) {
    file_sink *sink = handle;
    for (output *out = sink->outputs; out < sink->outputs + sink->count; out++) {
        size_t ready = 0;
        for (size_t i = 0; i < out->lane_count; i++)
            ready += complete[out->first_lane + i];
        if (ready < (out->live ? 1 : out->lane_count) || out->closed)
            continue;
        if (!(out->direct ? publish_directly(out, err)
                          : cv_target_publish(&out->target, &out->guarded, err)))
            return false;
        out->closed = out->direct ? !out->live : out->target.replaces;
    }
    return true;
}

static void sink_forget(void *handle) {
    file_sink *sink = handle;
    for (output *out = sink->outputs; out < sink->outputs + sink->count; out++)
        if (!out->direct)
            cv_journal_remove(&out->target);
}

const cv_sink_type cv_file_sink = {.open = sink_open,
                                   .begin = sink_begin,
                                   .write = sink_write,
                                   .sync = sink_sync,
                                   .mark = sink_mark,
                                   .publish = sink_publish,
                                   .forget = sink_forget,
                                   .close = sink_close};
