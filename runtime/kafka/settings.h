/* From the user's Kafka settings to a librdkafka configuration. */
#pragma once

#include "runtime/credential.h"
#include "runtime/list.h"

#include <librdkafka/rdkafka.h>

struct kafka_settings {
    const char *brokers;
    struct pairs properties;
    const char *password_file;
    const char *token_file;
    const char *token_command;
    struct credential *token; /* That command's. */
};

enum kafka_partitioner {
    PARTITIONER_AUTO,
    PARTITIONER_MURMUR2,
    PARTITIONER_CRC32,
    PARTITIONER_FNV1A
};

extern const char *const PARTITIONER_NAMES[];

typedef int32_t kafka_partitioner_fn(const rd_kafka_topic_t *topic, const void *key, size_t size,
                                     int32_t partitions, void *topic_data, void *message_data);

/* Refuses a property that librdkafka does not know, or that would break a promise. */
bool kafka_property_check(const char *name, const char *value, struct error *error);
/* Adds the names of all of librdkafka's properties. */
void kafka_property_names(struct list *names);
/* Refuses settings for logging in that contradict each other, or would do nothing. */
bool kafka_settings_check_login(const struct kafka_settings *settings, struct error *error);
bool kafka_settings_have_token(const struct kafka_settings *settings);
/* Adds the name and then the value of each SASL extension that goes with that token. */
void kafka_settings_extensions(const struct kafka_settings *settings, struct list *extensions);
void kafka_settings_hide_secrets(const struct kafka_settings *settings, struct log *log);

/* The user's properties over `defaults` over those that suit any client. Reads the password file.
 * NULL on failure. */
rd_kafka_conf_t *kafka_settings_configure(const struct kafka_settings *settings,
                                          const struct pairs *defaults, struct log *log,
                                          struct error *error);
/* The largest record that may be produced. */
size_t kafka_settings_max_record(const struct kafka_settings *settings);
/* The hash that is `chosen`, else the one that the `partitioner` property names, else `fallback`.
 */
kafka_partitioner_fn *kafka_settings_partitioner(const struct kafka_settings *settings,
                                                 enum kafka_partitioner chosen,
                                                 enum kafka_partitioner fallback);
/* Adds the likely cause to a failed login. True if that is this librdkafka's age. */
bool kafka_settings_explain_login(const struct kafka_settings *settings, struct error *error);
