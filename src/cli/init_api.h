/* init_api.h: 'culvert init DOCUMENT'. */
#pragma once

#include "cli/cli.h"

/* Prints a pipeline for the OpenAPI document or REST tree at path. It logs its own errors. */
cv_exit cv_init_api(cv_log *log, const char *path);
