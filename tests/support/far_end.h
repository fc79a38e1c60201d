/* The server at the far end of a sink, on loopback, with one interface for every kind. Each asks
 * for a password, also listens with TLS, and refuses events above FAR_END_MAX_SIZE. With TLS, all
 * but Kafka demand a client certificate. */
#pragma once

#include "support/broker.h"
#include "support/checker.h"
#include "support/receiver.h"

#include "runtime/list.h"

#define FAR_END_PASSWORD BROKER_PASSWORD
#define FAR_END_MAX_SIZE 200000

/* Each part is followed by a NUL. */
struct arrival {
    char *topic;
    struct slice value;
    /* As a receiver has them. The key is pgcrier-key, and AMQP's properties start with "amqp-". */
    char *headers;
};

struct far_end {
    const struct far_end_type *type;
    const char *folder;
    int port, tls_port;
    int proxy_port; /* Where a proxy in front of `port` has to listen. */
    struct certificate certificate;
    struct list topics;
    struct arrival *arrivals; /* In the order of their arriving, for each topic and key. */
    size_t arrival_count;
    void *state;
};

struct far_access {
    const char *host;
    int port;
    const char *ca_file; /* NULL: without TLS. */
    const char *password_file;
    const char *cert_file, *key_file; /* Optional. */
};

struct far_end_type {
    const char *sink;
    /* Starts the server, also after a kill, and waits for it. */
    void (*start)(struct far_end *end);
    /* Ends it without warning. Both are NULL if it is shared. */
    void (*kill)(struct far_end *end);
    void (*close)(struct far_end *end);
    /* With a capacity, it takes no more events than that between two collections. */
    void (*add_topic)(struct far_end *end, const char *name, int capacity);
    /* Adds what has arrived to the list. */
    void (*collect)(struct far_end *end);
    /* Top-level YAML. */
    const char *(*settings)(const struct far_access *access);
    /* Set if `tls_port` speaks TLS only after this, and `port` then no longer speaks anything else.
     */
    void (*demand_tls)(struct far_end *end);
};

struct rabbit;

struct far_end *far_kafka(const struct broker *broker, int detour, const char *folder);
struct far_end *far_webhook(const char *folder);
struct far_end *far_nats(const char *folder);
/* Without a broker to share, it starts one of its own. */
struct far_end *far_rabbitmq(const struct rabbit *shared, const char *folder);
/* NULL is allowed. */
void far_end_close(struct far_end *end);

void far_end_add_topic(struct far_end *end, const char *name, int capacity);
/* Returns how many events have arrived so far. */
size_t far_end_collect(struct far_end *end);
/* The first arrival of the row with that id, or NULL. */
const struct arrival *far_end_find(struct far_end *end, int64_t sequence);
/* Settings for a sidecar that goes to that port, without TLS. */
const char *far_end_settings(const struct far_end *end, int port);
/* For checker_run_with(), with a far end as its data. Dead letters are left out. */
void far_end_show(struct events *seen, void *data);
struct verdict far_end_judge(struct far_end *end, PGconn *db);

/* The webhook asks this first, on its own thread. A status of 0 leaves the answer to it. */
void far_webhook_script(struct far_end *end, receiver_fn *script, void *data);

/* For the kinds. */
struct far_end *far_end_new(const struct far_end_type *type, const char *folder, size_t state_size);
const char *far_access_tls_settings(const struct far_access *access, const char *sink);
struct arrival arrival_of(struct slice topic, struct slice value, const char *headers);
void arrival_add_header(struct buffer *headers, struct slice name, struct slice value);
void far_end_forget(struct far_end *end);
