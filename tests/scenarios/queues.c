/* What only RabbitMQ does, and several sinks in one process. */
#include "scenarios/sinking.h"
#include "support/rabbit.h"

SCENARIO(rabbitmq_gets_raytrees_exchange_routing_key_and_properties)
{
    open_far_end(w, "rabbitmq", 0);
    struct far_end *end = w->far_end;
    configure(
        w, text("table: outbox\nformat: raytree\nmax_attempts: 1\nentity: {type: Shop.Order}\n"
                "sink: rabbitmq\nrabbitmq: {url: 'amqp://alice:" FAR_END_PASSWORD "@127.0.0.1:%d'}",
                end->port));
    command(w, 0, "migrate");
    sql(w, "INSERT INTO outbox (entity_id, change_type, version, correlation_id, timestamp) VALUES "
           "('7', 'Updated', 3, '00112233-4455-6677-8899-aabbccddeeff', '2026-01-02T03:04:05.6Z')");
    start(w, "run");
    await(cause_has(w, "unroutable"));
    rabbit_bind(end, w->topic, "entity_changes", "change.#");
    await(pending(w) == 0);
    const struct arrival *arrival = far_end_find(end, 1);
    assert_string_equal(arrival->topic, "change.Shop.Order.update");
    assert_has(arrival->headers, "\namqp-message-id: 00112233-4455-6677-8899-aabbccddeeff\n"
                                 "amqp-content-type: application/octet-stream\n"
                                 "amqp-delivery-mode: 2\namqp-timestamp: 1767323045\n");
    assert_has(arrival->headers, "\nentity_type: Shop.Order\nentity_id: 7\nchange_type: Update\n"
                                 "version: integer 3\n");
    assert_has(arrival->value.data, "\"changeType\":1");
    assert_no_failure(w);
}

SCENARIO(a_channel_that_rabbitmq_closes_holds_up_only_the_cause)
{
    stage_sink(w, "rabbitmq", 0, "max_attempts: 1");
    sql(w, "INSERT INTO outbox (topic, key, payload, headers) VALUES ('is" RABBIT_DENIED
           "', 'k', '1', NULL), "
           "(NULL, 'a', '1', '{\"CC\": \"other\"}'), (NULL, 'b', '1', "
           "json_build_object(repeat('n', 256), 1)), "
           "(NULL, 'c', '1', json_build_object('n', repeat('v', 140000)))");
    insert(w, 100, 10);
    start(w, "run");
    await(pending(w) == 3 && cause_has(w, "ACCESS_REFUSED"));
    assert_string_equal(
        sql(w, "SELECT string_agg(row_id::text, ' ' ORDER BY row_id) FROM pgcrier.failure"), "3 4");
    assert_has(far_end_find(w->far_end, 2)->headers, "\npgcrier-cc: other\n");
    judge_far_end(w);
    assert_has(output_of(command(w, 1, "check --rabbitmq-exchange none")), "no exchange 'none'");
}

SCENARIO(an_alarm_of_rabbit_blocks_neither_the_loop_nor_a_stop)
{
    stage_sink(w, "own rabbitmq", 0, "max_attempts: 1\nshutdown_grace: 2s\nrabbitmq.timeout: 1s");
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    rabbit_call(w->far_end, "vm_memory_monitor set_vm_memory_high_watermark [0]");
    sql(w, text("INSERT INTO outbox (key, payload) SELECT i, %s FROM generate_series(1, 100) i",
                noise(100000)));
    await(logged(sidecar, "RabbitMQ blocks its publishers: low on memory"));
    assert_int_equal(http_get(port, "/healthz").status, 200);
    struct process *successor = start(w, "run");
    stop(sidecar);
    await(logged(successor, "RabbitMQ blocks its publishers"));
    rabbit_call(w->far_end, "vm_memory_monitor set_vm_memory_high_watermark [0.9]");
    judge_arrived(w);
    assert_no_failure(w);
}

SCENARIO(one_process_serves_several_sinks_and_one_outage_stalls_only_its_own)
{
    open_far_end(w, "nats", 0);
    create_topic(w, "@T", 1, "");
    int closed = port_take();
    configure(w,
              text("layout: events\ntopic: '@T'\nbrokers: '%s'\n%soutboxes:\n- {table: outbox}\n"
                   "- {table: logs, sink: kafka}\n- {table: hooks, sink: webhook, webhook: {url: "
                   "'http://127.0.0.1:%d/t0ken'}}\n",
                   w->brokers, far_end_settings(w->far_end, w->far_end->port), closed));
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, false);
    sql(w, "INSERT INTO hooks (key, payload) SELECT i, '1' FROM generate_series(1, 30000) i");
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    await(logged(sidecar, "cannot reach the webhook"));
    insert(w, 5000, 100);
    sql(w, "INSERT INTO logs (payload) VALUES ('1')");
    judge_arrived(w);
    await(records(w, "@T").count == 1);
    assert_has(http_get(port, "/readyz").body,
               "\"kafka\":\"up\",\"webhook\":\"down\",\"nats\":\"up\"");
    assert_true(cause_has(w, NULL));
    await(holds(w, "(SELECT cause LIKE '%cannot reach the webhook%' FROM "
                   "pgcrier.report('{public.hooks}', 10))"));
    assert_lacks(log_of(sidecar), "t0ken");
}
