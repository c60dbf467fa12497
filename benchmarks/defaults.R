# R's side of defaults.py: hands over R's tables, or fits nnet with its default settings.
request <- jsonlite::fromJSON(file("stdin"), simplifyDataFrame = FALSE)

as_table <- function(formula, data) {
  frame <- model.frame(formula, data)
  y <- model.response(frame)
  x <- model.matrix(formula, frame)[, -1, drop = FALSE]
  list(x = unname(x), y = as.numeric(y), classify = is.factor(y))
}

tables <- function() list(
  fgl = as_table(type ~ ., MASS::fgl),
  Pima = as_table(type ~ ., rbind(MASS::Pima.tr, MASS::Pima.te)),
  infert = as_table(factor(case) ~ age + parity + induced + spontaneous, infert),
  mcycle = as_table(accel ~ times, MASS::mcycle),
  airquality = as_table(Ozone ~ ., na.omit(airquality)),
  quakes = as_table(mag ~ ., quakes),
  cpus = as_table(log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax, MASS::cpus)
)

fit <- function(fold) {
  data <- data.frame(y = if (request$classify) factor(fold$y) else fold$y, x = fold$x)
  new <- data.frame(x = fold$new)
  if (request$classify) {
    as.integer(predict(nnet::nnet(y ~ ., data, size = 10, trace = FALSE), new, type = "class"))
  } else {
    as.vector(predict(nnet::nnet(y ~ ., data, size = 10, linout = TRUE, trace = FALSE), new))
  }
}

set.seed(1)
answer <- if (request$job == "tables") tables() else lapply(request$folds, fit)
cat(jsonlite::toJSON(answer, digits = NA, auto_unbox = TRUE))
