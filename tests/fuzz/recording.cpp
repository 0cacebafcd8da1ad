// A recording's files. Checksums would stop the fuzzer at the door, so most events are given right
// ones: they become a segment's extents and the index's entries. Others then damage the files.
#include <unistd.h>

#include <fstream>
#include <sluice/reader.hpp>

#include "stream/model/codec.hpp"
#include "stream/recording/index_writer.hpp"
#include "tests/fuzz/errors.hpp"

namespace sluice::fuzz {

namespace {

namespace fs = std::filesystem;
using stream::FileName;
using stream::IndexEntry;

enum Action : unsigned { describe, store, list, damage, cut, actions };
constexpr std::uint64_t id = 7;

void write_recording(const fs::path& folder, const std::vector<Event>& events) {
  fs::remove_all(folder);
  stream::make_folder(folder);
  stream::IndexWriter index(folder, id, 2);
  stream::PageWriter descriptions(folder, {id, 0, FileName::descriptions});
  stream::PageWriter data(folder, {id, 0, 0});
  const std::array paths{stream::index_of(id).in(folder), descriptions.file().path(),
                         data.file().path()};
  for (const auto& [kind, bytes] : events) {
    const Action action = Action(kind % actions);
    if (action == describe || action == store)
      (action == store ? data : descriptions).append(bytes);
    if (action == list && bytes.size() >= sizeof(IndexEntry)) {
      auto entry = load<IndexEntry>(bytes);
      index.append({&entry, 1});
    }
    if (action < damage || bytes.size() < 3) continue;
    const fs::path& path = paths.at(kind / actions % paths.size());
    const auto place = load<std::uint16_t>(bytes);
    if (action == cut)
      fs::resize_file(path, place);
    else
      std::fstream(path).seekp(place).put(static_cast<char>(bytes[2]));
  }
}

void read_step(Reader& reader) {
  std::ignore = reader.attributes();
  for (const Variable& variable : reader.variables())
    for (std::size_t block = 0; block < std::min<std::size_t>(variable.blocks.size(), 8); ++block)
      if (variable.kind == Kind::value)
        std::ignore = reader.value(variable.name, variable.type, block);
      else if (const auto size =
                   stream::byte_size(variable.blocks[block].box.count, variable.type.size);
               size && *size < MiB)
        reader.view(variable.name, variable.type, block);
}

}  // namespace

std::vector<std::string> seeds() {
  std::string seed;
  std::uint64_t end = 0;
  const auto add = [&](ByteView bytes) {
    seed += event(describe, bytes);
    return wire::Extent(std::exchange(end, end + stream::size_on_disk(bytes.size())), bytes.size());
  };
  wire::Builder builder;
  const auto add_set = [&](const wire::Extent& member) {
    const auto members = wire::add_structs(wire::reuse(builder), std::array{member});
    const wire::Extent subset = add(wire::finish(builder, wire::CreateStoredSet(builder, members)));
    const auto subsets = wire::add_structs(wire::reuse(builder), std::array{subset});
    return add(wire::finish(builder, wire::CreateStoredSet(builder, {}, subsets)));
  };
  stream::Slabs slabs;
  slabs.open(1, 0, 0, 1);
  slabs.extents = {0, 4};
  const wire::Extent layout = add_set(add(
      stream::encode_variable(builder, "u", {Kind::global_array, type_of<int>, Dims{4}}, slabs)));
  const wire::Extent attributes =
      add_set(add(stream::encode_attribute({"a", string_type, false, {}, {"text"}})));
  const auto runs = wire::add_structs(wire::reuse(builder), std::array{wire::ValueRun(2, 0)});
  const auto chunks = wire::add_structs(builder, std::array{wire::StoredChunk({0, 16}, 1, 0)});
  const wire::Extent step = add(wire::finish(
      builder, wire::CreateStoredStep(builder, &layout, &attributes, runs, {}, chunks)));
  seed += event(store, Bytes(16));
  seed += event(list, bytes_of(IndexEntry{IndexEntry::step, 0, 3, step.offset(), step.size()}));
  seed += event(
      list, bytes_of(IndexEntry{IndexEntry::end, 0, 0, attributes.offset(), attributes.size()}));
  return {seed};
}

void test_one(Input input) {
  const fs::path folder = fs::temp_directory_path() / fmt::format("sluice-fuzz-{}", getpid());
  write_recording(folder, events_in(input));
  using enum ErrorCode;
  const bool is_whole = accepts({recording, incompatible, protocol, type_mismatch}, [&] {
    Reader reader(folder.native(), {{"NetworkInterface", "lo"}});
    while (reader.begin_step() == StepStatus::ok) {
      read_step(reader);
      reader.end_step();
    }
  });
  static const std::string seed = seeds().front();
  expect(is_whole || text_of(input) != seed, "the seed is a whole recording");
  fs::remove_all(folder);
}

}  // namespace sluice::fuzz
