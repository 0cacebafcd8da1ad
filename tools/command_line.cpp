#include "tools/command_line.hpp"

#include <CLI/CLI.hpp>
#include <sluice/error.hpp>

#include "tools/bench/bench.hpp"
#include "tools/bench/workload.hpp"
#include "tools/conformance/check_plugin.hpp"
#include "tools/conntest/conntest.hpp"
#include "tools/conntest/protocol.hpp"
#include "tools/inspect/ls.hpp"
#include "tools/inspect/watch.hpp"
#include "tools/probe/probe.hpp"
#include "tools/record/record.hpp"
#include "tools/relay/relay.hpp"
#include "tools/run/run.hpp"

namespace sluice::tools {
namespace {

struct Arguments {
  RunArguments run;
  std::vector<std::string> options;
  std::string name;
  std::string workload;
  std::string file;
  std::uint64_t max_size = conntest::default_max_size;
  double probe_limit = 10;
  double check_limit = 120;
  double interval = 1;
  std::optional<int> samples;
  bool show_blocks = false;
  std::string address = "127.0.0.1";
  int port = 0;
};

std::string check_key_value(const std::string& text) {
  const std::size_t equals = text.find('=');
  return equals == 0 || equals == std::string::npos ? "'" + text + "' is not Key=Value" : "";
}

// CLI::Range lets "nan" through.
std::string check_seconds(const std::string& text) {
  double seconds = 0;
  const bool valid =
      CLI::detail::lexical_cast(text, seconds) && seconds >= 0.01 && seconds <= 86400;
  return valid ? "" : "'" + text + "' is not between 0.01 and 86400 seconds";
}

class Parser {
 public:
  explicit Parser(Invocation& invocation) : invocation_(invocation) {
    app_.failure_message([](const CLI::App* app, const CLI::Error& error) {
      return "sluice: " + printable(error.what()) +
             (app->got_subcommand("run") ? "\nName the program after --, as in: -- ./simulate"
                                         : "") +
             "\nRun with --help for the usage.\n";
    });
    app_.require_subcommand(0, 1);
    app_.add_flag("--version", wants_version_, "Print the library, ABI and protocol versions");
    add_common_flags(app_);
    add_adios2_commands();
    add_plane_commands();
    add_conntest();
    add_bench();
    add_stream_commands();
    add_recording_commands();
    add_relay();
  }

  std::variant<Command, ExitStatus> parse(int argc, char** argv) {
    try {
      app_.parse(given_.run.take_program(std::span(argv, argc)), argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? ExitStatus::success : ExitStatus::bad_usage;
    }
    if (wants_version_) return version;
    if (!command_) {
      std::cerr << app_.help();
      return ExitStatus::bad_usage;
    }
    for (const std::string& option : given_.options) {
      const std::size_t equals = option.find('=');
      invocation_.options.set(option.substr(0, equals), option.substr(equals + 1));
    }
    return [command = command_, given = given_](Invocation& call) { return command(call, given); };
  }

 private:
  using Handler = bool (*)(Invocation&, const Arguments&);

  void add_common_flags(CLI::App& app) {
    const auto append = [this](const std::vector<std::string>& options) {
      given_.options.insert(given_.options.end(), options.begin(), options.end());
    };
    app.add_option_function<std::vector<std::string>>("-o,--option", append, "Set a stream option")
        ->type_name("Key=Value")
        ->allow_extra_args(false)
        ->check(check_key_value);
    app.add_flag("--json", invocation_.json, "Print JSON, one object a line");
  }

  CLI::App& add_group(const char* name, const char* summary) {
    CLI::App& group = *app_.add_subcommand(name, summary)->require_subcommand(1);
    add_common_flags(group);
    return group;
  }

  CLI::App& add_command(CLI::App& parent, const char* name, const char* summary, Handler handler) {
    CLI::App& command = *parent.add_subcommand(name, summary);
    command.callback([this, handler] { command_ = handler; });
    add_common_flags(command);
    return command;
  }

  CLI::App& with_name(CLI::App& command) {
    command.add_option("NAME", given_.name, "The stream, whose contact file is NAME.sluice")
        ->required();
    return command;
  }

  static void add_seconds(CLI::App& command, const char* flag, double& seconds, const char* help) {
    command.add_option(flag, seconds, help)
        ->type_name("SECONDS")
        ->check(check_seconds)
        ->capture_default_str();
  }

  void add_adios2_commands() {
    CLI::App& running = add_command(
        app_, "run", "Run an ADIOS2 program with Sluice in place of SST",
        [](Invocation& call, const Arguments& given) { return run_program(call, given.run); });
    running.footer("The program follows --, as in: mpiexec -n 4 sluice run -- ./simulate ARGS");
    running.add_flag("--dry-run", given_.run.dry_run, "Only print the command and its variables");

    CLI::App& building = add_command(
        app_, "build-engine", "Build the engine that run needs for an ADIOS2",
        [](Invocation& call, const Arguments& given) { return build_engine(call, given.run); });
    building.footer("Give --adios2, or a program that loads it: sluice build-engine -- ./simulate");
    building.add_option("--source", given_.run.source, "ADIOS2's source tree, from 2.12 on")
        ->type_name("DIR");
    for (CLI::App* command : {&running, &building})
      command->add_option("--adios2", given_.run.adios2, "ADIOS2's prefix, or one of its libraries")
          ->type_name("PATH");
  }

  void add_plane_commands() {
    CLI::App& probing =
        add_command(app_, "probe", "Show which data planes work here, and why the others do not",
                    [](Invocation& call, const Arguments& given) {
                      return probe(call, Seconds(given.probe_limit));
                    });
    add_seconds(probing, "--time-limit", given_.probe_limit, "How long each trial may take");

    CLI::App& checking =
        add_command(app_, "check-plugin", "Run the conformance suite on a data-plane plugin",
                    [](Invocation& call, const Arguments& given) {
                      return check_plugin(call, given.file, Seconds(given.check_limit));
                    });
    checking.add_option("FILE", given_.file, "The plugin's shared object")->required();
    add_seconds(checking, "--time-limit", given_.check_limit, "How long each check may take");
  }

  void add_conntest() {
    CLI::App& group = add_group("conntest", "Test the way from a writer to a reader");
    CLI::App& listen = with_name(
        add_command(group, "listen", "Be the writer", [](Invocation& call, const Arguments& given) {
          return conntest_listen(call, given.name, given.max_size, given.file);
        }));
    CLI::App& connect = with_name(
        add_command(group, "connect", "Be the reader, and report routes, latency and bandwidth",
                    [](Invocation& call, const Arguments& given) {
                      return conntest_connect(call, given.name, given.file);
                    }));
    CLI::App& self = add_command(
        group, "self", "Be both; under mpiexec, half of the ranks read from the other half",
        [](Invocation& call, const Arguments& given) {
          return conntest_self(call, given.max_size, given.file);
        });
    for (CLI::App* side : {&listen, &connect, &self})
      side->add_option("--report", given_.file,
                       "Also write a full account, with no secret, to send to us")
          ->type_name("FILE");
    for (CLI::App* writer : {&listen, &self})
      writer->add_option("--max-size", given_.max_size, "The largest transfer (default: 16MiB)")
          ->transform(CLI::AsSizeValue(true).description(""))
          ->check(CLI::Range(conntest::smallest_size, conntest::largest_size).description(""))
          ->type_name("SIZE");
  }

  void add_bench() {
    CLI::App& group = add_group("bench", "Time a standard workload");
    CLI::App& write = add_command(group, "write", "Publish the workload's steps",
                                  [](Invocation& call, const Arguments& given) {
                                    return bench_write(call, given.workload, given.name);
                                  });
    CLI::App& read = add_command(group, "read", "Read and check them, and print the time a step",
                                 [](Invocation& call, const Arguments& given) {
                                   return bench_read(call, given.workload, given.name);
                                 });
    for (CLI::App* side : {&write, &read}) {
      side->add_option("WORKLOAD", given_.workload)
          ->required()
          ->check(CLI::IsMember(bench::workload_names()));
      with_name(*side);
    }
  }

  void add_stream_commands() {
    CLI::App& listing = with_name(add_command(
        app_, "ls", "List the variables, attributes and readers of a stream or a recording",
        [](Invocation& call, const Arguments& given) {
          return ls(call, given.name, given.show_blocks);
        }));
    listing.add_flag("-b,--blocks", given_.show_blocks, "List every block");

    CLI::App& watching = with_name(
        add_command(app_, "watch", "Follow a running stream, and see who holds up its writer",
                    [](Invocation& call, const Arguments& given) {
                      return watch(call, given.name, Seconds(given.interval), given.samples);
                    }));
    add_seconds(watching, "--interval", given_.interval, "The time between samples");
    watching.add_option("--count", given_.samples, "Stop after this many samples")
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  }

  void add_recording_commands() {
    CLI::App& recording = with_name(
        add_command(app_, "record", "Read a stream to its end, and keep all of it in a folder",
                    [](Invocation& call, const Arguments& given) {
                      return record_stream(call, given.name, given.file);
                    }));
    recording.add_option("FOLDER", given_.file, "A new or empty folder")->required();

    CLI::App& replaying = add_command(app_, "replay", "Serve a recording as a live stream",
                                      [](Invocation& call, const Arguments& given) {
                                        return replay_stream(call, given.file, given.name);
                                      });
    replaying.add_option("FOLDER", given_.file, "The recording")->required();
    with_name(replaying);
  }

  void add_relay() {
    CLI::App& relaying = with_name(
        add_command(app_, "relay", "Serve a stream through one TCP port, to readers that set Proxy",
                    [](Invocation& call, const Arguments& given) {
                      return relay_stream(call, given.name, given.address,
                                          static_cast<std::uint16_t>(given.port));
                    }));
    relaying.add_option("-p,--port", given_.port, "The port (default: any that PortRange allows)")
        ->type_name("PORT")
        ->check(CLI::Range(1, 65535).description(""));
    relaying.add_option("--listen", given_.address, "The address; 0.0.0.0 or :: is all")
        ->type_name("ADDRESS")
        ->capture_default_str();
  }

  Invocation& invocation_;
  CLI::App app_{"Diagnose, measure and look inside Sluice streams.", "sluice"};
  Arguments given_;
  Handler command_ = nullptr;
  bool wants_version_ = false;
};

}  // namespace

std::variant<Command, ExitStatus> parse_command_line(int argc, char** argv,
                                                     Invocation& invocation) {
  return Parser(invocation).parse(argc, argv);
}

}  // namespace sluice::tools
