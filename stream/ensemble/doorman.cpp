#include "stream/ensemble/doorman.hpp"

#include <sys/resource.h>

#include <cmath>
#include <sluice/interrupt.hpp>

#include "base/limits.hpp"
#include "control/rendezvous/contact_file.hpp"
#include "stream/reader/reader_impl.hpp"

namespace sluice::stream {

namespace {

using namespace std::chrono_literals;

constexpr std::size_t doorman_threads = 8;

// A member that could join, and then not connect to a plane, would be worse than one that waits.
std::size_t room_for_members() {
  constexpr std::uint64_t for_the_program = 256;
  constexpr std::uint64_t for_a_member = 12;
  const std::uint64_t limit = soft_limit(RLIMIT_NOFILE).value_or(UINT64_MAX);
  return std::clamp<std::uint64_t>((limit - std::min(limit, for_the_program)) / for_a_member, 1,
                                   4096);
}

// The first try is brief, so that silent hosts take little from the live ones.
Seconds patience_at(int attempt) { return 0.5s * std::pow(4, attempt); }

void say_goodbye(Reader reader) noexcept try { reader.close(); } catch (const Error&) {
  // Its writer is gone, or will take it for dead.
}

}  // namespace

Doorman::Doorman(const StreamContext& context, Options options, Mailbox& mailbox)
    : context_(context),
      options_(std::move(options)),
      mailbox_(mailbox),
      finder_(context.name()),
      most_members_(room_for_members()) {
  for (std::size_t i = 0; i < doorman_threads; ++i)
    threads_.emplace_back([this](const std::stop_token& stop, int /*stop_fd*/) { work(stop); });
  threads_.emplace_back(
      [this](const std::stop_token& stop, int stop_fd) { find_streams(stop, stop_fd); });
}

Doorman::~Doorman() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
}

void Doorman::see_out(std::optional<Reader> reader) {
  const std::lock_guard lock(mutex_);
  if (reader)
    leavers_.push_back(std::move(*reader));
  else
    --members_;
  changed_.notify_all();
}

void Doorman::try_again(std::string name, control::Contact contact) {
  const std::lock_guard lock(mutex_);
  retries_.push_back({.name = std::move(name),
                      .contact = std::move(contact),
                      .was_reported = true,
                      .due = Clock::now() + 500ms});
}

void Doorman::lock_door() {
  const std::lock_guard lock(mutex_);
  is_locked_ = true;
}

bool Doorman::is_idle_within(Clock::duration longest) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, longest, [this] { return busy_ == 0 && leavers_.empty(); });
}

// Listing takes at most a twentieth of the time, however large or slow the folder is.
void Doorman::find_streams(const std::stop_token& stop, int stop_fd) noexcept {
  while (!stop.stop_requested()) {
    const Clock::time_point start = Clock::now();
    try {
      for (StreamFinder::Find& find : finder_.look()) {
        if (!find.contact) {
          mailbox_.post({0, std::move(find.name), nullptr, std::move(find.error)});
          continue;
        }
        const std::lock_guard lock(mutex_);
        newcomers_.push_back({std::move(find.name), std::move(*find.contact)});
        changed_.notify_all();
      }
    } catch (const std::exception& error) {
      context_.log()(Log::warning, "cannot look for streams: {}", error.what());
    }
    pollfd stopped{stop_fd, POLLIN, 0};
    const auto pause = std::clamp<Clock::duration>(20 * (Clock::now() - start), 50ms, 5s);
    poll(&stopped, 1, static_cast<int>(pause / 1ms));
  }
}

void Doorman::work(const std::stop_token& stop) noexcept {
  const InterruptScope scope([&] { return stop.stop_requested(); });
  for (std::unique_lock lock(mutex_); !is_stopping_ && !stop.stop_requested();) try {
      std::optional<Reader> leaver;
      if (!leavers_.empty()) {
        leaver = std::move(leavers_.front());
        leavers_.pop_front();
      }
      std::optional<Caller> caller = leaver ? std::nullopt : take_caller();
      if (!leaver && !caller) {
        changed_.wait_for(lock, retries_.empty() ? 1s : 100ms);
        continue;
      }
      const std::size_t retries = caller && (caller->attempts > 0 || caller->was_reported) ? 1 : 0;
      const MemberId id = ++last_id_;
      ++busy_;
      busy_with_retries_ += retries;
      lock.unlock();
      if (leaver) say_goodbye(std::move(*leaver));
      const bool has_joined = caller && admit(std::move(*caller), id);
      lock.lock();
      --busy_;
      busy_with_retries_ -= retries;
      if (!has_joined) --members_;
      changed_.notify_all();
    } catch (const std::exception& error) {
      context_.log()(Log::warning, "cannot join a stream: {}", error.what());
    }
}

// The newest first, since old files are the ones that may be stale. Half of the threads are kept
// for those.
std::optional<Doorman::Caller> Doorman::take_caller() {
  if (is_locked_) return std::nullopt;
  if (members_ >= most_members_) {
    if (!newcomers_.empty() && !std::exchange(has_warned_, true))
      context_.log()(Log::warning,
                     "{} streams are as many as it takes at once, so others must wait; raise "
                     "ulimit -n for more",
                     most_members_);
    return std::nullopt;
  }
  std::optional<Caller> caller;
  const auto retry = std::ranges::find_if(
      retries_, [now = Clock::now()](const Caller& each) { return each.due <= now; });
  if (retry != retries_.end() && 2 * busy_with_retries_ < doorman_threads) {
    caller = std::move(*retry);
    retries_.erase(retry);
  } else if (!newcomers_.empty()) {
    // Where streams have to wait for room, the oldest are nearest to giving up.
    caller = std::move(has_warned_ ? newcomers_.front() : newcomers_.back());
    has_warned_ ? newcomers_.pop_front() : newcomers_.pop_back();
  }
  if (caller) ++members_;
  return caller;
}

bool Doorman::admit(Caller caller, MemberId id) noexcept try {
  try {
    const WriterSession::Approach approach{
        std::min(patience_at(caller.attempts), context_.settings().peer_timeout), caller.contact,
        [&mailbox = mailbox_, id] { mailbox.post_news(id); }};
    mailbox_.post({id, caller.name,
                   std::make_shared<Reader>(ReaderAccess::open(caller.name, options_, approach)),
                   std::nullopt, caller.contact});
    return true;
  } catch (const Error& error) {
    turn_away(std::move(caller), error);
    return false;
  }
} catch (const std::exception&) {
  return false;  // There is no memory even to say so.
}

// A writer that closes stops answering a moment before its file goes, so one refusal proves little.
void Doorman::turn_away(Caller caller, const Error& error) {
  if (error.code() == ErrorCode::invalid_state || error.code() == ErrorCode::interrupted ||
      !is_still_there(caller))
    return;
  const bool is_overdue = error.timed_out()
                              ? patience_at(caller.attempts) >= context_.settings().peer_timeout
                              : ++caller.refusals >= 3;
  if (is_overdue && !std::exchange(caller.was_reported, true))
    mailbox_.post({0, caller.name, nullptr, error});
  // Silence may be an outage, after which the writer still has its steps.
  if (is_overdue && !error.timed_out()) return;
  if (error.timed_out()) caller.attempts = is_overdue ? 1 : caller.attempts + 1;
  caller.due = deadline_after(is_overdue ? context_.settings().peer_timeout : Seconds(0.5));
  const std::lock_guard lock(mutex_);
  retries_.push_back(std::move(caller));
}

bool Doorman::is_still_there(const Caller& caller) const try {
  return control::read_contact_file(finder_.path_of(caller.name)).run == caller.contact.run;
} catch (const Error& error) {
  return error.code() == ErrorCode::resource_exhausted;
}

}  // namespace sluice::stream
