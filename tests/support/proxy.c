#include "support/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#define MAX_LINKS 128
#define CHUNK_SIZE 65536
#define MAX_QUEUED 256

struct chunk {
    struct chunk *next;
    uint64_t due; /* in microseconds */
    size_t size;  /* 0: the end of the stream */
    size_t sent;
    char bytes[];
};

/* Side 0 is the client and side 1 the server; each has the bytes that came from it. */
struct side {
    int fd;
    struct chunk *first, *last;
    size_t queued;
    bool ended;
};

struct link {
    struct side sides[2];
    bool open;
    bool swallowed;
};

struct proxy {
    pthread_t thread;
    pthread_mutex_t mutex;
    int port, server_port, listener;
    struct link links[MAX_LINKS];
    enum proxy_mode mode, trap_mode;
    const char *trap;
    unsigned delay_ms;
    unsigned connections;
    bool stopping;
};

static void drop_chunk(struct side *side)
{
    struct chunk *chunk = side->first;
    side->first = chunk->next;
    side->queued--;
    free(chunk);
}

static void close_link(struct link *link)
{
    for (struct side *side = link->sides; link->open && side < link->sides + 2; side++) {
        close(side->fd);
        while (side->first)
            drop_chunk(side);
    }
    *link = (struct link){0};
}

static void accept_link(struct proxy *proxy)
{
    int client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC);
    if (client < 0)
        return;
    proxy->connections++;
    struct link *link = proxy->links;
    while (link < proxy->links + MAX_LINKS && link->open)
        link++;
    int server = proxy->mode == PROXY_DOWN || link == proxy->links + MAX_LINKS
                     ? -1
                     : port_connect(proxy->server_port);
    if (server < 0)
        close(client);
    else
        *link = (struct link){.sides = {{.fd = client}, {.fd = server}}, .open = true};
}

static void receive(struct proxy *proxy, struct link *link, int from)
{
    struct side *side = &link->sides[from];
    char bytes[CHUNK_SIZE];
    ssize_t got = recv(side->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN)
        return;
    size_t size = got < 0 ? 0 : (size_t)got;
    side->ended = size == 0;
    if (link->swallowed)
        return;
    if (from == 0 && proxy->trap && memmem(bytes, size, proxy->trap, strlen(proxy->trap))) {
        proxy->trap = NULL;
        proxy->mode = proxy->trap_mode;
    }
    struct chunk *chunk = memory_resize(NULL, sizeof *chunk + size, 1);
    *chunk =
        (struct chunk){.due = uv_hrtime() / 1000 + proxy->delay_ms * UINT64_C(1000), .size = size};
    memcpy(chunk->bytes, bytes, size);
    *(side->first ? &side->last->next : &side->first) = chunk;
    side->last = chunk;
    side->queued++;
}

static void forward(const struct proxy *proxy, struct link *link, int from)
{
    struct side *side = &link->sides[from];
    if (proxy->mode == PROXY_STALL || (proxy->mode == PROXY_HOLD_REPLIES && from == 1))
        return;
    for (struct chunk *chunk; (chunk = side->first) && chunk->due <= uv_hrtime() / 1000;) {
        ssize_t sent = send(link->sides[!from].fd, chunk->bytes + chunk->sent,
                            chunk->size - chunk->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            return;
        if (sent <= 0) {
            close_link(link);
            return;
        }
        chunk->sent += (size_t)sent;
        if (chunk->sent == chunk->size)
            drop_chunk(side);
    }
}

static void *serve(void *data)
{
    struct proxy *proxy = data;
    pthread_mutex_lock(&proxy->mutex);
    while (!proxy->stopping) {
        struct pollfd fds[2 * MAX_LINKS + 1] = {{.fd = proxy->listener, .events = POLLIN}};
        bool waiting = false;
        for (int i = 0; i < 2 * MAX_LINKS; i++) {
            const struct side *side = &proxy->links[i / 2].sides[i % 2];
            bool reads = proxy->links[i / 2].open && !side->ended && side->queued < MAX_QUEUED;
            fds[i + 1] = (struct pollfd){.fd = reads ? side->fd : -1, .events = POLLIN};
            waiting = waiting || side->first;
        }
        pthread_mutex_unlock(&proxy->mutex);
        poll(fds, COUNT_OF(fds), waiting ? 1 : 20);
        pthread_mutex_lock(&proxy->mutex);
        for (int i = 0; i < 2 * MAX_LINKS; i++) {
            struct link *link = &proxy->links[i / 2];
            if (link->open && fds[i + 1].revents)
                receive(proxy, link, i % 2);
            if (proxy->mode == PROXY_DOWN || (link->swallowed && link->sides[0].ended))
                close_link(link);
            if (link->open)
                forward(proxy, link, i % 2);
        }
        if (fds[0].revents)
            accept_link(proxy);
    }
    pthread_mutex_unlock(&proxy->mutex);
    return NULL;
}

struct proxy *proxy_start(int port, int server_port)
{
    struct proxy *proxy = memory_zeroed(1, sizeof *proxy);
    proxy->port = port;
    proxy->server_port = server_port;
    proxy->listener = port_listen(port);
    require(proxy->listener >= 0, "port %d is taken", port);
    fcntl(proxy->listener, F_SETFL, O_NONBLOCK);
    pthread_mutex_init(&proxy->mutex, NULL);
    pthread_create(&proxy->thread, NULL, serve, proxy);
    return proxy;
}

#define LOCKED(proxy, statement)                                                                   \
    do {                                                                                           \
        pthread_mutex_lock(&(proxy)->mutex);                                                       \
        statement;                                                                                 \
        pthread_mutex_unlock(&(proxy)->mutex);                                                     \
    } while (0)

void proxy_cut(struct proxy *proxy)
{
    for (int i = 0; i < MAX_LINKS; i++)
        LOCKED(proxy, close_link(&proxy->links[i]));
}

void proxy_stop(struct proxy *proxy)
{
    LOCKED(proxy, proxy->stopping = true);
    pthread_join(proxy->thread, NULL);
    proxy_cut(proxy);
    close(proxy->listener);
    free(proxy);
}

int proxy_port(const struct proxy *proxy)
{
    return proxy->port;
}

void proxy_set(struct proxy *proxy, enum proxy_mode mode)
{
    LOCKED(proxy, proxy->mode = mode);
    if (mode == PROXY_DOWN)
        proxy_cut(proxy);
}

void proxy_delay(struct proxy *proxy, unsigned each_way_ms)
{
    LOCKED(proxy, proxy->delay_ms = each_way_ms);
}

static void swallow_link(struct link *link)
{
    link->swallowed = link->open;
    for (struct side *side = link->sides; side < link->sides + 2; side++)
        while (side->first)
            drop_chunk(side);
}

void proxy_swallow(struct proxy *proxy)
{
    for (int i = 0; i < MAX_LINKS; i++)
        LOCKED(proxy, swallow_link(&proxy->links[i]));
}

void proxy_trap(struct proxy *proxy, const char *bytes, enum proxy_mode mode)
{
    LOCKED(proxy, proxy->trap_mode = mode);
    LOCKED(proxy, proxy->trap = bytes);
}

bool proxy_has_sprung(struct proxy *proxy)
{
    bool sprung;
    LOCKED(proxy, sprung = !proxy->trap);
    return sprung;
}

unsigned proxy_connections(struct proxy *proxy)
{
    unsigned count;
    LOCKED(proxy, count = proxy->connections);
    return count;
}
