/* What the HTTP endpoints show. Requests never touch the database: a sample is taken every two
 * seconds, with a bounded amount of work, and they read that. Loop thread only. */
#pragma once

#include "cli/settings/settings.h"
#include "consumer/consumer.h"
#include "runtime/http.h"
#include "runtime/pg/result.h"

#define MONITOR_SAMPLE_MS 2000
#define MONITOR_POINTS 150

enum plot { PLOT_BACKLOG, PLOT_RATE, PLOT_DELAY, PLOT_COUNT };

struct history {
    float points[PLOT_COUNT][MONITOR_POINTS]; /* oldest first; NAN where nothing is known */
    uint64_t published;
    double delay_sum;
};

struct reload_stats {
    uint64_t count; /* Of those that have taken effect or been refused. */
    bool refused;   /* The last one was. */
    bool needs_restart;
};

struct monitor {
    const struct surroundings *surroundings;
    const struct publisher *publisher;
    const struct consumer *consumer;
    struct http *http;
    struct timer *timer;
    bool migrated;
    bool sampling;
    bool sample_is_void; /* The one under way is of tables that have been declared anew. */
    uint64_t asked_at;
    uint64_t sample_at;  /* when the next may be taken */
    uint64_t sampled_at; /* 0: never */
    uint64_t took_ms;    /* the last one */
    uint64_t plotted_at;
    PGresult *status; /* a row for each outbox, in the order of the settings */
    PGresult *failures;
    PGresult *feeds; /* a row for each feed */
    struct history *histories;
    struct outage outage;
    struct reload_stats reloads;
};

/* NULL on failure. */
struct monitor *monitor_start(const char *address, const struct surroundings *surroundings,
                              const struct publisher *publisher, const struct consumer *consumer,
                              struct error *error);
void monitor_begin_sampling(struct monitor *monitor);
/* Other tables have been declared. `origins` has each outbox's earlier index, or SIZE_MAX. */
void monitor_follow(struct monitor *monitor, const size_t *origins);
/* Free the pool first, or at the same time. */
void monitor_stop(struct monitor *monitor);

bool monitor_database_is_up(const struct monitor *monitor);
struct publisher_health monitor_health(const struct monitor *monitor);
bool monitor_sinks_are_up(const struct monitor *monitor);
/* A column of pgcrier.status() for the outbox at that index; NULL or NAN unless the sample is
 * fresh. */
const char *monitor_text(const struct monitor *monitor, size_t outbox, const char *column);
double monitor_figure(const struct monitor *monitor, size_t outbox, const char *column);

/* The same, of pgcrier.feed_status() for the feed at that index. */
const char *monitor_feed_text(const struct monitor *monitor, size_t feed, const char *column);
double monitor_feed_figure(const struct monitor *monitor, size_t feed, const char *column);

/* The endpoints in files of their own. `data` is the monitor. */
void metrics_answer(void *data, struct http_response *response);
void page_answer(void *data, struct http_response *response);
