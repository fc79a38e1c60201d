#include "runtime/kafka/blame.h"

enum kafka_blame kafka_blame(rd_kafka_resp_err_t code)
{
    switch (code) {
#if RD_KAFKA_VERSION >= 0x020400ff
    case RD_KAFKA_RESP_ERR__INVALID_DIFFERENT_RECORD:
#endif
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_INVALID_MSG_SIZE:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
        return BLAME_RECORD;
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
        return BLAME_TOPIC;
    case RD_KAFKA_RESP_ERR_NO_ERROR: /* an acknowledgement without an offset */
    case RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER:
    case RD_KAFKA_RESP_ERR_DUPLICATE_SEQUENCE_NUMBER:
    case RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_ID_MAPPING:
    case RD_KAFKA_RESP_ERR_INVALID_TXN_STATE:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
        return BLAME_PRODUCER;
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
    case RD_KAFKA_RESP_ERR__PURGE_INFLIGHT:
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__STATE:
        return BLAME_UNTOLD;
    default:
        /* Whatever else a broker answers, also with a code that is newer than this program, it
         * answers for one partition. The codes below UNKNOWN are the library's own. */
        return code >= RD_KAFKA_RESP_ERR_UNKNOWN ? BLAME_TOPIC : BLAME_PRODUCER;
    }
}
