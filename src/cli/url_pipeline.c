/* The pipeline that a bare URL stands for. 'run' runs the very text that 'init' prints. */
#include "base/encode.h"
#include "cli/launch.h"
#include "codec/yaml.h"
#include "detect/spelling.h"
#include "dialect/dialect.h"
#include "http/url.h"

#include <ctype.h>

typedef struct {
    cv_arena *arena;
    cv_log *log;
    CV_VEC(cv_variable_entry) variables;
} secret_keeper;

static bool is_taken(const secret_keeper *keeper, cv_str name) {
    for (size_t i = 0; i < keeper->variables.count; i++)
        if (cv_str_eq(keeper->variables.at[i].name, name))
            return true;
    return false;
}

/* Appends a reference to a new variable that has the value. */
static void refer(secret_keeper *keeper, cv_str label, cv_str value, cv_buf *out) {
    CV_AUTO(cv_buf) name = {0};
    cv_buf_adds(&name, label.len && isalpha((unsigned char)label.ptr[0]) ? "" : "_");
    for (size_t i = 0; i < label.len; i++)
        cv_buf_addc(&name, isalnum((unsigned char)label.ptr[i])
                               ? (char)toupper((unsigned char)label.ptr[i])
                               : '_');
    while (is_taken(keeper, cv_buf_str(&name)))
        cv_buf_addc(&name, '_');
    CV_PUSH(keeper->variables,
            (cv_variable_entry){cv_str_of(cv_arena_str(keeper->arena, cv_buf_str(&name))),
                                cv_arena_str(keeper->arena, value)});
    cv_secrets_add(&keeper->log->secrets, value);
    cv_buf_printf(out, "${%s}", cv_buf_cstr(&name));
}

static void refer_encoded(secret_keeper *keeper, cv_str label, cv_str value, cv_buf *out) {
    CV_AUTO(cv_buf) plain = {0};
    cv_percent_decode(value, false, &plain);
    cv_secrets_add(&keeper->log->secrets, cv_buf_str(&plain));
    refer(keeper, label, value, out);
}

static void add_literal(cv_str text, cv_buf *out) {
    CV_AUTO(cv_buf) untagged = {0};
    cv_escape_tags(text, &untagged);
    cv_escape_references(cv_buf_str(&untagged), out);
}

static bool is_credential(cv_str param) {
    return !cv_name_means(param, CV_MEANS_CURSOR) &&
           (cv_name_has_any(param, "token apikey accesskey secret password signature") ||
            cv_name_is_among(param, "key auth sig appid"));
}

static void write_url(secret_keeper *keeper, cv_str url, cv_buf *out) {
    cv_str user_info = cv_url_user_info(url);
    if (user_info.len) {
        cv_str password = user_info, user = cv_str_cut(&password, ':');
        cv_str secret = password.len ? password : user;
        add_literal(cv_str_upto(url, (size_t)(secret.ptr - url.ptr)), out);
        refer_encoded(keeper, CV_STR("URL_PASSWORD"), secret, out);
        url = cv_str_from(url, (size_t)(secret.ptr - url.ptr) + secret.len);
    }
    add_literal(cv_str_cut(&url, '?'), out);
    for (char separator = '?'; url.len; separator = '&') {
        cv_str field = cv_str_cut(&url, '&'), value = field, name = cv_str_cut(&value, '=');
        bool is_secret = value.len && is_credential(name);
        cv_buf_addc(out, separator);
        add_literal(is_secret ? cv_str_upto(field, name.len + 1) : field, out);
        if (is_secret)
            refer_encoded(keeper, name, value, out);
    }
}

static void write_key(const char *indent, const char *key, const cv_node *value, cv_buf *out) {
    cv_node entry = *value, map = {.kind = CV_MAP};
    CV_AUTO(cv_buf) text = {0};
    cv_node_add(&map, key, &entry);
    cv_yaml_write(&map, &text);
    for (cv_str rest = cv_buf_str(&text), line; (line = cv_str_cut(&rest, '\n')).len;)
        cv_buf_printf(out, "%s%.*s\n", indent, CV_FMT(line));
}

static bool add_headers(secret_keeper *keeper, cv_texts lines, cv_node *http, cv_err *err) {
    cv_node *headers = cv_node_put(keeper->arena, http, "headers", CV_MAP, NULL);
    CV_AUTO(cv_buf) text = {0};
    for (size_t i = 0; i < lines.count; i++) {
        cv_str value = cv_str_of(lines.at[i]), name = cv_str_cut(&value, ':');
        /* The message quotes nothing, as the name might be a secret that has lost its own. */
        if (!strchr(lines.at[i], ':') || !cv_headers_add(&text, name, value, err))
            return cv_fail(err, "-H takes one line of the form 'Name: value'");
        const char *key = cv_arena_str(keeper->arena, name);
        if (cv_node_get(headers, key))
            return cv_fail(err, "-H gives %s twice; join its values with a comma", key);
        text.len = 0;
        refer(keeper, name, cv_str_trim(value), &text);
        cv_node_put(keeper->arena, headers, key, CV_TEXT, cv_buf_cstr(&text));
    }
    return true;
}

static cv_node *text_node(cv_arena *arena, cv_str text) {
    return cv_node_new(arena, CV_TEXT, text, (cv_pos){0});
}

static bool write_preamble(cv_launch *launch, secret_keeper *keeper, cv_err *err) {
    cv_invocation *invocation = &launch->invocation;
    cv_arena *arena = keeper->arena;
    cv_buf *out = &launch->preamble;
    CV_AUTO(cv_buf) typed = {0};
    CV_AUTO(cv_buf) url = {0};
    cv_url_add(cv_str_of(invocation->file), &typed);
    write_url(keeper, cv_buf_str(&typed), &url);
    cv_node *http = cv_node_new(arena, CV_MAP, CV_STR(""), (cv_pos){0});
    if (invocation->headers.count && !add_headers(keeper, invocation->headers, http, err))
        return false;
    if (invocation->cacert)
        cv_node_add(cv_node_put(arena, http, "tls", CV_MAP, NULL), "ca",
                    cv_literal_copy(arena, text_node(arena, cv_str_of(invocation->cacert)), false));
    for (size_t i = 0; i < keeper->variables.count; i++)
        cv_buf_printf(
            out, "%s%s%s", i ? ", " : "# Set these in the environment, or with --secrets: ",
            keeper->variables.at[i].name.ptr, i + 1 == keeper->variables.count ? "\n" : "");
    if (http->count) {
        write_key("", "http", http, out);
        cv_buf_addc(out, '\n');
    }
    cv_buf_printf(out, "streams:\n  %s:\n", cv_name_of_list(arena, cv_buf_str(&typed)));
    write_key("    ", "request", text_node(arena, cv_buf_str(&url)), out);
    return true;
}

bool cv_url_pipeline_begin(cv_launch *launch, cv_log *log, cv_err *err) {
    cv_invocation *invocation = &launch->invocation;
    secret_keeper keeper = {&invocation->arena, log};
    cv_variables *variables = &invocation->variables;
    bool written = write_preamble(launch, &keeper, err);
    for (size_t i = 0; i < variables->count; i++) /* --to may use those of --secrets */
        CV_PUSH(keeper.variables, variables->entries[i]);
    variables->entries = keeper.variables.at;
    variables->count = keeper.variables.count;
    cv_arena_defer(keeper.arena, free, variables->entries);
    return written;
}

/* The server's words are in it, and YAML has line breaks outside ASCII. */
static void write_comment(const char *label, const char *text, cv_buf *out) {
    cv_buf_printf(out, "    # %s: ", label);
    for (; *text; text++)
        cv_buf_addc(out, (char)(*text >= ' ' && *text <= '~' ? *text : '?'));
    cv_buf_adds(out, ".\n");
}

static void write_found(const char *key, const cv_node *value, cv_buf *out) {
    CV_AUTO(cv_arena) arena = {0};
    write_key("    ", key, cv_literal_copy(&arena, value, false), out);
}

static void write_findings(const cv_detection *found, cv_buf *out) {
    write_comment("Items", found->items ? found->items_reason : "give their JSONPath", out);
    if (found->items)
        write_found("items", found->items, out);
    else
        cv_buf_adds(out, "    items: unknown\n");
    if (!found->items || !found->paginate) {
        write_comment("Paging", "offset-limit, page-number, cursor, link-header or next-url", out);
        cv_buf_adds(out, "    paginate: unknown\n");
        return;
    }
    write_comment("Paging", found->paging_reason, out);
    if (found->is_one_page)
        cv_buf_adds(out,
                    "    # This is for when the list grows; check it against the API's manual.\n");
    write_found("paginate", found->paginate, out);
    if (found->fail_when)
        write_found("fail_when", found->fail_when, out);
}

void cv_url_pipeline_write(const cv_launch *launch, cv_buf *out) {
    cv_buf_add(out, cv_buf_str(&launch->preamble));
    if (launch->is_endless)
        cv_buf_adds(out, "    stream: true\n");
    else if (launch->was_read)
        write_findings(&launch->found, out);
}
