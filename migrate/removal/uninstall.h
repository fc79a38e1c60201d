/* `uninstall`: removes all that pgcrier has added to a database, but the tables that are in use. */
#pragma once

#include "migrate/removal/remover.h"

/* Unless it is forced, it refuses while rows are pending or a user's function calls pgcrier. A
 * remover that writes a script only warns of what would make it refuse. */
bool uninstall(struct remover *remover, bool force, struct error *error);
