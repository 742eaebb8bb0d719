/* syntax.h: the syntax tree. The parser builds it, the resolver ties its names to variables, and
 * the compiler turns it into instructions. All of it lives in one arena. */
#pragma once

#include "base/table.h"
#include "lang/tengo/bytecode.h"

/* The comments name the children a, b, c and d; [a] is a list. */
typedef enum {
    TG_N_LITERAL,
    TG_N_STRING,
    TG_N_NAME,
    TG_N_IMPORT,
    TG_N_ARRAY,    /* [a] */
    TG_N_MAP,      /* [a], each a pair */
    TG_N_PAIR,     /* text: a */
    TG_N_FUNCTION, /* func([a]) b; flag if variadic */
    TG_N_NOT,      /* !a */
    TG_N_UNARY,    /* op a, where op is a tg_unary */
    TG_N_BINARY,   /* a op b; flag negates a comparison */
    TG_N_LOGICAL,  /* a || b with flag, or else a && b */
    TG_N_CHOICE,   /* a ? b : c */
    TG_N_INDEX,    /* a[b] or a.b */
    TG_N_SLICE,    /* a[b:c] */
    TG_N_CALL,     /* a([b]); flag if the last is spread */

    TG_N_BLOCK,  /* {[a]} */
    TG_N_DEFINE, /* a := b */
    TG_N_ASSIGN, /* a = b; flag if it was a += or its like, where b starts with the same node a */
    TG_N_IF,     /* if a; b c else d */
    TG_N_FOR,    /* for a; b; c d */
    TG_N_FOR_IN, /* for a, b in c d */
    TG_N_BREAK,
    TG_N_CONTINUE,
    TG_N_RETURN, /* a */
    TG_N_EXPORT,
} tg_node_kind;

typedef struct tg_variable {
    const struct tg_node *function; /* that declares it; NULL at the top level */
    bool captured;                  /* by an inner function, so its register holds a cell */
    int32_t home;                   /* its register */
    /* For the resolver. */
    uint64_t hash, shadowed;
    int depth;
    tg_path *path; /* of one of the host's names */
    struct tg_variable *older;
} tg_variable;

typedef struct tg_node {
    tg_node_kind kind;
    int op;
    bool flag;
    bool runs_code;  /* it calls what may be a script's function, or splice or delete */
    bool replaces;   /* it is the right side of x = append(x, ...), x = x + y or x = x[i:j] */
    bool glanced_at; /* its parent does not keep its value */
    uint32_t at, height;
    struct tg_node *a, *b, *c, *d, *next;
    cv_str text;
    tg_value value;        /* of a literal or a builtin's name; of a function, once compiled */
    tg_variable *variable; /* of any other name */
    tg_path *path;         /* of one of the host's names, and of selectors on it */
    int32_t loop_home;     /* of a for-in loop at the top level */
} tg_node;

/* With a first argument that is not spread. */
static inline bool tg_calls_builtin(const tg_node *node, const char *name) {
    return node->kind == TG_N_CALL && node->b && (!node->flag || node->b->next) &&
           node->a->kind == TG_N_NAME && !node->a->variable && cv_str_is(node->a->text, name);
}

/* Stands for the name of every a[i], which may be any field or item. */
enum { TG_COMPUTED_PLACE = 1 };

/* The hash of the name of a variable or field; 0 for a node that is no place. */
static inline uint64_t tg_place_name(const tg_node *node) {
    if (node->kind == TG_N_INDEX)
        return node->b->kind == TG_N_STRING ? cv_hash(node->b->text, 0) : TG_COMPUTED_PLACE;
    return node->kind == TG_N_NAME ? cv_hash(node->text, 0) : 0;
}

/* Gives a block. */
bool cv_tg_parse(const cv_source *source, cv_arena *arena, tg_node **out, cv_err *err);

/* The names that the host declares take the first registers of the top level, in order. */
typedef struct {
    const char **names;
    size_t count;
    cv_arena *arena; /* for the paths, which outlive the tree */
    /* Set by cv_tg_resolve. */
    tg_path *paths; /* one for each name */
    int32_t registers;
    size_t literals;  /* distinct ones, with functions */
    cv_table *stacks; /* gets the names of what shrinks in place, by splice or x = x[i:j] */
} tg_top_level;

/* Also finds every error that is not one of syntax, but for unknown modules. */
bool cv_tg_resolve(const cv_source *source, cv_arena *arena, tg_node *block, tg_top_level *top,
                   cv_err *err);
