# Lies over config/full.yaml. docs/replication.md names the data.

datasets:
  images: {source: data/photos}
  audio: {source: data/speech}
transfer: {seeds: 1, curricula: [images, audio]}
