/* An outbox as a fresh migration would make it, and reads of it, without a server. */
#pragma once

#include "cli/settings/load.h"
#include "publisher/encode/encoder.h"

struct fixture {
    struct settings settings;
    struct mapping mapping;
    struct encoder encoder;
    PGresult *rows;
};

/* `flags` stand between spaces. Every state column is text. It has one row, of nulls. */
void fixture_open(struct fixture *fixture, const char *flags);
/* Sets the row's field of that role, if there is one, in its binary form. */
void fixture_set(struct fixture *fixture, enum role role, struct slice value);
void fixture_close(struct fixture *fixture);

/* Loads settings from flags between spaces. */
void fixture_load(struct settings *settings, const char *flags, char **environment,
                  struct list *problems);
