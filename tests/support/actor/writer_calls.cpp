#include <optional>

#include "tests/support/actor/calls.hpp"
#include "tests/support/pattern.hpp"

namespace sluice::test {
namespace {

// Each rank puts a slab of rows, in one block or several, and the step's number.
void put_slab(Writer& writer, const Role& role, const Json& arguments) {
  const std::string name = arguments.value("variable", "field");
  const Dims shape = arguments.value("shape", Dims{60, 70});
  const int blocks = arguments.value("blocks", 1);
  for (int block = 0; block < blocks; ++block) {
    const Box box = slab(shape, role.rank * blocks + block, role.size * blocks);
    if (arguments.value("in_place", false))
      fill_pattern(writer.step(), shape, box, writer.allocate<Word>(name, shape, box));
    else
      writer.put<Word>(name, shape, box, pattern(writer.step(), shape, box));
  }
  writer.put_value("step", writer.step());
}

std::string end_step(Writer& writer) {
  return writer.end_step() == StepOutcome::queued ? "queued" : "dropped";
}

// Returns the numbers of the steps that were queued.
Json write_steps(Writer& writer, const Role& role, const Json& arguments) {
  std::vector<std::uint64_t> queued;
  for (int left = arguments.value("steps", 1); left > 0; --left) {
    const std::uint64_t step = writer.step();
    writer.begin_step();
    put_slab(writer, role, arguments);
    if (writer.end_step() == StepOutcome::queued) queued.push_back(step);
  }
  return queued;
}

// Makes `count` puts of the given dimensions and sizes, to try the limits.
void put_many(Writer& writer, const Json& arguments) {
  const Dims ones(arguments.value("dimensions", 1UL), 1);
  const std::string tag(arguments.value("tag_size", 0UL), 't');
  const std::string stem(arguments.value("name_size", 1UL), 'n');
  const bool distinct = arguments.value("distinct", false);
  const std::byte element{};
  for (int i = 0, count = arguments.value("count", 1); i < count; ++i) {
    const std::string name = distinct ? stem + std::to_string(i) : stem;
    writer.put(
        {.name = name, .kind = Kind::local_array, .type = type_of<char>, .count = ones, .tag = tag},
        std::span(&element, 1));
  }
}

std::string text_of(const Json& arguments) {
  if (arguments.contains("text")) return arguments.at("text");
  std::string filler(arguments.at("size").get<std::size_t>(), 'x');
  return filler;
}

}  // namespace

Calls writer_calls(const Role& role) {
  const auto stream = std::make_shared<std::optional<Writer>>();
  const auto writer = [stream]() -> Writer& { return stream->value(); };
  return {
      {"open", action([stream, &role](const Json& a) {
         stream->emplace(stream_name(a), stream_options(a), role.new_cohort());
       })},
      {"begin_step", action([=](const Json&) { writer().begin_step(); })},
      {"put", action([=, &role](const Json& a) { put_slab(writer(), role, a); })},
      {"put_many", action([=](const Json& a) { put_many(writer(), a); })},
      {"put_text", action([=](const Json& a) {
         writer().put_value(a.at("variable").get<std::string>(), text_of(a));
       })},
      {"set_attribute", action([=](const Json& a) {
         writer().set_attribute(a.at("attribute").get<std::string>(), text_of(a));
       })},
      {"end_step", [=](const Json&) { return end_step(writer()); }},
      {"cancel_step", action([=](const Json&) { writer().cancel_step(); })},
      {"write", [=, &role](const Json& a) { return write_steps(writer(), role, a); }},
      {"step_is_spoiled", [=](const Json&) { return writer().step_is_spoiled(); }},
      {"counts", [=](const Json&) { return describe(writer().counts()); }},
      {"recording", [=](const Json&) { return writer().recording(); }},
      {"staged_bytes", [=](const Json&) { return writer().staged_bytes(); }},
      {"close", action([=](const Json&) { writer().close(); })},
      {"destroy", action([stream](const Json&) { stream->reset(); })},
  };
}

}  // namespace sluice::test
