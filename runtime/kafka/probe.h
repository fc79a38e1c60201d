/* A Kafka client for questions: it describes and reads topics. It blocks. */
#pragma once

#include "runtime/kafka/describe.h"
#include "runtime/kafka/token.h"
#include "runtime/record.h"

struct kafka_probe {
    rd_kafka_t *handle;
    const struct kafka_settings *settings;
    struct log *log;
    struct kafka_inflow *inflow;
    struct kafka_origin origin; /* Its handle points here, so an open probe must not be moved. */
};

/* Fails unless a broker answers. Close it either way. `group` may be NULL; it is never joined. */
bool kafka_probe_open(struct kafka_probe *probe, const struct kafka_settings *settings,
                      const char *group, struct log *log, struct error *error);
void kafka_probe_close(struct kafka_probe *probe);
void kafka_probe_topic(struct kafka_probe *probe, struct kafka_description *topic);
/* Visits each committed record that the topic has now, in bounded memory. */
bool kafka_probe_read(struct kafka_probe *probe, const struct kafka_description *topic,
                      void (*visit)(const rd_kafka_message_t *message, void *data), void *data,
                      struct error *error);

/* The last header of that name, which ends in a NUL; no value if there is none. */
struct slice kafka_message_header(const rd_kafka_message_t *message, const char *name);
