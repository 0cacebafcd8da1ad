#include "base/system_error.hpp"

#include <system_error>

#include "base/limits.hpp"

namespace sluice::inline base {
namespace {

constexpr std::string_view after_action = ": ";

std::string limit_as_count(int resource) {
  const std::optional<std::uint64_t> limit = soft_limit(resource);
  return limit ? std::to_string(*limit) : "unlimited";
}

std::string limit_as_size(int resource) {
  const std::optional<std::uint64_t> limit = soft_limit(resource);
  return limit ? std::to_string(*limit / 1024) + " KiB" : "unlimited";
}

}  // namespace

std::string describe_errno(int number) { return std::generic_category().message(number); }

std::string shortage_advice(int number) {
  switch (number) {
    case EMFILE:
      return "out of file descriptors (ulimit -n is " + limit_as_count(RLIMIT_NOFILE) +
             "); raise that limit";
    case ETOOMANYREFS:
      return "too many file descriptors in flight (ulimit -n is " + limit_as_count(RLIMIT_NOFILE) +
             "); raise that limit";
    case ENFILE:
      return "the host is out of file descriptors; the limit is the sysctl fs.file-max";
    case ENOMEM:
    case ENOBUFS:
      return "out of memory or mappings (ulimit -v is " + limit_as_size(RLIMIT_AS) +
             "); check the job's memory limit, and the sysctl vm.max_map_count";
    case EFBIG:
      return "shared memory counts as a file (ulimit -f is " + limit_as_size(RLIMIT_FSIZE) +
             "); raise that limit";
    case EADDRINUSE:
      return "out of ports; widen the sysctl " + ephemeral_ports();
    case EAGAIN:
      return "out of threads, or of memory for their stacks (ulimit -u is " +
             limit_as_count(RLIMIT_NPROC) + " and ulimit -v is " + limit_as_size(RLIMIT_AS) +
             "); raise them, or the job's limit on tasks";
    default:
      return {};
  }
}

SystemError::SystemError(std::string_view action, int number)
    : SystemError(action, number, shortage_advice(number)) {}

SystemError::SystemError(std::string_view action, int number, std::string_view advice)
    : runtime_error(std::string(action).append(after_action) +
                    (advice.empty() ? describe_errno(number) : std::string(advice))),
      number_(number),
      action_size_(action.size()),
      advice_size_(advice.size()) {}

std::string_view SystemError::advice() const noexcept {
  return {what() + action_size_ + after_action.size(), advice_size_};
}

}  // namespace sluice::inline base
