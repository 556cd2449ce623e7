# Learning curves and a comparison of models on a table. For a first answer without a study file:
#   simlib diagnose practitioner.csv --target rent
title: Predicting rents
seed: 1
replicates: 30 # times that training rows are drawn from the table

experiments:
  rents:
    description: Which model suits this table, and would more rows help?
    data:
      file: practitioner.csv # made-up flats; put your CSV, TSV, Parquet or Excel file here
      target: rent # a column of numbers or of classes
      # features: [area, district]   # by default all other columns but free text
      # groups: building             # keeps related rows on one side of every split
      # time: listed                 # keeps the future out of training
    sample_sizes: [30, 60, 120, all] # all is every usable row, scored by cross-validation
    validation_size: 40
    test_size: 80
    models: # text is encoded and gaps are filled within each training set
      baseline:
        estimator: constant
      linear: {}
      tree:
        depth: [2, 4, 8] # a list is a grid
      svr:
        estimator: sklearn.svm.SVR # any scikit-learn class, or my_models.py:make_pipeline
        C: [1000, 10000] # other keys are its parameters
