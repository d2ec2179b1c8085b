# The thesis's 100,000 patches, with settings under which the stacks beat the mean patch, and
# with every control.

datasets:
  images:
    kind: images
    source: mirflickr-25k
    patches: 100000
    whitening: zca
    regulariser: 100
  audio:
    kind: audio
    source: libritts-dev
    patches: 100000
    whitening: zca
    regulariser: 100

transfer:
  seeds: 20
  schedules: [interleaved, layerwise]
  curricula: [images, audio+images, audio, images+audio]
  hidden: [256, 64, 16]
  epochs_per_layer: 24 # 120,000 steps a layer
  batch_size: 16
  learning_rate: [0.004, 0.5, 0.5]
  corruption: 0.3
  loss: squared
  tied: false
  scale_unmasked: true
  init_gain: 1
  metric: stack

controls:
  surrogates: [phase_scrambled, pixel_permuted, matched_noise]
  curricula: [images+audio+images+audio+images+audio]
