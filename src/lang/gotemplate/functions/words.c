/* Letter case, and text taken word by word. */
#include "lang/go/words.h"

#include "lang/go/strings.h"
#include "lang/gotemplate/function.h"

static void untitle(cv_str text, cv_buf *out) {
    for (int32_t before = ' ', rune; text.len; before = rune) {
        rune = cv_go_next_rune(&text);
        cv_go_add_rune(cv_go_is_space(before) ? cv_go_lower_rune(rune) : rune, out);
    }
}

static void swap_case(cv_str text, cv_buf *out) {
    while (text.len) {
        int32_t rune = cv_go_next_rune(&text);
        cv_go_add_rune(cv_go_is_lower(rune) ? cv_go_upper_rune(rune) : cv_go_lower_rune(rune), out);
    }
}

static void initials(cv_str text, cv_buf *out) {
    for (cv_str word; cv_go_next_field(&text, &word);)
        cv_buf_add(out, cv_go_first_runes(word, 1));
}

static void no_space(cv_str text, cv_buf *out) {
    for (cv_str word; cv_go_next_field(&text, &word);)
        cv_buf_add(out, word);
}

enum { UPPER, LOWER, TITLE, UNTITLE, SWAP, SNAKE, KEBAB, PASCAL, INITIALS, NO_SPACE };

static cv_gt_value rewrite(const cv_gt_call *c) {
    static void (*const writers[])(cv_str, cv_buf *) = {
        [UPPER] = cv_go_to_upper,   [LOWER] = cv_go_to_lower,     [TITLE] = cv_go_title,
        [UNTITLE] = untitle,        [SWAP] = swap_case,           [SNAKE] = cv_go_snake_case,
        [KEBAB] = cv_go_kebab_case, [PASCAL] = cv_go_pascal_case, [INITIALS] = initials,
        [NO_SPACE] = no_space,
    };
    writers[c->variant](c->args[0].text, c->out);
    return cv_gt_result(c);
}

const cv_gt_function cv_gt_word_functions[] = {
    {"upper", rewrite, {ARG_STRING}, .variant = UPPER},
    {"lower", rewrite, {ARG_STRING}, .variant = LOWER},
    {"title", rewrite, {ARG_STRING}, .variant = TITLE},
    {"untitle", rewrite, {ARG_STRING}, .variant = UNTITLE},
    {"swapcase", rewrite, {ARG_STRING}, .variant = SWAP},
    {"snakecase", rewrite, {ARG_STRING}, .variant = SNAKE},
    {"kebabcase", rewrite, {ARG_STRING}, .variant = KEBAB},
    {"camelcase", rewrite, {ARG_STRING}, .variant = PASCAL},
    {"initials", rewrite, {ARG_STRING}, .variant = INITIALS},
    {"nospace", rewrite, {ARG_STRING}, .variant = NO_SPACE},
    {0},
};
