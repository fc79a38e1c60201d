/* What the user has declared about one outbox. The option table in cli/ fills it in and owns it. */
#pragma once

#include "runtime/list.h"
#include "runtime/share.h"
#include "schema/name.h"
#include "schema/sink.h"

#include <stdint.h>

#define DURATION_FOREVER UINT64_MAX

enum layout { LAYOUT_ENTITY, LAYOUT_EVENTS, LAYOUT_DEBEZIUM, LAYOUT_CUSTOM };
enum format { FORMAT_JSON, FORMAT_RAYTREE, FORMAT_CLOUDEVENTS, FORMAT_DEBEZIUM };
enum value_encoding { ENCODING_JSON, ENCODING_AVRO, ENCODING_PROTOBUF, ENCODING_MSGPACK };
enum tombstones { TOMBSTONES_AUTO, TOMBSTONES_ALWAYS, TOMBSTONES_NEVER };
enum decimals { DECIMALS_PRECISE, DECIMALS_STRING, DECIMALS_DOUBLE };
enum delivery { DELIVERY_AUTO, DELIVERY_AT_LEAST_ONCE, DELIVERY_EXACTLY_ONCE };
enum after_publish { AFTER_PUBLISH_KEEP, AFTER_PUBLISH_SCRUB, AFTER_PUBLISH_DELETE };
enum progress_kind { PROGRESS_AUTO, PROGRESS_RECEIPTS, PROGRESS_COLUMN };
enum wake { WAKE_AUTO, WAKE_NOTIFY, WAKE_POLL };
enum on_quarantine { ON_QUARANTINE_HOLD, ON_QUARANTINE_CONTINUE };
enum payload_type { PAYLOAD_JSON, PAYLOAD_JSONB, PAYLOAD_TEXT, PAYLOAD_BYTEA };
enum snapshot_mode { SNAPSHOT_NEVER, SNAPSHOT_INITIAL };
enum on_truncate { ON_TRUNCATE_DELETE, ON_TRUNCATE_IGNORE };

extern const char *const PAYLOAD_TYPE_NAMES[];

/* SQL over a table's row. Every layout is one of these. NULL: the table has no such thing. */
struct row_sql {
    const char *id;
    const char *event_id;
    const char *pending;
    const char *due_at; /* A pending row waits until then. */
    const char *mark;   /* assignments that end `pending` */
    const char *scrub;  /* assignments that remove the payload */
    const char *created_at;
    const char *published_at;
    const char *topic;
    const char *key;
    const char *payload;
    const char *headers;
};

struct entity_settings {
    const char *type;
    struct list key;
    struct pairs state; /* name and type */
    struct pairs names; /* state name, and its name in the event */
    const char *source; /* of a CloudEvent */
    struct table_name source_table;
    struct list captures;      /* names and patterns, as they were written */
    struct table_name capture; /* the first of them */
    bool many;                 /* They are more than one name. */
    int snapshot;
    struct list exclude;
    struct list include;
    struct pairs mask; /* column, and hmac or redact */
    const char *mask_key_file;
    const char *where;
    bool skip_unchanged;
    struct pairs context; /* header, and a setting of the writer */
    bool old_state;
    bool types;
    int on_truncate;
};

struct debezium_settings {
    const char *id_column;
    const char *key_column;
    const char *payload_column;
    const char *timestamp_column;
    bool tombstone_on_empty;
    /* The rest is for the format of that name, and not for the layout. */
    const char *prefix;
    int decimals;
};

struct registry_settings {
    const char *url;
    const char *user;
    const char *password_file;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
};

struct creation_settings {
    bool enabled;
    uint64_t partitions; /* 0 leaves it to the brokers. */
    uint64_t replicas;   /* Likewise. */
    struct pairs config;
};

/* Each int holds a value of the enum of the same name. */
struct outbox_settings {
    /* The struct may be copied. All that it points to lasts as long as this. */
    struct share *share;
    struct table_name table; /* as the user named it */
    struct table_name queue; /* what is polled: the same, or our copy of Debezium's table */
    int layout;
    int sink; /* an enum sink_kind */
    struct endpoint_settings endpoint;
    const char *topic; /* a template; never NULL once completed */
    const char *key;   /* a template */
    bool topic_from_name;
    int partitioner;      /* an enum kafka_partitioner */
    struct pairs headers; /* header and column */
    int format;
    int encoding; /* an enum value_encoding */
    int tombstones;
    struct registry_settings registry;
    struct creation_settings creation;
    int compression;
    int delivery;
    int progress;
    int after_publish;
    uint64_t retention_ms;
    bool retention_is_set; /* Then it also applies to a table that pgcrier did not make. */
    int wake;
    uint64_t poll_interval_ms;
    uint64_t quick_poll_interval_ms;
    uint64_t lease_ms;
    int payload_type;
    uint64_t max_attempts;
    uint64_t retry_delay_ms;
    int on_quarantine;
    const char *dead_letter_topic;
    bool timed; /* somebody looks at the delay, so read each row's time */
    struct entity_settings entity;
    struct debezium_settings debezium;
    struct row_sql custom;
};

/* The table's name less "_outbox", for the caller to free. */
char *outbox_stem(const struct outbox_settings *outbox);
/* Whether its states are written value by value, by their columns' types. */
bool outbox_is_typed(const struct outbox_settings *outbox);
bool outbox_uses_registry(const struct outbox_settings *outbox);
/* Whether a tombstone may follow a Deleted event. It can depend on the topic too. */
bool outbox_may_send_tombstones(const struct outbox_settings *outbox);
