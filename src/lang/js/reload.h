/* reload.h: a script whose variables last from call to call, until the run starts over. */
#pragma once

#include "base/err.h"

/* Compiles and starts the script in arena. What else must go with it, it defers there. */
typedef bool cv_js_load_fn(void *owner, cv_arena *arena, cv_err *err);

typedef struct {
    cv_js_load_fn *load;
    void *owner;
    cv_arena arena;
    bool is_loaded, is_used;
} cv_js_reloader;

/* Loads the script for the first time. It is unloaded with home, in which *script must live. */
bool cv_js_reloader_open(cv_js_reloader *script, cv_arena *home, cv_js_load_fn *load, void *owner,
                         cv_err *err);
/* Comes before each call. After a restart it loads the script again. */
bool cv_js_reloader_use(cv_js_reloader *script, cv_err *err);
/* Forgets what the calls so far have left behind. */
void cv_js_reloader_restart(cv_js_reloader *script);
