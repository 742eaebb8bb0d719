#include "http/upload.h"

#include <stdio.h>
#include <sys/stat.h>

enum { SEND_BUFFER_BYTES = 512 << 10 };

struct cv_upload {
    curl_mime *parts;
    FILE *file;
};

/* libcurl goes back for a challenge, or when a connection that it reused turns out closed. */
static int seek_file(void *file, curl_off_t offset, int origin) {
    return fseeko(file, offset, origin) == 0 ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static bool attach_file(cv_upload *upload, cv_str path, CURL *handle, cv_err *err) {
    CV_AUTO(cv_buf) name = {0};
    struct stat facts;
    cv_buf_add(&name, path);
    upload->file = fopen(cv_buf_cstr(&name), "rbe");
    if (!upload->file || fstat(fileno(upload->file), &facts) != 0)
        return cv_fail_errno(err, "cannot read %s", name.ptr);
    curl_easy_setopt(handle, CURLOPT_POST, 1L);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)facts.st_size);
    curl_easy_setopt(handle, CURLOPT_READDATA, upload->file);
    curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, seek_file);
    curl_easy_setopt(handle, CURLOPT_SEEKDATA, upload->file);
    return true;
}

static struct curl_slist *list_headers(cv_str lines) {
    struct curl_slist *list = NULL;
    CV_AUTO(cv_buf) line = {0};
    while (lines.len) {
        cv_buf_set(&line, cv_str_cut(&lines, '\n'));
        list = cv_allocated(curl_slist_append(list, cv_buf_cstr(&line)));
    }
    return list;
}

/* libcurl escapes the quotes and line breaks of names. */
static bool add_part(curl_mime *parts, const cv_part *part, cv_err *err) {
    curl_mimepart *added = cv_allocated(curl_mime_addpart(parts));
    if (part->is_file ? curl_mime_filedata(added, part->data.ptr)
                      : curl_mime_data(added, part->data.ptr, part->data.len))
        return cv_fail_errno(err, "cannot read the part %s", part->name.ptr);
    if (curl_mime_name(added, part->name.ptr) ||
        (part->filename.len && curl_mime_filename(added, part->filename.ptr)) ||
        (part->content_type.len && curl_mime_type(added, part->content_type.ptr)) ||
        curl_mime_headers(added, list_headers(part->headers), 1))
        cv_out_of_memory();
    return true;
}

bool cv_upload_attach(const cv_request *request, CURL *handle, cv_upload **out, cv_err *err) {
    cv_upload *upload = *out = CV_NEW(cv_upload);
    cv_str body = cv_buf_str(&request->body);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, (long)SEND_BUFFER_BYTES);
    if (request->body_kind == CV_BODY_FILE)
        return attach_file(upload, body, handle, err);
    upload->parts = cv_allocated(curl_mime_init(handle));
    for (cv_part part; cv_parts_next(&body, &part);)
        if (!add_part(upload->parts, &part, err))
            return false;
    curl_easy_setopt(handle, CURLOPT_MIMEPOST, upload->parts);
    return true;
}

void cv_upload_free(cv_upload *upload) {
    if (!upload)
        return;
    curl_mime_free(upload->parts);
    if (upload->file)
        (void)fclose(upload->file);
    free(upload);
}
