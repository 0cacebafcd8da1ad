// The Gray-Scott reaction U + 2V -> 3V with diffusion, by forward Euler on a unit grid:
//
//   dU/dt = Du lap(U) - U V^2 + feed (1 - U)
//   dV/dt = Dv lap(V) + U V^2 - (feed + kill) V
#pragma once

#include <vector>

#include "domain.hpp"

namespace gray_scott {

class Model {
 public:
  // Starts from pure U, with a few drops of V near the middle slice.
  Model(const Domain& domain, const Chemistry& chemistry);

  // Collective. Advances by one unit of time.
  void iterate();

  [[nodiscard]] std::span<const double> u() const { return u_; }
  [[nodiscard]] std::span<const double> v() const { return v_; }

 private:
  const Domain& domain_;
  Chemistry chemistry_;
  std::vector<double> u_;
  std::vector<double> v_;
  std::vector<double> next_u_;
  std::vector<double> next_v_;
};

}  // namespace gray_scott
