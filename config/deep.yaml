# Training as it is done today: end to end, with GELU units and Adam. It sets no data, so it lies
# over any study. The settings were chosen on validation patches; docs/methods.md has the search.

transfer:
  schedules: [joint]
  hidden: [256, 64, 16]
  activation: gelu
  linear_code: true
  init_gain: 1
  corruption: 0.1
  optimiser: adam
  epochs_per_layer: 20 # under `joint`, passes over the data
  batch_size: 64
  learning_rate: 0.002
  weight_decay: 0.1
  warmup_steps: 200
  falling_rate: true
  reshuffle: true
  metric: stack_clean
