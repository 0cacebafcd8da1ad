// What a reader rank is likely to ask of a step: what it has asked of the last few.
#pragma once

#include <unordered_map>

#include "stream/plan/planner.hpp"

namespace sluice::stream {

// A selection, in terms that outlast a change of shape: along each axis it is all of it, this
// rank's even share, or fixed.
struct Habit {
  std::string name;
  Type type;
  std::vector<std::uint64_t> pattern;
  std::uint64_t serial = 0;  // rises with each new habit
  std::uint64_t streak = 0;  // the steps in a row that had it, and have ended
  std::uint64_t last_step = 0;

  // How to fetch it into a dense buffer, for one version of the variable. Null if it does not fit.
  Serial planned_for = 0;
  Serial planned_in = 0;  // the last layout that had that version
  std::shared_ptr<Plan> plan{};
  std::uint64_t bytes = 0;
};

class Forecast {
 public:
  Forecast(int rank, int ranks) : rank_(rank), ranks_(ranks) {}

  // The request has been planned, and so is sound. Null if there are too many to follow.
  const Habit* note(const GetRequest& request, const VariableLayout& variable);
  // Forgets the habits that the step has broken.
  void end_step(const StepLayout& layout);

  // By serial.
  [[nodiscard]] std::span<const std::unique_ptr<Habit>> habits() const { return habits_; }
  // Brings the habit's plan up to date with a step, and returns whether it has one.
  bool plan(Habit& habit, const StepLayout& layout);

 private:
  static constexpr std::size_t most_habits = 1 << 16;

  void describe(const GetRequest& request, const VariableLayout& variable);
  [[nodiscard]] Interval share_of(std::uint64_t extent) const;
  Habit* find_or_add(const GetRequest& request);

  std::uint64_t rank_;
  std::uint64_t ranks_;
  std::uint64_t step_ = 1;
  std::uint64_t last_serial_ = 0;
  std::vector<std::unique_ptr<Habit>> habits_;
  std::unordered_multimap<std::size_t, std::size_t> by_hash_;  // into habits_
  std::size_t next_ = 0;                                       // the one after the latest
  std::vector<std::uint64_t> pattern_;
  Planner planner_;
  Dims start_;
  Dims count_;
  Dims every_;
};

}  // namespace sluice::stream
