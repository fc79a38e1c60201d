/* A short-lived password or token that a user's command prints. All connections share it, so the
 * command runs once for many. Any thread may call. */
#pragma once

#include "runtime/log.h"

struct credential;

/* Both texts must outlive it. `setting` names it in messages. NULL if `command` is. */
struct credential *credential_new(const char *setting, const char *command, uint64_t timeout_ms);
/* The secret, for the caller to free, and in `left_ms` how long it lasts. The log hides it. This
 * blocks while the command runs, as it does once half of a secret's life has passed. If that fails,
 * the old one serves for the rest of its life, and then the result is NULL. */
char *credential_get(struct credential *credential, struct log *log, uint64_t *left_ms,
                     struct error *error);
/* A server has refused the secret, so the command should run again. It does not block. */
void credential_doubt(struct credential *credential);
void credential_free(struct credential *credential);

/* How long a secret lasts that is new at `now_s`, in seconds since 1970: until the `exp` of a JSON
 * Web Token, but an hour at most. Any other is taken to last a minute. */
uint64_t credential_life_ms(const char *secret, int64_t now_s);
