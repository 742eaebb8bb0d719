/* The enum module. It is written in Tengo, so that no call of a script's function ever passes
 * through the C stack. Each function gives undefined for a subject that it does not take. */
#include "lang/tengo/lib/library.h"

#define IS_LIST "(is_array(x) || is_immutable_array(x))"
#define IS_MAP "(is_map(x) || is_immutable_map(x))"
#define LISTS_ONLY "if !" IS_LIST " { return };"
#define LISTS_AND_MAPS "if !" IS_LIST " && !" IS_MAP " { return };"

// clang-format off
const char cv_tg_enum_source[] = "{"
    "all: func(x, f) {" LISTS_AND_MAPS "for k, v in x { if !f(k, v) { return false } }; return true },"
    "any: func(x, f) {" LISTS_AND_MAPS "for k, v in x { if f(k, v) { return true } }; return false },"
    "each: func(x, f) {" LISTS_AND_MAPS "for k, v in x { f(k, v) } },"
    "find: func(x, f) {" LISTS_AND_MAPS "for k, v in x { if f(k, v) { return v } } },"
    "find_key: func(x, f) {" LISTS_AND_MAPS "for k, v in x { if f(k, v) { return k } } },"
    "map: func(x, f) {" LISTS_AND_MAPS
    "    out := []; for k, v in x { out = append(out, f(k, v)) }; return out },"
    "filter: func(x, f) {" LISTS_ONLY
    "    out := []; for k, v in x { if f(k, v) { out = append(out, v) } }; return out },"
    "chunk: func(x, size) {" LISTS_ONLY "if !size { return };"
    "    out := []; for at := 0; at < len(x); at += size { out = append(out, x[at:at + size]) };"
    "    return out },"
    "at: func(x, k) { if " IS_LIST " && is_int(k) || " IS_MAP " && is_string(k) { return x[k] } },"
    "key: func(k, v) { return k },"
    "value: func(k, v) { return v }"
"}";
// clang-format on
