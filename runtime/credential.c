#include "runtime/credential.h"

#include "runtime/json.h"
#include "runtime/secret.h"
#include "runtime/shell.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#define UNKNOWN_LIFE_S 60
#define LONGEST_LIFE_S 3600
/* After a run, so that failing logins and a failing command do not set off one run after another.
 */
#define PAUSE_MS 1000

struct credential {
    const char *setting;
    const char *command;
    uint64_t timeout_ms;
    atomic_bool doubted;
    pthread_mutex_t mutex; /* It guards the rest, and is held while the command runs. */
    char *secret;
    uint64_t renew_at, expires_at, paused_until;
    struct error failure; /* Of the last run. */
};

struct credential *credential_new(const char *setting, const char *command, uint64_t timeout_ms)
{
    if (!command)
        return NULL;
    struct credential *credential = memory_zeroed(1, sizeof *credential);
    credential->setting = setting;
    credential->command = command;
    credential->timeout_ms = timeout_ms;
    pthread_mutex_init(&credential->mutex, NULL);
    return credential;
}

/* Decodes base64url, up to the first other character. */
static void add_decoded(struct buffer *out, const char *text)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    uint32_t bits = 0;
    unsigned count = 0;
    for (const char *digit; *text && (digit = strchr(DIGITS, *text)); text++) {
        bits = bits << 6 | (uint32_t)(digit - DIGITS);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buffer_add_char(out, (char)(bits >> count & 0xff));
        }
    }
}

uint64_t credential_life_ms(const char *secret, int64_t now_s)
{
    const char *dot = strchr(secret, '.');
    struct buffer claims = {0};
    add_decoded(&claims, dot ? dot + 1 : "");
    struct json_members members = {.rest = slice_of(buffer_text(&claims))};
    double life_s = 0;
    for (struct slice name, value; json_next_member(&members, &name, &value);)
        if (slice_is(name, "\"exp\""))
            life_s = strtod(value.data, NULL) - (double)now_s;
    buffer_free(&claims);
    /* One that seems to have expired is the server's to judge, since our clock may be wrong. */
    life_s = life_s > 0 ? life_s : UNKNOWN_LIFE_S;
    return (uint64_t)(1000 * (life_s < LONGEST_LIFE_S ? life_s : LONGEST_LIFE_S));
}

static char *run(const struct credential *credential, struct error *error)
{
    struct buffer output = {0};
    char *secret = NULL;
    if (shell_read(credential->command, credential->timeout_ms, SECRET_MAX_SIZE, &output, error)) {
        struct slice line = secret_trim(buffer_slice(&output));
        if (line.size == 0)
            error_set(error, ERROR_CONNECTION, "it printed nothing");
        else if (json_has_control(line))
            error_set(error, ERROR_CONNECTION, "it printed something other than one line of text");
        else
            secret = memory_copy(line.data, line.size);
    }
    buffer_free(&output);
    if (!secret) {
        error_wrap(error, "%s has failed", credential->setting);
        error_hint(error, "its output is never shown, so run it by hand, as the same user");
    }
    return secret;
}

static void renew(struct credential *credential, struct log *log)
{
    struct error failure = {0};
    char *secret = run(credential, &failure);
    uint64_t now = shell_now();
    if (secret) {
        log_hide(log, secret);
        uint64_t life_ms = credential_life_ms(secret, time(NULL));
        free(credential->secret);
        credential->secret = secret;
        credential->renew_at = now + life_ms / 2;
        credential->expires_at = now + life_ms;
        credential->doubted = false;
    } else if (!credential->failure.class && !credential->doubted && now < credential->expires_at) {
        log_write(log, LOG_LEVEL_WARNING, "login", "%s; its last output serves until it expires",
                  failure.message);
    }
    credential->failure = failure;
    credential->paused_until = now + PAUSE_MS;
}

char *credential_get(struct credential *credential, struct log *log, uint64_t *left_ms,
                     struct error *error)
{
    pthread_mutex_lock(&credential->mutex);
    uint64_t now = shell_now();
    if (now >= credential->paused_until && (now >= credential->renew_at || credential->doubted))
        renew(credential, log);
    now = shell_now();
    *left_ms = credential->expires_at > now + PAUSE_MS ? credential->expires_at - now : PAUSE_MS;
    char *secret = NULL;
    if (credential->failure.class && (credential->doubted || now >= credential->expires_at))
        *error = credential->failure;
    else
        secret = memory_text(credential->secret);
    pthread_mutex_unlock(&credential->mutex);
    return secret;
}

void credential_doubt(struct credential *credential)
{
    if (credential)
        credential->doubted = true;
}

void credential_free(struct credential *credential)
{
    if (!credential)
        return;
    pthread_mutex_destroy(&credential->mutex);
    free(credential->secret);
    free(credential);
}
