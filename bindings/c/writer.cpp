#include <sluice/writer.hpp>

#include "bindings/c/arguments.hpp"
#include "bindings/c/open.hpp"

struct sluice_writer {
  std::string label;
  sluice::Writer stream;
};

namespace sluice::c {
namespace {

// A C program may ignore the code, and the step would then go out with a hole in it.
template <class Body>
sluice_code call_or_spoil(sluice_writer* writer, Body body) {
  const sluice_code code = call(writer, body);
  if (code == SLUICE_SUCCESS || writer == nullptr) return code;
  try {
    const Error& cause = last_error();
    std::string_view text = cause.what();
    if (text.starts_with(writer->label)) text.remove_prefix(writer->label.size() + 2);
    writer->stream.spoil_step(Error(cause.code(), std::string(text)));
  } catch (const std::exception&) {
    // There is no open step to spoil, and the caller hears of the first error.
  }
  return code;
}

PutRequest request_for(const char* name, sluice_type type, const sluice_block& block) {
  PutRequest request{.name = required_text(name, "name"),
                     .kind = block.shape != nullptr ? Kind::global_array : Kind::local_array,
                     .type = element_type(type),
                     .shape = optional_list(block.shape, block.dimensions),
                     .tag = block.tag != nullptr ? block.tag : "",
                     .gpu_stream = block.gpu_stream};
  if (block.shape != nullptr)
    request.start = start_or_origin(block.start, block.dimensions);
  else if (block.start != nullptr)
    fail(ErrorCode::invalid_argument, "'{}' has a start, and so needs a shape", name);
  const bool is_whole = block.count == nullptr && block.start == nullptr;
  request.count = required_list(is_whole ? block.shape : block.count, block.dimensions, "count");
  return request;
}

std::span<const std::byte> elements_at(const void* first, Type type, std::size_t count) {
  return dense(type, count).around(static_cast<const std::byte*>(first));
}

sluice_code set_elements(sluice_writer* writer, const char* name, sluice_type type,
                         const void* values, std::size_t count, bool is_list) {
  return call(writer, [&] {
    const std::span<const std::byte> bytes = elements_at(values, element_type(type), count);
    writer->stream.set_attribute({.name = std::string(required_text(name, "name")),
                                  .type = element_type(type),
                                  .is_list = is_list,
                                  .data = {bytes.begin(), bytes.end()}});
  });
}

}  // namespace
}  // namespace sluice::c

using namespace sluice::c;

sluice_code sluice_writer_open(sluice_writer** writer, const char* name, const char* options,
                               const sluice_cohort* cohort) {
  return open(writer, "writer", name, options, cohort);
}

sluice_code sluice_writer_close(sluice_writer* writer) {
  return call(writer, [&] { writer->stream.close(); });
}

void sluice_writer_free(sluice_writer* writer) { delete writer; }

sluice_code sluice_writer_begin_step(sluice_writer* writer) {
  return call(writer, [&] { writer->stream.begin_step(); });
}

sluice_code sluice_writer_end_step(sluice_writer* writer, bool* dropped) {
  if (dropped != nullptr) *dropped = false;
  return call(writer, [&] {
    const sluice::StepOutcome outcome = writer->stream.end_step();
    if (dropped != nullptr) *dropped = outcome == sluice::StepOutcome::dropped;
  });
}

sluice_code sluice_writer_cancel_step(sluice_writer* writer) {
  return call(writer, [&] { writer->stream.cancel_step(); });
}

sluice_code sluice_writer_spoil_step(sluice_writer* writer, const char* cause) {
  return call_or_spoil(writer, [&] {
    writer->stream.spoil_step(
        {sluice::ErrorCode::invalid_argument, std::string(required_text(cause, "cause"))});
  });
}

sluice_code sluice_writer_put(sluice_writer* writer, const char* name, sluice_type type,
                              const sluice_block* block, const void* data) {
  return call_or_spoil(writer, [&] {
    sluice::PutRequest request = request_for(name, type, required(block, "block"));
    const Reach reach(request.type, request.count, block->strides);
    request.memory = reach.layout;
    writer->stream.put(request, reach.around(static_cast<const std::byte*>(data)));
  });
}

sluice_code sluice_writer_put_value(sluice_writer* writer, const char* name, sluice_type type,
                                    const void* value) {
  return call_or_spoil(writer, [&] {
    const sluice::PutRequest request{.name = required_text(name, "name"),
                                     .kind = sluice::Kind::value,
                                     .type = element_type(type)};
    writer->stream.put(request, elements_at(value, request.type, 1));
  });
}

sluice_code sluice_writer_put_string(sluice_writer* writer, const char* name, const char* text) {
  return call_or_spoil(writer, [&] {
    writer->stream.put_value(required_text(name, "name"), required_text(text, "text"));
  });
}

sluice_code sluice_writer_allocate(sluice_writer* writer, const char* name, sluice_type type,
                                   const sluice_block* block, void** data) {
  return call_or_spoil(writer, [&] {
    required(data, "data") = nullptr;
    sluice::PutRequest request = request_for(name, type, required(block, "block"));
    request.memory = Reach(request.type, request.count, block->strides).layout;
    *data = writer->stream.allocate(request).data();
  });
}

sluice_code sluice_writer_reshape(sluice_writer* writer, const char* name, int dimensions,
                                  const uint64_t* shape) {
  return call_or_spoil(writer, [&] {
    writer->stream.reshape(required_text(name, "name"), required_list(shape, dimensions, "shape"));
  });
}

sluice_code sluice_writer_set_attribute(sluice_writer* writer, const char* name, sluice_type type,
                                        const void* value) {
  return set_elements(writer, name, type, value, 1, /*is_list=*/false);
}

sluice_code sluice_writer_set_attribute_list(sluice_writer* writer, const char* name,
                                             sluice_type type, const void* values, size_t count) {
  return set_elements(writer, name, type, values, count, /*is_list=*/true);
}

sluice_code sluice_writer_set_attribute_string(sluice_writer* writer, const char* name,
                                               const char* text) {
  return call(writer, [&] {
    writer->stream.set_attribute(required_text(name, "name"), required_text(text, "text"));
  });
}

sluice_code sluice_writer_set_attribute_strings(sluice_writer* writer, const char* name,
                                                const char* const* texts, size_t count) {
  return call(writer, [&] {
    if (count > 0) required(texts, "texts");
    std::vector<std::string> list;
    for (const char* text : std::span(texts, count)) list.emplace_back(required_text(text, "text"));
    writer->stream.set_attribute(required_text(name, "name"), list);
  });
}

sluice_code sluice_writer_remove_attribute(sluice_writer* writer, const char* name) {
  return call(writer, [&] { writer->stream.remove_attribute(required_text(name, "name")); });
}

sluice_code sluice_writer_inquire(sluice_writer* writer, sluice_writer_info* info) {
  return call(writer, [&] {
    required(info, "info") = {.step = writer->stream.step(),
                              .staged_bytes = writer->stream.staged_bytes(),
                              .counts = to_c(writer->stream.counts()),
                              .recording = writer->stream.recording().c_str()};
  });
}
