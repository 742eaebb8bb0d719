/* How the steps that run a script are written. */
#include "base/file.h"
#include "step/step.h"

bool cv_script_decode(cv_decoder *d, const cv_node *node, const cv_field *fields, cv_script *script,
                      cv_err *err) {
    if (!cv_decode(d, cv_long_form(d, node, "source"), fields, script, err))
        return false;
    if (!script->file == !script->source.text.ptr)
        return cv_fail_at(err, node->pos, "give either 'source' or 'file'");
    return !script->file || cv_source_read(d->arena, script->file, cv_node_get(node, "file")->pos,
                                           &script->source, err);
}
