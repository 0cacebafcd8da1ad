// Steps, and the data in them.
#include "bindings/c/reader.hpp"

#include <algorithm>

#include "bindings/c/arguments.hpp"
#include "bindings/c/open.hpp"

namespace sluice::c {
namespace {

static_assert(SLUICE_STEP_NOT_READY == int(StepStatus::not_ready) &&
              SLUICE_STEP_END == int(StepStatus::end_of_stream));

sluice_code queue_get(sluice_reader* reader, const char* name, sluice_type type,
                      std::optional<std::size_t> block, const sluice_selection* selection,
                      void* out) {
  return call(reader, [&] {
    const int dimensions = required(selection, "selection").dimensions;
    GetRequest request{.name = required_text(name, "name"),
                       .type = element_type(type),
                       .block = block,
                       .start = start_or_origin(selection->start, dimensions),
                       .count = required_list(selection->count, dimensions, "count"),
                       .every = optional_list(selection->every, dimensions),
                       .allow_gaps = selection->allow_gaps,
                       .gpu_stream = selection->gpu_stream};
    const Reach reach(request.type, request.count, selection->strides);
    request.memory = reach.layout;
    reader->stream.get(request, reach.around(static_cast<std::byte*>(out)));
  });
}

std::span<const std::byte> value_of(const Reader& reader, const char* name, Type type,
                                    std::size_t block) {
  return reader.value(required_text(name, "name"), type,
                      block == SLUICE_DEFAULT_BLOCK ? std::nullopt : std::optional(block));
}

}  // namespace
}  // namespace sluice::c

using namespace sluice::c;

sluice_code sluice_reader_open(sluice_reader** reader, const char* name, const char* options,
                               const sluice_cohort* cohort) {
  return open(reader, "reader", name, options, cohort);
}

sluice_code sluice_reader_close(sluice_reader* reader) {
  return call(reader, [&] { reader->stream.close(); });
}

void sluice_reader_free(sluice_reader* reader) { delete reader; }

sluice_code sluice_reader_begin_step(sluice_reader* reader, sluice_step_status* status) {
  return sluice_reader_begin_step_within(reader, std::numeric_limits<double>::max(), status);
}

sluice_code sluice_reader_begin_step_within(sluice_reader* reader, double seconds,
                                            sluice_step_status* status) {
  if (status != nullptr) *status = SLUICE_STEP_FAILED;
  return call(reader, [&] {
    required(status, "status");
    *status = static_cast<sluice_step_status>(
        reader->stream.begin_step(std::chrono::duration<double>(seconds)));
    reader->lists.clear();
    reader->texts.clear();
  });
}

sluice_code sluice_reader_end_step(sluice_reader* reader) {
  return call(reader, [&] { reader->stream.end_step(); });
}

sluice_code sluice_reader_seek(sluice_reader* reader, uint64_t step) {
  return call(reader, [&] { reader->stream.seek(step); });
}

sluice_code sluice_reader_get(sluice_reader* reader, const char* name, sluice_type type,
                              const sluice_selection* selection, void* out) {
  return queue_get(reader, name, type, std::nullopt, selection, out);
}

sluice_code sluice_reader_get_block(sluice_reader* reader, const char* name, sluice_type type,
                                    size_t block, const sluice_selection* selection, void* out) {
  return queue_get(reader, name, type, block, selection, out);
}

sluice_code sluice_reader_wait(sluice_reader* reader) {
  return call(reader, [&] { reader->stream.wait(); });
}

sluice_code sluice_reader_view(sluice_reader* reader, const char* name, sluice_type type,
                               size_t block, const void** data) {
  return call(reader, [&] {
    required(data, "data") = nullptr;
    *data = reader->stream.view(required_text(name, "name"), element_type(type), block).data();
  });
}

sluice_code sluice_reader_get_value(sluice_reader* reader, const char* name, sluice_type type,
                                    size_t block, void* out) {
  return call(reader, [&] {
    std::byte* destination = &required(static_cast<std::byte*>(out), "out");
    std::ranges::copy(value_of(reader->stream, name, element_type(type), block), destination);
  });
}

sluice_code sluice_reader_get_string(sluice_reader* reader, const char* name, size_t block,
                                     const char** text, size_t* length) {
  return call(reader, [&] {
    const std::span bytes = value_of(reader->stream, name, sluice::string_type, block);
    required(text, "text") =
        reader->keep({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (length != nullptr) *length = bytes.size();
  });
}
