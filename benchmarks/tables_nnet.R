# Cross-validates each size with each decay; prints the seconds and the held-out probabilities.
job <- jsonlite::fromJSON(file("stdin"), simplifyMatrix = FALSE)
X <- do.call(rbind, job$X)
classes <- nnet::class.ind(job$y)
two <- ncol(classes) == 2
y <- if (two) classes[, 2, drop = FALSE] else classes

held_out <- function(hidden, decay) {
  for (test in job$tests) {
    fit <- nnet::nnet.default(X[-test, ], y[-test, ], size = hidden, decay = decay, entropy = two,
                              softmax = !two, maxit = 1000, trace = FALSE)
    p <- predict(fit, X[test, ])
    classes[test, ] <- if (two) cbind(1 - p, p) else p
  }
  unname(classes)
}
cells <- expand.grid(decay = job$decay, hidden = job$hidden)
seconds <- system.time(probabilities <- Map(held_out, cells$hidden, cells$decay))[["elapsed"]]
cat(jsonlite::toJSON(list(seconds = seconds, probabilities = probabilities), auto_unbox = TRUE, digits = NA))
