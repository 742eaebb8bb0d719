#include "cli/monitor.h"

#include "base/clock.h"
#include "base/file.h"
#include "codec/json.h"

#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>

enum { MOST_CONNECTIONS = 64, IDLE_SECONDS = 10 };

void cv_print_json_message(void *host, cv_log_level level, const char *message) {
    static const char *const levels[] = {"error", "warning", "info", "debug"};
    CV_AUTO(cv_buf) line = {0};
    cv_time now = cv_time_from_wall(cv_wall_now());
    cv_buf_adds(&line, "{\"time\":\"");
    cv_time_format(&now, &line);
    cv_buf_printf(&line, "\",\"level\":\"%s\",\"message\":", levels[level]);
    cv_json_write_string(&line, cv_str_of(message));
    cv_buf_adds(&line, "}\n");
    fputs(cv_buf_cstr(&line), stderr);
}

static unsigned write_page(cv_metrics *metrics, const char *method, const char *path, cv_buf *out) {
    bool asks_ready = !strcmp(path, "/ready");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        cv_buf_adds(out, "only GET and HEAD are answered\n");
        return MHD_HTTP_NOT_IMPLEMENTED;
    }
    if (!strcmp(path, "/metrics")) {
        cv_metrics_print(metrics, out);
        return MHD_HTTP_OK;
    }
    if (asks_ready && !cv_metrics_stores_are_up(metrics)) {
        cv_buf_adds(out, "waiting for a store\n");
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    if (asks_ready || !strcmp(path, "/health") || !strcmp(path, "/healthz")) {
        cv_buf_adds(out, "ok\n");
        return MHD_HTTP_OK;
    }
    cv_buf_adds(out, "try /metrics, /health or /ready\n");
    return MHD_HTTP_NOT_FOUND;
}

/* On the server's thread. */
static enum MHD_Result answer(void *metrics, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request) {
    CV_AUTO(cv_buf) page = {0};
    unsigned status = write_page(metrics, method, path, &page);
    struct MHD_Response *response =
        cv_allocated(MHD_create_response_from_buffer(page.len, page.ptr, MHD_RESPMEM_MUST_COPY));
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

static bool resolve(const char *address, struct addrinfo **found, cv_err *err) {
    CV_AUTO(cv_buf) name = {0};
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    cv_str host = {address, colon ? (size_t)(colon - address) : 0};
    int64_t number = 0;
    if (!cv_str_to_int(cv_str_of(port), &number) || number < 0 || number > UINT16_MAX)
        return cv_fail(err, "expected PORT or HOST:PORT, found '%s'", address);
    if (cv_str_starts(host, "[") && cv_str_ends(host, "]"))
        host = (cv_str){host.ptr + 1, host.len - 2};
    cv_buf_add(&name, host.len ? host : CV_STR("127.0.0.1"));
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(cv_buf_cstr(&name), port, &hints, found);
    return code == 0 || cv_fail(err, "%s: %s", name.ptr, gai_strerror(code));
}

static bool listen_on(const char *address, cv_fd *fd, cv_err *err) {
    struct addrinfo *found = NULL;
    if (!resolve(address, &found, err))
        return false;
    *fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listens =
        (*fd >= 0 && setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(*fd, found->ai_addr, found->ai_addrlen) == 0 && listen(*fd, MOST_CONNECTIONS) == 0) ||
        cv_fail_errno(err, "cannot listen on %s", address);
    freeaddrinfo(found);
    return listens;
}

static void announce(const cv_log *log, int fd) {
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(fd, (struct sockaddr *)&bound, &size) == 0 &&
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        cv_say(log, CV_LOG_INFO,
               bound.ss_family == AF_INET6 ? "metrics are at http://[%s]:%s/metrics"
                                           : "metrics are at http://%s:%s/metrics",
               host, port);
}

bool cv_monitor_start(cv_monitor *monitor, const char *address, cv_log *log, cv_err *err) {
    CV_AUTO(cv_fd) fd = -1;
    if (!address)
        return true;
    if (!listen_on(address, &fd, err))
        return cv_wrap(err, "--metrics");
    monitor->metrics = cv_metrics_new(log);
    /* The new thread inherits this mask, which leaves signals to the run's own. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    monitor->server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, monitor->metrics,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!monitor->server)
        return cv_fail(err, "--metrics: the server did not start");
    announce(log, fd);
    fd = -1; /* the server closes it */
    return true;
}

void cv_monitor_drop(cv_monitor *monitor) {
    if (monitor->server)
        MHD_stop_daemon(monitor->server);
    cv_metrics_free(monitor->metrics);
}
