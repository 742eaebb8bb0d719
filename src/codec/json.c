#include "codec/json.h"

#include "base/encode.h"

#include <ctype.h>

/* Texts up to this size are parsed in the reusable pool, which needs 26 times their size. */
#define POOLED_TEXT_BYTES (16 * CV_KIB)

/* Looks only inside containers that have enough values to be too deep, so it is nearly free. */
static bool fits_depth(yyjson_val *value, size_t levels) {
    if (!unsafe_yyjson_is_ctn(value) || value->uni.ofs / sizeof *value <= levels)
        return true;
    if (levels == 0)
        return false;
    yyjson_val *end = unsafe_yyjson_get_next(value);
    for (yyjson_val *child = value + 1; child < end; child = unsafe_yyjson_get_next(child))
        if (!fits_depth(child, levels - 1))
            return false;
    return true;
}

static bool parse(cv_json *json, cv_str text, yyjson_read_flag flags, cv_err *err) {
    yyjson_doc_free(json->doc);
    json->root = NULL;
    text = cv_without_bom(text);
    flags |= YYJSON_READ_NUMBER_AS_RAW;
    yyjson_alc pool;
    bool pooled = text.len <= POOLED_TEXT_BYTES;
    if (pooled) {
        /* yyjson reckons with two bytes for each value, but a broken "[[[[" has one. */
        size_t size = yyjson_read_max_memory_usage(2 * text.len, flags);
        yyjson_alc_pool_init(&pool, cv_buf_reserve(&json->pool, size), size);
    }
    yyjson_read_err fault;
    json->doc = yyjson_read_opts((char *)text.ptr, text.len, flags, pooled ? &pool : NULL, &fault);
    if (!json->doc) {
        if (fault.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION)
            cv_out_of_memory();
        if (text.len == 0)
            return cv_fail(err, "not JSON: it is empty");
        if (flags & YYJSON_READ_INSITU) /* escapes are undone by now, so lines cannot be counted */
            return cv_fail(err, "not JSON: %s at byte %zu", fault.msg, fault.pos + 1);
        cv_pos pos = cv_source_pos(&(cv_source){.text = text}, fault.pos);
        return cv_fail(err, "not JSON: %s at line %u, column %u", fault.msg, pos.line, pos.column);
    }
    if (!fits_depth(json->doc->root, CV_JSON_MAX_DEPTH))
        return cv_fail(err, "JSON is nested deeper than the limit of %d levels", CV_JSON_MAX_DEPTH);
    json->root = json->doc->root;
    return true;
}

bool cv_json_parse(cv_json *json, cv_str text, cv_err *err) {
    return parse(json, text, 0, err);
}

bool cv_json_parse_in_place(cv_json *json, cv_buf *text, cv_err *err) {
    memset(cv_buf_reserve(text, YYJSON_PADDING_SIZE), 0, YYJSON_PADDING_SIZE);
    return parse(json, cv_buf_str(text), YYJSON_READ_INSITU, err);
}

void cv_json_drop(cv_json *json) {
    yyjson_doc_free(json->doc);
    cv_buf_drop(&json->pool);
    *json = (cv_json){0};
}

const char *cv_json_kind(yyjson_val *value) {
    switch (yyjson_get_type(value)) {
    case YYJSON_TYPE_OBJ:
        return "an object";
    case YYJSON_TYPE_ARR:
        return "an array";
    case YYJSON_TYPE_STR:
        return "text";
    case YYJSON_TYPE_RAW:
        return "a number";
    case YYJSON_TYPE_BOOL:
        return "a boolean";
    case YYJSON_TYPE_NULL:
        return "null";
    default:
        return "nothing";
    }
}

static cv_str take_digits(cv_str *text) {
    size_t len = 0;
    while (len < text->len && isdigit((unsigned char)text->ptr[len]))
        len++;
    cv_str digits = cv_str_upto(*text, len);
    *text = cv_str_from(*text, len);
    return digits;
}

static bool take_byte(cv_str *text, char wanted) {
    bool found = text->len && text->ptr[0] == wanted;
    *text = cv_str_from(*text, found);
    return found;
}

typedef struct {
    bool negative;
    cv_str whole, fraction;
    int64_t exponent;
} decimal;

static bool read_decimal(cv_str text, decimal *out) {
    *out = (decimal){.negative = take_byte(&text, '-')};
    out->whole = take_digits(&text);
    if (out->whole.len == 0 || (out->whole.len > 1 && out->whole.ptr[0] == '0'))
        return false;
    if (take_byte(&text, '.') && (out->fraction = take_digits(&text)).len == 0)
        return false;
    if (take_byte(&text, 'e') || take_byte(&text, 'E')) {
        bool down = !take_byte(&text, '+') && take_byte(&text, '-');
        cv_str digits = take_digits(&text);
        if (digits.len == 0)
            return false;
        if (!cv_str_to_int(digits, &out->exponent) || out->exponent > INT64_MAX / 2)
            out->exponent = INT64_MAX / 2;
        out->exponent *= down ? -1 : 1;
    }
    return text.len == 0;
}

bool cv_json_is_number_text(cv_str text) {
    decimal number;
    return read_decimal(text, &number);
}

static int digit_at(const decimal *number, size_t at) {
    if (at < number->whole.len)
        return number->whole.ptr[at] - '0';
    at -= number->whole.len;
    return at < number->fraction.len ? number->fraction.ptr[at] - '0' : 0;
}

/* Returns -1, 0 or 1, and where the first digit that is not zero stands. */
static int sign_of(const decimal *number, size_t *first) {
    for (*first = 0; *first < number->whole.len + number->fraction.len; ++*first)
        if (digit_at(number, *first))
            return number->negative ? -1 : 1;
    return 0;
}

int cv_json_compare_numbers(cv_str a, cv_str b) {
    decimal x, y;
    read_decimal(a, &x);
    read_decimal(b, &y);
    size_t x_at = 0, y_at = 0;
    int sign = sign_of(&x, &x_at), y_sign = sign_of(&y, &y_at);
    if (sign != y_sign || sign == 0)
        return (sign > y_sign) - (sign < y_sign);
    int64_t x_scale = (int64_t)(x.whole.len - x_at) + x.exponent;
    int64_t y_scale = (int64_t)(y.whole.len - y_at) + y.exponent;
    if (x_scale != y_scale)
        return x_scale > y_scale ? sign : -sign;
    for (size_t i = 0; i < CV_MAX(a.len, b.len); i++) {
        int gap = digit_at(&x, x_at + i) - digit_at(&y, y_at + i);
        if (gap)
            return gap > 0 ? sign : -sign;
    }
    return 0;
}

bool cv_json_equal(yyjson_val *a, yyjson_val *b) {
    if (!a || !b || yyjson_get_type(a) != yyjson_get_type(b))
        return a == b;
    if (cv_json_is_number(a))
        return cv_json_compare_numbers(cv_json_str(a), cv_json_str(b)) == 0;
    if (!yyjson_is_ctn(a))
        return yyjson_is_true(a) == yyjson_is_true(b) && cv_str_eq(cv_json_str(a), cv_json_str(b));
    if (yyjson_get_len(a) != yyjson_get_len(b))
        return false;
    if (yyjson_is_arr(a)) {
        yyjson_arr_iter left = yyjson_arr_iter_with(a), right = yyjson_arr_iter_with(b);
        while (yyjson_arr_iter_has_next(&left))
            if (!cv_json_equal(yyjson_arr_iter_next(&left), yyjson_arr_iter_next(&right)))
                return false;
        return true;
    }
    yyjson_obj_iter left = yyjson_obj_iter_with(a), right = yyjson_obj_iter_with(b);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&left));) {
        cv_str name = cv_json_str(key);
        if (!cv_json_equal(yyjson_obj_iter_get_val(key),
                           yyjson_obj_iter_getn(&right, name.ptr, name.len)))
            return false;
    }
    return true;
}

/* An allocator whose one block is the end of a buffer, so that yyjson writes in place. */
static void *take_tail(void *buf, size_t size) {
    return cv_buf_reserve(buf, size);
}

static void *grow_tail(void *buf, void *block, size_t old_size, size_t size) {
    (void)block, (void)old_size;
    return cv_buf_reserve(buf, size);
}

static void keep_tail(void *buf, void *block) {
    (void)buf, (void)block;
}

static bool write_with_yyjson(cv_buf *out, const yyjson_val *value) {
    yyjson_alc tail = {take_tail, grow_tail, keep_tail, out};
    size_t len = 0;
    bool written =
        yyjson_val_write_opts(value, YYJSON_WRITE_INF_AND_NAN_AS_NULL, &tail, &len, NULL);
    out->len += len;
    return written;
}

void cv_json_write(cv_buf *out, yyjson_val *value) {
    if (!value) {
        cv_buf_adds(out, "null");
    } else if (cv_json_is_number(value)) {
        cv_buf_add(out, cv_json_str(value));
    } else if (yyjson_get_tag(value) == (YYJSON_TYPE_STR | YYJSON_SUBTYPE_NOESC)) {
        cv_buf_addc(out, '"');
        cv_buf_add(out, cv_json_str(value));
        cv_buf_addc(out, '"');
    } else if (yyjson_is_str(value)) {
        cv_json_write_string(out, cv_json_str(value));
    } else {
        write_with_yyjson(out, value);
    }
}

void cv_json_write_string(cv_buf *out, cv_str text) {
    yyjson_val value = cv_json_string(text.len ? text : CV_STR(""));
    if (write_with_yyjson(out, &value))
        return;
    CV_AUTO(cv_buf) repaired = {0};
    cv_utf8_repair(text, &repaired);
    value = cv_json_string(cv_buf_str(&repaired));
    write_with_yyjson(out, &value);
}

void cv_json_write_double(cv_buf *out, double number) {
    write_with_yyjson(out, &(yyjson_val){YYJSON_TYPE_NUM | YYJSON_SUBTYPE_REAL, {.f64 = number}});
}

void cv_json_write_comma(cv_buf *out) {
    int last = out->len ? out->ptr[out->len - 1] : '[';
    if (last != '{' && last != '[' && last != ':')
        cv_buf_addc(out, ',');
}

void cv_json_write_key(cv_buf *out, cv_str key) {
    cv_json_write_comma(out);
    cv_json_write_string(out, key);
    cv_buf_addc(out, ':');
}
