/* lexer.h: a template's text as tokens, which borrow from it. Comments are left out, and trim
 * markers have already done their work. */
#pragma once

#include "base/str.h"

typedef enum {
    CV_GT_TOKEN_END,
    CV_GT_TOKEN_ERROR, /* its text is the message */
    CV_GT_TOKEN_TEXT,
    CV_GT_TOKEN_OPEN,
    CV_GT_TOKEN_CLOSE,
    CV_GT_TOKEN_WORD,
    CV_GT_TOKEN_FIELD, /* .name, or a lone dot */
    CV_GT_TOKEN_VARIABLE,
    CV_GT_TOKEN_NUMBER,
    CV_GT_TOKEN_QUOTED,
    CV_GT_TOKEN_MARK, /* := = | ( ) , and any other character */
} cv_gt_token_kind;

typedef struct {
    cv_gt_token_kind kind;
    cv_str text;
    size_t at;
    bool after_space;
} cv_gt_token;

/* Fill in source and zero the rest. A copy can look ahead. */
typedef struct {
    cv_str source;
    size_t at, action_at;
    bool in_action;
} cv_gt_lexer;

cv_gt_token cv_gt_next_token(cv_gt_lexer *lexer);
