/* The layouts. All that sets one apart from the others is its row in layout.c. */
#pragma once

#include "schema/catalog.h"
#include "schema/outbox.h"

/* What orders the rows of a table that has no integer id of its own. A migration adds it. */
#define POSITION_COLUMN "pgcrier_position"

struct layout_spec {
    const char *purpose; /* for messages: "an outbox of layout entity" */
    /* How its rows are read. NULL if the user's settings say so; pgcrier then neither creates nor
     * alters the table. */
    const struct row_sql *row;
    /* Its rows are changes of entities, which a format turns into records. Otherwise each row has
     * its payload. */
    bool has_entities;
    /* Set if what is polled is a copy of the user's table, with this after its name. A trigger
     * fills the copy, and has applied the settings for topic, key and headers by then. */
    const char *copy_suffix;
    const char *payload_type;  /* NULL: as the settings say */
    const char *default_topic; /* NULL: the table's name */
    const char *distinction; /* a column that tells apart two rows that had the same id and time */
};

/* By enum layout; NULL ends them. */
extern const char *const LAYOUT_NAMES[];

const struct layout_spec *layout_of(const struct outbox_settings *outbox);
/* The layout's own SQL, or the user's. */
const struct row_sql *layout_row(const struct outbox_settings *outbox);
/* The column that custom.id names, if that is a uuid or text and so gives no order; else NULL. */
const struct catalog_column *layout_unordered_key(const struct outbox_settings *outbox,
                                                  const struct catalog_table *table);
/* The name of the column that gives the rows their order, for the caller to free. */
char *layout_id_column(const struct outbox_settings *outbox, const struct catalog_table *table);
/* Whether the outbox keeps its progress in receipts, given its table, which may not exist yet. */
bool layout_has_receipts(const struct outbox_settings *outbox, const struct catalog_table *table);
/* Whether the table itself says of some rows that they are not pending. */
bool layout_has_marks(const struct outbox_settings *outbox, const struct catalog_table *table);
/* Whether the settings alone show that publishing does not write to the table. */
bool layout_only_reads(const struct outbox_settings *outbox);
/* Whether the rows are somebody else's, so that not even discarding one deletes it. */
bool layout_leaves_rows(const struct outbox_settings *outbox);
