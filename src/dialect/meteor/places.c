/* Leads from a place in a rendered recipe back to the recipe, so that errors can point there. */
#include "dialect/meteor/meteor.h"

/* Finds places in one text, going on from the last where it can. */
typedef struct {
    cv_source whole;
    size_t offset;
    cv_pos pos;
} finder;

static cv_pos find(finder *f, size_t offset) {
    if (offset < f->offset || !f->pos.line)
        *f = (finder){f->whole, 0, f->whole.start};
    f->pos = cv_source_pos(&(cv_source){cv_str_from(f->whole.text, f->offset), f->pos},
                           offset - f->offset);
    f->offset = offset;
    return f->pos;
}

void cv_meteor_places_finish(cv_meteor_places *places, const cv_source *source, cv_str rendered) {
    finder in_source = {*source}, in_result = {{rendered, source->start}};
    for (size_t i = 0; i < places->pieces.count; i++) {
        cv_meteor_piece *piece = &places->pieces.at[i];
        piece->pos = find(&in_result, piece->offset);
        piece->source_pos = find(&in_source, piece->source_offset);
    }
}

cv_pos cv_meteor_place(const cv_meteor_places *places, cv_pos rendered) {
    size_t low = 0, high = places->pieces.count; /* low ends past the last piece that has begun */
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        cv_pos start = places->pieces.at[middle].pos;
        if (start.line < rendered.line ||
            (start.line == rendered.line && start.column <= rendered.column))
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return rendered;
    const cv_meteor_piece *piece = &places->pieces.at[low - 1];
    cv_pos pos = piece->source_pos;
    if (piece->is_text) {
        pos.line += rendered.line - piece->pos.line;
        pos.column = rendered.column +
                     (rendered.line == piece->pos.line ? pos.column - piece->pos.column : 0);
    }
    return pos;
}

/* Gives a script an empty line for each line that the template took out. A raw string must not get
 * any, so they wait until the last backquote has passed. */
static void restore_lines(const cv_meteor_places *places, cv_arena *arena, cv_node *script) {
    CV_AUTO(cv_buf) text = {0};
    const char *first_quote = strchr(script->text.ptr, '`'),
               *last_quote = strrchr(script->text.ptr, '`');
    cv_pos rendered = script->pos;
    uint32_t line = cv_meteor_place(places, rendered).line;
    for (cv_str rest = script->text; rest.len; rendered.line++, line++) {
        bool may_pad = !first_quote || rest.ptr <= first_quote || rest.ptr > last_quote;
        for (; may_pad && line < cv_meteor_place(places, rendered).line; line++)
            cv_buf_addc(&text, '\n');
        cv_buf_add(&text, cv_str_cut(&rest, '\n'));
        cv_buf_addc(&text, '\n');
    }
    script->text = (cv_str){cv_arena_str(arena, cv_buf_str(&text)), text.len};
}

void cv_meteor_places_apply(const cv_meteor_places *places, cv_arena *arena, cv_node *tree) {
    for (cv_node *child = tree->child; child; child = child->next)
        cv_meteor_places_apply(places, arena, child);
    if (tree->indent && cv_meteor_is_script(tree))
        restore_lines(places, arena, tree);
    tree->pos = cv_meteor_place(places, tree->pos);
    tree->key_pos = cv_meteor_place(places, tree->key_pos);
}
