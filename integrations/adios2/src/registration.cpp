// Makes the engine known to ADIOS2 when the library is loaded, and serves the loader.
#if __has_include(<adios2/plugin/PluginOperatorInterface.h>)
#include <adios2/plugin/PluginOperatorInterface.h>
#else
#include <adios2/operator/plugin/PluginOperatorInterface.h>
#endif

#include "loader/replace.h"
#include "reader_engine.hpp"
#include "refused_puts.hpp"
#include "writer_engine.hpp"

namespace sluice::adios {
namespace {

core::IO::EngineFactoryEntry factory(ReaderEngine::DeadWriter dead_writer) {
  return {[dead_writer](core::IO& io, const std::string& name, adios2::Mode /*mode*/,
                        adios2::helper::Comm comm) {
            return std::make_shared<ReaderEngine>(io, name, std::move(comm), dead_writer);
          },
          core::IO::MakeEngine<WriterEngine>};
}

[[gnu::constructor]] void register_engine() {
  core::IO::RegisterEngine("sluice", factory(ReaderEngine::DeadWriter::exception));
  if (!replaces_sst()) return;
  for (const char* name : sst_names)
    core::IO::RegisterEngine(name, factory(ReaderEngine::DeadWriter::other_error));
}

// What the XML declares in order to have the library loaded.
class PlaceholderOperator final : public adios2::plugin::PluginOperatorInterface {
 public:
  using PluginOperatorInterface::PluginOperatorInterface;

  std::size_t Operate(const char* /*in*/, const Dims& /*start*/, const Dims& /*count*/,
                      adios2::DataType /*type*/, char* /*out*/) override {
    refuse();
  }
  std::size_t InverseOperate(const char* /*in*/, std::size_t /*size*/, char* /*out*/) override {
    refuse();
  }
  [[nodiscard]] bool IsDataTypeValid(adios2::DataType /*type*/) const override { return false; }

 private:
  [[noreturn]] static void refuse() {
    throw std::invalid_argument(
        "the sluice operator only loads the engine: do not add it to a variable");
  }
};

}  // namespace

extern "C" SLUICE_API adios2::plugin::PluginOperatorInterface* sluice_create_operator(
    const adios2::Params& parameters) {
  return new PlaceholderOperator(parameters);
}

extern "C" SLUICE_API void sluice_destroy_operator(
    adios2::plugin::PluginOperatorInterface* placeholder) {
  delete placeholder;
}

// `engine` may be any of ADIOS2's.
extern "C" SLUICE_API void sluice_put_failed(core::Engine* engine) noexcept try {
  if (auto* writer = dynamic_cast<WriterEngine*>(engine))
    writer->spoil_step({ErrorCode::invalid_argument, "ADIOS2 refused a Put"});
} catch (const std::exception&) {
  // The stream is broken already, so it publishes nothing more.
}

// An exception must not pass through Fortran, and to go on unrecorded would publish a hole.
extern "C" SLUICE_API void sluice_put_had_wrong_type(const core::VariableBase* variable) noexcept {
  note_refused_put(variable);
}

}  // namespace sluice::adios
