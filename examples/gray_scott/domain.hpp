// One rank's brick of a periodic grid. Its fields have a layer of ghost cells on every face.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <span>

#include "arguments.hpp"

namespace gray_scott {

class Domain {
 public:
  Domain(MPI_Comm comm, const Triple& shape);
  Domain(const Domain&) = delete;
  Domain& operator=(const Domain&) = delete;
  ~Domain();

  [[nodiscard]] const Triple& shape() const { return shape_; }
  [[nodiscard]] const Triple& start() const { return start_; }
  [[nodiscard]] const Triple& count() const { return count_; }

  // In elements, counting the ghosts.
  [[nodiscard]] std::ptrdiff_t stride(int axis) const { return strides_[axis]; }
  [[nodiscard]] std::size_t field_size() const { return strides_[0] * (count_[0] + 2); }
  // (0, 0, 0) is the first cell that this rank owns.
  [[nodiscard]] std::ptrdiff_t index(int z, int y, int x) const {
    return (z + 1) * strides_[0] + (y + 1) * strides_[1] + x + 1;
  }

  // Collective.
  void fill_ghosts(std::span<double> field) const;

 private:
  Triple shape_;
  Triple start_{};
  Triple count_{};
  std::array<std::ptrdiff_t, 3> strides_{};
  MPI_Comm grid_ = MPI_COMM_NULL;
  std::array<MPI_Datatype, 3> faces_{};  // the lower ghost layer across each axis
};

}  // namespace gray_scott
