/* The Sluice data-plane ABI, major version 1. This header is its specification.
 *
 * A data plane moves bytes. A writer registers regions of its memory, and readers read ranges of
 * them. The plane knows nothing of steps, ranks or MPI. Its host carries addresses and keys between
 * processes as opaque bytes.
 *
 * Loading. The plane NAME is the shared object libsluice_plane_NAME.so, which exports
 * sluice_plugin_v1. A plugin is never unloaded.
 *
 * Growth. A struct that starts with `size` only ever grows at its end. Whoever fills one in sets
 * `size` to its own sizeof, and the other side uses no member beyond that. Other structs never
 * change. A status that a host does not know counts as SLUICE_FAILED.
 *
 * Threads. The host never makes two calls on one context at once, but may make them from different
 * threads. Different contexts are used concurrently. A writer's context is polled for as long as it
 * is open, from a thread of the host's that has all asynchronous signals blocked. A reader's
 * context is polled only while it has reads or mappings pending, so it may go unpolled for hours.
 *
 * Blocking. No call waits for a peer. Only open, survey and the first connect to each of a
 * context's rails may be slow. time_bare_reads is the one exception.
 *
 * Ownership. Arguments are borrowed for the call, unless the slot says otherwise.
 *
 * Manners. A plugin does not exit, abort, print, set environment variables, leave a signal handler
 * changed, raise SIGPIPE or let an exception escape. Its descriptors are close-on-exec.
 */
#ifndef SLUICE_PLUGIN_H
#define SLUICE_PLUGIN_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this header is C99. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLUICE_PLUGIN_ABI_MAJOR 1
#define SLUICE_PLUGIN_EXPORT __attribute__((visibility("default")))

typedef int32_t sluice_status;
enum {
  SLUICE_OK = 0,
  /* Nothing was done. Poll, then call again. Only where a slot allows it. */
  SLUICE_AGAIN = 1,
  /* Completions only: the read was cut off through no fault of its peer, and may be reissued. */
  SLUICE_RETRY = 2,
  /* The plane does not apply here: there is no such device, or the peer is out of its reach by
   * design. The host goes on to its next plane without a warning. */
  SLUICE_UNAVAILABLE = 3,
  /* A bad option, address, key or range. From open, it is the user's error and ends the stream. */
  SLUICE_INVALID = 4,
  /* Out of memory, descriptors, ports or the like. The text names the resource and its limit. */
  SLUICE_EXHAUSTED = 5,
  /* The peer cannot be reached, or is gone. */
  SLUICE_PEER_LOST = 6,
  /* The two sides do not share the secret. */
  SLUICE_DENIED = 7,
  /* Completions only: the host disconnected the read's peer. */
  SLUICE_CANCELED = 8,
  SLUICE_FAILED = 9
};

/* A call that fails writes a NUL-terminated cause here, with what to try. It never holds a secret.
 * The pointer is never NULL. */
typedef struct sluice_error {
  char text[2048];
} sluice_error;

/* Binary data, which may contain NUL. */
typedef struct sluice_bytes {
  const void* data;
  uint64_t size;
} sluice_bytes;

/* Defined by the plugin. */
typedef struct sluice_context sluice_context;
typedef struct sluice_peer sluice_peer;
typedef struct sluice_region sluice_region;

enum { SLUICE_ROLE_WRITER = 1, SLUICE_ROLE_READER = 2 };
enum { SLUICE_LOG_WARNING = 0, SLUICE_LOG_INFO = 1, SLUICE_LOG_DEBUG = 2 };
enum { SLUICE_SECRET_SIZE = 32 };
enum { SLUICE_ENCRYPTION_AUTO = 0, SLUICE_ENCRYPTION_OFF = 1, SLUICE_ENCRYPTION_REQUIRED = 2 };
enum {
  SLUICE_COMPRESSION_AUTO = 0,
  SLUICE_COMPRESSION_OFF = 1,
  SLUICE_COMPRESSION_LZ4 = 2,
  SLUICE_COMPRESSION_ZSTD = 3
};

typedef struct sluice_option {
  const char* key;
  const char* value;
} sluice_option;

typedef struct sluice_open_args {
  uint32_t size;
  uint32_t role;
  /* This process's index among its job's processes on this host, to spread them over devices. */
  uint32_t host_rank;
  /* How long a peer may make no progress before its reads may be failed. Never 0. */
  uint32_t peer_timeout_ms;
  /* SLUICE_SECRET_SIZE bytes that both sides of a stream know. A plane that can check its peers
   * serves only those that prove they know it, and never sends it. */
  sluice_bytes secret;
  /* The options NetworkInterface, DataInterface and FabricProvider; "" when unset. A plane ignores
   * those that mean nothing to it. */
  const char* network_interface;
  const char* data_interface;
  const char* fabric_provider;
  /* The options spelt NAME.Key, with the key in lower case and without its prefix. A key that the
   * plane does not know is SLUICE_INVALID. */
  const sluice_option* options;
  uint64_t option_count;
  /* Callable from any thread until close returns. Never NULL. */
  void (*log)(void* log_user, int32_t level, const char* text);
  void* log_user;
  /* The options Encryption and Compression. A plane that can do neither ignores them. */
  uint32_t encryption;
  uint32_t compression;
  /* The option PortRange, or 0 and 0. A plane listens on no TCP or UDP port outside it. */
  uint32_t first_port;
  uint32_t last_port;
  /* Readers: "HOST:PORT" of a SOCKS5 proxy through which to make every connection, or "". Only a
   * plane that has tcp_endpoints is opened with one. */
  const char* proxy;
  /* How many processes of this job are on this host, or 0 if that is not known. */
  uint64_t host_ranks;
} sluice_open_args;

enum { SLUICE_MEMORY_HOST = 0 };

typedef struct sluice_memory {
  uint32_t size;
  /* A plane refuses a kind that it does not know with SLUICE_UNAVAILABLE. */
  uint32_t kind;
  /* Mapped for reading and writing, on the same pages, until deregistered. Never empty. */
  void* address;
  uint64_t length;
  /* A memfd that holds these bytes from its offset 0, sealed against shrinking and open until the
   * region is deregistered; or -1. A plane that needs one refuses -1 with SLUICE_UNAVAILABLE. Once
   * the memory is registered, the host may seal the memfd against new writable mappings. */
  int32_t fd;
} sluice_memory;

/* `length` bytes from `offset` in a region, to `destination`. The length may be 0. */
typedef struct sluice_segment {
  uint64_t offset;
  uint64_t length;
  void* destination;
} sluice_segment;

/* Any number of segments of one region, in any order. Destinations do not overlap, and may lie in
 * different allocations. They are ordinary memory that the host may free after the completion, so a
 * plane caches nothing by their addresses, unless they lie in a registered destination. */
typedef struct sluice_read {
  uint32_t size;
  sluice_peer* peer;
  sluice_bytes key;
  const sluice_segment* segments;
  uint64_t segment_count;
  uint64_t token;
  /* The size of the numbers that these bytes hold, as a hint for compression; or 0 if unknown. */
  uint64_t element_size;
} sluice_read;

typedef struct sluice_completion {
  uint64_t token;
  sluice_status status;
  /* The cause of a failure, or NULL. Valid until the next call on the context. */
  const char* text;
} sluice_completion;

typedef struct sluice_wait {
  /* Becomes readable when poll has work; or -1. It stays open until the context closes. */
  int32_t fd;
  /* Poll again after this long even if the descriptor is silent; or -1 for no limit. */
  int64_t longest_sleep_us;
} sluice_wait;

enum {
  SLUICE_FINDING_NOTE = 0,      /* a fact about the host, such as a limit or a port's state */
  SLUICE_FINDING_CANDIDATE = 1, /* could be used, and is not in use or not yet tried */
  SLUICE_FINDING_CHOSEN = 2,
  SLUICE_FINDING_REJECTED = 3
};

/* One row of a plane's account of itself. No pointer is NULL, except `options` when it is empty. */
typedef struct sluice_finding {
  uint32_t size;
  uint32_t verdict;
  const char* subject; /* "verbs;ofi_rxm on mlx5_0" */
  const char* detail;  /* more about it, or the call that failed and its error */
  const char* advice;  /* what the user can try, or "" */
  /* For a candidate: the plane's own options that make open try this one and no other. */
  const sluice_option* options;
  uint64_t option_count;
} sluice_finding;

typedef void (*sluice_finding_sink)(void* user, const sluice_finding* finding);
/* Is given "192.0.2.1:80", or "[2001:db8::1]:80". */
typedef void (*sluice_endpoint_sink)(void* user, const char* endpoint);

enum {
  /* The plane knows no fabric domains: to it, DataInterface is a network interface or nothing. If
   * all open planes say so, the host refuses a name that is neither. */
  SLUICE_TRAIT_NO_FABRIC = 1,
  /* If either side opens with SLUICE_ENCRYPTION_REQUIRED, no byte leaves the host unless it is
   * encrypted and authenticated. Under that option the host opens no other plane. */
  SLUICE_TRAIT_CONFIDENTIAL = 2
};

typedef struct sluice_plugin {
  uint32_t size;
  /* Each segment costs about as much as moving this many bytes. The host gathers shorter runs,
   * and merges those that lie close together. 0 if segments are free. */
  uint64_t merge_below;

  /* Creates a context. A writer is ready to serve once this returns. A reader may leave its fabric
   * resources until connect, where it learns what the writer chose. */
  sluice_status (*open)(const sluice_open_args* args, sluice_context** context, sluice_error*);

  /* The host has disconnected every peer and deregistered every region, but may not have polled the
   * last completions. After the return the plane touches no memory of the host's. */
  void (*close)(sluice_context*);

  /* Writers: what a reader passes to connect. Valid until close. */
  sluice_bytes (*address)(sluice_context*);

  /* Readers: starts to reach a writer. Reads may follow at once; if the writer turns out to be
   * unreachable, they complete with the reason. A peer's first failure may fail all its later
   * reads. */
  sluice_status (*connect)(sluice_context*, sluice_bytes address, sluice_peer** peer,
                           sluice_error*);

  /* Readers: frees the peer and its mappings. Its pending reads complete within the next few polls,
   * whatever the writer does. Other peers' reads may complete with SLUICE_RETRY. */
  void (*disconnect)(sluice_context*, sluice_peer*);

  /* Writers: opens memory to readers. `key` is valid until the region is deregistered. The host
   * rewrites the memory whenever no read of it is pending, and later reads see the new bytes. */
  sluice_status (*register_memory)(sluice_context*, const sluice_memory*, sluice_region** region,
                                   sluice_bytes* key, sluice_error*);

  /* Writers: after the return the plane does not touch the memory. A read of it that is pending or
   * comes later fails, stalls or gives bytes that this region held; never another region's. */
  void (*deregister_memory)(sluice_context*, sluice_region*);

  /* Readers: starts a read. On SLUICE_OK exactly one completion follows, also for an empty read,
   * and the key, the segment list and the destinations stay borrowed until poll has returned it.
   * After that, success or failure, the plane never touches them. On any other status there is no
   * completion. SLUICE_AGAIN is back-pressure. A range outside the region fails, here or in the
   * completion. */
  sluice_status (*read)(sluice_context*, const sluice_read*, sluice_error*);

  /* Makes progress for a bounded time, and returns up to `capacity` completions in any order. A
   * writer has none, and serves reads here. A failure means that the whole context is broken: it
   * has stopped touching every destination, and no more completions follow. */
  sluice_status (*poll)(sluice_context*, sluice_completion* completions, size_t capacity,
                        size_t* count, sluice_error*);

  /* Says how to sleep until the next poll. SLUICE_AGAIN: there is work, so do not sleep. The host
   * may register and deregister memory while its polling thread sleeps. */
  sluice_status (*prepare_wait)(sluice_context*, sluice_wait* wait, sluice_error*);

  /* The remaining slots may be NULL. */

  /* Readers: the whole region as read-only memory of this process, valid until forget or
   * disconnect, even if the writer dies. SLUICE_AGAIN while it is on its way; SLUICE_UNAVAILABLE if
   * it can only be read. */
  sluice_status (*map)(sluice_context*, sluice_peer*, sluice_bytes key, sluice_bytes* memory,
                       sluice_error*);

  /* Readers: the writer has dropped this region, and no read of it is pending. An unknown key is
   * harmless. */
  void (*forget)(sluice_context*, sluice_peer*, sluice_bytes key);

  /* Reports what the context chose and what it rejected. Given a peer, it reports one chosen
   * finding: the path to that peer. */
  void (*describe)(sluice_context*, sluice_peer* peer_or_null, sluice_finding_sink, void* user);

  /* Reports the candidates that open would consider, best first, those it would pass over, and
   * notes. It opens none of them, so that a tool can try each in a process of its own. */
  sluice_status (*survey)(const sluice_open_args*, sluice_finding_sink, void* user, sluice_error*);

  /* SLUICE_TRAIT_ flags. A host ignores those that it does not know. */
  uint64_t traits;

  /* Readers: a count that grows whenever a poll takes in bytes from this peer, also in mid-read. By
   * it the host tells a slow link from a dead one. May be NULL. */
  uint64_t (*bytes_received)(sluice_context*, sluice_peer*);

  /* Lists all that a reader may ask a proxy to connect to, for this writer's address. It needs no
   * context. NULL unless the plane can go through a proxy. */
  sluice_status (*tcp_endpoints)(sluice_bytes address, sluice_endpoint_sink, void* user,
                                 sluice_error*);

  /* Readers: how many paths to this writer the host should stripe large reads over, such as one for
   * each NIC of this process's share. Below 2, it does not stripe. Both slots or neither. */
  uint32_t (*count_rails)(sluice_context*, sluice_bytes address);
  /* As connect, but over that path alone. All peers of one writer take the same keys. */
  sluice_status (*connect_rail)(sluice_context*, sluice_bytes address, uint32_t rail,
                                sluice_peer** peer, sluice_error*);

  /* Readers: destinations will often lie in this memory, which keeps its pages until the host gives
   * `region` to deregister_memory, with no read into it pending. It has no file. After a failure
   * it is ordinary memory. */
  sluice_status (*register_destination)(sluice_context*, const sluice_memory*,
                                        sluice_region** region, sluice_error*);

  /* Writers: as deregister_memory, where no reader will look at what a pending or later read gives.
   * So the plane holds on to none of the pages. */
  void (*discard_memory)(sluice_context*, sluice_region*);

  /* Readers: a yardstick for tools. Reads the first `length` bytes of a region `times` over, in the
   * plainest loop that the peer's network allows, and gives the time that took. It blocks, and no
   * read may be pending. */
  sluice_status (*time_bare_reads)(sluice_context*, sluice_peer*, sluice_bytes key, uint64_t length,
                                   uint32_t times, double* seconds, sluice_error*);
} sluice_plugin;

/* The only symbol that a plugin exports. The table lives as long as the process. */
SLUICE_PLUGIN_EXPORT const sluice_plugin* sluice_plugin_v1(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
