#include <climits>
#include <csignal>
#include <iomanip>
#include <iostream>
#include <memory>

#include "apps/drrkit/commands.hpp"
#include "apps/drrkit/device_option.hpp"
#include "apps/drrkit/progress_bar.hpp"
#include "apps/drrkit/setting_flags.hpp"
#include "apps/drrkit/terminal.hpp"
#include "drrkit/jobs/batch.hpp"
#include "support/unicode.hpp"

namespace drrkit::app {
namespace {

struct BatchCall {
  std::string job, out;
  std::string shard = "0/1";
  bool is_dry = false;
  DeviceOption device;
};

volatile std::sig_atomic_t is_interrupted = 0;

/// The first signal stops the run cleanly, and a second one at once.
void stop_on_signals() {
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int caught) {
      is_interrupted = 1;
      std::signal(caught, SIG_DFL);
    });
  }
}

void print_summary(const BatchCall& call, const BatchSummary& summary, const std::filesystem::path& sheet,
                   double seconds) {
  for (const BatchSummary::Failure& failure : summary.failures)
    print_line("error: skipped a CT: ", failure.cause);
  std::cerr << "drrkit: " << (call.is_dry ? "would write " : "wrote ") << summary.written << " of "
            << summary.total << " samples, " << std::fixed << std::setprecision(1)
            << static_cast<double>(summary.bytes) / 1e6 << " MB";
  if (!call.is_dry) std::cerr << ", in " << seconds << " s";
  if (summary.found > 0) std::cerr << "; " << summary.found << " were there already";
  if (summary.skipped > 0) std::cerr << "; " << summary.skipped << " skipped";
  if (call.is_dry && std::filesystem::exists(sheet))
    std::cerr << "; see " << printable(sheet.string(), PATH_MAX);
  if (is_interrupted != 0 && !summary.complete()) std::cerr << "; stopped, and the same command resumes";
  std::cerr << '\n';
}

void batch(const BatchCall& call) {
  BatchOptions options;
  options.shard = as_usage_error([&] { return Shard::parse(call.shard); });
  const Job job = read_job(call.job);
  options.devices = call.device.choose_several();
  ProgressBar bar;
  options.progress = [&](const BatchSummary& now) {
    bar.show(now.found + now.written + now.skipped, now.written, now.total);
    return is_interrupted == 0;
  };
  options.note = [&](const Note& note) {
    bar.clear();
    print_line("warning: ", note.text);
  };
  stop_on_signals();
  const std::filesystem::path sheet = std::filesystem::path(call.out) / "contact-sheet.png";
  const BatchSummary summary =
      call.is_dry ? dry_run(job, call.out, sheet, options) : run_batch(job, call.out, options);
  bar.clear();
  print_summary(call, summary, sheet, bar.seconds());
  if (!summary.complete() || !summary.failures.empty()) throw CLI::RuntimeError();
}

}  // namespace

void add_batch_command(CLI::App& program) {
  const auto call = std::make_shared<BatchCall>();
  CLI::App* command = program.add_subcommand(
      "batch", "Render the data set that a job file describes; run it again to resume");
  command->footer(
      "The smallest job file:\n"
      "  volumes:\n"
      "    - ct: chest.nii.gz\n"
      "  views: 1000\n"
      "  seed: 7\n"
      "  detector: {width: 256, height: 256, pixel: 1.2, sdd: 1020}");
  command->add_option("JOB", call->job, "YAML or JSON")->option_text(" ")->required();
  command->add_option("--out", call->out, "Gets the samples and their manifest")
      ->option_text("FOLDER")
      ->required();
  command->add_option("--shard", call->shard, "Only part I of N, counted from 0; the parts may run at once")
      ->option_text("I/N");
  command->add_flag("--dry-run", call->is_dry,
                    "Check every file, estimate the size, and write only contact-sheet.png");
  call->device.add_to(*command, true);
  command->callback([call] { batch(*call); });
}

}  // namespace drrkit::app
