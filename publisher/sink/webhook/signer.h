/* Signatures as Standard Webhooks 1.0 defines them. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"

struct signer;

/* `secrets` has one or more, with white space between them. NULL if one is malformed. */
struct signer *signer_new(const char *secrets, struct error *error);
/* NULL is allowed. */
void signer_free(struct signer *signer);
/* Adds the value of webhook-signature, which has a signature for each secret. */
void signer_sign(struct signer *signer, struct buffer *out, struct slice id, struct slice timestamp,
                 struct slice body);
