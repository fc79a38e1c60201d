#include "support/web.h"

#include <unistd.h>

struct reply http_send(int port, const char *request)
{
    int fd = port_connect(port);
    struct buffer answer = {0};
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = PATIENCE_MS / 1000},
                   sizeof(struct timeval));
        send(fd, request, strlen(request), MSG_NOSIGNAL);
        for (ssize_t size; (size = read(fd, buffer_room(&answer, 4096), 4096)) > 0;)
            answer.size += (size_t)size;
        close(fd);
    }
    const char *whole = keep(buffer_take(&answer));
    const char *body = strstr(whole, "\r\n\r\n");
    return body ? (struct reply){(int)strtol(whole + strlen("HTTP/1.1 "), NULL, 10), body + 4}
                : (struct reply){0, ""};
}

struct reply http_get(int port, const char *path)
{
    return http_send(port,
                     text("GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", path));
}
