/* A simulated sidecar: the real core, with a host, stores and sinks that live in the model. */
#pragma once

#include "sim/model.h"

struct sidecar;

struct sim_store {
    struct store store;
    struct sidecar *sidecar;
    int table;
    int shape;         /* When it was opened. */
    bool has_receipts; /* The same. */
    int64_t epoch;
};

struct sim_sink {
    struct sink sink;
    struct sidecar *sidecar;
    int table;
    enum sink_mode mode;
    bool connected;
    uint64_t connection; /* What was under way on an earlier one is void. */
    bool mute;           /* This connection answers nothing. */
    enum topic_state topics[LETTER_TOPIC + 1];
    bool describing;
    struct record_queue queue;
    struct coordinator *coordinator;
    uint64_t epoch; /* At the coordinator. */
    bool in_transaction;
    struct sink_call *call;
};

struct alarm {
    struct sidecar *sidecar;
    size_t number;
    uint64_t when;
};

struct sim_bell {
    struct sidecar *sidecar;
    int table;
    bool wanted, may_try, trying, armed;
};

struct sidecar {
    struct host host;
    struct roster roster;
    struct actor actor;
    struct core *core;
    struct outbox_settings settings[TABLES];
    struct core_outbox outboxes[TABLES];
    struct sim_store stores[TABLES];
    struct sim_sink sinks[TABLES];
    struct sim_sink letter_sinks[TABLES];
    struct alarm alarms[TABLES + 1];
    struct sim_bell bells[TABLES];
    bool hears;
    uint64_t database_cut_until, broker_cut_until;
    uint64_t seen_at; /* Its last heartbeat. */
    bool fit[TABLES];
    bool stopping;
    int drains_events; /* A drain must finish the events below this number; -1 if it is none. */
    uint64_t started_at;
};

/* NULL if there have been too many. */
struct sidecar *sidecar_start(bool drain);
void sidecar_kill(struct sidecar *sidecar, const char *why);
/* As by SIGTERM. It is killed once its grace is over. */
void sidecar_stop(struct sidecar *sidecar);
/* As by SIGHUP, with new settings for that table. */
void sidecar_reload(struct sidecar *sidecar, int table);
/* Its LISTEN connection and its doorbells are lost for a while. */
void sidecar_deafen(struct sidecar *sidecar, uint64_t duration);
size_t sidecars_alive(void);

/* Whether a writer to the table would notify. */
bool bell_is_armed(int table);
/* Notifies every sidecar of rows in that table, or with -1 of a free lease. */
void notify_sidecars(int table);
