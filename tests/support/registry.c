#include "support/registry.h"

#include "runtime/text.h"
#include "support/web.h"

#include <avro.h>
#include <endian.h>
#include <math.h>

#define FRAME_SIZE 5

struct process registry_launch(const char *folder, int port)
{
    return process_start(AS_ME, text("%s/registry", folder),
                         text("java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx512m "
                              "-Dquarkus.http.host=127.0.0.1 -Dquarkus.http.port=%d -jar "
                              "%s/apicurio-registry-app-2.3.1.Final-runner.jar",
                              port, setting("TEST_REGISTRY_JARS")));
}

/* HTTP/1.0, so that no reply comes in chunks. */
static struct reply ask(int port, const char *method, const char *path, const char *body)
{
    return http_send(port, text("%s " REGISTRY_PATH "%s HTTP/1.0\r\nHost: localhost\r\n"
                                "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                                method, path, strlen(body), body));
}

void registry_await(int port)
{
    await_within(3 * PATIENCE_MS,
                 ask(port, "PUT", "/config", "{\"compatibility\":\"BACKWARD\"}").status == 200);
}

const char *registry_ask(int port, const char *method, const char *path, const char *body)
{
    struct reply reply = ask(port, method, path, body);
    require(reply.status == 200, "%s %s: %d %s", method, path, reply.status, reply.body);
    return reply.body;
}

const char *registry_schema_of(int port, struct slice framed)
{
    static const char *known[256];
    uint32_t id;
    require(framed.size >= FRAME_SIZE && *framed.data == 0, "it is not in Confluent's framing");
    memcpy(&id, framed.data + 1, sizeof id);
    id = be32toh(id);
    require(id < COUNT_OF(known), "schema %u was never registered", id);
    if (!known[id]) {
        json_t *reply =
            json_loads(registry_ask(port, "GET", text("/schemas/ids/%u", id), ""), 0, NULL);
        known[id] = text("%s", json_string_value(json_object_get(reply, "schema")));
        json_decref(reply);
    }
    return known[id];
}

static json_t *to_json(avro_value_t *value);

static json_t *real_to_json(double real)
{
    if (!isfinite(real))
        return json_string(isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
    return json_real(real);
}

static json_t *members_to_json(avro_value_t *value, bool is_record)
{
    json_t *json = is_record ? json_object() : json_array();
    size_t count = 0;
    avro_value_get_size(value, &count);
    for (size_t i = 0; i < count; i++) {
        avro_value_t member;
        const char *name = NULL;
        require(avro_value_get_by_index(value, i, &member, &name) == 0, "%s", avro_strerror());
        if (is_record)
            json_object_set_new(json, name, to_json(&member));
        else
            json_array_append_new(json, to_json(&member));
    }
    return json;
}

static json_t *bytes_to_json(avro_value_t *value)
{
    const void *bytes = NULL;
    size_t size = 0;
    struct buffer base64 = {0};
    avro_value_get_bytes(value, &bytes, &size);
    text_add_base64(&base64, (struct slice){bytes, size});
    return json_string(keep(buffer_take(&base64)));
}

static json_t *to_json(avro_value_t *value)
{
    union {
        int32_t small;
        int64_t large;
        float single;
        double real;
        const char *string;
        avro_value_t branch;
    } got = {0};
    switch (avro_value_get_type(value)) {
    case AVRO_BOOLEAN:
        avro_value_get_boolean(value, &got.small);
        return json_boolean(got.small);
    case AVRO_INT32:
        avro_value_get_int(value, &got.small);
        return json_integer(got.small);
    case AVRO_INT64:
        avro_value_get_long(value, &got.large);
        return json_integer(got.large);
    case AVRO_FLOAT:
        avro_value_get_float(value, &got.single);
        return real_to_json(got.single);
    case AVRO_DOUBLE:
        avro_value_get_double(value, &got.real);
        return real_to_json(got.real);
    case AVRO_STRING:
        avro_value_get_string(value, &got.string, NULL);
        return json_string(got.string);
    case AVRO_BYTES:
        return bytes_to_json(value);
    case AVRO_UNION:
        avro_value_get_current_branch(value, &got.branch);
        return to_json(&got.branch);
    case AVRO_NULL:
        return json_null();
    default:
        return members_to_json(value, avro_value_get_type(value) == AVRO_RECORD);
    }
}

json_t *registry_decode_avro(int port, struct slice framed)
{
    const char *spelled = registry_schema_of(port, framed);
    avro_schema_t schema;
    require(avro_schema_from_json_length(spelled, strlen(spelled), &schema) == 0, "%s in %s",
            avro_strerror(), spelled);
    avro_value_iface_t *class = avro_generic_class_from_schema(schema);
    avro_value_t value;
    avro_generic_value_new(class, &value);
    avro_reader_t reader =
        avro_reader_memory(framed.data + FRAME_SIZE, (int64_t)framed.size - FRAME_SIZE);
    require(avro_value_read(reader, &value) == 0, "%s", avro_strerror());
    require(avro_skip(reader, 1) != 0, "bytes are left after the value");
    json_t *json = to_json(&value);
    avro_reader_free(reader);
    avro_value_decref(&value);
    avro_value_iface_decref(class);
    avro_schema_decref(schema);
    return json;
}

static const char *word_after(const char *schema, const char *keyword)
{
    const char *start = strstr(schema, keyword);
    require(start, "no %s in %s", keyword, schema);
    start += strlen(keyword);
    return text("%.*s", (int)strcspn(start, " ;{"), start);
}

const char *registry_decode_protobuf(int port, const char *folder, struct slice framed)
{
    const char *schema = registry_schema_of(port, framed);
    require(framed.size > FRAME_SIZE && framed.data[FRAME_SIZE] == 0, "it is no first message");
    file_write(text("%s/value.proto", folder), schema);
    FILE *file = fopen(text("%s/value.bin", folder), "we");
    require(file, "cannot write in %s", folder);
    fwrite(framed.data + FRAME_SIZE + 1, 1, framed.size - FRAME_SIZE - 1, file);
    fclose(file);
    return process_run(AS_ME, text("%s/protoc", folder),
                       text("sh -ec 'cd %s; protoc --decode=%s.%s value.proto <value.bin "
                            ">value.txt; tr -s \"\\n \" \" \" <value.txt'",
                            folder, word_after(schema, "package "),
                            word_after(schema, "\nmessage ")));
}
