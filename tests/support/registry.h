/* A real schema registry on loopback, Apicurio, and decoders that share no code with pgcrier. */
#pragma once

#include "support/system.h"

#include <jansson.h>

#define REGISTRY_PATH "/apis/ccompat/v6"

/* Starts it without waiting. */
struct process registry_launch(const char *folder, int port);
/* Waits until it answers, and has it enforce BACKWARD compatibility. */
void registry_await(int port);
/* Its reply to a request below REGISTRY_PATH, which must succeed. */
const char *registry_ask(int port, const char *method, const char *path, const char *body);
/* The schema whose id a framed key or value has. */
const char *registry_schema_of(int port, struct slice framed);

/* Decodes with libavro. Bytes are in base64, and
 * numbers that are not finite are strings, as in Debezium's JSON. The caller releases it. */
json_t *registry_decode_avro(int port, struct slice framed);
/* Decodes with protoc, to Protobuf's text format on one line. */
const char *registry_decode_protobuf(int port, const char *folder, struct slice framed);
