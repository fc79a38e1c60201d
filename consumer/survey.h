/* Asking the brokers which partitions the topics have, and where each ends. It blocks, and any
 * thread may call. */
#pragma once

#include "runtime/kafka/describe.h"
#include "runtime/list.h"

struct survey {
    struct list names; /* A copy, since a survey may outlast its subscription. */
    struct kafka_description *topics;
    rd_kafka_topic_partition_list_t *ends;
};

struct survey *survey_new(const struct list *names);
void survey_run(struct survey *survey, rd_kafka_t *handle);
/* The offset after the last that can be read; negative if the brokers did not say. */
int64_t survey_end(const struct survey *survey, const char *topic, int32_t partition);
void survey_free(struct survey *survey);
