#include "control/link/writer_locator.hpp"

#include "control/rendezvous/contact_file.hpp"
#include "control/rendezvous/spill_hint.hpp"
#include "control/rendezvous/sst_hints.hpp"

namespace sluice::control {
namespace {

using namespace std::chrono_literals;

Contact given_contact(std::string_view word) try {
  return contact_from_word(word);
} catch (const Error& error) {
  fail(error.code() == ErrorCode::incompatible ? error.code() : ErrorCode::invalid_option,
       "cannot use the option Contact: {}; copy the whole value from the writer's log",
       error.what());
}

}  // namespace

std::unique_ptr<Connection> WriterLocator::poll() {
  if (const auto now = Clock::now(); now >= next_look_) {
    // Often at first, and then seldom enough for a shared file system.
    next_look_ = now + std::clamp<Clock::duration>((now - start_) / 8, 5ms, 500ms);
    look();
  }
  return dialer_ ? dialer_->poll() : nullptr;
}

void WriterLocator::sleep(Clock::duration longest) const {
  longest = std::min(longest, next_look_ - Clock::now());
  dialer_ ? dialer_->sleep(longest) : sleep_on({}, longest);
}

void WriterLocator::pass_over_run() {
  passed_run_ = dialer_->contact().run;
  dialer_.reset();
  file_problem_ = "this program has read the writer's run to its end, and no new run has begun";
  if (options_.sole_writer) throw Error(ErrorCode::invalid_state, file_problem_);
  if (!options_.contact_word.empty())
    fail(ErrorCode::invalid_option, "cannot use the option Contact: {}", file_problem_);
}

Error WriterLocator::obstacle() const {
  std::string hint = sst_writer_hint(options_.contact_file);
  // An ensemble's folder may have thousands of files, and as many dead members.
  if (hint.empty() && !options_.sole_writer && !dialer_) hint = spill_hint(options_.contact_file);
  if (!dialer_) return {ErrorCode::contact_file, file_problem_ + hint};
  const std::string advice =
      options_.proxy
          ? fmt::format("check the proxy {}, and that the contact is this run's",
                        options_.proxy->text())
          : "that writer may have died, or else check firewalls and its NetworkInterface";
  return {ErrorCode::unreachable,
          fmt::format(
              "{} names pid {} on {}, whose control link does not answer ({}); {}",
              options_.contact_word.empty() ? "the contact file " + options_.contact_file.native()
                                            : "the option Contact",
              dialer_->contact().pid, dialer_->contact().host, dialer_->account(), advice + hint)};
}

void WriterLocator::look() try {
  Contact contact = options_.sole_writer            ? *options_.sole_writer
                    : options_.contact_word.empty() ? read_contact_file(options_.contact_file)
                                                    : given_contact(options_.contact_word);
  if (contact.run == passed_run_) return;
  if (dialer_ && dialer_->contact() == contact)
    dialer_->redial();
  else
    dialer_.emplace(context_, std::move(contact), options_.proxy, options_.peer_timeout);
} catch (const ContactNotReady& problem) {
  dialer_.reset();
  file_problem_ = problem.what();
}

}  // namespace sluice::control
