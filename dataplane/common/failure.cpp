#include "dataplane/common/failure.hpp"

namespace sluice::dataplane {

Failure to_failure(const base::SystemError& error) {
  if (error.is_shortage()) return {SLUICE_EXHAUSTED, error.what()};
  switch (error.number()) {
    case EACCES:
    case EADDRNOTAVAIL:
    case EAFNOSUPPORT:
    case ECONNABORTED:
    case ECONNREFUSED:
    case ECONNRESET:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ENOTCONN:
    case EPERM:
    case EPIPE:
    case ETIMEDOUT:
      return {SLUICE_PEER_LOST, error.what()};
    default:
      return {SLUICE_FAILED, error.what()};
  }
}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const base::SystemError& error) {
    return to_failure(error);
  } catch (const std::bad_alloc&) {
    return system_failure("malloc", ENOMEM);
  } catch (const std::exception& exception) {
    return {SLUICE_FAILED, exception.what()};
  }
}

}  // namespace sluice::dataplane
