#include "support/rabbit.h"

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp_tcp_socket.h>
#endif
#include <glob.h>
#include <unistd.h>

#define PROGRAMS "/usr/lib/rabbitmq/bin/"
/* Loading a module makes all schedulers wait for each other, so only one is online. */
#define ERLANG_FLAGS "-kernel inet_dist_use_interface {127,0,0,1} +S :1"

static void gather(const char *folder, const char *pattern)
{
    glob_t found;
    folder_make(folder);
    require(glob(pattern, GLOB_BRACE, NULL, &found) == 0, "RabbitMQ is not installed");
    for (char **path = found.gl_pathv; *path; path++)
        require(symlink(*path, text("%s%s", folder, strrchr(*path, '/'))) == 0, "cannot link %s",
                *path);
    globfree(&found);
}

static void write_settings(const struct rabbit *rabbit)
{
    const char *folder = rabbit->folder;
    file_write(text("%s/definitions.json", folder),
               "{\"vhosts\": [{\"name\": \"/\"}],\n"
               " \"users\": [{\"name\": \"alice\", \"password\": \"" FAR_END_PASSWORD
               "\", \"tags\": \"\"}],\n"
               " \"permissions\": [{\"user\": \"alice\", \"vhost\": \"/\", \"configure\": \".*\", "
               "\"write\": \".*\", \"read\": \".*\"}],\n"
               " \"topic_permissions\": [{\"user\": \"alice\", \"vhost\": \"/\", \"exchange\": "
               "\"" RABBIT_EXCHANGE "\", \"write\": \"(?<!" RABBIT_DENIED
               ")$\", \"read\": \".*\"}]}\n");
    file_write(text("%s/rabbitmq.conf", folder),
               text("listeners.tcp.1 = 127.0.0.1:%d\nlisteners.ssl.1 = 127.0.0.1:%d\n"
                    "ssl_options.certfile = %s\nssl_options.keyfile = %s\n"
                    "ssl_options.cacertfile = %s\nssl_options.verify = verify_peer\n"
                    "ssl_options.fail_if_no_peer_cert = true\n"
                    "distribution.listener.interface = 127.0.0.1\nmax_message_size = %d\n"
                    "disk_free_limit.absolute = 1MB\nload_definitions = %s/definitions.json\n",
                    rabbit->port, rabbit->tls_port, rabbit->certificate.file,
                    rabbit->certificate.key, rabbit->certificate.file, FAR_END_MAX_SIZE, folder));
    file_write(text("%s/plugins", folder), "[].\n");
}

/* Told that it runs under systemd, its script becomes the broker's process. */
static void start_node(struct rabbit *rabbit)
{
    rabbit->process = process_start(
        AS_ME, text("%s/rabbitmq", rabbit->folder),
        text("%s RUNNING_UNDER_SYSTEMD=true " PROGRAMS "rabbitmq-server", rabbit->environment));
}

struct rabbit rabbit_launch(const char *folder)
{
    struct rabbit rabbit = {.folder = folder_make(folder),
                            .port = port_take(),
                            .tls_port = port_take(),
                            .certificate = certificate_make_mutual(folder, "server")};
    int epmd_port = port_take();
    rabbit.environment = replace_all(
        text("HOME=@ LC_ALL=C.UTF-8 ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=%d "
             "ERL_AFLAGS='" ERLANG_FLAGS
             "' ERL_CRASH_DUMP_SECONDS=0 RABBITMQ_DIST_PORT=%d RABBITMQ_CONF_ENV_FILE=@/none "
             "RABBITMQ_CONFIG_FILE=@/rabbitmq.conf RABBITMQ_CONFIG_FILES=@/none "
             "RABBITMQ_ADVANCED_CONFIG_FILE=@/none.config RABBITMQ_ENABLED_PLUGINS_FILE=@/plugins "
             "RABBITMQ_MNESIA_BASE=@/data RABBITMQ_LOG_BASE=@/log "
             "RABBITMQ_SERVER_CODE_PATH=@/modules RABBITMQ_PLUGINS_DIR=@/available "
             "RABBITMQ_SCHEDULER_BIND_TYPE=u",
             epmd_port, port_take()),
        "@", folder);
    rabbit.environment = text("%s RABBITMQ_NODENAME=rabbit@localhost", rabbit.environment);
    write_settings(&rabbit);
    /* Most of a start would go on looking for each module in a hundred folders, and on loading
     * plugins that are not enabled. */
    gather(text("%s/modules", folder),
           "/usr/lib/{erlang/lib,rabbitmq/lib/*/plugins}/*/ebin/*.beam");
    gather(text("%s/available", folder), "/usr/lib/rabbitmq/lib/*/plugins/rabbit-*");
    /* Erlang would otherwise start one that outlives the test. */
    rabbit.epmd = process_start(AS_ME, text("%s/epmd", folder),
                                text("epmd -address 127.0.0.1 -port %d", epmd_port));
    await(port_is_open(epmd_port));
    start_node(&rabbit);
    return rabbit;
}

void rabbit_kill(struct rabbit *rabbit)
{
    process_end(&rabbit->process, SIGKILL);
    process_end(&rabbit->epmd, SIGKILL);
}

void rabbit_check(amqp_connection_state_t connection)
{
    amqp_rpc_reply_t reply = amqp_get_rpc_reply(connection);
    require(reply.reply_type == AMQP_RESPONSE_NORMAL, "RabbitMQ: reply %d, method %x: %s",
            reply.reply_type, reply.reply.id, amqp_error_string2(reply.library_error));
}

amqp_connection_state_t rabbit_connect(const struct rabbit *rabbit)
{
    await_within(6 * PATIENCE_MS, port_is_open(rabbit->port) ||
                                      strstr(file_read(rabbit->process.log), "BOOT FAILED"));
    amqp_connection_state_t connection = amqp_new_connection();
    require(amqp_socket_open(amqp_tcp_socket_new(connection), "127.0.0.1", rabbit->port) == 0 &&
                amqp_login(connection, "/", 0, AMQP_DEFAULT_FRAME_SIZE, 0, AMQP_SASL_METHOD_PLAIN,
                           "alice", FAR_END_PASSWORD)
                        .reply_type == AMQP_RESPONSE_NORMAL,
            "cannot log in to RabbitMQ; see %s", rabbit->process.log);
    amqp_channel_open(connection, 1);
    rabbit_check(connection);
    return connection;
}

struct queues {
    struct rabbit rabbit;
    amqp_connection_state_t connection;
};

const struct rabbit *rabbit_of(const struct far_end *end)
{
    return &((const struct queues *)end->state)->rabbit;
}

void rabbit_call(const struct far_end *end, const char *call)
{
    process_run(
        AS_ME, text("%s/call", end->folder),
        text("%s erl_call -sname rabbit@localhost -a '%s'", rabbit_of(end)->environment, call));
}

static void disconnect(struct far_end *end)
{
    struct queues *queues = end->state;
    amqp_destroy_connection(queues->connection);
    queues->connection = NULL;
}

static void start(struct far_end *end)
{
    struct queues *queues = end->state;
    start_node(&queues->rabbit);
    queues->connection = rabbit_connect(&queues->rabbit);
}

static void stop(struct far_end *end)
{
    process_end(&((struct queues *)end->state)->rabbit.process, SIGKILL);
    disconnect(end);
}

static void close_own(struct far_end *end)
{
    rabbit_kill(&((struct queues *)end->state)->rabbit);
    disconnect(end);
}

void rabbit_bind(struct far_end *end, const char *queue, const char *exchange, const char *key)
{
    amqp_connection_state_t connection = ((struct queues *)end->state)->connection;
    amqp_queue_bind(connection, 1, amqp_cstring_bytes(queue), amqp_cstring_bytes(exchange),
                    amqp_cstring_bytes(key), amqp_empty_table);
    rabbit_check(connection);
}

static uint32_t declare(amqp_connection_state_t connection, const char *name, bool only_looks,
                        amqp_table_t arguments)
{
    const amqp_queue_declare_ok_t *queue = amqp_queue_declare(
        connection, 1, amqp_cstring_bytes(name), only_looks, true, false, false, arguments);
    rabbit_check(connection);
    return queue->message_count;
}

static void add_topic(struct far_end *end, const char *name, int capacity)
{
    amqp_table_entry_t limits[] = {
        {amqp_cstring_bytes("x-max-length"), {AMQP_FIELD_KIND_I32, .value.i32 = capacity}},
        {amqp_cstring_bytes("x-overflow"),
         {AMQP_FIELD_KIND_UTF8, .value.bytes = amqp_cstring_bytes("reject-publish")}}};
    declare(((struct queues *)end->state)->connection, name, false,
            (amqp_table_t){capacity ? COUNT_OF(limits) : 0, limits});
    rabbit_bind(end, name, RABBIT_EXCHANGE, name);
}

static struct slice slice_from(amqp_bytes_t bytes)
{
    return (struct slice){bytes.bytes, bytes.len};
}

static void take(struct far_end *end, const amqp_envelope_t *envelope)
{
    const amqp_basic_properties_t *properties = &envelope->message.properties;
    struct buffer headers = {0};
    arrival_add_header(&headers, slice_of("amqp-message-id"), slice_from(properties->message_id));
    arrival_add_header(&headers, slice_of("amqp-content-type"),
                       slice_from(properties->content_type));
    buffer_format(&headers, "amqp-delivery-mode: %d\n", properties->delivery_mode);
    if (properties->_flags & AMQP_BASIC_TIMESTAMP_FLAG)
        buffer_format(&headers, "amqp-timestamp: %llu\n",
                      (unsigned long long)properties->timestamp);
    for (int i = 0; i < properties->headers.num_entries; i++) {
        const amqp_table_entry_t *entry = &properties->headers.entries[i];
        arrival_add_header(&headers, slice_from(entry->key),
                           entry->value.kind == AMQP_FIELD_KIND_I32
                               ? slice_of(text("integer %d", entry->value.value.i32))
                               : slice_from(entry->value.value.bytes));
    }
    *APPEND(end->arrivals, end->arrival_count) =
        arrival_of(slice_from(envelope->routing_key), slice_from(envelope->message.body),
                   buffer_text(&headers));
    buffer_free(&headers);
}

/* It acknowledges what it has taken. Closing the channel puts any more back, in their order. */
static void collect_queue(struct far_end *end, amqp_connection_state_t connection, const char *name)
{
    uint32_t count = declare(connection, name, true, amqp_empty_table);
    if (count == 0)
        return;
    amqp_channel_open(connection, 2);
    amqp_basic_qos(connection, 2, 0, count > UINT16_MAX ? 0 : (uint16_t)count, false);
    amqp_basic_consume(connection, 2, amqp_cstring_bytes(name), amqp_empty_bytes, false, false,
                       false, amqp_empty_table);
    rabbit_check(connection);
    for (uint32_t taken = 0; taken < count;) {
        amqp_envelope_t envelope;
        amqp_maybe_release_buffers(connection);
        require(amqp_consume_message(connection, &envelope, NULL, 0).reply_type ==
                    AMQP_RESPONSE_NORMAL,
                "cannot read queue %s", name);
        take(end, &envelope);
        taken++;
        amqp_destroy_envelope(&envelope);
    }
    amqp_basic_ack(connection, 2, count, true);
    amqp_channel_close(connection, 2, AMQP_REPLY_SUCCESS);
    for (amqp_frame_t frame; amqp_frames_enqueued(connection);)
        amqp_simple_wait_frame(connection, &frame);
}

static void collect(struct far_end *end)
{
    for (size_t i = 0; i < end->topics.count; i++)
        collect_queue(end, ((struct queues *)end->state)->connection, end->topics.items[i]);
}

static const char *settings(const struct far_access *access)
{
    return text(
        "sink: rabbitmq\nrabbitmq.url: 'amqp%s://alice@%s:%d/'\nrabbitmq.exchange: " RABBIT_EXCHANGE
        "\nrabbitmq.password_file: '%s'\n%s",
        access->ca_file ? "s" : "", access->host, access->port, access->password_file,
        far_access_tls_settings(access, "rabbitmq"));
}

struct far_end *far_rabbitmq(const struct rabbit *shared, const char *folder)
{
    static const struct far_end_type SHARED = {"rabbitmq", NULL,    NULL,    disconnect,
                                               add_topic,  collect, settings};
    static const struct far_end_type OWN = {"rabbitmq", start,   stop,    close_own,
                                            add_topic,  collect, settings};
    struct far_end *end = far_end_new(shared ? &SHARED : &OWN, folder, sizeof(struct queues));
    struct queues *queues = end->state;
    queues->rabbit = shared ? *shared : rabbit_launch(text("%s/node", end->folder));
    queues->connection = rabbit_connect(&queues->rabbit);
    end->port = queues->rabbit.port;
    end->tls_port = queues->rabbit.tls_port;
    end->certificate = queues->rabbit.certificate;
    return end;
}
