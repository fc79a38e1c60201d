/* What the entity formats share. Pure logic. */
#pragma once

#include "publisher/encode/format.h"

enum change { CHANGE_CREATED, CHANGE_UPDATED, CHANGE_DELETED };

extern const char *const CHANGE_NAMES[];         /* Created, Updated, Deleted */
extern const char *const CHANGE_RAYTREE_NAMES[]; /* Insert, Update, Delete */

#define ENTITY_TIME_SIZE 26

struct entity {
    struct slice id;
    struct slice type;
    enum change change;
    int64_t version;
    int64_t microseconds;
    char time[ENTITY_TIME_SIZE]; /* UTC, with six digits of fraction and no zone */
    const char *correlation_id;  /* 16 bytes */
};

bool entity_read(struct entity *entity, const struct row *row, struct draft *draft);
/* Adds the row's state_ columns as a JSON object. */
void entity_add_columns(const struct row *row, struct buffer *out);
/* Adds the JSON object of that role to the draft's text, or else the state_ columns. */
bool entity_add_state(const struct row *row, struct draft *draft, enum role role);
/* Adds the header that tells a mirror the state's types. The draft's text must still be empty. */
bool entity_add_types(const struct row *row, struct draft *draft);

/* Reads a record whose headers name the type and the change, and whose value has the state and,
 * under that name, the id. */
bool entity_read_record(const struct published *record, const char *quoted_id_name,
                        struct entity_event *event);
/* Reads a record of an encoder that is typed, by its headers. The state is its digest. */
bool entity_read_headers(const struct published *record, struct entity_event *event);

/* Adds a state column's name in events, in quotes. */
void entity_add_name(const struct encoder *encoder, struct buffer *out, struct slice column);
