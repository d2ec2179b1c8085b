# The study as the author's program ran it (nhnifong/deep-planning, commit d1183f3), except that
# every model is tested on the data set that it was last trained on.

datasets:
  images:
    kind: images
    source: mirflickr-25k
    patches: 100000
    crop: 32 # not resized
    whitening: none
  audio:
    kind: audio
    source: libritts-dev
    patches: 100000
    whitening: none

transfer:
  seeds: 13
  schedules: [interleaved, layerwise]
  curricula: [images, audio+images, audio, images+audio]
  hidden: [256, 64, 16]
  epochs_per_layer: 66 # the program's 200 in all, in whole epochs for each layer and phase
  batch_size: 16
  learning_rate: 0.001
  corruption: 0.3
  loss: cross_entropy
  tied: true
  scale_unmasked: false
  init_gain: 4
  metric: top_layer

controls:
  surrogates: []
