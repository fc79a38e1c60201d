#include "runtime/kafka/ping.h"

#include "runtime/invariant.h"
#include "runtime/memory.h"

#include <uv.h>

struct pinger {
    uv_thread_t thread;
    rd_kafka_t *handle;
    struct kafka_ping *ping;
    int timeout_ms;
};

static void send_ping(void *data)
{
    struct pinger *pinger = data;
    struct kafka_ping *ping = pinger->ping;
    rd_kafka_topic_partition_list_t *asked =
        rd_kafka_topic_partition_list_new(ping->partition_count);
    for (int32_t i = 0; i < ping->partition_count; i++)
        rd_kafka_topic_partition_list_add(asked, ping->topic, ping->first_partition + i)->offset =
            RD_KAFKA_OFFSET_END;
    rd_kafka_resp_err_t code =
        rd_kafka_offsets_for_times(pinger->handle, asked, pinger->timeout_ms);
    /* The codes below UNKNOWN are the library's own. It learns what a broker supports from it. */
    ping->answered =
        code >= RD_KAFKA_RESP_ERR_UNKNOWN || code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE;
    rd_kafka_topic_partition_list_destroy(asked);
}

/* One call has one outcome for all of its partitions, so each ping takes a call, and a thread. */
void kafka_ping_all(rd_kafka_t *handle, struct kafka_ping *pings, size_t count, int timeout_ms)
{
    struct pinger *pingers = memory_zeroed(count, sizeof *pingers);
    for (size_t i = 0; i < count; i++) {
        pingers[i] = (struct pinger){.handle = handle, .ping = &pings[i], .timeout_ms = timeout_ms};
        int failure = uv_thread_create(&pingers[i].thread, send_ping, &pingers[i]);
        INVARIANT(!failure);
    }
    for (size_t i = 0; i < count; i++)
        uv_thread_join(&pingers[i].thread);
    free(pingers);
}
