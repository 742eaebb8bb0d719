/* stage.h: how records reach a file exactly once.
 *
 * Beside the target NAME is a folder .NAME.culvert, which the run that writes it keeps locked:
 *
 *     ID       a stage: one lane's unpublished records, as JSON Lines. A mark is an ID and a size.
 *     draft    the next NAME, while it is being written.
 *     journal  the latest append: its stages, how to undo it, and whether it is done.
 *
 * An ID is never used again, so a stage holds what its mark says or is gone. Only two things change
 * the target: a rename over it, and an append that the journal can undo. The journal stays for
 * as long as a saved mark may name stages that it has published. */
#pragma once

#include "base/spool.h"
#include "store/file/write.h"

enum { CV_STAGE_VERSION = 1, CV_STAGE_ID_DIGITS = 16 };

typedef struct {
    char id[CV_STAGE_ID_DIGITS + 1]; /* empty until it has a file */
    cv_spool file;
    cv_buf held; /* what follows the file's bytes */
    uint64_t synced, marked;
    bool begun;
} cv_stage;

typedef struct {
    cv_file_options options; /* url is this target's own, for messages */
    const char *path;        /* with links followed */
    const char *folder;
    int folder_fd; /* holds the lock */
    bool replaces;
    cv_stage *stages; /* in the order of their lanes */
    size_t stage_count;
    cv_json journal; /* as the run found it, if it was done */
    cv_arena arena;
} cv_target;

/* Whether the name stands for something that is written directly, whatever it leads to. */
bool cv_path_is_device(const char *path);

/* Locks the target, and undoes an append that was cut short. */
bool cv_target_lock(cv_target *target, cv_err *err);
/* Removes the files that belong to none of its stages. */
void cv_target_sweep(cv_target *target);
/* Cuts each stage back to its mark, and unlocks. */
void cv_target_release(cv_target *target);
/* A file in the folder, empty, with the target's mode and owner. -1 on failure. */
int cv_target_create(cv_target *target, const char *name, cv_err *err);
bool cv_target_sync(const cv_target *target, int fd, cv_err *err);

/* Returns false if the records that the mark stands for are gone, and were not published. */
bool cv_stage_resume(cv_target *target, cv_stage *stage, cv_str id, uint64_t size);
bool cv_stage_add(cv_target *target, cv_stage *stage, cv_str lines, cv_err *err);
bool cv_stage_sync(cv_target *target, cv_stage *stage, cv_err *err);
void cv_stage_discard(cv_target *target, cv_stage *stage);

#define CV_DRAFT "draft"
/* Records that the stages are about to be appended: in the file open as fd, from the offset keep
 * on, or if fd is -1 by a rename of the draft. */
bool cv_journal_begin(cv_target *target, int fd, uint64_t keep, cv_err *err);
bool cv_journal_end(cv_target *target, cv_err *err);
void cv_journal_remove(cv_target *target);
/* Undoes or completes what was begun, and removes the draft. */
bool cv_journal_settle(cv_target *target, cv_err *err);

/* Moves the stages into the target. Adds to *guarded the CSV cells that got the formula guard. */
bool cv_target_publish(cv_target *target, uint64_t *guarded, cv_err *err);
/* Gives take all that a spool holds. */
bool cv_file_pour(const cv_spool *spool, cv_file_writer *writer, cv_file_chunk_fn *take,
                  cv_err *err);

extern const cv_sink_type cv_file_sink;
