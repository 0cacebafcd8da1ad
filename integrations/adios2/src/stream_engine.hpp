#pragma once

#include <sluice/gpu.hpp>

#include "messages.hpp"
#include "types.hpp"

namespace sluice::adios {

// What the writer's and the reader's engine have in common.
class StreamEngine : public core::Engine {
 public:
  // Steps are published whole, so there is nothing to flush.
  void Flush(int /*transport*/) override {}

 protected:
  using Engine::Engine;

  // The base class's own would call its DestructorClose, never an override.
  ~StreamEngine() override {
    if (std::exchange(m_IsOpen, false))
      warn_on_first_rank(
          "the engine was destroyed without Close, so the other side takes this "
          "program for dead");
  }

  [[nodiscard]] bool column_major() const {
    return m_IO.m_ArrayOrder == adios2::ArrayOrdering::ColumnMajor;
  }

  void require_step(const char* call) const {
    if (!m_BetweenStepPairs)
      throw std::logic_error(about(m_Name, std::string(call) + " needs a BeginStep before it"));
  }

  void require_no_step() const {
    if (m_BetweenStepPairs)
      throw std::logic_error(about(m_Name, "BeginStep was called twice with no EndStep between"));
  }

  // An ADIOS2 with GPU support reverses a variable's dimensions when it first meets device memory,
  // so this comes before they are read, as in SST.
  void settle_memory_space(core::VariableBase& variable, const void* data) const {
    if (variable.GetMemorySpace(data) != adios2::MemorySpace::Host && data != nullptr &&
        !is_gpu_memory(data))
      throw std::invalid_argument(about(
          m_Name,
          "'" + variable.m_Name + "' is in device memory that is not CUDA's: copy it to the host"));
  }

  void warn_on_first_rank(std::string_view text) const {
    if (m_FailVerbose) warn(*this, text);
  }
};

}  // namespace sluice::adios
