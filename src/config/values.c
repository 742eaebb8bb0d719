/* The decoders of field.h for plain values. */
#include "base/encode.h"
#include "config/field.h"

static void add_encoded_secret(cv_secrets *secrets, cv_str encoded) {
    CV_AUTO(cv_buf) plain = {0};
    cv_percent_decode(encoded, false, &plain);
    cv_secrets_add(secrets, cv_buf_str(&plain));
}

static void add_basic_pair(cv_secrets *secrets, cv_str user_info) {
    CV_AUTO(cv_buf) plain = {0};
    CV_AUTO(cv_buf) base64 = {0};
    cv_percent_decode(user_info, false, &plain);
    cv_base64_encode(cv_buf_str(&plain), CV_BASE64_UNPADDED, &base64);
    cv_secrets_add(secrets, cv_buf_str(&base64));
}

/* A '/', '?' or '#' that is not escaped ends the authority, and errors then quote what precedes it
 * as a port. */
static void add_broken_password(cv_secrets *secrets, cv_str after_scheme) {
    cv_str password = cv_str_cut(&after_scheme, '@'), user = cv_str_cut(&password, ':');
    size_t end = 0;
    int64_t port = 0;
    while (end < password.len && !strchr("/?#", password.ptr[end]))
        end++;
    if (!after_scheme.len || end == password.len || cv_str_has(user, "/") ||
        cv_str_has(user, "[") || cv_str_to_int(cv_str_upto(password, end), &port))
        return;
    cv_secrets_add(secrets, password);
    cv_secrets_add(secrets, cv_str_upto(password, end));
}

static void add_url_password(cv_secrets *secrets, cv_str url) {
    size_t scheme_end = cv_str_find(url, CV_STR("://"));
    if (scheme_end == CV_NOT_FOUND)
        return;
    add_broken_password(secrets, cv_str_from(url, scheme_end + 3));
    cv_str rest = cv_str_from(url, scheme_end + 3), authority = cv_str_cut(&rest, '/');
    const char *at = memrchr(authority.ptr, '@', authority.len);
    cv_str user_info = cv_str_upto(authority, at ? (size_t)(at - authority.ptr) : 0);
    if (cv_str_has(user_info, ":"))
        add_basic_pair(secrets, user_info);
    cv_str user = cv_str_cut(&user_info, ':');
    add_encoded_secret(secrets, user_info.len                ? user_info
                                : cv_str_starts(url, "http") ? user
                                                             : CV_STR(""));
    cv_str_cut(&rest, '?');
    while (rest.len) {
        cv_str value = cv_str_cut(&rest, '&');
        if (cv_str_ends(cv_str_cut(&value, '='), "password"))
            add_encoded_secret(secrets, value);
    }
}

/* before is the text that the variable's value follows. */
static void note_variable(cv_secrets *secrets, unsigned flags, cv_str before, cv_str value) {
    if (flags & CV_SECRET_VARIABLES || (flags & CV_URL && cv_str_has(before, "?"))) {
        cv_secrets_add(secrets, value);
    } else if (flags & CV_URL) {
        cv_str_cut(&value, '?');
        while (value.len) {
            cv_str parameter = cv_str_cut(&value, '&');
            cv_str_cut(&parameter, '=');
            add_encoded_secret(secrets, parameter);
        }
    }
}

static void add_value(cv_str value, unsigned flags, cv_str following, cv_buf *out) {
    if (!(flags & CV_TEMPLATE)) {
        cv_buf_add(out, value);
        return;
    }
    cv_escape_tags(value, out);
    if (cv_str_ends(value, "\\") && cv_str_starts(following, "{{"))
        cv_buf_addc(out, '\\'); /* or the value would escape that tag */
}

static bool expand(cv_decoder *d, const cv_node *node, unsigned flags, cv_buf *out, cv_err *err) {
    cv_str rest = node->text;
    for (cv_reference reference; cv_next_reference(&rest, out, &reference);) {
        const char *value = cv_variable(d->variables, reference.name);
        bool is_secret = flags & (CV_SECRET | CV_SECRET_VARIABLES) ||
                         (flags & CV_URL && cv_str_has(cv_buf_str(out), "?"));
        if (!value && !reference.has_fallback && is_secret)
            value = d->variables->stand_in;
        if (value) {
            note_variable(&d->log->secrets, flags | (flags & CV_SECRET ? CV_SECRET_VARIABLES : 0),
                          cv_buf_str(out), cv_str_of(value));
            add_value(cv_str_of(value), flags, rest, out);
        } else if (reference.has_fallback) {
            cv_buf_add(out, reference.fallback);
        } else {
            cv_source source = cv_node_source(node);
            d->variables->one_was_unset = true;
            return cv_fail_at(
                err, cv_source_pos(&source, (size_t)(reference.name.ptr - node->text.ptr) - 2),
                "the variable %.*s is not set", CV_FMT(reference.name));
        }
    }
    return true;
}

bool cv_decode_scalar(cv_decoder *d, const cv_node *node, unsigned flags, cv_source *out,
                      cv_err *err) {
    if (!cv_node_text(node))
        return cv_fail_at(err, node->pos, "expected one value, found %s", cv_node_kind_name(node));
    cv_source source = cv_node_source(node);
    if (!(flags & CV_VERBATIM) && cv_str_has(node->text, "${")) {
        CV_AUTO(cv_buf) text = {0};
        if (!expand(d, node, flags, &text, err))
            return false;
        source.text = (cv_str){cv_arena_str(d->arena, cv_buf_str(&text)), text.len};
    }
    if (flags & CV_SECRET)
        cv_secrets_add(&d->log->secrets, source.text);
    if (flags & CV_URL)
        add_url_password(&d->log->secrets, source.text);
    *out = source;
    return true;
}

static bool expand_tree(cv_decoder *d, cv_node *node, unsigned flags, cv_err *err) {
    for (cv_node *child = node->child; child; child = child->next)
        if (!expand_tree(d, child, flags, err))
            return false;
    cv_source source = cv_node_source(node);
    if (node->kind == CV_TEXT && !cv_decode_scalar(d, node, flags, &source, err))
        return false;
    node->text = source.text;
    return true;
}

bool cv_decode_tree(cv_decoder *d, const cv_node *node, unsigned flags, cv_node **out,
                    cv_err *err) {
    *out = cv_node_copy(d->arena, node);
    return expand_tree(d, *out, flags, err);
}

bool cv_as_source(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                  cv_err *err) {
    return cv_decode_scalar(d, node, field->flags, out, err);
}

bool cv_as_text(cv_decoder *d, const cv_node *node, const cv_field *field, void *out, cv_err *err) {
    cv_source source = {0};
    if (!cv_as_source(d, node, field, &source, err))
        return false;
    if (source.text.len == 0 && field->flags & CV_REQUIRED)
        return cv_fail_at(err, node->pos, "it is empty");
    *(const char **)out = source.text.ptr;
    return true;
}

bool cv_as_texts(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                 cv_err *err) {
    cv_texts texts = {CV_ARENA_ARRAY(d->arena, const char *, node->count + 1), 0};
    if (node->kind != CV_LIST && !cv_as_text(d, node, field, (void *)&texts.at[texts.count++], err))
        return false;
    CV_EACH (item, node)
        if (!cv_as_text(d, item, field, (void *)&texts.at[texts.count++], err))
            return false;
    if (texts.count == 0 && field->flags & CV_REQUIRED)
        return cv_fail_at(err, node->pos, "at least one is needed");
    *(cv_texts *)out = texts;
    return true;
}

bool cv_as_pairs(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                 cv_err *err) {
    if (!cv_expect(node, CV_MAP, err))
        return false;
    size_t most = 0;
    CV_EACH (entry, node)
        most += entry->count + 1;
    cv_pairs pairs = {CV_ARENA_ARRAY(d->arena, cv_pair, most), 0};
    CV_EACH (entry, node) {
        cv_texts values = {0};
        if (entry->kind != CV_NULL && !cv_as_texts(d, entry, field, &values, err))
            return cv_wrap(err, "%s", entry->key);
        for (size_t i = 0; i < values.count; i++)
            pairs.at[pairs.count++] = (cv_pair){entry->key, values.at[i]};
    }
    *(cv_pairs *)out = pairs;
    return true;
}

static bool mismatch(const cv_source *found, const char *expected, cv_err *err) {
    return cv_fail_at(err, found->start, "expected %s, found '%s'", expected, found->text.ptr);
}

static bool check_sign(const cv_source *found, const cv_field *field, int64_t value, cv_err *err) {
    if (value < 0 || (value == 0 && field->flags & CV_POSITIVE))
        return mismatch(found, field->flags & CV_POSITIVE ? "more than 0" : "0 or more", err);
    return true;
}

bool cv_as_bool(cv_decoder *d, const cv_node *node, const cv_field *field, void *out, cv_err *err) {
    cv_source found = {0};
    if (!cv_as_source(d, node, field, &found, err))
        return false;
    *(bool *)out = cv_str_is_nocase(found.text, "true");
    return *(bool *)out || cv_str_is_nocase(found.text, "false") ||
           mismatch(&found, "true or false", err);
}

bool cv_as_count(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                 cv_err *err) {
    cv_source found = {0};
    if (!cv_as_source(d, node, field, &found, err))
        return false;
    if (!cv_str_to_int(cv_str_trim(found.text), out))
        return mismatch(&found, "a whole number", err);
    return check_sign(&found, field, *(int64_t *)out, err);
}

bool cv_as_size(cv_decoder *d, const cv_node *node, const cv_field *field, void *out, cv_err *err) {
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"", 1},     {"B", 1},         {"KB", 1e3},      {"MB", 1e6},
                 {"GB", 1e9}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}};
    cv_source found = {0};
    if (!cv_as_source(d, node, field, &found, err))
        return false;
    cv_str digits = cv_str_upto(found.text, strspn(found.text.ptr, "0123456789."));
    double amount = 0;
    for (size_t i = 0; i < CV_COUNT(units); i++)
        if (cv_str_is_nocase(cv_str_trim(cv_str_from(found.text, digits.len)), units[i].name) &&
            cv_str_to_double(digits, &amount) && amount * units[i].bytes < 1e18) {
            *(int64_t *)out = (int64_t)(amount * units[i].bytes);
            return check_sign(&found, field, *(int64_t *)out, err);
        }
    return mismatch(&found, "a size such as 64KB or 2MiB", err);
}

bool cv_as_duration(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                    cv_err *err) {
    cv_source found = {0};
    if (!cv_as_source(d, node, field, &found, err))
        return false;
    if (!cv_duration_parse(found.text, out))
        return mismatch(&found, "a duration such as 500ms, 30s or 1h30m", err);
    return check_sign(&found, field, *(cv_nanos *)out, err);
}

bool cv_as_rate(cv_decoder *d, const cv_node *node, const cv_field *field, void *out, cv_err *err) {
    cv_source found = {0};
    if (!cv_as_source(d, node, field, &found, err))
        return false;
    cv_str per = found.text, count = cv_str_trim(cv_str_cut(&per, '/'));
    per = cv_str_trim(per);
    const char *one = cv_arena_printf(d->arena, "1%.*s", CV_FMT(per));
    cv_rate *rate = out;
    if (cv_str_to_double(count, &rate->count) && rate->count >= 1e-3 &&
        (cv_duration_parse(per, &rate->period) ||
         cv_duration_parse(cv_str_of(one), &rate->period)) &&
        rate->period > 0)
        return true;
    return mismatch(&found, "a rate such as 10/s or 600/5m", err);
}

bool cv_as_choice(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                  cv_err *err) {
    cv_source found = {0};
    if (!cv_as_source(d, node, field, &found, err))
        return false;
    const char *const *names = field->detail;
    size_t count = 0;
    for (; names[count]; count++)
        if (cv_str_is_nocase(found.text, names[count])) {
            *(unsigned *)out = (unsigned)count;
            return true;
        }
    return cv_fail_unknown(err, node->pos, "value", found.text.ptr, names, count, sizeof *names);
}

bool cv_as_tree(cv_decoder *d, const cv_node *node, const cv_field *field, void *out, cv_err *err) {
    return cv_decode_tree(d, node, field->flags, (cv_node **)out, err);
}

bool cv_as_node(cv_decoder *d, const cv_node *node, const cv_field *field, void *out, cv_err *err) {
    *(const cv_node **)out = node;
    return true;
}

bool cv_as_nothing(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                   cv_err *err) {
    return true;
}
