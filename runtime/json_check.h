/* Whether text is JSON. Pure logic. */
#pragma once

#include "runtime/buffer.h"

/* Whether it is exactly one value by RFC 8259, in UTF-8, nested at most 1,000 deep. */
bool json_is_valid(struct slice text);
