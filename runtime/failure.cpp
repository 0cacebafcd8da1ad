#include "runtime/failure.hpp"

#include "base/system_error.hpp"

namespace sluice::inline runtime {
namespace {

Error translated(const SystemError& error, ErrorCode otherwise) {
  return {error.is_shortage() ? ErrorCode::resource_exhausted : otherwise, error.what()};
}

}  // namespace

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, fmt::vformat(format, arguments));
}

void fail_system(std::string_view action, int number, ErrorCode otherwise) {
  throw translated({fmt::format("cannot {}", action), number}, otherwise);
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const SystemError& error) {
    return translated(error, ErrorCode::internal);
  } catch (const std::bad_alloc&) {
    return {ErrorCode::resource_exhausted, shortage_advice(ENOMEM)};
  } catch (const std::exception& error) {
    return {ErrorCode::internal, error.what()};
  }
}

}  // namespace sluice::inline runtime
