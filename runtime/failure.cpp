#include "runtime/failure.hpp"

#include <sys/resource.h>

#include <cerrno>
#include <fstream>
#include <system_error>

namespace sluice::control {
namespace {

std::string limit_of(int resource, rlim_t unit = 1) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return "unknown";
  return limit.rlim_cur == RLIM_INFINITY ? "unlimited" : std::to_string(limit.rlim_cur / unit);
}

std::string port_range() {
  int first = 0;
  int last = 0;
  if (std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last)
    return fmt::format("{} to {}", first, last);
  return "unknown";
}

// Empty if the number does not mean that something ran out.
std::string shortage(int number) {
  switch (number) {
    case EMFILE:
      return fmt::format("out of file descriptors: `ulimit -n` is {}; raise it",
                         limit_of(RLIMIT_NOFILE));
    case ENFILE:
      return "the host is out of file descriptors: the limit is the sysctl fs.file-max";
    case ENOMEM:
    case ENOBUFS:
      return fmt::format(
          "out of memory: `ulimit -v` is {}; check the job's memory limit, or lower QueueLimit",
          limit_of(RLIMIT_AS, 1024));
    case EFBIG:
      return fmt::format("shared memory counts as a file, and `ulimit -f` is {}; raise it",
                         limit_of(RLIMIT_FSIZE, 1024));
    case EADDRINUSE:
      return fmt::format("out of ports: the sysctl net.ipv4.ip_local_port_range is {}",
                         port_range());
    case EAGAIN:
      return fmt::format(
          "out of threads, or of memory for their stacks: `ulimit -u` is {} and "
          "`ulimit -v` is {}; raise them, or the job's limit on tasks",
          limit_of(RLIMIT_NPROC), limit_of(RLIMIT_AS, 1024));
    default:
      return {};
  }
}

}  // namespace

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

std::string describe_errno(int number) { return std::generic_category().message(number); }

void fail_system(std::string_view action, int number, ErrorCode otherwise) {
  const std::string lacking = shortage(number);
  if (lacking.empty()) fail(otherwise, "cannot {}: {}", action, describe_errno(number));
  fail(ErrorCode::resource_exhausted, "cannot {}: {}", action, lacking);
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::resource_exhausted, shortage(ENOMEM)};
  } catch (const std::exception& error) {
    return {ErrorCode::internal, error.what()};
  }
}

}  // namespace sluice::control
