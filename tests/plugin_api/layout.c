/* Lists the ABI's constants and where each member lies. It is compiled as strict C99, against
 * today's header and against the frozen one, and the two lists must be the same. */
#include <sluice/plugin.h>
#include <stdio.h>

#define VALUE(name) printf(#name " %ld\n", (long)(name));
#define MEMBER(type, name)                                            \
  printf(#type "." #name " %zu %zu\n", offsetof(sluice_##type, name), \
         sizeof((sluice_##type*)0)->name);

/* NOLINTBEGIN(bugprone-sizeof-expression): the size of a pointer is just what is asked. */
int main(void) {
  /* clang-format off */
  VALUE(SLUICE_PLUGIN_ABI_MAJOR) VALUE(SLUICE_SECRET_SIZE) VALUE(SLUICE_MEMORY_HOST)
  VALUE(SLUICE_OK) VALUE(SLUICE_AGAIN) VALUE(SLUICE_RETRY) VALUE(SLUICE_UNAVAILABLE)
  VALUE(SLUICE_INVALID) VALUE(SLUICE_EXHAUSTED) VALUE(SLUICE_PEER_LOST) VALUE(SLUICE_DENIED)
  VALUE(SLUICE_CANCELED) VALUE(SLUICE_FAILED) VALUE(SLUICE_ROLE_WRITER) VALUE(SLUICE_ROLE_READER)
  VALUE(SLUICE_LOG_WARNING) VALUE(SLUICE_LOG_INFO) VALUE(SLUICE_LOG_DEBUG)
  VALUE(SLUICE_FINDING_NOTE) VALUE(SLUICE_FINDING_CANDIDATE) VALUE(SLUICE_FINDING_CHOSEN)
  VALUE(SLUICE_FINDING_REJECTED)

  /* The structs that may not grow. */
  VALUE(sizeof(sluice_error)) VALUE(sizeof(sluice_bytes)) VALUE(sizeof(sluice_option))
  VALUE(sizeof(sluice_segment)) VALUE(sizeof(sluice_completion)) VALUE(sizeof(sluice_wait))

  MEMBER(bytes, data) MEMBER(bytes, size) MEMBER(option, key) MEMBER(option, value)
  MEMBER(segment, offset) MEMBER(segment, length) MEMBER(segment, destination)
  MEMBER(completion, token) MEMBER(completion, status) MEMBER(completion, text)
  MEMBER(wait, fd) MEMBER(wait, longest_sleep_us)
  MEMBER(open_args, size) MEMBER(open_args, role) MEMBER(open_args, host_rank)
  MEMBER(open_args, peer_timeout_ms) MEMBER(open_args, secret) MEMBER(open_args, network_interface)
  MEMBER(open_args, data_interface) MEMBER(open_args, fabric_provider) MEMBER(open_args, options)
  MEMBER(open_args, option_count) MEMBER(open_args, log) MEMBER(open_args, log_user)
  MEMBER(memory, size) MEMBER(memory, kind) MEMBER(memory, address) MEMBER(memory, length)
  MEMBER(memory, fd)
  MEMBER(read, size) MEMBER(read, peer) MEMBER(read, key) MEMBER(read, segments)
  MEMBER(read, segment_count) MEMBER(read, token)
  MEMBER(finding, size) MEMBER(finding, verdict) MEMBER(finding, subject) MEMBER(finding, detail)
  MEMBER(finding, advice) MEMBER(finding, options) MEMBER(finding, option_count)
  MEMBER(plugin, size) MEMBER(plugin, merge_below) MEMBER(plugin, open) MEMBER(plugin, close)
  MEMBER(plugin, address) MEMBER(plugin, connect) MEMBER(plugin, disconnect)
  MEMBER(plugin, register_memory) MEMBER(plugin, deregister_memory) MEMBER(plugin, read)
  MEMBER(plugin, poll) MEMBER(plugin, prepare_wait) MEMBER(plugin, map) MEMBER(plugin, forget)
  MEMBER(plugin, describe) MEMBER(plugin, survey)
      /* clang-format on */
      return 0;
}
/* NOLINTEND(bugprone-sizeof-expression) */
