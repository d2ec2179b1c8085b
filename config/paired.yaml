# Wang and Silver's size: 1,000 pairs each for training, validation and testing, from full MNIST.
#   snakemake --cores 8 association --configfile config/paired.yaml
association:
  digits: mnist
  repeats: 4
  examples: {train: 200, valid: 200, test: 200} # for each of the five pairs of digits
  unpaired: {repeats: 10} # these two decide by tests, which need more
  senses: {repeats: 20}
