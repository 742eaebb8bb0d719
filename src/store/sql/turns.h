/* turns.h: sinks on one thread cannot wait for each other's locks, so they take turns. */
#pragma once

#include "store/sql/db.h"

/* A connection that writes joins when it opens, and leaves before it closes. */
void cv_turns_join(cv_db *db);
void cv_turns_leave(cv_db *db);
/* Has this run's other writers of the same place commit now. Their marks and keys make that
 * safe. One that fails is left broken. */
bool cv_turns_take(cv_db *db, cv_err *err);
