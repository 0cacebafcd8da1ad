#include "reader_engine.hpp"

#include "parameters.hpp"

namespace sluice::adios {

// ReadRandomAccess opens a stream like any other, as in SST.
ReaderEngine::ReaderEngine(core::IO& io, const std::string& name, adios2::helper::Comm comm,
                           DeadWriter dead_writer)
    : StreamEngine("SluiceReader", io, name, adios2::Mode::Read, std::move(comm)),
      reader_(open_reader(*this, m_Comm)),
      dead_writer_(dead_writer),
      layout_(column_major()),
      variables_(*this, column_major()) {
  m_IsOpen = true;
}

adios2::StepStatus ReaderEngine::BeginStep(adios2::StepMode mode, float timeout_seconds) {
  require_no_step();
  if (mode != adios2::StepMode::Read)
    throw std::invalid_argument(about(m_Name, "a reader's BeginStep takes StepMode::Read"));
  try {
    return next_step(timeout_seconds);
  } catch (const Error& error) {
    if (!note_if_death(error, /*on_every_rank=*/true) || dead_writer_ == DeadWriter::exception)
      throw;
    variables_.clear();
    return adios2::StepStatus::OtherError;
  }
}

adios2::StepStatus ReaderEngine::next_step(float timeout_seconds) {
  const StepStatus status =
      timeout_seconds < 0 ? reader_.begin_step()
                          : reader_.begin_step(std::chrono::duration<double>(timeout_seconds));
  if (status != StepStatus::ok) {
    variables_.clear();
    if (status == StepStatus::not_ready) return adios2::StepStatus::NotReady;
    attributes_.receive(reader_, m_IO);
    return adios2::StepStatus::EndOfStream;
  }
  m_BetweenStepPairs = true;
  step_ = reader_.step();
  attributes_.receive(reader_, m_IO);
  variables_.show(reader_);
  return adios2::StepStatus::OK;
}

void ReaderEngine::PerformGets() {
  if (m_BetweenStepPairs) wait();
}

// SST's EndStep throws only if data is missing. Otherwise the next BeginStep brings the news.
void ReaderEngine::EndStep() {
  require_step("EndStep");
  m_BetweenStepPairs = false;
  const bool death_can_wait = dead_writer_ == DeadWriter::other_error && gets_succeed();
  try {
    reader_.end_step();
  } catch (const Error& error) {
    if (!note_if_death(error, /*on_every_rank=*/true) || !death_can_wait) throw;
  }
}

void ReaderEngine::wait() try { reader_.wait(); } catch (const Error& error) {
  note_if_death(error, /*on_every_rank=*/false);
  throw;
}

// A failure breaks the stream, so end_step throws it again, and tells the other ranks.
bool ReaderEngine::gets_succeed() try {
  reader_.wait();
  return true;
} catch (const Error&) {
  return false;
}

bool ReaderEngine::note_if_death(const Error& error, bool on_every_rank) {
  if (error.code() != ErrorCode::peer_lost) return false;
  if (std::exchange(death_is_known_, true) || (on_every_rank && m_Comm.Rank() != 0)) return true;
  const std::string label = label_of(*this);
  std::string_view text = error.what();
  if (text.starts_with(label + ": ")) text.remove_prefix(label.size() + 2);
  log_error(label, text);
  return true;
}

// Close destroys the engine, which the variables point to.
void ReaderEngine::DoClose(int /*transport*/) try {
  m_IsOpen = false;
  m_BetweenStepPairs = false;
  variables_.clear();
  reader_.close();
} catch (const Error& error) {
  note_if_death(error, /*on_every_rank=*/false);
  throw;
}

// Values are filled at once in either mode: from 2.11 a synchronous Get of one arrives as deferred.
void ReaderEngine::get(core::VariableBase& variable, const Selection& selection, void* out,
                       adios2::Mode mode) {
  require_step("Get");
  settle_memory_space(variable, out);
  const StreamVariable& source = in_stream(variable);
  source.get(reader_, selection, layout_, out);
  if (mode == adios2::Mode::Sync && !source.is_value()) wait();
}

void ReaderEngine::get_struct(core::VariableStruct& variable, void* out, adios2::Mode mode) {
  require_step("Get");
  const core::StructDefinition& written = *variable.m_WriteStructDefinition;
  const core::StructDefinition* wanted = variable.m_ReadStructDefinition;
  // Nothing else says how large the elements of the program's buffer are.
  if (wanted == nullptr)
    throw std::logic_error(
        about(m_Name, "call SetReadStructDef on '" + variable.m_Name + "' before Get"));
  if (wanted->StructSize() != written.StructSize() ||
      (in_stream(variable).has_fields() &&
       !std::ranges::is_permutation(record_of(*wanted).fields, record_of(written).fields)))
    throw std::invalid_argument(
        about(m_Name, "the struct that '" + variable.m_Name +
                          "' is read as differs from the writer's, and nothing is converted"));
  variables_.keep_read_definition(variable);
  get(variable, selection_of(variable), out, mode);
}

// After SetBlockSelection, m_Start and m_Count are stale.
Selection ReaderEngine::selection_of(const core::VariableBase& variable) const {
  require_step_in_hand(variable.m_StepsStart, variable.m_StepsCount);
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
  require_step_in_hand(part.GetStepStart(), part.GetStepCount());
  Selection selection{.memory_start = part.GetMemoryStart(), .memory_count = part.GetMemoryCount()};
  if (part.HasBlockSelection()) selection.block = part.GetBlockID();
  if (part.GetSelectionType() == adios2::SelectionType::BoundingBox) {
    selection.start = part.GetStart();
    selection.count = part.GetCount();
  }
  return selection;
}
#endif

// Programs count from the step in hand, which is the only one available, or from the stream's
// start.
void ReaderEngine::require_step_in_hand(std::size_t first, std::size_t steps) const {
  if (steps != 1)
    throw std::invalid_argument(
        about(m_Name, "a stream is read one step at a time, not " + std::to_string(steps)));
  if (first != 0 && first != step_)
    throw std::invalid_argument(
        about(m_Name, "step " + std::to_string(first) +
                          " is selected, but a stream has only the step in hand, which is " +
                          std::to_string(step_)));
}

adios2::MinVarInfo* ReaderEngine::MinBlocksInfo(const core::VariableBase& variable,
                                                std::size_t /*step*/) const {
  std::unique_ptr<adios2::MinVarInfo> info = in_stream(variable).blocks_info();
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
  if (source != nullptr) range = source->min_max();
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
