#include "features.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace features {
namespace {

using adios2::Dims;
using adios2::Mode;
using Box = adios2::Box<Dims>;

template <class T>
adios2::Variable<T> variable(Job& job, const std::string& name, const Dims& shape = {},
                             const Dims& start = {}, const Dims& count = {}) {
  if (adios2::Variable<T> known = job.io.InquireVariable<T>(name)) return known;
  return job.io.DefineVariable<T>(name, shape, start, count);
}

// They differ by rank, step and position, and the extremes lie at neither end.
template <class T>
std::vector<T> numbers(const Job& job, std::size_t size, std::size_t salt = 0) {
  std::vector<T> data(size);
  for (std::size_t i = 0; i < size; ++i)
    data[i] = T((i * 37 + 50) % 1009 + 1009 * (job.rank + 3 * salt) + 3 * job.step);
  return data;
}

Box share(const Job& job, const Dims& shape, std::size_t axis = 0) {
  Box box{Dims(shape.size()), shape};
  box.first[axis] = shape[axis] * job.rank / job.ranks;
  box.second[axis] = shape[axis] * (job.rank + 1) / job.ranks - box.first[axis];
  return box;
}

template <class T>
adios2::Variable<T> select(Job& job, const std::string& name, const Dims& shape, const Box& box) {
  adios2::Variable<T> array = variable<T>(job, name, shape, box.first, box.second);
  array.SetShape(shape);
  array.SetSelection(box);
  return array;
}

template <class T = double>
void put_box(Job& job, const std::string& name, const Dims& shape, const Box& box) {
  job.engine.Put(select<T>(job, name, shape, box), numbers<T>(job, volume(box.second)).data(),
                 Mode::Sync);
}

// A local or a joined array's block.
void put_block(Job& job, const std::string& name, const Dims& shape, const Dims& count,
               std::size_t salt) {
  adios2::Variable<double> array = variable<double>(job, name, shape, {}, count);
  array.SetSelection({{}, count});
  job.engine.Put(array, numbers<double>(job, volume(count), salt).data(), Mode::Sync);
}

void get_box(Job& job, const std::string& name, const Box& box, std::ostream& out) {
  adios2::Variable<double> array = job.io.InquireVariable<double>(name);
  array.SetSelection(box);
  std::vector<double> data(volume(box.second), untouched);
  job.engine.Get(array, data.data(), Mode::Sync);
  print(out, name, data);
  out << '\n';
}

template <class T>
void define_attributes(Job& job) {
  const std::string type = adios2::GetType<T>();
  job.io.DefineAttribute<T>("a " + type, T(5));
  job.io.DefineAttribute<T>("some " + type, std::vector{T(1), T(2), T(3)}.data(), 3);
}

template <class T>
void write_type(Job& job) {
  const std::string type = adios2::GetType<T>();
  put_box<T>(job, "array of " + type, {7}, share(job, {7}));
  // SST turns a value or an attribute of char into one of int8_t.
  if constexpr (std::is_same_v<T, char>) return;
  job.engine.Put(variable<T>(job, "one " + type), numbers<T>(job, 1).front());
  if constexpr (std::is_arithmetic_v<T>) define_attributes<T>(job);
}

void write_types(Job& job) {
#define WRITE(T) write_type<T>(job);
  ADIOS2_FOREACH_PRIMITIVE_STDTYPE_1ARG(WRITE)
#undef WRITE
}

void write_sync_and_deferred(Job& job) {
  const Dims shape{6, 4};
  const Box box = share(job, shape);
  std::vector<double> data = numbers<double>(job, volume(box.second));
  job.engine.Put(select<double>(job, "sync", shape, box), data.data(), Mode::Sync);
  std::ranges::reverse(data);
  job.engine.Put(select<double>(job, "deferred", shape, box), data.data());
  job.engine.PerformPuts();
  std::ranges::fill(data, -1);
  job.engine.Flush();
}

// Each Get has the selection that stood when it was called.
void read_deferred(Job& job, std::ostream& out) {
  adios2::Variable<double> array = job.io.InquireVariable<double>("deferred");
  std::array<std::vector<double>, 3> parts;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    array.SetSelection({{i, job.rank}, {4 - i, 2}});
    job.engine.Get(array, parts[i]);
    if (i == 1) job.engine.PerformGets();
  }
  print(out, "performed", parts[0]);
  print(out, "performed", parts[1]);
  job.engine.EndStep();
  print(out, "ended", parts[2]);
}

void write_from_ghost_cells(Job& job) {
  const Dims shape{6, 4, 3};
  const Box box = share(job, shape);
  const Dims memory{box.second[0] + 2, 7, 4};
  adios2::Variable<double> array = select<double>(job, "inner", shape, box);
  array.SetMemorySelection({{1, 2, job.step % 2}, memory});
  job.engine.Put(array, numbers<double>(job, volume(memory)).data(), Mode::Sync);
  array.SetMemorySelection();
}

void write_grid(Job& job) { put_box(job, "grid", {6, 5}, share(job, {6, 5})); }

void read_into_ghost_cells(Job& job, std::ostream& out) {
  adios2::Variable<double> array = job.io.InquireVariable<double>("grid");
  array.SetSelection({{0, 0}, {6, 5}});
  array.SetMemorySelection({{1, job.rank}, {8, 7}});
  std::vector<double> data(8 * 7, untouched);
  job.engine.Get(array, data.data(), Mode::Sync);
  print(out, "padded", data);
}

void write_local_arrays(Job& job) {
  for (std::size_t block = 0; block <= (job.rank + job.step) % 2; ++block)
    put_block(job, "local", {}, {2 + job.rank, 3 + block}, block);
}

void read_inside_a_block(Job& job, std::ostream& out) {
  adios2::Variable<double> array = job.io.InquireVariable<double>("local");
  array.SetBlockSelection(job.engine.BlocksInfo(array, job.engine.CurrentStep()).size() - 1);
  get_box(job, "local", {{1, 1}, {1, 2}}, out);
}

void write_joined_arrays(Job& job) {
  for (std::size_t block = 0; block < 2; ++block)
    put_block(job, "joined rows", {adios2::JoinedDim, 3},
              {1 + (job.rank + job.step + block) % 3, 3}, block);
  put_block(job, "joined columns", {2, adios2::JoinedDim}, {2, 3 + job.rank}, 0);
}

void read_across_joins(Job& job, std::ostream& out) {
  const Dims rows = job.io.InquireVariable<double>("joined rows").Shape();
  get_box(job, "joined rows", {{1, 1}, {rows[0] - 1, 2}}, out);
  get_box(job, "joined columns",
          share(job, job.io.InquireVariable<double>("joined columns").Shape(), 1), out);
}

void write_values(Job& job) {
  const std::string text = "rank " + std::to_string(job.rank) + std::string(job.step * 20, '!');
  const auto number = static_cast<std::int32_t>(10 * job.step + job.rank);
  job.engine.Put(variable<std::int32_t>(job, "from all"), number);
  job.engine.Put(variable<std::int32_t>(job, "twice"), -1);
  job.engine.Put(variable<std::int32_t>(job, "twice"), number);
  job.engine.Put(variable<std::int32_t>(job, "local", {adios2::LocalValueDim}), number);
  job.engine.Put(variable<std::string>(job, "local text", {adios2::LocalValueDim}), text);
  job.engine.Put(variable<std::string>(job, "empty text"), std::string());
  if (job.rank + 1 < job.ranks) return;
  job.engine.Put(variable<double>(job, "from the last"), 0.5 * number);
  job.engine.Put(variable<std::string>(job, "text"), text);
}

void read_values(Job& job, std::ostream& out) {
  std::int32_t number = untouched;
  job.engine.Get("from all", number, Mode::Sync);
  print(out, number);
  adios2::Variable<std::int32_t> local = job.io.InquireVariable<std::int32_t>("local");
  local.SetSelection({{local.Shape()[0] - 1}, {1}});
  job.engine.Get(local, &number, Mode::Sync);
  print(out, number);
}

struct Particle {
  std::int8_t species;
  std::array<double, 2> position;
};

adios2::StructDefinition particle_definition(adios2::IO io) {
  adios2::StructDefinition definition = io.DefineStruct("particle", sizeof(Particle));
  definition.AddField("species", offsetof(Particle, species), adios2::DataType::Int8);
  definition.AddField("position", offsetof(Particle, position), adios2::DataType::Double, 2);
  return definition;
}

void write_structs(Job& job) {
  if (job.step == 0)
    job.io.DefineStructVariable("particles", particle_definition(job.io), {2 * job.ranks},
                                {2 * job.rank}, {2});
  const std::vector<double> at = numbers<double>(job, 4);
  const std::array<Particle, 2> particles{{{1, {at[0], at[1]}}, {2, {at[2], at[3]}}}};
  adios2::VariableNT array = job.io.InquireStructVariable("particles");
  job.engine.Put(array, particles.data(), job.step == 1 ? Mode::Deferred : Mode::Sync);
  job.engine.PerformPuts();
}

void read_structs(Job& job, std::ostream& out) {
  adios2::VariableNT array = job.io.InquireStructVariable("particles");
  const adios2::StructDefinition written = array.GetWriteStructDef();
  out << ' ' << written.StructName() << ' ' << written.StructSize();
  for (std::size_t i = 0; i < written.Fields(); ++i)
    out << ' ' << written.Name(i) << '@' << written.Offset(i) << ' ' << written.Type(i) << '*'
        << written.ElementCount(i);
  if (!array.GetReadStructDef()) array.SetReadStructDef(particle_definition(job.io));
  std::vector<Particle> particles(array.Shape()[0] - 1);
  array.SetSelection({{1}, {particles.size()}});
  job.engine.Get(array, particles.data(), job.step == 1 ? Mode::Deferred : Mode::Sync);
  job.engine.PerformGets();
  for (const Particle& particle : particles)
    print(out, "data",
          std::vector<double>{1.0 * particle.species, particle.position[0], particle.position[1]});
}

void write_changing_attributes(Job& job) {
  write_grid(job);
  if (job.rank != 0 || job.step == 3) return;
  const std::vector<double> list = numbers<double>(job, job.step + 2);
  job.io.DefineAttribute<std::string>("units", "K", "grid");
  job.io.DefineAttribute<std::string>("phase", "phase " + std::to_string(job.step), "", "/", true);
  job.io.DefineAttribute("growing", list.data(), list.size(), "", "/", true);
  job.io.RemoveAttribute("from step " + std::to_string(job.step - 1));
  job.io.DefineAttribute<std::uint64_t>("from step " + std::to_string(job.step), job.step);
}

void write_rarer_attributes(Job& job) {
  write_grid(job);
  define_attributes<std::complex<float>>(job);
  define_attributes<std::complex<double>>(job);
  const std::vector<std::string> labels{"x", "", "step " + std::to_string(job.step)};
  job.io.DefineAttribute("labels", labels.data(), labels.size(), "", "/", true);
}

void write_changing_shapes(Job& job) {
  const Dims shape{3 + job.step / 2 * 4, 5 - job.step / 2};
  put_box(job, "changing", shape, share(job, shape, job.step / 2 % 2));
}

// Every rank calls SetShape within the step. The names say which of them Put after it.
void write_growing_shapes(Job& job) {
  const Dims small{2 * job.ranks, 3};
  const Dims large{4 * job.ranks, 3 + job.step};
  for (const char* name : {"every rank", "one rank", "no rank"})
    put_box(job, name, small, share(job, small));
  Box later = share(job, small);
  later.first[0] += small[0];
  put_box(job, "every rank", large, later);
  job.io.InquireVariable<double>("one rank").SetShape(large);
  if (job.rank == job.ranks - 1) put_box(job, "one rank", large, later);
  job.io.InquireVariable<double>("no rank").SetShape(large);
  put_box(job, "ahead", small, share(job, small));
  put_box(job, "ahead", small, later);
  job.io.InquireVariable<double>("ahead").SetShape(large);
  put_box(job, "shrinking", large, share(job, small));
  job.io.InquireVariable<double>("shrinking").SetShape(small);
}

void write_some_steps(Job& job) {
  if (job.step == 2) return;
  write_grid(job);
  if (job.step % 2 == 0) put_box(job, "even", {6}, share(job, {6}));
  if (job.rank == job.step % job.ranks) put_box(job, "one rank's", {4}, {{0}, {4}});
}

void write_with_gaps(Job& job) {
  put_box(job, "sparse", {4 * job.ranks, 4}, {{4 * job.rank + 1, 1}, {2, 2}});
  put_box(job, "sparse", {4 * job.ranks, 4}, {{4 * job.rank, 0}, {0, 4}});
}

void write_statistics(Job& job) {
  write_types(job);
  write_local_arrays(job);
  write_joined_arrays(job);
}

// One span a variable, of one size, because BP5 hands out a variable's first span again.
void write_spans(Job& job) {
  const Dims shape{6 * job.ranks};
  const std::size_t mine = 6 * job.rank;
  auto first = job.engine.Put(select<double>(job, "spans", shape, {{mine}, {2}}));
  put_box(job, "spans", shape, {{mine + 2}, {1}});
  auto second = job.engine.Put(select<double>(job, "filled", shape, {{mine + 3}, {3}}), true, 7.0);
  std::ranges::copy(numbers<double>(job, first.size(), 1), first.data());
  second[1] = -2.5;
}

void write_compressed(Job& job) {
  const Dims shape{6, 40};
  const Box box = share(job, shape);
  if (job.step == 0) select<double>(job, "packed", shape, box).AddOperation("bzip2");
  put_box(job, "packed", shape, box);
}

void write_for_other_order(Job& job) {
  put_box(job, "grid", {6, 5, 2}, share(job, {6, 5, 2}));
  write_local_arrays(job);
}

void read_in_other_order(Job& job, std::ostream& out) {
  const Dims shape = job.io.InquireVariable<double>("grid").Shape();
  get_box(job, "grid", {{1, job.rank, 0}, {shape[0] - 1, 3, 2}}, out);
}

class Random {
 public:
  explicit Random(std::initializer_list<std::size_t> seeds) {
    std::seed_seq sequence(seeds);
    engine_.seed(sequence);
  }

  std::size_t below(std::size_t limit) { return engine_() % limit; }

  Box box_inside(const Dims& shape) {
    Box box;
    for (const std::size_t extent : shape) {
      box.first.push_back(below(extent));
      box.second.push_back(1 + below(extent - box.first.back()));
    }
    return box;
  }

  std::vector<Box> tiles(const Dims& shape) {
    std::vector<Box> tiles{{Dims(shape.size()), shape}};
    for (std::size_t cuts = below(9); cuts > 0; --cuts) {
      Box& cut = tiles[below(tiles.size())];
      const std::size_t axis = below(shape.size());
      if (cut.second[axis] < 2) continue;
      Box rest = cut;
      cut.second[axis] = 1 + below(cut.second[axis] - 1);
      rest.first[axis] += cut.second[axis];
      rest.second[axis] -= cut.second[axis];
      tiles.push_back(rest);
    }
    return tiles;
  }

 private:
  std::mt19937 engine_;
};

constexpr std::size_t most_dimensions = 4;

std::string random_name(std::size_t dimensions) { return std::to_string(dimensions) + "-D"; }

// Every rank draws the same tiles. One in five, but never the first, is left unwritten.
void write_random(Job& job) {
  Random random{job.seed, job.step};
  for (std::size_t dimensions = 1; dimensions <= most_dimensions; ++dimensions) {
    Dims shape(dimensions);
    std::ranges::generate(shape, [&] { return 1 + random.below(24 / dimensions); });
    bool first = true;
    for (const Box& tile : random.tiles(shape)) {
      const bool written = random.below(5) > 0 || first;
      first = false;
      if (random.below(job.ranks) == job.rank && written)
        put_box(job, random_name(dimensions), shape, tile);
    }
  }
}

void read_random(Job& job, std::ostream& out) {
  Random random{job.seed, job.step, job.rank};
  for (std::size_t dimensions = 1; dimensions <= most_dimensions; ++dimensions) {
    const std::string name = random_name(dimensions);
    for (int i = 0; i < 4; ++i)
      get_box(job, name, random.box_inside(job.io.InquireVariable<double>(name).Shape()), out);
  }
}

}  // namespace

const std::vector<Feature>& all_features() {
  constexpr auto row = adios2::ArrayOrdering::RowMajor;
  constexpr auto column = adios2::ArrayOrdering::ColumnMajor;
  static const std::vector<Feature> features{
      {"types", write_types},
      {"sync_and_deferred", write_sync_and_deferred, read_deferred},
      {"memory_selection_on_put", write_from_ghost_cells},
      {"memory_selection_on_get", write_grid, read_into_ghost_cells},
      {"local_arrays", write_local_arrays, read_inside_a_block},
      {"joined_arrays", write_joined_arrays, read_across_joins},
      {"values", write_values, read_values},
      {"structs", write_structs, read_structs},
      {.name = "attributes", .write = write_changing_attributes, .steps = 4},
      {"rarer_attributes", write_rarer_attributes},
      {.name = "changing_shapes", .write = write_changing_shapes, .steps = 5},
      {.name = "absent_variables", .write = write_some_steps, .steps = 5},
      {"gaps", write_with_gaps},
      {.name = "statistics", .write = write_statistics, .stats_level = "1"},
      {.name = "statistics_of_ghost_cells", .write = write_from_ghost_cells, .stats_level = "1"},
      {.name = "spans", .write = write_spans, .stats_level = "1"},
      {"growing_shapes", write_growing_shapes},
      {"growing_column_major", write_growing_shapes, nullptr, 2, column, column},
      {"operators", write_compressed},
      {"column_major_writer", write_for_other_order, read_in_other_order, 2, column, row},
      {"column_major_reader", write_for_other_order, read_in_other_order, 2, row, column},
      {"column_major_both", write_for_other_order, read_in_other_order, 2, column, column},
      {"random", write_random, read_random, 12},
  };
  return features;
}

}  // namespace features
