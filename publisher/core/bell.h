/* Whether an outbox sleeps behind its doorbell, or polls. */
#pragma once

#include "publisher/core/tenure.h"

/* A zeroed one is ready for use. */
struct bell {
    uint64_t surveys; /* Each read earns one attempt to arm it. */
    bool told_of_polling;
};

/* Arms or disarms it as the tenure needs, and returns its state. Pass a zeroed view for no tenure.
 */
enum pace_bell bell_tend(struct bell *bell, const struct context *context,
                         const struct tenure_view *view);
/* Whether it can be used at all just now. */
bool bell_works(const struct context *context, const struct tenure_view *view);
