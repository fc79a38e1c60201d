#include "publisher/encode/encoder.h"

#include "publisher/encode/entity.h"
#include "runtime/codec.h"
#include "runtime/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

/* How much larger than a record a row may be if it is going to be compressed. */
#define HOPED_RATIO 8
/* From this size on, it is better to keep the rows than to copy their payloads. */
#define LARGE_ROW 1024
#define MAX_ROW ((size_t)1 << 29)

/* One thread's work on one read. */
struct run {
    struct row row;
    struct draft draft;
    struct buffer ids;
    struct buffer compressed;
    struct compressor compressor;
    struct slice topic; /* Of the last record, which the next shares if it can. */
    bool borrows;       /* Values that are payloads as they stand are not copied. */
};

static char *default_source(const struct table_name *table)
{
    struct buffer uri = {0};
    buffer_add_text(&uri, "/pgcrier/");
    for (const unsigned char *c = (const unsigned char *)table->display; *c; c++)
        buffer_format(&uri, isalnum(*c) || strchr("._-", *c) ? "%c" : "%%%02X", *c);
    return buffer_take(&uri);
}

void encoder_init(struct encoder *encoder, const struct outbox_settings *outbox,
                  const struct mapping *mapping, size_t max_record)
{
    *encoder = (struct encoder){
        .outbox = outbox,
        .mapping = mapping,
        .compression = outbox->compression,
        .max_record = max_record,
        .source = outbox->entity.source ? memory_text(outbox->entity.source)
                                        : default_source(&outbox->table),
    };
    format_choose(encoder);
    if (outbox->format == FORMAT_RAYTREE && encoder->compression == COMPRESSION_LZ4)
        encoder->compression = COMPRESSION_LZ4_BLOCK;
    for (size_t i = 0; i < mapping->field_count; i++) {
        if (mapping->fields[i].role != ROLE_STATE)
            continue;
        struct buffer prefix = {0};
        buffer_add_text(&prefix, encoder->member_count ? "," : "");
        entity_add_name(encoder, &prefix, slice_of(mapping->fields[i].name));
        buffer_add_char(&prefix, ':');
        size_t size = prefix.size;
        *APPEND(encoder->members, encoder->member_count) =
            (struct state_member){buffer_take(&prefix), size, &mapping->fields[i]};
    }
}

void encoder_free(struct encoder *encoder)
{
    for (size_t i = 0; i < encoder->member_count; i++)
        free(encoder->members[i].prefix);
    free(encoder->members);
    free(encoder->source);
    shapes_free(encoder->shapes);
    *encoder = (struct encoder){0};
}

size_t encoder_max_row(const struct encoder *encoder)
{
    size_t size =
        encoder->max_record * (encoder->compression == COMPRESSION_NONE ? 1 : HOPED_RATIO);
    return size < MAX_ROW ? size : MAX_ROW;
}

static bool too_large(struct run *run, size_t size, size_t limit)
{
    return flaw_set(&run->draft.flaw, "too_large",
                    "it has %zu bytes and the limit is %zu; raise %s and retry it, or discard it",
                    size, limit, SINK_RULES[run->row.encoder->outbox->sink].size_limit);
}

static bool check_topic(struct run *run, struct slice topic)
{
    const struct sink_rules *rules = &SINK_RULES[run->row.encoder->outbox->sink];
    if (topic.size == 0)
        return flaw_set(&run->draft.flaw, "bad_topic",
                        "it has no topic: a column that it is made from is empty, null or gone");
    return rules->allows_topic(topic) ||
           flaw_set(&run->draft.flaw, "bad_topic", "its topic is no legal name: %s",
                    rules->topic_rule);
}

static bool is_last_topic(const struct run *run, struct slice topic)
{
    return topic.size && topic.size == run->topic.size &&
           memcmp(topic.data, run->topic.data, topic.size) == 0;
}

static void write_ids(struct run *run)
{
    struct row *row = &run->row;
    run->ids.size = 0;
    text_add_uuid(&run->ids, pg_value(row->result, row->index, COLUMN_EVENT_ID).data);
    size_t uuid_size = run->ids.size;
    buffer_add_integer(&run->ids, pg_decode_integer(pg_value(row->result, row->index, COLUMN_ID)));
    row->event_id = (struct slice){run->ids.data, uuid_size};
    row->sequence = (struct slice){run->ids.data + uuid_size, run->ids.size - uuid_size};
}

static void add_common_headers(struct run *run)
{
    const struct row *row = &run->row;
    const struct mapping *mapping = row->encoder->mapping;
    for (size_t i = 0; i < mapping->field_count && row->encoder->outbox->headers.count; i++) {
        const struct field *field = &mapping->fields[i];
        if (field->role == ROLE_HEADER && !PQgetisnull(row->result, row->index, field->column))
            draft_header(&run->draft, field->name,
                         pg_value(row->result, row->index, field->column));
    }
    draft_header(&run->draft, "event_id", row->event_id);
    draft_header(&run->draft, "sequence", row->sequence);
}

/* Leaves the record pointing into the row and the run. */
static bool encode_row(struct run *run, struct record *record, struct slice *topic)
{
    const struct row *row = &run->row;
    const struct encoder *encoder = row->encoder;
    struct draft *draft = &run->draft;
    size_t size = (size_t)pg_decode_integer(pg_value(row->result, row->index, COLUMN_SIZE));
    if (size > encoder_max_row(encoder))
        return too_large(run, size, encoder_max_row(encoder));
    *topic = row_value(row, ROLE_TOPIC);
    if (is_last_topic(run, *topic))
        *topic = (struct slice){0};
    else if (!encoder->mapping->fixed_topic && !check_topic(run, *topic))
        return false;
    write_ids(run);
    draft->headers.size = draft->text.size = 0;
    if (!encoder->format->write(row, draft))
        return false;
    add_common_headers(run);
    if (encoder->compression != COMPRESSION_NONE && draft->value.data) {
        run->compressed.size = 0;
        compressor_run(&run->compressor, draft->value, &run->compressed);
        draft->value = buffer_slice(&run->compressed);
        draft_header(draft, "content-encoding", slice_of(codec_encoding(run->compressor.kind)));
    }
    *record = (struct record){.key = draft->key.data ? draft->key : row_value(row, ROLE_KEY),
                              .value = draft->value,
                              .headers = buffer_slice(&draft->headers),
                              .schemas = draft->schemas,
                              .deletes = draft->deletes};
    int64_t time = row_value(row, ROLE_RECORD_TIME).data
                       ? pg_decode_time(row_value(row, ROLE_RECORD_TIME))
                       : 0;
    record->time_ms = time > 0 && time < INT64_MAX ? time / 1000 : 0;
    return record_size(record) <= encoder->max_record ||
           too_large(run, record_size(record), encoder->max_record);
}

static void point_at(struct slice *part, const char **at)
{
    part->data = part->data ? *at : NULL;
    *at += part->size;
}

static bool is_borrowed(const struct run *run, const struct record *record)
{
    return run->borrows && !record->schemas && record->value.data &&
           record->value.data == row_value(&run->row, ROLE_PAYLOAD).data;
}

/* An empty topic stands for that of the record before. */
static void keep_record(struct run *run, struct buffer *bytes, const struct record *record,
                        struct slice topic)
{
    run->topic = topic.size ? topic : run->topic;
    buffer_add(bytes, topic.data, topic.size);
    buffer_add_char(bytes, '\0');
    buffer_add(bytes, record->key.data, record->key.size);
    if (!is_borrowed(run, record))
        buffer_add(bytes, record->value.data, record->value.size);
    buffer_add(bytes, record->headers.data, record->headers.size);
}

/* The bytes move while they grow, so the records learn their addresses last. */
static void point_records(struct run *run, struct encoded *encoded, size_t count)
{
    const char *at = buffer_slice(&encoded->bytes).data;
    const char *fixed_topic = run->row.encoder->mapping->fixed_topic;
    const char *topic = NULL;
    for (size_t i = 0; i < count; i++) {
        struct record *record = &encoded->records[i];
        if (!record->headers.data)
            continue;
        run->row.index = (int)i;
        topic = *at ? at : topic;
        record->topic = fixed_topic ? fixed_topic : topic;
        at += *at ? strlen(at) + 1 : 1;
        point_at(&record->key, &at);
        if (is_borrowed(run, record))
            encoded->borrows = true;
        else
            point_at(&record->value, &at);
        point_at(&record->headers, &at);
    }
}

static void encode_rows(const struct encoder *encoder, const PGresult *rows, bool borrows,
                        struct encoded *encoded)
{
    size_t count = (size_t)PQntuples(rows);
    struct run run = {.row = {.encoder = encoder, .result = rows},
                      .compressor.kind = (enum compression)encoder->compression,
                      .borrows = borrows};
    *encoded = (struct encoded){.records = memory_zeroed(count, sizeof(struct record))};
    for (size_t i = 0; i < count; i++) {
        struct record *record = &encoded->records[i];
        struct slice topic = {0};
        run.row.index = (int)i;
        if (!encode_row(&run, record, &topic)) {
            *record = (struct record){0};
            *encoded_add_flaw(encoded, i, true) = run.draft.flaw;
            continue;
        }
        /* Rows tend to be alike, so a few of them tell how much room all will take. */
        if (i == 16) {
            size_t likely = encoded->bytes.size * count / 15;
            size_t most = PQresultMemorySize(rows) + count * 512;
            buffer_room(&encoded->bytes, likely < most ? likely : most);
        }
        keep_record(&run, &encoded->bytes, record, topic);
        encoded->header_bytes += record->headers.size;
    }
    point_records(&run, encoded, count);
    compressor_free(&run.compressor);
    buffer_free(&run.ids);
    buffer_free(&run.compressed);
    draft_free(&run.draft);
}

void encoder_run(const struct encoder *encoder, const PGresult *rows, struct encoded *encoded)
{
    encode_rows(encoder, rows, false, encoded);
}

void encoder_run_borrowing(const struct encoder *encoder, const PGresult *rows,
                           struct encoded *encoded)
{
    size_t count = (size_t)PQntuples(rows);
    bool large = count && PQresultMemorySize(rows) / count >= LARGE_ROW;
    encode_rows(encoder, rows, large && encoder->compression == COMPRESSION_NONE, encoded);
}
