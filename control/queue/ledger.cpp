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
  return latest_only &&
         (step <= last_released || lent.contains(step) || has_newer(in_hand) || has_newer(owed));
}

const Decisions& Ledger::published(StepNumber step, std::uint64_t bytes, Admission admission) {
  begin_event();
  ++totals_.queued;
  next_step_ = step + 1;
  entries_.emplace(step, Entry{.bytes = bytes, .missed = admission == Admission::pass});
  if (admission == Admission::lose) {
    free_if_idle(step);
    return conclude();
  }
  if (admission == Admission::spill) {
    on_disk_.insert(step);
  } else if (!is_precious(step)) {
    queue_.insert(step);
    queued_bytes_ += bytes;
  }
  if (goes_to_all(step)) {
    if (keeps_steps() && admission != Admission::pass) awaited_.insert(step);
    for (auto& [reader, account] : accounts_) owe(account, step);
    settle(step);
  } else {
    if (admission != Admission::pass) backlog_.insert(step);
    if (has_vacancy())
      for (auto& [reader, viewer] : accounts_) lend(viewer, step);
  }
  return conclude();
}

const Decisions& Ledger::dropped() {
  begin_event();
  ++totals_.dropped;
  return conclude();
}

const Decisions& Ledger::joined(ReaderId reader, bool latest_only, std::uint64_t command) {
  begin_event();
  const bool pulls = latest_only || policy_.distribution == Distribution::on_demand;
  const bool was_waited_for = readers_joined_++ < policy_.rendezvous_readers || short_of_readers();
  Account& account =
      accounts_.emplace(reader, Account{latest_only, pulls, Steps(&memory_), Steps(&memory_)})
          .first->second;
  account.command = command;
  // A viewer of the latest step is no successor to an analysis.
  const bool may_be_awaited = policy_.outlasts_readers && !latest_only;
  const bool was_vacant = has_vacancy();
  const std::optional<StepNumber> resumes_at =
      may_be_awaited ? take_vacancy(account) : std::nullopt;
  account.is_awaited = resumes_at || (may_be_awaited && was_waited_for && !was_vacant);
  account.joined_at = account.active_at = events_;
  count_was_met_ |= !short_of_readers();
  std::vector<StepNumber> kept;
  for (const auto& [step, entry] : entries_) {
    // A successor does not repeat a step that is only there for another reader.
    const bool is_queued = queue_.contains(step) || on_disk_.contains(step);
    const bool is_wanted = (awaited_.contains(step) && step >= resumes_at) ||
                           (is_queued && (!resumes_at || entry.missed));
    if (goes_to_all(step) && (is_precious(step) || is_wanted || reserve_.contains(step)))
      kept.push_back(step);
  }
  for (const StepNumber step : kept) {
    entries_.at(step).missed &= !account.is_awaited;
    owe(account, step);
  }
  // Once some reader has been told the end, a step could not be dealt again after a death.
  if (policy_.distribution != Distribution::all_to_all && !end_announced_) backlog_.merge(reserve_);
  if (has_vacancy() && !backlog_.empty()) lend(account, *backlog_.rbegin());
  while (!keeps_steps() && !awaited_.empty()) settle(pop_oldest(awaited_));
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
    if (policy_.distribution == Distribution::on_demand && !is_precious(step) &&
        !account.lent.contains(step))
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
  account.active_at = events_;
  entries_.at(step).read |= account.lent.erase(step) == 0;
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
  vacate(account, cleanly);
  for (const StepNumber step : account.in_hand) entries_.at(step).exposed |= !cleanly;
  account.owed.merge(account.in_hand);
  const bool has_heir = short_of_readers() || (account.is_awaited && has_vacancy());
  for (const StepNumber step : account.owed) {
    if (goes_to_all(step)) {
      if (has_heir) awaited_.insert(step);
    } else if (!account.lent.contains(step)) {
      backlog_.insert(step);
    }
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
  for (const auto [step, is_unread] : unfinished()) entries_.at(step).missed |= is_unread;
  for (Steps* steps : {&queue_, &on_disk_, &reserve_, &awaited_, &backlog_}) steps->clear();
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

// The simulation does not wait for a reader that has died, nor for its successor to catch up.
Admission Ledger::admit(std::uint64_t bytes, bool disk_has_room) const {
  if (has_room(bytes)) return Admission::queue;
  if (policy_.discard_when_full) return Admission::drop;
  if (disk_has_room && (policy_.spill_when_full || has_vacancy() || !on_disk_.empty()))
    return Admission::spill;
  if (short_of_readers()) return Admission::wait;
  if (has_vacancy() && accounts_.empty()) return Admission::lose;
  if (has_vacancy() && has_room_to_pass(bytes)) return Admission::pass;
  return policy_.spill_when_full ? Admission::lose : Admission::wait;
}

bool Ledger::has_room(std::uint64_t bytes) const {
  std::uint64_t steps = queue_.size();
  std::uint64_t staged = queued_bytes_;
  if (const auto stale = superseded_by_next(); stale && queue_.contains(*stale)) {
    --steps;
    staged -= entries_.at(*stale).bytes;
  }
  return steps == 0 || fits(steps + 1, staged + bytes);
}

// What is only kept must not starve the readers that are there.
bool Ledger::has_room_to_pass(std::uint64_t bytes) const {
  std::uint64_t steps = 1;
  for (const StepNumber step : queue_) {
    if (entries_.at(step).holders == 0) continue;
    ++steps;
    bytes += entries_.at(step).bytes;
  }
  return steps == 1 || fits(steps, bytes);
}

bool Ledger::fits(std::uint64_t steps, std::uint64_t bytes) const {
  if (policy_.step_limit == 0 && policy_.memory_limit == 0)
    return !has_vacancy() || bytes <= policy_.kept_memory_limit;
  return (policy_.step_limit == 0 || steps <= policy_.step_limit) &&
         (policy_.memory_limit == 0 || bytes <= policy_.memory_limit);
}

bool Ledger::lacks_reader() const {
  return short_of_readers() && !(awaited_.empty() && backlog_.empty());
}

std::vector<Ledger::Unfinished> Ledger::unfinished() const {
  std::vector<Unfinished> steps;
  bool is_any_wanted = false;
  for (const auto& [step, entry] : entries_) {
    const bool is_kept = awaited_.contains(step) || backlog_.contains(step);
    const bool is_wanted = is_kept || entry.holders > 0;
    is_any_wanted |= is_wanted;
    if (is_wanted || is_precious(step))
      steps.push_back({step, !entry.read || entry.missed || (is_kept && has_vacancy())});
  }
  return is_any_wanted ? steps : std::vector<Unfinished>();
}

bool Ledger::drained() const {
  const bool nobody_will_come = has_vacancy() && !short_of_readers();
  return (nobody_will_come || (awaited_.empty() && backlog_.empty())) &&
         std::ranges::all_of(accounts_, [](const auto& each) { return each.second.held() == 0; });
}

bool Ledger::holds_oldest(const Account& account) const {
  return !queue_.empty() &&
         (account.in_hand.contains(*queue_.begin()) || account.owed.contains(*queue_.begin()));
}

bool Ledger::is_precious(StepNumber step) const {
  return policy_.first_is_precious && step == policy_.first_step;
}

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
  return !accounts_.empty() && !keeps_steps() &&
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
          next.latest_only && !next.owed.empty() && !keeps_steps() && next.lent.empty())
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
  if (policy_.distribution == Distribution::all_to_all || has_vacancy()) return true;
  // Until a dealt step is released, its reader may die and leave it to this one.
  return backlog_.empty() && std::ranges::none_of(entries_, [this](const auto& each) {
           return each.second.holders > 0 && !is_precious(each.first);
         });
}

StepNumber Ledger::first_wanted_by(const Account& account) const {
  StepNumber first = next_step_;
  for (const Steps* steps : {&account.in_hand, &account.owed, &backlog_}) {
    const auto oldest =
        std::ranges::find_if(*steps, [this](StepNumber step) { return !is_precious(step); });
    if (oldest != steps->end()) first = std::min(first, *oldest);
  }
  return first;
}

void Ledger::begin_event() {
  ++events_;
  decisions_.deliveries.clear();
  decisions_.freed.clear();
  decisions_.ended.clear();
  decisions_.cut_short.clear();
}

// Gives the step to resume at, if the reader is a successor. Only the same command is known to have
// had the steps before it.
std::optional<StepNumber> Ledger::take_vacancy(Account& newcomer) {
  if (const auto own = std::ranges::find(vacancies_, newcomer.command, &Vacancy::command);
      own != vacancies_.end()) {
    const StepNumber first_wanted = own->first_wanted;
    vacancies_.erase(own);
    return first_wanted;
  }
  for (auto& [reader, other] : accounts_) {
    if (!other.borrowed || other.borrowed->vacancy.command != newcomer.command) continue;
    const StepNumber first_wanted = other.borrowed->vacancy.first_wanted;
    // It was given the steps of every place that was open when it came, so it may fill another.
    if (has_vacancy() && vacancies_.front().opened_at < other.joined_at) {
      other.borrowed->vacancy = vacancies_.front();
      vacancies_.erase(vacancies_.begin());
    } else {
      other.borrowed.reset();
    }
    for (const Steps* held : {&other.in_hand, &other.owed})
      for (const StepNumber step : *held)
        if (goes_to_all(step)) awaited_.insert(step);
    return first_wanted;
  }
  // It may be the restart of a reader whose death has yet to be noticed.
  const auto is_twin = [&](const auto& each) {
    return each.second.is_awaited && each.second.command == newcomer.command;
  };
  if (!has_vacancy() || std::ranges::any_of(accounts_, is_twin)) return std::nullopt;
  newcomer.borrowed = {vacancies_.front(), next_step_};
  vacancies_.erase(vacancies_.begin());
  return 0;
}

// Readers that share the steps stand in for each other. Any other may have been started again
// before its death was noticed, and then its successor already has all that it held.
void Ledger::vacate(const Account& account, bool cleanly) {
  if (!account.is_awaited) return;
  const bool has_died = !cleanly && !account.has_read_to_end();
  for (auto& [reader, other] : accounts_) {
    const bool is_restart = has_died && !other.is_awaited && other.command == account.command &&
                            other.joined_at > account.active_at;
    if (other.latest_only || (policy_.distribution == Distribution::all_to_all && !is_restart))
      continue;
    other.is_awaited = true;
    return;
  }
  Vacancy vacancy{account.command, first_wanted_by(account), events_};
  if (account.borrowed && vacancy.first_wanted < account.borrowed->first_live)
    vacancy = {account.borrowed->vacancy.command, account.borrowed->vacancy.first_wanted, events_};
  else if (!has_died)
    return;
  // Nothing tells which of two readers with one command has come back.
  for (Vacancy& other : vacancies_)
    if (other.command == vacancy.command)
      other.first_wanted = vacancy.first_wanted =
          std::min(other.first_wanted, vacancy.first_wanted);
  vacancies_.push_back(vacancy);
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
  account.lent.erase(stale);
  ++account.skipped;
  ++totals_.skipped;
  entries_.at(stale).skipped = true;
  let_go(stale);
}

void Ledger::lend(Account& account, StepNumber step) {
  account.lent.insert(step);
  owe(account, step);
}

void Ledger::let_go(StepNumber step) {
  --entries_.at(step).holders;
  settle(step);
}

void Ledger::deal_backlog() {
  while (!backlog_.empty() && !keeps_steps()) {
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
  if (backlog_.empty() || keeps_steps()) return;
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
  on_disk_.erase(step);
  if (is_precious(step)) return;
  if (policy_.reserve_limit == 0 || (entry.read && !goes_to_all(step))) return free_if_idle(step);
  reserve_.insert(step);
  if (reserve_.size() > policy_.reserve_limit) free_if_idle(pop_oldest(reserve_));
}

void Ledger::free_if_idle(StepNumber step) {
  const auto entry = entries_.find(step);
  if (entry->second.holders > 0 || awaited_.contains(step)) return;
  const Entry& fate = entry->second;
  if (!fate.read || fate.missed) ++totals_.unread;
  if (!fate.read && !fate.missed && fate.skipped) ++totals_.unread_by_choice;
  decisions_.freed.push_back({step, entry->second.exposed});
  entries_.erase(entry);
}

}  // namespace sluice::control
