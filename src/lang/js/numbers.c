/* Numbers keep their digits through a script. An integer past 2^53 becomes a BigInt. A fraction
 * becomes a float whose spelling is noted, and a float that comes out takes the noted spelling of
 * its value. QuickJS tags small integers apart from floats, so a counter's 1 never becomes 1.0. */
#include "lang/js/state.h"

#define LARGEST_SAFE_INTEGER (((int64_t)1 << 53) - 1)
enum { MOST_BIG_INT_DIGITS = 4000 }; /* reading one takes quadratic time */

static uint64_t bits_of(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static JSValue from_float(cv_js *js, cv_str text, JSAtom key) {
    if (js->spelled.len + js->spellings.count * sizeof(js_spelling) > (size_t)js->options.memory) {
        js->out_of_memory = true;
        return JS_ThrowOutOfMemory(js->context);
    }
    size_t start = js->spelled.len;
    cv_buf_add(&js->spelled, text);
    double number = strtod(cv_buf_cstr(&js->spelled) + start, NULL);
    CV_PUSH(js->spellings, (js_spelling){bits_of(number), key, 0, start, text.len});
    js->spellings_sorted = js->spellings.count == 1;
    return __JS_NewFloat64(js->context, number);
}

JSValue cv_js_from_number(cv_js *js, cv_str text, JSAtom key) {
    int64_t integer;
    if (text.len > MOST_BIG_INT_DIGITS || cv_str_is(text, "-0"))
        return from_float(js, text, key);
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] == '.' || text.ptr[i] > '9')
            return from_float(js, text, key);
    if (cv_str_to_int(text, &integer))
        return integer >= -LARGEST_SAFE_INTEGER && integer <= LARGEST_SAFE_INTEGER
                   ? JS_NewInt64(js->context, integer)
                   : JS_NewBigInt64(js->context, integer);
    CV_AUTO(cv_js_value) digits = {js->context, JS_NewStringLen(js->context, text.ptr, text.len)};
    if (JS_IsException(digits.value))
        return JS_EXCEPTION;
    return JS_Call(js->context, js->big_int, JS_UNDEFINED, 1, &digits.value);
}

static int compare_spellings(const void *left, const void *right) {
    const js_spelling *a = left, *b = right;
    if (a->bits != b->bits)
        return a->bits < b->bits ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static size_t count_before(const cv_js *js, js_spelling wanted) {
    size_t low = 0, high = js->spellings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_spellings(&js->spellings.at[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where one value had several spellings, those under the same key are used, in their order. */
static const js_spelling *find_spelling(cv_js *js, uint64_t bits, JSAtom key) {
    js_spelling *all = js->spellings.at;
    if (!js->spellings_sorted && js->spellings.count)
        qsort(all, js->spellings.count, sizeof *all, compare_spellings);
    js->spellings_sorted = true;
    size_t first = count_before(js, (js_spelling){bits, key});
    size_t end = count_before(js, (js_spelling){bits, key, .start = SIZE_MAX});
    if (first < end)
        return &all[first + all[first].uses++ % (end - first)];
    first = count_before(js, (js_spelling){bits});
    return first < js->spellings.count && all[first].bits == bits ? &all[first] : NULL;
}

void cv_js_write_float(cv_js *js, double number, JSAtom key, cv_buf *out) {
    const js_spelling *spelling = find_spelling(js, bits_of(number), key);
    if (spelling) {
        cv_buf_add(out, (cv_str){js->spelled.ptr + spelling->start, spelling->len});
        return;
    }
    cv_json_write_double(out, number == 0 ? 0 : number);
    if (cv_str_ends(cv_buf_str(out), ".0"))
        out->len -= 2;
}
