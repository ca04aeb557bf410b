# Fluoroscopy of a chest, with a catheter in the aorta and guide wires in the heart.
# The structures have TotalSegmentator's names.
views: 10000
seed: 2
preset: c-arm
detector:
  width: 256
  pixel: [0.9, 1.3]
  round_field: {choice: [1, 1.5]}
  collimation: [&blade {choice: [0, [0, 0.15]], weights: [2, 1]}, *blade, *blade, *blade]
camera:
  primary: {mean: 0, sd: 25, within: [-60, 60]}
  secondary: {mean: 0, sd: 12, within: [-30, 30]}
  aim: heart
  shift: {x: [-20, 20], z: [-10, 40]}
patient:
  warp: [2, 10]
  stretch: [0.9, 1.1]
  breathing: [-25, 10]
contrast: {aorta: {iodine: {choice: [0, [0.005, 0.03]], weights: [3, 1]}}}
physics:
  kvp: [70, 100]
  filters: ["Al:3", {Cu: [0, 0.3]}]
  exposure: [300, 4000]
tools:
  - {mesh: catheter, along: aorta, diameter: [1.7, 2.7]}
  - {mesh: guide_wire, inside: heart, count: [0, 2], diameter: [0.4, 0.9], bend: [20, 60]}
display: {detail: [0.6, 1.3], gamma: [0.8, 1.25]}
targets:
  structures: [catheter, guide_wire]
  landmarks: [catheter, guide_wire]
  in_field: true
volumes:
  - {ct: chest.nii.gz, labels: chest_labels.nii.gz, label_names: chest_labels.csv, remove_table: true}
