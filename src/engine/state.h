/* state.h: where a run's state is kept, and the lock on it.
 *
 * A database keeps it, so that it commits with the rows; or a file does. Where both do, the
 * database is written first, and its copy counts only if it is exactly one save ahead. */
#pragma once

#include "store/store.h"

enum { CV_STATE_VERSION = 1 };

/* Zero keeps nothing. */
typedef struct {
    const char *path; /* NULL if there is no file */
    char *lock_path;
    int lock;
    const cv_sink_type *keeper_type; /* NULL if there is no database */
    void *keeper;
    cv_json loaded;
    yyjson_val *content; /* of what was loaded; NULL if there was none */
    int64_t lineage, serial;
    uint64_t last_hash;
} cv_state;

static inline bool cv_state_is_kept(const cv_state *state) {
    return state->path || state->keeper_type;
}

/* Locks the file's state. *busy says that the failure is another run's lock. */
bool cv_state_lock(cv_state *state, const char *path, bool *busy, cv_err *err);
/* Claims the keeper's state, if there is a keeper, and reads both unless they are to be forgotten.
 */
bool cv_state_load(cv_state *state, const char *name, bool forget, cv_err *err);
/* Commits the keeper, and saves content, a JSON object. Empty content deletes the state. */
bool cv_state_save(cv_state *state, cv_str content, cv_err *err);
void cv_state_drop(cv_state *state);
