mnist:
  classifier:
    joint: {epochs: 1}
