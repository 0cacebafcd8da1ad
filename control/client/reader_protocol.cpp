#include "control/client/reader_protocol.hpp"

#include "control/protocol/batch.hpp"

namespace sluice::control {

ReaderProtocol::ReaderProtocol(const ClientOptions& options, int ranks, const Log& log)
    : link_(
          options, this_job(ranks), /*observer=*/false, log,
          [this](const wire::Message& message, ByteView bytes) { receive(message, bytes); },
          [this] { filling_.front().clear(); }) {}

void ReaderProtocol::join(bool latest_only) {
  latest_only_ = latest_only;
  link_.send([&](wire::Builder& builder) { return wire::CreateJoin(builder, latest_only); });
  link_.await([this] { return joined_ || ended_; },
              [] { return std::string("the writer to let this reader join"); },
              [] { return never; });
}

ByteView ReaderProtocol::next(Deadline deadline) {
  request();
  // However short the timeout, a step that is there for the asking should be found.
  const Deadline reply_deadline = std::max(deadline, Clock::now() + std::chrono::seconds(1));
  const auto what = [this] {
    return fmt::format("the next step from the writer ({})", describe(link_.writer()));
  };
  if (!link_.await([this] { return !complete_.empty(); }, what,
                   [&] { return request_state_ == Request::sent ? reply_deadline : deadline; })) {
    if (latest_only_ && request_state_ == Request::heard) withdraw();
    return {};
  }
  // A writer that has closed cleanly is gone by right. One that went before a step was released is
  // not, and its readers must not take the steps that they had been told of for the whole stream.
  if (!ended_ || complete_.size() > 1) link_.require_open();
  request_state_ = Request::none;
  return take_batch();
}

ByteView ReaderProtocol::next_if_waiting() {
  return pulls_ || complete_.empty() ? ByteView() : take_batch();
}

bool ReaderProtocol::has_next() {
  request();
  look();
  return !complete_.empty() || link_.is_closed();
}

void ReaderProtocol::release(std::uint64_t step) {
  check();
  link_.send([&](wire::Builder& builder) { return wire::CreateRelease(builder, step); },
             /*urgent=*/false);
}

void ReaderProtocol::check() {
  link_.poll();
  link_.require_open();
}

void ReaderProtocol::receive(const wire::Message& message, ByteView bytes) {
  if (const auto* joined = message.body_as_Joined()) {
    joined_ = true;
    pulls_ = joined->pulls();
  } else if (const auto* pending = message.body_as_Pending()) {
    if (request_state_ == Request::sent && pending->request() == request_)
      request_state_ = Request::heard;
  } else if (const auto* announce = message.body_as_Announce()) {
    wire::require(!ended_, "a step after the end");
    // One that crossed a Withdraw has gone back to the writer, though its records stand.
    if (pulls_ && (request_state_ == Request::none || announce->request() != request_)) return;
    append_message(filling_.front(), bytes);
    complete_batch();
  } else {
    ended_ |= message.body_as_End() != nullptr;
    append_message(filling_.front(), bytes);
    if (message.body_as_Records() == nullptr) complete_batch();
  }
}

void ReaderProtocol::complete_batch() {
  if (spare_.empty()) spare_.emplace_back();
  complete_.splice(complete_.end(), filling_);
  filling_.splice(filling_.end(), spare_, spare_.begin());
  filling_.front().clear();
}

ByteView ReaderProtocol::take_batch() {
  if (!taken_.empty() && (taken_.front().capacity() > MiB || spare_.size() > 16)) taken_.clear();
  spare_.splice(spare_.begin(), taken_);
  taken_.splice(taken_.end(), complete_, complete_.begin());
  return taken_.front();
}

void ReaderProtocol::request() {
  if (!pulls_ || ended_ || request_state_ != Request::none) return;
  link_.send([this](wire::Builder& builder) { return wire::CreateRequest(builder, ++request_); });
  request_state_ = Request::sent;
}

// Left open, the request would fetch a step that is no longer the latest when it is read.
void ReaderProtocol::withdraw() {
  link_.send([](wire::Builder& builder) { return wire::CreateWithdraw(builder); });
  request_state_ = Request::none;
}

}  // namespace sluice::control
