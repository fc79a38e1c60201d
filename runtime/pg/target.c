#include "runtime/pg/target.h"

#include "runtime/pg/result.h"
#include "runtime/secret.h"

/* An unescaped '@' or '/' in a password makes libpq take the rest of it for a host, a port or a
 * database, which its messages would then quote. */
static bool holds_stray_password(const PQconninfoOption *option, bool is_url)
{
    if (!option->val)
        return false;
    if (strcmp(option->keyword, "port") == 0)
        return option->val[strspn(option->val, "0123456789,")] != '\0';
    bool host = strcmp(option->keyword, "host") == 0;
    return is_url && (host || strcmp(option->keyword, "dbname") == 0) && *option->val &&
           strchr(option->val + 1, '@');
}

bool pg_url_check(const char *url, struct error *error)
{
    char *message = NULL;
    PQconninfoOption *options = PQconninfoParse(url, &message);
    bool valid = options != NULL;
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        valid = valid && !holds_stray_password(option, strstr(url, "://") != NULL);
    PQconninfoFree(options);
    PQfreemem(message);
    if (valid)
        return true;
    return error_set(
        error, ERROR_SETTINGS,
        "not a connection URL that libpq accepts, such as "
        "postgresql://app@db:5432/shop?sslmode=require; in a password, write @ as %%40, "
        "/ as %%2F and %% as %%25");
}

void pg_url_hide_secrets(const char *url, struct log *log)
{
    PQconninfoOption *options = url ? PQconninfoParse(url, NULL) : NULL;
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (option->val && *option->dispchar == '*')
            log_hide(log, option->val);
    PQconninfoFree(options);
}

/* What libpq makes of the URL, its variables and its service file. It has no call for that, but a
 * connection whose settings are invalid ends before it has touched the network, and keeps them. */
static PQconninfoOption *resolve_options(const char *url)
{
    PGconn *stillborn = PQconnectStartParams((const char *const[]){"dbname", "sslmode", NULL},
                                             (const char *const[]){url, "none of them", NULL}, 1);
    PQconninfoOption *options = PQconninfo(stillborn);
    PQfinish(stillborn);
    return options;
}

/* `ours`, unless the user has chosen a value. */
static const char *unless_chosen(const PQconninfoOption *options, const char *keyword,
                                 const char *ours)
{
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (strcmp(option->keyword, keyword) == 0 && option->val && *option->val &&
            (!option->compiled || strcmp(option->val, option->compiled) != 0 ||
             (option->envvar && getenv(option->envvar))))
            return NULL;
    return ours;
}

PGconn *pg_target_connect(const struct pg_target *target, struct error *error)
{
    char *password = NULL;
    if (target->password_file) {
        password = secret_read(target->password_file, target->log, error);
        if (!password)
            return NULL;
    } else if (target->password) {
        password = credential_get(target->password, target->log, &(uint64_t){0}, error);
        if (!password)
            return NULL;
    }
    /* What stands before the URL is a default, and what stands after it overrides the URL. */
    const char *const parameters[][2] = {
        {"fallback_application_name", "pgcrier"},
        {"target_session_attrs", "read-write"},
        {"connect_timeout", "4"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "3"},
        {"keepalives_count", "3"},
        {"tcp_user_timeout", "20000"},
        {"dbname", target->url},
        {"password", password},
        {"client_encoding", "UTF8"},
    };
    const char *names[COUNT_OF(parameters) + 1] = {0};
    const char *values[COUNT_OF(parameters) + 1] = {0};
    PQconninfoOption *chosen = resolve_options(target->url);
    bool is_default = true;
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        names[i] = parameters[i][0];
        is_default = is_default && strcmp(names[i], "dbname") != 0;
        values[i] =
            is_default ? unless_chosen(chosen, names[i], parameters[i][1]) : parameters[i][1];
    }
    PQconninfoFree(chosen);
    PGconn *connection = PQconnectdbParams(names, values, 1);
    free(password);
    if (PQstatus(connection) == CONNECTION_OK && PQsetnonblocking(connection, 1) == 0 &&
        PQenterPipelineMode(connection))
        return connection;
    if (PQconnectionUsedPassword(connection))
        credential_doubt(target->password);
    pg_error_from_connection(error, connection);
    PQfinish(connection);
    return NULL;
}
