# Figures for a lecture. Change a formula or a list, and run it again: only what depends on the
# change is redone. `simlib init course` writes a whole course to copy lessons from.
title: Underfitting and overfitting
seed: 1
replicates: 1000 # datasets for each sample size; four times as many halve the Monte Carlo error

experiments: # each gets a folder of tables and figures, and a section of the report
  curve:
    title: Polynomials on a noisy curve
    description: Which degree suits how much data?
    data:
      function: exp(-x) * sin(4 * x) # E[Y | x]
      x: uniform(-1, 1)
      noise: normal(0, 0.4) # the mean and the standard deviation
    sample_sizes: [30, 100, 300] # training rows; validation and test rows are drawn besides
    models:
      polynomial:
        degree: 0..9 # a range includes both ends; a list such as [1, 3, 9] works too

  boundary:
    title: Nearest neighbours on two classes
    description: How many neighbours should vote?
    data:
      dimension: 2 # the inputs are x1 and x2
      x: uniform(-1, 1)
      probability: 1 / (1 + exp(-5 * (x2 - sin(3 * x1)))) # P(Y = 1 | x)
    sample_sizes: 100
    replicates: 500 # an experiment may set its own
    models:
      knn:
        k: [1, 3, 9, 25, 75]

  luck:
    title: The best of many coin flips
    description: How good does the best of several useless classifiers look?
    kind: selection_bias
    candidates: [1, 2, 5, 20, 100]
    validation_size: [25, 100]
