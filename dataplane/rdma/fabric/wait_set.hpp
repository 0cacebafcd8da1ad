// One descriptor that stands for those of a context's endpoints, which come and go.
#pragma once

#include <sys/epoll.h>

#include <map>

#include "base/descriptor.hpp"
#include "dataplane/common/failure.hpp"
#include "dataplane/rdma/fabric/endpoint.hpp"

namespace sluice::rdma {

class WaitSet {
 public:
  WaitSet() : epoll_(dataplane::checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

  void add(const FabricEndpoint& endpoint) {
    const int descriptor = endpoint.wait_descriptor();
    if (descriptor < 0) return;
    epoll_event readable{.events = EPOLLIN};
    dataplane::checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &readable), "epoll_ctl");
    watched_[&endpoint] = descriptor;
  }

  void remove(const FabricEndpoint& endpoint) noexcept {
    // It fails only for a descriptor that is not in the set.
    if (const auto entry = watched_.extract(&endpoint))
      epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, entry.mapped(), nullptr);
  }

  // For all of `users`, each of which says how long it may sleep: empty for not at all, and
  // negative for ever.
  template <class Users>
  std::optional<sluice_wait> prepare_wait(Users& users) {
    sluice_wait wait{epoll_.get(), -1};
    for (auto& user : users) {
      const std::optional<std::chrono::microseconds> sleep = user.longest_sleep();
      if (!sleep) return std::nullopt;
      if (sleep->count() >= 0 &&
          (wait.longest_sleep_us < 0 || sleep->count() < wait.longest_sleep_us))
        wait.longest_sleep_us = sleep->count();
    }
    for (auto next = watched_.begin(); next != watched_.end();)
      if (const FabricEndpoint& endpoint = *next++->first; endpoint.wait_descriptor() < 0)
        remove(endpoint);
    return wait;
  }

 private:
  base::Descriptor epoll_;
  std::map<const FabricEndpoint*, int> watched_;
};

}  // namespace sluice::rdma
