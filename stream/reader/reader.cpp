#include <cmath>
#include <sluice/reader.hpp>

#include "stream/reader/reader_impl.hpp"

namespace sluice {

Reader::Reader(std::string_view name, const Options& options, std::shared_ptr<Cohort> cohort) try
    : impl_(std::make_unique<Impl>(name, options, std::move(cohort))) {
} catch (const std::exception&) {
  throw stream::labelled_error("reader", name);
}

Reader::Reader(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Reader stream::ReaderAccess::open(std::string_view name, const Options& options,
                                  const WriterSession::Approach& approach) try {
  return Reader(std::make_unique<Reader::Impl>(name, options, nullptr, approach));
} catch (const std::exception&) {
  throw labelled_error("reader", name);
}

Reader::Reader(Reader&&) noexcept = default;

Reader& Reader::operator=(Reader&& other) noexcept {
  stream::dispose_of(std::exchange(impl_, std::move(other.impl_)));
  return *this;
}

Reader::~Reader() { stream::dispose_of(std::move(impl_)); }

Reader::Impl& Reader::impl() const { return stream::usable(impl_, "Reader"); }

StepStatus Reader::begin_step() { return begin_step(Seconds::max()); }

StepStatus Reader::begin_step(std::chrono::duration<double> timeout) try {
  if (std::isnan(timeout.count())) fail(ErrorCode::invalid_argument, "the timeout is not a number");
  return impl().begin_step(deadline_after(std::max(timeout, timeout.zero())));
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::seek(std::uint64_t step) try { impl().seek(step); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::end_step() try { impl().end_step(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::close() try { impl().close(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

std::span<const Variable> Reader::variables() const try {
  return impl().step("variables").layout().variables();
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

const Variable& Reader::variable(std::string_view name) const try {
  return impl().step("variable").layout().variable(name).decoded();
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

const Variable* Reader::find_variable(std::string_view name) const try {
  stream::VariableLayout* variable = impl().step("find_variable").layout().find(name);
  return variable != nullptr ? &variable->decoded() : nullptr;
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::get(const GetRequest& request, std::span<std::byte> out) try {
  impl().get(request, out);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

void Reader::wait() try { impl().wait(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

ByteView Reader::view(std::string_view name, Type type, std::size_t block) try {
  return impl().view(name, type, block);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

ByteView Reader::value(std::string_view name, Type type, std::optional<std::size_t> block) const
    try {
  return impl().step("value").value(name, type, block);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

const Attribute& Reader::checked_attribute(std::string_view name, Type type, bool single) const
    try {
  return impl().attributes().get(name, type, single);
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

const Attribute* Reader::find_attribute(std::string_view name) const {
  return impl().attributes().find(name);
}

Contents Reader::contents() const { return {impl().variables(), impl().attributes().set()}; }
std::span<const Attribute> Reader::attributes() const { return impl().attributes().all(); }
std::uint64_t Reader::step() const { return impl().number(); }
std::uint64_t Reader::variables_version() const { return impl().variables_version(); }
std::uint64_t Reader::attributes_version() const { return impl().attributes().version(); }
const std::string& Reader::run() const { return impl().run(); }
bool Reader::reconnects() const { return impl().reconnects(); }
bool Reader::is_recording() const { return impl().recorded_steps().has_value(); }

std::span<const std::uint64_t> Reader::recorded_steps() const {
  const auto& steps = impl().recorded_steps();
  return steps ? std::span(*steps) : std::span<const std::uint64_t>();
}

int Reader::writer_ranks() const { return impl().writer_ranks(); }
StepCounts Reader::counts() const { return impl().counts(); }
std::vector<Route> Reader::routes() const { return impl().routes(); }

}  // namespace sluice
