#include "lang/js/reload.h"

static void unload(void *object) {
    cv_js_reloader *script = object;
    cv_arena_drop(&script->arena);
    script->is_loaded = script->is_used = false;
}

static bool reload(cv_js_reloader *script, cv_err *err) {
    unload(script); /* what a failed load has left */
    return script->is_loaded = script->load(script->owner, &script->arena, err);
}

bool cv_js_reloader_open(cv_js_reloader *script, cv_arena *home, cv_js_load_fn *load, void *owner,
                         cv_err *err) {
    *script = (cv_js_reloader){load, owner};
    cv_arena_defer(home, unload, script);
    return reload(script, err);
}

bool cv_js_reloader_use(cv_js_reloader *script, cv_err *err) {
    return script->is_used = script->is_loaded || reload(script, err);
}

void cv_js_reloader_restart(cv_js_reloader *script) {
    if (script->is_used)
        unload(script);
}
