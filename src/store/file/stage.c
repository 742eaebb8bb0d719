#include "store/file/stage.h"

#include "base/encode.h"
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL "journal"
/* A journal starts with this and a 0, which one write of one byte turns into a 1. */
#define JOURNAL_START "{\"done\":"
#define HELD_BYTES (32 * CV_KIB)
enum { MAX_LINKS = 40 };

bool cv_path_is_device(const char *path) {
    cv_str text = cv_str_of(path);
    return (cv_str_starts(text, "/dev/") && !cv_str_starts(text, "/dev/shm/")) ||
           cv_str_starts(text, "/proc/");
}

/* With its last '/'; empty if there is none. */
static cv_str folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return (cv_str){path, slash ? (size_t)(slash - path) + 1 : 0};
}

/* Unlike realpath, this follows a link to a file that is yet to be made. */
static const char *follow_links(cv_arena *arena, const char *path) {
    char link[PATH_MAX];
    ssize_t len;
    for (int i = 0; i < MAX_LINKS && (len = readlink(path, link, sizeof link)) > 0; i++) {
        cv_str base = link[0] == '/' ? CV_STR("") : folder_of(path);
        path = cv_arena_printf(arena, "%.*s%.*s", CV_FMT(base), (int)len, link);
    }
    return path;
}

static bool make_folders(cv_arena *arena, const char *path) {
    char *part = cv_arena_str(arena, cv_str_of(path));
    for (char *slash = part; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(part, 0777);
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

static bool lock_folder(cv_target *target, cv_err *err) {
    for (int tries = 0; tries < 3; tries++) {
        if (!make_folders(&target->arena, target->folder))
            break;
        int fd = open(target->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            continue;
        if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
            if (errno == EWOULDBLOCK)
                cv_fail(err, "another run or stream is writing %s", target->options.url);
            else
                cv_fail_errno(err, "cannot lock %s", target->folder);
            close(fd);
            return false;
        }
        /* A run that ended in the meantime has removed the folder. */
        struct stat held, named;
        if (fstat(fd, &held) == 0 && stat(target->folder, &named) == 0 &&
            held.st_ino == named.st_ino) {
            target->folder_fd = fd;
            return true;
        }
        close(fd);
    }
    return cv_fail_errno(err, "cannot write %s: cannot make %s", target->options.url,
                         target->folder);
}

bool cv_target_lock(cv_target *target, cv_err *err) {
    target->path = follow_links(&target->arena, target->options.url);
    cv_str parent = folder_of(target->path);
    target->folder = cv_arena_printf(&target->arena, "%.*s.%s.culvert", CV_FMT(parent),
                                     target->path + parent.len);
    if (access(target->path, W_OK) != 0 && errno != ENOENT)
        return cv_fail_errno(err, "cannot write %s", target->options.url);
    return lock_folder(target, err) && cv_journal_settle(target, err);
}

bool cv_target_sync(const cv_target *target, int fd, cv_err *err) {
    /* Some file systems cannot sync a folder. */
    return fdatasync(fd) == 0 || errno == EINVAL ||
           cv_fail_errno(err, "cannot write %s", target->options.url);
}

int cv_target_create(cv_target *target, const char *name, cv_err *err) {
    struct stat old;
    bool exists = stat(target->path, &old) == 0;
    int fd = openat(target->folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                    exists ? 0600 : 0666);
    if (fd < 0) {
        cv_fail_errno(err, "cannot create a file in %s", target->folder);
    } else if (exists) {
        /* Only root may give a file away. Under another group, it must not open up to that one. */
        bool same_group =
            fchown(fd, old.st_uid, old.st_gid) == 0 || fchown(fd, (uid_t)-1, old.st_gid) == 0;
        fchmod(fd, old.st_mode & (same_group ? 0777 : 0707));
    }
    return fd;
}

void cv_target_sweep(cv_target *target) {
    DIR *folder = opendir(target->folder);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        bool wanted = strlen(entry->d_name) != CV_STAGE_ID_DIGITS;
        for (size_t i = 0; i < target->stage_count && !wanted; i++)
            wanted = strcmp(entry->d_name, target->stages[i].id) == 0;
        if (!wanted)
            unlinkat(target->folder_fd, entry->d_name, 0);
    }
    closedir(folder);
}

void cv_target_release(cv_target *target) {
    for (size_t i = 0; i < target->stage_count; i++) {
        cv_stage *stage = &target->stages[i];
        /* If the cut fails, resuming will make it. */
        if (!stage->marked)
            cv_stage_discard(target, stage);
        else
            (void)!ftruncate(stage->file.fd, (off_t)stage->marked);
        cv_spool_drop(&stage->file);
        cv_buf_drop(&stage->held);
    }
    if (target->folder_fd >= 0)
        rmdir(target->folder); /* only if it is empty */
    cv_fd_drop(&target->folder_fd);
    cv_json_drop(&target->journal);
}

static bool was_published(const cv_target *target, cv_str id) {
    yyjson_arr_iter ids = yyjson_arr_iter_with(yyjson_obj_get(target->journal.root, "stages"));
    while (yyjson_arr_iter_has_next(&ids))
        if (cv_str_eq(cv_json_str(yyjson_arr_iter_next(&ids)), id))
            return true;
    return false;
}

bool cv_stage_resume(cv_target *target, cv_stage *stage, cv_str id, uint64_t size) {
    if (size == 0 || was_published(target, id))
        return true;
    if (id.len != CV_STAGE_ID_DIGITS || cv_str_has(id, "/"))
        return false;
    memcpy(stage->id, id.ptr, id.len);
    int fd = openat(target->folder_fd, stage->id, O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    stage->file = (cv_spool){.size = size, .on_disk = fd >= 0, .fd = fd};
    stage->synced = stage->marked = size;
    if (fd >= 0 && lseek(fd, 0, SEEK_END) >= (off_t)size && ftruncate(fd, (off_t)size) == 0)
        return true;
    cv_stage_discard(target, stage);
    return false;
}

static bool create_stage(cv_target *target, cv_stage *stage, cv_err *err) {
    char random[CV_STAGE_ID_DIGITS / 2];
    if (getentropy(random, sizeof random) != 0)
        return cv_fail_errno(err, "cannot get random bytes");
    CV_AUTO(cv_buf) id = {0};
    cv_hex_encode((cv_str){random, sizeof random}, &id);
    int fd = cv_target_create(target, cv_buf_cstr(&id), err);
    if (fd < 0)
        return false;
    memcpy(stage->id, id.ptr, id.len);
    stage->file = (cv_spool){.on_disk = true, .fd = fd};
    return true;
}

static bool write_stage(cv_target *target, cv_stage *stage, cv_str bytes, cv_err *err) {
    if (bytes.len == 0)
        return true;
    if ((!stage->id[0] && !create_stage(target, stage, err)) ||
        !cv_fd_write_all(stage->file.fd, target->options.url, bytes, err))
        return false;
    stage->file.size += bytes.len;
    return true;
}

static bool write_held(cv_target *target, cv_stage *stage, cv_err *err) {
    cv_str held = cv_buf_str(&stage->held);
    stage->held.len = 0;
    return write_stage(target, stage, held, err);
}

bool cv_stage_add(cv_target *target, cv_stage *stage, cv_str lines, cv_err *err) {
    if (lines.len >= HELD_BYTES)
        return write_held(target, stage, err) && write_stage(target, stage, lines, err);
    cv_buf_add(&stage->held, lines);
    return stage->held.len < CV_BATCH_BYTES || write_held(target, stage, err);
}

bool cv_stage_sync(cv_target *target, cv_stage *stage, cv_err *err) {
    if (!write_held(target, stage, err))
        return false;
    if (stage->synced == stage->file.size)
        return true;
    if (!cv_target_sync(target, stage->file.fd, err) ||
        (stage->synced == 0 && !cv_target_sync(target, target->folder_fd, err)))
        return false;
    stage->synced = stage->file.size;
    return true;
}

void cv_stage_discard(cv_target *target, cv_stage *stage) {
    if (stage->id[0])
        unlinkat(target->folder_fd, stage->id, 0);
    cv_spool_clear(&stage->file);
    stage->id[0] = '\0';
    stage->synced = stage->marked = stage->held.len = 0;
}

static bool write_journal(cv_target *target, int flags, off_t offset, cv_str bytes, cv_err *err) {
    CV_AUTO(cv_fd)
    fd = openat(target->folder_fd, JOURNAL, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags, 0666);
    if (fd < 0 || lseek(fd, offset, SEEK_SET) < 0)
        return cv_fail_errno(err, "cannot write the journal in %s", target->folder);
    return cv_fd_write_all(fd, target->options.url, bytes, err) && cv_target_sync(target, fd, err);
}

bool cv_journal_begin(cv_target *target, int fd, uint64_t keep, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    cv_buf_printf(&text, JOURNAL_START "0,\"version\":%d,\"stages\":[", CV_STAGE_VERSION);
    for (size_t i = 0; i < target->stage_count; i++)
        cv_buf_printf(&text, "%s\"%s\"", i ? "," : "", target->stages[i].id);
    cv_buf_addc(&text, ']');
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) != 0)
        return cv_fail_errno(err, "cannot write %s", target->options.url);
    if (fd >= 0)
        cv_buf_printf(&text, ",\"inode\":%" PRId64 ",\"keep\":%" PRIu64, (int64_t)file.st_ino,
                      keep);
    cv_buf_adds(&text, "}\n");
    bool is_new = faccessat(target->folder_fd, JOURNAL, F_OK, 0) != 0;
    return write_journal(target, O_CREAT | O_TRUNC, 0, cv_buf_str(&text), err) &&
           (!is_new || cv_target_sync(target, target->folder_fd, err));
}

bool cv_journal_end(cv_target *target, cv_err *err) {
    return write_journal(target, 0, sizeof JOURNAL_START - 1, CV_STR("1"), err);
}

static int64_t journal_number(const cv_target *target, const char *key) {
    int64_t number = -1;
    cv_str_to_int(cv_json_str(yyjson_obj_get(target->journal.root, key)), &number);
    return number;
}

static bool undo_append(cv_target *target, cv_err *err) {
    int64_t keep = journal_number(target, "keep");
    struct stat file;
    if (stat(target->path, &file) != 0 || (int64_t)file.st_ino != journal_number(target, "inode") ||
        file.st_size < keep)
        return true; /* it has been replaced since */
    CV_AUTO(cv_fd) fd = open(target->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0 || ftruncate(fd, keep) != 0)
        return cv_fail_errno(err, "cannot undo an unfinished append to %s", target->options.url);
    CV_AUTO(cv_buf) ending = {0};
    cv_file_writer form = cv_file_writer_for(&target->options, fd);
    cv_file_writer_ending(&form, &ending);
    return cv_fd_write_all(fd, form.name, cv_buf_str(&ending), err) &&
           cv_target_sync(target, fd, err);
}

/* One that does not parse was cut short, before its append began. */
static bool read_journal(cv_target *target, cv_err *err) {
    cv_json_drop(&target->journal);
    CV_AUTO(cv_fd) fd = openat(target->folder_fd, JOURNAL, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ||
               cv_fail_errno(err, "cannot read the journal in %s", target->folder);
    CV_AUTO(cv_buf) text = {0};
    if (!cv_fd_read_all(fd, target->folder, CV_RECORD_MAX_BYTES, &text, err))
        return false;
    return !cv_json_parse(&target->journal, cv_buf_str(&text), err) ||
           journal_number(target, "version") == CV_STAGE_VERSION ||
           cv_fail(err, "%s was written by another version of culvert", target->folder);
}

void cv_journal_remove(cv_target *target) {
    unlinkat(target->folder_fd, JOURNAL, 0);
}

bool cv_journal_settle(cv_target *target, cv_err *err) {
    if (!read_journal(target, err))
        return false;
    if (journal_number(target, "done") == 0) {
        bool in_place = journal_number(target, "keep") >= 0;
        if (!in_place && faccessat(target->folder_fd, CV_DRAFT, F_OK, 0) != 0)
            return cv_journal_end(target, err); /* the rename happened */
        if (in_place && !undo_append(target, err))
            return false;
        cv_json_drop(&target->journal);
        if (!write_journal(target, O_TRUNC, 0, CV_STR(""), err))
            return false;
    }
    unlinkat(target->folder_fd, CV_DRAFT, 0);
    return true;
}
