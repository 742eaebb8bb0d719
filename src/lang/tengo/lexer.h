/* lexer.h: Tengo source as tokens. As in Go, a line that can end a statement gives a semicolon. */
#pragma once

#include "lang/tengo/bytecode.h"

typedef enum {
    TG_T_END,
    TG_T_NAME,
    TG_T_LITERAL, /* any but a string */
    TG_T_STRING,
    TG_T_OPERATOR, /* arithmetic or a comparison */
    TG_T_UPDATE,   /* += and its like */
    TG_T_STEP,     /* ++ and -- */
    TG_T_AND,
    TG_T_OR,
    TG_T_NOT,
    TG_T_ASSIGN,
    TG_T_DEFINE,
    TG_T_OPEN_PAREN,
    TG_T_CLOSE_PAREN,
    TG_T_OPEN_BRACKET,
    TG_T_CLOSE_BRACKET,
    TG_T_OPEN_BRACE,
    TG_T_CLOSE_BRACE,
    TG_T_COMMA,
    TG_T_DOT,
    TG_T_ELLIPSIS,
    TG_T_COLON,
    TG_T_SEMICOLON,
    TG_T_QUESTION,
    TG_T_BREAK,
    TG_T_CONTINUE,
    TG_T_ELSE,
    TG_T_ERROR,
    TG_T_EXPORT,
    TG_T_FOR,
    TG_T_FUNC,
    TG_T_IF,
    TG_T_IMMUTABLE,
    TG_T_IMPORT,
    TG_T_IN,
    TG_T_RETURN,
} tg_token_kind;

typedef struct {
    tg_token_kind kind;
    int precedence; /* 0 unless it is a binary operator */
    tg_op op;
    bool negated; /* != is a negated == */
    tg_value literal;
    uint32_t at;
    cv_str spelling; /* empty for a semicolon that a line break stands for */
    cv_str text;     /* a name, or what a string means */
} tg_token;

/* Zero but for source, arena and err. After an error it gives only TG_T_END. */
typedef struct {
    const cv_source *source;
    cv_arena *arena; /* takes the strings */
    cv_err *err;
    bool failed;
    size_t offset;
    tg_token token;
} tg_lexer;

void cv_tg_advance(tg_lexer *lexer);
/* Keeps only the first error. */
CV_PRINTF(3, 4) void cv_tg_reject(tg_lexer *lexer, size_t at, const char *format, ...);
