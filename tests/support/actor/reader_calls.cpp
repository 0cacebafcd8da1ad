#include <fstream>
#include <optional>

#include "tests/support/actor/calls.hpp"
#include "tests/support/pattern.hpp"

namespace sluice::test {
namespace {

// The step's number, or why there is none.
Json begin_step(Reader& reader, const Json& arguments) {
  using Seconds = std::chrono::duration<double>;
  const StepStatus status = arguments.contains("timeout")
                                ? reader.begin_step(Seconds(arguments.at("timeout").get<double>()))
                                : reader.begin_step();
  if (status == StepStatus::ok) return reader.step();
  return status == StepStatus::not_ready ? "not_ready" : "end_of_stream";
}

// By default each rank takes a slab of columns, which cuts across every writer's rows.
void check_box(Reader& reader, const Role& role, const Json& arguments) {
  const Variable& variable = reader.variable(arguments.value("variable", "field"));
  const Box columns = slab(variable.shape, role.rank, role.size, variable.shape.size() - 1);
  const Box box{arguments.value("start", columns.start), arguments.value("count", columns.count)};
  std::vector<Word> data(volume(box.count), poison);
  reader.get<Word>(variable.name, box, data);
  reader.wait();
  verify_pattern(reader.step(), variable.shape, box, data);
  if (reader.value<std::uint64_t>("step") != reader.step())
    throw std::logic_error("the values are another step's");
}

void check_views(Reader& reader) {
  const Variable& field = reader.variable("field");
  for (std::size_t block = 0; block < field.blocks.size(); ++block)
    verify_pattern(reader.step(), field.shape, field.blocks[block].box,
                   reader.view<Word>("field", block));
}

// Reads that many steps, or to the end, and returns their numbers. The journal has each one before
// it is released, so it tells what a reader had checked when it was killed.
Json read_steps(Reader& reader, const Role& role, const Json& arguments) {
  std::ofstream journal;
  if (arguments.contains("journal") && role.rank == 0)
    journal.open(arguments.at("journal").get<std::string>(), std::ios::app);
  std::vector<std::uint64_t> steps;
  const auto wanted = arguments.value<std::size_t>("steps", SIZE_MAX);
  while (steps.size() < wanted && reader.begin_step() == StepStatus::ok) {
    check_box(reader, role, arguments);
    steps.push_back(reader.step());
    if (journal.is_open()) journal << reader.step() << std::endl;
    reader.end_step();
  }
  return steps;
}

Json shapes(const Reader& reader) {
  Json all = Json::object();
  for (const Variable& variable : reader.variables()) all[variable.name] = variable.shape;
  return all;
}

Json text_attributes(const Reader& reader) {
  Json all = Json::object();
  for (const Attribute& attribute : reader.attributes())
    all[attribute.name] = reader.attribute<std::string>(attribute.name);
  return all;
}

Json routes(const Reader& reader) {
  Json all = Json::array();
  for (const Route& route : reader.routes())
    all.push_back({{"writer_rank", route.writer_rank},
                   {"plane", route.plane},
                   {"detail", route.detail},
                   {"passed_over", route.passed_over},
                   {"bytes", route.bytes},
                   {"bytes_read_ahead", route.bytes_read_ahead}});
  return all;
}

Json describe_status(const StreamStatus& status) {
  Json held = Json::array();
  for (const ReaderStatus& reader : status.readers) held.push_back(reader.steps_held);
  Json all = describe(status.counts);
  all["state"] = to_string(status.state);
  all["queue_depth"] = status.queue_depth;
  all["on_disk"] = status.steps_on_disk;
  all["readers"] = status.readers.size();
  all["held"] = held;
  return all;
}

}  // namespace

Calls reader_calls(const Role& role) {
  const auto stream = std::make_shared<std::optional<Reader>>();
  const auto reader = [stream]() -> Reader& { return stream->value(); };
  const auto kept = std::make_shared<std::span<const Word>>();
  return {
      {"open", action([stream, &role](const Json& a) {
         stream->emplace(stream_name(a), stream_options(a), role.new_cohort());
       })},
      {"begin_step", [=](const Json& a) { return begin_step(reader(), a); }},
      {"check", action([=, &role](const Json& a) { check_box(reader(), role, a); })},
      {"check_views", action([=](const Json&) { check_views(reader()); })},
      {"keep_view", action([=](const Json&) { *kept = reader().view<Word>("field", 0); })},
      {"check_kept_view", action([=](const Json& a) {
         verify_pattern(a.at("step"), {kept->size()}, {{0}, {kept->size()}}, *kept);
       })},
      {"end_step", action([=](const Json&) { reader().end_step(); })},
      {"read", [=, &role](const Json& a) { return read_steps(reader(), role, a); }},
      {"seek", action([=](const Json& a) { reader().seek(a.at("step")); })},
      {"run", [=](const Json&) { return reader().run(); }},
      {"shapes", [=](const Json&) { return shapes(reader()); }},
      {"attributes", [=](const Json&) { return text_attributes(reader()); }},
      {"text_size",
       [=](const Json& a) {
         return reader()
             .value<std::string>(a.at("variable").get<std::string>(), a.value("block", 0UL))
             .size();
       }},
      {"routes", [=](const Json&) { return routes(reader()); }},
      {"counts", [=](const Json&) { return describe(reader().counts()); }},
      {"close", action([=](const Json&) { reader().close(); })},
      {"destroy", action([stream](const Json&) { stream->reset(); })},
  };
}

Calls observer_calls() {
  const auto stream = std::make_shared<std::optional<Observer>>();
  return {
      {"open", action([=](const Json& a) { stream->emplace(stream_name(a), stream_options(a)); })},
      {"status", [=](const Json&) { return describe_status(stream->value().status()); }},
  };
}

}  // namespace sluice::test
