# Training pairs of the generated chest. Copy this file into the folder of `drrkit phantom --out FOLDER`.
volumes:
  - ct: ct.nii.gz
    labels: labels.nii.gz
    label_names: labels.csv
    landmarks: landmarks.csv
views: 1000
seed: 7
detector: {width: 256, height: 256, pixel: [1.4, 1.8], sdd: 1020, blur: 0.5}
camera: {view: ap, primary: [-40, 40], secondary: [-20, 20], roll: [-10, 10], shift: [-30, 30]}
physics: {kvp: [80, 120], filters: ["Al:3"], photons: [3000, 30000], scatter: true, grid_factor: 0.15}
tools:
  - {mesh: wire, probability: 0.5, aim: heart, shift: [-40, 40]}
targets:
  structures: [heart, lungs: "lung*", wire]
