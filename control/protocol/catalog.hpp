// The writer's immutable, numbered records, and what each peer knows of them.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_set>

#include "base/function_ref.hpp"
#include "control/protocol/wire.hpp"

namespace sluice::control {

using RecordId = std::uint64_t;  // never 0

struct Record {
  RecordId id;
  wire::RecordKind kind;
  std::vector<std::shared_ptr<const Record>> parts;
  Bytes body;
  std::string name{};  // of a set's member
  // What a reader has made of the body, once it has needed to.
  mutable std::shared_ptr<void> decoded{};
};
using RecordPtr = std::shared_ptr<const Record>;

// A record lives while a step, or the writer's present state, refers to it. One thread makes
// records, any may drop them, and the catalog outlives them.
class Catalog {
 public:
  RecordPtr make(wire::RecordKind kind, ByteView body, std::vector<RecordPtr> parts = {},
                 std::string_view name = {});

  // Swaps in the ids of the records that have died since the last call.
  void take_dead(std::vector<RecordId>& dead);

 private:
  RecordId last_id_ = 0;
  std::mutex mutex_;
  std::vector<RecordId> dead_;
  std::size_t alive_ = 0;
};

// The records that one peer has been sent.
class SentRecords {
 public:
  void note_dead(std::span<const RecordId> dead);

  // Sends Records messages until the peer has these, which may be null, and all of their parts,
  // and has forgotten the dead. In a steady step there is nothing to send.
  void bring_up_to_date(std::initializer_list<const Record*> records,
                        FunctionRef<void(ByteView)> send);

 private:
  void collect(const Record& record, std::vector<const Record*>& lacking);

  std::unordered_set<RecordId> known_;
  std::vector<RecordId> to_forget_;
};

}  // namespace sluice::control
