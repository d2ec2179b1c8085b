# Three layers of 1,000 units that read digits, with and without pre-training.
# Target: results/mnist/classifier.csv. docs/mnist.md has the result and the search.

mnist:
  classifier:
    fresh: &shared
      schedules: joint
      epochs: 36
      hidden: [1000, 1000, 1000]
      activation: relu
      linear_code: false
      corruption: [0.2, 0.3, 0.3]
      optimiser: adam
      batch_size: 128
      learning_rate: 0.001
      weight_decay: 0.05
      falling_rate: true
      reshuffle: true
    pre-trained:
      <<: *shared
      schedules: layerwise
      epochs: 6 # of each layer, without labels
      fine_tune_epochs: 36
      loss: cross_entropy
      tied: true
