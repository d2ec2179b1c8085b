# Hinton and Salakhutdinov's 784-1000-500-250-30 autoencoder: RBMs, and then fine-tuning.
# Target: results/mnist/autoencoder.csv. docs/mnist.md has the result and the search.

mnist:
  autoencoder:
    pre-trained:
      schedules: layerwise
      hidden: [1000, 500, 250, 30]
      layer: rbm
      linear_code: true
      loss: cross_entropy
      epochs: 15 # of each layer
      optimiser: momentum
      batch_size: 128
      learning_rate: [0.1, 0.1, 0.1, 0.001]
      weight_decay: 0.0002
      warmup_steps: 300
      falling_rate: true
      reshuffle: true
      fine_tune_epochs: 45
      fine_tune_optimiser: adam
      fine_tune_rate: 0.002
