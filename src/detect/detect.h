/* detect.h: finds the items and the paging of a list in its first reply. It does no I/O.
 *
 * It guesses only where the pager would catch a wrong guess: a parameter that the server ignores
 * gives the same page again, which fails the run. Any other doubt fails here. */
#pragma once

#include "codec/node.h"
#include "lang/jsonpath/jsonpath.h"

typedef struct {
    cv_str url;     /* as it was asked for */
    cv_str headers; /* of the reply */
    yyjson_val *root;
    yyjson_val *outlined; /* an array in it of which only the ends may be left; or NULL */
    size_t outlined_count;
    const cv_jsonpath *items; /* the user's choice, or NULL */
} cv_first_reply;

/* All of it lives in the arena. Nodes hold the server's words as they are, with no escapes. */
typedef struct {
    cv_node *items, *paginate; /* NULL where it could not tell */
    cv_node *fail_when;        /* optional */
    const char *items_reason, *paging_reason;
    bool is_one_page;
} cv_detection;

/* On failure, *out keeps what was found before the doubt. */
bool cv_detect(cv_arena *arena, const cv_first_reply *first, cv_detection *out, cv_err *err);

/* What to call the list at url, in letters, digits and '_'. */
const char *cv_name_of_list(cv_arena *arena, cv_str url);
