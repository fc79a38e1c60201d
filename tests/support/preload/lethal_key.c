/* Loaded into pgcrier, it kills the process when a record with the key "lethal" is sent. */
#include <librdkafka/rdkafka.h>
#include <signal.h>
#include <string.h>

int32_t rd_kafka_msg_partitioner_murmur2(const rd_kafka_topic_t *rkt, const void *key,
                                         size_t keylen, int32_t partition_cnt, void *rkt_opaque,
                                         void *msg_opaque)
{
    if (keylen == strlen("lethal") && memcmp(key, "lethal", keylen) == 0)
        raise(SIGKILL);
    return rd_kafka_msg_partitioner_murmur2_random(rkt, key, keylen, partition_cnt, rkt_opaque,
                                                   msg_opaque);
}
