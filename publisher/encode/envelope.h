/* What the entity formats share to write their envelopes in any encoding. Pure logic.
 *
 * A format describes its envelope once for each shape. For each row it calls envelope_begin(), adds
 * its headers, and has envelope_write() call it back to write the fields. */
#pragma once

#include "publisher/encode/entity.h"

/* Chooses the encoder's format and encoding. The encoder must stay where it is from then on. */
void envelope_equip(struct encoder *encoder, const struct format_type *format);

/* Makes the node a record of the shape's columns. */
void envelope_describe_row(struct node *node, const char *type_name, const struct encoder *encoder,
                           const struct shape *shape);

/* These are false once they have set the draft's flaw. */

bool envelope_begin(struct entity *entity, const struct row *row, struct draft *draft);
typedef bool envelope_body_fn(const struct entity *entity, const struct row *row,
                              struct draft *draft);
bool envelope_write(const struct entity *entity, const struct row *row, struct draft *draft,
                    envelope_body_fn *body);

/* Writes the next field: ROLE_WHOLE_STATE, or ROLE_OLD_STATE, which may be null. */
bool envelope_write_state(const struct row *row, struct draft *draft, enum role role);
/* The same in two steps, for an encoder that is typed. The first gives the JSON of each of the
 * shape's columns, until it is called again; or NULL after a flaw. */
struct slice *envelope_split_state(const struct row *row, struct draft *draft, enum role role);
bool envelope_write_values(struct draft *draft, const struct slice *values);

void envelope_write_uuid(struct draft *draft, const char *uuid);
void envelope_write_time(struct draft *draft, const struct entity *entity);
