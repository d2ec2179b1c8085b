# The quick study: the thesis's design on small samples, in a few minutes on two cores.
# Every other config lies over this one. config/README.md describes each key.

datasets:
  images:
    kind: images
    source: sample-photos
    patches: 10000
    whitening: zca
  audio:
    kind: audio
    source: sample-speech
    patches: 10000
    whitening: zca

transfer:
  seeds: 5
  schedules: [interleaved, layerwise]
  curricula: [images, audio+images, audio, images+audio]
  hidden: [256, 64, 16]
  epochs_per_layer: 12
  batch_size: 16
  learning_rate: [0.0005, 0.5, 0.5]
  loss: squared
  tied: false
  init_gain: 0.1
  metric: stack
