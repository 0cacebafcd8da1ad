#include "stream/gpu/locate.hpp"

#include <link.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <string_view>

#include "runtime/failure.hpp"
#include "stream/gpu/cuda_driver.hpp"

// glibc's own record. Under UCX, which most MPIs load, each sbrk(0) is a system call.
extern std::uintptr_t end_of_heap __asm__("__curbrk") __attribute__((visibility("default")));

namespace sluice::stream::gpu {
namespace {

struct ForeignRuntime {
  std::string_view file;  // the start of its name
  const char* vendor;
};

constexpr std::array foreign_runtimes{ForeignRuntime{"libhsa-runtime64", "AMD"},
                                      ForeignRuntime{"libze_loader", "Intel"}};

struct Runtimes {
  Driver* driver = nullptr;
  const char* foreign_vendor = nullptr;
};

// A program may load its driver at any time, even between two puts. The loader counts what it has
// loaded, so the libraries are gone through only when there is a new one.
class LoadedRuntimes {
 public:
  Runtimes current() {
    if (Driver* driver = driver_.load(std::memory_order_acquire)) return {driver};
    watch_for_forks();
    std::unique_lock lock(mutex_);
    Scan scan{loads_};
    dl_iterate_phdr(&Scan::visit, &scan);
    if (!scan.is_new) return {nullptr, foreign_vendor_};
    foreign_vendor_ = scan.foreign_vendor;
    if (!scan.has_cuda) {
      loads_ = scan.loads;
      return {nullptr, scan.foreign_vendor};
    }
    // This takes the lock under which a library's constructor runs, and that may put.
    lock.unlock();
    Driver* driver = loaded_cuda_driver();
    if (driver != nullptr) {
      driver_.store(driver, std::memory_order_release);
    } else {
      lock.lock();
      loads_ = scan.loads;
    }
    return {driver, scan.foreign_vendor};
  }

 private:
  struct Scan {
    static int visit(dl_phdr_info* library, std::size_t /*size*/, void* self) {
      Scan& scan = *static_cast<Scan*>(self);
      if (!scan.is_new && library->dlpi_adds == scan.loads) return 1;
      scan.is_new = true;
      scan.loads = library->dlpi_adds;
      std::string_view file = library->dlpi_name;
      file.remove_prefix(file.rfind('/') + 1);
      scan.has_cuda |= file.starts_with("libcuda.so");
      for (const ForeignRuntime& runtime : foreign_runtimes)
        if (file.starts_with(runtime.file)) scan.foreign_vendor = runtime.vendor;
      return 0;
    }

    unsigned long long loads;
    bool is_new = false;
    bool has_cuda = false;
    const char* foreign_vendor = nullptr;
  };

  static void watch_for_forks();

  std::atomic<Driver*> driver_ = nullptr;
  std::mutex mutex_;
  unsigned long long loads_ = 0;
  const char* foreign_vendor_ = nullptr;
};

constinit LoadedRuntimes loaded_runtimes;

// A child that was forked in the middle of a scan would inherit the loader's lock, held for ever.
void LoadedRuntimes::watch_for_forks() {
  constexpr auto unlock = [] { loaded_runtimes.mutex_.unlock(); };
  static const int error = pthread_atfork([] { loaded_runtimes.mutex_.lock(); }, unlock, unlock);
  if (error != 0) throw std::bad_alloc();  // ENOMEM is its only error.
}

// Empty until the library is initialised, since a static object may put before that.
const std::optional<std::uintptr_t> first_end_of_heap = reinterpret_cast<std::uintptr_t>(sbrk(0));

// Most small buffers lie there, and for them even asking the loader or the driver would show.
bool is_in_heap(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  return first_end_of_heap && number >= *first_end_of_heap &&
         number < std::atomic_ref(end_of_heap).load(std::memory_order_relaxed);
}

// The kernel reads the byte as the processor would, but gives an error in place of a signal.
bool faults(const void* address) {
  std::byte copy{};
  const iovec from{const_cast<void*>(address), 1};
  const iovec to{&copy, 1};
  return process_vm_writev(getpid(), &from, 1, &to, 1, 0) < 0 && errno == EFAULT;
}

[[gnu::noinline]] std::optional<Place> ask_drivers(const void* address, void* stream) {
  const Runtimes runtimes = loaded_runtimes.current();
  if (runtimes.driver != nullptr) {
    const std::optional<Place> place = runtimes.driver->locate(address, stream);
    if (!place && stream != nullptr) runtimes.driver->wait_for_stream(stream);
    return place;
  }
  if (runtimes.foreign_vendor != nullptr && faults(address))
    fail(ErrorCode::invalid_argument,
         "the processor cannot read the buffer, which seems to be on an {} GPU; Sluice takes only "
         "CUDA's device memory, so copy it to the host",
         runtimes.foreign_vendor);
  if (stream != nullptr)
    fail(ErrorCode::invalid_argument,
         "a GPU stream is named, but the program has not loaded CUDA's driver");
  return std::nullopt;
}

}  // namespace

std::optional<Place> locate(const void* address, void* stream) {
  if (stream == nullptr && is_in_heap(address)) return std::nullopt;
  return ask_drivers(address, stream);
}

}  // namespace sluice::stream::gpu
