/* url.h: what culvert does to URLs. Whatever is not being changed stays byte for byte. */
#pragma once

#include "base/err.h"

/* Starts with "scheme://". */
bool cv_url_is_absolute(cv_str url);
/* Appends "scheme://host:port" in lower case, with ws and wss as http and https. Fails for a
 * malformed URL and for any other scheme. */
bool cv_url_origin(cv_str url, cv_buf *out, cv_err *err);
/* Whether both are well formed and have one origin. */
bool cv_url_same_origin(cv_str a, cv_str b);

/* Borrowed parts; each is empty where the URL has none. */
cv_str cv_url_user_info(cv_str url);
cv_str cv_url_path(cv_str url);
cv_str cv_url_query(cv_str url);

/* For a path with a record's text in it: fails at a '.' or '..' segment. */
bool cv_url_check_segments(cv_str url, cv_err *err);

/* Appends url without its fragment, escaping only the bytes that no URL may hold. */
void cv_url_add(cv_str url, cv_buf *out);
/* Appends url if it is absolute, and else base followed by url. base may be NULL. */
void cv_url_join(const char *base, cv_str url, cv_buf *out);
/* Appends where a link on the page at base leads, by RFC 3986. */
bool cv_url_resolve(cv_str base, cv_str link, cv_buf *out, cv_err *err);

/* Appends url with its query as Go writes one: sorted by name, and encoded afresh. */
void cv_url_sort_query(cv_str url, cv_buf *out);

/* These encode name and value. */
void cv_form_add(cv_buf *form, cv_str name, cv_str value);
void cv_url_add_param(cv_buf *url, cv_str name, cv_str value);
/* Like the two above, but in the place of any fields of that name. */
void cv_form_set(cv_buf *form, cv_str name, cv_str value);
void cv_url_set_param(cv_buf *url, cv_str name, cv_str value);
/* The first value of that name, still encoded. */
bool cv_form_get(cv_str form, cv_str name, cv_str *value);
