#include "lang/go/words.h"

#include "lang/go/strings.h"

typedef enum { END, JOINER, PUNCTUATION, CAPITAL, SMALL, NUMBER, OTHER } rune_class;

static bool is_ideograph(int32_t rune) {
    return (rune >= 0x3400 && rune <= 0x9FFF) || rune >= 0x20000;
}

static rune_class class_of(int32_t rune) {
    if (rune == '-' || rune == '_' || cv_go_is_space(rune))
        return JOINER;
    if (cv_go_is_letter(rune) && !is_ideograph(rune))
        return cv_go_is_upper(rune) ? CAPITAL : SMALL;
    return cv_go_is_punct(rune) ? PUNCTUATION : cv_go_is_number(rune) ? NUMBER : OTHER;
}

static rune_class first_class(cv_str text) {
    return text.len ? class_of(cv_go_next_rune(&text)) : END;
}

static cv_str after_run(cv_str text, rune_class wanted) {
    while (first_class(text) == wanted ||
           (wanted == PUNCTUATION && text.len && (*text.ptr == '-' || *text.ptr == '_')))
        cv_go_next_rune(&text);
    return text;
}

/* Of capitals that small letters follow, the last starts the next word: HTTP, Server. */
static cv_str take_word(cv_str *rest) {
    rune_class kind = first_class(*rest);
    cv_str after = after_run(*rest, kind), word = cv_str_upto(*rest, rest->len - after.len);
    if (kind == CAPITAL && first_class(after) == SMALL) {
        cv_go_last_rune(&word);
        if (!word.len)
            word.len = rest->len - after_run(after, SMALL).len;
    }
    *rest = cv_str_from(*rest, word.len);
    return word;
}

/* A number goes with the small letters after it (http_2xx), or else with the word before (http2).
 */
static void join_lowered(cv_str text, char joiner, cv_buf *out) {
    bool in_number = false;
    for (rune_class before = END, kind; (kind = first_class(text)) != END; before = kind) {
        cv_str word = take_word(&text);
        bool continues =
            kind == NUMBER ? in_number || first_class(text) != SMALL : in_number && kind == SMALL;
        if (before > PUNCTUATION && kind > PUNCTUATION && !continues)
            cv_buf_addc(out, joiner);
        in_number = kind == NUMBER || continues;
        while (word.len) {
            int32_t rune = cv_go_next_rune(&word);
            cv_go_add_rune(kind == JOINER ? joiner : cv_go_lower_rune(rune), out);
        }
    }
}

void cv_go_snake_case(cv_str text, cv_buf *out) {
    join_lowered(text, '_', out);
}

void cv_go_kebab_case(cv_str text, cv_buf *out) {
    join_lowered(text, '-', out);
}

void cv_go_pascal_case(cv_str text, cv_buf *out) {
    bool seen_word = false, starts_word = true, in_capitals = false;
    while (text.len) {
        int32_t rune = cv_go_next_rune(&text);
        if (class_of(rune) == JOINER) {
            if (!seen_word || first_class(text) <= JOINER)
                cv_go_add_rune(rune, out);
            starts_word = true;
            continue;
        }
        in_capitals = (starts_word || in_capitals) && cv_go_is_upper(rune);
        cv_go_add_rune(starts_word   ? cv_go_upper_rune(rune)
                       : in_capitals ? cv_go_lower_rune(rune)
                                     : rune,
                       out);
        seen_word = true;
        starts_word = false;
    }
}
