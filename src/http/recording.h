/* recording.h: a folder of exchanges, written by one tap and played back by another.
 *
 * index.jsonl has the version on its first line, and then a line for each exchange, which names
 * the file that has its body. No file holds a secret. */
#pragma once

#include "http/tap.h"

enum { CV_RECORDING_VERSION = 1 };
#define CV_RECORDING_INDEX "index.jsonl"
#define CV_RECORDING_INDEX_MAX_BYTES (1024 * CV_MIB)

/* The tap lives in the arena, and borrows folder and log. Recording makes the folder, or replaces
 * the recording that it has. */
bool cv_record_open(cv_arena *arena, const char *folder, const cv_log *log, cv_tap **out,
                    cv_err *err);
bool cv_replay_open(cv_arena *arena, const char *folder, const cv_log *log, cv_tap **out,
                    cv_err *err);

/* Appends the JSON object by which a recording knows a request. */
void cv_recording_describe(const cv_log *log, const cv_tapped *exchange, cv_buf *out);
