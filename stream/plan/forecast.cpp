#include "stream/plan/forecast.hpp"

namespace sluice::stream {
namespace {

// A pattern is a block's number or no_block, and then these four for each axis.
enum Field { range_kind, range_start, range_count, range_every, fields };
enum RangeKind : std::uint64_t { all, own_share, fixed };
constexpr std::uint64_t no_block = UINT64_MAX;

std::size_t hash_of(std::string_view name, DimsView pattern) {
  const std::hash<std::string_view> hash;
  return hash(name) ^ hash({reinterpret_cast<const char*>(pattern.data()), pattern.size_bytes()});
}

std::uint64_t elements_in(Interval span, std::uint64_t every) {
  return selected_before(span.end, span.begin, UINT64_MAX, every);
}

}  // namespace

const Habit* Forecast::note(const GetRequest& request, const VariableLayout& variable) {
  describe(request, variable);
  Habit* habit = find_or_add(request);
  if (habit != nullptr) habit->last_step = step_;
  return habit;
}

// A variable that is written only now and then keeps its habits for a while.
void Forecast::end_step(const StepLayout& layout) {
  constexpr std::uint64_t longest_absence = 16;
  const auto is_broken = [&](const std::unique_ptr<Habit>& habit) {
    return habit->last_step != step_ &&
           (habit->streak < 2 || step_ - habit->last_step > longest_absence ||
            layout.find(habit->name) != nullptr);
  };
  if (std::erase_if(habits_, is_broken) > 0) {
    by_hash_.clear();
    for (std::size_t i = 0; i < habits_.size(); ++i)
      by_hash_.emplace(hash_of(habits_[i]->name, habits_[i]->pattern), i);
  }
  for (const std::unique_ptr<Habit>& habit : habits_)
    habit->streak += habit->last_step == step_ ? 1 : 0;
  ++step_;
  next_ = 0;
}

bool Forecast::plan(Habit& habit, const StepLayout& layout) {
  if (habit.planned_in == layout.serial()) return habit.plan != nullptr;
  habit.planned_in = layout.serial();
  VariableLayout* variable = layout.find(habit.name);
  const Serial version = variable != nullptr ? variable->serial() : 0;
  if (std::exchange(habit.planned_for, version) == version) return habit.plan != nullptr;
  habit.plan.reset();
  if (variable == nullptr || variable->signature().type != habit.type) return false;

  const Kind kind = variable->signature().kind;
  const std::size_t dimensions = habit.pattern.size() / fields;
  GetRequest request{.name = habit.name, .type = habit.type, .allow_gaps = true};
  std::optional<PlacedBox> block;
  if (habit.pattern[0] != no_block) {
    if (kind == Kind::value || habit.pattern[0] >= variable->block_count()) return false;
    block = variable->block(*(request.block = habit.pattern[0]));
  }
  const DimsView shape = variable->signature().shape;
  if (block ? block->dimensions() != dimensions
            : kind != Kind::global_array || shape.size() != dimensions)
    return false;
  for (Dims* dims : {&start_, &count_, &every_}) dims->resize(dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    const DimsView range = DimsView(habit.pattern).subspan(1 + axis * fields, fields);
    const std::uint64_t extent = block ? block->count(axis) : shape[axis];
    const Interval span = range[range_kind] == own_share ? share_of(extent) : Interval{0, extent};
    every_[axis] = range[range_every];
    start_[axis] = range[range_kind] == fixed ? range[range_start] : span.begin;
    count_[axis] =
        range[range_kind] == fixed ? range[range_count] : elements_in(span, every_[axis]);
    if (!fits(start_[axis], count_[axis], extent, every_[axis])) return false;
  }
  const std::optional<std::uint64_t> bytes = byte_size(count_, habit.type.size);
  if (!bytes) return false;
  request.start = start_;
  request.count = count_;
  request.every = every_;
  auto plan = std::make_shared<Plan>();
  planner_.plan(*variable, request, *bytes, *plan);
  habit.plan = std::move(plan);
  habit.bytes = *bytes;
  return true;
}

void Forecast::describe(const GetRequest& request, const VariableLayout& variable) {
  const std::optional<PlacedBox> block =
      request.block ? std::optional(variable.block(*request.block)) : std::nullopt;
  const DimsView shape = variable.signature().shape;
  pattern_.assign(1, request.block.value_or(no_block));
  for (std::size_t axis = 0; axis < (block ? block->dimensions() : shape.size()); ++axis) {
    const std::uint64_t extent = block ? block->count(axis) : shape[axis];
    const std::uint64_t every = request.every.empty() ? 1 : request.every[axis];
    const auto is = [&](Interval span) {
      return request.start[axis] == span.begin && request.count[axis] == elements_in(span, every);
    };
    if (request.count.empty() || is({0, extent}))
      pattern_.insert(pattern_.end(), {all, 0, 0, every});
    else if (is(share_of(extent)))
      pattern_.insert(pattern_.end(), {own_share, 0, 0, every});
    else
      pattern_.insert(pattern_.end(), {fixed, request.start[axis], request.count[axis], every});
  }
}

// As sluice::slab cuts it.
Interval Forecast::share_of(std::uint64_t extent) const {
  return {slab_edge(extent, rank_, ranks_), slab_edge(extent, rank_ + 1, ranks_)};
}

Habit* Forecast::find_or_add(const GetRequest& request) {
  const auto matches = [&](std::size_t index) {
    const Habit& habit = *habits_[index];
    return habit.name == request.name && habit.type == request.type && habit.pattern == pattern_;
  };
  if (next_ < habits_.size() && matches(next_)) return habits_[next_++].get();
  const std::size_t hash = hash_of(request.name, pattern_);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry)
    if (matches(entry->second)) {
      next_ = entry->second + 1;
      return habits_[entry->second].get();
    }
  if (habits_.size() == most_habits) return nullptr;
  habits_.push_back(std::make_unique<Habit>(
      Habit{std::string(request.name), request.type, pattern_, ++last_serial_}));
  by_hash_.emplace(hash, habits_.size() - 1);
  next_ = habits_.size();
  return habits_.back().get();
}

}  // namespace sluice::stream
