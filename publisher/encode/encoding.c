#include "publisher/encode/encoding.h"

const struct encoding_type *encoding_of(const struct outbox_settings *outbox)
{
    static const struct encoding_type *const TYPES[] = {
        [ENCODING_JSON] = &ENCODING_TYPE_JSON,
        [ENCODING_AVRO] = &ENCODING_TYPE_AVRO,
        [ENCODING_PROTOBUF] = &ENCODING_TYPE_PROTOBUF,
        [ENCODING_MSGPACK] = &ENCODING_TYPE_MSGPACK,
    };
    return TYPES[outbox->encoding];
}

const char *encoding_content_type(const struct outbox_settings *outbox)
{
    return encoding_of(outbox)->content_type;
}
