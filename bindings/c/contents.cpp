// What a reader can ask about variables, and its attributes.
#include <algorithm>

#include "bindings/c/arguments.hpp"
#include "bindings/c/errors.hpp"
#include "bindings/c/reader.hpp"

namespace sluice::c {
namespace {

VariableInfo variable_named(const Reader& reader, const char* name) {
  return reader.contents().variable(required_text(name, "name"));
}

const Attribute& attribute_named(const Reader& reader, const char* name) {
  const Attribute* found = reader.find_attribute(required_text(name, "name"));
  if (found == nullptr) fail(ErrorCode::not_found, "there is no attribute '{}'", name);
  return *found;
}

const Attribute& attribute_named(const Reader& reader, const char* name, Type type) {
  const Attribute& found = attribute_named(reader, name);
  if (found.type != type)
    fail(ErrorCode::type_mismatch, "the attribute '{}' holds {}, not {}", name,
         to_string(found.type), to_string(type));
  return found;
}

std::size_t count_of(const Attribute& attribute) {
  return attribute.type == string_type ? attribute.strings.size()
                                       : attribute.data.size() / attribute.type.size;
}

int copy_list(DimsView list, std::span<std::uint64_t, SLUICE_MAX_DIMENSIONS> out) {
  if (list.size() > out.size())
    fail(ErrorCode::limit_exceeded, "the array has {} dimensions", list.size());
  std::ranges::copy(list, out.begin());
  return static_cast<int>(list.size());
}

void hand_out(sluice_reader& reader, const std::vector<std::string>& all, const char* const** names,
              std::size_t* count) {
  std::vector<const char*> list(all.size());
  std::ranges::transform(all, list.begin(), [&](const auto& name) { return reader.keep(name); });
  required(names, "names") = reader.lists.insert(std::move(list)).first->data();
  required(count, "count") = all.size();
}

}  // namespace
}  // namespace sluice::c

using namespace sluice::c;

sluice_code sluice_reader_variable_names(sluice_reader* reader, const char* const** names,
                                         size_t* count) {
  return call(reader, [&] {
    const sluice::Contents contents = reader->stream.contents();
    std::vector<std::string> all = contents.variables_changed_since({});
    std::erase_if(all, [&](const auto& name) { return contents.variable(name).auxiliary(); });
    hand_out(*reader, all, names, count);
  });
}

sluice_code sluice_reader_attribute_names(sluice_reader* reader, const char* const** names,
                                          size_t* count) {
  return call(reader, [&] {
    hand_out(*reader, reader->stream.contents().attributes_changed_since({}), names, count);
  });
}

sluice_code sluice_reader_inquire_variable(sluice_reader* reader, const char* name,
                                           sluice_variable_info* info) {
  return call(reader, [&] {
    const sluice::VariableInfo variable = variable_named(reader->stream, name);
    required(info, "info") = {.kind = static_cast<sluice_kind>(variable.kind()),
                              .type = to_c(variable.type()),
                              .blocks = variable.block_count(),
                              .tag = reader->keep(variable.tag())};
    info->dimensions = copy_list(variable.shape(), info->shape);
  });
}

sluice_code sluice_reader_inquire_block(sluice_reader* reader, const char* name, size_t block,
                                        sluice_block_info* info) {
  return call(reader, [&] {
    const sluice::Block found = variable_named(reader->stream, name).block(block);
    required(info, "info") = {.writer_rank = found.writer_rank};
    copy_list(found.box.start, info->start);
    info->dimensions = copy_list(found.box.count, info->count);
  });
}

sluice_code sluice_reader_inquire_attribute(sluice_reader* reader, const char* name,
                                            sluice_attribute_info* info) {
  return call(reader, [&] {
    const sluice::Attribute& attribute = attribute_named(reader->stream, name);
    required(info, "info") = {
        .type = to_c(attribute.type), .count = count_of(attribute), .is_list = attribute.is_list};
  });
}

sluice_code sluice_reader_inquire(sluice_reader* reader, sluice_reader_info* info) {
  return call(reader, [&] {
    required(info, "info") = {.step = reader->stream.step(),
                              .writer_ranks = reader->stream.writer_ranks(),
                              .counts = to_c(reader->stream.counts()),
                              .run = reader->keep(reader->stream.run()),
                              .recorded_steps = reader->stream.recorded_steps().data(),
                              .recorded_step_count = reader->stream.recorded_steps().size()};
  });
}

sluice_code sluice_reader_get_attribute(sluice_reader* reader, const char* name, sluice_type type,
                                        void* out, size_t count) {
  return call(reader, [&] {
    const sluice::Attribute& attribute = attribute_named(reader->stream, name, element_type(type));
    if (count != count_of(attribute))
      sluice::fail(sluice::ErrorCode::size_mismatch, "the attribute '{}' has {} elements, not {}",
                   name, count_of(attribute), count);
    std::ranges::copy(attribute.data,
                      dense(attribute.type, count).around(static_cast<std::byte*>(out)).begin());
  });
}

sluice_code sluice_reader_get_attribute_string(sluice_reader* reader, const char* name,
                                               size_t index, const char** text, size_t* length) {
  return call(reader, [&] {
    const auto& strings = attribute_named(reader->stream, name, sluice::string_type).strings;
    if (index >= strings.size())
      sluice::fail(sluice::ErrorCode::not_found, "the attribute '{}' has only {} strings", name,
                   strings.size());
    required(text, "text") = reader->keep(strings[index]);
    if (length != nullptr) *length = strings[index].size();
  });
}
