/* encode.h: bytes as text, and back. Everything appends to out. */
#pragma once

#include "base/buf.h"

/* Escapes all but RFC 3986's unreserved characters and those in keep. */
void cv_percent_encode(cv_str text, const char *keep, cv_buf *out);
/* A '%' that starts no escape stays as it is. */
void cv_percent_decode(cv_str text, bool plus_is_space, cv_buf *out);

typedef enum { CV_BASE64 = 0, CV_BASE64_URL = 1, CV_BASE64_UNPADDED = 2 } cv_base64_style;
/* style is a set of cv_base64_style. */
void cv_base64_encode(cv_str bytes, unsigned style, cv_buf *out);
bool cv_base64_decode(cv_str text, unsigned style, cv_buf *out);

void cv_hex_encode(cv_str bytes, cv_buf *out);
/* -1 for what is no hex digit. */
int cv_hex_digit(char digit);

bool cv_utf8_valid(cv_str text);
/* Copies text with U+FFFD in place of each piece that is not UTF-8. */
void cv_utf8_repair(cv_str text, cv_buf *out);
void cv_utf8_encode(int32_t code_point, cv_buf *out);
cv_str cv_without_bom(cv_str text);
