#include "support/nats_operator.h"

#include "runtime/text.h"
#include "support/test.h"

#include <openssl/evp.h>

#define KEY_SIZE 32
#define UNLIMITED "\"subs\": -1, \"data\": -1, \"payload\": -1"

struct nkey {
    EVP_PKEY *pair;
    const char *name, *seed;
};

/* In base32, with a CRC-16 after the bytes, for which they must have room. */
static const char *spell(unsigned char *bytes, size_t size)
{
    unsigned crc = 0;
    for (size_t i = 0; i < 8 * size; i++)
        crc = crc << 1 ^ ((crc >> 15 ^ (unsigned)bytes[i / 8] >> (7 - i % 8)) & 1 ? 0x1021 : 0);
    bytes[size++] = (unsigned char)crc;
    bytes[size++] = (unsigned char)(crc >> 8);
    struct buffer out = {0};
    for (size_t at = 0; at < 8 * size; at += 5) {
        unsigned digit = 0;
        for (size_t i = at; i < at + 5; i++)
            digit = digit << 1 | (i < 8 * size ? (unsigned)bytes[i / 8] >> (7 - i % 8) & 1 : 0);
        buffer_add_char(&out, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[digit]);
    }
    return keep(buffer_take(&out));
}

/* Its name starts with the letter of its role, and its seed with S and that letter. */
static struct nkey make_key(char role)
{
    EVP_PKEY *pair = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    int digit = role - 'A';
    unsigned char name[KEY_SIZE + 3] = {(unsigned char)(digit << 3)};
    unsigned char seed[KEY_SIZE + 4] = {(unsigned char)(('S' - 'A') << 3 | digit >> 2),
                                        (unsigned char)(digit << 6)};
    require(EVP_PKEY_get_raw_public_key(pair, name + 1, &(size_t){KEY_SIZE}) &&
                EVP_PKEY_get_raw_private_key(pair, seed + 2, &(size_t){KEY_SIZE}),
            "cannot make a key");
    return (struct nkey){pair, spell(name, KEY_SIZE + 1), spell(seed, KEY_SIZE + 2)};
}

static const char *base64url(struct slice bytes)
{
    struct buffer out = {0};
    text_add_base64(&out, bytes);
    return replace_all(replace_all(replace_all(keep(buffer_take(&out)), "=", ""), "+", "-"), "/",
                       "_");
}

static const char *issue(const struct nkey *issuer, const struct nkey *subject, const char *type,
                         const char *rights)
{
    const char *claims = text("{\"iat\": 1, \"iss\": \"%s\", \"sub\": \"%s\", \"nats\": {%s%s"
                              "\"type\": \"%s\", \"version\": 2}}",
                              issuer->name, subject->name, rights, *rights ? ", " : "", type);
    const char *token =
        text("%s.%s", base64url(slice_of("{\"typ\":\"JWT\",\"alg\":\"ed25519-nkey\"}")),
             base64url(slice_of(claims)));
    unsigned char signature[2 * KEY_SIZE];
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    require(EVP_DigestSignInit(context, NULL, NULL, NULL, issuer->pair) &&
                EVP_DigestSign(context, signature, &(size_t){sizeof signature},
                               (const unsigned char *)token, strlen(token)),
            "cannot sign");
    EVP_MD_CTX_free(context);
    return text("%s.%s", token,
                base64url((struct slice){(const char *)signature, sizeof signature}));
}

struct nats_operator nats_operator_make(void)
{
    enum { OPERATOR, SYSTEM, ACCOUNT, USER };
    struct nkey keys[] = {make_key('O'), make_key('A'), make_key('A'), make_key('U')};
    const struct nkey *root = &keys[OPERATOR];
    struct nats_operator made = {
        .settings = text("operator: '%s'\nsystem_account: %s\nresolver: MEMORY\n"
                         "resolver_preload: {%s: '%s', %s: '%s'}\nauthorization {timeout: 10}\n",
                         issue(root, root, "operator", ""), keys[SYSTEM].name, keys[SYSTEM].name,
                         issue(root, &keys[SYSTEM], "account",
                               "\"limits\": {" UNLIMITED ", \"imports\": -1, \"exports\": -1}"),
                         keys[ACCOUNT].name,
                         issue(root, &keys[ACCOUNT], "account",
                               "\"limits\": {" UNLIMITED ", \"imports\": -1, \"exports\": -1, "
                               "\"conn\": -1, \"mem_storage\": -1, \"disk_storage\": -1, "
                               "\"streams\": -1, \"consumer\": -1}")),
        .credentials = text("-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n"
                            "************************* IMPORTANT *************************\n\n"
                            "-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n",
                            issue(&keys[ACCOUNT], &keys[USER], "user", UNLIMITED), keys[USER].seed),
        .seed = keys[USER].seed};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        EVP_PKEY_free(keys[i].pair);
    return made;
}
