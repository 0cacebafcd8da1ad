// The limits that the kernel sets on this process.
#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/function_ref.hpp"

namespace sluice::inline base {

// Of an RLIMIT_ resource. Empty if it is unlimited.
std::optional<std::uint64_t> soft_limit(int resource);

// The highest descriptors that `ulimit -n` allows are kept for a writer's own needs, and no peer's
// connection may stay on one. The kernel gives out the lowest that is free, so a descriptor's
// number tells whether only those are left.
struct DescriptorReserve {
  DescriptorReserve();
  [[nodiscard]] bool holds(std::uint64_t descriptor) const { return descriptor >= limit - size; }

  std::uint64_t limit;
  std::uint64_t size;
};

// A crowd of peers may fill the reserve for the moment that it takes to turn them away. So this
// tries a call that makes a descriptor again, for a while, if there is none.
int outwait_crowd(FunctionRef<int()> make_descriptor);

// The sysctl that bounds the ports that the kernel chooses from, with its value.
std::string ephemeral_ports();

}  // namespace sluice::inline base
