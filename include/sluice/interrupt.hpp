#pragma once

#include <functional>
#include <sluice/export.hpp>

namespace sluice {

// While one lives, every wait inside Sluice on this thread calls `interrupted` about ten times a
// second. When it returns true, the call throws ErrorCode::interrupted. A lone reader's begin_step
// can then be repeated; after any other interrupted call the stream is broken.
class SLUICE_API InterruptScope {
 public:
  explicit InterruptScope(std::function<bool()> interrupted);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  std::function<bool()> interrupted_;
  const std::function<bool()>* outer_;
};

}  // namespace sluice
