#include "store/sql/turns.h"

#include "store/sql/loader.h"

static cv_db **writers(const cv_db *db) {
    return (cv_db **)db->env->databases;
}

void cv_turns_join(cv_db *db) {
    db->next_writer = *writers(db);
    *writers(db) = db;
}

void cv_turns_leave(cv_db *db) {
    cv_db **link = writers(db);
    while (*link && *link != db)
        link = &(*link)->next_writer;
    if (*link)
        *link = db->next_writer;
}

bool cv_turns_take(cv_db *db, cv_err *err) {
    for (cv_db *other = *writers(db); other; other = other->next_writer) {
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
