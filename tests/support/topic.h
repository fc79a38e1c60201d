/* Making, filling and reading Kafka topics, with librdkafka alone. */
#pragma once

#include "support/system.h"

#include "runtime/kafka/probe.h"

/* `properties` is name=value pairs between spaces. */
rd_kafka_conf_t *client_settings(const char *brokers, const char *properties);
rd_kafka_t *client_new(rd_kafka_type_t type, const char *brokers, const char *properties);

/* `config` is name=value pairs between spaces, and may have replicas=N, or broker=ID for a single
 * replica there. It returns once every partition has a leader. */
void topic_create(const char *brokers, const char *name, int partitions, const char *config);
/* The id of the broker that leads its first partition; -1 for none. */
int topic_leader(const char *brokers, const char *name);
/* Replaces the topic's configuration. */
void topic_configure(const char *brokers, const char *name, const char *config);
void topic_delete(const char *brokers, const char *name);
/* Removes the partition's records below the offset, as retention would; -1 removes all. */
void topic_trim(const char *brokers, const char *name, int partition, int64_t offset);
void topic_add_partitions(const char *brokers, const char *name, int total);
/* Lets that user do one more thing to the topic. Once a topic has a rule, all else is denied. */
void topic_allow(const char *brokers, const char *name, const char *user,
                 rd_kafka_AclOperation_t operation);
/* `headers` is name=value pairs between spaces; a NULL value makes a tombstone. */
void topic_produce(rd_kafka_t *producer, const char *name, const char *key, struct slice value,
                   const char *headers);

typedef void topic_visit_fn(const rd_kafka_message_t *message, void *data);
/* A consumer of all of the topic's partitions, from `offset` on. */
rd_kafka_t *topic_follow(const char *brokers, const char *name, int64_t offset,
                         const char *properties, int *partitions);
/* Visits every committed record. */
void topic_scan(const char *brokers, const char *name, topic_visit_fn *visit, void *data);
/* How many offsets have been used. */
int64_t topic_size(rd_kafka_t *client, const char *name, int partitions);

/* A copy of a record that lives as long as the program. Each slice ends in a NUL. */
struct received {
    int partition;
    int64_t time_ms;
    struct slice key;
    struct slice value;
    const char *headers; /* name=value; for each, with bytes that are not text as \xNN */
    int64_t sequence;
};

struct received_list {
    struct received *items;
    size_t count;
};

/* Every committed record, in the order of the sequence header. */
struct received_list topic_read(const char *brokers, const char *name);
