// Renders a CT from the front, on a GPU if there is one.
#include <drrkit/geometry/carm.hpp>
#include <drrkit/io/image_file.hpp>
#include <drrkit/io/volume_file.hpp>
#include <drrkit/renderer/projector.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: render_ct CT IMAGE\n";
    return 2;
  }
  const auto [ct, notes] = drrkit::read_volume(argv[1]);
  for (const drrkit::Note& note : notes) std::cerr << note.text << '\n';

  const drrkit::Camera camera = drrkit::CArm::around(ct.grid()).camera(drrkit::View::ap);
  const drrkit::Image image = drrkit::Projector(ct, drrkit::choose_device().device).render(camera);
  drrkit::write_image(argv[2], image);
  std::cout << "the central line integral is " << image.at(image.height / 2, image.width / 2) << '\n';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
