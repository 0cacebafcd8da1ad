// Follows a writer's contact as it appears or changes, and dials what it names.
#pragma once

#include "control/link/client_link.hpp"
#include "control/link/dialer.hpp"

namespace sluice::control {

class WriterLocator {
 public:
  WriterLocator(zmq::context_t& context, const ClientOptions& options)
      : context_(context), options_(options) {}

  // Null while no writer has answered.
  std::unique_ptr<Connection> poll();
  void sleep(Clock::duration longest) const;
  // Leaves the writer that has just answered, and waits for another.
  void pass_over_run();

  // Of the writer that has just answered.
  [[nodiscard]] const Contact& contact() const { return dialer_->contact(); }
  [[nodiscard]] bool is_dialling() const { return dialer_ && !dialer_->all_failed(); }
  // Why there is no connection so far.
  [[nodiscard]] Error obstacle() const;

 private:
  void look();

  zmq::context_t& context_;
  const ClientOptions& options_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_look_ = start_;
  std::optional<Dialer> dialer_;
  std::optional<std::string> passed_run_;
  std::string file_problem_;
};

}  // namespace sluice::control
