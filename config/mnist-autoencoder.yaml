# Hinton and Salakhutdinov's 784-1000-500-250-30 autoencoder, trained end to end.
# Target: results/mnist/autoencoder.csv. docs/mnist.md has the result and the search.

mnist:
  autoencoder:
    joint:
      hidden: [1000, 500, 250, 30]
      activation: gelu
      corruption: 0
      optimiser: adam
      epochs: 120
      batch_size: 128
      learning_rate: 0.002
      weight_decay: 0.1
      warmup_steps: 300
      falling_rate: true
      reshuffle: true
