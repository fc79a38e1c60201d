#include "support/broker.h"

#include "runtime/random.h"

#include <inttypes.h>

static const char COMMON[] = "process.roles=broker,controller\n"
                             "controller.listener.names=CONTROLLER\n"
                             "inter.broker.listener.name=PLAIN\n"
                             "offsets.topic.num.partitions=1\n"
                             "transaction.state.log.num.partitions=1\n"
                             "group.initial.rebalance.delay.ms=0\n"
                             "auto.create.topics.enable=false\n"
                             "log.cleaner.backoff.ms=250\n"
                             "log.cleaner.dedupe.buffer.size=8388608\n"
                             "log.index.size.max.bytes=1048576\n"
                             "num.network.threads=2\n"
                             "num.io.threads=4\n"
                             "broker.session.timeout.ms=4000\n"
                             "broker.heartbeat.interval.ms=500\n";

static const char *java(const char *folder, const char *options)
{
    return text("java %s -Dlog4j2.configurationFile=%s/log4j2.properties -cp '%s/*'", options,
                folder, setting("TEST_KAFKA_JARS"));
}

static void add_security(struct broker *broker, struct buffer *properties)
{
    broker->certificate = text("%s/certificate.pem", broker->folder);
    broker->key = text("%s/key.pem", broker->folder);
    process_run(AS_NOT_ROOT, text("%s/openssl", broker->folder),
                text("openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost "
                     "-addext subjectAltName=IP:127.0.0.1,DNS:localhost -keyout %s -out %s",
                     broker->key, broker->certificate));
    file_write(text("%s/store.pem", broker->folder),
               text("%s%s", file_read(broker->key), file_read(broker->certificate)));
    buffer_format(properties,
                  "ssl.keystore.type=PEM\nssl.keystore.location=%s/store.pem\n"
                  "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,OAUTHBEARER\n"
                  "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\n"
                  "allow.everyone.if.no.acl.found=true\nsuper.users=User:ANONYMOUS\n",
                  broker->folder);
    static const char *const LOGINS[][2] = {
        {"plain", "plain.PlainLoginModule required user_alice=\"" BROKER_PASSWORD "\""},
        {"scram-sha-256", "scram.ScramLoginModule required"},
        {"oauthbearer",
         "oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"broker\""}};
    for (size_t i = 0; i < 2 * COUNT_OF(LOGINS); i++)
        buffer_format(properties,
                      "listener.name.%s.%s.sasl.jaas.config=org.apache.kafka.common.security.%s;\n",
                      i % 2 ? "sasl" : "sasltls", LOGINS[i / 2][0], LOGINS[i / 2][1]);
}

static void add_listener(struct buffer lists[3], const char *name, const char *protocol, int port,
                         int advertised)
{
    buffer_format(&lists[0], ",%s://127.0.0.1:%d", name, port);
    buffer_format(&lists[1], ",%s://127.0.0.1:%d", name, advertised);
    buffer_format(&lists[2], ",%s:%s", name, protocol);
}

static void configure_node(struct broker *broker, int index, const char *voters,
                           enum broker_kind kind)
{
    struct node *node = &broker->nodes[index];
    struct buffer lists[3] = {0};
    struct buffer properties = {0};
    add_listener(lists, "PLAIN", "PLAINTEXT", node->port, node->port);
    add_listener(lists, "CONTROLLER", "PLAINTEXT", node->controller_port, node->controller_port);
    for (int i = 0; i < MAX_DETOURS; i++) {
        node->detour_ports[i] = port_take();
        node->advertised_ports[i] = port_take();
        add_listener(lists, text("DETOUR%d", i), "PLAINTEXT", node->detour_ports[i],
                     node->advertised_ports[i]);
    }
    if (kind == BROKER_SECURE) {
        broker->tls_port = port_take();
        broker->sasl_port = port_take();
        broker->sasl_tls_port = port_take();
        add_listener(lists, "TLS", "SSL", broker->tls_port, broker->tls_port);
        add_listener(lists, "SASL", "SASL_PLAINTEXT", broker->sasl_port, broker->sasl_port);
        add_listener(lists, "SASLTLS", "SASL_SSL", broker->sasl_tls_port, broker->sasl_tls_port);
        add_security(broker, &properties);
    }
    int copies = broker->node_count;
    buffer_format(&properties,
                  "%snode.id=%d\ncontroller.quorum.voters=%s\nlog.dirs=%s/data%d\n"
                  "listeners=%s\nadvertised.listeners=%s\nlistener.security.protocol.map=%s\n"
                  "default.replication.factor=%d\noffsets.topic.replication.factor=%d\n"
                  "transaction.state.log.replication.factor=%d\n"
                  "min.insync.replicas=%d\ntransaction.state.log.min.isr=%d\n",
                  COMMON, index + 1, voters, broker->folder, index,
                  keep(buffer_take(&lists[0])) + 1, keep(buffer_take(&lists[1])) + 1,
                  keep(buffer_take(&lists[2])) + 1, copies, copies, copies, copies / 2 + 1,
                  copies / 2 + 1);
    file_write(text("%s/node%d.properties", broker->folder, index), keep(buffer_take(&properties)));
}

void broker_start_node(struct broker *broker, int index)
{
    /* The quick compiler alone starts sooner, and leaves the cores to the tests. */
    const char *options = getenv("TEST_KAFKA_JVM")
                              ? getenv("TEST_KAFKA_JVM")
                              : "-Xmx768m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
    broker->nodes[index].process =
        process_start(AS_ME, text("%s/node%d", broker->folder, index),
                      text("%s kafka.Kafka %s/node%d.properties", java(broker->folder, options),
                           broker->folder, index));
}

struct broker broker_launch(const char *folder, int node_count, enum broker_kind kind)
{
    struct broker broker = {.folder = folder_make(folder), .node_count = node_count};
    struct buffer voters = {0};
    struct buffer address = {0};
    for (int i = 0; i < node_count; i++) {
        broker.nodes[i] = (struct node){.port = port_take(), .controller_port = port_take()};
        buffer_format(&voters, "%s%d@127.0.0.1:%d", i ? "," : "", i + 1,
                      broker.nodes[i].controller_port);
        buffer_format(&address, "%s127.0.0.1:%d", i ? "," : "", broker.nodes[i].port);
    }
    broker.address = keep(buffer_take(&address));
    file_write(text("%s/log4j2.properties", folder),
               "appender.c.type=Console\nappender.c.name=C\nrootLogger.level=ERROR\nrootLogger."
               "appenderRef.c.ref=C\n"
               "logger.s.name=kafka.server.KafkaRaftServer\nlogger.s.level=INFO\n");
    const char *cluster = text("Cluste%015" PRIx64 "A", random_bits() >> 4);
    for (int i = 0; i < node_count; i++) {
        configure_node(&broker, i, buffer_text(&voters), kind);
        process_run(
            AS_ME, text("%s/format", folder),
            text("%s kafka.tools.StorageTool format -t %s -c %s/node%d.properties %s",
                 java(folder, "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"), cluster, folder, i,
                 kind == BROKER_SECURE
                     ? "--add-scram 'SCRAM-SHA-256=[name=carol,password=" BROKER_PASSWORD "]'"
                     : ""));
        broker_start_node(&broker, i);
    }
    buffer_free(&voters);
    return broker;
}

void broker_await(struct broker *broker)
{
    for (struct node *node = broker->nodes; node < broker->nodes + broker->node_count; node++) {
        await_within(5 * PATIENCE_MS,
                     strstr(file_read(node->process.out), "Kafka Server started") ||
                         !process_is_running(&node->process));
        require(process_is_running(&node->process), "Kafka does not start:\n%s%s",
                file_read(node->process.out), file_read(node->process.log));
    }
}

void broker_set_quota(const struct broker *broker, const char *client_id, int bytes_per_second)
{
    process_run(
        AS_ME, text("%s/quota-%s", broker->folder, client_id),
        text("%s kafka.admin.ConfigCommand --bootstrap-server %s --alter --entity-type clients "
             "--entity-name %s --add-config producer_byte_rate=%d",
             java(broker->folder, "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"), broker->address,
             client_id, bytes_per_second));
}

void broker_kill(struct broker *broker)
{
    for (int i = 0; i < broker->node_count; i++)
        process_end(&broker->nodes[i].process, SIGKILL);
}
