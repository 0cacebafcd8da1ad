#pragma once

#include <memory>
#include <sluice/error.hpp>

#include "python/native/gil.hpp"

namespace sluice::python {

// Owns a stream on Python's behalf. A stream serves one call at a time, but once the GIL is
// released another thread or a signal handler can make a second. Call every member with the GIL.
template <class Stream>
class Handle {
 public:
  template <class... Arguments>
  explicit Handle(const Arguments&... arguments) {
    without_gil([&] { stream_ = std::make_unique<Stream>(arguments...); }, interrupting_);
  }

  // For calls that return at once.
  Stream& idle() {
    if (abandoned_)
      throw Error(ErrorCode::invalid_state, "the stream was abandoned after an exception");
    if (busy_)
      throw Error(ErrorCode::invalid_state,
                  "the stream is in another call: only one thread at a time may use it");
    return *stream_;
  }

  // For calls that copy or wait.
  void run(const std::function<void(Stream&)>& work) {
    Stream& stream = idle();
    const Busy busy(*this);
    without_gil([&] { work(stream); }, interrupting_);
  }

  // While this is on, a wait ends with an error.
  void interrupt_waits(bool on) { interrupting_ = on || abandoned_; }

  // Drops the stream with no collective, and ends another thread's wait on it.
  void abandon() {
    abandoned_ = interrupting_ = true;
    if (!busy_) stream_.reset();
  }

 private:
  class Busy {
   public:
    explicit Busy(Handle& handle) : handle_(handle) { handle_.busy_ = true; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() {
      handle_.busy_ = false;
      if (handle_.abandoned_) handle_.stream_.reset();
    }

   private:
    Handle& handle_;
  };

  std::atomic<bool> interrupting_ = false;
  bool abandoned_ = false;
  bool busy_ = false;
  std::unique_ptr<Stream> stream_;
};

}  // namespace sluice::python
