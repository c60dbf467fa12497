# Writes reference.json: fits by nnet, and the weights of neuralnet after 50 steps.
library(nnet)
library(neuralnet)
set.seed(1)

X <- matrix(round(rnorm(120), 3), 40, dimnames = list(NULL, c("a", "b", "c")))
y <- round(plogis(3 * X[, 1] - 2 * X[, 2]) * 3 + X[, 3] / 2 + rnorm(40, sd = 0.3), 3)
classes <- unname(class.ind(cut(y, quantile(y, 0:3 / 3), include.lowest = TRUE)))
counts <- sample(0:3, 40, replace = TRUE)

by_nnet <- function(y, settings, weights = rep(1, 40), ...) {
  fit <- nnet(X, y, weights, size = 2, decay = 0.1, maxit = 5000, reltol = 1e-15, trace = FALSE, ...)
  list(y = y, settings = settings, case_weights = weights, weights = fit$wts,
       objective = fit$value, fitted = drop(unname(fit$fitted.values)))
}
nets <- list(
  linear = by_nnet(y, list(output = "linear"), linout = TRUE),
  weighted = by_nnet(y, list(output = "linear"), counts, linout = TRUE),
  two_outputs = by_nnet(unname(cbind(y, X[, 1]^2)), list(output = "linear"), linout = TRUE),
  entropy = by_nnet(classes[, 3], list(output = "logistic"), entropy = TRUE),
  squared = by_nnet(classes, list(output = "logistic", loss = "squared_error")),
  softmax = by_nnet(classes, list(output = "softmax"), softmax = TRUE)
)

# neuralnet returns no weights when it stops at stepmax, so read them as its optimiser exits.
start <- round(rnorm(16), 3)
invisible(capture.output(trace("rprop", exit = quote(last <<- unlist(weights)), print = FALSE,
                               where = asNamespace("neuralnet"))))
by_neuralnet <- function(algorithm) {
  suppressWarnings(neuralnet(
    y ~ a + b + c, data.frame(X, y = classes[, 3]), hidden = 3, startweights = start,
    algorithm = algorithm, learningrate = 0.02, err.fct = "ce", linear.output = FALSE,
    threshold = 0, stepmax = 51
  ))
  last
}
algorithms <- c("rprop+", "rprop-", "sag", "slr", "backprop")
steps <- list(y = classes[, 3], start = start, weights = sapply(algorithms, by_neuralnet, simplify = FALSE))

versions <- sapply(c("base", "nnet", "neuralnet"), function(p) format(packageVersion(p)), simplify = FALSE)
jsonlite::write_json(list(versions = versions, X = unname(X), nnet = nets, neuralnet = steps),
                     "reference.json", digits = NA, auto_unbox = TRUE)
