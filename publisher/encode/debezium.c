/* format: debezium, the change events of Debezium's PostgreSQL connector. */
#include "publisher/encode/envelope.h"

#include "runtime/json.h"
#include "runtime/text.h"
#include "schema/captured.h"

#include <ctype.h>

#define OPTIONAL PRESENCE_OPTIONAL

static const struct field_spec SOURCE[] = {{"version", &FORM_STRING},
                                           {"connector", &FORM_STRING},
                                           {"name", &FORM_STRING},
                                           {"ts_ms", &FORM_LONG},
                                           {"snapshot", &FORM_STRING, OPTIONAL},
                                           {"db", &FORM_STRING},
                                           {"sequence", &FORM_STRING, OPTIONAL},
                                           {"ts_us", &FORM_LONG, OPTIONAL},
                                           {"ts_ns", &FORM_LONG, OPTIONAL},
                                           {"schema", &FORM_STRING},
                                           {"table", &FORM_STRING},
                                           {"txId", &FORM_LONG, OPTIONAL},
                                           {"lsn", &FORM_LONG, OPTIONAL},
                                           {"xmin", &FORM_LONG, OPTIONAL},
                                           {"origin", &FORM_STRING, OPTIONAL},
                                           {"origin_lsn", &FORM_LONG, OPTIONAL}};
static const struct field_spec TRANSACTION[] = {
    {"id", &FORM_STRING}, {"total_order", &FORM_LONG}, {"data_collection_order", &FORM_LONG}};
static const struct field_spec ENDING[] = {{"op", &FORM_STRING},
                                           {"ts_ms", &FORM_LONG, OPTIONAL},
                                           {"ts_us", &FORM_LONG, OPTIONAL},
                                           {"ts_ns", &FORM_LONG, OPTIONAL}};

static void describe_key(const struct encoder *encoder, struct shape *shape)
{
    shape->key.type_name = "Key";
    for (size_t i = 0; i < shape->key_count; i++) {
        struct typed_column column = shape->columns[shape->key_columns[i]];
        column.not_null = true;
        columns_add(&shape->key, &column, DIALECT_DEBEZIUM, encoder->outbox->debezium.decimals)
            ->presence = PRESENCE_ALWAYS;
    }
    /* Debezium's topic router adds this, so that compaction keeps the tables' rows apart. */
    if (shape->key_count && captured_share_topics(encoder->outbox))
        node_add(&shape->key, slice_of("__dbz__physicalTableIdentifier"), &FORM_STRING,
                 PRESENCE_ALWAYS);
    node_number_columns(&shape->key);
}

static void describe_debezium(const struct encoder *encoder, struct shape *shape)
{
    struct node *envelope = &shape->value;
    envelope->type_name = "Envelope";
    envelope_describe_row(node_add(envelope, slice_of("before"), &FORM_RECORD, OPTIONAL), "Value",
                          encoder, shape);
    envelope_describe_row(node_add(envelope, slice_of("after"), &FORM_RECORD, OPTIONAL), "Value",
                          encoder, shape);
    struct node *source = node_add(envelope, slice_of("source"), &FORM_RECORD, PRESENCE_ALWAYS);
    source->type_name = "io.debezium.connector.postgresql.Source";
    node_add_all(source, SOURCE, COUNT_OF(SOURCE));
    struct node *transaction = node_add(envelope, slice_of("transaction"), &FORM_RECORD, OPTIONAL);
    transaction->type_name = "event.block";
    node_add_all(transaction, TRANSACTION, COUNT_OF(TRANSACTION));
    node_add_all(envelope, ENDING, COUNT_OF(ENDING));
    if (!encoder->outbox->key)
        describe_key(encoder, shape);
}

static void add_surrogates(struct buffer *out, const unsigned char utf8[4])
{
    unsigned code =
        ((utf8[0] & 7U) << 18 | (utf8[1] & 63U) << 12 | (utf8[2] & 63U) << 6 | (utf8[3] & 63U)) -
        0x10000;
    buffer_format(out, "\\u%04X\\u%04X", 0xd800 + (code >> 10), 0xdc00 + (code & 0x3ff));
}

/* A key's bytes choose its partition, so it is escaped exactly as by Kafka Connect: in capitals,
 * and with surrogates for the characters beyond 16 bits. */
static struct slice escape_as_connect(struct slice json, struct buffer *out)
{
    out->size = 0;
    for (size_t at = 0, digits = 0; at < json.size; at++) {
        const unsigned char *c = (const unsigned char *)json.data + at;
        if (*c >= 0xf0 && at + 3 < json.size) {
            add_surrogates(out, c);
            at += 3;
        } else if (*c == '\\' && at + 1 < json.size) {
            buffer_add(out, c, 2);
            digits = json.data[++at] == 'u' ? 4 : 0;
        } else {
            buffer_add_char(out, (char)(digits ? toupper(*c) : *c));
            digits -= digits > 0;
        }
    }
    return buffer_slice(out);
}

/* Gives the JSON of each of the key's columns in turn, from an entity id. */
struct key_parts {
    struct json_members several;
    struct slice only;
};

static struct key_parts key_parts(struct slice id, const struct shape *shape, struct buffer *space)
{
    if (shape->key_count > 1)
        return (struct key_parts){.several.rest = id};
    space->size = 0;
    if (strncmp(shape->columns[*shape->key_columns].type, "json", strlen("json")) == 0)
        buffer_add(space, id.data, id.size);
    else
        text_add_json(space, id);
    return (struct key_parts){.only = buffer_slice(space)};
}

static struct slice next_key_part(struct key_parts *parts)
{
    struct slice part = parts->only;
    return part.data || json_next_element(&parts->several, &part) ? part : (struct slice){0};
}

static struct slice table_identifier(const struct row *row, struct buffer *space)
{
    static const enum role PARTS[] = {ROLE_SOURCE_SCHEMA, ROLE_SOURCE_TABLE};
    space->size = 0;
    buffer_add_text(space, row->encoder->outbox->debezium.prefix);
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        buffer_add_char(space, '.');
        buffer_add(space, row_value(row, PARTS[i]).data, row_value(row, PARTS[i]).size);
    }
    return buffer_slice(space);
}

/* Leaves it in the draft's key_text. It is made of `values`, or without them of the other id. */
static bool write_key(const struct row *row, struct draft *draft, const struct slice *values)
{
    const struct encoding_type *encoding = values ? row->encoder->encoding : &ENCODING_TYPE_JSON;
    struct slice id = row_value(row, ROLE_OTHER_ID);
    const struct shape *shape = draft->shape;
    struct key_parts parts = values ? (struct key_parts){0} : key_parts(id, shape, &draft->state);
    struct writer writer = {0};
    draft->key_text.size = 0;
    writer_start(&writer, encoding, &shape->key, &draft->key_text);
    writer_open(&writer);
    for (size_t i = 0; i < shape->key_count && !writer.refusal; i++)
        values_write(&writer, values ? values[shape->key_columns[i]] : next_key_part(&parts),
                     &draft->space);
    if (writer.refusal)
        return flaw_set(&draft->flaw, "bad_value", "its key has %s, which cannot be written as %s",
                        writer.refusal, encoding->name);
    if (shape->key.count > shape->key_count)
        writer_text(&writer, table_identifier(row, &draft->scratch));
    writer_close(&writer);
    return true;
}

/* A repair knows only the id of a row that is gone. */
static void fill_in_key(const struct entity *entity, struct slice *values, struct draft *draft)
{
    const struct shape *shape = draft->shape;
    if (shape->key_count == 0 || values[*shape->key_columns].data)
        return;
    struct key_parts parts = key_parts(entity->id, shape, &draft->state);
    for (size_t i = 0; i < shape->key_count; i++)
        values[shape->key_columns[i]] = next_key_part(&parts);
}

static bool write_row(const struct entity *entity, const struct row *row, struct draft *draft)
{
    struct slice *values = envelope_split_state(row, draft, ROLE_WHOLE_STATE);
    if (!values)
        return false;
    fill_in_key(entity, values, draft);
    if (!envelope_write_values(draft, values))
        return false;
    if (draft->shape->key.count == 0)
        return true;
    if (!write_key(row, draft, values))
        return false;
    draft->key = buffer_slice(&draft->key_text);
    if (row->encoder->encoding == &ENCODING_TYPE_JSON)
        draft->key = escape_as_connect(draft->key, &draft->escaped_key);
    return true;
}

static void write_finer_times(struct writer *writer, int64_t microseconds)
{
    int64_t nanoseconds;
    writer_integer(writer, microseconds);
    if (__builtin_mul_overflow(microseconds, 1000, &nanoseconds))
        writer_null(writer);
    else
        writer_integer(writer, nanoseconds);
}

static bool is_snapshot(const struct row *row)
{
    struct slice flag = row_value(row, ROLE_SNAPSHOT);
    return flag.data && *flag.data;
}

static void write_source(const struct entity *entity, const struct row *row, struct writer *writer)
{
    writer_open(writer);
    writer_text(writer, slice_of("pgcrier-" PGCRIER_VERSION));
    writer_text(writer, slice_of("postgresql"));
    writer_text(writer, slice_of(row->encoder->outbox->debezium.prefix));
    writer_integer(writer, entity->microseconds / 1000);
    writer_text(writer, slice_of(is_snapshot(row) ? "true" : "false"));
    writer_text(writer, row_value(row, ROLE_DATABASE));
    writer_null(writer);
    write_finer_times(writer, entity->microseconds);
    writer_text(writer, row_value(row, ROLE_SOURCE_SCHEMA));
    writer_text(writer, row_value(row, ROLE_SOURCE_TABLE));
    /* Debezium has the 32 bits that the log has. */
    struct slice transaction = row_value(row, ROLE_TRANSACTION);
    if (transaction.data)
        writer_integer(writer, (uint32_t)pg_decode_integer(transaction));
    /* The rest only a replication slot can tell. */
    while (writer->level->index < COUNT_OF(SOURCE))
        writer_null(writer);
    writer_close(writer);
}

static bool write_fields(const struct entity *entity, const struct row *row, struct draft *draft)
{
    static const char *const OPERATIONS[] = {"c", "u", "d"};
    struct writer *writer = &draft->writer;
    bool deleted = entity->change == CHANGE_DELETED;
    writer_open(writer);
    if ((!deleted && !envelope_write_state(row, draft, ROLE_OLD_STATE)) ||
        !write_row(entity, row, draft))
        return false;
    if (deleted)
        writer_null(writer);
    write_source(entity, row, writer);
    writer_null(writer);
    writer_text(writer, slice_of(is_snapshot(row) ? "r" : OPERATIONS[entity->change]));
    writer_integer(writer, entity->microseconds / 1000);
    write_finer_times(writer, entity->microseconds);
    writer_close(writer);
    return true;
}

/* When a key changes, the delete names the new one, and the create the old one. */
static bool add_other_key(const struct entity *entity, const struct row *row, struct draft *draft)
{
    if (!row_value(row, ROLE_OTHER_ID).data || draft->shape->key.count == 0)
        return true;
    if (!write_key(row, draft, NULL))
        return false;
    draft_header(draft,
                 entity->change == CHANGE_DELETED ? "__debezium.newkey" : "__debezium.oldkey",
                 buffer_slice(&draft->key_text));
    return true;
}

static bool write_debezium(const struct row *row, struct draft *draft)
{
    struct entity entity;
    if (!envelope_begin(&entity, row, draft))
        return false;
    if (draft->shape->key_count == 0 || !row_value(row, ROLE_SOURCE_TABLE).data)
        return flaw_set(&draft->flaw, "bad_row",
                        "it was not captured for format debezium, so its key and source are not "
                        "known; send it in its own format, or discard it and run verify --repair");
    return add_other_key(&entity, row, draft) && envelope_write(&entity, row, draft, write_fields);
}

const struct format_type FORMAT_TYPE_DEBEZIUM = {.write = write_debezium,
                                                 .describe = describe_debezium};
