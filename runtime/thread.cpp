#include "runtime/thread.hpp"

#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <list>
#include <vector>

#include "base/signals.hpp"
#include "base/system_error.hpp"
#include "runtime/failure.hpp"
#include "runtime/wait.hpp"

namespace sluice::inline runtime {

BackgroundThread::BackgroundThread(std::function<void(const std::stop_token&, int)> body)
    : stop_(checked(eventfd(0, EFD_CLOEXEC), "cannot start a thread")) {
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
  std::list<BackgroundThread> running;
  for (pid_t& id : ids)
    running.emplace_back([&id](const std::stop_token& stop, int stop_fd) {
      id = static_cast<pid_t>(syscall(SYS_gettid));  // glibc has a wrapper only from 2.30.
      pollfd stopped{stop_fd, POLLIN, 0};
      while (!stop.stop_requested()) poll(&stopped, 1, -1);
    });
  std::vector<Descriptor> files(static_cast<std::size_t>(descriptors));
  for (Descriptor& file : files)
    file = Descriptor(checked(eventfd(0, EFD_CLOEXEC), "cannot open the control link"));

  // A thread that has been joined counts against the limits until the kernel has reaped it.
  running.clear();
  const Deadline deadline = deadline_after(Seconds(5));
  for (const pid_t id : ids)
    while (syscall(SYS_tgkill, getpid(), id, 0) == 0 && Clock::now() < deadline)
      sleep_on({}, std::chrono::microseconds(50));
}

}  // namespace sluice::inline runtime
