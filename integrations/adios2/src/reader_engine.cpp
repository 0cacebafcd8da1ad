#include "reader_engine.hpp"

#include "cohort.hpp"
#include "parameters.hpp"

namespace sluice::adios {

// ReadRandomAccess opens a stream like any other, as in SST.
ReaderEngine::ReaderEngine(core::IO& io, const std::string& name, adios2::Mode /*mode*/,
                           adios2::helper::Comm comm)
    : StreamEngine("SluiceReader", io, name, adios2::Mode::Read, std::move(comm)),
      reader_{stream_name(), reader_options(*this, m_Comm), cohort_of(m_Comm)},
      layout_(column_major()),
      variables_(*this, column_major()) {
  m_IsOpen = true;
}

adios2::StepStatus ReaderEngine::BeginStep(adios2::StepMode mode, float timeout_seconds) {
  require_no_step();
  if (mode != adios2::StepMode::Read)
    throw std::invalid_argument(about(m_Name, "a reader's BeginStep takes StepMode::Read"));
  const StepStatus status =
      timeout_seconds < 0 ? reader_.begin_step()
                          : reader_.begin_step(std::chrono::duration<double>(timeout_seconds));
  if (status != StepStatus::ok) {
    variables_.clear();
    return status == StepStatus::not_ready ? adios2::StepStatus::NotReady
                                           : adios2::StepStatus::EndOfStream;
  }
  m_BetweenStepPairs = true;
  step_ = reader_.step();
  attributes_.receive(reader_, m_IO);
  variables_.show(reader_);
  return adios2::StepStatus::OK;
}

void ReaderEngine::PerformGets() {
  if (m_BetweenStepPairs) reader_.wait();
}

void ReaderEngine::EndStep() {
  require_step("EndStep");
  m_BetweenStepPairs = false;
  reader_.end_step();
}

// Close destroys the engine, which the variables point to.
void ReaderEngine::DoClose(int /*transport*/) {
  m_IsOpen = false;
  m_BetweenStepPairs = false;
  variables_.clear();
  reader_.close();
}

// Values are filled at once in either mode: from 2.11 a synchronous Get of one arrives as deferred.
void ReaderEngine::get(core::VariableBase& variable, const Selection& selection, void* out,
                       adios2::Mode mode) {
  require_step("Get");
  require_host_memory(variable, out);
  const StreamVariable& source = in_stream(variable);
  source.get(reader_, selection, layout_, out);
  if (mode == adios2::Mode::Sync && !source.is_value()) reader_.wait();
}

void ReaderEngine::get_struct(core::VariableStruct& variable, void* out, adios2::Mode mode) {
  const core::StructDefinition& written = *variable.m_WriteStructDefinition;
  const core::StructDefinition* wanted = variable.m_ReadStructDefinition;
  if (wanted != nullptr &&
      (wanted->StructSize() != written.StructSize() ||
       !std::ranges::is_permutation(record_of(*wanted).fields, record_of(written).fields)))
    throw std::invalid_argument(
        about(m_Name, "the struct that '" + variable.m_Name +
                          "' is read as differs from the writer's, and nothing is converted"));
  get(variable, selection_of(variable), out, mode);
}

// After SetBlockSelection, m_Start and m_Count are stale.
Selection ReaderEngine::selection_of(const core::VariableBase& variable) const {
  require_one_step(variable.m_StepsCount);
  Selection selection{.memory_start = variable.m_MemoryStart,
                      .memory_count = variable.m_MemoryCount};
  const bool whole_block = variable.m_SelectionType == adios2::SelectionType::WriteBlock;
  if (whole_block || variable.m_ShapeID == adios2::ShapeID::LocalArray)
    selection.block = variable.m_BlockID;
  if (!whole_block) {
    selection.start = variable.m_Start;
    selection.count = variable.m_Count;
  }
  return selection;
}

#if ADIOS2_VERSION_MINOR >= 12
Selection ReaderEngine::selection_of(const core::Selection& part) const {
  require_one_step(part.GetStepCount());
  Selection selection{.memory_start = part.GetMemoryStart(), .memory_count = part.GetMemoryCount()};
  if (part.HasBlockSelection()) selection.block = part.GetBlockID();
  if (part.GetSelectionType() == adios2::SelectionType::BoundingBox) {
    selection.start = part.GetStart();
    selection.count = part.GetCount();
  }
  return selection;
}
#endif

void ReaderEngine::require_one_step(std::size_t steps) const {
  if (steps != 1)
    throw std::invalid_argument(
        about(m_Name, "a stream is read one step at a time, not " + std::to_string(steps)));
}

adios2::MinVarInfo* ReaderEngine::MinBlocksInfo(const core::VariableBase& variable,
                                                std::size_t /*step*/) const {
  std::unique_ptr<adios2::MinVarInfo> info = in_stream(variable).blocks_info(variable.m_Type);
  info->Step = step_;
  return info.release();
}

std::vector<core::VariableStruct::BPInfo> ReaderEngine::DoBlocksInfoStruct(
    const core::VariableStruct& variable, std::size_t /*step*/) const {
  return in_stream(variable).struct_blocks_info(step_);
}

bool ReaderEngine::VariableMinMax(const core::VariableBase& variable, std::size_t /*step*/,
                                  adios2::MinMaxStruct& range) noexcept {
  const StreamVariable* source = variables_.find(variable);
  if (source != nullptr) source->min_max(variable.m_Type, range);
  return source != nullptr;
}

const StreamVariable& ReaderEngine::in_stream(const core::VariableBase& variable) const {
  const StreamVariable* source = variables_.find(variable);
  if (source == nullptr)
    throw std::invalid_argument(about(m_Name, "'" + variable.m_Name + "' is not in step " +
                                                  std::to_string(step_) +
                                                  ": use InquireVariable after BeginStep"));
  return *source;
}

}  // namespace sluice::adios
