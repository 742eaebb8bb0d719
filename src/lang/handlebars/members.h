/* members.h: finds a member of an array or object. yyjson walks to it, so a wide one that a loop
 * asks again and again gets an index. */
#pragma once

#include "base/table.h"
#include "codec/json.h"

/* Zero is empty. It points into the documents, so it must not outlast a rendering. */
typedef struct {
    cv_table walks;  /* how often each wide array or object was asked */
    cv_table values; /* the members of those that have an index */
} hb_members;

/* An array is asked by position, and an object by name. NULL if there is none. */
yyjson_val *cv_hb_member(hb_members *members, yyjson_val *parent, cv_str name, size_t position);
void cv_hb_members_drop(hb_members *members);
