/* What brokers do on a bad day. */
#include "scenarios/world.h"

#include <librdkafka/rdkafka_mock.h>
#include <signal.h>

#define API_PRODUCE 0

/* The mock checks no sequence numbers, just like a real broker that has not met the producer yet.
 */
SCENARIO(injected_errors_give_no_false_delivery_and_no_overtaking)
{
    rd_kafka_t *host = client_new(RD_KAFKA_PRODUCER, "", "");
    rd_kafka_mock_cluster_t *mock = rd_kafka_mock_cluster_new(host, 1);
    rd_kafka_mock_topic_create(mock, w->topic, 1, 1);
    w->brokers = keep(memory_text(rd_kafka_mock_cluster_bootstraps(mock)));
    w->topics = w->topic;
    configure(w, "table: outbox\nlayout: events\ntopic: '@T'\nkafka: {batch.num.messages: 1}");
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, false);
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

SCENARIO(a_partition_without_a_leader_holds_only_its_topic)
{
    struct broker cluster = broker_launch(text("%s/kafka", w->folder), MAX_NODES, BROKER_PLAIN);
    broker_await(&cluster);
    w->brokers = cluster.address;
    create_topic(w, "@T-alone", MAX_NODES, "replicas=1 min.insync.replicas=1");
    stage_events(w, "", "");
    const char *both =
        "INSERT INTO outbox (topic, key, payload) SELECT unnest('{@T-alone,@T}'::text[]), 'k' || "
        "i, '1' FROM generate_series(1, 30) i";
    struct process *sidecar = start(w, text("run --brokers %s", w->brokers));
    sql(w, both);
    await(pending(w) == 0);
    process_end(&cluster.nodes[1].process, SIGTERM);
    sql(w, both);
    await(logged(sidecar, "Leader not available"));
    sql(w, both);
    await(holds(w, "SELECT bool_and(topic = '@T-alone') FROM outbox WHERE NOT @SENT"));
    broker_start_node(&cluster, 1);
    broker_await(&cluster);
    judge_delivered(w);
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
    stop(sidecar);
    broker_kill(&cluster);
}
