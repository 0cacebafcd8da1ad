#include "refused_puts.hpp"

#include <atomic>
#include <map>
#include <mutex>

namespace sluice::adios {
namespace {

struct Refusals {
  std::mutex mutex;
  std::atomic<std::uint64_t> count = 0;  // read without the mutex, so a good step takes no lock
  std::map<const core::VariableBase*, std::uint64_t> latest;
};

Refusals& refusals() {
  static Refusals all;
  return all;
}

}  // namespace

void note_refused_put(const core::VariableBase* variable) {
  Refusals& all = refusals();
  const std::lock_guard lock(all.mutex);
  all.latest[variable] = ++all.count;
}

std::uint64_t refused_puts() { return refusals().count; }

const core::VariableBase* refused_since(std::uint64_t count, const core::IO& io) {
  Refusals& all = refusals();
  if (all.count == count) return nullptr;
  const std::lock_guard lock(all.mutex);
  for (const auto& [name, variable] : io.GetVariables()) {
    const auto found = all.latest.find(variable.get());
    if (found != all.latest.end() && found->second > count) return variable.get();
  }
  return nullptr;
}

}  // namespace sluice::adios
