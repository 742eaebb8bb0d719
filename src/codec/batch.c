#include "codec/batch.h"

#include "codec/json.h"

cv_str cv_batch_json(const cv_batch *batch, size_t index, cv_buf *scratch) {
    if (!batch->records.at[index].raw)
        return cv_batch_record(batch, index);
    scratch->len = 0;
    cv_json_write_string(scratch, cv_batch_record(batch, index));
    return cv_buf_str(scratch);
}

void cv_batch_drop(cv_batch *batch) {
    cv_buf_drop(&batch->text);
    free(batch->records.at);
    *batch = (cv_batch){0};
}
