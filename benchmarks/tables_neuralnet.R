# Takes a number of rprop+ steps from each start; prints the seconds and the objectives.
job <- jsonlite::fromJSON(file("stdin"))
table <- data.frame(job$X, y = job$y)

# neuralnet returns no fit when it stops at stepmax, so read the outputs as its optimiser exits.
invisible(suppressMessages(capture.output(trace(
  "rprop", exit = quote(p <<- result$net.result), print = FALSE, where = asNamespace("neuralnet")
))))
fit <- function(start) {
  suppressWarnings(neuralnet::neuralnet(
    y ~ ., table, hidden = 4, startweights = start, err.fct = "ce", linear.output = FALSE,
    threshold = 0, stepmax = job$steps + 1
  ))
  -sum(log(ifelse(job$y == 1, p, 1 - p)))
}
seconds <- system.time(objectives <- apply(job$starts, 1, fit))[["elapsed"]]
cat(jsonlite::toJSON(list(seconds = seconds, objectives = objectives), auto_unbox = TRUE, digits = NA))
