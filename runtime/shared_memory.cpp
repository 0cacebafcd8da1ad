#include "runtime/shared_memory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "base/limits.hpp"
#include "runtime/failure.hpp"
#include "runtime/log.hpp"

namespace sluice::inline runtime {
namespace {

// The C library may not know these yet.
constexpr int seal_future_write = 0x10;  // F_SEAL_FUTURE_WRITE, from Linux 5.1
constexpr int populate_write = 23;       // MADV_POPULATE_WRITE, from 5.14
constexpr int collapse = 25;             // MADV_COLLAPSE, from 6.1

}  // namespace

SharedMemory SharedMemory::create(const char* name, std::uint64_t size, const MemoryGuard& guard) {
  const std::string action = fmt::format("allocate {} bytes of shared memory", size);
  // The kernel would answer with SIGXFSZ.
  if (size > soft_limit(RLIMIT_FSIZE).value_or(size)) fail_system(action, EFBIG);
  std::uint64_t slice = guard.next_slice(size, action);
  reserve_standard_descriptors();
  SharedMemory memory(create_sealed_file(name, size), size);
  for (std::span rest = memory.bytes(); !rest.empty();
       slice = guard.next_slice(rest.size(), action)) {
    // Distributions turn huge pages off for shared memory, but it can be collapsed into them where
    // one small page of each exists. If the kernel will not, small pages work too.
    if (size % huge_page_size == 0) {
      for (std::uint64_t at = 0; at < slice; at += huge_page_size)
        memory.populate(rest.subspan(at, 1), action);
      std::ignore = madvise(rest.data(), slice, collapse);
    }
    memory.populate(rest.first(slice), action);
    rest = rest.subspan(slice);
  }
  return memory;
}

SharedMemory SharedMemory::adopt(Descriptor file, std::uint64_t size) {
  if (sealed_size(file.get()) != size)
    fail(ErrorCode::protocol, "the peer's shared memory is not sealed at {} bytes", size);
  return {std::move(file), size};
}

SharedMemory::SharedMemory(Descriptor file, std::uint64_t size)
    : file_(std::move(file)),
      mapping_(Mapping::of_file(file_.get(), size, PROT_READ | PROT_WRITE)) {}

// Where touching a page would bring a signal, these calls fail. EFAULT stands for SIGBUS.
void SharedMemory::populate(std::span<std::byte> part, std::string_view action) const {
  if (TEMP_FAILURE_RETRY(madvise(part.data(), part.size(), populate_write)) == 0) return;
  if (errno == EINVAL && TEMP_FAILURE_RETRY(fallocate(file_.get(), 0, part.data() - bytes().data(),
                                                      std::ssize(part))) == 0)
    return;
  fail_system(action, errno == EFAULT || errno == ENOSPC ? ENOMEM : errno);
}

// A kernel without that seal leaves the file's mode, which stops other users.
void SharedMemory::seal_against_writing() {
  if ((fcntl(file_.get(), F_ADD_SEALS, seal_future_write | F_SEAL_SEAL) != 0 && errno != EINVAL) ||
      fchmod(file_.get(), 0444) != 0)
    fail_system("seal shared memory", errno);
}

void SharedMemory::retire() noexcept {
  mapping_.retire();
  file_ = {};
}

}  // namespace sluice::inline runtime
