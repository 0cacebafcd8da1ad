// How a plugin treats the process that it is a guest in.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <future>

#include "tools/conformance/checks.hpp"
#include "tools/conformance/signals.hpp"

namespace sluice::conformance {
namespace {

// From open to close, with a failure on the way.
void live_a_life(const TestSubject& subject) {
  Pair pair(subject, 100 * KiB);
  pair.fetch_all();
  pair.reader.start(pair.peer, pair.region.key, {{100 * KiB, 1}});
  pair.reader.abandon(pair.peer);
}

class Redirection {
 public:
  Redirection(int fd, const base::Descriptor& to)
      : fd_(fd), original_(base::checked(fcntl(fd, F_DUPFD_CLOEXEC, 0), "dup")) {
    base::checked(std::fflush(nullptr), "fflush");
    base::checked(dup2(to.get(), fd), "dup2");
  }
  ~Redirection() {
    std::fflush(nullptr);
    dup2(original_.get(), fd_);
  }

 private:
  int fd_;
  base::Descriptor original_;
};

void prints_nothing(const TestSubject& subject) {
  const base::Descriptor capture(
      base::checked(memfd_create("output", MFD_CLOEXEC), "memfd_create"));
  {
    const Redirection output(STDOUT_FILENO, capture);
    const Redirection errors(STDERR_FILENO, capture);
    live_a_life(subject);
  }
  std::string text(200, '\0');
  text.resize(base::checked(pread(capture.get(), text.data(), text.size(), 0), "pread"));
  require(text.empty(), "it printed: {}", text);
}

// Of a signal that cannot be asked about, such as the C library's own, the handler reads as null.
std::vector<void (*)(int)> signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (int signal = 0; signal < NSIG; ++signal) {
    struct sigaction action {};
    handlers.push_back(sigaction(signal, nullptr, &action) == 0 ? action.sa_handler : nullptr);
  }
  return handlers;
}

std::vector<std::string> environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

void leaves_process_alone(const TestSubject& subject) {
  const auto handlers = signal_handlers();
  const auto variables = environment();
  Pair pair(subject, KiB);
  pair.fetch_all();
  const auto handlers_now = signal_handlers();
  for (int signal = 1; signal < NSIG; ++signal)
    require(handlers_now[signal] == handlers[signal], "the handler of signal {} was changed",
            signal);
  for (const std::string& entry : environment())
    require(std::count(variables.begin(), variables.end(), entry) > 0,
            "the environment variable {} was set", entry.substr(0, entry.find('=')));
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// A library under the plugin may keep a few for good, so only growth counts.
void leaks_no_descriptors(const TestSubject& subject) {
  live_a_life(subject);
  const std::ptrdiff_t before = open_descriptors();
  live_a_life(subject);
  const std::ptrdiff_t leaked = open_descriptors() - before;
  require(leaked <= 0, "a writer and a reader left {} descriptors open", leaked);
}

void require_sleep(host::Plane& plane, Clock::duration patience, std::string_view who) {
  const Clock::time_point deadline = Clock::now() + patience;
  std::array<sluice_completion, 1> room{};
  for (int sound_sleeps = 0; sound_sleeps < 3;) {
    require(Clock::now() < deadline, "an idle {} never lets its host sleep", who);
    plane.poll(room);
    const std::optional<sluice_wait> wait = plane.prepare_wait();
    sound_sleeps = wait && sleep_on(*wait, a_while / 10) ? sound_sleeps + 1 : 0;
  }
}

void sleeps_when_idle(const TestSubject& subject) {
  Pair pair(subject, 100 * KiB);
  pair.fetch_all();
  require_sleep(pair.reader.plane(), subject.patience, "reader");
  pair.writer.with_plane(
      [&](host::Plane& plane) { require_sleep(plane, subject.patience, "writer"); });
}

void interrupted_calls(const TestSubject& subject) {
  const SignalCounter<SIGUSR1> interruptions;
  PlaneWriter writer(subject);
  const TestRegion& region = writer.expose(256 * KiB);
  PlaneReader reader(subject);
  std::promise<pthread_t> victim;
  std::promise<void> ceased;
  std::promise<void> finished;
  // The victim outlives the last signal sent to it.
  std::thread thread([&] {
    victim.set_value(pthread_self());
    try {
      const PeerHandle& peer = reader.connect(writer.address());
      for (int i = 0; i < 40; ++i) reader.fetch(peer, region, all_of(region));
      finished.set_value();
    } catch (const std::exception&) {
      finished.set_exception(std::current_exception());
    }
    ceased.get_future().wait();
  });
  const pthread_t target = victim.get_future().get();
  std::future<void> outcome = finished.get_future();
  while (pthread_kill(target, SIGUSR1) == 0 &&
         outcome.wait_for(std::chrono::microseconds(50)) != std::future_status::ready) {
  }
  ceased.set_value();
  thread.join();
  outcome.get();
}

void keeps_the_secret(const TestSubject& subject) {
  std::mutex mutex;
  std::string told;
  const auto tell = [&](int /*level*/, const std::string& text) {
    const std::lock_guard lock(mutex);
    told += text;
  };
  plugin::Config config = config_for(subject, SLUICE_ROLE_WRITER);
  config.log = tell;
  PlaneWriter writer(subject, config);
  const TestRegion& region = writer.expose(KiB);
  config.role = SLUICE_ROLE_READER;
  PlaneReader reader(subject, config);
  reader.fetch(reader.connect(writer.address()), region, all_of(region));

  const auto as_text = [](ByteView bytes) {
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  tell(0, as_text(writer.address()) + as_text(region.key));
  for (const plugin::Finding& finding :
       writer.with_plane([](host::Plane& plane) { return plane.describe(); }))
    tell(0, finding.subject + finding.detail + finding.advice);
  std::string hexadecimal;
  for (const std::byte byte : config.secret)
    hexadecimal += fmt::format("{:02x}", static_cast<int>(byte));
  const std::lock_guard lock(mutex);
  for (const std::string& secret : {as_text(config.secret), hexadecimal})
    require(told.find(secret) == std::string::npos,
            "the secret is in an address, a key, a finding or the log");
}

}  // namespace

std::vector<Check> manner_checks() {
  return {
      {"leaves_process_alone", "Signal handlers and the environment stay as they were.",
       leaves_process_alone},
      {"prints_nothing", "Nothing goes to stdout or stderr.", prints_nothing},
      {"leaks_no_descriptors", "Closing a context closes its descriptors.", leaks_no_descriptors},
      {"sleeps_when_idle", "An idle context lets its host sleep.", sleeps_when_idle},
      {"interrupted_calls", "A signal that interrupts a system call changes nothing.",
       interrupted_calls},
      {"keeps_the_secret", "The secret is in no address, key, finding or log.", keeps_the_secret},
  };
}

}  // namespace sluice::conformance
