/* spec.h: the tree of keys that shift, modify, remove and cardinality match against the input. */
#pragma once

#include "base/table.h"
#include "lang/jolt/path.h"

typedef enum {
    JOLT_LITERAL,
    JOLT_POSITION, /* [1] */
    /* These are tried in turn on a key of the input, and in Java in this order. */
    JOLT_TEMPLATE, /* a&1 */
    JOLT_PATTERN,  /* a*b */
    JOLT_ANY,      /* * */
    /* These match no key. */
    JOLT_SELF,      /* @ */
    JOLT_KEY_OF,    /* $(1,1) */
    JOLT_CONSTANT,  /* #text */
    JOLT_LOOKED_UP, /* @(1,path) */
} jolt_rule_kind;

typedef struct jolt_spec jolt_spec;

/* One key of a spec, or one alternative of it. */
typedef struct jolt_rule {
    jolt_rule_kind kind;
    cv_str name;  /* without escapes */
    size_t index; /* the name as one, or CV_NOT_FOUND */
    jolt_token *tokens;
    cv_str *pieces; /* the text around the stars */
    cv_str *captures;
    size_t stars;
    int mode;       /* in modify */
    bool needs_key; /* in modify */
    jolt_spec *spec;
    struct jolt_rule *twin; /* another literal of the same name */
} jolt_rule;

typedef struct {
    jolt_rule **at;
    size_t count;
} jolt_rules;

/* A mapping in a spec, or a leaf. */
struct jolt_spec {
    bool is_leaf;
    bool in_input_order; /* rather than literals first */
    void *detail;        /* the operation's own */
    jolt_rules literals, computed, specials;
    cv_table by_name;
};

/* How an operation reads its spec. */
typedef struct {
    bool (*read_key)(jolt_compiler *c, cv_str text, jolt_rule *out);
    bool (*read_leaf)(jolt_compiler *c, const cv_node *node, jolt_spec *out);
    /* May be NULL. Called once the keys of a mapping are read. */
    bool (*finish)(jolt_compiler *c, jolt_spec *spec);
    bool has_alternatives; /* a|b is two keys */
    bool allows_repeats;   /* of a key, in another spelling */
    bool keeps_order;      /* of computed keys, among which alternatives then count */
    enum { JOLT_EMPTY_IS_REFUSED, JOLT_EMPTY_IS_ALLOWED, JOLT_EMPTY_IS_LEAF } empty;
} jolt_grammar;

bool cv_jolt_read_spec(jolt_compiler *c, const jolt_grammar *grammar, const cv_node *map,
                       jolt_spec **out);
/* A key in the full syntax, with escapes. */
bool cv_jolt_read_key(jolt_compiler *c, cv_str text, jolt_rule *out);
/* A key in which only '*' is special. */
bool cv_jolt_read_plain_key(jolt_compiler *c, cv_str text, jolt_rule *out);

/* NULL if there is none. */
const jolt_rule *cv_jolt_literal(const jolt_spec *spec, cv_str key);
/* For a rule that is neither a template nor special. A match sets the rule's captures. */
bool cv_jolt_fits(const jolt_rule *rule, cv_str key, bool stars_may_be_empty);
/* The first computed rule that fits key, or NULL. */
const jolt_rule *cv_jolt_computed(jolt_run *run, const jolt_spec *spec, cv_str key,
                                  const jolt_level *level, bool stars_may_be_empty);

static inline jolt_match jolt_match_of(const jolt_rule *rule, cv_str key) {
    return (jolt_match){key, rule->captures, rule->stars};
}

/* An entry's key; in a list, its index as text. */
static inline cv_str jolt_key_at(jolt_run *run, const jolt_box *box, size_t index) {
    return yyjson_is_obj((yyjson_val *)&box->head) ? box->at[index].key
                                                   : cv_jolt_digits(run, (int64_t)index);
}
