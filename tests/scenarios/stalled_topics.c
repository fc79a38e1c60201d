/* Topics whose records stop moving, without an error that ends them. */
#include "scenarios/world.h"

#include <librdkafka/rdkafka_mock.h>

#define API_PRODUCE 0
#define API_INIT_PRODUCER_ID 22
#define INJECTED 5000

/* Adds a row for the faulty topic and then a healthy one, which must not wait for it. */
static void healthy_row_passes(struct world *w, const char *faulty_topic)
{
    sql(w,
        text("INSERT INTO outbox (topic, key, payload) VALUES ('%s', 'k', '1'), ('@T', 'k', '2')",
             faulty_topic));
    await_within(HEALTHY_ROW_MS,
                 !holds(w, "EXISTS (SELECT FROM outbox WHERE topic = '@T' AND NOT @SENT)"));
}

/* Every node is reached through a proxy, and `faulty` is the one that holds topic @T-far. */
struct far_cluster {
    struct broker broker;
    int faulty;
    struct proxy *proxy; /* of that node */
    const char *flags;
};

static struct proxy *start_detour(const struct node *node)
{
    return proxy_start(node->advertised_ports[0], node->detour_ports[0]);
}

/* The faulty broker coordinates nothing, for all transactions depend on their coordinators. */
static void open_far_cluster(struct world *w, struct far_cluster *far)
{
    far->broker = broker_launch(text("%s/kafka", w->folder), MAX_NODES, BROKER_PLAIN);
    broker_await(&far->broker);
    w->brokers = far->broker.address;
    create_topic(w, "@T-first", 1, "");
    configure(w, "table: outbox\nlayout: events\ntopic: '@T-first'");
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", expand(w, "@T-first"), false);
    insert(w, 1, 1);
    command(w, 0, text("run --drain --delivery exactly-once --brokers %s", w->brokers));
    int healthy = topic_leader(w->brokers, "__transaction_state");
    int other = topic_leader(w->brokers, "__consumer_offsets");
    for (far->faulty = 1; far->faulty == healthy || far->faulty == other;)
        far->faulty++;
    create_topic(w, "@T", 2, text("broker=%d min.insync.replicas=1", healthy));
    create_topic(w, "@T-far", 2, text("broker=%d min.insync.replicas=1", far->faulty));
    for (int id = 1; id <= MAX_NODES; id++)
        if (id != far->faulty)
            w->proxies[w->proxy_count++] = start_detour(&far->broker.nodes[id - 1]);
    far->flags = text("--brokers 127.0.0.1:%d", far->broker.nodes[healthy - 1].advertised_ports[0]);
}

static void lose_one_broker(struct world *w, struct far_cluster *far, const char *delivery)
{
    const struct node *node = &far->broker.nodes[far->faulty - 1];
    struct process *sidecar = start(w, text("run --delivery %s %s", delivery, far->flags));
    sql(w, "INSERT INTO outbox (topic, key, payload) VALUES ('@T', 'k', '0')");
    await(pending(w) == 0);

    /* Its port is closed from the start. */
    healthy_row_passes(w, "@T-far");
    await(
        logged(sidecar, text("broker %d at 127.0.0.1:%d", far->faulty, node->advertised_ports[0])));
    healthy_row_passes(w, "@T-far");

    /* It takes connections, and drops them. */
    far->proxy = start_detour(node);
    proxy_set(far->proxy, PROXY_DOWN);
    for (int i = 0; i < 6; i++, uv_sleep(500))
        healthy_row_passes(w, "@T-far");
    assert_in_range(proxy_connections(far->proxy), 1, 40);
    proxy_set(far->proxy, PROXY_PASS);
    await(pending(w) == 0);

    /* It falls silent with a record on its way. */
    proxy_set(far->proxy, PROXY_STALL);
    sql(w, "INSERT INTO outbox (topic, key, payload) VALUES ('@T-far', 'k', '3')");
    await(holds(w, "EXISTS (TABLE pgcrier.claim)"));
    uv_sleep(500);
    healthy_row_passes(w, "@T-far");
    proxy_set(far->proxy, PROXY_PASS);
    await(pending(w) == 0);
    assert_lacks(log_of(sidecar), "no broker answers");
    stop(sidecar);
    proxy_stop(far->proxy);
}

/* Newer versions of librdkafka take the new topic's metadata for stale, because its leader epoch is
 * lower, and go on sending to the old leader. A restart raises the epoch. */
static void create_topic_anew_elsewhere(struct world *w, struct far_cluster *far)
{
    const char *topic = expand(w, "@T-far");
    const char *add = "INSERT INTO outbox (topic, key, payload) SELECT '@T-far', i, '1' FROM "
                      "generate_series(1, 30) i";
    process_end(&far->broker.nodes[far->faulty - 1].process, SIGTERM);
    broker_start_node(&far->broker, far->faulty - 1);
    broker_await(&far->broker);
    struct process *sidecar = start(w, text("run --brokers %s", w->brokers));
    sql(w, add);
    await(pending(w) == 0);
    topic_delete(w->brokers, topic);
    await(topic_leader(w->brokers, topic) < 0);
    topic_create(w->brokers, topic, 2,
                 text("broker=%d min.insync.replicas=1", far->faulty % MAX_NODES + 1));
    sql(w, add);
    await(pending(w) == 0);
    assert_int_equal(records(w, topic).count, 30);
    stop(sidecar);
}

SCENARIO(a_broker_out_of_reach_holds_only_its_topics_and_a_moved_topic_is_followed)
{
    struct far_cluster far;
    open_far_cluster(w, &far);
    lose_one_broker(w, &far, "exactly-once");
    assert_int_equal(judge_delivered(w), 0);
    lose_one_broker(w, &far, "at-least-once");
    judge_delivered(w);
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
    create_topic_anew_elsewhere(w, &far);
    broker_kill(&far.broker);
}

/* The mock answers every such request with the error, until the cause shows in `status`. */
static void refuse_for_a_while(struct world *w, int16_t api, rd_kafka_resp_err_t code,
                               const char *delivery)
{
    rd_kafka_t *host = client_new(RD_KAFKA_PRODUCER, "", "");
    rd_kafka_mock_cluster_t *mock = rd_kafka_mock_cluster_new(host, 1);
    rd_kafka_mock_topic_create(mock, w->topic, 1, 1);
    w->brokers = keep(memory_text(rd_kafka_mock_cluster_bootstraps(mock)));
    w->topics = w->topic;
    configure(w, text("table: outbox\nlayout: events\ntopic: '@T'\ndelivery: %s", delivery));
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, false);
    for (int i = 0; i < INJECTED; i++)
        rd_kafka_mock_push_request_errors(mock, api, 1, code);
    insert(w, 10, 1);
    struct process *sidecar = start(w, text("run --brokers %s", w->brokers));
    await(logged(sidecar, rd_kafka_err2str(code)));
    uv_sleep(4000);
    await(
        holds(w, text("SELECT trouble LIKE '%%%s%%' FROM pgcrier.lease", rd_kafka_err2str(code))));
    assert_has(output_of(command(w, 0, "status")), "STALLED");
    assert_in_range(number(w, "SELECT epoch FROM pgcrier.lease"), 1, 20);
    assert_in_range(count_of(log_of(sidecar), "\n"), 1, 30);
    rd_kafka_mock_clear_request_errors(mock, api);
    assert_int_equal(judge_delivered(w), 0);
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
    stop(sidecar);
    rd_kafka_mock_cluster_destroy(mock);
    rd_kafka_destroy(host);
}

SCENARIO(a_lasting_produce_error_is_a_stall_with_its_cause)
{
    refuse_for_a_while(w, API_PRODUCE, RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT,
                       "at-least-once");
}

SCENARIO(a_lasting_produce_error_does_not_spin_transactions)
{
    refuse_for_a_while(w, API_PRODUCE, RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT,
                       "exactly-once");
}

SCENARIO(a_produce_error_that_the_library_retries_is_a_stall_with_its_cause)
{
    refuse_for_a_while(w, API_PRODUCE, RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR, "at-least-once");
}

SCENARIO(a_producer_that_fails_again_and_again_is_a_stall_with_its_cause)
{
    refuse_for_a_while(w, API_PRODUCE, RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED,
                       "at-least-once");
}

SCENARIO(a_refused_producer_id_is_a_stall_with_its_cause)
{
    refuse_for_a_while(w, API_INIT_PRODUCER_ID, RD_KAFKA_RESP_ERR_INVALID_REQUEST, "at-least-once");
}

SCENARIO(a_refused_transactional_producer_id_is_a_stall_with_its_cause)
{
    refuse_for_a_while(w, API_INIT_PRODUCER_ID, RD_KAFKA_RESP_ERR_INVALID_REQUEST, "exactly-once");
}

SCENARIO(a_quota_is_named_and_waited_out)
{
    stage_events(w, "", "kafka: {client.id: '@T'}\ndelivery: exactly-once");
    broker_set_quota(w->broker, w->topic, 200000);
    sql(w, "INSERT INTO outbox (key, payload) SELECT 'k' || i % 50, (SELECT to_json(string_agg("
           "md5(i || '-' || j), '')) FROM generate_series(1, 128) j) FROM generate_series(1, "
           "900) i");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "throttled"));
    assert_int_equal(judge_delivered(w), 0);
    assert_lacks(log_of(sidecar), "no broker answers");
    stop(sidecar);
}

/* Either right implies Describe, so only a coordinator objects, and to the whole transaction. */
static void lack_one_right(struct world *w, rd_kafka_AclOperation_t given,
                           rd_kafka_AclOperation_t lacking)
{
    create_topic(w, "@T-denied", 1, "");
    stage_events(w, "",
                 text("delivery: exactly-once\nkafka: {security.protocol: sasl_plaintext, "
                      "sasl.mechanism: PLAIN, sasl.username: alice, sasl.password: %s}",
                      BROKER_PASSWORD));
    topic_allow(w->brokers, expand(w, "@T-denied"), "alice", given);
    struct process *sidecar = start(w, text("run --brokers 127.0.0.1:%d", w->broker->sasl_port));
    insert(w, 1, 1);
    await(pending(w) == 0);
    for (int i = 0; i < 5; i++, uv_sleep(500))
        healthy_row_passes(w, "@T-denied");
    assert_has(log_of(sidecar), "authorization failed");
    topic_allow(w->brokers, expand(w, "@T-denied"), "alice", lacking);
    assert_int_equal(judge_delivered(w), 0);
    stop(sidecar);
}

SCENARIO(a_topic_that_may_not_be_written_holds_no_transaction_of_another)
{
    lack_one_right(w, RD_KAFKA_ACL_OPERATION_READ, RD_KAFKA_ACL_OPERATION_WRITE);
}

SCENARIO(a_topic_that_may_not_carry_a_marker_holds_no_transaction_of_another)
{
    lack_one_right(w, RD_KAFKA_ACL_OPERATION_WRITE, RD_KAFKA_ACL_OPERATION_READ);
}
