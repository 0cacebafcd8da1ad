#pragma once

#include <pybind11/pybind11.h>

#include <sluice/types.hpp>

namespace sluice::python {

// A Python buffer, pinned, and described in Sluice's terms.
class ArrayMemory {
 public:
  ArrayMemory(const pybind11::object& array, int flags) {
    if (PyObject_GetBuffer(array.ptr(), &view_, flags) != 0) throw pybind11::error_already_set();
    pin_.reset(&view_);
    count_.assign(view_.shape, view_.shape + view_.ndim);
    size_ = view_.len;
    if (view_.len > 0 && PyBuffer_IsContiguous(&view_, 'C') == 0) measure_strided();
  }
  ArrayMemory(const ArrayMemory&) = delete;
  ArrayMemory& operator=(const ArrayMemory&) = delete;

  [[nodiscard]] DimsView count() const { return count_; }
  [[nodiscard]] MemoryLayout layout() const { return {strides_, offset_}; }

  // From the lowest element to the highest.
  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf) - offset_, size_};
  }

 private:
  struct Unpin {
    void operator()(Py_buffer* view) const noexcept { PyBuffer_Release(view); }
  };

  void measure_strided() {
    strides_.assign(view_.strides, view_.strides + view_.ndim);
    size_ = view_.itemsize;
    for (int axis = 0; axis < view_.ndim; ++axis) {
      const Py_ssize_t reach = view_.strides[axis] * (view_.shape[axis] - 1);
      size_ += std::abs(reach);
      if (reach < 0) offset_ += -reach;
    }
  }

  Py_buffer view_{};
  std::unique_ptr<Py_buffer, Unpin> pin_;
  Dims count_;
  std::vector<std::int64_t> strides_;
  std::uint64_t offset_ = 0;
  std::size_t size_ = 0;
};

}  // namespace sluice::python
