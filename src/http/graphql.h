/* graphql.h: GraphQL servers send status 200 with faults that others give a status of their own. */
#pragma once

#include "codec/json.h"

/* As Shopify and GitHub say it. root may be NULL. */
bool cv_graphql_is_throttled(yyjson_val *root);
/* 429 or 500 for such a fault that left the request with no data at all; otherwise 200. */
int cv_graphql_status(cv_str body);
/* The time until the server's allowance covers the query, if the reply states both. */
bool cv_graphql_read_wait(cv_str body, double *seconds);
