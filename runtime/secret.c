#include "runtime/secret.h"

#include <errno.h>
#include <string.h>

#define MAX_SECRET_SIZE 65536

char *secret_read(const char *path, struct log *log, struct error *error)
{
    char *text = memory_zeroed(MAX_SECRET_SIZE + 1, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, MAX_SECRET_SIZE + 1, file) : 0;
    const char *problem = !file || ferror(file)      ? strerror(errno)
                          : size > MAX_SECRET_SIZE   ? "it is larger than 64 KiB"
                          : memchr(text, '\0', size) ? "it is not UTF-8 text"
                                                     : NULL;
    if (file)
        fclose(file);
    char *secret = NULL;
    if (problem) {
        error_set(error, ERROR_CONNECTION, "cannot read the secret in %s: %s", path, problem);
    } else {
        size_t start = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        while (size > start && (text[size - 1] == '\n' || text[size - 1] == '\r'))
            size--;
        secret = memory_copy(text + start, size - start);
        log_hide(log, secret);
    }
    free(text);
    return secret;
}
