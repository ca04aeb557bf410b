# PA chest films with their lung fields, as many hospitals and patients would give them.
# The structures have TotalSegmentator's names. apps/examples/train_lung_network.py trains on this job.
views: 38400
seed: 1
quality: fast
extend_ends: 50
detector:
  width: 256
  pixel: [1.25, 2]
  sdd: [1750, 1850]
  csi: 0.6
camera:
  view: pa
  sod: 1550
  primary: {mean: 0, sd: 5}
  secondary: {mean: 0, sd: 6}
  roll: {mean: 0, sd: 3}
  aim: "lung*"
  shift: {x: [-20, 20], z: [-40, 25]}
patient:
  warp: [4, 20]
  warp_scale: [80, 200]
  stretch: {x: [0.78, 1.2], y: [0.7, 1.3], z: [0.85, 1.4]}
  breathing: [-25, 35]
  spacing: 25
densities: {"lung*": [0.4, 1.6], stomach: {choice: [1, [0, 1]]}}
physics:
  kvp: [80, 130]
  filters: ["Al:3", "Cu:0.1"]
  exposure: [3000, 60000]
  scatter: true
  grid_factor: [0.05, 0.5]
  bone_contrast: [0.9, 2.2]
tools:
  - {mesh: nodule, diameter: [10, 70], inside: "lung*", probability: 0.4}
  # Lead markers, buttons and jewellery.
  - mesh: wire
    name: marker
    count: [0, 2]
    length: [20, 50]
    diameter: [4, 16]
    shift: {x: [-190, 190], y: 0, z: [0, 190]}
display:
  style: radiograph
  detail: [0, 1]
  edges: [0, 1]
  bands: [[0.4, 1.4], [0.5, 1.3], [0.7, 1.4]]
  shading: [[-0.2, 0.2], [-0.35, 0.35], [-0.4, 0.3]]
  window: [[-0.05, 0.25], [0.65, 1.05]]
  gamma: [0.5, 1.7]
  shutter: [&border {choice: [0, [0, 0.14]]}, *border, *border, *border]
targets:
  structures: [lungs: "lung*"]
  in_field: true
  visible:
    lungs:
      least_mm: 8
      most_mm: 12
      not_behind: [heart, aorta, esophagus, "vertebrae*", liver, spleen, stomach, pancreas, "kidney*", colon]
volumes:
  - {ct: chest.nii.gz, labels: chest_labels.nii.gz, label_names: chest_labels.csv, remove_table: true}
