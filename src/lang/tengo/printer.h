/* printer.h: takes what scripts print to the log, a line at a time, so that a secret that is
 * printed in pieces is still masked. Zero but for log is empty. */
#pragma once

#include "base/log.h"
#include "lang/tengo/tengo.h"

typedef struct {
    const cv_log *log;
    cv_buf line; /* not yet ended */
} cv_tengo_printer;

void cv_tengo_printer_add(cv_tengo_printer *printer, cv_str text);
/* Call it after each run. It logs what is left, and releases the memory. */
void cv_tengo_printer_flush(cv_tengo_printer *printer);
