// What a test cannot do to a process, or learn of it, from outside.
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include <array>
#include <atomic>
#include <csignal>

#include "tests/support/actor/calls.hpp"
#include "tests/support/descriptor.hpp"

namespace sluice::test {
namespace {

std::atomic<int> alarms = 0;

// Without SA_RESTART, so that every system call that can fail with EINTR does.
void start_alarms() {
  struct sigaction handling {};
  handling.sa_handler = [](int) { ++alarms; };
  checked(sigaction(SIGALRM, &handling, nullptr), "sigaction");
  const itimerval often{.it_interval = {.tv_usec = 500}, .it_value = {.tv_usec = 500}};
  checked(setitimer(ITIMER_REAL, &often, nullptr), "setitimer");
}

int stop_alarms() {
  const itimerval never{};
  checked(setitimer(ITIMER_REAL, &never, nullptr), "setitimer");
  return alarms;
}

// Subjects root to file modes and to RLIMIT_NPROC. It stays the owner of its files.
void drop_privileges() {
  if (geteuid() != 0) return;
  const uid_t unshared = 1'000'000 + getpid();  // The limit counts all of a user's threads.
  checked(setresuid(unshared, 0, 0), "setresuid");
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> none{};
  checked(syscall(SYS_capset, &header, none.data()), "capset");
}

// As a container's filter might. It lasts as long as the calling thread.
void forbid_memfds() {
  std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  checked(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), "prctl");
}

rlim_t set_limit(int kind, rlim_t value) {
  rlimit limit{};
  checked(getrlimit(kind, &limit), "getrlimit");
  const rlim_t old = std::exchange(limit.rlim_cur, value);
  checked(setrlimit(kind, &limit), "setrlimit");
  return old;
}

Json environment() {
  Json entries = Json::array();
  for (char** entry = environ; *entry != nullptr; ++entry) entries.push_back(printable(*entry));
  return entries;
}

// The addresses of the handlers, by signal.
Json signal_handlers() {
  Json handlers = Json::array();
  for (int number = 1; number <= SIGSYS; ++number) {
    struct sigaction handling {};
    checked(sigaction(number, nullptr, &handling), "sigaction");
    handlers.push_back(reinterpret_cast<std::uintptr_t>(handling.sa_handler));
  }
  return handlers;
}

}  // namespace

Calls process_calls() {
  return {
      {"start_alarms", action([](const Json&) { start_alarms(); })},
      {"stop_alarms", [](const Json&) { return stop_alarms(); }},
      {"drop_privileges", action([](const Json&) { drop_privileges(); })},
      {"forbid_memfds", action([](const Json&) { forbid_memfds(); })},
      {"set_limit", [](const Json& a) { return set_limit(a.at("kind"), a.at("value")); }},
      {"environment", [](const Json&) { return environment(); }},
      {"signal_handlers", [](const Json&) { return signal_handlers(); }},
  };
}

}  // namespace sluice::test
