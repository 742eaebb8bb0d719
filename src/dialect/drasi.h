/* drasi.h: how Drasi spells keys and references. Keys match in camelCase and in snake_case.
 * A list of keys is their native names, with spaces between and '*' after the required ones. */
#pragma once

#include "dialect/dialect.h"

bool cv_drasi_same_key(const char *written, cv_str name);
/* NULL where the key is absent or null, or map is. */
const cv_node *cv_drasi_get(const cv_node *map, const char *name);
bool cv_drasi_missing(const cv_node *map, const char *name, cv_err *err);
void cv_drasi_warn_unknown(cv_decoder *d, const cv_node *map, const char *keys);

/* The value now, for settings that translation depends on. It ends in a NUL. */
bool cv_drasi_resolve(cv_decoder *d, const cv_node *node, cv_str *value, cv_err *err);
/* Adds a value, or a list of them, to out in native spelling, where a reference stays one.
 * With for_template, the native key is a template, though Drasi's is not. */
bool cv_drasi_put_value(cv_decoder *d, const cv_node *node, const char *key, bool for_template,
                        cv_node *out, cv_err *err);
/* The same for each of keys that map has. */
bool cv_drasi_carry(cv_decoder *d, const cv_node *map, const char *keys, bool for_template,
                    cv_node *out, cv_err *err);
