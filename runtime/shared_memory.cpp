#include "runtime/shared_memory.hpp"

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

#include "runtime/failure.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {
namespace {

constexpr int size_seals = F_SEAL_SHRINK | F_SEAL_GROW;
// The C library may not know these yet.
constexpr int seal_future_write = 0x10;  // F_SEAL_FUTURE_WRITE, from Linux 5.1
constexpr int populate_write = 23;       // MADV_POPULATE_WRITE, from 5.14
constexpr int collapse = 25;             // MADV_COLLAPSE, from 6.1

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

// The kernel would answer with SIGXFSZ.
void refuse_past_file_limit(std::uint64_t size, std::string_view action) {
  rlimit file_size{};
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && size > file_size.rlim_cur)
    fail_system(action, EFBIG);
}

// Where a mapping of huge pages could start. It is only a hint, since another thread may come
// first.
void* aligned_vacancy(std::uint64_t size) {
  void* room = mmap(nullptr, size + huge_page_size, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED || munmap(room, size + huge_page_size) != 0) return nullptr;
  return reinterpret_cast<void*>(round_up(reinterpret_cast<std::uintptr_t>(room), huge_page_size));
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

SharedMemory SharedMemory::create(const char* name, std::uint64_t size, const MemoryGuard& guard) {
  const std::string action = fmt::format("allocate {} bytes of shared memory", size);
  refuse_past_file_limit(size, action);
  std::uint64_t slice = guard.next_slice(size, action);
  reserve_standard_descriptors();
  Descriptor file = own(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), action);
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, size_seals) != 0)
    fail_system(action, errno);
  SharedMemory memory(std::move(file), size);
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
  struct stat status {};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & size_seals) != size_seals || fstat(file.get(), &status) != 0 ||
      std::cmp_not_equal(status.st_size, size))
    fail(ErrorCode::protocol, "the peer's shared memory is not sealed at {} bytes", size);
  return {std::move(file), size};
}

SharedMemory::SharedMemory(Descriptor file, std::uint64_t size) : file_(std::move(file)) {
  void* const hint = size % huge_page_size == 0 ? aligned_vacancy(size) : nullptr;
  void* const start = mmap(hint, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (const int number = errno; start == MAP_FAILED)
    fail_system(fmt::format("map {} bytes of shared memory", size), number);
  bytes_ = {static_cast<std::byte*>(start), size};
  base::withhold_from_children(bytes_);
}

// Where touching a page would bring a signal, these calls fail. EFAULT stands for SIGBUS.
void SharedMemory::populate(std::span<std::byte> part, std::string_view action) const {
  if (TEMP_FAILURE_RETRY(madvise(part.data(), part.size(), populate_write)) == 0) return;
  if (errno == EINVAL && TEMP_FAILURE_RETRY(fallocate(file_.get(), 0, part.data() - bytes_.data(),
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

BackgroundThread::BackgroundThread(std::function<void(const std::stop_token&, int)> body)
    : stop_(own(eventfd(0, EFD_CLOEXEC), "start a thread")) {
  const BlockedSignals inherited;
  try {
    thread_ = std::jthread(std::move(body), stop_.get());
  } catch (const std::system_error& error) {
    fail_system("start a thread", error.code().value());
  }
}

BackgroundThread::~BackgroundThread() {
  thread_.request_stop();
  eventfd_write(stop_.get(), 1);  // Fails only when the counter overflows.
}

void require_headroom(int descriptors, int threads) {
  std::vector<pid_t> ids(static_cast<std::size_t>(threads));
  std::list<BackgroundThread> threads_at_once;
  for (pid_t& id : ids)
    threads_at_once.emplace_back([&id](const std::stop_token& stop, int stop_fd) {
      id = gettid();
      pollfd stopped{stop_fd, POLLIN, 0};
      while (!stop.stop_requested()) poll(&stopped, 1, -1);
    });
  std::vector<Descriptor> files(static_cast<std::size_t>(descriptors));
  for (Descriptor& file : files) file = own(eventfd(0, EFD_CLOEXEC), "open the control link");

  // A thread that has been joined counts against the limits until the kernel has reaped it.
  threads_at_once.clear();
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
