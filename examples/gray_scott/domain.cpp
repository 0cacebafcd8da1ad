#include "domain.hpp"

#include <stdexcept>

namespace gray_scott {

Domain::Domain(MPI_Comm comm, const Triple& shape) : shape_(shape) {
  int ranks = 0;
  Triple parts{};
  MPI_Comm_size(comm, &ranks);
  MPI_Dims_create(ranks, 3, parts.data());
  for (int axis = 0; axis < 3; ++axis)
    if (parts[axis] > shape[axis])
      throw std::invalid_argument("the shape is too small for " + std::to_string(ranks) + " ranks");

  Triple periodic{1, 1, 1};
  Triple place{};
  MPI_Cart_create(comm, 3, parts.data(), periodic.data(), 0, &grid_);
  MPI_Cart_get(grid_, 3, parts.data(), periodic.data(), place.data());
  for (int axis = 0; axis < 3; ++axis) {
    const auto edge = [&](long part) { return static_cast<int>(shape[axis] * part / parts[axis]); };
    start_[axis] = edge(place[axis]);
    count_[axis] = edge(place[axis] + 1) - start_[axis];
  }

  const Triple padded{count_[0] + 2, count_[1] + 2, count_[2] + 2};
  strides_ = {std::ptrdiff_t{padded[1]} * padded[2], padded[2], 1};
  for (int axis = 0; axis < 3; ++axis) {
    Triple size = count_;
    Triple corner{1, 1, 1};
    size[axis] = 1;
    corner[axis] = 0;
    MPI_Type_create_subarray(3, padded.data(), size.data(), corner.data(), MPI_ORDER_C, MPI_DOUBLE,
                             &faces_[axis]);
    MPI_Type_commit(&faces_[axis]);
  }
}

Domain::~Domain() {
  for (MPI_Datatype& face : faces_) MPI_Type_free(&face);
  MPI_Comm_free(&grid_);
}

void Domain::fill_ghosts(std::span<double> field) const {
  for (int axis = 0; axis < 3; ++axis) {
    int below = 0;
    int above = 0;
    MPI_Cart_shift(grid_, axis, 1, &below, &above);
    const auto pass = [&](int from_layer, int receiver, int to_layer, int sender) {
      MPI_Sendrecv(&field[from_layer * strides_[axis]], 1, faces_[axis], receiver, 0,
                   &field[to_layer * strides_[axis]], 1, faces_[axis], sender, 0, grid_,
                   MPI_STATUS_IGNORE);
    };
    pass(count_[axis], above, 0, below);
    pass(1, below, count_[axis] + 1, above);
  }
}

}  // namespace gray_scott
