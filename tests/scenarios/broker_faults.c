/* What brokers do on a bad day. */
#include "scenarios/world.h"

#include <librdkafka/rdkafka_mock.h>

#define API_PRODUCE 0

static rd_kafka_mock_cluster_t *stage_mock(struct world *w, rd_kafka_t *host, int partitions)
{
    rd_kafka_mock_cluster_t *mock = rd_kafka_mock_cluster_new(host, 1);
    rd_kafka_mock_topic_create(mock, w->topic, partitions, 1);
    w->brokers = keep(memory_text(rd_kafka_mock_cluster_bootstraps(mock)));
    w->topics = w->topic;
    configure(w, "table: outbox\nlayout: events\ntopic: '@T'\nkafka: {batch.num.messages: 1}");
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, false);
    return mock;
}

SCENARIO(rows_wait_for_a_partition_that_has_no_leader)
{
    rd_kafka_t *host = client_new(RD_KAFKA_PRODUCER, "", "");
    rd_kafka_mock_cluster_t *mock = stage_mock(w, host, 2);
    struct process *sidecar = start(w, text("run --brokers %s", w->brokers));
    insert(w, 20, 10);
    await(pending(w) == 0);
    rd_kafka_mock_partition_set_leader(mock, w->topic, 1, -1);
    insert(w, 20, 10);
    await(logged(sidecar, "Leader not available"));
    assert_true(pending(w) > 0);
    rd_kafka_mock_partition_set_leader(mock, w->topic, 1, 1);
    judge_delivered(w);
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
    stop(sidecar);
    rd_kafka_mock_cluster_destroy(mock);
    rd_kafka_destroy(host);
}

/* The mock checks no sequence numbers, like a real broker that has not met the producer yet. */
SCENARIO(injected_errors_give_no_false_delivery_and_no_overtaking)
{
    rd_kafka_t *host = client_new(RD_KAFKA_PRODUCER, "", "");
    rd_kafka_mock_cluster_t *mock = stage_mock(w, host, 1);
    static const rd_kafka_resp_err_t ERRORS[] = {RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                                                 RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
                                                 RD_KAFKA_RESP_ERR__TRANSPORT,
                                                 RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER,
                                                 RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED,
                                                 RD_KAFKA_RESP_ERR_DUPLICATE_SEQUENCE_NUMBER,
                                                 RD_KAFKA_RESP_ERR_UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(ERRORS); i++) {
        insert(w, 10, 1);
        rd_kafka_mock_push_request_errors(mock, API_PRODUCE, 1, ERRORS[i]);
        command(w, 0, text("run --drain --brokers %s", w->brokers));
        judge_delivered(w);
    }
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
    rd_kafka_mock_cluster_destroy(mock);
    rd_kafka_destroy(host);
}
