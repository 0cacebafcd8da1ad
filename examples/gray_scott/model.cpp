#include "model.hpp"

#include <algorithm>

namespace gray_scott {
namespace {

constexpr double drop_radius = 5;
// As fractions of the shape.
constexpr std::array<std::array<double, 3>, 5> drops{{{0.50, 0.42, 0.22},
                                                      {0.46, 0.62, 0.36},
                                                      {0.54, 0.38, 0.52},
                                                      {0.50, 0.60, 0.68},
                                                      {0.46, 0.40, 0.80}}};

bool is_in_a_drop(const Domain& domain, const Triple& cell) {
  return std::ranges::any_of(drops, [&](const std::array<double, 3>& drop) {
    double distance_squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double offset = domain.start()[axis] + cell[axis] - drop[axis] * domain.shape()[axis];
      distance_squared += offset * offset;
    }
    return distance_squared < drop_radius * drop_radius;
  });
}

}  // namespace

Model::Model(const Domain& domain, const Chemistry& chemistry)
    : domain_(domain),
      chemistry_(chemistry),
      u_(domain.field_size(), 1.0),
      v_(domain.field_size()),
      next_u_(domain.field_size()),
      next_v_(domain.field_size()) {
  const auto [depth, height, width] = domain.count();
  for (int z = 0; z < depth; ++z)
    for (int y = 0; y < height; ++y)
      for (int x = 0; x < width; ++x)
        if (is_in_a_drop(domain, {z, y, x})) {
          u_[domain.index(z, y, x)] = 0.5;
          v_[domain.index(z, y, x)] = 0.25;
        }
}

void Model::iterate() {
  domain_.fill_ghosts(u_);
  domain_.fill_ghosts(v_);
  const auto laplacian = [dz = domain_.stride(0), dy = domain_.stride(1)](const double* cell) {
    return cell[-dz] + cell[dz] + cell[-dy] + cell[dy] + cell[-1] + cell[1] - 6 * cell[0];
  };
  const Chemistry rates = chemistry_;
  const Triple count = domain_.count();
  for (int z = 0; z < count[0]; ++z)
    for (int y = 0; y < count[1]; ++y) {
      const std::ptrdiff_t row = domain_.index(z, y, 0);
#pragma omp simd
      for (std::ptrdiff_t i = row; i < row + count[2]; ++i) {
        const double u = u_[i];
        const double v = v_[i];
        const double reaction = u * v * v;
        next_u_[i] = u + rates.u_diffusion * laplacian(&u_[i]) - reaction + rates.feed * (1 - u);
        next_v_[i] =
            v + rates.v_diffusion * laplacian(&v_[i]) + reaction - (rates.feed + rates.kill) * v;
      }
    }
  u_.swap(next_u_);
  v_.swap(next_v_);
}

}  // namespace gray_scott
