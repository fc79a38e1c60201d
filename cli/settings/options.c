#include "cli/settings/options.h"

#include "cli/settings/checks.h"
#include "cli/settings/formats.h"
#include "cli/settings/settings.h"
#include "cli/settings/sinks.h"
#include "cli/settings/values.h"
#include "migrate/grants.h"
#include "publisher/sink/webhook/request.h"
#include "runtime/codec.h"
#include "schema/layout.h"

#include <ctype.h>
#include <strings.h>

#define CHOICES(...)                                                                               \
    .choices = (const char *const[])                                                               \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }
#define PROCESS(type, field) SCOPE_PROCESS, OPTION_##type, offsetof(struct settings, field)
#define OUTBOX(type, field) SCOPE_OUTBOX, OPTION_##type, offsetof(struct outbox_settings, field)
#define COMMAND(type, field)                                                                       \
    SCOPE_COMMAND, OPTION_##type, offsetof(struct settings, arguments.field)
#define INBOX(type, field) SCOPE_INBOX, OPTION_##type, offsetof(struct feed_settings, field)
#define MIRROR(type, field) SCOPE_MIRROR, OPTION_##type, offsetof(struct feed_settings, field)
#define ENTITY .layouts = 1 << LAYOUT_ENTITY
#define DEBEZIUM .layouts = 1 << LAYOUT_DEBEZIUM
#define CUSTOM .layouts = 1 << LAYOUT_CUSTOM, .value = "SQL"
/* stdout is a trial of Kafka, so it takes the same settings. */
#define KAFKA .sinks = (1 << SINK_KAFKA | 1 << SINK_STDOUT)
#define ENDPOINT(sink, kind, field) .sinks = 1 << (sink), .scope = OUTBOX(kind, endpoint.field)
#define WEBHOOK(kind, field) ENDPOINT(SINK_WEBHOOK, kind, field)
#define NATS(kind, field) ENDPOINT(SINK_NATS, kind, field)
#define RABBITMQ(kind, field) ENDPOINT(SINK_RABBITMQ, kind, field)
#define SECOND 1e3
#define DAY 864e5

/* clang-format off */
const struct option_spec OPTIONS[] = {
    {"config", PROCESS(TEXT, config), .value = "FILE", .letter = 'c',
     .help = "A YAML file of settings."},
    {"database_url", PROCESS(TEXT, database_url), .value = "URL", .check = check_url,
     .help = "A libpq URL or connection string, with one host or several. libpq's variables and files fill in the rest."},
    {"database_password_file", PROCESS(TEXT, database_password_file), .value = "FILE",
     .help = "Holds the database password. It is read again for every connection."},
    {"database_password_command", PROCESS(TEXT, database_password_command), .value = "COMMAND",
     .help = "A shell command that prints the database password. It is run again for a connection once its output is 30 s old, and when a login fails."},
    {"table", PROCESS(LIST, tables), .value = "NAME", .check = check_table,
     .help = "An outbox table; may repeat. Without a schema it is in public. With a file, it chooses among the file's outboxes."},
    {"brokers", PROCESS(TEXT, kafka.brokers), .value = "HOST:PORT,...",
     .help = "Kafka's bootstrap servers."},
    {"kafka", PROCESS(MAP, kafka.properties), .letter = 'X', .check = kafka_property_check,
     .help = "librdkafka properties. One that would break a promise is refused."},
    {"kafka_password_file", PROCESS(TEXT, kafka.password_file), .value = "FILE",
     .help = "Holds sasl.password. It is read again when a login fails."},
    {"kafka_token_file", PROCESS(TEXT, kafka.token_file), .value = "FILE",
     .help = "Holds the token for sasl.mechanism=OAUTHBEARER. It is read again every minute, and when a login fails."},
    {"kafka_token_command", PROCESS(TEXT, kafka.token_command), .value = "COMMAND",
     .help = "A shell command that prints the token for sasl.mechanism=OAUTHBEARER. It is run again before the token expires, and when a login fails."},
    {"login_command_timeout", PROCESS(DURATION, login_command_timeout_ms), "10s", .least = 100, .most = 600 * SECOND,
     .help = "How long database_password_command and kafka_token_command may take."},
    {"transactional_prefix", PROCESS(TEXT, publisher.transactional_prefix), "pgcrier-",
     .help = "Starts the transactional id and the group that exactly-once delivery uses for each outbox."},
    {"http", PROCESS(TEXT, http), .value = "ADDRESS:PORT", .check = check_address,
     .help = "Serves /healthz, /readyz, /metrics and a status page there. Without an address, on every one of IPv4 and IPv6."},
    {"auto_migrate", PROCESS(BOOL, auto_migrate), "true",
     .help = "Whether run migrates. Without it, run needs no DDL rights and names what is missing."},
    {"listen", PROCESS(BOOL, publisher.listen.enabled), "true",
     .help = "Whether to hold a LISTEN connection. Without one, every outbox is polled quickly."},
    {"listen_url", PROCESS(TEXT, publisher.listen.url), .value = "URL", .check = check_url,
     .help = "Where to LISTEN, if database_url leads to a pooler."},
    {"listen_reconnect.enabled", PROCESS(BOOL, publisher.listen.reconnects), "true",
     .help = "Whether a lost LISTEN connection is made again. Polling goes on regardless."},
    {"listen_reconnect.initial_delay", PROCESS(DURATION, publisher.listen.backoff.initial_ms), "1s", .least = 1, .most = DAY,
     .help = "Before the first attempt."},
    {"listen_reconnect.max_delay", PROCESS(DURATION, publisher.listen.backoff.max_ms), "30s", .least = 1, .most = DAY,
     .help = "Between attempts, at most."},
    {"listen_reconnect.factor", PROCESS(REAL, publisher.listen.backoff.factor), "2", .least = 1, .most = 100,
     .help = "Multiplies the delay after each attempt."},
    {"listen_reconnect.jitter", PROCESS(REAL, publisher.listen.backoff.jitter), "0.2", .most = 1,
     .help = "Spreads each delay by this fraction either way."},
    {"listen_reconnect.max_attempts", PROCESS(COUNT, publisher.listen.max_attempts), "0", .most = 1e9,
     .help = "In a row; 0 is unlimited."},
    {"pool_size", PROCESS(COUNT, pool_size), "4", .least = 1, .most = 64,
     .help = "The most connections for reading, claiming and settling. Renewing leases takes one more, listening two, and the guard on a Unix socket one."},
    {"query_timeout", PROCESS(DURATION, query_timeout_ms), "10s", .least = SECOND, .most = DAY,
     .help = "How long the database may stay silent before the connection is dropped."},
    {"window_size", PROCESS(SIZE, publisher.window_size), "12MiB", .least = 65536, .most = 0x1p32,
     .help = "Memory for the rows between read and settle, for all outboxes together."},
    {"batch_size", PROCESS(COUNT, publisher.batch_size), "8192", .least = 1, .most = 1e5,
     .help = "The most rows in one claim. A row never waits for company."},
    {"purge_batch_size", PROCESS(COUNT, publisher.purge_batch_size), "1000", .least = 1, .most = 1e6,
     .help = "The most rows that retention deletes in one transaction."},
    {"shutdown_grace", PROCESS(DURATION, shutdown_grace_ms), "10s", .least = 100, .most = DAY,
     .help = "How long a stop may take."},
    {"log_level", PROCESS(CHOICE, log_level), "info", .choices = LOG_LEVEL_NAMES,
     .help = "The least that is logged."},
    {"log_format", PROCESS(CHOICE, log_format), "text", .choices = LOG_FORMAT_NAMES,
     .help = "Of the lines on standard error."},

    {"layout", OUTBOX(CHOICE, layout), "entity", .choices = LAYOUT_NAMES,
     .help = "What the table looks like."},
    {"sink", OUTBOX(CHOICE, sink), "kafka", .choices = SINK_NAMES,
     .help = "Where events go. stdout writes one JSON line for each, and marks rows as published too."},
    {"topic", OUTBOX(TEXT, topic), .value = "TEMPLATE", .check = check_template,
     .help = "May hold {column}, and for a capture {state.column}, {schema} and {table}. By default the table's name less _outbox."},
    {"key", OUTBOX(TEXT, key), .value = "TEMPLATE", .check = check_template,
     .help = "The record's key, which may hold what a topic may. By default the layout's own."},
    {"headers", OUTBOX(MAP, headers), .value = "HEADER=COLUMN", .check = check_header,
     .help = "Further headers, each from a column or a template. A null leaves the header out."},
    {"partitioner", OUTBOX(CHOICE, partitioner), "auto", .choices = PARTITIONER_NAMES, KAFKA,
     .help = "How a key chooses its partition. auto is murmur2, as in Java; for format raytree it is crc32."},
    {"format", OUTBOX(CHOICE, format), "json", CHOICES("json", "raytree", "cloudevents", "debezium"), ENTITY,
     .help = "The record's envelope. debezium gives Debezium's change events for a captured table."},
    {"encoding", OUTBOX(CHOICE, encoding), "json", CHOICES("json", "avro", "protobuf", "msgpack"), ENTITY,
     .help = "The envelope's bytes. avro and protobuf need schema_registry.url."},
    {"tombstones", OUTBOX(CHOICE, tombstones), "auto", CHOICES("auto", "true", "false"), ENTITY,
     .help = "Whether a record without a value follows each Deleted event. auto is true for a capture, on a compacted topic or in format debezium."},
    {"schema_registry.url", OUTBOX(TEXT, registry.url), .value = "URL", .check = formats_check_url,
     .help = "A registry with Confluent's API."},
    {"schema_registry.user", OUTBOX(TEXT, registry.user), .value = "NAME",
     .help = "For basic authentication."},
    {"schema_registry.password_file", OUTBOX(TEXT, registry.password_file), .value = "FILE",
     .help = "Holds that user's password. It is read again for every request."},
    {"schema_registry.ca_file", OUTBOX(TEXT, registry.ca_file), .value = "FILE",
     .help = "The authorities that may sign the registry's certificate. By default the system's."},
    {"schema_registry.cert_file", OUTBOX(TEXT, registry.cert_file), .value = "FILE",
     .help = "A client certificate for the registry."},
    {"schema_registry.key_file", OUTBOX(TEXT, registry.key_file), .value = "FILE",
     .help = "Its key, unless that is in the same file."},
    {"create_topics", OUTBOX(BOOL, creation.enabled), "false", .sinks = 1 << SINK_KAFKA,
     .help = "Whether missing topics are created. Any of the three settings below turns it on. A topic that exists is never changed."},
    {"create_topics.partitions", OUTBOX(COUNT, creation.partitions), .least = 1, .most = 1e4, .sinks = 1 << SINK_KAFKA,
     .help = "Of a new topic. By default the brokers choose."},
    {"create_topics.replicas", OUTBOX(COUNT, creation.replicas), .least = 1, .most = 1e3, .sinks = 1 << SINK_KAFKA,
     .help = "Of a new topic. By default the brokers choose."},
    {"create_topics.config", OUTBOX(MAP, creation.config), .sinks = 1 << SINK_KAFKA,
     .help = "A new topic's configuration, such as cleanup.policy. The dead-letter topic does not get it."},
    {"payload_type", OUTBOX(CHOICE, payload_type), "json", .choices = PAYLOAD_TYPE_NAMES, .layouts = 1 << LAYOUT_EVENTS,
     .help = "Of the payload column, when the table is created."},
    {"compression", OUTBOX(CHOICE, compression), "none", .choices = COMPRESSION_NAMES,
     .help = "Of each value. Kafka's batches are compressed in any case."},
    {"delivery", OUTBOX(CHOICE, delivery), "auto", CHOICES("auto", "at-least-once", "exactly-once"),
     .help = "auto is exactly-once for a compacted topic, and at-least-once otherwise."},
    {"progress", OUTBOX(CHOICE, progress), "auto", CHOICES("auto", "receipts", "column"),
     .help = "Where delivery is noted. receipts never writes to a delivered row. auto is column if the table has published, and receipts otherwise."},
    {"after_publish", OUTBOX(CHOICE, after_publish), "keep", CHOICES("keep", "scrub", "delete"),
     .help = "What becomes of a delivered row. scrub empties its payload."},
    {"retention", OUTBOX(DURATION, retention_ms), "7d", .most = 36500 * DAY, .forever = true,
     .help = "How long a delivered or discarded row is kept, or forever. The default deletes only from a table that pgcrier made."},
    {"wake", OUTBOX(CHOICE, wake), "auto", CHOICES("auto", "notify", "poll"),
     .help = "auto uses the doorbell unless the server allows prepared transactions. poll adds no trigger."},
    {"poll_interval", OUTBOX(DURATION, poll_interval_ms), "5s", .least = 1, .most = DAY,
     .help = "Of the fallback poll, which scans from the start."},
    {"quick_poll_interval", OUTBOX(DURATION, quick_poll_interval_ms), "100ms", .least = 1, .most = DAY,
     .help = "Of polling while nothing can wake the outbox."},
    {"lease", OUTBOX(DURATION, lease_ms), "10s", .least = SECOND, .most = DAY,
     .help = "How long a frozen or cut-off owner keeps the outbox."},
    {"max_attempts", OUTBOX(COUNT, max_attempts), "3", .least = 1, .most = 1e6,
     .help = "For a row that the sink refuses, before it is quarantined."},
    {"retry_delay", OUTBOX(DURATION, retry_delay_ms), "1s", .least = 1, .most = DAY,
     .help = "Before such a row's second attempt. It doubles, up to five minutes."},
    {"on_quarantine", OUTBOX(CHOICE, on_quarantine), "hold", CHOICES("hold", "continue"),
     .help = "Whether later rows of its key wait for a quarantined row. continue gives up order for that key."},
    {"dead_letter_topic", OUTBOX(TEXT, dead_letter_topic), .value = "TOPIC",
     .help = "Gets a copy of each quarantined row, with the reason."},
    {"entity.type", OUTBOX(TEXT, entity.type), ENTITY,
     .help = "The default of the entity_type column. By default the table's name less _outbox, or {schema}.{table} where many tables are captured."},
    {"entity.key", OUTBOX(LIST, entity.key), .value = "NAME", ENTITY,
     .help = "What identifies an entity, for a source table or a capture. A capture's default is the primary key."},
    {"entity.state", OUTBOX(MAP, entity.state), .value = "NAME=TYPE", .check = check_state, ENTITY,
     .help = "Declares the columns state_NAME."},
    {"entity.names", OUTBOX(MAP, entity.names), .value = "NAME=OTHER", ENTITY,
     .help = "Gives state values other names in events."},
    {"entity.types", OUTBOX(BOOL, entity.types), "true", ENTITY,
     .help = "Whether format json names the state's column types in the header state_types, for mirrors."},
    {"entity.source", OUTBOX(TEXT, entity.source), .value = "URI", ENTITY,
     .help = "The source of CloudEvents. By default /pgcrier/ and the table."},
    {"entity.source_table", OUTBOX(TABLE, entity.source_table), ENTITY,
     .help = "Holds each entity's key and version, for pgcrier.record()."},
    {"entity.capture", OUTBOX(LIST, entity.captures), .value = "TABLE", ENTITY,
     .help = "The business tables whose changes triggers copy into the outbox. A name may hold * and ?, and one that starts with ! is left out."},
    {"entity.snapshot", OUTBOX(CHOICE, entity.snapshot), "never", CHOICES("never", "initial"), ENTITY,
     .help = "With initial, the sidecar sends each captured table's existing rows once."},
    {"entity.exclude", OUTBOX(LIST, entity.exclude), .value = "COLUMN", ENTITY,
     .help = "Columns that the capture leaves out."},
    {"entity.include", OUTBOX(LIST, entity.include), .value = "COLUMN", ENTITY,
     .help = "The only columns that the capture publishes."},
    {"entity.mask", OUTBOX(MAP, entity.mask), .value = "COLUMN=MASK", ENTITY,
     .help = "Replaces a column's values: hmac by their HMAC-SHA256 in hex, and redact by ***."},
    {"mask_key_file", OUTBOX(TEXT, entity.mask_key_file), .value = "FILE", ENTITY,
     .help = "Holds the key of the hmac masks, as text."},
    {"entity.mask_key_file", OUTBOX(TEXT, entity.mask_key_file), .value = "FILE", ENTITY,
     .help = "The same, written beside entity.mask."},
    {"entity.where", OUTBOX(TEXT, entity.where), .value = "SQL", ENTITY,
     .help = "Only the rows for which this holds are published. One that enters is Created, and one that leaves is Deleted."},
    {"entity.skip_unchanged", OUTBOX(BOOL, entity.skip_unchanged), "false", ENTITY,
     .help = "Whether an update that changes no published value gives no event."},
    {"entity.context", OUTBOX(MAP, entity.context), .value = "HEADER=SETTING", .check = check_header, ENTITY,
     .help = "Headers from the settings of the transaction that made a captured change."},
    {"entity.old_state", OUTBOX(BOOL, entity.old_state), "false", ENTITY,
     .help = "Whether a captured update also carries the row as it was."},
    {"entity.on_truncate", OUTBOX(CHOICE, entity.on_truncate), "delete", CHOICES("delete", "ignore"), ENTITY,
     .help = "Whether a TRUNCATE of the captured table gives a Deleted event for each row."},
    {"debezium.id_column", OUTBOX(TEXT, debezium.id_column), "id", .value = "COLUMN", DEBEZIUM,
     .help = "Gives the id header."},
    {"debezium.key_column", OUTBOX(TEXT, debezium.key_column), "aggregateid", .value = "COLUMN", DEBEZIUM,
     .help = "Gives the key."},
    {"debezium.payload_column", OUTBOX(TEXT, debezium.payload_column), "payload", .value = "COLUMN", DEBEZIUM,
     .help = "Gives the value."},
    {"debezium.timestamp_column", OUTBOX(TEXT, debezium.timestamp_column), .value = "COLUMN", DEBEZIUM,
     .help = "Gives the record's time: a timestamp, or a bigint of milliseconds."},
    {"debezium.tombstone_on_empty", OUTBOX(BOOL, debezium.tombstone_on_empty), "false", DEBEZIUM,
     .help = "Whether an empty payload becomes a tombstone."},
    {"debezium.prefix", OUTBOX(TEXT, debezium.prefix), .value = "NAME", ENTITY,
     .help = "For format debezium: its topic.prefix. It is source.name, and makes the default topic NAME.{schema}.{table}."},
    {"debezium.decimals", OUTBOX(CHOICE, debezium.decimals), "precise", CHOICES("precise", "string", "double"), ENTITY,
     .help = "For format debezium: its decimal.handling.mode."},
    {"custom.id", OUTBOX(TEXT, custom.id), "id", .value = "COLUMN", .layouts = 1 << LAYOUT_CUSTOM,
     .help = "A unique integer column that gives the order. For a uuid or text key, or the name pgcrier_position, the migration adds a column of that name."},
    {"custom.pending", OUTBOX(TEXT, custom.pending), CUSTOM,
     .help = "True while a row has to be sent. Without it a row is deleted once delivered, unless progress is receipts."},
    {"custom.due_at", OUTBOX(TEXT, custom.due_at), CUSTOM,
     .help = "A time before which a row is not sent. The fallback poll finds it afterwards. Use it for what depends on the clock, which custom.pending must not."},
    {"custom.mark", OUTBOX(TEXT, custom.mark), CUSTOM,
     .help = "Assignments that end pending, such as state = 'sent'."},
    {"custom.scrub", OUTBOX(TEXT, custom.scrub), CUSTOM,
     .help = "Assignments that empty the payload, for after_publish: scrub."},
    {"custom.topic", OUTBOX(TEXT, custom.topic), CUSTOM,
     .help = "The topic. Where it is null, the topic setting."},
    {"custom.key", OUTBOX(TEXT, custom.key), CUSTOM,
     .help = "The key."},
    {"custom.payload", OUTBOX(TEXT, custom.payload), CUSTOM,
     .help = "The value: bytea as it is, anything else as text."},
    {"custom.headers", OUTBOX(TEXT, custom.headers), CUSTOM,
     .help = "The headers, as a JSON object."},
    {"custom.event_id", OUTBOX(TEXT, custom.event_id), CUSTOM,
     .help = "A uuid that is the row's own. By default it is a uuid key in custom.id, or else derived from the row."},
    {"custom.created_at", OUTBOX(TEXT, custom.created_at), CUSTOM,
     .help = "When the row was written, for status and metrics."},
    {"custom.published_at", OUTBOX(TEXT, custom.published_at), CUSTOM,
     .help = "When it was delivered. Without it, retention deletes no marked row."},
    {"webhook.url", WEBHOOK(TEXT, url), .value = "URL", .check = check_webhook_url,
     .help = "Where events are posted. Its path and query may hold {topic}, {key} and {column}."},
    {"webhook.secret_file", WEBHOOK(TEXT, secret_file), .value = "FILE",
     .help = "Holds the whsec_ secrets that sign each request, one on each line. Changes take effect within a second."},
    {"webhook.token_file", WEBHOOK(TEXT, token_file), .value = "FILE",
     .help = "Holds a bearer token for each request. Changes take effect within a second."},
    {"webhook.headers", WEBHOOK(MAP, headers), .value = "HEADER=TEXT", .check = webhook_header_check,
     .help = "Further headers, the same for each request."},
    {"webhook.batch", WEBHOOK(COUNT, batch), "1", .least = 1, .most = 10000,
     .help = "The most events in a request. Above 1, each body is a JSON array. An event never waits for company."},
    {"webhook.structured", WEBHOOK(BOOL, structured), "false",
     .help = "Whether format cloudevents puts its attributes into the body, instead of into headers."},
    {"webhook.ca_file", WEBHOOK(TEXT, ca_file), .value = "FILE",
     .help = "The authorities that may sign the server's certificate. By default the system's."},
    {"webhook.cert_file", WEBHOOK(TEXT, cert_file), .value = "FILE", .help = "A client certificate."},
    {"webhook.key_file", WEBHOOK(TEXT, key_file), .value = "FILE", .help = "Its key, unless that is in the same file."},
    {"webhook.timeout", WEBHOOK(DURATION, timeout_ms), "15s", .least = 100, .most = 6e5,
     .help = "For a request. After that the event is sent again, at no cost in attempts."},
    {"webhook.concurrency", WEBHOOK(COUNT, concurrency), "64", .least = 1, .most = 512,
     .help = "The most requests in flight. Each key has at most one."},
    {"webhook.max_size", WEBHOOK(SIZE, max_size), "4MiB", .least = 1024, .most = 0x1p29,
     .help = "Of an event with its headers. A larger row is quarantined without being fetched."},
    {"nats.url", NATS(TEXT, url), .value = "URL,...", .check = check_nats_url,
     .help = "One server or several, as nats://HOST:PORT or tls://HOST:PORT. The topic is the subject."},
    {"nats.credentials_file", NATS(TEXT, credentials_file), .value = "FILE", .help = "A .creds file, with a user's JWT and seed."},
    {"nats.user", NATS(TEXT, user), .value = "NAME", .help = "Logs in with a password."},
    {"nats.password_file", NATS(TEXT, password_file), .value = "FILE", .help = "Holds that password. It is read again for every connection."},
    {"nats.token_file", NATS(TEXT, token_file), .value = "FILE", .help = "Holds a token to log in with. It is read again for every connection."},
    {"nats.ca_file", NATS(TEXT, ca_file), .value = "FILE",
     .help = "The authorities that may sign the server's certificate. By default the system's. Setting it asks for TLS."},
    {"nats.cert_file", NATS(TEXT, cert_file), .value = "FILE", .help = "A client certificate."},
    {"nats.key_file", NATS(TEXT, key_file), .value = "FILE", .help = "Its key, unless that is in the same file."},
    {"nats.timeout", NATS(DURATION, timeout_ms), "5s", .least = 100, .most = 6e5,
     .help = "For an acknowledgement. After that the event is sent again, at no cost in attempts."},
    {"nats.concurrency", NATS(COUNT, concurrency), "2048", .least = 1, .most = 16384,
     .help = "The most messages in flight. Each key has at most one."},
    {"nats.max_size", NATS(SIZE, max_size), "4MiB", .least = 1024, .most = 0x1p29,
     .help = "Of an event with its headers. A larger row is quarantined without being fetched."},
    {"rabbitmq.url", RABBITMQ(TEXT, url), .value = "URL", .check = check_rabbitmq_url,
     .help = "amqp://USER@HOST:PORT/VHOST, or amqps:// for TLS. The topic is the routing key."},
    {"rabbitmq.exchange", RABBITMQ(TEXT, exchange), .value = "NAME", .check = check_exchange,
     .help = "By default the one that routes to the queue named like the topic; for format raytree, entity_changes."},
    {"rabbitmq.user", RABBITMQ(TEXT, user), .value = "NAME", .help = "By default the URL's, or else guest."},
    {"rabbitmq.password_file", RABBITMQ(TEXT, password_file), .value = "FILE", .help = "Holds the password. It is read again for every connection."},
    {"rabbitmq.ca_file", RABBITMQ(TEXT, ca_file), .value = "FILE",
     .help = "The authorities that may sign the server's certificate. By default the system's."},
    {"rabbitmq.cert_file", RABBITMQ(TEXT, cert_file), .value = "FILE", .help = "A client certificate."},
    {"rabbitmq.key_file", RABBITMQ(TEXT, key_file), .value = "FILE", .help = "Its key, unless that is in the same file."},
    {"rabbitmq.timeout", RABBITMQ(DURATION, timeout_ms), "15s", .least = 100, .most = 6e5,
     .help = "For a confirmation. After that the event is sent again, at no cost in attempts."},
    {"rabbitmq.concurrency", RABBITMQ(COUNT, concurrency), "2048", .least = 1, .most = 16384,
     .help = "The most messages in flight. Each key has at most one."},
    {"rabbitmq.max_size", RABBITMQ(SIZE, max_size), "4MiB", .least = 1024, .most = 0x1p29,
     .help = "Of an event with its headers. A larger row is quarantined without being fetched."},

    {"source", INBOX(TEXT, source), .value = "NAME",
     .help = "Messages of one source are de-duplicated against each other. By default the first topic."},
    {"topics", INBOX(LIST, topics), .value = "TOPIC", .check = check_topic, .help = "What it consumes, from the start."},
    {"idempotency_header", INBOX(TEXT, idempotency_header), .value = "HEADER",
     .help = "Identifies a message. Without it event_id does, and without that topic, partition and offset."},
    {"event_type_header", INBOX(TEXT, event_type_header), .value = "HEADER",
     .help = "Gives event_type. By default event_type, ce_type or change_type."},
    {"columns", INBOX(MAP, columns), .value = "COLUMN=OTHER", .check = check_inbox_column,
     .help = "Other names for the table's columns."},
    {"retention", INBOX(DURATION, retention_ms), "forever", .most = 36500 * DAY, .forever = true,
     .help = "How long a processed message is kept. After that a resend of it counts as new."},
    {"max_attempts", INBOX(COUNT, max_attempts), "6", .least = 1, .most = 1e6, .help = "For a message, before it is dead."},
    {"max_size", INBOX(SIZE, max_size), "16MiB", .least = 1, .most = 0x1p28,
     .help = "Of a value once its compression is undone. A larger one is kept as bytes. A batch may expand to twice this, and at least to 32 MiB."},
    {"lease", INBOX(DURATION, lease_ms), "10s", .least = SECOND, .most = DAY,
     .help = "How long a frozen or cut-off sidecar keeps the source."},

    {"topic", MIRROR(LIST, topics), .value = "TOPIC", .check = check_topic, .help = "Of entity events in format json."},
    {"max_size", MIRROR(SIZE, max_size), "16MiB", .least = 1, .most = 0x1p28,
     .help = "Of a value once its compression is undone. A larger one stops its partition. A batch may expand to twice this, and at least to 32 MiB."},
    {"lease", MIRROR(DURATION, lease_ms), "10s", .least = SECOND, .most = DAY,
     .help = "How long a frozen or cut-off sidecar keeps the mirror."},

    {"help", COMMAND(BOOL, help), .letter = 'h',
     .help = "Shows this help."},
    {"drain", COMMAND(BOOL, drain), .commands = " run ",
     .help = "Exits 0 once all that was committed before the start is delivered, or 1 if rows need a person."},
    {"dry_run", COMMAND(BOOL, dry_run), .commands = " migrate replay uninstall ",
     .help = "Shows what would be done, and changes nothing."},
    {"grants", COMMAND(TEXT, grants), .value = "ROLE", .commands = " migrate ",
     .help = "Prints the least privileges for that role, and changes nothing."},
    {"as", COMMAND(CHOICE, grantee), "sidecar", .choices = GRANTEE_NAMES, .commands = " migrate ",
     .help = "The work that the role of --grants is to do."},
    {"prune", COMMAND(BOOL, prune), .commands = " migrate ",
     .help = "Also removes the triggers and registrations of what the settings do not declare, but no rows."},
    {"force", COMMAND(BOOL, force), .commands = " uninstall ",
     .help = "Goes on although rows are pending, or functions of yours call pgcrier."},
    {"json", COMMAND(BOOL, json), .commands = " check status quarantine replay snapshot verify schedule inbox mirror ",
     .help = "Reports as JSON."},
    {"watch", COMMAND(BOOL, watch), .commands = " status ",
     .help = "Goes on reporting every second, with rates."},
    {"check", COMMAND(BOOL, check), .commands = " status ",
     .help = "Exits 1 if anything is stalled, or has a gap."},
    {"repair", COMMAND(BOOL, repair), .commands = " verify ",
     .help = "Emits the events that make a captured table's topic agree with it, and closes its gap."},
    {"id", COMMAND(LIST, ids), .value = "ID", .commands = " status replay ", .check = check_id_range,
     .help = "A row, or a range such as 100-200; may repeat."},
    {"key", COMMAND(TEXT, key), .value = "KEY", .commands = " status replay schedule ",
     .help = "A record's key."},
    {"all", COMMAND(BOOL, all), .commands = " quarantine replay inbox ",
     .help = "Every row, instead of some."},
    {"scrub", COMMAND(BOOL, scrub), .commands = " quarantine ",
     .help = "With discard: keeps no copy of the row's content."},
    {"since", COMMAND(TEXT, since), .value = "TIME", .commands = " replay verify ",
     .help = "Rows written from then on: 2027-01-02T03:00Z, or an age such as 2h."},
    {"until", COMMAND(TEXT, until), .value = "TIME", .commands = " replay ",
     .help = "Rows written before then."},
    {"to_topic", COMMAND(TEXT, to_topic), .value = "TOPIC", .commands = " replay ",
     .help = "Sends them there instead."},
    {"rate", COMMAND(COUNT, rate), "0", .most = 1e9, .commands = " replay snapshot ",
     .help = "The most rows a second; 0 is unlimited."},
    {"chunk_size", COMMAND(COUNT, chunk_size), "5000", .least = 1, .most = 1e6, .commands = " snapshot ",
     .help = "The most rows that are locked at a time."},
    {"restart", COMMAND(BOOL, restart), .commands = " snapshot ",
     .help = "Starts over instead of resuming."},
    {"source", COMMAND(TABLE, source), .commands = " verify ",
     .help = "The captured table to compare a mirror with. By default the one whose outbox has its topic."},
    {"source_url", COMMAND(TEXT, source_url), .value = "URL", .commands = " verify ", .check = check_url,
     .help = "The database of that table, if it is another."},
    {"cron", COMMAND(TEXT, cron), .value = "EXPRESSION", .commands = " schedule ", .help = "Five fields."},
    {"timezone", COMMAND(TEXT, timezone), .value = "ZONE", .commands = " schedule ",
     .help = "Of the expression, such as Europe/Berlin. The default is UTC."},
    {"at", COMMAND(TEXT, at), .value = "TIME", .commands = " schedule ", .help = "Fires once, then: 2027-01-02T03:00Z."},
    {"tenant", COMMAND(TEXT, tenant), .value = "NAME", .commands = " schedule ", .help = "Each tenant has names of its own."},
    {"topic", COMMAND(TEXT, topic), .value = "TOPIC", .commands = " schedule ", .check = check_topic,
     .help = "The event's topic, for layout events."},
    {"payload", COMMAND(TEXT, payload), .commands = " schedule ",
     .help = "The event's payload; for layout entity, a JSON object of its state."},
    {"event", COMMAND(TEXT, event), .value = "JSON", .commands = " schedule ",
     .help = "The whole outbox row instead, as an object of its columns."},
};
/* clang-format on */

const size_t OPTION_COUNT_ALL = COUNT_OF(OPTIONS);

static char fold(char c)
{
    return c == '-' || c == '.' ? '_' : (char)tolower((unsigned char)c);
}

bool option_names_match(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return !*a && !*b;
}

char *option_flag(const struct option_spec *option)
{
    char *flag = memory_text(option->name);
    for (char *c = flag; *c; c++)
        *c = fold(*c) == '_' ? '-' : *c;
    return flag;
}

char *option_variable(const struct option_spec *option)
{
    char *variable = memory_format("PGCRIER_%s", option->name);
    for (char *c = variable; *c; c++)
        *c = (char)toupper((unsigned char)fold(*c));
    return variable;
}

const char *option_layout(const struct option_spec *option)
{
    return option_for_flag("layout", "")->choices[ffs((int)option->layouts) - 1];
}

const char *option_sink(const struct option_spec *option)
{
    return SINK_NAMES[ffs((int)option->sinks) - 1];
}

bool option_is_for(const struct option_spec *option, const char *command)
{
    return !option->commands || value_is_listed(option->commands, command);
}

/* A command's own flag comes last in the table, and hides a setting of the same name. */
const struct option_spec *option_for_flag(const char *flag, const char *command)
{
    for (size_t i = OPTION_COUNT_ALL; i-- > 0;)
        if (option_names_match(OPTIONS[i].name, flag) && option_is_for(&OPTIONS[i], command) &&
            OPTIONS[i].scope <= SCOPE_COMMAND)
            return &OPTIONS[i];
    return NULL;
}
