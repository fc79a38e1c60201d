/* Every layout but entity: the payload as it is, with the row's own headers. */
#include "publisher/encode/format.h"

#include "runtime/codec.h"
#include "runtime/json.h"

/* A string gives its text, null a header without a value, and anything else its JSON. */
static bool add_header(const struct row *row, struct draft *draft, struct slice name,
                       struct slice value)
{
    struct buffer *scratch = &draft->scratch;
    scratch->size = 0;
    if (!json_add_unquoted(scratch, name))
        return false;
    size_t name_size = scratch->size;
    if (*value.data == '"') {
        if (!json_add_unquoted(scratch, value))
            return false;
        value = (struct slice){scratch->data + name_size, scratch->size - name_size};
    } else if (slice_is(value, "null")) {
        value = (struct slice){0};
    }
    name = (struct slice){scratch->data, name_size};
    bool compressed = row->encoder->compression != COMPRESSION_NONE && draft->value.data;
    if (!slice_is(name, "event_id") && !slice_is(name, "sequence") &&
        !(compressed && slice_is(name, "content-encoding")))
        record_add_header(&draft->headers, name, value);
    return true;
}

static bool write_event(const struct row *row, struct draft *draft)
{
    draft->value = row_value(row, ROLE_PAYLOAD);
    struct json_members members = {.rest = row_value(row, ROLE_HEADERS)};
    if (!members.rest.data || slice_is(members.rest, "null"))
        return true;
    bool valid = true;
    for (struct slice name, value; valid && json_next_member(&members, &name, &value);)
        valid = add_header(row, draft, name, value);
    return (valid && !members.malformed) ||
           flaw_set(&draft->flaw, "bad_headers",
                    "headers is not a JSON object such as {\"name\": \"value\"}");
}

const struct format_type FORMAT_TYPE_EVENTS = {.write = write_event};
