#include "engine/state.h"

#include "base/file.h"
#include "engine/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* It must fit in one value of a database. */
#define STATE_MAX_BYTES (900 * CV_MIB)

static bool still_named(int fd, const char *path) {
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

/* The state is replaced by renaming, so the lock is a file of its own. */
bool cv_state_lock(cv_state *state, const char *path, bool *busy, cv_err *err) {
    CV_AUTO(cv_buf) name = {0};
    cv_buf_printf(&name, "%s.lock", path);
    for (;;) {
        CV_AUTO(cv_fd) fd = open(name.ptr, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0)
            return cv_fail_errno(err, "cannot keep state in %s (--state names another place)",
                                 path);
        if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
            *busy = errno == EWOULDBLOCK;
            return *busy
                       ? cv_fail(err, "another run is using the state in %s, which is locked", path)
                       : cv_fail_errno(err, "cannot lock %s", name.ptr);
        }
        if (still_named(fd, name.ptr)) { /* else its last holder has just removed it */
            state->path = path;
            state->lock_path = cv_str_dup(cv_buf_str(&name));
            state->lock = fcntl(fd, F_DUPFD_CLOEXEC, 0); /* the copy keeps the lock */
            return true;
        }
    }
}

static bool parse(cv_json *json, const cv_buf *text, const char *place, cv_err *err) {
    const char *remedy = "--restart starts over without it";
    if (!cv_json_parse(json, cv_buf_str(text), err))
        return cv_wrap(err, "the state in %s is damaged (%s)", place, remedy);
    int64_t version = cv_saved_int(cv_saved(json->root, "version"));
    if (version > CV_STATE_VERSION)
        return cv_fail(err, "the state in %s has version %lld, which takes a newer culvert", place,
                       (long long)version);
    CV_AUTO(cv_buf) content = {0};
    cv_json_write(&content, cv_saved(json->root, "state"));
    if (version < 1 || cv_saved_int(cv_saved(json->root, "checksum")) !=
                           (int64_t)(cv_hash(cv_buf_str(&content), 0) >> 11))
        return cv_fail(err, "the state in %s is damaged (%s): its checksum is wrong", place,
                       remedy);
    return true;
}

static int64_t number_in(const cv_json *json, const char *key) {
    return cv_saved_int(cv_saved(json->root, key));
}

bool cv_state_load(cv_state *state, const char *name, bool forget, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_json) keepers = {0};
    state->lineage = cv_wall_now() / 1000;
    if (state->keeper_type && !state->keeper_type->claim(state->keeper, name, &text, err))
        return false;
    if (forget)
        return true;
    if (text.len && !parse(&keepers, &text, "the database", err))
        return false;
    text.len = 0;
    if (state->path && access(state->path, F_OK) == 0 &&
        (!cv_file_read(state->path, STATE_MAX_BYTES, &text, err) ||
         !parse(&state->loaded, &text, state->path, err)))
        return false;
    bool one_ahead = number_in(&keepers, "serial") == number_in(&state->loaded, "serial") + 1 &&
                     (!state->loaded.root ||
                      number_in(&keepers, "lineage") == number_in(&state->loaded, "lineage"));
    if (keepers.root && (!state->path || one_ahead)) {
        cv_json files = state->loaded;
        state->loaded = keepers;
        keepers = files;
    }
    if (state->loaded.root) {
        state->content = cv_saved(state->loaded.root, "state");
        state->lineage = number_in(&state->loaded, "lineage");
        state->serial = number_in(&state->loaded, "serial");
    }
    return true;
}

bool cv_state_save(cv_state *state, cv_str content, cv_err *err) {
    uint64_t hash = cv_hash(content, 0);
    bool changed = hash != state->last_hash;
    state->last_hash = hash;
    state->serial += changed;
    CV_AUTO(cv_buf) text = {0};
    if (content.len) {
        cv_buf_addc(&text, '{');
        cv_save_int(&text, "version", CV_STATE_VERSION);
        cv_save_int(&text, "lineage", state->lineage);
        cv_save_int(&text, "serial", state->serial);
        cv_save_int(&text, "checksum",
                    (int64_t)(hash >> 11)); /* few enough bits for any JSON reader */
        cv_buf_add(cv_save_key(&text, "state"), content);
        cv_buf_adds(&text, "}\n");
    }
    if (text.len > STATE_MAX_BYTES)
        return cv_fail(err,
                       "the state would be larger than the limit of %zu MiB; "
                       "a shorter incremental.lookback makes it smaller",
                       STATE_MAX_BYTES / CV_MIB);
    if (state->keeper_type && !state->keeper_type->commit(state->keeper, cv_buf_str(&text), err))
        return false;
    if (!state->path || !changed)
        return true;
    if (content.len)
        return cv_file_replace(state->path, cv_buf_str(&text), 0600, err);
    return unlink(state->path) == 0 || errno == ENOENT ||
           cv_fail_errno(err, "cannot remove %s", state->path);
}

void cv_state_drop(cv_state *state) {
    if (state->lock_path) {
        unlink(state->lock_path);
        close(state->lock);
    }
    free(state->lock_path);
    cv_json_drop(&state->loaded);
}
