/* Whose fault it is that a record was not delivered. Pure logic. */
#pragma once

#include <librdkafka/rdkafka.h>

enum kafka_blame {
    BLAME_RECORD,   /* or another one in the same batch */
    BLAME_TOPIC,    /* Other topics may be fine. */
    BLAME_PRODUCER, /* A new one may do better. */
    BLAME_UNTOLD,   /* The record was dropped because of some other failure. */
};

/* `code` is that of a delivery report or of a produce call. */
enum kafka_blame kafka_blame(rd_kafka_resp_err_t code);
