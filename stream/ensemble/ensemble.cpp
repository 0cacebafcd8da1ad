#include <cmath>
#include <sluice/ensemble.hpp>

#include "stream/ensemble/doorman.hpp"
#include "stream/reader/reader_impl.hpp"

namespace sluice {

using stream::MemberId;

class [[gnu::visibility("hidden")]] Ensemble::Impl {
 public:
  Impl(std::string_view pattern, const Options& options)
      : context_("ensemble", pattern, options, nullptr) {
    if (!context_.settings().contact.empty() || context_.settings().contact_on_screen)
      fail(ErrorCode::invalid_option, "an ensemble finds its streams by their contact files");
    doorman_.emplace(context_, options, mailbox_);
  }

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  // Readers post to the mailbox for as long as they live, wherever they are kept.
  ~Impl() {
    doorman_.reset();
    for (auto& [id, member] : members_) const Reader gone(std::move(*member.reader));
    mailbox_.take({});
  }

  [[nodiscard]] const stream::StreamContext& context() const { return context_; }
  [[nodiscard]] std::size_t members() const { return members_.size(); }

  std::optional<EnsembleEvent> next(Deadline deadline) {
    if (!doorman_) fail(ErrorCode::invalid_state, "the ensemble is closed");
    if (std::optional<EnsembleEvent> failure = end_turn()) return failure;
    const auto what = [this] {
      return fmt::format("a step from any of {} streams", members_.size());
    };
    Clock::duration sleep{};
    for (Wait wait(context_.log(), what, deadline);;) {
      take_mail(sleep);
      if (!failures_.empty()) return take_first(failures_);
      while (!line_.empty())
        if (std::optional<EnsembleEvent> event = give_turn(take_first(line_))) return event;
      const bool spinning = wait.spin();
      if (wait.expired()) return std::nullopt;
      sleep = spinning ? Clock::duration() : wait.longest_sleep();
    }
  }

  void close() {
    if (!doorman_) return;
    const std::optional<EnsembleEvent> failure = end_turn();
    doorman_->lock_door();
    const auto what = [] { return std::string("the writers to hear this goodbye"); };
    // One that was being joined arrives before the doorman is idle.
    Wait wait(context_.log(), what);
    for (bool was_idle = false;; wait.spin()) {
      take_mail({});
      if (was_idle && members_.empty()) break;
      while (!members_.empty()) dismiss(members_.begin()->first, /*politely=*/true);
      was_idle = doorman_->is_idle_within(std::chrono::milliseconds(100));
    }
    doorman_.reset();
    if (failure) throw Error(*failure->error);
  }

 private:
  struct Member {
    std::string name;
    std::shared_ptr<Reader> reader;
    control::Contact contact;
    bool is_in_line = false;
  };

  template <class T>
  static T take_first(std::deque<T> & queue) {
    T first = std::move(queue.front());
    queue.pop_front();
    return first;
  }

  void take_mail(Clock::duration longest) {
    stream::Mailbox::Mail mail = mailbox_.take(longest);
    for (auto& [id, name, reader, error, contact] : mail.arrivals) {
      if (error) {
        failures_.push_back(
            {EnsembleEvent::Kind::failed, std::move(name), nullptr, std::move(error)});
      } else {
        members_.emplace(id, Member{std::move(name), std::move(reader), std::move(contact)});
        line_up(id);
      }
    }
    for (const MemberId id : mail.with_news) line_up(id);
  }

  // News may come of one that is still being joined, or has left.
  void line_up(MemberId id) {
    const auto member = members_.find(id);
    if (member != members_.end() && !std::exchange(member->second.is_in_line, true))
      line_.push_back(id);
  }

  // A member with nothing to give stays out of the line until it has news.
  std::optional<EnsembleEvent> give_turn(MemberId id) try {
    const auto found = members_.find(id);
    if (found == members_.end()) return std::nullopt;
    Member& member = found->second;
    member.is_in_line = false;
    if (!stream::ReaderAccess::impl_of(*member.reader).has_next()) return std::nullopt;
    const StepStatus status = member.reader->begin_step(Seconds(0));
    if (status == StepStatus::not_ready) return line_up(id), std::nullopt;
    in_turn_ = id;
    return EnsembleEvent{
        status == StepStatus::ok ? EnsembleEvent::Kind::step : EnsembleEvent::Kind::ended,
        member.name, member.reader, std::nullopt};
  } catch (const Error& error) {
    return give_up_on(id, error);
  }

  // Those that had news meanwhile go first.
  std::optional<EnsembleEvent> end_turn() {
    if (!in_turn_) return std::nullopt;
    const MemberId id = *std::exchange(in_turn_, std::nullopt);
    Reader& reader = *members_.at(id).reader;
    try {
      const stream::Phase phase = stream::ReaderAccess::impl_of(reader).phase();
      if (phase == stream::Phase::ended || phase == stream::Phase::closed) {
        dismiss(id, /*politely=*/true);
        return std::nullopt;
      }
      if (phase == stream::Phase::in_step) reader.end_step();
    } catch (const Error& error) {
      return give_up_on(id, error);
    }
    const bool was_in_line = std::exchange(members_.at(id).is_in_line, true);
    take_mail({});
    if (!was_in_line) line_.push_back(id);
    return std::nullopt;
  }

  EnsembleEvent give_up_on(MemberId id, const Error& error) {
    EnsembleEvent failure{EnsembleEvent::Kind::failed, members_.at(id).name, nullptr, error};
    if (error.code() == ErrorCode::peer_lost)
      doorman_->try_again(failure.name, members_.at(id).contact);
    dismiss(id, /*politely=*/false);
    return failure;
  }

  // The program may have kept the pointer, so it is left an empty reader.
  void dismiss(MemberId id, bool politely) {
    std::optional<Reader> reader(std::move(*members_.extract(id).mapped().reader));
    if (!politely) reader.reset();
    doorman_->see_out(std::move(reader));
  }

  stream::StreamContext context_;
  stream::Mailbox mailbox_;
  std::map<MemberId, Member> members_;
  std::deque<MemberId> line_;
  std::optional<MemberId> in_turn_;
  std::deque<EnsembleEvent> failures_;
  std::optional<stream::Doorman> doorman_;  // until it is closed
};

Ensemble::Ensemble(std::string_view pattern, const Options& options) try
    : impl_(std::make_unique<Impl>(pattern, options)) {
} catch (const std::exception&) {
  throw stream::labelled_error("ensemble", pattern);
}

Ensemble::Ensemble(Ensemble&&) noexcept = default;

Ensemble& Ensemble::operator=(Ensemble&& other) noexcept {
  stream::dispose_of(std::exchange(impl_, std::move(other.impl_)));
  return *this;
}

Ensemble::~Ensemble() { stream::dispose_of(std::move(impl_)); }

Ensemble::Impl& Ensemble::impl() const { return stream::usable(impl_, "Ensemble"); }

EnsembleEvent Ensemble::next() { return next(Seconds::max()).value(); }

std::optional<EnsembleEvent> Ensemble::next(std::chrono::duration<double> timeout) try {
  if (std::isnan(timeout.count())) fail(ErrorCode::invalid_argument, "the timeout is not a number");
  return impl().next(deadline_after(std::max(timeout, timeout.zero())));
} catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

std::size_t Ensemble::members() const { return impl().members(); }

void Ensemble::close() try { impl().close(); } catch (const std::exception&) {
  throw stream::labelled_error(impl_);
}

}  // namespace sluice
