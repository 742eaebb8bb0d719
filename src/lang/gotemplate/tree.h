/* tree.h: a compiled template. Names are resolved: a function is its table row, a variable is a
 * slot in its template's frame ($ is slot 0), and a template call points at its definition.
 * Each `at` is an offset in the source. */
#pragma once

#include "lang/gotemplate/function.h"

typedef struct cv_gt_pipeline cv_gt_pipeline;

typedef struct cv_gt_field {
    cv_str name;
    size_t at;
    struct cv_gt_field *next;
} cv_gt_field;

/* An operand, with the fields that follow it. */
typedef struct cv_gt_term {
    enum {
        CV_GT_TERM_LITERAL,
        CV_GT_TERM_DOT,
        CV_GT_TERM_VARIABLE,
        CV_GT_TERM_FUNCTION,
        CV_GT_TERM_PIPELINE,
    } kind;
    size_t at;
    union {
        cv_gt_value literal;
        size_t slot;
        const cv_gt_function *function;
        const cv_gt_pipeline *pipeline;
    };
    cv_gt_field *fields;
    struct cv_gt_term *next;
} cv_gt_term;

/* The terms after head are its arguments. */
typedef struct cv_gt_command {
    cv_gt_term *head;
    struct cv_gt_command *next;
} cv_gt_command;

struct cv_gt_pipeline {
    cv_gt_command *commands;
    size_t slots[2], slot_count; /* the variables that it sets */
    cv_gt_field *undeclared;     /* one that it assigns to, which Go reports only when it runs */
    unsigned facts;              /* for the escape hook */
};

typedef enum {
    CV_GT_TEXT,
    CV_GT_ACTION,
    CV_GT_IF,
    CV_GT_WITH,
    CV_GT_RANGE,
    CV_GT_BREAK,
    CV_GT_CONTINUE,
    CV_GT_CALL,
} cv_gt_statement_kind;

typedef struct cv_gt_statement {
    cv_gt_statement_kind kind;
    size_t at;
    cv_str text;
    cv_gt_pipeline *pipeline;
    struct cv_gt_statement *body, *otherwise, *next;
    struct cv_gt_statement *else_if; /* in place of otherwise; also an `else with` */
    const struct cv_gt_definition *callee;
} cv_gt_statement;

typedef struct cv_gt_definition {
    cv_str name;
    bool defined;
    size_t slot_count;
    cv_gt_statement *body;
} cv_gt_definition;

struct cv_gt_template {
    cv_source source;
    cv_gt_definition main;
};
