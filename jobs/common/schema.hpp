// The keys of each part of a job file. The reader accepts these alone, and the manual's reference lists them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/common/volume_settings.hpp"
#include "jobs/common/beam.hpp"
#include "renderer/physics/settings.hpp"
#include "support/setting_help.hpp"

namespace drrkit::jobs {

struct Key {
  std::string name, help;
};

struct Section {
  std::string_view name, help;
  std::vector<Key> keys;

  std::vector<std::string> key_names() const {
    std::vector<std::string> names;
    names.reserve(keys.size());
    for (const Key& key : keys) names.push_back(key.name);
    return names;
  }
};

template <typename Owner, typename Value>
std::string help_of_key(const Setting<Owner, Value>& setting, bool has_default) {
  const SettingRules& rules = setting.rules;
  std::string text = help_of(setting);
  if constexpr (std::is_arithmetic_v<Value> && !std::is_same_v<Value, bool>) {
    static const Owner usual{};
    if (has_default) text += message(" The default is ", usual.*setting.member, ".");
  }
  if constexpr (std::is_enum_v<Value>) {
    if (has_default) text += message(" The default is '", to_string(Owner{}.*setting.member), "'.");
  }
  if (rules.drawn || rules.varies) text += " It may be drawn.";
  const std::string needs = conflict(
      rules, [](std::string_view) { return false; },
      [](std::string_view name) { return message("`", name, "`"); });
  return needs.empty() ? text : message(text, " It", needs, ".");
}

/// A companion has only the settings that may vary by view, and takes their defaults from the first image.
template <typename Settings>
std::vector<Key> with_settings(std::vector<Key> keys, const Settings& settings, bool of_companion = false) {
  for_each_setting(settings, [&](const auto& setting) {
    if (setting.rules.varies || !of_companion)
      keys.push_back({setting.name, help_of_key(setting, !of_companion)});
  });
  return keys;
}

inline const std::vector<Section>& schema() {
  static const std::vector<Section> sections = {
      {"",
       "These keys stand at the left margin.",
       {{"version", "The version of this format, which is 1."},
        {"volumes", "A list of CTs."},
        {"views",
         "The number of scenes for each CT. With a table of poses, the default is its number of rows."},
        {"seed", "The seed of every draw. The default is 0."},
        {"quality", "`exact`, `standard` or `fast`. The default is `standard`."},
        {"detector", "The image's size and the detector's properties."},
        {"camera", "Where the C-arm stands."},
        {"orbit", "Even steps of an angle, in place of drawn ones."},
        {"poses", "A table of poses, in place of drawn ones."},
        {"physics", "The beam, the dose and the scatter."},
        {"materials",
         "Structures and their materials, as in `{aorta: blood+iodine@0.02}`. A material may also be a "
         "`choice`, or ranges of g/cm³ as in `{stomach: {water: [0, 1]}}`."},
        {"tools", "A list of wires, catheters, nodules and other meshes."},
        {"targets", "The masks and landmarks that come with each image."},
        {"order", "How the CTs take turns."},
        {"output", "How `drrkit batch` stores the samples."},
        {"preset",
         "`chest` or `c-arm`. It replaces the defaults of the other keys, but for the image's size. Views "
         "then stray from PA by ±5 degrees for `chest`, and by ±30 and ±15 for `c-arm`."},
        {"display", "A style, or the display's settings as keys. By default there is no display."},
        {"densities",
         "Structures and a range of factors on each one's density, as in `{\"lung*\": [0.8, 1.5]}`."},
        {"extend_ends", "The mm by which each CT goes on past its first and last slices. The default is 0."},
        {"contrast", "What is added to a structure, in g/cm³, as in `{aorta: {iodine: [0, 0.03]}}`."},
        {"patient", "Warps, stretch, breathing and joints."},
        {"companions", "Further images of each scene, by name."},
        {"sequence", "Makes each scene a series of frames."},
        {"noise_seed", "A seed that gives the same scenes other noise. The default is `seed`."},
        {"grown_from",
         "For a data set that grew, the value from its warning. The job then draws the same samples in "
         "another folder."},
        {"memory",
         "The most that each CT may take on the device, such as `250 MB` or `4 GB`. By default a chest with "
         "a spectrum takes about 0.8 GB."}}},
      {"volumes",
       "Each entry names a CT, or many by a pattern. Wildcards in its other paths take what those of `ct` "
       "matched, as in `scans/*/ct.nii.gz` and `scans/*/labels.nii.gz`.",
       with_settings({{"ct", "A path, or a pattern with `*`, `?` and `**`. Links to folders are followed."},
                      {"labels", "The CT's segmentation."},
                      {"label_names", "A file that names its labels."},
                      {"landmarks", "A file of the CT's landmarks."},
                      {"poses", "A table of poses for this CT."}},
                     kVolumeSettings)},
      {"detector",
       "A setting with several numbers takes one number for all, or a range for each, as in `collimation: "
       "[[0, 0.1], 0, [0, 0.1], 0]`.",
       with_settings(
           {{"width",
             "The image's width in pixels. The default is the height if that is given, and else 256."},
            {"height", "The image's height in pixels. The default is the width."},
            {"pixel", "A range of the pixel's side, in mm. The default is 1.2."},
            {"pixel_width", "A range of the pixel's width, in mm, in place of `pixel`."},
            {"pixel_height", "A range of the pixel's height, in mm, in place of `pixel`."},
            {"sdd", "A range of the mm from the source to the detector. The default is 1020."},
            {"cx", "A range of the principal point's column. The default is the image's centre."},
            {"cy", "A range of the principal point's row. The default is the image's centre."}},
           kDetectorSettings)},
      {"camera",
       "Without angles, views stray from AP by ±30 degrees in `primary` and ±15 in `secondary`. If only one "
       "angle is given, the other is 0.",
       {{"view",
         "`ap`, `pa` or `lateral`, from which the angles count. With angles, an orbit, a table or a preset, "
         "the default is `pa`, which is DICOM's zero."},
        {"primary", "A range of the C-arm's primary angle, in degrees."},
        {"secondary", "A range of its secondary angle, in degrees."},
        {"roll", "A range of turns about the beam, in degrees. The default is 0."},
        {"sod", "A range of the mm from the source to the isocentre. The default is 750/1020 of `sdd`."},
        {"aim",
         "Landmarks or structures, of which one is drawn; or ranges `{x:, y:, z:}` in the CT's world. The "
         "default is the CT's centre."},
        {"shift",
         "The isocentre's mm from the aim, as one range or as `{x:, y:, z:}`. The default is ±20, or 0 with "
         "an aim, an orbit or a table."},
        {"coverage",
         "A view is drawn again unless anatomy fills this share of it, or it holds this share of the "
         "anatomy. The default is 0.25."},
        {"cut",
         "A view is drawn again if the CT's ends cut more than this share of its rays. The default is 1."}}},
      {"orbit",
       "The views go from one angle to another in even steps. A whole turn stops a step short.",
       {{"primary", "The first and the last primary angle, in degrees."},
        {"secondary", "The first and the last secondary angle, in degrees."}}},
      {"physics",
       "By default the beam has 70 keV, with no noise and no scatter. `kvp` and `energy` are drawn in steps "
       "of up to 1, and `photons` and `exposure` evenly in the logarithm. Filters are a list, as in "
       "`[\"Al:3\", {Cu: [0, 0.3]}]`.",
       with_settings({}, std::tuple_cat(kBeamSettings, kPhysicsSettings))},
      {"display",
       "A setting with several numbers takes a range for each, as in `window: [[0, 0.2], [0.8, 1]]`. `gamma` "
       "and `bands` are drawn evenly in the logarithm, unless the range starts at 0.",
       with_settings({}, kDisplaySettings)},
      {"tools",
       "A tool's origin is its tip.",
       {{"name", "Its name as a target. The default is the mesh's."},
        {"mesh", "`wire`, `screw`, `guide_wire`, `catheter`, `nodule`, or a mesh file."},
        {"mesh_unit", "The file's unit: `um`, `mm`, `cm`, `m` or `inch`. The default is `mm`."},
        {"material",
         "One material, or a list to draw from. The default is steel, but a polymer with barium for a "
         "catheter, and for a nodule `water@0.85`, which is what soft tissue adds to lung."},
        {"length",
         "A range of a built-in mesh's length, in mm. The default is 150 for a wire, 50 for a screw, and 400 "
         "for a guide wire or a catheter."},
        {"diameter",
         "A range of a built-in mesh's diameter, in mm. The default is 2 for a wire, 6.5 for a screw, 0.9 "
         "for a guide wire, 2.3 for a catheter, and 12 for a nodule."},
        {"displaces",
         "Whether it takes the place of tissue, or the probability of that. By default it adds to the "
         "tissue."},
        {"fixed", "Whether it stays where its file has it."},
        {"probability", "The probability that a sample has it. The default is 1."},
        {"aim",
         "Where its origin goes, as for the camera. By default that is within 30 mm of the isocentre along "
         "each axis."},
        {"shift", "The origin's mm from the aim, as for the camera."},
        {"primary",
         "A range of degrees. Its z axis points where a C-arm at these angles has its detector. The default "
         "is ±180."},
        {"secondary", "A range of the second of those angles. The default is ±60."},
        {"roll", "A range of turns about its z axis, in degrees. The default is ±180."},
        {"count",
         "A range of the number of copies, which are named `wire`, `wire 2` and so on, and make one target. "
         "The default is 1."},
        {"bend",
         "A wire or a catheter follows a random smooth curve, which turns by this many degrees (rms) in 100 "
         "mm. The default is 30 for a guide wire, and 40 for a catheter."},
        {"inside", "Structures that hold its tip, or a nodule."},
        {"along",
         "Structures that make a vessel. The tool runs within it, from a random tip to the vessel's lowest "
         "end, and straight on where the CT cuts that."}}},
      {"targets",
       "A CT that lacks a structure is refused, unless `label_names` lists that structure; its mask is then "
       "empty.",
       {{"structures", "Names, patterns and tools. `lungs: [lung_left, lung_right]` unites several."},
        {"masks", "Whether to render each target's mask. It is on by default."},
        {"lengths", "Whether to render the mm of each target along each ray."},
        {"shares", "Whether to render each target's share of the line integral."},
        {"landmarks",
         "Landmarks, structures (their centres) and tools (their tips, which come last); or `false`. The "
         "default is all in the landmark files. One that only other CTs' files have is NaN, even beside a "
         "structure of that name."},
        {"cut", "Whether to render the mask of the rays that the CT's ends cut."},
        {"scatter", "Whether to keep the scatter alone and, with Monte Carlo, its parts."},
        {"each", "Patterns, of which each structure is a target of its own."},
        {"visible", "For a target or a pattern of them, the rule that its mask follows."},
        {"in_field", "Whether masks leave out what the collimator or the display's shutter hides."},
        {"boxes", "Whether to write each mask's bounding box."},
        {"label_image",
         "Whether to write one image that has 1 + the number of the first target at each pixel."}}},
      {"order",
       "CTs come in groups, and take turns within a group.",
       {{"mix", "The number of CTs in a group. The default is 4."},
        {"run", "The scenes that a CT gives in a row. The default is 16."}}},
      {"output",
       "`TrainingPairs` ignores these keys.",
       {{"format", "`files`, `webdataset`, `coco` or `nnunet`. The default is `files`."},
        {"images",
         "float32 `tiff` or `npy`, or 16-bit `png`. The default is `tiff`. `coco` and `nnunet` take only "
         "`png`, which for `coco` has 8 bits."},
        {"png_range",
         "The values of black and white; others are clipped. The default is `[-1, 15]` for line integrals, "
         "or `[0, 8]` in `coco`, and `[0, 1]` with a display. Otherwise it reaches twice the open beam, or "
         "32 times the exposure."},
        {"samples_per_tar", "The size of a WebDataset's parts. The default is 1000."}}},
      {"aim or shift",
       "A place or a step in the CT's world, in LPS mm.",
       {{"x", "A range, towards the patient's left."},
        {"y", "A range, towards the back."},
        {"z", "A range, towards the head."}}},
      {"patient",
       "Each scene gets a displacement field of its own.",
       {{"warp", "A range of a random warp's rms size, in mm. The default is 0."},
        {"warp_scale", "A range of the width of its bulges, in mm. The default is 100."},
        {"stretch", "One range of factors, drawn for each axis apart, or `{x:, y:, z:}`. The default is 1."},
        {"breathing", "A range of the diaphragm's descent, in mm. The default is 0."},
        {"lungs", "The lungs' structures. The default is `lung*`."},
        {"keep_mass", "Whether the lungs thin as they expand."},
        {"bones", "A list of bones that move."},
        {"spacing",
         "The mm between the field's nodes. By default it is as fine as the warp and the bones need."}}},
      {"patient.bones",
       "Each entry is one rigid bone.",
       {{"structures", "The structures that make it."},
        {"joint",
         "The point that it turns about: a landmark, a structure or `{x:, y:, z:}`. The default is its "
         "centre."},
        {"rotation", "Degrees about each axis, as one range or as `{x:, y:, z:}`."},
        {"translation", "The mm along each axis, in the same form."}}},
      {"sequence",
       "The patient, the tools and the exposure carry over from frame to frame. Each step is drawn once for "
       "the scene.",
       {{"frames", "The number of frames."},
        {"primary", "A range of the primary angle's step, in degrees."},
        {"secondary", "A range of the secondary angle's step, in degrees."},
        {"shift", "A range of the isocentre's step, in mm."},
        {"advance", "The mm by which the tools advance in each frame."},
        {"breath", "The frames that one breath takes. Its depth is `patient.breathing`."}}},
      {"a companion",
       "Each name under `companions` says how that image differs from the scene's first. A key that is left "
       "out has that image's value.",
       with_settings(
           {{"primary", "Degrees that are added to the scene's primary angle, as for a biplane pair."},
            {"secondary", "Degrees that are added to its secondary angle."},
            {"kvp", "Its own range of voltages, as for dual energy."},
            {"energy", "Its own range of energies, in keV."},
            {"photons", "Its own range of doses."},
            {"bone", "`false` puts soft tissue in the place of bone."},
            {"noise", "`false` leaves out the noise."},
            {"tools", "`false` leaves out the tools."},
            {"scatter", "`false` leaves out the scatter."}},
           std::tuple_cat(kPhysicsSettings, kDetectorSettings, kDisplaySettings), true)},
      {"targets.visible",
       "A pixel is in the mask only if its ray keeps to these.",
       {{"least_mm", "The least mm of the target along the ray."},
        {"not_behind", "Structures that hide the target."},
        {"most_mm", "The most mm of those along the ray. The default is 0."}}},
      {"a normal distribution",
       "It may stand for a range. It is cut off at three deviations, and at the key's own limits.",
       {{"mean", "Its mean."},
        {"sd", "Its standard deviation."},
        {"within", "`[low, high]`, at which it is cut off instead."}}},
      {"a choice",
       "It may stand for a range, or for a word.",
       {{"choice", "A list of ranges or words, of which one is drawn."},
        {"weights", "How likely each is. By default they are equally likely."}}}};
  return sections;
}

}  // namespace drrkit::jobs
