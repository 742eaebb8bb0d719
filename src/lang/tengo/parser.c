/* Recursive descent. After an error the lexer gives only the end, so every loop here stops, and
 * the half-built tree is dropped. */
#include "lang/tengo/lexer.h"
#include "lang/tengo/syntax.h"

typedef struct {
    tg_lexer lexer;
    int depth;
} parser;

typedef tg_node *rule(parser *p);
static rule expression, statement, block;

static const tg_token *token(const parser *p) {
    return &p->lexer.token;
}

static bool sees(const parser *p, tg_token_kind kind) {
    return token(p)->kind == kind;
}

static tg_token take(parser *p) {
    tg_token taken = *token(p);
    cv_tg_advance(&p->lexer);
    return taken;
}

static bool skip(parser *p, tg_token_kind kind) {
    if (!sees(p, kind))
        return false;
    cv_tg_advance(&p->lexer);
    return true;
}

static void unexpected(parser *p, const char *wanted) {
    cv_str found = cv_str_upto(token(p)->spelling, 40);
    if (found.len > 0)
        cv_tg_reject(&p->lexer, token(p)->at, "expected %s, found '%.*s'", wanted, CV_FMT(found));
    else
        cv_tg_reject(&p->lexer, token(p)->at, "expected %s, found %s", wanted,
                     sees(p, TG_T_END) ? "the end of the script" : "newline");
}

static void expect(parser *p, tg_token_kind kind, const char *wanted) {
    if (!skip(p, kind))
        unexpected(p, wanted);
}

static void too_deep(parser *p, size_t at) {
    cv_tg_reject(&p->lexer, at, "the script nests more than %d levels deep",
                 CV_TENGO_MAX_SOURCE_DEPTH);
}

/* A chain such as a+b+c is built by a loop, but later passes recurse over it: so heights count. */
static tg_node *make(parser *p, tg_node fields) {
    tg_node *node = CV_ARENA_NEW(p->lexer.arena, tg_node);
    *node = fields;
    const tg_node *children[] = {node->a, node->b, node->c, node->d};
    for (size_t i = 0; i < CV_COUNT(children); i++)
        for (const tg_node *child = children[i]; child; child = child->next)
            node->height = CV_MAX(node->height, child->height + 1);
    if (node->height > CV_TENGO_MAX_SOURCE_DEPTH)
        too_deep(p, node->at);
    return node;
}

#define NODE(node_kind, start, ...) make(p, (tg_node){node_kind, .at = (start), __VA_ARGS__})

static tg_node *nothing(parser *p) {
    return NODE(TG_N_LITERAL, token(p)->at);
}

static tg_node *nested(parser *p, rule *inner) {
    if (p->depth == CV_TENGO_MAX_SOURCE_DEPTH) {
        too_deep(p, token(p)->at);
        return nothing(p);
    }
    p->depth++;
    tg_node *node = inner(p);
    p->depth--;
    return node;
}

/* Expressions. */

static tg_node *text_node(parser *p, tg_node_kind kind, tg_token_kind from, const char *wanted) {
    tg_node *node = NODE(kind, token(p)->at, .text = token(p)->text);
    expect(p, from, wanted);
    return node;
}

static tg_node *name(parser *p) {
    return text_node(p, TG_N_NAME, TG_T_NAME, "a name");
}

/* Tengo takes no comma after the last member, but does take a line break. */
static tg_node *members(parser *p, rule *member, tg_token_kind closer, bool *spread) {
    tg_node *first = NULL, **link = &first;
    if (sees(p, closer))
        return NULL;
    do {
        *link = member(p);
        link = &(*link)->next;
    } while (skip(p, TG_T_COMMA));
    if (spread)
        *spread = skip(p, TG_T_ELLIPSIS);
    if (token(p)->spelling.len == 0)
        skip(p, TG_T_SEMICOLON);
    return first;
}

static tg_node *pair(parser *p) {
    tg_token key = *token(p);
    if (!skip(p, TG_T_STRING))
        expect(p, TG_T_NAME, "a map key");
    expect(p, TG_T_COLON, "':'");
    return NODE(TG_N_PAIR, key.at, .text = key.text, .a = expression(p));
}

static tg_node *function(parser *p) {
    uint32_t at = take(p).at;
    tg_node *parameters = NULL, **link = &parameters;
    bool variadic = false;
    expect(p, TG_T_OPEN_PAREN, "'('");
    for (bool more = !sees(p, TG_T_CLOSE_PAREN); more; more = !variadic && skip(p, TG_T_COMMA)) {
        variadic = skip(p, TG_T_ELLIPSIS);
        *link = name(p);
        link = &(*link)->next;
    }
    expect(p, TG_T_CLOSE_PAREN, "')'");
    return NODE(TG_N_FUNCTION, at, .flag = variadic, .a = parameters, .b = block(p));
}

static tg_node *parenthesized(parser *p, rule *inner) {
    expect(p, TG_T_OPEN_PAREN, "'('");
    tg_node *node = inner(p);
    expect(p, TG_T_CLOSE_PAREN, "')'");
    return node;
}

static tg_node *module_name(parser *p) {
    return text_node(p, TG_N_IMPORT, TG_T_STRING, "a module name");
}

static tg_node *collection(parser *p, tg_node_kind kind, rule *member, tg_token_kind closer) {
    uint32_t at = take(p).at;
    tg_node *node = NODE(kind, at, .a = members(p, member, closer, NULL));
    expect(p, closer, kind == TG_N_ARRAY ? "',' or ']'" : "',' or '}'");
    return node;
}

static tg_node *operand(parser *p) {
    uint32_t at = token(p)->at;
    switch (token(p)->kind) {
    case TG_T_NAME:
        return name(p);
    case TG_T_LITERAL:
        return NODE(TG_N_LITERAL, at, .value = take(p).literal);
    case TG_T_STRING:
        return NODE(TG_N_STRING, at, .text = take(p).text);
    case TG_T_OPEN_PAREN:
        return parenthesized(p, expression);
    case TG_T_OPEN_BRACKET:
        return collection(p, TG_N_ARRAY, expression, TG_T_CLOSE_BRACKET);
    case TG_T_OPEN_BRACE:
        return collection(p, TG_N_MAP, pair, TG_T_CLOSE_BRACE);
    case TG_T_FUNC:
        return function(p);
    case TG_T_ERROR:
    case TG_T_IMMUTABLE: {
        tg_unary op = take(p).kind == TG_T_ERROR ? TG_MAKE_ERROR : TG_MAKE_IMMUTABLE;
        return NODE(TG_N_UNARY, at, .op = op, .a = parenthesized(p, expression));
    }
    case TG_T_IMPORT: {
        take(p);
        tg_node *node = parenthesized(p, module_name);
        node->at = at;
        return node;
    }
    default:
        unexpected(p, "an operand");
        return nothing(p);
    }
}

static tg_node *index_or_slice(parser *p, uint32_t at, tg_node *subject) {
    tg_node *low = sees(p, TG_T_COLON) ? nothing(p) : expression(p), *high = NULL;
    if (skip(p, TG_T_COLON))
        high = sees(p, TG_T_CLOSE_BRACKET) ? nothing(p) : expression(p);
    expect(p, TG_T_CLOSE_BRACKET, "']'");
    return NODE(high ? TG_N_SLICE : TG_N_INDEX, at, .a = subject, .b = low, .c = high);
}

static tg_node *call(parser *p, uint32_t at, tg_node *callee) {
    bool spread = false;
    tg_node *arguments = members(p, expression, TG_T_CLOSE_PAREN, &spread);
    expect(p, TG_T_CLOSE_PAREN, "',' or ')'");
    return NODE(TG_N_CALL, at, .flag = spread, .a = callee, .b = arguments);
}

static tg_node *primary(parser *p) {
    uint32_t at = token(p)->at;
    for (tg_node *node = operand(p);;) {
        if (skip(p, TG_T_DOT))
            node = NODE(TG_N_INDEX, at, .a = node,
                        .b = text_node(p, TG_N_STRING, TG_T_NAME, "a selector"));
        else if (skip(p, TG_T_OPEN_BRACKET))
            node = index_or_slice(p, at, node);
        else if (skip(p, TG_T_OPEN_PAREN))
            node = call(p, at, node);
        else
            return node;
    }
}

static tg_node *unary(parser *p) {
    uint32_t at = token(p)->at;
    tg_op op = token(p)->op;
    if (skip(p, TG_T_NOT))
        return NODE(TG_N_NOT, at, .a = nested(p, unary));
    if (!sees(p, TG_T_OPERATOR) || (op != TG_ADD && op != TG_SUBTRACT && op != TG_BIT_XOR))
        return primary(p);
    take(p);
    tg_node *inner = nested(p, unary);
    if (op == TG_ADD)
        return inner;
    return NODE(TG_N_UNARY, at, .op = op == TG_SUBTRACT ? TG_NEGATE : TG_COMPLEMENT, .a = inner);
}

static tg_node *binary(parser *p, int weakest) {
    uint32_t at = token(p)->at;
    tg_node *left = unary(p);
    while (token(p)->precedence >= weakest) {
        tg_token sign = take(p);
        tg_node *right = binary(p, sign.precedence + 1);
        left = NODE(sign.kind == TG_T_OPERATOR ? TG_N_BINARY : TG_N_LOGICAL, at, .op = sign.op,
                    .flag = sign.negated || sign.kind == TG_T_OR, .a = left, .b = right);
    }
    return left;
}

static tg_node *choice(parser *p) {
    tg_node *condition = binary(p, 1);
    if (!skip(p, TG_T_QUESTION))
        return condition;
    tg_node *then = expression(p);
    expect(p, TG_T_COLON, "':'");
    return NODE(TG_N_CHOICE, condition->at, .a = condition, .b = then, .c = expression(p));
}

static tg_node *expression(parser *p) {
    return nested(p, choice);
}

/* Statements. */

static void refuse_tuple(parser *p, const tg_node *first) {
    if (sees(p, TG_T_COMMA))
        cv_tg_reject(&p->lexer, first->at, "tuple assignment not allowed");
}

/* What follows the first expression of a simple statement. */
static tg_node *assignment(parser *p, tg_node *target) {
    refuse_tuple(p, target);
    if (sees(p, TG_T_ASSIGN) || sees(p, TG_T_DEFINE)) {
        tg_node_kind kind = take(p).kind == TG_T_ASSIGN ? TG_N_ASSIGN : TG_N_DEFINE;
        tg_node *node = NODE(kind, target->at, .a = target, .b = expression(p));
        refuse_tuple(p, target);
        return node;
    }
    if (!sees(p, TG_T_UPDATE) && !sees(p, TG_T_STEP))
        return target;
    tg_token sign = take(p);
    tg_node *amount = sign.kind == TG_T_STEP ? NODE(TG_N_LITERAL, sign.at, .value = cv_tengo_int(1))
                                             : expression(p);
    return NODE(TG_N_ASSIGN, target->at, .flag = true, .a = target,
                .b = NODE(TG_N_BINARY, target->at, .op = sign.op, .a = target, .b = amount));
}

static tg_node *simple_statement(parser *p) {
    return assignment(p, expression(p));
}

static tg_node *as_condition(parser *p, tg_node *node) {
    if (node && node->kind >= TG_N_BLOCK)
        cv_tg_reject(&p->lexer, node->at, "expected a condition, found an assignment");
    return node;
}

static tg_node *if_statement(parser *p) {
    uint32_t at = take(p).at;
    if (sees(p, TG_T_OPEN_BRACE))
        unexpected(p, "a condition");
    tg_node *first = NULL, *condition = simple_statement(p), *otherwise = NULL;
    if (skip(p, TG_T_SEMICOLON)) {
        first = condition;
        condition = simple_statement(p);
    }
    as_condition(p, condition);
    tg_node *then = block(p);
    if (skip(p, TG_T_ELSE))
        otherwise = sees(p, TG_T_IF) ? nested(p, if_statement) : block(p);
    return NODE(TG_N_IF, at, .a = first, .b = condition, .c = then, .d = otherwise);
}

static tg_node *for_in(parser *p, uint32_t at, tg_node *first) {
    if (first->kind != TG_N_NAME)
        cv_tg_reject(&p->lexer, first->at, "expected a name");
    tg_node *second = skip(p, TG_T_COMMA) ? name(p) : NULL;
    expect(p, TG_T_IN, "'in'");
    tg_node *subject = expression(p);
    return NODE(TG_N_FOR_IN, at, .a = second ? first : NULL, .b = second ? second : first,
                .c = subject, .d = block(p));
}

static tg_node *for_statement(parser *p) {
    uint32_t at = take(p).at;
    tg_node *first = NULL, *condition = NULL, *last = NULL;
    if (!sees(p, TG_T_OPEN_BRACE) && !sees(p, TG_T_SEMICOLON)) {
        condition = expression(p);
        if (sees(p, TG_T_IN) || sees(p, TG_T_COMMA))
            return for_in(p, at, condition);
        condition = assignment(p, condition);
    }
    if (skip(p, TG_T_SEMICOLON)) {
        first = condition;
        condition = sees(p, TG_T_SEMICOLON) ? NULL : simple_statement(p);
        expect(p, TG_T_SEMICOLON, "';'");
        last = sees(p, TG_T_OPEN_BRACE) ? NULL : simple_statement(p);
    }
    as_condition(p, condition);
    return NODE(TG_N_FOR, at, .a = first, .b = condition, .c = last, .d = block(p));
}

static tg_node *statement(parser *p) {
    uint32_t at = token(p)->at;
    if (sees(p, TG_T_IF))
        return if_statement(p);
    if (sees(p, TG_T_FOR))
        return for_statement(p);
    if (sees(p, TG_T_BREAK) || sees(p, TG_T_CONTINUE))
        return NODE(take(p).kind == TG_T_BREAK ? TG_N_BREAK : TG_N_CONTINUE, at);
    if (skip(p, TG_T_RETURN)) {
        bool bare = sees(p, TG_T_SEMICOLON) || sees(p, TG_T_CLOSE_BRACE);
        return NODE(TG_N_RETURN, at, .a = bare ? NULL : expression(p));
    }
    if (skip(p, TG_T_EXPORT)) { /* a script is never a module, so nothing takes the value */
        expression(p);
        return NODE(TG_N_EXPORT, at);
    }
    return simple_statement(p);
}

static tg_node *statements(parser *p) {
    uint32_t at = token(p)->at;
    tg_node *first = NULL, **link = &first;
    while (!sees(p, TG_T_CLOSE_BRACE) && !sees(p, TG_T_END)) {
        if (skip(p, TG_T_SEMICOLON))
            continue;
        *link = statement(p);
        link = &(*link)->next;
        if (!sees(p, TG_T_CLOSE_BRACE))
            expect(p, TG_T_SEMICOLON, "';' or a new line");
    }
    return NODE(TG_N_BLOCK, at, .a = first);
}

static tg_node *block(parser *p) {
    expect(p, TG_T_OPEN_BRACE, "'{'");
    tg_node *node = nested(p, statements);
    expect(p, TG_T_CLOSE_BRACE, "'}'");
    return node;
}

bool cv_tg_parse(const cv_source *source, cv_arena *arena, tg_node **out, cv_err *err) {
    parser p = {.lexer = {.source = source, .arena = arena, .err = err}};
    if (source->text.len > CV_TENGO_MAX_SOURCE_BYTES)
        cv_tg_reject(&p.lexer, 0, "the script is larger than %zu MiB",
                     CV_TENGO_MAX_SOURCE_BYTES / CV_MIB);
    cv_tg_advance(&p.lexer);
    *out = statements(&p);
    expect(&p, TG_T_END, "a statement");
    return !p.lexer.failed;
}
