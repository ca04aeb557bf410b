// Jobs from C++, so that the sanitizers see their threads and files. tests/python has the rest.
#include "drrkit/geometry/phantom.hpp"
#include "drrkit/io/image_file.hpp"
#include "drrkit/io/volume_file.hpp"
#include "drrkit/jobs/batch.hpp"
#include "drrkit/jobs/sampler.hpp"
#include "tests/common/testing.hpp"

namespace drrkit::test {
namespace {

TEST(Jobs, TheSamplerGivesWhatShardsWrite) {
  const TemporaryFolder folder;
  const Phantom phantom = make_phantom(10);
  write_volume(folder / "a.nii", phantom.ct);
  write_volume(folder / "labels.nii", phantom.labels);
  const std::string text =
      "volumes: [{ct: a.nii, labels: labels.nii}, {ct: a.nii, labels: labels.nii}]\nviews: 5\norder: {run: "
      "2}\n"
      "detector: {width: 16, height: 12, pixel: 20}\nphysics: {photons: 1000}\ntools: [{mesh: wire}]\n"
      "targets: {structures: [label_1, wire], lengths: true, landmarks: [label_1]}\n";
  const Job job(text, folder.path());
  EXPECT_EQ(dry_run(job, folder / "out", folder / "sheet.png").written, 10);
  for (const int index : {1, 0}) EXPECT_EQ(run_batch(job, folder / "out", {.shard = {index, 2}}).written, 5);
  EXPECT_EQ(run_batch(job, folder / "out").found, 10);
  EXPECT_TRUE(
      run_batch(Job(text + "output: {format: webdataset, images: png, samples_per_tar: 4}", folder.path()),
                folder / "tars")
          .complete());

  const Draw draw = Sampler(job).draw(1, 4);
  EXPECT_EQ(draw.samples()[2].volume, 1);
  const std::vector<float> images = draw.render().images,
                           third = read_xray(folder / "out/samples/000000/000000003.tiff").image.pixels;
  EXPECT_TRUE(std::equal(third.begin(), third.end(), images.begin() + 2 * std::ssize(third)));
}

}  // namespace
}  // namespace drrkit::test
