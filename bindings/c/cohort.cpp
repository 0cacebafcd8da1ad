#include "bindings/c/cohort.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "runtime/failure.hpp"

namespace sluice::c {
namespace {

class TableCohort final : public Cohort {
 public:
  explicit TableCohort(const sluice_cohort& table) : table_(table) {
    if (!table.create || !table.destroy || !table.broadcast || !table.gather ||
        !table.bitwise_and || !table.send || !table.receive || !table.test || !table.explain)
      fail(ErrorCode::invalid_argument, "the cohort lacks a function");
    check(table_.create(table_.handle, &self_, &rank_, &size_, &requests_.emplace_back()));
    if (size_ == 1) requests_.clear();
  }

  ~TableCohort() override { table_.destroy(self_, requests_.empty()); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void start_broadcast(std::span<std::byte> data) override {
    in_chunks(data, [&](std::byte* first, int bytes) { start(table_.broadcast, first, bytes); });
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    start(table_.gather, mine.data(), all.data(), static_cast<int>(mine.size()));
  }

  void start_gather_uneven(std::span<const std::byte> mine,
                           std::span<const std::span<std::byte>> parts) override {
    in_chunks(mine, [&](const std::byte* first, int bytes) { start(table_.send, first, bytes); });
    for (std::size_t source = 1; source < parts.size(); ++source)
      in_chunks(parts[source], [&](std::byte* first, int bytes) {
        start(table_.receive, first, bytes, static_cast<int>(source));
      });
  }

  bool start_bitwise_and(std::span<const std::uint64_t> mine,
                         std::span<std::uint64_t> result) override {
    start(table_.bitwise_and, mine.data(), result.data(), static_cast<int>(mine.size_bytes()));
    return true;
  }

  bool test() override {
    for (; !requests_.empty(); requests_.pop_back()) {
      bool done = false;
      check(table_.test(&requests_.back(), &done));
      if (!done) return false;
    }
    return true;
  }

 private:
  // The table's sizes have 32 bits, as MPI's do.
  template <class Byte, class Start>
  static void in_chunks(std::span<Byte> data, Start start_one) {
    constexpr std::size_t chunk = std::size_t{1} << 30;
    for (std::size_t done = 0; done < data.size(); done += chunk)
      start_one(data.data() + done, static_cast<int>(std::min(chunk, data.size() - done)));
  }

  template <class Operation, class... Arguments>
  void start(Operation operation, Arguments... arguments) {
    const int failure = operation(self_, arguments..., &requests_.emplace_back());
    if (failure != 0) requests_.pop_back();
    check(failure);
  }

  void check(int failure) const {
    if (failure == 0) return;
    std::array<char, 1024> text{};
    table_.explain(failure, text.data(), text.size() - 1);
    fail(ErrorCode::cohort, "{}", text.data());
  }

  sluice_cohort table_;
  void* self_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
  std::vector<sluice_request> requests_;
};

}  // namespace

std::shared_ptr<Cohort> cohort_from(const sluice_cohort* table) {
  if (table == nullptr) return nullptr;
  auto cohort = std::make_shared<TableCohort>(*table);
  detail::await_set_up(*cohort);
  return cohort;
}

}  // namespace sluice::c
