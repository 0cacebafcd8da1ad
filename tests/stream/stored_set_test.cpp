// Sets into a file of descriptions and out again, with the file in memory.
#include "stream/recording/set_loader.hpp"
#include "stream/recording/set_writer.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

// A member's body is "name=value".
std::string_view name_of_member(ByteView body) {
  const std::string_view text(reinterpret_cast<const char*>(body.data()), body.size());
  return text.substr(0, text.find('='));
}

std::vector<Bytes> bodies_of(const stream::RecordPtr& set) {
  std::vector<Bytes> bodies;
  for (const stream::Record* member : stream::RecordSet(set.get()).members())
    bodies.push_back(member->body);
  return bodies;
}

class SetFile {
 public:
  void assign(const std::string& name, std::uint64_t value) {
    const std::string body = name + "=" + std::to_string(value);
    set.assign(name, std::as_bytes(std::span(body)));
  }

  wire::Extent add(ByteView bytes) {
    append(file, bytes);
    return {file.size() - bytes.size(), bytes.size()};
  }

  wire::Extent add_member(std::string_view body) { return add(std::as_bytes(std::span(body))); }

  wire::Extent add_set(const std::vector<wire::Extent>& members,
                       const std::vector<wire::Extent>& subsets = {}) {
    wire::Builder builder;
    const auto own = wire::add_structs(builder, members);
    return add(wire::finish(
        builder, wire::CreateStoredSet(builder, own, wire::add_structs(builder, subsets))));
  }

  wire::Extent store() {
    return writer_.write(set.root(), [this](ByteView bytes) { return add(bytes); });
  }

  stream::RecordPtr load(const wire::Extent& extent) {
    const auto read = [this](const wire::Extent& each) {
      bytes_read += each.size();
      const ByteView bytes = ByteView(file).subspan(each.offset(), each.size());
      return Bytes(bytes.begin(), bytes.end());
    };
    return loader_.load(extent, {0, file.size(), read});
  }

  control::Catalog catalog;
  stream::RecordSetBuilder set{catalog, wire::RecordKind::attribute_set,
                               wire::RecordKind::attribute};
  Bytes file;
  std::uint64_t bytes_read = 0;

 private:
  stream::SetWriter writer_;
  stream::SetLoader loader_{{catalog, wire::RecordKind::attribute_set, wire::RecordKind::attribute},
                            name_of_member};
};

TEST(StoredSet, EachComesBackWhateverWasLoadedBefore) {
  for_all([] {
    SetFile sets;
    std::vector<std::pair<wire::Extent, stream::RecordPtr>> stored;
    const std::uint64_t names = one_in(20) ? 600 : 60;
    for (std::uint64_t steps = pick(1, 5); steps > 0; --steps) {
      const std::uint64_t first = pick(0, names);
      const std::uint64_t end = one_in(2) ? first + pick(0, 2) : pick(first, names);
      const bool erases = one_in(4);
      for (std::uint64_t i = first; i < end; ++i)
        erases ? sets.set.erase(std::to_string(i)) : sets.assign(std::to_string(i), steps % 2);
      stored.emplace_back(sets.store(), sets.set.root());
    }
    for (int look = 0; look < 5; ++look) {
      const auto& [extent, set] = stored[pick(0, stored.size() - 1)];
      ENSURE(bodies_of(sets.load(extent)) == bodies_of(set));
    }
  });
}

// As when a program names its attributes after the step.
TEST(StoredSet, AChangeCostsLittleHoweverLargeTheSet) {
  SetFile sets;
  constexpr std::uint64_t steps = 3000;
  for (std::uint64_t step = 0; step < steps; ++step) {
    sets.assign(std::to_string(step), step);
    ASSERT_EQ(stream::RecordSet(sets.load(sets.store()).get()).size(), step + 1);
  }
  EXPECT_LT(sets.file.size(), steps * KiB);
  EXPECT_LT(sets.bytes_read, steps * KiB);
}

TEST(StoredSet, AMemberIsStoredOnce) {
  SetFile sets;
  const std::string long_name(4 * KiB, 'x');
  for (int step = 0; step < 100; ++step) {
    sets.assign(long_name + std::to_string(step), 0);
    sets.store();
  }
  EXPECT_LT(sets.file.size(), 100 * (long_name.size() + 500));
}

TEST(StoredSet, OneThatMakesNoSenseIsRefusedAndChangesNothing) {
  SetFile sets;
  const wire::Extent a = sets.add_member("a=1");
  const wire::Extent subset = sets.add_set({a});
  const wire::Extent sound = sets.add_set({sets.add_member("b=1")}, {subset});
  const stream::RecordPtr loaded = sets.load(sound);

  wire::Extent deep = subset;
  for (int i = 0; i < 33; ++i) deep = sets.add_set({}, {deep});
  wire::Extent vast = sets.add_set({});
  for (int i = 0; i < 30; ++i) vast = sets.add_set({}, {vast, vast, vast});
  const std::pair<wire::Extent, const char*> cases[] = {
      {sets.add_set({a, a}), "twice"},
      {sets.add_set({sets.add_member("a=2")}, {subset}), "twice"},
      {sets.add_set({}, {subset, subset}), "twice"},
      {deep, "without end"},
      {vast, "overlap"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(fails_with(ErrorCode::protocol, each.second, [&] { sets.load(each.first); }));
    EXPECT_EQ(sets.load(sound), loaded);
  }
}

}  // namespace
}  // namespace sluice::test
