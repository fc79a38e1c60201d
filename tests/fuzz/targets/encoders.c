/* Every format, and the stdout sink: a row gets a flaw, or its line is JSON. */
#include "fuzz/fuzz.h"
#include "publisher/sink/stdout.h"
#include "runtime/text.h"
#include "unit/fixture.h"

#include <jansson.h>

static bool is_json(struct slice text)
{
    json_error_t error;
    json_t *parsed = json_loadb(text.data, text.size, JSON_ALLOW_NUL, &error);
    json_decref(parsed);
    return parsed || json_error_code(&error) == json_error_null_byte_in_key;
}

void fuzz(struct slice input)
{
    static const char *const FLAGS[] = {
        "--table t --entity-state a=text", "--table t --entity-state a=text --format raytree",
        "--table t --entity-state a=text --format cloudevents",
        "--table t --entity-capture s --format raytree", "--table t --layout events"};
    static const enum role TEXTS[] = {ROLE_HEADERS,   ROLE_WHOLE_STATE, ROLE_STATE,  ROLE_KEY,
                                      ROLE_ENTITY_ID, ROLE_ENTITY_TYPE, ROLE_PAYLOAD};
    static struct fixture fixtures[COUNT_OF(FLAGS)];
    size_t which = (unsigned char)*input.data % COUNT_OF(FLAGS);
    struct fixture *fixture = &fixtures[which];
    if (!fixture->rows)
        fixture_open(fixture, FLAGS[which]);
    PGresult *blank = PQcopyResult(fixture->rows, PG_COPYRES_TUPLES);
    fixture_set(fixture, ROLE_TIMESTAMP, fuzz_take(&input));
    fixture_set(fixture, ROLE_CHANGE_TYPE, slice_of("Created"));
    fixture_set(fixture, ROLE_TOPIC, slice_of("t"));
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        struct slice part = fuzz_take(&input);
        fixture_set(fixture, TEXTS[i], (struct slice){part.data, text_utf8_prefix(part)});
    }
    struct encoded encoded;
    struct buffer line = {0};
    encoder_run(&fixture->encoder, fixture->rows, &encoded);
    if (!encoded.flaw_count) {
        sink_add_line(&line, encoded.records);
        HOLDS(is_json(buffer_slice(&line)) && (which > 2 || is_json(encoded.records->value)));
    }
    buffer_free(&line);
    encoded_free(&encoded);
    PQclear(fixture->rows);
    fixture->rows = blank;
}
