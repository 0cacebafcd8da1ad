// What the contexts of the sockets and shm planes have in common.
#pragma once

#include <list>
#include <sluice/plugin.hpp>

#include "dataplane/common/completions.hpp"
#include "dataplane/connection/reactor.hpp"

namespace sluice::dataplane {

class WriterContext : public plugin::Context {
 public:
  std::size_t poll(std::span<sluice_completion> /*completions*/) final {
    reactor_.poll();
    return 0;
  }
  std::optional<sluice_wait> prepare_wait() final { return reactor_.prepare_wait(); }

 protected:
  Reactor reactor_;
};

// What a reader's peers share.
struct ReaderShared {
  plugin::Config config;
  Reactor reactor;
  Completions completions;
  const Failure canceled{SLUICE_CANCELED, "the peer was disconnected"};
};

class ReaderContext : public plugin::Context {
 public:
  explicit ReaderContext(plugin::Config config) : shared_{std::move(config)} {}

  std::size_t poll(std::span<sluice_completion> completions) final {
    shared_.reactor.poll();
    return shared_.completions.take(completions);
  }
  std::optional<sluice_wait> prepare_wait() final {
    return shared_.completions.waiting() > 0 ? std::nullopt : shared_.reactor.prepare_wait();
  }

 protected:
  ReaderShared shared_;
};

// A writer's connections to proven readers. A connection that throws is dropped, and the others go
// on.
template <class Connection>
class ReaderConnections {
 public:
  explicit ReaderConnections(const plugin::Config& config) : log_(config.log) {}

  // Constructs a Connection from the arguments and a callback, which calls its `advance`.
  template <class... Arguments>
  void start(Arguments&&... arguments) {
    std::list<std::optional<Connection>> newcomer(1);
    const auto place = newcomer.begin();
    place->emplace(std::forward<Arguments>(arguments)..., [this, place] { advance(place); });
    connections_.splice(connections_.end(), newcomer);
    advance(place);
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (std::optional<Connection>& connection : connections_) visit(*connection);
  }

 private:
  using List = std::list<std::optional<Connection>>;

  void advance(typename List::iterator place) {
    try {
      (*place)->advance();
    } catch (const std::exception&) {
      connections_.erase(place);
      const Failure failure = current_failure();
      log_(failure.status() == SLUICE_PEER_LOST ? SLUICE_LOG_DEBUG : SLUICE_LOG_WARNING,
           std::string("dropped a reader's connection: ") + failure.what());
    }
  }

  decltype(plugin::Config::log) log_;
  List connections_;
};

}  // namespace sluice::dataplane
