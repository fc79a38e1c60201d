/* A limit on what librdkafka decompresses for a consumer.
 *
 * The library expands a whole batch before it hands over any record, and has a limit only for zstd.
 * So one megabyte of gzip could take a gigabyte. It offers no hook there, and this file therefore
 * stands between it and the decompressors: the program defines inflate() and its kin, which pass
 * every call on, and count the output on the threads of a bounded consumer. Snappy is built into
 * the library, and expands at most 22 times. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* From now on a batch fails on this thread if it expands to more than `limit`. */
void kafka_expansion_limit(size_t limit, _Atomic uint64_t *deferrals);
/* Once the batches that follow have expanded to `budget`, unless that is 0, any further one fails
 * at its start, and is counted in `deferrals`. */
void kafka_expansion_begin_response(size_t budget);
