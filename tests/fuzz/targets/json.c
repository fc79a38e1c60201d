/* Reading and writing JSON, against Jansson. */
#include "runtime/json.h"
#include "fuzz/fuzz.h"
#include "runtime/text.h"

#include <jansson.h>

void fuzz(struct slice input)
{
    struct buffer out = {0};
    struct json_members members = {.rest = input};
    json_t *object =
        memchr(input.data, 0, input.size) ? NULL : json_loadb(input.data, input.size, 0, NULL);
    for (struct slice name, value; json_next_member(&members, &name, &value); out.size = 0)
        HOLDS((json_add_unquoted(&out, name) && json_object_get(object, buffer_text(&out))) ||
              !json_is_object(object));
    HOLDS(!members.malformed || !json_is_object(object));
    json_decref(object);

    input.size = text_utf8_prefix(input);
    text_add_json(&out, input);
    json_t *string = json_loadb(out.data, out.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    HOLDS(string && json_string_length(string) == input.size &&
          memcmp(json_string_value(string), input.data, input.size) == 0);
    json_decref(string);
    buffer_free(&out);
}
