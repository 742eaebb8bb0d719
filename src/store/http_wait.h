/* http_wait.h: how a store that makes requests waits for them. */
#pragma once

#include "http/http.h"
#include "store/store.h"

/* Runs the HTTP loop for a moment. Once the user has asked the run to stop, the store has a few
 * seconds to finish; then this fails. *stop_by, at first 0, is the store's to keep. */
bool cv_store_wait_for_http(const cv_store_env *env, cv_nanos *stop_by, cv_err *err);
