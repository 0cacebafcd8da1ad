// The datagram by which a rank tells a neighbour that it lives, and what it knows of the job.
#pragma once

#include <array>
#include <string_view>

#include "base/bytes.hpp"
#include "control/collective/call.hpp"

namespace sluice::control {

struct HostName {
  static HostName of(std::string_view name);
  [[nodiscard]] std::string_view text() const;
  bool operator==(const HostName&) const = default;

  std::array<char, 64> letters{};
};

// Why the job cannot go on. The first that a rank hears of, it keeps and passes on.
struct Absence {
  enum Kind : std::uint32_t { none, silent, left };
  Kind kind = none;
  std::uint32_t rank = 0;
  std::uint64_t exchanges = 0;  // that a rank had finished when it left
  HostName host;
};

// How many exchanges a rank has entered.
struct Progress {
  std::uint64_t exchanges = 0;
  std::uint32_t rank = 0;
  Call::Kind call = Call::open;  // the last
};

// Two neighbours, of which one does not hear the other. With equal ranks, there are none.
struct Gap {
  std::uint32_t listener = 0;
  std::uint32_t speaker = 0;

  explicit operator bool() const { return listener != speaker; }
};

struct Beat {
  static constexpr std::uint32_t nowhere = ~0U;

  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint64_t sequence = 0;
  std::uint32_t sent_to = 0;         // which of the receiver's addresses, as the sender lists them
  std::uint32_t heard_at = nowhere;  // the `sent_to` that has lately reached the sender
  Absence absence;
  // These three speak for the sender and the ranks below it.
  Progress slowest;
  Progress fastest;
  Gap gap;
};

using BeatKey = std::array<std::uint8_t, 32>;

struct SignedBeat {
  static SignedBeat of(const Beat& beat, const BeatKey& key);
  [[nodiscard]] bool is_genuine(const BeatKey& key) const;

  Beat beat;
  std::array<std::uint8_t, 32> signature{};
};

}  // namespace sluice::control
