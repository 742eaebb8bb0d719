/* charset.h: text in a declared charset, as UTF-8. */
#pragma once

#include "base/buf.h"

#include <iconv.h>

/* Zero reads UTF-8. */
typedef struct {
    bool converts; /* false for UTF-8 */
    /* The rest is private. */
    bool is_1252, is_utf16, started;
    iconv_t iconv;
    cv_buf pending, text;
} cv_charset;

/* The charset parameter of a content type; empty if it has none. */
cv_str cv_charset_label(cv_str content_type);
/* Takes WHATWG's labels, so latin1 is windows-1252. An empty label is UTF-8, and so is an unknown
 * one, for which it returns false. */
bool cv_charset_open(cv_charset *charset, cv_str label);
void cv_charset_drop(cv_charset *charset);

bool cv_has_utf16_bom(cv_str bytes);

/* Decodes the next chunk of a text. A BOM overrules the label, and is dropped. The result is valid
 * until the next call and as long as bytes. Bad bytes come out as bytes that are not UTF-8, for
 * the reader to refuse or repair. */
cv_str cv_charset_decode(cv_charset *charset, cv_str bytes, bool last);
/* Appends one whole text, with U+FFFD for bad bytes. It may be called for text after text. */
void cv_charset_text(cv_charset *charset, cv_str bytes, cv_buf *out);
