#include "writer_engine.hpp"

#include "parameters.hpp"
#include "refused_puts.hpp"
#include "tag.hpp"

namespace sluice::adios {
namespace {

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
      writer_(open_writer(*this, m_Comm)),
      layout_(column_major()) {
  m_IsOpen = true;
}

adios2::StepStatus WriterEngine::BeginStep(adios2::StepMode /*mode*/, float /*timeout_seconds*/) {
  require_no_step();
  writer_.begin_step();
  step_ = writer_.step();
  refused_before_step_ = refused_puts();
  m_BetweenStepPairs = true;
  return adios2::StepStatus::OK;
}

void WriterEngine::EndStep() {
  require_step("EndStep");
  complete_step();
  shapes_.end_step();
  if (statistics_) statistics_->clear();
  forget_spans();
  m_BetweenStepPairs = false;
  writer_.end_step();
}

// A rank that threw here would leave the others waiting in end_step, so a failure is left to that.
void WriterEngine::complete_step() try {
  if (writer_.step_is_spoiled()) return;
  if (const core::VariableBase* refused = refused_since(refused_before_step_, m_IO))
    throw Error(ErrorCode::type_mismatch,
                "ADIOS2 refused a Put of '" + printable(refused->m_Name) + "' as another type");
  shapes_.settle(m_IO, layout_, writer_);
  attributes_.send(m_IO, writer_);
  if (statistics_) statistics_->publish(writer_);
} catch (...) {
  spoil_step(current_failure());
}

void WriterEngine::spoil_step(const Error& cause) {
  if (m_BetweenStepPairs) writer_.spoil_step(cause);
}

Error WriterEngine::current_failure() try { throw; } catch (const Error& error) {
  return error;
} catch (const std::bad_alloc&) {
  return {ErrorCode::resource_exhausted, "out of memory"};
} catch (const std::exception& error) {
  return {ErrorCode::invalid_argument, error.what()};
} catch (...) {
  return {ErrorCode::internal, "an exception of an unknown type"};
}

void WriterEngine::DoClose(int /*transport*/) {
  m_IsOpen = false;
  forget_spans();
  if (std::exchange(m_BetweenStepPairs, false)) {
    warn_on_first_rank("step " + std::to_string(step_) + " is dropped: Close came before EndStep");
    writer_.cancel_step();
  }
  std::exception_ptr failure;  // waits until this rank has taken its part in the collective
  try {
    attributes_.send_definitions(m_IO, writer_);
  } catch (...) {
    failure = std::current_exception();
  }
  writer_.close();
  if (failure) std::rethrow_exception(failure);
}

void WriterEngine::put(core::VariableBase& variable, Type type, const void* data) {
  spoiling([&] { stage(variable, type, data); });
}

void WriterEngine::stage(core::VariableBase& variable, Type type, const void* data) {
  settle_memory_space(variable, data);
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

// The request borrows from layout_, shapes_ and tag_.
PutRequest WriterEngine::describe(const core::VariableBase& variable, Type type) {
  require_step("Put");
  tag_ = tag_text(variable, column_major());
  PutRequest request{.name = variable.m_Name, .kind = kind_of(variable), .type = type, .tag = tag_};
  if (request.kind == Kind::value) return request;

  layout_.select(variable.m_Start, variable.m_Count, type.size);
  request.count = layout_.count();
  if (request.kind == Kind::global_array) {
    request.shape = shapes_.for_put(variable, layout_, writer_);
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

}  // namespace sluice::adios
