#include "publisher/sink/webhook/signer.h"

#include "runtime/invariant.h"
#include "runtime/text.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#define PREFIX "whsec_"
#define SPACE " \t\r\n"
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define LEAST_KEY 24
#define MOST_KEY 64
#define MOST_SECRETS 8

struct signer {
    EVP_MAC_CTX *keys[MOST_SECRETS];
    size_t count;
};

/* NULL if it is malformed. The padding may be missing. */
static EVP_MAC_CTX *make_key(const char *secret, size_t size)
{
    size_t skipped = strncmp(secret, PREFIX, strlen(PREFIX)) == 0 ? strlen(PREFIX) : 0;
    size_t digits = strspn(secret + skipped, BASE64);
    size_t padding = strspn(secret + skipped + digits, "=");
    size_t key_size = digits * 3 / 4;
    if (skipped + digits + padding != size || digits % 4 == 1 || key_size < LEAST_KEY ||
        key_size > MOST_KEY)
        return NULL;
    unsigned char text[2 * MOST_KEY];
    unsigned char key[2 * MOST_KEY];
    memset(text, 'A', sizeof text);
    memcpy(text, secret + skipped, digits); // NOLINT(bugprone-not-null-terminated-result)
    EVP_DecodeBlock(key, text, (int)((digits + 3) / 4 * 4));

    char digest[] = "SHA256";
    OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                               OSSL_PARAM_construct_end()};
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    EVP_MAC_CTX *context = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    bool made = context && EVP_MAC_init(context, key, key_size, parameters);
    INVARIANT(made);
    EVP_MAC_free(hmac);
    return context;
}

struct signer *signer_new(const char *secrets, struct error *error)
{
    struct signer *signer = memory_zeroed(1, sizeof *signer);
    const char *at = secrets + strspn(secrets, SPACE);
    while (*at && signer->count < MOST_SECRETS) {
        size_t size = strcspn(at, SPACE);
        if (!(signer->keys[signer->count] = make_key(at, size)))
            break;
        signer->count++;
        at += size + strspn(at + size, SPACE);
    }
    if (!*at && signer->count)
        return signer;
    if (signer->count == MOST_SECRETS)
        error_set(error, ERROR_SETTINGS, "it has more than %d secrets", MOST_SECRETS);
    else
        error_set(error, ERROR_SETTINGS,
                  "secret %zu in it is not " PREFIX " and the base64 of 24 to 64 bytes",
                  signer->count + 1);
    error_hint(error, "make one with: echo " PREFIX "$(openssl rand -base64 32)");
    signer_free(signer);
    return NULL;
}

void signer_free(struct signer *signer)
{
    for (size_t i = 0; signer && i < signer->count; i++)
        EVP_MAC_CTX_free(signer->keys[i]);
    free(signer);
}

void signer_sign(struct signer *signer, struct buffer *out, struct slice id, struct slice timestamp,
                 struct slice body)
{
    const struct slice parts[] = {id, {".", 1}, timestamp, {".", 1}, body};
    for (size_t i = 0; i < signer->count; i++) {
        unsigned char signature[EVP_MAX_MD_SIZE];
        size_t size = 0;
        bool fine = EVP_MAC_init(signer->keys[i], NULL, 0, NULL);
        for (const struct slice *part = parts; part < parts + COUNT_OF(parts); part++)
            fine = fine && EVP_MAC_update(signer->keys[i], (const void *)part->data, part->size);
        fine = fine && EVP_MAC_final(signer->keys[i], signature, &size, sizeof signature);
        INVARIANT(fine);
        buffer_add_text(out, i ? " v1," : "v1,");
        text_add_base64(out, (struct slice){(const char *)signature, size});
    }
}
