/* The library can read such a file too, but finds nothing in one whose lines end in CRLF. */
#include "publisher/sink/nats/credentials.h"

#include "runtime/secret.h"

#define SPACE " \t\r\n"
#define SEED_SIZE 58

bool nats_credentials_read(struct nats_credentials *credentials, const char *file, struct log *log,
                           struct error *error)
{
    char *content = secret_read(file, log, error);
    if (!content)
        return false;
    for (char *rest = content, *word; (word = strsep(&rest, SPACE));) {
        if (!credentials->jwt && strncmp(word, "eyJ", strlen("eyJ")) == 0)
            credentials->jwt = memory_text(word);
        if (!credentials->seed && strlen(word) == SEED_SIZE && strncmp(word, "SU", 2) == 0)
            credentials->seed = memory_text(word);
    }
    free(content);
    if (credentials->jwt && credentials->seed)
        return true;
    error_set(error, ERROR_FATAL, "%s holds no user's %s", file, credentials->jwt ? "seed" : "JWT");
    return error_hint(error, "nats.credentials_file is what `nsc generate creds` writes");
}

static natsStatus give_jwt(char **jwt, char **complaint, void *data)
{
    (void)complaint;
    *jwt = memory_text(((const struct nats_credentials *)data)->jwt);
    return NATS_OK;
}

static natsStatus sign(char **complaint, unsigned char **signature, int *size, const char *nonce,
                       void *data)
{
    const char *seed = ((const struct nats_credentials *)data)->seed;
    natsStatus status = nats_Sign(seed, nonce ? nonce : "", signature, size);
    if (status != NATS_OK)
        *complaint = memory_text(nonce ? "the seed in nats.credentials_file is damaged"
                                       : "the server does not take nats.credentials_file");
    return status;
}

natsStatus nats_credentials_use(struct nats_credentials *credentials, natsOptions *options)
{
    return natsOptions_SetUserCredentialsCallbacks(options, give_jwt, credentials, sign,
                                                   credentials);
}

void nats_credentials_free(struct nats_credentials *credentials)
{
    free(credentials->jwt);
    free(credentials->seed);
}
