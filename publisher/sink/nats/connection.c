#include "publisher/sink/nats/connection.h"

#include "publisher/sink/nats/credentials.h"
#include "runtime/json.h"
#include "runtime/secret.h"

#define PINGS_UNANSWERED 2

struct slice nats_member(struct slice object, const char *quoted_name)
{
    struct json_members members = {.rest = object};
    for (struct slice name, value; json_next_member(&members, &name, &value);)
        if (slice_is(name, quoted_name))
            return value;
    return (struct slice){0};
}

/* The library's text starts with a place in its source. */
char *nats_explain(natsStatus status)
{
    natsStatus last;
    const char *text = nats_GetLastError(&last);
    if (!text || last != status)
        return memory_text(natsStatus_GetText(status));
    const char *place = *text == '(' ? strstr(text, "): ") : NULL;
    return memory_text(place ? place + strlen("): ") : text);
}

static natsStatus set_servers(natsOptions *options, const char *urls)
{
    struct list servers = {0};
    bool secure = false;
    for (const char *at = urls; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        *APPEND(servers.items, servers.count) = memory_copy(at, strcspn(at, ", "));
        secure = secure || strncasecmp(at, "tls://", strlen("tls://")) == 0;
    }
    natsStatus status =
        natsOptions_SetServers(options, (const char **)servers.items, (int)servers.count);
    list_free(&servers);
    return status == NATS_OK && secure ? natsOptions_SetSecure(options, true) : status;
}

static natsStatus set_tls(natsOptions *options, const struct endpoint_settings *endpoint)
{
    if (!endpoint->ca_file && !endpoint->cert_file)
        return NATS_OK;
    natsStatus status = natsOptions_SetSecure(options, true);
    if (status == NATS_OK && endpoint->ca_file)
        status = natsOptions_LoadCATrustedCertificates(options, endpoint->ca_file);
    if (status == NATS_OK && endpoint->cert_file)
        status = natsOptions_LoadCertificatesChain(options, endpoint->cert_file,
                                                   endpoint->key_file ? endpoint->key_file
                                                                      : endpoint->cert_file);
    return status;
}

static natsStatus set_login(natsOptions *options, const struct endpoint_settings *endpoint,
                            const char *secret, struct nats_credentials *credentials)
{
    if (endpoint->credentials_file)
        return nats_credentials_use(credentials, options);
    if (endpoint->token_file)
        return natsOptions_SetToken(options, secret);
    return endpoint->user ? natsOptions_SetUserInfo(options, endpoint->user, secret) : NATS_OK;
}

static void set_habits(natsOptions *options, const struct nats_events *events)
{
    natsOptions_SetName(options, "pgcrier");
    natsOptions_SetAllowReconnect(options, false);
    natsOptions_SetTimeout(options, NATS_PATIENCE_MS);
    natsOptions_SetWriteDeadline(options, 2 * NATS_PATIENCE_MS);
    natsOptions_SetPingInterval(options, NATS_PATIENCE_MS);
    natsOptions_SetMaxPingsOut(options, PINGS_UNANSWERED);
    if (!events)
        return;
    natsOptions_SetErrorHandler(options, events->complained, events->data);
    natsOptions_SetClosedCB(options, events->closed, events->data);
}

static void blame(natsStatus status, struct error *error)
{
    bool is_login = status == NATS_CONNECTION_AUTH_FAILED || status == NATS_NOT_PERMITTED;
    bool is_tls = status == NATS_SSL_ERROR || status == NATS_SECURE_CONNECTION_WANTED ||
                  status == NATS_SECURE_CONNECTION_REQUIRED;
    char *why = nats_explain(status);
    error_set(error, is_login || is_tls ? ERROR_FATAL : ERROR_CONNECTION, "%s: %s",
              is_login ? "NATS has refused the login"
              : is_tls ? "TLS with NATS has failed"
                       : "cannot connect to NATS",
              why);
    free(why);
    if (is_login)
        error_hint(error, "check nats.credentials_file, or the user and password, or the token");
    if (status == NATS_SECURE_CONNECTION_WANTED)
        error_hint(error, "have the server require TLS, or use nats:// without nats.ca_file");
    else if (is_tls)
        error_hint(error, "set nats.ca_file to the authority that signed the server's certificate, "
                          "and use a host name that the certificate has");
    else if (!is_login && status != NATS_NO_SERVER && status != NATS_TIMEOUT)
        error_hint(error, "if the server demands a client certificate, check nats.cert_file");
}

static natsConnection *connect_with(const struct endpoint_settings *endpoint, const char *secret,
                                    struct nats_credentials *credentials,
                                    const struct nats_events *events, struct error *error)
{
    natsOptions *options = NULL;
    natsConnection *connection = NULL;
    natsStatus status = natsOptions_Create(&options);
    status = status == NATS_OK ? set_servers(options, endpoint->url) : status;
    status = status == NATS_OK ? set_tls(options, endpoint) : status;
    status = status == NATS_OK ? set_login(options, endpoint, secret, credentials) : status;
    if (status == NATS_OK) {
        set_habits(options, events);
        status = natsConnection_Connect(&connection, options);
        if (status != NATS_OK)
            blame(status, error);
    } else {
        char *why = nats_explain(status);
        error_set(error, ERROR_FATAL, "the settings for NATS will not do: %s", why);
        free(why);
    }
    natsOptions_Destroy(options);
    return connection;
}

natsConnection *nats_connect(const struct endpoint_settings *endpoint, struct log *log,
                             const struct nats_events *events, struct error *error)
{
    const char *file = endpoint->token_file ? endpoint->token_file : endpoint->password_file;
    char *secret = NULL;
    struct nats_credentials credentials = {0};
    bool has_login =
        endpoint->credentials_file
            ? nats_credentials_read(&credentials, endpoint->credentials_file, log, error)
            : !file || (secret = secret_read(file, log, error));
    natsConnection *connection =
        has_login ? connect_with(endpoint, secret, &credentials, events, error) : NULL;
    nats_credentials_free(&credentials);
    free(secret);
    return connection;
}

/* The library's text is not under its lock, and a later complaint may be overwriting it. Its buffer
 * has 256 bytes and always ends in a NUL, so the worst outcome is a muddled copy. */
natsStatus nats_read_complaint(natsConnection *connection, char *text, size_t room)
{
    const char *last = NULL;
    natsStatus status = natsConnection_GetLastError(connection, &last);
    snprintf(text, room, "%.255s", status != NATS_OK && last ? last : "");
    return status;
}
