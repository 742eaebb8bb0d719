/* Politeness to one origin: how many at once, how fast, and when to hold off. */
#include "http/internal.h"

static bool remembers_anything(const cv_host *host, cv_nanos now) {
    bool paced = false;
    for (size_t i = 0; i < host->pacers.count; i++)
        paced |= host->pacers.at[i].next_start > now;
    return host->calls || paced || host->paused_until > now;
}

cv_host *cv_host_take(cv_http *http, cv_str origin) {
    for (size_t i = 0; i < http->hosts.count; i++)
        if (cv_str_is(origin, http->hosts.at[i]->origin)) {
            http->hosts.at[i]->calls++;
            return http->hosts.at[i];
        }
    /* Records can name any number of hosts, so forget the idle ones whenever a new one comes. */
    size_t kept = 0;
    cv_nanos now = cv_now();
    for (size_t i = 0; i < http->hosts.count; i++) {
        if (remembers_anything(http->hosts.at[i], now))
            http->hosts.at[kept++] = http->hosts.at[i];
        else
            cv_host_free(http->hosts.at[i]);
    }
    http->hosts.count = kept;
    cv_host *host = CV_NEW(cv_host);
    *host = (cv_host){.origin = cv_str_dup(origin), .calls = 1};
    CV_PUSH(http->hosts, host);
    return host;
}

void cv_host_free(cv_host *host) {
    free(host->origin);
    free(host->pacers.at);
    free(host);
}

static cv_pacer *pacer_for(cv_host *host, const cv_rate *rate) {
    for (size_t i = 0; i < host->pacers.count; i++)
        if (host->pacers.at[i].rate == rate)
            return &host->pacers.at[i];
    CV_PUSH(host->pacers, (cv_pacer){.rate = rate});
    return &host->pacers.at[host->pacers.count - 1];
}

static cv_nanos spacing(const cv_rate *rate) {
    return (cv_nanos)CV_MIN((double)rate->period / rate->count, 365.0 * CV_DAY);
}

cv_nanos cv_host_ready_at(cv_host *host, const cv_http_config *config, const cv_log *log,
                          cv_nanos now) {
    if (host->paused_until > now) {
        if (!host->pause_announced) {
            CV_AUTO(cv_buf) wait = {0};
            cv_duration_format(host->paused_until - now, &wait);
            cv_say(log, CV_LOG_INFO, "waiting %s, as %s asks", cv_buf_cstr(&wait), host->origin);
        }
        host->pause_announced = true;
        return host->paused_until;
    }
    if (host->active >= config->concurrency || (host->allowance && host->active >= host->allowance))
        return CV_NEVER;
    if (!config->rate_limit)
        return now;
    double credit = (double)spacing(config->rate_limit) * (double)(config->rate_burst - 1);
    return pacer_for(host, config->rate_limit)->next_start -
           (cv_nanos)CV_MIN(credit, 365.0 * CV_DAY);
}

void cv_host_count_start(cv_host *host, const cv_http_config *config, cv_nanos now) {
    if (!config->rate_limit)
        return;
    cv_pacer *pacer = pacer_for(host, config->rate_limit);
    pacer->next_start = CV_MAX(pacer->next_start, now) + spacing(config->rate_limit);
}

bool cv_host_heed(cv_host *host, const cv_http_config *config, const cv_reply *reply,
                  cv_str body_start) {
    cv_nanos pause = 0;
    bool asks_pause = cv_reply_asks_pause(reply, body_start, cv_wall_now(), &pause);
    if (reply->status == 429 || reply->status == 503 || (reply->status == 403 && asks_pause)) {
        int64_t before = host->allowance ? host->allowance : config->concurrency;
        host->allowance = CV_MAX(before / 2, 1);
        host->successes = 0;
    } else if (host->allowance && cv_status_is_success(reply->status) &&
               ++host->successes >= host->allowance) {
        host->allowance = host->allowance + 1 < config->concurrency ? host->allowance + 1 : 0;
        host->successes = 0;
    }
    host->served += cv_status_is_success(reply->status);
    if (!asks_pause)
        return false;
    cv_nanos now = cv_now(), until = now + CV_MIN(pause, config->retry.max_wait);
    if (until > host->paused_until + CV_SECOND || host->paused_until <= now)
        host->pause_announced = false;
    host->paused_until = CV_MAX(host->paused_until, until);
    return true;
}
