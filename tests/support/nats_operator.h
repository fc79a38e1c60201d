/* An operator of NATS, with one account that has JetStream, as the tool nsc would set them up. */
#pragma once

struct nats_operator {
    const char *settings;    /* For a server that trusts it. */
    const char *credentials; /* The text of a .creds file for a user of the account. */
    const char *seed;        /* That user's. */
};

struct nats_operator nats_operator_make(void);
