# Lies over config/deep.yaml. docs/replication.md names the data.

datasets:
  images: {source: data/photos, patches: 30000}
  audio: {source: data/speech, patches: 30000}
