/* A plugin as it was written for version 1.0 of the ABI, built on the copy of that header beside
 * it. Neither file ever changes, so the tests show that old plugins go on working.
 *
 * It copies between contexts of one process. Its table ends after the last required slot. */
/* NOLINTBEGIN(misc-unused-parameters): C99 has no unnamed parameters. */
#include <pthread.h>
#include <sluice/plugin.h>
#include <stdlib.h>
#include <string.h>

struct sluice_context {
  uint64_t finished;
  size_t has_finished;
};

struct sluice_region {
  uint64_t id;
  sluice_memory memory;
  sluice_region* next;
};

static const char name[] = "frozen";
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sluice_region* regions;
static uint64_t last_id;

static sluice_status refuse(sluice_error* error, sluice_status status) {
  memcpy(error->text, name, sizeof name);
  return status;
}

static sluice_status open_context(const sluice_open_args* args, sluice_context** context,
                                  sluice_error* error) {
  if (args->size < sizeof *args || args->option_count > 0 || args->peer_timeout_ms == 0 ||
      args->secret.size != SLUICE_SECRET_SIZE || strlen(args->fabric_provider) > 0)
    return refuse(error, SLUICE_INVALID);
  args->log(args->log_user, SLUICE_LOG_DEBUG, name);
  *context = calloc(1, sizeof **context);
  return *context != NULL ? SLUICE_OK : refuse(error, SLUICE_EXHAUSTED);
}

static void close_context(sluice_context* context) { free(context); }

static sluice_bytes address_of(sluice_context* context) {
  return (sluice_bytes){name, sizeof name};
}

static sluice_status connect_peer(sluice_context* context, sluice_bytes address, sluice_peer** peer,
                                  sluice_error* error) {
  if (address.size != sizeof name) return refuse(error, SLUICE_INVALID);
  *peer = (sluice_peer*)context;
  return SLUICE_OK;
}

static void disconnect_peer(sluice_context* context, sluice_peer* peer) {}

static sluice_status add_region(sluice_context* context, const sluice_memory* memory,
                                sluice_region** region, sluice_bytes* key, sluice_error* error) {
  if (memory->kind != SLUICE_MEMORY_HOST) return refuse(error, SLUICE_UNAVAILABLE);
  *region = malloc(sizeof **region);
  if (*region == NULL) return refuse(error, SLUICE_EXHAUSTED);
  pthread_mutex_lock(&mutex);
  **region = (sluice_region){++last_id, *memory, regions};
  regions = *region;
  pthread_mutex_unlock(&mutex);
  *key = (sluice_bytes){&(*region)->id, sizeof last_id};
  return SLUICE_OK;
}

static void remove_region(sluice_context* context, sluice_region* region) {
  pthread_mutex_lock(&mutex);
  sluice_region** link = &regions;
  while (*link != region) link = &(*link)->next;
  *link = region->next;
  pthread_mutex_unlock(&mutex);
  free(region);
}

static size_t copy(const sluice_read* read) {
  const sluice_region* region = regions;
  while (region != NULL && memcmp(&region->id, read->key.data, sizeof last_id) != 0)
    region = region->next;
  if (region == NULL) return 0;
  for (uint64_t i = 0; i < read->segment_count; ++i) {
    const sluice_segment part = read->segments[i];
    const uint64_t size = region->memory.length;
    if (part.offset > size || part.length > size - part.offset) return 0;
    memcpy(part.destination, (const char*)region->memory.address + part.offset, part.length);
  }
  return 1;
}

static sluice_status start_read(sluice_context* context, const sluice_read* read,
                                sluice_error* error) {
  if (read->key.size != sizeof last_id) return refuse(error, SLUICE_INVALID);
  if (context->has_finished) return SLUICE_AGAIN;
  pthread_mutex_lock(&mutex);
  *context = (sluice_context){read->token, copy(read)};
  pthread_mutex_unlock(&mutex);
  return context->has_finished ? SLUICE_OK : refuse(error, SLUICE_INVALID);
}

static sluice_status poll_context(sluice_context* context, sluice_completion* completions,
                                  size_t capacity, size_t* count, sluice_error* error) {
  *count = capacity > 0 ? context->has_finished : 0;
  if (*count > 0) *completions = (sluice_completion){context->finished, SLUICE_OK, NULL};
  context->has_finished -= *count;
  return SLUICE_OK;
}

static sluice_status how_to_wait(sluice_context* context, sluice_wait* wait, sluice_error* error) {
  *wait = (sluice_wait){-1, -1};
  return context->has_finished ? SLUICE_AGAIN : SLUICE_OK;
}

/* Past the end of the table, where a host must not look. */
static void trap(sluice_context* context, sluice_peer* peer, sluice_bytes key) { abort(); }

const sluice_plugin* sluice_plugin_v1(void) {
  static const sluice_plugin table = {offsetof(sluice_plugin, map),
                                      0,
                                      open_context,
                                      close_context,
                                      address_of,
                                      connect_peer,
                                      disconnect_peer,
                                      add_region,
                                      remove_region,
                                      start_read,
                                      poll_context,
                                      how_to_wait,
                                      NULL,
                                      trap,
                                      NULL,
                                      NULL};
  return &table;
}
/* NOLINTEND(misc-unused-parameters) */
