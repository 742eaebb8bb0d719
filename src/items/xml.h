/* xml.h: XML as JSON. The root's name is dropped, every element is an object, attributes are
 * "@name", text is "$text", and whatever repeats is an array. Nothing external is ever read. */
#pragma once

#include "codec/batch.h"
#include "items/items.h"

enum { CV_XML_MAX_DEPTH = 200 };

typedef struct cv_xml cv_xml;

/* The elements that a path of one or more names leads to are handed out as they end, and the
 * document keeps only the first and last of them. An empty path hands out nothing. */
cv_xml *cv_xml_open(cv_path_prefix path);
/* Takes UTF-8, whatever the text declares. */
bool cv_xml_feed(cv_xml *xml, cv_str chunk, bool last, cv_batch *elements, cv_err *err);
/* After the last chunk. The caller may change it. */
cv_buf *cv_xml_document(cv_xml *xml);
void cv_xml_close(cv_xml *xml); /* accepts NULL */

/* The charset that the declaration at the start of a text names; empty if none. */
cv_str cv_xml_declared_charset(cv_str first_bytes);
