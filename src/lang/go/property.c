#include "lang/go/property.h"

#include <ctype.h>

/* Unicode's long names for its categories, and the other names that are no script's. */
static const struct {
    const char *name, *spelling;
} aliases[] = {{"casedletter", "L&"},
               {"closepunctuation", "Pe"},
               {"combiningmark", "M"},
               {"connectorpunctuation", "Pc"},
               {"control", "Cc"},
               {"currencysymbol", "Sc"},
               {"dashpunctuation", "Pd"},
               {"decimalnumber", "Nd"},
               {"enclosingmark", "Me"},
               {"finalpunctuation", "Pf"},
               {"format", "Cf"},
               {"initialpunctuation", "Pi"},
               {"letter", "L"},
               {"letternumber", "Nl"},
               {"lineseparator", "Zl"},
               {"lowercaseletter", "Ll"},
               {"mark", "M"},
               {"mathsymbol", "Sm"},
               {"modifierletter", "Lm"},
               {"modifiersymbol", "Sk"},
               {"nonspacingmark", "Mn"},
               {"number", "N"},
               {"openpunctuation", "Ps"},
               {"other", "C"},
               {"otherletter", "Lo"},
               {"othernumber", "No"},
               {"otherpunctuation", "Po"},
               {"othersymbol", "So"},
               {"paragraphseparator", "Zp"},
               {"privateuse", "Co"},
               {"punctuation", "P"},
               {"separator", "Z"},
               {"spaceseparator", "Zs"},
               {"spacingmark", "Mc"},
               {"surrogate", "Cs"},
               {"symbol", "S"},
               {"titlecaseletter", "Lt"},
               {"unassigned", "Cn"},
               {"uppercaseletter", "Lu"},
               {"cntrl", "Cc"},
               {"digit", "Nd"},
               {"punct", "P"},
               {"lc", "L&"},
               {"any", "Any"},
               {"ascii", "ASCII"}};

static const char *spelling_of(const char *name) {
    for (size_t i = 0; i < CV_COUNT(aliases); i++)
        if (strcmp(name, aliases[i].name) == 0)
            return aliases[i].spelling;
    return strlen(name) <= 2 && strcmp(name, "yi") != 0 ? name : NULL;
}

void cv_go_respell_property(cv_str item, bool any_case, cv_buf *out) {
    bool has_caret = item.ptr[3] == '^', negated = has_caret != (item.ptr[1] == 'P');
    CV_AUTO(cv_buf) plain = {0};
    for (size_t i = 3 + has_caret; i + 1 < item.len; i++)
        if (!strchr("_- ", item.ptr[i]))
            cv_buf_addc(&plain, (char)tolower((unsigned char)item.ptr[i]));
    const char *name = cv_buf_cstr(&plain), *spelling = spelling_of(name);
    if (strcmp(name, "assigned") == 0) {
        spelling = "Cn";
        negated = !negated;
    }
    /* PCRE2 does not apply (?i) to a category. */
    cv_str category = cv_str_of(spelling);
    if (any_case && (cv_str_is_nocase(category, "Lu") || cv_str_is_nocase(category, "Ll") ||
                     cv_str_is_nocase(category, "Lt")))
        spelling = "L&";
    /* Without sc:, a script would have the marks that it shares with others. */
    cv_buf_printf(out, "\\%c{%s%s}", negated ? 'P' : 'p',
                  spelling ? "" : "sc:", spelling ? spelling : name);
}
