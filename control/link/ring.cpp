#include "control/link/ring.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/descriptor_passing.hpp"
#include "base/limits.hpp"
#include "base/system_error.hpp"
#include "control/protocol/wire.hpp"
#include "control/rendezvous/contact.hpp"

namespace sluice::control {

// One direction. The counters only grow, and each has a cache line and a single writer.
struct Ring::Lane {
  static constexpr std::uint64_t capacity = 64 * KiB;

  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> read;
  alignas(64) std::atomic<std::uint32_t> receiver_present;
  std::atomic<std::uint32_t> receiver_asleep;
  alignas(64) std::array<std::byte, capacity> data;

  void store(std::uint64_t position, ByteView bytes) {
    const std::uint64_t at = position % capacity;
    const std::uint64_t before_wrap = std::min(bytes.size(), capacity - at);
    std::ranges::copy(bytes.first(before_wrap), data.begin() + at);
    std::ranges::copy(bytes.subspan(before_wrap), data.begin());
  }

  void fetch(std::uint64_t position, std::span<std::byte> bytes) const {
    const std::uint64_t at = position % capacity;
    const std::uint64_t before_wrap = std::min(bytes.size(), capacity - at);
    std::copy_n(data.begin() + at, before_wrap, bytes.begin());
    std::copy_n(data.begin(), bytes.size() - before_wrap, bytes.begin() + before_wrap);
  }
};

namespace {

struct RingEntry {
  std::uint64_t sequence;
  std::uint64_t size;
};

constexpr std::size_t most_silent_callers = 16;

Descriptor unix_socket() {
  return Descriptor(checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                            "cannot open a socket"));
}

// An abstract name leaves nothing behind.
bool attach(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
            std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address),
              static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) == 0;
}

bool is_same_user(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

}  // namespace

std::optional<Ring> Ring::connect_to(std::string_view listener, const Key& token) {
  Descriptor bell = unix_socket();
  if (!attach(connect, bell, listener) || !is_same_user(bell)) return std::nullopt;
  Ring ring(std::move(bell), SharedMemory::create("sluice-ring", 2 * sizeof(Lane)), 0);

  if (send_with_descriptor(ring.bell(), token, ring.memory_.fd()) < 0) return std::nullopt;
  return ring;
}

Ring::Ring(Descriptor bell, Descriptor memory)
    : Ring(std::move(bell), SharedMemory::adopt(std::move(memory), 2 * sizeof(Lane)), 1) {}

Ring::Ring(Descriptor bell, SharedMemory memory, int side)
    : bell_(std::move(bell)),
      memory_(std::move(memory)),
      out_(reinterpret_cast<Lane*>(memory_.bytes().data()) + side),
      in_(reinterpret_cast<Lane*>(memory_.bytes().data()) + (1 - side)) {
  in_->receiver_present = 1;
}

bool Ring::push(std::uint64_t sequence, ByteView message, bool urgent) {
  const std::uint64_t end = written_ + sizeof(RingEntry) + message.size();
  if (out_->receiver_present == 0 || end - out_->read > Lane::capacity) return false;
  out_->store(written_, bytes_of(RingEntry{sequence, message.size()}));
  out_->store(written_ + sizeof(RingEntry), message);
  out_->written = written_ = end;
  // If this fails, the bell is ringing already, or nobody is left to hear it.
  if (urgent || out_->receiver_asleep != 0) send(bell_.get(), "", 1, MSG_NOSIGNAL);
  return true;
}

bool Ring::pop(std::uint64_t sequence, Bytes& message) {
  const std::uint64_t available = in_->written - read_;
  if (available == 0) return false;
  RingEntry entry{};
  wire::require(available >= sizeof entry && available <= Lane::capacity, "a broken ring");
  in_->fetch(read_, std::as_writable_bytes(std::span(&entry, 1)));
  wire::require(entry.size <= available - sizeof entry, "a broken ring");
  if (entry.sequence != sequence) return false;
  message.resize(entry.size);
  in_->fetch(read_ + sizeof entry, message);
  read_ += sizeof entry + entry.size;
  in_->read.store(read_, std::memory_order_release);
  return true;
}

void Ring::set_asleep(bool asleep) { in_->receiver_asleep = asleep ? 1 : 0; }

void Ring::quiet_bell() {
  char chime = 0;
  for (int chimes = 0; bell_ && chimes < 64; ++chimes) {
    const ssize_t received = recv(bell_.get(), &chime, 1, 0);
    if (received < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (received <= 0) bell_ = {};
  }
}

RingListener::RingListener() : name_("sluice-ring-" + random_name()), listener_(unix_socket()) {
  if (!attach(bind, listener_, name_) || listen(listener_.get(), SOMAXCONN) != 0)
    fail_system("listen on a Unix socket", errno);
}

void RingListener::watch(std::vector<pollfd>& descriptors) const {
  // The listener would stay readable, so a caller then waits for the next answer.
  if (!short_of_descriptors_) descriptors.push_back({listener_.get(), POLLIN, 0});
  for (const Descriptor& caller : callers_) descriptors.push_back({caller.get(), POLLIN, 0});
}

void RingListener::answer(FunctionRef<void(const Key&, Ring)> arrived, std::uint64_t spare) {
  const auto fits = [&](const Descriptor& each) {
    return !DescriptorReserve().holds(each.get() + spare);
  };
  for (std::size_t taken = 0; taken < most_silent_callers; ++taken) {
    Descriptor caller(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    short_of_descriptors_ = !caller && (errno == EMFILE || errno == ENFILE);
    if (!caller) break;
    if (is_same_user(caller) && fits(caller)) callers_.push_back(std::move(caller));
  }
  for (Descriptor& caller : callers_) {
    Key token{};
    ReceivedMessage received = receive_with_descriptor(caller.get(), token);
    if (received.size < 0 && errno == EAGAIN) continue;
    Descriptor bell = std::move(caller);
    if (!received.descriptor || !fits(received.descriptor)) continue;
    try {
      arrived(token, Ring(std::move(bell), std::move(received.descriptor)));
    } catch (const std::runtime_error&) {
      // That reader's messages stay on its socket.
    }
  }
  std::erase_if(callers_, [](const Descriptor& caller) { return !caller; });
  while (callers_.size() > most_silent_callers) callers_.pop_front();
}

}  // namespace sluice::control
