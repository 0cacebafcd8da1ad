#pragma once

#include <sluice/writer.hpp>

#include "attributes.hpp"
#include "layout.hpp"
#include "shapes.hpp"
#include "statistics.hpp"
#include "stream_engine.hpp"

namespace sluice::adios {

class WriterEngine final : public StreamEngine {
 public:
  WriterEngine(core::IO& io, const std::string& name, adios2::Mode mode, adios2::helper::Comm comm);

  adios2::StepStatus BeginStep(adios2::StepMode mode, float timeout_seconds) override;
  [[nodiscard]] std::size_t CurrentStep() const override { return step_; }
  // Every Put has copied already, as in SST.
  void PerformPuts() override {}
  void EndStep() override;

  // Makes EndStep discard the open step, if there is one, and throw on every rank. A step that
  // lacks a block must not be published: its readers would keep what their buffers held before.
  void spoil_step(const Error& cause);

  using StreamEngine::NotifyEngineAttribute;
  void NotifyEngineAttribute(std::string name, adios2::DataType /*type*/) noexcept override {
    attributes_.note_change(name);
  }

 private:
  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define SLUICE_PUT(T)                                                       \
  void DoPutSync(core::Variable<T>& variable, const T* data) override {     \
    put(variable, stream_type<T>(), data);                                  \
  }                                                                         \
  void DoPutDeferred(core::Variable<T>& variable, const T* data) override { \
    DoPutSync(variable, data);                                              \
  }
  ADIOS2_FOREACH_STDTYPE_1ARG(SLUICE_PUT)
#undef SLUICE_PUT

#define SLUICE_SPAN(T, Label)                                                               \
  void DoPut(core::Variable<T>& variable, core::Span<T>& span, bool fill, const T& value)   \
      override {                                                                            \
    put_span(variable, span);                                                               \
    if (fill) std::fill_n(span.Data(), span.Size(), value);                                 \
  }                                                                                         \
  T* DoBufferData_##Label(int index, std::size_t position, std::size_t) noexcept override { \
    return reinterpret_cast<T*>(spans_[index] + position);                                  \
  }
  ADIOS2_FOREACH_PRIMITVE_STDTYPE_2ARGS(SLUICE_SPAN)
#undef SLUICE_SPAN
  // NOLINTEND(bugprone-macro-parentheses)

  void DoPutStructSync(core::VariableStruct& variable, const void* data) override {
    put(variable, {Element::opaque, variable.m_ElementSize}, data);
  }
  void DoPutStructDeferred(core::VariableStruct& variable, const void* data) override {
    DoPutStructSync(variable, data);
  }
  void DoClose(int transport) override;

  // ADIOS2 keeps a variable's spans under the size of m_BlocksInfo. Unless that grows, even when
  // the call fails, the next span is this same object, with this size.
  template <class T>
  void put_span(core::Variable<T>& variable, core::Span<T>& span) {
    spoiling([&] {
      variable.m_BlocksInfo.emplace_back();
      with_spans_.push_back(variable.m_Name);
      span.m_BufferIdx = allocate(variable, type_of<T>);
    });
  }

  // Whatever `action` throws spoils the step, and goes on to the caller.
  template <class Action>
  void spoiling(Action action) try {
    action();
  } catch (...) {
    spoil_step(current_failure());
    throw;
  }
  static Error current_failure();

  void put(core::VariableBase& variable, Type type, const void* data);
  void stage(core::VariableBase& variable, Type type, const void* data);
  // Returns an index into spans_.
  int allocate(const core::VariableBase& variable, Type type);
  PutRequest describe(const core::VariableBase& variable, Type type);
  void complete_step();
  void forget_spans();

  std::optional<Statistics> statistics_;
  Writer writer_;
  std::size_t step_ = 0;
  std::uint64_t refused_before_step_ = 0;
  Layout layout_;
  Shapes shapes_;
  std::string tag_;
  AttributeSender attributes_;
  std::vector<std::byte*> spans_;
  // Names, since the program may remove a variable before the step ends.
  std::vector<std::string> with_spans_;
};

}  // namespace sluice::adios
