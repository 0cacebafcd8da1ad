#include "writer_engine.hpp"

#include <sys/sysinfo.h>

#include <limits>
#include <system_error>

#include "cohort.hpp"
#include "parameters.hpp"
#include "tag.hpp"

namespace sluice::adios {
namespace {

// Collective. The staged bytes at which this rank takes its host's queue to hold a quarter of the
// memory. The host's first rank assumes that the others stage as much as it does.
std::uint64_t long_queue_bytes(const adios2::helper::Comm& comm) {
  struct sysinfo host {};
  if (sysinfo(&host) != 0) throw std::system_error(errno, std::generic_category(), "sysinfo");
  const std::uint64_t quarter = std::uint64_t{host.totalram} * host.mem_unit / 4;
  if (comm.Size() == 1) return quarter;
  const adios2::helper::Comm neighbours = comm.GroupByShm();
  return neighbours.Rank() == 0 ? quarter / neighbours.Size() : quarter;
}

Kind kind_of(const core::VariableBase& variable) {
  if (variable.m_SingleValue) return Kind::value;
  return variable.m_ShapeID == adios2::ShapeID::GlobalArray ? Kind::global_array
                                                            : Kind::local_array;
}

}  // namespace

WriterEngine::WriterEngine(core::IO& io, const std::string& name, adios2::Mode mode,
                           adios2::helper::Comm comm)
    : StreamEngine("SluiceWriter", io, name, mode, std::move(comm)),
      statistics_(wants_statistics(*this) ? std::optional(Statistics()) : std::nullopt),
      writer_{stream_name(), writer_options(*this, m_Comm), cohort_of(m_Comm)},
      layout_(column_major()),
      warn_above_bytes_(long_queue_bytes(m_Comm)) {
  m_IsOpen = true;
}

adios2::StepStatus WriterEngine::BeginStep(adios2::StepMode /*mode*/, float /*timeout_seconds*/) {
  require_no_step();
  writer_.begin_step();
  step_ = writer_.step();
  m_BetweenStepPairs = true;
  return adios2::StepStatus::OK;
}

void WriterEngine::EndStep() {
  require_step("EndStep");
  attributes_.send(m_IO, writer_);
  if (statistics_) statistics_->publish(writer_);
  forget_spans();
  m_BetweenStepPairs = false;
  writer_.end_step();
  warn_of_long_queue();
}

void WriterEngine::DoClose(int /*transport*/) {
  m_IsOpen = false;
  forget_spans();
  if (std::exchange(m_BetweenStepPairs, false)) {
    warn_on_first_rank("step " + std::to_string(step_) + " is dropped: Close came before EndStep");
    writer_.cancel_step();
  }
  writer_.close();
}

void WriterEngine::put(core::VariableBase& variable, Type type, const void* data) {
  require_host_memory(variable, data);
  PutRequest request = describe(variable, type);
  const auto* bytes = static_cast<const std::byte*>(data);
  if (type == string_type)
    return writer_.put(request, std::as_bytes(std::span(*static_cast<const std::string*>(data))));
  if (request.kind == Kind::value) return writer_.put(request, {bytes, type.size});

  layout_.select_memory(variable.m_MemoryStart, variable.m_MemoryCount, variable.m_Name);
  request.memory = layout_.memory();
  writer_.put(request, {bytes, layout_.bytes()});
  if (statistics_) statistics_->add_block(variable.m_Name, type, layout_, bytes);
}

int WriterEngine::allocate(const core::VariableBase& variable, Type type) {
  const std::span<std::byte> region = writer_.allocate(describe(variable, type));
  if (statistics_) statistics_->add_span(variable.m_Name, type, region);
  spans_.push_back(region.data());
  return static_cast<int>(spans_.size() - 1);
}

// The request borrows from layout_ and tag_.
PutRequest WriterEngine::describe(const core::VariableBase& variable, Type type) {
  require_step("Put");
  tag_ = tag_text(variable, column_major());
  PutRequest request{.name = variable.m_Name, .kind = kind_of(variable), .type = type, .tag = tag_};
  if (request.kind == Kind::value) return request;

  layout_.select(variable.m_Start, variable.m_Count, type.size);
  request.count = layout_.count();
  if (request.kind == Kind::global_array) {
    request.shape = layout_.shape(variable.m_Shape);
    request.start = layout_.start();
  }
  return request;
}

void WriterEngine::forget_spans() {
  for (const std::string& name : with_spans_)
    visit_type(stream_type(m_IO.InquireVariableType(name)), [&]<class T>(std::type_identity<T>) {
      core::Variable<T>& variable = *m_IO.InquireVariable<T>(name);
      variable.m_BlocksSpan.clear();
      variable.m_BlocksInfo.clear();
    });
  with_spans_.clear();
  spans_.clear();
}

void WriterEngine::warn_of_long_queue() {
  const std::uint64_t staged = writer_.staged_bytes();
  if (staged <= warn_above_bytes_) return;
  warn_above_bytes_ = std::numeric_limits<std::uint64_t>::max();
  warn(m_Name,
       "unread steps fill over a quarter of this host's memory (" + std::to_string(staged >> 20U) +
           " MiB on rank " + std::to_string(m_Comm.Rank()) +
           "). Set QueueLimit or QueueMemoryLimit to make the writer wait for its readers.");
}

}  // namespace sluice::adios
