/* A whole Sluice data plane in C99. A reader on the writer's host opens a region's memfd through
 * /proc and reads it with pread, so the writer has nothing to serve, and every read is over before
 * `read` returns. The kernel lets only the writer's user do that. See docs/plugins.md. */
#define _POSIX_C_SOURCE 200809L
#define _FILE_OFFSET_BITS 64

#include <errno.h>
#include <fcntl.h>
#include <sluice/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { QUEUE_LENGTH = 64 };

struct address {
  char boot_id[40]; /* tells hosts apart */
  int64_t pid;
};

struct key {
  int64_t fd;
  uint64_t inode; /* tells the region from a later file that has the same descriptor */
  uint64_t length;
};

/* The header leaves these three to the plugin. */
struct sluice_context {
  struct address self;
  uint64_t finished[QUEUE_LENGTH]; /* tokens that the host has not polled yet */
  size_t finished_count;
};
struct sluice_peer {
  struct address writer;
};
struct sluice_region {
  struct key key;
};

static sluice_status fail(sluice_error* error, sluice_status status, const char* text) {
  snprintf(error->text, sizeof error->text, "%s", text);
  return status;
}

static int read_fully(int file, char* destination, uint64_t length, uint64_t offset) {
  while (length > 0) {
    const ssize_t count = pread(file, destination, length, (off_t)offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return 0;
    destination += count;
    length -= (uint64_t)count;
    offset += (uint64_t)count;
  }
  return 1;
}

static sluice_status plane_open(const sluice_open_args* args, sluice_context** context,
                                sluice_error* error) {
  if (args->option_count > 0) return fail(error, SLUICE_INVALID, "procfs has no options");

  struct address self = {.pid = getpid()};
  const int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  const int known = file >= 0 && read_fully(file, self.boot_id, 36, 0);
  if (file >= 0) close(file);
  if (!known) return fail(error, SLUICE_UNAVAILABLE, "/proc cannot be read");

  *context = calloc(1, sizeof **context);
  if (*context == NULL) return fail(error, SLUICE_EXHAUSTED, "out of memory");
  (*context)->self = self;
  return SLUICE_OK;
}

static void plane_close(sluice_context* context) { free(context); }

static sluice_bytes plane_address(sluice_context* context) {
  return (sluice_bytes){&context->self, sizeof context->self};
}

static sluice_status plane_connect(sluice_context* context, sluice_bytes address,
                                   sluice_peer** peer, sluice_error* error) {
  struct address writer;
  if (address.size != sizeof writer) return fail(error, SLUICE_INVALID, "not a procfs address");
  memcpy(&writer, address.data, sizeof writer);
  if (memcmp(writer.boot_id, context->self.boot_id, sizeof writer.boot_id) != 0)
    return fail(error, SLUICE_UNAVAILABLE, "the writer is on another host");

  *peer = malloc(sizeof **peer);
  if (*peer == NULL) return fail(error, SLUICE_EXHAUSTED, "out of memory");
  (*peer)->writer = writer;
  return SLUICE_OK;
}

static void plane_disconnect(sluice_context* context, sluice_peer* peer) {
  (void)context;
  free(peer);
}

static sluice_status plane_register(sluice_context* context, const sluice_memory* memory,
                                    sluice_region** region, sluice_bytes* key,
                                    sluice_error* error) {
  (void)context;
  struct stat file;
  if (memory->kind != SLUICE_MEMORY_HOST || memory->fd < 0)
    return fail(error, SLUICE_UNAVAILABLE, "procfs needs host memory in a memfd");
  if (fstat(memory->fd, &file) != 0) return fail(error, SLUICE_INVALID, "the memfd is not open");

  *region = malloc(sizeof **region);
  if (*region == NULL) return fail(error, SLUICE_EXHAUSTED, "out of memory");
  (*region)->key = (struct key){memory->fd, file.st_ino, memory->length};
  *key = (sluice_bytes){&(*region)->key, sizeof(*region)->key};
  return SLUICE_OK;
}

static void plane_deregister(sluice_context* context, sluice_region* region) {
  (void)context;
  free(region);
}

static sluice_status copy_segments(int file, const struct key* key, const sluice_read* request,
                                   sluice_error* error) {
  struct stat status;
  if (fstat(file, &status) != 0 || status.st_ino != key->inode)
    return fail(error, SLUICE_INVALID, "the writer has dropped this region");
  for (uint64_t i = 0; i < request->segment_count; ++i) {
    const sluice_segment* segment = &request->segments[i];
    /* offset + length could overflow. */
    if (segment->offset > key->length || segment->length > key->length - segment->offset)
      return fail(error, SLUICE_INVALID, "a range lies outside the region");
    if (!read_fully(file, segment->destination, segment->length, segment->offset))
      return fail(error, SLUICE_FAILED, "pread failed on the writer's memfd");
  }
  return SLUICE_OK;
}

static sluice_status plane_read(sluice_context* context, const sluice_read* request,
                                sluice_error* error) {
  struct key key;
  if (request->key.size != sizeof key) return fail(error, SLUICE_INVALID, "not a procfs key");
  memcpy(&key, request->key.data, sizeof key);
  if (context->finished_count == QUEUE_LENGTH) return SLUICE_AGAIN;

  char path[64];
  snprintf(path, sizeof path, "/proc/%lld/fd/%lld", (long long)request->peer->writer.pid,
           (long long)key.fd);
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) return fail(error, SLUICE_PEER_LOST, "the writer's memfd cannot be opened");
  const sluice_status status = copy_segments(file, &key, request, error);
  close(file);

  /* Only a read that returns SLUICE_OK gets a completion. */
  if (status == SLUICE_OK) context->finished[context->finished_count++] = request->token;
  return status;
}

static sluice_status plane_poll(sluice_context* context, sluice_completion* completions,
                                size_t capacity, size_t* count, sluice_error* error) {
  (void)error;
  for (*count = 0; *count < capacity && context->finished_count > 0; ++*count)
    completions[*count] =
        (sluice_completion){context->finished[--context->finished_count], SLUICE_OK, NULL};
  return SLUICE_OK;
}

static sluice_status plane_prepare_wait(sluice_context* context, sluice_wait* wait,
                                        sluice_error* error) {
  (void)error;
  if (context->finished_count > 0) return SLUICE_AGAIN;
  /* Nothing happens here between calls, so there is nothing to wake up for. */
  *wait = (sluice_wait){.fd = -1, .longest_sleep_us = -1};
  return SLUICE_OK;
}

const sluice_plugin* sluice_plugin_v1(void) {
  static const sluice_plugin table = {
      .size = sizeof table,
      .merge_below = 4096, /* each segment is a system call */
      .open = plane_open,
      .close = plane_close,
      .address = plane_address,
      .connect = plane_connect,
      .disconnect = plane_disconnect,
      .register_memory = plane_register,
      .deregister_memory = plane_deregister,
      .read = plane_read,
      .poll = plane_poll,
      .prepare_wait = plane_prepare_wait,
  };
  return &table;
}
