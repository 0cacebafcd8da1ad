#pragma once

#include <sluice/reader.hpp>

#include "attributes.hpp"
#include "step_variables.hpp"
#include "stream_engine.hpp"

namespace sluice::adios {

// A stream has only the step in hand, so the step that ADIOS2 passes to a query is ignored.
class ReaderEngine final : public StreamEngine {
 public:
  // How BeginStep tells of a writer that has died. Read loops take OtherError for the end of the
  // stream, so only programs that asked for SST get that.
  enum class DeadWriter { exception, other_error };

  ReaderEngine(core::IO& io, const std::string& name, adios2::helper::Comm comm,
               DeadWriter dead_writer);

  adios2::StepStatus BeginStep(adios2::StepMode mode, float timeout_seconds) override;
  [[nodiscard]] std::size_t CurrentStep() const override { return step_; }
  void PerformGets() override;
  void EndStep() override;

  using StreamEngine::MinBlocksInfo;
  [[nodiscard]] adios2::MinVarInfo* MinBlocksInfo(const core::VariableBase& variable,
                                                  std::size_t step) const override;
  // AvailableVariables is noexcept and calls this, so it must not throw.
  bool VariableMinMax(const core::VariableBase& variable, std::size_t step,
                      adios2::MinMaxStruct& range) noexcept override;

 private:
  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define SLUICE_GET(T)                                                   \
  void DoGetDeferred(core::Variable<T>& variable, T* out) override {    \
    get(variable, selection_of(variable), out, adios2::Mode::Deferred); \
  }                                                                     \
  void DoGetSync(core::Variable<T>& variable, T* out) override {        \
    get(variable, selection_of(variable), out, adios2::Mode::Sync);     \
  }
  ADIOS2_FOREACH_STDTYPE_1ARG(SLUICE_GET)
#undef SLUICE_GET

#if ADIOS2_VERSION_MINOR >= 12
#define SLUICE_GET(T)                                                                             \
  void DoGetDeferred(core::Variable<T>& variable, T* out, const core::Selection& part) override { \
    get(variable, selection_of(part), out, adios2::Mode::Deferred);                               \
  }                                                                                               \
  void DoGetSync(core::Variable<T>& variable, T* out, const core::Selection& part) override {     \
    get(variable, selection_of(part), out, adios2::Mode::Sync);                                   \
  }
  ADIOS2_FOREACH_STDTYPE_1ARG(SLUICE_GET)
#undef SLUICE_GET
  [[nodiscard]] Selection selection_of(const core::Selection& part) const;
#endif
  // NOLINTEND(bugprone-macro-parentheses)

  void DoGetStructDeferred(core::VariableStruct& variable, void* out) override {
    get_struct(variable, out, adios2::Mode::Deferred);
  }
  void DoGetStructSync(core::VariableStruct& variable, void* out) override {
    get_struct(variable, out, adios2::Mode::Sync);
  }
  [[nodiscard]] std::vector<core::VariableStruct::BPInfo> DoBlocksInfoStruct(
      const core::VariableStruct& variable, std::size_t step) const override;
  void DoClose(int transport) override;

  void get(core::VariableBase& variable, const Selection& selection, void* out, adios2::Mode mode);
  void get_struct(core::VariableStruct& variable, void* out, adios2::Mode mode);
  [[nodiscard]] Selection selection_of(const core::VariableBase& variable) const;
  void require_step_in_hand(std::size_t first, std::size_t steps) const;
  adios2::StepStatus next_step(float timeout_seconds);
  void wait();
  bool gets_succeed();
  // Whether `error` is the writer's death, which is logged the first time.
  bool note_if_death(const Error& error, bool on_every_rank);
  [[nodiscard]] const StreamVariable& in_stream(const core::VariableBase& variable) const;

  Reader reader_;
  DeadWriter dead_writer_;
  bool death_is_known_ = false;
  std::size_t step_ = 0;
  Layout layout_;
  StepVariables variables_;
  AttributeReceiver attributes_;
};

}  // namespace sluice::adios
