#include "control/system.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <list>
#include <tuple>

#include "control/failure.hpp"
#include "control/spare_memory.hpp"
#include "control/wait.hpp"

namespace sluice::control {
namespace {

constexpr int size_seals = F_SEAL_SHRINK | F_SEAL_GROW;

class BlockedSignals {
 public:
  // With valid arguments, these calls cannot fail.
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &outer_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &outer_, nullptr); }

 private:
  sigset_t outer_{};
};

// The kernel would answer these requests with a signal: SIGXFSZ, or the OOM killer's.
void refuse_excess(std::uint64_t size, std::string_view action) {
  rlimit file_size{};
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && size > file_size.rlim_cur)
    fail_system(action, EFBIG);
  if (size < MiB) return;  // Asking would take longer than allocating.
  if (const SpareMemory spare = spare_memory(); size > spare.bytes)
    fail(ErrorCode::resource_exhausted,
         "cannot {}: out of memory: {}; put less, or lower QueueLimit", action, spare.bound);
}

// Where a mapping of huge pages could start. It is only a hint, since another thread may come
// first.
void* aligned_vacancy(std::uint64_t size) {
  void* room = mmap(nullptr, size + huge_page_size, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED || munmap(room, size + huge_page_size) != 0) return nullptr;
  return reinterpret_cast<void*>(round_up(reinterpret_cast<std::uintptr_t>(room), huge_page_size));
}

// Distributions turn huge pages off for shared memory, but from Linux 6.1 it can be collapsed into
// them where one small page of each exists. If the kernel will not, small pages work too.
void use_huge_pages(std::span<std::byte> fresh) {
  constexpr int collapse = 25;  // MADV_COLLAPSE, which the C library may not know yet
  const auto touch_every = [&](std::uint64_t stride) {
    for (std::uint64_t at = 0; at < fresh.size(); at += stride) fresh[at] = std::byte{0};
  };
  touch_every(huge_page_size);
  std::ignore = madvise(fresh.data(), fresh.size(), collapse);
  touch_every(4 * KiB);
}

}  // namespace

Descriptor own(int fd, std::string_view action) {
  if (fd < 0) fail_system(action, errno);
  return Descriptor(fd);
}

void reserve_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd)
    if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
      fail_system("fill the place of a closed standard stream", errno);
}

SharedMemory SharedMemory::create(const char* name, std::uint64_t size) {
  const std::string action = fmt::format("allocate {} bytes of shared memory", size);
  refuse_excess(size, action);
  reserve_standard_descriptors();
  Descriptor file = own(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), action);
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, size_seals) != 0)
    fail_system(action, errno);
  return {std::move(file), size};
}

SharedMemory SharedMemory::adopt(Descriptor file, std::uint64_t size) {
  struct stat status {};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & size_seals) != size_seals || fstat(file.get(), &status) != 0 ||
      std::cmp_not_equal(status.st_size, size))
    fail(ErrorCode::protocol, "the peer's shared memory is not sealed at {} bytes", size);
  return {std::move(file), size};
}

SharedMemory::SharedMemory(Descriptor file, std::uint64_t size) : file_(std::move(file)) {
  const auto map = [&](void* address, int flags) {
    void* start = mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, file_.get(), 0);
    if (const int number = errno; start == MAP_FAILED)
      fail_system(fmt::format("map {} bytes of shared memory", size), number);
    const std::span mapping(static_cast<std::byte*>(start), size);
    base::withhold_from_children(mapping);
    return mapping;
  };
  if (size % huge_page_size != 0) {
    bytes_ = map(nullptr, MAP_POPULATE);
    return;
  }
  bytes_ = map(aligned_vacancy(size), 0);
  use_huge_pages(bytes_);
}

SharedMemory::~SharedMemory() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void SharedMemory::retire() noexcept {
  // Should this fail, the old mapping stays for good, which is just as safe.
  [[maybe_unused]] const void* reserved =
      mmap(bytes_.data(), bytes_.size(), PROT_NONE,
           MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  bytes_ = {};
  file_ = {};
}

Worker::Worker(std::function<void(const std::stop_token&, int)> body)
    : stop_(own(eventfd(0, EFD_CLOEXEC), "start a thread")) {
  const BlockedSignals inherited;
  try {
    thread_ = std::jthread(std::move(body), stop_.get());
  } catch (const std::system_error& error) {
    fail_system("start a thread", error.code().value());
  }
}

Worker::~Worker() {
  thread_.request_stop();
  eventfd_write(stop_.get(), 1);  // Fails only when the counter overflows.
}

void require_headroom(int descriptors, int threads) {
  std::vector<pid_t> ids(static_cast<std::size_t>(threads));
  std::list<Worker> workers;
  for (pid_t& id : ids)
    workers.emplace_back([&id](const std::stop_token& stop, int stop_fd) {
      id = gettid();
      pollfd stopped{stop_fd, POLLIN, 0};
      while (!stop.stop_requested()) poll(&stopped, 1, -1);
    });
  std::vector<Descriptor> files(static_cast<std::size_t>(descriptors));
  for (Descriptor& file : files) file = own(eventfd(0, EFD_CLOEXEC), "open the control link");

  // A thread that has been joined counts against the limits until the kernel has reaped it.
  workers.clear();
  const Deadline deadline = deadline_after(Seconds(5));
  for (const pid_t id : ids)
    while (tgkill(getpid(), id, 0) == 0 && Clock::now() < deadline)
      sleep_on({}, std::chrono::microseconds(50));
}

void fill_random(std::span<std::byte> bytes) {
  if (getentropy(bytes.data(), bytes.size()) != 0) fail_system("get random bytes", errno);
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (gethostname(name.data(), name.size() - 1) != 0) fail_system("get the host's name", errno);
  return name.data();
}

}  // namespace sluice::control
