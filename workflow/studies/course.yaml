# The default study. Each experiment stands alone: copy one into a study of your own and change it.
title: Elementary learning theory, simulated
description: >-
  What an introductory course says about risk, overfitting, validation and capacity, each statement
  measured on data whose truth is known and checked against theory.
seed: 1
replicates: 2000

experiments:
  sine:
    title: Which degree suits how much data?
    description: >-
      Polynomials are fitted to a noisy sine. How do the empirical, the estimated and the true
      risk move with the degree and the sample size, and how does the true risk split into noise,
      bias² and variance?
    data:
      function: sin(pi * x)
      x: uniform(-1, 1)
      noise: normal(0, 0.3)
    sample_sizes: [10, 20, 50, 100, 200, 500, 1000]
    replicates: 5000
    models:
      polynomial: {degree: 0..12}
    figures:
      - fits
      - many_fits
      - risk_curves
      - learning_curves
      - decomposition
      - decomposition_by_n
      - decomposition_along_x
      - heat_map
      - selection
      - picks
    claims:
      - name: A higher degree has more variance, once the sine is within reach
        quantity: variance
        where: {degree: 5..12, n: [200, 500, 1000]}
        trend: rises
        along: degree
      - name: A higher degree has less bias²
        quantity: bias2
        where: {n: 1000}
        trend: falls
        along: degree
      - name: More rows narrow the overfit penalty
        quantity: overfit_penalty
        where: {degree: [1, 3, 5]}
        trend: falls

  selection_bias:
    title: The winner looks better than it is
    description: >-
      M classifiers all have a true risk of 1/2. How low is the validation risk of the one that
      wins, when those risks are uniform, and when each is the share of errors on v rows?
    kind: selection_bias
    candidates: [1, 2, 3, 5, 10, 20, 50, 100]
    validation_size: [uniform, 25, 100, 400]
    replicates: 10000
    claims:
      - name: The more candidates, the better the winner looks
        quantity: min_validation_risk
        trend: falls
        along: candidates

  coin:
    title: "Lesson 1: Empirical risk minimisation for a coin"
    description: >-
      A coin shows heads 70 times in 100 on average. The share of heads in the sample minimises
      the empirical log loss, and the squared loss too. How far is it from the truth, and how far
      is its empirical risk from its true risk?
    data: {y: "bernoulli(0.7)"}
    sample_sizes: [10, 100, 1000]
    loss: [log, squared, zero_one]
    risks: [empirical]
    models:
      coin: {}
    figures: [sampling_distribution, learning_curves]
    claims:
      - name: The share of heads has the variance p(1 − p)/n
        quantity: variance
        expected: 0.7 * 0.3 / n

  gaussian:
    title: "Lesson 1: Empirical risk minimisation for a Gaussian"
    description: >-
      The same idea with a density: the sample's mean and variance minimise the empirical log
      loss. By how much does maximum likelihood flatter itself?
    data: {y: "normal(1, 2)"}
    sample_sizes: [10, 20, 50, 100, 1000]
    loss: log
    risks: [empirical]
    models:
      gaussian: {}
    figures: [sampling_distribution, learning_curves]
    claims:
      - name: The overfit penalty tends to the number of parameters over n
        quantity: overfit_penalty
        where: {n: [100, 1000]}
        expected: 2 / n
        allowance: 0.001

  regression:
    title: "Lesson 1: Empirical risk minimisation for regression"
    description: >-
      The same idea with squared loss: least squares on five normal inputs, where the model is
      true. How do its empirical and its true risk close in on the noise?
    data:
      function: sum(x / j)
      x: normal(0, 1)
      dimension: 5
      noise: normal(0, 1)
    sample_sizes: [12, 20, 50, 100, 200]
    risks: [empirical, test]
    models:
      linear: {intercept: false}
    figures: [learning_curves, decomposition_by_n]
    claims:
      - name: The true risk is σ²(1 + p/(n − p − 1))
        quantity: true_risk
        expected: 1 + 5 / (n - 5 - 1)

  classification:
    title: "Lesson 1: Empirical risk minimisation for classes"
    description: >-
      The same idea with classes: logistic regression minimises the empirical log loss. What does
      that do to the log loss on new rows, and to the share of errors, which it does not minimise?
    data:
      probability: sigmoid(2 * x)
      x: normal(0, 1)
    sample_sizes: [50, 100, 400]
    loss: [log, zero_one]
    risks: [empirical, test]
    models:
      logistic: {}
    figures: [many_fits, learning_curves]
    claims:
      - name: The excess log loss tends to the number of parameters over 2n
        quantity: excess_risk
        where: {loss: log, n: 400}
        expected: 2 / (2 * n)
        allowance: 0.0003

  mean_and_median:
    title: "Lesson 2: The loss decides what is learnt"
    description: >-
      The noise is skewed, so its mean and its median differ. One line is fitted by least squares
      and one by least absolute deviations. Where does each end up, and under which loss does
      each win?
    data:
      function: 1 + x
      x: uniform(-1, 1)
      noise: exponential(1)
    sample_sizes: [200]
    loss: [squared, absolute]
    risks: [empirical]
    replicates: 500
    models:
      least_squares: {estimator: polynomial, degree: 1}
      least_absolute: {degree: 1}
    measures:
      height_at_zero: predict(0)
    figures: [many_fits, comparison]
    claims:
      - name: Least squares finds the mean
        quantity: height_at_zero
        where: {model: least_squares}
        expected: 1
      - name: Least absolute deviations tends to the median
        quantity: height_at_zero
        where: {model: least_absolute}
        expected: log(2)
        allowance: 0.01

  least_cubes:
    title: "Lesson 2: Least cubes has no minimiser"
    description: >-
      A cubed residual can be made as negative as one likes, so the mean cube has no minimum.
      Gradient descent runs on squares and on cubes at the same rate. Where does each go?
    data:
      function: 1 + x / 2
      x: uniform(-1, 1)
      noise: normal(0, 0.3)
    sample_sizes: [1000]
    risks: [empirical]
    replicates: 500
    models:
      squares:
        estimator: gradient_descent
        rate: 0.01
        steps: [30, 60, 90, 120, 160, 200, 220, 230]
      cubes:
        estimator: gradient_descent
        objective: cubes
        rate: 0.01
        steps: [30, 60, 90, 120, 160, 200, 220, 230]
    measures:
      height_at_zero: predict(0)
    figures: [risk_curves, measures]
    claims:
      - name: Descent on squares settles
        quantity: true_risk
        where: {model: squares}
        trend: falls
        along: steps
      - name: Descent on cubes passes the data and runs away
        quantity: true_risk
        where: {model: cubes, steps: [120, 160, 200, 220, 230]}
        trend: rises
        along: steps

  memoriser:
    title: "Lesson 3: A memoriser has learnt nothing"
    description: >-
      A memoriser repeats the targets that it has seen, and says 0 elsewhere. Nearest neighbours
      with k = 1 has no empirical risk either. What are they worth on new rows, with a signal and
      on pure noise?
    data:
      function: 0.5 + signal * sin(pi * x)
      x: uniform(-1, 1)
      noise: normal(0, 0.3)
    vary:
      signal: [1, 0]
    sample_sizes: [20, 200]
    risks: [empirical, test]
    replicates: 1000
    models:
      memoriser: {}
      knn: {k: [1, 5]}
    figures: [comparison, learning_curves]
    claims:
      - name: More rows teach a memoriser nothing
        quantity: true_risk
        where: {model: memoriser}
        expected: 0.5^2 + signal^2 / 2 + 0.3^2

  house_prices:
    title: "Lesson 4: Underfitting, overfitting and a negative price"
    description: >-
      Made-up prices, in thousands, rise with the floor area of houses of 50 to 250 m². A
      constant, a line and a cubic are fitted. How often does each give a house of 400 m² a
      negative price?
    data:
      function: 100 + 2 * x
      x: uniform(50, 250)
      noise: normal(0, 50)
    sample_sizes: [10, 20, 50, 200]
    risks: [empirical, test]
    models:
      polynomial: {degree: [0, 1, 3]}
    measures:
      negative_price: predict(400) < 0
    figures: [fits, many_fits, measures]
    claims:
      - name: On few houses, the cubic often goes negative
        quantity: negative_price
        where: {degree: 3, n: 10}
        at_least: 0.2
        at_most: 0.5
      - name: More houses make that rarer
        quantity: negative_price
        where: {degree: 3}
        trend: falls
      - name: The line hardly ever goes negative
        quantity: negative_price
        where: {degree: 1}
        at_most: 0.002

  penalty:
    title: "Lesson 5: Risk is empirical risk plus an overfit penalty"
    description: >-
      Mallows's Cp estimates the penalty as 2σ²p/n, which is exact for new noise on the same
      inputs. How much of the penalty does it miss when the inputs are new too, and how well
      does it choose the number of inputs, of which the first five matter?
    data:
      function: sum((j <= 5) * x / j)
      x: normal(0, 1)
      dimension: 15
      noise: normal(0, 1)
    sample_sizes: [25, 50, 200]
    risks: [empirical, cp, loo]
    replicates: 1000
    models:
      linear: {first: [1, 2, 3, 5, 7, 10, 15]}
    measures:
      missed_by_cp: true_risk - cp_risk
    figures: [overfit_penalty, learning_curves, selection, picks]
    claims:
      - name: Cp falls short of the true risk
        quantity: missed_by_cp
        at_least: 0
      - name: It falls further short, the more inputs there are for few rows
        quantity: missed_by_cp
        where: {n: 25, first: [5, 10, 15]}
        trend: rises
        along: first

  validation:
    title: "Lesson 6: What validation rows buy, and what they cost"
    description: >-
      A fit is scored on v rows: drawn besides its 60 training rows, or held out of them. How do
      the bias and the spread of each estimate change with v?
    data:
      function: sum(x / j)
      x: normal(0, 1)
      dimension: 5
      noise: normal(0, 1)
    vary:
      v: [3, 6, 12, 24, 45]
    sample_sizes: [60]
    validation_size: =v
    risks:
      validation: {}
      held_out: {holdout: =v}
    models:
      linear: {}
    measures:
      scaled_squared_error: v * (validation_error / true_risk)^2
    figures: [estimators_by_factor, measures]
    claims:
      - name: The variance of the validation error is 2R²/v, as the residuals are normal
        quantity: scaled_squared_error
        expected: 2
        allowance: 0.02
      - name: Rows held out are lost to training
        quantity: held_out_error
        trend: rises
        along: v

  cross_validation:
    title: "Lesson 7: Cross-validation from 2 folds to n"
    description: >-
      Every estimator sees the same 40 rows. Fewer folds are said to have more bias, and
      leave-one-out the most variance because its terms depend on each other. Which of that is
      measured here, at what cost in fits, and how often does the naive 95% interval cover?
    data:
      function: sum(x / j)
      x: normal(0, 1)
      dimension: 5
      noise: normal(0, 1)
    sample_sizes: [40]
    risks:
      cv2: {folds: 2, interval: true}
      cv5: {folds: 5, interval: true}
      cv10: {folds: 10, interval: true}
      cv20: {folds: 20, interval: true}
      loo: {interval: true}
      cv5x4: {folds: 5, repeats: 4}
    models:
      linear: {}
      knn: {k: 1}
    measures:
      loo_less_cv2_squared_error: loo_error^2 - cv2_error^2
    figures: [estimators, intervals]
    claims:
      - name: Leave-one-out at n is unbiased for the true risk at n − 1
        quantity: loo_risk
        where: {model: linear}
        expected: (1 + 1 / (n - 1)) * (1 + 5 / (n - 1 - 5 - 2))
      - name: For least squares, leave-one-out has a smaller squared error than two folds
        quantity: loo_less_cv2_squared_error
        where: {model: linear}
        at_most: 0
      - name: The terms of leave-one-out are positively correlated
        quantity: loo_covariance
        at_least: 0
      - name: The naive 95% interval of leave-one-out covers too seldom
        quantity: loo_covers
        at_most: 0.93

  selection:
    title: "Lesson 8: Selection spends the validation set"
    description: >-
      The number of neighbours is picked on v validation rows, or by cross-validation. The pick
      is refitted and then tested. Which of the reported risks can be believed?
    data:
      function: sin(pi * x)
      x: uniform(-1, 1)
      noise: normal(0, 0.5)
    vary:
      v: [5, 20, 80]
    sample_sizes: [50]
    validation_size: =v
    risks: [validation, cv, test]
    models:
      knn: {k: [1, 2, 3, 5, 7, 10, 15, 20, 30]}
    figures: [selection, picks]
    claims:
      - name: More validation rows leave less optimism
        quantity: optimism
        rule: validation
        trend: falls
        along: v

  screening:
    title: "Lesson 8: Screen inside the folds"
    description: >-
      The classes of 50 rows are coin flips, and 5,000 inputs are noise. The 100 inputs most
      correlated with the class go to the nearest neighbour. What does cross-validation report
      when they are chosen first, on all rows, and when they are chosen within each fold?
    data:
      probability: 0.5
      x: normal(0, 1)
      dimension: 5000
    sample_sizes: [50]
    risks: [cv]
    integration_points: 16
    replicates: 200
    models:
      screened_first: {estimator: knn, k: 1, screen: 100, screen_on: all}
      screened_in_folds: {estimator: knn, k: 1, screen: 100}
    figures: [comparison, estimators]
    claims:
      - name: Screening first makes cross-validation report almost no errors on pure noise
        quantity: cv_risk
        where: {model: screened_first}
        expected: 0.03
        allowance: 0.02
      - name: Screening inside the folds reports the true 50%
        quantity: cv_risk
        where: {model: screened_in_folds}
        expected: 0.5

  two_points:
    title: "Lesson 9: A constant against a line, on two points"
    description: >-
      Two points of a sine are seen, without noise. The line is nearer the truth on average. Is
      it the better model?
    data:
      function: sin(pi * x)
      x: uniform(-1, 1)
    sample_sizes: [2]
    risks: [empirical]
    replicates: 20000
    models:
      polynomial: {degree: [0, 1]}
    figures: [many_fits, decomposition]
    claims:
      - name: The line has the higher risk
        quantity: true_risk
        trend: rises
        along: degree

  knobs:
    title: "Lesson 9: Bias against variance under every knob"
    description: >-
      One noisy sine is learnt by turning the terms of a basis, a ridge penalty, the neighbours,
      a tree's depth, a network's hidden units and the steps of gradient descent. Does a richer
      setting always trade bias² for variance?
    data:
      function: sin(pi * x)
      x: uniform(-1, 1)
      noise: normal(0, 0.3)
    sample_sizes: [100]
    risks: [empirical]
    replicates: 300
    models:
      cosines: {estimator: basis, terms: 0..7}
      ridge: {estimator: polynomial, degree: 7, alpha: "logspace(-3, 2, 6)"}
      knn: {k: [1, 2, 4, 8, 16, 32, 64]}
      tree: {depth: 1..8}
      network: {hidden: [1, 2, 4, 16], iterations: 50}
      early_stopping: {estimator: gradient_descent, degree: 7, steps: [1, 10, 100, 1000, 10000]}
    figures: [decomposition, risk_curves]
    claims:
      - name: A penalty adds bias²
        quantity: bias2
        where: {model: ridge}
        trend: rises
        along: alpha
      - name: More neighbours add bias²
        quantity: bias2
        where: {model: knn}
        trend: rises
        along: k
      - name: A few neighbours more take variance away
        quantity: variance
        where: {k: [1, 2, 4, 8]}
        trend: falls
        along: k
      - name: A deep tree has more variance
        quantity: variance
        where: {depth: 3..8}
        trend: rises
        along: depth
      - name: A term that explains much of the signal lowers the variance too
        quantity: variance
        where: {terms: [2, 3]}
        trend: falls
        along: terms
      - name: One hidden unit is monotone, and so leaves bias²
        quantity: bias2
        where: {hidden: 1}
        at_least: 0.03
      - name: A few hidden units take it away
        quantity: bias2
        where: {hidden: [4, 16]}
        at_most: 0.005
      - name: Stopping early leaves bias²
        quantity: bias2
        where: {model: early_stopping}
        trend: falls
        along: steps

  inputs:
    title: "Lesson 9: Bias against variance in twenty inputs"
    description: >-
      Twenty correlated inputs matter less and less. A fit can leave inputs out, shrink them all
      by ridge, or shrink and drop them by the lasso. What does each pay in bias² for the variance
      that it saves?
    data:
      function: sum(x / j^2)
      x: normal(0, 1)
      dimension: 20
      correlation: 0.5^abs(i - j)
      noise: normal(0, 1)
    sample_sizes: [50]
    risks: [empirical]
    models:
      linear: {first: [1, 2, 3, 5, 10, 15, 20]}
      ridge: {alpha: "logspace(-1, 3, 5)"}
      lasso: {alpha: [0.01, 0.03, 0.1, 0.3, 1]}
    figures: [decomposition, risk_curves]
    claims:
      - name: Each further input adds variance
        quantity: variance
        where: {model: linear}
        trend: rises
        along: first
      - name: A penalty takes variance away
        quantity: variance
        where: {model: [ridge, lasso]}
        trend: falls
        along: alpha

  classifiers:
    title: "Lesson 10: The Bayes classifier and its imitators"
    description: >-
      Two Gaussian classes share a correlation, so the best boundary is a line. Logistic
      regression assumes that, naive Bayes ignores the correlation, and nearest neighbours assumes
      nothing. How close to the Bayes risk does each come, and what holds it back?
    data:
      classes:
        a: {mean: [-0.75, 0], correlation: 0.7}
        b: {mean: [0.75, 0], correlation: 0.7}
    sample_sizes: [50, 400]
    risks: [empirical, test]
    replicates: 1000
    models:
      knn: {k: [1, 15]}
      naive_bayes: {}
      logistic: {}
    figures: [boundaries, comparison, decomposition]
    claims:
      - name: Logistic regression nears the Bayes risk
        quantity: excess_risk
        where: {model: logistic, n: 400}
        at_most: 0.005
      - name: Naive Bayes keeps the cost of its assumption
        quantity: excess_risk
        where: {model: naive_bayes}
        at_least: 0.05

  consistency:
    title: "Lesson 11: Which neighbours reach the Bayes risk?"
    description: >-
      Two equally likely classes are N(−1, 1) and N(1, 1). As the rows grow, where does the risk
      of one neighbour go, and where that of √n neighbours?
    data:
      classes:
        left: {mean: -1}
        right: {mean: 1}
    sample_sizes: [10, 30, 100, 300, 1000, 3000]
    risks: [test]
    replicates: 1000
    models:
      one_neighbour: {estimator: knn, k: 1}
      root_n_neighbours: {estimator: knn, k: =round(sqrt(n))}
    figures: [learning_curves, decomposition_by_n]
    claims:
      - name: One neighbour tends to 2 E[p(x)(1 − p(x))], above the Bayes risk
        quantity: true_risk
        where: {model: one_neighbour, n: 3000}
        expected: 0.2248
        allowance: 0.001
      - name: That is within Cover and Hart's bound, 2R*(1 − R*)
        quantity: true_risk
        where: {model: one_neighbour, n: [300, 1000, 3000]}
        at_most: 2 * normal_cdf(-1) * normal_cdf(1)
      - name: √n neighbours tend to the Bayes risk
        quantity: true_risk
        where: {model: root_n_neighbours, n: 3000}
        expected: normal_cdf(-1)
        allowance: 0.004
      - name: Their excess risk keeps falling
        quantity: excess_risk
        where: {model: root_n_neighbours}
        trend: falls

  best_line:
    title: "Lesson 11: Least squares tends to the best line"
    description: >-
      No line is a sine. What does a fitted line converge to, and what risk is left when the rows
      no longer matter?
    data:
      function: sin(pi * x)
      x: uniform(-1, 1)
      noise: normal(0, 0.3)
    sample_sizes: [10, 30, 100, 300, 1000, 3000]
    risks: [empirical]
    models:
      polynomial: {degree: 1}
    measures:
      slope: predict(1) - predict(0)
    figures: [learning_curves, measures, error_sources]
    claims:
      - name: The slope tends to that of the best line, 3/π
        quantity: slope
        where: {n: 3000}
        expected: 3 / pi
        allowance: 0.001
      - name: The best line's excess risk is 1/2 − 3/π²
        quantity: approximation_error
        expected: 1 / 2 - 3 / pi^2
      - name: The estimation error dies away
        quantity: estimation_error
        trend: falls

  error_sources:
    title: "Lesson 12: Approximation, estimation and optimisation error"
    description: >-
      Polynomials are fitted exactly, and by 300 steps of gradient descent. How much of the excess
      risk is owed to the class, to the sample and to the search? Bias² is often taken for the
      approximation error: where do the two part?
    data:
      function: sin(pi * x)
      x: uniform(-1, 1)
      noise: normal(0, 0.3)
    sample_sizes: [200]
    risks: [empirical]
    models:
      exact: {estimator: polynomial, degree: 1..7}
      descent: {estimator: gradient_descent, degree: 1..7, steps: 300}
    figures: [error_sources, decomposition]
    claims:
      - name: A larger class has less approximation error
        quantity: approximation_error
        trend: falls
        along: degree
      - name: Once the sine is within reach, a larger class has more estimation error
        quantity: estimation_error
        where: {degree: 5..7}
        trend: rises
        along: degree
      - name: At degree 7 the class all but holds the truth
        quantity: approximation_error
        where: {degree: 7}
        at_most: 1e-6
      - name: Yet unfinished descent has bias² there
        quantity: bias2
        where: {model: descent, degree: 7}
        at_least: 1e-3

  finite_class:
    title: "Lesson 13: The bound for a finite class"
    description: >-
      The best of a finite class of thresholds is picked by its empirical risk. The bound on the
      estimation error may fail one time in twenty, and falls as 1/√n. How often does it fail, how
      loose is it, does the error fall at that rate, and how many rows does an accuracy really need?
    data:
      probability: 0.5 + margin * sign(x - 0.2)
      x: uniform(-1, 1)
    vary:
      margin: [0.05, 0.3]
    sample_sizes: [10, 30, 100, 300, 1000, 3000]
    risks: [empirical]
    bound: {delta: 0.05}
    replicates: 1000
    models:
      thresholds: {count: [16, 256]}
    figures: [bound, sample_complexity]
    claims:
      - name: The bound is 2√((ln|H| + ln(2/δ)) / 2n)
        quantity: bound
        expected: 2 * sqrt((log(count) + log(2 / 0.05)) / (2 * n))
      - name: The bound is loose by a factor of two or more
        quantity: estimation_quantile
        at_most: sqrt((log(count) + log(2 / 0.05)) / (2 * n))
      - name: More rows lower the estimation error
        quantity: estimation_error
        trend: falls

  shattering:
    title: "Lesson 14: Capacity is what a class can shatter"
    description: >-
      How many of the 2^m labellings of m points can thresholds, intervals and half-planes give?
      And sign(sin ωx), which has a single parameter?
    kind: shattering
    points: 1..8
    replicates: 200
    claims:
      - name: Thresholds have VC dimension 1
        quantity: shattered
        where: {hypothesis_class: thresholds}
        expected: points <= 1
      - name: Intervals have VC dimension 2
        quantity: shattered
        where: {hypothesis_class: intervals}
        expected: points <= 2
      - name: Half-planes have VC dimension 3
        quantity: shattered
        where: {hypothesis_class: half_planes}
        expected: points <= 3
      - name: One frequency shatters every number of points
        quantity: shattered
        where: {hypothesis_class: sine}
        expected: 1

  double_descent:
    title: "Lesson 14: Double descent"
    description: >-
      Twenty rows are fitted on the first p of 80 equally useful inputs, by the solution of least
      norm once p passes n. More parameters are said to overfit more. What does the risk do
      beyond the point where the fit interpolates?
    data:
      function: sum(x) / sqrt(80)
      x: normal(0, 1)
      dimension: 80
      noise: normal(0, 0.2)
    sample_sizes: [20]
    risks: [empirical]
    replicates: 1000
    models:
      linear:
        first: [1, 4, 8, 12, 14, 16, 18, 20, 22, 24, 26, 30, 40, 50, 60, 80]
        intercept: false
    figures: [risk_curves, decomposition]
    claims:
      - name: Up to interpolation, more inputs raise the risk
        quantity: true_risk
        where: {first: [1, 4, 8, 12, 14]}
        trend: rises
        along: first
      - name: Beyond it, they lower the risk again
        quantity: true_risk
        where: {first: [26, 30, 40, 50, 60, 80]}
        trend: falls
        along: first
