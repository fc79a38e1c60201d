/* Any JSON in a column of any type, under every encoding: the row gets a flaw or a value, which can
 * be read if it is JSON or MessagePack. */
#include "fuzz/fuzz.h"
#include "runtime/text.h"
#include "unit/fixture.h"

#include <jansson.h>
#include <msgpack.h>

#define CAPTURE "--table t --entity-capture s "
#define REGISTRY " --schema-registry-url http://r"

static bool is_json(struct slice text)
{
    json_t *parsed = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    json_decref(parsed);
    return parsed && !memchr(text.data, 0, text.size);
}

static bool is_msgpack(struct slice value)
{
    msgpack_unpacked unpacked;
    size_t used = 0;
    msgpack_unpacked_init(&unpacked);
    msgpack_unpack_return result = msgpack_unpack_next(&unpacked, value.data, value.size, &used);
    msgpack_unpacked_destroy(&unpacked);
    return result == MSGPACK_UNPACK_SUCCESS && used == value.size;
}

static void set_row(struct fixture *fixture, const char *type, struct slice value)
{
    struct buffer types = {0};
    struct buffer state = {0};
    buffer_format(&types, "{\"id\":\"integer\",\"a\":\"%s\"}", type);
    buffer_add_text(&state, "{\"id\":7,\"a\":");
    value.size = text_utf8_prefix(value);
    if (is_json(value))
        buffer_add(&state, value.data, value.size);
    else
        text_add_json(&state, value);
    buffer_add_char(&state, '}');
    fixture_set(fixture, ROLE_TYPES, buffer_slice(&types));
    fixture_set(fixture, ROLE_WHOLE_STATE, buffer_slice(&state));
    fixture_set(fixture, ROLE_SHAPE, slice_of("{\"key\":[\"id\"]}"));
    fixture_set(fixture, ROLE_CHANGE_TYPE, slice_of("Created"));
    static const enum role OTHERS[] = {ROLE_ENTITY_ID, ROLE_ENTITY_TYPE,   ROLE_TIMESTAMP,
                                       ROLE_DATABASE,  ROLE_SOURCE_SCHEMA, ROLE_SOURCE_TABLE};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        fixture_set(fixture, OTHERS[i], slice_of("7"));
    buffer_free(&types);
    buffer_free(&state);
}

void fuzz(struct slice input)
{
    static const struct {
        const char *flags;
        bool (*is_legible)(struct slice value);
    } FORMS[] = {{CAPTURE "--format debezium", is_json},
                 {CAPTURE "--encoding msgpack", is_msgpack},
                 {CAPTURE "--encoding avro" REGISTRY},
                 {CAPTURE "--encoding protobuf" REGISTRY},
                 {CAPTURE "--format debezium --encoding avro" REGISTRY}};
    static const char *const TYPES[] = {
        "boolean", "integer", "bigint",   "real",      "numeric",   "numeric(9,2)",
        "money",   "bytea",   "bit(9)",   "point",     "date",      "time without time zone",
        "text",    "jsonb",   "interval", "integer[]", "numeric[]", "timestamp with time zone"};
    static struct fixture fixtures[COUNT_OF(FORMS)];
    if (input.size < 2)
        return;
    size_t which = (unsigned char)input.data[0] % COUNT_OF(FORMS);
    struct fixture *fixture = &fixtures[which];
    if (!fixture->rows)
        fixture_open(fixture, FORMS[which].flags);
    PGresult *blank = PQcopyResult(fixture->rows, PG_COPYRES_TUPLES);
    set_row(fixture, TYPES[(unsigned char)input.data[1] % COUNT_OF(TYPES)],
            (struct slice){input.data + 2, input.size - 2});
    struct encoded encoded;
    encoder_run(&fixture->encoder, fixture->rows, &encoded);
    if (encoded.flaw_count)
        HOLDS(strstr(encoded.flaws->flaw.message, "column \"a\""));
    else if (FORMS[which].is_legible)
        HOLDS(FORMS[which].is_legible(encoded.records->value));
    encoded_free(&encoded);
    PQclear(fixture->rows);
    fixture->rows = blank;
}
