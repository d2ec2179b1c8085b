# The study as the thesis's text describes it (sections 3.3 to 3.5). Its radio recordings are
# private, so public speech stands in, and mirflickr-25k (3 GB) stands in for mirflickr-1m (120 GB).
# The text gives no batch size, initial weights or scaling; those are the author's program's.

datasets:
  images:
    kind: images
    source: mirflickr-25k
    patches: 100000
    crop: 100
    whitening: ica
    regulariser: 0.01
  audio:
    kind: audio
    source: libritts-dev
    patches: 100000
    whitening: ica
    regulariser: 0.01

transfer:
  seeds: 20
  schedules: [interleaved, layerwise]
  curricula: [images, audio+images, audio, images+audio]
  hidden: [256, 64, 16]
  epochs_per_layer: 166 # 498 in all
  batch_size: 16
  learning_rate: 0.001
  corruption: 0.3
  loss: squared
  tied: false
  scale_unmasked: false
  init_gain: 4
  metric: stack

controls:
  surrogates: []
