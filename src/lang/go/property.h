/* property.h: the Unicode classes of Go's patterns. */
#pragma once

#include "base/buf.h"

/* Appends a whole \p{Name} or \P{Name} as PCRE2 spells it. any_case is the flag (?i). */
void cv_go_respell_property(cv_str item, bool any_case, cv_buf *out);
