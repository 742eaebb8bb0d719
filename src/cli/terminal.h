/* terminal.h: what a terminal can show, and text that is cut to fit it. */
#pragma once

#include "base/buf.h"

typedef struct {
    bool can_redraw; /* it is a terminal, and not a dumb one */
    bool has_colour; /* and NO_COLOR is not set */
    size_t columns, rows;
} cv_terminal;

/* Where fd is no terminal, the size is the usual one. */
cv_terminal cv_terminal_of(int fd);

#define CV_BOLD "\033[1m"
#define CV_GREEN "\033[32m"
#define CV_YELLOW "\033[33m"
#define CV_PLAIN "\033[m"

/* Appends the style, if the terminal has colour. */
void cv_terminal_style(const cv_terminal *terminal, const char *style, cv_buf *out);

/* In columns. */
size_t cv_text_width(cv_str text);
/* Appends as much as fits in columns, with "..." if that is not all, and a space for whatever
 * could drive the terminal. Returns the columns used. */
size_t cv_text_fit(cv_str text, size_t columns, cv_buf *out);
