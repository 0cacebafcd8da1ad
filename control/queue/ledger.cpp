#include "control/queue/ledger.hpp"

#include <algorithm>
#include <utility>

namespace sluice::control {
namespace {

StepNumber pop_oldest(Ledger::Steps& steps) {
  const StepNumber step = *steps.begin();
  steps.erase(steps.begin());
  return step;
}

}  // namespace

bool Ledger::Account::is_past(StepNumber step) const {
  const auto has_newer = [step](const Steps& steps) {
    return steps.upper_bound(step) != steps.end();
  };
  return latest_only && (step < last_released || has_newer(in_hand) || has_newer(owed));
}

const Decisions& Ledger::published(StepNumber step, std::uint64_t bytes) {
  begin_event();
  ++totals_.queued;
  entries_.emplace(step, Entry{bytes});
  if (!is_precious(step)) {
    queue_.insert(step);
    queued_bytes_ += bytes;
  }
  if (goes_to_all(step)) {
    if (short_of_readers()) awaited_.insert(step);
    for (auto& [reader, account] : accounts_) owe(account, step);
    settle(step);
  } else {
    backlog_.insert(step);
  }
  return conclude();
}

const Decisions& Ledger::dropped() {
  begin_event();
  ++totals_.dropped;
  return conclude();
}

const Decisions& Ledger::joined(ReaderId reader, bool latest_only) {
  begin_event();
  const bool pulls = latest_only || policy_.distribution == Distribution::on_demand;
  Account& account =
      accounts_.emplace(reader, Account{latest_only, pulls, Steps(&memory_), Steps(&memory_)})
          .first->second;
  count_was_met_ |= !short_of_readers();
  std::vector<StepNumber> kept;
  for (const auto& [step, entry] : entries_)
    if (goes_to_all(step) && (is_precious(step) || queue_.contains(step) ||
                              reserve_.contains(step) || awaited_.contains(step)))
      kept.push_back(step);
  for (const StepNumber step : kept) owe(account, step);
  // Once some reader has been told the end, a step could not be dealt again after a death.
  if (policy_.distribution != Distribution::all_to_all && !end_announced_) backlog_.merge(reserve_);
  while (!short_of_readers() && !awaited_.empty()) settle(pop_oldest(awaited_));
  return conclude();
}

const Decisions& Ledger::requested(ReaderId reader) {
  begin_event();
  if (!std::exchange(accounts_.at(reader).asking, true)) line_.push_back(reader);
  return conclude();
}

const Decisions& Ledger::withdrew(ReaderId reader) {
  begin_event();
  Account& account = accounts_.at(reader);
  account.asking = false;
  std::erase(line_, reader);
  while (!account.in_hand.empty()) {
    const StepNumber step = pop_oldest(account.in_hand);
    --entries_.at(step).holders;
    if (policy_.distribution == Distribution::on_demand && !is_precious(step))
      backlog_.insert(step);
    else
      owe(account, step);
  }
  return conclude();
}

const Decisions& Ledger::released(ReaderId reader, StepNumber step) {
  begin_event();
  Account& account = accounts_.at(reader);
  account.in_hand.erase(step);
  account.last_released = step;
  ++account.released;
  entries_.at(step).read = true;
  let_go(step);
  return conclude();
}

const Decisions& Ledger::left(ReaderId reader, bool cleanly) {
  begin_event();
  Account account = std::move(accounts_.at(reader));
  accounts_.erase(reader);
  std::erase(line_, reader);
  // A passing viewer that skipped steps must not stand in for a reader that still needs them.
  if (account.has_read_to_end() && (account.skipped == 0 || short_of_readers())) ++readers_done_;
  for (const StepNumber step : account.in_hand) entries_.at(step).exposed |= !cleanly;
  account.owed.merge(account.in_hand);
  for (const StepNumber step : account.owed) {
    if (!goes_to_all(step))
      backlog_.insert(step);
    else if (short_of_readers())
      awaited_.insert(step);
    let_go(step);
  }
  return conclude();
}

const Decisions& Ledger::closed() {
  begin_event();
  closed_ = true;
  return conclude();
}

const Decisions& Ledger::finished() {
  begin_event();
  closed_ = true;
  for (auto& [reader, account] : accounts_) {
    if (account.held() == 0 && is_over_for(account)) continue;
    account.ended = true;
    decisions_.cut_short.push_back(reader);
  }
  for (Steps* steps : {&queue_, &reserve_, &awaited_, &backlog_}) steps->clear();
  queued_bytes_ = 0;
  for (auto& [reader, account] : accounts_) {
    for (const StepNumber step : account.in_hand) entries_.at(step).exposed = true;
    account.owed.clear();
    account.in_hand.clear();
  }
  while (!entries_.empty()) {
    entries_.begin()->second.holders = 0;
    free_if_idle(entries_.begin()->first);
  }
  return conclude();
}

Admission Ledger::admit(std::uint64_t bytes) const {
  if (has_room(bytes)) return Admission::queue;
  return policy_.discard_when_full ? Admission::drop : Admission::wait;
}

bool Ledger::has_room(std::uint64_t bytes) const {
  std::uint64_t steps = queue_.size();
  std::uint64_t staged = queued_bytes_;
  if (const auto stale = superseded_by_next(); stale && queue_.contains(*stale)) {
    --steps;
    staged -= entries_.at(*stale).bytes;
  }
  if (steps == 0) return true;
  return (policy_.step_limit == 0 || steps < policy_.step_limit) &&
         (policy_.memory_limit == 0 || staged + bytes <= policy_.memory_limit);
}

bool Ledger::lacks_reader() const {
  return !awaited_.empty() || (!backlog_.empty() && short_of_readers());
}

bool Ledger::drained() const {
  return awaited_.empty() && backlog_.empty() &&
         std::ranges::all_of(accounts_, [](const auto& each) { return each.second.held() == 0; });
}

bool Ledger::holds_oldest(const Account& account) const {
  return !queue_.empty() &&
         (account.in_hand.contains(*queue_.begin()) || account.owed.contains(*queue_.begin()));
}

bool Ledger::is_precious(StepNumber step) const { return policy_.first_is_precious && step == 0; }

bool Ledger::goes_to_all(StepNumber step) const {
  return policy_.distribution == Distribution::all_to_all || is_precious(step);
}

bool Ledger::short_of_readers() const {
  // Readers that share the steps can stand in for each other, once they have all come.
  const bool one_will_do = count_was_met_ && policy_.distribution != Distribution::all_to_all;
  const std::uint64_t present = accounts_.size() + readers_done_;
  return present < policy_.required_readers && !(one_will_do && present > 0);
}

bool Ledger::all_want_latest() const {
  return !accounts_.empty() && !short_of_readers() &&
         std::ranges::all_of(accounts_, [](const auto& each) { return each.second.latest_only; });
}

bool Ledger::nobody_wants_oldest() const {
  if (policy_.distribution == Distribution::on_demand && backlog_.size() > 1 && all_want_latest())
    return true;
  return std::ranges::all_of(
      accounts_, [this](const auto& each) { return each.second.is_past(*backlog_.begin()); });
}

ReaderId Ledger::next_in_turn() const {
  const auto next = last_dealt_to_ ? accounts_.upper_bound(*last_dealt_to_) : accounts_.begin();
  return (next == accounts_.end() ? accounts_.begin() : next)->first;
}

// The step that would leave the queue because the next one is newer. It must not block that one.
std::optional<StepNumber> Ledger::superseded_by_next() const {
  if (accounts_.empty() || queue_.empty()) return std::nullopt;
  const StepNumber newest = *queue_.rbegin();
  switch (policy_.distribution) {
    case Distribution::all_to_all: {
      const auto would_skip = std::ranges::count_if(accounts_, [&](const auto& each) {
        return each.second.latest_only && each.second.owed.contains(newest);
      });
      if (!awaited_.contains(newest) && std::uint64_t(would_skip) == entries_.at(newest).holders)
        return newest;
      break;
    }
    case Distribution::round_robin:
      if (const Account& next = accounts_.at(next_in_turn());
          next.latest_only && !next.owed.empty() && !short_of_readers())
        return *next.owed.rbegin();
      break;
    case Distribution::on_demand:
      if (all_want_latest() && !backlog_.empty()) return *backlog_.rbegin();
      break;
  }
  return std::nullopt;
}

bool Ledger::is_over_for(const Account& account) const {
  // A reader that pulls may yet hand back the step in its hand.
  if (!account.owed.empty() || (account.pulls && !account.in_hand.empty())) return false;
  if (policy_.distribution == Distribution::all_to_all) return true;
  // Until a dealt step is released, its reader may die and leave it to this one.
  return backlog_.empty() && std::ranges::none_of(entries_, [this](const auto& each) {
           return each.second.holders > 0 && !is_precious(each.first);
         });
}

void Ledger::begin_event() {
  decisions_.deliveries.clear();
  decisions_.freed.clear();
  decisions_.ended.clear();
  decisions_.cut_short.clear();
}

const Decisions& Ledger::conclude() {
  deal_backlog();
  for (auto& [reader, account] : accounts_)
    while (!account.pulls && !account.owed.empty()) deliver_next(reader, account);
  serve_requests();
  for (auto& [reader, account] : accounts_) {
    if (!closed_ || account.ended || !is_over_for(account)) continue;
    account.ended = end_announced_ = true;
    decisions_.ended.push_back(reader);
  }
  return decisions_;
}

void Ledger::owe(Account& account, StepNumber step) {
  account.owed.insert(step);
  ++entries_.at(step).holders;
  if (!account.latest_only) return;
  const auto oldest = std::next(account.owed.begin(), is_precious(*account.owed.begin()) ? 1 : 0);
  if (oldest == account.owed.end() || *oldest == *account.owed.rbegin()) return;
  const StepNumber stale = *oldest;
  account.owed.erase(oldest);
  ++account.skipped;
  ++totals_.skipped;
  entries_.at(stale).skipped = true;
  let_go(stale);
}

void Ledger::let_go(StepNumber step) {
  --entries_.at(step).holders;
  settle(step);
}

void Ledger::deal_backlog() {
  while (!backlog_.empty() && !short_of_readers()) {
    if (nobody_wants_oldest())
      pass_over(pop_oldest(backlog_));
    else if (policy_.distribution == Distribution::round_robin)
      deal(pop_oldest(backlog_));
    else
      return;
  }
}

void Ledger::deal(StepNumber step) {
  do last_dealt_to_ = next_in_turn();
  while (accounts_.at(*last_dealt_to_).is_past(step));
  owe(accounts_.at(*last_dealt_to_), step);
}

void Ledger::pass_over(StepNumber step) {
  bool is_skipped = false;
  for (auto& [reader, account] : accounts_) {
    if (account.is_past(step)) continue;
    ++account.skipped;
    is_skipped = true;
  }
  if (is_skipped) ++totals_.skipped;
  entries_.at(step).skipped |= is_skipped;
  settle(step);
}

void Ledger::serve_requests() {
  for (const ReaderId reader : line_) {
    Account& account = accounts_.at(reader);
    if (account.owed.empty()) take_from_backlog(account);
    if (account.owed.empty()) continue;
    account.asking = false;
    deliver_next(reader, account);
  }
  std::erase_if(line_, [this](ReaderId reader) { return !accounts_.at(reader).asking; });
}

void Ledger::take_from_backlog(Account& account) {
  if (backlog_.empty() || short_of_readers()) return;
  const StepNumber step = account.latest_only ? *backlog_.rbegin() : *backlog_.begin();
  if (account.is_past(step)) return;
  backlog_.erase(step);
  owe(account, step);
}

void Ledger::deliver_next(ReaderId reader, Account& account) {
  const StepNumber step = pop_oldest(account.owed);
  account.in_hand.insert(step);
  decisions_.deliveries.push_back({reader, step});
}

// If nobody needs the step any more, it leaves the queue for the reserve, or is freed.
void Ledger::settle(StepNumber step) {
  const Entry& entry = entries_.at(step);
  if (entry.holders > 0 || awaited_.contains(step) || backlog_.contains(step)) return;
  if (queue_.erase(step) > 0) queued_bytes_ -= entry.bytes;
  if (is_precious(step)) return;
  if (policy_.reserve_limit == 0 || (entry.read && !goes_to_all(step))) return free_if_idle(step);
  reserve_.insert(step);
  if (reserve_.size() > policy_.reserve_limit) free_if_idle(pop_oldest(reserve_));
}

void Ledger::free_if_idle(StepNumber step) {
  const auto entry = entries_.find(step);
  if (entry->second.holders > 0 || awaited_.contains(step)) return;
  if (!entry->second.read) ++totals_.unread;
  if (!entry->second.read && entry->second.skipped) ++totals_.unread_by_choice;
  decisions_.freed.push_back({step, entry->second.exposed});
  entries_.erase(entry);
}

}  // namespace sluice::control
