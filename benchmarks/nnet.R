# Fits a regression network for each hidden and decay; prints the seconds and the objectives.
job <- jsonlite::fromJSON(file("stdin"))
invisible(loadNamespace("nnet"))
fit <- function(hidden, decay) {
  nnet::nnet.default(job$X, job$y, size = hidden, decay = decay, linout = TRUE, maxit = 1000,
                     MaxNWts = 1e5, trace = FALSE)$value
}
seconds <- system.time(objectives <- mapply(fit, job$hidden, job$decay))[["elapsed"]]
cat(jsonlite::toJSON(list(seconds = seconds, objectives = objectives), auto_unbox = TRUE, digits = NA))
