#include <nanobind/stl/function.h>

#include "drrkit/jobs/batch.hpp"
#include "drrkit/jobs/sampler.hpp"
#include "python/binding/arrays.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kJobDoc =
    R"doc(The description of a data set: its CTs, and how each sample is drawn.

`len(job)` is the number of samples. A sample depends only on the job and on its number. `run_batch`
writes the samples, and `render_samples` and `drrkit.torch.TrainingPairs` render them in memory.

Args:
    text: YAML or JSON with the keys of a job file, or a dict of those keys. In a dict, `ct` may be a
        Volume and `labels` a Labels. `poses` may then be a function that takes a NumPy Generator and
        the CT's Grid, and returns a Camera or `world_from_camera` as a Pose or [4, 4].
    folder: what the job's paths are relative to.

Example:
    >>> import drrkit
    >>> ct = drrkit.make_phantom(8).ct
    >>> job = drrkit.Job({"volumes": [{"ct": ct}], "views": 100, "detector": {"width": 32, "pixel": 12}})
    >>> len(job), drrkit.render_samples(job, [3, 97], device="cpu").images.shape
    (100, (2, 1, 32, 32)))doc";

/// For each sample: its number and its volume; and its pose, K, sdd, kVp, photons and tools' poses.
std::pair<NumpyArray<std::int64_t>, NumpyArray<float>> tables_of(const Draw& draw) {
  std::vector<std::int64_t> numbers;
  std::vector<float> values;
  const auto add = [&]<int kSize>(const Eigen::Matrix<double, kSize, kSize>& matrix) {
    for (int at = 0; at < kSize * kSize; ++at)
      values.push_back(static_cast<float>(matrix(at / kSize, at % kSize)));
  };
  for (const Sample& sample : draw.samples()) {
    const Camera& camera = sample.shot.camera;
    numbers.insert(numbers.end(), {sample.shot.sample, sample.volume});
    add(camera.world_from_camera().matrix());
    add(camera.intrinsics());
    for (const double value : {camera.sdd(), sample.kvp.value_or(NAN), sample.shot.photons.value_or(NAN)})
      values.push_back(static_cast<float>(value));
    for (const std::optional<Pose>& pose : sample.world_from_tool)
      add(pose ? pose->matrix() : Eigen::Matrix4d::Constant(NAN).eval());
  }
  const std::size_t count = draw.samples().size(), each = values.size() / count;
  return {to_numpy(std::move(numbers), {count, 2}), to_numpy(std::move(values), {count, each})};
}

using Progress = std::function<void(BatchSummary)>;
using Warn = std::function<void(std::string)>;

BatchOptions options_of(std::pair<int, int> shard, std::string_view devices, double patience,
                        const Progress& progress, const Warn& warn) {
  return {{shard.first, shard.second},
          parse_devices(devices),
          patience,
          [&progress](const BatchSummary& summary) { return progress(summary), true; },
          [&warn](const Note& note) { warn(note.text); }};
}

BatchSummary run(const Job& job, const std::filesystem::path& folder, std::pair<int, int> shard,
                 std::string_view devices, double patience, const Progress& progress, const Warn& warn) {
  return run_batch(job, folder, options_of(shard, devices, patience, progress, warn));
}

BatchSummary run_dry(const Job& job, const std::filesystem::path& folder,
                     const std::optional<std::filesystem::path>& contact_sheet, std::pair<int, int> shard,
                     std::string_view devices, const Progress& progress, const Warn& warn) {
  return dry_run(job, folder, contact_sheet.value_or(""), options_of(shard, devices, 0, progress, warn));
}

using JobKeys = nb::typed<nb::mapping, nb::str, nb::any>;

/// From a dict, which drrkit/_jobs.py divides into JSON and the objects that JSON cannot hold.
void make_job(nb::pointer_and_handle<Job> self, const JobKeys& description,
              const std::filesystem::path& folder) {
  const nb::module_ helper = nb::module_::import_("drrkit._jobs");
  const nb::tuple parts = nb::cast<nb::tuple>(helper.attr("flattened")(description));
  JobObjects objects{nb::cast<decltype(JobObjects::volumes)>(parts[1]),
                     nb::cast<decltype(JobObjects::labels)>(parts[2])};
  if (!parts[3].is_none()) objects.poses = nb::cast<decltype(JobObjects::poses)>(parts[3]);
  try {
    new (self.p) Job(nb::cast<std::string>(parts[0]), folder, std::move(objects));
  } catch (const InvalidArgument& error) {
    // Its text is one line, which the caller never saw.
    const std::string_view cause = error.what(), line = "line 1: ";
    throw InvalidArgument(std::string(cause.substr(cause.starts_with(line) ? line.size() : 0)));
  }
  self.h.attr("_description") = parts[4];
}

void bind_runs(nb::module_& module) {
  nb::class_<Shot>(module, "Shot")
      .def_ro("camera", &Shot::camera)
      .def_ro("motions", &Shot::motions)
      .def_ro("spectrum", &Shot::spectrum)
      .def_ro("photons", &Shot::photons)
      .def_ro("sample", &Shot::sample)
      .def_ro("settings", &Shot::settings);
  nb::class_<Draw::Run>(module, "Run")
      .def_ro("simulator", &Draw::Run::simulator, nb::rv_policy::copy)
      .def_ro("shots", &Draw::Run::shots, nb::rv_policy::copy)
      .def_ro("model", &Draw::Run::model, nb::rv_policy::copy)
      .def(
          "fill_fields",
          [](const Draw::Run& run, const Borrowed& fields, const Borrowed& scratch, std::uintptr_t stream) {
            run.model.value().fill(run.postures, fields.array(), scratch.array(), stream_of(stream));
          },
          WithoutGil());
}

void bind_job(nb::module_& module) {
  nb::class_<Job> job(module, "Job", nb::dynamic_attr(), kJobDoc);
  job.def(nb::init<std::string_view, const std::filesystem::path&>(), "text"_a, "folder"_a = ".")
      .def("__init__", make_job, "text"_a, "folder"_a = ".")
      .def("__len__", &Job::size)
      .def_prop_ro(
          "images_per_scene", &Job::images_per_scene,
          "How many samples in a row show one scene. Each frame has its main image, and then its companions.")
      .def_prop_ro("seed", &Job::seed, "The seed from which the samples are drawn.")
      .def_prop_ro("width", &Job::width, "The number of columns of every image.")
      .def_prop_ro("height", &Job::height, "The number of rows of every image.")
      .def_prop_ro("volume_names", &Job::volume_names,
                   "The CTs as the job spells them, with patterns expanded.")
      .def_prop_ro("tool_names", &Job::tool_names,
                   "The tools' names, in the order of a batch's `world_from_tool`.")
      .def_prop_ro("target_names", &Job::target_names,
                   "The targets' names, in the order of axis T of the masks, lengths and shares.")
      .def_prop_ro("landmark_names", &Job::landmark_names,
                   "The landmarks' names, in the order of axis L of the projected landmarks.")
      .def_prop_ro("fingerprint", &Job::fingerprint,
                   "A text that identifies the job. It follows the job's values, and not their layout, order "
                   "or comments.")
      .def_prop_ro("_has_photons_and_parts",
                   [](const Job& j) {
                     return std::pair(j.physics().exposure.has_value(),
                                      j.physics().scatter_model == ScatterModel::monte_carlo);
                   })
      .def_prop_ro("_wanted",
                   [](const Job& j) {
                     const Wanted wanted = j.wanted();
                     return std::map<std::string, bool>{
                         {"lengths", wanted.lengths}, {"masks", wanted.masks},
                         {"shares", wanted.shares},   {"landmarks", wanted.landmarks},
                         {"cut", wanted.cut},         {"scatter", wanted.scatter}};
                   })
      .def("__repr__", [](const Job& j) { return message("<Job of ", j.size(), " samples>"); });
  job.def(
      "__reduce__",
      [](nb::pointer_and_handle<Job> self) {
        return nb::make_tuple(
            self.h.type(),
            nb::make_tuple(nb::getattr(self.h, "_description", nb::cast(self.p->text())), self.p->folder()));
      },
      nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  module.def("read_job", read_job, "path"_a, WithoutGil(),
             "Reads a Job from a YAML or JSON file, whose paths are relative to that file.");
}

}  // namespace

void bind_jobs(nb::module_& module) {
  bind_job(module);
  bind_runs(module);
  nb::class_<BatchSummary>(module, "BatchSummary",
                           "Where a run of `run_batch` or `dry_run` stands, or how it ended. The counts are "
                           "of its shard's samples.")
      .def_ro("total", &BatchSummary::total, "The number of samples in the shard.")
      .def_ro("found", &BatchSummary::found, "The number of samples that were in the folder already.")
      .def_ro("written", &BatchSummary::written,
              "The number of samples that this run wrote, or that a dry run would write.")
      .def_ro("skipped", &BatchSummary::skipped,
              "The number of samples that were left out for the `failures`.")
      .def_ro("nbytes", &BatchSummary::bytes,
              "The bytes that this run wrote, or a dry run's estimate of them.")
      .def_prop_ro(
          "failures",
          [](const BatchSummary& summary) {
            std::vector<std::pair<std::string, std::string>> failures;
            failures.reserve(summary.failures.size());
            for (const auto& [volume, cause] : summary.failures) failures.emplace_back(volume, cause);
            return failures;
          },
          "A pair of (name, cause) for each CT that was skipped.")
      .def_prop_ro("complete", &BatchSummary::complete, "Whether `found` and `written` add up to `total`.");
  module.def("run_batch", run, "job"_a, "folder"_a, "shard"_a, "devices"_a, "patience"_a, "progress"_a,
             "warn"_a, WithoutGil());
  module.def("dry_run", run_dry, "job"_a, "folder"_a, "contact_sheet"_a.none(), "shard"_a, "devices"_a,
             "progress"_a, "warn"_a, WithoutGil());

  nb::class_<Draw>(module, "Draw")
      .def_prop_ro("workspace_bytes", &Draw::workspace_bytes)
      .def("tables", tables_of)
      .def_prop_ro("runs", &Draw::runs, nb::rv_policy::copy)
      .def_prop_ro("seed", &Draw::seed)
      .def("render_on_host",
           [](const Draw& draw) {
             Radiographs result = (nb::gil_scoped_release(), draw.render());
             return flat_arrays(std::move(result));
           })
      .def(
          "render",
          [](const Draw& draw, const OutputArrays& outputs, const Borrowed& workspace,
             std::uintptr_t stream) {
            draw.render(outputs_of(outputs), workspace.array(), stream_of(stream));
          },
          "outputs"_a, "workspace"_a, "stream"_a, WithoutGil());
  nb::class_<Sampler>(module, "Sampler")
      .def(
          "__init__",
          [](Sampler* self, const Job& job, std::string_view name, std::optional<std::size_t> memory) {
            new (self) Sampler(job, Device::parse(name), {memory});
          },
          "job"_a, "device"_a, "memory"_a.none())
      .def("draw", &Sampler::draw, "first"_a, "count"_a, "next"_a, WithoutGil())
      .def(
          "draw_chosen",
          [](Sampler& sampler, const std::vector<std::int64_t>& numbers) {
            return sampler.draw_chosen(numbers);
          },
          WithoutGil())
      .def_prop_ro("nbytes", &Sampler::bytes)
      .def("take_warnings", [](Sampler& sampler) {
        std::vector<std::string> texts;
        for (const Note& note : sampler.take_notes()) texts.push_back(note.text);
        return texts;
      });
}

}  // namespace drrkit::python
