/* A nats-server as a far end, with a file stream for each topic. */
#include "support/nats_server.h"

#define MOST_TOPICS 128

struct server {
    struct process process;
    natsConnection *connection;
    jsCtx *streams;
    struct nats_door door;
    bool is_secure;
    uint64_t collected[MOST_TOPICS];
    int capacities[MOST_TOPICS];
};

void nats_check(natsStatus status)
{
    require(status == NATS_OK, "NATS: %s: %s", natsStatus_GetText(status), nats_GetLastError(NULL));
}

natsConnection *nats_server_connect(const struct far_end *end)
{
    natsConnection *connection = NULL;
    natsOptions *options;
    nats_check(natsOptions_Create(&options));
    const struct server *server = end->state;
    natsOptions_SetURL(options, text("nats://127.0.0.1:%d", end->port));
    if (server->door.credentials_file)
        natsOptions_SetUserCredentialsFromFiles(options, server->door.credentials_file, NULL);
    else if (server->door.token)
        natsOptions_SetToken(options, server->door.token);
    else
        natsOptions_SetUserInfo(options, "admin", "admin");
    if (server->is_secure) {
        natsOptions_LoadCertificatesChain(options, end->certificate.client_file,
                                          end->certificate.client_key);
        natsOptions_SetSecure(options, true);
        natsOptions_SkipServerVerification(options, true);
    }
    await(natsConnection_Connect(&connection, options) == NATS_OK);
    natsOptions_Destroy(options);
    return connection;
}

static void start(struct far_end *end)
{
    struct server *server = end->state;
    const char *path = text("%s/nats.conf", end->folder);
    const char *tls =
        text("tls {cert_file: '%s', key_file: '%s', ca_file: '%s', verify: true, timeout: 10}\n",
             end->certificate.file, end->certificate.key, end->certificate.file);
    file_write(path,
               text("listen: 127.0.0.1:%d\nmax_payload: %d\njetstream {store_dir: '%s'}\n%s%s",
                    end->port, NATS_MAX_MESSAGE, end->folder, server->is_secure ? tls : "",
                    server->door.settings));
    server->process =
        process_start(AS_ME, text("%s/nats", end->folder), text("nats-server -c %s", path));
    server->connection = nats_server_connect(end);
    nats_check(natsConnection_JetStream(&server->streams, server->connection, NULL));
}

static void stop(struct far_end *end)
{
    struct server *server = end->state;
    jsCtx_Destroy(server->streams);
    natsConnection_Destroy(server->connection);
    server->streams = NULL;
    server->connection = NULL;
    process_end(&server->process, SIGKILL);
}

static void demand_tls(struct far_end *end)
{
    stop(end);
    ((struct server *)end->state)->is_secure = true;
    start(end);
}

static void add_topic(struct far_end *end, const char *name, int capacity)
{
    struct server *server = end->state;
    require(end->topics.count < MOST_TOPICS, "too many topics");
    server->capacities[end->topics.count] = capacity;
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = text("s%zu", end->topics.count);
    config.Subjects = &name;
    config.SubjectsLen = 1;
    config.MaxMsgSize = FAR_END_MAX_SIZE;
    config.MaxMsgs = capacity ? capacity : -1;
    config.Discard = js_DiscardNew;
    nats_check(js_AddStream(NULL, server->streams, &config, NULL, NULL));
}

static void take(struct far_end *end, natsMsg *message)
{
    struct buffer headers = {0};
    const char **names = NULL;
    int count = 0;
    natsMsgHeader_Keys(message, &names, &count);
    for (int i = 0; i < count; i++) {
        const char *value = NULL;
        natsMsgHeader_Get(message, names[i], &value);
        arrival_add_header(&headers, slice_of(names[i]), slice_of(value));
    }
    *APPEND(end->arrivals, end->arrival_count) =
        arrival_of(slice_of(natsMsg_GetSubject(message)),
                   (struct slice){natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message)},
                   buffer_text(&headers));
    free((void *)names);
    buffer_free(&headers);
}

static void collect_stream(struct far_end *end, size_t index)
{
    struct server *server = end->state;
    const char *stream = text("s%zu", index);
    jsStreamInfo *info;
    nats_check(js_GetStreamInfo(&info, server->streams, stream, NULL, NULL));
    uint64_t last = info->State.LastSeq;
    jsStreamInfo_Destroy(info);
    if (last == server->collected[index])
        return;
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = stream;
    options.Ordered = true;
    options.Config.DeliverPolicy = js_DeliverByStartSequence;
    options.Config.OptStartSeq = server->collected[index] + 1;
    natsSubscription *subscription;
    nats_check(js_SubscribeSync(&subscription, server->streams, end->topics.items[index], NULL,
                                &options, NULL));
    for (; server->collected[index] < last; server->collected[index]++) {
        natsMsg *message;
        nats_check(natsSubscription_NextMsg(&message, subscription, PATIENCE_MS));
        take(end, message);
        natsMsg_Destroy(message);
    }
    natsSubscription_Destroy(subscription);
    if (server->capacities[index])
        nats_check(js_PurgeStream(
            server->streams, stream,
            &(jsOptions){.Wait = PATIENCE_MS, .Stream.Purge.Sequence = last + 1}, NULL));
}

static void collect(struct far_end *end)
{
    for (size_t i = 0; i < end->topics.count; i++)
        collect_stream(end, i);
}

static const char *settings(const struct far_access *access)
{
    return text(
        "sink: nats\nnats.url: '%s://%s:%d'\nnats.user: alice\nnats.password_file: '%s'\n%s",
        access->ca_file ? "tls" : "nats", access->host, access->port, access->password_file,
        far_access_tls_settings(access, "nats"));
}

struct far_end *far_nats_behind(const char *folder, const struct nats_door *door)
{
    static const struct far_end_type TYPE = {"nats",    start,   stop,     stop,
                                             add_topic, collect, settings, demand_tls};
    struct far_end *end = far_end_new(&TYPE, folder, sizeof(struct server));
    ((struct server *)end->state)->door = *door;
    end->tls_port = end->port;
    end->certificate = certificate_make_mutual(end->folder, "server");
    start(end);
    return end;
}

struct far_end *far_nats(const char *folder)
{
    static const struct nats_door PASSWORDS = {
        "authorization {timeout: 10, users: [{user: admin, password: admin},\n"
        " {user: alice, password: '" FAR_END_PASSWORD "',\n"
        "  permissions: {publish: {deny: '*" NATS_DENIED "'}}}]}\n"};
    return far_nats_behind(folder, &PASSWORDS);
}
