# A cone-beam scan of every CT in a folder: 360 views each, without noise, as WebDataset shards.
volumes:
  - ct: "scans/*.nii.gz"
views: 360
detector: {width: 512, height: 384, pixel: 0.8, sdd: 1200}
camera: {sod: 785}
orbit: {primary: [0, 360]}
order: {mix: 1}
output: {format: webdataset, samples_per_tar: 360}
