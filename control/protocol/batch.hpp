// A batch is messages laid end to end, each after its 8-byte size, for a reader's rank 0 to pass to
// the others. Rank 0 has verified them.
#pragma once

#include <utility>

#include "base/function_ref.hpp"
#include "control/protocol/wire.hpp"

namespace sluice::control {

inline void append_message(Bytes& batch, ByteView message) {
  append_value(batch, std::uint64_t{message.size()});
  append(batch, message);
  batch.resize(round_up(batch.size(), 8));
}

inline ByteView take_message_bytes(ByteView& batch) {
  const auto size = load<std::uint64_t>(batch);
  return std::exchange(batch, batch.subspan(sizeof size + round_up(size, 8)))
      .subspan(sizeof size, size);
}

inline const wire::Message& take_message(ByteView& batch) {
  return wire::trusted<wire::Message>(take_message_bytes(batch));
}

}  // namespace sluice::control
