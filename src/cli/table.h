/* table.h: a few records as a table for people to read. */
#pragma once

#include "base/secrets.h"
#include "cli/terminal.h"
#include "codec/batch.h"

/* Appends lines that fit the terminal: a column for each top-level field, as far as there is room,
 * and the names of the others. */
void cv_table_of_records(const cv_batch *records, const cv_secrets *secrets,
                         const cv_terminal *terminal, cv_buf *out);
