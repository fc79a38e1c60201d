/* From a column's value, as to_json() gives it, to what its node holds. Pure logic. */
#pragma once

#include "publisher/encode/typed/writer.h"

/* Space to work in. A zeroed one is ready. */
struct workspace {
    struct buffer text;
    struct buffer money;
    struct buffer converted;
};

/* For a node that is no record or array, from PostgreSQL's text. The datum may point into the text
 * or the workspace. False if the node cannot hold the value. */
bool values_convert(const struct node *node, struct slice text, struct workspace *space,
                    struct datum *datum);
/* Writes the next field from its JSON, of which none is a null. What cannot be written becomes the
 * writer's refusal. */
void values_write(struct writer *writer, struct slice json, struct workspace *space);
void workspace_free(struct workspace *space);
