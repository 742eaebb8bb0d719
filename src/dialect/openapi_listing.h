/* openapi_listing.h: which operations give lists, and how their descriptions say that they are
 * paged. */
#pragma once

#include "api/api.h"

typedef struct {
    const cv_api_schema *item;
    cv_node *stream;          /* its 'items', 'paginate' and 'fail_when' */
    const char *supplied[2];  /* the parameters that paging sends; either may be NULL */
    const cv_api_field *size; /* where it seems paged in no known way: the page size to ask for */
    const char *page_size;
    bool is_unsure; /* it seems paged in no known way */
} cv_listing;

/* False if the operation, which has been read, gives no list. */
bool cv_api_listing(cv_arena *arena, const cv_api_operation *operation, cv_listing *out);
/* "/pets/" or "/pets.json" as "/pets". */
cv_str cv_api_path_stem(cv_str path);
