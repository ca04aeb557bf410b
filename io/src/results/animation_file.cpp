// A sequence's X-rays with their DRRs' edges, as a GIF.
#include <gif_lib.h>

#include "io/common/input.hpp"
#include "io/src/results/panels.hpp"
#include "support/atomic_file.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace io {
namespace {

/// The palette has greys, and then the edges' two colours.
constexpr int kGreys = 254, kMatchedColour = 254, kUnmatchedColour = 255;
constexpr float kLeastEdge = 0.3F;
constexpr int kFrameCentiseconds = 20;
constexpr std::size_t kMostViews = 64;

void check_gif(int status) {
  if (status != GIF_OK) throw Error("giflib could not encode the animation");
}

}  // namespace
}  // namespace io

/// Frames are compressed as they come, so that a long sequence takes little memory.
struct Animation::Encoder {
  struct Close {
    void operator()(GifFileType* file) const { EGifCloseFile(file, nullptr); }
  };

  std::size_t views;
  int height;
  std::string bytes;
  std::unique_ptr<GifFileType, Close> gif;

  Encoder(std::size_t count, int rows) : views(count), height(rows) {
    const auto append = [](GifFileType* file, const GifByteType* data, int size) {
      static_cast<std::string*>(file->UserData)->append(reinterpret_cast<const char*>(data), size);
      return size;
    };
    gif.reset(EGifOpen(&bytes, append, nullptr));
    io::check_gif(gif ? GIF_OK : GIF_ERROR);
    std::array<GifColorType, 256> colours{};
    for (int n = 0; n < io::kGreys; ++n) {
      const auto grey = static_cast<GifByteType>(n * 255 / (io::kGreys - 1));
      colours[n] = {grey, grey, grey};
    }
    colours[io::kMatchedColour] = {io::kGreen[0], io::kGreen[1], io::kGreen[2]};
    colours[io::kUnmatchedColour] = {io::kRed[0], io::kRed[1], io::kRed[2]};
    const ColorMapObject palette{256, 8, false, colours.data()};
    EGifSetGifVersion(gif.get(), true);
    io::check_gif(EGifPutScreenDesc(gif.get(), width(), height, 8, 0, &palette));
    constexpr std::string_view kLoops = "NETSCAPE2.0";
    constexpr GifByteType kForEver[] = {1, 0, 0};
    io::check_gif(EGifPutExtensionLeader(gif.get(), APPLICATION_EXT_FUNC_CODE));
    io::check_gif(EGifPutExtensionBlock(gif.get(), kLoops.size(), kLoops.data()));
    io::check_gif(EGifPutExtensionBlock(gif.get(), sizeof kForEver, kForEver));
    io::check_gif(EGifPutExtensionTrailer(gif.get()));
  }

  int width() const { return static_cast<int>(views) * io::kPanelSide; }

  void add(GifPixelType* pixels) const {
    const GraphicsControlBlock control{DISPOSE_DO_NOT, false, io::kFrameCentiseconds, NO_TRANSPARENT_COLOR};
    GifByteType block[4];
    io::check_gif(EGifPutExtension(gif.get(), GRAPHICS_EXT_FUNC_CODE,
                                   static_cast<int>(EGifGCBToExtension(&control, block)), block));
    io::check_gif(EGifPutImageDesc(gif.get(), 0, 0, width(), height, false, nullptr));
    io::check_gif(EGifPutLine(gif.get(), pixels, width() * height));
  }
};

Animation::Animation() = default;
Animation::~Animation() = default;

void Animation::add_frame(std::span<const Comparison> views, std::string_view caption, bool matched) {
  require_that(!views.empty() && views.size() <= io::kMostViews, "an animation shows 1 to ", io::kMostViews,
               " views");
  require_that(!encoder_ || encoder_->views == views.size(),
               "each frame of an animation must have the same views");
  std::vector<std::pair<io::Plane, io::Plane>> panels;
  Eigen::Index tallest = 0;
  for (const Comparison& view : views) {
    io::require_one_size({&view.xray, &view.after});
    const io::Crop whole{0, 0, view.xray.height, view.xray.width};
    panels.emplace_back(io::panel_of(view.xray, whole), io::edges_of(io::panel_of(view.after, whole)));
    tallest = std::max(tallest, panels.back().first.rows());
  }
  if (!encoder_) encoder_ = std::make_unique<Encoder>(views.size(), static_cast<int>(tallest));
  io::Plane grey = io::Plane::Zero(io::kPanelSide, encoder_->width()), edges = grey;
  for (Eigen::Index n = 0; n < std::ssize(panels); ++n) {
    const auto& [own_grey, own_edges] = panels[n];
    grey.block(0, n * io::kPanelSide, own_grey.rows(), own_grey.cols()) = own_grey;
    edges.block(0, n * io::kPanelSide, own_grey.rows(), own_grey.cols()) = own_edges;
  }
  io::add_caption(caption, true, grey, edges);
  Eigen::Array<GifPixelType, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> pixels =
      (edges > io::kLeastEdge)
          .select(matched ? io::kMatchedColour : io::kUnmatchedColour, grey * (io::kGreys - 1) / 255)
          .cast<GifPixelType>();
  encoder_->add(pixels.data());
}

void Animation::write(const std::filesystem::path& path) const {
  if (!io::has_ending(path, ".gif")) throw_unwritable(path, "an animation must end in .gif");
  if (!encoder_) throw InvalidArgument("the animation has no frame");
  constexpr char kTrailer = ';';
  write_atomically(path, encoder_->bytes + kTrailer);
}

}  // namespace drrkit
