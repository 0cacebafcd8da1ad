// Control messages from a writer to a reader, which then reads all that they describe. Plain memory
// stands in for the writer's regions, so no address in a message is ever dialed.
#include <cstring>

#include "control/protocol/batch.hpp"
#include "stream/model/attribute_table.hpp"
#include "stream/plan/planner.hpp"
#include "stream/reader/step_decoder.hpp"
#include "stream/transfer/read_batch.hpp"
#include "stream/writer/report_builder.hpp"
#include "stream/writer/report_merger.hpp"
#include "tests/fuzz/errors.hpp"
#include "tests/fuzz/scripted_writer.hpp"
#include "tests/support/plain_staging.hpp"

namespace sluice::fuzz {
namespace {

using namespace stream;

constexpr std::size_t writer_ranks = 2;
constexpr std::uint64_t largest_copied = 64 * KiB;

Bytes numbered_bytes(std::size_t size) {
  Bytes bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(1 + i % 251);
  return bytes;
}

// One rank of the writer whose messages are the seeds.
class SeedRank {
 public:
  explicit SeedRank(std::uint32_t rank) : rank_(rank) {
    wire::Builder builder;
    const auto planes = builder.CreateVector(std::vector<wire::Offset<wire::Access>>());
    append(report_.regions().added[1],
           wire::finish(builder, wire::CreateRegion(builder, rank, 1, 256, planes)));
    report_.set_attribute({"count", type_of<char>, true, Bytes(3), {}});
    report_.set_attribute({"units", string_type, false, {}, {"K"}});
  }

  ByteView report(std::uint64_t width) {
    const Dims shape{4, width};
    const Dims start{2 * rank_, 0};
    const Dims count{2, width};
    const Bytes elements(2 * width * sizeof(float));
    staging_.restart();
    builder_.begin();
    builder_.put(
        {.name = "T", .type = type_of<float>, .shape = shape, .start = start, .count = count},
        elements);
    builder_.put({.name = "p", .kind = Kind::local_array, .type = type_of<float>, .count = count},
                 elements);
    builder_.put({.name = "t", .kind = Kind::value, .type = type_of<double>},
                 Bytes(sizeof(double)));
    builder_.put({.name = "s", .kind = Kind::value, .type = string_type}, Bytes(5 + rank_));
    for (std::uint64_t first = 6 * rank_; first < 6 * rank_ + 6; first += 2)
      builder_.put({.name = "n",
                    .type = type_of<char>,
                    .shape = Dims{12},
                    .start = {&first, 1},
                    .count = Dims{2}},
                   Bytes(2));
    builder_.end();
    const wire::Chunk chunk(1, 64);
    return report_.report(builder_, std::span(&chunk, 1));
  }

 private:
  std::uint64_t rank_;
  Bytes region_ = Bytes(192);
  test::PlainStaging staging_{region_};
  StepBuilder builder_{staging_};
  ReportBuilder report_;
};

class ScriptedReader {
 public:
  void hear(ByteView bytes) {
    const auto& message = wire::verified<wire::Message>(bytes);
    if (message.body_as_Records() == nullptr && message.body_as_Announce() == nullptr) return;
    control::append_message(heard_, bytes);
    if (message.body_as_Announce() != nullptr) read_step();
  }

  [[nodiscard]] int pieces_copied() const { return pieces_copied_; }

 private:
  void read_step() {
    const Bytes heard = std::exchange(heard_, {});
    ByteView batch = heard;
    decoder_.decode(batch, step_);
    attributes_.select(step_.attributes());
    expect(attributes_.all().size() == RecordSet(step_.attributes().get()).size(),
           "all are listed");
    plans_.begin_step();
    for (const Variable& variable : step_.layout().variables()) {
      for (std::size_t block = 0; block < variable.blocks.size(); ++block)
        read_block(variable, block);
      if (variable.kind == Kind::global_array) read_corner(variable);
    }
  }

  void read_block(const Variable& variable, std::size_t block) {
    if (variable.kind == Kind::value) {
      const std::string copy(text_of(step_.value(variable.name, variable.type, block)));
      expect(variable.type == string_type || copy.size() == variable.type.size, "a value is whole");
    } else {
      get({.name = variable.name, .type = variable.type, .block = block},
          step_.layout().variable(variable.name).block(block).place().bytes);
    }
  }

  void read_corner(const Variable& variable) {
    const Dims start(variable.shape.size());
    Dims count = variable.shape;
    for (std::uint64_t& extent : count) extent = std::min<std::uint64_t>(extent, 5);
    if (const auto bytes = byte_size(count, variable.type.size))
      get({.name = variable.name, .type = variable.type, .start = start, .count = count}, *bytes);
  }

  // Source and buffer have just the sizes that the reader relies on, so ASan sees a wrong plan.
  void get(const GetRequest& request, std::uint64_t bytes) {
    const Plan* plan = nullptr;
    if (!accepts({ErrorCode::not_covered, ErrorCode::limit_exceeded},
                 [&] { plan = &plans_.plan(step_.layout(), request, bytes).plan; }))
      return;
    Bytes mapped(bytes <= largest_copied ? bytes : 0);
    Bytes fetched = mapped;
    std::uint64_t planned = 0;
    for (const Piece& piece : plan->pieces) {
      planned += piece.bytes;
      const auto& chunk = step_.chunk(piece.writer_rank, piece.chunk, piece.block_end);
      const std::uint64_t size = chunk.region->description().size();
      expect(chunk.offset <= size && piece.block_end <= size - chunk.offset,
             "a block lies within its region");
      if (mapped.empty() || piece.block_end > largest_copied) continue;
      const Bytes source = numbered_bytes(piece.block_end);
      const Axes axes = plan->axes_of(piece.loops);
      copy_strided(mapped.data() + piece.to, source.data() + piece.from, piece.loops.run, axes);
      read(source, {piece.from, fetched.data() + piece.to, piece.loops.run, axes});
      ++pieces_copied_;
    }
    expect(planned == bytes, "a plan fills its buffer");
    expect(fetched == mapped, "reads bring the same bytes as a mapping");
  }

  // As a plane that cannot map would.
  void read(ByteView source, const StridedCopy& task) {
    constexpr std::uint64_t merge_below = 16;
    RowCursor cursor;
    for (cursor.start({&task, 1}); !cursor.done(); batch_.unpack()) {
      batch_.fill(cursor, {merge_below, merge_below > 1024});
      for (const sluice_segment& segment : batch_.segments()) {
        expect(segment.offset <= source.size() && segment.length <= source.size() - segment.offset,
               "a read stays within its block");
        std::memcpy(segment.destination, &source[segment.offset], segment.length);
      }
    }
  }

  Bytes heard_;
  StepDecoder decoder_{{}, writer_ranks};
  Step step_;
  AttributeTable attributes_;
  PlanCache plans_;
  ReadBatch batch_;
  int pieces_copied_ = 0;
};

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  std::string heard;
  ScriptedReader reader;
  ScriptedWriter writer({}, [&](SessionId, ByteView message) {
    heard += event(0, message);
    reader.hear(message);
  });
  writer.protocol.received(1, hello(false));
  writer.protocol.received(1, message_of(wire::CreateJoin, false));
  heard.clear();
  ReportMerger merger(writer.catalog, writer_ranks);
  std::array<SeedRank, writer_ranks> ranks{SeedRank(0), SeedRank(1)};
  for (std::uint64_t step = 0; step < 2; ++step) {
    const std::array reports{ranks[0].report(3 + step), ranks[1].report(3 + step)};
    writer.protocol.publish(merger.merge(step, reports));
    writer.protocol.received(1, message_of(wire::CreateRelease, step));
    all.push_back(heard);
  }
  expect(reader.pieces_copied() > 0, "the seeds get as far as copying");
  return all;
}

void test_one(Input input) {
  const std::vector<Event> events = events_in(input);
  ScriptedReader reader;
  accepts({ErrorCode::protocol}, [&] {
    for (const Event& event : events) reader.hear(event.bytes);
  });
}

}  // namespace sluice::fuzz
