#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

cv_terminal cv_terminal_of(int fd) {
    struct winsize size = {0};
    bool is_terminal = ioctl(fd, TIOCGWINSZ, &size) == 0;
    cv_str kind = cv_str_of(getenv("TERM"));
    bool can_redraw = is_terminal && kind.len && !cv_str_is(kind, "dumb");
    return (cv_terminal){can_redraw, can_redraw && !cv_str_of(getenv("NO_COLOR")).len,
                         size.ws_col ? size.ws_col : 100, size.ws_row ? size.ws_row : 24};
}

void cv_terminal_style(const cv_terminal *terminal, const char *style, cv_buf *out) {
    if (terminal->has_colour)
        cv_buf_adds(out, style);
}

/* Takes a character off *rest, and returns what to show for it. */
static cv_str take_character(cv_str *rest, size_t *width) {
    int32_t code_point = 0;
    utf8proc_ssize_t len =
        utf8proc_iterate((const uint8_t *)rest->ptr, (utf8proc_ssize_t)rest->len, &code_point);
    cv_str bytes = cv_str_upto(*rest, len > 0 ? (size_t)len : 1);
    *rest = cv_str_from(*rest, bytes.len);
    bool is_safe = len > 0 && utf8proc_category(code_point) != UTF8PROC_CATEGORY_CC;
    *width = is_safe ? (size_t)utf8proc_charwidth(code_point) : 1;
    return is_safe ? bytes : CV_STR(" ");
}

size_t cv_text_width(cv_str text) {
    size_t total = 0;
    for (size_t width = 0; text.len; total += width)
        take_character(&text, &width);
    return total;
}

size_t cv_text_fit(cv_str text, size_t columns, cv_buf *out) {
    cv_str dots = cv_str_upto(CV_STR("..."), cv_text_width(text) > columns ? columns : 0);
    size_t used = dots.len;
    for (size_t width = 0; text.len; used += width) {
        cv_str shown = take_character(&text, &width);
        if (used + width > columns)
            break;
        cv_buf_add(out, shown);
    }
    cv_buf_add(out, dots);
    return used;
}
