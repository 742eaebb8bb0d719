/* stage.h: rows with no key wait in a table of their own, the stage, until they are all there.
 *
 * Each filling of a stage is a load, with a random id. A mark is that id and a count of rows.
 * CV_BOOK_LOADS has the id, and after publishing the count too, so a run that comes back with a
 * mark can tell rows that were published from rows that were lost. No chunk may be open in any
 * call. */
#pragma once

#include "store/sql/loader.h"

typedef struct {
    cv_loader *loader; /* of the stage */
    cv_layout target;
    char id[17];
    bool published;
} cv_stage;

/* As the sink's begin. */
bool cv_stage_begin(cv_stage *stage, yyjson_val *mark, bool *lost, cv_err *err);
void cv_stage_mark(const cv_stage *stage, cv_buf *out);
bool cv_stage_publish(cv_stage *stage, bool replace, cv_err *err);
