// Owners for libfabric's handles, and its errors as exceptions.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <mutex>
#include <optional>
#include <sluice/plugin_types.hpp>

#include "base/bytes.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace sluice::rdma {

using plugin::ByteView;
using plugin::Config;
using plugin::Failure;
using plugin::Finding;
using Clock = std::chrono::steady_clock;

struct FabricCloser {
  // A close fails only while children are open, which the order of their owners rules out.
  void operator()(auto* handle) const noexcept { fi_close(&handle->fid); }
  void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
};

template <class T>
using Owned = std::unique_ptr<T, FabricCloser>;

// A libfabric call that failed. Out of memory is SLUICE_EXHAUSTED, with the locked-memory figures.
class CallFailure : public Failure {
 public:
  // `call` is a literal, and `code` a positive FI_E value.
  CallFailure(const char* call, int code, const std::string& circumstance = "");
  [[nodiscard]] std::string_view call() const noexcept { return call_; }
  [[nodiscard]] int code() const noexcept { return code_; }
  // Whether `ulimit -l` could be the cause.
  [[nodiscard]] bool may_be_locked_memory() const;

 private:
  const char* call_;
  int code_;
};

inline void check(ssize_t result, const char* call) {
  if (result < 0) throw CallFailure(call, static_cast<int>(-result));
}

// Checks a call that returns a handle through its argument.
template <class T, class Open>
Owned<T> create(const char* call, Open open) {
  T* handle = nullptr;
  check(open(&handle), call);
  if (handle == nullptr) throw CallFailure(call, FI_EOTHER, "it returned no object");
  return Owned<T>(handle);
}

// One entry of a list, or blank hints for null.
Owned<fi_info> duplicate(const fi_info* info);

// As "1.17".
std::string version_text(std::uint32_t version);

// Surrounds calls that start a provider. Several install signal handlers, which this puts back, and
// several start threads, which inherit a mask that leaves signals to the application's threads.
class ProviderStart {
 public:
  ProviderStart();

 private:
  std::lock_guard<std::mutex> one_at_a_time_;
  base::PreservedHandlers signals_;
};

}  // namespace sluice::rdma
