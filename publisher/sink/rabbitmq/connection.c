#include "publisher/sink/rabbitmq/connection.h"

#include "runtime/secret.h"
#include "runtime/text.h"

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/ssl_socket.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#endif
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/time.h>

#define PATIENCE_S 5
#define HEARTBEAT_S 10

const char *rabbitmq_exchange(const struct outbox_settings *outbox)
{
    if (outbox->endpoint.exchange)
        return outbox->endpoint.exchange;
    return outbox->format == FORMAT_RAYTREE ? RABBITMQ_RAYTREE : "";
}

int rabbitmq_explain(const amqp_method_t *method, struct error *error)
{
    if (method->id != AMQP_CHANNEL_CLOSE_METHOD && method->id != AMQP_CONNECTION_CLOSE_METHOD)
        return 0;
    const amqp_channel_close_t *of_channel = method->decoded;
    const amqp_connection_close_t *of_connection = method->decoded;
    bool is_channel = method->id == AMQP_CHANNEL_CLOSE_METHOD;
    int code = is_channel ? of_channel->reply_code : of_connection->reply_code;
    amqp_bytes_t words = is_channel ? of_channel->reply_text : of_connection->reply_text;
    struct buffer text = {0};
    text_add_printable(&text, (struct slice){words.bytes, words.len});
    error_set(error, code == AMQP_CONNECTION_FORCED ? ERROR_CONNECTION : ERROR_FATAL,
              "RabbitMQ has answered %d %s", code, buffer_text(&text));
    buffer_free(&text);
    return code;
}

/* 0 for success, else the server's code, or -1. */
static int judge(amqp_rpc_reply_t reply, struct error *error)
{
    if (reply.reply_type == AMQP_RESPONSE_NORMAL)
        return 0;
    int code = reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION
                   ? rabbitmq_explain(&reply.reply, error)
                   : 0;
    if (!code)
        error_set(error, ERROR_CONNECTION, "RabbitMQ does not answer: %s",
                  amqp_error_string2(reply.library_error));
    return code ? code : -1;
}

/* The library's own check of the host knows no IP addresses, and it loads no authorities. */
static bool secure(amqp_socket_t *socket, const struct endpoint_settings *endpoint,
                   const char *host, struct error *error)
{
    SSL_CTX *context = amqp_ssl_socket_get_context(socket);
    X509_VERIFY_PARAM *wanted = SSL_CTX_get0_param(context);
    if (!X509_VERIFY_PARAM_set1_ip_asc(wanted, host) &&
        !X509_VERIFY_PARAM_set1_host(wanted, host, 0))
        return error_set(error, ERROR_FATAL, "the host in rabbitmq.url cannot be verified");
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    amqp_ssl_socket_set_verify_peer(socket, true);
    amqp_ssl_socket_set_verify_hostname(socket, false);
    if (endpoint->ca_file ? amqp_ssl_socket_set_cacert(socket, endpoint->ca_file) != AMQP_STATUS_OK
                          : !SSL_CTX_set_default_verify_paths(context))
        return error_set(error, ERROR_FATAL, "cannot load the authorities in %s",
                         endpoint->ca_file ? endpoint->ca_file : "the system's store");
    amqp_ssl_socket_set_key_passwd(socket, "");
    const char *key = endpoint->key_file ? endpoint->key_file : endpoint->cert_file;
    return !endpoint->cert_file ||
           amqp_ssl_socket_set_key(socket, endpoint->cert_file, key) == AMQP_STATUS_OK ||
           error_set(error, ERROR_FATAL, "cannot load the certificate in %s with the key in %s",
                     endpoint->cert_file, key);
}

static bool open_socket(amqp_connection_state_t connection,
                        const struct endpoint_settings *endpoint,
                        const struct amqp_connection_info *place, struct error *error)
{
    amqp_socket_t *socket =
        place->ssl ? amqp_ssl_socket_new(connection) : amqp_tcp_socket_new(connection);
    if (!socket)
        return error_set(error, ERROR_CONNECTION, "cannot make a socket for RabbitMQ");
    if (place->ssl && !secure(socket, endpoint, place->host, error))
        return false;
    int status = amqp_socket_open_noblock(socket, place->host, place->port,
                                          &(struct timeval){.tv_sec = PATIENCE_S});
    if (status == AMQP_STATUS_OK)
        return true;
    bool is_tls = status <= AMQP_STATUS_SSL_ERROR;
    error_set(error, is_tls ? ERROR_FATAL : ERROR_CONNECTION,
              "cannot connect to RabbitMQ at %s port %d: %s%s", place->host, place->port,
              is_tls ? "TLS: " : "", amqp_error_string2(status));
    if (is_tls)
        error_hint(error, "set rabbitmq.ca_file to the authority that signed the server's "
                          "certificate, and use a host name that the certificate has");
    return false;
}

static bool log_in(amqp_connection_state_t connection, const struct amqp_connection_info *place,
                   const char *user, const char *password, struct error *error)
{
    amqp_table_entry_t blocked = {amqp_cstring_bytes("connection.blocked"),
                                  {AMQP_FIELD_KIND_BOOLEAN, .value.boolean = true}};
    amqp_table_entry_t entries[] = {
        {amqp_cstring_bytes("capabilities"), {AMQP_FIELD_KIND_TABLE, .value.table = {1, &blocked}}},
        {amqp_cstring_bytes("connection_name"),
         {AMQP_FIELD_KIND_UTF8, .value.bytes = amqp_cstring_bytes("pgcrier")}}};
    struct timeval patience = {.tv_sec = PATIENCE_S};
    amqp_set_handshake_timeout(connection, &patience);
    amqp_set_rpc_timeout(connection, &patience);
    /* To the library, a URL that ends in a slash names an empty virtual host. */
    int code = judge(amqp_login_with_properties(connection, *place->vhost ? place->vhost : "/", 0,
                                                AMQP_DEFAULT_FRAME_SIZE, HEARTBEAT_S,
                                                &(amqp_table_t){COUNT_OF(entries), entries},
                                                AMQP_SASL_METHOD_PLAIN, user, password),
                     error);
    if (code > 0)
        error_hint(error, "check the user, the password and the virtual host");
    if (code < 0 && place->ssl)
        error_hint(error, "if the server demands a client certificate, check rabbitmq.cert_file");
    return code == 0;
}

bool rabbitmq_open_channel(amqp_connection_state_t connection, bool was_closed, struct error *error)
{
    if (was_closed)
        amqp_send_method(connection, RABBITMQ_CHANNEL, AMQP_CHANNEL_CLOSE_OK_METHOD,
                         &(amqp_channel_close_ok_t){0});
    if (amqp_channel_open(connection, RABBITMQ_CHANNEL))
        amqp_confirm_select(connection, RABBITMQ_CHANNEL);
    return judge(amqp_get_rpc_reply(connection), error) == 0;
}

static int declare(amqp_connection_state_t connection, const char *exchange, bool only_looks,
                   struct error *error)
{
    amqp_exchange_declare(connection, RABBITMQ_CHANNEL, amqp_cstring_bytes(exchange),
                          amqp_cstring_bytes("topic"), only_looks, true, false, false,
                          amqp_empty_table);
    return judge(amqp_get_rpc_reply(connection), error);
}

static bool find_exchange(amqp_connection_state_t connection, const struct outbox_settings *outbox,
                          bool declares, struct error *error)
{
    const char *exchange = rabbitmq_exchange(outbox);
    int code = *exchange ? declare(connection, exchange, true, error) : 0;
    if (code == AMQP_NOT_FOUND && outbox->format == FORMAT_RAYTREE)
        return rabbitmq_open_channel(connection, true, error) &&
               (!declares || declare(connection, exchange, false, error) == 0);
    if (code == AMQP_NOT_FOUND)
        error_hint(error, "declare the exchange, or mend rabbitmq.exchange");
    return code == 0;
}

amqp_connection_state_t rabbitmq_connect(const struct outbox_settings *outbox, struct log *log,
                                         bool declares, struct error *error)
{
    const struct endpoint_settings *endpoint = &outbox->endpoint;
    char *password =
        endpoint->password_file ? secret_read(endpoint->password_file, log, error) : NULL;
    if (endpoint->password_file && !password)
        return NULL;
    struct amqp_connection_info place;
    char *url = memory_text(endpoint->url);
    for (char *c = url; *c && *c != ':'; c++)
        *c |= ' ';
    amqp_connection_state_t connection = amqp_new_connection();
    bool fine = (amqp_parse_url(url, &place) == AMQP_STATUS_OK ||
                 error_set(error, ERROR_SETTINGS, "rabbitmq.url is not valid")) &&
                open_socket(connection, endpoint, &place, error) &&
                log_in(connection, &place, endpoint->user ? endpoint->user : place.user,
                       password ? password : place.password, error) &&
                rabbitmq_open_channel(connection, false, error) &&
                find_exchange(connection, outbox, declares, error);
    free(url);
    free(password);
    if (fine)
        return connection;
    amqp_destroy_connection(connection);
    return NULL;
}
