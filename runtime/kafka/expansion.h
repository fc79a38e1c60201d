/* A limit on what librdkafka decompresses for a consumer.
 *
 * The library expands a whole batch before it hands over any record, and has a limit only for zstd.
 * So one megabyte of gzip could take a gigabyte. It offers no hook there, and this file therefore
 * stands between it and the decompressors: the program defines inflate() and its kin, which pass
 * every call on, and count the output on the threads of a bounded consumer. Snappy is built into
 * the library, and expands at most 22 times. */
#pragma once

#include <librdkafka/rdkafka.h>

/* A batch may expand to receive.message.max.bytes, and all those in one response to twice that.
 * Any other batch is reported as RD_KAFKA_RESP_ERR__BAD_COMPRESSION. `unused` lets this serve as
 * kafka_events.configure. */
void kafka_expansion_bound(rd_kafka_conf_t *conf, void *unused);
