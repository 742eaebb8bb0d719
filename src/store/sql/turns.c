#include "store/sql/turns.h"

#include "store/sql/loader.h"

static _Thread_local cv_db *writers;

void cv_turns_join(cv_db *db) {
    db->next_writer = writers;
    writers = db;
}

void cv_turns_leave(cv_db *db) {
    cv_db **link = &writers;
    while (*link && *link != db)
        link = &(*link)->next_writer;
    if (*link)
        *link = db->next_writer;
}

bool cv_turns_take(cv_db *db, cv_err *err) {
    for (cv_db *other = writers; other; other = other->next_writer) {
        if (other == db || other->broken || strcmp(other->place, db->place) != 0)
            continue;
        if ((other->loading && !cv_loader_settle(other->loading, err)) ||
            !other->driver->commit(other, err)) {
            other->broken = true;
            other->fault = *err;
            return false;
        }
    }
    return true;
}
