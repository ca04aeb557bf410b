# PA chest films with their lung fields, as many hospitals and patients would give them.
# The structures have TotalSegmentator's names. apps/examples/train_lung_network.py trains on this job.
views: 192000
seed: 1
quality: fast
extend_ends: 120
detector:
  width: 256
  pixel: [1.25, 1.8]
  sdd: [1750, 1850]
  csi: 0.6
camera:
  view: pa
  sod: 1550
  primary: {mean: 0, sd: 5}
  secondary: {mean: 0, sd: 6}
  roll: {mean: 0, sd: 3}
  aim: "lung*"
  shift: {x: [-20, 20], z: [-45, 15]}
patient:
  warp: [3, 14]
  warp_scale: [90, 220]
  stretch: {x: [0.85, 1.15], y: [0.75, 1.25], z: [0.9, 1.3]}
  breathing: [-25, 35]
densities: {"lung*": [0.6, 1.8]}
physics:
  kvp: [80, 130]
  filters: ["Al:3", "Cu:0.1"]
  exposure: [1500, 30000]
  scatter: true
  grid_factor: [0.05, 0.5]
  bone_contrast: [0.9, 2.2]
tools:
  - {mesh: nodule, count: [0, 2], diameter: [8, 45], inside: "lung*", probability: 0.5}
  - {mesh: catheter, along: superior_vena_cava, probability: 0.15}
display:
  style: radiograph
  detail: [0, 1.2]
  edges: [0, 1.2]
  bands: [[0.5, 1.6], [0.6, 1.5], [0.7, 1.3]]
  shading: [[-0.2, 0.2], [-0.35, 0.35], [-0.4, 0.3]]
  window: [[-0.05, 0.2], [0.75, 1.05]]
  gamma: [0.6, 1.6]
  shutter: [&border {choice: [0, [0, 0.14]]}, *border, *border, *border]
targets:
  structures: [lungs: "lung*"]
  in_field: true
  visible:
    lungs:
      least_mm: 8
      most_mm: 12
      not_behind:
        [heart, aorta, "*vena_cava", esophagus, trachea, "vertebrae*", liver, spleen, stomach, pancreas, "kidney*", colon]
volumes:
  - {ct: chest.nii.gz, labels: chest_labels.nii.gz, label_names: chest_labels.csv, remove_table: true}
