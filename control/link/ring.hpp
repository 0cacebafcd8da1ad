// Messages between two processes of one host, through shared memory. A Unix socket brings the
// memory across, and then serves as the doorbell.
#pragma once

#include <poll.h>

#include <deque>
#include <optional>

#include "base/function_ref.hpp"
#include "control/protocol/key.hpp"
#include "runtime/shared_memory.hpp"

namespace sluice::control {

class Ring {
 public:
  // The reader's end. Empty if the writer's listener is not on this host, or is another user's.
  static std::optional<Ring> connect_to(std::string_view listener, const Key& token);
  // The writer's end.
  Ring(Descriptor bell, Descriptor memory);

  // False if the message does not fit, or the other end is not there yet. The bell rings if the
  // message is urgent or the other end is asleep.
  bool push(std::uint64_t sequence, ByteView message, bool urgent);
  // Copies out the next message, if there is one and it has this number.
  bool pop(std::uint64_t sequence, Bytes& message);

  void set_asleep(bool asleep);
  // -1 once the other end has closed.
  [[nodiscard]] int bell() const { return bell_.get(); }
  void quiet_bell();

 private:
  struct Lane;
  Ring(Descriptor bell, SharedMemory memory, int side);

  Descriptor bell_;
  SharedMemory memory_;
  Lane* out_;
  Lane* in_;
  // The other process could scribble on the shared copies.
  std::uint64_t written_ = 0;
  std::uint64_t read_ = 0;
};

// A ring's bell rings only for a sleeper. So this says that it sleeps, looks once more, and only
// then does. `rings` is whatever has a set_asleep for all of them.
template <class Rings>
void sleep_on_rings(Rings& rings, FunctionRef<bool()> has_news, FunctionRef<void()> sleep) {
  rings.set_asleep(true);
  if (!has_news()) sleep();
  rings.set_asleep(false);
}

// Where a writer receives the rings that its readers make.
class RingListener {
 public:
  RingListener();

  [[nodiscard]] const std::string& name() const { return name_; }
  void watch(std::vector<pollfd>& descriptors) const;
  // Hands over each ring that has arrived, with the token that says whose it is. A ring that would
  // not leave `spare` descriptors below the reserve is declined, and its reader keeps to the
  // socket.
  void answer(FunctionRef<void(const Key& token, Ring ring)> arrived, std::uint64_t spare = 0);

 private:
  std::string name_;
  Descriptor listener_;
  bool short_of_descriptors_ = false;
  std::deque<Descriptor> callers_;
};

}  // namespace sluice::control
