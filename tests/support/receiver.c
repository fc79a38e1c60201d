#include "support/receiver.h"

#include <ctype.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <pthread.h>

struct receiver {
    struct MHD_Daemon *daemon;
    receiver_fn *answer;
    void *data;
    bool checks_clients;
    pthread_mutex_t lock; /* For what follows. */
    bool stopping;
    struct MHD_Connection **silent;
    size_t silent_count;
};

struct exchange {
    char *target;
    struct buffer body;
    enum { ARRIVING, READING, SILENCED } stage;
};

struct certificate certificate_make(const char *folder, const char *name)
{
    struct certificate made = {text("%s/%s.pem", folder, name), text("%s/%s.key", folder, name)};
    process_run(AS_NOT_ROOT, text("%s/openssl", folder),
                text("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "
                     "-days 2 -subj /CN=%s -addext subjectAltName=IP:127.0.0.1 -out %s -keyout %s",
                     name, made.file, made.key));
    return made;
}

struct certificate certificate_make_mutual(const char *folder, const char *name)
{
    struct certificate made = certificate_make(folder, name);
    made.client_file = text("%s/%s-client.pem", folder, name);
    made.client_key = text("%s/%s-client.key", folder, name);
    process_run(AS_NOT_ROOT, text("%s/openssl", folder),
                text("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "
                     "-days 1 -subj /CN=client -CA %s -CAkey %s -out %s -keyout %s",
                     made.file, made.key, made.client_file, made.client_key));
    return made;
}

struct slice receiver_header(const char *headers, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = headers; (at = strchr(at, '\n')) && *++at;)
        if (strncmp(at, name, size) == 0 && at[size] == ':')
            return (struct slice){at + size + 2, strcspn(at + size + 2, "\n")};
    return (struct slice){0};
}

static void *begin_exchange(void *data, const char *target, struct MHD_Connection *connection)
{
    (void)data;
    (void)connection;
    return memory_copy(&(struct exchange){.target = memory_text(target)}, sizeof(struct exchange));
}

static void end_exchange(void *data, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode why)
{
    struct exchange *exchange = *state;
    (void)data;
    (void)connection;
    (void)why;
    if (!exchange)
        return;
    buffer_free(&exchange->body);
    free(exchange->target);
    free(exchange);
    *state = NULL;
}

static enum MHD_Result add_header(void *out, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    for (; *name; name++)
        buffer_add_char(out, (char)tolower((unsigned char)*name));
    buffer_add_text(out, ": ");
    buffer_add_text(out, value ? value : "");
    buffer_add_char(out, '\n');
    return MHD_YES;
}

static ssize_t babble(void *data, uint64_t position, char *out, size_t room)
{
    (void)data;
    (void)position;
    memset(out, 'x', room);
    return (ssize_t)room;
}

static enum MHD_Result respond(struct MHD_Connection *connection, struct receiver_answer answer)
{
    struct MHD_Response *response =
        answer.endless
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 4096, babble, NULL, NULL)
            : MHD_create_response_from_buffer(slice_of(answer.body).size, (void *)answer.body,
                                              MHD_RESPMEM_MUST_COPY);
    if (answer.header)
        MHD_add_response_header(response, answer.header, answer.value);
    enum MHD_Result queued = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result stay_silent(struct receiver *receiver, struct MHD_Connection *connection)
{
    pthread_mutex_lock(&receiver->lock);
    bool stopping = receiver->stopping;
    if (!stopping) {
        MHD_suspend_connection(connection);
        *APPEND(receiver->silent, receiver->silent_count) = connection;
    }
    pthread_mutex_unlock(&receiver->lock);
    return stopping ? MHD_NO : MHD_YES;
}

static bool has_certificate(struct MHD_Connection *connection)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    unsigned faults;
    return gnutls_certificate_verify_peers2(info->tls_session, &faults) == 0 && !faults;
}

static enum MHD_Result serve(void *data, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *bytes,
                             size_t *size, void **state)
{
    struct receiver *receiver = data;
    struct exchange *exchange = *state;
    (void)path;
    (void)version;
    if (exchange->stage == SILENCED)
        return MHD_NO;
    if (exchange->stage == ARRIVING || *size) {
        exchange->stage = READING;
        buffer_add(&exchange->body, bytes, *size);
        *size = 0;
        return MHD_YES;
    }
    if (receiver->checks_clients && !has_certificate(connection))
        return respond(connection, (struct receiver_answer){403});
    struct buffer headers = {0};
    buffer_add_char(&headers, '\n');
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &headers);
    struct receiver_answer answer = receiver->answer(
        receiver->data,
        &(struct receiver_request){method,
                                   exchange->target,
                                   buffer_text(&headers),
                                   {buffer_text(&exchange->body), exchange->body.size}});
    buffer_free(&headers);
    if (answer.status == RECEIVER_STAY_SILENT) {
        exchange->stage = SILENCED;
        return stay_silent(receiver, connection);
    }
    return answer.status == RECEIVER_HANG_UP ? MHD_NO : respond(connection, answer);
}

struct receiver *receiver_start(int port, const struct certificate *certificate,
                                receiver_fn *answer, void *data)
{
    struct receiver *receiver = memory_zeroed(1, sizeof *receiver);
    *receiver = (struct receiver){.answer = answer, .data = data};
    pthread_mutex_init(&receiver->lock, NULL);
    struct MHD_OptionItem tls[4] = {{MHD_OPTION_END}};
    if (certificate) {
        tls[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0,
                                         (void *)file_read(certificate->file)};
        tls[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0,
                                         (void *)file_read(certificate->key)};
        receiver->checks_clients = certificate->client_file;
        if (receiver->checks_clients)
            tls[2] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_TRUST, 0, tls[0].ptr_value};
    }
    struct sockaddr_in address;
    uv_ip4_addr("127.0.0.1", port, &address);
    receiver->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (certificate ? MHD_USE_TLS : 0),
        (uint16_t)port, NULL, NULL, serve, receiver, MHD_OPTION_SOCK_ADDR, &address,
        MHD_OPTION_URI_LOG_CALLBACK, begin_exchange, NULL, MHD_OPTION_NOTIFY_COMPLETED,
        end_exchange, NULL, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    require(receiver->daemon, "cannot listen on port %d", port);
    return receiver;
}

void receiver_stop(struct receiver *receiver)
{
    if (!receiver)
        return;
    pthread_mutex_lock(&receiver->lock);
    receiver->stopping = true;
    pthread_mutex_unlock(&receiver->lock);
    for (size_t i = 0; i < receiver->silent_count; i++)
        MHD_resume_connection(receiver->silent[i]);
    MHD_stop_daemon(receiver->daemon);
    pthread_mutex_destroy(&receiver->lock);
    free(receiver->silent);
    free(receiver);
}
