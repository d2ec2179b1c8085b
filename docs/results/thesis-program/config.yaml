# Lies over config/thesis-program.yaml. docs/replication.md names the data.

datasets:
  images: {source: data/photos}
  audio: {source: data/speech}
transfer: {seeds: 5}
