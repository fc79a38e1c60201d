#include "runtime/secret.h"

#include <errno.h>
#include <string.h>

struct slice secret_trim(struct slice text)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (struct slice){text.data + 3, text.size - 3};
    while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
        text.size--;
    return text;
}

char *secret_read(const char *path, struct log *log, struct error *error)
{
    char *text = memory_zeroed(SECRET_MAX_SIZE + 1, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, SECRET_MAX_SIZE + 1, file) : 0;
    const char *problem = !file || ferror(file)      ? strerror(errno)
                          : size > SECRET_MAX_SIZE   ? "it is larger than 64 KiB"
                          : memchr(text, '\0', size) ? "it is not UTF-8 text"
                                                     : NULL;
    if (file)
        fclose(file);
    char *secret = NULL;
    if (problem) {
        error_set(error, ERROR_CONNECTION, "cannot read the secret in %s (%s)", path, problem);
    } else {
        struct slice trimmed = secret_trim((struct slice){text, size});
        secret = memory_copy(trimmed.data, trimmed.size);
        if (log)
            log_hide(log, secret);
    }
    free(text);
    return secret;
}
