// Control messages from four peers to a writer, among the writer's own steps, under any policy.
#include "tests/fuzz/errors.hpp"
#include "tests/fuzz/scripted_writer.hpp"

namespace sluice::fuzz {
namespace {

// The first event's kind is the policy. In the others, two bits pick a peer and the rest an action.
constexpr unsigned peers = 4;
enum Action : unsigned { speak, vanish, publish, close_stream, actions };

control::QueuePolicy policy_of(unsigned bits) {
  return {.step_limit = bits & 3,
          .required_readers = bits >> 2 & 1,
          .reserve_limit = bits >> 3 & 1,
          .first_is_precious = (bits >> 4 & 1) != 0,
          .distribution = static_cast<control::Distribution>((bits >> 5) % 3)};
}

std::string act(Action action, unsigned peer = 0, const Bytes& message = {}) {
  return event(action * peers + peer, message);
}

class Run {
 public:
  explicit Run(unsigned policy)
      : writer_(policy_of(policy), [this](SessionId, ByteView message) { overhear(message); }) {}

  void play(const Event& event) {
    SessionId& session = sessions_[event.kind % peers];
    if (writer_.hung_up.contains(session)) session += peers;
    const unsigned action = event.kind / peers % actions;
    const auto hear = [&] { writer_.protocol.received(session, event.bytes); };
    if (action == vanish || (action == speak && !accepts({ErrorCode::protocol}, hear))) {
      writer_.protocol.lost(session, "gone");
      session += peers;
    }
    if (action == publish && !closed_) publish_step();
    if (action == close_stream && !std::exchange(closed_, true)) writer_.protocol.close();
    note_freed();
  }

  void finish() {
    if (!closed_) writer_.protocol.close();
    writer_.protocol.finish();
    note_freed();
    expect(live_.empty(), "every step is freed in the end");
  }

 private:
  void publish_step() {
    const control::RecordPtr record = writer_.catalog.make(wire::RecordKind::variable_set, {});
    const control::StepDescription step{next_step_++, 1, 1, record, record, record};
    if (writer_.protocol.ledger().admit(1) != control::Admission::queue)
      return writer_.protocol.drop(step);
    live_.insert(step.number);
    writer_.protocol.publish(step);
  }

  void overhear(ByteView bytes) const {
    if (const auto* announce = wire::verified<wire::Message>(bytes).body_as_Announce())
      expect(live_.contains(announce->step()), "a freed step is not announced");
  }

  void note_freed() {
    std::vector<wire::Freed> freed;
    writer_.protocol.take_freed(freed);
    for (const wire::Freed& each : freed)
      expect(live_.erase(each.step()) == 1, "a step is freed once");
    for (const auto& [reader, account] : writer_.protocol.ledger().accounts())
      for (const control::StepNumber step : account.in_hand)
        expect(live_.contains(step), "a step in a reader's hand is not freed");
  }

  ScriptedWriter writer_;
  std::array<SessionId, peers> sessions_{1, 2, 3, 4};
  std::set<control::StepNumber> live_;
  control::StepNumber next_step_ = 0;
  bool closed_ = false;
};

}  // namespace

std::vector<std::string> seeds() {
  const std::string script =
      act(speak, 0, hello(false)) + act(speak, 0, message_of(wire::CreateJoin, false)) +
      act(speak, 1, hello(false)) + act(speak, 1, message_of(wire::CreateJoin, true)) +
      act(speak, 2, hello(true)) + act(publish) + act(publish) +
      act(speak, 1, message_of(wire::CreateRequest, 1)) +
      act(speak, 1, message_of(wire::CreateWithdraw)) +
      act(speak, 0, message_of(wire::CreateRelease, 0)) +
      act(speak, 2, message_of(wire::CreateQuery, true, true)) + act(vanish, 1) +
      act(close_stream) + act(speak, 0, message_of(wire::CreateGoodbye));
  return {event(2) + script, event(0x3f) + script, event(0x44) + script};
}

void test_one(Input input) {
  const std::vector<Event> events = events_in(input);
  if (events.empty()) return;
  Run run(events[0].kind);
  for (const Event& event : std::span(events).subspan(1)) run.play(event);
  run.finish();
}

}  // namespace sluice::fuzz
